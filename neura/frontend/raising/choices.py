"""Conditions: two arms that are both executed, and whose values and cells are then merged."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from neura.frontend.raising.drafter import Drafter, is_harmless
from neura.frontend.raising.graph import DraftValue, Node, Ref, depth_of
from neura.frontend.raising.kinds import joined, packed, unpacked
from neura.frontend.raising.values import Pointer, Target, Value, mapped, number, pointer
from neura.isa.types import FALSE, TRUE, Constant

T = TypeVar("T")

_MOST_SPECULATED = 24
"""Arms with no more nodes than this, all of them harmless, become selects."""
_MOST_KEPT_APART = 4
_CELLS_PER_STEP = 100
"""To merge so many is about as much work as to execute one instruction."""


class Choice:
    """An `if` that is being built. Its results are made as values are merged."""

    def __init__(self, d: Drafter, flag: Ref) -> None:
        self.d, self.flag = d, flag
        self.node = Node("if", d.where, [flag], blocks=[d.new_block(), d.new_block()])
        self._results: dict[tuple[Ref | None, Ref | None], Ref] = {}
        self._is_speculated = False

    def speculate(self) -> None:
        """Moves the arms' nodes in front of the choice, if that is cheap and harmless."""
        nodes = [node for arm in self.node.blocks for node in arm.nodes]
        if len(nodes) <= _MOST_SPECULATED and all(map(is_harmless, nodes)):
            self._is_speculated = True
            self.d.block.nodes += nodes
            for node in nodes:
                node.results[0].move_to(self.d.block)

    def finish(self) -> None:
        if not self._is_speculated:
            self.d.block.nodes.append(self.node)

    def _is_outside(self, ref: Ref | None) -> bool:
        return ref is None or depth_of(ref) <= self.d.block.depth

    def number(self, yes: Ref | None, no: Ref | None) -> Ref:
        """At least one of them is defined."""
        known = yes or no
        assert known is not None
        if self._is_outside(yes) and self._is_outside(no):
            return self.d.select(self.flag, yes, no) if yes and no else known
        if (yes, no) not in self._results:
            result = self._results[yes, no] = self.node.result(known.type, self.d.block)
            result.needs = [number(yes, known.type), number(no, known.type)]
            for arm, value in zip(self.node.blocks, result.needs):
                arm.yields.append(value)
        return self._results[yes, no]

    def value(self, yes: Value, no: Value) -> Value:
        if yes is no or yes == no:
            return yes
        if no is None:
            return mapped(yes, lambda ref: self.number(ref, None))
        if yes is None:
            return mapped(no, lambda ref: self.number(None, ref))
        if isinstance(yes, tuple) and isinstance(no, tuple):
            return tuple(map(self.value, yes, no))
        if isinstance(yes, Pointer):
            return self._pointer(yes, pointer(no))
        assert isinstance(yes, DraftValue | Constant) and isinstance(no, DraftValue | Constant)
        return self.number(yes, no)

    def _pointer(self, yes: Pointer, no: Pointer) -> Value:
        if not yes.targets or not no.targets:
            return self.value(yes, None) if yes.targets else self.value(None, no)
        if self._can_keep_apart(yes.targets + no.targets):
            firsts = (replace(x, when=self.number(x.when, FALSE)) for x in yes.targets)
            seconds = (replace(x, when=self.number(FALSE, x.when)) for x in no.targets)
            return Pointer((*firsts, *seconds))
        depth = self.d.block.depth
        kinds = joined(joined([], yes, depth), no, depth)
        sides = []
        for arm, side in zip(self.node.blocks, (yes, no)):
            if self._is_speculated:
                sides.append(packed(self.d, kinds, side))
            else:
                with self.d.inside(arm):
                    sides.append(packed(self.d, kinds, side))
        zero = Constant("index", 0)
        return unpacked(kinds, (self.number(a, b) if a or b else zero for a, b in zip(*sides)))

    def _can_keep_apart(self, targets: tuple[Target, ...]) -> bool:
        """One index for two elements of an array of rows would lose their subscripts."""
        forms = [x.offset for x in targets]
        forms += [form for x in targets for fence in x.fences for form in (fence.start, fence.size)]
        is_seen = all(form.depth <= self.d.block.depth for form in forms)
        return is_seen and len(targets) <= _MOST_KEPT_APART and all(x.fences for x in targets)


def choose(
    d: Drafter,
    flag: Ref,
    then: Callable[[], T],
    otherwise: Callable[[], T],
    merge: Callable[[Choice, T, T], T],
) -> T:
    if isinstance(flag := d.decided(flag), Constant):
        return then() if flag == TRUE else otherwise()
    choice, before = Choice(d, flag), d.cells
    results, cells = [], []
    for block, arm in zip(choice.node.blocks, (then, otherwise)):
        d.cells = dict(before)
        with d.inside(block):
            d.assume(flag, holds=arm is then)
            results.append(arm())
        cells.append(d.cells)
    choice.speculate()
    yes, no = cells
    d.cells = yes | no
    d.spend(1 + len(d.cells) // _CELLS_PER_STEP)
    for cell in [x for x in d.cells if yes.get(x, x) is not no.get(x, x)]:
        d.cells[cell] = choice.value(cell.among(yes), cell.among(no))
    merged = merge(choice, *results)
    choice.finish()
    return merged


def choose_value(
    d: Drafter, flag: Ref, then: Callable[[], Value], otherwise: Callable[[], Value] = lambda: None
) -> Value:
    return choose(d, flag, then, otherwise, Choice.value)


def selected(d: Drafter, flag: Ref, yes: Value, no: Value) -> Value:
    return choose_value(d, flag, lambda: yes, lambda: no)
