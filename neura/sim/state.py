"""The state of the whole machine: one array of 64-bit words that native code and Python share."""

from dataclasses import dataclass
from enum import IntEnum, auto

from neura.isa.types import BufferType, Type

FAULT_VALUES = 8


class Word(IntEnum):
    """The words at the start of the state."""

    CLOCK = 0
    LIMIT = auto()
    FABRIC_CYCLES = auto()
    LAUNCH_CYCLES = auto()
    CONFIG_CYCLES = auto()
    WAITED_CYCLES = auto()
    ACCESS_CYCLES = auto()
    HOST_ARITHMETIC = auto()
    FREE_TRIPS = auto()
    LAUNCHES = auto()
    RUNNING = auto()
    """The address of the code that finishes the running kernel, or 0."""
    STARTED = auto()
    LAUNCH_SITE = auto()
    SERVICE = auto()
    """The address of the callback into Python."""
    FAULT = auto()


class Tally(IntEnum):
    """The words in which a kernel's totals add up. Each is a field of `KernelUse`."""

    LAUNCHES = 0
    ITERATIONS = auto()
    RUNNING_CYCLES = auto()
    STALL_CYCLES = auto()
    LAUNCH_CYCLES = auto()
    CONFIGURATIONS = auto()
    CONFIG_CYCLES = auto()


class Mark(IntEnum):
    """What a byte of an array's own memory has. Zero is nothing."""

    HELD = 1
    OUTSIDE = 2
    """It stands for an element beyond the bounds of the buffer that was transferred."""

    def repeated(self, size: int) -> int:
        return int.from_bytes(bytes([self]) * size, "little")


class Layout:
    """The allocator of the state's words, past those that `Word` names."""

    def __init__(self) -> None:
        self.size: int = Word.FAULT + FAULT_VALUES

    def take(self, words: int = 1) -> int:
        self.size += words
        return self.size - words

    def place(self, type: Type) -> "Slot":
        return Slot(self.take(words_of(type)), type)


def words_of(type: Type) -> int:
    return 3 + 2 * type.rank if isinstance(type, BufferType) else 1


@dataclass(frozen=True, slots=True)
class Slot:
    """Where a value lives.

    A scalar is one word. A buffer is a descriptor: the address of its allocation, the number of
    elements there, its offset, its sizes and its strides.
    """

    at: int
    type: Type

    @property
    def buffer(self) -> BufferType:
        assert isinstance(self.type, BufferType)
        return self.type

    @property
    def extent(self) -> int:
        return self.at + 1

    @property
    def offset(self) -> int:
        return self.at + 2

    @property
    def sizes(self) -> range:
        return range(self.at + 3, self.at + 3 + self.buffer.rank)

    @property
    def strides(self) -> range:
        return range(self.sizes.stop, self.sizes.stop + self.buffer.rank)
