"""Zeonica: a simulated mesh of tiles that wait for tokens."""
