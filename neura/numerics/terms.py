"""The terms that a formula is written in: ops of the operation table, and look-ups in tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from neura.isa.ops import OPS
from neura.isa.types import WIDTH, Constant, byte_size, is_float, to_word

ARGUMENT, LOOK_UP = "argument", "load"


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of constants of one type, as words."""

    name: str
    type: str
    rows: tuple[tuple[int, ...], ...]

    @staticmethod
    def of(name: str, type: str, rows: Iterable[Sequence[float]]) -> "Table":
        return Table(name, type, tuple(tuple(to_word(type, x) for x in row) for row in rows))

    @property
    def bytes(self) -> int:
        return len(self.rows) * len(self.rows[0]) * byte_size(self.type)

    def row(self, number: "Term") -> list["Term"]:
        """A look-up for each column. Those that a formula does not use cost nothing."""
        at = op("mov" if WIDTH[number.type] == WIDTH["index"] else "sext", number, type="index")
        columns = (Constant("index", column) for column in range(len(self.rows[0])))
        return [_term(LOOK_UP, self.type, (at, column), self) for column in columns]


@dataclass(frozen=True, eq=False)
class Term:
    """A value in a formula. Equal terms are one object, so formulas share their common work.

    Python's operators make the integer or the float op, and round as it does.
    """

    opcode: str
    type: str
    operands: tuple["Term | Constant", ...]
    table: Table | None

    def _either(self, opcode: str) -> str:
        return f"f{opcode}" if is_float(self.type) else opcode

    def __add__(self, other: "Term | float") -> "Term":
        return op(self._either("add"), self, other)

    def __sub__(self, other: "Term | float") -> "Term":
        return op(self._either("sub"), self, other)

    def __rsub__(self, other: float) -> "Term":
        return op(self._either("sub"), other, self)

    def __mul__(self, other: "Term | float") -> "Term":
        return op(self._either("mul"), self, other)

    def __truediv__(self, other: "Term | float") -> "Term":
        return op("fdiv", self, other)

    def __and__(self, other: "Term | int") -> "Term":
        return op("and", self, other)

    def __or__(self, other: "Term | int") -> "Term":
        return op("or", self, other)

    @property
    def bits(self) -> "Term":
        """Of a float, as an integer."""
        return op("bitcast", self, type=f"i{WIDTH[self.type]}")

    @property
    def as_float(self) -> "Term":
        """The float that has these bits."""
        return op("bitcast", self, type=f"f{WIDTH[self.type]}")


@cache
def _term(
    opcode: str, type: str, operands: tuple[Term | Constant, ...], table: Table | None
) -> Term:
    return Term(opcode, type, operands, table)


def argument(type: str) -> Term:
    return _term(ARGUMENT, type, (), None)


def op(opcode: str, *given: Term | float, type: str | None = None) -> Term:
    """An op of the table. A number stands for a constant of the other operands' type."""
    values = given[1:] if opcode == "sel" else given
    common = next((x.type for x in values if isinstance(x, Term)), type)
    assert common is not None
    operands = tuple(x if isinstance(x, Term) else Constant.of(common, x) for x in given)
    return _term(opcode, type or ("i1" if OPS[opcode].compares else common), operands, None)


def polynomial(x: Term, coefficients: Sequence[Term | float]) -> Term | float:
    """By Horner's rule. The constant coefficient is first."""
    first, *rest = coefficients
    return x * polynomial(x, rest) + first if rest else first


def terms_in(results: Iterable[Term]) -> list[Term]:
    """Each once, and after its operands. The argument is left out."""
    found: dict[Term, None] = {}

    def visit(term: Term | Constant) -> None:
        if isinstance(term, Term) and term.opcode != ARGUMENT and term not in found:
            for operand in term.operands:
                visit(operand)
            found[term] = None

    for result in results:
        visit(result)
    return list(found)
