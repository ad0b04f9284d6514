"""The nests of a stage that are worth trying as one while loop, and with which sizes."""

from collections.abc import Iterator
from dataclasses import dataclass

from neura.autoschedule.trees import Directives, Trees
from neura.cost.timing import SHORT_TRIPS, Estimates, LikelyValues, Steps
from neura.schedule.directives import Directive
from neura.schedule.tree import Loop, computed_in, defined_in, loops_in, variables_in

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
            for rows in (2, 1):
                if (
                    trees.body((*form, Directive("interleave", (nest.name,), (rows, 1))))
                    is not None
                ):
                    yield Machine(form, nest, around, 1 if rows == 1 else nest.level.trips or 64)
                    break


def _changes(inner: Loop, outer: Loop) -> bool:
    """Whether the inner loop's trips may differ among the outer one's iterations."""
    bounds = variables_in(inner.bounds)
    return inner.is_while or (
        inner.level.trips is None and not defined_in([outer]).isdisjoint(bounds)
    )
