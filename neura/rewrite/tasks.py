"""Makes tasks of code, and writes the task graph's order into the IR."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, SymbolRefAttr
from xdsl.ir import Block, Region, SSAValue

from neura.analysis.memory import Root, may_overlap, origin, root_of, touched, written_roots
from neura.analysis.task_graph import TaskGraph, effects_of
from neura.analysis.values import free_values
from neura.dialects.scalars import is_memref
from neura.dialects.taskflow import TaskOp, YieldOp
from neura.dialects.writer import Values, Writer, mapped


def top_level_tasks(function: func.FuncOp) -> list[TaskOp]:
    return [op for op in function.body.block.ops if isinstance(op, TaskOp)]


def outline(
    name: str,
    block: Block,
    results: Sequence[SSAValue],
    writer: Writer,
    stands_for: Sequence[TaskOp] = (),
) -> TaskOp:
    """Adds a task whose body is `block`, a new one whose ops still use the values around it.

    If it `stands_for` other tasks, it reads and writes the buffers that they do. It does not come
    to read one by transferring it in, or cease to use one by working on a resident copy.
    """
    ops, end = list(block.ops), YieldOp((), results)
    block.add_op(end)
    used = free_values(block.ops)
    inner = [inner for op in ops for inner in op.walk()]
    read = {root_of(buffer) for op in inner for buffer, writes in touched(op) if not writes}
    written = written_roots(ops)
    if effects := list(map(effects_of, stands_for)):
        read = (read & {None}).union(*(roots for roots, _ in effects))
        written = written.union(*(roots for _, roots in effects))
        reached = set(map(root_of, filter(is_memref, used)))
        given = (buffer for task in stands_for for buffer in task.inputs if is_memref(buffer))
        used += dict.fromkeys(buffer for buffer in given if root_of(buffer) not in reached)

    def is_among(buffer: SSAValue, roots: set[Root]) -> bool:
        return any(may_overlap(root_of(buffer), root) for root in roots)

    buffers = list(filter(is_memref, used))
    writes = [buffer for buffer in buffers if is_among(buffer, written)]
    reads = [buffer for buffer in buffers if buffer not in writes or is_among(buffer, read)]
    values = [value for value in used if not is_memref(value)]
    inside: Values = {
        value: block.insert_arg(value.type, position)
        for position, value in enumerate([*reads, *writes, *values])
    }
    block.erase_op(end)
    for op in inner:
        if any(operand in inside for operand in op.operands):
            op.operands = mapped(inside, op.operands)
    Writer(block, writer.origin).add(YieldOp(mapped(inside, writes), mapped(inside, results)))
    originals = list(map(origin, reads)), list(map(origin, writes))
    types = [result.type for result in results]
    task = TaskOp(name, reads, writes, values, *originals, types, Region(block))
    for result in task.write_outputs:
        result.name_hint = "write_outputs"
    for value in task.value_outputs:
        value.name_hint = "value_outputs"
    return writer.add(task)


def disconnect(function: func.FuncOp) -> None:
    """Has every op use the buffers themselves, not tasks' results, so that tasks can be redone."""
    for task in top_level_tasks(function):
        for result, buffer in zip(task.write_outputs, task.write_memrefs):
            result.replace_all_uses_with(buffer)


def connect(function: func.FuncOp) -> None:
    """The inverse of `disconnect`.

    A written buffer goes by its last writer's result from there on, and `after` names the tasks
    that a task must follow though it uses none of their results.
    """
    graph, latest = TaskGraph(function), Values()
    for op in function.body.block.ops:
        if not isinstance(op, TaskOp):
            for inner in op.walk():
                inner.operands = mapped(latest, inner.operands)
            continue
        written = list(op.write_memrefs)
        for position, operand in enumerate(op.inputs):
            op.operands[position] = latest.get(operand, operand)
        latest.update(zip(written, op.write_outputs))
        shown = {operand.owner for operand in op.operands}
        hidden = [task.task_name for task in graph.tasks_before(op) if task not in shown]
        op.after = ArrayAttr(map(SymbolRefAttr, hidden)) if hidden else None
