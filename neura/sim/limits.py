"""The limits of a run."""

DEFAULT_MAX_CYCLES = 10**9
MOST_CYCLES = 10**14

MAX_BYTES = 1 << 32
"""How much all the buffers of a run may hold."""

MAX_LOCAL_BYTES = 1 << 30
"""How much of an array's own memory a run may use."""

MAX_IN_FLIGHT = 1 << 20
"""How many transfers may be issued and not yet done."""

MAX_SPANS = 20_000
"""How much of its timeline a profile keeps."""

MAX_LOOP_BOUND = 1 << 62
"""Keeps a loop's index from wrapping round."""

DEFAULT_WINDOW = 1000
MAX_WINDOW = 5000
"""How many cycles a trace may show."""
