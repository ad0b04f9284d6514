"""The kinds of reduction, which `affine.parallel` and `memref.atomic_rmw` share."""

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerAttr, IntegerType, i64
from xdsl.ir import Attribute
from xdsl.parser import Parser

OPCODES = {
    "addf": "fadd",
    "addi": "add",
    "assign": "mov",
    "maximumf": "fmax",
    "maxs": "max",
    "maxu": "maxu",
    "minimumf": "fmin",
    "mins": "min",
    "minu": "minu",
    "mulf": "fmul",
    "muli": "mul",
    "ori": "or",
    "andi": "and",
    "maxnumf": "fmaxnum",
    "minnumf": "fminnum",
    "xori": "xor",
}
"""The entry of the operation table for each kind."""

KINDS = tuple(OPCODES)
"""Each at its number in our IR, which is that of MLIR 17 to 21. Those lack the last."""

KINDS_OF_MLIR_22 = tuple(sorted(KINDS))

NUMBERED_BY = {"affine.parallel": "reductions", "memref.atomic_rmw": "kind"}
"""The property in which each operation has such numbers."""

_NAMES_OF_MLIR_17 = {"maxf": "maximumf", "minf": "minimumf"}


def can_reduce(kind: str, type: Attribute) -> bool:
    wanted = AnyFloat if kind.endswith("f") else IntegerType | IndexType
    return kind == "assign" or isinstance(type, wanted)


def parse_kind(parser: Parser) -> IntegerAttr:
    start = parser.pos
    name = parser.parse_identifier_or_str_literal()
    if (kind := _NAMES_OF_MLIR_17.get(name, name)) not in KINDS:
        parser.raise_error(f"unknown reduction '{kind}'\nuse one of {', '.join(KINDS)}", start)
    return IntegerAttr(KINDS.index(kind), i64)
