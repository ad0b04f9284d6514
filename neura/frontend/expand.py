"""Replaces the operations that are read but not kept, so that no pass meets them."""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType, ModuleOp
from xdsl.dialects.memref import MemorySpaceCastOp
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineExpr, AffineMap
from xdsl.ir.affine import AffineBinaryOpKind as Kind
from xdsl.rewriter import InsertPoint, Rewriter

from neura.dialects import affine, memref, taskflow
from neura.dialects.affine_shorthand import inner_sizes
from neura.dialects.affine_syntax import in_order_of_use
from neura.dialects.linalg_structured import StructuredOp
from neura.dialects.location import error_at
from neura.dialects.undefined import UNDEFINED
from neura.frontend.linalg_loops import expand_linalg

OpT = TypeVar("OpT", bound=Operation)


def expand_shorthands(module: ModuleOp) -> None:
    for op in list(module.walk()):
        match op:
            case affine.LoadOp() | affine.StoreOp():
                _order_subscripts(op)
            case affine.PrefetchOp() | memref.AssumeAlignmentOp():
                _replace(op, ())
            case affine.DelinearizeIndexOp():
                _delinearize(op)
            case affine.LinearizeIndexOp():
                _linearize(op)
            case MemorySpaceCastOp():
                cast = memref.CastOp.create(operands=op.operands, result_types=op.result_types)
                _replace(op, _insert(cast, op).results)
            case scf.ExecuteRegionOp():
                _replace(op, _inline(op.region, op))
            case scf.IndexSwitchOp():
                _expand_switch(op)
            case StructuredOp():
                expand_linalg(op)
            case taskflow.TaskOp() if op.read_outputs:
                _drop_read_outputs(op)
            case _ if isinstance(op, UNDEFINED):
                _zero(op)


def _insert(new: OpT, before: Operation) -> OpT:
    new.location = before.location
    Rewriter.insert_op(new, InsertPoint.before(before))
    return new


def _replace(op: Operation, values: Sequence[SSAValue]) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    Rewriter.erase_op(op)


def _order_subscripts(op: affine.LoadOp | affine.StoreOp) -> None:
    """The generic form may list operands in any order; the custom form cannot."""
    map, indices = in_order_of_use(op.map.data, op.indices)
    if map != op.map.data:
        op.operands = [*op.operands[: len(op.operands) - len(op.indices)], *indices]
        op.map = type(op.map)(map)


def _zero(op: Operation) -> None:
    type = op.results[0].type
    if isinstance(type, AnyFloat):
        zero = arith.ConstantOp(FloatAttr(0.0, type))
    elif isinstance(type, IntegerType | IndexType):
        zero = arith.ConstantOp(IntegerAttr(0, type))
    else:
        raise error_at(op, f"an undefined {type} is not supported", "use 'memref.alloca'")
    _replace(op, _insert(zero, op).results)


def _apply(
    op: Operation, kind: Kind, value: SSAValue, size: int | SSAValue, plus: SSAValue | None = None
) -> SSAValue:
    """`value <kind> size + plus`, computed before `op`."""
    dims = [value] if plus is None else [value, plus]
    symbols = [] if isinstance(size, int) else [size]
    rhs = AffineExpr.constant(size) if isinstance(size, int) else AffineExpr.symbol(0)
    expr: AffineExpr = AffineBinaryOpExpr(kind, AffineExpr.dimension(0), rhs)
    if plus is not None:
        expr += AffineExpr.dimension(1)
    map = AffineMap(len(dims), len(symbols), (expr,))
    return _insert(affine.ApplyOp(map, [*dims, *symbols]), op).result


def _delinearize(op: affine.DelinearizeIndexOp) -> None:
    rest: SSAValue = op.linear_index
    coordinates = []
    for size in reversed(inner_sizes(op)):
        coordinates.append(_apply(op, Kind.Mod, rest, size))
        rest = _apply(op, Kind.FloorDiv, rest, size)
    _replace(op, [rest, *reversed(coordinates)])


def _linearize(op: affine.LinearizeIndexOp) -> None:
    position, *inner = op.multi_index
    for coordinate, size in zip(inner, inner_sizes(op)):
        position = _apply(op, Kind.Mul, position, size, coordinate)
    _replace(op, [position])


def _inline(region: Region, before: Operation) -> Sequence[SSAValue]:
    """Move a region's operations out, and give what it yielded."""
    end = region.block.last_op
    assert end is not None
    values = tuple(end.operands)
    Rewriter.erase_op(end)
    Rewriter.inline_block(region.block, InsertPoint.before(before))
    return values


def _expand_switch(op: scf.IndexSwitchOp) -> None:
    """A balanced tree of `scf.if`, so that many cases do not nest deeply."""
    matches: list[SSAValue] = []
    for case in op.cases.get_values():
        constant = _insert(arith.ConstantOp(IntegerAttr(case, IndexType())), op)
        matches.append(_insert(arith.CmpiOp(op.arg, constant, "eq"), op).result)
    regions = [*op.case_regions, op.default_region]

    def choose(first: int, end: int, before: Operation) -> Sequence[SSAValue]:
        if end - first == 1:
            return _inline(regions[first], before)
        middle = (first + end) // 2
        condition = matches[first]
        for match in matches[first + 1 : middle]:
            condition = _insert(arith.OrIOp(condition, match), before).result
        branches = []
        for half in ((first, middle), (middle, end)):
            end_op = scf.YieldOp()
            end_op.location = op.location
            branches.append(Region(Block([end_op])))
            end_op.operands = choose(*half, end_op)
        then, otherwise = branches
        return _insert(scf.IfOp(condition, op.result_types, then, otherwise), before).results

    _replace(op, choose(0, len(regions), op))


def _drop_read_outputs(op: taskflow.TaskOp) -> None:
    end = op.body.block.last_op
    assert isinstance(end, taskflow.YieldOp)
    aliased = [op.inputs[read.index] for read in end.reads if isinstance(read, BlockArgument)]
    _insert(taskflow.YieldOp(end.writes, end.values), end)
    Rewriter.erase_op(end)
    task = taskflow.TaskOp(
        op.task_name,
        op.read_memrefs,
        op.write_memrefs,
        op.value_inputs,
        op.original_read_memrefs,
        op.original_write_memrefs,
        op.value_outputs.types,
        op.detach_region(op.body),
    )
    task.attributes |= op.attributes
    for new, old in zip(task.results, op.results[len(aliased) :]):
        new.name_hint = old.name_hint
    _replace(op, [*aliased, *_insert(task, op).results])
