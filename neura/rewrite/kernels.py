"""Turns the hyperblocks of a task into kernels."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue

from neura.analysis.independence import hand_on
from neura.analysis.kernels import chain_of, is_dataflow, nest_of
from neura.analysis.loops import Bounds
from neura.analysis.placement import fabric_for
from neura.analysis.values import free_values
from neura.arch.model import Architecture
from neura.dataflow.ir import counter_attributes
from neura.dataflow.limits import obeyed
from neura.dialects import neura, taskflow
from neura.dialects.scalars import constant_made_by
from neura.dialects.writer import Values, Writer, body_ops, mapped, replace, yielded
from neura.mapper.memo import MappingMemo
from neura.rewrite.dead_code import remove_dead_code
from neura.rewrite.dissolve import dissolve_all
from neura.rewrite.hyperblocks import form_hyperblocks


def _is_foreign(op: Operation, arch: Architecture) -> bool:
    if isinstance(op, neura.KernelOp) and is_dataflow(op):
        return False
    if not isinstance(op, taskflow.HyperblockOp | neura.KernelOp):
        return False
    nest = nest_of(op, fabric_for(op, arch).support_counter)
    return nest is None or len(nest.levels) > (obeyed(arch).counter_depth or len(nest.levels))


def reform(task: taskflow.TaskOp, arch: Architecture, mappings: MappingMemo) -> bool:
    """Forms the task's hyperblocks anew unless all are as we form them. Returns whether it did."""
    if foreign := any(_is_foreign(op, arch) for op in task.walk()):
        dissolve_all(task)
        form_hyperblocks(task, arch, mappings)
    return foreign


def form_kernels(task: taskflow.TaskOp, arch: Architecture, names: Iterator[str]) -> None:
    ids = 0
    for op in [op for op in task.walk() if isinstance(op, taskflow.HyperblockOp)]:
        chain = chain_of(op)
        for level, counter in enumerate(chain):
            counter.attributes.update(counter_attributes(level, len(chain), ids))
        ids += len(chain)
        name = StringAttr(next(names))
        _to_kernel(op, chain, {} if chain else {"kernel_name": name})
    remove_dead_code(task)


def _to_kernel(
    op: taskflow.HyperblockOp, chain: Sequence[taskflow.CounterOp], attributes: dict[str, Attribute]
) -> None:
    block, w = op.body.block, Writer.before(op)
    bounds = [x for counter in chain for x in counter.bounds if isinstance(x, SSAValue)]
    used = dict.fromkeys([*bounds, *(x for x in free_values(block.ops) if x not in block.args)])
    inputs = [value for value in used if constant_made_by(value.owner) is None]
    inner = w.inside(value.type for value in (*inputs, *op.iter_args))
    values: Values = dict(zip([*inputs, *block.args[len(chain) :]], inner.block.args))
    inner.copy(
        [x.owner for x in used if x not in values and isinstance(x.owner, Operation)], values
    )
    for index, counter in zip(block.args, chain):
        start, end, step = (x if isinstance(x, int) else values[x] for x in counter.bounds)
        twin: Bounds = (start, end, step)
        named = {key: counter.attributes[key] for key in ("counter_id", "counter_type")}
        values[index] = inner.add(neura.CounterOp(twin, named)).index
        hand_on(counter, values[index].owner)
    inner.copy(body_ops(block), values)
    given = mapped(values, yielded(block))
    inner.add(neura.YieldOp(given[: len(op.iter_args)], given[len(op.iter_args) :]))
    kernel = neura.KernelOp(inputs, op.iter_args, op.result_types, Region(inner.block), attributes)
    replace(op, w.add(kernel).results)
