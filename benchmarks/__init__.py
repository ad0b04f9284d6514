"""Programs to measure Neura on, and the commands that measure it."""
