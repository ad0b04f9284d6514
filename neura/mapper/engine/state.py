"""Everything that the engine works on, as integers and flat arrays of integers."""

from array import array
from typing import TypeAlias

Ints: TypeAlias = "array[int]"

NONE = -1
FAR = 1 << 20
"""The distance between tiles that no path joins."""
HUGE = 1 << 40

# What a route pays: for a cycle on a link, a use of a register file's port, a cycle in a register.
HOP = 20
PORT = 5
HOLD = 2
SLOT = 20
"""And for an issue slot, where forwarding takes one."""


class State:
    """One graph on one array at one II. A `first_*` array cuts another into a run for each owner.

    A resource is a link, a write port, a read port, a tile's unit or a register, numbered in that
    order. Units are among them only where forwarding takes the slot. A cell is a resource in one
    slot: resource × II + slot. An issue slot is a tile in one slot.
    """

    random: int
    work: int
    ii: int

    # The array.
    tiles: int
    by_links: Ints  # source × tiles + target: the cycles of the quickest path, a link at a time
    distance: Ints  # the same, with a shared file as one more link: what the way costs
    travel: Ints  # the same, with as many hops in a cycle as are allowed: how long it takes
    hops: int  # the links of latency 1 that a value can cross in a cycle
    first_link: Ints
    link_target: Ints
    link_latency: Ints
    forwards: int  # whether forwarding takes the slot
    files: int
    file_size: int  # each has 8 numbers, of which so many are registers
    first_file: Ints  # each tile's own. The shared files come after them all
    row: Ints  # each tile's
    first_shared: Ints  # each row's files
    first_peer: Ints
    peers: Ints  # each row's tiles
    bare: int  # whether some tile has no registers
    write_ports: int  # the first resource of each kind
    read_ports: int
    units: int
    registers: int

    # The graph. Edges are sorted by source, and a source's data edges come first.
    nodes: int
    edges: int
    latency: Ints
    is_exit: Ints
    reserves: Ints  # the registers that a node takes for the whole run
    domain: Ints  # nodes that may go on the same tiles share a domain
    allowed: Ints  # domain × tiles + tile
    first_host: Ints
    hosts: Ints  # each domain's tiles
    first_out: Ints
    first_order: Ints
    first_edge: Ints
    incident: Ints  # each node's edges, in and out
    source: Ints
    target: Ints
    delay: Ints
    lag: Ints  # distance × II
    routed: Ints
    over_link: Ints  # whether the route must not end in a register
    urgency: Ints  # the cost of each cycle by which distance stretches the edge
    groups: int  # strongly connected components, in topological order
    group: Ints
    first_member: Ints
    members: Ints
    cyclic: Ints  # whether a node is in a recurrence with others
    earliest: Ints  # a node's time if all tiles were neighbours

    # The accesses that may meet in a bank. See `Conflicts`.
    accesses: int
    access: Ints  # each node's number among them
    reach: int
    chance: Ints
    aversion: int  # the cost of a sixteenth of a chance

    # The placement.
    tile: Ints
    time: Ints
    owner: Ints  # the node in each issue slot
    timed: int  # whether edges outside recurrences constrain time yet
    strain: Ints  # the cost of each cycle by which an edge is late
    due: Ints  # a node pays `haste` for each cycle after this time, or before 0
    haste: int
    least_strain: int
    slack: Ints

    # The move under trial: its nodes, and the places that they are not in at the moment.
    movers: int
    mover: Ints
    other_tile: Ints
    other_time: Ints
    low: int  # the result of `window`
    high: int

    # The wiring estimate: each data edge is fed by its source or by an edge ranked before it.
    ranked: Ints
    rank: Ints
    feeder: Ints
    wire: Ints
    logged: int
    log: Ints
    spread: int  # the weight of congestion
    load: Ints  # on each link, in halves of a value
    load_start: Ints  # the tiles between which an edge's load lies
    load_end: Ints

    # The routes: for each value a tree of points, each of which takes one cell.
    cost: int
    overuse: int
    users: Ints
    price: Ints  # what a cell costs each user
    fine: Ints  # and what it costs on top, for each user that it has already
    busy: Ints  # file × II + slot: a bit for each register in use
    reserved: Ints  # the registers that each tile's nodes take
    crowding: Ints  # the cost of counting on a file that has no register free
    leaf: Ints  # where an edge's route ends
    head: Ints  # each value's points, in a doubly linked list
    after: Ints
    before: Ints
    kind: Ints
    parent: Ints
    cell: Ints
    point_tile: Ints
    point_time: Ints
    holders: Ints  # the edges that end at a point, plus its children
    age: Ints  # the cycles that a value has been in its register, or the hops left on arrival
    extended: Ints  # whether it is still there in the next cycle
    spares: int
    spare: Ints
    dropped: int
    drop: Ints

    # The search for one route. A spot is a tile in one cycle, with the hops that could still have
    # followed the one that led there: (cycle × hops + those) × tiles + tile.
    horizon: int
    stamp: int
    goal: int
    span: int
    last_read: int  # the last cycle in which the route may read a register
    limit: int
    wait_cost: Ints
    seen: Ints
    spent: Ints
    came_from: Ints  # a spot, or -1 - point where the route leaves the tree
    came_by: Ints  # a link or a write port, or NONE for giving up the hops that are left
    mine: Ints  # the cells that the route so far takes
    stays: Ints
    stay_cost: Ints
    stay_file: Ints
    queued: int
    queue_size: int
    queue: Ints
    trail: Ints

    # The edges that are being routed again.
    lifted: int
    lift: Ints
    old_leaf: Ints
    is_lifted: Ints
    trouble: Ints
    conflicts: int
    fewest: int
    rounds: int


def below(s: State, count: int) -> int:
    """A random number from 0 to count - 1."""
    s.random = (s.random * 1664525 + 1013904223) & 0xFFFFFFFF
    return (s.random * count) >> 32


def tolerance(s: State, heat: int) -> int:
    """How much worse a move may make things: its chance halves with each `heat` / 16."""
    draw = below(s, 1 << 20) + 1
    halvings = 0
    while draw <= 1 << 19:
        draw *= 2
        halvings += 1
    return (heat * ((halvings << 19) + (1 << 20) - draw)) >> 23


def apart(s: State, edge: int) -> int:
    """The cycles of travel between the ends of an edge."""
    return s.travel[s.tile[s.source[edge]] * s.tiles + s.tile[s.target[edge]]]


def hops_of(s: State, edge: int) -> int:
    """The distance between them."""
    return s.distance[s.tile[s.source[edge]] * s.tiles + s.tile[s.target[edge]]]


def gap(s: State, edge: int) -> int:
    """The least that the target's time may exceed the source's, on their present tiles."""
    least = s.delay[edge] - s.lag[edge]
    return least + max(apart(s, edge) - 1, 0) if s.routed[edge] else least


def lateness(s: State, edge: int) -> int:
    return s.time[s.source[edge]] + gap(s, edge) - s.time[s.target[edge]]


def overdue(s: State, node: int) -> int:
    """What a node pays for making the schedule longer."""
    return s.haste * max(max(s.time[node] - s.due[node], -s.time[node]), 0)


def measure(s: State) -> None:
    """Fills `distance`, with `trail` as a circular queue and `seen` to mark what is in it."""
    for start in range(s.tiles):
        row = start * s.tiles
        s.distance[row + start] = 0
        s.trail[0] = start
        taken, added = 0, 1
        while taken < added:
            tile = s.trail[taken % s.tiles]
            taken += 1
            s.seen[tile] = 0
            for link in range(s.first_link[tile], s.first_link[tile + 1]):
                target = s.link_target[link]
                cycles = s.distance[row + tile] + s.link_latency[link]
                if cycles < s.distance[row + target]:
                    s.distance[row + target] = cycles
                    if not s.seen[target]:
                        s.seen[target] = 1
                        s.trail[added % s.tiles] = target
                        added += 1
        s.work += added * 4
