"""The search for a schedule, and the training of its cost model."""
