"""Runs a bundle again, and finds where the host's cycles and the arrays' stalls fall."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from neura.isa.bundle import Bundle
from neura.isa.host import Statement
from neura.sim.bus_scheduler import BusScheduler
from neura.sim.host_meter import HostPart
from neura.sim.limits import MAX_SPANS
from neura.sim.machine import Cycles, Execution, Machine
from neura.sim.memory import Array
from neura.sim.scheduler import ArrayState, PendingTransfer, Scheduler
from neura.sim.state import Word
from neura.sim.system_fabric import SystemFabric
from neura.sim.usage import BankConflict, Span, SpanKind


@dataclass(frozen=True)
class Profile:
    """What a run's totals leave out.

    `host` has each part's cycles, which add up to `cycles.host + cycles.access`. `iterations` has
    those of each of the host's loops.

    `conflicts` and `crowding` are by kernel. The second has the stalls in which transfers took the
    banks, by the name of their buffer.

    `spans` are the timeline with the host's waits, and `entries` say when the host came to each
    part. Both are complete up to the cycle `horizon`.
    """

    cycles: Cycles
    host: dict[HostPart, int]
    iterations: list[tuple[Statement, int]]
    conflicts: dict[str, list[BankConflict]]
    crowding: dict[str, Counter[str]]
    spans: list[Span]
    entries: list[tuple[int, HostPart]]
    horizon: int


def profile(
    bundle: Bundle, inputs: Sequence[Array], tasks: Sequence[str], max_cycles: int
) -> Profile:
    """`tasks` has the task of each statement of the host program's body."""
    return _Profiling(Machine(bundle, profiled=tasks), max_cycles).profile(inputs)


class _ProfilingScheduler(Scheduler):
    """Keeps the first spans, the host's waits among them, and the stalls from transfers."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.spans: list[Span] = []
        self.crowding: dict[str, Counter[str]] = defaultdict(Counter)
        self.first_dropped: int | None = None
        """The earliest start of a span that it had no room for."""

    def _span(self, kind: SpanKind, array: ArrayState, name: str, start: int, end: int) -> Span:
        if kind == "wait":  # For a load or a store, which is part of the host's own work here.
            return super()._span(kind, array, name, start, end)
        return self._kept(kind, array, name, start, end)

    def _kept(self, kind: SpanKind, array: ArrayState, name: str, start: int, end: int) -> Span:
        span = super()._span(kind, array, name, start, end)
        if len(self.spans) < MAX_SPANS:
            self.spans.append(span)
        elif self.first_dropped is None or start < self.first_dropped:
            self.first_dropped = start
        return span

    def _wait_until(self, time: int) -> None:
        if time > (now := self._state[Word.CLOCK]):
            self._kept("wait", self._arrays[0], "", now, time)
        super()._wait_until(time)

    def _arrive(self, pending: PendingTransfer, time: int) -> None:
        running = (end.launch.fabric for end in pending.path.ends if end.launch)
        before = {fabric: self._state[fabric.stalls] for fabric in running}
        super()._arrive(pending, time)
        for fabric, stalls in before.items():
            if lost := self._state[fabric.stalls] - stalls:
                self.crowding[fabric.kernel.name][pending.path.name] += lost


class _ProfilingBusScheduler(_ProfilingScheduler, BusScheduler):
    """A `BusScheduler` that keeps its spans."""


class _Profiling(Execution):
    """An execution that reads the meters when it has ended."""

    scheduler_type, bus_scheduler_type = _ProfilingScheduler, _ProfilingBusScheduler

    def profile(self, inputs: Sequence[Array]) -> Profile:
        cycles, meter, log = self.run(inputs).cycles, self.host.meter, self.machine.module.log
        assert meter is not None
        self.memory.release()
        spans, crowding = log.spans(self.state, self.span_rows), {}
        horizon = spans[-1].start if log.is_cut(self.state) else cycles.total
        if isinstance(self.scheduler, _ProfilingScheduler):
            spans += self.scheduler.spans
            crowding = dict(self.scheduler.crowding)
            if self.scheduler.first_dropped is not None:
                horizon = min(horizon, self.scheduler.first_dropped)
        spans = sorted((span for span in spans if span.start < horizon), key=lambda x: x.start)
        entries = [(x.start, meter.parts[int(x.name)]) for x in spans if x.kind == "host"]
        return Profile(
            cycles,
            meter.cycles(self.state),
            meter.iterations(self.state),
            {
                name: fabric.conflicts(self.state)
                for name, fabric in self.host.fabrics.items()
                if isinstance(fabric, SystemFabric)
            },
            crowding,
            [span for span in spans if span.end > span.start],
            [(0, meter.parts[0]), *entries],
            horizon,
        )
