"""Variables as SSA values, and how two paths through the program join."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from neura.errors import Location
from neura.frontend.c.arithmetic import Arithmetic
from neura.frontend.c.builder import is_harmless
from neura.frontend.c.graph import DraftBlock, DraftValue, Form, Ref
from neura.frontend.c.model import (
    BOOL,
    FALSE,
    Buffer,
    Datum,
    Number,
    Pointer,
    PointerTo,
    Scalar,
    Variable,
    why_lost,
)
from neura.isa.types import Constant

State = dict[Variable, Datum]

_MOST_SPECULATED = 8
"""An arm of more ops than this stays behind its condition."""

# A jump sets its flag, and what follows runs only while no flag is set.
BROKE, CONTINUED, RETURNED = JUMPS = tuple(
    Variable(name, BOOL, Scalar(BOOL, FALSE)) for name in ("broke", "continued", "returned")
)


@dataclass
class Effects:
    """The variables and arrays that a stretch of code reads and writes."""

    reads: set[Variable | Buffer] = field(default_factory=set)
    writes: set[Variable | Buffer] = field(default_factory=set)


def unset(type: Number | PointerTo) -> Datum:
    return Scalar.of(type, 0) if isinstance(type, Number) else Pointer(type.target)


class Flow(Arithmetic):
    """The layer of the translator that holds variables in SSA values and joins branches."""

    def __init__(self, where: Location) -> None:
        super().__init__(where)
        self.state: State = {}
        """A variable that is not here has its initial value."""
        self.effects = Effects()

    def current(self, variable: Variable) -> Datum:
        return self.state.get(variable, variable.initial)

    def read(self, variable: Variable) -> Datum:
        self.effects.reads.add(variable)
        return self.current(variable)

    def write(self, variable: Variable, value: Datum) -> None:
        self.effects.writes.add(variable)
        self.state[variable] = value
        if isinstance(value, Scalar) and isinstance(value.ref, DraftValue):
            value.ref.name = value.ref.name or variable.name

    def forget(self, variable: Variable) -> None:
        """Ends a variable's life."""
        self.state.pop(variable, None)
        self.effects.reads.discard(variable)
        self.effects.writes.discard(variable)

    @contextmanager
    def watched(self) -> Iterator[Effects]:
        outer, self.effects = self.effects, Effects()
        try:
            yield self.effects
        finally:
            outer.reads |= self.effects.reads
            outer.writes |= self.effects.writes
            self.effects = outer

    @contextmanager
    def unevaluated(self) -> Iterator[None]:
        """What is translated inside leaves no trace."""
        state, effects = self.state, self.effects
        self.state, self.effects = dict(state), Effects()
        try:
            with self.inside(DraftBlock()):
                yield
        finally:
            self.state, self.effects = state, effects

    def jumped(self, flags: Sequence[Variable] = JUMPS) -> Ref:
        result: Ref = FALSE
        for flag in flags:
            result = self.op("or", "i1", result, self.parts(self.current(flag))[0])
        return result

    def clear(self, *flags: Variable) -> None:
        for flag in flags:
            self.state.pop(flag, None)

    def unless_jumped(self, action: Callable[[], object]) -> None:
        def going_on() -> None:
            self.clear(*JUMPS)
            action()

        self.branch(self.negated(self.jumped()), going_on, lambda: None)

    def parts(self, value: Datum) -> list[Ref]:
        """The SSA values that hold a number or a pointer."""
        return [value.ref] if isinstance(value, Scalar) else list(map(self.index, value.subscripts))

    def branch(
        self, condition: Ref, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> None:
        """Runs one of two actions, and joins the variables that they leave."""
        if isinstance(condition, Constant):
            (then if condition.word else otherwise)()
            return
        before, blocks, states = self.state, [DraftBlock(), DraftBlock()], []
        for block, action in zip(blocks, (then, otherwise)):
            self.state = dict(before)
            with self.inside(block):
                action()
            states.append(self.state)
        self.state = {}
        pairs: dict[Variable, list[Datum]] = {}
        for variable in states[0] | states[1]:
            pair = _agreed(*(state.get(variable, variable.initial) for state in states))
            if pair[0] == pair[1]:
                self.state[variable] = pair[0]
            else:
                pairs[variable] = pair
        for n, block in enumerate(blocks):
            with self.inside(block):
                block.yields = [ref for pair in pairs.values() for ref in self.parts(pair[n])]
        joined = iter(self._joined(condition, blocks))
        for variable, (yes, no) in pairs.items():
            if isinstance(yes, Scalar):
                self.state[variable] = Scalar(yes.type, ref := next(joined))
                if isinstance(ref, DraftValue):
                    ref.name = ref.name or variable.name
            else:
                assert isinstance(no, Pointer)
                forms = [
                    (if_yes, if_no, Form.of(next(joined)))
                    for if_yes, if_no in zip(yes.subscripts, no.subscripts)
                ]
                subscripts = tuple(
                    if_yes if if_yes == if_no else either for if_yes, if_no, either in forms
                )
                self.state[variable] = replace(yes, subscripts=subscripts, flat=yes.flat or no.flat)

    def _joined(self, condition: Ref, blocks: list[DraftBlock]) -> list[Ref]:
        choices = list(zip(blocks[0].yields, blocks[1].yields))
        if all(
            len(arm.nodes) <= _MOST_SPECULATED and all(map(is_harmless, arm.nodes))
            for arm in blocks
        ):
            self.block.nodes += blocks[0].nodes + blocks[1].nodes
            return [self._chosen(condition, yes, no) for yes, no in choices]
        node = self.add("if", [condition])
        node.blocks = blocks
        results: list[Ref] = []
        for yes, no in choices:
            results.append(result := self.result(node, yes.type))
            result.needs = [yes, no]
            if isinstance(yes, Constant) and isinstance(no, Constant):
                results[-1] = self._chosen(condition, yes, no)
        return results

    def _chosen(self, condition: Ref, yes: Ref, no: Ref) -> Ref:
        if yes.type == "i1" and yes != no:
            if isinstance(no, Constant):
                guard = self.negated(condition) if no.word else condition
                return self.op("or" if no.word else "and", "i1", guard, yes)
            if isinstance(yes, Constant):
                guard = condition if yes.word else self.negated(condition)
                return self.op("or" if yes.word else "and", "i1", guard, no)
        return self.op("sel", yes.type, condition, yes, no)

    def choose(
        self, condition: Ref, then: Callable[[], Datum], otherwise: Callable[[], Datum]
    ) -> Datum:
        """The value of one of two actions, which must give the same type."""
        held = Variable(None, BOOL, Scalar(BOOL, FALSE))
        self.branch(
            condition,
            lambda: self.write(held, then()),
            lambda: self.write(held, otherwise()),
        )
        value = self.current(held)
        self.forget(held)
        return value


def _agreed(yes: Datum, no: Datum) -> list[Datum]:
    """The two values of a variable, in the same array if they are pointers."""
    if isinstance(yes, Scalar) or isinstance(no, Scalar) or yes == no:
        return [yes, no]
    for one, other in ((yes, no), (no, yes)):
        if one == Pointer(one.target):
            zeros = replace(other, subscripts=(Form(),) * len(other.subscripts))
            return [zeros if pointer is one else pointer for pointer in (yes, no)]
    if yes.base is no.base and yes.base is not None:
        return [yes, no]
    return [Pointer(yes.target, lost=why_lost(yes, no))] * 2
