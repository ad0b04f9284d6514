"""Why an operation or a type is refused, and what to do about it."""

import math
from collections.abc import Iterable
from difflib import get_close_matches

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    ComplexType,
    IntegerType,
    MemRefType,
    NoneAttr,
    Signedness,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute

from neura.dialects.elements import element_size, is_scalar
from neura.dialects.linalg_structured import BUFFERIZE
from neura.frontend.limits import MAX_BUFFER_BYTES, MAX_RANK

Refusal = tuple[str, str]
"""The cause and the way out."""

_VECTORS = "give the program from before vectorization (mlir-opt --affine-super-vectorize)"
_COMPLEX = "lower with mlir-opt --convert-complex-to-standard, and keep the two parts as floats"
_TOO_LOW = "give the program from before it was lowered to LLVM, in affine, scf and memref"
_BEFORE_NEURA = "give the program from before the C++ Neura lowered it, in arith and memref"
_SCALING = "keep the values and the scale in f32 or f64, and multiply or divide by the scale"
_PACKING = "write it with 'memref.expand_shape' and 'linalg.transpose'"
BRANCHES = "turn branches into structured control flow with mlir-opt --lift-cf-to-scf"
BEFORE_DATAFLOW = "give the IR from before the kernel was lowered to predicated dataflow"

_CPP_NEURA_OPS = (
    *("alloca", "br", "cast", "cond_br", "ctrl_mov", "data_mov", "extract_predicate"),
    *("false_steer", "fcmp", "fused_op", "grant_always", "grant_once", "grant_predicate", "icmp"),
    *("invariant", "loop_control", "memset", "merge", "mul_add", "not", "phi", "phi_start"),
    *("reserve", "return", "return_value", "return_void", "true_steer"),
    *("vadd", "vector.reduce.add", "vfadd", "vfmul", "vmul"),
)
"""The operations of the C++ Neura's dialect that ours lacks, but for `constant`."""

_WAYS_OUT = {
    **dict.fromkeys((f"neura.{name}" for name in _CPP_NEURA_OPS), _BEFORE_NEURA),
    "neura.constant": f"write 'arith.constant', or {_BEFORE_NEURA}",
    "taskflow.channel": "pass the one task's result to the other, as an operand",
    "affine.dma_start": "use 'memref.copy'",
    "affine.dma_wait": "use 'memref.copy'",
    "affine.vector_load": _VECTORS,
    "affine.vector_store": _VECTORS,
    "arith.scaling_extf": _SCALING,
    "arith.scaling_truncf": _SCALING,
    "bufferization.dealloc": "lower it with mlir-opt --bufferization-lower-deallocations",
    "builtin.unrealized_conversion_cast": "remove it with mlir-opt --reconcile-unrealized-casts",
    "func.call_indirect": "call the function by name",
    "func.constant": "call the function by name",
    "linalg.fill_rng_2d": "rewrite it with mlir-opt --linalg-generalize-named-ops",
    **dict.fromkeys(
        ("llvm.call", "llvm.func", "llvm.mlir.addressof", "llvm.mlir.global", "vector.print"),
        "keep printing and library calls to functions that the entry does not reach",
    ),
    "linalg.pack": _PACKING,
    "linalg.unpack": _PACKING,
    "linalg.softmax": "write it with 'linalg.reduce' and 'linalg.generic'",
    **dict.fromkeys(
        (f"linalg.winograd_{part}_transform" for part in ("filter", "input", "output")),
        "give the convolution from before its Winograd transform",
    ),
    "memref.dma_start": "use 'memref.copy'",
    "memref.dma_wait": "use 'memref.copy'",
    "memref.tensor_store": BUFFERIZE,
    "ub.unreachable": "use a 'cf.assert' of false, and end the block as usual",
    "bufferization": BUFFERIZE,
    "cf": BRANCHES,
    "complex": _COMPLEX,
    "llvm": _TOO_LOW,
    "polygeist": "remove it with polygeist-opt --canonicalize-polygeist, or avoid pointer casts",
    "stablehlo": f"lower it with stablehlo-opt --stablehlo-legalize-to-linalg, then {BUFFERIZE}",
    "tensor": BUFFERIZE,
    "tosa": f"lower it with mlir-opt --tosa-to-linalg-pipeline, then {BUFFERIZE}",
    "vector": _VECTORS,
}


def op_refusal(name: str, known: Iterable[str]) -> Refusal:
    """Why there is no operation called `name`."""
    if fix := _WAYS_OUT.get(name) or _WAYS_OUT.get(name.partition(".")[0]):
        return f"'{name}' is not supported", fix
    names = sorted(known)
    name = name[:80]
    near = [other for other in names if other.partition(".")[2] == name]
    near = near or get_close_matches(name, names, n=1)
    fix = "Neura reads func, affine, scf, linalg, arith, math, index, memref, taskflow and neura"
    return f"unknown operation '{name}'", f"did you mean '{near[0]}'?" if near else fix


def type_refusal(type: Attribute) -> Refusal | None:
    """Why no value may have this type, if that is so."""
    if is_scalar(type):
        return None
    if isinstance(type, MemRefType):
        return _memref_refusal(type)
    fix = "use i1 to i64, index, f16, bf16, f32, f64 or a memref of them"
    match type:
        case TensorType() | UnrankedTensorType():
            fix = BUFFERIZE
        case VectorType():
            fix = _VECTORS
        case ComplexType():
            fix = _COMPLEX
        case UnrankedMemRefType():
            fix = "give the memref a rank; its sizes may be '?'"
        case IntegerType() if type.signedness.data is not Signedness.SIGNLESS:
            fix = f"use i{type.width.data}: the operations say whether a value is signed"
        case IntegerType():
            fix = "use 1 to 64 bits; mlir-opt --arith-emulate-wide-int splits wider integers"
        case _ if isinstance(type, AnyFloat):
            fix = "use f16, bf16, f32 or f64"
        case _ if str(type).startswith("!neura.data"):
            fix = BEFORE_DATAFLOW
        case _ if str(type).startswith("!llvm"):
            fix = _TOO_LOW
    return f"the type {type} is not supported", fix


def _memref_refusal(type: MemRefType) -> Refusal | None:
    shape = type.get_shape()
    if len(shape) > MAX_RANK:
        return f"a memref of rank {len(shape)} is past the limit of {MAX_RANK}", "merge dimensions"
    if isinstance(type.element_type, MemRefType):
        return "memrefs of memrefs are not supported", "use one memref of a higher rank"
    if refusal := type_refusal(type.element_type):
        return refusal
    if isinstance(type.layout, StridedLayoutAttr):
        figures = [*type.layout.get_strides(), type.layout.get_offset()]
        if len(figures) != len(shape) + 1:
            return f"{type} does not have one stride for each dimension", "correct the layout"
        if any(abs(figure or 0) >= 2**63 for figure in figures):
            return "a stride or an offset does not fit in 64 bits", "correct the layout"
    elif not isinstance(type.layout, NoneAttr):
        return f"the layout of {type} is not strided", "remove it with mlir-opt --normalize-memrefs"
    elements = math.prod(size for size in shape if size not in (0, DYNAMIC_INDEX))
    if elements * element_size(type.element_type) > MAX_BUFFER_BYTES:
        return (
            f"{type} is larger than the limit of {MAX_BUFFER_BYTES >> 30} GiB",
            "use a smaller problem size",
        )
    return None
