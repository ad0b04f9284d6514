"""The search for a schedule, and its cost models."""
