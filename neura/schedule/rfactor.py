"""Splits reductions and histograms into partial ones, so that they are no longer serial."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.dialects.scalars import buffer_type, scalar_type
from neura.schedule.editing import alias, bind, compute, copy
from neura.schedule.forwarding import forward
from neura.schedule.lookups import carry_lookups
from neura.schedule.reductions import Flows, carried_reductions, histograms, identity
from neura.schedule.regroup import regroup
from neura.schedule.selections import selections
from neura.schedule.tree import (
    INDEX,
    Allocate,
    Bindings,
    Body,
    Carry,
    Load,
    Loop,
    Operand,
    Refusal,
    Statement,
    Store,
    index_of,
    loops_in,
    use,
    variable,
)
from neura.schedule.unroll import check_copies, unroll_and_jam, unroll_with
from neura.schedule.updates import move_guards, simplify_updates


def histograms_of(loop: Loop, fast_math: bool) -> dict[SSAValue, str]:
    """The buffers of which `rfactor` would make partial copies, each with its op."""
    return histograms(Flows(_canonical(loop, ())[0]), fast_math)


def _canonical(loop: Loop, around: Sequence[Loop]) -> tuple[Loop, Body]:
    """The loop with its updates in their simplest form, and the code that follows it."""
    [reusing] = forward((loop,), (), {})
    assert isinstance(reusing, Loop)
    return simplify_updates(reusing, around)


def rfactor(loop: Loop, factor: int, fast_math: bool, around: Sequence[Loop]) -> Body:
    """Unrolls the loop, with a partial result for each copy, and combines them after it.

    Before:  for i { h[b[i]] += 1 }
    After:   p = 0;  for i step 2 { h[b[i]] += 1; p[b[i + 1]] += 1 };  h += p

    A reduction is a recurrence: each iteration waits for the one before. If the op is associative
    and commutative, the copies can work on partial results that start from its identity, and then
    none waits for another. Float sums and products round differently when regrouped, so they need
    `fast_math`.

    A search, such as for the place of a maximum, must keep the same one of the values that tie. So
    its copies search among themselves, in order, and only the winner meets the carried value.

    The copies of an outer loop share the loops inside, if the dependences allow it.
    """
    first, loop = carry_lookups(loop, around)
    loop, last = _canonical(loop, around)
    flows = Flows(loop)
    reductions, buffers = carried_reductions(flows, fast_math), histograms(flows, fast_math)
    searches = selections(flows, (carry for carry in loop.carries if carry not in reductions))
    if not reductions and not buffers and not searches:
        if not fast_math and (carried_reductions(flows, True) or histograms(flows, True)):
            fix = "a float sum keeps its order unless --fast-math is given"
        else:
            fix = "nothing but its own update may use a reduction's value inside the loop"
        raise Refusal("it has no integer reduction and no histogram", fix)
    if loops_in(loop.body) and not buffers:
        with suppress(Refusal):
            jammed = unroll_and_jam(regroup(loop, reductions, searches), factor, around)
            return (*first, *jammed, *last)
    factor = min(factor, max(loop.level.trips or factor, 1))
    check_copies(loop, factor)
    before = list(first)
    after: list[Statement] = []
    partials = {
        buffer: _partial_buffers(loop, buffer, op, factor - 1, before, after)
        for buffer, op in buffers.items()
    }
    # Each further copy gets carried values of its own, which pass through the other copies.
    carries, positions = list(loop.carries), {}
    for carry, reduction in reductions.items():
        opcode = reduction.opcode
        type, own = carry.variable.type, loop.carries.index(carry)
        carries[own] = replace(carry, result=variable(type))
        positions[own] = [own, *range(len(carries), len(carries) + factor - 1)]
        total = use(carries[own].result)
        for _ in range(factor - 1):
            held = variable(type)
            carries.append(
                Carry(held, identity(opcode, scalar_type(type)), use(held), variable(type))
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

    unrolled = [
        _regrouped(each) if isinstance(each, Loop) and each.name == loop.name else each
        for each in unroll_with(replace(loop, carries=tuple(carries)), factor, copies)
    ]
    return (*before, *unrolled, *after, *last)


def _regrouped(loop: Loop) -> Loop:
    """Leaves one step of each search, and no guard, on a recurrence."""
    found = selections(Flows(loop), loop.carries)
    return move_guards(regroup(loop, {}, [search for search in found if search.steps > 1]))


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
    clear = [Store(identity(opcode, type.element), partial, at, origin) for partial in partials]
    for name, code, out in (("clear", clear, before), ("merge", merge, after)):
        body: Body = tuple(code)
        for n in reversed(range(type.rank)):
            label = f"{loop.name}_{name}{n if type.rank > 1 else ''}"
            body = (Loop(label, indices[n], (Linear(),), (sizes[n],), Linear(1), (), body, origin),)
        out += copy(body, {})
    return partials
