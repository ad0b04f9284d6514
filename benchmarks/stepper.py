"""A bundle run by plain Python, one cycle at a time.

It shares no code with the simulator above `neura.isa`, so it is the simulator's oracle in the tests
and the baseline for its speed. It takes row-major arguments, and programs that do not fault.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from neura.arch.model import Architecture
from neura.isa.bundle import Bundle
from neura.isa.fused import evaluate, fused_opcodes
from neura.isa.host import Operand, Statement, StatementList
from neura.isa.kernel import MOVE, Argument, Instruction, Kernel, Port, Register, Result
from neura.isa.ops import OPS
from neura.isa.support import index_type, subscript_type
from neura.isa.types import WIDTH, BufferType, Constant, byte_size, signed, to_word
from neura.sim.memory import Array, dtype_of

MASK = (1 << 64) - 1


@dataclass
class Buffer:
    words: Any
    """A list, or anything else that gets and sets words by position."""
    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]

    def position(self, indices: Sequence[int]) -> int:
        assert all(0 <= index < size for index, size in zip(indices, self.sizes))
        return self.offset + sum(index * stride for index, stride in zip(indices, self.strides))


def to_index(word: int) -> int:
    return signed("index", word & MASK)


def _words(data: bytes, type: str) -> list[int]:
    return [
        x & (1 << WIDTH[type]) - 1 for x in np.frombuffer(data, f"<u{byte_size(type)}").tolist()
    ]


def kernel_cycles(
    kernel: Kernel, arch: Architecture, arguments: Sequence[Any]
) -> Generator[None, None, list[int]]:
    """Pauses before each cycle of one launch, and returns the results."""

    def immediate(operand: Any) -> Any:
        return arguments[operand.number] if isinstance(operand, Argument) else operand.word

    def operand(each: Instruction, place: Any) -> Any:
        if isinstance(place, Port):
            return links[place.other, each.tile]
        if isinstance(place, Register):
            return registers[arch.register(each.tile, place.number)]
        return immediate(place)

    ranges = [range(*(to_index(immediate(x)) for x in bounds)) for bounds in kernel.counters]
    iterations = math.prod(map(len, ranges)) if ranges else math.inf
    results = [immediate(initial) for _, initial in kernel.results]
    slots = defaultdict(list)
    for each in kernel.instructions:
        slots[each.time % kernel.ii].append((each, each.latency(arch)))
    registers: dict[object, int] = defaultdict(int)
    links: dict[object, int] = defaultdict(int)
    due: dict[int, list[tuple[Any, object, int]]] = defaultdict(list)
    fused = fused_opcodes(arch)
    cycle, length, index = 0, kernel.length(arch), index_type(arch)
    while iterations and cycle < (iterations - 1) * kernel.ii + length:
        yield
        for each, latency in slots[cycle % kernel.ii]:
            n = (cycle - each.time) // kernel.ii
            if not 0 <= n < iterations or each.passes:
                continue
            values = [
                immediate(x.initial[n]) if n < len(x.initial) else operand(each, x.place)
                for x in each.sources
            ]
            value, done = 0, cycle + latency - 1
            if each.guarded and not values.pop():
                pass
            elif each.opcode == MOVE:
                value = values[0]
            elif each.opcode in OPS:
                value = OPS[each.opcode].evaluate(each.types, str(each.type), values)
            elif each.opcode in fused:
                value = evaluate(fused[each.opcode], str(each.type), values)
            elif each.opcode == "counter":
                level, inner = ranges[each.level], math.prod(map(len, ranges[each.level + 1 :]))
                value = to_word(index, level[n // inner % len(level)])
            elif each.opcode == "exit":
                iterations = iterations if values[0] else min(iterations, done // kernel.ii + 1)
            elif each.opcode == "gep":
                value = to_word(index, values[0].offset + values[1])
            elif each.stores:
                due[cycle].append((values[1].words, _position(each, values[1:], index), values[0]))
            else:
                first, lanes = _position(each, values, index), kernel.lanes(each)
                bits = WIDTH[str(each.type)] // lanes
                value = sum(values[0].words[first + k] << k * bits for k in range(lanes))
            for place in each.destinations:
                if isinstance(place, Result):
                    due[done].append((results, place.number, value))
                elif isinstance(place, Register):
                    due[done].append((registers, arch.register(each.tile, place.number), value))
                else:
                    link = (each.tile, place.other)
                    due[done + arch.link_between[link].latency - 1].append((links, link, value))
        for where, key, value in due.pop(cycle, ()):
            where[key] = value
        passing = [each for each, _ in slots[cycle % kernel.ii] if each.passes]
        for each in passing * (arch.hops_per_cycle - 1):  # Each round settles one more hop.
            value = operand(each, each.sources[0].place)
            links.update(
                ((each.tile, x.other), value) for x in each.destinations if isinstance(x, Port)
            )
        cycle += 1
    return results


def _position(each: Instruction, values: Sequence[Any], index: str) -> int:
    buffer, *words = values
    indices = [signed(index, word) for word in words]
    if not each.opcode.endswith("indexed"):
        return int(indices[0])
    totals = (row[0] + sum(f * x for f, x in zip(row[1:], indices)) for row in each.subscripts)
    sums = [Constant.of(subscript_type(index), total).signed for total in totals]
    return int(buffer.offset + sums[0] if each.flat else buffer.position(sums))


class Stepper:
    """For a lone array, or a program with no kernels. `cycles` has the cycles of each kind."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.program, self.costs = bundle, bundle.host, bundle.arch.costs
        self.values: dict[int, Any] = {}
        self.globals: dict[str, list[int]] = {}
        self.resident: list[Kernel] = []
        self.cycles: Counter[str] = Counter()

    def total(self) -> int:
        return self.cycles.total() - self.cycles["fabric"]  # The host waits through those.

    def _spend(self, kind: str, cycles: int) -> None:
        self.cycles[kind] += cycles

    def run(self, inputs: Sequence[Array]) -> dict[str, Array]:
        types = self.program.variables
        for n, (type, array) in enumerate(zip(types, inputs)):
            if isinstance(type, BufferType):
                strides = [math.prod(array.shape[k + 1 :]) for k in range(array.ndim)]
                self.values[n] = Buffer(
                    _words(array.tobytes(), type.element), 0, array.shape, strides
                )
            else:
                self.values[n] = _words(array.tobytes(), type)[0]
        self._block(self.program.body, self.costs.host_op)
        named = {f"arg{n}": n for n in range(len(inputs)) if isinstance(types[n], BufferType)}
        named |= {f"result{k}": n for k, n in enumerate(self.program.results)}
        return {name: self._array(n) for name, n in named.items()}

    def _array(self, variable: int) -> Array:
        type, value = self.program.variables[variable], self.values[variable]
        words, shape = [value], ()
        if isinstance(type, BufferType):
            type, shape = type.element, tuple(value.sizes)
            words = [value.words[value.position(at)] for at in np.ndindex(shape)]
        numbers = words if type == "i1" else [signed(type, word) for word in words]
        return np.array(numbers, f"i{byte_size(type)}").view(dtype_of(type)).reshape(shape)

    def _get(self, operand: Operand) -> Any:
        return operand.word if isinstance(operand, Constant) else self.values.get(operand, 0)

    def _block(self, block: StatementList, price: int) -> None:
        for each in block:
            if each.op in OPS or each.op in ("load", "store", "if", "size", "stride", "offset"):
                self._spend("host", price)
            given = [] if each.op == "while" else list(map(self._get, each.operands))
            self.values.update(zip(each.results, self._do(each, given, price)))

    def _do(self, each: Statement, given: list[Any], price: int) -> Sequence[Any]:
        match each.op:
            case op if op in OPS:
                types = [str(self.program.type_of(x)) for x in (*each.operands, *each.results)]
                return [OPS[op].evaluate(types[:-1], types[-1], given)]
            case "set":
                return given
            case "wait":
                return list(given[0])
            case "load":
                return [given[0].words[given[0].position(given[1:])]]
            case "store":
                given[1].words[given[1].position(given[2:])] = given[0]
            case "size" | "stride":
                return [getattr(given[0], f"{each.op}s")[given[1]] & MASK]
            case "offset":
                return [given[0].offset]
            case "check":
                assert given[0], each.name
            case "layout":
                self._block(each.blocks[0], 0)
            case "if":
                self._block(each.blocks[not given[0]], price)
            case "for":
                for index in range(*map(to_index, given)):
                    self.values[each.results[0]] = index & MASK
                    self._spend("host", self.costs.host_iteration)
                    self._block(each.blocks[0], price)
            case "while":
                self._block(each.blocks[0], price)
                while self._get(each.operands[0]):
                    self._spend("host", self.costs.host_iteration)
                    self._block(each.blocks[1] + each.blocks[0], price)
            case "alloc" | "scratch" | "global" | "view":
                offset, *figures = map(to_index, given[1:])
                rank = len(figures) // 2
                return [
                    Buffer(self._memory(each, given[0]), offset, figures[:rank], figures[rank:])
                ]
            case "launch":
                return [self._launch(self.bundle.kernels[each.name], given)]
        return []

    def _memory(self, each: Statement, source: Any) -> list[int]:
        if each.op == "view":
            return cast(list[int], source.words)
        if each.op != "global":
            return [0] * source
        type = self.program.variables[each.results[0]]
        assert isinstance(type, BufferType)
        words = _words(self.program.data[each.name], type.element) or [0] * source
        return self.globals.setdefault(each.name, words)

    def _configure(self, kernel: Kernel, arch: Architecture, resident: list[Kernel]) -> None:
        if not any(each is kernel for each in resident):
            self._spend("config", kernel.configuration_cycles(arch))
        resident[:] = [each for each in resident if each is not kernel] + [kernel]
        while sum(each.ii for each in resident) > arch.ctrl_mem_items:
            del resident[0]

    def _launch(self, kernel: Kernel, arguments: list[Any]) -> list[int]:
        arch = self.bundle.arch
        self._configure(kernel, arch, self.resident)
        self._spend("launch", kernel.launch_cycles(arch))
        cycles = kernel_cycles(kernel, arch, arguments)
        while True:
            try:
                next(cycles)
            except StopIteration as stop:
                return list(stop.value)
            self.cycles.update(fabric=1, wait=1)
