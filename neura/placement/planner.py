"""Chooses, for each loop of a stage, how its data gets to the arrays and back."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from neura.analysis.placement import fabric_of
from neura.cost.timing import Launch
from neura.dialects.location import error_at
from neura.dialects.tiling import Kind, TilingChoice, tiling_of
from neura.placement import local_copies
from neura.placement.accesses import is_closed_loop
from neura.placement.footprints import Footprint
from neura.placement.tile_loops import (
    TileLoop,
    can_swap,
    cut,
    cut_in_bands,
    cut_twice,
    grown,
    lifted,
    tile_sizes,
)
from neura.placement.tile_pipeline import Tiling
from neura.placement.tiling_space import PlanRules, TilingSpace
from neura.schedule.apply import is_handover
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
_WORTH_SPREADING = 400

Stranded = tuple[Operation, int | None]
"""A loop left on the host, and the least room that it needs; None if no room would do."""


@dataclass(frozen=True)
class TransferPlan:
    """`code` makes the statements. The host is free during the last `tail` of the `cycles`."""

    cycles: float
    code: Callable[[], Body]
    tail: float = 0
    spread: bool = False
    stranded: tuple[Stranded, ...] = ()
    choices: tuple[tuple[Operation, TilingChoice], ...] = ()


class TransferPlanner(TilingSpace):
    @cached_property
    def _lifted(self) -> dict[Loop, Body]:
        return {}

    def plan(self, rules: PlanRules) -> TransferPlan:
        """Raises Refusal if the data of a loop in `rules.at` does not fit."""
        return self._body(self.body, (), rules)

    def _used_results(self, each: Statement) -> list[SSAValue]:
        return [x for x in results_of(each) if x in self.used]

    def _body(self, body: Body, around: Sequence[Loop], rules: PlanRules) -> TransferPlan:
        plans, plain = list[TransferPlan](), list[Statement]()
        for whole in body:
            if isinstance(whole, Loop) and whole not in self._lifted:
                self._lifted[whole] = lifted(whole)
            for each in self._lifted[whole] if isinstance(whole, Loop) else (whole,):
                if _holds_loop(each):
                    plans.append(self._nest(each, around, rules))
                else:
                    plans.append(_unchanged(each, 0))
                    plain.append(each)
        timed = [plan for plan in plans if plan.cycles]
        return TransferPlan(
            self.work(tuple(plain), around).cycles + sum(plan.cycles for plan in plans),
            lambda: tuple(x for plan in plans for x in plan.code()),
            timed[-1].tail if timed and all(map(is_handover, body[_last_nest(body) + 1 :])) else 0,
            any(plan.spread for plan in plans),
            tuple(x for plan in plans for x in plan.stranded),
            tuple(choice for plan in plans for choice in plan.choices),
        )

    def _nest(self, each: Statement, around: Sequence[Loop], rules: PlanRules) -> TransferPlan:
        if isinstance(each, If):
            arms = [self._body(arm, around, rules) for arm in each.arms]
            likely = arms[self.likely.value(each.condition) == 0]
            return replace(
                likely,
                code=lambda: (replace(each, arms=(arms[0].code(), arms[1].code())),),
                stranded=arms[0].stranded + arms[1].stranded,
                choices=arms[0].choices + arms[1].choices,
            )
        ideal = self.work((each,), around).cycles
        if not self.kernels(each, around) and not any(map(is_closed_loop, walk([each]))):
            return _unchanged(each, ideal)
        if rules.follows_ir and (choice := tiling_of(each.origin)):
            return self._as_chosen(each, choice, around, rules)
        needs: list[int] = []
        plans, host = self._ways(each, around, rules, ideal, needs), self._on_host(each)
        if not plans:
            return replace(host, stranded=((each.origin, min(needs, default=None)),), choices=())
        named = not rules.at.isdisjoint(loop.name for loop in loops_in([each]))
        in_reach = self.arch.reaches_home(rules.arrays[0])
        if rules.may_decline and not named and not in_reach:
            plans.append(host)
        return min(
            plans,
            key=lambda plan: (
                rules.must_spread and not plan.spread,
                bool(plan.stranded) and not rules.may_decline,
                plan.cycles,
            ),
        )

    def _on_host(self, nest: Statement) -> TransferPlan:
        results = self._used_results(nest)
        return TransferPlan(
            self.host_cycles((nest,)),
            lambda: local_copies.on_host(nest.origin, (nest,), results),
            choices=((nest.origin, TilingChoice("host")),),
        )

    def _as_chosen(
        self, nest: Statement, choice: TilingChoice, around: Sequence[Loop], rules: PlanRules
    ) -> TransferPlan:
        """The plan that the nest's `tiling` names. Raises NeuraError if that cannot be."""
        if choice.kind == "host":
            return self._on_host(nest)
        if choice.kind == "inside" and isinstance(nest, Loop):
            return self._around(nest, around, rules)
        needs: list[int] = []
        rules = rules if choice.spread else replace(rules, arrays=rules.arrays[:1])
        plans: list[TransferPlan] = []
        if choice.kind == "whole":
            plans += self._whole(nest, around, rules, needs)
        elif isinstance(nest, Loop) and (chosen := self._cut(nest, choice, around, rules)):
            tilings = self.tilings(nest, chosen, around, rules, needs, choice.buffering)
            fitting = [tiling for tiling in tilings if tiling.arrays == rules.arrays]
            plans += (self._timed(nest, chosen, tiling, around, rules) for tiling in fitting)
        if plans:
            return plans[0]
        if needs and min(needs) > self.room(rules):
            reason = f"it needs {min(needs):,} bytes, and the array has {self.room(rules):,}"
        else:
            reason = "it would break a dependence, or the loop's data cannot be moved that way"
        cause = f"cannot carry out the tiling '{choice}': {reason}"
        raise error_at(nest.origin, cause, "change it, or remove it to have one chosen")

    def _cut(
        self, loop: Loop, choice: TilingChoice, around: Sequence[Loop], rules: PlanRules
    ) -> TileLoop | None:
        """The tiles that `choice` names, if they are legal."""
        if choice.kind == "iterations":
            return cut(loop, 1, False)
        if not (loop.step.value or 0) > 0:
            return None
        if choice.kind == "tiles" and len(choice.sizes) == 1:
            return cut(loop, choice.sizes[0], loop.index in self.kernels(loop, around))
        if (inner := can_swap(loop, around)) is None:
            return None
        if choice.kind == "tiles":
            return cut_twice(loop, inner, (choice.sizes[0], choice.sizes[1]))
        return cut_in_bands(loop, inner, len(rules.arrays), choice.sizes[0])

    def _ways(
        self,
        each: Statement,
        around: Sequence[Loop],
        rules: PlanRules,
        ideal: float,
        needs: list[int],
    ) -> list[TransferPlan]:
        if not isinstance(each, Loop):
            return list(self._whole(each, around, rules, needs))
        if each.name in rules.at:
            if not (plans := list(self._tiled(each, around, rules, [cut(each, 1, False)], needs))):
                raise Refusal(*_shortfall(each, min(needs, default=None), self.room(rules)))
            return plans
        if not rules.at.isdisjoint(loop.name for loop in loops_in(each.body)):
            return [self._around(each, around, rules)]
        plans = list(self._whole(each, around, rules, needs))
        spreads = len(rules.arrays) > 1 and (ideal > _WORTH_SPREADING or rules.must_spread)
        goal = _GOOD_ENOUGH * ideal / (len(rules.arrays) if spreads else 1)

        def lacking() -> bool:
            return not any(x.cycles <= goal and x.spread >= rules.must_spread for x in plans)

        in_kernel = each.index in self.kernels(each, around)
        trips = self.likely.span(each.level)[2]
        if lacking() and (each.step.value or 0) > 0:
            sizes = tile_sizes(trips, each.level.trips is not None, fine=True)
            if each.level.trips is None:
                sizes.append(max(trips, 1))
            cuts = (cut(each, size, in_kernel) for size in sizes)
            plans += self._tiled(each, around, rules, cuts, needs)
            tight = max(needs, default=0) > self.room(rules)
            twice = lacking() and (tight or spreads) and rules.may_reorder
            if twice and (inner := can_swap(each, around)):
                if tight:
                    plans += self._tiled_twice(each, inner, around, rules, needs)
                if spreads:
                    plans += self._banded(each, inner, around, rules, needs)
        keeps = bool(plans) and each.name in self.data.transient.values()
        if lacking() and not keeps and any(map(_holds_loop, each.body)):
            plans.append(self._around(each, around, rules))
        return plans

    def _around(self, loop: Loop, around: Sequence[Loop], rules: PlanRules) -> TransferPlan:
        """The loop runs on the host, and what is inside moves its own data."""
        whole = self.work((loop,), around)
        start, step, trips = self.likely.span(loop.level)
        self.likely.indices[loop.index] = start + trips // 2 * step
        body = tuple(
            replace(x, flat=bool(loops_in(x.body))) if loop.flat and isinstance(x, Loop) else x
            for x in loop.body
        )
        inside = self._body(body, [*around, loop], rules)
        once = self.work(body, [*around, loop])
        config = min(once.config, inside.cycles / 2) if not inside.stranded else 0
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
            choices=((loop.origin, TilingChoice("inside")), *inside.choices),
        )

    def _whole(
        self, each: Statement, around: Sequence[Loop], rules: PlanRules, needs: list[int]
    ) -> Iterator[TransferPlan]:
        """All its data is in the array's memory at once."""
        array, work = rules.arrays[0], self.work((each,), around)
        items = self.grouping.items((each,), around)
        tail = work.kernels * any(isinstance(item, Launch) for item in items)
        chosen = ((each.origin, TilingChoice("whole")),)
        if self.arch.reaches_home(array):
            yield replace(_unchanged(each, work.cycles, tail), choices=chosen)
            return
        kernels, results = self.kernels(each, around), self._used_results(each)
        boxes = self.data.boxes((each,), (), around, kernels)
        if boxes is None or not self._fits(boxes, sum(x.bytes for x in boxes), rules, needs):
            return

        def code() -> Body:
            wide = list(map(self._grown(dict.fromkeys(boxes, 1), rules), boxes))
            body = local_copies.resident(each, array, wide, results)
            return self._checked(each, around, rules, wide, body)

        t = self.traffic
        extra = (
            t.both_ways([array], boxes) + t.issuing(boxes) + t.reaching(array, boxes, {*kernels})
        )
        yield TransferPlan(
            work.cycles + extra,
            code,
            tail and tail + t.moving([array], boxes, False),
            choices=chosen,
        )

    def _grown(
        self, copies: dict[Footprint, int], rules: PlanRules
    ) -> Callable[[Footprint], Footprint]:
        return grown(copies, self.room(rules), fully=self.arch.buses is not None)

    def _checked(
        self,
        each: Statement,
        around: Sequence[Loop],
        rules: PlanRules,
        boxes: Sequence[Footprint],
        code: Body,
    ) -> Body:
        """Where the size of a box is a guess, another way stands by for larger buffers."""
        if not any(side.open for box in boxes for side in box.sides):
            return code
        array = 0 if self.arch.reaches_home(0) and self.fabric == fabric_of(self.arch, 0) else None
        arrays = rules.arrays[:1] if array is None else (array,)
        sure = PlanRules(arrays, may_reorder=rules.may_reorder, may_guess=False)
        results = self._used_results(each)
        return local_copies.guarded(
            each.origin, boxes, (code, self._nest(each, around, sure).code()), results
        )

    def _tiled_twice(
        self, outer: Loop, inner: Loop, around: Sequence[Loop], rules: PlanRules, needs: list[int]
    ) -> Iterator[TransferPlan]:
        rows, columns = (
            tile_sizes(self.likely.span(x.level)[2], x.level.trips is not None, fine=False)
            for x in (outer, inner)
        )
        for size in rows:
            cuts = (cut_twice(outer, inner, (size, n)) for n in columns)
            if not (plans := list(self._tiled(outer, around, rules, cuts, needs))):
                return
            yield from plans

    def _banded(
        self, outer: Loop, inner: Loop, around: Sequence[Loop], rules: PlanRules, needs: list[int]
    ) -> Iterator[TransferPlan]:
        """What all of the outer loop reads then arrives tile by tile, and not before it starts."""
        trips = self.likely.span(inner.level)[2]
        sizes = tile_sizes(trips, inner.level.trips is not None, fine=False)
        cuts = (cut_in_bands(outer, inner, len(rules.arrays), size) for size in sizes)
        yield from self._tiled(outer, around, rules, filter(None, cuts), needs)

    def _tiled(
        self,
        whole: Loop,
        around: Sequence[Loop],
        rules: PlanRules,
        cuts: Iterator[TileLoop] | Sequence[TileLoop],
        needs: list[int],
    ) -> Iterator[TransferPlan]:
        """The cuts come with ever larger tiles, so the first that does not fit ends them."""
        for each in cuts:
            if not (tilings := self.tilings(whole, each, around, rules, needs)):
                return
            for tiling in tilings:
                yield self._timed(whole, each, tiling, around, rules)

    def _timed(
        self, whole: Loop, cut: TileLoop, tiling: Tiling, around: Sequence[Loop], rules: PlanRules
    ) -> TransferPlan:
        tile, counts = self.tile_work(whole, cut, around)
        boxes, array = (*tiling.kept, *tiling.single, *tiling.double), tiling.arrays[-1]
        kernels = self.kernels(whole, around)
        if kernels.isdisjoint(x.index for x in cut.strips):
            points = math.prod(x.level.most_trips or 1 for x in cut.strips)
            kernels |= {x for each in cut.core for x in self.kernels(each, [*around, whole])}
            reaching = points * self.traffic.reaching(array, boxes, {*kernels})
            tile = replace(tile, launch=tile.launch + reaching)
        cycles = self.traffic.tiled(tiling, tile, counts[-1])
        outer = None if cut.banded else cut.outer
        if outer:
            config = tile.config * len(tiling.arrays)
            cycles = config + (cycles - config) * (counts[0] + math.ceil(counts[0])) / 2

        def code() -> Body:
            copies = dict.fromkeys(boxes, 1) | dict.fromkeys(tiling.double, 2)
            wide = tiling.with_boxes(self._grown(copies, rules))
            body = wide.code()
            body = (replace(outer, body=body, flat=False),) if outer else body
            return self._checked(
                whole, around, rules, (*wide.kept, *wide.single, *wide.double), body
            )

        spread = len(tiling.arrays) > 1
        kind: Kind = "bands" if cut.banded else "tiles" if cut.strips else "iterations"
        choice = TilingChoice(kind, cut.sizes, tiling.buffering, spread)
        return TransferPlan(cycles, code, 0, spread, choices=((whole.origin, choice),))


def _unchanged(each: Statement, cycles: float, tail: float = 0) -> TransferPlan:
    return TransferPlan(cycles, lambda: (each,), tail)


def _holds_loop(each: Statement) -> bool:
    return any(isinstance(x, Loop) or is_closed_loop(x) for x in walk([each]))


def _last_nest(body: Body) -> int:
    return max(n for n, each in enumerate(body) if _holds_loop(each))


def _shortfall(loop: Loop, needed: int | None, room: int) -> tuple[str, str]:
    if needed is None:
        reason = f"{loop.name} makes a buffer, writes one that has two names, or has no fixed step"
        return reason, "choose another loop"
    reason = f"an iteration of {loop.name} needs {needed:,} bytes, and the array has {room:,}"
    return reason, "make the tiles smaller, or choose a loop further in"
