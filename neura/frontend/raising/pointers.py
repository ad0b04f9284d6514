"""Moving pointers, comparing them, and acting on whichever target one has."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from neura.frontend.raising.choices import choose_value
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import Form, Ref
from neura.frontend.raising.integers import compared_sums
from neura.frontend.raising.values import NOWHERE, Fence, Pointer, Target, Value
from neura.isa.types import FALSE, TRUE, Constant

PASS_A_LENGTH = "each pointer argument is an array of its own, so pass one with a length"


def changed(pointer: Pointer, change: Callable[[Target], Target]) -> Pointer:
    """NULL stays as it is if the pointer may be anything else, since C cannot move it."""
    if len(pointer.targets) == 1:
        return Pointer((change(pointer.targets[0]),))
    return Pointer(tuple(x if x.object is NOWHERE else change(x) for x in pointer.targets))


def moved(target: Target, distance: Form) -> Target:
    """By pointer arithmetic, which may pass from row to row."""
    offset, fences = target.offset + distance, list(target.fences)
    if fences and fences[-1].awaits_subscript:
        fences[-1] = replace(fences[-1], awaits_subscript=False)
    elif distance != Form():
        while fences and not (fences[-1].is_member and _may_hold(fences[-1], offset)):
            fences.pop()
    return Target(target.object, offset, tuple(fences), target.when)


def _may_hold(fence: Fence, offset: Form) -> bool:
    inside = offset - fence.start
    return inside.high >= 0 and inside.low <= fence.size.high


def shifted(pointer: Pointer, distance: Form) -> Pointer:
    return changed(pointer, lambda target: moved(target, distance))


def possible(d: Drafter, pointer: Pointer) -> list[Target]:
    """The targets that the conditions on the way here leave open."""
    targets = [replace(target, when=d.decided(target.when)) for target in pointer.targets]
    targets = [x for x in targets if x.when == TRUE] or [x for x in targets if x.when != FALSE]
    return [replace(targets[0], when=TRUE)] if len(targets) == 1 else targets


def follow(d: Drafter, pointer: Pointer, action: Callable[[Target], Value]) -> Value:
    """What `action` gives for the target that the pointer has. NULL stops the run."""
    targets = possible(d, pointer)
    valid = [replace(target, when=TRUE) for target in targets if target.object is not NOWHERE]
    flags = [target.when for target in targets if target.object is not NOWHERE]
    is_null = d.either(*(x.when for x in targets if x.object is NOWHERE)) if targets else TRUE
    d.check(d.negated(is_null), "the pointer is NULL, or was never set")
    if len(valid) <= 1:
        return action(valid[0]) if valid else None
    value = choose_value(d, flags[0], partial(action, valid[0]), partial(_second, action, valid))
    for flag, target in zip(flags[1:], valid[1:]) if len(valid) > 2 else ():
        value = choose_value(d, flag, partial(action, target), partial(_same, value))
    return value


def _second(action: Callable[[Target], Value], targets: list[Target]) -> Value:
    """Two targets make one `if` with an `else`. More make a row of them, which does not nest."""
    return action(targets[1]) if len(targets) == 2 else None


def _same(value: Value) -> Value:
    return value


def compared_pointers(d: Drafter, predicate: str, left: Pointer, right: Pointer) -> Ref:
    if predicate == "ne":
        return d.negated(compared_pointers(d, "eq", left, right))
    predicate = predicate.replace("u", "s")
    cases = []
    for first in possible(d, left):
        for second in possible(d, right):
            if first.object is second.object:
                holds = compared_sums(d, predicate, first.offset, second.offset)
            else:
                if first.object.is_argument and second.object.is_argument:
                    d.compared_apart += 1
                numbers = (Constant("i32", x.object.number) for x in (first, second))
                holds = d.op(f"icmp_{predicate}", "i1", *numbers)
            if holds != FALSE:
                cases.append(d.both(d.both(first.when, second.when), holds))
    return d.either(*cases)
