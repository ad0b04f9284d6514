"""Translates the engine, which is written in a small subset of Python, to LLVM IR.

A function takes the state `s`, then integers, and returns an integer, a bool or nothing. It may
use integer locals and module constants, `s.field`, `s.field[i]`, arithmetic, single comparisons,
`and`, `or` and `not` on truth values, `if`, `while`, `for` over a `range` with a constant step,
`min`, `max`, `abs`, and calls to other such functions. Values must fit in 64 bits, divisors must
be positive and indices must be in range. Within those rules both forms compute the same.
"""

import ast
import inspect
from collections.abc import Callable, Sequence
from types import ModuleType

_ARITHMETIC: dict[type[ast.AST], str] = {
    ast.Add: "add nsw",
    ast.Sub: "sub nsw",
    ast.Mult: "mul nsw",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "ashr",
}
_COMPARISONS: dict[type[ast.AST], str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "slt",
    ast.LtE: "sle",
    ast.Gt: "sgt",
    ast.GtE: "sge",
}


def translate(modules: Sequence[ModuleType], fields: Sequence[str]) -> str:
    """IR for the modules' functions. The state is a word for each field: its value or address."""
    lines = []
    for module in modules:
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.FunctionDef):
                lines += _Function(module, fields).define(node)
    # Each array has an alias class of its own, so a store to one leaves the others in registers.
    lines.append('!0 = !{!"state"}')
    for k in range(len(fields)):
        lines.append(f'!{2 * k + 1} = !{{!"field {k}", !0, i64 0}}')
        lines.append(f"!{2 * k + 2} = !{{!{2 * k + 1}, !{2 * k + 1}, i64 0}}")
    return "\n".join(lines)


def symbol(function: Callable[..., object]) -> str:
    return f"{function.__module__}.{function.__name__}"


class _Function:
    """The translation of one of the engine's functions to LLVM IR."""

    def __init__(self, module: ModuleType, fields: Sequence[str]) -> None:
        self.globals, self.fields = vars(module), fields
        self.lines: list[str] = []
        self.locals: list[str] = []
        self.loops: list[tuple[str, str]] = []
        self.count = 0

    def define(self, node: ast.FunctionDef) -> list[str]:
        names = [argument.arg for argument in node.args.args[1:]]
        for name in names:
            self.store(f"%arg.{name}", self.local(name))
        self.block(node.body)
        parameters = "".join(f", i64 %arg.{name}" for name in names)
        linkage = "internal " if node.name.startswith("_") else ""
        name = symbol(self.globals[node.name])
        return [
            f"define {linkage}i64 @{name}(ptr noalias %s{parameters}) nounwind {{",
            *(f"%var.{name} = alloca i64" for name in self.locals),
            *self.lines,
            "ret i64 0\n}",
        ]

    def fresh(self) -> str:
        self.count += 1
        return f"n{self.count}"

    def emit(self, instruction: str) -> str:
        name = f"%{self.fresh()}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def jump(self, target: str, then: str | None = None) -> None:
        """Ends the block, and starts the one called `then`."""
        self.lines.append(f"br label %{target}\n{then or self.fresh()}:")

    def local(self, name: str) -> str:
        if name not in self.locals:
            self.locals.append(name)
        return f"ptr %var.{name}"

    def store(self, value: str, place: str) -> None:
        self.lines.append(f"store i64 {value}, {place}")

    def place(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return self.local(name)
            case ast.Attribute(ast.Name("s"), field):
                word = self.fields.index(field)
                return "ptr " + self.emit(f"getelementptr inbounds i64, ptr %s, i64 {word}")
            case ast.Subscript(ast.Attribute(attr=field) as array, index):
                base, offset = self.emit(f"load ptr, {self.place(array)}"), self.value(index)
                item = self.emit(f"getelementptr inbounds i64, ptr {base}, i64 {offset}")
                return f"ptr {item}, !tbaa !{2 * self.fields.index(field) + 2}"
        raise _unsupported(node)

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(call):
                self.value(call)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                for target, value in zip(targets, [self.value(source) for source in sources]):
                    self.store(value, self.place(target))
            case ast.Assign([target], source):
                self.store(self.value(source), self.place(target))
            case ast.AugAssign(target, op, source):
                place = self.place(target)
                old = self.emit(f"load i64, {place}")
                self.store(self.arithmetic(op, old, self.value(source)), place)
            case ast.Return(result):
                self.lines.append(f"ret i64 {self.value(result) if result else 0}\n{self.fresh()}:")
            case ast.Break():
                self.jump(self.loops[-1][1])
            case ast.Continue():
                self.jump(self.loops[-1][0])
            case ast.If(test, body, otherwise):
                self.choose(test, lambda: self.block(body), lambda: self.block(otherwise))
            case ast.While(test, body, []):
                head, inside, end = self.fresh(), self.fresh(), self.fresh()
                self.jump(head, head)
                self.branch(test, inside, end, inside)
                self.loop(body, head, end)
            case ast.For(target, ast.Call(ast.Name("range"), limits), body, []):
                start = self.value(limits[0]) if len(limits) > 1 else "0"
                stop = self.value(limits[min(1, len(limits) - 1)])
                step = ast.literal_eval(limits[2]) if len(limits) > 2 else 1
                head, inside, end = self.fresh(), self.fresh(), self.fresh()
                counter = self.local(head)
                self.store(start, counter)
                self.jump(head, head)
                index = self.emit(f"load i64, {counter}")
                more = self.emit(f"icmp {'slt' if step > 0 else 'sgt'} i64 {index}, {stop}")
                self.lines.append(f"br i1 {more}, label %{inside}, label %{end}\n{inside}:")
                self.store(index, self.place(target))
                self.store(self.emit(f"add nsw i64 {index}, {step}"), counter)
                self.loop(body, head, end)
            case _:
                raise _unsupported(node)

    def loop(self, body: list[ast.stmt], head: str, end: str) -> None:
        self.loops.append((head, end))
        self.block(body)
        self.loops.pop()
        self.jump(head, end)

    def choose(self, test: ast.expr, then: Callable[[], None], other: Callable[[], None]) -> None:
        yes, no, end = self.fresh(), self.fresh(), self.fresh()
        self.branch(test, yes, no, yes)
        then()
        self.jump(end, no)
        other()
        self.jump(end, end)

    def branch(self, test: ast.expr, yes: str, no: str, then: str) -> None:
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self.branch(operand, no, yes, then)
            case ast.BoolOp(op, operands):
                for operand in operands[:-1]:
                    rest = self.fresh()
                    exits = (rest, no) if isinstance(op, ast.And) else (yes, rest)
                    self.branch(operand, *exits, rest)
                self.branch(operands[-1], yes, no, then)
            case _:
                flag = self.emit(f"icmp ne i64 {self.value(test)}, 0")
                self.lines.append(f"br i1 {flag}, label %{yes}, label %{no}\n{then}:")

    def value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(int(number)):
                return str(int(number))
            case ast.Name(name) if name not in self.locals:
                return str(int(self.globals[name]))
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self.emit(f"load i64, {self.place(node)}")
            case ast.UnaryOp(ast.USub(), operand):
                return self.emit(f"sub nsw i64 0, {self.value(operand)}")
            case ast.BinOp(left, op, right):
                return self.arithmetic(op, self.value(left), self.value(right))
            case ast.Compare(left, [relation], [right]):
                a, b = self.value(left), self.value(right)
                flag = self.emit(f"icmp {_COMPARISONS[type(relation)]} i64 {a}, {b}")
                return self.emit(f"zext i1 {flag} to i64")
            case ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return self.value(ast.IfExp(node, ast.Constant(1), ast.Constant(0)))
            case ast.IfExp(test, then, other):
                result = self.local(self.fresh())
                self.choose(
                    test,
                    lambda: self.store(self.value(then), result),
                    lambda: self.store(self.value(other), result),
                )
                return self.emit(f"load i64, {result}")
            case ast.Call(ast.Name("abs"), [operand]):
                return self.emit(f"call i64 @llvm.abs.i64(i64 {self.value(operand)}, i1 0)")
            case ast.Call(ast.Name("min" | "max" as name), [left, right]):
                a, b = self.value(left), self.value(right)
                return self.emit(f"call i64 @llvm.s{name}.i64(i64 {a}, i64 {b})")
            case ast.Call(ast.Name(name), [ast.Name("s"), *operands], []):
                values = "".join(f", i64 {self.value(operand)}" for operand in operands)
                return self.emit(f"call i64 @{symbol(self.globals[name])}(ptr %s{values})")
        raise _unsupported(node)

    def arithmetic(self, op: ast.operator, a: str, b: str) -> str:
        if not isinstance(op, ast.FloorDiv | ast.Mod):
            return self.emit(f"{_ARITHMETIC[type(op)]} i64 {a}, {b}")
        # LLVM rounds towards zero and Python rounds down. They differ if the remainder is negative.
        remainder = self.emit(f"srem i64 {a}, {b}")
        sign = self.emit(f"ashr i64 {remainder}, 63")
        if isinstance(op, ast.Mod):
            return self.emit(f"add i64 {remainder}, {self.emit(f'and i64 {sign}, {b}')}")
        return self.emit(f"add i64 {self.emit(f'sdiv i64 {a}, {b}')}, {sign}")


def _unsupported(node: ast.AST) -> SyntaxError:
    return SyntaxError(f"outside the engine's subset of Python: {ast.unparse(node)}")
