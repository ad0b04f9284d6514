"""Gives the nodes their times once they have tiles.

A recurrence keeps its slots and moves as a whole, by multiples of II. Other nodes choose a slot.
"""

from neura.mapper.engine.moves import vacancy
from neura.mapper.engine.state import HUGE, NONE, State, gap, lateness


def schedule(s: State) -> None:
    """Ends each chain as early as it can, then starts everything as late as that allows."""
    for node in range(s.nodes):
        if not s.cyclic[node]:
            s.owner[s.tile[node] * s.ii + s.time[node] % s.ii] = NONE
    # A trial that ignores conflicts finds the slack. Nodes that have little then pick slots first.
    for group in range(s.groups):
        _shift(s, group, _room_before(s, group))
    end = 0
    for node in range(s.nodes):
        end = max(end, s.time[node] + s.latency[node])
        s.slack[node] = -s.time[node]
    for group in range(s.groups - 1, -1, -1):
        node = s.members[s.first_member[group]]
        room = min(_room_after(s, group), end - s.latency[node] - s.time[node])
        _shift(s, group, 0 if s.is_exit[node] else room)
        s.slack[node] += s.time[node]

    for group in range(s.groups):
        node = s.members[s.first_member[group]]
        room = _room_before(s, group)
        _shift(s, group, room + (-room % s.ii if s.cyclic[node] else 0))
        if not s.cyclic[node] and (s.slack[node] < s.ii or _is_end(s, group)):
            _take_slot(s, node, 1)
    for group in range(s.groups - 1, -1, -1):
        node = s.members[s.first_member[group]]
        room = _room_after(s, group)
        if _is_end(s, group):
            room = min(room, 0)
        if s.cyclic[node]:
            _shift(s, group, room - room % s.ii)
            continue
        issue_slot = s.tile[node] * s.ii + s.time[node] % s.ii
        if s.owner[issue_slot] == node:
            s.owner[issue_slot] = NONE
        s.time[node] += room
        _take_slot(s, node, -1)
    s.work += 12 * (s.edges + s.nodes)


def set_deadline(s: State, length: int) -> None:
    """Gives the schedule the `length` cycles from time 0, and centres it on them."""
    start, end = HUGE, -HUGE
    for node in range(s.nodes):
        start, end = min(start, s.time[node]), max(end, s.time[node] + s.latency[node])
    # Turning every slot by the same amount changes nothing, until there are routes.
    start += (end - start - length) // 2
    for issue_slot in range(s.tiles * s.ii):
        s.owner[issue_slot] = NONE
    for node in range(s.nodes):
        s.time[node] -= start
        s.owner[s.tile[node] * s.ii + s.time[node] % s.ii] = node
        s.due[node] = s.earliest[node] if s.is_exit[node] else length - s.latency[node]


def _take_slot(s: State, node: int, step: int) -> None:
    s.time[node] = vacancy(s, s.tile[node], s.time[node], step)
    s.owner[s.tile[node] * s.ii + s.time[node] % s.ii] = node


def _shift(s: State, group: int, cycles: int) -> None:
    node = s.members[s.first_member[group]]
    if s.cyclic[node]:
        cycles -= cycles % s.ii
    for k in range(s.first_member[group], s.first_member[group + 1]):
        s.time[s.members[k]] += cycles


def _is_end(s: State, group: int) -> bool:
    """Whether delaying the group gains nothing: it holds the exit, or no other reads its values."""
    end = True
    for k in range(s.first_member[group], s.first_member[group + 1]):
        node = s.members[k]
        if s.is_exit[node]:
            return True
        for edge in range(s.first_out[node], s.first_order[node]):
            if s.group[s.target[edge]] != group:
                end = False
    return end


def _room_before(s: State, group: int) -> int:
    """The least shift after which the group follows all earlier groups, and time 0."""
    shift = -HUGE
    for k in range(s.first_member[group], s.first_member[group + 1]):
        node = s.members[k]
        shift = max(shift, -s.time[node])
        for j in range(s.first_edge[node], s.first_edge[node + 1]):
            edge = s.incident[j]
            if s.group[s.source[edge]] < group:
                ready = s.time[s.source[edge]] + gap(s, edge)
                shift = max(shift, ready - s.time[node])
    return shift


def _room_after(s: State, group: int) -> int:
    """The greatest shift after which the group precedes all later groups."""
    shift = HUGE
    for k in range(s.first_member[group], s.first_member[group + 1]):
        node = s.members[k]
        for edge in range(s.first_out[node], s.first_out[node + 1]):
            if s.group[s.target[edge]] > group:
                needed = s.time[s.target[edge]] - gap(s, edge)
                shift = min(shift, needed - s.time[node])
    return shift


def push_late(s: State) -> None:
    """Delays nodes by whole IIs until no edge is late. If that never settles, moves nothing."""
    for node in range(s.nodes):
        s.slack[node] = s.time[node]
    for _ in range(16):
        settled = True
        for k in range(s.nodes):
            node = s.members[k]
            for edge in range(s.first_out[node], s.first_out[node + 1]):
                late = lateness(s, edge)
                if late > 0:
                    s.time[s.target[edge]] += late + -late % s.ii
                    settled = False
        s.work += 2 * s.edges
        if settled:
            return
    for node in range(s.nodes):
        s.time[node] = s.slack[node]
