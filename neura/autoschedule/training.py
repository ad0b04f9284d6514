"""Fits the learned cost model to measured samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neura.autoschedule.sampling import KernelSample
from neura.cost.model import FEATURES, TARGETS, Learned
from neura.cost.timing import PARTS

_ROUNDS = 20
_SMALL_ERROR = 0.02
_PULL = 0.05
"""How hard the weights are held to those that training starts from."""
_DIGITS = 4
"""Rounding hides the last bits, in which linear algebra libraries differ."""


@dataclass(frozen=True)
class Sample:
    """One schedule of a program. `parts` is the analytic forecast; `cycles` is the simulator's."""

    program: str
    schedule: str
    cycles: int
    parts: list[float]
    kernels: list[KernelSample]


UNTRAINED = Learned(((1.0, *[0.0] * (len(FEATURES) - 1)),) * len(TARGETS), (1.0,) * len(PARTS))
"""The same as the analytic model."""


def _fit(
    rows: NDArray[np.float64], targets: NDArray[np.float64], prior: Sequence[float]
) -> tuple[float, ...]:
    """Ridge regression, reweighted so that a few mappings that went badly count for little."""
    start = np.array(prior)
    rows, weights, fitted = rows.reshape(len(targets), len(start)), np.ones(len(targets)), start
    for _ in range(_ROUNDS):
        weighted = rows.T * weights
        pull = _PULL * np.eye(len(start))
        fitted = start + np.linalg.solve(
            weighted @ rows + pull, weighted @ (targets - rows @ start)
        )
        weights = _SMALL_ERROR / np.maximum(np.abs(targets - rows @ fitted), _SMALL_ERROR)
    return tuple(round(float(weight), _DIGITS) + 0.0 for weight in fitted)


def train(samples: Sequence[Sample], start: Learned = UNTRAINED) -> Learned:
    """The kernels' weights come from the mapper's results, and the parts' from the simulator's."""
    measured = (kernel for sample in samples for kernel in sample.kernels)
    # Compared by value, since a sample that is read back has floats where a fresh one has ints.
    kernels = list(
        {(*kernel.features, *kernel.plain, *kernel.real): kernel for kernel in measured}.values()
    )
    rows = np.array([kernel.features for kernel in kernels])
    weights = tuple(
        _fit(
            rows,
            np.array(
                [
                    min(kernel.real[n] / kernel.plain[n], 3) if kernel.plain[n] else 1
                    for kernel in kernels
                ]
            ),
            prior,
        )
        for n, prior in enumerate(start.weights)
    )
    draft, shares = Learned(weights, start.parts), []
    for sample in samples:
        if not sample.kernels or not sample.cycles:
            continue
        scales = [
            sum(draft.corrected(kernel.features, kernel.plain)[n] for kernel in sample.kernels)
            / (sum(kernel.plain[n] for kernel in sample.kernels) or 1)
            for n in range(len(TARGETS))
        ]
        # The steady state goes with the II, the fill with the length, and so on.
        parts = zip(sample.parts, (scales[0], scales[1], 1, scales[2], 1))
        shares.append([part * scale / sample.cycles for part, scale in parts])
    return Learned(weights, _fit(np.array(shares), np.ones(len(shares)), start.parts))
