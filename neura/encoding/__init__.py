"""Kernels, launches and transfers as the circuit takes them: bits, registers and bus writes."""
