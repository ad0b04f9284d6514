"""Gives the operations of MLIR 17 to 22 one form, where versions write one meaning differently.

This runs before the verifier, so it may assume little.
"""

import math
import re

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    UnregisteredAttr,
    i32,
    i64,
)
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from neura.dialects import affine
from neura.dialects.location import error_at
from neura.dialects.scf import UNSIGNED
from neura.dialects.writer import Writer

_HINTS = {
    "arith.trunci": ("overflowFlags",),
    **{f"arith.{name}": ("isExact",) for name in ("divsi", "divui", "shrsi", "shrui")},
    "func.func": ("no_inline",),
    "func.call": ("no_inline", "arg_attrs", "res_attrs"),
    "memref.load": ("alignment",),
    "memref.store": ("alignment",),
    "scf.execute_region": ("no_inline",),
}
"""Properties that some versions lack. None changes a result that is defined."""

_LAYOUT = "dlti.dl_spec"
_NARROW_FIGURES = re.compile(r"(:\s*+vector<\s*+\d++\s*+x\s*+)i32\b")


def update_forms(module: ModuleOp) -> None:
    for op in list(module.walk()):
        for name in _HINTS.get(op.name, ()):
            op.properties.pop(name, None)
        match op:
            case ModuleOp():
                _widen_layout(op)
            case affine.ForOp() if "lower_bound" in op.attributes:
                _name_bounds(op)
            case affine.DelinearizeIndexOp() if "static_basis" not in op.properties:
                basis = [DYNAMIC_INDEX] * (len(op.operands) - 1)
                op.properties["static_basis"] = DenseArrayBase.from_list(i64, basis)
            case memref.ExpandShapeOp() if "static_output_shape" not in op.properties:
                _add_output_shape(op)
            case scf.ForOp() if UNSIGNED in op.properties:
                op.attributes[UNSIGNED] = op.properties.pop(UNSIGNED)
            case scf.ParallelOp() if len(op.regions) == 1 and len(op.body.blocks) == 1:
                _end_with_reduce(op)


def _widen_layout(op: ModuleOp) -> None:
    """MLIR 17 and Polygeist give a data layout's alignments as i32, where later ones demand i64."""
    if isinstance(layout := op.attributes.get(_LAYOUT), UnregisteredAttr):
        text = _NARROW_FIGURES.sub(r"\1i64", layout.value.data)
        op.attributes[_LAYOUT] = type(layout)(
            layout.attr_name, layout.is_type, layout.is_opaque, text
        )


def _name_bounds(op: affine.ForOp) -> None:
    """MLIR 17 has other names for the maps, and leaves it to them to count their operands."""
    counts = []
    for old, new in (("lower_bound", "lowerBoundMap"), ("upper_bound", "upperBoundMap")):
        if isinstance(bound := op.attributes.pop(old, None), AffineMapAttr):
            op.properties[new] = bound
            counts.append(bound.data.num_dims + bound.data.num_symbols)
    counts.append(max(len(op.operands) - sum(counts), 0))
    op.properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, counts)


def _add_output_shape(op: memref.ExpandShapeOp) -> None:
    """Before MLIR 19, a group has at most one dynamic size, which the others leave over."""
    types, groups = (*op.operand_types, *op.result_types), op.properties.get("reassociation")
    if len(types) != 2 or not isinstance(types[1], MemRefType) or not isinstance(groups, ArrayAttr):
        return
    shape, w = types[1].get_shape(), Writer.before(op)
    sizes: list[SSAValue] = []
    for position, group in enumerate(groups):
        members = group if isinstance(group, ArrayAttr) else ()
        axes = {axis.value.data for axis in members if isinstance(axis, IntegerAttr)}
        figures = [size for axis, size in enumerate(shape) if axis in axes]
        if figures.count(DYNAMIC_INDEX) > 1:
            cause = f"dimension {position} is expanded into more than one dynamic size"
            raise error_at(op, cause, "give the sizes with 'output_shape [...]'")
        if DYNAMIC_INDEX in figures:
            known = math.prod(size for size in figures if size != DYNAMIC_INDEX)
            sizes.append(w.op("divu", w.size(op.operands[0], position), known or 1))
    op.operands = [*op.operands, *sizes]
    op.properties["static_output_shape"] = DenseArrayBase.from_list(i64, shape)


def _end_with_reduce(op: scf.ParallelOp) -> None:
    """MLIR 17 has an `scf.reduce` for each result, anywhere in the body, and then `scf.yield`."""
    block = op.body.block
    parts: list[Operation] = [inner for inner in block.ops if isinstance(inner, scf.ReduceOp)]
    if isinstance(block.last_op, scf.YieldOp) and not block.last_op.operands:
        parts.append(block.last_op)
    if not parts or (parts == [block.last_op] and isinstance(parts[0], scf.ReduceOp)):
        return
    if any(part.results for part in parts):
        return
    values = [value for part in parts for value in part.operands]
    regions = [part.detach_region(region) for part in parts for region in part.regions]
    Writer(block, parts[0]).add(scf.ReduceOp(values, regions))
    for part in parts:
        Rewriter.erase_op(part)
