"""Moves that pass a value on in the cycle in which their link is driven with it."""

from neura.isa.kernel import Instruction, Kernel, Port


def links_before(kernel: Kernel) -> dict[Instruction, int]:
    """For each such move, the links that its value has crossed in that cycle.

    One that is fed by a ring of them is left out.
    """
    passing = [move for move in kernel.instructions if move.passes]
    drivers = {
        (move.tile, place, move.time % kernel.ii): move
        for move in passing
        for place in move.destinations
    }
    found = {}
    for last in passing:
        move = last
        for count in range(1, len(passing) + 1):
            source = move.sources[0].place
            assert isinstance(source, Port)
            earlier = drivers.get((source.other, Port(move.tile), move.time % kernel.ii))
            if earlier is None:
                found[last] = count
                break
            move = earlier
    return found
