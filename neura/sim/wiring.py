"""A kernel's instructions as one-cycle steps between words of the state.

Each link, register and result is a word. A slow unit or link is a row of further words, which a
value moves down one a cycle.
"""

from dataclasses import dataclass

from neura.arch.model import Architecture, Coord
from neura.isa.kernel import MOVE, Destination, Instruction, Kernel, Port, Register, Result
from neura.sim.state import Layout


@dataclass(frozen=True, slots=True)
class Step:
    """Runs `instruction`, or copies its one source if that is None.

    `reads` has a word for each source, or None for an immediate.
    """

    time: int
    instruction: Instruction | None
    reads: tuple[int | None, ...]
    writes: tuple[int, ...]


def wire(kernel: Kernel, arch: Architecture, layout: Layout, results: int) -> list[Step]:
    """`results` is the word of the first result."""
    words: dict[tuple[Coord | int, ...], int] = {}
    steps: list[Step] = []

    def word(*key: Coord | int) -> int:
        if key not in words:
            words[key] = layout.take()
        return words[key]

    def delayed(target: int, time: int, cycles: int) -> int:
        """A word that, written at `time`, is copied to `target` `cycles` later."""
        for later in range(cycles, 0, -1):
            source = layout.take()
            steps.append(Step(time + later, None, (source,), (target,)))
            target = source
        return target

    def written(each: Instruction, place: Destination) -> int:
        wait = each.latency(arch) - 1
        match place:
            case Result(number):
                target = results + number
            case Register(number):
                target = word(each.tile, number)
            case Port(other):
                target = word(each.tile, other)
                wait += arch.link_between[each.tile, other].latency - 1
        return delayed(target, each.time, wait)

    for each in kernel.instructions:
        reads = tuple(
            word(source.place.other, each.tile)
            if isinstance(source.place, Port)
            else word(each.tile, source.place.number)
            if isinstance(source.place, Register)
            else None
            for source in each.sources
        )
        writes = tuple(written(each, place) for place in each.destinations)
        steps.append(Step(each.time, None if each.opcode == MOVE else each, reads, writes))
    return steps
