"""The registers and cells that a loop changes, as a flat list of SSA values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import Ref, atoms
from neura.frontend.raising.kinds import joined, packed, part_types, unpacked
from neura.frontend.raising.values import Cell, Kind, Pointer, Value, number, pointer

Variable = Cell | tuple[str, str]
"""A register is named by a header's label and its own name, or by the label and "" for the flag
that says that the next iteration starts there."""

Shape = str | list[Kind] | tuple["Shape", ...] | None
"""The values that a variable can take: a type of number, kinds of pointer, or none yet."""


def widened(shape: Shape, value: Value, depth: int) -> Shape:
    if isinstance(value, Pointer):
        return joined(shape if isinstance(shape, list) else [], value, depth)
    if isinstance(value, tuple):
        parts = shape if isinstance(shape, tuple) else (None,) * len(value)
        return tuple(widened(part, inner, depth) for part, inner in zip(parts, value))
    return shape if value is None else value.type


def renewed(shape: Shape, first: Value) -> Shape:
    """A shape from an earlier pass over an outer loop, with the fences of this pass."""
    if isinstance(shape, tuple):
        return tuple(
            map(renewed, shape, first if isinstance(first, tuple) else [None] * len(shape))
        )
    if not isinstance(shape, list):
        return shape
    kinds = []
    for kind in shape:
        forms = [form for fence in kind.fences for form in (fence.start, fence.size)]
        same = [x for x in pointer(first).targets if x.object is kind.object]
        if all(atom.block.is_open for atom in atoms(forms)):
            kinds.append(kind)
        elif same and len(same[0].fences) >= len(kind.fences):
            kinds.append(replace(kind, fences=same[0].fences[: len(kind.fences)]))
    return kinds


def kinds_in(shape: Shape) -> Iterator[Kind]:
    if isinstance(shape, list):
        yield from shape
    elif isinstance(shape, tuple):
        for part in shape:
            yield from kinds_in(part)


def slot_types(shape: Shape) -> list[str]:
    if isinstance(shape, tuple):
        return [type for part in shape for type in slot_types(part)]
    if isinstance(shape, list):
        return part_types(shape)
    return [shape] if shape else []


def to_slots(
    d: Drafter, shapes: Mapping[Variable, Shape], values: Mapping[Variable, Value]
) -> list[Ref]:
    def slots(shape: Shape, value: Value) -> list[Ref]:
        if isinstance(shape, tuple):
            parts = value if isinstance(value, tuple) else [None] * len(shape)
            return [ref for pair in zip(shape, parts) for ref in slots(*pair)]
        given: Sequence[Value] = (
            packed(d, shape, pointer(value)) if isinstance(shape, list) else [value]
        )
        return list(map(number, given, slot_types(shape)))

    return [ref for variable, shape in shapes.items() for ref in slots(shape, values.get(variable))]


def from_slots(shapes: Mapping[Variable, Shape], slots: Sequence[Ref]) -> dict[Variable, Value]:
    rest = iter(slots)

    def value(shape: Shape) -> Value:
        if isinstance(shape, tuple):
            return tuple(map(value, shape))
        if isinstance(shape, list):
            return unpacked(shape, rest)
        return next(rest) if shape else None

    return {variable: value(shape) for variable, shape in shapes.items()}
