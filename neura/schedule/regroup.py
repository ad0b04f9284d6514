"""Takes the steps of a reduction off its recurrence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from neura.dialects.scalars import scalar_type
from neura.schedule.editing import bind, compute, copy
from neura.schedule.reductions import Reduction, identity
from neura.schedule.selections import Selection, first_values, merge, with_flag
from neura.schedule.tree import Bindings, Carry, Loop, Operand, use


def regroup(
    loop: Loop, reductions: Mapping[Carry, Reduction], selections: Sequence[Selection]
) -> Loop:
    """Has each iteration reduce its own values from scratch, and combine the result once.

    Before:  for i { if c { s -= a };  s -= b }
    After:   for i { t = 0;  if c { t -= a };  t -= b;  s += t }

    However the body is written, only the last step waits for the iteration before. The order of
    the values stays, so a search keeps the same one of those that tie.
    """
    if not reductions and not selections:
        return loop
    body, flags = loop.body, []
    copied: Bindings = {
        carry.variable: identity(reduction.opcode, scalar_type(carry.variable.type))
        for carry, reduction in reductions.items()
    }
    for selection in selections:
        body, flag = with_flag(selection, body)
        flags.append(flag)
        copied |= first_values(selection)
    out = list(copy(body, copied))
    following: dict[Carry, Operand] = {}
    for selection, flag in zip(selections, flags):
        following |= merge(selection, loop, flag, copied, out)
    for carry, reduction in reductions.items():
        pair = use(carry.variable), bind(carry.next, copied)
        following[carry] = compute(out, loop.origin, reduction.opcode, *pair)
    carries = tuple(
        replace(carry, next=following[carry] if carry in following else bind(carry.next, copied))
        for carry in loop.carries
    )
    return replace(loop, body=tuple(out), carries=carries)
