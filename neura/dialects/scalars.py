"""Between MLIR's types, constants and scalar ops and those of the operation table."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    bf16,
    f16,
    f32,
    f64,
)
from xdsl.ir import Attribute, Operation, SSAValue

from neura.dialects.elements import float_attribute, float_bits
from neura.isa.ops import FLOAT_PREDICATES, INTEGER_PREDICATES, OPS
from neura.isa.types import FRACTION_BITS, WIDTH, BufferType, Constant, Type, is_float

_OPCODES: dict[str, tuple[str, ...]] = {
    **{op.mlir: (op.name,) for op in OPS.values() if op.mlir},
    **{f"neura.{name}": (name,) for name in OPS},
    "arith.addui_extended": ("add", "carry"),
    "arith.mulsi_extended": ("mul", "mulh"),
    "arith.mului_extended": ("mul", "mulhu"),
}
_SCALAR_OPS = frozenset(
    (*_OPCODES, "arith.cmpi", "arith.cmpf", "arith.index_cast", "arith.index_castui")
)


def scalar_type(type: Attribute) -> str:
    if type.__class__ is IndexType:  # Much quicker than an `isinstance` that fails.
        return "index"
    if isinstance(type, IntegerType):
        return f"i{type.width.data}"
    assert type.name in FRACTION_BITS
    return type.name


_BUFFER_TYPES: dict[int, tuple[Attribute, BufferType]] = {}
"""By the attribute's identity, since to hash one takes as long as to convert it."""


def buffer_type(type: Attribute) -> BufferType:
    if (known := _BUFFER_TYPES.get(id(type))) is None:
        if len(_BUFFER_TYPES) > 1 << 12:
            _BUFFER_TYPES.clear()
        known = _BUFFER_TYPES[id(type)] = type, _convert_buffer_type(type)
    return known[1]


def _convert_buffer_type(type: Attribute) -> BufferType:
    assert isinstance(type, MemRefType)
    shape = tuple(None if size < 0 else size for size in type.get_shape())
    element = scalar_type(type.element_type)
    if isinstance(layout := type.layout, StridedLayoutAttr):
        offset = None if isinstance(layout.offset, NoneAttr) else layout.offset.data
        return BufferType(element, shape, tuple(layout.get_strides()), offset)
    return BufferType.row_major(element, shape)


def type_of(value: SSAValue) -> Type:
    return buffer_type(value.type) if is_memref(value) else scalar_type(value.type)


def is_memref(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType)


_MLIR_TYPES: dict[str, Attribute] = {
    **{f"i{bits}": IntegerType(bits) for bits in range(1, 65)},
    "index": IndexType(),
    "f16": f16,
    "bf16": bf16,
    "f32": f32,
    "f64": f64,
}


def mlir_type(type: str) -> Attribute:
    return _MLIR_TYPES[type]


def constant_made_by(op: object) -> Constant | None:
    if getattr(op, "name", None) != "arith.constant" or not isinstance(op, arith.ConstantOp):
        return None
    type = op.result.type
    if isinstance(op.value, FloatAttr):
        return Constant(scalar_type(type), float_bits(op.value.value.data, type))
    assert isinstance(op.value, IntegerAttr)
    return Constant.of(scalar_type(type), op.value.value.data)


def constant_op(constant: Constant) -> Operation:
    type = mlir_type(constant.type)
    if is_float(constant.type):
        return arith.ConstantOp(float_attribute(constant.word, type))
    assert isinstance(type, IntegerType | IndexType)
    op = arith.ConstantOp(IntegerAttr(constant.signed, type))
    suffix = "" if constant.type == "index" else f"_{constant.type}"
    flag = ("false", "true")[constant.word] if constant.type == "i1" else None
    op.result.name_hint = flag or f"c{constant.signed}{suffix}"
    return op


def opcodes_of(op: Operation) -> tuple[str, ...] | None:
    """For a scalar op, the entry of the table that gives each result from the op's operands."""
    if op.name not in _SCALAR_OPS:
        return None
    if isinstance(op, arith.CmpiOp):
        return (f"icmp_{INTEGER_PREDICATES[op.predicate.value.data]}",)
    if isinstance(op, arith.CmpfOp):
        return (f"fcmp_{FLOAT_PREDICATES[op.predicate.value.data]}",)
    if op.name in ("arith.index_cast", "arith.index_castui"):
        before, after = (WIDTH[scalar_type(v.type)] for v in (op.operands[0], op.results[0]))
        extend = "zext" if op.name == "arith.index_castui" else "sext"
        return ("mov" if before == after else "trunc" if after < before else extend,)
    found = _OPCODES.get(op.name)
    return None if found is None or is_memref(op.results[0]) else found
