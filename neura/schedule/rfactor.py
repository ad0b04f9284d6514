"""Splits reductions and histograms into partial ones, so that they are no longer serial."""

from collections import Counter
from dataclasses import replace

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import has_distinct_elements, may_overlap, root_of
from neura.dialects.scalars import buffer_type, scalar_type
from neura.isa.types import WIDTH, Constant
from neura.schedule.editing import alias, bind, compute, copy
from neura.schedule.legality import BodyDependences
from neura.schedule.tree import (
    INDEX,
    Allocate,
    Bindings,
    Body,
    Carry,
    Compute,
    Load,
    Loop,
    Operand,
    Refusal,
    Statement,
    Store,
    index_of,
    operands_of,
    use,
    variable,
    variables_in,
    walk,
)
from neura.schedule.unroll import check_copies, unroll_with

ASSOCIATIVE = ("add", "mul", "and", "or", "xor", "min", "max", "minu", "maxu", "fmin", "fmax")
ASSOCIATIVE_WITH_FAST_MATH = (*ASSOCIATIVE, "fadd", "fmul")


def _identity(opcode: str, type: str) -> Operand:
    """The op's identity element, such as 0 for a sum."""
    half, far = 1 << WIDTH[type] - 1, float("inf")
    others = {"mul": 1, "fmul": 1, "and": -1, "minu": -1, "min": half - 1, "max": -half}
    return use(
        Constant.of(type, (others | {"fadd": -0.0, "fmin": far, "fmax": -far}).get(opcode, 0))
    )


def reductions_of(loop: Loop, fast_math: bool) -> tuple[dict[Carry, str], dict[SSAValue, str]]:
    """The carried values and the buffers that the loop only combines values into, with the op."""
    allowed = ASSOCIATIVE_WITH_FAST_MATH if fast_math else ASSOCIATIVE
    uses = Counter(
        value for statement in walk([loop]) for value in variables_in(operands_of(statement))
    )
    made: dict[Operand, Compute] = {
        statement.result: statement
        for statement in walk(loop.body)
        if isinstance(statement, Compute)
    }

    def combines(new: Operand, old: SSAValue) -> str | None:
        op = made.get(new)
        if op and op.opcode in allowed and old in op.operands and uses[old] == uses[op.result] == 1:
            return op.opcode
        return None

    carried = {
        carry: opcode for carry in loop.carries if (opcode := combines(carry.next, carry.variable))
    }
    buffers, accesses = {}, BodyDependences([loop], loop.body).accesses
    for access in accesses:
        rivals = [other for other in accesses if may_overlap(other.root, access.root)]
        load, store = rivals[0].path[-1], rivals[-1].path[-1]
        if len(rivals) == 2 and isinstance(load, Load) and isinstance(store, Store):
            same = (load.buffer, load.subscripts) == (store.buffer, store.subscripts)
            opcode = combines(store.value, load.result)
            if same and opcode and has_distinct_elements(store.buffer) and root_of(store.buffer):
                buffers[store.buffer] = opcode
    return carried, buffers


def rfactor(loop: Loop, factor: int, fast_math: bool) -> Body:
    """Unrolls the loop, with a partial result for each copy, and combines them after it.

    Before:  for i { h[b[i]] += 1 }
    After:   p = 0;  for i step 2 { h[b[i]] += 1; p[b[i + 1]] += 1 };  h += p

    A reduction is a recurrence: each iteration waits for the one before. If the op is associative
    and commutative, the copies can work on partial results that start from its identity, and then
    none waits for another. Float sums and products round differently when regrouped, so they need
    `fast_math`.
    """
    carried, buffers = reductions_of(loop, fast_math)
    if not carried and not buffers:
        raise Refusal(
            "it has no integer reduction and no histogram",
            "a float sum keeps its order unless --fast-math is given",
        )
    factor = min(factor, max(loop.level.trips or factor, 1))
    check_copies(loop, factor)
    before: list[Statement] = []
    after: list[Statement] = []
    partials = {
        buffer: _partial_buffers(loop, buffer, op, factor - 1, before, after)
        for buffer, op in buffers.items()
    }
    # Each further copy gets carried values of its own, which pass through the other copies.
    carries, positions = list(loop.carries), {}
    for carry, opcode in carried.items():
        type, first = carry.variable.type, loop.carries.index(carry)
        carries[first] = replace(carry, result=variable(type))
        positions[first] = [first, *range(len(carries), len(carries) + factor - 1)]
        total = use(carries[first].result)
        for _ in range(factor - 1):
            held = variable(type)
            carries.append(
                Carry(held, _identity(opcode, scalar_type(type)), use(held), variable(type))
            )
            total = compute(after, loop.origin, opcode, total, use(carries[-1].result))
        after.append(alias(carry.result, total, loop.origin))

    def copies(_: Loop, indices: list[Linear], given: list[Operand]) -> tuple[Body, list[Operand]]:
        out: list[Statement] = []
        values = list(given)
        for n, index in enumerate(indices):
            own = [positions[k][n] if k in positions else k for k in range(len(loop.carries))]
            bindings: Bindings = {carry.variable: values[k] for carry, k in zip(loop.carries, own)}
            bindings |= {buffer: parts[n - 1] for buffer, parts in partials.items() if n}
            bindings[loop.index] = index
            out += copy(loop.body, bindings)
            for carry, k in zip(loop.carries, own):
                values[k] = bind(carry.next, bindings)
        return tuple(out), values

    return (*before, *unroll_with(replace(loop, carries=tuple(carries)), factor, copies), *after)


def new_buffer(type: MemRefType) -> SSAValue:
    """A variable that the analysis takes for an allocation of its own."""
    return memref.AllocOp.create(result_types=[type]).results[0]


def _partial_buffers(
    loop: Loop,
    buffer: SSAValue,
    opcode: str,
    count: int,
    before: list[Statement],
    after: list[Statement],
) -> list[SSAValue]:
    """Makes `count` buffers like `buffer`, cleared in `before` and merged into it in `after`."""
    assert isinstance(buffer.type, MemRefType)
    type, origin = buffer_type(buffer.type), loop.origin
    sizes = []
    for dimension, known in enumerate(type.shape):
        size = (
            Linear(known or 0)
            if known is not None
            else compute(before, origin, "size", buffer, Linear(dimension))
        )
        assert isinstance(size, Linear)
        sizes.append(size)
    plain = MemRefType(buffer.type.element_type, buffer.type.get_shape())
    partials = [new_buffer(plain) for _ in range(count)]
    before += [
        Allocate(partial, tuple(size for size in sizes if size.terms), origin)
        for partial in partials
    ]
    indices = [variable(INDEX) for _ in sizes]
    at = tuple(map(index_of, indices))
    merge: list[Statement] = [
        Load(variable(plain.element_type), source, at, origin) for source in (buffer, *partials)
    ]
    total, *others = (use(load.result) for load in list(merge) if isinstance(load, Load))
    for value in others:
        total = compute(merge, origin, opcode, total, value)
    merge.append(Store(total, buffer, at, origin))
    clear = [Store(_identity(opcode, type.element), partial, at, origin) for partial in partials]
    for name, code, out in (("clear", clear, before), ("merge", merge, after)):
        body: Body = tuple(code)
        for n in reversed(range(type.rank)):
            label = f"{loop.name}_{name}{n if type.rank > 1 else ''}"
            body = (Loop(label, indices[n], (Linear(),), (sizes[n],), Linear(1), (), body, origin),)
        out += copy(body, {})
    return partials
