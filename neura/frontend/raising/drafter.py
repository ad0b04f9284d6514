"""Adds nodes to the function, folding constants and reusing what has been computed."""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from neura.errors import Location, NeuraError
from neura.frontend.limits import MAX_REGION_DEPTH
from neura.frontend.raising.graph import DraftBlock, DraftValue, Form, Node, Ref, atoms, made_by
from neura.isa.folding import fold
from neura.isa.ops import OPS
from neura.isa.types import FALSE, TRUE, Constant

if TYPE_CHECKING:
    from neura.frontend.raising.values import Cell, Value


def is_harmless(node: Node) -> bool:
    """Whether the node may run where the program would not run it."""
    if node.kind in OPS and OPS[node.kind].divides:
        return isinstance(divisor := node.operands[1], Constant) and divisor.signed > 0
    return node.kind in ("sum", "quotient", "cast") or (node.kind in OPS and OPS[node.kind].exact)


@dataclass
class Budget:
    """How many more instructions may be executed, in all the drafts of one function."""

    left: int = 300_000
    steps: int = 0
    """The size of the largest draft so far, for which `left` has been raised."""


class Drafter:
    """The place in the draft that execution has reached, and what is known there."""

    def __init__(self, where: Location, budget: Budget) -> None:
        self.where, self.budget = where, budget
        self.body = self.block = DraftBlock(is_open=True)
        self.cells: dict[Cell, Value] = {}
        """What each cell holds, unless that is still its initial value."""
        self.is_trial = False
        """Whether a loop is only being analysed, so that its nodes will be thrown away."""
        self.trips: list[Form | None] = []
        """Of each enclosing loop that counts."""
        self.stores = Counter[Ref]()
        """How many have been made to each memref."""
        self.compared_apart = 0
        """How often pointers into two different arguments have been compared."""
        self.factors: dict[DraftValue, tuple[Form, Form]] = {}
        self.spans: dict[DraftValue, tuple[Form, Form]] = {}
        """The least and the greatest value of each counter."""
        self._known: ChainMap[object, Ref] = ChainMap()
        self._epoch = 0

    def error(self, cause: str, fix: str) -> NeuraError:
        return NeuraError(cause, self.where, fix)

    def spend(self, steps: int) -> None:
        self.budget.left -= steps
        if self.budget.left < 0:
            cause = "it takes too much work to find out what the pointers here may point to"
            raise self.error(cause, "use arrays and indices, or compile a smaller function")

    def new_block(self) -> DraftBlock:
        if self.block.depth + 1 >= MAX_REGION_DEPTH:
            cause = f"loops and conditions nest deeper than {MAX_REGION_DEPTH - 1} levels"
            raise self.error(cause, "flatten the code")
        return DraftBlock(self.block.depth + 1)

    @contextmanager
    def inside(self, block: DraftBlock) -> Iterator[None]:
        """`block` is the function's own, or one directly inside the current one."""
        before = self.block, self._known, self.where, block.is_open
        self._known = self._known.new_child() if block.depth else ChainMap(self._known.maps[-1])
        self.block, block.is_open = block, True
        try:
            yield
        finally:
            self.block, self._known, self.where, block.is_open = before

    def add(self, kind: str, operands: Sequence[Ref] = (), forms: Sequence[Form] = ()) -> Node:
        self.block.nodes.append(node := Node(kind, self.where, list(operands), list(forms)))
        return node

    def unknown(self, type: str, refusal: NeuraError | None = None) -> DraftValue:
        """A value that cannot be emitted. Without a `refusal`, the draft will be thrown away."""
        node = self.add("unknown")
        node.refusal = refusal
        return node.result(type, self.block)

    def op(
        self, kind: str, type: str, *operands: Ref, forms: Sequence[Form] = (), nsw: bool = False
    ) -> Ref:
        """A pure op. One that needs only values of the function's own block goes there."""
        if kind in OPS and (folded := fold(OPS[kind], operands, type)) is not None:
            return folded
        key = (kind, type, operands, tuple(forms), nsw)
        if (value := self._known.get(key)) is None:
            node = Node(kind, self.where, list(operands), list(forms), never_overflows=nsw)
            inputs = [ref for ref in (*operands, *atoms(forms)) if isinstance(ref, DraftValue)]
            is_top = all(source.is_top for source in inputs) and is_harmless(node)
            block = self.body if is_top else self.block
            block.nodes.append(node)
            value = self._known.maps[-1 if is_top else 0][key] = node.result(type, block)
        return value

    # Conditions

    def assume(self, flag: Ref, holds: bool = True) -> None:
        """Takes the flag, and what follows from it, as decided in the rest of this block."""
        pending = [(flag, holds)]
        for flag, holds in pending:
            if isinstance(flag, Constant) or flag in self._known:
                continue
            self._known[flag] = TRUE if holds else FALSE
            if plain := _opposite(flag):
                pending.append((plain, not holds))
            elif node := made_by(flag, "and" if holds else "or"):
                pending += [(operand, holds) for operand in node.operands]
            elif holds and (node := made_by(flag, "if")):
                yields = [arm.yields[node.results.index(flag)] for arm in node.blocks]
                if FALSE in yields:
                    pending.append((node.operands[0], yields[1] == FALSE))

    def decided(self, flag: Ref) -> Ref:
        """The flag, or its value if the conditions on the way here settle it."""
        if plain := _opposite(flag):
            known = self._known.get(plain)
            return flag if known is None else self.negated(known)
        return self._known.get(flag, flag)

    def negated(self, flag: Ref) -> Ref:
        return _opposite(flag) or self.op("xor", "i1", flag, TRUE)

    def both(self, first: Ref, second: Ref) -> Ref:
        return self._joined("and", first, second)

    def either(self, *flags: Ref) -> Ref:
        found: Ref = FALSE
        for flag in flags:
            found = self._joined("or", found, flag)
        return found

    def _joined(self, kind: str, first: Ref, second: Ref) -> Ref:
        if _are_opposite(first, second):
            return TRUE if kind == "or" else FALSE
        if (left := _opposite(first)) and (right := _opposite(second)):
            return self.negated(self._joined("and" if kind == "or" else "or", left, right))
        return self.op(kind, "i1", first, second)

    def select(self, flag: Ref, yes: Ref, no: Ref) -> Ref:
        if plain := _opposite(flag):
            flag, yes, no = plain, no, yes
        yes = TRUE if yes == flag else FALSE if _opposite(yes) == flag else yes
        no = FALSE if no == flag else TRUE if _opposite(no) == flag else no
        if yes.type == "i1" and yes != no:
            if yes in (TRUE, FALSE):
                return self.either(flag, no) if yes == TRUE else self.both(self.negated(flag), no)
            if no in (TRUE, FALSE):
                return self.both(flag, yes) if no == FALSE else self.either(self.negated(flag), yes)
        return self.op("sel", yes.type, flag, yes, no)

    def check(self, holds: Ref, message: str) -> None:
        """Stops the run unless the flag holds."""
        if (holds := self.decided(holds)) != TRUE:
            self.add("assert", [holds]).message = message
            self.assume(holds)

    # Memrefs

    def load(self, memref: DraftValue, subscripts: Sequence[Form]) -> Ref:
        key = (memref, self.stores[memref], self._epoch, *subscripts)
        if key not in self._known:
            node = self.add("load", [memref], subscripts)
            self._known[key] = node.result(memref.type, self.block)
        return self._known[key]

    def store(self, value: Ref, memref: DraftValue, subscripts: Sequence[Form]) -> None:
        self.stores[memref] += 1
        self.add("store", [value, memref], subscripts)

    def size(self, memref: DraftValue, dimension: int) -> Form:
        return Form.of(self.add("size", [memref], [Form(dimension)]).result("index", self.block))

    def repeat(self, counts: Sequence[Form], action: Callable[[list[Form]], object]) -> None:
        """A nest of loops, whose body is given their indices. It must change no cell."""
        if not counts:
            action([])
        elif counts[0] == Form(1):
            self.repeat(counts[1:], lambda inner: action([Form(), *inner]))
        else:
            block, bounds = self.new_block(), [Form(), counts[0], Form(1)]
            self.forget_loads()
            with self.inside(block):
                index = Form.of(self.counter(block, None, bounds))
                self.repeat(counts[1:], lambda inner: action([index, *inner]))
            self.block.nodes.append(Node("for", self.where, forms=bounds, blocks=[block]))

    def forget_loads(self) -> None:
        """For the start of a loop's body, where an earlier iteration may have stored."""
        self._epoch += 1

    # Sums

    def index(self, form: Form) -> Ref:
        """The sum as one value."""
        if form.value is not None:
            return Constant.of("index", form.value)
        if form == Form.atom(form.terms[0][0]):
            return form.terms[0][0]
        value = self.op("sum", "index", forms=[form])
        assert isinstance(value, DraftValue)
        value.form = form
        return value

    def product(self, left: Form, right: Form) -> Form:
        if left.value is not None:
            return right * left.value
        if right.value is not None:
            return left * right.value
        value = self.op("mul", "index", self.index(left), self.index(right))
        assert isinstance(value, DraftValue)
        self.factors[value] = left, right
        if left.low >= 0 and right.low >= 0:
            value.low, value.high = left.low * right.low, max(left.high, 1) * max(right.high, 1)
        return Form.of(value)

    def at_least(self, form: Form, least: int) -> Form:
        if form.low >= least or form.high <= least:
            return form if form.low >= least else Form(least)
        value = self.op("max", "index", self.index(form), Constant.of("index", least))
        assert isinstance(value, DraftValue)
        value.low, value.high = least, form.high
        return Form.of(value)

    def quotient(self, left: Form, right: Form) -> Form:
        """Rounded down."""
        divisor = right.value
        if divisor is None:
            return Form.of(self.op("floordiv", "index", self.index(left), self.index(right)))
        if left.unit % divisor == 0:
            return left // divisor
        if left.is_affine:
            value = self.op("quotient", "index", forms=[left, right])
        elif divisor.bit_count() == 1:
            shift = Constant("index", divisor.bit_length() - 1)
            value = self.op("ashr", "index", self.index(left), shift)
        else:
            value = self.op("floordiv", "index", self.index(left), self.index(right))
        assert isinstance(value, DraftValue)
        value.is_dimension = left.is_affine and not value.is_top
        value.is_counter = any(atom.is_counter for atom, _ in left.terms)
        value.low, value.high = (_floored(limit, divisor) for limit in (left.low, left.high))
        return Form.of(value)

    def counter(self, block: DraftBlock, name: str | None, bounds: Sequence[Form]) -> DraftValue:
        """The index of a loop with that start, end and step."""
        start, end, step = bounds
        index = block.argument("index", name)
        index.is_counter = True
        index.is_dimension = start.is_affine and end.is_affine and step.value is not None
        last = end - 1
        if step.value and (span := (last - start).value) is not None:
            last = start + span // step.value * step.value
        index.low, index.high = start.low, max(last.high, start.low)
        self.spans[index] = start, last
        return index


def _opposite(flag: Ref) -> Ref | None:
    """The flag of which this one is the negation, if it is one."""
    node = made_by(flag, "xor")
    return node.operands[0] if node and node.operands[1] == TRUE else None


def _are_opposite(first: Ref, second: Ref) -> bool:
    return _opposite(first) == second or _opposite(second) == first


def _floored(limit: float, divisor: int) -> float:
    return limit // divisor if isinstance(limit, int) else limit
