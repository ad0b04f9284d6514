"""The pass `widen-half-floats`."""

from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from neura.analysis.loops import innermost_loops
from neura.dialects.scalars import opcodes_of, scalar_type
from neura.dialects.writer import Writer, replace
from neura.frontend.context import NeuraContext
from neura.isa.half_floats import Step, follow, steps_of
from neura.passes.base import Pass, functions


@dataclass(frozen=True)
class WidenHalfFloats(Pass):
    """Computes on `f16` and `bf16` in `f32`, as the array does. No result changes.

    Before:  %z = arith.addf %x, %y : f16
    After:   %a = neura.fpext %x : (f16) -> f32;  %b = neura.fpext %y : (f16) -> f32
             %c = arith.addf %a, %b : f32;        %z = neura.fptrunc %c : (f32) -> f16

    It looks in innermost loops, so that the search sees their real ops, and math functions get
    their formulas. The lowering of a kernel does the same to whatever else it is given.
    """

    name = "widen-half-floats"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            for op in [op for loop in innermost_loops(function) for op in loop.walk()]:
                _widen(op)


def _widen(op: Operation) -> None:
    if (opcodes := opcodes_of(op)) is None:
        return
    types = [scalar_type(operand.type) for operand in op.operands]
    if steps := steps_of(opcodes[0], types, scalar_type(op.results[0].type)):
        w = Writer.before(op)
        result = follow(steps, op.operands, w.constant, partial(_write, w))
        result.name_hint = op.results[0].name_hint
        replace(op, [result])


def _write(w: Writer, step: Step, operands: list[SSAValue]) -> SSAValue:
    return w.compute(step.opcode, operands, step.type)
