"""Sweeping keys of the architecture file over a set of programs."""
