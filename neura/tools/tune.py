"""`neura-tune`: measures schedules, trains the cost model on them, and keeps the best."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from neura.arch.reader import load_architecture
from neura.autoschedule.training import UNTRAINED, train
from neura.cost.model import SHIPPED, read_weights
from neura.errors import UsageError
from neura.files import write_bytes
from neura.frontend.context import make_context
from neura.frontend.parser import portable_source
from neura.overwrites import check_outputs
from neura.progress import progress_line
from neura.schedule.from_ir import Names
from neura.sim.inputs import read_arrays
from neura.tools.command import (
    add_architecture_option,
    add_preprocessor_options,
    preprocessing,
    report,
    run,
)
from neura.tools.scheduling import positive
from neura.tuning import Records, Subject, Tuner, exercises
from neura.views.report import table
from neura.workers.options import add_worker_options, open_workers

_WEIGHTS = "weights.json"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "neura-tune",
        description="Measure schedules of programs, retrain the cost model and write the best "
        "schedules. Run the same command again to resume.",
        allow_abbrev=False,
    )
    parser.add_argument("files", metavar="FILE", nargs="*", help="the programs")
    add_architecture_option(parser)
    add_preprocessor_options(parser)
    parser.add_argument(
        "-o",
        dest="output",
        metavar="DIR",
        required=True,
        type=Path,
        help="the folder for the records, the weights and the schedules",
    )
    parser.add_argument("--entry", metavar="NAME", help="the function to tune")
    parser.add_argument(
        "--inputs",
        metavar="IN.npz",
        action="append",
        default=[],
        help="once for each FILE; seeded if left out",
    )
    parser.add_argument(
        "--samples",
        metavar="N",
        type=positive,
        default=12,
        help="schedules to measure for each program (default 12)",
    )
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="picks other samples")
    parser.add_argument(
        "--generated",
        metavar="N",
        type=positive,
        help="train from nothing, on N generated programs and arrays",
    )
    add_worker_options(parser)
    options = parser.parse_args(argv)
    return run(lambda: _tune(options))


def _subjects(options: argparse.Namespace) -> list[Subject]:
    if bool(options.files) == bool(options.generated):
        raise UsageError("give either programs or --generated N")
    if options.inputs and len(options.inputs) != len(options.files):
        raise UsageError("give --inputs once for each program, or not at all")
    if options.generated:
        return list(exercises(0, options.generated))
    arch = load_architecture(options.architecture_spec, report)
    inputs = [read_arrays(x) if x else None for x in options.inputs or [""] * len(options.files)]
    ctx, flags = make_context(arch), preprocessing(options)
    sources = [portable_source(ctx, path, options.entry, flags) for path in options.files]
    for diagnostic in ctx.diagnostics:
        report(diagnostic)
    return [
        Subject(name, text, arch, options.entry, given)
        for (text, name), given in zip(sources, inputs)
    ]


def _tune(options: argparse.Namespace) -> int:
    subjects = _subjects(options)
    check_outputs(options.output / _WEIGHTS)
    with open_workers(options, report) as workers, progress_line() as progress:
        records = Records(options.output / "records.jsonl")
        summary = _rounds(Tuner(subjects, records, workers, progress), options)
    print(summary)
    return 0


def _rounds(tuner: Tuner, options: argparse.Namespace) -> str:
    weights = options.output / _WEIGHTS
    start = UNTRAINED if options.generated else read_weights(SHIPPED)
    samples = tuner.measure(tuner.drawn(start, options.samples, options.seed))
    write_bytes(
        weights, train([sample for batch in samples for sample in batch], start).text().encode()
    )
    done = f"{sum(map(len, samples))} schedules measured; the weights are in {weights}"
    if options.generated:
        return done
    rows: list[Sequence[object]] = [("program", "as written", "auto", "best", "schedule")]
    names = Names()
    picked = tuner.measure(tuner.picked([start, read_weights(weights)]))
    for subject, measured, picks in zip(tuner.subjects, samples, picked):
        best = min([*picks, *measured], key=lambda sample: sample.cycles)
        path = options.output / f"{names.take(Path(subject.name).stem)}.schedule.yaml"
        write_bytes(path, best.schedule.encode())
        rows.append((subject.name, measured[0].cycles, picks[0].cycles, best.cycles, path))
    return f"{table(rows, (0, 4))}\n\n{done}"
