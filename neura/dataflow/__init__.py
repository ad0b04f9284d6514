"""A kernel as a graph of the array's operations."""
