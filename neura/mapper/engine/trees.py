"""The routes of each value, as a tree of points, and the cells that they take.

A point lives while an edge's route passes through it. One that has died stays intact until `sweep`,
so that a route that was lifted can be laid again.
"""

from neura.mapper.engine.state import HOLD, HOP, NONE, PORT, SLOT, State

# The kinds of point. At the first three the value is on the tile's crossbar, ready for any use.
RESULT = 0
ARRIVAL = 1
READ = 2
WRITE = 3
HELD = 4
SHOWN = 5
"""The read of a shared file that is its parent, at another tile of the row. It takes no cell."""
FORWARD = 6
"""Where forwarding takes the slot, a value leaves a tile only from this or from a RESULT."""


def clear_routes(s: State, points: int) -> None:
    for node in range(s.nodes):
        s.head[node] = NONE
    for edge in range(s.edges):
        s.leaf[edge] = NONE
    for point in range(points):
        s.spare[point] = point
    for cell in range((s.registers + 8 * s.files) * s.ii):
        s.users[cell] = 0
    for slot in range(s.files * s.ii):
        s.busy[slot] = 256 - (1 << s.file_size)
    s.spares, s.dropped, s.overuse = points, 0, 0
    for tile in range(s.tiles):
        s.reserved[tile] = 0
    for node in range(s.nodes):
        occupy(s, node)
    s.work += (points + (s.registers + 8 * s.files) * s.ii) // 8


def reset_prices(s: State, fine: int) -> None:
    """Forgets the history of congestion."""
    for resource in range(s.registers + 8 * s.files):
        price = base_price(s, resource)
        for cell in range(resource * s.ii, (resource + 1) * s.ii):
            s.price[cell], s.fine[cell] = price, fine
    for file in range(s.files):
        s.crowding[file] = fine
    s.work += (s.registers + 8 * s.files) * s.ii // 4


def base_price(s: State, resource: int) -> int:
    if resource < s.write_ports:
        return HOP * s.link_latency[resource]
    if resource < s.units:
        return PORT
    return SLOT if resource < s.registers else HOLD


def unit_cell(s: State, tile: int, time: int) -> int:
    return (s.units + tile) * s.ii + time % s.ii


def occupy(s: State, node: int) -> None:
    """Where forwarding takes the slot, a node takes cells too: its unit's, and its registers'."""
    if not s.forwards:
        return
    tile = s.tile[node]
    _take(s, unit_cell(s, tile, s.time[node]))
    for _ in range(s.reserves[node]):
        for slot in range(s.ii):
            _take(s, _next_reserved(s, tile) * s.ii + slot)
        s.reserved[tile] += 1


def vacate(s: State, node: int) -> None:
    """Undoes `occupy`."""
    if not s.forwards:
        return
    tile = s.tile[node]
    _give_back(s, unit_cell(s, tile, s.time[node]))
    for _ in range(s.reserves[node]):
        s.reserved[tile] -= 1
        for slot in range(s.ii):
            _give_back(s, _next_reserved(s, tile) * s.ii + slot)


def _next_reserved(s: State, tile: int) -> int:
    """From the last register down, and round again if the tile has too few."""
    return s.registers + 8 * s.first_file[tile] + s.file_size - 1 - s.reserved[tile] % s.file_size


def new_point(s: State, kind: int, parent: int, cell: int, tile: int, time: int) -> int:
    s.spares -= 1
    point = s.spare[s.spares]
    s.kind[point], s.parent[point], s.cell[point] = kind, parent, cell
    s.point_tile[point], s.point_time[point] = tile, time
    s.holders[point], s.extended[point] = 0, 0
    s.age[point] = s.age[parent] + 1 if kind == HELD else 0
    return point


def hold(s: State, value: int, point: int) -> None:
    """Adds a holder to a point, which brings it and the points before it to life."""
    while point != NONE:
        s.holders[point] += 1
        if s.holders[point] > 1:
            return
        first = s.head[value]
        s.after[point], s.before[point], s.head[value] = first, NONE, point
        if first != NONE:
            s.before[first] = point
        if s.cell[point] != NONE:
            _take(s, s.cell[point])
        if s.kind[point] == HELD:
            s.extended[s.parent[point]] = 1
        point = s.parent[point]
        s.work += 3


def release(s: State, value: int, point: int) -> None:
    """Undoes `hold`."""
    while point != NONE:
        s.holders[point] -= 1
        if s.holders[point]:
            return
        before, after = s.before[point], s.after[point]
        if before == NONE:
            s.head[value] = after
        else:
            s.after[before] = after
        if after != NONE:
            s.before[after] = before
        if s.cell[point] != NONE:
            _give_back(s, s.cell[point])
        if s.kind[point] == HELD:
            s.extended[s.parent[point]] = 0
        s.drop[s.dropped] = point
        s.dropped += 1
        point = s.parent[point]
        s.work += 3


def sweep(s: State) -> None:
    """Frees the points that have died."""
    for k in range(s.dropped):
        if s.holders[s.drop[k]] == 0:
            s.spare[s.spares] = s.drop[k]
            s.spares += 1
    s.dropped = 0


def _take(s: State, cell: int) -> None:
    s.cost += s.price[cell] + s.fine[cell] * s.users[cell]
    if s.users[cell] > 0:
        s.overuse += 1
    elif cell >= s.registers * s.ii:
        _flip_busy(s, cell)
    s.users[cell] += 1


def _give_back(s: State, cell: int) -> None:
    s.users[cell] -= 1
    if s.users[cell] > 0:
        s.overuse -= 1
    elif cell >= s.registers * s.ii:
        _flip_busy(s, cell)
    s.cost -= s.price[cell] + s.fine[cell] * s.users[cell]


def _flip_busy(s: State, cell: int) -> None:
    register = cell // s.ii - s.registers
    s.busy[(register >> 3) * s.ii + cell % s.ii] ^= 1 << (register & 7)
