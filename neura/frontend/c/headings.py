"""Recognises the heading of a `for` loop that counts."""

from dataclasses import dataclass

from pycparser import c_ast

from neura.frontend.c.expressions import Expressions
from neura.frontend.c.graph import Form
from neura.frontend.c.model import INT, Buffer, Number, Scalar, Variable, common
from neura.frontend.c.syntax import Syntax, walk

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


@dataclass(frozen=True)
class Heading:
    """The counter, bounds and step of a `for` loop that counts.

    An index goes from `start` to below `end`. The counter is `origin` + `direction` × index.
    """

    counter: Variable
    start: Form
    end: Form
    step: Form
    origin: Form
    direction: int
    inputs: set[Variable | Buffer]
    """What the body must leave alone for all this to hold."""
    others: list[Syntax]
    """The rest of what follows each iteration."""


def heading_of(b: Expressions, loop: Syntax) -> Heading | None:
    """Computes the bounds where `b` stands, which is after the loop's first clause."""
    test = loop.cond
    if not isinstance(test, c_ast.BinaryOp) or test.op not in _MIRRORED or not loop.next:
        return None
    updates = loop.next.exprs if isinstance(loop.next, c_ast.ExprList) else [loop.next]
    sides = (test.left, test.op, test.right), (test.right, _MIRRORED[test.op], test.left)
    for name, relation, bound in sides:
        for update in updates if isinstance(name, c_ast.ID) else ():
            others = [other for other in updates if other is not update]
            if (change := _change(update, name.name)) and not _mention(others, name.name):
                counter = b.lookup(name.name)
                if isinstance(counter, Variable) and not counter.constant:
                    return _measured(b, counter, relation, bound, change, others)
    return None


def _mention(nodes: list[Syntax], name: str) -> bool:
    found = (inner for node in nodes for inner in walk(node))
    return any(_is(node, name) or isinstance(node, c_ast.FuncCall) for node in found)


def _is(node: Syntax, name: str) -> bool:
    return isinstance(node, c_ast.ID) and node.name == name


def _change(node: Syntax, name: str) -> tuple[int, Syntax | None] | None:
    """The sign and the amount of a step; no amount means 1."""
    if isinstance(node, c_ast.UnaryOp) and node.op[-2:] in ("++", "--") and _is(node.expr, name):
        return int(node.op[-1] + "1"), None
    if not isinstance(node, c_ast.Assignment) or not _is(node.lvalue, name):
        return None
    value = node.rvalue
    if node.op in ("+=", "-="):
        return int(node.op[0] + "1"), value
    if node.op == "=" and isinstance(value, c_ast.BinaryOp) and value.op in ("+", "-"):
        if _is(value.left, name):
            return int(value.op + "1"), value.right
        if _is(value.right, name) and value.op == "+":
            return 1, value.left
    return None


def _measured(
    b: Expressions,
    counter: Variable,
    relation: str,
    bound: Syntax,
    change: tuple[int, Syntax | None],
    others: list[Syntax],
) -> Heading | None:
    (direction, amount), type, first = change, counter.type, b.read(counter)
    if not isinstance(type, Number) or type.real or type.bits == 1:
        return None
    with b.watched() as effects:
        stride = b.value(amount) if amount else Scalar.of(INT, 1)
        if any(isinstance(source, Buffer) for source in effects.reads):
            return None  # A loop of no trips never loads its step.
        limit = b.value(bound)
    if not isinstance(limit, Scalar) or not isinstance(stride, Scalar):
        return None
    if effects.writes or counter in effects.reads or limit.type.real or stride.type.real:
        return None
    assert isinstance(first, Scalar)
    compared = common(type, limit.type)
    begin, last, step = b.exact(first), b.exact(b.convert(limit, compared)), b.exact(stride)
    if step.value is not None and step.value < 0:
        direction, step = -direction, step * -1
    if step.value == 0 or not INT.holds(step.constant):
        return None
    if relation == "!=" and step.value == 1 and compared.signed and type.bits >= 32:
        relation = "<" if direction > 0 else ">"
        if ((last - begin) * direction).high < 0:
            return None
    if relation[0] != ("<" if direction > 0 else ">"):
        return None
    if type.signed and not compared.signed and (direction < 0 or begin.low < 0):
        return None
    if relation[1:]:
        last += direction
    # The counter must hold the value that ends the loop.
    beyond = last + (step - 1) * direction
    extreme = beyond.high if direction > 0 else beyond.low
    assumed = type.bits >= 32 and beyond.value is None and (type.signed or direction > 0)
    if not assumed and not type.holds(extreme):
        return None
    if any(abs(edge.constant) >= 1 << 60 for edge in (begin, last)):
        return None
    inputs = effects.reads | {counter}
    if direction > 0:
        return Heading(counter, begin, last, step, Form(), 1, inputs, others)
    return Heading(counter, Form(), begin - last, step, begin, -1, inputs, others)
