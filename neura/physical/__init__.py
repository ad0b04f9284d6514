"""The quick model: an architecture's area and clock, and a run's energy, without any tool."""
