"""OpenEdgeCGRA: a 4×4 torus of 32-bit cells under one program counter."""
