"""One pass a file, and the default pipeline."""
