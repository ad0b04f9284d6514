"""The clock of an architecture that gives its buses' widths. It keeps the circuit's time exactly.

The host does what the driver does: it writes registers, and learns that work is done by polling.
The engines share one data port, and take only the banks that the kernel leaves them.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from neura.arch.transfers import WORD_BYTES
from neura.encoding import costs
from neura.encoding.descriptors import Descriptor, lanes_of
from neura.encoding.registers import QUEUE_DEPTH
from neura.isa.host import Statement
from neura.sim.bus_host import BusHost
from neura.sim.direct_steps import DirectSteps
from neura.sim.layers import LayerLog
from neura.sim.local_memory import BankLog
from neura.sim.memory import Array, Memory
from neura.sim.scheduler import ArrayState, Native, PendingTransfer, Scheduler, TransferPath
from neura.sim.state import Word
from neura.sim.system_fabric import SystemFabric
from neura.sim.walker import Walk


@dataclass(slots=True)
class _Driver:
    """What the driver knows of one array. `done_at` has the ends that it has not yet seen."""

    launches: int = 0
    running: str | None = None
    resident: list[str] = field(default_factory=list)
    issued: int = 0
    seen_done: int = 0
    done_at: deque[int] = field(default_factory=deque)


@dataclass(slots=True)
class _Queued:
    """A descriptor that its engine can begin in cycle `ready`.

    The first of a transfer reads its data, and the last writes it. A transfer with nothing to move
    has None in place of a descriptor.
    """

    pending: PendingTransfer
    descriptor: Descriptor | None
    ready: int
    is_first: bool
    is_last: bool


@dataclass(slots=True)
class _Moving:
    """The descriptor that has the data port.

    After its `steps` it takes `tail` more cycles.
    """

    queued: _Queued
    start: int
    steps: Walk | DirectSteps
    tail: int


class BusScheduler(Scheduler):
    """A scheduler that also times the driver and the buses, to the cycle, as the circuit does."""

    def __init__(
        self, host: BusHost, state: Array, memory: Memory, native: Native, layers: LayerLog
    ) -> None:
        self._configurations, self._driving = host.configurations, host.driving
        super().__init__(host, state, memory, native, layers)
        self._walks: dict[int, list[Walk]] = {}
        """Two for each array, since it may be both ends of a direct transfer."""
        for array, name in host.walkers.items():
            base = self._state[host.memories[array].address]
            self._walks[array] = [Walk(native(name), base, state.ctypes.data) for _ in range(2)]
        self._engines = {
            array: (
                lanes_of(host.arch, array),
                costs.memory_latency(host.arch) + costs.link_latency(host.arch, array),
            )
            for array in host.walkers
        }
        """The lanes and the latency of each."""
        self._drivers = {number: _Driver() for number in self._arrays}
        self._queues: dict[int, deque[_Queued]] = defaultdict(deque)
        self._moving: _Moving | None = None

    def _handler(self, statement: Statement, word: int) -> Callable[[], None] | None:
        if statement.op == "access":
            return partial(self._access, word)
        if statement.op == "launch":
            fabric = self._host.fabrics[statement.name]
            assert isinstance(fabric, SystemFabric)
            return partial(self._drive, statement.name, fabric, *self._driving[statement.name])
        return super()._handler(statement, word)

    # The driver.

    def _token(self, array: int, is_launch: bool, number: int) -> int:
        """Launches take the odd multiples of the number of arrays, and transfers the even ones."""
        multiple = 2 * number + 1 if is_launch else 2 * number
        return multiple * len(self._arch.arrays) + array

    def _await(self) -> None:
        rest, array = divmod(self._state[self._host.token], len(self._arch.arrays))
        number, is_launch = divmod(rest, 2)
        if array not in self._drivers:
            return
        if not is_launch:
            self._await_transfer(array, min(number, self._drivers[array].issued))
        elif number == self._drivers[array].launches:
            self._await_kernel(array)

    def _await_kernel(self, array: int) -> None:
        if self._drivers[array].running is not None:
            self._poll_until(self._run_out(self._arrays[array]))
            self._drivers[array].running = None

    def _await_transfer(self, array: int, number: int) -> None:
        driver = self._drivers[array]
        if number <= driver.seen_done:
            return
        while driver.seen_done + len(driver.done_at) < number:
            self._step()
        ends = [driver.done_at.popleft() for _ in range(number - driver.seen_done)]
        driver.seen_done = number
        self._poll_until(ends[-1])

    def _poll_until(self, ready: int) -> None:
        self._wait_until(costs.polling_end(self._state[Word.CLOCK], ready))

    def _end(self) -> None:
        super()._end()
        for array, driver in self._drivers.items():
            self._await_kernel(array)
            self._await_transfer(array, driver.issued)

    def _drive(self, name: str, fabric: SystemFabric, loading: int, starting: int) -> None:
        """Launches a kernel. It is loaded beside the running one, unless it would overwrite it."""
        number, configurations = fabric.kernel.array, self._configurations
        driver = self._drivers[number]
        if name not in driver.resident:
            overwrites = configurations[name].overwrites
            if driver.running is not None and overwrites(configurations[driver.running]):
                self._await_kernel(number)
            self._configure(fabric, loading)
            kept = [other for other in driver.resident if not overwrites(configurations[other])]
            driver.resident = [*kept, name]
        self._await_kernel(number)
        self._spend("launch", fabric, starting)
        driver.running, driver.launches = name, driver.launches + 1
        self._begin(fabric, self._runs[name], costs.POSTED_CYCLES)
        self._state[fabric.last_launch] = self._token(number, True, driver.launches)

    def _issue(self, path: TransferPath, at: slice, rank: int) -> None:
        array, state = path.array.use.array, self._state
        driver, queue = self._drivers[array], self._queues[array]
        if pending := self._prepare(path, at, rank):
            descriptors = list(pending.transfer.descriptors())
            if not descriptors:
                queue.append(_Queued(pending, None, 0, True, True))
                self._drop_empty(queue)
            for position, descriptor in enumerate(descriptors, 1):
                self._await_transfer(array, driver.issued + 1 - QUEUE_DEPTH)
                state[Word.CLOCK] += costs.issue_cycles(len(descriptor.dimensions))
                ready = state[Word.CLOCK] + costs.POSTED_CYCLES
                is_last = position == len(descriptors)
                queue.append(_Queued(pending, descriptor, ready, position == 1, is_last))
                driver.issued += 1
                if not self._events:
                    self._expect(ready, pending)
        state[self._host.token] = self._token(array, False, driver.issued)

    def _access(self, word: int) -> None:
        """Each piece takes a write of its address, and then waits for a bank like any other."""
        number, address, size = self._state[word : word + 3]
        array, began = self._arrays[number], self._state[Word.CLOCK]
        assert array.memory is not None
        now, log = began, array.memory.log
        for piece in range(address, address + size, WORD_BYTES):
            now += 2 * costs.WRITE_CYCLES
            while log and self._is_taken(array, log, now, log.bank_of(piece)):
                now += 1
            if log:
                log.take(self._state, now, log.bank_of(piece))
            now += costs.READ_CYCLES
        self._span("wait", self._arrays[0], "", began, now)
        self._state[Word.CLOCK] = now
        self._state[Word.ACCESS_CYCLES] += now - began

    def _is_taken(self, array: ArrayState, log: BankLog, time: int, bank: int) -> bool:
        while self._events and self._events[0][0] <= time:
            self._step()
        self._advance(array, time + 1)
        return log.is_taken(self._state, time, bank)

    # The engines. Since they share the port, there is at most one event.

    def _expect(self, time: int, pending: PendingTransfer) -> None:
        self._events[:] = [(time, 0, 0, pending)]

    def _step(self) -> int:
        time = self._events.pop()[0]
        self._check_limit(time)
        if self._moving is None:
            heads = (queue[0] for _, queue in sorted(self._queues.items()) if queue)
            self._moving = self._take_port(next(head for head in heads if head.ready <= time), time)
        self._proceed(self._moving, time)
        return time

    def _take_port(self, queued: _Queued, time: int) -> _Moving:
        path, descriptor = queued.pending.path, queued.descriptor
        assert descriptor is not None
        self._advance_users(path, time)
        if queued.is_first:
            self._depart(queued.pending)
        walk = self._walks[path.array.use.array][0]
        if path.far:
            walks = self._walks[path.far.use.array][1], walk
            return _Moving(queued, time, DirectSteps(self._arch, path, descriptor, walks, time), 0)
        lanes, latency = self._engines[path.array.use.array]
        # Data that comes in waits for the memory before its steps, and data that goes out after.
        before = latency if path.channel.inward else 1
        walk.begin(descriptor, lanes, time + before)
        return _Moving(queued, time, walk, latency - before)

    def _proceed(self, moving: _Moving, time: int) -> None:
        """Carries out the cycles before `time`, whose accesses by the kernel are known by now."""
        pending, steps = moving.queued.pending, moving.steps
        self._advance_users(pending.path, time)
        if left := steps.proceed(time):
            self._expect(steps.now + min(left, BankLog.SPAN), pending)
        elif steps.now + moving.tail > time:
            self._expect(steps.now + moving.tail, pending)
        else:
            self._release_port(moving, time)

    def _release_port(self, moving: _Moving, time: int) -> None:
        pending = moving.queued.pending
        array = pending.path.array.use.array
        self._record(pending.path, moving.start, time)
        if moving.queued.is_last:
            self._land(pending)
        self._drivers[array].done_at.append(time)
        self._moving = None
        self._queues[array].popleft()
        self._drop_empty(self._queues[array])
        if heads := [queue[0] for queue in self._queues.values() if queue]:
            first = min(heads, key=lambda head: head.ready)
            self._expect(max(first.ready, time), first.pending)

    def _drop_empty(self, queue: deque[_Queued]) -> None:
        while queue and queue[0].descriptor is None:
            pending = queue.popleft().pending
            self._depart(pending)
            self._land(pending)
