"""Gives each operation one form, whichever of its spellings the text used.

`respell` runs before the verifier, so it may assume little.
"""

import math
from collections.abc import Mapping

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import (
    DenseResourceAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    TensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from neura.dialects import neura
from neura.dialects.counted import BOUND_NAMES, Counter
from neura.dialects.dense import dense_from_bytes, hex_bytes, widened
from neura.dialects.elements import bit_width
from neura.dialects.location import error_at
from neura.dialects.marks import WEIGHTS
from neura.frontend.refusals import type_refusal
from neura.frontend.weights import Weights

_COUNTER_ATTRIBUTES = {"counter_hierarchy": "counter_type"} | {
    f"{name}_value": name for name in BOUND_NAMES
}


def respell(module: ModuleOp, resources: Mapping[str, str], weights: Weights) -> None:
    """`resources` are the blobs in the text, and `weights` those that came beside it."""
    _unwrap(module)
    ops = list(module.walk())
    used = {op.properties.get("name") for op in ops if isinstance(op, memref.GetGlobalOp)}
    for op in ops:
        match op:
            case Counter():
                _respell_counter(op)
            case neura.KernelOp():
                _properties_to_attributes(op, keep="operandSegmentSizes")
                op.attributes.pop("dataflow_mode", None)
            case arith.ExtFOp() | arith.TruncFOp():
                _drop_cast_flags(op)
            case memref.GlobalOp():
                _respell_global(op, resources, weights, used)


def _unwrap(module: ModuleOp) -> None:
    """Take the contents of a module that is alone in another."""
    while len(module.body.blocks) == 1:
        inner = module.body.block.first_op
        if not isinstance(inner, ModuleOp) or inner.next_op or len(inner.body.blocks) != 1:
            return
        if inner.body.block.args or inner.results:
            return
        Rewriter.inline_block(inner.body.block, InsertPoint.before(inner))
        Rewriter.erase_op(inner)


def _properties_to_attributes(op: Operation, keep: str = "") -> None:
    for name in [name for name in op.properties if name != keep]:
        op.attributes[name] = op.properties.pop(name)


def _respell_counter(op: Counter) -> None:
    _properties_to_attributes(op)
    op.attributes.pop("operandSegmentSizes", None)
    op.attributes.pop("counter_dynamism", None)
    for other, ours in _COUNTER_ATTRIBUTES.items():
        if other in op.attributes:
            op.attributes[ours] = op.attributes.pop(other)
    constants = {
        name: bound.value.data
        for name in BOUND_NAMES
        if isinstance(bound := op.attributes.get(name), IntegerAttr)
    }
    if isinstance(op, neura.CounterOp) and op.operands and len(op.operands) + len(constants) == 3:
        # Some bounds are folded and some are not.
        given = iter(op.operands)
        operands: list[SSAValue] = []
        for name in BOUND_NAMES:
            if name not in constants:
                operands.append(next(given))
                continue
            del op.attributes[name]
            constant = arith.ConstantOp(IntegerAttr(constants[name], IndexType()))
            constant.location = op.location
            Rewriter.insert_op(constant, InsertPoint.before(op))
            operands.append(constant.result)
        op.operands = operands


def _drop_cast_flags(op: Operation) -> None:
    op.properties.pop("fastmath", None)
    mode = op.properties.pop("roundingmode", None)
    if mode is not None and not (isinstance(mode, IntegerAttr) and mode.value.data == 0):
        raise error_at(op, "floats round only to nearest, ties to even", "remove the rounding mode")


def _respell_global(
    op: memref.GlobalOp, resources: Mapping[str, str], weights: Weights, used: set[Attribute | None]
) -> None:
    op.properties.setdefault("sym_visibility", StringAttr("public"))
    name, value = op.properties.get("sym_name"), op.properties.get("initial_value")
    if value is None and isinstance(name, StringAttr) and not op.results:
        if SymbolRefAttr(name) in used:
            raise error_at(
                op,
                f"the global @{name.data} is declared but not defined",
                "give it '= dense<...>' or '= uninitialized'",
            )
        Rewriter.erase_op(op)
    elif isinstance(value, DenseResourceAttr):
        op.properties["initial_value"] = _resource_contents(op, value, resources, weights)


def _resource_contents(
    op: Operation, resource: DenseResourceAttr, resources: Mapping[str, str], weights: Weights
) -> Attribute:
    name, type = resource.resource_handle.data, resource.type
    if not isinstance(type, TensorType):
        return resource
    element, shape = type.element_type, type.get_shape()
    if refusal := type_refusal(MemRefType(element, shape)):
        raise error_at(op, *refusal)
    if name not in resources and name not in weights:
        raise error_at(
            op,
            f"the data of the resource '{name}' is not in the file",
            "write the IR with neura-opt -o, which puts the weights beside it"
            if WEIGHTS in op.attributes
            else "print the module again without eliding large attributes or resources",
        )
    fix = "export the module again"
    try:
        # A blob starts with its alignment.
        data = hex_bytes(resources[name])[4:] if name in resources else weights[name]
    except ValueError as error:
        raise error_at(op, f"the resource '{name}' is damaged: {error}", fix) from None
    if len(data) != (wanted := math.prod(shape) * ((bit_width(element) + 7) // 8)):
        raise error_at(op, f"the resource '{name}' has {len(data)} bytes, not {wanted}", fix)
    return dense_from_bytes(widened(data, element), type, element)


def fold_counter_bounds(module: ModuleOp) -> None:
    """Turn `from %c0 to %c8 step %c1` into attributes, and remove the constants it leaves dead."""
    for op in [op for op in module.walk() if isinstance(op, Counter) and op.is_dynamic]:
        bounds = op.operands[-3:]
        constants = [b.owner for b in bounds if isinstance(b.owner, arith.ConstantOp)]
        if len(constants) != 3:
            continue
        op.attributes.update(zip(BOUND_NAMES, (constant.value for constant in constants)))
        op.operands = op.operands[:-3]
        if isinstance(step := op.bounds[2], int) and step <= 0:
            raise error_at(op, f"a counter's step must be positive, not {step}", "count upwards")
        for constant in dict.fromkeys(constants):
            if not constant.result.uses:
                Rewriter.erase_op(constant)
