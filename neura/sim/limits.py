"""The limits of a run."""

DEFAULT_MAX_CYCLES = 10**9
MOST_CYCLES = 10**14

MAX_BYTES = 1 << 32
"""How much all the buffers of a run may hold."""

MAX_LOOP_BOUND = 1 << 62
"""Keeps a loop's index from wrapping round."""
