"""Adds nodes to the function, folding constants and reusing what has been computed."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from neura.errors import Location, NeuraError
from neura.frontend.c.graph import DraftBlock, DraftValue, Form, Node, Ref, atoms
from neura.frontend.c.model import TRUE
from neura.frontend.limits import MAX_REGION_DEPTH
from neura.isa.folding import fold
from neura.isa.ops import OPS
from neura.isa.types import Constant

MAX_STEPS = 100_000
"""The statements and operations of a function, with its calls inlined."""
TOO_LONG = (
    f"with its calls inlined, the function passes the limit of {MAX_STEPS:,} steps",
    "turn repeated code into a loop, or split the function",
)


def is_harmless(node: Node) -> bool:
    """Whether the node may run where the program would not run it."""
    if node.kind in OPS and OPS[node.kind].divides:
        return isinstance(divisor := node.operands[1], Constant) and divisor.signed > 0
    return node.kind in ("sum", "quotient", "cast") or (node.kind in OPS and OPS[node.kind].exact)


class Drafter:
    """The lowest layer of the translator, which appends nodes to the current block."""

    def __init__(self, where: Location) -> None:
        self.where = where
        self.body = self.block = DraftBlock()
        self.known: ChainMap[object, DraftValue] = ChainMap()
        self.loop_depth = self.steps = 0

    def error(self, cause: str, fix: str) -> NeuraError:
        return NeuraError(cause, self.where, fix)

    def spend(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise self.error(*TOO_LONG)

    @contextmanager
    def inside(self, block: DraftBlock, loop: bool = False) -> Iterator[None]:
        if len(self.known.maps) >= MAX_REGION_DEPTH:
            cause = f"loops and conditions nest deeper than {MAX_REGION_DEPTH} levels"
            raise self.error(cause, "flatten the code; a long else-if chain can be a switch")
        before = self.block, self.known, self.loop_depth, self.where
        self.block, self.known = block, self.known.new_child()
        if loop:
            self.loop_depth += 1
        try:
            yield
        finally:
            self.block, self.known, self.loop_depth, self.where = before

    def add(self, kind: str, operands: Sequence[Ref] = (), forms: Sequence[Form] = ()) -> Node:
        self.spend()
        self.block.nodes.append(node := Node(kind, self.where, list(operands), list(forms)))
        return node

    def result(self, node: Node, type: str) -> DraftValue:
        value = DraftValue(type, node, top=self.block is self.body, affine=not self.loop_depth)
        node.results.append(value)
        return value

    def op(self, kind: str, type: str, *operands: Ref, forms: Sequence[Form] = ()) -> Ref:
        """A pure op. One that needs only values of the function's own block goes there."""
        if kind in OPS and (folded := fold(OPS[kind], operands, type)) is not None:
            return folded
        key = (kind, type, operands, tuple(forms))
        if (value := self.known.get(key)) is None:
            node = self.add(kind, operands, forms)
            value = self.known[key] = self.result(node, type)
            inputs = [ref for ref in (*operands, *atoms(forms)) if isinstance(ref, DraftValue)]
            if all(source.top for source in inputs) and is_harmless(node):
                self.body.nodes.append(self.block.nodes.pop())
                value.top = value.affine = True
                self.known.maps[-1][key] = value
        return value

    def negated(self, flag: Ref) -> Ref:
        node = flag.node if isinstance(flag, DraftValue) else None
        if node and node.kind == "xor" and node.operands[1] == TRUE:
            return node.operands[0]
        return self.op("xor", "i1", flag, TRUE)

    def index(self, form: Form) -> Ref:
        """The sum as one value."""
        if form.value is not None:
            return Constant.of("index", form.value)
        if form == Form.of(form.terms[0][0]):
            return form.terms[0][0]
        return self.op("sum", "index", forms=[form])

    def combined(self, opcode: str, left: Form, right: Form) -> Form:
        result = self.op(opcode, "index", self.index(left), self.index(right))
        return Form.of(result) + Form(wraps=left.wraps or right.wraps)

    def product(self, left: Form, right: Form) -> Form:
        if left.value is not None:
            return right * left.value
        return self.combined("mul", left, right) if right.value is None else left * right.value

    def quotient(self, left: Form, right: Form) -> Form:
        """Rounded down."""
        divisor = right.value
        if divisor is None or divisor <= 0:
            return self.combined("floordiv", left, right)
        if all(factor % divisor == 0 for _, factor in left.terms):
            terms = tuple((atom, factor // divisor) for atom, factor in left.terms)
            return Form(left.constant // divisor, terms)
        result = self.op("quotient", "index", forms=[left, right])
        assert isinstance(result, DraftValue)
        result.affine, result.counter = left.affine, not result.top
        result.low, result.high = left.low / divisor - 1, left.high / divisor
        if left.low >= 0:
            result.low = 0
        return Form.of(result)
