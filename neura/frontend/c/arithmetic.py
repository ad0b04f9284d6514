"""C's conversions and operators on numbers, as gcc has them on x86-64 with -fwrapv."""

from neura.frontend.c.builder import Drafter
from neura.frontend.c.graph import DraftValue, Form, Ref
from neura.frontend.c.model import BOOL, INT, LONG, Number, Scalar, common, promoted
from neura.isa.types import Constant

# For signed integers, unsigned integers and floats.
_OPCODES = {
    "+": ("add", "add", "fadd"),
    "-": ("sub", "sub", "fsub"),
    "*": ("mul", "mul", "fmul"),
    "/": ("div", "divu", "fdiv"),
    "%": ("rem", "remu", None),
    "&": ("and", "and", None),
    "|": ("or", "or", None),
    "^": ("xor", "xor", None),
    "<<": ("shl", "shl", None),
    ">>": ("ashr", "lshr", None),
    "==": ("icmp_eq", "icmp_eq", "fcmp_oeq"),
    "!=": ("icmp_ne", "icmp_ne", "fcmp_une"),
    "<": ("icmp_slt", "icmp_ult", "fcmp_olt"),
    "<=": ("icmp_sle", "icmp_ule", "fcmp_ole"),
    ">": ("icmp_sgt", "icmp_ugt", "fcmp_ogt"),
    ">=": ("icmp_sge", "icmp_uge", "fcmp_oge"),
}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")

_MOST_FACTOR = 1 << 24
"""Arithmetic with a larger factor is likely meant to wrap round, as a hash's is."""
_MOST_TERMS = 16
_MOST_BOUND = 1 << 61


class Arithmetic(Drafter):
    """The layer of the translator that converts numbers and applies C's operators to them."""

    def form(self, value: Scalar) -> Form:
        """An integer as a sum that equals it modulo 2³².

        That is enough for a subscript: a sum that differs lies outside the array, and faults.
        """
        if isinstance(value.ref, Constant) and value.type.bits >= 32:
            return Form(value.ref.signed)
        if value.form is None and value.type.bits < 32:
            return self.form(self.convert(value, INT))
        return value.form or Form.of(value.ref)

    def exact(self, value: Scalar) -> Form:
        """An integer as a sum that equals it, if signed arithmetic does not overflow."""
        if value.known is not None:
            return Form(min(value.known, _MOST_BOUND))
        form = self.form(value)
        if not form.wraps and (
            value.type.signed or (form.low >= 0 and value.type.holds(form.high))
        ):
            return form
        wide = self.convert(Scalar(value.type, value.ref), LONG).ref
        if value.type.bits == 64 and not value.type.signed:
            wide = self.op("minu", "i64", wide, Constant("i64", _MOST_BOUND))
            if isinstance(wide, DraftValue):
                wide.low = 0
        return Form.of(wide)

    def from_form(self, form: Form, type: Number) -> Scalar:
        if form.value is not None:
            return Scalar.of(type, form.value)
        return Scalar(type, self.op("cast", type.ir, self.index(form)), form)

    def truth(self, value: Scalar) -> Ref:
        if value.type == BOOL:
            return value.ref
        node = value.ref.node if isinstance(value.ref, DraftValue) else None
        if node and node.kind == "zext" and node.operands[0].type == "i1":
            return node.operands[0]
        opcode = "fcmp_une" if value.type.real else "icmp_ne"
        return self.op(opcode, "i1", value.ref, Constant.of(value.type.ir, 0))

    def from_truth(self, flag: Ref) -> Scalar:
        return self.convert(Scalar(BOOL, flag), INT)

    def convert(self, value: Scalar, type: Number) -> Scalar:
        old = value.type
        if old == type:
            return value
        if type == BOOL:
            return Scalar(BOOL, self.truth(value))
        if old.real and type.real:
            opcode = "fpext" if type.bits > old.bits else "fptrunc"
        elif old.real:
            opcode = "fptosi" if type.signed else "fptoui"
        elif type.real:
            value = self.convert(value, promoted(old))
            opcode = "sitofp" if value.type.signed else "uitofp"
        else:
            return self._resized(value, type)
        return Scalar(type, self.op(opcode, type.ir, value.ref))

    def _resized(self, value: Scalar, type: Number) -> Scalar:
        old, ref, form = value.type, value.ref, value.form
        if type.bits < old.bits:
            ref = self.op("trunc", type.ir, ref)
        elif type.bits > old.bits:
            ref = self.op("sext" if old.signed else "zext", type.ir, ref)
            if not old.signed and isinstance(ref, DraftValue):
                ref.low, ref.high = 0, (1 << old.bits) - 1
        if isinstance(ref, Constant) or type.bits < 32:
            return Scalar(type, ref)
        if form is None and old == INT:
            form = self.form(value)
        if form and type.bits < old.bits:
            if not all(atom.counter or INT.holds(atom.high) for atom, _ in form.terms):
                return Scalar(type, ref)
            form += Form(wraps=not (type.holds(form.low) and type.holds(form.high)))
        if form and not old.signed:
            form += Form(wraps=form.low < 0 or not type.holds(form.high))
        return Scalar(type, ref, form)

    def arithmetic(self, symbol: str, left: Scalar, right: Scalar) -> Scalar:
        type = common(left.type, right.type)
        if symbol in ("<<", ">>") and not type.real:
            type = promoted(left.type)
        for_signed, for_unsigned, for_floats = _OPCODES[symbol]
        for_integers = for_signed if type.signed else for_unsigned
        opcode = for_floats if type.real else for_integers
        if opcode is None:
            fix = "use fmod" if symbol == "%" else "cast the operands to an integer type"
            raise self.error(f"'{symbol}' needs integers", fix)
        left, right = self.convert(left, type), self.convert(right, type)
        if symbol in COMPARISONS:
            return self.from_truth(self.op(opcode, "i1", left.ref, right.ref))
        ref = self.op(opcode, type.ir, left.ref, right.ref)
        if type.real or isinstance(ref, Constant):
            return Scalar(type, ref)
        form = self._sum(symbol, self.form(left), self.form(right))
        if form and (
            len(form.terms) > _MOST_TERMS
            or abs(form.constant) > 64 * _MOST_FACTOR
            or any(abs(factor) > _MOST_FACTOR for _, factor in form.terms)
        ):
            form = None
        return Scalar(type, ref, form)

    def _sum(self, symbol: str, left: Form, right: Form) -> Form | None:
        number = right.value
        match symbol:
            case "+":
                return left + right
            case "-":
                return left - right
            case "*":
                # A product of two values from memory is data, and left to wrap round.
                if any(
                    all(atom.counter or atom.affine for atom, _ in side.terms)
                    for side in (left, right)
                ):
                    return self.product(left, right)
            case "<<" if number is not None and 0 <= number < 24:
                return left * (1 << number)
            case "/" if number and number > 0 and left.affine and not left.wraps:
                if left.low >= 0 and INT.holds(left.high):
                    return self.quotient(left, right)
        return None

    def minus(self, value: Scalar) -> Scalar:
        if value.type.real:
            return Scalar(value.type, self.op("fneg", value.type.ir, value.ref))
        return self.arithmetic("-", Scalar.of(INT, 0), value)
