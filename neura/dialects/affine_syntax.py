"""Affine expressions, maps and sets as text.

Reading keeps an expression's shape, and printing shows it, so that an expression costs the same
operations before and after a trip through text. Products and quotients of variables are allowed.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineConstraintExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSet,
    AffineSymExpr,
)
from xdsl.ir.affine import AffineBinaryOpKind as Kind
from xdsl.parser import Parser
from xdsl.printer import Printer

MAX_EXPRESSION_DEPTH = 128
MAX_EXPRESSION_OPERATORS = 4096

_DIVISIONS = {"mod": Kind.Mod, "floordiv": Kind.FloorDiv, "ceildiv": Kind.CeilDiv}
_PAREN, _SQUARE = Parser.Delimiter.PAREN, Parser.Delimiter.SQUARE

_Measured = tuple[AffineExpr, int]
"""An expression and its depth."""


def _negated(expr: AffineExpr) -> AffineExpr:
    match expr:
        case AffineConstantExpr(value):
            return AffineConstantExpr(-value)
        case AffineBinaryOpExpr(Kind.Mul, lhs, AffineConstantExpr(value)):
            return AffineBinaryOpExpr(Kind.Mul, lhs, AffineConstantExpr(-value))
    return AffineBinaryOpExpr(Kind.Mul, expr, AffineConstantExpr(-1))


class _ExpressionReader:
    """Reads one expression. `variable` reads a dimension or a symbol, if one comes next."""

    def __init__(self, parser: Parser, variable: Callable[[], AffineExpr | None]) -> None:
        self.parser = parser
        self.variable = variable
        self.start = parser.pos
        self.operators = 0

    def read(self) -> AffineExpr:
        expr, _ = self._sum(0)
        for part in expr.dfs():
            self._check_range(part)
        return expr

    def _sum(self, nesting: int) -> _Measured:
        left = self._product(nesting)
        while True:
            if self.parser.parse_optional_punctuation("+"):
                right = self._product(nesting)
            elif self.parser.parse_optional_punctuation("-"):
                term, depth = self._product(nesting)
                right = _negated(term), depth + 1
            else:
                return left
            left = self._join(Kind.Add, left, right)

    def _product(self, nesting: int) -> _Measured:
        left = self._factor(nesting)
        while True:
            if self.parser.parse_optional_punctuation("*"):
                kind = Kind.Mul
            elif word := self.parser.parse_optional_keyword_in(_DIVISIONS):
                kind = _DIVISIONS[word]
            else:
                return left
            left = self._join(kind, left, self._factor(nesting))

    def _factor(self, nesting: int) -> _Measured:
        self._check_size(nesting)
        if self.parser.parse_optional_punctuation("-"):
            expr, depth = self._factor(nesting + 1)
            return _negated(expr), depth + 1
        if self.parser.parse_optional_punctuation("("):
            inner = self._sum(nesting + 1)
            self.parser.parse_punctuation(")")
            return inner
        if (value := self.parser.parse_optional_integer(allow_boolean=False)) is not None:
            return AffineConstantExpr(value), 0
        return self.parser.expect(self.variable, "expected an affine expression"), 0

    def _join(self, kind: Kind, left: _Measured, right: _Measured) -> _Measured:
        (lhs, lhs_depth), (rhs, rhs_depth) = left, right
        depth = max(lhs_depth, rhs_depth) + 1
        self.operators += 1
        self._check_size(depth)
        if isinstance(rhs, AffineConstantExpr):
            if kind in _DIVISIONS.values() and rhs.value <= 0:
                self.parser.raise_error(
                    f"the divisor of '{kind.get_token()}' must be positive, not {rhs.value}",
                    self.start,
                )
            if isinstance(lhs, AffineConstantExpr):
                folded = AffineConstantExpr(AffineBinaryOpExpr(kind, lhs, rhs).eval((), ()))
                self._check_range(folded)
                return folded, 0
        elif kind is Kind.Mul and isinstance(lhs, AffineConstantExpr):
            lhs, rhs = rhs, lhs
        return AffineBinaryOpExpr(kind, lhs, rhs), depth

    def _check_size(self, depth: int) -> None:
        if depth > MAX_EXPRESSION_DEPTH or self.operators > MAX_EXPRESSION_OPERATORS:
            self.parser.raise_error(
                f"the expression is past the limit of {MAX_EXPRESSION_DEPTH} levels and "
                f"{MAX_EXPRESSION_OPERATORS} operators\nsplit it with 'affine.apply'",
                self.start,
            )

    def _check_range(self, expr: AffineExpr) -> None:
        if isinstance(expr, AffineConstantExpr) and not -(2**63) <= expr.value < 2**63:
            self.parser.raise_error("a constant here does not fit in 64 bits", self.start)


def _parse_space(parser: Parser) -> tuple[int, int, Callable[[], AffineExpr]]:
    """`(d0, d1)[s0]`: the two counts, and a reader of expressions over those names."""
    dims = parser.parse_comma_separated_list(_PAREN, parser.parse_identifier)
    symbols = parser.parse_optional_comma_separated_list(_SQUARE, parser.parse_identifier) or []
    names: dict[str, AffineExpr] = {name: AffineDimExpr(i) for i, name in enumerate(dims)}
    names |= {name: AffineSymExpr(i) for i, name in enumerate(symbols)}
    if len(names) != len(dims) + len(symbols):
        parser.raise_error("two dimensions or symbols have the same name")

    def variable() -> AffineExpr | None:
        start = parser.pos
        if (name := parser.parse_optional_identifier()) is None:
            return None
        if name not in names:
            parser.raise_error(f"'{name}' is not one of the dimensions or symbols", start)
        return names[name]

    return len(dims), len(symbols), lambda: _ExpressionReader(parser, variable).read()


def parse_map(parser: Parser) -> AffineMap:
    dims, symbols, expression = _parse_space(parser)
    parser.parse_punctuation("->")
    return AffineMap(dims, symbols, tuple(parser.parse_comma_separated_list(_PAREN, expression)))


def parse_set(parser: Parser) -> AffineSet:
    """A set, with each constraint as `expr >= 0` or `expr == 0`."""
    dims, symbols, expression = _parse_space(parser)
    zero = AffineConstantExpr(0)

    def constraint() -> AffineConstraintExpr:
        lhs = expression()
        if parser.parse_optional_punctuation("<"):
            relation = "<"
        else:
            relation = parser.parse_optional_punctuation(">") or "="
            if relation == "=":
                parser.parse_punctuation("=", ", '>=' or '<=' in a constraint")
        parser.parse_punctuation("=", ": a constraint uses '>=', '<=' or '=='")
        rhs = expression()
        if relation == "<":
            lhs, rhs = rhs, lhs
        kind = AffineConstraintKind.eq if relation == "=" else AffineConstraintKind.ge
        return AffineConstraintExpr(
            kind, lhs if rhs == zero else lhs + _negated(rhs), zero, canonicalize=False
        )

    parser.parse_punctuation(":")
    return AffineSet(dims, symbols, tuple(parser.parse_comma_separated_list(_PAREN, constraint)))


class ValueExpressions:
    """Reads expressions over SSA values, such as `%i + symbol(%n)`, and collects the values."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._dims: dict[SSAValue, int] = {}
        self._symbols: dict[SSAValue, int] = {}

    def read(self) -> AffineExpr:
        return _ExpressionReader(self._parser, self._variable).read()

    def finish(self, results: Sequence[AffineExpr]) -> tuple[AffineMap, list[SSAValue]]:
        map = AffineMap(len(self._dims), len(self._symbols), tuple(results))
        return map, [*self._dims, *self._symbols]

    def _variable(self) -> AffineExpr | None:
        if self._parser.parse_optional_keyword("symbol"):
            with self._parser.in_parens():
                symbol = self._parser.parse_operand(IndexType())
            return AffineSymExpr(self._symbols.setdefault(symbol, len(self._symbols)))
        if (dim := self._parser.parse_optional_operand(IndexType())) is None:
            return None
        return AffineDimExpr(self._dims.setdefault(dim, len(self._dims)))


def parse_subscripts(parser: Parser) -> tuple[AffineMap, list[SSAValue]]:
    """`[%i + 1, symbol(%n)]`."""
    reader = ValueExpressions(parser)
    return reader.finish(parser.parse_comma_separated_list(_SQUARE, reader.read))


def in_order_of_use(
    map: AffineMap, operands: Sequence[SSAValue]
) -> tuple[AffineMap, Sequence[SSAValue]]:
    """The same subscripts as `parse_subscripts` would give: each used value once, in order."""
    if len(operands) != map.num_dims + map.num_symbols:
        return map, operands  # The verifier reports it.
    dims: dict[SSAValue, int] = {}
    symbols: dict[SSAValue, int] = {}

    def renumber(expr: AffineExpr) -> AffineExpr:
        match expr:
            case AffineDimExpr(i):
                return AffineDimExpr(dims.setdefault(operands[i], len(dims)))
            case AffineSymExpr(i):
                return AffineSymExpr(symbols.setdefault(operands[map.num_dims + i], len(symbols)))
            case AffineBinaryOpExpr(kind, lhs, rhs):
                return AffineBinaryOpExpr(kind, renumber(lhs), renumber(rhs))
        return expr

    results = tuple(renumber(result) for result in map.results)
    return AffineMap(len(dims), len(symbols), results), [*dims, *symbols]


def _print_expression(
    printer: Printer, expr: AffineExpr, variable: Callable[[AffineExpr], None]
) -> None:
    def emit(part: AffineExpr, bracket: bool = False) -> None:
        match part:
            case AffineConstantExpr(value):
                printer.print_int(value)
            case AffineBinaryOpExpr() if bracket:
                with printer.in_parens():
                    emit(part)
            case AffineBinaryOpExpr(Kind.Add, lhs, rhs):
                subtrahend = _subtrahend(rhs)
                term = rhs if subtrahend is None else subtrahend
                emit(lhs)
                printer.print_string(" + " if subtrahend is None else " - ")
                emit(term, isinstance(term, AffineBinaryOpExpr) and term.kind is Kind.Add)
            case AffineBinaryOpExpr(Kind.Mul, lhs, AffineConstantExpr(-1)) if _negated(lhs) == part:
                printer.print_string("-")
                emit(lhs, True)
            case AffineBinaryOpExpr(kind, lhs, rhs):
                emit(lhs, True)
                printer.print_string(f" {kind.get_token()} ")
                emit(rhs, True)
            case _:
                variable(part)

    emit(expr)


def _subtrahend(term: AffineExpr) -> AffineExpr | None:
    """What to print after a minus sign so that it reads back as `term`, if it is negative."""
    match term:
        case AffineBinaryOpExpr(Kind.Mul, lhs, AffineConstantExpr(-1)) if _negated(lhs) == term:
            return lhs
        case AffineConstantExpr(k) | AffineBinaryOpExpr(Kind.Mul, _, AffineConstantExpr(k)):
            return _negated(term) if k < 0 else None
    return None


def _print_named(printer: Printer, expr: AffineExpr) -> None:
    _print_expression(printer, expr, lambda variable: printer.print_string(str(variable)))


def _print_space(printer: Printer, dims: int, symbols: int) -> None:
    printer.print_string(f"({', '.join(f'd{i}' for i in range(dims))})")
    if symbols:
        printer.print_string(f"[{', '.join(f's{i}' for i in range(symbols))}]")


def print_map(printer: Printer, map: AffineMap) -> None:
    printer.print_string("affine_map<")
    _print_space(printer, map.num_dims, map.num_symbols)
    with printer.delimited(" -> (", ")>"):
        printer.print_list(map.results, lambda result: _print_named(printer, result))


def print_set(printer: Printer, set: AffineSet) -> None:
    def print_constraint(constraint: AffineConstraintExpr) -> None:
        _print_named(printer, constraint.lhs)
        printer.print_string(f" {constraint.kind.value} ")
        _print_named(printer, constraint.rhs)

    printer.print_string("affine_set<")
    _print_space(printer, set.num_dims, set.num_symbols)
    with printer.delimited(" : (", ")>"):
        printer.print_list(set.constraints, print_constraint)


def print_results(printer: Printer, map: AffineMap, operands: Sequence[SSAValue]) -> None:
    """A map's results with the operands written in: `%i + 1, symbol(%n)`."""

    def variable(expr: AffineExpr) -> None:
        if isinstance(expr, AffineDimExpr):
            printer.print_ssa_value(operands[expr.position])
        elif isinstance(expr, AffineSymExpr):
            with printer.delimited("symbol(", ")"):
                printer.print_ssa_value(operands[map.num_dims + expr.position])

    printer.print_list(map.results, lambda result: _print_expression(printer, result, variable))
