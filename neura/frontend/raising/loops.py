"""Loops. Each is first drafted as a while loop, and then again as a `for` if that shows it counts.

A pass over a loop assumes what earlier passes found it to change. If it changes more, it is noted
and the pass is made again. The notes are kept, and a trial never repeats an inner loop's body, so
a nest takes few passes in all.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from neura.frontend.llvm.control_flow import Loop, Step
from neura.frontend.raising.carried import (
    Shape,
    Variable,
    from_slots,
    kinds_in,
    renewed,
    slot_types,
    to_slots,
    widened,
)
from neura.frontend.raising.counting import Count, count_of
from neura.frontend.raising.frames import Frame
from neura.frontend.raising.graph import DraftBlock, DraftValue, Form, Node, Ref, depth_of
from neura.frontend.raising.jumps import Jump, Jumps, settled
from neura.frontend.raising.memory import Memory
from neura.frontend.raising.pointers import PASS_A_LENGTH
from neura.frontend.raising.trial import Trial
from neura.frontend.raising.values import Cell, Value, mapped, number
from neura.isa.types import TRUE, Constant

LoopNotes = dict[tuple[int, Loop], dict[Variable, Shape]]
"""What each loop carries, by the path of its frame."""

_Sequence = Callable[[Iterable[Step], Jumps], Jumps]
_Replacement = Callable[[DraftValue], Ref]


class _Surprise(Exception):
    """A pass found that the loop changes more than was noted."""


@dataclass(frozen=True)
class _State:
    """Some of the jumps at the end of a loop's head, with the cells there."""

    jumps: Jumps
    cells: dict[Cell, Value]

    def mapped(self, replacement: _Replacement) -> "_State":
        jumps = {
            label: Jump(
                number(mapped(jump.when, replacement), "i1"),
                {name: mapped(value, replacement) for name, value in jump.values.items()},
            )
            for label, jump in self.jumps.items()
        }
        return _State(jumps, {cell: mapped(x, replacement) for cell, x in self.cells.items()})


def raise_loop(
    memory: Memory, frame: Frame, sequence: _Sequence, notes: LoopNotes, step: Step, arriving: Jumps
) -> Jumps:
    """Gives the jumps that leave the loop."""
    assert step.loop is not None
    shapes = notes.setdefault((frame.path, step.loop), {})
    raiser = _Raiser(memory, frame, sequence, shapes, step.loop, step.entries, arriving)
    while True:
        try:
            left = raiser.attempt()
        except _Surprise:
            continue
        memory.d.cells = left.cells
        return settled(left.jumps)


class _Raiser:
    """The raising of one loop, at one visit."""

    def __init__(
        self,
        memory: Memory,
        frame: Frame,
        sequence: _Sequence,
        shapes: dict[Variable, Shape],
        loop: Loop,
        headers: list[str],
        arriving: Jumps,
    ) -> None:
        self.d, self.memory, self.frame, self.sequence = memory.d, memory, frame, sequence
        self.shapes, self.loop, self.headers, self.arriving = shapes, loop, headers, arriving
        self.cells, self.depth, self.where = self.d.cells, self.d.block.depth, self.d.where
        for label in headers:
            registers = frame.routine.live[label]
            if len(headers) == 1:
                changed = [register for register in registers if register in loop.assigned]
            else:
                changed = ["", *registers]
            for register in changed:
                shapes.setdefault((label, register), None)
        for variable, first in self._values(arriving).items():
            shapes[variable] = renewed(shapes[variable], first)

    # What is carried

    def _values(self, jumps: Jumps) -> dict[Variable, Value]:
        """Of the carried variables, if those jumps lead to the headers."""
        values: dict[Variable, Value] = {}
        for variable in self.shapes:
            if isinstance(variable, Cell):
                values[variable] = variable.among(self.d.cells)
            elif jump := jumps.get(variable[0]):
                values[variable] = jump.values.get(variable[1]) if variable[1] else jump.when
            else:
                values[variable] = None if variable[1] else Constant("i1", 0)
        return values

    def _widen(self, values: dict[Variable, Value]) -> bool:
        """Whether the shapes had to grow to hold those values."""
        before = dict(self.shapes)
        for variable, value in values.items():
            self.shapes[variable] = widened(self.shapes[variable], value, self.depth)
        return self.shapes != before

    def _slot_names(self) -> list[tuple[str, str | None]]:
        """The type and the name of each slot."""
        found = []
        for variable, shape in self.shapes.items():
            if isinstance(variable, Cell):
                name: str | None = variable.name
            else:
                name = self.frame.routine.name_of(variable[1] or "%")
            found += [(type, name) for type in slot_types(shape)]
        return found

    def _head(self, slots: list[Ref]) -> tuple[Jumps, Jumps]:
        """Executes the head. Gives the jumps that stay in the loop, and those that leave it."""
        values = from_slots(self.shapes, slots)
        self.d.cells = self.cells | {x: y for x, y in values.items() if isinstance(x, Cell)}
        jumps = {}
        for label in self.headers:
            fixed = self.arriving[label].values if label in self.arriving else {}
            live = self.frame.routine.live[label]
            registers = {name: values.get((label, name), fixed.get(name)) for name in live}
            jumps[label] = Jump(number(values.get((label, ""), TRUE), "i1"), registers)
        jumps = self.sequence(self.loop.head, jumps)
        staying = {label: jump for label, jump in jumps.items() if label in self.loop.labels}
        return staying, {label: jump for label, jump in jumps.items() if label not in staying}

    def _tail(self, staying: Jumps) -> list[Ref]:
        """Executes the tail, and gives the next iteration's slots."""
        d, jumps = self.d, self.sequence(self.loop.tail, settled(staying))
        changed = [
            cell
            for cell, value in d.cells.items()
            if cell not in self.shapes and value != cell.among(self.cells)
        ]
        self.shapes |= dict.fromkeys(changed)
        values = self._values(jumps)
        came = {object for object in self.memory.awaited if object.holders is not None}
        self.memory.awaited -= came
        if self._widen(values) or changed or came:
            raise _Surprise
        for shape in self.shapes.values():
            for object in (kind.object for kind in kinds_in(shape)):
                if object.loops >= len(d.trips):
                    self.memory.objects.learn(object, "outlives_iteration")
        return to_slots(d, self.shapes, values)

    @contextmanager
    def _inside(self, block: DraftBlock, trips: Form | None, is_trial: bool) -> Iterator[None]:
        d, was_trial = self.d, self.d.is_trial
        d.forget_loads()
        d.trips.append(trips)
        d.is_trial |= is_trial
        try:
            with d.inside(block):
                yield
        finally:
            d.trips.pop()
            d.is_trial = was_trial

    def _is_inner(self, ref: Ref) -> bool:
        return depth_of(ref) > self.depth

    # The passes

    def attempt(self) -> _State:
        d = self.d
        d.cells, d.where = self.cells, self.where
        self._widen(firsts := self._values(self.arriving))
        inits, compared_apart = to_slots(d, self.shapes, firsts), d.compared_apart
        trial, left = self._draft_while(inits, is_trial=True)
        if len(self.headers) == len(left.jumps) == 1:
            d.cells = dict(self.cells)
            if count := count_of(d, trial, tests_last=not self.loop.tail):
                return self._counted(trial, count, left)
        if not left.jumps and d.compared_apart > compared_apart:
            raise d.error("this loop runs between pointers into two arrays", PASS_A_LENGTH)
        if not d.is_trial:
            trial, left = self._draft_while(inits, is_trial=False)
        return self._finish_while(trial, left)

    def _draft_while(self, inits: list[Ref], is_trial: bool) -> tuple[Trial, _State]:
        d, stores = self.d, self.d.stores.copy()
        head, tail = d.new_block(), d.new_block()
        received: dict[DraftValue, DraftValue] = {}

        def receive(ref: DraftValue) -> Ref:
            if isinstance(known := d.decided(ref), Constant) or not self._is_inner(ref):
                return known
            if ref not in received:
                received[ref] = tail.argument(ref.type, ref.name)
            return received[ref]

        with self._inside(head, None, is_trial):
            slots: list[Ref] = [head.argument(*slot) for slot in self._slot_names()]
            staying, leaving = self._head(slots)
            goes_on = d.either(*(jump.when for jump in staying.values())) if leaving else TRUE
            left = _State(leaving, d.cells)
            d.assume(goes_on)
            stays = _State(staying, d.cells).mapped(receive)
        with self._inside(tail, None, is_trial):
            d.cells = stays.cells
            tail.yields = self._tail(stays.jumps)
        sources = {argument: ref for ref, argument in received.items()}
        return Trial(head, tail, inits, goes_on, sources, set(d.stores - stores)), left

    def _finish_while(self, trial: Trial, left: _State) -> _State:
        head, tail = trial.head, trial.tail
        node = Node("while", self.where, [trial.goes_on], blocks=[head, tail], inits=trial.inits)
        node.independence = self.frame.routine.independent.get(self.loop)
        results: dict[Ref, DraftValue] = {}

        def add_result(ref: DraftValue, argument: DraftValue) -> None:
            result = results[ref] = node.result(ref.type, self.d.block)
            result.name, result.needs, argument.needs = ref.name, [ref], [result]
            head.yields.append(ref)

        def result_for(ref: DraftValue) -> Ref:
            if self._is_inner(ref) and ref not in results:
                add_result(ref, tail.argument(ref.type))
            return results.get(ref, ref)

        for argument, ref in trial.sources.items():
            add_result(ref, argument)
        for argument, init, passed in zip(head.arguments, trial.inits, tail.yields):
            argument.needs = [init, passed]
        left = left.mapped(result_for)
        self.d.block.nodes.append(node)
        return left

    def _counted(self, trial: Trial, count: Count, left: _State) -> _State:
        d, names = self.d, self._slot_names()
        node = Node("for", self.where, forms=count.bounds, blocks=[body := d.new_block()])
        node.independence = self.frame.routine.independent.get(self.loop)
        if d.is_trial:
            node.kind, yields = "unknown", [trial.source_of(ref) for ref in trial.tail.yields]
        else:
            yields, left = self._draft_body(body, count, names)
        finals: dict[int, Ref] = {}
        for n, (_, name) in enumerate(names):
            if n not in count.strides:
                finals[n] = self._carry(node, trial.inits[n], yields[n], name)
        d.block.nodes.append(node)
        distance = count.distance(d)
        slots = [finals.get(n) or count.slot(d, n, distance) for n in range(len(names))]
        if self.loop.tail:
            return _State(self._head(slots)[1], d.cells)
        last: dict[Ref, Ref] = dict(zip(yields, slots))

        def last_value(ref: DraftValue) -> Ref:
            if self._is_inner(ref) and ref not in last:
                body.argument(ref.type)
                last[ref] = self._carry(node, Constant(ref.type, 0), ref, ref.name)
            return last[ref] if self._is_inner(ref) else ref

        return _State(settled(left.jumps), left.cells).mapped(last_value)

    def _draft_body(
        self, body: DraftBlock, count: Count, names: list[tuple[str, str | None]]
    ) -> tuple[list[Ref], _State]:
        d, (start, end, _) = self.d, count.bounds
        with self._inside(body, end - start, is_trial=False):
            index = Form.of(d.counter(body, names[count.counter][1], count.bounds))
            slots = [
                count.slot(d, n, index - start) if n in count.strides else body.argument(*name)
                for n, name in enumerate(names)
            ]
            staying, leaving = self._head(slots)
            left = _State(leaving, dict(d.cells))
            return self._tail(staying), left

    def _carry(self, node: Node, init: Ref, passed: Ref, name: str | None) -> Ref:
        """Makes a result of the `for` from the next of its block's arguments."""
        body, result = node.blocks[0], node.result(init.type, self.d.block)
        result.name = name
        if node.kind == "for":
            argument = body.arguments[len(node.results)]
            result.needs, argument.needs = [init, argument, passed], [result]
            node.inits.append(init)
            body.yields.append(passed)
        return result
