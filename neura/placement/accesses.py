"""The accesses of a piece of code, gathered by the form of their subscripts."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.loops import holds_loop
from neura.analysis.memory import touched
from neura.dialects.scalars import is_memref
from neura.schedule.tree import Allocate, Body, If, Load, Loop, Other, Statement, Store

_ACCESSES = ("memref.load", "memref.store", "affine.load", "affine.store")


@dataclass(eq=False)
class Pattern:
    """A group of accesses to one buffer whose subscripts differ only by constants.

    They lie inside `loops`, and under a condition if `guarded`. Their subscripts are `terms` plus
    one of the `offsets`. Accesses inside an op that the tree does not open, such as a while loop,
    have no terms. A load `reads_back` if a store to its element surely comes before it.
    """

    buffer: SSAValue
    loops: tuple[Loop, ...]
    terms: tuple[Linear, ...] | None
    writes: bool
    guarded: bool
    reads_back: bool = False
    accesses: list[Statement] = field(default_factory=list)
    offsets: set[tuple[int, ...]] = field(default_factory=set)

    def extreme(self, dimension: int, upper: bool) -> Linear:
        assert self.terms is not None
        constants = [offset[dimension] for offset in self.offsets]
        return self.terms[dimension] + (max(constants) if upper else min(constants))


class Immovable(Exception):
    """The error for code that makes a buffer, or uses one other than by loads and stores."""


def is_closed_loop(statement: Statement) -> bool:
    """Whether it is, or holds, a loop that the tree does not open."""
    return isinstance(statement, Other) and holds_loop(statement.origin)


def patterns_in(body: Body) -> list[Pattern]:
    """The body's accesses, grouped. Raises Immovable."""
    found: dict[object, Pattern] = {}
    for statement, loops, guarded, stored in _leaves(body, (), False, set()):
        if isinstance(statement, Load | Store):
            terms = tuple(subscript - subscript.constant for subscript in statement.subscripts)
            writes = isinstance(statement, Store)
            reads_back = not writes and (statement.buffer, statement.subscripts) in stored
            key = (statement.buffer, loops, terms, writes, guarded, reads_back)
            pattern = found.setdefault(key, Pattern(*key))
            pattern.accesses.append(statement)
            pattern.offsets.add(tuple(subscript.constant for subscript in statement.subscripts))
        elif isinstance(statement, Other):
            for op in statement.origin.walk():
                if op.name not in _ACCESSES and any(map(is_memref, (*op.operands, *op.results))):
                    raise Immovable
                for inside, writes in touched(op):
                    buffer = statement.operands[statement.free.index(inside)]
                    assert isinstance(buffer, SSAValue)
                    found[statement, buffer, writes] = Pattern(
                        buffer, loops, None, writes, True, accesses=[statement]
                    )
        elif isinstance(statement, Allocate):
            raise Immovable
    return list(found.values())


def _leaves(
    body: Body, loops: tuple[Loop, ...], guarded: bool, stored: set[object]
) -> Iterator[tuple[Statement, tuple[Loop, ...], bool, set[object]]]:
    """Each with its loops, whether it has a condition, and the elements surely stored so far."""
    stored = set(stored)
    for statement in body:
        if isinstance(statement, Loop):
            yield from _leaves(statement.body, (*loops, statement), guarded, stored)
        elif isinstance(statement, If):
            for arm in statement.arms:
                yield from _leaves(arm, loops, True, stored)
        else:
            yield statement, loops, guarded, stored
            if isinstance(statement, Store):
                stored.add((statement.buffer, statement.subscripts))
