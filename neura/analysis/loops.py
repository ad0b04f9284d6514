"""Loops of every kind, seen alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from neura.analysis.linear import Linear, Linearizer
from neura.analysis.values import constant_of, through_kernel
from neura.dialects import affine
from neura.dialects.scalars import opcodes_of

Bounds = tuple[int | SSAValue, int | SSAValue, int | SSAValue]
"""Start, end and step."""

_LOOPS = frozenset(("affine.for", "affine.parallel", "scf.for", "scf.parallel", "scf.while"))


@dataclass(frozen=True, slots=True)
class Level:
    """One loop of a nest, with its bounds as sums.

    `index` counts from the greatest of `lower` to below the least of `upper`. A while loop has no
    index. `scope` holds the ops that run in each iteration.
    """

    scope: Operation
    index: SSAValue | None
    lower: Sequence[Linear]
    upper: Sequence[Linear]
    step: Linear

    @property
    def most_trips(self) -> int | None:
        spans = [(upper - lower).value for upper in self.upper for lower in self.lower]
        known, step = [span for span in spans if span is not None], self.step.value
        return max(-(-min(known) // step), 0) if known and step and step > 0 else None

    @property
    def trips(self) -> int | None:
        spans = [(upper - lower).value for upper in self.upper for lower in self.lower]
        return None if None in spans else self.most_trips


def counted(scope: Operation, index: SSAValue, bounds: Bounds, sums: Linearizer) -> Level:
    start, end, step = bounds
    return Level(scope, index, _parts(start, "max", sums), _parts(end, "min", sums), sums.of(step))


def _parts(bound: int | SSAValue, extreme: str, sums: Linearizer, budget: int = 4) -> list[Linear]:
    """The sums that a bound is the greatest, or the least, of."""
    op = None if isinstance(bound, int) else through_kernel(bound).owner
    if budget and isinstance(op, Operation) and opcodes_of(op) == (extreme,):
        return [
            part for operand in op.operands for part in _parts(operand, extreme, sums, budget - 1)
        ]
    return [sums.of(bound)]


def level_of(loop: Operation, sums: Linearizer) -> Level:
    if isinstance(loop, affine.ForOp):
        return Level(
            loop,
            loop.body.block.args[0],
            sums.results(loop.lower_map.data, loop.lower_operands),
            sums.results(loop.upper_map.data, loop.upper_operands),
            Linear(loop.step.value.data),
        )
    if isinstance(loop, scf.ForOp):
        return counted(loop, loop.body.block.args[0], (loop.lb, loop.ub, loop.step), sums)
    return Level(loop, None, (), (), Linear(1))


def loop_indexed_by(value: SSAValue) -> Operation | None:
    if isinstance(value, BlockArgument) and value.index == 0:
        loop = value.block.parent_op()
        return loop if loop and is_for(loop) else None
    return None


def tests_memory(loop: Operation) -> bool:
    """Whether a while loop's condition may depend on what it loads. Otherwise it just counts."""
    if not isinstance(loop, scf.WhileOp):
        return True
    before, after = loop.before_region.block, loop.after_region.block
    assert before.last_op is not None and after.last_op is not None
    condition, *passed = before.last_op.operands
    sources = dict(zip((*before.args, *after.args), (*after.last_op.operands, *passed)))
    pending, seen = [condition], {condition}
    for value in pending:
        found: list[SSAValue] = (
            [sources[value]] if isinstance(value, BlockArgument) and value in sources else []
        )
        if isinstance(op := value.owner, Operation) and loop.is_ancestor(op):
            if any(inner.name.endswith(".load") for inner in op.walk()):
                return True
            found = [operand for inner in op.walk() for operand in inner.operands]
        pending += (operand for operand in dict.fromkeys(found) if operand not in seen)
        seen.update(found)
    return False


def has_counter(loop: Operation) -> bool:
    """Whether a while loop adds a constant to one of its values in each iteration."""
    if not isinstance(loop, scf.WhileOp):
        return False
    before, after = loop.before_region.block, loop.after_region.block
    assert before.last_op is not None and after.last_op is not None
    passed = dict[SSAValue, SSAValue](zip(after.args, before.last_op.operands[1:]))
    for carried, following in zip(before.args, after.last_op.operands):
        step = passed.get(following, following).owner
        if isinstance(step, Operation) and opcodes_of(step) in (("add",), ("sub",)):
            old, amount = step.operands
            if passed.get(old, old) is carried and constant_of(amount):
                return True
    return False


def is_loop(op: Operation) -> bool:
    return op.name in _LOOPS


def is_for(op: Operation) -> bool:
    """Whether `op` is a loop with one index, of type `index`."""
    return isinstance(op, affine.ForOp) or (isinstance(op, scf.ForOp) and op.lb.type == IndexType())


def body_of(loop: Operation) -> Block:
    return loop.regions[0].block


def inits_of(loop: Operation) -> Sequence[SSAValue]:
    """The first values of what a for loop carries."""
    return tuple(loop.operands)[len(loop.operands) - len(loop.results) :]


def holds_loop(op: Operation) -> bool:
    """Whether `op` is a loop or has one inside."""
    return any(map(is_loop, op.walk()))


def children(op: Operation) -> Iterator[Operation]:
    for region in op.regions:
        for block in region.blocks:
            yield from block.ops


def innermost_loops(op: Operation) -> list[Operation]:
    found = [loop for child in children(op) if child.regions for loop in innermost_loops(child)]
    return [op] if not found and is_loop(op) else found


def enclosing_loops(op: Operation) -> list[Operation]:
    """Outermost first."""
    parent = op.parent_op()
    if parent is None:
        return []
    outer = enclosing_loops(parent)
    return [*outer, parent] if is_loop(parent) else outer
