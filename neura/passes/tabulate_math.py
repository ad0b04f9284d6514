"""The pass `tabulate-math`."""

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation

from neura.analysis.loops import body_of, innermost_loops, is_for
from neura.analysis.tabulation import Tabulation, Tabulator
from neura.arch.model import Architecture
from neura.dialects.scalars import opcodes_of
from neura.dialects.writer import Writer, replace
from neura.frontend.context import NeuraContext
from neura.isa.support import lacks_function
from neura.passes.base import Pass, functions
from neura.rewrite.constant_globals import add_constant_global, global_for
from neura.rewrite.dead_code import remove_dead_code


@dataclass(frozen=True)
class TabulateMath(Pass):
    """Computes math at compile time, if it has no unit and depends only on indices and constants.

    Before:  for i = 0 to 8 { for j = 0 to 64 { a[i][j] *= sqrt(i * j) } }
    After:   for i = 0 to 8 { for j = 0 to 64 { a[i][j] *= table[i][j] } }

    It looks in innermost loops. The C library's `sin` and the like differ between systems, so those
    are tabulated only with `approximate`, from results of 50 digits.
    """

    name = "tabulate-math"
    approximate: bool = False

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            loops = filter(is_for, innermost_loops(function))
            ops = [(op, x) for x in loops for op in x.walk() if _has_no_unit(op, ctx.architecture)]
            if not ops:
                continue
            tabulator = Tabulator(function, self.approximate)
            tables = {op: tabulator.of(op, body_of(loop).args[0]) for op, loop in ops}
            for op, table in tables.items():
                if table:
                    ctx.approximated |= table.approximated
                    _look_up(op, table, function)
            if any(tables.values()):
                remove_dead_code(function)


def _has_no_unit(op: Operation, arch: Architecture) -> bool:
    return any(lacks_function(arch, opcode) for opcode in opcodes_of(op) or ())


def _look_up(op: Operation, table: Tabulation, function: func.FuncOp) -> None:
    [result], stem = op.results, op.name.partition(".")[2]
    type = MemRefType(result.type, [len(values) for values in table.indices.values()])
    made = add_constant_global(function, stem, type, table.words)
    w = Writer.before(op)
    subscripts = [
        w.op("sub", index, values.start) if values.start else index
        for index, values in table.indices.items()
    ]
    loaded = w.load(global_for(op, made), subscripts)
    loaded.name_hint = result.name_hint
    replace(op, [loaded])
