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
    """Accesses inside `loops` whose subscripts are `terms` plus constants.

    Those inside an op that the tree does not open, such as a while loop, have no terms.
    """

    buffer: SSAValue
    loops: tuple[Loop, ...]
    terms: tuple[Linear, ...] | None
    writes: bool
    guarded: bool
    accesses: list[Statement] = field(default_factory=list)
    offsets: set[tuple[int, ...]] = field(default_factory=set)

    def extreme(self, dimension: int, upper: bool) -> Linear:
        assert self.terms is not None
        return self.terms[dimension] + (max if upper else min)(x[dimension] for x in self.offsets)


class Immovable(Exception):
    """The code makes a buffer, or uses one other than by loads and stores."""


def is_closed_loop(each: Statement) -> bool:
    """Whether it is, or holds, a loop that the tree does not open."""
    return isinstance(each, Other) and holds_loop(each.origin)


def patterns_in(body: Body) -> list[Pattern]:
    """Raises Immovable."""
    found: dict[object, Pattern] = {}
    for each, loops, guarded in _leaves(body, (), False):
        if isinstance(each, Load | Store):
            terms, writes = tuple(x - x.constant for x in each.subscripts), isinstance(each, Store)
            key = (each.buffer, loops, terms, writes, guarded)
            pattern = found.setdefault(key, Pattern(*key))
            pattern.accesses.append(each)
            pattern.offsets.add(tuple(x.constant for x in each.subscripts))
        elif isinstance(each, Other):
            for op in each.origin.walk():
                if op.name not in _ACCESSES and any(map(is_memref, (*op.operands, *op.results))):
                    raise Immovable
                for inside, writes in touched(op):
                    buffer = each.operands[each.free.index(inside)]
                    assert isinstance(buffer, SSAValue)
                    found[each, buffer, writes] = Pattern(buffer, loops, None, writes, True, [each])
        elif isinstance(each, Allocate):
            raise Immovable
    return list(found.values())


def _leaves(
    body: Body, loops: tuple[Loop, ...], guarded: bool
) -> Iterator[tuple[Statement, tuple[Loop, ...], bool]]:
    for each in body:
        if isinstance(each, Loop):
            yield from _leaves(each.body, (*loops, each), guarded)
        elif isinstance(each, If):
            yield from _leaves(each.arms[0] + each.arms[1], loops, True)
        else:
            yield each, loops, guarded
