"""Running every program at every point, and ranking the designs."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

from neura.explore.space import Point
from neura.explore.trial import Outcome, Trial, Workload
from neura.workers.children import Lost
from neura.workers.journal import append, open_journal
from neura.workers.pool import Workers

FORMAT_VERSION = 1

_HEADER = {"format_version": FORMAT_VERSION, "kind": "neura-explore"}


@dataclass(frozen=True)
class Design:
    """A point, with the outcome of each program by name."""

    point: Point
    outcomes: dict[str, Outcome]

    @property
    def passed(self) -> int:
        return sum(outcome.status == "ok" for outcome in self.outcomes.values())

    @cached_property
    def score(self) -> tuple[float, float] | None:
        """The cost and the geometric mean of the cycles, as the tables give them.

        None unless every program ran, since a mean over fewer could not be compared.
        """
        if self.point.cost is None or self.passed < len(self.outcomes):
            return None
        mean = statistics.geometric_mean(max(x.figures[0], 1) for x in self.outcomes.values())
        return float(cost_text(self.point.cost)), round(mean, 1)


def cost_text(cost: float | None) -> str:
    return "" if cost is None else f"{cost:.10g}"


def sweep(
    points: Sequence[Point],
    workloads: Sequence[Workload],
    record: Path,
    workers: Workers,
    progress: Callable[[int, int], None],
) -> list[Design]:
    """Runs what `record` lacks. `progress` gets how many runs are done, and of how many."""
    known = dict(
        open_journal(
            record, _HEADER, "records of a sweep", lambda x: (str(x["key"]), Outcome.from_json(x))
        )
    )
    rows = [[Trial(workload, point.spec) for workload in workloads] for point in points]
    trials = {trial.key: trial for row in rows for trial in row if trial.spec}
    missing = [trial for key, trial in trials.items() if key not in known]
    progress(recorded := len(trials) - len(missing), len(trials))
    for done, (position, result) in enumerate(workers.run(Trial.run, missing), recorded + 1):
        outcome = Outcome("crashed", result.reason) if isinstance(result, Lost) else result
        known[key := missing[position].key] = outcome
        if outcome.status != "crashed":  # That may be the machine's doing, so it is tried again.
            append(record, {"key": key} | asdict(outcome))
        progress(done, len(trials))

    def outcome_of(point: Point, trial: Trial) -> Outcome:
        return known[trial.key] if point.spec else Outcome("invalid", point.problem)

    return [
        Design(point, {trial.workload.name: outcome_of(point, trial) for trial in row})
        for point, row in zip(points, rows)
    ]


def pareto_front(designs: Sequence[Design]) -> list[Design]:
    """Those that no other beats in cost or cycles without losing in the other, cheapest first."""
    scored = sorted(((x.score, x) for x in designs if x.score), key=lambda pair: pair[0])
    front, fewest = [], math.inf
    for (_, cycles), tied in groupby(scored, key=lambda pair: pair[0]):
        if cycles < fewest:
            fewest = cycles
            front += [design for _, design in tied]
    return front
