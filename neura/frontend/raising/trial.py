"""A loop drafted as a while loop, from which to read what is invariant and what steps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from neura.frontend.raising.choices import choose_value
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftBlock, DraftValue, Form, Ref, atoms, depth_of
from neura.frontend.raising.integers import arithmetic, from_form, resized, value_of
from neura.frontend.raising.values import number
from neura.isa.ops import OPS
from neura.isa.types import WIDTH, Constant, is_float

_PURE = ("sum", "quotient", "cast", "load", *OPS)
_ONE = Constant("index", 1)


@dataclass
class Chain:
    """A value that is `scale` times a slot plus invariants, modulo its type's range."""

    slot: int
    scale: int = 1
    addends: list[tuple[int, Ref]] = field(default_factory=list)
    """Each with its factor."""
    never_overflows: bool = True


@dataclass
class Trial:
    """The two blocks of a while loop. The head's arguments are its slots."""

    head: DraftBlock
    tail: DraftBlock
    inits: list[Ref]
    goes_on: Ref
    sources: dict[DraftValue, DraftValue]
    """The value of the head that each argument of the tail receives."""
    written: set[Ref]
    """The memrefs that it stores to."""

    def source_of(self, ref: Ref) -> Ref:
        return self.sources.get(ref, ref) if isinstance(ref, DraftValue) else ref

    @cached_property
    def _slots(self) -> dict[Ref, int]:
        return {argument: n for n, argument in enumerate(self.head.arguments)}

    @cached_property
    def _invariants(self) -> set[Ref]:
        passed = map(self.source_of, self.tail.yields)
        found: set[Ref] = {x for x, after in zip(self.head.arguments, passed) if after is x}

        def visit(block: DraftBlock) -> None:
            for node in block.nodes:
                if not all(self._is_among(x, found) for x in (*node.operands, *atoms(node.forms))):
                    continue
                if node.kind == "if":
                    for arm in node.blocks:
                        visit(arm)
                    found.update(
                        x for x in node.results if all(self._is_among(y, found) for y in x.needs)
                    )
                elif node.kind in _PURE and not self.written.intersection(node.operands):
                    found.update(node.results)

        visit(self.head)
        visit(self.tail)
        return found

    def _is_among(self, ref: Ref, found: set[Ref]) -> bool:
        ref = self.source_of(ref)
        if narrow := _extended(ref):
            return self._is_among(narrow, found)
        return depth_of(ref) < self.head.depth or ref in found

    def is_invariant(self, ref: Ref) -> bool:
        return self._is_among(ref, self._invariants)

    def chain(self, ref: Ref) -> Chain | None:
        """How an integer follows from one slot, if it does so by adding invariants."""
        found, width = Chain(0), WIDTH[ref.type]
        while (ref := self.source_of(ref)) not in self._slots:
            node = ref.node if isinstance(ref, DraftValue) else None
            if node is None or depth_of(ref) < self.head.depth:
                return None
            if node.kind == "sum":
                terms: list[tuple[int, Ref]] = [(y, x) for x, y in node.forms[0].terms]
                terms.append((node.forms[0].constant, _ONE))
            elif node.kind in ("add", "sub"):
                terms = [(1, node.operands[0]), (1 if node.kind == "add" else -1, node.operands[1])]
                found.never_overflows &= node.never_overflows
            elif node.kind in ("trunc", "sext", "zext") and WIDTH[node.operands[0].type] >= width:
                terms, found.never_overflows = [(1, node.operands[0])], False
            else:
                return None
            varying = [term for term in terms if not self.is_invariant(term[1])]
            if len(varying) != 1 or varying[0][0] < 0:
                return None
            found.addends += [(x * found.scale, y) for x, y in terms if (x, y) != varying[0]]
            found.scale, ref = found.scale * varying[0][0], varying[0][1]
        found.slot = self._slots[ref]
        return found

    def first(self, d: Drafter, ref: Ref) -> Ref:
        """What a value is in the first iteration, computed again where `d` stands."""
        made: dict[Ref, Ref] = {}

        def again(ref: Ref) -> Ref:
            ref = self.source_of(ref)
            if depth_of(ref) < self.head.depth:
                return ref
            if ref in self._slots:
                return self.inits[self._slots[ref]]
            known = made.get(ref)
            if known is None or (isinstance(known, DraftValue) and not known.block.is_open):
                assert isinstance(ref, DraftValue)
                known = made[ref] = _repeated(d, ref, again)
            return known

        return again(ref)


def _extended(ref: Ref) -> Ref | None:
    """The integer of which `ref` is the twin, if it is one."""
    if isinstance(ref, DraftValue) and len(ref.needs) == 1:
        narrow = ref.needs[0]
        return narrow if isinstance(narrow, DraftValue) and narrow.twin is ref else None
    return None


def _repeated(d: Drafter, value: DraftValue, again: Callable[[Ref], Ref]) -> Ref:
    if narrow := _extended(value):
        return d.index(value_of(d, again(narrow)))
    node, type = value.node, value.type
    assert node is not None
    operands, forms = list(map(again, node.operands)), [x.mapped(again) for x in node.forms]
    match node.kind:
        case "if":
            yes, no = (partial(again, ref) for ref in value.needs)
            return number(choose_value(d, operands[0], yes, no), type)
        case "load":
            assert isinstance(operands[0], DraftValue)
            return d.load(operands[0], forms)
        case "sum":
            return d.index(forms[0])
        case "quotient":
            return d.index(d.quotient(*forms))
        case "cast":
            return from_form(d, Form.of(operands[0]), type, node.never_overflows)
        case "mul" if type == "index":
            return d.index(d.product(*map(Form.of, operands)))
        case "trunc" | "sext" | "zext":
            return resized(d, operands[0], type, node.kind == "sext", node.never_overflows)
    if len(operands) == 2 and operands[0].type == type and not is_float(type):
        return arithmetic(d, node.kind, operands[0], operands[1], node.never_overflows)
    return d.op(node.kind, type, *operands)
