"""What a placement pays for accesses that share a cycle and may meet in a bank."""

from neura.mapper.engine.state import NONE, State


def conflict_cost(s: State, node: int) -> int:
    """For the node's conflicts with the other accesses in its slot."""
    if s.accesses == 0 or s.access[node] == NONE:
        return 0
    cost, slot = 0, s.time[node] % s.ii
    for tile in range(s.tiles):
        other = s.owner[tile * s.ii + slot]
        if other != NONE and other != node and s.access[other] != NONE:
            later = min(max((s.time[node] - s.time[other]) // s.ii, -s.reach), s.reach)
            pair = s.access[node] * s.accesses + s.access[other]
            cost += s.chance[pair * (2 * s.reach + 1) + s.reach + later]
    s.work += s.tiles // 2
    return cost * s.aversion // 16
