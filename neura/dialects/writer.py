"""Writes new ops at one place, each with a source location."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import (
    AffineExpr,
    AffineMap,
)

from neura.dialects.dataflow import BY_OPCODE
from neura.dialects.expressions import evaluate
from neura.dialects.scalars import constant_made_by, constant_op, mlir_type, scalar_type
from neura.isa.ops import INTEGER_PREDICATES, OPS
from neura.isa.types import Constant

OpT = TypeVar("OpT", bound=Operation)
Values = dict[SSAValue, SSAValue]
"""What each old value has become."""

_BINARY = {
    op.name: op
    for op in arith.Arith.operations
    if issubclass(op, arith.SignlessIntegerBinaryOperation | arith.FloatingPointLikeBinaryOperation)
}


class Writer:
    """Adds ops to `block`, before `anchor` or else at the end. They get `origin`'s location."""

    def __init__(self, block: Block, origin: Operation, anchor: Operation | None = None) -> None:
        self.block, self.origin, self.anchor = block, origin, anchor

    @staticmethod
    def before(op: Operation) -> "Writer":
        assert op.parent is not None
        return Writer(op.parent, op, op)

    def inside(self, types: Iterable[Attribute] = ()) -> "Writer":
        """A writer for a new block."""
        return Writer(Block(arg_types=types), self.origin)

    def place(self, op: OpT) -> OpT:
        """Adds an op, and leaves its location as it is."""
        if self.anchor:
            self.block.insert_op_before(op, self.anchor)
        else:
            self.block.add_op(op)
        return op

    def add(self, op: OpT) -> OpT:
        op.location = self.origin.location
        return self.place(op)

    def copy(self, ops: Iterable[Operation], values: Values) -> None:
        for op in ops:
            self.place(clone(op, values))

    def constant(self, constant: Constant) -> SSAValue:
        return self.add(constant_op(constant)).results[0]

    def index(self, value: int | SSAValue) -> SSAValue:
        return self.constant(Constant.of("index", value)) if isinstance(value, int) else value

    def op(self, opcode: str, left: SSAValue | int, right: SSAValue | int) -> SSAValue:
        """A binary op of the table. An int stands for a constant of the other operand's type."""
        types = [scalar_type(x.type) for x in (left, right) if not isinstance(x, int)] or ["index"]
        a, b = (
            self.constant(Constant.of(types[0], x)) if isinstance(x, int) else x
            for x in (left, right)
        )
        if predicate := OPS[opcode].integer_predicate:
            return self.add(arith.CmpiOp(a, b, INTEGER_PREDICATES.index(predicate))).result
        if kind := _BINARY.get(str(OPS[opcode].mlir)):
            return self.add(kind(a, b)).result
        return self.add(BY_OPCODE[opcode].of([a, b], a.type)).results[0]

    def compute(self, opcode: str, operands: Sequence[SSAValue], type: str) -> SSAValue:
        """Any op of the table."""
        if opcode == "sel":
            return self.select(*operands)
        is_mixed = opcode == "fpowi" or OPS[opcode].float_predicate
        if len(operands) == 2 and not is_mixed:
            return self.op(opcode, *operands)
        return self.add(BY_OPCODE[opcode].of(operands, mlir_type(type))).results[0]

    def reduce(self, opcode: str, values: Sequence[SSAValue]) -> SSAValue:
        result = values[0]
        for value in values[1:]:
            result = self.op(opcode, result, value)
        return result

    def select(self, condition: SSAValue, yes: SSAValue, no: SSAValue) -> SSAValue:
        return self.add(arith.SelectOp(condition, yes, no)).result

    def cast(self, value: SSAValue, type: Attribute) -> SSAValue:
        """Between `index` and an integer type."""
        return value if value.type == type else self.add(arith.IndexCastOp(value, type)).result

    def resize(self, value: SSAValue, type: Attribute) -> SSAValue:
        """Between any two integer types. It extends the sign."""
        return value if value.type == type else self.cast(self.cast(value, IndexType()), type)

    def step(self, value: SSAValue | int) -> SSAValue | int:
        """The step of a loop that is no longer there to fault on one that is not positive."""
        known = value if isinstance(value, int) else constant_made_by(value.owner)
        if (known.signed if isinstance(known, Constant) else known or 0) > 0:
            return value
        return self.add(BY_OPCODE["step"].of([self.index(value)], IndexType())).results[0]

    def size(self, buffer: SSAValue, dimension: int) -> SSAValue:
        op = memref.DimOp.create(
            operands=[buffer, self.index(dimension)], result_types=[IndexType()]
        )
        return self.add(op).result

    def load(self, buffer: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
        return self.add(memref.LoadOp.get(buffer, indices)).res

    def store(self, value: SSAValue, buffer: SSAValue, indices: Sequence[SSAValue]) -> Operation:
        return self.add(memref.StoreOp.get(value, buffer, indices))

    def zero(self, type: Attribute) -> SSAValue:
        return self.constant(Constant(scalar_type(type), 0))

    def apply(self, map_: AffineMap, operands: Sequence[SSAValue]) -> list[SSAValue]:
        """The results of an affine map, computed by arith ops."""
        return [self.expression(result, operands, map_.num_dims) for result in map_.results]

    def expression(self, expr: AffineExpr, operands: Sequence[SSAValue], dims: int) -> SSAValue:
        def binary(opcode: str, left: SSAValue, right: SSAValue) -> SSAValue:
            if opcode != "mod":
                return self.op(opcode, left, right)
            # Not remsi, whose result for a negative number is negative.
            return self.op("sub", left, self.op("mul", self.op("floordiv", left, right), right))

        return evaluate(expr, operands, dims, self.index, binary)

    def loop(
        self,
        bounds: Sequence[SSAValue | int],
        inits: Sequence[SSAValue],
        body: Callable[["Writer", SSAValue, Sequence[SSAValue]], Sequence[SSAValue]],
    ) -> scf.ForOp:
        """An scf.for. `body` takes a writer, the index and what is carried, and gives the next."""
        start, end, step = map(self.index, bounds)
        inner = self.inside([IndexType(), *(value.type for value in inits)])
        inner.add(scf.YieldOp(*body(inner, inner.block.args[0], inner.block.args[1:])))
        return self.add(scf.ForOp(start, end, step, inits, inner.block))

    def branch(
        self,
        condition: SSAValue,
        then: Callable[["Writer"], Sequence[SSAValue]],
        otherwise: Callable[["Writer"], Sequence[SSAValue]] | None = None,
    ) -> Sequence[SSAValue]:
        """An scf.if. Each arm takes a writer and gives the results."""
        regions, types = [Region(), Region()], []
        for region, arm in zip(regions, (then, otherwise)):
            if arm is not None:
                inner = self.inside()
                values = arm(inner)
                types = [value.type for value in values]
                if arm is then or values or not inner.block.is_empty:
                    inner.add(scf.YieldOp(*values))
                    region.add_block(inner.block)
        return self.add(scf.IfOp(condition, types, regions[0], regions[1])).results


def clone(op: OpT, values: Values) -> OpT:
    """A copy of `op` on the new `values`, to which it adds its own. One walk, unlike xDSL's."""
    copy = op.clone_without_regions(values)
    for region, target in zip(op.regions, copy.regions):
        for block in region.blocks:
            new = Block(arg_types=block.arg_types)
            for old_argument, argument in zip(block.args, new.args):
                values[old_argument] = argument
                argument.name_hint = old_argument.name_hint
            new.add_ops([clone(inner, values) for inner in block.ops])
            target.add_block(new)
    return copy


def mapped(values: Values, old: Iterable[SSAValue]) -> list[SSAValue]:
    return [values.get(value, value) for value in old]


def body_ops(block: Block) -> list[Operation]:
    """All but the terminator."""
    return list(block.ops)[:-1]


def yielded(block: Block) -> Sequence[SSAValue]:
    assert block.last_op is not None
    return tuple(block.last_op.operands)


def erase(op: Operation) -> None:
    op.detach()
    op.erase(safe_erase=False)


def replace(op: Operation, results: Sequence[SSAValue]) -> None:
    for old, new in zip(op.results, results, strict=True):
        old.replace_all_uses_with(new)
    erase(op)


def move_body(block: Block, arguments: Sequence[SSAValue], writer: Writer) -> Sequence[SSAValue]:
    """Moves a block's ops to `writer`, on `arguments`. Returns what its terminator was given."""
    for old, new in zip(block.args, arguments, strict=True):
        old.replace_all_uses_with(new)
    for op in body_ops(block):
        op.detach()
        writer.place(op)
    return yielded(block)
