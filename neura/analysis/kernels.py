"""The parts of hyperblocks and kernels, in our form and in the forms that the C++ Neura prints."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue

from neura.analysis.loops import Bounds, body_of, holds_loop, inits_of, innermost_loops, is_for
from neura.dialects import neura, taskflow
from neura.dialects.scalars import constant_made_by
from neura.dialects.writer import body_ops, yielded


@dataclass(frozen=True, slots=True)
class Nest:
    """A loop nest that pipelines as one loop: `ops` run for each point of `levels`.

    It may also be a while loop, which is `scope` and has no levels. Each of `carried` is a value in
    `ops`, its first value and its next.
    """

    scope: Operation
    levels: Sequence[tuple[SSAValue, Bounds]]
    ops: Sequence[Operation]
    carried: Sequence[tuple[SSAValue, SSAValue, SSAValue]]


def chain_of(op: taskflow.HyperblockOp | neura.KernelOp) -> list[taskflow.CounterOp]:
    """The counters that drive `op`, outermost first: the chain that ends just before it."""
    last = op.prev_op
    while last is not None and not isinstance(last, taskflow.CounterOp):
        if last.regions and not (isinstance(op, taskflow.HyperblockOp) and op.indices):
            return []
        last = last.prev_op
    if isinstance(op, taskflow.HyperblockOp) and op.indices:
        named = [index.owner for index in op.indices]
        if any(counter not in _ancestry(last) for counter in named):
            return max(map(_ancestry, named), key=len)
    return _ancestry(last)


def _ancestry(counter: object) -> list[taskflow.CounterOp]:
    chain: list[taskflow.CounterOp] = []
    while isinstance(counter, taskflow.CounterOp):
        chain.insert(0, counter)
        counter = counter.operands[0].owner if len(counter.operands) in (1, 4) else None
    return chain


def counters_in(kernel: neura.KernelOp) -> list[neura.CounterOp]:
    return [op for op in kernel.body.block.ops if isinstance(op, neura.CounterOp)]


def counter_id(counter: Operation) -> int | None:
    found = counter.get_attr_or_prop("counter_id")
    return found.value.data if isinstance(found, IntegerAttr) else None


def is_dataflow(kernel: neura.KernelOp) -> bool:
    return "dataflow" in kernel.attributes


def nest_of_loop(loop: Operation) -> Nest:
    """For an scf.for or an scf.while."""
    if not isinstance(loop, scf.ForOp):
        return Nest(loop, (), (), ())
    block = body_of(loop)
    carried = list(zip(block.args[1:], inits_of(loop), yielded(block)))
    return Nest(loop, [(block.args[0], (loop.lb, loop.ub, loop.step))], body_ops(block), carried)


def lone_loop(op: taskflow.HyperblockOp | neura.KernelOp) -> Operation | None:
    """The innermost loop that `op` wraps, if it holds just that and constants, and yields it."""
    block = op.body.block
    ops = [inner for inner in body_ops(block) if constant_made_by(inner) is None]
    if len(ops) != 1 or innermost_loops(ops[0]) != ops or chain_of(op):
        return None
    loop = ops[0]
    plain = isinstance(loop, scf.WhileOp) or (isinstance(loop, scf.ForOp) and is_for(loop))
    return loop if plain and tuple(yielded(block)) == tuple(loop.results) else None


def nest_of(op: taskflow.HyperblockOp | neura.KernelOp, counters: bool) -> Nest | None:
    """None unless `op` has the form that we give it on an array with or without `counters`."""
    if loop := lone_loop(op):
        return None if counters and is_for(loop) else nest_of_loop(loop)
    block, chain = op.body.block, chain_of(op)
    ops = [inner for inner in body_ops(block) if not isinstance(inner, neura.CounterOp)]
    levels: list[tuple[SSAValue, Bounds]]
    if isinstance(op, taskflow.HyperblockOp):
        inits = op.iter_args
        levels = [(index, counter.bounds) for index, counter in zip(block.args, chain)]
        complete = list(op.indices) == [counter.index for counter in chain]
    else:
        inits = op.iter_args_init
        levels = [(counter.index, counter.bounds) for counter in counters_in(op)]
        complete = list(map(counter_id, counters_in(op))) == list(map(counter_id, chain))
    following = yielded(block)[: len(inits)]
    if not (counters and chain and complete) or any(map(holds_loop, ops)):
        return None
    if tuple(yielded(block)) != (*following, *following):
        return None
    carried = list(zip(block.args[len(block.args) - len(inits) :], inits, following))
    return Nest(op, levels, ops, carried)
