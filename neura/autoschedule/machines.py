"""The nests of a stage that are worth trying as one while loop, and with which sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from neura.autoschedule.seeds import capacity
from neura.autoschedule.trees import Directives, Trees
from neura.cost.kernel_estimate import KernelEstimate
from neura.cost.timing import SHORT_TRIPS, Estimates, Launch, LikelyValues, Steps, expected_cycles
from neura.schedule.directives import Directive
from neura.schedule.stepping import has_free_rows
from neura.schedule.tree import Loop, computed_in, defined_in, loops_in, variables_in

_MOST_ROWS = 32
_SPARE = 6
"""Once the array is full, more rows only round the II better."""
WIDTHS = (1, 2, 4, 6, 8)


@dataclass(frozen=True)
class Machine:
    """A nest for `interleave`, with the loops around it. It can take up to `most_rows` rows."""

    form: Directives
    nest: Loop
    around: tuple[Loop, ...]
    most_rows: int

    @property
    def widths(self) -> tuple[int, ...]:
        innermost = (loop for loop in loops_in(self.nest.body) if not loops_in(loop.body))
        return (1,) if all(loop.is_while for loop in innermost) else WIDTHS

    def sized(self, trees: Trees, rows: int, width: int) -> tuple[Directives, Steps]:
        directive = Directive("interleave", (self.nest.name,), (rows, width))
        made = computed_in(trees.body(self.form) or ())
        return (*self.form, directive), Steps(self.nest, self.around, made, rows, width)

    def best_sizes(
        self, trees: Trees, probes: Sequence[KernelEstimate], estimates: Estimates
    ) -> list[tuple[int, int]]:
        """Each width with its best rows, the best first. `probes` has one row at widths 1 and 2."""
        arch, found = trees.setting.arch, []
        ops, recurrences = zip(*((len(x.graph.nodes), x.bounds.rec_mii) for x in probes))
        for width in self.widths:
            size = ops[0] + (ops[-1] - ops[0]) * (width - 1)
            recurrence = recurrences[0] + (recurrences[-1] - recurrences[0]) * (width - 1)
            for rows in range(1, min(self.most_rows, capacity(arch) // size) + 1):
                ii = max(recurrence, -(-rows * size // len(arch.tiles)))
                if ii <= arch.ctrl_mem_items:
                    steps = self.sized(trees, rows, width)[1]
                    launch = Launch((), ii, 2 * ii, 0, rows * size, steps)
                    found.append((sum(expected_cycles([launch], arch, estimates, {})), rows, width))
                if ii > recurrence + _SPARE:
                    break
        best: dict[int, int] = {}
        for _, rows, width in sorted(found):
            best.setdefault(width, rows)
        return [(rows, width) for width, rows in best.items()]


def machines(trees: Trees, form: Directives, estimates: Estimates) -> Iterator[Machine]:
    """The one or two loops around each innermost loop that is short and of changing length."""
    nests: dict[Loop, tuple[Loop, ...]] = {}
    likely = LikelyValues(estimates, computed_in(trees.body(form) or ()))
    for chain in trees.chains(form):
        for loop in chain:
            start, step, trips = likely.span(loop.level)
            likely.indices[loop.index] = start + trips // 2 * step
        for n in range(max(len(chain) - 3, 0), len(chain) - 1):
            if trips <= SHORT_TRIPS and _changes(chain[n + 1], chain[n]):
                nests[chain[n]] = chain[:n]
    for nest, around in nests.items():
        if all(trees.is_free(loop.name) for loop in loops_in([nest])):
            most = (nest.level.trips or _MOST_ROWS) if has_free_rows(nest, around) else 1
            yield Machine(form, nest, around, min(most, _MOST_ROWS))


def _changes(inner: Loop, outer: Loop) -> bool:
    """Whether the inner loop's trips may differ among the outer one's iterations."""
    bounds = variables_in(inner.bounds)
    return inner.is_while or (
        inner.level.trips is None and not defined_in([outer]).isdisjoint(bounds)
    )
