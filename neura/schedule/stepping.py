"""Any nest as one while loop: a state machine that takes a step in each iteration.

A step resumes the nest where the last one stopped, and runs it to the end of the next iteration of
an innermost loop, with whatever code stands on the way. Predicates say where control is. The loops'
counts, and the values that must outlast a step, are carried.

A step's recurrence is long, since it may load the next row's bounds. So several machines can run
side by side on rows that are independent, and a step can take several inner iterations.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce

from xdsl.ir import SSAValue

from neura.analysis.dependence import LATER
from neura.analysis.linear import Linear
from neura.analysis.memory import overlaps
from neura.dialects.scalars import mlir_type
from neura.isa.types import FALSE, TRUE, Constant
from neura.schedule.editing import bind, compute, copy, prune, without_iterations
from neura.schedule.forwarding import forward
from neura.schedule.legality import BodyDependences, roots_touched
from neura.schedule.predication import negated, predicate, select, widen_guards
from neura.schedule.tree import (
    Bindings,
    Body,
    Carry,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Refusal,
    Statement,
    holds_loop,
    loops_in,
    operands_of,
    results_of,
    type_of,
    use,
    used_in,
    variable,
    variables_in,
    walk,
    while_loop,
    while_parts,
)
from neura.schedule.unroll import check_copies
from neura.schedule.updates import move_guards


def interleave(nest: Loop, rows: int, width: int, around: Sequence[Loop], checks: bool) -> Loop:
    """The nest as one loop, with `rows` machines whose steps take `width` inner iterations each.

    Before:  for i { A(i);  for j in 0..n(i) { B(i, j) }  C(i) }
    After:   while i < end { A(i) if j = 0;  B(i, j) if j < n(i);
                             j += 1;  if j >= n(i) { C(i); i += 1; j = 0 } }

    Machine r takes rows r, r + rows and so on, at its own pace.
    """
    check_copies(nest, rows * width)
    for loop in loops_in([nest]):
        if (loop.step.value or 0) <= 0:
            raise Refusal(f"the step of {loop.name} is not a constant", "choose a loop further in")
    if rows > 1 and (checks or nest.carries or nest.is_while):
        _check_rows(nest, around)
    machines = [_Machine(nest, width, around) for _ in range(rows)]
    lives = [machine.run(row, rows) for row, machine in enumerate(machines)]
    body = [statement for machine in machines for statement in machine.out]
    goes_on = reduce(lambda a, b: compute(body, nest.origin, "or", a, b), lives)
    state = [carry for machine in machines for carry in machine.state.values()]
    results = set(results_of(nest))
    loop = while_loop(nest.name, state, without_iterations(tuple(body)), goes_on, nest.origin)
    loop = _shared(_shared(loop, merge_loads=False), merge_loads=True)
    return move_guards(replace(_needed(loop, results), idles=True))


def _check_rows(nest: Loop, around: Sequence[Loop]) -> None:
    if nest.carries or nest.is_while:
        raise Refusal("each of its iterations waits for the one before", "interleave 1 row")
    dependences = BodyDependences([nest], nest.body, around)
    for a, b, _ in dependences.pairs():
        dependences.forbid(a, b, [LATER])


def has_free_rows(nest: Loop, around: Sequence[Loop]) -> bool:
    """Whether its iterations may run in any order."""
    try:
        _check_rows(nest, around)
    except Refusal:
        return False
    return True


def _shared(loop: Loop, merge_loads: bool) -> Loop:
    """Without what is computed twice."""
    [new] = forward((replace(loop, body=widen_guards(loop.body)) if merge_loads else loop,), (), {})
    assert isinstance(new, Loop)
    return new


def _needed(loop: Loop, results: set[SSAValue]) -> Loop:
    """The loop with only what matters to a store, to the exit or to the results."""
    kept: list[Carry] = []
    live = set(variables_in(filter(None, [loop.goes_on])))
    while True:
        body = prune(loop.body, live)
        found = [
            carry for carry in loop.carries if carry.variable in live or carry.result in results
        ]
        if len(found) == len(kept):
            return replace(loop, carries=tuple(kept), body=body)
        kept = found
        live.update(variables_in(carry.next for carry in kept))


class _Machine:
    """The code of one step, in `out`, and what it carries, in `state`.

    Two predicates go with each part of the nest. Control `enters` it if it comes to its start in
    this step, and is `within` it if it enters or resumes there. Lowering a part gives a third: that
    control leaves it in this step.
    """

    def __init__(self, nest: Loop, width: int, around: Sequence[Loop]) -> None:
        self.nest, self.width, self.around, self.origin = nest, width, around, nest.origin
        self.written = roots_touched([nest], writes=True)
        self.out: list[Statement] = []
        self.state: dict[Operand, Carry] = {}
        self.bindings: Bindings = {}
        self._threads: dict[Carry, Carry] = {}
        """For a value that an inner loop carries on from an outer one, the outer one's."""
        self._stepped: dict[Carry, Operand] = {}
        """For such an outer value, what the inner loop has made of it in this step."""

    def _op(self, opcode: str, *operands: Operand) -> Operand:
        return compute(self.out, self.origin, opcode, *operands)

    def _select(self, condition: Operand, yes: Operand, no: Operand) -> Operand:
        return select(self.out, self.origin, condition, yes, no)

    def _unless(self, condition: Operand, exception: Operand) -> Operand:
        return self._op("and", condition, negated(self.out, self.origin, exception))

    def _get(self, operand: Operand) -> Operand:
        return bind(operand, self.bindings)

    def _register(self, initial: Operand, result: SSAValue | None = None) -> Operand:
        """A carried value. `_set` gives it its next."""
        held = variable(mlir_type(type_of(initial)))
        self.state[use(held)] = Carry(held, initial, use(held), result or variable(held.type))
        return use(held)

    def _count(self) -> Linear:
        count = self._register(Linear())
        assert isinstance(count, Linear)
        return count

    def _set(self, register: Operand, value: Operand) -> None:
        self.state[register] = replace(self.state[register], next=value)

    def _extreme(self, opcode: str, bounds: Iterable[Linear]) -> Linear:
        found = reduce(lambda a, b: self._op(opcode, a, b), map(self._get, bounds))
        assert isinstance(found, Linear)
        return found

    def run(self, row: int, rows: int) -> Operand:
        """Lowers the outermost loop. Gives whether the machine was live in this step."""
        nest, starts = self.nest, self._register(TRUE)
        held = [self._register(carry.initial, carry.result) for carry in nest.carries]
        if nest.is_while:
            live = self._register(TRUE)
        else:
            count = self._count()
            first, stride = self._extreme("max", nest.lower) + nest.step * row, nest.step * rows
            self.bindings[nest.index] = first + count * stride.constant
            trips = self._op("ceildiv", self._extreme("min", nest.upper) - first, stride)
            live = self._op("icmp_slt", count, trips)
        leaves, following = self._iteration(nest, held, self._op("and", live, starts), live)
        for register, value in zip(held, following):
            self._set(register, value)
        self._set(starts, leaves)
        if nest.goes_on is not None:
            self._set(live, self._unless(live, self._unless(leaves, self._get(nest.goes_on))))
        else:
            self._set(count, self._select(leaves, count + 1, count))
        return live

    def _iteration(
        self, loop: Loop, held: Sequence[Operand], enters: Operand, within: Operand
    ) -> tuple[Operand, list[Operand]]:
        """The body of a loop that has loops inside. Also gives what is carried after the step."""
        self.bindings.update(zip((carry.variable for carry in loop.carries), held))
        self._thread(loop)
        wanted = [*(carry.next for carry in loop.carries), *filter(None, [loop.goes_on])]
        leaves = self._block(loop.body, enters, within, wanted)
        return leaves, [
            self._select(leaves, self._get(carry.next), self._stepped.get(carry, old))
            for carry, old in zip(loop.carries, held)
        ]

    def _thread(self, loop: Loop) -> None:
        """An inner loop that alone takes over a carried value shares its register."""
        nests = [statement for statement in loop.body if holds_loop(statement)]
        if len(nests) == 1 and isinstance(inner := nests[0], Loop):
            uses = [x for statement in walk([loop]) for x in variables_in(operands_of(statement))]
            outer = {use(x.variable): x for x in loop.carries if uses.count(x.variable) == 1}
            self._threads |= {x: outer[x.initial] for x in inner.carries if x.initial in outer}

    def _block(
        self, body: Body, enters: Operand, within: Operand, wanted: Sequence[Operand]
    ) -> Operand:
        """What a later step needs of the code before a loop is repeated there, or else kept."""
        nests = [n for n, statement in enumerate(body) if holds_loop(statement)]
        here, start = enters, 0
        for position in nests:
            nest, passing = body[position], set[SSAValue]()
            if start:
                passing.update(results_of(body[start - 1]))
            for statement in body[start:position]:
                is_steady = passing.isdisjoint(used_in([statement])) and (
                    (isinstance(statement, Compute) and not statement.can_fault)
                    or (
                        isinstance(statement, Load)
                        and not start
                        and not overlaps(statement.buffer, self.written)
                    )
                )
                self._straight([statement], within if is_steady else here)
                passing.update(() if is_steady else results_of(statement))
            later = used_in([_without_initials(nest), *body[position + 1 :]])
            later.update(variables_in(wanted))
            for value in (x for earlier in body[:position] for x in results_of(earlier)):
                if value in passing and value in later:
                    kept = self._register(use(Constant(type_of(use(value)), 0)))
                    self.bindings[value] = self._select(here, self._get(use(value)), kept)
                    self._set(kept, self.bindings[value])
            if len(nests) == 1:
                here = self._nest(nest, here, within)
            else:
                resumes = self._register(FALSE)
                running = self._op("or", here, resumes)
                here = self._nest(nest, here, running)
                self._set(resumes, self._op("xor", running, here))
            start = position + 1
        self._straight(body[start:], here)
        return here

    def _straight(self, body: Iterable[Statement], guard: Operand) -> None:
        predicate(self.out, copy(body, self.bindings), guard, self.around)

    def _nest(self, nest: Statement, enters: Operand, within: Operand) -> Operand:
        if isinstance(nest, If):
            return self._conditional(nest, enters, within)
        assert isinstance(nest, Loop)
        registers, held = {}, []
        for carry in nest.carries:
            held.append(initial := self._get(carry.initial))
            if carry not in self._threads:
                registers[carry] = self._register(use(Constant(type_of(initial), 0)))
                held[-1] = self._select(enters, initial, registers[carry])
        lower: Callable[[Loop, list[Operand], Operand], tuple[Operand, list[Operand]]]
        if loops_in(nest.body):
            lower = self._outer_loop
        else:
            lower = self._innermost_while if nest.is_while else self._innermost_for
        leaves, following = lower(nest, held, within)
        for carry, value in zip(nest.carries, following):
            self.bindings.setdefault(carry.result, value)
            if carry in registers:
                self._set(registers[carry], value)
            else:
                self._stepped[self._threads[carry]] = value
        return leaves

    def _conditional(self, branch: If, enters: Operand, within: Operand) -> Operand:
        condition = self._get(branch.condition)
        sides = condition, negated(self.out, self.origin, condition)
        leaves = [
            self._block(arm, self._op("and", enters, side), self._op("and", within, side), given)
            for arm, given, side in zip(branch.arms, branch.yields, sides)
        ]
        for result, *choices in zip(branch.results, *branch.yields):
            self.bindings[result] = self._select(condition, *map(self._get, choices))
        return self._op("or", *leaves)

    def _position(self, loop: Loop) -> tuple[Linear, Linear, Linear]:
        """A register with how far the index has come; the index; and how far it has to go."""
        done, start = self._count(), self._extreme("max", loop.lower)
        return done, start + done, self._extreme("min", loop.upper) - start - done

    def _innermost_for(
        self, loop: Loop, held: list[Operand], within: Operand
    ) -> tuple[Operand, list[Operand]]:
        done, index, distance = self._position(loop)
        left = self._select(within, distance, Linear())
        for n in range(self.width):
            mask = self._op("icmp_sgt", left, loop.step * n)
            self.bindings[loop.index] = index + loop.step * n
            self.bindings.update(zip((carry.variable for carry in loop.carries), held))
            self._straight(loop.body, mask)
            held = [
                self._select(mask, self._get(carry.next), old)
                for carry, old in zip(loop.carries, held)
            ]
        stride = loop.step * self.width
        more = self._op("icmp_sgt", left, stride)
        self._set(done, self._select(more, done + stride, Linear()))
        return self._op("xor", within, more), held

    def _innermost_while(
        self, loop: Loop, held: list[Operand], within: Operand
    ) -> tuple[Operand, list[Operand]]:
        assert loop.goes_on is not None
        first, second, last, following = while_parts(loop)
        self.bindings.update(zip((carry.variable for carry in loop.carries), held))
        self._straight(first, within)
        more = self._op("and", within, self._get(loop.goes_on))
        self._straight(second, more)
        self.bindings.update((x.result, self._get(value)) for x, value in zip(loop.carries, last))
        after = [self._select(more, self._get(new), old) for new, old in zip(following, held)]
        return self._op("xor", within, more), after

    def _outer_loop(
        self, loop: Loop, held: list[Operand], within: Operand
    ) -> tuple[Operand, list[Operand]]:
        starts, inside = self._register(TRUE), within
        if not loop.is_while:
            done, self.bindings[loop.index], left = self._position(loop)
            inside = self._op("and", within, self._op("icmp_sgt", left, Linear()))
        ends, following = self._iteration(loop, held, self._op("and", inside, starts), inside)
        resumes = self._op("xor", inside, ends)
        self._set(starts, negated(self.out, self.origin, resumes))
        if loop.goes_on is not None:
            return self._unless(ends, self._get(loop.goes_on)), following
        more = self._op("and", ends, self._op("icmp_sgt", left, loop.step))
        self._set(done, self._select(more, done + loop.step, self._select(resumes, done, Linear())))
        return self._op("xor", within, self._op("or", more, resumes)), following


def _without_initials(nest: Statement) -> Statement:
    """The first values of what a loop carries are needed only in the step that enters it."""
    if not isinstance(nest, Loop):
        return nest
    return replace(nest, carries=tuple(replace(x, initial=TRUE) for x in nest.carries))
