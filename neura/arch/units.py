"""The function units that an architecture file can list."""

from collections.abc import Iterable, Mapping

from neura.arch.fused import FusedOp

BASIC_UNITS = (
    *("add", "mul", "div", "logic", "shift", "cmp", "sel", "type_conv"),
    *("fadd", "fmul", "fdiv", "fmul_fadd", "fadd_fadd"),
    *("mem", "mem_indexed", "counter", "return"),
)

# One unit for each function, named as in MLIR's math dialect.
FUNCTION_UNITS = (
    *("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("floor", "ceil", "trunc", "round", "roundeven", "copysign", "fma"),
    *("powf", "fpowi", "ipowi", "ctlz", "cttz", "ctpop"),
)

# The C++ Neura's ops need these. Our compiler emits none of them, but bare graphs may ask for them.
GRAPH_UNITS = ("grant", "phi", "constant", "alloca", "loop_control", "extract_predicate", "vfmul")

UNITS = BASIC_UNITS + FUNCTION_UNITS + GRAPH_UNITS

FLOAT_UNITS = frozenset(
    (*("fadd", "fmul", "fdiv", "fmul_fadd", "fadd_fadd", "vfmul"), *FUNCTION_UNITS)
) - {"ipowi", "ctlz", "cttz", "ctpop"}
"""The units that work only on floats."""

FLOAT_WIDTH = 32
"""Of the narrowest float that they take."""

FUSED_PARTS = {"fmul_fadd": ("fmul", "fadd"), "fadd_fadd": ("fadd", "fadd")}


MAX_LATENCY = 128


def fused_latencies(given: Mapping[str, int], declared: Iterable[FusedOp] = ()) -> dict[str, int]:
    """The latency of each fused unit that has a slow part: that of one part after the other.

    Parts that both take one cycle are taken to fit in one cycle together.
    """
    slow = (op for op in declared if any(given.get(part.unit, 1) > 1 for part in op.parts))
    paths = {op.name: op.longest_path(lambda unit: given.get(unit, 1)) for op in slow}
    return {name: min(cycles, MAX_LATENCY) for name, cycles in paths.items()} | {
        unit: sum(given.get(part, 1) for part in parts)
        for unit, parts in FUSED_PARTS.items()
        if any(given.get(part, 1) > 1 for part in parts)
    }


MEMORY_UNITS = frozenset({"mem", "mem_indexed"})
"""The units that load and store."""
