"""Turns tasks, hyperblocks and kernels, at any stage, back into plain loops."""

from collections.abc import Callable, Sequence

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, IndexType, MemRefType
from xdsl.ir import Operation, OpResult, Region, SSAValue

from neura.analysis.kernels import chain_of, counter_id, counters_in, is_dataflow
from neura.analysis.loops import Bounds
from neura.analysis.placement import local_of
from neura.analysis.values import is_inside, is_pure
from neura.dialects import neura, taskflow
from neura.dialects.dataflow import BY_OPCODE, DataflowOp, DeclaredOp
from neura.dialects.location import error_at
from neura.dialects.scalars import buffer_type, mlir_type, scalar_type
from neura.dialects.writer import Writer, erase, move_body, replace, yielded
from neura.isa.fused import carry_out
from neura.isa.support import subscript_type
from neura.isa.types import WIDTH, lanes_of

_Body = Callable[[Writer, list[SSAValue], Sequence[SSAValue]], Sequence[SSAValue]]


def dissolve_all(parent: Operation) -> None:
    """Dissolves every task, hyperblock and kernel inside `parent`."""
    found = [op for op in parent.walk(region_first=True) if op is not parent]
    chains = {
        op: chain_of(op) for op in found if isinstance(op, taskflow.HyperblockOp | neura.KernelOp)
    }
    for op in found:
        if isinstance(op, taskflow.HyperblockOp | neura.KernelOp):
            _dissolve(op, chains[op])
        elif isinstance(op, taskflow.TaskOp):
            dissolve_task(op)
    _drop([op for op in found if isinstance(op, taskflow.CounterOp)])


def dissolve_task(task: taskflow.TaskOp) -> None:
    """Puts the task's body in its place."""
    replace(task, move_body(task.body.block, task.inputs, Writer.before(task)))


def dissolve(op: taskflow.HyperblockOp | neura.KernelOp) -> list[SSAValue]:
    """Dissolves one hyperblock or kernel, with its counters. Gives what stands for its results."""
    chain = chain_of(op)
    results = _dissolve(op, chain)
    _drop(chain)
    return results


def _drop(counters: Sequence[taskflow.CounterOp]) -> None:
    for counter in reversed(counters):
        if counter.index.uses:
            raise error_at(
                counter, "a counter is used outside of its hyperblock", "move the use in"
            )
        erase(counter)


def _dissolve(
    op: taskflow.HyperblockOp | neura.KernelOp, chain: list[taskflow.CounterOp]
) -> list[SSAValue]:
    block, w = op.body.block, Writer.before(op)
    levels = [counter.bounds for counter in chain]
    indices: dict[SSAValue, int]
    if isinstance(op, taskflow.HyperblockOp):
        inits = list(op.iter_args)
        counters: list[SSAValue] = [counter.index for counter in chain]
        if any(index not in counters for index in op.indices):
            raise error_at(
                op, "the hyperblock's indices are not one chain of counters", "nest them"
            )
        indices = {arg: counters.index(index) for arg, index in zip(block.args, op.indices)}
    else:
        inits = list(op.iter_args_init)
        for argument, value in zip(block.args, op.inputs):
            argument.replace_all_uses_with(value)
        levels, indices = _kernel_levels(op, chain)
    fixed = list(block.args[: len(block.args) - len(inits)])
    # A result is the last value of something; after zero trips, the matching initial value.
    given = yielded(block)
    following, results = given[: len(inits)], given[len(inits) :]
    extra = [x for n, x in enumerate(results) if following[n : n + 1] != (x,)]
    where = [
        n if following[n : n + 1] == (x,) else len(inits) + extra.index(x)
        for n, x in enumerate(results)
    ]
    exits = [op for op in block.ops if op.name == "neura.exit"]

    def body(inner: Writer, counts: list[SSAValue], carried: Sequence[SSAValue]) -> list[SSAValue]:
        for index, level in indices.items():
            index.replace_all_uses_with(inner.cast(counts[level], index.type))
        for op in list(block.ops):
            if isinstance(op, neura.CounterOp):
                erase(op)
            elif isinstance(op, DeclaredOp):
                _take_apart(op)
            elif isinstance(op, DataflowOp):
                _make_plain(op)
        values = move_body(block, [*fixed, *carried[: len(inits)]], inner)
        return [*values[: len(inits)], *(values[len(inits) + results.index(x)] for x in extra)]

    if not levels and not exits:
        last = body(w, [], inits)
    elif exits:
        last = _until_exit(w, [*inits, *(w.zero(x.type) for x in extra)], body, exits, levels)
    else:
        last = list(_nest(w, levels, [], [*inits, *(w.zero(x.type) for x in extra)], body))
    replacements = [last[n] for n in where]
    replace(op, replacements)
    return replacements


def _kernel_levels(
    kernel: neura.KernelOp, chain: list[taskflow.CounterOp]
) -> tuple[list[Bounds], dict[SSAValue, int]]:
    """The task's chain, if any, sets the trips: a kernel may name only the counters it uses."""
    own = counters_in(kernel)
    if chain and not is_dataflow(kernel):
        ids = [
            n if counter_id(counter) is None else counter_id(counter)
            for n, counter in enumerate(chain)
        ]
        named = [
            n if counter_id(counter) is None else counter_id(counter)
            for n, counter in enumerate(own)
        ]
        unnamed = any(counter_id(counter) is None for counter in own)
        if not set(named) <= set(ids) or (unnamed and len(own) != len(chain)):
            raise error_at(kernel, "its counters are not the task's", "give them equal counter_ids")
        return [counter.bounds for counter in chain], {
            c.index: ids.index(n) for c, n in zip(own, named)
        }
    levels: dict[object, Bounds] = {}
    indices: dict[SSAValue, int] = {}
    for counter in own:
        key = counter if counter_id(counter) is None else counter_id(counter)
        for bound in counter.bounds:
            _lift(bound, kernel)
        levels.setdefault(key, counter.bounds)
        indices[counter.index] = list(levels).index(key)
    return list(levels.values()), indices


def _lift(bound: int | SSAValue, kernel: neura.KernelOp) -> None:
    if isinstance(bound, int) or not is_inside(bound, kernel):
        return
    if not isinstance(bound, OpResult) or not is_pure(bound.op):
        raise error_at(
            kernel, "a counter's bound changes while the kernel runs", "pass it as an input"
        )
    for operand in bound.op.operands:
        _lift(operand, kernel)
    bound.op.detach()
    Writer.before(kernel).place(bound.op)


def _nest(
    w: Writer, levels: list[Bounds], counts: list[SSAValue], inits: Sequence[SSAValue], body: _Body
) -> Sequence[SSAValue]:
    if not levels:
        return body(w, counts, inits)
    return w.loop(
        levels[0], inits, lambda inner, i, rest: _nest(inner, levels[1:], [*counts, i], rest, body)
    ).results


def _until_exit(
    w: Writer, inits: list[SSAValue], body: _Body, exits: list[Operation], levels: list[Bounds]
) -> list[SSAValue]:
    if levels:
        raise error_at(exits[0], "a kernel with counters cannot have an exit", "use scf.while")
    types = [value.type for value in inits]
    before, after = w.inside(types), w.inside(types)
    values = body(before, [], before.block.args)
    before.add(scf.ConditionOp(before.reduce("and", [op.operands[0] for op in exits]), *values))
    after.add(scf.YieldOp(*after.block.args))
    for op in exits:
        erase(op)
    return list(w.add(scf.WhileOp(inits, types, Region(before.block), Region(after.block))).results)


def _take_apart(op: DeclaredOp) -> None:
    w, type = Writer.before(op), scalar_type(op.results[0].type)

    def make(opcode: str, operands: list[SSAValue]) -> SSAValue:
        return w.compute(opcode, operands, type)

    replace(op, [carry_out(op.declaration, type, op.operands, w.constant, make)])


def _load(w: Writer, buffer: SSAValue, indices: Sequence[SSAValue], type: str) -> SSAValue:
    """A packed load becomes one for each lane."""
    held = buffer_type(buffer.type)
    if (count := lanes_of(held, type)) == 1:
        return w.load(buffer, indices)
    lanes = []
    for lane in range(count):
        element = w.load(buffer, [*indices[:-1], w.op("add", indices[-1], lane)])
        lanes.append(w.op("shl", w.compute("zext", [element], type), lane * WIDTH[held.element]))
    return w.reduce("or", lanes)


def _make_plain(op: DataflowOp) -> None:
    """Guards become conditionals, and the array's accesses become memref ops."""
    takes_buffer = op.entry.accesses or op.opcode == "gep"
    if not op.guard and not takes_buffer:
        return

    def plain(w: Writer) -> Sequence[SSAValue]:
        if not takes_buffer:
            return w.add(BY_OPCODE[op.opcode].of(op.inputs, op.results[0].type)).results
        stores = op.entry.stores
        buffer, *given = op.inputs[1:] if stores else op.inputs
        indices = [w.cast(index, IndexType()) for index in given]
        map_ = op.attributes.get("offset", op.attributes.get("subscripts"))
        if isinstance(map_, AffineMapAttr):
            indices = w.apply(map_.data, indices)
            if given and given[0].type != IndexType():  # Sums of narrow indices wrap.
                summed = mlir_type(subscript_type(scalar_type(given[0].type)))
                indices = [w.cast(w.cast(x, summed), IndexType()) for x in indices]
        if op.opcode == "gep" or "offset" in op.attributes:
            first = w.add(BY_OPCODE["offset"].of([buffer], IndexType())).results[0]
            indices = [w.op("add", first, indices[0])]
        if op.opcode == "gep":
            return [w.cast(indices[0], op.results[0].type)]
        if "subscripts" not in op.attributes and local_of(buffer):
            indices = _subscripts(w, buffer, indices[0])
        elif "subscripts" not in op.attributes:
            buffer = whole_allocation(buffer, w)
        if stores:
            w.store(op.inputs[0], buffer, indices)
        return [] if stores else [_load(w, buffer, indices, scalar_type(op.results[0].type))]

    def zeros(w: Writer) -> list[SSAValue]:
        return [w.zero(result.type) for result in op.results]

    w = Writer.before(op)
    replace(op, w.branch(op.guard, plain, zeros) if op.guard else plain(w))


def _subscripts(w: Writer, local: SSAValue, position: SSAValue) -> list[SSAValue]:
    """A local buffer has no views."""
    subscripts = []
    for stride in buffer_type(local.type).strides:
        subscripts.append(w.op("floordiv", position, stride or 1))
        position = w.op("mod", position, stride or 1)
    return subscripts


def whole_allocation(buffer: SSAValue, w: Writer) -> SSAValue:
    assert isinstance(buffer.type, MemRefType)
    type = MemRefType(
        buffer.type.element_type, [DYNAMIC_INDEX], memory_space=buffer.type.memory_space
    )
    cast = memref.ReinterpretCastOp.from_dynamic(buffer, [0], [w.index(1 << 40)], [1], type)
    view: SSAValue = w.add(cast).result
    return view
