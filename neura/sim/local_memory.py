"""Native code for accesses to an array's own memory: what it holds, and its banks."""

from collections.abc import Sequence
from dataclasses import replace

from neura.arch.model import Architecture
from neura.arch.transfers import WORD_BYTES
from neura.encoding.costs import cycles_to_banks
from neura.isa.types import byte_size
from neura.sim.emitter import Function
from neura.sim.faults import Site
from neura.sim.state import Layout, Mark


class BankLog:
    """Which banks the kernel or the host takes in each of the latest cycles, for the engine to see.

    It is a ring of rows, each with a word for every bank that has the cycle, plus 1, in which the
    bank was taken. So nothing is ever cleared.
    """

    SPAN = 256
    """How many cycles the engine may fall behind."""

    def __init__(self, layout: Layout, array: Architecture, banks: int) -> None:
        self.banks, self._delay = banks, cycles_to_banks(array)
        # A stalled cycle can reach ahead by two words for each tile.
        self._rows = 1 << (2 * self.SPAN + self._delay + 2 * len(array.tiles)).bit_length()
        self._first = layout.take(self._rows * banks)

    def bank_of(self, address: int) -> int:
        return address // WORD_BYTES % self.banks

    def _word(self, time: int, bank: int) -> int:
        return self._first + time % self._rows * self.banks + bank

    def is_taken(self, state: "memoryview[int]", time: int, bank: int) -> bool:
        return state[self._word(time, bank)] == time + 1

    def take(self, state: "memoryview[int]", time: int, bank: int) -> None:
        state[self._word(time, bank)] = time + 1

    def emit_take(self, f: Function, started: str, bank: str) -> None:
        """`started` is the clock at the access's op, plus the cycles that it waits for its bank."""
        time = f.op("add", started, self._delay)
        row = f.op("mul", f.op("and", time, self._rows - 1), self.banks)
        f.set(f.op("add", f.op("add", row, bank), self._first), f.op("add", time, 1))


class LocalMemory:
    """An array's own memory, and the emitter of the checks on accesses to it.

    It is `size` bytes, then a shadow of the same size that has a `Mark` for each of them.

    If `aligned`, every element starts at a multiple of its size.
    """

    def __init__(self, layout: Layout, array: Architecture, size: int, aligned: bool) -> None:
        self.size, self._aligned = size, aligned
        self.banks = array.scratchpad.banks if array.scratchpad else 0
        self.log = BankLog(layout, array, self.banks) if array.buses and self.banks else None
        self.address, self.peak, self.accesses = layout.take(), layout.take(), layout.take()
        self.host_bytes_in, self.host_bytes_out = layout.take(), layout.take()
        # An access raises its bank's level by one, from at least the highest level at the cycle's
        # start. So the highest rises by the accesses of the busiest bank, and nothing is cleared.
        self.level, self._levels = layout.take(), layout.take(self.banks)

    def forget(self, f: Function, address: str, size: int) -> None:
        shadow = f.value(f"inttoptr i64 {f.op('add', address, self.size)} to ptr")
        f.line(f"call void @llvm.memset.p0.i64(ptr {shadow}, i8 0, i64 {size}, i1 false)")

    def check(
        self, f: Function, address: str, type: str, stores: bool, site: Site, context: Sequence[str]
    ) -> None:
        """Faults unless the access may happen, and marks what it stores as held."""
        size = byte_size(type)
        shadow, bits = f.op("add", address, self.size), f"i{8 * size}"
        marks, held = f.load(shadow, bits), Mark.HELD.repeated(size)
        if stores:
            wrong = f.op("icmp ne", f.op("and", marks, Mark.OUTSIDE.repeated(size)), 0)
        else:
            wrong = f.op("icmp ne", marks, held)
        values = [*context, marks, address, f.get(self.address)]
        f.fault_if(wrong, replace(site, kind="local"), values)
        if stores:
            f.store(shadow, bits, str(held))

    def take_banks(self, f: Function, address: str, type: str, floor: str, now: str) -> None:
        """`floor` is the highest level at the start of the cycle, and `now` the clock there."""
        size = byte_size(type)
        first, words = f.op("udiv", address, WORD_BYTES), -(-size // WORD_BYTES)
        for word in range(words):
            self._take(f, f.op("add", first, word), floor, now)
        if not self._aligned:
            last = f.op("udiv", f.op("add", address, size - 1), WORD_BYTES)
            with f.when(f.op("icmp eq", last, f.op("add", first, words))):
                self._take(f, last, floor, now)

    def _take(self, f: Function, word: str, floor: str, now: str) -> None:
        if self.banks & (self.banks - 1):
            bank = f.op("urem", word, self.banks)
        else:
            bank = f.op("and", word, self.banks - 1)
        at = f.op("add", bank, self._levels)
        before = f.larger(f.get(at), floor)
        if self.log:
            self.log.emit_take(f, f.op("add", now, f.op("sub", before, floor)), bank)
        level = f.op("add", before, 1)
        f.set(at, level)
        f.set(self.level, f.larger(f.get(self.level), level))
        f.increase(self.accesses, 1)
