"""The points of the search, and the forecast of each."""

from dataclasses import dataclass, field, replace

from neura.analysis.memory import overlaps
from neura.autoschedule.price import charge_for
from neura.autoschedule.trees import Directives, Trees
from neura.autoschedule.unrolling import Unrolling
from neura.cost.forecast import Forecast, forecast
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, Steps
from neura.isa.types import is_float
from neura.schedule.apply import DirectiveContext
from neura.schedule.directives import Directive
from neura.schedule.legality import roots_touched
from neura.schedule.tree import Body, Compute, Load, type_of, walk

_SWITCHES = (
    "keep_accumulators",
    "keep_recurrences",
    "keep_windows",
    "hoist",
    "reassociate",
    "fuse_units",
)
"""In the order in which they run."""
_PASSING_VALUES = ("hoist", "keep_windows", "keep_accumulators")
"""The switches that turn loads into launch values."""


@dataclass(frozen=True)
class Plan:
    """A point of the search: `form` reorders the loops, `factors` unroll them, `switches` tidy.

    `orders` has an interchange for some of the innermost loops. The loops in `masks` are unrolled
    with masks, where others would leave a rest. `steps` describes the while loop that the form
    makes, if it has an `interleave`.
    """

    form: Directives
    factors: tuple[tuple[str, int], ...] = ()
    switches: frozenset[str] = frozenset()
    masks: frozenset[str] = frozenset()
    orders: Directives = ()
    steps: Steps | None = field(default=None, compare=False)

    @property
    def ordered(self) -> Directives:
        return (*self.form, *self.orders)

    def with_factors(self, changes: dict[str, int]) -> "Plan":
        merged = dict(self.factors) | changes
        return replace(
            self,
            factors=tuple(sorted((name, factor) for name, factor in merged.items() if factor > 1)),
        )


@dataclass(frozen=True, eq=False)
class Candidate:
    """A plan, with its directives and its forecast. `charge` is the price of its ops."""

    plan: Plan
    directives: Directives
    forecast: Forecast
    charge: float = 0

    @property
    def cycles(self) -> float:
        return self.forecast.cycles + self.charge

    @property
    def waits(self) -> bool:
        """Whether a recurrence sets the pace of one of its kernels."""
        return any(x.bounds.rec_mii > x.bounds.res_mii for x in self.forecast.kernels)


def useful_switches(body: Body, setting: DirectiveContext) -> list[str]:
    """Those that could change anything in this stage, however it is unrolled."""
    statements = list(walk(body))
    computes = [op for op in statements if isinstance(op, Compute)]
    loads = [load for load in statements if isinstance(load, Load)]
    written = roots_touched(body, writes=True)
    updates = any(overlaps(load.buffer, written) for load in loads)
    adds_floats = any(op.opcode in ("fadd", "fsub") for op in computes)
    is_useful = {
        "keep_accumulators": updates,
        "keep_recurrences": updates,
        "keep_windows": updates
        or len({load.buffer for load in loads}) < len(loads)
        or any(len(subscript.terms) > 1 for load in loads for subscript in load.subscripts),
        "hoist": True,
        "reassociate": setting.fast_math or any(map(_regroups_exactly, computes)),
        "fuse_units": adds_floats and bool({"fmul_fadd", "fadd_fadd"} & setting.arch.units),
    }
    return [name for name in _SWITCHES if is_useful[name]]


def _regroups_exactly(op: Compute) -> bool:
    return not is_float(type_of(op.result)) or op.opcode.startswith(("fmin", "fmax"))


class Forecaster:
    """Makes candidates of one stage's plans, and keeps them all."""

    def __init__(self, trees: Trees, model: CostModel, estimates: Estimates, price: float) -> None:
        self.trees, self.model, self.estimates, self.price = trees, model, estimates, price
        self.unrolling = Unrolling(trees, estimates)
        self._found: dict[Plan, Candidate | None] = {}
        self._forecasts: dict[Body, Forecast] = {}

    @property
    def count(self) -> int:
        """Of the different trees so far."""
        return len(self._forecasts)

    def ranked(self) -> list[Candidate]:
        return sorted(filter(None, self._found.values()), key=lambda found: found.cycles)

    def _directives(self, plan: Plan) -> Directives | None:
        if (
            found := self.unrolling.directives(plan.ordered, dict(plan.factors), plan.masks)
        ) is None:
            return None
        plain, masked = found
        out = [*plan.ordered, *plain, forward := Directive("forward", stage=self.trees.stage)]
        if "keep_accumulators" in plan.switches:
            out += [Directive("keep_accumulators", stage=self.trees.stage), forward]
        if masked:
            out += [*masked, forward]
        later = (name for name in _SWITCHES[1:] if name in plan.switches)
        return (*out, *(Directive(name, stage=self.trees.stage) for name in later))

    def evaluate(self, plan: Plan) -> Candidate | None:
        """None if a directive is refused."""
        if plan not in self._found:
            self._found[plan] = None
            directives = self._directives(plan)
            if directives and (body := self.trees.body(directives, checks=False)) is not None:
                found = self._forecast(body, plan.steps)
                flat = (Directive("flatten", (name,)) for name in found.flattened)
                self._found[plan] = Candidate(
                    plan, (*self.trees.effective(directives), *flat), found, self.charge(found)
                )
        return self._found[plan]

    def charge(self, found: Forecast) -> float:
        return sum(charge_for(len(kernel.graph.nodes), self.price) for kernel in found.kernels)

    def _forecast(self, body: Body, steps: Steps | None) -> Forecast:
        if body not in self._forecasts:
            found = forecast(body, self.trees.setting.arch, self.model, self.estimates, steps=steps)
            self.trees.work += found.work
            self._forecasts[body] = found
        return self._forecasts[body]

    def fitted(self, plan: Plan) -> Candidate | None:
        """The plan, or a quicker one that leaves values in memory where a launch has no room."""
        best = found = self.evaluate(plan)
        for switch in _PASSING_VALUES:
            if found is None or best is None or not found.forecast.crowded:
                break
            found = self.evaluate(plan := replace(plan, switches=plan.switches - {switch}))
            if found and found.cycles < best.cycles:
                best = found
        return best
