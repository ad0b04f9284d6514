"""What a stage's loops cost on an array, and which tilings of them fit its memory."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from xdsl.ir import Operation, SSAValue

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.cost.forecast import Grouping
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, LikelyValues, launches_in
from neura.dialects.tiling import Buffering
from neura.placement.accesses import is_closed_loop
from neura.placement.footprints import Footprint
from neura.placement.tile_loops import FootprintAnalysis, TileLoop
from neura.placement.tile_pipeline import Phase, Tiling, phases_of
from neura.placement.traffic import Traffic, Work, work_of
from neura.schedule.tree import (
    Body,
    Loop,
    Statement,
    computed_in,
    defined_in,
    used_in,
    walk,
)

UNBOUNDED_ROOM = 1 << 26
"""What a stage may take of a memory that has no stated size."""


@dataclass(frozen=True)
class PlanRules:
    """`arrays` take tiles in turn. Data moves at the loops that `at` names, if it names any.

    With `may_decline`, a loop stays on the host if that is quicker. `must_spread` uses all the
    arrays whatever that costs. `may_guess` allows boxes whose size is checked at run time. With
    `follows_ir`, a loop that has a `tiling` gets that one.
    """

    arrays: tuple[int, ...] = (0,)
    at: frozenset[str] = frozenset()
    may_reorder: bool = True
    may_decline: bool = True
    must_spread: bool = False
    may_guess: bool = True
    follows_ir: bool = False


class _Everything:
    def __contains__(self, _: object) -> bool:
        return True


class TilingSpace:
    """For one stage, on arrays like `array`. `refused` are the loops that those cannot run."""

    def __init__(
        self,
        body: Body,
        arch: Architecture,
        array: int,
        model: CostModel,
        estimates: Estimates,
        refused: Collection[Operation] = (),
    ) -> None:
        self.body, self.arch, self.fabric = body, arch, fabric_of(arch, array)
        pad = arch.arrays[array].scratchpad
        self.grouping = Grouping(self.fabric, model, False, refused, pad.banks if pad else None)
        self.host = Grouping(self.fabric, model, False, _Everything())
        self.likely = LikelyValues(estimates, computed_in(body))
        self.traffic = Traffic(arch, self.likely)
        self.data = FootprintAnalysis(
            body, lambda buffer, n: max(self.likely.argument(buffer, n), 1)
        )
        self.used = used_in(body)

    def work(self, body: Body, around: Sequence[Loop] = ()) -> Work:
        return work_of(self.grouping.items(body, around), self.fabric, self.likely)

    def host_cycles(self, body: Body) -> float:
        """Infinite if it holds a while loop, of which nothing is known."""
        if any(map(is_closed_loop, walk(body))):
            return math.inf
        return work_of(self.host.items(body, ()), self.fabric, self.likely).cycles

    def kernels(self, each: Statement, around: Sequence[Loop]) -> set[SSAValue]:
        """The indices of the loops that run on the array."""
        launches = launches_in(self.grouping.items((each,), around))
        return {level.index for x in launches for level in x.levels if level.index}

    def room(self, rules: PlanRules) -> int:
        pads = (self.arch.arrays[array].scratchpad for array in rules.arrays)
        return min(pad.bytes if pad else UNBOUNDED_ROOM for pad in pads)

    def _fits(
        self, boxes: Sequence[Footprint], size: int, rules: PlanRules, needs: list[int]
    ) -> bool:
        if not rules.may_guess and any(side.open for box in boxes for side in box.sides):
            return False
        needs.append(size)
        return size <= self.room(rules)

    def tilings(
        self,
        whole: Loop,
        cut: TileLoop,
        around: Sequence[Loop],
        rules: PlanRules,
        needs: list[int],
        buffering: Buffering | None = None,
    ) -> list[Tiling]:
        """Those that fit: on one array and on all, with this `buffering` or else with each."""
        loop, kernels = cut.loop, self.kernels(whole, around) - {cut.loop.index}
        if not cut.strips:
            kernels = {x for each in loop.body for x in self.kernels(each, [*around, whole])}
        facts = [*around, *([cut.outer] if cut.outer else ()), loop]
        boxes = self.data.boxes(cut.core, cut.strips, facts, kernels, loop)
        if boxes is None or not loop.step.value:
            return []
        moved = [x for x in boxes if x.moves_with(loop.index) and (x.comes_in or x.goes_out)]
        kept = tuple(
            x if x.moves_with(loop.index) else x.fixed(loop.index) for x in boxes if x not in moved
        )
        free = [x for x in moved if not x.goes_out or x.is_apart(loop)]
        doubled = {
            "double": tuple(free),
            "double_in": tuple(box for box in free if box.comes_in),
            "single": (),
        }
        found, bands = [], cut.outer if cut.banded else None
        choices = [rules.arrays] if cut.banded else [rules.arrays[:1], rules.arrays]
        for arrays in dict.fromkeys(choices):
            direct = frozenset(filter(self.arch.reaches_home, arrays))
            phases = self._phases(cut, facts, kernels) if len(arrays) > 1 else ()
            if phases is None:
                continue
            for double in dict.fromkeys([doubled[buffering]] if buffering else doubled.values()):
                single = tuple(x for x in moved if x not in double)
                tiling = Tiling(loop, arrays, direct, kept, single, double, phases, bands)
                if self._fits(boxes, tiling.bytes, rules, needs):
                    found.append(tiling)
        return found

    def _phases(
        self, cut: TileLoop, facts: Sequence[Loop], kernels: set[SSAValue]
    ) -> tuple[Phase, ...] | None:
        """None unless the tiles can run at once."""
        loop, boxes = cut.loop, self.data.boxes(cut.core, cut.strips, facts, None, cut.loop)
        if loop.carries or boxes is None or any(map(is_closed_loop, walk(cut.core))):
            return None
        split = (cut.outer, loop) if cut.banded and cut.outer else (loop, None)
        if not all(box.is_apart(*split) for box in boxes if box.goes_out):
            return None
        if cut.strips:
            return (Phase(loop.body),) if cut.strips[0].index in kernels else None
        return phases_of(loop.body, kernels, defined_in([loop]))

    def tile_work(
        self, whole: Loop, cut: TileLoop, around: Sequence[Loop]
    ) -> tuple[Work, list[float]]:
        """Of one tile; and for each loop over tiles, their number."""
        likely, counts = self.likely, []
        loops = [x for x in (cut.outer, cut.loop) if x]
        for loop, strip in zip_longest(loops, cut.strips):
            start, step, trips = likely.span(loop.level)
            likely.indices[loop.index] = start + (trips - 1) // 2 * step
            size = loop.step.constant // strip.step.constant if strip else 1
            points = likely.span(replace(loop, step=strip.step).level)[2] if strip else trips
            counts.append(points / size)
            if strip:
                likely.trips[strip.index] = size
        work = self.work((whole,), around)
        likely.trips.clear()
        if not cut.strips or whole.index not in self.kernels(whole, around):
            # Its iterations may differ in length, so a tile is taken to be an even share.
            work = self.work((whole,), around).shared(max(math.prod(counts), 1))
        return work, counts
