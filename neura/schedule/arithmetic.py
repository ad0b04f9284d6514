"""Cheaper arithmetic with the same results: strength reduction, reassociation and fused units."""

import heapq
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from itertools import count

from xdsl.ir import SSAValue

from neura.analysis.memory import overlaps
from neura.arch.model import Architecture
from neura.isa.support import unit_for
from neura.isa.types import Constant
from neura.schedule.editing import alias, compute
from neura.schedule.legality import roots_touched
from neura.schedule.lookups import carry_lookups
from neura.schedule.reductions import (
    ASSOCIATIVE,
    ASSOCIATIVE_WITH_FAST_MATH,
    Flows,
    Reduction,
    carried_reductions,
)
from neura.schedule.regroup import regroup
from neura.schedule.selections import selections
from neura.schedule.tree import (
    Body,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Statement,
    computed_in,
    constant,
    defined_in,
    loops_in,
    operands_of,
    results_of,
    use,
    variables_in,
    walk,
)
from neura.schedule.updates import as_extreme, move_guards, simplify_updates

_LATE = 1 << 20
"""Stands for the time of a value on a recurrence, which a sum should take in last."""

_Rewrite = Callable[[Compute, list[Statement]], Statement]


def _rewrite(body: Body, rewrite: _Rewrite) -> Body:
    """`rewrite` gives the op's replacement, and may add statements in front of it."""
    out: list[Statement] = []
    for statement in body:
        if isinstance(statement, If):
            statement = replace(
                statement,
                arms=(_rewrite(statement.arms[0], rewrite), _rewrite(statement.arms[1], rewrite)),
            )
        elif isinstance(statement, Compute):
            statement = rewrite(statement, out)
        out.append(statement)
    return tuple(out)


def _single_use(loop: Loop, statements: Iterable[Statement]) -> dict[Operand, Compute]:
    uses = Counter(
        value for statement in walk([loop]) for value in variables_in(operands_of(statement))
    )
    return {
        statement.result: statement
        for statement in statements
        if isinstance(statement, Compute) and uses[statement.result] == 1
    }


def reduce_strength(loop: Loop, arch: Architecture, around: Sequence[Loop]) -> Body:
    """Strength reduction: replaces ops by cheaper ones with the same result.

    A compare and a select become min or max. A multiply, or an unsigned divide or remainder, by a
    power of two becomes a shift or a mask if the array does that sooner. A search that loads its
    best value anew in each iteration comes to carry it.

    Before:  select(a < b, a, b);  c * 8
    After:   min(a, b);  c << 3
    """
    before, loop = carry_lookups(loop, around)
    made = {
        use(statement.result): statement
        for statement in walk(loop.body)
        if isinstance(statement, Compute)
    }

    def rewrite(op: Compute, _: list[Statement]) -> Statement:
        test = made.get(op.operands[0]) if op.opcode == "sel" else None
        if test and (extreme := as_extreme(test, op.operands[1], op.operands[2])):
            return replace(op, opcode=extreme, operands=test.operands)
        power = constant(op.operands[-1])
        if op.opcode in ("mul", "divu", "remu") and power and power.word.bit_count() == 1:
            opcode, unit, amount = {
                "mul": ("shl", "shift", power.word.bit_length() - 1),
                "divu": ("lshr", "shift", power.word.bit_length() - 1),
                "remu": ("and", "logic", power.word - 1),
            }[op.opcode]
            if unit in arch.units and arch.latency(unit) < arch.latency(unit_for(arch, op.opcode)):
                operands = (op.operands[0], use(Constant.of(power.type, amount)))
                return replace(op, opcode=opcode, operands=operands)
        return op

    return (*before, replace(loop, body=_rewrite(loop.body, rewrite)))


def reassociate(loop: Loop, fast_math: bool, around: Sequence[Loop]) -> Body:
    """In an innermost loop, regroups reductions so that what comes last is combined last.

    Before:  s = (c ? s + a : s) - b
    After:   s = s + ((c ? a : 0) - b)

    The ops on a recurrence bound the initiation interval, so a carried value such as `s` should
    pass through just one.
    """
    if loops_in(loop.body):
        return (loop,)
    loop, after = simplify_updates(loop, around)
    if loop.carries and not loop.is_while:
        flows = Flows(loop)
        reductions = carried_reductions(flows, fast_math)
        searches = selections(flows, (carry for carry in loop.carries if carry not in reductions))
        # Guards move last, since a search is known by values that change under the same guards.
        changed = move_guards(regroup(loop, {}, [each for each in searches if each.steps > 1]))
        if changed is not loop:
            loop, reductions = changed, carried_reductions(Flows(changed), fast_math)
        winding = {carry: each for carry, each in reductions.items() if _is_winding(each, loop)}
        loop = regroup(loop, winding, [])
    return (_balanced(loop, fast_math), *after)


def _is_winding(reduction: Reduction, loop: Loop) -> bool:
    """Whether the state passes through several steps, not all of which are the reduction's op."""
    steps = [user for user in reduction.web.users if user is not loop]
    return len(steps) > 1 and not all(
        isinstance(step, Compute) and step.opcode == reduction.opcode for step in steps
    )


def _balanced(loop: Loop, fast_math: bool) -> Loop:
    """Tree-height reduction: of the operands left, the two that are ready first are combined.

    Before:  ((s + a) + b) + c
    After:   ((a + b) + c) + s
    """
    allowed = ASSOCIATIVE_WITH_FAST_MATH if fast_math else ASSOCIATIVE
    single, written = _single_use(loop, loop.body), roots_touched(loop.body, writes=True)
    inner = {
        single[operand]
        for statement in loop.body
        if isinstance(statement, Compute) and statement.opcode in allowed
        for operand in statement.operands
        if operand in single and single[operand].opcode == statement.opcode
    }
    times: dict[SSAValue, int] = {carry.variable: _LATE for carry in loop.carries}
    out: list[Statement] = []

    def time(operands: Sequence[Operand]) -> int:
        return max((times.get(value, 0) for value in variables_in(operands)), default=0)

    for statement in loop.body:
        if isinstance(statement, Compute) and statement in inner:
            continue
        ready = time(operands_of(statement)) + 1
        if isinstance(statement, Compute) and any(
            single.get(operand) in inner for operand in statement.operands
        ):
            ties, heap, pending = count(), [], list(statement.operands)
            while pending:
                if (operand := pending.pop()) in single and single[operand] in inner:
                    pending += single[operand].operands
                else:
                    heap.append((time([operand]), -next(ties), operand))
            heapq.heapify(heap)
            while len(heap) > 1:
                (_, _, a), (later, _, b) = heapq.heappop(heap), heapq.heappop(heap)
                total = compute(out, statement.origin, statement.opcode, a, b)
                heapq.heappush(heap, (later + 1, next(ties), total))
            ready, statement = heap[0][0], alias(statement.result, heap[0][2], statement.origin)
        elif isinstance(statement, Load) and overlaps(statement.buffer, written):
            # Of what the loop itself may have written, the nearest iteration's comes last.
            ready += _LATE // 2 + sum(
                subscript.constant
                for subscript in statement.subscripts
                if loop.index not in subscript.terms
            )
        times.update((result, ready) for result in results_of(statement))
        out.append(statement)
    return replace(loop, body=tuple(out))


def _adding_negated(loop: Loop) -> Loop:
    """A multiple that is only ever subtracted changes its sign, so that sums of it can fuse.

    Before:  m = 2 × b;  x = a - m;  y = c - m
    After:   m = -2 × b;  x = a + m;  y = c + m
    """
    made = computed_in(loop.body)
    uses = Counter(variables_in(x for statement in walk([loop]) for x in operands_of(statement)))
    subtracted = Counter(op.operands[1] for op in made.values() if op.opcode == "fsub")
    negated = {
        value
        for value, op in made.items()
        if op.opcode == "fmul"
        and any(isinstance(operand, Constant) for operand in op.operands)
        and 1 < subtracted[value] == uses[value]
    }

    def rewrite(op: Compute, out: list[Statement]) -> Statement:
        if op.result in negated:
            other, factor = sorted(op.operands, key=lambda x: isinstance(x, Constant))
            return replace(op, operands=(other, compute(out, op.origin, "fneg", factor)))
        is_addition = op.opcode == "fsub" and op.operands[1] in negated
        return replace(op, opcode="fadd") if is_addition else op

    return replace(loop, body=_rewrite(loop.body, rewrite)) if negated else loop


def fuse_units(loop: Loop, units: Container[str]) -> Loop:
    """In an innermost loop, puts a float add in one slot with the multiply or add before it.

    Before:  fadd(fmul(a, b), c)
    After:   fmul_fadd(a, b, c)
    """
    if loops_in(loop.body):
        return loop
    if "fadd_fadd" in units:
        loop = _adding_negated(loop)
    single, changing = _single_use(loop, walk(loop.body)), defined_in([loop])

    products = (
        single.get(x.operands[1]) for x in computed_in(loop.body).values() if x.opcode == "fsub"
    )
    factors = Counter(x for op in products if op and op.opcode == "fmul" for x in op.operands)

    def negation(value: Operand, op: Compute, out: list[Statement]) -> Operand:
        earlier = (x for x in out if isinstance(x, Compute) and x.opcode == "fneg")
        shared = next((use(x.result) for x in earlier if x.operands == (value,)), None)
        return shared or compute(out, op.origin, "fneg", value)

    def is_fixed(operand: Operand) -> bool:
        return changing.isdisjoint(variables_in([operand]))

    def rewrite(op: Compute, out: list[Statement]) -> Statement:
        if op.opcode not in ("fadd", "fsub"):
            return op
        for kind in ("fmul", "fadd"):
            for position in (1, 0) if op.opcode == "fadd" else (1,):
                first, other = single.get(op.operands[position]), op.operands[1 - position]
                if not first or first.opcode != kind or f"{kind}_fadd" not in units:
                    continue
                a, b = sorted(first.operands, key=lambda x: (is_fixed(x), factors[x]))
                if op.opcode == "fsub":
                    # c - a × b is a × -b + c. That saves a slot if -b needs none, or is shared.
                    if kind != "fmul" or not (is_fixed(b) or factors[b] > 1):
                        continue
                    b = negation(b, op, out)
                single.pop(op.result, None)
                return replace(op, opcode=f"{kind}_fadd", operands=(a, b, other))
        return op

    return replace(loop, body=_rewrite(loop.body, rewrite))
