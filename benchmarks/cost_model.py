"""The learned cost model beside the analytic one, on programs and arrays that neither has seen.

For each program, schedules are sampled and run. A model's pick is the sample that it forecasts to
be quickest; the figure is that pick's cycles over the best sample's.
"""

import argparse
import math
import statistics
from collections import defaultdict
from functools import partial
from pathlib import Path

from neura.cost.model import Analytic, load_model
from neura.tuning import Records, exercises
from neura.views.report import table

FIRST_UNSEEN = 2_000_000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cost_model", description=__doc__)
    parser.add_argument("--programs", type=int, default=24)
    parser.add_argument("--samples", type=int, default=6)
    parser.add_argument("--weights", default="learned")
    parser.add_argument("--records", type=Path, help="a file that keeps the runs for next time")
    options = parser.parse_args()
    records = options.records and Records(options.records)
    models = {"analytic": Analytic(), "learned": load_model(options.weights)}
    regrets, errors = defaultdict(list), defaultdict(list)
    for subject in exercises(FIRST_UNSEEN, options.programs):
        measured = map(
            partial(records.measured, subject) if records else subject.measure,
            subject.schedules(Analytic(), options.samples, 0),
        )
        samples = [sample for sample in measured if sample]
        for name, model in models.items():
            told = [
                sum(x.cycles for x in subject.forecasts(each.schedule, model)) for each in samples
            ]
            pick = samples[told.index(min(told))]
            regrets[name].append(pick.cycles / min(each.cycles for each in samples))
            errors[name] += [abs(math.log(a / b.cycles)) for a, b in zip(told, samples)]
    rows = [("model", "pick over best", "worst", "typical error")]
    for name in models:
        figures = statistics.geometric_mean(regrets[name]), max(regrets[name])
        error = math.expm1(statistics.fmean(errors[name]))
        rows.append((name, f"{figures[0]:.3f}", f"{figures[1]:.2f}", f"{error:.1%}"))
    print(
        table(rows), f"{len(errors['learned'])} schedules of {options.programs} programs", sep="\n"
    )


if __name__ == "__main__":
    main()
