"""Tuning: sample schedules, measure them, keep the records and train on them."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from xdsl.ir import SSAValue

from neura.api import Mismatch, compile_program, prepared
from neura.arch.model import Architecture
from neura.arch.reader import parse_architecture
from neura.arch.writer import dump_architecture
from neura.autoschedule.auto import Options, autoschedule
from neura.autoschedule.exercises import exercise
from neura.autoschedule.forecast import Forecast, forecast
from neura.autoschedule.model import FEATURES, Analytic, CostModel, load_model
from neura.autoschedule.sampling import KernelSample, draw, kernel_samples
from neura.autoschedule.timing import PARTS, Estimates
from neura.autoschedule.training import Sample
from neura.errors import Location, NeuraError
from neura.files import read_text, write_bytes
from neura.passes.apply_schedule import ApplyGivenSchedule
from neura.schedule.program import Program
from neura.schedule.reader import parse_schedule
from neura.schedule.schedule import Schedule, schedule_of
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.sim.memory import Array

FORMAT_VERSION = 1


@dataclass
class Subject:
    """A program on an array. With no `inputs`, its runs are seeded."""

    name: str
    text: str
    arch: Architecture
    entry: str | None = None
    inputs: Mapping[str, Array] | None = None
    max_cycles: int = DEFAULT_MAX_CYCLES
    key: str = field(init=False)

    def __post_init__(self) -> None:
        digest = hashlib.sha256(f"{self.text}{dump_architecture(self.arch)}{self.entry}".encode())
        for name, array in sorted((self.inputs or {}).items()):
            digest.update(f"{name}{array.shape}{array.dtype}".encode() + array.tobytes())
        self.key = digest.hexdigest()[:16]

    def program(self, schedule: Schedule) -> tuple[Program, Estimates]:
        ctx, module = prepared(self.name, self.arch, self.entry, self.text)
        program = ApplyGivenSchedule("given", given=schedule).prepare(ctx, module)[0]
        arguments, estimates = program.function.body.block.args, dict[SSAValue, tuple[int, ...]]()
        for n, argument in enumerate(arguments):
            array = (self.inputs or {}).get(f"arg{n}")
            if array is not None and (array.ndim or array.dtype.kind in "iu"):
                estimates[argument] = array.shape or (int(array),)
        return program, estimates

    def schedules(self, model: CostModel, count: int, seed: int) -> Iterator[str]:
        """Up to `count` different ones, the same for the same arguments."""
        program, estimates = self.program(Schedule())
        drawn = islice(draw(program, model, estimates, Random(seed)), count)
        return iter(dict.fromkeys(schedule_of(each).text() for each in drawn))

    def automatic(self, cost_model: str) -> str:
        """The schedule that `--schedule auto` picks, knowing the sizes of the inputs."""
        program, estimates = self.program(Schedule())
        return schedule_of(
            autoschedule(program, [], estimates, Options(load_model(cost_model)))
        ).text()

    def forecasts(self, text: str, model: CostModel) -> list[Forecast]:
        program, estimates = self.program(parse_schedule(text, "schedule"))
        stages = program.standing()
        return [forecast(x.body, program.setting(x).arch, model, estimates, False) for x in stages]

    def measure(self, text: str) -> Sample | None:
        """None if a directive is refused."""
        try:
            forecasts = self.forecasts(text, Analytic())
        except NeuraError:
            return None
        schedule = ApplyGivenSchedule("given", given=parse_schedule(text, "schedule"))
        compiled = compile_program(self.name, self.arch, self.entry, self.text, schedule)
        verdict = compiled.check(self.inputs, self.max_cycles)
        if verdict.differences:
            cause = f"a schedule gives a wrong result: {verdict.differences[0]}\n{text}"
            raise Mismatch(cause, Location(self.name), "report this as a bug in Neura")
        parts = [sum(each) for each in zip(*(x.parts for x in forecasts))]
        kernels = kernel_samples(forecasts, compiled.bundle.kernels, self.arch)
        return Sample(self.key, text, verdict.run.cycles.total, parts, kernels)


class Records:
    """The samples measured so far: a line of JSON for each, after one that gives the format."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.samples: dict[tuple[str, str], Sample] = {}
        header = json.dumps({"format_version": FORMAT_VERSION, "features": FEATURES})
        # What follows the last line end is a record that an interruption cut short.
        lines = read_text(path, 1 << 30).split("\n")[:-1] if path.exists() else [header]
        if lines[:1] != [header]:
            cause = f"these are not tuning records of format version {FORMAT_VERSION}"
            raise NeuraError(cause, Location(str(path), 1, 1), "choose another folder")
        for number, line in enumerate(lines[1:], 2):
            try:
                sample = _sample(json.loads(line))
            except (ValueError, TypeError, KeyError, RecursionError):
                where = Location(str(path), number, 1)
                raise NeuraError("the record is damaged", where, "delete the line") from None
            self.samples[sample.program, sample.schedule] = sample
        write_bytes(path, "".join(f"{line}\n" for line in lines).encode())

    def measured(self, subject: Subject, schedule: str) -> Sample | None:
        if (subject.key, schedule) not in self.samples:
            if (sample := subject.measure(schedule)) is None:
                return None
            self.samples[subject.key, schedule] = sample
            with self.path.open("a", encoding="utf-8", newline="\n") as file:
                file.write(json.dumps(asdict(sample)) + "\n")
        return self.samples[subject.key, schedule]


def _sample(record: dict[str, Any]) -> Sample:
    def numbers(values: list[Any], count: int) -> list[float]:
        if len(values) != count or not all(math.isfinite(x) for x in values):
            raise ValueError
        return list(map(float, values))

    kernels = [
        KernelSample(
            numbers(x["features"], len(FEATURES)), numbers(x["plain"], 3), numbers(x["real"], 3)
        )
        for x in record["kernels"]
    ]
    parts = numbers(record["parts"], len(PARTS)) if kernels else []
    return Sample(
        str(record["program"]), str(record["schedule"]), int(record["cycles"]), parts, kernels
    )


def exercises(first: int, count: int) -> Iterator[Subject]:
    for seed in range(first, first + count):
        program, spec = exercise(seed)
        yield Subject(f"exercise_{seed}.mlir", program, parse_architecture(spec, "array.yaml"))
