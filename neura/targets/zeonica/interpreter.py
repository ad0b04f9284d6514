"""Runs a Zeonica program token by token, as its policy `in_order_dataflow` does.

In each cycle, every tile takes in a token on each side, fires its next group if it can, and sends
a token on each side. Then the links move their tokens.

Where tiles ask for one bank of a shared memory in one cycle, Zeonica serves them in the order of
its event queue, and this in the program's order. Only then can the cycles differ; `Result.ties`
counts such requests.
"""

import operator
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from neura.errors import NeuraError
from neura.isa.meanings import quotient
from neura.isa.types import WORD, signed
from neura.targets.faults import PastCycleLimit
from neura.targets.zeonica.encoding import (
    COPIES,
    RETURNS,
    Destination,
    Direction,
    Group,
    Immediate,
    LocalMemory,
    Memory,
    Opcode,
    Operand,
    Operation,
    Position,
    Program,
    Register,
    SharedMemory,
    Tile,
)

EXIT_DELAY = 100
"""The cycles for which the array runs on after a true RETURN_VOID."""

_Token = tuple[int, bool]
"""An unsigned word and its predicate."""
_FALSE: _Token = (0, False)
_MASK = 0xFFFF_FFFF


@dataclass(frozen=True, slots=True)
class Settings:
    """What Zeonica's architecture file sets, with the defaults that it has."""

    registers: int = 64
    queue_depth: int = 1
    """Of a port's incoming queue, and of its outgoing one."""
    local_words: int = 1024
    banks: int = 1
    bank_latency: int = 5


@dataclass(frozen=True, slots=True)
class Result:
    memory: Memory
    value: int | None
    """RETURN_VALUE's unsigned word, or None after RETURN_VOID."""
    cycles: int
    """Up to and including the cycle of the last true return, so without the exit delay."""
    ties: int
    """The requests for a bank that another tile had asked for in the same cycle."""


class _Fault(Exception):
    """What a tile did wrong."""


def _divide(a: int, b: int) -> int:
    if b == 0:
        raise _Fault("DIV divides by zero, which aborts whatever the predicates")
    return quotient(signed(WORD, a), signed(WORD, b))


def _select(condition: int, a: int, b: int) -> int:
    if condition > 1:
        raise _Fault(f"SEL has the condition {condition}, not 0 or 1")
    return a if condition else b


def _on_floats(function: np.ufunc) -> Callable[[int, int], int]:
    def on_bits(a: int, b: int) -> int:
        with np.errstate(all="ignore"):
            result = function(np.uint32(a).view(np.float32), np.uint32(b).view(np.float32))
        return int(result.view(np.uint32))

    return on_bits


# The result of each of these is true if all of its operands are.
_FUNCTIONS: dict[Opcode, Callable[..., int]] = {
    **dict.fromkeys(COPIES, int),
    Opcode.ADD: operator.add,
    Opcode.SUB: operator.sub,
    Opcode.MUL: operator.mul,
    Opcode.DIV: _divide,
    Opcode.GEP: lambda base, index=0: base + index,
    Opcode.SHL: lambda a, b: a << min(b, 32),
    Opcode.LRS: operator.rshift,
    Opcode.AND: operator.and_,
    Opcode.OR: operator.or_,
    Opcode.XOR: operator.xor,
    Opcode.NOT: operator.not_,
    Opcode.FADD: _on_floats(np.add),
    Opcode.FSUB: _on_floats(np.subtract),
    Opcode.FMUL: _on_floats(np.multiply),
    Opcode.ICMP_ULT: operator.lt,
    Opcode.ICMP_SLT: operator.lt,  # Unsigned, despite the name.
    Opcode.ICMP_SGT: operator.gt,  # Likewise.
    Opcode.ICMP_SGE: lambda a, b: signed(WORD, a) >= signed(WORD, b),
    Opcode.SEL: _select,
}


def _compute(opcode: Opcode, tokens: list[_Token], first: bool) -> _Token:
    """The result of an operation that touches no memory. `first` says that it has not fired yet."""
    words, predicates = zip(*tokens)
    if function := _FUNCTIONS.get(opcode):
        return function(*words) & _MASK, all(predicates)
    match opcode:
        case Opcode.ICMP_EQ:
            return int(tokens[0] == tokens[1]), predicates[0]
        case Opcode.MUL_ADD:
            return words[0] * words[1] + words[2] & _MASK, predicates[0] and predicates[1]
        case Opcode.GRANT_PREDICATE:
            return words[0], all(predicates) and words[1] != 0
        case Opcode.GRANT_ONCE:
            return words[0], predicates[0] and first
        case Opcode.PHI_START | Opcode.PHI_CONST if first:
            return tokens[0]
        case Opcode.PHI_CONST:
            return tokens[1]
    if all(predicates):
        raise _Fault(f"both operands of {opcode} are true")
    if opcode is Opcode.PHI and not any(predicates):
        return _FALSE
    return tokens[0] if predicates[0] else tokens[1]


@dataclass(slots=True)
class _Link:
    """The way from one tile to a neighbour, in the order in which a token passes."""

    written: _Token | None = None
    outgoing: deque[_Token] = field(default_factory=deque)
    incoming: deque[_Token] = field(default_factory=deque)
    readable: _Token | None = None


@dataclass(slots=True)
class _Access:
    """A load or store in the shared memory, for which its tile waits."""

    op: Operation
    address: int
    due: int
    word: int
    done: bool = False


class _Array:
    """What the tiles share: the clock, the links, the memory and the end of the run."""

    def __init__(self, program: Program, memory: Memory, settings: Settings) -> None:
        self.program = program
        self.settings = settings
        self.cycle = 0
        self.links: dict[tuple[Position, Position], _Link] = {}
        self.memory = _copy(memory, program, settings.local_words)
        self.bank_free = [0] * settings.banks
        self.asked: dict[int, bool] = {}  # This cycle's shared addresses, and whether to store.
        self.ties = 0
        self.value: int | None = None
        self.returned: int | None = None
        self.last_cycle: int | None = None

    def link(self, source: Position, target: Position) -> _Link:
        if not (self.program.has(source) and self.program.has(target)):
            raise _Fault("a link leads off the array")
        return self.links.setdefault((source, target), _Link())

    def reserve_bank(self, address: int, stores: bool) -> int:
        """The cycle in which an access that is asked for now takes place."""
        if address in self.asked and (stores or self.asked[address]):
            raise _Fault(f"it races with another tile for address {address}")
        bank = address % self.settings.banks
        self.ties += any(other % self.settings.banks == bank for other in self.asked)
        self.asked[address] = stores
        self.bank_free[bank] = max(self.bank_free[bank], self.cycle) + self.settings.bank_latency
        return self.bank_free[bank]

    def finish(self, value: int | None) -> None:
        if self.returned == self.cycle and self.value != value:
            raise _Fault("two different returns fire in one cycle")
        self.value, self.returned = value, self.cycle
        self.last_cycle = self.cycle + (EXIT_DELAY if value is None else 0)


def _copy(memory: Memory, program: Program, local_words: int) -> Memory:
    """With local memory, every tile that has words or groups gets all of its `local_words`."""
    if isinstance(memory, SharedMemory):
        return SharedMemory(list(memory.words))
    tiles = {(tile.column, tile.row): [0] * local_words for tile in program.tiles}
    for position, words in memory.tiles.items():
        if len(words) > local_words or not program.has(position):
            raise NeuraError(f"the array has no tile {position} with {len(words):,} words")
        tiles[position] = words + [0] * (local_words - len(words))
    return LocalMemory(tiles)


class _Core:
    """A running tile."""

    def __init__(self, tile: Tile, array: _Array) -> None:
        self.array = array
        self.position = here = (tile.column, tile.row)
        self.groups = tile.groups
        self.index = 0
        self.iteration = 0
        self.registers = [_FALSE] * array.settings.registers
        self.access: _Access | None = None
        memory = array.memory
        self.words = memory.words if isinstance(memory, SharedMemory) else memory.tiles[here]
        self.inputs: dict[Direction, _Link] = {}
        self.outputs: dict[Direction, _Link] = {}
        for op in (op for group in tile.groups for op in group.operations):
            for operand in (*op.sources, *op.destinations):
                if isinstance(operand, Register) and not 0 <= operand.index < len(self.registers):
                    raise _Fault(f"it has no register ${operand.index}")
            for side in _sides(op.sources):
                self.inputs[side] = array.link(side.neighbour(here), here)
            for side in _sides(op.destinations):
                self.outputs[side] = array.link(here, side.neighbour(here))

    def step(self) -> bool:
        """One cycle. Returns whether anything happened, or will without another tile's help."""
        if (access := self.access) is None:
            return self._fire(self.groups[self.index])
        if self.array.cycle < access.due:
            return True
        if not access.done:
            access.word = self._transfer(access.op, access.address, access.word)
            access.done = True
        if not self._has_room(access.op):
            return False
        self._write(dict.fromkeys(access.op.destinations, (access.word, True)))
        self.access = None
        self._advance()
        if self.index > 0:  # The next group need not wait a cycle, unless it is the first.
            self._fire(self.groups[self.index])
        return True

    def _fire(self, group: Group) -> bool:
        ops = [op for op in group.operations if op.invalid_iterations <= self.iteration]
        if not all(self._has_tokens(op) and self._has_room(op) for op in ops):
            return False
        taken: dict[Direction, _Token] = {}
        results: dict[Destination, _Token] = {}
        for op in ops:
            first = op.invalid_iterations == self.iteration
            sources = op.sources[:1] if first and op.opcode is Opcode.PHI_START else op.sources
            result = self._execute(op, [self._read(source, taken) for source in sources], first)
            if result is not None:
                results.update(dict.fromkeys(op.destinations, result))
        self._write(results)
        if self.access is None:
            self._advance()
        return True

    def _advance(self) -> None:
        self.index = (self.index + 1) % len(self.groups)
        self.iteration += self.index == 0

    def _has_tokens(self, op: Operation) -> bool:
        first = op.invalid_iterations == self.iteration
        starts = first and op.opcode in (Opcode.PHI_START, Opcode.PHI_CONST)
        sides = _sides(op.sources[:1] if starts else op.sources)
        return all(self.inputs[side].readable is not None for side in sides)

    def _has_room(self, op: Operation) -> bool:
        return all(self.outputs[side].written is None for side in _sides(op.destinations))

    def _read(self, source: Operand, taken: dict[Direction, _Token]) -> _Token:
        """A link gives the whole group one token, which is kept in `taken`."""
        if isinstance(source, Immediate):
            return source.value & _MASK, True
        if isinstance(source, Register):
            return self.registers[source.index]
        if source not in taken:
            link = self.inputs[source]
            # Only a PHI_CONST's first firing can find none. It drops a token that has come.
            taken[source], link.readable = link.readable or _FALSE, None
        return taken[source]

    def _write(self, results: dict[Destination, _Token]) -> None:
        for destination, token in results.items():
            if isinstance(destination, Register):
                self.registers[destination.index] = token
            else:
                self.outputs[destination].written = token

    def _execute(self, op: Operation, tokens: list[_Token], first: bool) -> _Token | None:
        """The result, if there is one in this cycle."""
        if op.opcode is Opcode.NOP:
            return None
        if op.opcode in RETURNS:
            word, predicate = tokens[0]
            if predicate:
                self.array.finish(word if op.opcode is Opcode.RETURN_VALUE else None)
            return None
        if op.opcode not in (Opcode.LOAD, Opcode.STORE):
            return _compute(op.opcode, tokens, first)
        if not all(predicate for _, predicate in tokens):
            return _FALSE
        word, address = tokens[0][0], tokens[-1][0]
        if address >= len(self.words):
            raise _Fault(f"{op.opcode} uses address {address} of {len(self.words):,} words")
        if isinstance(self.array.memory, LocalMemory):
            return self._transfer(op, address, word), True
        if self.access is not None:
            raise _Fault("a group has two accesses to the shared memory, so one would be lost")
        if op.opcode is Opcode.LOAD and not op.destinations:
            raise _Fault("a LOAD from the shared memory needs a destination")
        due = self.array.reserve_bank(address, op.opcode is Opcode.STORE)
        self.access = _Access(op, address, due, word)
        return None

    def _transfer(self, op: Operation, address: int, word: int) -> int:
        """Stores `word` if this is a STORE. Returns the word at the address."""
        if op.opcode is Opcode.STORE:
            self.words[address] = word
        return self.words[address]


def _sides(operands: tuple[Operand, ...]) -> list[Direction]:
    return [operand for operand in operands if isinstance(operand, Direction)]


def run(
    program: Program,
    memory: Memory,
    settings: Settings = Settings(),
    cycle_limit: int = 1_000_000,
) -> Result:
    """Runs until a return has stopped the array. The result has a copy of the memory.

    An access past the words of a shared memory is an error, though Zeonica's has no end.
    """
    array = _Array(program, memory, settings)
    cores = []
    for tile in program.tiles:
        try:
            cores.append(_Core(tile, array))
        except _Fault as fault:
            raise NeuraError(f"tile {(tile.column, tile.row)}: {fault}") from None

    while array.last_cycle is None or array.cycle <= array.last_cycle:
        if array.cycle >= cycle_limit:
            raise PastCycleLimit(f"the array has not stopped after {cycle_limit:,} cycles")
        if not _run_cycle(array, cores):
            break
        array.cycle += 1
    if array.returned is None:
        waits = ", ".join(f"tile {core.position} in group {core.index}" for core in cores)
        raise NeuraError(f"deadlock in cycle {array.cycle}: no return has fired; waiting: {waits}")
    return Result(array.memory, array.value, array.returned + 1, array.ties)


def _run_cycle(array: _Array, cores: list[_Core]) -> bool:
    """Returns whether anything happened."""
    busy = False
    array.asked.clear()
    for link in array.links.values():
        if link.readable is None and link.incoming:
            link.readable, busy = link.incoming.popleft(), True
    for core in cores:
        try:
            busy |= core.step()
        except _Fault as fault:
            place = f"cycle {array.cycle}, tile {core.position}, group {core.index}"
            raise NeuraError(f"{place}: {fault}") from None
    depth = array.settings.queue_depth
    for link in array.links.values():
        if link.written is not None and len(link.outgoing) < depth:
            link.outgoing.append(link.written)
            link.written, busy = None, True
        while link.outgoing and len(link.incoming) < depth:
            link.incoming.append(link.outgoing.popleft())
            busy = True
    return busy
