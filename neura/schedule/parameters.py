"""Deferred parameters, and the expressions that a schedule's figures may be."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from keyword import iskeyword
from typing import Any

from neura.errors import Location, NeuraError

ParameterValue = int | bool | str
"""What a parameter or an expression comes to. A str is a loop's name."""

TYPES = {"int": "an integer", "bool": "a boolean", "loop": "a loop"}
MAX_LENGTH = 500
MAX_CHAIN = 32
_LARGEST = 1 << 62

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
}  # fmt: skip
_RELATIONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt,
    ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_SYNTAX = (
    "use whole numbers, true, false, stage.loop, parameters, + - * // %, comparisons, "
    "and, or, not, min, max and `a if c else b`"
)


def _joining(symbol: str, reverse: bool = False) -> Callable[["Expression", Any], "Expression"]:
    template = f"({{}}) {symbol} ({{}})"
    if reverse:
        return lambda self, other: _filled(template, other, self)
    return lambda self, other: _filled(template, self, other)


def _filled(template: str, *parts: "ParameterValue | Expression") -> "Expression":
    declared = (pair for part in parts if isinstance(part, Expression) for pair in part.parameters)
    return Expression(template.format(*map(spell, parts)), tuple(declared))


@dataclass(frozen=True, eq=False)
class Expression:
    """A figure that is not known yet. `&`, `|` and `~` stand for and, or and not."""

    text: str
    parameters: tuple[tuple[str, str], ...] = ()
    """The name and the type of each parameter that Python code made it from."""
    where: Location | None = None

    __add__, __sub__, __mul__ = _joining("+"), _joining("-"), _joining("*")
    __radd__, __rsub__, __rmul__ = _joining("+", True), _joining("-", True), _joining("*", True)
    __floordiv__, __rfloordiv__, __mod__ = _joining("//"), _joining("//", True), _joining("%")
    __lt__, __le__, __gt__, __ge__ = _joining("<"), _joining("<="), _joining(">"), _joining(">=")
    __and__, __or__ = _joining("and"), _joining("or")
    __rand__, __ror__, __rmod__ = _joining("and", True), _joining("or", True), _joining("%", True)
    __eq__ = _joining("==")  # type: ignore[assignment]
    __ne__ = _joining("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> "Expression":
        return _filled("-({})", self)

    def min(self, other: "int | Expression") -> "Expression":
        return _filled("min({}, {})", self, other)

    def max(self, other: "int | Expression") -> "Expression":
        return _filled("max({}, {})", self, other)

    def choose(
        self, yes: "ParameterValue | Expression", no: "ParameterValue | Expression"
    ) -> "Expression":
        return _filled("({}) if ({}) else ({})", yes, self, no)

    def __invert__(self) -> "Expression":
        return _filled("not ({})", self)

    def __bool__(self) -> bool:
        raise NeuraError(f"'{self.text}' has no value yet", fix="use & | ~, .min, .max or .choose")


def parameter(name: str, type: str = "int") -> Expression:
    """A parameter to use in a schedule now and to bind later. `type` is int, bool or loop."""
    check_declaration(name, type, None)
    return Expression(name, ((name, type),))


def check_declaration(name: str, type: str, where: Location | None) -> None:
    if not name.isidentifier() or not name.isascii() or iskeyword(name) or name.lower() in _TRUTH:
        raise NeuraError(f"'{name}' cannot name a parameter", where, "use letters, digits and _")
    if type not in TYPES:
        raise NeuraError(
            f"parameter '{name}' has the type '{type}'", where, "use int, bool or loop"
        )


def spell(value: "ParameterValue | Expression") -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value.text if isinstance(value, Expression) else str(value)


def type_of(value: ParameterValue) -> str:
    return "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "loop"


class Evaluator:
    """An interpreter of expressions, which checks types and finds cycles among parameters."""

    def __init__(self, types: Mapping[str, str], bound: Mapping[str, Expression]) -> None:
        self.types, self.bound = types, bound
        self._values: dict[str, ParameterValue] = {}
        self._open: list[str] = []

    def evaluate(self, expression: Expression, wanted: str, what: str) -> ParameterValue:
        """`what` names the figure in messages."""
        text, where = expression.text.strip(), expression.where
        try:
            if len(text) > MAX_LENGTH:
                raise NeuraError(
                    f"{what} is longer than {MAX_LENGTH} characters", where, "shorten it"
                )
            value = self._node(ast.parse(text, mode="eval").body, where, what)
        except (SyntaxError, ValueError, RecursionError):
            raise NeuraError(f"cannot read {text!r} as {what}", where, _SYNTAX) from None
        except ZeroDivisionError:
            raise NeuraError(
                f"{what} divides by zero: {text}", where, "bind other values"
            ) from None
        self._typed(value, wanted, where, what, text)
        return value

    def _typed(
        self, value: ParameterValue, wanted: str, where: Location | None, what: str, text: str
    ) -> Any:
        if type_of(value) != wanted:
            cause = f"{what} must be {TYPES[wanted]}, but '{text}' is {TYPES[type_of(value)]}"
            raise NeuraError(
                cause, where, "a loop is written stage.loop" if wanted == "loop" else _SYNTAX
            )
        if isinstance(value, int) and abs(value) > _LARGEST:
            raise NeuraError(f"{what} is past ±2^62", where, "use a smaller number")
        return value

    def _node(self, node: ast.expr, where: Location | None, what: str) -> ParameterValue:
        def get(part: ast.expr, wanted: str) -> Any:
            value = self._node(part, where, what)
            return self._typed(value, wanted, where, f"an operand in {what}", ast.unparse(part))

        match node:
            case ast.Constant(value=int(value)):
                return value
            case ast.Name(id=name):
                return (
                    _TRUTH[name.lower()] if name.lower() in _TRUTH else self.parameter(name, where)
                )
            case ast.Attribute(value=ast.Name(id=stage), attr=loop):
                return f"{stage}.{loop}"
            case ast.UnaryOp(op=ast.USub()):
                return int(-get(node.operand, "int"))
            case ast.UnaryOp(op=ast.Not()):
                return not get(node.operand, "bool")
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return _ARITHMETIC[type(node.op)](get(node.left, "int"), get(node.right, "int"))
            case ast.BoolOp():
                return (all if isinstance(node.op, ast.And) else any)(
                    get(operand, "bool") for operand in node.values
                )
            case ast.Compare(ops=[op], comparators=[right]) if type(op) in _RELATIONS:
                same = isinstance(op, ast.Eq | ast.NotEq)
                kind = type_of(left := self._node(node.left, where, what)) if same else "int"
                return _RELATIONS[type(op)](
                    left if same else get(node.left, kind), get(right, kind)
                )
            case ast.IfExp():
                return self._node(node.body if get(node.test, "bool") else node.orelse, where, what)
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, *_], keywords=[]):
                return int(
                    (min if name == "min" else max)(get(argument, "int") for argument in node.args)
                )
        raise SyntaxError

    def parameter(self, name: str, where: Location | None) -> ParameterValue:
        if name not in self.types:
            fix = "declare it under parameters; a loop is written stage.loop"
            raise NeuraError(f"the schedule has no parameter '{name}'", where, fix)
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            raise NeuraError(
                f"parameter '{name}' depends on itself: {cycle}", where, "bind one to a value"
            )
        if name not in self.bound:
            raise NeuraError(
                f"parameter '{name}' has no value", where, f"pass --param {name}=VALUE"
            )
        if name not in self._values:
            if len(self._open) > MAX_CHAIN:
                raise NeuraError(
                    f"parameter '{name}' is over {MAX_CHAIN} steps down a chain",
                    where,
                    "shorten it",
                )
            self._open.append(name)
            self._values[name] = self.evaluate(
                self.bound[name], self.types[name], f"parameter '{name}'"
            )
            self._open.pop()
        return self._values[name]


_TRUTH = {"true": True, "false": False, "yes": True, "no": False}
