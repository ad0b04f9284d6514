"""Routes one edge: an A* search through tiles and cycles, from anywhere on its value's tree.

A step is a hop over a link, or a whole stay in a register from its write to its read. A cell that
is in use can be taken again, at a fine. A further hop in the same cycle is a step too, and a stay
in a shared file can end at any tile of the row. Where forwarding takes the slot, each step pays for
the unit of the tile that it starts at, unless the value has that already.
"""

from neura.mapper.engine.state import HOLD, HOP, HUGE, NONE, State
from neura.mapper.engine.trees import (
    ARRIVAL,
    FORWARD,
    HELD,
    READ,
    RESULT,
    SHOWN,
    WRITE,
    hold,
    new_point,
    unit_cell,
)

_SPOT_BITS = 24
_ROOT = -HUGE
"""Where a route comes from if its value has no tree yet."""


def route(s: State, edge: int, limit: int) -> bool:
    """Lays the cheapest route that it finds, unless that costs more than `limit`."""
    value, target = s.source[edge], s.target[edge]
    start = s.time[value] + s.latency[value] - 1
    s.goal, s.span, s.limit = s.tile[target], s.time[target] + s.lag[edge] - start, limit
    if s.span >= s.horizon or s.spares < (2 + s.hops + s.forwards) * s.span + 2:
        return False
    s.last_read = s.span - s.over_link[edge]
    s.stamp += 1
    s.queued = 0
    search = s.stamp
    if s.head[value] == NONE:
        _reach(s, search, s.tile[value], 0, 0, 0, _ROOT, NONE)
    point = s.head[value]
    while point != NONE:
        _leave_tree(s, search, point, s.point_time[point] - start)
        point = s.after[point]
    end = s.span * s.hops * s.tiles + s.goal
    patience = (4000 + 100 * s.span) * s.hops
    while s.queued and patience:
        spot = _pop(s)
        if spot == end:
            s.leaf[edge] = _lay(s, value, start, end)
            hold(s, value, s.leaf[edge])
            return True
        if s.seen[spot] == search:
            s.seen[spot] = -search
            patience -= 1
            _expand(s, search, spot, start)
    return False


def least_cost(s: State, hops: int, cycles: int) -> int:
    """What it costs at least to go `hops` in `cycles`."""
    return HOP * hops + s.wait_cost[min(max(cycles - hops, 0), s.horizon)]


def _leave_tree(s: State, search: int, point: int, cycle: int) -> None:
    """Starts the search from a point: at once, or by another read of its register."""
    tile, kind = s.point_tile[point], s.kind[point]
    file, left = NONE, s.age[point] if kind == ARRIVAL else 0
    if kind == READ and not s.forwards:
        file = s.cell[point] // s.ii - s.read_ports
    elif kind == HELD:
        file = (s.cell[point] // s.ii - s.registers) >> 3
    is_shared = file >= s.first_file[s.tiles]
    last = s.span if is_shared else s.span - _cycles_to_goal(s, tile, left)
    s.work += 1
    if cycle > last or kind == WRITE or (kind == FORWARD and cycle == s.span):
        return
    # Of two points at one spot, that which has the unit must win.
    cost = 0 if _has_unit(s, point) else 1
    if kind == READ:
        _reach_readers(s, search, file, tile, cycle, cost, -1 - point, NONE)
        return
    if kind != HELD:
        _reach(s, search, tile, cycle, left, cost, -1 - point, NONE)
        return
    register, slot = s.cell[point] // s.ii, s.cell[point] % s.ii
    port = (s.read_ports + file) * s.ii
    cost = 0
    for more in range(1 if s.extended[point] else min(s.ii - s.age[point], last - cycle) + 1):
        total = cost + _cost(s, port + slot)
        _reach_readers(s, search, file, tile, cycle + more, total, -1 - point, NONE)
        slot = slot + 1 if slot + 1 < s.ii else 0
        cost += _cost(s, register * s.ii + slot)


def _has_unit(s: State, point: int) -> bool:
    """Whether the value can leave the tile from the point, and take no further slot."""
    return not s.forwards or s.kind[point] == RESULT or s.kind[point] == FORWARD


def _cycles_to_goal(s: State, tile: int, left: int) -> int:
    """At the least. The hops that are `left` can save one."""
    return max(s.travel[tile * s.tiles + s.goal] - min(left, 1), 0)


def _cycle_of(s: State, spot: int) -> int:
    return spot // (s.hops * s.tiles)


def _left_at(s: State, spot: int) -> int:
    return spot // s.tiles % s.hops


def _cost(s: State, cell: int) -> int:
    users = s.users[cell] + 1 if s.mine[cell] == s.stamp else s.users[cell]
    return s.price[cell] + s.fine[cell] * users


def _expand(s: State, search: int, spot: int, start: int) -> None:
    cycle, tile = _cycle_of(s, spot), spot % s.tiles
    slot, spent = (start + cycle) % s.ii, s.spent[spot]
    _mark_own_cells(s, spot, start)
    origin = s.came_from[spot]
    if s.forwards and origin != _ROOT and (origin >= 0 or not _has_unit(s, -1 - origin)):
        spent += _cost(s, unit_cell(s, tile, slot))
    if _left_at(s, spot):
        _pass_on(s, search, spot, (slot + s.ii - 1) % s.ii)
        return
    for link in range(s.first_link[tile], s.first_link[tile + 1]):
        cost, latency = spent + _cost(s, link * s.ii + slot), s.link_latency[link]
        left = s.hops - 1 if latency == 1 else 0
        _reach(s, search, s.link_target[link], cycle + latency, left, cost, spot, link)
    longest = min(s.ii, s.span - cycle - _cycles_to_goal(s, tile, 0))
    _wait(s, search, spot, spent, slot, s.first_file[tile], s.first_file[tile + 1], longest)
    first, end = s.first_shared[s.row[tile]], s.first_shared[s.row[tile] + 1]
    if first < end:
        _wait(s, search, spot, spent, slot, first, end, min(s.ii, s.span - cycle))


def _pass_on(s: State, search: int, spot: int, slot: int) -> None:
    """Stops at the tile, or crosses another link in the `slot` of the one that led there."""
    cycle, tile, spent = _cycle_of(s, spot), spot % s.tiles, s.spent[spot]
    _reach(s, search, tile, cycle, 0, spent, spot, NONE)
    for link in range(s.first_link[tile], s.first_link[tile + 1]):
        if s.link_latency[link] == 1:
            cost = spent + _cost(s, link * s.ii + slot)
            _reach(s, search, s.link_target[link], cycle, _left_at(s, spot) - 1, cost, spot, link)


def _wait(
    s: State, search: int, spot: int, spent: int, slot: int, first: int, end: int, longest: int
) -> None:
    """A stay of each length up to `longest`, in the cheapest of the files from `first` to `end`."""
    if longest < 1:
        return
    cycle, tile = _cycle_of(s, spot), spot % s.tiles
    for stay in range(longest):
        s.stay_cost[stay] = HUGE
    for file in range(first, end):
        cost = spent + _cost(s, (s.write_ports + file) * s.ii + slot)
        # Earlier stays of this route in this file have no register yet, so count them out.
        taken, at = 0, slot
        spoken_for = s.stays[file] & 255 if s.stays[file] >> 8 == s.stamp else 0
        for stay in range(longest):
            at = at + 1 if at + 1 < s.ii else 0
            taken |= s.busy[file * s.ii + at]
            cost += HOLD
            total = cost + _cost(s, (s.read_ports + file) * s.ii + at)
            if taken == 255 or (spoken_for and _count_bits(s, taken) + spoken_for >= 8):
                total += s.crowding[file] * (1 + (stay >> 1))
            if total < s.stay_cost[stay]:
                s.stay_cost[stay], s.stay_file[stay] = total, file
        s.work += 1 + longest
    for stay in range(longest):
        file, cost = s.stay_file[stay] if first < end else NONE, s.stay_cost[stay]
        _reach_readers(s, search, file, tile, cycle + stay + 1, cost, spot, s.write_ports + file)


def _reach_readers(
    s: State, search: int, file: int, tile: int, cycle: int, cost: int, origin: int, by: int
) -> None:
    """Reaches the tile, or each of its row if the file is shared."""
    if cycle > s.last_read:
        return
    if file < s.first_file[s.tiles]:
        _reach(s, search, tile, cycle, 0, cost, origin, by)
        return
    for k in range(s.first_peer[s.row[tile]], s.first_peer[s.row[tile] + 1]):
        _reach(s, search, s.peers[k], cycle, 0, cost, origin, by)


def _count_bits(s: State, byte: int) -> int:
    pairs = byte - ((byte >> 1) & 0x55)
    nibbles = (pairs & 0x33) + ((pairs >> 2) & 0x33)
    return (nibbles + (nibbles >> 4)) & 15


def _mark_own_cells(s: State, spot: int, start: int) -> None:
    """A route longer than II can collide with itself, so the cells behind it count as taken."""
    s.stamp += 1
    s.work += 4
    if s.span < s.ii:
        return
    while s.came_from[spot] >= 0:
        previous, resource = s.came_from[spot], s.came_by[spot]
        if resource != NONE:
            driven = _cycle_of(s, previous) - min(_left_at(s, previous), 1)
            s.mine[resource * s.ii + (start + driven) % s.ii] = s.stamp
        if s.forwards:
            s.mine[unit_cell(s, previous % s.tiles, start + _cycle_of(s, previous))] = s.stamp
        if resource >= s.write_ports:
            file = resource - s.write_ports
            s.mine[(s.read_ports + file) * s.ii + (start + _cycle_of(s, spot)) % s.ii] = s.stamp
            count = s.stays[file] & 255 if s.stays[file] >> 8 == s.stamp else 0
            s.stays[file] = (s.stamp << 8) + min(count + 1, 8)
        spot = previous
        s.work += 2


def _reach(
    s: State, search: int, tile: int, cycle: int, left: int, cost: int, origin: int, by: int
) -> None:
    s.work += 1
    if cycle + _cycles_to_goal(s, tile, left) > s.span:
        return
    spot = (cycle * s.hops + left) * s.tiles + tile
    if s.seen[spot] == -search or (s.seen[spot] == search and s.spent[spot] <= cost):
        return
    rest = least_cost(s, s.distance[tile * s.tiles + s.goal], s.span - cycle)
    if cost + rest > s.limit or s.queued == s.queue_size:
        return
    s.seen[spot], s.spent[spot], s.came_from[spot], s.came_by[spot] = search, cost, origin, by
    # Overrating what is left gives up a little cost for a much narrower search.
    key = ((cost + rest + (rest >> 2)) << _SPOT_BITS) + (1 << _SPOT_BITS) - 1 - spot
    k = s.queued
    s.queued += 1
    while k and s.queue[(k - 1) >> 1] > key:
        s.queue[k] = s.queue[(k - 1) >> 1]
        k = (k - 1) >> 1
    s.queue[k] = key
    s.work += 2


def _pop(s: State) -> int:
    """The spot with the lowest estimate, and of those the latest."""
    first = s.queue[0]
    s.queued -= 1
    key, k = s.queue[s.queued], 0
    while 2 * k + 1 < s.queued:
        child = 2 * k + 1
        if child + 1 < s.queued and s.queue[child + 1] < s.queue[child]:
            child += 1
        if s.queue[child] >= key:
            break
        s.queue[k] = s.queue[child]
        k = child
    s.queue[k] = key
    s.work += 3
    return (1 << _SPOT_BITS) - 1 - (first & ((1 << _SPOT_BITS) - 1))


def _lay(s: State, value: int, start: int, end: int) -> int:
    """Turns the search's way to `end` into points, and returns the last."""
    steps, spot = 0, end
    while s.came_from[spot] >= 0:
        s.trail[steps] = spot
        steps += 1
        spot = s.came_from[spot]
    s.stamp += 1
    if s.came_from[spot] == _ROOT:
        point = new_point(s, RESULT, NONE, NONE, s.tile[value], start)
    else:
        point, tile, time = -1 - s.came_from[spot], spot % s.tiles, start + _cycle_of(s, spot)
        if s.kind[point] == HELD:
            point = _stay(s, point, s.cell[point] // s.ii, tile, time)
        elif s.point_tile[point] != tile:
            point = new_point(s, SHOWN, point, NONE, tile, time)
    for k in range(steps - 1, -1, -1):
        spot = s.trail[k]
        resource, tile, time = s.came_by[spot], spot % s.tiles, start + _cycle_of(s, spot)
        now = s.point_time[point]
        if not _has_unit(s, point):
            here = s.point_tile[point]
            point = new_point(s, FORWARD, point, unit_cell(s, here, now), here, now)
        cell = resource * s.ii + min(now, time - 1) % s.ii
        if resource >= s.write_ports:
            register = _pick_register(s, resource - s.write_ports, now, time)
            written = new_point(s, WRITE, point, cell, s.point_tile[point], now)
            point = _stay(s, written, register, tile, time)
        elif resource != NONE:
            point = new_point(s, ARRIVAL, point, cell, tile, time)
            s.age[point] = _left_at(s, spot)
    return point


def _stay(s: State, point: int, register: int, tile: int, until: int) -> int:
    """It ends with a read by `tile`."""
    for time in range(s.point_time[point] + 1, until + 1):
        cell = register * s.ii + time % s.ii
        s.mine[cell] = s.stamp
        point = new_point(s, HELD, point, cell, tile, time)
    port = s.read_ports + ((register - s.registers) >> 3)
    cell = NONE if s.forwards else port * s.ii + until % s.ii
    return new_point(s, READ, point, cell, tile, until)


def _pick_register(s: State, file: int, written: int, read: int) -> int:
    """The cheapest register for a stay, and of those one in which the stay could go on."""
    best, pick = HUGE, 0
    first = (written + 1) % s.ii
    for register in range(s.registers + 8 * file, s.registers + 8 * file + s.file_size):
        cost, slot = 0, first
        for _ in range(read - written):
            cost += 2 * (_cost(s, register * s.ii + slot) - HOLD)
            slot = slot + 1 if slot + 1 < s.ii else 0
        if s.users[register * s.ii + slot] > 0:
            cost += 1
        s.work += read - written
        if cost == 0:
            return register
        if cost < best:
            best, pick = cost, register
    return pick
