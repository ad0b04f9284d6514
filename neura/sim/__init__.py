"""Runs a bundle cycle by cycle."""
