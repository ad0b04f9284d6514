"""What a stage's loops cost on an array, and which tilings of them fit its memory."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, zip_longest

from xdsl.ir import Operation, SSAValue

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.cost.forecast import Grouping
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, LikelyValues, launches_in
from neura.dialects.tiling import Buffering, TilingChoice
from neura.placement.accesses import is_closed_loop
from neura.placement.boxes import box_of, common
from neura.placement.footprints import Footprint
from neura.placement.tile_loops import FootprintAnalysis, TileLoop
from neura.placement.tile_pipeline import Phase, Tiling, phases_of
from neura.placement.traffic import TransferCosts, Work, work_of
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
    """The limits within which a transfer plan is chosen.

    `arrays` take tiles in turn. Data moves at the loops that `at` names, if it names any.
    `may_reorder` allows tiling two loops together. With `may_decline`, a loop stays on the host if
    that is quicker. `must_spread` uses all the arrays whatever that costs. `may_guess` allows
    footprints whose size is checked at run time. With `follows_ir`, a loop that has a `tiling` gets
    that one. The `resident` buffers are on the arrays already, and `taken` bytes are not free.
    """

    arrays: tuple[int, ...] = (0,)
    at: frozenset[str] = frozenset()
    may_reorder: bool = True
    may_decline: bool = True
    must_spread: bool = False
    may_guess: bool = True
    follows_ir: bool = False
    resident: frozenset[SSAValue] = frozenset()
    taken: int = 0


class _Everything:
    """A container that holds everything: as the refused loops, it leaves all to the host."""

    def __contains__(self, _: object) -> bool:
        return True


class TilingSpace:
    """The legal tilings of one stage's loops on arrays like `array`, and the work in a tile.

    `refused` are the loops that such arrays cannot run. Methods that take `needs` append to it the
    bytes of each candidate that they try, so that a refusal can say how much room would do.
    """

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
        scratchpad = arch.arrays[array].scratchpad
        self.grouping = Grouping(
            self.fabric, model, False, refused, scratchpad.banks if scratchpad else None
        )
        self.host = Grouping(self.fabric, model, False, _Everything())
        self.likely = LikelyValues(estimates, computed_in(body))
        self.traffic = TransferCosts(arch, self.likely)
        self.analysis = FootprintAnalysis(
            body, lambda buffer, dimension: max(self.likely.argument(buffer, dimension), 1)
        )
        self.used = used_in(body)
        self._clashes: dict[tuple[Loop, TilingChoice, frozenset[SSAValue]], bool] = {}

    def work(self, body: Body, around: Sequence[Loop] = ()) -> Work:
        return work_of(self.grouping.items(body, around), self.fabric, self.likely)

    def host_cycles(self, body: Body) -> float:
        """Infinite if it holds a while loop, of which nothing is known."""
        if any(map(is_closed_loop, walk(body))):
            return math.inf
        return work_of(self.host.items(body, ()), self.fabric, self.likely).cycles

    def kernels(self, statement: Statement, around: Sequence[Loop]) -> set[SSAValue]:
        """The indices of the loops that run on the array."""
        launches = launches_in(self.grouping.items((statement,), around))
        return {level.index for launch in launches for level in launch.levels if level.index}

    def room(self, rules: PlanRules) -> int:
        scratchpads = (self.arch.arrays[array].scratchpad for array in rules.arrays)
        sizes = (scratchpad.bytes if scratchpad else UNBOUNDED_ROOM for scratchpad in scratchpads)
        return min(sizes) - rules.taken

    def _fits(
        self, footprints: Sequence[Footprint], size: int, rules: PlanRules, needs: list[int]
    ) -> bool:
        if not rules.may_guess and any(
            interval.open for footprint in footprints for interval in footprint.intervals
        ):
            return False
        needs.append(size)
        return size <= self.room(rules)

    def tilings(
        self,
        whole: Loop,
        tile_loop: TileLoop,
        around: Sequence[Loop],
        rules: PlanRules,
        needs: list[int],
        buffering: Buffering | None = None,
    ) -> list[Tiling]:
        """The tilings that fit, on one array and on all, with this `buffering` or with any."""
        loop, kernels = tile_loop.loop, self.kernels(whole, around) - {tile_loop.loop.index}
        facts = [*around, *tile_loop.tile_loops]
        if not tile_loop.strips:
            kernels = {
                index for statement in tile_loop.core for index in self.kernels(statement, facts)
            }
        footprints = self.analysis.footprints(
            tile_loop.core, tile_loop.strips, facts, kernels, loop
        )
        if footprints is None or not loop.step.value:
            return []
        found, bands, outers = [], tile_loop.bands, tile_loop.outers
        if (count := math.prod(band.level.trips or 0 for band in bands)) > len(rules.arrays):
            return []
        choices = [rules.arrays[:count]] if bands else [rules.arrays[:1], rules.arrays]
        for arrays in dict.fromkeys(choices):
            direct = frozenset(filter(self.arch.reaches_home, arrays))
            phases = self._phases(tile_loop, facts, kernels) if len(arrays) > 1 else ()
            if phases is None:
                continue
            stays = not arrays[1:] or self.shares(whole, tile_loop, arrays, rules)
            resident = rules.resident if stays else ()
            moved, kept = [], []
            for footprint in (each for each in footprints if each.buffer not in resident):
                if footprint.moves_with(loop.index) and (footprint.comes_in or footprint.goes_out):
                    moved.append(footprint)
                else:
                    kept.append(_kept(footprint, (*outers, loop)))
            for double in _doubled(moved, loop, buffering):
                single = tuple(footprint for footprint in moved if footprint not in double)
                tiling = Tiling(
                    loop, arrays, direct, tuple(kept), single, double, phases, bands, outers
                )
                if self._fits((*kept, *moved), tiling.bytes, rules, needs):
                    found.append(tiling)
        return found

    def shares(
        self, whole: Loop, tile_loop: TileLoop, arrays: Sequence[int], rules: PlanRules
    ) -> tuple[tuple[int, Statement], ...]:
        """Each array with its part of the nest; none unless they can use their resident copies."""
        if not rules.resident or not tile_loop.has_shares(len(arrays)):
            return ()
        shares = tuple(tile_loop.shares(whole, arrays))
        if (key := (whole, tile_loop.choice, rules.resident)) not in self._clashes:
            self._clashes[key] = self._may_clash([part for _, part in shares], rules.resident)
        return () if self._clashes[key] else shares

    def _may_clash(self, parts: Sequence[Statement], resident: Collection[SSAValue]) -> bool:
        """Whether the boxes that two parts may write of a resident buffer overlap.

        They do if an offset is known only at run time. No copy then surely has an element's value.
        """
        written: list[Footprint] = []
        for part in parts:
            if (footprints := self.analysis.footprints((part,), (), (), None)) is None:
                return True
            written += (x for x in footprints if x.goes_out and x.buffer in resident)
        boxes = [(footprint.buffer, box_of(footprint)[0]) for footprint in written]
        return any(a is b and list(common(x, [y])) for (a, x), (b, y) in combinations(boxes, 2))

    def _phases(
        self, tile_loop: TileLoop, facts: Sequence[Loop], kernels: set[SSAValue]
    ) -> tuple[Phase, ...] | None:
        """The phases of a tile; None unless tiles can run on several arrays at once.

        They can if the loop carries no value, and no two arrays' tiles share an element of a
        footprint that is written.
        """
        loop = tile_loop.loop
        footprints = self.analysis.footprints(tile_loop.core, tile_loop.strips, facts, None, loop)
        if loop.carries or footprints is None or any(map(is_closed_loop, walk(tile_loop.core))):
            return None
        splits = [
            (band, *(other for other in tile_loop.tile_loops if other is not band))
            for band in tile_loop.bands
        ]
        written = (footprint for footprint in footprints if footprint.goes_out)
        if not all(x.is_disjoint_across(*split) for x in written for split in splits or [(loop,)]):
            return None
        if tile_loop.strips:
            return (Phase(loop.body),) if tile_loop.strips[0].index in kernels else None
        kernels = {tile_loop.renamed.get(index, index) for index in kernels}
        own = defined_in([loop]) | {band.index for band in tile_loop.bands}
        return phases_of(loop.body, kernels, own)

    def tile_work(
        self, whole: Loop, tile_loop: TileLoop, around: Sequence[Loop]
    ) -> tuple[Work, list[float]]:
        """The work of one tile; and for each loop over tiles, the number of tiles."""
        likely, counts = self.likely, []
        for loop, strip in zip_longest(tile_loop.tile_loops, tile_loop.strips):
            start, step, trips = likely.span(loop.level)
            likely.indices[loop.index] = start + (trips - 1) // 2 * step
            size = loop.step.constant // strip.step.constant if strip else 1
            points = likely.span(replace(loop, step=strip.step).level)[2] if strip else trips
            counts.append(points / size)
            if strip:
                likely.trips[strip.index] = size
        if tile_loop.choice.kind == "blocks":
            return self.work(tile_loop.core, [*around, *tile_loop.tile_loops]), counts
        work = self.work((whole,), around)
        likely.trips.clear()
        if not tile_loop.strips or whole.index not in self.kernels(whole, around):
            # Its iterations may differ in length, so a tile is taken to be an even share.
            work = self.work((whole,), around).shared(max(math.prod(counts), 1))
        return work, counts


def _kept(footprint: Footprint, loops: Sequence[Loop]) -> Footprint:
    """The footprint as it serves all iterations of the innermost loops that do not move it."""
    for loop in reversed(loops):
        if footprint.moves_with(loop.index):
            break
        footprint = footprint.fixed(loop.index)
    return footprint


def _doubled(
    moved: Sequence[Footprint], loop: Loop, buffering: Buffering | None
) -> list[tuple[Footprint, ...]]:
    """The footprints that get two copies, with this `buffering` or with each."""
    # With two copies, a tile is fetched before the previous one is copied out.
    can_double = [each for each in moved if not each.goes_out or each.is_disjoint_across(loop)]
    doubled = {
        "double": tuple(can_double),
        "double_in": tuple(footprint for footprint in can_double if footprint.comes_in),
        "single": (),
    }
    return list(dict.fromkeys([doubled[buffering]] if buffering else doubled.values()))
