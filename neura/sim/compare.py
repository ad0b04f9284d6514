"""Compares the outputs of two runs."""

from collections.abc import Mapping

import numpy as np

from neura.sim.memory import Array, dtype_of, is_bfloat

_TOLERANCE = {"bfloat16": 1e-1, "float16": 2e-2, "float32": 1e-3, "float64": 1e-9}


def differences(
    found: Mapping[str, Array], expected: Mapping[str, Array], reordered: bool = False
) -> list[str]:
    """A line for each output whose bits differ. Any NaN equals any other.

    If float sums were `reordered`, floats need only be close, relative to the output's largest.
    """
    lines = [f"{name} is not expected" for name in found if name not in expected]
    for name, want in expected.items():
        if name not in found:
            lines.append(f"{name} is missing")
            continue
        got, want = (
            x.view(dtype_of("bf16")) if is_bfloat(x.dtype) else x for x in (found[name], want)
        )
        if (got.shape, got.dtype) != (want.shape, want.dtype):
            lines.append(f"{name} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
        else:
            bits = f"u{want.itemsize}"
            wrong = got.view(bits) != want.view(bits)
            if tolerance := _TOLERANCE.get(want.dtype.name):
                if want.itemsize == 2:
                    got, want = got.astype(np.float32), want.astype(np.float32)
                wrong &= ~(np.isnan(got) & np.isnan(want))
                if reordered:
                    scale = np.abs(want).max(initial=0, where=np.isfinite(want))
                    wrong &= ~np.isclose(got, want, 0, tolerance * scale)
            if wrong.any():
                at = np.unravel_index(np.argmax(wrong), want.shape)
                place = f"{name}[{', '.join(map(str, at))}]" if at else name
                count = f" ({np.count_nonzero(wrong)} of {want.size} differ)" if at else ""
                lines.append(f"{place} is {got[at]}, not {want[at]}{count}")
    return lines
