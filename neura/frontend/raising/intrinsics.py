"""The functions that only compute: LLVM's intrinsics, and those of the C library that are ops."""

import math
import re
from functools import partial, reduce

from neura.frontend.llvm.ir import Instruction
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import Ref
from neura.frontend.raising.instructions import lanewise, parts_of, scalar_of
from neura.frontend.raising.integers import arithmetic, compared, limits, resized
from neura.frontend.raising.values import Value, number
from neura.isa.layout import Number
from neura.isa.ops import OPS
from neura.isa.types import FALSE, WIDTH, Constant, is_float

_SAME_NAME = """
sqrt cbrt exp exp2 expm1 log log2 log10 log1p erf erfc sin cos tan asin acos atan atan2 sinh cosh
tanh asinh acosh atanh floor ceil round roundeven fabs copysign fma
"""
_LIBM = {name: name for name in _SAME_NAME.split()} | {
    "trunc": "ftrunc",
    "rint": "roundeven",
    "nearbyint": "roundeven",
    "pow": "powf",
    "fmod": "frem",
    "fmin": "fminnum",
    "fmax": "fmaxnum",
}
_OPCODES = _LIBM | {
    **{name: name for name in ("abs", "ctpop", "ctlz", "cttz")},
    "smin": "min",
    "smax": "max",
    "umin": "minu",
    "umax": "maxu",
    "minnum": "fminnum",
    "maxnum": "fmaxnum",
    "minimumnum": "fminnum",
    "maximumnum": "fmaxnum",
    "minimum": "fmin",
    "maximum": "fmax",
    "powi": "fpowi",
}
_ROUNDED = {
    prefix + name: _LIBM[name] for prefix in ("l", "ll") for name in ("round", "rint")
}  # fmt: skip
_REDUCTIONS = {
    **{name: name for name in ("add", "mul", "and", "or", "xor", "fadd", "fmul")},
    **{name: _OPCODES[name] for name in ("smin", "smax", "umin", "umax", "fmin", "fmax")},
    "fminimum": "fmin",
    "fmaximum": "fmax",
}
_COMPOSED = re.compile(
    r"fmuladd|bswap|bitreverse|fsh[lr]|[su]cmp|is\.fpclass|fpto[su]i\.sat"
    r"|[su](add|sub)\.sat|[su](add|sub|mul)\.with\.overflow"
)
_TYPE_SUFFIXES = re.compile(r"(\.(v\d+)?([ifp]\d+|bf16))*$")


def operation_of(name: str) -> str | None:
    """What a function computes, by the name of its intrinsic without `llvm.` and the types."""
    if name.startswith("llvm."):
        stem = _TYPE_SUFFIXES.sub("", name.removeprefix("llvm."))
        is_reduction = stem.startswith("vector.reduce.") and stem[14:] in _REDUCTIONS
        is_known = stem in _OPCODES or stem in _ROUNDED or _COMPOSED.fullmatch(stem)
        return stem if is_known or is_reduction else None
    if name in ("abs", "labs", "llabs", "imaxabs"):
        return "abs"
    stems = (name, name.removesuffix("f"), name.removesuffix("l"))
    return next((stem for stem in stems if stem in _LIBM or stem in _ROUNDED), None)


def computed(d: Drafter, operation: str, call: Instruction, values: list[Value]) -> Value:
    types = [operand.type for operand in call.operands[1:]]
    if operation.startswith("vector.reduce."):
        type, opcode = scalar_of(call.type).type, _REDUCTIONS[operation[14:]]
        lanes = [number(x, type) for x in (*values[:-1], *parts_of(values[-1], types[-1]))]
        return reduce(partial(d.op, opcode, type), lanes)

    def on_scalars(operation: str, result: Number, lane: list[Value]) -> Ref:
        refs = [number(value, scalar_of(type).type) for value, type in zip(lane, types)]
        return _scalar(d, operation, result.type, refs)

    if operation.endswith(".with.overflow"):
        parts = (operation[1:4], operation)
        return tuple(lanewise(partial(on_scalars, x), types[0], values) for x in parts)
    return lanewise(partial(on_scalars, operation), call.type, values)


def _scalar(d: Drafter, operation: str, type: str, refs: list[Ref]) -> Ref:
    if operation in _ROUNDED:
        return d.op("fptosi", type, d.op(_ROUNDED[operation], refs[0].type, refs[0]))
    if operation in ("add", "sub", "mul", "smin", "smax", "umin", "umax"):
        return arithmetic(d, _OPCODES.get(operation, operation), refs[0], refs[1])
    if operation in _OPCODES:
        op = OPS[_OPCODES[operation]]
        if not op.accepts([ref.type for ref in refs[: op.arity]], type):
            cause = f"'{operation}' is not declared as the C library has it"
            raise d.error(cause, "include its header, and remove the other declaration")
        return d.op(op.name, type, *refs[: op.arity])
    match operation:
        case "fmuladd":
            return d.op("fadd", type, d.op("fmul", type, refs[0], refs[1]), refs[2])
        case "bswap" | "bitreverse":
            return _reversed(d, refs[0], 8 if operation == "bswap" else 1)
        case "fshl" | "fshr":
            return _funnel_shift(d, refs[0], refs[1], refs[2], is_left=operation == "fshl")
        case "scmp" | "ucmp":
            flags = (compared(d, operation[0] + x, refs[0], refs[1]) for x in ("gt", "lt"))
            return d.op("sub", type, *(resized(d, flag, type) for flag in flags))
        case "fptosi.sat" | "fptoui.sat":
            return d.op(operation[:6], type, refs[0])
        case "is.fpclass":
            assert isinstance(refs[1], Constant)
            return _is_of_class(d, refs[0], refs[1].word)
    is_signed, opcode = operation[0] == "s", operation[1:4]
    overflows = _overflows(d, opcode, is_signed, refs[0], refs[1])
    if operation.endswith("overflow"):
        return overflows
    low, high = (Constant.of(type, limit) for limit in limits(type, is_signed))
    limit: Ref = high if opcode == "add" else low
    if is_signed:
        limit = d.select(compared(d, "slt", refs[0], Constant(type, 0)), low, high)
    return d.select(overflows, limit, d.op(opcode, type, refs[0], refs[1]))


def _reversed(d: Drafter, value: Ref, piece: int) -> Ref:
    """With its pieces of that many bits in the opposite order."""
    type, last = value.type, WIDTH[value.type] - piece
    total: Ref = Constant(type, 0)
    for at in range(0, last + 1, piece):
        moved = d.op(
            "shl" if 2 * at < last else "lshr", type, value, Constant(type, abs(last - 2 * at))
        )
        mask = Constant(type, (1 << piece) - 1 << last - at)
        total = d.op("or", type, total, d.op("and", type, moved, mask))
    return total


def _funnel_shift(d: Drafter, high: Ref, low: Ref, count: Ref, is_left: bool) -> Ref:
    """The machine's shifts by the whole width give 0, which is what a count of 0 needs."""
    type = high.type
    width = Constant.of(type, WIDTH[type])
    if width.word.bit_count() == 1:
        count = d.op("and", type, count, Constant(type, width.word - 1))
    else:
        count = d.op("remu", type, count, width)
    rest = d.op("sub", type, width, count)
    up, down = (count, rest) if is_left else (rest, count)
    return d.op("or", type, d.op("shl", type, high, up), d.op("lshr", type, low, down))


def _overflows(d: Drafter, opcode: str, is_signed: bool, left: Ref, right: Ref) -> Ref:
    type, zero = left.type, Constant(left.type, 0)
    if opcode == "mul":
        return _product_overflows(d, is_signed, left, right)
    result = d.op(opcode, type, left, right)
    if not is_signed:
        return (
            compared(d, "ult", result, left) if opcode == "add" else compared(d, "ult", left, right)
        )
    went_down = compared(d, "slt", result, left)
    return d.op(
        "xor", "i1", went_down, compared(d, "slt" if opcode == "add" else "sgt", right, zero)
    )


def _product_overflows(d: Drafter, is_signed: bool, left: Ref, right: Ref) -> Ref:
    type = left.type
    product = d.op("mul", type, left, right)
    if WIDTH[type] <= 32:
        wide = d.op("mul", "i64", *(resized(d, x, "i64", is_signed) for x in (left, right)))
        return compared(d, "ne", wide, resized(d, product, "i64", is_signed))
    if isinstance(right, Constant) and right.word and not is_signed:
        return compared(d, "ugt", left, Constant(type, limits(type, False)[1] // right.word))
    is_zero = compared(d, "eq", right, Constant(type, 0))
    divisor = d.select(is_zero, Constant(type, 1), right)
    is_lost = compared(d, "ne", d.op("div" if is_signed else "divu", type, product, divisor), left)
    if is_signed:  # The least integer times -1 is itself, and so is its quotient.
        is_least = compared(d, "eq", left, Constant.of(type, limits(type, True)[0]))
        is_lost = d.either(
            is_lost, d.both(is_least, compared(d, "eq", right, Constant.of(type, -1)))
        )
    return d.both(d.negated(is_zero), is_lost)


_NAN, _INFINITE, _FINITE = 0b0000000011, 0b1000000100, 0b0111111000


def _is_of_class(d: Drafter, value: Ref, classes: int) -> Ref:
    """Bits 0 and 1 stand for the NaNs. The next eight run from -infinity up to +infinity."""
    type = value.type
    assert is_float(type)
    if classes == _NAN:
        return d.op("fcmp_uno", "i1", value, value)
    if classes in (_INFINITE, _FINITE):
        predicate = "fcmp_oeq" if classes == _INFINITE else "fcmp_olt"
        return d.op(predicate, "i1", d.op("fabs", type, value), Constant.of(type, math.inf))
    word, sign = f"i{WIDTH[type]}", 1 << WIDTH[type] - 1
    bits, infinity = d.op("bitcast", word, value), Constant.of(type, math.inf).word
    normal = infinity & -infinity
    magnitudes = [(0, 0), (1, normal - 1), (normal, infinity - 1), (infinity, infinity)]
    quiet = infinity + normal // 2
    ranges = [(0, (infinity + 1, quiet - 1)), (1, (quiet, sign - 1))]
    ranges += [(n, (sign + low, sign + high)) for n, (low, high) in ranges]
    ranges += [(5 - n, (sign + low, sign + high)) for n, (low, high) in enumerate(magnitudes)]
    ranges += list(enumerate(magnitudes, 6))
    found: Ref = FALSE
    for bit, (low, high) in ranges:
        if classes >> bit & 1:
            past = d.op("sub", word, bits, Constant(word, low))
            found = d.either(found, compared(d, "ule", past, Constant(word, high - low)))
    return found
