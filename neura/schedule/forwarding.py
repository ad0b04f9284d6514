"""Reuses what was loaded, stored or computed before."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import Root, has_distinct_elements, root_of
from neura.dialects.scalars import scalar_type
from neura.isa.ops import OPS
from neura.schedule.editing import bind, rebound, simplified
from neura.schedule.legality import overlaps, roots_touched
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
    use,
)


def _differ(a: Sequence[Linear], b: Sequence[Linear]) -> bool:
    return any(x.constant != y.constant and x.terms == y.terms for x, y in zip(a, b))


class _Memory:
    """Something for each of some elements, until an access that may touch it comes."""

    def __init__(self) -> None:
        self.known: dict[SSAValue, dict[tuple[Linear, ...], Operand]] = defaultdict(dict)

    def fork(self) -> "_Memory":
        other = _Memory()
        other.known.update((buffer, dict(each)) for buffer, each in self.known.items())
        return other

    def forget_roots(self, roots: set[Root]) -> None:
        for buffer in [each for each in self.known if overlaps(each, roots)]:
            del self.known[buffer]

    def forget(self, access: Load | Store) -> None:
        kept = {}
        if has_distinct_elements(access.buffer):
            known = self.known[access.buffer]
            kept = {at: value for at, value in known.items() if _differ(at, access.subscripts)}
        self.forget_roots({root_of(access.buffer)})
        self.known[access.buffer] = kept


def forward(body: Body) -> Body:
    """Reuses what was loaded, stored or computed before, and drops stores that are overwritten."""
    return _drop_overwritten(_reuse(body, {}, _Memory(), {}))


def _reuse(body: Body, bindings: Bindings, memory: _Memory, shared: dict[object, Operand]) -> Body:
    out: list[Statement] = []
    for each in body:
        if isinstance(each, Compute | Load):
            operands = [bind(x, bindings) for x in operands_of(each)]
            table: dict[Any, Operand] = shared
            key: object
            new: Statement
            if isinstance(each, Load):
                subscripts = tuple(x for x in operands if isinstance(x, Linear))
                table, key, new = (
                    memory.known[each.buffer],
                    subscripts,
                    replace(each, subscripts=subscripts),
                )
            else:
                unordered = each.opcode in OPS and OPS[each.opcode].commutes
                key = (
                    each.opcode,
                    each.result.type,
                    frozenset(operands) if unordered else tuple(operands),
                )
                new = replace(each, operands=tuple(operands))
                if (
                    folded := simplified(
                        each.opcode, operands, scalar_type(each.result.type), each.wraps
                    )
                ) is not None:
                    table[key] = folded
            if key in table:
                bindings[each.result] = table[key]
            else:
                table[key] = use(each.result)
                out.append(new)
        elif isinstance(each, Loop):
            memory.forget_roots(roots_touched([each], writes=True))
            inner = _reuse(each.body, bindings, memory.fork(), dict(shared))
            out.append(replace(rebound(each, bindings), body=inner))
        elif isinstance(each, If):
            then, otherwise = (_reuse(x, bindings, memory.fork(), dict(shared)) for x in each.arms)
            memory.forget_roots(roots_touched([each], writes=True))
            out.append(replace(rebound(each, bindings), arms=(then, otherwise)))
        elif isinstance(each, Store):
            out.append(store := rebound(each, bindings))
            memory.forget(store)
            memory.known[store.buffer][store.subscripts] = store.value
        else:
            memory.forget_roots(roots_touched([each], writes=True))
            out.append(rebound(each, bindings))
    return tuple(out)


def _drop_overwritten(body: Body) -> Body:
    kept: list[Statement] = []
    later = _Memory()
    for each in reversed(body):
        if isinstance(each, Store):
            if each.subscripts in later.known[each.buffer]:
                continue
            later.known[each.buffer][each.subscripts] = each.value
        elif isinstance(each, Load):
            if overlaps(each.buffer, set(map(root_of, later.known))):
                later.forget(each)
        elif not isinstance(each, Compute):
            later.forget_roots(roots_touched([each], writes=False))
            if isinstance(each, Loop):
                each = replace(each, body=_drop_overwritten(each.body))
        kept.append(each)
    return tuple(reversed(kept))
