"""The plain Python model of a system: every array and engine moves on by one cycle at a time."""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

from benchmarks.stepper import Buffer, Stepper, kernel_cycles, to_index
from neura.arch.transfers import link_cycles, route, transfer_cycles
from neura.isa.bundle import Bundle
from neura.isa.host import Statement
from neura.isa.kernel import Kernel
from neura.isa.types import Constant, byte_size


@dataclass
class Engine:
    """One array. `use` has the figures of its report."""

    number: int
    banks: int
    memory: dict[int, int] = field(default_factory=dict)
    touched: list[int] = field(default_factory=list)
    use: Counter[str] = field(default_factory=Counter)
    resident: list[Kernel] = field(default_factory=list)
    queue: list["Move"] = field(default_factory=list)
    kernel: Generator[None, None, list[int]] | None = None
    token: int = 0
    """That of the kernel, until its last stall is over."""
    stall: int = 0
    accesses: int = 0
    engine_free: int = 0


@dataclass
class Local:
    """Elements in an array's memory. Reading a byte that it does not hold is a KeyError."""

    array: Engine
    address: int
    size: int

    def _bytes(self, position: int) -> range:
        found = range(
            self.address + position * self.size, self.address + (position + 1) * self.size
        )
        self.array.touched += {byte // 4 for byte in found}
        return found

    def __getitem__(self, position: int) -> int:
        return int.from_bytes([self.array.memory[at] for at in self._bytes(position)], "little")

    def get(self, position: int) -> int | None:
        """None for an element that it does not hold."""
        return (
            self[position] if all(at in self.array.memory for at in self._bytes(position)) else None
        )

    def __setitem__(self, position: int, word: int | None) -> None:
        if word is None:
            for at in self._bytes(position):
                self.array.memory.pop(at, None)
        else:
            self.array.memory.update(zip(self._bytes(position), word.to_bytes(self.size, "little")))


@dataclass
class Move:
    """`places` has the source's and the target's position of each element."""

    token: int
    array: Engine
    far: Engine | None
    inward: bool
    source: Any
    target: Any
    places: list[tuple[int, int]]
    bytes: int
    data: list[int | None] = field(default_factory=list)
    window: range | None = None
    accesses: dict[int, int] = field(default_factory=dict)

    @property
    def ends(self) -> list[Engine]:
        return [self.array, self.far] if self.far else [self.array]


class SystemStepper(Stepper):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.arch, self.clock, self.tokens = bundle.arch, 0, 0
        self.arrays = [
            Engine(n, each.scratchpad.banks if each.scratchpad else 0)
            for n, each in enumerate(bundle.arch.arrays)
        ]
        self.in_flight: set[int] = set()
        self.results: dict[int, list[int]] = {}
        self.link_free: Counter[object] = Counter()

    def total(self) -> int:
        return self.clock

    def _spend(self, kind: str, cycles: int) -> None:
        super()._spend(kind, cycles)
        self._pass(cycles)

    def _pass(self, cycles: int) -> None:
        for _ in range(cycles):
            for array in self.arrays:
                self._cycle(array)
            self.clock += 1
            self._settle()

    def _block_on(self, token: int) -> None:
        while token in self.in_flight:
            self._spend("wait", 1)

    def _cycle(self, array: Engine) -> None:
        if array.token:
            array.use.update(busy_cycles=1, stall_cycles=int(array.stall > 0))
            self.cycles["fabric"] += 1
        if array.stall:
            array.stall -= 1
        elif array.kernel:
            array.touched = []
            self._resume(array)
            if array.banks and array.touched:
                array.accesses += len(array.touched)
                array.stall = (
                    max(Counter(word % array.banks for word in array.touched).values()) - 1
                )

    def _resume(self, array: Engine) -> None:
        assert array.kernel is not None
        try:
            next(array.kernel)
        except StopIteration as stop:
            array.kernel, self.results[array.token] = None, stop.value

    def _settle(self) -> None:
        """What happens between two cycles."""
        for array in self.arrays:
            if array.token and not array.kernel and not array.stall:
                self.in_flight.remove(array.token)
                array.token = 0
        while True:
            heads = sorted((a.queue[0] for a in self.arrays if a.queue), key=lambda m: m.token)
            if done := [m for m in heads if m.window is not None and m.window.stop == self.clock]:
                self._arrive(done[0])
            elif ready := [m for m in heads if m.window is None and self._has_its_way(m)]:
                self._start(ready[0])
            else:
                return

    def _has_its_way(self, move: Move) -> bool:
        free = [self.link_free[link] for link in self._links(move)]
        return max(free + [end.engine_free for end in move.ends]) <= self.clock

    def _links(self, move: Move) -> list[object]:
        stops = route(self.arch, move.array.number, move.far.number if move.far else 0)
        return list(pairwise(stops[:: 1 if move.inward else -1]))

    def _start(self, move: Move) -> None:
        other = move.far.number if move.far else None
        cycles = int(transfer_cycles(self.arch, move.array.number, move.bytes, other))
        move.window = range(self.clock, self.clock + cycles)
        for end in move.ends:
            move.accesses[end.number], end.engine_free = end.accesses, move.window.stop
        read = move.source.get if move.far else move.source.__getitem__
        move.data = [read(at) for at, _ in move.places]
        for link in self._links(move):
            self.link_free[link] = self.clock + int(link_cycles(self.arch, move.bytes))
        way = "direct_bytes" if move.far else "bytes_in" if move.inward else "bytes_out"
        move.array.use[way] += move.bytes
        move.array.use["transfer_cycles"] += cycles
        self.cycles["transfer"] += cycles

    def _arrive(self, move: Move) -> None:
        for (_, at), word in zip(move.places, move.data):
            move.target[at] = word
        self.in_flight.remove(move.array.queue.pop(0).token)
        for number, times in Counter(end.number for end in move.ends).items():
            if (array := self.arrays[number]).banks:
                wanted = array.accesses - move.accesses[number] + times * ((move.bytes + 3) // 4)
                excess = wanted - array.banks * len(move.window or ())
                array.stall += max((excess + array.banks - 1) // array.banks, 0)

    def _do(self, each: Statement, given: list[Any], price: int) -> Sequence[Any]:
        match each.op:
            case "local":
                return [self._local(each, self.arrays[given[0]], given[1])]
            case "transfer_in" | "transfer_out":
                figures = sum(not isinstance(x, Constant) for x in each.operands[2:])
                self._spend("host", price * (1 + figures))
                return [self._issue(each.op == "transfer_in", *given)]
            case "launch":
                return [self._start_kernel(self.bundle.kernels[each.name], given)]
            case "await" | "wait":
                self._block_on(given[0])
                self._spend("launch", len(each.results) * self.costs.launch_value)
                return self.results[given[0]] if each.results else []
            case "load" | "store" if isinstance(local := given[each.op == "store"].words, Local):
                cycles = transfer_cycles(self.arch, local.array.number, local.size)
                self._spend("access", int(cycles))
                local.array.use["bytes_in" if each.op == "store" else "bytes_out"] += local.size
        return super()._do(each, given, price)

    def _local(self, each: Statement, array: Engine, address: int) -> Buffer:
        type: Any = self.program.variables[each.results[0]]
        local = Local(array, address, byte_size(type.element))
        buffer = Buffer(local, 0, type.shape, type.strides)
        elements = 0 if 0 in type.shape else buffer.position([n - 1 for n in type.shape]) + 1
        end = address + elements * local.size
        array.memory = {at: x for at, x in array.memory.items() if not address <= at < end}
        array.use["peak_scratchpad_bytes"] = max(array.use["peak_scratchpad_bytes"], end)
        return buffer

    def _issue(self, inward: bool, home: Buffer, local: Buffer, *box: int) -> int:
        self.tokens += 1
        rank, figures = len(home.sizes), list(map(to_index, box))
        sizes, local_starts = figures[rank : 2 * rank], figures[2 * rank :] or [0] * rank
        if any(size <= 0 for size in sizes):
            queue = local.words.array.queue
            return queue[-1].token if queue else self.tokens
        places = []
        for at in product(*map(range, sizes)):
            there = [start + index for start, index in zip(figures, at)]
            if all(0 <= index < size for index, size in zip(there, home.sizes)):
                here = [start + index for start, index in zip(local_starts, at)]
                pair = home.position(there), local.position(here)
                places.append(pair if inward else pair[::-1])
        source, target = (home.words, local.words) if inward else (local.words, home.words)
        array, size = local.words.array, len(places) * local.words.size
        far = home.words.array if isinstance(home.words, Local) else None
        array.queue.append(Move(self.tokens, array, far, inward, source, target, places, size))
        self.in_flight.add(self.tokens)
        self._settle()
        return self.tokens

    def _start_kernel(self, kernel: Kernel, arguments: list[Any]) -> int:
        array, arch = self.arrays[kernel.array], self.arch.arrays[kernel.array]
        self._block_on(array.token)
        self._configure(kernel, arch, array.resident)
        collecting = len(kernel.results) * self.costs.launch_value
        self._spend("launch", kernel.launch_cycles(arch) - collecting)
        self.tokens += 1
        array.token, array.kernel = self.tokens, kernel_cycles(kernel, arch, arguments)
        array.use["launches"] += 1
        self.in_flight.add(self.tokens)
        self._resume(array)
        self._settle()
        return self.tokens
