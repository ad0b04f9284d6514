"""The pass `defer-assertions`."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from neura.analysis.bounds import is_in_bounds
from neura.analysis.loops import innermost_loops, is_for
from neura.analysis.memory import holds_assertion
from neura.analysis.values import is_speculatable
from neura.dialects.cf import AssertOp
from neura.dialects.scalars import is_memref
from neura.dialects.writer import Writer, body_ops, erase, replace
from neura.frontend.context import NeuraContext
from neura.isa.types import TRUE, Constant
from neura.passes.base import Pass, functions
from neura.passes.canonicalize import simplify
from neura.rewrite.guards import flatten_conditionals, guard_with
from neura.rewrite.lower_affine import lower_affine_in, to_scf, write_bounds


@dataclass(frozen=True)
class DeferAssertions(Pass):
    """Moves each `cf.assert` out of its innermost loop, since the array cannot report a fault.

    The loop carries whether every assertion has held, and the host tests that when the loop ends.
    After a failure nothing is stored and nothing can fault, and a while loop ends.

    Before:  for i { assert c(i); a[i] = x }
    After:   ok = for i carrying held = true { now = held & c(i); if now { a[i] = x }; now }
             assert ok
    """

    name = "defer-assertions"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            if loops := list(filter(_can_defer, innermost_loops(function))):
                for loop in loops:
                    _defer(loop)
                simplify(function)


def _can_defer(loop: Operation) -> bool:
    """An op that makes a memref cannot be skipped: there is no value to put in its place."""
    makes_memref = any(is_memref(result) for op in loop.walk() for result in op.results)
    is_plain = is_for(loop) or isinstance(loop, scf.WhileOp)
    return is_plain and holds_assertion(loop) and not makes_memref


def _defer(loop: Operation) -> None:
    """The loop comes to carry `held`, and the number of the last assertion reached while it did."""
    lower_affine_in(loop)
    if is_for(loop):
        original, loop = loop, to_scf(loop, write_bounds(loop), Writer.before(loop))
        loop.attributes |= original.attributes
        replace(original, loop.results)
    w = Writer.before(loop)
    firsts = [w.constant(TRUE), w.constant(_number(0))]
    count = sum(isinstance(op, AssertOp) for op in loop.walk())
    firsts = firsts[: 2 if count > 1 else 1]
    assertions: list[AssertOp] = []
    for region in loop.regions:
        block = region.block
        state = [block.insert_arg(first.type, len(block.args)) for first in firsts]
        _thread(block, state, assertions)
    deferring = w.add(
        type(loop).create(
            operands=[*loop.operands, *firsts],
            result_types=[*loop.result_types, *(first.type for first in firsts)],
            attributes=dict(loop.attributes),
            regions=[loop.detach_region(region) for region in loop.regions],
        )
    )
    held, *last = deferring.results[len(loop.results) :]
    for number, assertion in enumerate(assertions):
        holds: SSAValue = held
        if last:
            holds = w.op("or", held, w.op("icmp_ne", last[0], number))
        w.add(AssertOp(holds, assertion.msg)).location = assertion.location
    for old, new in zip(loop.results, deferring.results):
        new.name_hint = old.name_hint
    replace(loop, deferring.results[: len(loop.results)])


def _thread(block: Block, state: Sequence[SSAValue], assertions: list[AssertOp]) -> None:
    """Passes the state through the block, whose assertions go to `assertions`."""
    flatten_conditionals(block)
    held, *last = state
    for op in body_ops(block):
        w = Writer.before(op)
        if assertion := next((inner for inner in op.walk() if isinstance(inner, AssertOp)), None):
            holds = assertion.arg
            if isinstance(op, scf.IfOp):
                holds = w.op("or", w.op("xor", op.cond, 1), holds)
            last = [w.select(held, w.constant(_number(len(assertions))), value) for value in last]
            held = w.op("and", held, holds)
            assertions.append(assertion)
            erase(op)
        elif not all(map(_is_harmless, op.walk())):
            guard_with(op, held)
    end = block.last_op
    assert end is not None
    end.operands = [*end.operands, held, *last]
    if isinstance(end, scf.ConditionOp):
        end.operands[0] = Writer.before(end).op("and", end.operands[0], held)


def _number(value: int) -> Constant:
    return Constant.of("i32", value)


def _is_harmless(op: Operation) -> bool:
    """Whether the op itself may run after a failure."""
    if isinstance(op, memref.LoadOp):
        return is_in_bounds(op)
    return isinstance(op, scf.IfOp) or op.has_trait(IsTerminator) or is_speculatable(op)
