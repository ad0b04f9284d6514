"""Running every program at some points, with a record that spares doing it twice."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from neura.explore.design import Design, figures_without_runs
from neura.explore.figures import Goal
from neura.explore.space import Point
from neura.explore.trial import Outcome, Trial, Workload
from neura.physical.technology import Technology
from neura.workers.children import Lost
from neura.workers.journal import append, open_journal
from neura.workers.pool import Workers

FORMAT_VERSION = 1

_HEADER = {"format_version": FORMAT_VERSION, "kind": "neura-explore"}


class Sweep:
    """Runs what the file `record` lacks, and adds each run to it as it ends."""

    def __init__(
        self,
        workloads: Sequence[Workload],
        record: Path,
        workers: Workers,
        technology: Technology,
        goal: Goal,
    ) -> None:
        self.workloads, self.record, self.workers = workloads, record, workers
        self.technology, self.goal = technology, goal
        records = open_journal(
            record, _HEADER, "records of a sweep", lambda x: (str(x["key"]), Outcome.from_json(x))
        )
        self.known = {
            key: outcome
            for key, outcome in records
            if outcome.events or outcome.status != "ok" or "energy" not in goal.names
        }

    def without_a_run(self, point: Point) -> Outcome | None:
        """The outcome of every program at a point that is not worth running."""
        if not point.spec:
            return Outcome("invalid", point.problem)
        reason = self.goal.passed_limit(figures_without_runs(point))
        return Outcome("excluded", reason) if reason else None

    def run(
        self, points: Sequence[Point], progress: Callable[[int, int], None] = lambda *_: None
    ) -> list[Design]:
        """`progress` gets how many runs are done, and of how many."""
        rows = [(x, [Trial(workload, x.spec) for workload in self.workloads]) for x in points]
        trials = {trial.key: trial for x, row in rows if not self.without_a_run(x) for trial in row}
        missing = [trial for key, trial in trials.items() if key not in self.known]
        progress(recorded := len(trials) - len(missing), len(trials))
        for done, (position, result) in enumerate(
            self.workers.run(Trial.run, missing), recorded + 1
        ):
            outcome = Outcome("crashed", result.reason) if isinstance(result, Lost) else result
            self.known[key := missing[position].key] = outcome
            # A crash may be the machine's doing, so that run is tried again.
            if outcome.status != "crashed":
                append(self.record, {"key": key} | asdict(outcome))
            progress(done, len(trials))
        return [self._design(point, row) for point, row in rows]

    def _design(self, point: Point, trials: Sequence[Trial]) -> Design:
        outcome = self.without_a_run(point)
        outcomes = {trial.workload.name: outcome or self.known[trial.key] for trial in trials}
        return Design(point, outcomes, self.technology, self.goal)
