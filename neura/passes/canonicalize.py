"""The pass `canonicalize`."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from neura.analysis.kernels import is_dataflow
from neura.analysis.linear import Linearizer
from neura.analysis.loops import children, inits_of, is_for, level_of
from neura.analysis.values import constant_of, integer_of
from neura.dialects import neura
from neura.dialects.scalars import buffer_type, opcodes_of, scalar_type
from neura.dialects.writer import Writer, move_body, replace
from neura.frontend.context import NeuraContext
from neura.isa.folding import fold
from neura.isa.ops import OPS
from neura.isa.types import Constant
from neura.passes.base import Pass, functions
from neura.rewrite.dead_code import remove_dead_code


@dataclass(frozen=True)
class Canonicalize(Pass):
    """Folds constants, decided conditionals and loops of no trips, and removes dead code.

    It folds by the operation table, not by xDSL's patterns, so a folded result has the same bits
    as a computed one.
    """

    name = "canonicalize"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            fold_inside(function)
            remove_dead_code(function)


def fold_inside(parent: Operation) -> None:
    for op in list(children(parent)):
        if not (isinstance(op, neura.KernelOp) and is_dataflow(op)):
            fold_inside(op)
            if (results := _folded(op, Writer.before(op))) is not None:
                replace(op, results)


def _folded(op: Operation, w: Writer) -> Sequence[SSAValue] | None:
    if (opcodes := opcodes_of(op)) and len(opcodes) == 1:
        operands = [constant_of(value) or value for value in op.operands]
        found = fold(OPS[opcodes[0]], operands, scalar_type(op.results[0].type))
        return (
            None if found is None else [w.constant(found) if isinstance(found, Constant) else found]
        )
    if isinstance(op, memref.DimOp) and (dimension := integer_of(op.index)) is not None:
        size = dict(enumerate(buffer_type(op.source.type).shape)).get(dimension)
        return None if size is None else [w.index(size)]
    if isinstance(op, scf.IfOp) and (condition := integer_of(op.cond)) is not None:
        region = op.true_region if condition else op.false_region
        return move_body(region.block, [], w) if region.blocks else []
    if is_for(op) and level_of(op, Linearizer()).most_trips == 0:
        return inits_of(op)
    return None
