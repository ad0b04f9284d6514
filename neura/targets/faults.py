"""What an interpreter raises besides a plain NeuraError."""

from neura.errors import NeuraError


class PastCycleLimit(NeuraError):
    """A kernel has not ended within the cycles that it was allowed."""
