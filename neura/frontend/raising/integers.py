"""Integer arithmetic, which also works out each result as an affine sum where it can.

The values always wrap round. The sums are for subscripts and loop bounds, and take signed
arithmetic not to overflow.
"""

import math

from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftValue, Form, Ref, made_by
from neura.isa.ops import OPS
from neura.isa.types import WIDTH, Constant

MOST_TRIPS = 1 << 61
"""No run is this long, so a larger unsigned bound can be cut down to fit a signed one."""

_MOST_FACTOR = 1 << 24
"""Arithmetic with a larger factor is likely meant to wrap round, as a hash's is."""
_MOST_TERMS = 16


def limits(type: str, is_signed: bool) -> tuple[int, int]:
    half = 1 << WIDTH[type] - 1
    return (-half, half - 1) if is_signed else (0, 2 * half - 1)


def _is_exact(ref: Ref) -> bool:
    return isinstance(ref, Constant) or ref.is_exact


def _proven(ref: Ref, is_signed: bool) -> Form | None:
    """The value of the integer, if its sum is known to give it."""
    if isinstance(ref, Constant):
        return Form(ref.signed if is_signed else ref.word)
    form, (low, high) = Form.of(ref), limits(ref.type, is_signed)
    if ref.is_exact and (is_signed or form.low >= 0):
        return form
    return form if WIDTH[ref.type] <= 32 and low <= form.low and form.high <= high else None


def value_of(d: Drafter, ref: Ref, is_signed: bool = True) -> Form:
    """A sum that equals the integer, or `MOST_TRIPS` for an unsigned one past that."""
    if form := _proven(ref, is_signed):
        return Form(MOST_TRIPS) if not is_signed and form.low > MOST_TRIPS else form
    assert isinstance(ref, DraftValue)
    if is_signed:
        return Form.atom(ref)
    if WIDTH[ref.type] < 64:
        wide, most = d.op("zext", "i64", ref), limits(ref.type, False)[1]
    else:
        wide, most = d.op("minu", ref.type, ref, Constant(ref.type, MOST_TRIPS)), MOST_TRIPS
    assert isinstance(wide, DraftValue)
    wide.low, wide.high = 0, most
    return Form.atom(wide)


def from_form(d: Drafter, form: Form, type: str, fits: bool = False) -> Ref:
    """The sum as an integer of that type. `fits` promises that it is in the signed range."""
    if form.value is not None or type == "index":
        return d.index(form) if type == "index" else Constant.of(type, form.constant)
    value = d.op("cast", type, d.index(form), nsw=fits)
    assert isinstance(value, DraftValue)
    if WIDTH[type] <= 32 or WIDTH[type] == 64:
        value.form, value.is_exact = form, fits or WIDTH[type] == 64
    return value


def _is_new(value: Ref, *operands: Ref) -> bool:
    """Whether nothing has been said of the value yet, which an op on `operands` just gave."""
    is_operand = any(value is operand for operand in operands)
    return isinstance(value, DraftValue) and not (is_operand or value.form or value.twin)


def resized(d: Drafter, ref: Ref, type: str, is_signed: bool = False, nsw: bool = False) -> Ref:
    """The integer, truncated or extended. With `nsw`, a truncation loses nothing."""
    if WIDTH[type] == WIDTH[ref.type]:
        return ref
    if WIDTH[type] < WIDTH[ref.type]:
        return _truncated(d, ref, type, nsw)
    if node := made_by(ref, "zext", "sext" if is_signed else "zext"):
        ref, is_signed = node.operands[0], node.kind == "sext"
    value = d.op("sext" if is_signed else "zext", type, ref)
    if isinstance(value, DraftValue) and _is_new(value):
        value.low, value.high = limits(ref.type, is_signed)
        if ref.type != "i1" and (form := _proven(ref, is_signed)):
            value.form = form
        elif ref.type == "i32" and type == "i64" and (form := _near_counters(d, Form.of(ref))):
            value.form, value.is_exact = form, False
    return value


def _truncated(d: Drafter, ref: Ref, type: str, nsw: bool) -> Ref:
    if node := made_by(ref, "sext", "zext"):
        return resized(d, node.operands[0], type, node.kind == "sext")
    value = d.op("trunc", type, ref, nsw=nsw)
    if isinstance(value, DraftValue) and _is_new(value) and 1 < WIDTH[type] <= 32:
        value.form, value.is_exact = Form.of(ref), nsw and _is_exact(ref)
    return value


def _near_counters(d: Drafter, form: Form) -> Form | None:
    """A 32-bit sum that may have wrapped round, as a subscript that stays affine in its counters.

    The rest of the sum wraps round on its own. So it is right wherever the counters are small, and
    otherwise it is 2³² out, and faults.
    """
    counted = form.only(lambda atom, _: atom.is_counter)
    if not counted.terms:
        return None
    rest = form - counted
    if len(rest.terms) > 1 or abs(rest.constant) > _MOST_FACTOR or rest.unit > 1:
        wrapped = from_form(d, rest, "i32")
        low, high = limits("i32", True)
        if not low <= rest.low <= rest.high <= high:
            rest = Form.atom(wrapped) if isinstance(wrapped, DraftValue) else Form.of(wrapped)
    return counted + rest


def arithmetic(d: Drafter, opcode: str, left: Ref, right: Ref, nsw: bool = False) -> Ref:
    """A binary op of the table."""
    value = d.op(opcode, left.type, left, right, nsw=nsw)
    if not isinstance(value, DraftValue) or not _is_new(value, left, right) or value.type == "i1":
        return value
    width = WIDTH[value.type]
    if (width <= 32 or width == 64) and (form := _sum(d, opcode, left, right)):
        if len(form.terms) <= _MOST_TERMS and all(abs(x) <= _MOST_FACTOR for _, x in form.terms):
            value.form = form
            value.is_exact = (nsw or width == 64) and _is_exact(left) and _is_exact(right)
    elif form := _fraction(d, opcode, left, right):
        value.form = form
    else:
        value.low, value.high = _range(opcode, left, right) or (value.low, value.high)
    return value


def _sum(d: Drafter, opcode: str, left: Ref, right: Ref) -> Form | None:
    if opcode not in ("add", "sub", "mul", "shl"):
        return None
    first, second = Form.of(left), Form.of(right)
    if opcode in ("add", "sub"):
        return first + second if opcode == "add" else first - second
    if opcode == "shl":
        is_small = isinstance(right, Constant) and right.word < min(24, WIDTH[left.type])
        return first * (1 << second.constant) if is_small else None
    # A product of two values from memory is data, and left to wrap round.
    if any(all(x.is_counter or x.is_top for x, _ in side.terms) for side in (first, second)):
        return d.product(first, second)
    return None


def _fraction(d: Drafter, opcode: str, left: Ref, right: Ref) -> Form | None:
    """A division by a constant, where rounding down is right."""
    if opcode not in ("div", "divu", "ashr", "lshr") or not isinstance(right, Constant):
        return None
    divisor = right.signed if opcode in ("div", "divu") else 1 << min(right.word, 64)
    form = _proven(left, True)
    if not form or not 0 < divisor <= _MOST_FACTOR or not form.is_affine or not form.depth:
        return None
    fits = form.low >= 0 and form.high <= limits(left.type, True)[1]
    return d.quotient(form, Form(divisor)) if fits else None


def _range(opcode: str, left: Ref, right: Ref) -> tuple[int, int] | None:
    """What a constant operand says of the result."""
    if OPS[opcode].commutes and isinstance(left, Constant):
        left, right = right, left
    if not isinstance(right, Constant) or right.signed < 0:
        return None
    low, high = limits(left.type, True)
    number = right.signed
    return {
        "and": (0, number),
        "minu": (0, number),
        "remu": (0, number - 1),
        "rem": (1 - number, number - 1),
        "lshr": (0, 2 * high + 1 >> min(number, 64)),
        "min": (low, number),
        "max": (number, high),
    }.get(opcode)


def compared(d: Drafter, predicate: str, left: Ref, right: Ref) -> Ref:
    if isinstance(right, Constant) and (flagged := _as_flag(left)):
        flag, *cases = flagged
        yes, no = (d.op(f"icmp_{predicate}", "i1", case, right) for case in cases)
        return d.select(flag, yes, no)
    return d.op(f"icmp_{predicate}", "i1", left, right)


def _as_flag(ref: Ref) -> tuple[Ref, Ref, Ref] | None:
    """The condition and the two constants, if the integer is a choice between constants."""
    if (node := made_by(ref, "zext")) and node.operands[0].type == "i1":
        return node.operands[0], Constant(ref.type, 1), Constant(ref.type, 0)
    if (node := made_by(ref, "sel")) and all(isinstance(x, Constant) for x in node.operands[1:]):
        return node.operands[0], node.operands[1], node.operands[2]
    return None


def compared_sums(d: Drafter, predicate: str, left: Form, right: Form) -> Ref:
    """A signed comparison, without the terms and the factor that the sides share."""
    difference = left - right
    difference //= math.gcd(difference.unit, difference.constant) or 1
    positive = difference.only(lambda _, factor: factor > 0)
    return d.op(f"icmp_{predicate}", "i1", d.index(positive), d.index(positive - difference))
