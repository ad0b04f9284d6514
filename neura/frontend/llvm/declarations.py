"""Which loops of a function the source declares to have independent iterations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from neura.frontend.llvm.control_flow import ControlFlow, Loop, Step
from neura.frontend.llvm.debug_info import DebugInfo
from neura.isa.layout import Array, Struct


@dataclass(frozen=True)
class Independence:
    """What the pragmas before a loop say. The mark `independent` explains the first two fields."""

    lockstep: bool = False
    safe_length: int | None = None
    depth: int = 1
    """How many nested loops it speaks for."""
    copied: frozenset[str] = frozenset()
    """The variables of which each thread or lane has a copy."""
    copies_locals: bool = False
    """Whether each may have a copy of any local array or block of the heap."""


LoopsByLine = Mapping[tuple[str, int], Sequence[Independence | None]]
"""For a file and a line, what is declared of each loop that begins there."""


def independent_loops(
    flow: ControlFlow, debug: DebugInfo, declared: LoopsByLine
) -> dict[Loop, Independence]:
    """Leaves out a line on which the function has other loops than the text, such as dead ones."""
    lines: dict[tuple[str, int], list[Loop]] = defaultdict(list)
    for loop in _loops(flow.steps) if declared else ():
        if loop.where and (line := (loop.where.file, loop.where.line)) in declared:
            lines[line].append(loop)
    order = {label: n for n, label in enumerate(flow.function.blocks)}
    found: dict[Loop, Independence] = {}
    for line, loops in lines.items():
        loops.sort(key=lambda loop: min(map(order.__getitem__, loop.labels)))
        for loop, given in zip(loops, declared[line]) if len(loops) == len(declared[line]) else ():
            if given and (independence := _with_copies(given, flow, debug)):
                found |= dict.fromkeys(_nest(loop, given.depth), independence)
    return found


def _outermost(steps: Iterable[Step]) -> Iterator[Loop]:
    pending = list(steps)
    for step in pending:
        pending += step.children
        if step.loop:
            yield step.loop


def _loops(steps: Iterable[Step]) -> Iterator[Loop]:
    for loop in _outermost(steps):
        yield loop
        yield from _loops([*loop.head, *loop.tail])


def _nest(loop: Loop, depth: int) -> list[Loop]:
    inner = list(_outermost([*loop.head, *loop.tail]))
    return [loop, *_nest(inner[0], depth - 1)] if depth > 1 and len(inner) == 1 else [loop]


def _with_copies(given: Independence, flow: ControlFlow, debug: DebugInfo) -> Independence | None:
    """None if a copied variable may be memory that is not the function's own.

    All iterations use the one variable here, so its accesses must keep their order.
    """
    variables = [debug.variable(node) for node in flow.function.variables.values()]
    copied = [variable for variable in variables if variable.name in given.copied]
    if {variable.name for variable in copied} != given.copied:
        return None
    layouts = [debug.layout(variable.type) for variable in copied]
    if any(debug.is_reference(variable.type) for variable in copied):
        return None
    if any(isinstance(layout, Struct | None) for layout in layouts):
        return None
    has_array = any(isinstance(layout, Array) for layout in layouts)
    return replace(given, copies_locals=given.copies_locals or has_array)
