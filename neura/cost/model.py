"""Cost models: from a kernel's estimate to its II, its length and its configuration cycles."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from neura.arch.model import Architecture
from neura.arch.units import MEMORY_UNITS
from neura.cost.kernel_estimate import KernelEstimate
from neura.cost.prices import configuration
from neura.cost.timing import PARTS
from neura.errors import Location, NeuraError
from neura.files import read_text

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("weights.json")

FEATURES = (
    *("one", "fill", "fill_over_80", "fill_over_95", "memory_fill", "recurrence_share"),
    *("per_ii", "ii_over_depth", "edges_per_op", "wide_ops", "link_load", "link_load_squared"),
    *("largest_fan_out", "waiting", "register_load", "no_registers", "diameter_over_depth"),
    *("slow_links", "exit", "order_edges", "sparse", "fill_per_ii"),
)
TARGETS = ("ii", "length", "config")


class CostModel(Protocol):
    """What the search asks in place of mapping a kernel."""

    def kernel(
        self, estimate: KernelEstimate, arch: Architecture
    ) -> tuple[float, float, float]: ...

    def total(self, parts: Sequence[float]) -> float: ...


class Analytic:
    """The model without weights: the II is its bound, and the schedule that of a full array."""

    def kernel(self, estimate: KernelEstimate, arch: Architecture) -> tuple[float, float, float]:
        ii, ops = estimate.least_ii, len(estimate.graph.nodes)
        slots = min(len(arch.tiles) * ii, 1.25 * ops)
        return (
            ii,
            1.5 * estimate.depth + min(ii, ops / 4),
            configuration(estimate.graph, ii, slots, arch),
        )

    def total(self, parts: Sequence[float]) -> float:
        return sum(parts)


def features(estimate: KernelEstimate, arch: Architecture) -> list[float]:
    """In the order of FEATURES. Each is a ratio, so that one model serves arrays of any size."""
    graph, ii, tiles = estimate.graph, estimate.least_ii, len(arch.tiles)
    ops, data = max(len(graph.nodes), 1), [edge for edge in graph.edges if edge.kind == "data"]
    fill = ops / (tiles * ii)
    memory_tiles = sum(bool(tile.units & MEMORY_UNITS) for tile in arch.tiles)
    memory = sum(node.unit in MEMORY_UNITS for node in graph.nodes)
    operands = [0] * ops
    for edge in data:
        operands[edge.target] += 1
    link_load = min(len(data) / (max(len(arch.links), 1) * ii), 2)
    waiting = sum(edge.distance for edge in data)
    registers = sum(tile.registers for tile in arch.tiles)
    return [
        *(1, fill, max(fill - 0.8, 0), max(fill - 0.95, 0), memory / (max(memory_tiles, 1) * ii)),
        *(
            estimate.bounds.rec_mii / ii if ii > 1 else 0.0,
            1 / ii,
            min(ii / estimate.depth, 3),
            len(data) / ops,
        ),
        *(sum(count > 2 for count in operands) / ops, link_load, link_load * link_load),
        *(min(max(estimate.fan_outs().values(), default=0) / (4 * ii), 3), min(waiting / ops, 2)),
        *(min((waiting * ii + len(data)) / (registers * ii + 8), 2), registers == 0),
        min(math.sqrt(min(tiles, ops)) / estimate.depth, 2),
        min(sum(link.latency - 1 for link in arch.links) / max(len(arch.links), 1), 2),
        *(
            not arch.support_counter,
            min((len(graph.edges) - len(data)) / ops, 2),
            max(0.5 - fill, 0),
            fill / ii,
        ),
    ]


@dataclass(frozen=True)
class Learned:
    """The analytic model, with each figure corrected by a factor that is linear in the features.

    `parts` then weighs the kinds of cycle, to fit the simulator's totals.
    """

    weights: tuple[tuple[float, ...], ...]
    parts: tuple[float, ...]

    def kernel(self, estimate: KernelEstimate, arch: Architecture) -> tuple[float, float, float]:
        return self.corrected(features(estimate, arch), Analytic().kernel(estimate, arch))

    def corrected(
        self, values: Sequence[float], plain: Sequence[float]
    ) -> tuple[float, float, float]:
        ii, length, config = (
            math.fsum(weight * value for weight, value in zip(row, values)) for row in self.weights
        )
        return plain[0] * max(ii, 1), plain[1] * max(length, 0.3), plain[2] * max(config, 0.3)

    def total(self, parts: Sequence[float]) -> float:
        return math.fsum(weight * part for weight, part in zip(self.parts, parts))

    def text(self) -> str:
        weights = {name: dict(zip(FEATURES, row)) for name, row in zip(TARGETS, self.weights)}
        content = {
            "format_version": FORMAT_VERSION,
            **weights,
            "parts": dict(zip(PARTS, self.parts)),
        }
        return json.dumps(content, indent=1) + "\n"


def read_weights(path: str | Path) -> Learned:
    where, fix = Location(str(path)), "train them again with neura-tune"
    try:
        content = json.loads(read_text(path, 1 << 20))
    except json.JSONDecodeError as error:
        raise NeuraError(
            f"this is not JSON: {error.msg}", Location(str(path), error.lineno, error.colno), fix
        ) from None
    except (RecursionError, ValueError):
        raise NeuraError("this is not a file of weights", where, fix) from None
    if not isinstance(content, dict) or content.get("format_version") != FORMAT_VERSION:
        raise NeuraError(f"these are not weights of format version {FORMAT_VERSION}", where, fix)

    def row(name: str, keys: Sequence[str]) -> tuple[float, ...]:
        if not isinstance(given := content.get(name), dict):
            raise NeuraError(f"there are no weights for '{name}'", where, fix)
        for key in dict.fromkeys([*keys, *given]):
            if key not in keys:
                raise NeuraError(
                    f"'{name}' has a weight for '{key}', which is no feature", where, fix
                )
            if not isinstance(weight := given.get(key), int | float) or not abs(weight) < 1e9:
                raise NeuraError(f"'{name}' has no weight for the feature '{key}'", where, fix)
        return tuple(float(given[key]) for key in keys)

    return Learned(tuple(row(name, FEATURES) for name in TARGETS), row("parts", PARTS))


@cache
def _shipped() -> Learned:
    return read_weights(SHIPPED)


def load_model(name: str) -> CostModel:
    """`analytic`, `learned`, or a file of weights."""
    if name == "analytic":
        return Analytic()
    return _shipped() if name == "learned" else read_weights(name)
