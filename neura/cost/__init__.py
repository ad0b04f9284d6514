"""Forecasts of the cycles that loops will take, for the search and for placement."""
