"""Fits the learned cost model to measured samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neura.cost.features import FEATURES
from neura.cost.model import TARGETS, Learned
from neura.cost.timing import PARTS

_ROUNDS = 20
_SMALL_ERROR = 0.02
_PULL = 0.05
"""How hard the weights are held to those that training starts from."""
_DIGITS = 4
"""Rounding hides the last bits, in which linear algebra libraries differ."""
_MOST_FACTOR = 4
_MARGIN = 0.25
"""Chances are fitted this far beyond 0 and 1, so that noise gives a safe kernel no risk at all."""


@dataclass(frozen=True)
class KernelSample:
    """A kernel to learn from: its II, length and configuration, `plain` (analytic) and `real`.

    `real` is empty if it did not map. Behind a scratchpad, `banks` has its BANK_FEATURES, and
    `stalls` its stalls for each cycle that it ran.
    """

    features: list[float]
    plain: list[float]
    real: list[float]
    banks: list[float] = field(default_factory=list)
    stalls: float = 0.0


@dataclass(frozen=True)
class Sample:
    """One schedule of a program. `parts` is the analytic forecast; `cycles` is the simulator's.

    `parts` is empty if they cannot add up to the cycles: in a system, or with wrong trip counts.
    """

    program: str
    schedule: str
    cycles: int
    parts: list[float]
    kernels: list[KernelSample]


UNTRAINED = Learned(((1.0, *[0.0] * (len(FEATURES) - 1)),) * len(TARGETS), (1.0,) * len(PARTS))
"""The same as the analytic model."""


def _fit(
    inputs: Sequence[Sequence[float]],
    outputs: Sequence[float],
    prior: Sequence[float],
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> tuple[float, ...]:
    """Ridge regression, reweighted so that a few mappings that went badly count for little.

    The model clips its answers to `limits`, so an answer beyond the limit that its target is at
    is no error.
    """
    start, targets = np.array(prior), np.array(outputs)
    rows = np.array(inputs).reshape(len(targets), len(start))
    weights, fitted, aims = np.ones(len(targets)), start, targets
    for _ in range(_ROUNDS):
        weighted, pull = rows.T * weights, _PULL * np.eye(len(start))
        fitted = start + np.linalg.solve(weighted @ rows + pull, weighted @ (aims - rows @ start))
        answers = rows @ fitted
        is_right = np.clip(answers, *limits) == np.clip(targets, *limits)
        aims = np.where(is_right, answers, targets)
        weights = _SMALL_ERROR / np.maximum(np.abs(aims - answers), _SMALL_ERROR)
    return tuple(round(float(weight), _DIGITS) + 0.0 for weight in fitted)


def train(samples: Sequence[Sample], start: Learned = UNTRAINED) -> Learned:
    """The mapper's results give the kernels' weights, and the simulator's give the others."""
    measured = (kernel for sample in samples for kernel in sample.kernels)
    # Compared by value, since a sample that is read back has floats where a fresh one has ints.
    kernels = list({(*k.features, *k.plain, *k.real, k.stalls): k for k in measured}.values())
    mapped = [kernel for kernel in kernels if kernel.real]
    banked = [kernel for kernel in mapped if kernel.banks]
    model = Learned(
        tuple(_fit_target(mapped, n, prior) for n, prior in enumerate(start.weights)),
        start.parts,
        _fit_failure(kernels, start.failure),
        _fit(
            [k.banks for k in banked], [k.stalls for k in banked], start.bank_stalls, (0, math.inf)
        ),
    )
    shares = [
        _shares(sample, model)
        for sample in samples
        if sample.parts and sample.cycles and sample.kernels and all(k.real for k in sample.kernels)
    ]
    return replace(model, parts=_fit(shares, [1] * len(shares), start.parts))


def _fit_target(
    kernels: Sequence[KernelSample], target: int, prior: Sequence[float]
) -> tuple[float, ...]:
    factors = [
        min(kernel.real[target] / kernel.plain[target], _MOST_FACTOR) if kernel.plain[target] else 1
        for kernel in kernels
    ]
    least = 1 if TARGETS[target] == "ii" else -math.inf
    return _fit([kernel.features for kernel in kernels], factors, prior, (least, math.inf))


def _fit_failure(kernels: Sequence[KernelSample], prior: Sequence[float]) -> tuple[float, ...]:
    never, always = -_MARGIN, 1 + _MARGIN
    chances = [never if kernel.real else always for kernel in kernels]
    return _fit([kernel.features for kernel in kernels], chances, prior, (never, always))


def _shares(sample: Sample, model: Learned) -> list[float]:
    """Each part of the forecast, with the kernels corrected, over the simulator's cycles."""
    ii, length, config = (
        sum(model.corrected(kernel.features, kernel.plain)[n] for kernel in sample.kernels)
        / (sum(kernel.plain[n] for kernel in sample.kernels) or 1)
        for n in range(len(TARGETS))
    )
    # The steady state goes with the II, the fill with the length, and so on.
    scales = (ii, length, 1, config, 1)
    return [part * scale / sample.cycles for part, scale in zip(sample.parts, scales)]
