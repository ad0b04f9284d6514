"""The learned cost model beside the analytic one, on programs and arrays that neither has seen.

`search` compiles each program with each model, and compares the simulator's cycles. `forecasts`
samples and runs schedules. A model's pick is the sample that it forecasts to be quickest; the
figure is that pick's cycles over the best sample's.
"""

import argparse
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from neura.api import compile_program
from neura.autoschedule.training import UNTRAINED, Sample
from neura.cost.model import SHIPPED, TARGETS, Analytic, Learned, read_weights
from neura.passes.schedule_tasks import ScheduleTasks
from neura.tuning import Records, Subject, exercises
from neura.views.report import table

FIRST_UNSEEN = 2_000_000
GROUPS = ("all", "no registers or slow links", "scratchpad", "other")
TIE = 1.02

Rows = list[Sequence[object]]
Runs = Sequence[tuple[Subject, Sequence[Sample]]]


def groups_of(subject: Subject) -> tuple[str, str]:
    arch = subject.arch
    if not arch.tiles[0].registers or arch.links[0].latency > 1:
        return GROUPS[0], GROUPS[1]
    return GROUPS[0], GROUPS[3 if arch.is_lone else 2]


def cycles_with(subject: Subject, model: str) -> int:
    schedule = ScheduleTasks(cost_model=model)
    verdict = compile_program(subject.name, subject.arch, None, subject.text, schedule).check()
    if verdict.differences:
        raise SystemExit(f"{subject.name} is wrong: {verdict.differences[0]}")
    return verdict.run.cycles.total


def search(subjects: Iterable[Subject], weights: str) -> Rows:
    ratios = defaultdict(list)
    for subject in subjects:
        ratio = cycles_with(subject, weights) / cycles_with(subject, "analytic")
        for group in groups_of(subject):
            ratios[group].append(ratio)
    rows: Rows = [("arrays", "programs", "learned over analytic", "quicker", "slower", "range")]
    for group in filter(ratios.__contains__, GROUPS):
        found = ratios[group]
        counts = sum(x < 1 / TIE for x in found), sum(x > TIE for x in found)
        mean, spread = statistics.geometric_mean(found), f"{min(found):.2f} to {max(found):.2f}"
        rows.append((group, len(found), f"{mean:.3f}", *counts, spread))
    return rows


def sampled(subject: Subject, count: int, records: Records | None) -> list[Sample]:
    measure = partial(records.measured, subject) if records else subject.measure
    return list(filter(None, map(measure, subject.schedules(Analytic(), count, 0))))


def forecasts(runs: Runs, models: Mapping[str, Learned]) -> Rows:
    regrets, errors = defaultdict(list), defaultdict(list)
    for subject, samples in runs:
        replays = [subject.replay(sample.schedule) for sample in samples]
        real = [sample.cycles for sample in samples]
        for name, model in models.items() if samples else ():
            told = [replay.cycles(model) for replay in replays]
            for group in groups_of(subject):
                regrets[group, name].append(real[told.index(min(told))] / min(real))
                errors[group, name] += [abs(math.log(a / b)) for a, b in zip(told, real)]
    rows: Rows = [("arrays", "model", "schedules", "pick over best", "median error")]
    for key in sorted(regrets, key=lambda key: GROUPS.index(key[0])):
        regret, error = statistics.geometric_mean(regrets[key]), statistics.median(errors[key])
        rows.append((*key, len(errors[key]), f"{regret:.3f}", f"{math.expm1(error):.1%}"))
    return rows


def kernel_errors(runs: Runs, models: Mapping[str, Learned]) -> Rows:
    """Mean errors for single kernels. That of stalls is in the cycles with them."""

    def error(ratios: Sequence[float]) -> str:
        logs = [abs(math.log(ratio)) for ratio in ratios]
        return f"{math.expm1(statistics.fmean(logs)):.1%}" if logs else "-"

    kernels = [kernel for _, samples in runs for sample in samples for kernel in sample.kernels]
    mapped = [kernel for kernel in kernels if kernel.real]
    rows: Rows = [("model", *TARGETS, "stalls", "failures foreseen", "false alarms")]
    for name, model in models.items():
        figures = [
            error([model.corrected(k.features, k.plain)[n] / k.real[n] for k in mapped])
            for n in range(len(TARGETS))
        ]
        stalls = [(1 + model.stall_rate(k.banks)) / (1 + k.stalls) for k in mapped if k.banks]
        feared = [kernel for kernel in kernels if model.chance_of_failure(kernel.features) > 0.5]
        wrongly = sum(bool(kernel.real) for kernel in feared)
        foreseen = f"{len(feared) - wrongly} of {len(kernels) - len(mapped)}"
        rows.append((name, *figures, error(stalls), foreseen, f"{wrongly} of {len(mapped)}"))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cost_model", description=__doc__)
    parser.add_argument("--only", choices=("search", "forecasts"))
    parser.add_argument("--programs", type=int, default=40)
    parser.add_argument("--samples", type=int, default=6)
    parser.add_argument("--weights", default="learned")
    parser.add_argument("--records", type=Path, help="a file that keeps the samples for next time")
    options = parser.parse_args()
    subjects = list(exercises(FIRST_UNSEEN, options.programs))
    if options.only != "forecasts":
        print(table(search(subjects, options.weights)), end="\n\n", flush=True)
    if options.only != "search":
        records = options.records and Records(options.records)
        runs = [(subject, sampled(subject, options.samples, records)) for subject in subjects]
        learned = read_weights(SHIPPED if options.weights == "learned" else options.weights)
        models = {"analytic": UNTRAINED, "learned": learned}
        print(table(forecasts(runs, models), (0, 1)), end="\n\n")
        print(table(kernel_errors(runs, models)))


if __name__ == "__main__":
    main()
