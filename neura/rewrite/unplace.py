"""Turns local buffers and transfers into allocations and loops, and forgets where code runs."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from neura.dialects.system import LocalOp, OnOp, Transfer, TransferInOp
from neura.dialects.writer import Writer, erase, move_body, replace


def unplace(parent: Operation) -> None:
    for op in list(parent.walk(region_first=True)):
        if isinstance(op, OnOp):
            replace(op, move_body(op.body.block, (), Writer.before(op)))
        elif isinstance(op, LocalOp):
            replace(op, Writer.before(op).add(memref.AllocOp([], [], op.result.type)).results)
        elif isinstance(op, Transfer):
            _copy(op, Writer.before(op), [])
            erase(op)


def _copy(op: Transfer, w: Writer, indices: list[SSAValue]) -> Sequence[SSAValue]:
    if (dimension := len(indices)) < len(op.starts):
        start = op.starts[dimension]
        first = w.op("max", w.op("sub", 0, start), 0)
        end = w.op("min", op.sizes[dimension], w.op("sub", w.size(op.home, dimension), start))
        w.loop((first, end, 1), (), lambda inner, index, _: _copy(op, inner, [*indices, index]))
        return ()
    at_home = [w.op("add", start, index) for start, index in zip(op.starts, indices)]
    if isinstance(op, TransferInOp):
        w.store(w.load(op.home, at_home), op.local, indices)
    else:
        w.store(w.load(op.local, indices), op.home, at_home)
    return ()
