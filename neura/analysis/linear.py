"""Index values as sums of multiples of values that cannot be taken further apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import memref, scf
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import (
    AffineExpr,
    AffineMap,
)

from neura.analysis.affine_sum import AffineSum
from neura.analysis.values import integer_of, through_kernel, through_task
from neura.dialects import affine, neura, taskflow
from neura.dialects.expressions import evaluate
from neura.dialects.marks import NO_WRAP
from neura.dialects.scalars import opcodes_of, scalar_type
from neura.isa.types import WIDTH

_MAX_DEPTH = 48
_MOST_TRIPS = 1 << 47
"""More than a run may have cycles."""
_MAX_FACTOR = 1 << 31
"""Past this, a sum could wrap round where the analysis takes it to be an integer."""


@dataclass(frozen=True, slots=True)
class Floor:
    """A floor division of a sum by a positive constant."""

    dividend: "Linear"
    divisor: int


@dataclass(frozen=True, slots=True)
class Opaque:
    """A function of two sums that is not affine, such as their product."""

    function: str
    left: "Linear"
    right: "Linear"


Atom = SSAValue | Floor | Opaque


class Linear(AffineSum[Atom]):
    """An affine expression, or "sum", of the IR's values."""

    __slots__ = ()

    def values(self) -> Iterator[SSAValue]:
        """The SSA values that the sum depends on."""
        for atom in self.terms:
            if isinstance(atom, (Floor, Opaque)):
                yield from values_in(atom)
            else:
                yield atom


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


def combine(opcode: str, left: Linear, right: Linear) -> Linear | None:
    """The op's result as a sum, if it is one."""
    found = _combine(opcode, left, right)
    return found if _modest(found) else None


def _modest(linear: Linear | None) -> bool:
    if linear is None or abs(linear.constant) > _MAX_FACTOR**2:
        return False
    return all(abs(factor) <= _MAX_FACTOR for factor in linear.terms.values())


class Linearizer:
    """An analysis that gives index values as sums.

    It remembers its answers, so it must not outlive a change to the IR. With `exact`, every atom is
    an SSA value, so that a sum can be computed from its terms.
    """

    def __init__(self, exact: bool = False) -> None:
        self._known: dict[SSAValue, Linear] = {}
        self._opcodes = ["add", "sub", "mul", "shl"]
        if not exact:
            self._opcodes += ["floordiv", "ceildiv", "mod"]
        self._exact = exact
        self._sizes: dict[Atom, int] = {}

    def of(self, value: SSAValue | int, depth: int = 0) -> Linear:
        if isinstance(value, int):
            return Linear(value)
        if (known := self._known.get(value)) is not None:
            return known
        if (constant := integer_of(value)) is not None:
            return self._known.setdefault(value, Linear(constant))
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
            left, right = (self.of(operand, depth) for operand in op.operands)
            found = _combine(opcodes[0], left, right)
            if found is None or self._exact or opcodes[0] in ("add", "sub"):
                return found
            if NO_WRAP in op.attributes:
                return found
            # Unlike affine maps, arith ops may wrap round, and then they are no longer linear.
            if opcodes[0] in ("mul", "shl"):
                counted = all(map(_bounds_of, found.values()))
                return found if counted or self.is_whole(found) else None
            return found if self.is_whole(left) else None
        return None

    def is_whole(self, linear: Linear) -> bool:
        """Whether the sum surely does not wrap round."""
        return self._size(linear) < 1 << 63 or (list(linear.terms.values()), linear.constant) == (
            [1],
            0,
        )

    def _size(self, linear: Linear) -> int:
        """No less than the sum's absolute value."""
        for atom in linear.terms:
            if atom not in self._sizes:
                self._sizes[atom] = self._atom_size(atom)
        return abs(linear.constant) + sum(abs(f) * self._sizes[a] for a, f in linear.terms.items())

    def _atom_size(self, atom: Atom) -> int:
        if isinstance(atom, Floor):
            return min(self._size(atom.dividend), 1 << 63) // atom.divisor + 1
        if isinstance(atom, Opaque):
            return 1 << 63
        if (passed := through_task(atom)) is not atom:
            return self._size(self.of(passed))
        if bounds := _bounds_of(atom):
            start, end, step = (max(map(self._size, bound(self))) for bound in bounds)
            return min(max(start, end), start + step * _MOST_TRIPS, 1 << 62)
        op = atom.owner
        if isinstance(op, Operation) and opcodes_of(op) in (("sext",), ("zext",)):
            return 1 << WIDTH[scalar_type(op.operands[0].type)]
        if isinstance(op, Operation) and opcodes_of(op) == ("shl",) and integer_of(op.operands[0]):
            value, count = (self._size(self.of(operand)) for operand in op.operands)
            return min(value << min(count, 63), 1 << 63)
        return _MOST_TRIPS if isinstance(op, memref.DimOp) else 1 << 63

    def results(
        self, map_: AffineMap, operands: Sequence[SSAValue], depth: int = 0
    ) -> list[Linear]:
        sums = [self.of(operand, depth) for operand in operands]
        return [expression(result, sums, map_.num_dims) for result in map_.results]


def _bounds_of(index: SSAValue) -> list[Callable[[Linearizer], list[Linear]]]:
    """For the index of a loop or a counter, the sums behind its start, its end and its step."""
    op: object = index.owner
    if isinstance(index, BlockArgument):
        op = index.block.parent_op()
        if isinstance(op, taskflow.HyperblockOp) and index.index < len(op.indices):
            op = op.indices[index.index].owner
        elif index.index:
            return []
        elif isinstance(loop := op, affine.ForOp):
            return [
                lambda sums: sums.results(loop.lower_map.data, loop.lower_operands),
                lambda sums: sums.results(loop.upper_map.data, loop.upper_operands),
                lambda sums: [Linear(loop.step.value.data)],
            ]
    bounds: Sequence[int | SSAValue] = ()
    if isinstance(op, neura.CounterOp | taskflow.CounterOp):
        bounds = op.bounds
    elif isinstance(op, scf.ForOp) and isinstance(index, BlockArgument):
        bounds = op.operands[:3]

    def sum_of(bound: int | SSAValue) -> Callable[[Linearizer], list[Linear]]:
        return lambda sums: [sums.of(bound)]

    return list(map(sum_of, bounds))


def expression(
    expr: AffineExpr, operands: Sequence[Linear], dims: int, wrap: bool = False
) -> Linear:
    """With `wrap`, factors may be of any size: the sum holds only modulo 2^64."""

    def binary(opcode: str, left: Linear, right: Linear) -> Linear:
        found = _combine(opcode, left, right)
        if found and (wrap or _modest(found)):
            return found
        return Linear(0, {Opaque(opcode, left, right): 1})

    return evaluate(expr, operands, dims, Linear, binary)
