"""The results of an op for every value of the loop indices that it depends on."""

import itertools
import math
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from neura.analysis.linear import Linear
from neura.analysis.loops import body_of, enclosing_loops, is_for
from neura.analysis.memory import root_of
from neura.analysis.ranges import Ranges
from neura.analysis.tables import tables_of
from neura.analysis.values import constant_of
from neura.dialects import affine
from neura.dialects.expressions import evaluate
from neura.dialects.scalars import opcodes_of, scalar_type
from neura.isa.ops import OPS
from neura.isa.types import Constant, index, real
from neura.numerics import precise

_MOST_ENTRIES = 4096
_MOST_STEPS = 1 << 17
"""Of one table: its entries, times the ops that each takes."""


@dataclass(frozen=True)
class Tabulation:
    """`words` has a result for each point of `indices`, in row-major order."""

    indices: dict[SSAValue, range]
    words: list[int]
    approximated: set[str]
    """The names of the ops in it whose results need not be the C library's."""


class Tabulator:
    """Runs scalar ops, maps and loads from tables. It must not outlive a change to the IR."""

    def __init__(self, function: func.FuncOp, approximate: bool) -> None:
        self._tables, self._ranges, self._approximate = tables_of(function), Ranges(), approximate

    def of(self, op: Operation, needed: SSAValue) -> Tabulation | None:
        """None unless the op depends on the index `needed`, and else on indices and constants."""
        indices = [body_of(loop).args[0] for loop in enclosing_loops(op) if is_for(loop)]
        steps = self._steps(op, set(indices))
        used = {operand for step in steps for operand in step.operands}
        if needed not in used:
            return None
        intervals = {each: self._ranges.of(each) for each in indices if each in used}
        entries = math.prod(max(high + 1 - low, 0) for low, high in intervals.values())
        if not 0 < entries <= min(_MOST_ENTRIES, _MOST_STEPS // len(steps)):
            return None
        ranges: dict[SSAValue, range] = {
            each: range(low, high + 1) for each, (low, high) in intervals.items()
        }
        constants = {value: found for value in used if (found := constant_of(value))}
        words = []
        for point in itertools.product(*ranges.values()):
            known = constants | dict(zip(ranges, map(index, point)))
            try:
                for step in steps:
                    known[step.results[0]] = self._result(step, known)
            except (ArithmeticError, KeyError):  # It is left to the run, which may fault.
                return None
            words.append(known[op.results[0]].word)
        return Tabulation(ranges, words, {step.name for step in steps if not _is_exact(step)})

    def _steps(self, last: Operation, indices: set[SSAValue]) -> list[Operation]:
        """The ops that make `last`, in order; or none if one of them cannot be run here."""
        found: dict[Operation, None] = {}
        pending = [last]
        while pending:
            if not self._can_run(op := pending[-1]):
                return []
            operands = op.operands[1:] if _is_load(op) else op.operands
            makers = [x.owner for x in operands if x not in indices and not constant_of(x)]
            missing = [maker for maker in makers if maker not in found]
            if not missing:
                found[pending.pop()] = None
            elif isinstance(missing[0], Operation):
                pending.append(missing[0])
            else:
                return []
        return list(found)

    def _can_run(self, op: Operation) -> bool:
        if _is_load(op):
            source = op.operands[0]
            return isinstance(source.owner, memref.GetGlobalOp) and root_of(source) in self._tables
        if (opcodes := opcodes_of(op)) is None or len(opcodes) > 1:
            return isinstance(op, affine.ApplyOp)
        return _is_exact(op) or (self._approximate and opcodes[0] in precise.FUNCTIONS)

    def _result(self, op: Operation, known: dict[SSAValue, Constant]) -> Constant:
        if opcodes := opcodes_of(op):
            operands = (known[operand] for operand in op.operands)
            return _computed(opcodes[0], scalar_type(op.results[0].type), *operands)
        values = [known[operand] for operand in op.operands[_is_load(op) :]]
        if isinstance(op, affine.ApplyOp | affine.LoadOp):
            values = _applied(op.map.data, values)
        if not _is_load(op):
            return values[0]
        return self._tables[root_of(op.operands[0])][tuple(Linear(x.signed) for x in values)]


def _is_load(op: Operation) -> bool:
    return isinstance(op, memref.LoadOp | affine.LoadOp)


def _is_exact(op: Operation) -> bool:
    return all(OPS[opcode].exact for opcode in opcodes_of(op) or ())


def _applied(map_: AffineMap, operands: list[Constant]) -> list[Constant]:
    def binary(opcode: str, left: Constant, right: Constant) -> Constant:
        return _computed(opcode, "index", left, right)

    return [evaluate(result, operands, map_.num_dims, index, binary) for result in map_.results]


@lru_cache(_MOST_ENTRIES)
def _computed(opcode: str, type: str, *operands: Constant) -> Constant:
    if (op := OPS[opcode]).exact:
        types, words = [x.type for x in operands], [x.word for x in operands]
        return Constant(type, op.evaluate(types, type, words))
    arguments = [real(x.type, x.word) for x in operands]
    if not all(map(math.isfinite, arguments)):
        raise FloatingPointError
    with precise.precision():
        return Constant.of(type, float(precise.FUNCTIONS[opcode](*map(Decimal, arguments))))
