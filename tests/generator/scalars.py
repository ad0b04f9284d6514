"""Scalar ops for generated programs, with meanings in NumPy that owe nothing to the compiler's."""

import operator

import numpy as np

DTYPES = {
    "i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64,
    "index": np.int64, "f32": np.float32, "f64": np.float64,
}  # fmt: skip
INTEGERS = ("i8", "i16", "i32", "i64")
FLOATS = ("f32", "f64")


def bits(type):
    return 1 if type == "i1" else 8 * np.dtype(DTYPES[type]).itemsize


def wrap(type, value):
    """Integers are Python ints, signed but for i1; floats are NumPy scalars."""
    if type in FLOATS:
        return DTYPES[type](value)
    half = 1 << bits(type) - 1
    return int(value) & 1 if type == "i1" else (int(value) + half) % (2 * half) - half


def unsigned(type, value):
    return value % (1 << bits(type))


def _truncated(a, b):
    return a // b + (a % b != 0 and (a < 0) != (b < 0))


def _extreme(a, b, larger):
    if a == b:
        return b if np.signbit(a) == larger else a
    return np.maximum(a, b) if larger else np.minimum(a, b)


def _numeric(a, b, larger):
    return b if np.isnan(a) else a if np.isnan(b) else _extreme(a, b, larger)


# By name: the meaning, and whether it reads its operands as unsigned.
LOGIC = {
    "andi": (operator.and_, False),
    "ori": (operator.or_, False),
    "xori": (operator.xor, False),
}
INTEGER_OPS = LOGIC | {
    "addi": (operator.add, False), "subi": (operator.sub, False), "muli": (operator.mul, False),
    "minsi": (min, False), "maxsi": (max, False), "minui": (min, True), "maxui": (max, True),
}  # fmt: skip
SHIFTS = {
    "shli": (operator.lshift, False), "shrsi": (operator.rshift, False),
    "shrui": (operator.rshift, True),
}  # fmt: skip
DIVISIONS = {
    "divsi": (_truncated, False), "remsi": (lambda a, b: a - b * _truncated(a, b), False),
    "divui": (operator.floordiv, True), "remui": (operator.mod, True),
    "floordivsi": (operator.floordiv, False), "ceildivsi": (lambda a, b: -(-a // b), False),
    "ceildivui": (lambda a, b: -(-a // b), True),
}  # fmt: skip
FLOAT_OPS = {
    "addf": (operator.add, False), "subf": (operator.sub, False), "mulf": (operator.mul, False),
    "divf": (operator.truediv, False), "remf": (np.fmod, False),
    "maximumf": (lambda a, b: _extreme(a, b, True), False),
    "minimumf": (lambda a, b: _extreme(a, b, False), False),
    "maxnumf": (lambda a, b: _numeric(a, b, True), False),
    "minnumf": (lambda a, b: _numeric(a, b, False), False),
}  # fmt: skip
BINARY = INTEGER_OPS | SHIFTS | DIVISIONS | FLOAT_OPS

UNARY_FLOAT = {
    "arith.negf": np.negative, "math.absf": np.abs, "math.sqrt": np.sqrt, "math.floor": np.floor,
    "math.ceil": np.ceil, "math.trunc": np.trunc, "math.roundeven": np.rint,
}  # fmt: skip

INTEGER_TESTS = {
    "eq": operator.eq, "ne": operator.ne, "slt": operator.lt, "sle": operator.le,
    "sgt": operator.gt, "sge": operator.ge, "ult": operator.lt, "uge": operator.ge,
}  # fmt: skip
FLOAT_TESTS = {
    "oeq": operator.eq, "olt": operator.lt, "oge": operator.ge, "une": operator.ne,
    "ugt": lambda a, b: not a <= b, "uno": lambda a, b: np.isnan(a) or np.isnan(b),
}  # fmt: skip

# Those that only the search for a minimum or a maximum draws.
ORDER_TESTS = {"ule": operator.le, "ugt": operator.gt}
FLOAT_ORDER_TESTS = {"ogt": operator.gt, "ole": operator.le, "ult": lambda a, b: not a >= b}
