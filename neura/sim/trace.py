"""Runs a bundle again, and keeps all that happens in a window of its cycles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neura.errors import NeuraError, UsageError
from neura.isa.bundle import Bundle
from neura.isa.kernel import Kernel
from neura.sim.bus_scheduler import BusScheduler
from neura.sim.faults import Fault
from neura.sim.limits import DEFAULT_MAX_CYCLES, MAX_WINDOW
from neura.sim.machine import Execution, Machine
from neura.sim.memory import Array
from neura.sim.probe import ITERATION, OPERANDS, RESULT, TIME, Probe
from neura.sim.scheduler import ArrayState, Scheduler
from neura.sim.state import Word
from neura.sim.usage import Span, SpanKind
from neura.sim.wiring import Step


class Event(NamedTuple):
    """One run of a step. Its values are words."""

    kernel: Kernel
    step: Step
    iteration: int
    result: int
    operands: Sequence[int]


class _Rows(NamedTuple):
    """The probe's rows for some of a kernel's steps, each after the number of its step."""

    kernel: Kernel
    steps: Sequence[Step]
    rows: Array


@dataclass(frozen=True)
class Trace:
    """All that happened in a window of a run's cycles.

    `cycles` is the window, less any part after the run stops.

    `beats` has the array and the cycle wherever a kernel moved on, with its count of own cycles; a
    running kernel is stalled in the others. `fault` is what stopped the run within the window.
    """

    cycles: range
    spans: list[Span]
    beats: dict[tuple[int, int], int]
    fault: NeuraError | None
    _rows: dict[int, list[_Rows]]

    def events(self, cycle: int) -> Iterator[Event]:
        for kernel, steps, rows in self._rows.get(cycle, ()):
            for n, *row in rows.tolist():
                yield Event(kernel, steps[n], row[ITERATION], row[RESULT], row[OPERANDS:])

    def earlier_events(self) -> Iterator[Event]:
        """The last run of each step before the window, oldest first."""
        for cycle in sorted(cycle for cycle in self._rows if cycle < self.cycles.start):
            yield from self.events(cycle)


class Tracer:
    """Traces one run, on arguments that `check_inputs` has passed."""

    def __init__(
        self, bundle: Bundle, inputs: Sequence[Array], max_cycles: int = DEFAULT_MAX_CYCLES
    ) -> None:
        self._machine = Machine(bundle, traced=True)
        self._inputs, self._max_cycles = inputs, max_cycles

    def length(self) -> int:
        """The cycles up to the end of the run, or through the one in which it faults."""
        beyond = range(self._max_cycles, self._max_cycles)
        return _Recording(self._machine, self._max_cycles, beyond).play(self._inputs)[0]

    def record(self, window: range) -> Trace:
        if len(window) > MAX_WINDOW:
            raise UsageError(f"a window has at most {MAX_WINDOW:,} cycles")
        # The limit also counts the trips of host loops that cost nothing.
        may_stop = self._machine.bundle.arch.costs.host_iteration and window.stop < self._max_cycles
        recording = _Recording(self._machine, window.stop if may_stop else self._max_cycles, window)
        end, fault = recording.play(self._inputs)
        if end > window.stop or (may_stop and _is_limit(fault)):
            fault = None
        return recording.trace(min(end, window.stop), fault)


def _is_limit(error: NeuraError | None) -> bool:
    return isinstance(error, Fault) and error.kind == "limit"


def _meets(span: Span, window: range) -> bool:
    return max(span.start, window.start) < min(span.end, window.stop)


class _WindowScheduler(Scheduler):
    """Keeps the spans that reach into the window, the host's waits among them."""

    window = range(0)
    latest = 0
    """The time of the last event of an engine."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.spans: list[Span] = []
        self._kernels: dict[int, Span] = {}

    def _span(self, kind: SpanKind, array: ArrayState, name: str, start: int, end: int) -> Span:
        span = super()._span(kind, array, name, start, end)
        # A kernel's end is known only later: at the latest when the array starts the next.
        whole = self._kernels.pop(span.array, None) if kind == "kernel" else span
        if kind == "kernel":
            self._kernels[span.array] = span
        if whole and _meets(whole, self.window):
            self.spans.append(whole)
        return span

    def _wait_until(self, time: int) -> None:
        self._span("wait", self._arrays[0], "", self._state[Word.CLOCK], time)
        super()._wait_until(time)

    def _step(self) -> int:
        self.latest = self._events[0][0]
        return super()._step()

    def settle(self, end: int, broken: str | None) -> None:
        """Brings all that lags behind the host up to `end`, but for the kernel that faulted."""
        for array in self._arrays.values():
            if array.launch and array.launch.span.name == broken:
                array.launch.span.end, array.launch = end, None
        with suppress(Fault):
            while self._events and self._events[0][0] < end:
                self._step()
        for array in self._arrays.values():
            with suppress(Fault):
                self._advance(array, end)
            if array.launch:
                array.launch.span.end = end
        self.spans += (span for span in self._kernels.values() if _meets(span, self.window))


class _WindowBusScheduler(_WindowScheduler, BusScheduler):
    """A `BusScheduler` that keeps the spans that reach into the window."""


class _Recording(Execution):
    """An execution that collects what the probes note during the window."""

    scheduler_type, bus_scheduler_type = _WindowScheduler, _WindowBusScheduler

    def __init__(self, machine: Machine, limit: int, window: range) -> None:
        super().__init__(machine, limit)
        self._window, self._limit, log = window, limit, machine.module.log
        self.state[[log.first, log.last]] = window.start, window.stop
        self._fabrics = list(self.host.fabrics.values())
        self._seen = [0] * len(self._fabrics)
        self._rows: dict[int, list[_Rows]] = defaultdict(list)
        self._beats: dict[tuple[int, int], int] = {}
        self._broken: str | None = None
        if isinstance(self.scheduler, _WindowScheduler):
            self.scheduler.window = window

    def _probe(self, number: int) -> Probe:
        probe = self._fabrics[number].probe
        assert probe is not None
        return probe

    def _serve(self, request: int, site: int) -> int:
        if request >= 0:
            return super()._serve(request, site)
        number = ~request  # A probe asks with the complement of its kernel's number.
        fabric, probe = self._fabrics[number], self._probe(number)
        self._collect(number)
        if (now := int(self.state[probe.now])) in self._window:
            self._beats[fabric.kernel.array, now] = int(self.state[fabric.cycle])
        else:
            self.state[probe.done] = 1
        return 0

    def _collect(self, number: int) -> None:
        """Keeps the rows that the kernel has written since the last look."""
        probe, kernel = self._probe(number), self._fabrics[number].kernel
        rows = self.state[probe.words].view(np.uint64).reshape(-1, probe.width)
        times = rows[:, TIME]
        for time in np.unique(times[times > self._seen[number]]).tolist():
            self._seen[number] = time
            if time <= self._window.stop:
                steps = np.flatnonzero(times == time)
                found = np.column_stack((steps.astype(np.uint64), rows[steps]))
                self._rows[time - 1].append(_Rows(kernel, probe.steps, found))

    def play(self, inputs: Sequence[Array]) -> tuple[int, NeuraError | None]:
        """Runs, and gives the cycles that passed and any fault."""
        try:
            return self.run(inputs).cycles.total, None
        except NeuraError as error:
            if _is_limit(error):
                return self._limit, error
            time = int(self.state[Word.CLOCK])
            if isinstance(error, Fault) and error.kernel:
                self._broken = error.kernel
                time = int(self.state[self._probe(list(self.host.fabrics).index(error.kernel)).now])
            elif isinstance(self.scheduler, _WindowScheduler):
                time = max(time, self.scheduler.latest)
            return time + 1, error

    def trace(self, end: int, fault: NeuraError | None) -> Trace:
        state, spans = self.state, self.machine.module.log.spans(self.state, self.span_rows)
        if isinstance(self.scheduler, _WindowScheduler):
            self.scheduler.settle(end, self._broken)
            spans += self.scheduler.spans
        elif state[Word.RUNNING]:
            running = max(self._fabrics, key=lambda fabric: int(state[fabric.last_launch]))
            spans.append(Span("kernel", 0, running.kernel.name, int(state[Word.STARTED]), end))
        # A host that is behind the end was blocked, unless it is what faulted.
        host_end = end if fault is None or _is_limit(fault) else end - 1
        if self._broken or state[Word.CLOCK] < host_end:
            spans.append(Span("wait", 0, "", int(state[Word.CLOCK]), end))
        for number in range(len(self._fabrics)):
            self._collect(number)
        cycles = range(self._window.start, max(end, self._window.start))
        spans = sorted((span for span in spans if _meets(span, cycles)), key=lambda x: x.start)
        return Trace(cycles, spans, self._beats, fault, dict(self._rows))
