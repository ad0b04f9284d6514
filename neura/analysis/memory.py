"""Which memory an op reads and writes. Distinct arguments and allocations do not overlap."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from xdsl.dialects import func, memref
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator

from neura.analysis.independence import Iteration, IterationReader
from neura.analysis.linear import Linear, Linearizer
from neura.analysis.values import is_pure, through_kernel
from neura.dialects import affine, taskflow
from neura.dialects.cf import AssertOp
from neura.dialects.dataflow import DataflowOp
from neura.dialects.scalars import buffer_type, is_memref
from neura.dialects.system import Transfer, TransferOutOp
from neura.isa.ops import ENTRIES

VIEWS = frozenset(
    f"memref.{name}"
    for name in (
        *("subview", "cast", "collapse_shape", "expand_shape"),
        *("reshape", "reinterpret_cast", "view"),
    )
)
ALLOCATIONS = ("memref.alloc", "memref.alloca", "neura.local")

Root = SSAValue | str | None
"""An argument or allocation, the name of a global, or None if it could be any."""


def origin(buffer: SSAValue) -> SSAValue:
    """The memref itself, under the name that it had before tasks and kernels passed it on."""
    while not _is_argument(buffer):
        buffer = through_kernel(buffer)
        task = buffer.op if type(buffer) is OpResult else buffer.owner.parent_op()
        if type(task) is not taskflow.TaskOp:
            return buffer
        assert isinstance(buffer, OpResult | BlockArgument)
        position = buffer.index
        if isinstance(buffer, OpResult):
            if position >= len(task.write_memrefs):
                return buffer
            position += len(task.read_memrefs)
        # The originals save walking back along a chain of tasks.
        originals = [*task.original_read_memrefs, *task.original_write_memrefs]
        complete = len(originals) == len(task.read_memrefs) + len(task.write_memrefs)
        buffer = (originals if complete and position < len(originals) else task.operands)[position]
    return buffer


def _is_argument(buffer: SSAValue) -> bool:
    """Of a function. It is asked very often, and `isinstance` is slow on xDSL's classes."""
    return type(buffer) is BlockArgument and type(buffer.block.parent_op()) is func.FuncOp


def root_of(buffer: SSAValue) -> Root:
    if _is_argument(buffer := origin(buffer)):
        return buffer
    while isinstance(buffer, OpResult) and buffer.op.name in VIEWS:
        buffer = origin(buffer.op.operands[0])
    if isinstance(buffer.owner, memref.GetGlobalOp):
        return str(buffer.owner.name_.string_value())
    if isinstance(buffer, OpResult):
        return buffer if buffer.op.name in ALLOCATIONS else None
    return buffer if _is_argument(buffer) else None


def may_overlap(a: Root, b: Root) -> bool:
    return a is None or b is None or a == b


def has_distinct_elements(buffer: SSAValue) -> bool:
    """Whether different subscripts always name different elements."""
    while True:
        buffer = origin(buffer)
        type = buffer_type(buffer.type)
        source = buffer.op if isinstance(buffer, OpResult) and buffer.op.name in VIEWS else None
        if None not in type.strides and None not in type.shape[1:]:
            span = 0
            sizes = [1 << 32 if size is None else size for size in type.shape]
            for stride, size in sorted(zip((abs(s or 0) for s in type.strides), sizes)):
                if size > 1 and stride <= span:
                    return False
                span += stride * max(size - 1, 0)
            return True
        if source is None:
            return root_of(buffer) is not None and 0 not in type.strides
        stepped = isinstance(source, memref.SubviewOp) and (
            source.strides or 0 in source.static_strides.get_values()
        )
        if stepped or source.name == "memref.reinterpret_cast":
            return False
        buffer = source.operands[0]


@dataclass(frozen=True, eq=False, slots=True)
class Access:
    """A read or a write of a buffer by an op. `subscripts` is None if it may touch any element."""

    op: Operation
    buffer: SSAValue
    root: Root
    writes: bool
    subscripts: tuple[Linear, ...] | None
    iterations: tuple[Iteration, ...] = field(default=(), kw_only=True)


def touched(op: Operation) -> Iterator[tuple[SSAValue, bool]]:
    """The memrefs that the op itself reads or writes, each with whether it writes."""
    if op.name in ("memref.load", "affine.load"):
        yield op.operands[0], False
    elif op.name.startswith("arith."):
        return
    elif op.name == "memref.reshape":
        yield op.operands[1], False
    elif isinstance(op, DataflowOp):
        if (entry := ENTRIES[op.opcode]).accesses:
            yield op.operands[1 if entry.stores else 0], entry.stores
    elif isinstance(op, Transfer):
        yield op.home, isinstance(op, TransferOutOp)
        yield op.local, not isinstance(op, TransferOutOp)
    elif not op.regions and not is_pure(op) and not op.has_trait(IsTerminator):
        for operand in filter(is_memref, op.operands):
            if op.name not in ("memref.store", "affine.store"):
                yield operand, False
            yield operand, True


def holds_assertion(op: Operation) -> bool:
    """Whether `op` is a `cf.assert` or has one inside.

    An assertion may be all that keeps a later access in bounds, so no access may pass one. Whatever
    reorders code takes it for a write that could be to any memory.
    """
    return any(isinstance(inner, AssertOp) for inner in op.walk())


def accesses_in(ops: Iterable[Operation], sums: Linearizer) -> list[Access]:
    """In program order."""
    found, marks = [], IterationReader(sums.of)
    source_of = cache(lambda buffer: (origin(buffer), root_of(buffer)))
    for op in (op for top in ops for op in top.walk()):
        subscripts = None
        if isinstance(op, affine.LoadOp | affine.StoreOp):
            subscripts = tuple(sums.results(op.map.data, op.indices))
        elif isinstance(op, memref.LoadOp | memref.StoreOp):
            subscripts = tuple(map(sums.of, op.indices))
        for buffer, writes in touched(op):
            buffer, root = source_of(buffer)
            at = marks.of(op, buffer)
            found.append(Access(op, buffer, root, writes, subscripts, iterations=at))
    return found


def written_roots(ops: Iterable[Operation]) -> set[Root]:
    found: set[Root] = set()
    buffers: set[SSAValue] = set()
    for op in (op for top in ops for op in top.walk()):
        buffers.update(buffer for buffer, writes in touched(op) if writes)
        if isinstance(op, func.CallOp):
            found.add(None)
    return found.union(map(root_of, buffers))


def overlaps(buffer: SSAValue, roots: set[Root]) -> bool:
    """Whether the buffer may share memory with any of `roots`."""
    root = root_of(buffer)
    return bool(roots) if root is None else root in roots or None in roots
