"""Plans each stage on the arrays that its placing names, and checks that it can run there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.arch.transfers import route
from neura.cost.lacking import lacking_share
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, with_starts
from neura.dialects.location import error_at, location_of
from neura.dialects.tiling import TILING, TilingAttr, TilingChoice
from neura.errors import Diagnostic, NeuraError
from neura.frontend.context import NeuraContext
from neura.placement.overlap import plan_task_pipeline
from neura.placement.planner import HostFallback, TransferPlan, TransferPlanner
from neura.placement.runnable import Runnable, as_split, once_split
from neura.placement.tiling_space import PlanRules
from neura.schedule.apply import loop_names
from neura.schedule.directives import Directive
from neura.schedule.estimates import read_estimates
from neura.schedule.program import Program
from neura.schedule.schedule import suggestion
from neura.schedule.stage import Stage
from neura.schedule.tree import Body, Refusal

_MOST_ARRAYS = 16

Kept = tuple[frozenset[SSAValue], int]
"""The buffers that are resident for a stage, and the bytes that all such take of its memory."""
_NOTHING: Kept = frozenset(), 0


def nearest_arrays(arch: Architecture) -> list[int]:
    """The arrays that the compiler considers unasked, the nearest to the host first."""
    hops = {array: len(route(arch, array)) for array in range(len(arch.arrays))}
    reachable = [array for array in hops if hops[array]]
    return sorted(reachable, key=hops.__getitem__)[:_MOST_ARRAYS]


def best_array(body: Body, arch: Architecture, large: bool = False) -> int:
    """The nearest of those that can run the most of it; for a `large` stage, the biggest."""

    def rank(array: int) -> tuple[float, int]:
        fabric = arch.arrays[array]
        return lacking_share(body, fabric), -len(fabric.tiles) if large else 0

    return min(nearest_arrays(arch), key=rank)


class Placer(AbstractContextManager["Placer"]):
    """The planner of one function's stages, on the arrays that their placing names.

    Unless the loops are split already, it tries `split-loops` on copies of the tasks, and must be
    closed to remove those.
    """

    def __init__(
        self, function: func.FuncOp, ctx: NeuraContext, model: CostModel, is_split: bool = False
    ) -> None:
        self.arch, self.model, self._mappings = ctx.architecture, model, ctx.mappings
        self.program = Program(function, self.arch, opens_while=False)
        self._is_split, self._trials = is_split, ExitStack()
        self.moved: set[Stage] = set()
        """The stages that `choose_places` has given other arrays than the usual one."""
        self._runnable: dict[tuple[Stage, Architecture], Runnable] = {}
        self.follows_ir = True
        """Whether the loops' tilings hold even where buffers are resident."""
        self._plans: dict[tuple[Stage, frozenset[SSAValue], int], TransferPlan] = {}
        self._planners: dict[tuple[Stage, Architecture], TransferPlanner] = {}

    def __exit__(self, *_: object) -> None:
        self._trials.close()

    @cached_property
    def estimates(self) -> Estimates:
        bodies = (stage.body for stage in self.program.standing())
        return with_starts(bodies, read_estimates(self.program.function))

    def runnable(self, stage: Stage, array: int) -> Runnable:
        fabric = fabric_of(self.arch, array)
        if (stage, fabric) not in self._runnable:
            self._runnable[stage, fabric] = (
                as_split(stage, fabric, self._mappings)
                if self._is_split
                else once_split(stage, fabric, self._mappings, self._trials)
            )
        return self._runnable[stage, fabric]

    def planner(self, stage: Stage, array: int) -> TransferPlanner:
        if (key := (stage, self.arch.arrays[array])) not in self._planners:
            found = self.runnable(stage, array)
            self._planners[key] = TransferPlanner(
                found.body, self.arch, array, self.model, self.estimates, found.refused
            )
        return self._planners[key]

    def arrays_of(self, stage: Stage) -> tuple[int, ...]:
        if stage.arrays or self.arch.system is None:
            return stage.arrays or (0,)
        return (best_array(stage.body, self.arch),)

    def room(self, stage: Stage) -> int:
        arrays = self.arrays_of(stage)
        return self.planner(stage, arrays[0]).room(PlanRules(arrays))

    def groups(self) -> list[tuple[Stage, ...]]:
        """The stages that still need their transfers. One that overlaps the next is with that."""
        found: list[tuple[Stage, ...]] = []
        for stage in self.program.standing():
            if not stage.has_transfers:
                is_joined = found and found[-1][-1].directive("overlap")
                found.append((*(found.pop() if is_joined else ()), stage))
        return found

    def stays_at_home(self, stage: Stage) -> bool:
        """Whether it runs on the array that reaches the host's memory, so that nothing moves."""
        arrays = self.arrays_of(stage)
        at_home = len(arrays) == 1 and self.arch.reaches_home(arrays[0])
        return at_home and not stage.directive("transfer_at")

    def _rules(self, stage: Stage, arrays: Sequence[int], forced: bool) -> PlanRules:
        at = frozenset(given.loops[0] for given in stage.placing if given.kind == "transfer_at")
        known = loop_names(self.planner(stage, arrays[0]).body)
        if gone := sorted(at.difference(known)):
            raise Refusal(f"the stage ends up with no loop {gone[0]}", suggestion(gone[0], known))
        return PlanRules(
            tuple(arrays),
            at,
            may_reorder=not stage.as_written,
            may_decline=not stage.as_written and not forced,
        )

    def plan(self, stage: Stage, arrays: Sequence[int], forced: bool) -> TransferPlan:
        """The quickest plan. If the arrays are `forced`, no loop stays on the host by choice."""
        return self.planner(stage, arrays[0]).plan(self._rules(stage, arrays, forced))

    def _forcing(self, stage: Stage) -> Directive | None:
        """The `on_array` that a schedule or this placer gave, rather than an earlier pass."""
        directive = stage.directive("on_array")
        return directive if directive and (directive.where or stage in self.moved) else None

    def final_plan(
        self, stage: Stage, resident: frozenset[SSAValue] = frozenset(), taken: int = 0
    ) -> TransferPlan:
        """The plan on all of the stage's arrays, by its loops' tilings. Raises Refusal."""
        if (key := (stage, resident, taken)) not in self._plans:
            self._plans[key] = self._final_plan(stage, resident, taken)
        return self._plans[key]

    def _final_plan(self, stage: Stage, resident: frozenset[SSAValue], taken: int) -> TransferPlan:
        arrays, directive = self.arrays_of(stage), stage.directive("on_array")
        forced = self._forcing(stage) is not None
        planner, rules = self.planner(stage, arrays[0]), self._rules(stage, arrays, forced)
        rules = replace(rules, resident=resident, taken=taken)
        plan = planner.plan(replace(rules, follows_ir=self.follows_ir or not (resident or taken)))
        if len(arrays) > 1 and not plan.spread:
            plan = planner.plan(replace(rules, must_spread=True))
        if directive and forced and plan.fallbacks:
            raise self._refused(
                stage, directive, *explain_fallback(plan.fallbacks[0], self.room(stage))
            )
        if directive and len(arrays) > 1 and not plan.spread:
            reason = "it has no loop whose iterations write apart and wait for nothing"
            fix = "name one array, or distribute and reorder first"
            raise self._refused(stage, directive, reason, fix)
        return plan

    def record(self) -> list[Diagnostic]:
        """Checks each stage's placing, completes it, and writes its loops' tilings.

        Returns the remarks on the stages that stay on the host.
        """
        remarks: list[Diagnostic] = []
        for group in self.groups():
            with self.refusing(stage := group[0]):
                if stage.directive("on_host") and not stage.directive("overlap"):
                    obstacles, task = self.runnable(stage, 0).obstacles, stage.task.task_name.data
                    remarks += [replace(found.remark(), task=task) for found in obstacles]
                    continue
                for member in group:
                    self._check_units(member)
                if stage.directive("overlap"):
                    self.overlapped(group)
                elif not self.stays_at_home(stage):
                    write_tilings(stage, self.final_plan(stage).choices)
            for member in group:
                if not member.arrays:
                    others = (given for given in member.placing if given.kind != "on_array")
                    chosen = Directive("on_array", (), self.arrays_of(member), member.name)
                    member.placing = (*others, chosen)
        return remarks

    @contextmanager
    def refusing(self, stage: Stage) -> Iterator[None]:
        """Turns a Refusal into an error at the directive that is to blame."""
        try:
            yield
        except Refusal as refusal:
            blamed = stage.directive("overlap") or stage.directive("transfer_at")
            raise self._refused(stage, blamed or stage.placing[0], *refusal.args) from None

    def _refused(self, stage: Stage, directive: Directive, reason: str, fix: str) -> NeuraError:
        if directive.where:
            return NeuraError(f"cannot {directive}: {reason}", directive.where, fix)
        attribute = "arrays" if directive.kind == "on_array" else directive.kind
        cause = f"cannot carry out '{attribute}' of {stage.task.task_name.data}: {reason}"
        return error_at(stage.task, cause, fix)

    def _check_units(self, stage: Stage) -> None:
        if (forced := self._forcing(stage)) is None:
            return
        for array in self.arrays_of(stage):
            split = self.runnable(stage, array)
            if split.refused and split.obstacles:
                found = split.obstacles[0]
                where = location_of(found.op)
                line = f" on line {where.line}" if where else ""
                reason = f"array {array} cannot run '{found.op.name}'{line}: {found.reason}"
                fix = "leave the stage unmarked, or use on_host"
                raise self._refused(stage, forced, reason, fix)

    def task_pipeline(
        self,
        chain: Sequence[Stage],
        arrays: Sequence[int],
        tiles: Sequence[int],
        kept: Sequence[Kept] = (),
    ) -> TransferPlan:
        """The plan in which each stage runs a few tiles behind the last. Raises Refusal."""
        trial = self.program.copy()
        for first, second in pairwise(trial.stage(stage.name) for stage in chain):
            trial.check_move(first, second)
            trial.join(first, second, ())
        rules = [
            PlanRules((array,), may_guess=False, resident=resident, taken=taken)
            for array, (resident, taken) in zip(arrays, kept or [_NOTHING] * len(chain))
        ]
        return plan_task_pipeline(list(map(self.planner, chain, arrays)), rules, tiles)

    def overlapped(self, chain: Sequence[Stage], kept: Sequence[Kept] = ()) -> TransferPlan:
        """The plan of stages that have `overlap`, and of the next. Raises Refusal."""
        if chain[-1].directive("overlap") or any(stage.directive("on_host") for stage in chain):
            reason = "it needs a next stage, and both must be on arrays"
            raise Refusal(reason, "leave the directive out")
        arrays = [array for stage in chain for array in self.arrays_of(stage)]
        if len(set(arrays)) != len(chain) or len(arrays) != len(chain):
            names = " and ".join(stage.name for stage in chain)
            reason = f"{names} must each have one array of their own"
            raise Refusal(reason, "give them different ones with on_array")
        given = filter(None, (stage.directive("overlap") for stage in chain))
        tiles = [directive.numbers[0] for directive in given]
        return self.task_pipeline(chain, arrays, [*tiles, tiles[-1]], kept)


def write_tilings(stage: Stage, choices: Iterable[tuple[Operation, TilingChoice]]) -> None:
    """The loops that `split-loops` is yet to make get theirs from `insert-transfers`."""
    for loop, choice in choices:
        if stage.task.is_ancestor(loop):
            loop.attributes[TILING] = TilingAttr(choice)


def explain_fallback(fallback: HostFallback, room: int) -> tuple[str, str]:
    """Why a loop stays on the host, and a way out."""
    if fallback.needed is None:
        reason = "its data cannot be moved, since it makes a buffer or writes one with two names"
        return reason, "make buffers outside the loop, and reach each through one memref"
    reason = f"its data needs {fallback.needed:,} bytes, and the array has {room:,}"
    return reason, "enlarge the scratchpad, or give estimates of the sizes"
