"""Cost models: from a kernel's estimate to its II, its length, its configuration and its stalls."""

import json
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from neura.arch.model import Architecture
from neura.cost.features import BANK_FEATURES, FEATURES, FIRST_FEATURES, bank_features, features
from neura.cost.kernel_estimate import KernelEstimate
from neura.cost.prices import configuration
from neura.cost.timing import PARTS
from neura.errors import Location, NeuraError
from neura.files import read_text

FORMAT_VERSION = 2
SHIPPED = Path(__file__).with_name("weights.json")

TARGETS = ("ii", "length", "config")
ANALYTIC_STALLS = (1.0, 0.5, 0.0)
"""Weights of BANK_FEATURES: what too few banks force, and half of what chance would add."""
NO_FAILURES = (0.0,) * len(FEATURES)


class CostModel(Protocol):
    """What the search asks in place of mapping a kernel and running it."""

    def kernel(self, estimate: KernelEstimate, arch: Architecture) -> tuple[float, float, float]:
        """Its II, its length and its configuration cycles."""

    def stalls(self, estimate: KernelEstimate, ii: float, banks: int) -> float:
        """The cycles that each iteration waits for a scratchpad's banks."""

    def total(self, parts: Sequence[float]) -> float: ...


def _weighted(weights: Sequence[float], values: Sequence[float]) -> float:
    return math.fsum(map(operator.mul, weights, values))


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

    def stalls(self, estimate: KernelEstimate, ii: float, banks: int) -> float:
        return ii * _weighted(ANALYTIC_STALLS, bank_features(estimate, ii, banks))

    def total(self, parts: Sequence[float]) -> float:
        return sum(parts)


@dataclass(frozen=True)
class Learned:
    """The analytic model, with each of TARGETS corrected by a factor that is linear in FEATURES.

    `failure` gives the chance that the kernel does not map, and `bank_stalls` the stalls for each
    cycle from BANK_FEATURES. `parts` weighs the kinds of cycle, to fit the simulator's totals.
    """

    weights: tuple[tuple[float, ...], ...]
    parts: tuple[float, ...]
    failure: tuple[float, ...] = NO_FAILURES
    bank_stalls: tuple[float, ...] = ANALYTIC_STALLS

    def kernel(self, estimate: KernelEstimate, arch: Architecture) -> tuple[float, float, float]:
        """As failure grows from even odds to certain, the II grows to the host's pace.

        A smaller chance costs nothing, since the search maps its best few before it keeps one.
        """
        values = features(estimate, arch)
        ii, length, config = self.corrected(values, Analytic().kernel(estimate, arch))
        on_host = len(estimate.graph.nodes) * arch.costs.host_op
        risk = max(2 * self.chance_of_failure(values) - 1, 0)
        return ii + risk * max(on_host - ii, 0), length, config

    def corrected(
        self, values: Sequence[float], plain: Sequence[float]
    ) -> tuple[float, float, float]:
        ii, length, config = (_weighted(row, values) for row in self.weights)
        return plain[0] * max(ii, 1), plain[1] * max(length, 0.3), plain[2] * max(config, 0.3)

    def chance_of_failure(self, values: Sequence[float]) -> float:
        return min(max(_weighted(self.failure, values), 0), 1)

    def stalls(self, estimate: KernelEstimate, ii: float, banks: int) -> float:
        return ii * self.stall_rate(bank_features(estimate, ii, banks))

    def stall_rate(self, values: Sequence[float]) -> float:
        return max(_weighted(self.bank_stalls, values), 0)

    def total(self, parts: Sequence[float]) -> float:
        return _weighted(self.parts, parts)

    def text(self) -> str:
        weights = {name: dict(zip(FEATURES, row)) for name, row in zip(TARGETS, self.weights)}
        content = {
            "format_version": FORMAT_VERSION,
            **weights,
            "failure": dict(zip(FEATURES, self.failure)),
            "stalls": dict(zip(BANK_FEATURES, self.bank_stalls)),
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
    if not isinstance(content, dict) or content.get("format_version") not in (1, FORMAT_VERSION):
        cause = f"these are not weights of format version 1 or {FORMAT_VERSION}"
        raise NeuraError(cause, where, fix)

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

    if content["format_version"] == 1:  # It knows no later feature, no failures and no stalls.
        later = (0.0,) * (len(FEATURES) - len(FIRST_FEATURES))
        weights = tuple(row(name, FIRST_FEATURES) + later for name in TARGETS)
        return Learned(weights, row("parts", PARTS))
    return Learned(
        tuple(row(name, FEATURES) for name in TARGETS),
        row("parts", PARTS),
        row("failure", FEATURES),
        row("stalls", BANK_FEATURES),
    )


@cache
def _shipped() -> Learned:
    return read_weights(SHIPPED)


def load_model(name: str) -> CostModel:
    """`analytic`, `learned`, or a file of weights."""
    if name == "analytic":
        return Analytic()
    return _shipped() if name == "learned" else read_weights(name)
