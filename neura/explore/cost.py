"""What a design's hardware costs: a weighted count of its parts, or the user's own function."""

import math
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any

import yaml

from neura.arch.document import Document, blame_odd_space, describe, quote
from neura.arch.fused import bits_of
from neura.arch.model import REGISTERS_PER_FILE, Architecture
from neura.arch.topology import base_links
from neura.arch.units import FUNCTION_UNITS, GRAPH_UNITS, UNITS
from neura.errors import Location, NeuraError
from neura.files import read_text

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("area.yaml")

PARTS = (
    *("array", "tile", "register", "ctrl_mem_item", "link", "link_length"),
    *("hop", "shared_port"),
    *("scratchpad_byte", "scratchpad_bank", "transfer_byte", *UNITS),
)

_GROUPS = {"function_unit": FUNCTION_UNITS, "graph_unit": GRAPH_UNITS}
_FULL_BITS = 32
_SQUARE = ("mul", "div", "ipowi")
"""The parts that grow with the square of their bits."""
_ANY_WIDTH = (
    *("array", "tile", "ctrl_mem_item", "scratchpad_byte", "scratchpad_bank", "transfer_byte"),
    *("mem", "mem_indexed", "return"),
)
_MAX_BYTES = 1 << 20
_MOST_WEIGHT = 1e15


def count_parts(arch: Architecture) -> dict[str, float]:
    """How many of each of `PARTS` the whole system has. A fused op counts as its parts.

    A part of the data path that has fewer than 32 bits counts as a fraction.
    """
    counts: dict[str, float] = dict.fromkeys(PARTS, 0)
    for part, bits, count in _parts(arch):
        share = bits / _FULL_BITS if bits < _FULL_BITS and part not in _ANY_WIDTH else 1
        counts[part] += count * share ** (2 if part in _SQUARE else 1)
    return counts


def _parts(arch: Architecture) -> Iterator[tuple[str, int, int]]:
    """Each part, with its bits and how many there are."""
    width = arch.limits.data_width or _FULL_BITS
    for array in arch.arrays:
        counts = Counter(unit for tile in array.tiles for unit in tile.units)
        for op in array.fused_ops:
            tiles = counts.pop(op.name)
            for part in op.parts:
                yield part.unit, max(bits_of(x, width) for x in part.operands), tiles
        counts.update(
            array=1,
            tile=len(array.tiles),
            register=sum(tile.registers for tile in array.tiles) + sum(array.shared_in.values()),
            shared_port=sum(array.shared_in.get(y, 0) for _, y in array.tile_at)
            // REGISTERS_PER_FILE,
            hop=sum(link.latency == 1 for link in array.links) * (array.hops_per_cycle - 1),
            ctrl_mem_item=len(array.tiles) * array.ctrl_mem_items,
            link=len(array.links),
            link_length=sum(abs(a - b) for x in array.links for a, b in zip(x.source, x.target)),
        )
        if pad := array.scratchpad:
            counts.update(
                scratchpad_byte=pad.bytes, scratchpad_bank=pad.banks, transfer_byte=pad.bandwidth
            )
        yield from ((part, width, count) for part, count in counts.items())
    if system := arch.system:
        links = base_links(system.topology, system.rows, system.columns)
        yield "transfer_byte", width, len(links) * system.bandwidth


def load_cost(path: str | None) -> Callable[[Architecture], float]:
    """The shipped weights, a file of weights laid over them, or a Python file."""
    if path is not None and path.lower().endswith(".py"):
        return _python_cost(path)
    weights = _read_weights(str(SHIPPED)) | ({} if path is None else _read_weights(path))
    return lambda arch: math.fsum(weights[part] * n for part, n in count_parts(arch).items())


def _read_weights(path: str) -> dict[str, float]:
    text = read_text(path, _MAX_BYTES)
    try:
        return _weights(Document(text, path))
    except NeuraError as error:
        raise blame_odd_space(error, text) from None


def _weights(document: Document) -> dict[str, float]:
    if (root := document.root) is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        cause = f"the file must be parts with weights, found {describe(root)}"
        raise NeuraError(cause, document.where(root), "write lines such as 'mul: 5'")
    entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for layer in reversed(document.layers(root)):
        seen = set()
        for key, node in layer:
            if (name := key.value.strip().lower()) in seen:
                raise NeuraError(f"{quote(name)} is given twice", document.where(key), "keep one")
            seen.add(name)
            entries[name] = key, node
    if (stated := entries.pop("format_version", None)) and _number(stated[1]) != FORMAT_VERSION:
        cause = f"this Neura reads weights of format_version {FORMAT_VERSION}"
        raise NeuraError(cause, document.where(stated[1]), "upgrade Neura")
    given = {}
    for name, (place, node) in entries.items():
        if name not in (known := (*PARTS, *_GROUPS)):
            close = get_close_matches(name[:80], known, n=1)
            fix = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"
            raise NeuraError(f"unknown part {quote(name)}", document.where(place), fix)
        given[name] = _number(node)
        if not 0 <= given[name] <= _MOST_WEIGHT:
            cause = f"the weight of '{name}' must be from 0 to 1e15, found {describe(node)}"
            raise NeuraError(cause, document.where(node), "write a number such as 0.5")
    by_group = {unit: given[name] for name in _GROUPS if name in given for unit in _GROUPS[name]}
    return by_group | given  # A unit's own weight goes before its group's.


def _number(node: yaml.Node) -> float:
    try:
        return float(node.value)
    except (TypeError, ValueError):
        return math.nan


def _python_cost(path: str) -> Callable[[Architecture], float]:
    text, signature = read_text(path, _MAX_BYTES), "define cost(counts, architecture)"
    names: dict[str, Any] = {"__name__": __name__, "__file__": path}
    _guarded(path, lambda: exec(compile(text, path, "exec"), names))
    if not callable(names.get("cost")):
        raise NeuraError("the file has no function 'cost'", Location(path), signature)

    def cost(arch: Architecture) -> float:
        value = _guarded(path, lambda: names["cost"](count_parts(arch), arch))
        if not isinstance(value, Real) or not 0 <= _guarded(path, value.__float__) < math.inf:
            cause = f"'cost' returned {quote(str(value))}"
            raise NeuraError(cause, Location(path), "return a finite number, 0 or more")
        return float(value)

    return cost


def _guarded(path: str, action: Callable[[], Any]) -> Any:
    """Reports an exception at its last line in the user's file."""
    fix = "mend the file; it must define cost(counts, architecture)"
    try:
        return action()
    except SyntaxError as error:
        where = Location(error.filename or path, error.lineno or 0, error.offset or 1)
        raise NeuraError(error.msg, where, fix) from None
    except Exception as error:
        where = Location(path)
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename == path:
                where = Location(path, frame.lineno or 0, (frame.colno or 0) + 1)
        raise NeuraError(f"{type(error).__name__}: {error}", where, fix) from None
