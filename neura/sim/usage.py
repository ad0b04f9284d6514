"""What each array did during a run."""

from dataclasses import dataclass
from typing import Literal

from neura.arch.model import Coord

SpanKind = Literal["config", "launch", "kernel", "transfer_in", "transfer_out"]


@dataclass(slots=True)
class ArrayUse:
    """`busy_cycles` include the stalls; `transfer_cycles` are those of the array's engine."""

    array: int
    position: Coord
    busy_cycles: int = 0
    stall_cycles: int = 0
    launches: int = 0
    bytes_in: int = 0
    bytes_out: int = 0
    transfer_cycles: int = 0
    peak_scratchpad_bytes: int = 0
    """The highest end address of a local."""


@dataclass(slots=True)
class Span:
    """The cycles from `start` up to `end`. `name` is the kernel's, or the transferred buffer's."""

    kind: SpanKind
    array: int
    name: str
    start: int
    end: int
