"""What the host hands a kernel on another machine, and what it gets back.

Both pass through a block of words in the machine's memory.
"""

from dataclasses import dataclass, field

from neura.dataflow.graph import GraphValue
from neura.isa.kernel import Argument, Immediate
from neura.isa.types import WORD, Constant, byte_size

WORD_BYTES = byte_size(WORD)


@dataclass(frozen=True, slots=True)
class ElementAddress:
    """The address of an element, which `position` counts from the start of its allocation."""

    buffer: Argument
    position: Immediate


@dataclass(frozen=True, slots=True)
class BlockAddress:
    """The address of a word of the block."""

    position: int


Word = Immediate | ElementAddress | BlockAddress


@dataclass(frozen=True, slots=True)
class Launch:
    """The block's `words` before a run, and the positions of the `results` in it afterwards.

    `fixed` has the addresses of the buffers that the kernel expects at one. The block follows them.
    """

    words: tuple[Word, ...]
    results: tuple[int, ...]
    fixed: tuple[tuple[Argument, range], ...] = ()


@dataclass
class Arguments:
    """The values of the host that a launch passes, numbered as they are first asked for."""

    values: list[GraphValue] = field(default_factory=list)

    def argument(self, value: GraphValue) -> Argument:
        if value not in self.values:
            self.values.append(value)
        return Argument(self.values.index(value))

    def immediate(self, value: GraphValue) -> Immediate:
        return value if isinstance(value, Constant) else self.argument(value)
