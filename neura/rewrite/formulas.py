"""Writes a formula of `neura.numerics` into the IR."""

from itertools import chain

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import Block, Operation, SSAValue

from neura.dialects.scalars import mlir_type
from neura.dialects.writer import Writer, replace
from neura.isa.types import Constant
from neura.numerics.terms import Table, Term, argument, terms_in
from neura.rewrite.constant_globals import add_constant_global, global_for


class FormulaWriter:
    """Replaces ops of one function. Those on one operand in one block share their common terms."""

    def __init__(self, function: func.FuncOp) -> None:
        self._function = function
        self._tables: dict[Table, memref.GlobalOp] = {}
        self._values: dict[tuple[Block | None, SSAValue], dict[Term | Constant, SSAValue]] = {}

    def replace(self, op: Operation, formula: Term) -> None:
        """The formula's argument is the op's first operand. Call this in the order of the ops."""
        w, operand = Writer.before(op), op.operands[0]
        values = self._values.setdefault((op.parent, operand), {argument(formula.type): operand})
        for term in terms_in([formula]):
            for each in term.operands:
                if isinstance(each, Constant) and each not in values:
                    values[each] = w.constant(each)
            if term not in values:
                values[term] = self._write(term, [values[each] for each in term.operands], w)
        values[formula].name_hint = op.results[0].name_hint
        replace(op, [values[formula]])

    def _write(self, term: Term, operands: list[SSAValue], w: Writer) -> SSAValue:
        if term.table is not None:
            return w.load(global_for(w.origin, self._global(term.table)), operands)
        if term.type == "index":
            return w.cast(operands[0], IndexType())
        return w.compute(term.opcode, operands, term.type)

    def _global(self, table: Table) -> memref.GlobalOp:
        if table not in self._tables:
            type = MemRefType(mlir_type(table.type), [len(table.rows), len(table.rows[0])])
            words = chain(*table.rows)
            self._tables[table] = add_constant_global(self._function, table.name, type, words)
        return self._tables[table]
