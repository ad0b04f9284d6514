"""Exact ways to compute an op from other ops, for an array that lacks its unit.

Each takes the builder, the result's type and the operands, and gives None where it does not apply.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import count
from typing import Protocol

from neura.dataflow.graph import GraphValue, Unsupported, scalar
from neura.isa.meanings import divide
from neura.isa.types import WIDTH, WORD, Constant, is_float, real, to_word


class OpMaker(Protocol):
    """What an expansion needs of a builder: to make an op of the table from its operands."""

    def __call__(
        self, opcode: str, *given: GraphValue | int, type: str | None = None
    ) -> GraphValue: ...

    def has(self, opcode: str) -> bool:
        """Whether the array runs the op as it is."""


Expansion = Callable[..., GraphValue | None]
EXPANSIONS: dict[str, list[Expansion]] = defaultdict(list)


def _expands(*opcodes: str) -> Callable[[Expansion], Expansion]:
    def register(expansion: Expansion) -> Expansion:
        for opcode in opcodes:
            EXPANSIONS[opcode].append(expansion)
        return expansion

    return register


def _positive(value: GraphValue) -> int | None:
    return value.signed if isinstance(value, Constant) and value.signed > 0 else None


def _log2(value: GraphValue) -> int | None:
    number = _positive(value)
    return number.bit_length() - 1 if number and number.bit_count() == 1 else None


@_expands("floordiv")
def _floordiv_by_shift(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    return None if (shift := _log2(b)) is None else m("ashr", a, shift)


@_expands("floordiv")
def _floordiv_by_constant(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    """For a negative dividend, it is the complement of the complement's quotient."""
    if m.has("div") or (divisor := _positive(b)) is None:
        return None
    top = WIDTH[type] - 1
    sign = m("ashr", a, top)
    return m("xor", _quotient(m, m("xor", a, sign), divisor, (1 << top) - 1), sign)


def _rounds_away(m: OpMaker, a: GraphValue, b: GraphValue, relation: str) -> GraphValue:
    """Whether a / b leaves a remainder, and the exact quotient has that relation to zero."""
    rest = m("rem", a, b)
    if _positive(b):
        return m(f"icmp_{relation}", rest, 0)
    same = m("icmp_slt" if relation == "slt" else "icmp_sge", m("xor", rest, b), 0)
    return m("and", m("icmp_ne", rest, 0), same)


@_expands("floordiv")
def _floordiv(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue:
    quotient = m("div", a, b)
    return m("sel", _rounds_away(m, a, b, "slt"), m("sub", quotient, 1), quotient)


@_expands("ceildiv")
def _ceildiv(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue:
    quotient = m("div", a, b)
    return m("sel", _rounds_away(m, a, b, "sgt"), m("add", quotient, 1), quotient)


@_expands("ceildivu")
def _ceildivu(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue:
    return m("add", m("divu", a, b), m("minu", m("remu", a, b), 1))


@_expands("mod")
def _mod(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue:
    return m("sub", a, m("mul", m("floordiv", a, b), b))


@_expands("carry")
def _carry(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue:
    return m("icmp_ult", m("add", a, b), a)


def _high_half(
    m: OpMaker, type: str, a: GraphValue, b: GraphValue, extend: str, wide: str
) -> GraphValue | None:
    if 2 * WIDTH[type] > WIDTH[wide]:
        return None
    product = m("mul", m(extend, a, type=wide), m(extend, b, type=wide))
    return m("trunc", m("lshr", product, WIDTH[type]), type=type)


EXPANSIONS["mulh"] += [partial(_high_half, extend="sext", wide=wide) for wide in ("i64", WORD)]
EXPANSIONS["mulhu"] += [partial(_high_half, extend="zext", wide=wide) for wide in ("i64", WORD)]


@_expands("mulhu")
def _mulhu_by_halves(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    """Long multiplication in half words, so that no partial sum overflows.

    See Warren, Hacker's Delight, section 8-2.
    """
    half, odd = divmod(WIDTH[type], 2)
    if odd:
        return None
    mask = (1 << half) - 1
    a0, b0, a1, b1 = m("and", a, mask), m("and", b, mask), m("lshr", a, half), m("lshr", b, half)
    first = m("add", m("mul", a1, b0), m("lshr", m("mul", a0, b0), half))
    second = m("add", m("mul", a0, b1), m("and", first, mask))
    return m("add", m("add", m("mul", a1, b1), m("lshr", first, half)), m("lshr", second, half))


@_expands("mulhu")
def _mulhu_in_64_bits(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    """For an odd width, which has no halves."""
    if not (spare := WIDTH["i64"] - WIDTH[type]):
        return None
    left, right = (m("zext", operand, type="i64") for operand in (a, b))
    return m("trunc", m("mulhu", left, m("shl", right, spare)), type=type)


@_expands("mulh")
def _mulh_from_unsigned(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue:
    """The unsigned product's high half, less each operand where the other is negative.

    Read as unsigned, a negative operand is too large by 2 ** width. See Hacker's Delight, section
    8-3.
    """
    top = WIDTH[type] - 1
    high = m("sub", m("mulhu", a, b), m("and", m("ashr", a, top), b))
    return m("sub", high, m("and", m("ashr", b, top), a))


@_expands("mul")
def _mul_by_shifts(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    """A shift and an add or a subtract for each digit of the constant's non-adjacent form.

    Of all ways to write a number in the digits -1, 0 and 1, that has the fewest that are not 0.
    """
    if not isinstance(b, Constant):
        return None
    total: GraphValue = Constant(type, 0)
    rest = b.word
    for shift in range(WIDTH[type]):
        digit = 2 - rest % 4 if rest % 2 else 0  # 1 or -1, so that a run of ones costs two terms
        if digit:
            total = m("add" if digit > 0 else "sub", total, m("shl", a, shift))
        rest = (rest - digit) >> 1
    return total


@_expands("shl")
def _shl_by_mul(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    return m("mul", a, 1 << min(b.word, 64)) if isinstance(b, Constant) else None


@_expands("lshr")
def _lshr_by_div(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    return m("divu", a, 1 << b.word) if isinstance(b, Constant) and b.word < WIDTH[type] else None


@_expands("ashr")
def _ashr_by_div(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    if not isinstance(b, Constant) or b.word >= WIDTH[type] - 1:
        return None
    return m("div", m("sub", a, m("remu", a, 1 << b.word)), 1 << b.word)


@_expands("ashr")
def _ashr_by_lshr(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    """With its sign bit flipped, a number is unsigned and too large by that bit."""
    if not m.has("lshr"):
        return None
    top = WIDTH[type] - 1
    count = m("minu", b, top)
    return m("sub", m("lshr", m("xor", a, 1 << top), count), m("lshr", 1 << top, count))


def _choice(m: OpMaker, type: str, a: GraphValue, b: GraphValue, test: str) -> GraphValue:
    return m("sel", m(test, a, b), a, b)


for _opcode, _relation in {"min": "slt", "max": "sgt", "minu": "ult", "maxu": "ugt"}.items():
    EXPANSIONS[_opcode].append(partial(_choice, test=f"icmp_{_relation}"))
EXPANSIONS["abs"].append(lambda m, type, a: m("sel", m("icmp_slt", a, 0), m("sub", 0, a), a))


def _reciprocal(divisor: int, largest: int) -> tuple[int, int]:
    """The least factor and shift with a // divisor == a * factor >> shift, for a up to `largest`.

    See Granlund and Montgomery, Division by Invariant Integers using Multiplication.
    """
    shift = next(n for n in count() if -(1 << n) % divisor * largest < 1 << n)
    return -(-(1 << shift) // divisor), shift


def _quotient(m: OpMaker, a: GraphValue, divisor: int, largest: int) -> GraphValue:
    """Of an unsigned `a` that is at most `largest`, without a division."""
    type = scalar(a)
    width = WIDTH[type]
    if divisor.bit_count() == 1:
        return m("lshr", a, divisor.bit_length() - 1)
    if 2 * divisor > largest:
        return m("sel", m("icmp_uge", a, divisor), 1, 0, type=type)
    factor, shift = _reciprocal(divisor, largest)
    for wide in (WORD, "i64"):
        if width < WIDTH[wide] and factor * largest < 1 << WIDTH[wide]:
            with suppress(Unsupported):
                product = m("mul", m("zext", a, type=wide), factor)
                return m("trunc", m("lshr", product, shift), type=type)
    if factor < 1 << width:
        return m("lshr", m("mulhu", a, factor << max(width - shift, 0)), max(shift - width, 0))
    # The factor has one bit more than a word. Its top bit adds `a`, in halves that cannot overflow.
    high = m("mulhu", a, factor - (1 << width))
    return m("lshr", m("add", high, m("lshr", m("sub", a, high), 1)), shift - width - 1)


@_expands("divu")
def _divu_by_constant(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    if not isinstance(b, Constant) or not b.word:
        return None
    return _quotient(m, a, b.word, (1 << WIDTH[type]) - 1)


@_expands("divu")
def _divu_by_div(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    """Half the dividend is not negative, and twice its quotient is at most one too small.

    A divisor with its top bit set goes at most once. See Hacker's Delight, section 9-3.
    """
    if not m.has("div"):
        return None
    half = m("sel", m("icmp_slt", b, 0), 0, m("lshr", a, 1))
    low = m("shl", m("div", half, b), 1)
    return m("add", low, m("sel", m("icmp_uge", m("sub", a, m("mul", low, b)), b), 1, 0, type=type))


@_expands("div")
def _div_by_constant(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    if not isinstance(b, Constant) or not b.word:
        return None
    sign = m("ashr", a, WIDTH[type] - 1)
    flipped = m("xor", _quotient(m, m("abs", a), abs(b.signed), 1 << WIDTH[type] - 1), sign)
    return m("sub", flipped, sign) if b.signed > 0 else m("sub", sign, flipped)


@_expands("fdiv")
def _fdiv_by_constant(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    """A product with the reciprocal, if that is exact. Or else, for an f32, with 80 bits of it.

    A quotient of two f32s is either the middle of two others, or 2^-49 of itself away from that.
    """
    if not isinstance(b, Constant):
        return None
    divisor = real(type, b.word)
    inverse = Constant.of(type, divide(1, divisor))
    if not divisor or not math.isfinite(divisor):
        return m("fmul", a, inverse)
    exact = 1 / Fraction(divisor)
    if exact == real(type, inverse.word):
        return m("fmul", a, inverse)
    if type == "f64":
        return None
    # The head is so short that its product is exact. The tail has its sign, which keeps infinities.
    head = Constant("f64", to_word("f64", float(exact)) >> 24 << 24)
    tail = Constant.of("f64", float(exact - Fraction(real("f64", head.word))))
    wide = m("fpext", a, type="f64")
    return m("fptrunc", m("fadd", m("fmul", wide, head), m("fmul", wide, tail)), type=type)


@_expands("remu")
def _remu_by_mask(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    return None if (shift := _log2(b)) is None else m("and", a, (1 << shift) - 1)


EXPANSIONS["rem"].append(lambda m, type, a, b: m("sub", a, m("mul", m("div", a, b), b)))
EXPANSIONS["remu"].append(lambda m, type, a, b: m("sub", a, m("mul", m("divu", a, b), b)))
EXPANSIONS["rsqrt"].append(lambda m, type, a: m("fdiv", 1, m("sqrt", a)))
EXPANSIONS["fmul_fadd"].append(lambda m, type, a, b, c: m("fadd", m("fmul", a, b), c))
EXPANSIONS["fadd_fadd"].append(lambda m, type, a, b, c: m("fadd", m("fadd", a, b), c))

# On one bit, unsigned minimum, maximum and inequality are the logic ops.
EXPANSIONS["and"].append(lambda m, type, a, b: m("minu", a, b) if type == "i1" else None)
EXPANSIONS["or"].append(lambda m, type, a, b: m("maxu", a, b) if type == "i1" else None)
EXPANSIONS["xor"].append(lambda m, type, a, b: m("add", a, b) if type == "i1" else None)
EXPANSIONS["zext"].append(
    lambda m, type, a: m("sel", a, 1, 0, type=type) if scalar(a) == "i1" else None
)
EXPANSIONS["sext"].append(
    lambda m, type, a: m("sel", a, -1, 0, type=type) if scalar(a) == "i1" else None
)


@_expands("xor")
def _complement(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    return m("sub", b, a) if b == Constant.of(type, -1) else None


@_expands("and")
def _low_bits(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    mask = _positive(b)
    if mask is None or (mask + 1).bit_count() != 1:
        return None
    above = WIDTH[type] - mask.bit_length()
    return m("lshr", m("shl", a, above), above)


def _bits(m: OpMaker, value: GraphValue) -> GraphValue:
    type = scalar(value)
    return m("bitcast", value, type=f"i{WIDTH[type]}") if is_float(type) else value


def _from_bits(m: OpMaker, value: GraphValue, type: str) -> GraphValue:
    return m("bitcast", value, type=type) if is_float(type) else value


@_expands("sel")
def _sel_by_mask(
    m: OpMaker, type: str, condition: GraphValue, a: GraphValue, b: GraphValue
) -> GraphValue:
    yes, no = _bits(m, a), _bits(m, b)
    mask = condition if type == "i1" else m("sext", condition, type=scalar(yes))
    return _from_bits(m, m("xor", no, m("and", m("xor", yes, no), mask)), type)


@_expands("copysign")
def _copysign(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue:
    sign = 1 << WIDTH[type] - 1
    joined = m("or", m("and", _bits(m, a), sign - 1), m("and", _bits(m, b), sign))
    return _from_bits(m, joined, type)


EXPANSIONS["fabs"].append(lambda m, type, a: _copysign(m, type, a, Constant(type, 0)))
EXPANSIONS["fneg"].append(
    lambda m, type, a: _from_bits(m, m("xor", _bits(m, a), 1 << WIDTH[type] - 1), type)
)


def _through_integer(m: OpMaker, type: str, a: GraphValue, integer: str, large: int) -> GraphValue:
    """From the size `large` on, a float has no fraction."""
    whole = m("sitofp", m("fptosi", a, type=integer), type=type)
    return m("sel", m("fcmp_olt", m("fabs", a), large), m("copysign", whole, a), a)


@_expands("ftrunc")
def _ftrunc(m: OpMaker, type: str, a: GraphValue) -> GraphValue:
    return _through_integer(m, type, a, "i64", 1 << 52)


@_expands("ftrunc")
def _ftrunc_in_a_word(m: OpMaker, type: str, a: GraphValue) -> GraphValue | None:
    return _through_integer(m, type, a, WORD, 1 << 23) if type == "f32" else None


@_expands("floor")
def _floor(m: OpMaker, type: str, a: GraphValue) -> GraphValue:
    whole = m("ftrunc", a)
    return m("sel", m("fcmp_ogt", whole, a), m("fsub", whole, 1), whole)


@_expands("ceil")
def _ceil(m: OpMaker, type: str, a: GraphValue) -> GraphValue:
    whole = m("ftrunc", a)
    return m("sel", m("fcmp_olt", whole, a), m("fadd", whole, 1), whole)


@_expands("round")
def _round(m: OpMaker, type: str, a: GraphValue) -> GraphValue:
    whole = m("ftrunc", a)
    far = m("fcmp_oge", m("fabs", m("fsub", a, whole)), Constant.of(type, 0.5))
    return m("sel", far, m("fadd", whole, m("copysign", 1, a)), whole)


@_expands("roundeven")
def _roundeven(m: OpMaker, type: str, a: GraphValue) -> GraphValue:
    # From this size on a float has no fraction, so adding it rounds the fraction away.
    large, size = 1 << (23 if type == "f32" else 52), m("fabs", a)
    whole = m("copysign", m("fsub", m("fadd", size, large), large), a)
    return m("sel", m("fcmp_olt", size, large), whole, a)


@_expands("ctpop")
def _ctpop(m: OpMaker, type: str, a: GraphValue) -> GraphValue:
    span = 1
    while span < WIDTH[type]:
        mask = sum(((1 << span) - 1) << start for start in range(0, WIDTH[type], 2 * span))
        a = m("add", m("and", a, mask), m("and", m("lshr", a, span), mask))
        span *= 2
    return a


@_expands("cttz")
def _cttz(m: OpMaker, type: str, a: GraphValue) -> GraphValue:
    return m("ctpop", m("and", m("xor", a, -1), m("sub", a, 1)))


@_expands("ctlz")
def _ctlz(m: OpMaker, type: str, a: GraphValue) -> GraphValue:
    for power in range((WIDTH[type] - 1).bit_length()):
        a = m("or", a, m("lshr", a, 1 << power))
    return m("ctpop", m("xor", a, -1))


def _power(m: OpMaker, multiply: str, base: GraphValue, exponent: int) -> GraphValue:
    result: GraphValue = Constant.of(scalar(base), 1)
    for bit in reversed(f"{exponent:b}"):
        result = m(multiply, result, base) if bit == "1" else result
        base = m(multiply, base, base)
    return result


@_expands("ipowi")
def _ipowi(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    return _power(m, "mul", a, b.signed) if isinstance(b, Constant) and b.signed >= 0 else None


@_expands("fpowi")
def _fpowi(m: OpMaker, type: str, a: GraphValue, b: GraphValue) -> GraphValue | None:
    if not isinstance(b, Constant):
        return None
    power = _power(m, "fmul", a, abs(b.signed))
    return m("fdiv", 1, power) if b.signed < 0 else power
