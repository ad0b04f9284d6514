"""Proposes changes to a placement. None puts two nodes in one slot, or one on a wrong tile."""

from neura.mapper.engine.state import HUGE, NONE, State, below


def window(s: State, node: int, tile: int) -> None:
    """Sets `low` and `high` to the times that the node's neighbours leave it on `tile`."""
    low, high = -HUGE, HUGE
    for k in range(s.first_edge[node], s.first_edge[node + 1]):
        edge = s.incident[k]
        source, target = s.source[edge], s.target[edge]
        if source == target or not (s.timed or s.group[source] == s.group[target]):
            continue
        least = s.delay[edge] - s.lag[edge]
        if target == node:
            if s.routed[edge]:
                least += max(s.travel[s.tile[source] * s.tiles + tile] - 1, 0)
            low = max(low, s.time[source] + least)
        else:
            if s.routed[edge]:
                least += max(s.travel[tile * s.tiles + s.tile[target]] - 1, 0)
            high = min(high, s.time[target] - least)
    s.low, s.high = low, high
    s.work += 2 + s.first_edge[node + 1] - s.first_edge[node]


def neighbour(s: State, node: int) -> int:
    """A random node that shares an edge with this one, or the node itself if there is none."""
    count = s.first_edge[node + 1] - s.first_edge[node]
    if count == 0:
        return node
    edge = s.incident[s.first_edge[node] + below(s, count)]
    return s.source[edge] + s.target[edge] - node


def vacancy(s: State, tile: int, time: int, step: int) -> int:
    """The first time from `time` on, going by `step`, at which the tile is free; else `time`."""
    for k in range(s.ii):
        if s.owner[tile * s.ii + (time + k * step) % s.ii] == NONE:
            return time + k * step
    return time


def propose(s: State, node: int) -> bool:
    """Draws a move of `node` and whatever is in its way. `exchange` makes it."""
    s.work += 8
    home, tile = s.tile[node], _pick_tile(s, node)
    s.movers = 0
    if tile != home and s.ii > 1 and s.ii <= 4 and below(s, 8) == 0:
        return _empty_into(s, home, tile) and _empty_into(s, tile, home)
    time = _pick_time(s, node, tile)
    if tile == home and time == s.time[node]:
        return False
    _add(s, node, tile, time)
    rival = s.owner[tile * s.ii + time % s.ii]
    if rival == NONE or rival == node:  # noqa: SIM109
        return True
    aside = vacancy(s, tile, s.time[rival], 2 * below(s, 2) - 1)
    if aside != s.time[rival] and below(s, 2):
        _add(s, rival, tile, aside)
        return True
    if not s.allowed[s.domain[rival] * s.tiles + home]:
        return False
    _add(s, rival, home, _best_in_slot(s, rival, home, s.time[node]))
    return True


def exchange(s: State) -> None:
    """Makes the proposed move, or takes it back."""
    for k in range(s.movers):
        node = s.mover[k]
        s.owner[s.tile[node] * s.ii + s.time[node] % s.ii] = NONE
    for k in range(s.movers):
        node = s.mover[k]
        s.tile[node], s.other_tile[k] = s.other_tile[k], s.tile[node]
        s.time[node], s.other_time[k] = s.other_time[k], s.time[node]
        s.owner[s.tile[node] * s.ii + s.time[node] % s.ii] = node


def _add(s: State, node: int, tile: int, time: int) -> None:
    s.mover[s.movers], s.other_tile[s.movers], s.other_time[s.movers] = node, tile, time
    s.movers += 1


def _empty_into(s: State, tile: int, other: int) -> bool:
    """Moves all of a tile's nodes, so that a cluster travels without being torn apart."""
    for slot in range(s.ii):
        node = s.owner[tile * s.ii + slot]
        if node != NONE:
            if not s.allowed[s.domain[node] * s.tiles + other]:
                return False
            _add(s, node, other, _best_in_slot(s, node, other, slot))
    return True


def _pick_tile(s: State, node: int) -> int:
    """A tile near the node or near one of its neighbours, and now and then any tile."""
    draw, domain = below(s, 32), s.domain[node]
    tile = s.tile[node]
    if draw < 6 and (s.timed or s.cyclic[node]):
        return tile
    steps = 1 + below(s, 2)
    if draw >= 18:
        tile = s.tile[neighbour(s, node)]
        steps = below(s, 3)
    for _ in range(steps):
        count = s.first_link[tile + 1] - s.first_link[tile]
        if count:
            tile = s.link_target[s.first_link[tile] + below(s, count)]
    if draw != 6 and s.allowed[domain * s.tiles + tile]:
        return tile
    first, row = s.first_host[domain], tile * s.tiles
    best = s.hosts[first + below(s, s.first_host[domain + 1] - first)]
    for _ in range(0 if draw == 6 else 3):
        host = s.hosts[first + below(s, s.first_host[domain + 1] - first)]
        if s.distance[row + host] < s.distance[row + best]:
            best = host
    return best


def _pick_time(s: State, node: int, tile: int) -> int:
    if not (s.timed or s.cyclic[node]):
        time = below(s, s.ii)
        return vacancy(s, tile, time, 1) if below(s, 2) else time
    window(s, node, tile)
    low, high = min(s.low, s.high), max(s.low, s.high)
    time, draw = min(max(s.time[node], low), high), below(s, 8)
    step = 2 * below(s, 2) - 1
    if draw < 2 and time - low <= 4 * s.ii:
        time, step = low, 1
    elif draw < 4 and high - time <= 4 * s.ii:
        time, step = high, -1
    elif draw == 4:
        time += step
    elif draw == 5:
        time += step * (1 + below(s, s.ii + 1))
    return vacancy(s, tile, time, step) if below(s, 2) else time


def _best_in_slot(s: State, node: int, tile: int, like: int) -> int:
    """The time in the slot of `like` that suits the node best on `tile`."""
    if not (s.timed or s.cyclic[node]):
        return like
    window(s, node, tile)
    ideal = min(max(s.time[node], min(s.low, s.high)), max(s.low, s.high))
    early = ideal - (ideal - like) % s.ii
    late = early + s.ii
    early_miss = 8 * max(s.low - early, 0) + ideal - early
    late_miss = 8 * max(late - s.high, 0) + late - ideal
    return early if early_miss <= late_miss else late
