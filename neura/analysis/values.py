"""Where a value comes from."""

from collections.abc import Iterable

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from neura.dialects import neura, taskflow
from neura.dialects.scalars import buffer_type, constant_made_by, opcodes_of
from neura.isa.ops import OPS
from neura.isa.types import BufferType, Constant

_DESCRIBING = frozenset(
    (
        *("affine.apply", "affine.min", "affine.max", "arith.select", "memref.get_global"),
        *("memref.dim", "memref.rank", "neura.stride", "neura.offset", "memref.subview"),
        *("memref.cast", "memref.collapse_shape", "memref.expand_shape", "memref.reinterpret_cast"),
        *("memref.view", "memref.extract_aligned_pointer_as_index"),
    )
)


def through_kernel(value: SSAValue) -> SSAValue:
    """The value that was passed in, if `value` is one of a kernel's inputs."""
    if type(value) is BlockArgument:  # An `isinstance` that fails is slow on xDSL's classes.
        kernel = value.block.parent_op()
        if type(kernel) is neura.KernelOp and value.index < len(kernel.inputs):
            return kernel.inputs[value.index]
    return value


def through_task(value: SSAValue) -> SSAValue:
    """The value that was passed in, if `value` is an argument of a task's body."""
    if type(value) is BlockArgument:
        task = value.block.parent_op()
        if type(task) is taskflow.TaskOp:
            return task.operands[value.index]
    return value


def constant_of(value: SSAValue) -> Constant | None:
    """Sees through the arguments of kernels and tasks."""
    value = through_task(through_kernel(value))
    return constant_made_by(value.op) if type(value) is OpResult else None


def integer_of(value: SSAValue | int) -> int | None:
    if isinstance(value, int):
        return value
    constant = constant_of(value)
    return None if constant is None else constant.signed


def is_pure(op: Operation) -> bool:
    """Whether the op's results depend on its operands alone, and it changes nothing."""
    return op.name in _DESCRIBING or opcodes_of(op) is not None or constant_made_by(op) is not None


def is_speculatable(op: Operation) -> bool:
    """Whether the op is pure, and cannot fault where the program would not have run it."""
    if opcodes := opcodes_of(op):
        return not OPS[opcodes[0]].divides or bool(integer_of(op.operands[1]))
    if op.name in ("memref.cast", "memref.collapse_shape"):
        source, view = buffer_type(op.operands[0].type), buffer_type(op.results[0].type)
        if op.name == "memref.collapse_shape":
            return source == BufferType.row_major(source.element, source.shape)
        known, claimed = ((type.offset, *type.shape, *type.strides) for type in (source, view))
        return all(claim in (None, figure) for figure, claim in zip(known, claimed))
    if op.name == "memref.view":
        return False
    if op.name == "memref.dim":
        return constant_of(op.operands[1]) is not None
    if op.dialect_name() == "affine" and is_pure(op):
        return not any(word in str(op.properties["map"]) for word in ("div", "mod"))
    return is_pure(op)


def is_inside(value: SSAValue, op: Operation) -> bool:
    """Whether `value` is defined in one of the op's regions."""
    parent = value.owner.parent_op()
    while parent is not None and parent is not op:
        parent = parent.parent_op()
    return parent is op


def free_values(ops: Iterable[Operation]) -> list[SSAValue]:
    """The values that `ops` use but do not define, in order of first use."""
    defined: set[SSAValue] = set()
    used: dict[SSAValue, None] = {}
    for top in ops:
        for op in top.walk():
            used.update((value, None) for value in op.operands if value not in defined)
            defined.update(op.results)
            for region in op.regions:
                for block in region.blocks:
                    defined.update(block.args)
    return list(used)
