"""Ops on `f16` and `bf16`, as steps of other ops.

The machine moves these types, and casts them to and from `f32`. Every other op widens its operands,
computes in `f32` and rounds back. That has more than twice their precision, so sums, products,
quotients and roots are rounded correctly. Where rounding twice could go wrong, the first rounding
is to odd: see Boldo and Melquiond, When Double Rounding is Odd.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from neura.isa.types import FRACTION_BITS, HALF_FLOATS, WIDTH, Constant

T = TypeVar("T")


class _Value(NamedTuple):
    """An operand of the op, or after those, the result of a step."""

    number: int
    type: str


_Operand = _Value | Constant


class Step(NamedTuple):
    """An op of the table."""

    opcode: str
    operands: tuple[_Operand, ...]
    type: str

    @property
    def types(self) -> list[str]:
        return [operand.type for operand in self.operands]


def steps_of(opcode: str, operands: Sequence[str], result: str) -> tuple[Step, ...]:
    """The steps of an op on these types; none if the machine runs it as it is."""
    if result in HALF_FLOATS or not HALF_FLOATS.isdisjoint(operands):
        return _steps(opcode, tuple(operands), result)
    return ()


def follow(
    steps: Sequence[Step],
    operands: Sequence[T],
    constant: Callable[[Constant], T],
    make: Callable[[Step, list[T]], T],
) -> T:
    """The op's result, where `make` gives that of a step from its operands."""
    values = list(operands)
    for step in steps:
        given = [
            constant(x) if isinstance(x, Constant) else values[x.number] for x in step.operands
        ]
        values.append(make(step, given))
    return values[-1]


@cache
def _steps(opcode: str, types: tuple[str, ...], result: str) -> tuple[Step, ...]:
    is_plain_cast = opcode in ("fpext", "fptrunc") and "f32" in (*types, result)
    if is_plain_cast or opcode in ("mov", "sel", "bitcast"):
        return ()
    recipe = _Recipe(len(types))
    recipe.compute(opcode, [_Value(*operand) for operand in enumerate(types)], result)
    return tuple(recipe.steps)


class _Recipe:
    """Collects the steps of one op."""

    def __init__(self, arity: int) -> None:
        self.steps: list[Step] = []
        self._arity = arity

    def _op(self, opcode: str, first: _Value, *others: _Value | int, type: str = "") -> _Value:
        """An int stands for a constant of the first operand's type, which is also the result's."""
        operands = (Constant.of(first.type, x) if isinstance(x, int) else x for x in others)
        type = type or ("i1" if "cmp_" in opcode else first.type)
        self.steps.append(Step(opcode, (first, *operands), type))
        return _Value(self._arity + len(self.steps) - 1, type)

    def compute(self, opcode: str, operands: list[_Value], result: str) -> _Value:
        if opcode in ("fneg", "fabs", "copysign"):
            return self._with_sign(opcode, operands)
        if opcode in ("fmul_fadd", "fadd_fadd"):
            first = self.compute(opcode[:4], operands[:2], result)
            return self.compute("fadd", [first, operands[2]], result)
        wide = [self._op("fpext", x, type="f32") if x.type in HALF_FLOATS else x for x in operands]
        if result not in HALF_FLOATS:
            return self._op(opcode, *wide, type=result)
        if opcode == "fma":
            single = self._fused(wide, result)
        elif opcode == "fptrunc":
            single = self._from_double(wide[0])
        elif opcode in ("sitofp", "uitofp"):
            single = self._from_integer(opcode, wide[0], result)
        else:
            single = self._op(opcode, *wide)
        return self._op("fptrunc", single, type=result)

    def _with_sign(self, opcode: str, operands: list[_Value]) -> _Value:
        """On the bits, so that a NaN keeps all its others."""
        bits, sign = [self._op("bitcast", x, type="i16") for x in operands], 1 << 15
        made = self._op(*(("xor", bits[0], sign) if opcode == "fneg" else ("and", bits[0], ~sign)))
        if opcode == "copysign":
            made = self._op("or", made, self._op("and", bits[1], sign))
        return self._op("bitcast", made, type=operands[0].type)

    def _to_odd(self, nearest: _Value, is_inexact: _Value, is_larger: _Value) -> _Value:
        """A value rounded to odd, from its nearest float and whether that is larger in size."""
        word = f"i{WIDTH[nearest.type]}"
        bits = self._op("bitcast", nearest, type=word)
        bits = self._op("sub", bits, self._op("zext", is_larger, type=word))
        bits = self._op("or", bits, self._op("zext", is_inexact, type=word))
        return self._op("bitcast", bits, type=nearest.type)

    def _from_double(self, double: _Value) -> _Value:
        nearest = self._op("fptrunc", double, type="f32")
        back = self._op("fpext", nearest, type="f64")
        is_larger = self._op("fcmp_ogt", self._op("fabs", back), self._op("fabs", double))
        return self._to_odd(nearest, self._op("fcmp_one", back, double), is_larger)

    def _from_integer(self, opcode: str, integer: _Value, result: str) -> _Value:
        nearest = self._op(opcode, integer, type="f32")
        # An integer that an f32 does not hold is too large for an f16 anyway.
        if result == "f16" or WIDTH[integer.type] <= FRACTION_BITS["f32"] + 1:
            return nearest
        back = self._op("fptosi" if opcode == "sitofp" else "fptoui", nearest, type=integer.type)
        sizes = [self._op("abs", x) if opcode == "sitofp" else x for x in (back, integer)]
        return self._to_odd(nearest, self._op("icmp_ne", *sizes), self._op("icmp_ugt", *sizes))

    def _fused(self, operands: list[_Value], result: str) -> _Value:
        """The product is exact, and Knuth's two-sum gives what the sum leaves out."""
        if result == "bf16":  # Its products can be out of an f32's range.
            operands = [self._op("fpext", x, type="f64") for x in operands]
        product, addend = self._op("fmul", operands[0], operands[1]), operands[2]
        total = self._op("fadd", product, addend)
        added = self._op("fsub", total, product)
        lost = self._op("fsub", product, self._op("fsub", total, added))
        error = self._op("fadd", lost, self._op("fsub", addend, added))
        is_inexact = self._op("fcmp_one", error, 0)
        signs = (self._op("fcmp_olt", x, 0) for x in (total, error))
        odd = self._to_odd(total, is_inexact, self._op("and", is_inexact, self._op("xor", *signs)))
        return odd if result == "f16" else self._from_double(odd)
