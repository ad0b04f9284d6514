"""The first placement: greedy, with each node beside the neighbours that came before it."""

from neura.mapper.engine.moves import vacancy
from neura.mapper.engine.state import HOP, HUGE, NONE, State, below, gap


def place_all(s: State) -> bool:
    """Gives each node a tile and a slot. False if they do not fit on the tiles they may use."""
    for node in range(s.nodes):
        s.tile[node] = NONE
    for issue_slot in range(s.tiles * s.ii):
        s.owner[issue_slot] = NONE
    for leaves in range(2):
        for k in range(s.nodes):
            node = s.members[k]
            s.stamp += 1
            if _is_leaf(s, node) != leaves:
                continue
            if not _place_greedily(s, node) and not _place_by_displacing(s, node):
                return False
    return True


def _is_leaf(s: State, node: int) -> bool:
    """Whether a node's only edge is to a consumer. It goes last, to be put beside that."""
    edges = s.first_edge[node + 1] - s.first_edge[node]
    return edges == 1 and s.source[s.incident[s.first_edge[node]]] == node


def _place_greedily(s: State, node: int) -> bool:
    best, best_tile, best_time = HUGE, NONE, 0
    for k in range(s.first_host[s.domain[node]], s.first_host[s.domain[node] + 1]):
        tile = s.hosts[k]
        s.tile[node] = tile
        # Some pull to the middle, where there are more links, and some chance.
        cost = below(s, HOP // 2) - 2 * min(s.first_link[tile + 1] - s.first_link[tile], 4)
        low, high = s.earliest[node], HUGE
        for j in range(s.first_edge[node], s.first_edge[node + 1]):
            edge = s.incident[j]
            other = s.source[edge] + s.target[edge] - node
            if other == node or s.tile[other] == NONE:
                continue
            if s.routed[edge]:
                cost += HOP * s.distance[s.tile[s.source[edge]] * s.tiles + s.tile[s.target[edge]]]
            if s.target[edge] == node:
                low = max(low, s.time[other] + gap(s, edge))
            else:
                high = min(high, s.time[other] - gap(s, edge))
        s.work += 3 + s.first_edge[node + 1] - s.first_edge[node]
        if _is_leaf(s, node) and high != HUGE:
            time = vacancy(s, tile, high, -1)
            cost -= HOP * time
        else:
            time = vacancy(s, tile, low, 1)
            cost += HOP * (time - s.earliest[node] + 2 * max(time - high, 0))
        if cost < best and s.owner[tile * s.ii + time % s.ii] == NONE:
            best, best_tile, best_time = cost, tile, time
    s.tile[node] = NONE
    if best_tile != NONE:
        _assign(s, node, best_tile, best_time)
    return best_tile != NONE


def _place_by_displacing(s: State, node: int) -> bool:
    """Finds room along an augmenting path, on which each node takes the place of the next.

    This is bipartite matching. A node fails only if no arrangement of those placed so far has room
    for it, so the greedy choices cannot lose a placement that exists.
    """
    first, last = s.first_host[s.domain[node]], s.first_host[s.domain[node] + 1]
    s.work += last - first
    for k in range(first, last):
        tile = s.hosts[k]
        time = vacancy(s, tile, s.earliest[node], 1)
        if s.owner[tile * s.ii + time % s.ii] == NONE:
            _assign(s, node, tile, time)
            return True
    for k in range(first, last):
        tile = s.hosts[k]
        if s.seen[tile] == s.stamp:
            continue
        s.seen[tile] = s.stamp
        for time in range(s.earliest[node], s.earliest[node] + s.ii):
            rival = s.owner[tile * s.ii + time % s.ii]
            if s.domain[rival] != s.domain[node] and _place_by_displacing(s, rival):
                _assign(s, node, tile, time)
                return True
    return False


def _assign(s: State, node: int, tile: int, time: int) -> None:
    s.tile[node], s.time[node] = tile, time
    s.owner[tile * s.ii + time % s.ii] = node
