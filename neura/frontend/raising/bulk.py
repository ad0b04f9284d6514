"""memset, memcpy and memmove, as accesses to each scalar that they cover."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from neura.frontend.raising.choices import choose_value
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import Form, Ref, known
from neura.frontend.raising.integers import resized
from neura.frontend.raising.memory import Memory
from neura.frontend.raising.pointers import changed, compared_pointers, follow, shifted
from neura.frontend.raising.subscripts import locate
from neura.frontend.raising.values import Pointer, Target
from neura.isa.layout import BYTE, Array, Layout, Number, leaves
from neura.isa.types import Constant

_MOST_UNROLLED = 16
_MOST_INITIAL = 256
"""So many constants are stored one by one."""


@dataclass(frozen=True)
class _Run:
    """Scalars of one type, at `start` plus multiples of each dimension's stride in bytes."""

    start: int
    dimensions: tuple[tuple[Form, int], ...]
    type: Number
    most_unrolled: int = _MOST_UNROLLED

    def offsets(self) -> list[Form] | None:
        """Of them all, if they are few."""
        counts = [count.value for count, _ in self.dimensions]
        if None in counts or math.prod(count or 0 for count in counts) > self.most_unrolled:
            return None
        steps = [range(0, count.constant * stride, stride) for count, stride in self.dimensions]
        return [Form(self.start + sum(parts)) for parts in product(*steps)]


def _whole(layout: Layout, start: int, count: Form = Form(1)) -> Iterator[_Run]:
    for leaf in leaves(layout):
        inner = ((Form(size), stride) for size, stride in leaf.dimensions)
        yield _Run(start + leaf.offset, ((count, layout.size), *inner), leaf.type)


def _covering(layout: Layout, start: int, length: int) -> Iterator[_Run]:
    """The part of a layout that lies between 0 and `length`, if it begins at `start`."""
    low, high = max(start, 0), min(start + layout.size, length)
    if low >= high:
        return
    if high - low == layout.size:
        yield from _whole(layout, start)
    elif isinstance(layout, Number):
        yield _Run(low, ((Form(high - low), 1),), BYTE)
    elif isinstance(layout, Array):
        size = layout.element.size
        first, last = -((start - low) // size), (high - start) // size
        if first < last:
            yield from _whole(layout.element, start + first * size, Form(last - first))
        for n in sorted({first - 1, last} & {(low - start) // size, (high - 1 - start) // size}):
            yield from _covering(layout.element, start + n * size, length)
    else:
        for member in layout.storage:
            yield from _covering(member.type, start + member.offset, length)


def _planned(d: Drafter, target: Target, length: Form, source: Pointer) -> list[_Run]:
    """Between arrays of numbers it is a loop however short, which a schedule can name."""
    runs, objects = _runs(d, target, length), [x.object for x in source.targets]
    if objects and all(x.constant for x in objects) and isinstance(target.object.element, Number):
        return [replace(run, most_unrolled=_MOST_INITIAL) for run in runs]
    types = [run.type for run in runs]
    if all(x.sizes and [x.element] == types for x in (target.object, *objects)):
        return [replace(run, most_unrolled=1) for run in runs]
    return runs


def _runs(d: Drafter, target: Target, length: Form) -> list[_Run]:
    layouts = [target.object.element]
    for count in reversed(known(target.object.sizes[1:])):
        if not count:
            break
        layouts.append(Array(layouts[-1], count))
    for layout in reversed(layouts):
        size = layout.size
        if target.offset.is_multiple_of(size) and length.is_multiple_of(size):
            return list(_whole(layout, 0, length // size))
        if target.offset.unit % size == 0 and length.value is not None:
            start = target.offset.constant % size
            return list(
                _covering(Array(layout, -(-(start + length.value) // size)), -start, length.value)
            )
    return [_in_words(d, target, length)]


def _in_words(d: Drafter, target: Target, length: Form) -> _Run:
    """As one row, for want of a constant place or length."""
    place = locate(d, target)
    word = place.type if place and place.leaf is not None else Number("i32")
    size = math.gcd(word.size, length.unit, length.constant, place.room if place else word.size)
    return _Run(0, ((length // size, size),), word if size == word.size else Number(f"i{8 * size}"))


def _repeat(
    d: Drafter, run: _Run, action: Callable[[Form], object], backwards: bool = False
) -> None:
    def at(indices: list[Form]) -> None:
        offset = Form(run.start)
        for index, (count, stride) in zip(indices, run.dimensions):
            offset += (count - 1 - index if backwards else index) * stride
        action(offset)

    if (offsets := run.offsets()) is None:
        d.repeat([count for count, _ in run.dimensions], at)
    else:
        for offset in reversed(offsets) if backwards else offsets:
            action(offset)


def _unfenced(pointer: Pointer, length: Form) -> Pointer:
    """A block of bytes may reach past the member in which it starts."""

    def freed(target: Target) -> Target:
        fences = [replace(x, awaits_subscript=False) for x in target.fences]
        while fences and (target.offset + length - fences[-1].start - fences[-1].size).low > 0:
            fences.pop()
        return replace(target, fences=tuple(fences))

    return changed(pointer, freed)


def fill(memory: Memory, destination: Pointer, byte: Ref, length: Form) -> None:
    d = memory.d

    def fill_at(target: Target) -> None:
        for run in _planned(d, target, length, Pointer()):
            type = Number(f"i{8 * run.type.size}")
            ones = Constant(type.type, int.from_bytes(b"\1" * type.size))
            word = d.op("mul", type.type, resized(d, byte, type.type), ones)
            _repeat(d, run, partial(store, Pointer((target,)), word, type))

    def store(start: Pointer, word: Ref, type: Number, offset: Form) -> None:
        memory.store(shifted(start, offset), word, type)

    if length != Form():
        follow(d, _unfenced(destination, length), fill_at)


def copy(
    memory: Memory, destination: Pointer, source: Pointer, length: Form, may_overlap: bool = False
) -> None:
    d, source = memory.d, _unfenced(source, length)
    for given, other in ((destination, source), (source, destination)):
        for object in (target.object for target in other.targets):
            if object.holders and not (object.is_untyped and object.findings.element is None):
                memory.use_as(given, object.element)

    def move(start: Pointer, type: Number, offset: Form) -> None:
        value = memory.load(shifted(source, offset), type)
        memory.store(shifted(start, offset), value, type)

    def copy_to(target: Target) -> None:
        start, runs = Pointer((target,)), _planned(d, target, length, source)
        if not may_overlap or all(x.object is not target.object for x in source.targets):
            for run in runs:
                _repeat(d, run, partial(move, start, run.type))
            return
        size = target.object.element.size
        if not all((x.offset - target.offset).is_multiple_of(size) for x in source.targets):
            is_row = isinstance(target.object.element, Number) or len(runs) > 1
            runs = [_Run(0, ((length, 1),), BYTE)] if is_row else runs
        runs.sort(key=lambda run: run.start)

        def in_order(backwards: bool) -> None:
            for run in reversed(runs) if backwards else runs:
                _repeat(d, run, partial(move, start, run.type), backwards)

        moves_up = compared_pointers(d, "sgt", start, source)
        choose_value(d, moves_up, partial(in_order, True), partial(in_order, False))

    if length != Form():
        follow(d, _unfenced(destination, length), copy_to)
