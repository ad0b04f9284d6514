"""The dependence analysis, asked about a tree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

from xdsl.ir import Operation, OpResult, SSAValue

from neura.analysis.dependence import Dependences, conflicts, implied
from neura.analysis.independence import Iteration
from neura.analysis.linear import Atom, Linear, Linearizer, values_in
from neura.analysis.loops import Level
from neura.analysis.memory import Access, Root, holds_assertion, root_of, touched
from neura.analysis.solver import Range
from neura.dialects.cf import AssertOp
from neura.dialects.location import location_of
from neura.dialects.scalars import opcodes_of
from neura.isa.ops import ENTRIES
from neura.schedule.tree import (
    Body,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Other,
    Refusal,
    Statement,
    Store,
    operands_of,
    results_of,
    variables_in,
    walk,
)


@dataclass(frozen=True, eq=False, slots=True)
class TreeAccess(Access):
    """A memory access in a tree.

    `path` is the loops and conditionals around it, then its statement. `guards` are sums that those
    conditionals keep at zero or above.
    """

    path: tuple[Statement, ...]
    guards: tuple[Linear, ...]

    def __str__(self) -> str:
        where = location_of(self.op)
        place = f" on line {where.line}" if where else ""
        kind = "store" if self.writes else "load"
        return f"the {kind if self.subscripts is not None else self.op.name}{place}"


def roots_touched(body: Sequence[Statement], writes: bool) -> set[Root]:
    """The memory that the code writes, or else that it reads."""
    found: set[Root] = set()
    for statement in walk(body):
        if isinstance(statement, Store if writes else Load):
            found.add(root_of(statement.buffer))
        elif isinstance(statement, Other):
            pairs = (pair for op in statement.origin.walk() for pair in touched(op))
            found.update(root_of(buffer) for buffer, written in pairs if written == writes)
            if writes and holds_assertion(statement.origin):
                found.add(None)
    return found


class BodyDependences(Dependences):
    """The dependences in `body`, which runs in each iteration of `loops`.

    The bodies of `loops` are not looked at. `around` are loops further out, whose bounds are facts.
    """

    def __init__(
        self,
        loops: Sequence[Loop],
        body: Body,
        around: Sequence[Loop] = (),
        changing: Sequence[SSAValue] = (),
    ) -> None:
        super().__init__([loop.level for loop in loops], Linearizer())
        self.accesses: list[TreeAccess] = []
        self._others = {loop.index: loop for loop in around}
        self._around_loops = around
        self._made: dict[SSAValue, Compute] = {}
        self._structural: dict[SSAValue, int] = dict.fromkeys(changing, len(loops))
        for k, loop in enumerate(loops):
            self._structural.update((carry.variable, k + 1) for carry in loop.carries)
        self._carried: dict[SSAValue, tuple[Level, Operand, Operand]] = {}
        self._holds_loop = False
        self._chosen: dict[SSAValue, tuple[Operand, ...]] = {}
        self._visit(body, (), (), len(loops))
        if loops and not self._holds_loop:
            carries = loops[0].carries if len(loops) == 1 else ()
            carried = {carry.variable: carry.next for carry in carries}
            self.follow(carried, loops[-1].goes_on, self.accesses)

    def _visit(
        self, body: Body, path: tuple[Statement, ...], guards: tuple[Linear, ...], depth: int
    ) -> None:
        for statement in body:
            self._structural.update((result, depth) for result in results_of(statement))
            here = (*path, statement)
            if isinstance(statement, Compute):
                self._made[statement.result] = statement
            elif isinstance(statement, Load | Store):
                buffer, writes = statement.buffer, isinstance(statement, Store)
                access = TreeAccess(
                    statement.origin,
                    buffer,
                    root_of(buffer),
                    writes,
                    statement.subscripts,
                    here,
                    guards,
                    iterations=self._iterations(statement, path),
                )
                self.accesses.append(access)
            elif isinstance(statement, Loop):
                inner = len(self.levels) + 1
                self._others[statement.index], self._holds_loop = statement, True
                for carry in () if statement.is_while else statement.carries:
                    self._carried[carry.variable] = statement.level, carry.initial, carry.next
                self._structural.update(
                    (value, inner)
                    for value in (statement.index, *(carry.variable for carry in statement.carries))
                )
                self._visit(statement.body, here, guards, inner)
            elif isinstance(statement, If):
                for result, *choices in zip(statement.results, *statement.yields):
                    self._chosen[result] = (statement.condition, *choices)
                for arm, taken in zip(statement.arms, (True, False)):
                    self._visit(
                        arm, here, (*guards, *self._implied(statement.condition, taken)), depth
                    )
            elif isinstance(statement, Other):
                for op in statement.origin.walk():
                    if isinstance(op, AssertOp):
                        self.accesses.append(TreeAccess(op, op.arg, None, True, None, here, guards))
                    for buffer, writes in touched(op):
                        self.accesses.append(
                            TreeAccess(op, buffer, root_of(buffer), writes, None, here, guards)
                        )

    def _iterations(self, access: Load | Store, path: Sequence[Statement]) -> tuple[Iteration, ...]:
        """Those that are in terms of the loops around the access, which may have been hoisted."""
        if not access.iterations:
            return ()
        indices = {*self.positions, *(loop.index for loop in self._around_loops)}
        indices.update(outer.index for outer in path if isinstance(outer, Loop))
        return tuple(at for at in access.iterations if at.holds_for(access.buffer, indices))

    def runs_within(self, access: Access, loop: Operation) -> bool:
        assert isinstance(access, TreeAccess)
        return any(outer.origin is loop for outer in access.path)

    def _implied(self, condition: Operand, holds: bool, budget: int = 6) -> list[Linear]:
        made = self._made.get(condition) if isinstance(condition, SSAValue) and budget else None
        if made and made.opcode == ("and" if holds else "or"):
            return [
                guard
                for operand in made.operands
                for guard in self._implied(operand, holds, budget - 1)
            ]
        if made and ENTRIES[made.opcode].integer_predicate and not made.wraps:
            left, right = made.operands
            if isinstance(left, Linear) and isinstance(right, Linear):
                return implied(made.opcode, left - right, holds)
            if excess := self.wrapping.difference(left, right):
                return implied(made.opcode, excess, holds)
        return []

    def definition(self, value: SSAValue) -> tuple[str, Sequence[Operand]]:
        if made := self._made.get(value):
            return made.opcode, made.operands
        if value in self._chosen:
            return "sel", self._chosen[value]
        # Of the code further out, only a cast matters: it gives one number two names.
        if made := self._casts_around.get(value):
            return made.opcode, made.operands
        is_cast = isinstance(value, OpResult) and opcodes_of(value.op) == ("sext",)
        return super().definition(value) if is_cast else ("", ())

    @cached_property
    def _casts_around(self) -> dict[SSAValue, Compute]:
        statements = [statement for loop in self._around_loops for statement in loop.body]
        for statement in statements:  # It grows while it is read.
            statements += chain(*statement.arms) if isinstance(statement, If) else ()
        return {x.result: x for x in statements if isinstance(x, Compute) and x.opcode == "sext"}

    def carried_inside(self, value: SSAValue) -> tuple[Level, Operand, Operand] | None:
        return self._carried.get(value)

    def branches(self, access: Access) -> Iterator[tuple[Operand, bool]]:
        assert isinstance(access, TreeAccess)
        for outer, inner in pairwise(access.path):
            if isinstance(outer, If):
                yield outer.condition, inner in outer.arms[0]

    def conditions(self, access: Access) -> tuple[Linear, ...]:
        assert isinstance(access, TreeAccess)
        return access.guards

    def level_indexed_by(self, atom: SSAValue) -> Level | None:
        return self._others[atom].level if atom in self._others else None

    def _find_depth(self, atom: Atom, budget: int) -> int:
        if not isinstance(atom, SSAValue):
            return max((self.depth(value, budget) for value in values_in(atom)), default=0)
        if atom in self.positions:
            return self.positions[atom] + 1
        if atom in self._made and budget:
            operands = variables_in(operands_of(self._made[atom]))
            return max((self.depth(value, budget - 1) for value in operands), default=0)
        return self._structural.get(atom, 0)

    def drop_repeats(self, turns: Mapping[Statement, int]) -> None:
        """Keeps one of the accesses that differ in nothing but their order within a turn.

        `turns` numbers the statements of the body. An unrolled sum has many such accesses.
        """
        firsts: dict[object, TreeAccess] = {}
        for x in self.accesses:
            place = turns[x.path[0]], x.path[:-1], x.guards
            key = x if x.iterations else (place, x.buffer, x.subscripts, x.writes)
            firsts.setdefault(key, x)
        self.accesses = list(firsts.values())

    def pairs(self) -> Iterator[tuple[TreeAccess, TreeAccess, bool]]:
        """Each two accesses that may conflict, both ways round, and whether the first is first."""
        for a, b in conflicts(self.accesses, self.groups(self.accesses)):
            assert isinstance(a, TreeAccess) and isinstance(b, TreeAccess)
            yield a, b, a is not b
            if a is not b:
                yield b, a, False

    def forbid(self, a: TreeAccess, b: TreeAccess, within: Sequence[Range]) -> None:
        """Refuses if `b` may depend on `a` at such a distance."""
        if (found := self.distances(a, b, within)) is not None:
            distance = ", ".join(map(_describe, found))
            named = b.buffer if isinstance(a.op, AssertOp) else a.buffer
            buffer = f"%{named.name_hint}" if named.name_hint else "a buffer"
            raise Refusal(
                f"it would reverse the dependence on {buffer} from {a} to {b}, "
                f"at distance ({distance})",
                "leave the directive out, or apply it to other loops",
            )


def _describe(distances: Range) -> str:
    """A distance, or else its direction, as in a direction vector."""
    low, high = distances
    return str(int(low)) if low == high else "+" if low > 0 else "-" if high < 0 else "*"
