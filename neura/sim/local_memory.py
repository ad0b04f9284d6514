"""Native code for accesses to an array's own memory: what it holds, and its banks."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from neura.arch.model import Architecture
from neura.arch.transfers import WORD_BYTES
from neura.encoding.costs import cycles_to_banks
from neura.isa.types import byte_size
from neura.sim.emitter import Context, Function, Kept
from neura.sim.faults import Site
from neura.sim.state import Layout, Mark


class BankLog:
    """Until when the banks are taken, in each of the latest cycles, for the engine to see.

    It is a ring of rows, each with a word for every bank. A bank is taken in a cycle if its word in
    that cycle's row has a later time. So nothing is ever cleared.
    """

    SPAN = 1024
    """How many cycles the engine may fall behind."""

    def __init__(self, layout: Layout, array: Architecture, banks: int) -> None:
        self.banks, self.delay = banks, cycles_to_banks(array)
        # A stalled cycle can reach ahead by three words for each tile.
        self.rows = 1 << (self.SPAN + self.delay + 3 * len(array.tiles)).bit_length()
        self.first = layout.take(self.rows * banks)

    def bank_of(self, address: int) -> int:
        return address // WORD_BYTES % self.banks

    def _word(self, time: int, bank: int) -> int:
        return self.first + time % self.rows * self.banks + bank

    def is_taken(self, state: "memoryview[int]", time: int, bank: int) -> bool:
        return state[self._word(time, bank)] > time

    def take(self, state: "memoryview[int]", time: int, bank: int) -> None:
        state[self._word(time, bank)] = time + 1

    def row(self, f: Function, time: str, state: str = "%state") -> str:
        """A pointer to the row of that cycle."""
        word = f.op("mul", f.op("and", time, self.rows - 1), self.banks)
        return f.value(f"getelementptr i64, ptr {state}, i64 {f.op('add', word, self.first)}")


class BankCycle(NamedTuple):
    """One cycle's accesses to the banks. `row` points to the banks' levels.

    An access raises its bank's level by one, from at least `floor`. So the highest level rises by
    the accesses of the busiest bank. With a log, a level is the time at which the bank is free.
    """

    row: str
    floor: str


Watcher = Callable[[str, str], None]
"""Is given the bank that an access takes, and how many cycles that adds to the stall, if any."""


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
        self._highest, self._levels = layout.take(), layout.take(self.banks)

    def forget(self, f: Function, address: str, size: int) -> None:
        shadow = f.value(f"inttoptr i64 {f.op('add', address, self.size)} to ptr")
        f.line(f"call void @llvm.memset.p0.i64(ptr {shadow}, i8 0, i64 {size}, i1 false)")

    def check(
        self, f: Function, address: str, type: str, stores: bool, site: Site, context: Context
    ) -> None:
        """Faults unless the access may happen, and marks what it stores as held."""
        size = byte_size(type)
        shadow, bits = f.op("add", address, self.size), f"i{8 * size}"
        marks, held = f.load(shadow, bits), Mark.HELD.repeated(size)
        if stores:
            wrong = f.op("icmp ne", f.op("and", marks, Mark.OUTSIDE.repeated(size)), 0)
        else:
            wrong = f.op("icmp ne", marks, held)
        values = [*context, marks, address, Kept(self.address)]
        f.fault_if(wrong, replace(site, kind="local"), values)
        if stores:
            f.store(shadow, bits, str(held))

    def begin_cycle(self, f: Function, clock: Callable[[], str]) -> BankCycle:
        if self.log is None:
            return BankCycle(f.pointer(self._levels), f.get(self._highest))
        f.set(self._highest, time := f.op("add", clock(), self.log.delay))
        return BankCycle(self.log.row(f, time), time)

    def take_banks(
        self, f: Function, address: str, type: str, cycle: BankCycle, watcher: Watcher | None
    ) -> None:
        size = byte_size(type)
        first, words = f.op("udiv", address, WORD_BYTES), -(-size // WORD_BYTES)
        for word in range(words):
            self._take(f, f.op("add", first, word), cycle, watcher)
        if not self._aligned:
            last = f.op("udiv", f.op("add", address, size - 1), WORD_BYTES)
            with f.when(f.op("icmp eq", last, f.op("add", first, words))):
                self._take(f, last, cycle, watcher)

    def _take(self, f: Function, word: str, cycle: BankCycle, watcher: Watcher | None) -> None:
        bank = f.remainder(word, self.banks)
        at = f.value(f"getelementptr i64, ptr {cycle.row}, i64 {bank}")
        level = f.op("add", f.larger(f.value(f"load i64, ptr {at}"), cycle.floor), 1)
        f.line(f"store i64 {level}, ptr {at}")
        if watcher:
            paid_for = f.larger(f.get(self._highest), f.op("add", cycle.floor, 1))
            watcher(bank, f.op("sub", level, paid_for))
        f.set(self._highest, f.larger(f.get(self._highest), level))
        f.increase(self.accesses, int(self.log is None))

    def stalls(self, f: Function, cycle: BankCycle) -> str:
        """The cycles that the busiest bank needs beyond this one; -1 if none was taken."""
        return f.op("sub", f.op("sub", f.get(self._highest), cycle.floor), 1)

    def log_stalls(self, f: Function, cycle: BankCycle, stalls: str) -> None:
        """Repeats the cycle's row for the cycles in which the array stalls."""
        if self.log:
            with f.counting(stalls) as n:
                row = self.log.row(f, f.op("add", f.op("add", cycle.floor, n), 1))
                copied = f"ptr {row}, ptr {cycle.row}, i64 {8 * self.banks}"
                f.line(f"call void @llvm.memcpy.p0.p0.i64({copied}, i1 false)")
