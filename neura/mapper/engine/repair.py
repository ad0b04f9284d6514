"""Negotiates congestion: routes and nodes move, and whatever stays in conflict grows dearer.

Each move is judged by the routes that it really gets, so placement sees congestion exactly.

This is the negotiation of McMurchie and Ebeling's PathFinder (1995). Routes may share a resource at
first. As its price rises, those that have another way leave, so the result depends little on the
order in which they were laid.
"""

from neura.mapper.engine.banks import conflict_cost
from neura.mapper.engine.moves import exchange, neighbour, propose
from neura.mapper.engine.route import least_cost, route
from neura.mapper.engine.state import (
    HOP,
    HUGE,
    NONE,
    State,
    apart,
    below,
    hops_of,
    lateness,
    overdue,
    tolerance,
)
from neura.mapper.engine.trees import (
    HELD,
    base_price,
    hold,
    occupy,
    release,
    reset_prices,
    sweep,
    vacate,
)

FORBIDDEN = 1 << 30


def repair(s: State, work: int, heat: int) -> bool:
    """Goes on for about `work`. True once the mapping is legal."""
    stop = s.work + work
    while s.work < stop:
        s.rounds += 1
        first = below(s, s.nodes)
        for k in range(s.nodes):
            if s.work < stop + 8 * work:
                _reroute(s, (first + k) % s.nodes)
        troubled = _find_trouble(s)
        s.fewest = min(s.fewest, s.conflicts)
        if s.conflicts == 0:
            return True
        for _ in range(min(s.conflicts * 4, s.nodes)):
            edge = s.trouble[below(s, troubled)]
            node = s.target[edge] if below(s, 2) else s.source[edge]
            if below(s, 4) == 0:
                node = neighbour(s, node)
            _shake(s, node, heat)
        for _ in range(s.nodes // 8):
            _shake(s, below(s, s.nodes), heat)
        _raise_prices(s)
    return False


def polish(s: State, moves: int) -> None:
    """Makes a legal mapping shorter and more compact, by moves that keep it legal."""
    reset_prices(s, FORBIDDEN)
    for edge in range(s.edges):
        s.strain[edge] = FORBIDDEN
    for k in range(moves):
        _shake(s, below(s, s.nodes), 3 * HOP * (moves - k) // moves)


def separate(s: State, moves: int) -> None:
    """Moves accesses of a legal mapping away from those they meet in a bank, and keeps it legal."""
    reset_prices(s, FORBIDDEN)
    for edge in range(s.edges):
        s.strain[edge] = FORBIDDEN
    for k in range(moves):
        node = below(s, s.nodes)
        cost = conflict_cost(s, node)
        for _ in range(min(cost // HOP, 12)):
            _shake(s, node if below(s, 3) else neighbour(s, node), 8 * HOP * (moves - k) // moves)
        if below(s, 4) == 0:
            _shake(s, node, 8 * HOP * (moves - k) // moves)


def _shake(s: State, node: int, heat: int) -> None:
    # Moving a value's source means routing its whole tree again, so big ones move less often.
    if below(s, s.first_order[node] - s.first_out[node]) > 3 or not propose(s, node):
        return
    s.lifted = 0
    for k in range(s.movers):
        mover = s.mover[k]
        if k and below(s, s.first_order[mover] - s.first_out[mover]) > 3:
            return
    for k in range(s.movers):
        for j in range(s.first_edge[s.mover[k]], s.first_edge[s.mover[k] + 1]):
            _enlist(s, s.incident[j])
    budget = tolerance(s, heat) + _timing_cost(s)
    for k in range(s.lifted):
        edge = s.lift[k]
        if s.routed[edge] and s.leaf[edge] == NONE and lateness(s, edge) <= 0:
            budget += s.strain[edge] + _direct_cost(s, edge)
    overuse = s.overuse
    s.cost = 0
    _lift_all(s)
    _move(s)
    if not _lay_all(s, budget - _timing_cost(s)) or (s.conflicts == 0 and s.overuse > overuse):
        _move(s)
        _restore(s)
    _finish(s)


def _move(s: State) -> None:
    """Makes the proposed move or takes it back, with the cells that the movers take."""
    for k in range(s.movers):
        vacate(s, s.mover[k])
    exchange(s)
    for k in range(s.movers):
        occupy(s, s.mover[k])


def _enlist(s: State, edge: int) -> None:
    """Adds an edge to those to route again, which are kept in order of their time of use."""
    if s.is_lifted[edge]:
        return
    s.is_lifted[edge] = 1
    use, k = s.time[s.target[edge]] + s.lag[edge], s.lifted
    while k and s.time[s.target[s.lift[k - 1]]] + s.lag[s.lift[k - 1]] > use:
        s.lift[k] = s.lift[k - 1]
        k -= 1
    s.lift[k] = edge
    s.lifted += 1
    s.work += 6


def _lift_all(s: State) -> None:
    for k in range(s.lifted):
        edge = s.lift[k]
        s.old_leaf[edge] = s.leaf[edge]
        release(s, s.source[edge], s.leaf[edge])
        s.leaf[edge] = NONE


def _lay_all(s: State, budget: int) -> bool:
    """Routes the lifted edges that are in time. False as soon as `cost` must end above `budget`."""
    for k in range(s.lifted):
        budget -= _floor(s, s.lift[k])
    for k in range(s.lifted):
        edge = s.lift[k]
        if s.cost > budget:
            return False
        if s.routed[edge] and lateness(s, edge) <= 0:
            budget += _floor(s, edge)
            if not route(s, edge, budget - s.cost):
                if not s.bare:
                    return False
                # Without registers an edge can be in time and still have no route.
                s.cost += s.strain[edge] + _direct_cost(s, edge)
    return s.cost <= budget


def _restore(s: State) -> None:
    for k in range(s.lifted):
        release(s, s.source[s.lift[k]], s.leaf[s.lift[k]])
    for k in range(s.lifted):
        edge = s.lift[k]
        s.leaf[edge] = s.old_leaf[edge]
        hold(s, s.source[edge], s.leaf[edge])


def _finish(s: State) -> None:
    for k in range(s.lifted):
        s.is_lifted[s.lift[k]] = 0
    sweep(s)


def _direct_cost(s: State, edge: int) -> int:
    return least_cost(s, hops_of(s, edge), max(apart(s, edge), 1) - lateness(s, edge))


def _floor(s: State, edge: int) -> int:
    """A cost that the edge's route cannot go below. A shared tree may serve it for nothing."""
    value = s.source[edge]
    if not s.routed[edge] or s.first_order[value] - s.first_out[value] > 1 or lateness(s, edge) > 0:
        return 0
    return _direct_cost(s, edge)


def _timing_cost(s: State) -> int:
    """What the movers pay for length and for banks, and the lifted edges for being late."""
    cost = 0
    for k in range(s.movers):
        cost += overdue(s, s.mover[k]) + conflict_cost(s, s.mover[k])
    for k in range(s.lifted):
        edge = s.lift[k]
        late = lateness(s, edge)
        if late > 0:
            cost += s.strain[edge] * late + HOP * hops_of(s, edge) * s.routed[edge]
    return cost


def _in_conflict(s: State, edge: int) -> bool:
    point = s.leaf[edge]
    if s.reserved[s.tile[s.target[edge]]] > s.file_size:
        return True
    if point == NONE:
        return s.routed[edge] != 0 or lateness(s, edge) > 0
    while s.parent[point] != NONE:
        s.work += 1
        if s.cell[point] != NONE and s.users[s.cell[point]] > 1:
            return True
        point = s.parent[point]
    return False


def _reroute(s: State, value: int) -> None:
    """Gives new routes to those of a value's edges that have none or pass through a conflict."""
    s.lifted = 0
    for edge in range(s.first_out[value], s.first_order[value]):
        if _in_conflict(s, edge) and lateness(s, edge) <= 0:
            _enlist(s, edge)
    _lift_all(s)
    for k in range(s.lifted):
        route(s, s.lift[k], HUGE >> 4)
    _finish(s)
    s.work += 2


def _find_trouble(s: State) -> int:
    """Counts the conflicts, lists the edges in them, and returns how many edges those are."""
    troubled = 0
    s.conflicts = s.overuse
    for edge in range(s.edges):
        if _in_conflict(s, edge):
            s.trouble[troubled] = edge
            troubled += 1
            if s.leaf[edge] == NONE:
                s.conflicts += 1
    s.work += s.edges
    return troubled


def _raise_prices(s: State) -> None:
    for value in range(s.nodes):
        point = s.head[value]
        while point != NONE:
            cell = s.cell[point]
            if cell != NONE and s.users[cell] > 1:
                s.fine[cell] += 3
                if s.kind[point] == HELD:
                    s.crowding[(cell // s.ii - s.registers) >> 3] += 1
                else:
                    s.price[cell] += 2
            point = s.after[point]
            s.work += 1
    for edge in range(s.edges):
        if s.leaf[edge] == NONE and _in_conflict(s, edge):
            s.strain[edge] += 4
    # Old congestion fades, or routes would go on avoiding cells that are long since free.
    if s.rounds % 16 == 0:
        for cell in range(s.registers * s.ii):
            s.price[cell] -= (s.price[cell] - base_price(s, cell // s.ii) + 7) >> 3
        s.work += s.registers * s.ii // 2
