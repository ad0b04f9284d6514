"""Hypothesis strategies for random programs and arrays."""
