"""Puts each stage where its directives say, with the transfers that this takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.arch.transfers import route
from neura.autoschedule.lacking import lacking_share
from neura.autoschedule.model import CostModel
from neura.autoschedule.relaying import relayed
from neura.autoschedule.runnable import Runnable, runnable
from neura.autoschedule.staging import Stager, Stranded, Way
from neura.autoschedule.survey import Rules
from neura.autoschedule.timing import Estimates
from neura.dataflow.graph import Unsupported
from neura.dialects.location import location_of
from neura.errors import Diagnostic, NeuraError
from neura.schedule.apply import is_handover, loop_names
from neura.schedule.directives import Directive
from neura.schedule.program import Program, Stage
from neura.schedule.tree import Body, Refusal, defined_in, variables_in
from neura.system.moving import on_host

_MOST_ARRAYS = 16


def nearest_arrays(arch: Architecture) -> list[int]:
    """Those that the compiler considers by itself."""
    hops = {array: len(route(arch, array)) for array in range(len(arch.arrays))}
    reachable = [array for array in hops if hops[array]]
    return sorted(reachable, key=hops.__getitem__)[:_MOST_ARRAYS]


def best_array(body: Body, arch: Architecture, large: bool = False) -> int:
    """The nearest of those that can run the most of it; for a `large` stage, the biggest."""
    return min(
        nearest_arrays(arch),
        key=lambda n: (lacking_share(body, arch.arrays[n]), -len(arch.arrays[n].tiles) * large),
    )


@dataclass
class Placer:
    """`as_written` keeps the order of the loops, and offloads all that it can."""

    program: Program
    model: CostModel
    estimates: Estimates
    as_written: bool = False

    def __post_init__(self) -> None:
        self.arch = self.program.arch
        self._runnable: dict[tuple[Stage, Architecture], Runnable] = {}
        self._stagers: dict[tuple[Stage, Architecture], Stager] = {}

    def runnable(self, stage: Stage, array: int) -> Runnable:
        if (key := (stage, fabric_of(self.arch, array))) not in self._runnable:
            self._runnable[key] = runnable(stage, key[1])
        return self._runnable[key]

    def stager(self, stage: Stage, array: int) -> Stager:
        if (key := (stage, self.arch.arrays[array])) not in self._stagers:
            found = self.runnable(stage, array)
            self._stagers[key] = Stager(
                found.body, self.arch, array, self.model, self.estimates, found.refused
            )
        return self._stagers[key]

    def arrays_of(self, stage: Stage) -> tuple[int, ...]:
        return stage.arrays or (best_array(stage.body, self.arch),)

    def way(self, stage: Stage, arrays: Sequence[int], forced: bool, insist: bool = False) -> Way:
        """With `insist`, it uses all the arrays even if that is slower. Raises Refusal."""
        at = frozenset(x.loops[0] for x in stage.placing if x.kind == "transfer_at")
        free = not self.as_written
        rules = Rules(tuple(arrays), at, free, free and not forced)
        stager = self.stager(stage, arrays[0])
        if gone := sorted(at.difference(loop_names(stager.body))):
            raise Refusal(f"later directives leave no loop {gone[0]}", "name one that remains")
        way = stager.way(rules)
        if insist and len(arrays) > 1 and not way.spread:
            way = stager.way(replace(rules, must_spread=True))
        return way

    def place(self) -> list[Diagnostic]:
        """Changes the program's stages for the last time. Returns the remarks."""
        remarks: list[Diagnostic] = []
        stages = self.program.standing()
        while stages:
            stage = stages.pop(0)
            blamed = stage.directive("overlap") or stage.directive("transfer_at")
            try:
                if overlap := stage.directive("overlap"):
                    self._overlap(stage, stages.pop(0) if stages else None, overlap)
                elif stage.directive("on_host"):
                    remarks += self._on_host(stage)
                elif stage.placing or not self.arch.is_lone:
                    remarks += self._on_arrays(stage)
            except Refusal as refusal:
                raise self._refused(blamed or stage.placing[0], *refusal.args) from None
        return remarks

    def _refused(self, directive: Directive, reason: str, fix: str) -> NeuraError:
        where = directive.where or location_of(self.program.function)
        return NeuraError(f"cannot {directive}: {reason}", where, fix)

    def _on_host(self, stage: Stage) -> list[Diagnostic]:
        obstacles = self.runnable(stage, 0).obstacles
        ends = tuple(filter(is_handover, stage.body))
        body = tuple(x for x in stage.body if x not in ends)
        given = variables_in(x for end in ends for x in getattr(end, "operands", ()))
        results = [x for x in dict.fromkeys(given) if x in defined_in(body)]
        stage.changed = (*on_host(stage.ops[-1], body, results), *ends)
        return [each.remark() for each in obstacles]

    def _check_forced(self, stage: Stage) -> None:
        if (forced := stage.directive("on_array")) is None:
            return
        for array in self.arrays_of(stage):
            split = self.runnable(stage, array)
            if split.refused and split.obstacles:
                found = split.obstacles[0]
                where = location_of(found.op)
                line = f" on line {where.line}" if where else ""
                reason = f"array {array} cannot run '{found.op.name}'{line}: {found.reason}"
                raise self._refused(forced, reason, "leave the stage unmarked, or use on_host")

    def _on_arrays(self, stage: Stage) -> list[Diagnostic]:
        self._check_forced(stage)
        arrays, forced = self.arrays_of(stage), stage.directive("on_array")
        way, stager = self.way(stage, arrays, bool(forced), True), self.stager(stage, arrays[0])
        room = stager.room(Rules(arrays))
        if forced and way.stranded:
            raise self._refused(forced, *_why(way.stranded[0], room))
        if forced and len(arrays) > 1 and not way.spread:
            reason = "it has no loop whose iterations write boxes of their own and wait for nothing"
            raise self._refused(forced, reason, "name one array, or distribute and reorder first")
        if way.spread or not self.arch.reaches_home(arrays[0]):
            stage.changed = way.code()
        whys = ((x[0], *_why(x, room)) for x in way.stranded)
        return [Unsupported(loop, reason, fix).remark() for loop, reason, fix in whys]

    def relay(self, first: Stage, second: Stage, arrays: tuple[int, int], tiles: int) -> Way:
        """Raises Refusal."""
        self.program.check_move(first, second)
        stagers = self.stager(first, arrays[0]), self.stager(second, arrays[1])
        return relayed(stagers, arrays, tiles)

    def _overlap(self, first: Stage, second: Stage | None, directive: Directive) -> None:
        if second is None or second.directive("overlap", "on_host") or first.directive("on_host"):
            reason = "it needs a next stage that overlaps no other, and both must be on arrays"
            raise Refusal(reason, "leave the directive out")
        (a, *more), (b, *others) = self.arrays_of(first), self.arrays_of(second)
        if more or others or a == b:
            reason = f"{first.name} and {second.name} must each have one array of their own"
            raise Refusal(reason, "give them different ones with on_array")
        self._check_forced(first)
        self._check_forced(second)
        way = self.relay(first, second, (a, b), directive.numbers[0])
        self.program.join(first, second, way.code())


def _why(stranded: Stranded, room: int) -> tuple[str, str]:
    """The reason, and a way out."""
    if stranded[1] is None:
        reason = "its data cannot be moved, since it makes a buffer or writes one with two names"
        return reason, "make buffers outside the loop, and reach each through one memref"
    reason = f"its data needs {stranded[1]:,} bytes, and the array has {room:,}"
    return reason, "enlarge the scratchpad, or give estimates of the sizes"
