"""Runs a corpus, checks every result, and prints cycles, IIs, compile time and simulator speed."""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchmarks.cases import CORPUS, Case, cases
from benchmarks.speed import simulator_speed, whole_process
from neura.arch.reader import load_architecture
from neura.passes.schedule_tasks import ScheduleTasks
from neura.views.report import table


@dataclass(frozen=True)
class Result:
    """`bound` is the program's ops on data over the number of tiles."""

    name: str
    exact: bool
    cycles: int
    as_written: int
    bound: int
    launches: int
    share: float | None
    compile_seconds: float
    simulate_seconds: float
    iis: list[tuple[int, int]]
    process: tuple[float, int] | None


def measure(case: Case, options: argparse.Namespace) -> Result:
    arch = load_architecture(options.architecture_spec)
    compiled, verdict, wrong = case.run(
        arch, ScheduleTasks(options.schedule, cost_model=options.cost_model)
    )
    plain = verdict if options.schedule == "none" else case.run(arch, ScheduleTasks("none"))[1]
    run, arithmetic = verdict.run, verdict.reference.host_arithmetic
    return Result(
        case.name,
        not wrong,
        run.cycles.total,
        plain.run.cycles.total,
        -(-arithmetic // len(arch.tiles)),
        run.launches,
        max(1 - run.host_arithmetic / arithmetic, 0) if arithmetic else None,
        compiled.seconds["compile"],
        verdict.seconds,
        [(k.ii, max(k.rec_mii, k.res_mii)) for k in compiled.bundle.kernels.values()],
        whole_process(case, options.architecture_spec, options.schedule)
        if options.process
        else None,
    )


def show(results: Sequence[Result], processes: bool) -> None:
    heading = ["program", "cycles", "as written", "arithmetic", "launches", "on array", "compile s"]
    heading += ["simulate s", *["process s", "MB"] * processes, "check", "II (bound)"]
    rows: list[Sequence[object]] = [heading]
    groups = defaultdict(list)
    for each in results:
        row: list[object] = [each.name, each.cycles, each.as_written, each.bound, each.launches]
        row += ["-" if each.share is None else f"{each.share:.1%}"]
        row += [f"{each.compile_seconds:.2f}", f"{each.simulate_seconds:.3f}"]
        row += [f"{each.process[0]:.2f}", each.process[1]] if each.process else []
        iis = " ".join(f"{ii}" if ii == bound else f"{ii}({bound})" for ii, bound in each.iis)
        rows.append([*row, "exact" if each.exact else "WRONG", iis])
        groups[each.name.partition("/")[0]].append(each)
    print(table(rows, (0, len(heading) - 1)), end="\n\n")
    rows = [("group", "exact", "geometric mean", "times quicker", "slower", "longest compile s")]
    for name, group in groups.items():
        mean = statistics.geometric_mean(max(each.cycles, 1) for each in group)
        gain = statistics.geometric_mean(max(each.as_written, 1) for each in group) / mean
        exact = f"{sum(each.exact for each in group)} of {len(group)}"
        slower = sum(each.cycles > 1.02 * each.as_written + 20 for each in group)
        longest = max(each.compile_seconds for each in group)
        rows.append((name, exact, round(mean), f"{gain:.2f}", slower, f"{longest:.1f}"))
    print(table(rows), end="\n\n")
    if ratios := [ii / bound for each in results for ii, bound in each.iis]:
        print(f"{ratios.count(1)} of {len(ratios)} kernels at their bound", end="; ")
        print(f"geometric mean of II over the bound {statistics.geometric_mean(ratios):.3f}")


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="groups or programs, such as classic or ml/mlp")
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    parser.add_argument("--architecture-spec", default="counter_4x4")
    parser.add_argument("--schedule", choices=["none", "auto"], default="auto")
    parser.add_argument("--cost-model", default=ScheduleTasks.cost_model)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument(
        "--process", action="store_true", help="also time each as a whole neura-compiler process"
    )
    options = parser.parse_args()
    if not (chosen := cases(options.names, options.corpus)):
        parser.error("no program of the corpus has such a name")
    with ProcessPoolExecutor(options.jobs) as pool:
        results = list(pool.map(partial(measure, options=options), chosen))
    if options.json:
        options.json.write_text(json.dumps(list(map(asdict, results))))
    show(results, options.process)
    if (arch := load_architecture(options.architecture_spec)).is_lone:
        print(simulator_speed(arch))
    return int(not all(each.exact for each in results))


if __name__ == "__main__":
    sys.exit(main())
