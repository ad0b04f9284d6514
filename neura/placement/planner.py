"""Chooses, for each loop of a stage, how its data gets to the arrays and back.

The candidates for a loop are tried from the simplest up: move all its data at once; tile it; tile
it with the loop inside; or run it on the host and plan the loops inside. Each gets a forecast of
its cycles, and the quickest wins. Tile sizes rise until one does not fit. Each further kind of
candidate costs compile time, so it is tried only while no plan comes near the cycles that the loop
would take with no transfers at all.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from neura.analysis.placement import fabric_of
from neura.cost.timing import Launch
from neura.dialects.location import error_at
from neura.dialects.tiling import TilingChoice, tiling_of
from neura.errors import NeuraError
from neura.placement import local_copies
from neura.placement.accesses import is_closed_loop
from neura.placement.block_sizes import promising_blocks
from neura.placement.blocks import spine_of
from neura.placement.footprints import Footprint
from neura.placement.tile_loops import (
    TileLoop,
    can_swap,
    grown,
    lifted,
    tile_1d,
    tile_2d,
    tile_in_bands,
    tile_sizes,
)
from neura.placement.tile_pipeline import Tiling
from neura.placement.tiling_space import PlanRules, TilingSpace
from neura.placement.windows import with_own_windows
from neura.schedule.apply import is_stage_yield
from neura.schedule.tree import (
    Body,
    If,
    Loop,
    Refusal,
    Statement,
    loops_in,
    results_of,
    walk,
)

_GOOD_ENOUGH = 1.06
"""The search ends at a plan within this factor of the cycles without transfers."""
_WORTH_SPREADING = 400
"""The cycles above which the search aims to divide a loop's time among the arrays."""

_NOT_WORTH_MOVING = "the host is forecast to be quicker than an array with the loop's transfers"
_TOO_LARGE = "it is the code for buffers of any size, and no tiling fits those into the scratchpad"


@dataclass(frozen=True)
class HostFallback:
    """A loop that stays on the host because no plan moves its data."""

    loop: Operation
    needed: int | None
    """The least room that it needs, in bytes; None if no room would do."""


@dataclass(frozen=True)
class TransferPlan:
    """A plan for running some code and moving its data, with the forecast of its cycles.

    `code` builds the statements; it is a function because most plans are thrown away. The host is
    free during the last `tail` of the `cycles`. A `spread` plan uses several arrays. `choices` has
    the tiling chosen for each loop.

    The plan of a stage has `parts`, one for each statement. That of a nest has `shares` if it uses
    resident buffers where they are: each array with the part of the nest that it runs.
    """

    cycles: float
    code: Callable[[], Body]
    tail: float = 0
    spread: bool = False
    fallbacks: tuple[HostFallback, ...] = ()
    choices: tuple[tuple[Operation, TilingChoice], ...] = ()
    parts: tuple[tuple[Statement, "TransferPlan"], ...] = ()
    shares: tuple[tuple[int, Statement], ...] = ()


class TransferPlanner(TilingSpace):
    """The search for the quickest transfer plan of one stage, among its legal tilings."""

    @cached_property
    def _lifted(self) -> dict[Loop, Body]:
        return {}

    def plan(self, rules: PlanRules) -> TransferPlan:
        """Raises Refusal if the data of a loop in `rules.at` does not fit."""
        return self._body(self.body, (), rules)

    def _used_results(self, statement: Statement) -> list[SSAValue]:
        return [result for result in results_of(statement) if result in self.used]

    def _body(self, body: Body, around: Sequence[Loop], rules: PlanRules) -> TransferPlan:
        """The plans of the statements, one after another."""
        plans, plain, statements = list[TransferPlan](), list[Statement](), list[Statement]()
        for whole in body:
            if isinstance(whole, Loop) and whole not in self._lifted:
                self._lifted[whole] = lifted(whole)
            for statement in self._lifted[whole] if isinstance(whole, Loop) else (whole,):
                statements.append(statement)
                if _holds_loop(statement):
                    plans.append(self._nest(statement, around, rules))
                else:
                    plans.append(_unchanged(statement, 0))
                    plain.append(statement)
        timed = [plan for plan in plans if plan.cycles]
        return TransferPlan(
            self.work(tuple(plain), around).cycles + sum(plan.cycles for plan in plans),
            lambda: tuple(built for plan in plans for built in plan.code()),
            timed[-1].tail
            if timed and all(map(is_stage_yield, body[_last_nest(body) + 1 :]))
            else 0,
            any(plan.spread for plan in plans),
            tuple(fallback for plan in plans for fallback in plan.fallbacks),
            tuple(choice for plan in plans for choice in plan.choices),
            tuple(zip(statements, plans)),
        )

    def _nest(self, nest: Statement, around: Sequence[Loop], rules: PlanRules) -> TransferPlan:
        """The best plan for a statement that is, or holds, a loop."""
        if isinstance(nest, If):
            arms = [self._body(arm, around, _inside(rules)) for arm in nest.arms]
            likely = arms[1] if self.likely.value(nest.condition) == 0 else arms[0]
            return replace(
                likely,
                code=lambda: (replace(nest, arms=(arms[0].code(), arms[1].code())),),
                fallbacks=arms[0].fallbacks + arms[1].fallbacks,
                choices=arms[0].choices + arms[1].choices,
                parts=(),
            )
        ideal = self.work((nest,), around).cycles
        if not self.kernels(nest, around) and not any(map(is_closed_loop, walk([nest]))):
            return _unchanged(nest, ideal)
        if rules.follows_ir and (choice := tiling_of(nest.origin)):
            return self._as_chosen(nest, choice, around, rules)
        needs: list[int] = []
        if not (plans := self._candidates(nest, around, rules, ideal, needs)):
            fallback = HostFallback(nest.origin, min(needs, default=None))
            host = self._on_host(nest, "" if rules.may_guess else _TOO_LARGE)
            return replace(host, fallbacks=(fallback,), choices=())
        named = not rules.at.isdisjoint(loop.name for loop in loops_in([nest]))
        in_reach = self.arch.reaches_home(rules.arrays[0])
        if rules.may_decline and not named and not in_reach:
            plans.append(self._on_host(nest, _NOT_WORTH_MOVING))
        return min(
            plans,
            key=lambda plan: (
                rules.must_spread and not plan.spread,
                bool(plan.fallbacks) and not rules.may_decline,
                plan.cycles,
            ),
        )

    def _on_host(self, nest: Statement, why: str) -> TransferPlan:
        results = self._used_results(nest)
        return TransferPlan(
            self.host_cycles((nest,)),
            lambda: local_copies.on_host(nest.origin, (nest,), results, why),
            choices=((nest.origin, TilingChoice("host")),),
        )

    def _as_chosen(
        self, nest: Statement, choice: TilingChoice, around: Sequence[Loop], rules: PlanRules
    ) -> TransferPlan:
        """The plan that the nest's `tiling` names. Raises NeuraError if that cannot be."""

        def refused(reason: str) -> NeuraError:
            cause = f"cannot carry out the tiling '{choice}': {reason}"
            return error_at(nest.origin, cause, "change it, or remove it to have one chosen")

        if reason := _misfit(nest, choice, rules):
            raise refused(reason)
        if choice.kind == "host":
            return self._on_host(nest, _NOT_WORTH_MOVING)
        if choice.kind == "inside" and isinstance(nest, Loop):
            return self._around(nest, around, rules)
        needs: list[int] = []
        rules = rules if choice.spread else replace(rules, arrays=rules.arrays[:1])
        plans: list[TransferPlan] = []
        if choice.kind == "whole":
            plans += self._whole(nest, around, rules, needs)
        elif isinstance(nest, Loop) and (
            chosen := self._chosen_tile_loop(nest, choice, around, rules)
        ):
            tilings = self.tilings(nest, chosen, around, rules, needs, choice.buffering)
            fitting = [each for each in tilings if each.bands or each.arrays == rules.arrays]
            plans += (self._timed(nest, chosen, tiling, around, rules) for tiling in fitting)
        if plans:
            return plans[0]
        if needs and min(needs) > self.room(rules):
            raise refused(f"it needs {min(needs):,} bytes, and the array has {self.room(rules):,}")
        raise refused("it would break a dependence, or the loop's data cannot be moved that way")

    def _chosen_tile_loop(
        self, loop: Loop, choice: TilingChoice, around: Sequence[Loop], rules: PlanRules
    ) -> TileLoop | None:
        """The tiles that `choice` names, if they are legal."""
        if choice.kind == "iterations":
            return tile_1d(loop, 1, False)
        if not (loop.step.value or 0) > 0:
            return None
        if choice.kind == "blocks":
            spine = spine_of(loop, around, self.analysis)
            return spine.tiled(choice.sizes, choice.order, choice.bands) if spine else None
        if choice.kind == "tiles" and len(choice.sizes) == 1:
            return self._strips(loop, choice.sizes[0], around, rules)
        if (inner := can_swap(loop, around)) is None:
            return None
        if choice.kind == "tiles":
            return tile_2d(loop, inner, (choice.sizes[0], choice.sizes[1]))
        return tile_in_bands(loop, inner, len(rules.arrays), choice.sizes[0])

    def _strips(self, loop: Loop, size: int, around: Sequence[Loop], rules: PlanRules) -> TileLoop:
        tiled = tile_1d(loop, size, loop.index in self.kernels(loop, around))
        return with_own_windows(tiled, loop, {*self._used_results(loop), *rules.resident})

    def _candidates(
        self,
        nest: Statement,
        around: Sequence[Loop],
        rules: PlanRules,
        ideal: float,
        needs: list[int],
    ) -> list[TransferPlan]:
        """The plans worth comparing. `ideal` is the statement's cycles without transfers."""
        if not isinstance(nest, Loop):
            return list(self._whole(nest, around, rules, needs))
        if nest.name in rules.at:
            if not (
                plans := list(self._tiled(nest, around, rules, [tile_1d(nest, 1, False)], needs))
            ):
                raise Refusal(*_shortfall(nest, min(needs, default=None), self.room(rules)))
            return plans
        if not rules.at.isdisjoint(loop.name for loop in loops_in(nest.body)):
            return [self._around(nest, around, rules)]
        plans = list(self._whole(nest, around, rules, needs))
        spreads = len(rules.arrays) > 1 and (ideal > _WORTH_SPREADING or rules.must_spread)
        goal = _GOOD_ENOUGH * ideal / (len(rules.arrays) if spreads else 1)

        def needs_better() -> bool:
            return not any(
                plan.cycles <= goal and (plan.spread or not rules.must_spread) for plan in plans
            )

        trips = self.likely.span(nest.level)[2]
        if needs_better() and (nest.step.value or 0) > 0:
            sizes = tile_sizes(trips, nest.level.trips is not None, fine=True)
            if nest.level.trips is None:
                sizes.append(max(trips, 1))
            if spreads and trips > 1:
                sizes = sorted({*sizes, -(-trips // len(rules.arrays))})
            tile_loops = (self._strips(nest, size, around, rules) for size in sizes)
            plans += self._tiled(nest, around, rules, tile_loops, needs)
            tight = max(needs, default=0) > self.room(rules)
            try_2d = needs_better() and (tight or spreads) and rules.may_reorder
            if try_2d and (inner := can_swap(nest, around)):
                if tight:
                    plans += self._tiled_2d(nest, inner, around, rules, needs)
                if spreads:
                    plans += self._banded(nest, inner, around, rules, needs)
            if needs_better() and (tight or spreads) and rules.may_reorder:
                plans += self._in_blocks(nest, around, rules, needs)
        keeps_transient = bool(plans) and nest.name in self.analysis.transient.values()
        if needs_better() and not keeps_transient and any(map(_holds_loop, nest.body)):
            plans.append(self._around(nest, around, rules))
        return plans

    def _around(self, loop: Loop, around: Sequence[Loop], rules: PlanRules) -> TransferPlan:
        """The loop runs on the host, and what is inside moves its own data."""
        whole = self.work((loop,), around)
        start, step, trips = self.likely.span(loop.level)
        self.likely.indices[loop.index] = start + trips // 2 * step
        body = tuple(
            replace(inner, flat=bool(loops_in(inner.body)))
            if loop.flat and isinstance(inner, Loop)
            else inner
            for inner in loop.body
        )
        inside = self._body(body, [*around, loop], _inside(rules))
        once = self.work(body, [*around, loop])
        config = min(once.config, inside.cycles / 2) if not inside.fallbacks else 0
        if loop.index in self.kernels(loop, around):
            cycles = trips * (inside.cycles - config + self.arch.costs.host_iteration)
        else:  # Iterations may differ in length, and the middle one is taken to show the ratio.
            ratio = (inside.cycles - config) / max(once.cycles - config, 1)
            cycles = (whole.cycles - whole.config) * ratio
        return replace(
            inside,
            cycles=config + cycles,
            code=lambda: (replace(loop, body=inside.code(), flat=False),),
            tail=0,
            parts=(),
            choices=((loop.origin, TilingChoice("inside")), *inside.choices),
        )

    def _whole(
        self, nest: Statement, around: Sequence[Loop], rules: PlanRules, needs: list[int]
    ) -> Iterator[TransferPlan]:
        """All its data is in the array's memory at once."""
        array, work = rules.arrays[0], self.work((nest,), around)
        items = self.grouping.items((nest,), around)
        tail = work.kernels if any(isinstance(item, Launch) for item in items) else 0
        chosen = ((nest.origin, TilingChoice("whole")),)
        if self.arch.reaches_home(array):
            yield replace(_unchanged(nest, work.cycles, tail), choices=chosen)
            return
        kernels, results = self.kernels(nest, around), self._used_results(nest)
        if (found := self.analysis.footprints((nest,), (), around, kernels)) is None:
            return
        footprints = [footprint for footprint in found if footprint.buffer not in rules.resident]
        if not self._fits(footprints, sum(each.bytes for each in footprints), rules, needs):
            return

        def code() -> Body:
            wide = list(map(self._grown(dict.fromkeys(footprints, 1), rules), footprints))
            body = local_copies.resident(nest, array, wide, results)
            return self._checked(nest, around, rules, wide, body)

        traffic = self.traffic
        extra = (
            traffic.both_ways([array], footprints)
            + traffic.issuing(footprints)
            + traffic.reaching(array, footprints, {*kernels})
        )
        yield TransferPlan(
            work.cycles + extra,
            code,
            tail + traffic.moving([array], footprints, False) if tail else 0,
            choices=chosen,
            shares=((array, nest),),
        )

    def _grown(
        self, copies: dict[Footprint, int], rules: PlanRules
    ) -> Callable[[Footprint], Footprint]:
        return grown(copies, self.room(rules), fully=self.arch.buses is not None)

    def _checked(
        self,
        nest: Statement,
        around: Sequence[Loop],
        rules: PlanRules,
        footprints: Sequence[Footprint],
        code: Body,
    ) -> Body:
        """Where a footprint's size is a guess, adds a test and other code for larger buffers."""
        if not any(interval.open for footprint in footprints for interval in footprint.intervals):
            return code
        array = 0 if self.arch.reaches_home(0) and self.fabric == fabric_of(self.arch, 0) else None
        arrays = rules.arrays[:1] if array is None else (array,)
        sure = PlanRules(arrays, may_reorder=rules.may_reorder, may_guess=False)
        sure = replace(sure, resident=rules.resident, taken=rules.taken)
        results = self._used_results(nest)
        return local_copies.guarded(
            nest.origin, footprints, (code, self._nest(nest, around, sure).code()), results
        )

    def _tiled_2d(
        self, outer: Loop, inner: Loop, around: Sequence[Loop], rules: PlanRules, needs: list[int]
    ) -> Iterator[TransferPlan]:
        rows, columns = (
            tile_sizes(self.likely.span(loop.level)[2], loop.level.trips is not None, fine=False)
            for loop in (outer, inner)
        )
        for size in rows:
            tile_loops = (tile_2d(outer, inner, (size, width)) for width in columns)
            if not (plans := list(self._tiled(outer, around, rules, tile_loops, needs))):
                return
            yield from plans

    def _banded(
        self, outer: Loop, inner: Loop, around: Sequence[Loop], rules: PlanRules, needs: list[int]
    ) -> Iterator[TransferPlan]:
        """Plans in which each array has a band of the outer loop, in tiles of the inner.

        What all of the outer loop reads then arrives tile by tile, and not before it starts.
        """
        trips = self.likely.span(inner.level)[2]
        sizes = tile_sizes(trips, inner.level.trips is not None, fine=False)
        tile_loops = (tile_in_bands(outer, inner, len(rules.arrays), size) for size in sizes)
        yield from self._tiled(outer, around, rules, filter(None, tile_loops), needs)

    def _in_blocks(
        self, nest: Loop, around: Sequence[Loop], rules: PlanRules, needs: list[int]
    ) -> Iterator[TransferPlan]:
        """The plans for the few tilings of the whole nest that a rough count finds best."""
        if spine := spine_of(nest, around, self.analysis):
            for tile_loop in promising_blocks(self, spine, around, rules):
                yield from self._tiled(nest, around, rules, [tile_loop], needs)

    def _tiled(
        self,
        whole: Loop,
        around: Sequence[Loop],
        rules: PlanRules,
        tile_loops: Iterator[TileLoop] | Sequence[TileLoop],
        needs: list[int],
    ) -> Iterator[TransferPlan]:
        """The plans for ever larger tiles, up to the first size that does not fit."""
        for tile_loop in tile_loops:
            if not (tilings := self.tilings(whole, tile_loop, around, rules, needs)):
                return
            count = math.inf if tile_loop.tile_loops[1:] else tile_loop.loop.level.trips or math.inf
            for tiling in tilings:
                if tiling.double and count <= len(tiling.arrays):
                    continue  # With one tile an array, there is nothing to overlap.
                yield self._timed(whole, tile_loop, tiling, around, rules)

    def _timed(
        self,
        whole: Loop,
        tile_loop: TileLoop,
        tiling: Tiling,
        around: Sequence[Loop],
        rules: PlanRules,
    ) -> TransferPlan:
        """The tiling as a plan, with its forecast."""
        tile, counts = self.tile_work(whole, tile_loop, around)
        footprints, array = (*tiling.kept, *tiling.single, *tiling.double), tiling.arrays[-1]
        kernels = self.kernels(whole, around)
        if not tile_loop.strips:
            kernels = set()
        if kernels.isdisjoint(strip.index for strip in tile_loop.strips):
            points = math.prod(strip.level.most_trips or 1 for strip in tile_loop.strips)
            kernels |= {
                index
                for statement in tile_loop.core
                for index in self.kernels(statement, [*around, *tile_loop.tile_loops])
            }
            reaching = points * self.traffic.reaching(array, footprints, {*kernels})
            tile = replace(tile, launch=tile.launch + reaching)
        tiling = self.traffic.overlapped(tiling, tile, tile_loop.is_one_launch(kernels))
        cycles = self.traffic.tiled(tiling, tile, counts)

        def code() -> Body:
            copies = dict.fromkeys(footprints, 1) | dict.fromkeys(tiling.double, 2)
            wide = tiling.with_footprints(self._grown(copies, rules))
            body = wide.code()
            return self._checked(
                whole, around, rules, (*wide.kept, *wide.single, *wide.double), body
            )

        spread = len(tiling.arrays) > 1
        choice = replace(tile_loop.choice, buffering=tiling.buffering, spread=spread)
        shares = (
            self.shares(whole, tile_loop, tiling.arrays, rules) if spread else ((array, whole),)
        )
        chosen = ((whole.origin, choice),)
        return TransferPlan(cycles, code, 0, spread, choices=chosen, shares=shares)


def _inside(rules: PlanRules) -> PlanRules:
    """Under a host loop or a condition, several arrays share their buffers through the host."""
    return replace(rules, resident=frozenset()) if rules.arrays[1:] else rules


def _unchanged(statement: Statement, cycles: float, tail: float = 0) -> TransferPlan:
    return TransferPlan(cycles, lambda: (statement,), tail)


def _holds_loop(statement: Statement) -> bool:
    return any(isinstance(inner, Loop) or is_closed_loop(inner) for inner in walk([statement]))


def _last_nest(body: Body) -> int:
    return max(position for position, statement in enumerate(body) if _holds_loop(statement))


def _misfit(nest: Statement, choice: TilingChoice, rules: PlanRules) -> str | None:
    """Why the tiling does not suit the nest's shape or the task's `transfer_at`, if it does not."""
    if not isinstance(nest, Loop):
        return None
    needs_inner_loop = choice.kind in ("inside", "bands") or len(choice.sizes) > 1
    if needs_inner_loop and not any(map(_holds_loop, nest.body)):
        return "there is no loop inside this one"
    if nest.name in rules.at:
        wanted = "iterations"
    elif not rules.at.isdisjoint(loop.name for loop in loops_in(nest.body)):
        wanted = "inside"
    else:
        return None
    return None if choice.kind == wanted else f"the task's 'transfer_at' asks for '{wanted}' here"


def _shortfall(loop: Loop, needed: int | None, room: int) -> tuple[str, str]:
    if needed is None:
        reason = f"{loop.name} makes a buffer, writes one that has two names, or has no fixed step"
        return reason, "choose another loop"
    reason = f"an iteration of {loop.name} needs {needed:,} bytes, and the array has {room:,}"
    return reason, "make the tiles smaller, or choose a loop further in"
