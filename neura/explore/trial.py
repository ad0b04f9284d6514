"""One program on one design: compiled, run and checked."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

from neura.api import Mismatch, compile_program
from neura.arch.reader import parse_architecture
from neura.errors import Location, NeuraError
from neura.files import Preprocessing, read_text
from neura.frontend.context import make_context
from neura.frontend.parser import mlir_name, parse_program, portable_source
from neura.passes.generate_code import reference_bundle
from neura.passes.schedule_tasks import ScheduleTasks, ScheduleTasksAsGiven
from neura.physical.energy import count_events
from neura.schedule.reader import MAX_BYTES, parse_schedule
from neura.sim.faults import Fault
from neura.sim.inputs import check_inputs, read_arrays
from neura.sim.memory import Array
from neura.workers.pool import release

Status = Literal["ok", "invalid", "excluded", "failed", "limit", "crashed", "wrong"]

COUNTS = (
    *("total_cycles", "fabric_cycles", "host_cycles", "launch_cycles", "config_cycles"),
    *("transfer_cycles", "stall_cycles", "launches"),
)
WAITS = ("access_cycles", "wait_cycles")


@dataclass(frozen=True)
class Outcome:
    """How a trial ended.

    Only a run that is `ok` has figures: those that `COUNTS` names.
    """

    status: Status
    reason: str = ""
    figures: tuple[int, ...] = ()
    iis: tuple[int, ...] = ()
    waits: tuple[int, ...] = ()
    """Those that `WAITS` names. A record may lack them."""
    events: Mapping[str, int] = field(default_factory=dict, hash=False)
    """What its energy is worked out from. A record may lack them too."""

    @staticmethod
    def from_json(record: Mapping[str, Any]) -> "Outcome":
        status, figures = record["status"], tuple(map(int, record["figures"]))
        expected = len(COUNTS) if status == "ok" else 0
        if status not in get_args(Status) or len(figures) != expected:
            raise ValueError(status)
        iis, waits = tuple(map(int, record["iis"])), tuple(map(int, record.get("waits", ())))
        if len(waits) not in (0, len(WAITS)):
            raise ValueError(waits)
        events = {str(event): int(n) for event, n in dict(record.get("events", {})).items()}
        return Outcome(status, str(record["reason"]), figures, iis, waits, events)


@dataclass(frozen=True)
class Workload:
    """A program and all that its runs depend on but the design. `text` is MLIR, even for C."""

    name: str
    text: str
    entry: str | None
    inputs: Mapping[str, Array] | None
    schedule: str
    schedule_text: str | None
    max_cycles: int

    def schedule_pass(self) -> ScheduleTasks:
        if self.schedule_text is None:
            return ScheduleTasks(self.schedule)
        return ScheduleTasksAsGiven(
            "given", given=parse_schedule(self.schedule_text, self.schedule)
        )

    @cached_property
    def digest(self) -> str:
        options = (self.entry, self.schedule, self.schedule_text, self.max_cycles)
        digest = hashlib.sha256(ascii((release(), self.name, self.text, options)).encode())
        for name, array in sorted((self.inputs or {}).items()):
            digest.update(ascii((name, array.shape, array.dtype.str)).encode() + array.tobytes())
        return digest.hexdigest()


def load_workload(
    path: str,
    entry: str | None,
    inputs: str | None,
    schedule: str,
    max_cycles: int,
    preprocessing: Preprocessing = Preprocessing(),
) -> Workload:
    """Refuses what would fail on every design."""
    ctx = make_context(parse_architecture("", "array.yaml"))
    text, name = portable_source(ctx, path, entry, preprocessing)
    module = parse_program(ctx, text, mlir_name(name), entry)
    host = reference_bundle(ctx, module, entry).host
    arrays = None
    if inputs:
        arrays = read_arrays(inputs)
        check_inputs(host, arrays, Location(inputs))
    directives = None if schedule in ("none", "auto") else read_text(schedule, MAX_BYTES)
    workload = Workload(name, text, entry, arrays, schedule, directives, max_cycles)
    workload.schedule_pass()
    return workload


@dataclass(frozen=True)
class Trial:
    """One workload on one design, for a worker to compile, run and check."""

    workload: Workload
    spec: str

    @cached_property
    def key(self) -> str:
        """Trials with the same key have the same outcome."""
        return hashlib.sha256(f"{self.workload.digest}{self.spec}".encode()).hexdigest()[:32]

    def run(self) -> Outcome:
        try:
            return self._run()
        except NeuraError as error:
            where, cause = error.diagnostic.where, error.diagnostic.cause
            reason = f"{where}: {cause}" if where else cause
            if isinstance(error, Fault) and error.kind == "limit":
                return Outcome("limit", reason)
            return Outcome("wrong" if isinstance(error, Mismatch) else "failed", reason)
        except MemoryError:
            return Outcome("crashed", "out of memory")
        except Exception as error:
            return Outcome("crashed", f"a bug in Neura: {type(error).__name__}: {error}")

    def _run(self) -> Outcome:
        work, arch = self.workload, parse_architecture(self.spec, "array.yaml")
        name = mlir_name(work.name)
        compiled = compile_program(name, arch, work.entry, work.text, work.schedule_pass())
        verdict = compiled.check(work.inputs, work.max_cycles)
        if verdict.differences:
            return Outcome("wrong", "; ".join(verdict.differences))
        run, cycles = verdict.run, verdict.run.cycles
        parts = (cycles.fabric, cycles.host, cycles.launch, cycles.config, cycles.transfer)
        figures = tuple(map(int, (cycles.total, *parts, run.stall_cycles, run.launches)))
        iis = tuple(kernel.ii for kernel in compiled.bundle.kernels.values())
        on_host = [f"{x.where}: {x.cause}" for x in compiled.diagnostics if x.severity == "remark"]
        waits, events = (cycles.access, cycles.wait), count_events(compiled.bundle, run)
        return Outcome("ok", "; ".join(on_host), figures, iis, waits, events)
