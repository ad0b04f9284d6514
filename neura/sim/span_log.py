"""The spans that native code records by itself, without a call into Python."""

from typing import TYPE_CHECKING

import numpy as np

from neura.sim.limits import MAX_SPANS
from neura.sim.memory import Array
from neura.sim.state import Layout, Word
from neura.sim.usage import Span, SpanKind

if TYPE_CHECKING:
    from neura.sim.emitter import Function


class SpanLog:
    """Keeps the first spans if `profiled`, or those that reach into a window if `traced`.

    The words `first` and `last` have the window's first cycle and the one after its last. For any
    other run it emits no code.
    """

    def __init__(self, layout: Layout, traced: bool, profiled: bool) -> None:
        self.traced, self._is_on = traced, traced or profiled
        self.first, self.last, self._count, self._address = (layout.take() for _ in range(4))
        self._labels: list[tuple[SpanKind, str]] = []

    def emit(self, f: "Function", kind: SpanKind, name: str, start: str, cycles: object) -> None:
        if not self._is_on:
            return
        count, end = f.get(self._count), f.op("add", start, cycles)
        wanted = f.op("icmp sle", count, MAX_SPANS)
        if self.traced:
            inside = (start, end), (start, f.get(self.last)), (f.get(self.first), end)
            for low, high in inside:
                wanted = f.value(f"and i1 {wanted}, {f.op('icmp slt', low, high)}")
        with f.when(wanted):
            row = f.op("add", f.get(self._address), f.op("mul", count, 24))
            for n, value in enumerate((str(len(self._labels)), start, end)):
                f.store(f.op("add", row, 8 * n), "i64", value)
            f.increase(self._count, 1)
        self._labels.append((kind, name))

    def emit_next(self, f: "Function", kind: SpanKind, name: str, cycles: object) -> None:
        """What the host does in its next cycles."""
        if self._is_on:
            self.emit(f, kind, name, f.get(Word.CLOCK), cycles)

    def attach(self, state: Array) -> Array:
        """The rows for one run. One more than is kept shows that there were more."""
        rows = np.empty((MAX_SPANS + 1 if self._labels else 0, 3), np.int64)
        state[self._address] = rows.ctypes.data
        return rows

    def spans(self, state: Array, rows: Array) -> list[Span]:
        labels, kept = self._labels, rows[: min(state[self._count], MAX_SPANS)].tolist()
        return [Span(labels[n][0], 0, labels[n][1], start, end) for n, start, end in kept]

    def is_cut(self, state: Array) -> bool:
        return bool(state[self._count] > MAX_SPANS)
