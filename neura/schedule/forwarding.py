"""Reuses what was loaded, stored or computed before."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects import memref
from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import Root, has_distinct_elements, overlaps, root_of
from neura.analysis.tables import Tables
from neura.dialects.scalars import mlir_type, scalar_type
from neura.isa.ops import OPS
from neura.isa.types import Constant
from neura.schedule.editing import bind, rebound, simplified
from neura.schedule.legality import roots_touched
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
    operands_of,
    type_of,
    use,
    variable,
)


def _differ(a: Sequence[Linear], b: Sequence[Linear]) -> bool:
    """Whether two subscripts into one buffer surely name different elements."""
    return any(
        left.constant != right.constant and left.terms == right.terms for left, right in zip(a, b)
    )


class _KnownElements:
    """A table of values by buffer and subscripts, from which aliasing accesses drop entries.

    The elements of `private` buffers stay known past a conditional, and those of `tables` always.
    """

    def __init__(self, private: Container[SSAValue] = (), tables: Tables | None = None) -> None:
        self.private, self.tables = private, tables or {}
        self.known: dict[SSAValue, dict[tuple[Linear, ...], Operand]] = defaultdict(dict)

    def fork(self) -> "_KnownElements":
        other = _KnownElements(self.private, self.tables)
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
                if (other := otherwise.known[buffer].get(at)) is None:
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
            kept = {at: value for at, value in known.items() if _differ(at, access.subscripts)}
        self.forget_roots({root_of(access.buffer)})
        self.known[access.buffer] = kept


def forward(body: Body, private: Container[SSAValue], tables: Tables) -> Body:
    """Store-to-load forwarding, common subexpression and dead store elimination.

    Before:  t[i] = a;  b = t[i];  t[i] = b + 1
    After:   t[i] = a + 1

    A walk forwards remembers the value of each element that was loaded or stored. A store forgets
    every element that it may alias. What a loop writes is forgotten before its body, since an
    earlier iteration may have written it. The subscripts alone decide, without the solver.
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
            table: dict[Any, Operand] = shared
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
            if key in table:
                bindings[statement.result] = table[key]
            else:
                table[key] = use(statement.result)
                out.append(new)
        elif isinstance(statement, Loop):
            memory.forget_roots(roots_touched([statement], writes=True))
            inner = _reuse(statement.body, bindings, memory.fork(), dict(shared))
            out.append(replace(rebound(statement, bindings), body=inner))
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
            out.append(store := rebound(statement, bindings))
            memory.forget(store)
            memory.known[store.buffer][store.subscripts] = store.value
        else:
            memory.forget_roots(roots_touched([statement], writes=True))
            out.append(rebound(statement, bindings))
    return tuple(out)


def _drop_overwritten(body: Body) -> Body:
    """Walks backwards, and drops a store if a later one covers it with no read between."""
    kept: list[Statement] = []
    later = _KnownElements()
    for statement in reversed(body):
        if isinstance(statement, Store):
            if statement.subscripts in later.known[statement.buffer]:
                continue
            later.known[statement.buffer][statement.subscripts] = statement.value
        elif isinstance(statement, Load):
            if overlaps(statement.buffer, set(map(root_of, later.known))):
                later.forget(statement)
        elif not isinstance(statement, Compute):
            later.forget_roots(roots_touched([statement], writes=False))
            if isinstance(statement, Loop):
                statement = replace(statement, body=_drop_overwritten(statement.body))
        kept.append(statement)
    return tuple(reversed(kept))
