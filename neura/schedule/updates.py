"""Puts the updates of a loop's state in a canonical form, whichever way they were written.

Each rewrite is exact, for floats too, and leaves fewer ops on the recurrence.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from neura.analysis.memory import overlaps
from neura.dialects.scalars import mlir_type, scalar_type
from neura.isa.ops import ENTRIES
from neura.isa.types import FALSE, TRUE, WIDTH, Constant
from neura.schedule.editing import prune, rebound, simplified
from neura.schedule.legality import roots_touched
from neura.schedule.ranges import is_in_bounds
from neura.schedule.reductions import ASSOCIATIVE_WITH_FAST_MATH, SUBTRACTIONS, identity
from neura.schedule.selections import EXTREMES, swapped
from neura.schedule.tree import (
    Bindings,
    Body,
    Carry,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Statement,
    Store,
    defined_in,
    loops_in,
    operands_of,
    results_of,
    type_of,
    use,
    variable,
    variables_in,
    walk,
)

_EXTENSIONS = ("sext", "zext")
_MODULAR = ("add", "sub", "mul", "and", "or", "xor")
"""The low bits of their results depend only on the low bits of their operands."""
_ORDER_KEEPING = ("and", "or", "xor", "min", "max", "minu", "maxu")
_DEEPEST = 16
_MEMORY = 1
"""The bit of a value that depends on a load of what the loop writes."""


def as_extreme(test: Compute | None, yes: Operand, no: Operand) -> str | None:
    """The integer minimum or maximum that a select by `test` is, if any."""
    if test is None or test.opcode not in EXTREMES or not ENTRIES[test.opcode].integer_predicate:
        return None
    if test.operands == (yes, no):
        return EXTREMES[test.opcode]
    return EXTREMES[swapped(test.opcode)] if test.operands == (no, yes) else None


class _Rewriter:
    """A walk that makes a loop anew, op by op. It knows which state each value depends on."""

    def __init__(self, loop: Loop) -> None:
        self.loop, self.origin = loop, loop.origin
        self.bindings: Bindings = {}
        self.made: dict[Operand, Compute] = {}
        self.uses = Counter(
            value for statement in walk([loop]) for value in variables_in(operands_of(statement))
        )
        self.states = _states(loop)

    def state_of(self, *operands: Operand) -> int:
        return _union(self.states, operands)

    def single(self, operand: Operand) -> Compute | None:
        """The op that makes a value which has one use."""
        op = self.made.get(operand)
        return op if op and self.uses[op.result] <= 1 else None

    def plain(self, out: list[Statement], op: Compute) -> Operand:
        type = scalar_type(op.result.type)
        if (found := simplified(op.opcode, op.operands, type, op.wraps)) is not None:
            return found
        self.made[use(op.result)], self.states[op.result] = op, self.state_of(*op.operands)
        out.append(op)
        return use(op.result)

    def add(self, out: list[Statement], opcode: str, *operands: Operand, type: str = "") -> Operand:
        type = type or ("i1" if ENTRIES[opcode].compares else type_of(operands[-1]))
        return self.compute(out, Compute(variable(mlir_type(type)), opcode, operands, self.origin))

    def compute(self, out: list[Statement], op: Compute) -> Operand:
        found = self.rewritten(out, op) if self.state_of(*op.operands) else None
        return self.plain(out, op) if found is None else found

    def rewritten(self, out: list[Statement], op: Compute) -> Operand | None:
        """A better way to compute a value that depends on the state."""
        raise NotImplementedError

    def branch(self, out: list[Statement], statement: If, around: Sequence[Loop]) -> None:
        """Adds a conditional whose arms and operands have been made anew."""
        raise NotImplementedError

    def define(self, result: SSAValue, value: Operand) -> None:
        if value != use(result):
            self.bindings[result] = value
            for each in variables_in([value]):
                self.uses[each] += self.uses[result] - (self.uses[each] > 0)

    def body(self, body: Body, around: Sequence[Loop]) -> Body:
        out: list[Statement] = []
        for statement in body:
            if isinstance(statement, Loop):
                statement = replace(statement, body=self.body(statement.body, [*around, statement]))
            elif isinstance(statement, If):
                then, otherwise = (self.body(arm, around) for arm in statement.arms)
                statement = replace(statement, arms=(then, otherwise))
            statement = rebound(statement, self.bindings) if self.bindings else statement
            self.origin = statement.origin
            if isinstance(statement, Compute):
                self.define(statement.result, self.compute(out, statement))
            elif isinstance(statement, If):
                self.branch(out, statement, around)
            else:
                out.append(statement)
        return tuple(out)

    def run(self, around: Sequence[Loop]) -> Loop:
        """A program's while loop stays as it is: its last conditional is its second region."""
        has_regions = any(loop.is_while and not loop.idles for loop in loops_in([self.loop]))
        if has_regions or not any(self.states.values()):
            return self.loop
        body = self.body(self.loop.body, [*around, self.loop])
        loop = rebound(self.loop, self.bindings)
        return replace(loop, body=prune(body, set(variables_in(operands_of(loop)))))


def _union(states: dict[SSAValue, int], operands: Iterable[Operand]) -> int:
    found = 0
    for value in variables_in(operands):
        found |= states.get(value, 0)
    return found


def _states(loop: Loop) -> dict[SSAValue, int]:
    """For each value, a bit for each carried value that it depends on, in any iteration."""
    states = {carry.variable: 2 << n for n, carry in enumerate(loop.carries)}
    written = roots_touched(loop.body, writes=True)

    def visit(body: Body) -> None:
        for statement in body:
            if isinstance(statement, Loop):
                for carry in statement.carries:
                    states[carry.variable] = _union(states, [carry.initial])
                visit(statement.body)
                for carry in statement.carries:
                    states[carry.result] = _union(states, [carry.initial, carry.next])
            elif isinstance(statement, If):
                for arm in statement.arms:
                    visit(arm)
                for result, *given in zip(statement.results, *statement.yields):
                    states[result] = _union(states, [statement.condition, *given])
            else:
                state = _union(states, operands_of(statement))
                if isinstance(statement, Load) and overlaps(statement.buffer, written):
                    state |= _MEMORY
                states.update((result, state) for result in results_of(statement))

    while True:
        visit(loop.body)
        ends = {
            carry.variable: _union(states, [carry.variable, carry.next]) for carry in loop.carries
        }
        if all(states[held] == state for held, state in ends.items()):
            return states
        states |= ends


class _Simplifier(_Rewriter):
    """Removes casts and conditionals from the path of the state."""

    def rewritten(self, out: list[Statement], op: Compute) -> Operand | None:
        if op.opcode == "sel":
            return self._select(out, *op.operands)
        type = scalar_type(op.result.type)
        if op.opcode == "trunc" and type != "index" and self._narrows(op.operands[0], type):
            return self._narrowed(out, op.operands[0], type)
        if op.opcode == "icmp_ne" and op.operands[1] == FALSE:
            return op.operands[0]
        if op.opcode in _ORDER_KEEPING or ENTRIES[op.opcode].integer_predicate:
            return self._before_extension(out, op)
        return None

    def _select(
        self, out: list[Statement], condition: Operand, *choices: Operand
    ) -> Operand | None:
        yes, no = choices
        if extreme := as_extreme(self.made.get(condition), yes, no):
            return self.add(out, extreme, yes, no)
        if no == FALSE or yes == TRUE:
            opcode, other = ("and", yes) if no == FALSE else ("or", no)
            return self.add(out, opcode, condition, other)
        inner = self.single(yes)
        if not inner or inner.opcode != "sel" or inner.operands[2] != no:
            return None
        guard, value, _ = inner.operands
        if self.state_of(condition) and not self.state_of(guard):
            return self.add(out, "sel", self.add(out, "and", condition, guard), value, no)
        return None

    def _source(self, operand: Operand) -> Compute | None:
        """The extension that makes the value."""
        op = self.made.get(operand)
        is_plain = op and op.opcode in _EXTENSIONS and scalar_type(op.result.type) != "index"
        return op if is_plain else None

    def _before_extension(self, out: list[Statement], op: Compute) -> Operand | None:
        """max(ext a, ext b) is ext max(a, b), and likewise for logic and compares."""
        if not (first := self._source(op.operands[0]) or self._source(op.operands[1])):
            return None
        kind, type, operands = first.opcode, type_of(first.operands[0]), list[Operand]()
        for operand in op.operands:
            source = self._source(operand)
            if source and (source.opcode, type_of(source.operands[0])) == (kind, type):
                operands.append(source.operands[0])
            elif isinstance(operand, Constant):
                operands.append(small := Constant.of(type, operand.word))
                if simplified(kind, [small], operand.type, False) != operand:
                    return None
            else:
                return None
        opcode = op.opcode
        if kind == "zext":
            opcode = {"min": "minu", "max": "maxu"}.get(opcode, opcode.replace("icmp_s", "icmp_u"))
        value = self.add(out, opcode, *operands)
        if ENTRIES[opcode].compares:
            return value
        return self.add(out, kind, value, type=scalar_type(op.result.type))

    def _parts(self, operand: Operand) -> Sequence[Operand]:
        """The operands that give the value's low bits, if nothing else needs the value."""
        op = self.single(operand)
        if op is None or op.opcode not in (*_MODULAR, "sel"):
            return ()
        return op.operands[-2:]

    def _narrows(self, operand: Operand, type: str, budget: int = _DEEPEST) -> bool:
        """Whether the value is computed from state that was only just extended."""
        if source := self._source(operand):
            return (
                bool(self.state_of(operand)) and WIDTH[type_of(source.operands[0])] <= WIDTH[type]
            )
        parts = self._parts(operand) if budget else ()
        return any(self._narrows(part, type, budget - 1) for part in parts)

    def _needs_no_cast(self, operand: Operand, type: str, budget: int = _DEEPEST) -> bool:
        if source := self._source(operand):
            return WIDTH[type_of(source.operands[0])] <= WIDTH[type]
        parts = self._parts(operand) if budget else ()
        return isinstance(operand, Constant) or (
            bool(parts) and all(self._needs_no_cast(part, type, budget - 1) for part in parts)
        )

    def _narrowed(self, out: list[Statement], operand: Operand, type: str) -> Operand:
        """trunc(ext s + x) is s + trunc x."""
        if source := self._source(operand):
            [inner] = source.operands
            if type_of(inner) == type:
                return inner
            opcode = source.opcode if WIDTH[type_of(inner)] < WIDTH[type] else "trunc"
            return self.add(out, opcode, inner, type=type)
        parts = self._parts(operand)
        if parts and (self._narrows(operand, type) or self._needs_no_cast(operand, type)):
            op = self.made[operand]
            narrow = [self._narrowed(out, part, type) for part in parts]
            return self.add(out, op.opcode, *op.operands[:-2], *narrow)
        return self.plain(out, Compute(variable(mlir_type(type)), "trunc", (operand,), self.origin))

    def branch(self, out: list[Statement], statement: If, around: Sequence[Loop]) -> None:
        """A conditional that only chooses values becomes selects.

        Its loads, if they cannot fault, then no longer wait for a condition on the state.
        """
        code, waits = (*statement.arms[0], *statement.arms[1]), self.state_of(statement.condition)
        if self._store_extreme(out, statement):
            return
        is_harmless = all(
            not each.can_fault
            if isinstance(each, Compute)
            else isinstance(each, Load) and waits & ~_MEMORY and is_in_bounds(each, around)
            for each in code
        )
        if not is_harmless or not self.state_of(*statement.results):
            out.append(statement)
            return
        out += code
        for result, *choices in zip(statement.results, *statement.yields):
            self.define(result, self.add(out, "sel", statement.condition, *choices))

    def _store_extreme(self, out: list[Statement], statement: If) -> bool:
        """`if x > h[k] { h[k] = x }` is `h[k] = max(x, h[k])`."""
        then, otherwise = statement.arms
        if statement.results or otherwise or len(then) != 1 or not isinstance(then[0], Store):
            return False
        store, test = then[0], self.made.get(statement.condition)
        for earlier in reversed(out):
            if not isinstance(earlier, Compute | Load):
                break
            if isinstance(earlier, Compute) or operands_of(earlier) != operands_of(store)[1:]:
                continue
            if extreme := as_extreme(test, store.value, use(earlier.result)):
                value = self.add(out, extreme, store.value, use(earlier.result))
                # Iterations that were declared independent may now store to one element.
                out.append(replace(store, value=value, iterations=()))
                return True
        return False


def simplify_updates(loop: Loop, around: Sequence[Loop]) -> tuple[Loop, Body]:
    """Does an update in the type of its state, and by selects where a conditional is not needed.

    Before:  s = trunc(ext s + ext a);  ok = ext(if ok != 0 { b > 0 } else { false })
    After:   s = s + a;  ok = ok & (b > 0)

    Also gives code that must follow the loop.
    """
    if loop.is_while or not any(
        isinstance(each, If) or (isinstance(each, Compute) and each.opcode in ("sel", *_EXTENSIONS))
        for each in walk(loop.body)
    ):
        return loop, ()
    loop, after = _carrying_flags(loop)
    return _Simplifier(loop).run(around), after


def _carrying_flags(loop: Loop) -> tuple[Loop, Body]:
    """A carried integer that is only ever 0 or 1 becomes an i1. Also gives code for after it."""
    made = {use(each.result): each for each in loop.body if isinstance(each, Compute)}
    before, after, carries = list[Statement](), list[Statement](), []
    for carry in loop.carries:
        op, first = made.get(carry.next), carry.initial
        is_flag = op and op.opcode == "zext" and type_of(op.operands[0]) == "i1"
        if op and is_flag and isinstance(first, Constant) and first.word < 2:
            held, last = variable(mlir_type("i1")), variable(mlir_type("i1"))
            before.append(Compute(carry.variable, "zext", (held,), op.origin))
            after.append(Compute(carry.result, "zext", (last,), op.origin))
            carry = Carry(held, Constant("i1", first.word), op.operands[0], last)
        carries.append(carry)
    return replace(loop, body=(*before, *loop.body), carries=tuple(carries)), tuple(after)


class _GuardMover(_Rewriter):
    """Has a condition choose what is added to the state, not whether it is."""

    def _updates(self, operand: Operand) -> dict[tuple[str, Operand], Operand]:
        """The ways to read a value as state, op and term: by the first two, the term."""
        op = self.single(operand)
        if op is None or op.opcode not in (*ASSOCIATIVE_WITH_FAST_MATH, *SUBTRACTIONS):
            return {}
        a, b = op.operands
        return {(op.opcode, a): b} | ({} if op.opcode in SUBTRACTIONS else {(op.opcode, b): a})

    def _factored(
        self, condition: Operand, *choices: Operand
    ) -> tuple[str, Operand, Operand, Operand] | None:
        """The op and the state that both choices share, then the term of each."""
        ways = [self._updates(choice) for choice in choices]
        for opcode, state in ways[0] | ways[1]:
            unit = identity(opcode, type_of(state))
            yes, no = (
                unit if choice == state else way.get((opcode, state))
                for choice, way in zip(choices, ways)
            )
            if yes is None or no is None:
                continue
            if self.state_of(state) & ~self.state_of(condition, yes, no) & ~_MEMORY:
                return opcode, state, yes, no
        return None

    def rewritten(self, out: list[Statement], op: Compute) -> Operand | None:
        if op.opcode != "sel" or not (found := self._factored(*op.operands)):
            return None
        opcode, state, *terms = found
        return self.add(out, opcode, state, self.add(out, "sel", op.operands[0], *terms))

    def branch(self, out: list[Statement], statement: If, around: Sequence[Loop]) -> None:
        inside, after = defined_in([statement]), list[Statement]()
        results, yes, no = list(statement.results), *map(list, statement.yields)
        for n, result in enumerate(statement.results):
            found = self._factored(statement.condition, yes[n], no[n])
            if found and inside.isdisjoint(variables_in([found[1]])):
                opcode, state, yes[n], no[n] = found
                results[n] = term = variable(result.type)
                self.states[term] = self.state_of(statement.condition, yes[n], no[n])
                self.define(result, self.add(after, opcode, state, use(term)))
        out += (replace(statement, results=tuple(results), yields=(tuple(yes), tuple(no))), *after)


def move_guards(loop: Loop) -> Loop:
    """Moves a guard from an update of a carried value to its term.

    Before:  s = select(c, s + a, s)
    After:   s = s + select(c, a, 0)

    A float sum takes -0.0 in place of 0, since only that leaves every float as it is.
    """
    if not loop.carries or not any(
        isinstance(each, If) or (isinstance(each, Compute) and each.opcode == "sel")
        for each in walk(loop.body)
    ):
        return loop
    return _GuardMover(loop).run(())
