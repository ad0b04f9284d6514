"""The largest input that the front end takes."""

from neura.dialects.affine_syntax import MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_OPERATORS

__all__ = [
    "MAX_ALIAS_GROWTH",
    "MAX_BRACKET_DEPTH",
    "MAX_BUFFER_BYTES",
    "MAX_EXPRESSION_DEPTH",
    "MAX_EXPRESSION_OPERATORS",
    "MAX_FILE_BYTES",
    "MAX_NUMBER_LENGTH",
    "MAX_RANK",
    "MAX_REGION_DEPTH",
]

MAX_FILE_BYTES = 256 << 20
MAX_REGION_DEPTH = 64
MAX_BRACKET_DEPTH = 32
"""Of attributes, types and locations inside one another."""
MAX_ALIAS_GROWTH = 64 << 10
"""The characters that other aliases add to one alias."""
MAX_NUMBER_LENGTH = 1100
"""Characters: enough for any f64 written out in full."""
MAX_RANK = 16
MAX_BUFFER_BYTES = 4 << 30

MAX_WEIGHTS_BYTES = 1 << 32
"""Of a network's file, and of the weights beside printed IR."""
