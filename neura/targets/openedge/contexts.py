"""A program's kernels as images of the context memory, which the driver loads in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from neura.targets.openedge.encoding import (
    COLUMNS,
    KERNEL_IDS,
    KERNEL_WORDS,
    ROWS,
    Kernel,
    Opcode,
    Operation,
    extent,
    fits,
    instruction,
    to_context,
)

FLUSH_ID = KERNEL_IDS[-1]
FLUSH = to_context(
    [[instruction({}), instruction({}), instruction({(0, COLUMNS - 1): Operation(Opcode.EXIT)})]],
    [FLUSH_ID],
)
"""A kernel that does nothing on every column.

A column keeps the instructions of the id that it ran last, even once the context memory has been
written again. So the driver runs this before it loads another image.
"""


@dataclass(frozen=True)
class Context:
    """The words of the context memory, and the id of each kernel in it."""

    words: Sequence[int]
    ids: Mapping[str, int]


def pack(kernels: Mapping[str, Kernel]) -> list[Context]:
    """Each image has as many of the next kernels as it can hold."""
    images: list[dict[str, Kernel]] = []
    for name, kernel in kernels.items():
        if (
            not images
            or len(images[-1]) + 1 == FLUSH_ID
            or not fits([*images[-1].values(), kernel])
        ):
            images.append({})
        images[-1][name] = kernel
    return [Context(to_context([*x.values()]), dict(zip(x, KERNEL_IDS))) for x in images]


def lines_in(words: Sequence[int]) -> int:
    """How many lines of each bank an image uses."""
    places = (extent(words, id) for id in KERNEL_IDS if words[KERNEL_WORDS + id])
    return max(place.first_line + place.length * place.columns for place in places)


def words_to_load(words: Sequence[int]) -> int:
    """Those lines, and all the kernel words."""
    return ROWS * lines_in(words) + KERNEL_IDS.stop


def to_hex(words: Sequence[int]) -> str:
    """As Verilog's $readmemh reads them."""
    return "".join(f"{word:08x}\n" for word in words)


def from_hex(data: bytes) -> list[int]:
    return [int(line, 16) for line in data.split()]
