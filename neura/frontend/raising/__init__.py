"""Raising LLVM IR to loops over memrefs. `function.raise_function` is the entrance.

The entry function is executed symbolically, with its calls inlined. A register then holds a draft
SSA value, or a pointer into known objects. docs/architecture.md describes the parts.
"""
