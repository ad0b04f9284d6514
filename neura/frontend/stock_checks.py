"""The rules of MLIR's arith, scf and memref operations, where xDSL's verifiers differ."""

import math

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    ModuleOp,
    NoneAttr,
    i1,
)
from xdsl.dialects.memref import ExtractAlignedPointerAsIndexOp
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.exceptions import VerifyException

from neura.dialects import memref
from neura.dialects.checks import expect_terminator, expect_types, memref_type
from neura.dialects.elements import bit_width, element_size, is_scalar
from neura.dialects.memref_shorthand import TransposeOp
from neura.dialects.scf import UNSIGNED
from neura.frontend import view_checks

_REPLACED = (
    arith.AddUIExtendedOp,
    memref.CopyOp,
    memref.LoadOp,
    memref.ReinterpretCastOp,
    memref.StoreOp,
    scf.WhileOp,
)
"""Operations whose handwritten verifier in xDSL is too strict or says too little."""


def check_stock_op(op: Operation) -> None:
    """Run the operation's own verifier, and then the rules that it leaves out."""
    if isinstance(op, IRDLOperation) and isinstance(op, _REPLACED):
        op.get_irdl_definition().verify(op)
    else:
        op.verify_()
    match op.dialect_name():
        case "arith":
            _check_arith(op)
        case "scf":
            _check_scf(op)
        case "bufferization":
            view_checks.check_cast(memref_type(op.operands[0]), memref_type(op.results[0]))
        case "memref":
            _check_memref(op)
    if isinstance(op, ModuleOp):
        expect_types("the body's arguments", op.body.block.arg_types, ())
    elif isinstance(op, func.FuncOp):
        _check_function(op)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise VerifyException(fault)


def _constant(value: SSAValue) -> int | None:
    if isinstance(value.owner, arith.ConstantOp) and isinstance(value.owner.value, IntegerAttr):
        return value.owner.value.value.data
    return None


def _check_visibility(op: func.FuncOp | memref.GlobalOp) -> None:
    _require(
        op.sym_visibility is None or op.sym_visibility.data in ("public", "private", "nested"),
        "the visibility must be public, private or nested",
    )


def _check_function(op: func.FuncOp) -> None:
    _check_visibility(op)
    type = op.function_type
    for attributes, types in ((op.arg_attrs, type.inputs), (op.res_attrs, type.outputs)):
        _require(
            attributes is None or len(attributes) == len(types),
            "it needs one attribute dictionary for each argument or result",
        )
    if op.body.blocks:
        expect_terminator(op.body, func.ReturnOp)


def _check_arith(op: Operation) -> None:
    match op:
        case arith.CmpiOp() | arith.CmpfOp():
            is_integer = isinstance(op, arith.CmpiOp)
            names = (
                arith.CMPI_COMPARISON_OPERATIONS if is_integer else arith.CMPF_COMPARISON_OPERATIONS
            )
            _require(op.predicate.value.data in range(len(names)), "the predicate is unknown")
            expect_types("the operands", op.operand_types, [op.lhs.type] * 2)
        case arith.ExtFOp():
            _require(bit_width(op.input.type) < bit_width(op.result.type), "it must widen")
        case arith.TruncFOp():
            _require(bit_width(op.input.type) > bit_width(op.result.type), "it must narrow")
        case arith.BitcastOp():
            types = op.input.type, op.result.type
            _require(
                all(map(is_scalar, types)) and bit_width(types[0]) == bit_width(types[1]),
                "it casts between scalars of one width",
            )
        case arith.AddUIExtendedOp():
            expect_types("the overflow flag", [op.overflow.type], [i1])
        case arith.ConstantOp():
            _require(is_scalar(op.result.type), "a constant must be a scalar")


def _check_branch(region: Region, results: tuple[Attribute, ...]) -> None:
    end = expect_terminator(region, scf.YieldOp)
    expect_types("the yielded values", end.operand_types, results)
    expect_types("a branch's arguments", region.block.arg_types, ())


def _check_scf(op: Operation) -> None:
    match op:
        case scf.ForOp() | scf.ParallelOp():
            for value in [op.step] if isinstance(op, scf.ForOp) else op.step:
                step = _constant(value)
                is_large = step and UNSIGNED in op.attributes
                _require(
                    step is None or step > 0 or is_large, f"the step must be positive, not {step}"
                )
            if isinstance(op, scf.ForOp):
                expect_types("the results", op.result_types, op.iter_args.types)
        case scf.IfOp():
            _require(op.false_region.blocks or not op.results, "with results it needs an 'else'")
            for region in op.regions:
                if region.blocks:
                    _check_branch(region, tuple(op.result_types))
        case scf.ExecuteRegionOp() | scf.IndexSwitchOp():
            for region in op.regions:
                _check_branch(region, tuple(op.result_types))
        case scf.WhileOp():
            before, after = op.before_region, op.after_region
            passed = expect_terminator(before, scf.ConditionOp).operand_types[1:]
            yielded = expect_terminator(after, scf.YieldOp).operand_types
            expect_types("the first region's arguments", before.block.arg_types, op.operand_types)
            expect_types("the values of 'scf.condition'", passed, op.result_types)
            expect_types("the second region's arguments", after.block.arg_types, op.result_types)
            expect_types("the yielded values", yielded, op.operand_types)


def _check_memref(op: Operation) -> None:
    match op:
        case memref.LoadOp() | memref.StoreOp():
            type, count = memref_type(op.memref), len(op.indices)
            if (rank := type.get_num_dims()) != count:
                raise VerifyException(f"{type} takes {rank} subscripts, not {count}")
        case memref.AllocOp() | memref.AllocaOp():
            _require(not op.symbol_operands, "a buffer's layout cannot depend on operands")
            view_checks.check_allocated(memref_type(op.memref))
        case memref.DimOp():
            rank, index = memref_type(op.source).get_num_dims(), _constant(op.index)
            _require(
                rank and (index is None or 0 <= index < rank),
                f"a memref of rank {rank} has no such dimension",
            )
        case memref.GlobalOp():
            _check_global(op)
        case memref.CopyOp():
            view_checks.check_same_shape(memref_type(op.source), memref_type(op.destination))
        case memref.CastOp():
            view_checks.check_cast(memref_type(op.source), memref_type(op.dest))
        case memref.SubviewOp():
            view_checks.check_subview(op)
        case memref.ReinterpretCastOp():
            view_checks.check_reinterpret_cast(op)
        case memref.CollapseShapeOp() | memref.ExpandShapeOp():
            view_checks.check_regrouping(op)
        case memref.ReshapeOp():
            view_checks.check_reshape(op)
        case ExtractAlignedPointerAsIndexOp():
            memref_type(op.source)
        case TransposeOp():
            view_checks.check_transpose(op)
        case memref.ViewOp():
            view_checks.check_view(op)
        case memref.ExtractStridedMetaDataOp():
            view_checks.check_metadata(op)


def _check_global(op: memref.GlobalOp) -> None:
    _check_visibility(op)
    type, value = op.type, op.initial_value
    _require(DYNAMIC_INDEX not in type.get_shape(), "a global's sizes must be constant")
    _require(isinstance(type.layout, NoneAttr), "a global cannot have a layout")
    if isinstance(value, DenseIntOrFPElementsAttr):
        size = element_size(type.element_type)
        _require(
            (value.get_shape(), value.get_element_type()) == (type.get_shape(), type.element_type)
            and len(value.data.data) in (size, size * math.prod(type.get_shape())),
            f"data of type {value.type} does not fit {type}",
        )
