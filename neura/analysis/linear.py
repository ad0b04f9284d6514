"""Index values as sums of multiples of values that cannot be taken further apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from neura.analysis.values import integer_of, through_kernel
from neura.dialects import affine
from neura.dialects.scalars import opcodes_of
from neura.dialects.writer import AFFINE_OPCODES

_MAX_DEPTH = 48
_MAX_FACTOR = 1 << 31
"""Past this, a sum could wrap round where the analysis takes it to be an integer."""


@dataclass(frozen=True, slots=True)
class Floor:
    """`dividend` over a positive constant, rounded down."""

    dividend: "Linear"
    divisor: int


@dataclass(frozen=True, slots=True)
class Opaque:
    """Some other function of two sums."""

    function: str
    left: "Linear"
    right: "Linear"


Atom = SSAValue | Floor | Opaque


class Linear:
    """`constant` + Σ factor × atom. The terms keep the order in which they were met."""

    __slots__ = ("constant", "terms")

    def __init__(self, constant: int = 0, terms: dict[Atom, int] | None = None) -> None:
        self.constant, self.terms = constant, terms or {}

    def __add__(self, other: "Linear | int") -> "Linear":
        if isinstance(other, int):
            return Linear(self.constant + other, self.terms)
        terms = dict(self.terms)
        for atom, factor in other.terms.items():
            terms[atom] = terms.get(atom, 0) + factor
        return Linear(self.constant + other.constant, {a: f for a, f in terms.items() if f})

    def __mul__(self, scale: int) -> "Linear":
        terms = {atom: factor * scale for atom, factor in self.terms.items() if scale}
        return Linear(self.constant * scale, terms)

    def __sub__(self, other: "Linear | int") -> "Linear":
        return self + other * -1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linear) and (self.constant, self.terms) == (
            other.constant,
            other.terms,
        )

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))

    @property
    def value(self) -> int | None:
        """The sum, if it is a constant."""
        return None if self.terms else self.constant

    def values(self) -> Iterator[SSAValue]:
        """The SSA values that the sum depends on."""
        for atom in self.terms:
            yield from values_in(atom)


def values_in(atom: Atom) -> Iterator[SSAValue]:
    if isinstance(atom, Floor):
        yield from atom.dividend.values()
    elif isinstance(atom, Opaque):
        yield from atom.left.values()
        yield from atom.right.values()
    else:
        yield atom


def _combine(opcode: str, left: Linear, right: Linear) -> Linear | None:
    match opcode, left.value, right.value:
        case "add", _, _:
            return left + right
        case "sub", _, _:
            return left - right
        case "mul", _, int(scale):
            return left * scale
        case "mul", int(scale), _:
            return right * scale
        case "shl", _, int(count) if 0 <= count < 31:
            return left * (1 << count)
        case "floordiv", int(dividend), int(divisor) if divisor > 0:
            return Linear(dividend // divisor)
        case "floordiv", _, int(divisor) if divisor > 0:
            return Linear(0, {Floor(left, divisor): 1})
        case "ceildiv", _, int(divisor) if divisor > 0:
            return _combine("floordiv", left + (divisor - 1), right)
        case "mod", _, int(divisor) if divisor > 0:
            return left - (_combine("floordiv", left, right) or Linear()) * divisor
    return None


def _modest(linear: Linear | None) -> bool:
    return linear is not None and all(abs(f) <= _MAX_FACTOR for f in linear.terms.values())


class Linearizer:
    """Remembers its answers, so it must not outlive a change to the IR.

    With `exact`, every atom is an SSA value, so that a sum can be computed from its terms.
    """

    def __init__(self, exact: bool = False) -> None:
        self._known: dict[SSAValue, Linear] = {}
        self._opcodes = ("add", "sub", "mul", "shl") + ("floordiv", "ceildiv") * (not exact)
        self._exact = exact

    def of(self, value: SSAValue | int, depth: int = 0) -> Linear:
        if (constant := integer_of(value)) is not None:
            return Linear(constant)
        assert not isinstance(value, int)
        value = through_kernel(value)
        if value not in self._known:
            found = self._expand(value, depth + 1) if depth < _MAX_DEPTH else None
            self._known[value] = found if found and _modest(found) else Linear(0, {value: 1})
        return self._known[value]

    def _expand(self, value: SSAValue, depth: int) -> Linear | None:
        op = value.owner
        if isinstance(op, affine.ApplyOp) and not self._exact:
            return self.results(op.map.data, op.inputs, depth)[0]
        opcodes = opcodes_of(op) if isinstance(op, Operation) else None
        if opcodes and len(opcodes) == 1 and opcodes[0] in self._opcodes:
            assert isinstance(op, Operation)
            return _combine(opcodes[0], *(self.of(each, depth) for each in op.operands))
        return None

    def results(
        self, map_: AffineMap, operands: Sequence[SSAValue], depth: int = 0
    ) -> list[Linear]:
        sums = [self.of(operand, depth) for operand in operands]
        return [expression(result, sums, map_.num_dims) for result in map_.results]


def expression(
    expr: AffineExpr, operands: Sequence[Linear], dims: int, wrap: bool = False
) -> Linear:
    """With `wrap`, factors may be of any size: the sum holds only modulo 2^64."""
    match expr:
        case AffineConstantExpr():
            return Linear(expr.value)
        case AffineDimExpr():
            return operands[expr.position]
        case AffineSymExpr():
            return operands[dims + expr.position]
    assert isinstance(expr, AffineBinaryOpExpr)
    left, right = (expression(side, operands, dims, wrap) for side in (expr.lhs, expr.rhs))
    found = _combine(AFFINE_OPCODES[expr.kind], left, right)
    if found and (wrap or _modest(found)):
        return found
    return Linear(0, {Opaque(AFFINE_OPCODES[expr.kind], left, right): 1})
