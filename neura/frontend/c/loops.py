"""Loops, and the variables that they carry.

A loop is first translated as if it changed nothing. What it turns out to change is noted, and it
is translated again, until the notes hold. They are kept, so a nest takes few tries in all.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from pycparser import c_ast

from neura.frontend.c.expressions import Expressions
from neura.frontend.c.flow import BROKE, CONTINUED, RETURNED, State
from neura.frontend.c.graph import DraftBlock, DraftValue, Form, Node, Ref
from neura.frontend.c.headings import Heading, heading_of
from neura.frontend.c.model import (
    BOOL,
    FALSE,
    TRUE,
    Datum,
    Number,
    Pointer,
    Scalar,
    Variable,
    why_lost,
)
from neura.frontend.c.syntax import Syntax
from neura.isa.types import Constant

_Strides = tuple[int, ...]


@dataclass
class _Notes:
    """What the tries at translating one loop have found out about it."""

    counts: bool = True
    changed: dict[Variable, None] = field(default_factory=dict)
    strides: dict[Variable, _Strides | None] = field(default_factory=dict)
    """What each iteration adds to an int or to a pointer's subscripts; None if that varies."""
    mixed: dict[Variable, str] = field(default_factory=dict)
    flat: set[Variable] = field(default_factory=set)
    aimed: dict[Variable, Pointer] = field(default_factory=dict)
    """For a pointer that the loop is the first to set, the start of its array."""


class Loops(Expressions):
    """The layer of the translator that makes `for` and `while` nodes of C's loops."""

    def __init__(self, *arguments: Syntax) -> None:
        super().__init__(*arguments)
        self._notes: dict[Syntax, _Notes] = {}

    @abstractmethod
    def statement(self, node: Syntax) -> None: ...

    def loop(self, node: Syntax) -> None:
        if isinstance(node, c_ast.DoWhile) and getattr(node.cond, "value", None) == "0":
            self._iteration(node.stmt, [])  # A macro's `do { ... } while (0)`.
            self.clear(BROKE)
            return
        notes = self._notes.setdefault(node, _Notes())
        notes.aimed.clear()
        entry, done = self.state, False
        while not done:
            self.state, notes.counts = dict(entry), notes.counts and isinstance(node, c_ast.For)
            if notes.counts:
                with self.inside(trial := DraftBlock()):
                    heading = heading_of(self, node)
                self.block.nodes += trial.nodes if heading else []
                notes.counts = heading is not None
                done = heading is not None and self._counted(node, heading, notes)
            else:
                done = self._open(node, notes)
            self.forget_loads()
        self.clear(BROKE)

    def _start(self, notes: _Notes) -> State:
        """The first values of the changing variables that are alive here."""
        alive = {*self.state, *self.lasting.values(), *self.results(), BROKE, RETURNED}
        first = {
            variable: self.current(variable) for variable in notes.changed if variable in alive
        }
        first |= {variable: start for variable, start in notes.aimed.items() if variable in first}
        for variable, value in first.items():
            if isinstance(value, Pointer) and variable in notes.mixed:
                first[variable] = Pointer(value.target, lost=notes.mixed[variable])
            elif isinstance(value, Pointer) and variable in notes.flat:
                first[variable] = replace(value, flat=True)
        return first

    @abstractmethod
    def results(self) -> list[Variable]:
        """The variables that hold what the functions being called will return."""

    def _renew(self, first: State, make: Callable[[str], DraftValue]) -> None:
        """Gives each of the variables new SSA values."""
        for variable, value in first.items():
            if isinstance(value, Scalar):
                self.state[variable] = Scalar(value.type, ref := make(value.type.ir))
                ref.name = variable.name
            else:
                subscripts = tuple(Form.of(make("index")) for _ in value.subscripts)
                self.state[variable] = replace(value, subscripts=subscripts)

    def _enter(self, block: DraftBlock, first: State) -> None:
        def argument(type: str) -> DraftValue:
            block.arguments.append(DraftValue(type))
            return block.arguments[-1]

        self.forget_loads()
        self._renew(first, argument)

    def _passed(self, first: State) -> list[Ref]:
        found: list[Ref] = []
        for variable, value in first.items():
            if isinstance(value, Scalar) or value.subscripts:
                found += self.parts(self.current(variable))
        return found

    def _holds(self, notes: _Notes, before: State, first: State) -> bool:
        """Whether the pass that began with `before` changed only what the notes say."""
        holds = True
        for variable in before | self.state:
            old, new = before.get(variable, variable.initial), self.current(variable)
            if old != new and variable not in first:
                notes.changed[variable], holds = None, False
            if (
                isinstance(old, Pointer)
                and isinstance(new, Pointer)
                and variable not in notes.mixed
            ):
                if old == Pointer(old.target) and new.base and variable not in notes.aimed:
                    notes.aimed[variable] = replace(new, subscripts=(Form(),) * len(new.subscripts))
                    holds = False
                elif (old.base, old.lost) != (new.base, new.lost):
                    notes.mixed[variable] = why_lost(old, new)
                    holds = False
                elif new.flat and not old.flat:
                    notes.flat.add(variable)
                    holds = False
        return holds

    def _finish(self, node: Node, first: State, blocks: list[DraftBlock]) -> None:
        node.blocks = blocks
        self._renew(first, lambda type: self.result(node, type))
        for n, result in enumerate(node.results):
            arguments = [block.arguments[n - len(node.results)] for block in blocks]
            result.needs = [node.inits[n], *arguments, *(block.yields[n] for block in blocks)]
            for argument in arguments:
                argument.needs = [result]

    def _iteration(self, body: Syntax, updates: list[Syntax]) -> None:
        self.statement(body)
        self.clear(CONTINUED)
        if updates:
            self.unless_jumped(lambda: [self.evaluate(update) for update in updates])

    def _open(self, node: Syntax, notes: _Notes) -> bool:
        """A while loop."""
        first, before, after = self._start(notes), DraftBlock(), DraftBlock()
        entry, tests_last = self.state | first, isinstance(node, c_ast.DoWhile)
        self.state = dict(entry)
        inits = self._passed(first)
        with self.inside(before, loop=True):
            self._enter(before, first)
            begun = dict(self.state)
            if tests_last:
                self.clear(BROKE, RETURNED)
                self._iteration(node.stmt, [])

            def test() -> Scalar:
                self.clear(BROKE, RETURNED)
                return Scalar(BOOL, self.condition(node.cond) if node.cond else TRUE)

            goes_on = self.test(self.choose(self.jumped(), lambda: Scalar(BOOL, FALSE), test))
            if not self._holds(notes, begun, first):
                return False
            before.yields = self._passed(first)
        self.state = dict(entry)
        with self.inside(after, loop=True):
            self._enter(after, first)
            self.clear(BROKE, RETURNED)
            begun = dict(self.state)
            if not tests_last:
                self._iteration(node.stmt, [node.next] if getattr(node, "next", None) else [])
            if not self._holds(notes, begun, first):
                return False
            after.yields = self._passed(first)
        self.state = entry
        made = self.add("while", [goes_on])
        made.inits = inits
        self._finish(made, first, [before, after])
        return True

    def _counted(self, node: Syntax, heading: Heading, notes: _Notes) -> bool:
        start, end, step, counter = heading.start, heading.end, heading.step, heading.counter
        assert isinstance(counter.type, Number)
        if step.value is None and step.low <= 0:
            # C takes any step from a loop of no trips.
            runs = self.op("icmp_slt", "i1", self.index(start), self.index(end))
            step = Form.of(self.op("sel", "index", runs, self.index(step), Constant("index", 1)))
        first = self._start(notes)
        strides = {
            variable: found
            for variable, value in first.items()
            if (found := notes.strides.get(variable))
            and step.value == 1
            and (isinstance(value, Scalar) or len(value.subscripts) == len(found))
        }
        carried = {variable: value for variable, value in first.items() if variable not in strides}
        entry = self.state | first
        self.state = dict(entry)
        inits, index = self._passed(carried), self.counter(counter.name, start, end, step)

        def reach(position: Form) -> None:
            total = heading.origin + position * heading.direction
            assert isinstance(counter.type, Number)
            self.state[counter] = self.from_form(total, counter.type)
            for variable, stride in strides.items():
                self.state[variable] = self._advanced(first[variable], stride, position - start)

        with self.inside(body := DraftBlock([index]), loop=True):
            self._enter(body, carried)
            reach(Form.of(index))
            begun = dict(self.state)
            with self.watched() as effects:
                self._iteration(node.stmt, heading.others)
            if effects.writes & heading.inputs or self.jumped() != FALSE:
                notes.counts = False
                return False
            if not self._holds(notes, begun, first) or not self._steady(notes, begun, first, step):
                return False
            body.yields = self._passed(carried)
        self.state = entry
        made = self.add("for", forms=[start, end, step])
        made.inits = inits
        self._finish(made, carried, [body])
        span = end - start
        if span.low < 0:
            span = self.combined("max", span, Form())
        reach(start + self.product(self.quotient(span + step - 1, step), step))
        self.write(counter, self.current(counter))
        return True

    def _advanced(self, value: Datum, strides: _Strides, trips: Form) -> Datum:
        if isinstance(value, Pointer):
            moved = (
                subscript + trips * stride for subscript, stride in zip(value.subscripts, strides)
            )
            return replace(value, subscripts=tuple(moved))
        return self.arithmetic("+", value, self.from_form(trips * strides[0], value.type))

    def _steady(self, notes: _Notes, before: State, first: State, step: Form) -> bool:
        """Whether the notes are right about which variables move by a constant."""
        steady = True
        for variable in first if step.value == 1 else ():
            old, new = before[variable], self.current(variable)
            moves: list[int | None] = []
            if isinstance(old, Pointer) and isinstance(new, Pointer) and old.base is new.base:
                moves = [(end - start).value for start, end in zip(old.subscripts, new.subscripts)]
            elif isinstance(old, Scalar) and isinstance(new, Scalar) and old.type.ir == "i32":
                moves = [(self.form(new) - self.form(old)).value]
            strides = tuple(move for move in moves if move is not None and abs(move) < 1 << 20)
            found = strides if strides and len(strides) == len(moves) else None
            if variable not in notes.strides:
                notes.strides[variable] = found
                if found is not None:
                    steady = False
            elif notes.strides[variable] not in (None, found):
                notes.strides[variable], steady = None, False
        return steady
