"""Simulated annealing of the placement against an estimate of the routes.

The estimate for a value is a spanning tree of its consumers, since one route can serve many. While
`timed` is off only the edges of recurrences constrain time, so the rest can move freely in space.
"""

from neura.mapper.engine.banks import conflict_cost
from neura.mapper.engine.moves import exchange, propose
from neura.mapper.engine.state import (
    FAR,
    HOLD,
    HOP,
    HUGE,
    NONE,
    PORT,
    State,
    apart,
    below,
    lateness,
    overdue,
    tolerance,
)

_REACH = 128
"""How far apart in rank two edges may be for a move to consider one feeding the other."""


def anneal(s: State, hot: int, cold: int, steps: int, moves: int) -> None:
    """Cools from `hot` to `cold`, by `moves` moves a step. Edges that stay late grow dearer."""
    for step in range(steps):
        # The reciprocal of the heat rises evenly, so most steps are on the cold side.
        heat = hot * cold * steps // (cold * (steps - step) + hot * step)
        for node in range(s.nodes):
            _rank_consumers(s, node)
        for edge in range(s.edges if s.spread else 0):
            if s.routed[edge]:
                _shift_load(s, edge)
        for _ in range(moves):
            if propose(s, below(s, s.nodes)):
                _try_move(s, tolerance(s, heat))
        for edge in range(s.edges):
            if _binds(s, edge) and lateness(s, edge) > 0:
                s.strain[edge] += 4
            elif s.strain[edge] > s.least_strain:
                s.strain[edge] -= 1


def _binds(s: State, edge: int) -> bool:
    return s.timed != 0 or s.group[s.source[edge]] == s.group[s.target[edge]]


def _try_move(s: State, allowed: int) -> None:
    change = -_timing_cost(s)
    exchange(s)
    change += _timing_cost(s)
    if change > allowed + _wiring(s):
        exchange(s)
        return
    s.logged = 0
    for k in range(s.movers):
        node = s.mover[k]
        change += _update(s, NONE, node, s.first_out[node])
        for j in range(s.first_edge[node], s.first_edge[node + 1]):
            edge = s.incident[j]
            if s.target[edge] == node and s.routed[edge]:
                change += _refeed(s, edge) + _update(s, edge, s.source[edge], s.rank[edge] + 1)
    # Congestion is dear to work out, so only moves that come close are given the chance.
    close = s.spread != 0 and change <= allowed + HOP
    if close:
        for k in range(0, s.logged, 3):
            change += _shift_load(s, s.log[k])
    if change <= allowed:
        return
    exchange(s)
    for k in range(s.logged - 3, -1, -3):
        s.feeder[s.log[k]], s.wire[s.log[k]] = s.log[k + 1], s.log[k + 2]
    if close:
        for k in range(0, s.logged, 3):
            _shift_load(s, s.log[k])


def _wiring(s: State) -> int:
    """About the most that the movers' wires could gain."""
    total = 0
    for k in range(s.movers):
        for j in range(s.first_edge[s.mover[k]], s.first_edge[s.mover[k] + 1]):
            total += s.wire[s.incident[j]]
    return total // 2 + HOP


def _shift_load(s: State, edge: int) -> int:
    """Moves an edge's load to the links of its present branch. Returns the change in cost."""
    feeder = s.feeder[edge]
    start = s.tile[s.source[edge] if feeder == NONE else s.target[feeder]]
    end = s.tile[s.target[edge]]
    if start == s.load_start[edge] and end == s.load_end[edge]:
        return 0
    change = _add_load(s, s.load_start[edge], s.load_end[edge], -1) + _add_load(s, start, end, 1)
    s.load_start[edge], s.load_end[edge] = start, end
    return change


def _add_load(s: State, start: int, end: int, amount: int) -> int:
    """Loads the two outermost shortest paths. A link over half full pays for the excess squared."""
    if s.by_links[start * s.tiles + end] == FAR:
        return 0
    change = 0
    for side in range(2):
        tile = start
        while tile != end:
            left = s.by_links[tile * s.tiles + end]
            link = s.first_link[tile + 1] - 1 if side else s.first_link[tile]
            while s.link_latency[link] + s.by_links[s.link_target[link] * s.tiles + end] != left:
                link += 1 - 2 * side
            old = max(s.load[link] - s.ii, 0)
            s.load[link] += amount
            new = max(s.load[link] - s.ii, 0)
            change += new * new - old * old
            tile = s.link_target[link]
            s.work += 3
    return (change * s.spread + s.ii) // (2 * s.ii)


def _timing_cost(s: State) -> int:
    cost = 0
    for k in range(s.movers):
        node = s.mover[k]
        if s.timed:
            cost += overdue(s, node) + conflict_cost(s, node)
        for j in range(s.first_edge[node], s.first_edge[node + 1]):
            edge = s.incident[j]
            if _binds(s, edge):
                cost += s.strain[edge] * max(lateness(s, edge), 0)
            elif s.urgency[edge]:
                cost += s.urgency[edge] * max(apart(s, edge) - 1, 0)
        s.work += 2 * (s.first_edge[node + 1] - s.first_edge[node])
    return cost


def _branch_cost(s: State, feeder: int, edge: int) -> int:
    """The cost of reaching an edge's target from that of `feeder`, or from the source if NONE."""
    start = s.source[edge] if feeder == NONE else s.target[feeder]
    end = s.target[edge]
    hops = s.distance[s.tile[start] * s.tiles + s.tile[end]]
    if not _binds(s, edge) or (feeder != NONE and not _binds(s, feeder)):
        return HOP * hops if hops or feeder != NONE else 2 * PORT + HOLD
    ready = s.time[start] + (s.delay[edge] - 1 if feeder == NONE else s.lag[feeder])
    wait = s.time[end] + s.lag[edge] - ready - hops
    if wait <= 0:
        return HOP * hops
    if s.bare and not (_has_registers(s, start) or _has_registers(s, end)):
        # The value has to wait by making a detour, and on a mesh each detour is of even length.
        return HOP * (hops + wait + 3 * (wait & 1))
    return HOP * hops + s.wait_cost[min(wait, s.horizon)] + max(wait - s.horizon, 0)


def _has_registers(s: State, node: int) -> bool:
    tile, row = s.tile[node], s.row[s.tile[node]]
    shares = s.first_shared[row + 1] > s.first_shared[row]
    return shares or s.first_file[tile + 1] > s.first_file[tile]


def _update(s: State, feeder: int, value: int, first: int) -> int:
    """Revises the edges ranked from `first` on, now that `feeder` has moved."""
    change = 0
    last = s.first_order[value] if feeder == NONE else min(s.first_order[value], first + _REACH)
    row = s.tile[value if feeder == NONE else s.target[feeder]] * s.tiles
    for k in range(first, last):
        edge = s.ranked[k]
        if s.feeder[edge] == feeder:
            change += _refeed(s, edge)
        elif HOP * s.distance[row + s.tile[s.target[edge]]] < s.wire[edge]:
            cost = _branch_cost(s, feeder, edge)
            if cost < s.wire[edge]:
                change += _feed(s, edge, feeder, cost)
    s.work += last - first
    return change


def _refeed(s: State, edge: int) -> int:
    best, feeder = _branch_cost(s, NONE, edge), NONE
    first = max(s.first_out[s.source[edge]], s.rank[edge] - _REACH)
    end, bound = s.tile[s.target[edge]], best + 1
    # Of equal feeders the last wins. None is cheaper than its hops, which are quick to count.
    for k in range(s.rank[edge] - 1, first - 1, -1):
        if HOP * s.distance[s.tile[s.target[s.ranked[k]]] * s.tiles + end] < bound:
            cost = _branch_cost(s, s.ranked[k], edge)
            if cost < bound:
                best, bound, feeder = cost, cost, s.ranked[k]
                if cost == 0:
                    break
    s.work += 2 + s.rank[edge] - first
    return _feed(s, edge, feeder, best)


def _feed(s: State, edge: int, feeder: int, cost: int) -> int:
    k, change = s.logged, cost - s.wire[edge]
    s.log[k], s.log[k + 1], s.log[k + 2] = edge, s.feeder[edge], s.wire[edge]
    s.logged += 3
    s.feeder[edge], s.wire[edge] = feeder, cost
    return change


def _rank_consumers(s: State, value: int) -> None:
    """Builds the value's tree afresh: by time of use once that is known, else as Prim would."""
    first, last = s.first_out[value], s.first_order[value]
    for edge in range(first, last):
        s.ranked[edge], s.feeder[edge], s.wire[edge] = edge, NONE, _branch_cost(s, NONE, edge)
    for k in range(first, last):
        best, pick = HUGE * 4096, k
        for j in range(k, last):
            edge = s.ranked[j]
            key = s.wire[edge]
            if s.timed:
                key += (s.time[s.target[edge]] + s.lag[edge]) * 4096
            if key < best:
                best, pick = key, j
        feeder = s.ranked[pick]
        s.ranked[pick], s.ranked[k], s.rank[feeder] = s.ranked[k], feeder, k
        for j in range(k + 1, last):
            edge = s.ranked[j]
            cost = _branch_cost(s, feeder, edge)
            if cost <= s.wire[edge]:
                s.feeder[edge], s.wire[edge] = feeder, cost
        s.work += 2 * (last - k)
