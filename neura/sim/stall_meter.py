"""The code that a profiled kernel has besides its own: it charges each stall to an access."""

from collections.abc import Iterator

import numpy as np

from neura.isa.kernel import Instruction, Kernel
from neura.sim.emitter import Function
from neura.sim.memory import Array
from neura.sim.state import Layout
from neura.sim.usage import BankConflict


class StallMeter:
    """The emitter of the code that counts one kernel's stalls, by bank and by rival.

    A stall belongs to the access that makes a cycle's longest queue at a bank longer. Its rival is
    the access before it in that queue.
    """

    def __init__(self, layout: Layout, kernel: Kernel, banks: int) -> None:
        self._accesses = [op for op in kernel.ops if op.accesses_memory]
        self._banks, self._width = banks, banks + len(self._accesses)
        self._last_users = layout.take(banks)
        self._table = layout.take(len(self._accesses) * self._width)
        """A row for each access: a word for each bank, then one for each rival."""

    def emit(self, f: Function, access: Instruction, bank: str, lost: str) -> None:
        """The access takes the bank, which costs `lost` cycles if that is positive."""
        number, last_user = self._accesses.index(access), f.op("add", bank, self._last_users)
        with f.when(f.op("icmp sgt", lost, 0)):
            for column in (bank, f.op("add", f.get(last_user), self._banks)):
                f.increase(f.op("add", column, self._table + number * self._width), lost)
        f.set(last_user, number)

    def conflicts(self, state: Array, first_bank: int) -> Iterator[BankConflict]:
        """`first_bank` is the one that the native code computes for the scratchpad's first word."""
        words = state[self._table : self._table + len(self._accesses) * self._width]
        for access, row in zip(self._accesses, words.reshape(-1, self._width)):
            by_bank, by_rival = np.roll(row[: self._banks], -first_bank), row[self._banks :]
            if by_bank.any():
                rivals = {self._accesses[n]: int(by_rival[n]) for n in np.flatnonzero(by_rival)}
                yield BankConflict(access, tuple(by_bank.tolist()), rivals)
