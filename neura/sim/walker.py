"""Native code for an engine's steps over the buses, as `neura_walker` and `neura_lanes` take them.

A step moves the pieces of one row that lie in one aligned group of as many pieces as the engine has
lanes, or one piece if the row is not contiguous at home. It lasts until each has had its bank.
"""

from collections.abc import Callable
from enum import IntEnum, auto

import numpy as np

from neura.arch.transfers import WORD_BYTES
from neura.encoding.descriptors import Descriptor, Dimension
from neura.sim.emitter import Function, Module
from neura.sim.local_memory import BankLog


class _At(IntEnum):
    """The words of a walk, which has a state of its own."""

    NOW = 0
    UNTIL = auto()
    LANES = auto()
    """The most pieces that a step has: a power of two."""
    TRIPS = auto()
    STRIDE = auto()
    ROWS = auto()
    """Of one plane."""
    ROW_STEP, ROW_STEP_AT_HOME = auto(), auto()
    """What the next row adds to the local address, and to the piece's number at home."""
    PLANE_STEP, PLANE_STEP_AT_HOME = auto(), auto()
    """The like, in place of those after the last row of a plane."""
    ROW, ROW_AT_HOME = auto(), auto()
    ROWS_LEFT = auto()
    """In all planes."""
    DONE = auto()
    """The pieces of the row before this step."""
    SERVED = auto()
    """A bit for each lane that has had its bank in this step."""
    MACHINE = auto()
    """The address of the machine's state."""


def emit_walker(module: Module, name: str, log: BankLog | None) -> None:
    """A function that walks until the cycle in `UNTIL`, or to the end. Without a log, no banks."""
    f = Function(module, name)
    f.start("cycle")
    early = f.op("icmp slt", f.get(_At.NOW), f.get(_At.UNTIL))
    going = f.value(f"and i1 {early}, {f.op('icmp sgt', f.get(_At.ROWS_LEFT), 0)}")
    with f.when(going):
        lanes, done = f.get(_At.LANES), f.get(_At.DONE)
        first_lane = f.op("and", f.op("add", f.get(_At.ROW_AT_HOME), done), f.op("sub", lanes, 1))
        room, left = f.op("sub", lanes, first_lane), f.op("sub", f.get(_At.TRIPS), done)
        pieces = f.select(f.op("icmp slt", left, room), left, room)
        complete = _ask_banks(f, log, pieces) if log else "true"
        f.increase(_At.NOW, 1)
        with f.when(complete):
            _next_step(f, pieces)
        f.line(f"br label %cycle\n{f.label()}:")
    f.close()


def _ask_banks(f: Function, log: BankLog, pieces: str) -> str:
    """Each lane that waits takes its bank if that is free. Gives whether none waits any more."""
    now, stride = f.get(_At.NOW), f.get(_At.STRIDE)
    first = f.op("add", f.get(_At.ROW), f.op("mul", f.get(_At.DONE), stride))
    row = log.row(f, now, f.value(f"inttoptr i64 {f.get(_At.MACHINE)} to ptr"))
    with f.counting(pieces) as lane:
        word = f.op("udiv", f.op("add", first, f.op("mul", lane, stride)), WORD_BYTES)
        at = f.value(f"getelementptr i64, ptr {row}, i64 {f.remainder(word, log.banks)}")
        served, level = f.get(_At.SERVED), f.value(f"load i64, ptr {at}")
        free = f.select(f.op("icmp sle", level, now), f.op("shl", 1, lane), 0)
        f.set(_At.SERVED, after := f.op("or", served, free))
        level = f.select(f.op("icmp eq", after, served), level, f.op("add", now, 1))
        f.line(f"store i64 {level}, ptr {at}")
    return f.op("icmp eq", f.op("add", f.get(_At.SERVED), 1), f.op("shl", 1, pieces))


def _next_step(f: Function, pieces: str) -> None:
    f.set(_At.SERVED, 0)
    f.increase(_At.DONE, pieces)
    with f.when(f.op("icmp eq", f.get(_At.DONE), f.get(_At.TRIPS))):
        f.set(_At.DONE, 0)
        f.increase(_At.ROWS_LEFT, -1)
        ends_plane = f.op("icmp eq", f.op("urem", f.get(_At.ROWS_LEFT), f.get(_At.ROWS)), 0)
        for n in range(2):
            steps = f.get(_At.PLANE_STEP + n), f.get(_At.ROW_STEP + n)
            f.increase(_At.ROW + n, f.select(ends_plane, *steps))


_ONCE = Dimension(1, 0, 0)
_NOW, _UNTIL, _ROWS_LEFT, _DONE = map(int, (_At.NOW, _At.UNTIL, _At.ROWS_LEFT, _At.DONE))


class Walk:
    """One descriptor after another on one array's memory, which is at `base`.

    `native` is the function from `emit_walker`, and `machine` the address of the machine's state.
    """

    def __init__(self, native: Callable[[int], int], base: int, machine: int) -> None:
        self._array = np.zeros(_At.MACHINE + 1, np.int64)
        self._words, self._address = self._array.data.cast("B").cast("q"), self._array.ctypes.data
        self._native, self._base, self._machine = native, base, machine
        self._lanes = self._trips = 1

    def begin(self, descriptor: Descriptor, lanes: int, now: int) -> None:
        """Its first step can be in cycle `now`."""
        piece = descriptor.piece
        row, rows, planes = (*descriptor.dimensions, _ONCE, _ONCE)[:3]
        self._lanes, self._trips = lanes if row.home_stride == piece else 1, row.trips
        back = rows.trips - 1
        self._array[:] = (
            *(now, now, self._lanes, row.trips, row.local_stride, rows.trips),
            *(rows.local_stride, rows.home_stride // piece),
            planes.local_stride - back * rows.local_stride,
            (planes.home_stride - back * rows.home_stride) // piece,
            *(self._base + descriptor.local, descriptor.home // piece),
            *(rows.trips * planes.trips, 0, 0, self._machine),
        )

    @property
    def now(self) -> int:
        """The cycle after the last that it has spent."""
        return self._words[_NOW]

    def proceed(self, until: int) -> int:
        """Carries out the cycles before `until`, and returns the least steps that can be left."""
        words = self._words
        words[_UNTIL] = until
        self._native(self._address)
        if not (rows := words[_ROWS_LEFT]):
            return 0
        trips, lanes = self._trips, self._lanes
        return (rows - 1) * -(-trips // lanes) - (words[_DONE] - trips) // lanes

    def completes_step(self, now: int) -> bool:
        """Spends the one cycle `now`."""
        words = self._words
        before = words[_ROWS_LEFT], words[_DONE]
        words[_NOW] = now
        self.proceed(now + 1)
        return (words[_ROWS_LEFT], words[_DONE]) != before
