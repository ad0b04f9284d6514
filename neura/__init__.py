"""A compiler and simulator for coarse-grained reconfigurable arrays."""
