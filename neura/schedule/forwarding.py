"""Reuses what was loaded, stored or computed before."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects import memref
from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import Root, has_distinct_elements, overlaps, root_of
from neura.analysis.tables import Tables
from neura.dialects.scalars import mlir_type, scalar_type
from neura.isa.ops import OPS
from neura.isa.types import TRUE, Constant
from neura.schedule.editing import bind, rebound, simplified
from neura.schedule.legality import roots_touched
from neura.schedule.predication import guarded_access
from neura.schedule.ranges import range_of
from neura.schedule.tree import (
    Bindings,
    Body,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Statement,
    Store,
    constant,
    operands_of,
    type_of,
    use,
    variable,
)

_MODEST = 1 << 62


@dataclass(frozen=True, slots=True)
class _Guarded:
    """The value of an element, which is known only where `guard` holds."""

    guard: Operand
    value: Operand


class _KnownElements:
    """A table of values by buffer and subscripts, from which aliasing accesses drop entries.

    The elements of `private` buffers stay known past a conditional, and those of `tables` always.
    """

    def __init__(self, private: Container[SSAValue] = (), tables: Tables | None = None) -> None:
        self.private, self.tables = private, tables or {}
        self.known: dict[SSAValue, dict[tuple[Linear, ...], Operand | _Guarded]] = defaultdict(dict)
        self.around: Sequence[Loop] = ()
        self._ranges: dict[Linear, tuple[float, float]] = {}

    def range_of(self, total: Linear) -> tuple[float, float]:
        """In the loops around."""
        if (terms := total - total.constant) not in self._ranges:
            self._ranges[terms] = range_of(terms, self.around)
        low, high = self._ranges[terms]
        return low + total.constant, high + total.constant

    def _differ(self, a: Sequence[Linear], b: Sequence[Linear]) -> bool:
        """Whether two subscripts into one buffer surely name different elements."""
        unlike = []
        for left, right in zip(a, b):
            if left.terms != right.terms:
                unlike.append((left, right))
            elif left.constant != right.constant:
                return True
        ranges = (self.range_of(left - right) for left, right in unlike)
        return any(low > 0 or high < 0 for low, high in ranges)

    def fork(self, *inside: Loop) -> "_KnownElements":
        other = _KnownElements(self.private, self.tables)
        other.around = (*self.around, *inside)
        other.known.update((buffer, dict(elements)) for buffer, elements in self.known.items())
        return other

    def constant_at(self, buffer: SSAValue, subscripts: tuple[Linear, ...]) -> Constant | None:
        if not self.tables or not isinstance(buffer.owner, memref.GetGlobalOp):
            return None
        return self.tables.get(root_of(buffer), {}).get(subscripts)

    def join(self, branch: If, then: "_KnownElements", otherwise: "_KnownElements") -> If:
        """Takes over what both arms know. Where they differ, the conditional gains a result."""
        results, yields = list(branch.results), [list(given) for given in branch.yields]
        for buffer in (buffer for buffer in then.known if buffer in self.private):
            for at, value in then.known[buffer].items():
                other = otherwise.known[buffer].get(at)
                if other is None or isinstance(value, _Guarded) or isinstance(other, _Guarded):
                    continue
                self.known[buffer][at] = value
                if other != value:
                    results.append(variable(mlir_type(type_of(value))))
                    yields[0].append(value)
                    yields[1].append(other)
                    self.known[buffer][at] = use(results[-1])
        return replace(branch, results=tuple(results), yields=(tuple(yields[0]), tuple(yields[1])))

    def forget_roots(self, roots: set[Root]) -> None:
        for buffer in [known for known in self.known if overlaps(known, roots)]:
            del self.known[buffer]

    def forget(self, access: Load | Store) -> None:
        kept = {}
        if has_distinct_elements(access.buffer):
            known = self.known[access.buffer]
            kept = {at: value for at, value in known.items() if self._differ(at, access.subscripts)}
        self.forget_roots({root_of(access.buffer)})
        self.known[access.buffer] = kept


def forward(body: Body, private: Container[SSAValue], tables: Tables) -> Body:
    """Store-to-load forwarding, common subexpression and dead store elimination.

    Before:  t[i] = a;  b = t[i];  t[i] = b + 1
    After:   t[i] = a + 1

    A walk forwards remembers the value of each element that was loaded or stored. A store forgets
    every element that it may alias. What a loop writes is forgotten before its body, since an
    earlier iteration may have written it. The subscripts and the loops' bounds decide,
    without the solver.
    """
    return _drop_overwritten(_reuse(body, {}, _KnownElements(private, tables), {}))


def _reuse(
    body: Body, bindings: Bindings, memory: _KnownElements, shared: dict[object, Operand]
) -> Body:
    """Value numbering: `shared` has the results of arithmetic, `memory` those of accesses."""
    out: list[Statement] = []
    for statement in body:
        if isinstance(statement, Compute | Load):
            operands = [bind(operand, bindings) for operand in operands_of(statement)]
            table: dict[Any, Any] = shared
            key: object
            new: Statement
            if isinstance(statement, Load):
                subscripts = tuple(operand for operand in operands if isinstance(operand, Linear))
                table, key, new = (
                    memory.known[statement.buffer],
                    subscripts,
                    replace(statement, subscripts=subscripts),
                )
                if element := memory.constant_at(statement.buffer, subscripts):
                    table[key] = use(element)
            else:
                operands = _compared(statement, operands, memory)
                unordered = statement.opcode in OPS and OPS[statement.opcode].commutes
                key = (
                    statement.opcode,
                    statement.result.type,
                    frozenset(operands) if unordered else tuple(operands),
                )
                new = replace(statement, operands=tuple(operands))
                if (
                    folded := simplified(
                        statement.opcode,
                        operands,
                        scalar_type(statement.result.type),
                        statement.wraps,
                    )
                ) is not None:
                    table[key] = folded
            if key in table and not isinstance(table[key], _Guarded):
                bindings[statement.result] = table[key]
            else:
                table[key] = use(statement.result)
                out.append(new)
        elif isinstance(statement, Loop):
            memory.forget_roots(roots_touched([statement], writes=True))
            inner = _reuse(
                statement.body, bindings, memory.fork(rebound(statement, bindings)), dict(shared)
            )
            out.append(replace(rebound(statement, bindings), body=inner))
        elif isinstance(statement, If) and (known := constant(bind(statement.condition, bindings))):
            taken = 0 if known.word else 1
            out += _reuse(statement.arms[taken], bindings, memory, shared)
            given = [bind(value, bindings) for value in statement.yields[taken]]
            bindings.update(zip(statement.results, given))
        elif isinstance(statement, If) and _is_plainly_guarded(statement, memory):
            out += _reuse_guarded(statement, bindings, memory)
        elif isinstance(statement, If):
            forks = memory.fork(), memory.fork()
            then, otherwise = (
                _reuse(arm, bindings, fork, dict(shared))
                for arm, fork in zip(statement.arms, forks)
            )
            memory.forget_roots(roots_touched([statement], writes=True))
            branch = replace(rebound(statement, bindings), arms=(then, otherwise))
            out.append(memory.join(branch, *forks))
        elif isinstance(statement, Store):
            store = rebound(statement, bindings)
            if memory.known[store.buffer].get(store.subscripts) == store.value:
                continue
            out.append(store)
            memory.forget(store)
            memory.known[store.buffer][store.subscripts] = store.value
        else:
            memory.forget_roots(roots_touched([statement], writes=True))
            out.append(rebound(statement, bindings))
    return tuple(out)


def _compared(op: Compute, operands: list[Operand], memory: _KnownElements) -> list[Operand]:
    """The operands of an op. A sum's compare with a constant loses its addition, or is decided."""
    relation, (left, *_), right = op.opcode.removeprefix("icmp_"), operands, operands[-1]
    if op.wraps or relation not in ("slt", "sle", "sgt", "sge") or not isinstance(left, Linear):
        return operands
    if not isinstance(right, Linear) or right.terms or abs(right.constant) > _MODEST:
        return operands
    low, high = memory.range_of(left - right)
    boundary = 0 if relation in ("slt", "sge") else 1
    if low >= boundary or high < boundary:
        return [Linear(boundary if low >= boundary else boundary - 1), Linear()]
    return [left - left.constant, right - left.constant]


def _is_plainly_guarded(branch: If, memory: _KnownElements) -> bool:
    """Whether it is one guarded access, but for a store that `join` can see past."""
    access = guarded_access(branch)
    return isinstance(access, Load) or (access is not None and access.buffer not in memory.private)


def _reuse_guarded(branch: If, bindings: Bindings, memory: _KnownElements) -> Body:
    """An access under a guard can reuse what is known under that guard, too."""
    access, guard = guarded_access(branch), bind(branch.condition, bindings)
    assert access is not None
    access = rebound(access, bindings)
    if isinstance(access, Store):
        memory.forget(access)
        value = access.value
    else:
        known = memory.known[access.buffer].get(access.subscripts)
        if isinstance(known, _Guarded):
            known = known.value if known.guard == guard else None
        if known is not None:
            bindings[branch.results[0]] = known
            return ()
        value = use(branch.results[0])
    memory.known[access.buffer][access.subscripts] = _Guarded(guard, value)
    return (replace(branch, condition=guard, arms=((access,), ())),)


def _drop_overwritten(body: Body, around: Sequence[Loop] = ()) -> Body:
    """Walks backwards, and drops a store if a later one covers it with no read between.

    A store under a guard covers those under the same guard.
    """
    kept: list[Statement] = []
    later = _KnownElements()
    later.around = around
    for statement in reversed(body):
        access = guarded_access(statement) or statement
        if isinstance(access, Store):
            guard = statement.condition if isinstance(statement, If) else TRUE
            if later.known[access.buffer].get(access.subscripts) in (TRUE, guard):
                continue
            later.known[access.buffer][access.subscripts] = guard
        elif isinstance(access, Load):
            if overlaps(access.buffer, set(map(root_of, later.known))):
                later.forget(access)
        elif not isinstance(statement, Compute):
            later.forget_roots(roots_touched([statement], writes=False))
            if isinstance(statement, Loop):
                inner = _drop_overwritten(statement.body, (*around, statement))
                statement = replace(statement, body=inner)
            elif isinstance(statement, If):
                then, otherwise = (_drop_overwritten(arm, around) for arm in statement.arms)
                statement = replace(statement, arms=(then, otherwise))
        kept.append(statement)
    return tuple(reversed(kept))
