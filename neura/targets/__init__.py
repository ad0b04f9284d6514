"""Machines that others built, one folder each."""
