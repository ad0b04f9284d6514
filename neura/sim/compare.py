"""Compares the outputs of two runs."""

from collections.abc import Mapping

import numpy as np

from neura.sim.memory import Array

_TOLERANCE = {4: 1e-3, 8: 1e-9}


def differences(
    found: Mapping[str, Array], expected: Mapping[str, Array], reordered: bool = False
) -> list[str]:
    """A line for each output whose bits differ. Any NaN equals any other.

    If float sums were `reordered`, floats need only be close, relative to the output's largest.
    """
    lines = [f"{name} is not expected" for name in found if name not in expected]
    for name, want in expected.items():
        if (got := found.get(name)) is None:
            lines.append(f"{name} is missing")
        elif (got.shape, got.dtype) != (want.shape, want.dtype):
            lines.append(f"{name} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
        else:
            bits = f"u{want.itemsize}"
            wrong = got.view(bits) != want.view(bits)
            if want.dtype.kind == "f":
                wrong &= ~(np.isnan(got) & np.isnan(want))
                if reordered:
                    scale = np.abs(want).max(initial=0, where=np.isfinite(want))
                    wrong &= ~np.isclose(got, want, 0, _TOLERANCE[want.itemsize] * scale)
            if wrong.any():
                at = np.unravel_index(np.argmax(wrong), want.shape)
                place = f"{name}[{', '.join(map(str, at))}]" if at else name
                count = f" ({np.count_nonzero(wrong)} of {want.size} differ)" if at else ""
                lines.append(f"{place} is {got[at]}, not {want[at]}{count}")
    return lines
