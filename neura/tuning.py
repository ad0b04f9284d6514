"""Tuning: sample schedules, measure them, keep the records and train on them."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from xdsl.ir import SSAValue

from neura.analysis.placement import fabric_of
from neura.api import Mismatch, compile_program, prepared
from neura.arch.model import Architecture
from neura.arch.reader import parse_architecture
from neura.arch.writer import dump_architecture
from neura.autoschedule.auto import Options, autoschedule
from neura.autoschedule.exercises import exercise
from neura.autoschedule.replay import Replay
from neura.autoschedule.sampling import draw
from neura.autoschedule.training import KernelSample, Sample
from neura.codegen.host import signature_of
from neura.cost.features import BANK_FEATURES, FEATURES, FIRST_FEATURES, bank_features, features
from neura.cost.forecast import Forecast
from neura.cost.kernel_estimate import KernelEstimate
from neura.cost.model import TARGETS, Analytic, CostModel
from neura.cost.timing import PARTS, Estimates
from neura.errors import Location, NeuraError
from neura.files import write_bytes
from neura.frontend.parser import mlir_name
from neura.isa.kernel import Kernel
from neura.passes.schedule_tasks import ScheduleTasksAsGiven
from neura.progress import Progress
from neura.schedule.program import Program
from neura.schedule.reader import parse_schedule
from neura.schedule.schedule import Schedule, schedule_of
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.sim.machine import Run
from neura.sim.memory import Array
from neura.sim.regions import split_inputs
from neura.workers.children import Lost
from neura.workers.journal import append, has_header, open_journal
from neura.workers.pool import Workers

FORMAT_VERSION = 2
_HEADER = {"format_version": FORMAT_VERSION, "features": FEATURES, "bank_features": BANK_FEATURES}
_HEADER_1 = {"format_version": 1, "features": FIRST_FEATURES}

_ALIKE = 0.7
"""A real kernel may stand for an estimate if their ops are within this ratio."""
_SAME_TRIPS = 0.1
"""A forecast knew the trip counts if its steady state is this near to the run's at the least II."""

T = TypeVar("T")
R = TypeVar("R")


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
        ctx, module = prepared(mlir_name(self.name), self.arch, self.entry, self.text)
        program = ScheduleTasksAsGiven("given", given=schedule).scheduled(ctx, module)
        arguments, estimates = program.function.body.block.args, dict[SSAValue, tuple[int, ...]]()
        inputs = self.inputs or {}
        if inputs and (signature := signature_of(program.function)):
            parts = split_inputs(program.function.sym_name.data, signature, inputs)
            inputs = {f"arg{n}": part for n, part in enumerate(parts)}
        for n, argument in enumerate(arguments):
            array = inputs.get(f"arg{n}")
            if array is not None and (array.ndim or array.dtype.kind in "iu"):
                estimates[argument] = array.shape or (int(array),)
        return program, estimates

    def schedules(self, model: CostModel, count: int, seed: int) -> Iterator[str]:
        """Up to `count` different ones, the same for the same arguments."""
        program, estimates = self.program(Schedule())
        drawn = islice(draw(program, model, estimates, Random(seed)), count)
        return iter(dict.fromkeys(schedule_of(candidate).text() for candidate in drawn))

    def automatic(self, model: CostModel) -> str:
        """The schedule that `--schedule auto` picks, knowing the sizes of the inputs."""
        program, estimates = self.program(Schedule())
        return schedule_of(autoschedule(program, [], estimates, Options(model))).text()

    def replay(self, text: str) -> Replay:
        """Raises NeuraError if a directive is refused."""
        program, estimates = self.program(Schedule())
        return Replay(program, parse_schedule(text, "schedule").resolve()[0], estimates)

    def measure(self, text: str) -> Sample | None:
        """None if a directive is refused."""
        try:
            forecasts = self.replay(text).in_reach(Analytic())
        except NeuraError:
            return None
        schedule = ScheduleTasksAsGiven("given", given=parse_schedule(text, "schedule"))
        compiled = compile_program(mlir_name(self.name), self.arch, self.entry, self.text, schedule)
        verdict = compiled.check(self.inputs, self.max_cycles)
        if verdict.differences:
            cause = f"a schedule gives a wrong result: {verdict.differences[0]}\n{text}"
            raise Mismatch(cause, Location(self.name), "report this as a bug in Neura")
        return self.sample(text, forecasts, list(compiled.bundle.kernels.values()), verdict.run)

    def sample(
        self, text: str, forecasts: Sequence[Forecast], kernels: Sequence[Kernel], run: Run
    ) -> Sample:
        """What a schedule's analytic forecasts, its real kernels and its run teach."""
        estimates = (estimate for forecast in forecasts for estimate in forecast.kernels)
        paired = (_kernel_sample(estimate, kernels, run, self.arch) for estimate in estimates)
        parts = [sum(part) for part in zip(*(forecast.parts for forecast in forecasts))]
        steady = sum(run.kernels[k.name].iterations * max(k.rec_mii, k.res_mii) for k in kernels)
        is_whole = self.arch.is_lone and math.isclose(sum(parts[:1]), steady, rel_tol=_SAME_TRIPS)
        return Sample(
            self.key, text, run.cycles.total, parts if is_whole else [], list(filter(None, paired))
        )


def _kernel_sample(
    estimate: KernelEstimate, kernels: Sequence[Kernel], run: Run, arch: Architecture
) -> KernelSample | None:
    """Pairs an estimate with the real kernel nearest to it in size, and of those the busiest.

    With no such kernel, the loop was split or left to the host. On a lone array that is because it
    did not map; in a system, placement may have chosen so.
    """
    ops, fabric = max(len(estimate.graph.nodes), 1), fabric_of(arch, 0)
    known = features(estimate, fabric), list(map(float, Analytic().kernel(estimate, fabric)))
    alike = [kernel for kernel in kernels if _ALIKE < len(kernel.ops) / ops < 1 / _ALIKE]
    if not alike:
        return KernelSample(*known, []) if arch.is_lone else None
    kernel = min(alike, key=lambda k: (abs(len(k.ops) - ops), -run.kernels[k.name].cycles))
    use, scratchpad = run.kernels[kernel.name], arch.arrays[kernel.array].scratchpad
    if not use.running_cycles or fabric_of(arch, kernel.array) != fabric:
        return None
    real = [kernel.ii, kernel.length(fabric), use.config_cycles / use.configurations]
    banks = bank_features(estimate, kernel.ii, scratchpad.banks) if scratchpad else []
    return KernelSample(*known, real, banks, use.stall_cycles / use.running_cycles)


class Records:
    """The samples measured so far: a line of JSON for each, after one that gives the format."""

    def __init__(self, path: Path) -> None:
        self.path = path
        _migrate(path)
        found = open_journal(path, _HEADER, "tuning records", _sample)
        self.samples = {(sample.program, sample.schedule): sample for sample in found}

    def add(self, sample: Sample) -> None:
        self.samples[sample.program, sample.schedule] = sample
        append(self.path, asdict(sample))

    def measured(self, subject: Subject, schedule: str) -> Sample | None:
        """From the records, or else measured in this process."""
        if (subject.key, schedule) not in self.samples and (sample := subject.measure(schedule)):
            self.add(sample)
        return self.samples.get((subject.key, schedule))


@dataclass
class Tuner:
    """Searches and measures on the workers. Results keep the order of the subjects."""

    subjects: Sequence[Subject]
    records: Records
    workers: Workers
    progress: Progress = None

    def drawn(self, model: CostModel, count: int, seed: int) -> list[list[str]]:
        """For each subject, the empty schedule and then up to `count` others."""
        return self._search("sampling", partial(_drawn, model, count, seed))

    def picked(self, models: Sequence[CostModel]) -> list[list[str]]:
        """For each subject, the automatic schedule of each model."""
        return self._search("searching", partial(_picked, models))

    def measure(self, schedules: Sequence[Sequence[str]]) -> list[list[Sample]]:
        """The samples of each subject's schedules, without those that are refused."""
        known, pairs = self.records.samples, list(zip(self.subjects, schedules))
        wanted = {(x.key, text): (x, text) for x, texts in pairs for text in texts}
        jobs = [job for key, job in wanted.items() if key not in known]
        for _, sample in self._run("measuring", _measure, jobs, [x for x, _ in jobs]):
            if sample:
                self.records.add(sample)
        return [[known[x.key, t] for t in texts if (x.key, t) in known] for x, texts in pairs]

    def _search(self, doing: str, search: Callable[[Subject], list[str]]) -> list[list[str]]:
        found = dict(self._run(doing, search, self.subjects, self.subjects))
        return [found[position] for position in range(len(found))]

    def _run(
        self, doing: str, function: Callable[[T], R], jobs: Sequence[T], owners: Sequence[Subject]
    ) -> Iterator[tuple[int, R]]:
        show = self.progress or (lambda _: None)
        show(f"{doing}: 0 of {len(jobs)}")
        for done, (position, result) in enumerate(self.workers.run(function, jobs), 1):
            if isinstance(result, Lost):  # Training without it would give other weights.
                where, fix = Location(owners[position].name), "resume with fewer --jobs"
                raise NeuraError(f"a job is lost while {doing}: {result.reason}", where, fix)
            show(f"{doing}: {done} of {len(jobs)}")
            yield position, result


def _drawn(model: CostModel, count: int, seed: int, subject: Subject) -> list[str]:
    return [Schedule().text(), *subject.schedules(model, count, seed)]


def _picked(models: Sequence[CostModel], subject: Subject) -> list[str]:
    return [subject.automatic(model) for model in models]


def _measure(job: tuple[Subject, str]) -> Sample | None:
    return Subject.measure(*job)


def _numbers(values: list[Any], *counts: int) -> list[float]:
    if len(values) not in counts or not all(math.isfinite(x) for x in values):
        raise ValueError
    return list(map(float, values))


def _sample(record: dict[str, Any]) -> Sample:
    kernels = [
        KernelSample(
            _numbers(kernel["features"], len(FEATURES)),
            _numbers(kernel["plain"], len(TARGETS)),
            _numbers(kernel["real"], len(TARGETS), 0),
            _numbers(kernel["banks"], len(BANK_FEATURES), 0),
            _numbers([kernel["stalls"]], 1)[0],
        )
        for kernel in record["kernels"]
    ]
    parts = _numbers(record["parts"], len(PARTS), 0) if kernels else []
    return Sample(
        str(record["program"]), str(record["schedule"]), int(record["cycles"]), parts, kernels
    )


def _sample_of_version_1(record: dict[str, Any]) -> Sample:
    """It has no stalls, and its later features count as zero, as they do for its weights."""
    later = [0.0] * (len(FEATURES) - len(FIRST_FEATURES))
    kernels = [
        {**kernel, "features": [*kernel["features"], *later], "banks": [], "stalls": 0}
        for kernel in record["kernels"]
    ]
    return _sample({**record, "kernels": kernels})


def _migrate(path: Path) -> None:
    """Rewrites records of format version 1 in today's."""
    if has_header(path, _HEADER_1):
        samples = open_journal(path, _HEADER_1, "tuning records", _sample_of_version_1)
        lines = (f"{json.dumps(line)}\n" for line in (_HEADER, *map(asdict, samples)))
        write_bytes(path, "".join(lines).encode())


def exercises(first: int, count: int) -> Iterator[Subject]:
    for seed in range(first, first + count):
        program, spec = exercise(seed)
        yield Subject(f"exercise_{seed}.mlir", program, parse_architecture(spec, "array.yaml"))
