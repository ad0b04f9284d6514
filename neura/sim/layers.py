"""Divides a run among the layers of a network."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from neura.isa.bundle import Bundle
from neura.isa.host import Statement
from neura.isa.kernel import Kernel
from neura.isa.locals import TRANSFERS
from neura.isa.types import BufferType, byte_size
from neura.sim.fabric import Fabric
from neura.sim.memory import Array
from neura.sim.state import Tally, Word

_WORK = ("launch", "load", "store", *TRANSFERS)
_NOT_THE_HOSTS = [Word.LAUNCH_CYCLES, Word.CONFIG_CYCLES, Word.ACCESS_CYCLES, Word.WAITED_CYCLES]


@dataclass(slots=True)
class LayerUse:
    """The totals of one layer during a run. An op counts even when its guard is false."""

    name: str
    cycles: int = 0
    host_cycles: int = 0
    ops: int = 0
    bytes_accessed: int = 0
    """By its kernels' loads and stores."""
    bytes_moved: int = 0
    """By its transfers."""


def by_layer(bundle: Bundle) -> list[tuple[str, list[Statement]]]:
    """The host program, cut before each statement that begins the work of another layer."""
    parts: list[tuple[str, list[Statement]]] = [("", [])]
    for statement in bundle.host.body:
        if (layer := _layer_of(statement, bundle.kernels)) not in ("", parts[-1][0]):
            parts.append((layer, []))
        parts[-1][1].append(statement)
    return parts


def _layer_of(statement: Statement, kernels: Mapping[str, Kernel]) -> str:
    """Empty if it does no layer's work. Fused layers go by the deepest and largest kernel."""

    def work(inner: Statement, depth: int) -> Iterator[tuple[bool, int, int, str]]:
        if inner.op in _WORK and inner.location and inner.location.layer:
            kernel = kernels.get(inner.name) if inner.op == "launch" else None
            ops = len(kernel.ops) if kernel else 0
            yield ops > 0, depth, ops, inner.location.layer
        for block in inner.blocks:
            for each in block:
                yield from work(each, depth + (inner.op != "if"))

    return max(work(statement, 0), default=(False, 0, 0, ""))[-1]


def _accessed(kernel: Kernel) -> int:
    """The bytes that one iteration loads and stores."""
    buffers = (kernel.parameters[op.buffer] for op in kernel.ops if op.accesses_memory)
    return sum(byte_size(each.element) for each in buffers if isinstance(each, BufferType))


class LayerLog:
    """The layers of one run, in the order in which they began.

    Each cycle goes to one layer: to that of a kernel which is still running, or else to the one
    that the host has reached, which is `current`.
    """

    def __init__(self, fabrics: Mapping[str, Fabric], state: Array) -> None:
        self.current: LayerUse | None = None
        self._layers: dict[str, LayerUse] = {}
        self._state, self._fabrics = state, fabrics
        self._iterations = dict.fromkeys(fabrics, 0)
        self._time = self._host_cycles = 0

    def enter(self, name: str) -> None:
        """The host reaches the layer. What it did before the first is part of the first."""
        self._leave()
        self.current = self._layers.setdefault(name, LayerUse(name))

    def finish(self) -> tuple[LayerUse, ...]:
        self._leave()
        return tuple(self._layers.values())

    def outlasted(self, layer: LayerUse, kernel: str, end: int) -> None:
        """The layer's kernel has ended, after the host went on to another."""
        self._count(layer, kernel)
        self._charge(layer, end)

    def _leave(self) -> None:
        if (layer := self.current) is None:
            return
        now = int(self._state[Word.CLOCK])
        host_cycles = now - int(self._state[_NOT_THE_HOSTS].sum())
        layer.host_cycles += host_cycles - self._host_cycles
        self._host_cycles = host_cycles
        self._charge(layer, now)
        for kernel in self._fabrics:
            self._count(layer, kernel)

    def _charge(self, layer: LayerUse, until: int) -> None:
        layer.cycles += max(until - self._time, 0)
        self._time = max(until, self._time)

    def _count(self, layer: LayerUse, kernel: str) -> None:
        fabric = self._fabrics[kernel]
        if new := int(self._state[fabric.tally + Tally.ITERATIONS]) - self._iterations[kernel]:
            self._iterations[kernel] += new
            layer.ops += new * len(fabric.kernel.ops)
            layer.bytes_accessed += new * _accessed(fabric.kernel)
