"""Runs Python's cycle collector less often."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 50_000
"""Between two collections. Python's own figure is 700, or 2,000 in later versions."""


@contextmanager
def collected_rarely() -> Iterator[None]:
    """IR is many small objects that last, and searching them takes a tenth of a compilation."""
    before = gc.get_threshold()
    if 0 < before[0] < _ALLOCATIONS:
        gc.set_threshold(_ALLOCATIONS, *before[1:])
    try:
        yield
    finally:
        if 0 < before[0] < _ALLOCATIONS:
            gc.set_threshold(*before)
