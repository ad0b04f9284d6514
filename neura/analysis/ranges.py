"""The interval that an integer of the IR is proved to lie in."""

from collections.abc import Sequence

from xdsl.dialects import memref, scf
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineMap

from neura.analysis.loops import loop_indexed_by
from neura.analysis.values import integer_of, through_kernel
from neura.dialects import affine, taskflow
from neura.dialects.expressions import evaluate
from neura.dialects.scalars import buffer_type, opcodes_of, scalar_type
from neura.isa.intervals import Interval, counting, point, result_interval, whole

_MAX_DEPTH = 48
_NATURAL = Interval(0, whole("index").high)


class Ranges:
    """An integer range analysis, on demand.

    It remembers its answers, so it must not outlive a change to the IR.
    """

    def __init__(self) -> None:
        self._known: dict[SSAValue, Interval] = {}

    def of(self, value: SSAValue, depth: int = 0) -> Interval:
        if (constant := integer_of(value)) is not None:
            return point(constant)
        value = through_kernel(value)
        if value not in self._known:
            found = self._derive(value, depth + 1) if depth < _MAX_DEPTH else None
            self._known[value] = found or whole(scalar_type(value.type))
        return self._known[value]

    def _derive(self, value: SSAValue, depth: int) -> Interval | None:
        if isinstance(value, BlockArgument):
            return self._argument(value, depth)
        assert isinstance(value, OpResult)
        op = value.op
        if opcodes := opcodes_of(op):
            types = [scalar_type(operand.type) for operand in op.operands]
            operands = [self.of(operand, depth) for operand in op.operands]
            return result_interval(opcodes[value.index], operands, types, scalar_type(value.type))
        if isinstance(op, affine.ApplyOp | affine.MinOp | affine.MaxOp):
            extreme = "min" if isinstance(op, affine.MinOp) else "max"
            return self._extreme(extreme, op.map.data, op.inputs, depth)
        if isinstance(op, memref.DimOp):
            shape, dimension = buffer_type(op.source.type).shape, integer_of(op.index)
            size = dict(enumerate(shape)).get(-1 if dimension is None else dimension)
            return _NATURAL if size is None else point(size)
        return self.of(op.operands[0], depth) if op.name == "neura.step" else None

    def _argument(self, value: BlockArgument, depth: int) -> Interval | None:
        owner: Operation | None = value.block.parent_op()
        if isinstance(owner, taskflow.TaskOp):
            return self.of(owner.inputs[value.index], depth)
        loop = loop_indexed_by(value)
        if isinstance(loop, scf.ForOp):
            return counting(*(self.of(bound, depth) for bound in (loop.lb, loop.ub, loop.step)))
        if isinstance(loop, affine.ForOp):
            start = self._extreme("max", loop.lower_map.data, loop.lower_operands, depth)
            end = self._extreme("min", loop.upper_map.data, loop.upper_operands, depth)
            return counting(start, end, point(loop.step.value.data))
        return None

    def _extreme(
        self, opcode: str, map_: AffineMap, inputs: Sequence[SSAValue], depth: int
    ) -> Interval:
        """Of the least or the greatest of a map's results."""
        operands = [self.of(operand, depth) for operand in inputs]
        found, *others = (
            evaluate(result, operands, map_.num_dims, point, _on_indices) for result in map_.results
        )
        for other in others:
            found = _on_indices(opcode, found, other)
        return found


def _on_indices(opcode: str, left: Interval, right: Interval) -> Interval:
    return result_interval(opcode, (left, right), ("index", "index"), "index")
