"""The pass `expand-math`."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from neura.analysis.feeding import Feeding
from neura.analysis.loops import innermost_loops, is_for
from neura.analysis.values import constant_of
from neura.arch.model import Architecture
from neura.cost.formulas import can_run, pays
from neura.dataflow.expansions import EXPANSIONS
from neura.dialects.scalars import opcodes_of, scalar_type
from neura.frontend.context import NeuraContext
from neura.isa.ops import OPS
from neura.isa.support import lacks_function, lacks_unit
from neura.numerics.formulas import OPCODES, by_reciprocal, formulas
from neura.numerics.terms import Term
from neura.passes.base import Pass, functions
from neura.rewrite.formulas import FormulaWriter


@dataclass(frozen=True)
class ExpandMath(Pass):
    """Computes math functions from basic ops and tables, where no array has their units.

    `sqrt` and `rsqrt` stay exact. With `approximate`, `exp`, `log`, `tanh`, `erf`, `sin` and `cos`
    are expanded too, to within 2 ulp, and a float division by a constant becomes a product.

    The host does any of these in one op. So an op stays as it is outside innermost for loops and on
    a recurrence; and, unless `eager`, wherever else the host is expected to be quicker.
    """

    name = "expand-math"
    approximate: bool = False
    eager: bool = False

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            writer = FormulaWriter(function)
            for loop in filter(is_for, innermost_loops(function)):
                chosen = self._functions(loop, ctx.architecture)
                if self.approximate and lacks_unit(ctx.architecture, "fdiv"):
                    chosen |= _divisions(loop)
                for op in [op for op in loop.walk() if op in chosen]:
                    if _opcode(op) == "fdiv" or not OPS[_opcode(op)].exact:
                        ctx.approximated.add(op.name)
                    writer.replace(op, chosen[op])

    def _functions(self, loop: Operation, arch: Architecture) -> dict[Operation, Term]:
        """A formula for each math function of the loop that is to have one."""
        if not (lacking := [op for op in loop.walk() if lacks_function(arch, _opcode(op))]):
            return {}
        feeding = Feeding(loop)
        # Without a search, nothing moves a load out of the loop.
        lacking = [op for op in lacking if feeding.varies(op, every_load=self.eager)]
        by_argument: dict[tuple[Block | None, SSAValue], list[Operation]] = defaultdict(list)
        for op in lacking:
            if (self.approximate or OPS[_opcode(op)].exact) and not feeding.recurs(op):
                by_argument[op.parent, op.operands[0]].append(op)
        chosen: dict[Operation, Term] = {}
        for ops in by_argument.values():
            for array in arch.arrays:
                best = {op: formula for op in ops if (formula := _shortest(op, array))}
                if best and (self.eager or pays(list(best.values()), loop, array)):
                    chosen |= best
                    break
        # Once the host runs a part of the loop, one more op there costs less than any formula.
        hosted = (op for op in lacking if op not in chosen and _needs_its_unit(op))
        return chosen if self.eager or not any(hosted) else {}


def _needs_its_unit(op: Operation) -> bool:
    """Whether the lowering has no expansion of its own for the op, as it has for `floor`."""
    return _opcode(op) in OPCODES or _opcode(op) not in EXPANSIONS


def _opcode(op: Operation) -> str:
    return (opcodes_of(op) or ("mov",))[0]


def _shortest(op: Operation, array: Architecture) -> Term | None:
    known = formulas(_opcode(op), scalar_type(op.results[0].type))
    return next((formula for formula in known if can_run(formula, array)), None)


def _divisions(loop: Operation) -> dict[Operation, Term]:
    return {
        op: formula
        for op in loop.walk()
        if _opcode(op) == "fdiv"
        and (divisor := constant_of(op.operands[1]))
        and (formula := by_reciprocal(divisor))
    }
