"""Chooses the buffers that stay in the arrays' memories from one loop or task to the next.

This is greedy: the smallest buffer first, each is kept if the forecast of the stages from its first
user to its last says so. Those stages are planned again, with less to move and less room for it.
"""

import math
from collections.abc import Sequence

from neura.dialects import marks
from neura.dialects.tiling import TILING
from neura.placement.placer import Placer, write_tilings
from neura.placement.residents import Residents
from neura.placement.stays import Stay, bytes_taken, possible_stays
from neura.schedule.stage import Stage
from neura.schedule.tree import Refusal, holds_loop, loops_in

_CLEAR_GAIN = 8
"""The cycles that keeping an argument must save."""
_INTERMEDIATE = 1.03
"""A buffer that passes from one task to another is kept even if that is so much slower."""
_LARGEST = 1 << 26


def choose_residents(placer: Placer) -> None:
    """Marks them, and replaces the tilings that were chosen without them."""
    groups, chosen = placer.groups(), list[Stay]()
    placer.follows_ir = False
    number = {stage: n for n, group in enumerate(groups) for stage in group}
    stays = [stay for stay in possible_stays(placer) if _is_moved_again(stay, placer)]
    for stay in sorted(stays, key=lambda stay: stay.bytes):
        window = groups[number[stay.stages[0]] : number[stay.stages[-1]] + 1]
        if not _fits(placer, [*chosen, stay]):
            continue
        before, after = (_cycles(placer, kept, window) for kept in (chosen, [*chosen, stay]))
        is_intermediate = len(stay.stages) > 1 and not stay.is_live
        if after < (before * _INTERMEDIATE if is_intermediate else before - _CLEAR_GAIN):
            chosen.append(stay)
    changed = {stage for stage, _ in bytes_taken(placer, chosen)}
    for stay in chosen:
        stay.mark()
        changed.update(stay.stages)
    residents = Residents(placer, chosen)
    for group in (group for group in groups if changed.intersection(group)):
        choices = () if group[0].directive("on_host") else residents.plan(group).choices
        for stage in group:
            marks.forget(stage.task, TILING)
        write_tilings(group[0], choices)


def _is_moved_again(stay: Stay, placer: Placer) -> bool:
    """Whether more than one plan would move it: that of another nest, or of another trip."""
    if all(placer.stays_at_home(stage) for stage in stay.stages):
        return False
    body = stay.stages[0].body
    forks = (sum(map(holds_loop, code)) > 1 for code in (body, *(x.body for x in loops_in(body))))
    return len(stay.stages) > 1 or any(forks)


def _fits(placer: Placer, stays: Sequence[Stay]) -> bool:
    """A task that has its transfers already leaves no room that is known to be free."""
    for (stage, array), taken in bytes_taken(placer, stays).items():
        scratchpad = placer.arch.arrays[array].scratchpad
        if stage.has_transfers or (scratchpad and taken > scratchpad.bytes):
            return False
    return stays[-1].bytes <= _LARGEST


def _cycles(placer: Placer, stays: Sequence[Stay], window: Sequence[Sequence[Stage]]) -> float:
    """Infinite if the stays leave a loop too little room to run on its array."""
    residents, total = Residents(placer, stays), 0.0
    for group in window:
        if not group[0].directive("on_host"):
            try:
                plan = residents.plan(group)
            except Refusal:
                return math.inf
            usual = Residents(placer, ()).plan(group)
            total += plan.cycles if len(plan.fallbacks) <= len(usual.fallbacks) else math.inf
    return total
