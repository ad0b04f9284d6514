"""Integers that follow loop indices, but may wrap round: C's `int`, and counts that a loop keeps.

Such a value equals an affine sum only modulo 2 to its width. The solver is told just that, and
works out from the loops' bounds whether it wraps.
"""

from dataclasses import dataclass
from typing import Protocol

from xdsl.ir import SSAValue

from neura.analysis.induction import Code, Gains, Term, lone_value, number_of, width_of
from neura.analysis.linear import Linear
from neura.analysis.loops import Level
from neura.isa.types import Constant

_MAX_DEPTH = 12


@dataclass(frozen=True, slots=True)
class Count:
    """A value that a loop carries: `first`, plus from `low` to `high` for each trip so far."""

    level: Level
    first: Linear
    low: int
    high: int


class LoopCode(Code, Protocol):
    """Code that also knows the loops inside its levels."""

    def is_index(self, value: SSAValue) -> bool: ...

    def carried_inside(self, value: SSAValue) -> tuple[Level, Term, Term] | None:
        """If a for loop inside the levels carries it: that loop, its first value and its next."""
        ...


class Wrapping:
    """The sums that values are congruent to. An atom narrower than `index` is a signed number."""

    def __init__(self, code: LoopCode) -> None:
        self.code = code
        self._forms: dict[SSAValue, Linear | Count | None] = {}
        self._sources: dict[SSAValue, SSAValue] = {}

    def source_of(self, value: SSAValue) -> SSAValue:
        """The same signed number, before it was extended or handed on."""
        if value not in self._sources:
            match self.code.definition(value):
                case "sext" | "mov", [operand] if source := lone_value(operand):
                    self._sources[value] = self.source_of(source)
                case _:
                    self._sources[value] = value
        return self._sources[value]

    def form_of(self, value: SSAValue, budget: int = _MAX_DEPTH) -> Linear | Count | None:
        """None unless the value follows an index or a count."""
        if (value := self.source_of(value)) not in self._forms:
            self._forms[value] = self._derive(value, budget - 1) if budget else None
        return self._forms[value]

    def difference(self, left: Term, right: Term) -> Linear | None:
        """Of two narrow integers, as signed numbers, if one of them has a form."""
        if any(isinstance(term, SSAValue) and self.form_of(term) for term in (left, right)):
            return self._plain(left) - self._plain(right)
        return None

    def _derive(self, value: SSAValue, budget: int) -> Linear | Count | None:
        if carried := self.code.carried_inside(value):
            level, first, following = carried
            gain = Gains(self.code, value, {}).of(following)
            is_counted = len(level.lower) == 1 and (level.step.value or 0) > 0
            if is_counted and gain and not gain.or_width and gain.width == width_of(value):
                return Count(level, self._expanded(first, budget), gain.low, gain.high)
            return None
        opcode, operands = self.code.definition(value)
        if opcode == "trunc" and isinstance(whole := operands[0], Linear):
            return whole if any(map(self.code.is_index, whole.values())) else None
        if opcode not in ("add", "sub", "mul"):
            return None
        if not any(isinstance(x, SSAValue) and self.form_of(x, budget) for x in operands):
            return None
        left, right = (self._expanded(operand, budget) for operand in operands)
        if opcode != "mul":
            return left + right if opcode == "add" else left - right
        factors = [number_of(operand) for operand in operands]
        return right * factors[0] if factors[0] else left * factors[1] if factors[1] else None

    def _expanded(self, term: Term, budget: int) -> Linear:
        """A sum that is congruent to the term, at the term's own width."""
        if isinstance(term, SSAValue) and width_of(self.source_of(term)) == width_of(term):
            form = self.form_of(term, budget)
            return form if isinstance(form, Linear) else self._plain(term)
        return self._plain(term)

    def _plain(self, term: Term) -> Linear:
        if isinstance(term, Constant):
            return Linear(term.signed)
        return term if isinstance(term, Linear) else Linear(0, {self.source_of(term): 1})
