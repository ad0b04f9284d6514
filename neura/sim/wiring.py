"""A kernel's instructions as one-cycle steps between words of the state.

Each link, register and result is a word. A slow unit or link is a row of further words, in each of
which a value waits for up to II cycles: until the next iteration's needs it.
"""

from dataclasses import dataclass

from neura.arch.model import Architecture, Coord
from neura.isa.kernel import MOVE, Destination, Instruction, Kernel, Port, Register, Result
from neura.isa.passing import links_before
from neura.sim.state import Layout


@dataclass(frozen=True, slots=True)
class Step:
    """One cycle of an instruction's work: it runs `instruction`, or copies a word if that is None.

    `reads` has a word for each source, or None for an immediate. `of` is the instruction whose
    value it carries, and `reaches` are those of its destinations that this step writes. If its
    value has `crossed` links in this cycle, it reads what the steps before it have written there.
    """

    time: int
    instruction: Instruction | None
    reads: tuple[int | None, ...]
    writes: tuple[int, ...]
    of: Instruction
    reaches: tuple[Destination, ...]
    crossed: int = 0


def wire(kernel: Kernel, arch: Architecture, layout: Layout, results: int) -> list[Step]:
    """`results` is the word of the first result."""
    words: dict[tuple[Coord | int, ...], int] = {}
    steps: list[Step] = []

    def word(*key: Coord | int) -> int:
        if key not in words:
            words[key] = layout.take()
        return words[key]

    def wait(instruction: Instruction, place: Destination) -> int:
        slow = (
            arch.link_between[instruction.tile, place.other].latency
            if isinstance(place, Port)
            else 1
        )
        return instruction.latency(arch) + slow - 2

    def written(instruction: Instruction, place: Destination) -> int:
        """The word that the instruction writes, from which the value goes on to `place`."""
        match place:
            case Result(number):
                target = results + number
            case Register(number):
                target = word(*arch.register(instruction.tile, number))
            case Port(other):
                target = word(instruction.tile, other)
        reaches: tuple[Destination, ...] = (place,)
        for later in range(wait(instruction, place), 0, -kernel.ii):
            source = layout.take()
            steps.append(
                Step(instruction.time + later, None, (source,), (target,), instruction, reaches)
            )
            target, reaches = source, ()
        return target

    crossed = links_before(kernel)
    for instruction in kernel.instructions:
        reads = tuple(
            word(source.place.other, instruction.tile)
            if isinstance(source.place, Port)
            else word(*arch.register(instruction.tile, source.place.number))
            if isinstance(source.place, Register)
            else None
            for source in instruction.sources
        )
        writes = tuple(written(instruction, place) for place in instruction.destinations)
        at_once = tuple(place for place in instruction.destinations if not wait(instruction, place))
        op = None if instruction.opcode == MOVE else instruction
        before = crossed[instruction] if instruction.passes else 0
        steps.append(Step(instruction.time, op, reads, writes, instruction, at_once, before))
    return steps
