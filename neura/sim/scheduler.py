"""One clock for the host, the arrays and their transfer engines.

Nothing runs ahead of the host. The engines' events happen in order of time, and a kernel is run up
to the time of whatever is about to touch its memory. No two kernels share a memory.
"""

import heapq
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Literal

from neura.arch.model import Architecture, Coord
from neura.arch.transfers import WORD_BYTES, link_cycles, position, route, transfer_cycles
from neura.isa.host import Statement
from neura.isa.locals import TRANSFERS
from neura.sim.faults import Fault, Site, explain
from neura.sim.layers import LayerLog, LayerUse
from neura.sim.limits import MAX_IN_FLIGHT
from neura.sim.local_memory import LocalMemory
from neura.sim.memory import Array, Memory, Refused
from neura.sim.state import Tally, Word
from neura.sim.system_fabric import SystemFabric
from neura.sim.system_host import SystemHost
from neura.sim.transfer import Channel, Transfer
from neura.sim.usage import ArrayUse, Span, SpanKind

_NEVER = 1 << 62
_END, _START = 0, 1
_STRETCH = 1 << 22
"""The cycles that a kernel runs between two looks for an interrupt."""

_CLOCK, _LIMIT, _WAITED = int(Word.CLOCK), int(Word.LIMIT), int(Word.WAITED_CYCLES)
_LAUNCHING = int(Word.LAUNCH_CYCLES), int(Tally.LAUNCH_CYCLES)
_CONFIGURING = int(Word.CONFIG_CYCLES), int(Tally.CONFIG_CYCLES)

Native = Callable[[str], Callable[[int], int]]

_Origin = tuple[int, list[int]]
"""The number of a statement's site, and the indices that its loops had."""


@dataclass(slots=True)
class _Launch:
    """A run of a kernel that has begun and not yet ended."""

    fabric: SystemFabric
    run: Callable[[], int]
    token: int
    origin: _Origin
    span: Span
    layer: LayerUse | None


@dataclass(slots=True)
class ArrayState:
    """What one array is doing: its kernel, its resident configurations and its transfers."""

    arch: Architecture
    use: ArrayUse
    memory: LocalMemory | None
    running: int
    launch: _Launch | None = None
    resident: dict[SystemFabric, None] = field(default_factory=dict)
    queue: deque["PendingTransfer"] = field(default_factory=deque)
    stalled_until: int = 0
    engine_free: int = 0


@dataclass(slots=True)
class TransferPath:
    """The path of one statement's transfers. `cycles` has the engine's and the links', by size.

    `array` has the local and does the work. `far` has the home, if that is a local too.
    """

    array: ArrayState
    far: ArrayState | None
    channel: Channel
    links: list[tuple[Coord, Coord]]
    name: str
    cycles: dict[int, tuple[int, int]] = field(default_factory=dict)
    ends: tuple[ArrayState, ...] = field(init=False)
    """The arrays whose engines and banks it takes."""

    def __post_init__(self) -> None:
        is_apart = self.far is not None and self.far is not self.array
        self.ends = (self.array, self.far) if self.far and is_apart else (self.array,)


@dataclass(slots=True)
class PendingTransfer:
    """One transfer, from its issue until its data has arrived."""

    path: TransferPath
    transfer: Transfer
    token: int
    origin: _Origin
    layer: LayerUse | None
    start: int = 0
    accesses: tuple[int, ...] = ()
    """Each end's count of bank accesses at the start."""


class Scheduler:
    """The discrete-event simulation of a system's launches and transfers, for one run.

    It serves the requests of a `SystemHost`. `native` gives the host's functions by name.
    """

    def __init__(
        self, host: SystemHost, state: Array, memory: Memory, native: Native, layers: LayerLog
    ) -> None:
        self._host, self._arch, self._memory, self._layers = host, host.arch, memory, layers
        self._runs: dict[str, Callable[[], int]] = {
            name: partial(native(fabric.finish), state.ctypes.data)
            for name, fabric in host.fabrics.items()
        }
        self._state, self._sites = state.data.cast("B").cast("q"), host.module.sites
        self._arrays = {
            n: ArrayState(
                host.arch.arrays[n], ArrayUse(n, position(host.arch, n)), host.memories.get(n), word
            )
            for n, word in host.running.items()
        }
        self._at_home = self._arrays[0] if host.arch.reaches_home(0) else None
        for local_memory in host.memories.values():
            self._state[local_memory.address] = memory.allocate(2 * local_memory.size)
        self._state[host.due] = _NEVER
        self._events: list[tuple[int, int, int, PendingTransfer]] = []
        self._in_flight: dict[int, ArrayState | PendingTransfer] = {}
        self._link_free: dict[tuple[Coord, Coord], int] = {}
        self._overhanging: dict[Hashable, Transfer] = {}
        self._tokens = self._site = 0
        self._handlers: dict[int, Callable[[], None] | None] = {}

    def _handler(self, statement: Statement, word: int) -> Callable[[], None] | None:
        if statement.op in TRANSFERS:
            rank = self._host.slot(statement.operands[0]).buffer.rank
            return partial(
                self._issue, self._path_of(statement), slice(word, word + 4 + 5 * rank), rank
            )
        if statement.op == "launch":
            fabric = self._host.fabrics[statement.name]
            assert isinstance(fabric, SystemFabric)
            return partial(self._launch, fabric, self._runs[statement.name])
        if statement.op == "catch_up":
            return partial(self._catch_up, self._arrays[word])
        return {"await": self._await, "end": self._end}.get(statement.op)

    def _path_of(self, statement: Statement) -> TransferPath:
        home, local = statement.operands[:2]
        assert isinstance(home, int) and isinstance(local, int)
        array, inward = self._arrays[self._host.arrays[local]], statement.op == "transfer_in"
        far = self._arrays[self._host.arrays[home]] if home in self._host.arrays else None
        blocks = self._block_of(array), self._block_of(far) if far else None
        channel = Channel(inward, self._host.slot(local).buffer, *blocks)
        stops = route(self._arch, array.use.array, far.use.array if far else 0)
        links = list(pairwise(stops if inward else stops[::-1]))
        return TransferPath(array, far, channel, links, statement.name or self._host.names[home])

    def _block_of(self, array: ArrayState) -> Array:
        assert array.memory is not None
        return self._memory.block(self._state[array.memory.address])[: 2 * array.memory.size]

    def serve(self, request: int, site: int) -> bool:
        """Whether the request was one for the scheduler."""
        if request not in self._handlers:
            self._handlers[request] = self._handler(*self._host.requests[request])
        if (handler := self._handlers[request]) is None:
            return False
        self._site = site
        handler()
        self._state[self._host.due] = self._events[0][0] if self._events else _NEVER
        return True

    def usage(self) -> dict[int, ArrayUse]:
        """Of the arrays that the bundle uses."""
        state, found = self._state, {n: replace(array.use) for n, array in self._arrays.items()}
        for n, memory in self._host.memories.items():
            found[n].bytes_in += state[memory.host_bytes_in]
            found[n].bytes_out += state[memory.host_bytes_out]
            found[n].peak_scratchpad_bytes = state[memory.peak]
        return found

    def _span(self, kind: SpanKind, array: ArrayState, name: str, start: int, end: int) -> Span:
        """The schedulers of a trace and of a profile also keep it."""
        return Span(kind, array.use.array, name, start, end)

    def _origin(self) -> _Origin:
        return self._site, [self._state[word] for word in self._sites[self._site].loops]

    def _fault(self, site: Site, origin: _Origin) -> Fault:
        """Names the iteration that started the work, since the host may have moved on."""
        state = self._state.tolist()
        state[Word.LAUNCH_SITE] = origin[0]
        for word, index in zip(self._sites[origin[0]].loops, origin[1]):
            state[word] = index
        return explain(site, self._sites, state, self.cause_beyond)

    def cause_beyond(self, address: int) -> str:
        """Names the index that a byte of a local stands for, from the transfer that marked it."""
        causes = (transfer.cause_at(address) for transfer in reversed(self._overhanging.values()))
        return next(filter(None, causes), "access out of bounds")

    def _refusal(self, origin: _Origin, cause: str, fix: str) -> Fault:
        return self._fault(replace(self._sites[origin[0]], message=cause, fix=fix), origin)

    def _check_limit(self, time: int) -> None:
        if time > self._state[_LIMIT]:
            raise self._fault(replace(self._sites[self._site], kind="limit"), self._origin())

    def _wait_until(self, time: int) -> None:
        if (waited := time - self._state[_CLOCK]) > 0:
            self._state[_CLOCK] = time
            self._state[_WAITED] += waited

    def _catch_up(self, array: ArrayState | None = None) -> None:
        now, events = self._state[_CLOCK], self._events
        while events and events[0][0] <= now:
            self._step()
        if array and array.launch:
            self._check_limit(now)
            self._advance(array, now)

    def _await(self) -> None:
        token = self._state[self._host.token]
        work = self._in_flight.get(token)
        if isinstance(work, ArrayState):
            self._finish(work)
        elif work:
            while token in self._in_flight:
                time = self._step()
            self._wait_until(time)

    def _end(self) -> None:
        for array in self._arrays.values():
            self._catch_up(array)
        for work in self._in_flight.values():
            launch = work.launch if isinstance(work, ArrayState) else None
            doing = "a kernel is running" if launch else "a transfer is in flight"
            started = launch or work
            assert not isinstance(started, ArrayState)
            cause = f"the host program ends while {doing}"
            raise self._refusal(started.origin, cause, "await its token before the end")

    def _launch(self, fabric: SystemFabric, run: Callable[[], int]) -> None:
        array = self._arrays[fabric.kernel.array]
        self._finish(array)
        if fabric not in array.resident:
            self._configure(fabric, fabric.configuration_cycles)
            room = array.arch.ctrl_mem_items - fabric.kernel.ii
            while array.resident and sum(other.kernel.ii for other in array.resident) > room:
                del array.resident[next(iter(array.resident))]
        array.resident.pop(fabric, None)  # The latest used goes last, and so is evicted last.
        array.resident[fabric] = None
        self._spend("launch", fabric, fabric.starting_cycles)
        self._begin(fabric, run)

    def _begin(self, fabric: SystemFabric, run: Callable[[], int], delay: int = 0) -> None:
        """Starts the kernel on its idle array, `delay` cycles from now."""
        state, name, array = self._state, fabric.kernel.name, self._arrays[fabric.kernel.array]
        self._catch_up()
        state[fabric.started] = now = state[_CLOCK] + delay
        self._tokens = state[fabric.last_launch] = token = self._tokens + 1
        state[fabric.stalls] = max(array.stalled_until - now, 0)
        state[fabric.ended], state[array.running] = 0, 1
        array.use.launches += 1
        span = self._span("kernel", array, name, now, now)
        array.launch = _Launch(fabric, run, token, self._origin(), span, self._layers.current)
        self._in_flight[token] = array

    def _configure(self, fabric: SystemFabric, cycles: int) -> None:
        self._state[fabric.tally + Tally.CONFIGURATIONS] += 1
        self._spend("config", fabric, cycles)

    def _spend(self, kind: Literal["config", "launch"], fabric: SystemFabric, cycles: int) -> None:
        state, kernel = self._state, fabric.kernel
        now, (total, own) = state[_CLOCK], _CONFIGURING if kind == "config" else _LAUNCHING
        self._span(kind, self._arrays[kernel.array], kernel.name, now, now + cycles)
        state[_CLOCK] = now + cycles
        state[total] += cycles
        state[fabric.tally + own] += cycles

    def _finish(self, array: ArrayState) -> None:
        """Blocks the host until the array is idle."""
        if array.launch:
            self._wait_until(self._run_out(array))

    def _run_out(self, array: ArrayState) -> int:
        """Runs the array's kernel to its end, and returns when that is; 0 if it has none."""
        if (launch := array.launch) is None:
            return 0
        while True:
            limit, event = self._state[_LIMIT], self._events[0][0] if self._events else _NEVER
            self._advance(array, min(event, limit))
            if array.launch is None:
                break
            if event > limit:
                raise self._fault(launch.fabric.site, launch.origin)
            self._step()
        return launch.span.end

    def _advance(self, array: ArrayState, time: int) -> None:
        """Runs the cycles of the array's kernel that come before `time`."""
        if (launch := array.launch) is None:
            return
        state, fabric, start = self._state, launch.fabric, launch.span.start
        while not state[fabric.ended]:
            wanted, most = time - start - state[fabric.stalls], state[fabric.cycle] + _STRETCH
            state[fabric.budget] = min(wanted, most)
            if site := launch.run():
                state[Word.STARTED] = start + state[fabric.stalls]
                raise self._fault(self._sites[site], launch.origin)
            if wanted <= most:
                break
            self._check_limit(time)
        busy = state[fabric.cycle] + state[fabric.stalls]
        if state[fabric.ended] and start + busy <= time:
            launch.span.end = start + busy
            array.use.busy_cycles += busy
            if stalls := state[fabric.stalls]:
                launch.span.stalls = stalls
                array.use.stall_cycles += stalls
                state[fabric.tally + Tally.STALL_CYCLES] += stalls
            if launch.layer and launch.layer is not self._layers.current:
                self._layers.outlasted(launch.layer, fabric.kernel.name, start + busy)
            array.launch, state[array.running] = None, 0
            del self._in_flight[launch.token]

    def _issue(self, path: TransferPath, at: slice, rank: int) -> None:
        if pending := self._prepare(path, at, rank):
            path.array.queue.append(pending)
            if len(path.array.queue) == 1:
                heapq.heappush(self._events, (self._state[_CLOCK], _START, pending.token, pending))
        # Even one that moves nothing is done only when those before it are.
        token = path.array.queue[-1].token if path.array.queue else self._tokens
        self._state[self._host.token] = token

    def _prepare(self, path: TransferPath, at: slice, rank: int) -> PendingTransfer | None:
        """The transfer that the words `at` describe, unless a size of it is 0 or less."""
        self._tokens = token = self._tokens + 1
        words = self._state[at].tolist()
        if rank and min(words[-2 * rank : -rank]) <= 0:
            return None
        self._catch_up()
        try:
            transfer = Transfer(path.channel, self._memory, words)
            pending = PendingTransfer(path, transfer, token, self._origin(), self._layers.current)
        except Refused as refusal:
            raise self._refusal(self._origin(), *refusal.args) from None
        if len(self._in_flight) >= MAX_IN_FLIGHT:
            cause = f"more than {MAX_IN_FLIGHT:,} transfers are in flight"
            raise self._refusal(pending.origin, cause, "await some before issuing more")
        self._in_flight[token] = pending
        return pending

    def _step(self) -> int:
        """Handles the engines' next event, and returns its time."""
        time, phase, token, pending = heapq.heappop(self._events)
        self._check_limit(time)
        if phase == _START:
            free = max(end.engine_free for end in pending.path.ends)
            for link in pending.path.links:
                free = max(free, self._link_free.get(link, 0))
            if free > time:
                heapq.heappush(self._events, (free, _START, token, pending))
                return time
        self._advance_users(pending.path, time)
        if phase == _START:
            self._start(pending, time)
        else:
            self._arrive(pending, time)
        return time

    def _advance_users(self, path: TransferPath, time: int) -> None:
        """Runs the kernels that reach the two memories of a transfer."""
        self._advance(path.array, time)
        if other := path.far or self._at_home:
            self._advance(other, time)

    def _depart(self, pending: PendingTransfer) -> None:
        """Reads the transfer's source."""
        try:
            pending.transfer.read()
        except Refused as refusal:
            raise self._refusal(pending.origin, *refusal.args) from None
        if pending.layer:
            pending.layer.bytes_moved += pending.transfer.bytes
        if pending.path.far:
            pending.path.array.use.direct_bytes += pending.transfer.bytes
        elif pending.path.channel.inward:
            pending.path.array.use.bytes_in += pending.transfer.bytes
        else:
            pending.path.array.use.bytes_out += pending.transfer.bytes

    def _record(self, path: TransferPath, start: int, end: int) -> None:
        """Notes cycles in which an engine works."""
        path.array.use.transfer_cycles += end - start
        kind: SpanKind = "transfer_in" if path.channel.inward else "transfer_out"
        self._span(kind, path.array, path.name, start, end)

    def _land(self, pending: PendingTransfer) -> None:
        """Writes the transfer's target."""
        pending.transfer.write()
        if pending.path.channel.inward and (key := pending.transfer.overhang):
            self._overhanging.pop(key, None)  # The latest goes last.
            self._overhanging[key] = pending.transfer
        del self._in_flight[pending.token]

    def _start(self, pending: PendingTransfer, time: int) -> None:
        path, array, size = pending.path, pending.path.array, pending.transfer.bytes
        self._depart(pending)
        if size not in path.cycles:
            other = path.far.use.array if path.far else None
            engine = transfer_cycles(self._arch, array.use.array, size, other)
            path.cycles[size] = int(engine), int(link_cycles(self._arch, size))
        cycles, on_links = path.cycles[size]
        for link in path.links:
            self._link_free[link] = time + on_links
        for end in path.ends:
            end.engine_free = time + cycles
        pending.start, pending.accesses = time, tuple(map(self._bank_accesses, path.ends))
        self._record(path, time, time + cycles)
        heapq.heappush(self._events, (time + cycles, _END, pending.token, pending))

    def _arrive(self, pending: PendingTransfer, time: int) -> None:
        array = pending.path.array
        self._land(pending)
        array.queue.popleft()
        if array.queue:
            heapq.heappush(self._events, (time, _START, array.queue[0].token, array.queue[0]))
        words = -(-pending.transfer.bytes // WORD_BYTES) * (2 if pending.path.far is array else 1)
        for end, before in zip(pending.path.ends, pending.accesses):
            accesses = self._bank_accesses(end) - before + words
            self._crowd(end, accesses, time - pending.start, time)

    def _bank_accesses(self, array: ArrayState) -> int:
        assert array.memory is not None
        return self._state[array.memory.accesses]

    def _crowd(self, array: ArrayState, accesses: int, cycles: int, time: int) -> None:
        """Stalls the array if its banks could not serve so many accesses in so many cycles."""
        assert array.memory is not None
        stall = -(-accesses // array.memory.banks) - cycles if array.memory.banks else 0
        if stall > 0 and array.launch:
            self._state[array.launch.fabric.stalls] += stall
        elif stall > 0:
            array.stalled_until = max(array.stalled_until, time) + stall
