"""Pointers as numbers, to pass them out of a condition, round a loop or through memory.

Given a list of kinds that covers it, a pointer is a flag and an index for each kind.
"""

import math
from collections.abc import Iterator, Sequence

from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import Form, Ref
from neura.frontend.raising.values import NOWHERE, Fence, Kind, Pointer, Target
from neura.isa.layout import Number
from neura.isa.types import TRUE

_MOST_OF_ONE_OBJECT = 8


def covers(kind: Kind, target: Target) -> bool:
    if kind.object is not target.object or target.fences[: len(kind.fences)] != kind.fences:
        return False
    rest = target.offset - kind.base
    return rest.is_multiple_of(kind.unit) if kind.unit else rest == Form()


def _to_last_member(fences: Sequence[Fence]) -> tuple[Fence, ...]:
    members = (n + 1 for n, fence in enumerate(fences) if fence.is_member)
    return tuple(fences[: max(members, default=0)])


def _kind(target: Target, fences: tuple[Fence, ...], unit: int = 0) -> Kind:
    """The least one that has those fences, and covers the target and steps of `unit` from it."""
    rest = target.offset - (fences[-1].start if fences else 0)
    unit = math.gcd(unit, rest.unit)
    return Kind(target.object, fences, unit, rest.constant % unit if unit else rest.constant)


def _widened(kind: Kind, target: Target) -> Kind:
    shared = [
        x for n, x in enumerate(kind.fences) if target.fences[: n + 1] == kind.fences[: n + 1]
    ]
    apart = target.offset - kind.base
    return _kind(target, _to_last_member(shared), math.gcd(kind.unit, apart.unit, apart.constant))


def _keeps_members_apart(kind: Kind) -> bool:
    element = kind.object.element
    is_plain = isinstance(element, Number) and kind.object is not NOWHERE
    return is_plain or bool(kind.fences) or (element.size > 1 and kind.unit % element.size == 0)


def joined(kinds: Sequence[Kind], pointer: Pointer, depth: int = -1) -> list[Kind]:
    """The kinds, widened or added to until they cover the pointer. None changes its position.

    A new kind has only fences that can be seen from a block of that `depth`.
    """
    kinds = list(kinds)
    for target in pointer.targets:
        if any(covers(kind, target) for kind in kinds):
            continue
        wider = {n: _widened(x, target) for n, x in enumerate(kinds) if x.object is target.object}
        crowded = len(wider) >= _MOST_OF_ONE_OBJECT
        for n, kind in wider.items():
            if crowded or _keeps_members_apart(kind):
                kinds[n] = kind
                break
        else:
            is_seen = all(max(x.start.depth, x.size.depth) <= depth for x in target.fences)
            kinds.append(_kind(target, _to_last_member(target.fences) if is_seen else ()))
    return kinds


def position(kinds: Sequence[Kind], target: Target) -> tuple[int, Form]:
    """The number of the first kind that covers the target, and its index there."""
    n, kind = next((n, kind) for n, kind in enumerate(kinds) if covers(kind, target))
    return n, (target.offset - kind.base) // (kind.unit or 1)


def part_types(kinds: Sequence[Kind]) -> list[str]:
    """Of the numbers that `packed` gives."""
    flag = ["i1"] if len(kinds) > 1 else []
    return [type for kind in kinds for type in (*flag, *(["index"] if kind.unit else []))]


def packed(d: Drafter, kinds: Sequence[Kind], pointer: Pointer) -> list[Ref | None]:
    """For each kind a flag, if there are several, and an index, if it has several places."""
    members: list[list[tuple[Ref, Form]]] = [[] for _ in kinds]
    for target in pointer.targets:
        n, index = position(kinds, target)
        members[n].append((target.when, index))
    parts: list[Ref | None] = []
    for kind, places in zip(kinds, members):
        if len(kinds) > 1:
            holds_all = places and len(places) == len(pointer.targets)
            parts.append(TRUE if holds_all else d.either(*(when for when, _ in places)))
        if kind.unit:
            chosen = None
            for when, index in places:
                chosen = d.select(when, d.index(index), chosen) if chosen else d.index(index)
            parts.append(chosen)
    return parts


def unpacked(kinds: Sequence[Kind], parts: Iterator[Ref]) -> Pointer:
    """The inverse of `packed`."""
    targets = []
    for kind in kinds:
        when = next(parts) if len(kinds) > 1 else TRUE
        offset = kind.base + Form.of(next(parts)) * kind.unit if kind.unit else kind.base
        targets.append(Target(kind.object, offset, kind.fences, when))
    return Pointer(tuple(targets))
