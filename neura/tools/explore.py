"""`neura-explore`: sweeps keys of the architecture file, and finds the designs worth building."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from neura.errors import Diagnostic, NeuraError, UsageError
from neura.explore.axes import MAX_POINTS, parse_axis
from neura.explore.cost import load_cost
from neura.explore.design import Design, pareto_front
from neura.explore.figures import FIGURES, parse_goal
from neura.explore.space import Space, fused_names
from neura.explore.sweep import Sweep
from neura.explore.tables import designs_csv, front_table, results_csv, write_specs
from neura.explore.trial import Workload, load_workload
from neura.files import write_bytes
from neura.overwrites import check_outputs
from neura.physical.technology import load_technology
from neura.progress import progress_line
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.tools.command import (
    DIFFERENT,
    add_architecture_option,
    add_preprocessor_options,
    add_technology_option,
    preprocessing,
    report,
    run,
)
from neura.tools.running import cycle_count
from neura.tools.scheduling import positive
from neura.workers.options import add_worker_options, open_workers


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "neura-explore",
        description="Run programs on combinations of some architecture keys, check each result, "
        "and weigh area, time and energy. Run the same command again to resume.",
        epilog="Exit status: 0 success, even if some points fail; 1 bad input, or no design ran "
        "every program; 2 wrong usage; 3 a simulation and its reference differ.",
        allow_abbrev=False,
    )
    parser.add_argument("files", metavar="PROGRAM", nargs="+", help="the programs")
    add_architecture_option(parser)
    add_preprocessor_options(parser)
    parser.add_argument(
        "--vary",
        metavar="KEY=V1,V2,...",
        action="append",
        default=[],
        help="a key and its values, as in tile_defaults.num_registers=8,16; 2..8 is a range, "
        "and per_cgra_defaults.rows+columns=2..8 moves two keys together",
    )
    parser.add_argument(
        "--vary-units",
        metavar="UNIT,...",
        action="extend",
        type=lambda text: text.split(","),
        default=[],
        help="units that each tile may have or lack",
    )
    parser.add_argument(
        "--rank",
        metavar="FIGURE,FIGURE,...",
        help=f"what the front is of, from {', '.join(FIGURES)} (default: area,time; with "
        "--hardware-cost, cost,cycles)",
    )
    parser.add_argument(
        "--limit",
        metavar="FIGURE=VALUE",
        action="append",
        default=[],
        help="the worst that a design may be, as in area=5 (mm²) or clock=150 (MHz)",
    )
    parser.add_argument(
        "--budget", metavar="RUNS", type=positive, help="search with so many runs; else run all"
    )
    parser.add_argument("--seed", metavar="N", type=positive, default=1, help="of the search")
    add_technology_option(parser)
    parser.add_argument(
        "-o", dest="output", metavar="DIR", required=True, type=Path, help="the folder for results"
    )
    parser.add_argument("--entry", metavar="NAME", help="the function to compile")
    parser.add_argument(
        "--inputs",
        metavar="IN.npz",
        action="append",
        default=[],
        help="once for each PROGRAM; seeded if left out or ''",
    )
    parser.add_argument(
        "--schedule",
        metavar="none|auto|FILE",
        default="auto",
        help="keep the loops as written, search at each point (the default), or follow a file",
    )
    parser.add_argument(
        "--max-cycles",
        metavar="N",
        type=cycle_count,
        default=DEFAULT_MAX_CYCLES,
        help=f"give up a run that takes longer (default {DEFAULT_MAX_CYCLES:,})",
    )
    parser.add_argument(
        "--hardware-cost",
        metavar="FILE",
        help="a YAML file of weights, or a .py file that defines cost(counts, architecture)",
    )
    add_worker_options(parser)
    options = parser.parse_intermixed_args(argv)
    if not (options.vary or options.vary_units):
        parser.error("one of --vary and --vary-units is required")
    if options.budget and options.budget < len(options.files):
        parser.error("--budget must allow a run of each program")
    return run(lambda: _explore(options))


def _explore(options: argparse.Namespace) -> int:
    folder, base = options.output, options.architecture_spec
    if base and Path(base).resolve().parent == (folder / "front").resolve():
        raise UsageError(f"the sweep would replace its base, {base}", fix="choose another folder")
    axes = [parse_axis(text, fused_names(base)) for text in options.vary]
    usual = "cost,cycles" if options.hardware_cost else "area,time"
    goal = parse_goal(usual if options.rank is None else options.rank, options.limit)
    workloads, technology = _workloads(options), load_technology(options.technology)
    cost = load_cost(options.hardware_cost)
    space = Space(base, axes, options.vary_units, cost, technology, report)
    # A search could miss a point, and would spend its proposals on those that it has had.
    is_search = options.budget and space.count > min(options.budget // len(workloads), MAX_POINTS)
    points, search = ([], _searcher()) if is_search else (space.every_point(), None)
    check_outputs(*(folder / name for name in ("results.csv", "designs.csv", "pareto.png")))
    with open_workers(options, report) as workers, _progress() as progress:
        sweep = Sweep(workloads, folder / "runs.jsonl", workers, technology, goal)
        if search:
            designs = search(space, sweep, options.budget, options.seed, progress)
        else:
            designs = sweep.run(points, progress)
    front = pareto_front(designs)
    write_bytes(folder / "results.csv", results_csv(designs))
    write_bytes(folder / "designs.csv", designs_csv(designs, front))
    write_specs(front, folder / "front")
    _plot(designs, front, folder / "pareto.png")
    statuses = _report_failures(designs, folder / "results.csv")
    if set(goal.names) - {"cost", "cycles"}:
        _warn_of_uneven_figures(designs)
    if front:
        print(front_table(designs, front), end="\n\n")
    else:
        kept = " within the limits" if goal.limits else ""
        report(
            Diagnostic("error", f"no design ran every program{kept}, so there is no Pareto front")
        )
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    print(f"Pareto front: {len(front):,} of {len(designs):,} designs. Runs: {counts}.")
    print(f"The results are in {folder}")
    if statuses["wrong"]:
        return DIFFERENT
    return 0 if front else 1


def _searcher() -> Callable[[Space, Sweep, int, int, Callable[[int, int], None]], list[Design]]:
    try:
        from neura.explore.search import search
    except ImportError:
        fix = 'run pip install ".[search]" in the checkout'
        raise NeuraError("--budget needs Optuna, which is missing", fix=fix) from None
    return search


def _workloads(options: argparse.Namespace) -> list[Workload]:
    if options.inputs and len(options.inputs) != len(options.files):
        fix = "--inputs '' leaves a program's inputs seeded"
        raise UsageError("give --inputs once for each program, or not at all", fix=fix)
    name, count = Counter(options.files).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{name} is given twice", fix="to run it on other inputs, copy it")
    return [
        load_workload(
            path,
            options.entry,
            inputs,
            options.schedule,
            options.max_cycles,
            preprocessing(options),
        )
        for path, inputs in zip(options.files, options.inputs or [None] * len(options.files))
    ]


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """One changing line on a terminal; in a log, a line for each tenth."""
    tenths: set[int] = set()
    with progress_line() as line:

        def show(done: int, total: int) -> None:
            text = f"{done:,} of {total:,} runs done"
            if line:
                line(text)
            elif (tenth := 10 * done // max(total, 1)) not in tenths:
                tenths.add(tenth)
                print(text, file=sys.stderr)

        yield show


def _plot(designs: Sequence[Design], front: Sequence[Design], path: Path) -> None:
    path.unlink(missing_ok=True)  # An earlier sweep's would pass for this one's.
    try:
        from neura.explore.plot import pareto_png
    except ImportError:
        fix = 'run pip install ".[plot]" in the checkout, then this command again'
        report(Diagnostic("warning", "there is no plot, since matplotlib is missing", fix=fix))
        return
    if front:
        write_bytes(path, pareto_png(designs, front))


def _warn_of_uneven_figures(designs: Sequence[Design]) -> None:
    """A design gets for nothing what its figures leave out, and so may win unfairly."""
    left_out = [set(x.point.circuit.left_out) for x in designs if x.point.circuit and x.score]
    if left_out and (uneven := sorted(set.union(*left_out) - set.intersection(*left_out))):
        cause = f"the figures of only some designs leave out {', '.join(uneven)}, in their favour"
        fix = "give every design a scratchpad, and vary only units that have a circuit"
        report(Diagnostic("warning", cause, fix=fix))


def _report_failures(designs: Sequence[Design], results: Path) -> Counter[str]:
    """Reports the first run of each status but `ok`, and counts them all."""
    runs = [
        (x.point.number, name, outcome) for x in designs for name, outcome in x.outcomes.items()
    ]
    statuses = Counter[str](outcome.status for *_, outcome in runs)
    for status, count in statuses.items():
        if status in ("ok", "excluded"):
            continue
        point, name, outcome = next(run for run in runs if run[2].status == status)
        more = f" (and {count - 1:,} more)" if count > 1 else ""
        cause = f"{status} at point {point}, for {name}{more}: {outcome.reason}"
        if status == "wrong":
            report(Diagnostic("error", cause, fix="report this as a bug in Neura"))
        else:
            report(Diagnostic("warning", cause, fix=f"{results} has every reason"))
    return statuses
