"""Text to IR and back, with source locations."""
