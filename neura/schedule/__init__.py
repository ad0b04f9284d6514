"""Schedules: directives, their parameters, and the loop transforms that carry them out."""
