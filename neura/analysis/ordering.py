"""The order that a loop's accesses must keep, in few enough edges for a long body.

n accesses to one array have up to n² dependences, and most follow from the others.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from neura.analysis.dependence import Dependences, conflicts
from neura.analysis.memory import Access

_Cycle = tuple[list[Access], list[Access]]
"""The stores and the loads on a cycle of dependences."""

_MANY = 48
"""With fewer accesses that may conflict, the implied edges cost less than finding them."""


def ordering_edges(
    dependences: Dependences, accesses: Sequence[Access]
) -> list[tuple[Access, Access, int]]:
    """Each access that must follow another, after it, with the fewest iterations between them."""
    groups = dependences.groups(accesses)
    edges = [
        (a, b, distance)
        for first, second in conflicts(accesses, groups)
        if first is not second
        for a, b in ((first, second), (second, first))
        if (distance := dependences.distance(a, b, a is first)) is not None
    ]
    crowded = {access for group in groups if len(group) >= _MANY for access in group}
    if not crowded:
        return edges
    position = {access: n for n, access in enumerate(accesses)}
    sources: dict[Access, dict[Access, int]] = defaultdict(dict)
    for a, b, distance in edges:
        sources[b][a] = distance
    needed = {b: _not_implied(b, sources, position) for b in crowded}
    return [(a, b, distance) for a, b, distance in edges if b not in needed or a in needed[b]]


def _not_implied(
    target: Access, sources: dict[Access, dict[Access, int]], position: dict[Access, int]
) -> set[Access]:
    """Those of the target's sources that no store between them keeps as far ahead already."""
    distances, kept = sources[target], set[Access]()
    stores: list[tuple[dict[Access, int], int]] = []
    for source in sorted(distances, key=lambda access: (distances[access], -position[access])):
        distance = distances[source]
        for before, rest in stores:
            if source in before and before[source] + rest <= distance:
                break
        else:
            kept.add(source)
            if source.writes:
                stores.append((sources[source], distance))
    return kept


def precedences(
    dependences: Dependences, accesses: Sequence[Access]
) -> Iterator[tuple[Access, Access]]:
    """For one loop, edges that give a path from each access to all that depend on it."""
    position = {access: n for n, access in enumerate(accesses)}
    for group in dependences.groups(accesses):
        if any(access.writes for access in group):
            lines = dependences.timelines(group)
            if lines is None:
                yield from _by_cycles(dependences, group)
            for a, b in (pair for line in lines or () for pair in _neighbours(line)):
                if dependences.distance(a, b, position[a] < position[b]) is not None:
                    yield a, b


def _neighbours(line: Sequence[Access]) -> Iterator[tuple[Access, Access]]:
    """Each access with the store before it, and each load with the store after it."""
    since: list[Access] = []
    for access in line:
        if access.writes:
            yield from ((earlier, access) for earlier in since)
            since = []
        elif since and since[0].writes:
            yield since[0], access
        since.append(access)


def _by_cycles(
    dependences: Dependences, group: Sequence[Access]
) -> Iterator[tuple[Access, Access]]:
    """Accesses on one cycle reach each other, so one edge to them and one from them is enough."""

    def depends(a: Access, b: Access, a_is_first: bool) -> bool:
        return dependences.distance(a, b, a_is_first) is not None

    cycles: dict[int, _Cycle] = {}
    with_stores: dict[int, None] = {}
    for number, access in enumerate(group):
        own: _Cycle = ([access], []) if access.writes else ([], [access])
        for key in list(cycles if access.writes else with_stores):
            others = cycles[key] if access.writes else cycles[key][:1]
            source = next((x for x in chain(*others) if depends(x, access, True)), None)
            target = next((x for x in chain(*others) if depends(access, x, False)), None)
            if source:
                yield source, access
            if target:
                yield access, target
            if source and target:
                smaller, own = sorted((own, cycles.pop(key)), key=lambda x: sum(map(len, x)))
                own[0].extend(smaller[0])
                own[1].extend(smaller[1])
                with_stores.pop(key, None)
        cycles[number] = own
        if own[0]:
            with_stores[number] = None
