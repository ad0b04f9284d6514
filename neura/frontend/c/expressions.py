"""Expressions. Where C leaves the order open, operands go from left to right."""

from abc import abstractmethod
from dataclasses import replace

from pycparser import c_ast

from neura.frontend.c import literals
from neura.frontend.c.arithmetic import COMPARISONS
from neura.frontend.c.graph import DraftValue, Ref
from neura.frontend.c.model import (
    BOOL,
    FALSE,
    INT,
    LONG,
    NULL,
    TRUE,
    ULONG,
    VOID,
    Datum,
    Number,
    Pointer,
    PointerTo,
    Scalar,
    Type,
    Variable,
    common,
    peeled,
    promoted,
)
from neura.frontend.c.objects import Objects
from neura.frontend.c.syntax import Syntax


class Expressions(Objects):
    """The layer of the translator that gives expressions their values and addresses."""

    @abstractmethod
    def call(self, node: Syntax) -> Datum | None: ...

    def value(self, node: Syntax) -> Datum:
        if (value := self.evaluate(node)) is None:
            with self.at(node):
                raise self.error("this expression has no value", "use one that is not void")
        return value

    def condition(self, node: Syntax) -> Ref:
        with self.at(node):
            return self.test(self.value(node))

    def evaluate(self, node: Syntax) -> Datum | None:
        with self.at(node):
            match node:
                case c_ast.Constant():
                    return self._literal(node)
                case c_ast.ID() if isinstance(meaning := self.lookup(node.name), Scalar):
                    return meaning
                case c_ast.ID() | c_ast.ArrayRef() | c_ast.UnaryOp(op="*"):
                    return self.load(self.address(node))
                case c_ast.UnaryOp():
                    return self._unary(node)
                case c_ast.BinaryOp():
                    return self._chain(node)
                case c_ast.Assignment():
                    value, target = self.value(node.rvalue), self.address(node.lvalue)
                    if node.op != "=":
                        value = self.binary(node.op[:-1], self.load(target), value)
                    return self.store(target, value)
                case c_ast.TernaryOp():
                    return self._conditional(node)
                case c_ast.Cast():
                    if (type := self.type_of(node.to_type)) != VOID:
                        return self.coerce(self.value(node.expr), type)
                    self.evaluate(node.expr)
                    return None
                case c_ast.ExprList():
                    return [self.evaluate(operand) for operand in node.exprs][-1]
                case c_ast.FuncCall():
                    return self.call(node)
            raise self.refusal(node)

    def _literal(self, node: Syntax) -> Scalar:
        if node.type == "string":
            fix = "declare an array of char, and give it the string as its initialiser"
            raise self.error("a string cannot be used as a value", fix)
        try:
            return literals.number(node.value)
        except ValueError as error:
            raise self.error(f"{error} is not supported", "use another constant") from None

    def address(self, node: Syntax) -> Pointer:
        with self.at(node):
            match node:
                case c_ast.ID():
                    if isinstance(meaning := self.lookup(node.name), Variable):
                        return Pointer(meaning.type, meaning)
                    if isinstance(meaning, Pointer):
                        return meaning
                case c_ast.ArrayRef():
                    return self._pointer(
                        self.binary("+", self.value(node.name), self.value(node.subscript))
                    )
                case c_ast.UnaryOp(op="*"):
                    return self._pointer(self.value(node.expr))
                case c_ast.StructRef() | c_ast.CompoundLiteral():
                    raise self.refusal(node)
            raise self.error("this is not a variable or an element", "name one here")

    def _pointer(self, value: Datum) -> Pointer:
        if not isinstance(value, Pointer):
            raise self.error("this is not an array or a pointer", "remove the subscript or the '*'")
        return value

    def _unary(self, node: Syntax) -> Datum:
        match node.op:
            case "&":
                found = self.address(node.expr)
                return replace(found, flat=len(found.subscripts) > 1)
            case "!":
                return self.from_truth(self.negated(self.condition(node.expr)))
            case "++" | "--" | "p++" | "p--":
                old = self.load(target := self.address(node.expr))
                new = self.store(target, self.binary(node.op[-1], old, Scalar.of(INT, 1)))
                return old if node.op[0] == "p" else new
            case "sizeof":
                return self.from_form(self.size_of(self._type(node.expr, decayed=False)), ULONG)
            case "_Alignof":
                return self.from_form(self.size_of(peeled(self._type(node.expr))[0]), ULONG)
        value = self.number(node.expr)
        if node.op == "~":
            if value.type.real:
                raise self.error("'~' needs an integer", "cast the operand to an integer type")
            return self.arithmetic("^", value, Scalar.of(promoted(value.type), -1))
        return self.minus(value) if node.op == "-" else self.convert(value, promoted(value.type))

    def _type(self, node: Syntax, decayed: bool = True) -> Type:
        if isinstance(node, c_ast.Typename):
            return self.type_of(node)
        with self.unevaluated(), self.typing(True):
            if not decayed and self._is_object(node):
                type = self.address(node).target
            else:
                value = self.evaluate(node)
                type = VOID if value is None else _type_of(value)
        return type

    def _is_object(self, node: Syntax) -> bool:
        if isinstance(node, c_ast.ID):
            return not isinstance(self.lookup(node.name), Scalar)
        return isinstance(node, c_ast.ArrayRef) or (
            isinstance(node, c_ast.UnaryOp) and node.op == "*"
        )

    def _chain(self, node: Syntax) -> Datum:
        """A long sum leans to the left, so it is walked without recursion."""
        spine = []
        while isinstance(node, c_ast.BinaryOp):
            spine.append(node)
            node = node.left
        value = self.value(node)
        for operation in reversed(spine):
            with self.at(operation):
                if operation.op in ("&&", "||"):
                    value = self._logical(operation.op == "&&", self.test(value), operation.right)
                else:
                    value = self.binary(operation.op, value, self.value(operation.right))
        return value

    def _logical(self, both: bool, first: Ref, second: Syntax) -> Scalar:
        def evaluated() -> Scalar:
            return Scalar(BOOL, self.condition(second))

        def skipped() -> Scalar:
            return Scalar(BOOL, FALSE if both else TRUE)

        then, otherwise = (evaluated, skipped) if both else (skipped, evaluated)
        return self.from_truth(self.test(self.choose(first, then, otherwise)))

    def _conditional(self, node: Syntax) -> Datum | None:
        yes, no = self._type(node.iftrue), self._type(node.iffalse)
        type = yes if isinstance(yes, PointerTo) and yes.target != VOID else no
        if isinstance(yes, Number) and isinstance(no, Number):
            type = common(yes, no)
        elif isinstance(no, Number):
            type = yes
        condition = self.condition(node.cond)
        if VOID in (yes, no):
            arms = node.iftrue, node.iffalse
            self.branch(condition, lambda: self.evaluate(arms[0]), lambda: self.evaluate(arms[1]))
            return None
        if self.only_type and isinstance(type, Number):  # Or a nest would take exponential time.
            return Scalar(type, DraftValue(type.ir))
        return self.choose(
            condition,
            lambda: self.coerce(self.value(node.iftrue), type),
            lambda: self.coerce(self.value(node.iffalse), type),
        )

    def binary(self, symbol: str, left: Datum, right: Datum) -> Datum:
        if isinstance(left, Scalar) and isinstance(right, Scalar):
            return self.arithmetic(symbol, left, right)
        if isinstance(left, Scalar) and symbol in ("+", "==", "!="):
            left, right = right, left
        if isinstance(left, Pointer) and symbol in ("==", "!="):
            right = self.coerce(right, PointerTo(left.target))
            assert isinstance(right, Pointer)
            if NULL in (left.lost, right.lost):
                equal = self.test(left) == self.test(right)
                holds = equal if symbol == "==" else not equal
                return Scalar.of(INT, 1 if holds else 0)
        if isinstance(left, Pointer) and isinstance(right, Scalar):
            if symbol in ("+", "-") and not right.type.real:
                return self.moved(left, self.form(right) * (1 if symbol == "+" else -1))
        elif isinstance(left, Pointer) and isinstance(right, Pointer):
            if self.base_of(left) is not self.base_of(right):
                cause = "comparing or subtracting pointers into two arrays is not supported"
                raise self.error(cause, "compare indices instead")
            first, second = (self.from_form(self.offset(side), LONG) for side in (left, right))
            if symbol in COMPARISONS:
                return self.arithmetic(symbol, first, second)
            if symbol == "-":
                row = self.from_form(self.count_of(peeled(left.target)[1]), LONG)
                return self.arithmetic("/", self.arithmetic("-", first, second), row)
        cause = f"'{symbol}' cannot take these operands"
        raise self.error(cause, "a pointer can be moved by an integer, compared or subtracted")


def _type_of(value: Datum) -> Type:
    return value.type if isinstance(value, Scalar) else PointerTo(value.target)
