"""What a value in a loop is computed from, in this iteration and in earlier ones."""

from collections.abc import Iterator

from xdsl.ir import BlockArgument, Operation, SSAValue

from neura.analysis.dependence import Dependences
from neura.analysis.linear import Linearizer
from neura.analysis.loops import body_of, children, level_of
from neura.analysis.memory import accesses_in
from neura.analysis.values import is_inside
from neura.dialects.writer import yielded


class Feeding:
    """Follows the values, conditions and memory dependences of an innermost for loop backwards."""

    def __init__(self, loop: Operation) -> None:
        sums = Linearizer()
        self._loop, self._dependences = loop, Dependences([level_of(loop, sums)], sums)
        self._accesses = accesses_in(children(loop), sums)
        self._position = {access.op: n for n, access in enumerate(self._accesses)}
        self._direct: dict[Operation | SSAValue, list[Operation | SSAValue]] = {}

    def varies(self, op: Operation, every_load: bool = False) -> bool:
        """Whether the op's operands may change from one iteration to the next.

        With `every_load`, so may what the loop loads from a place that nothing writes.
        """
        accesses = (access.op for access in self._accesses if access.writes or every_load)
        changing = {*body_of(self._loop).args, *accesses}
        return not changing.isdisjoint(self._behind(list(op.operands)))

    def recurs(self, op: Operation) -> bool:
        """Whether the op must wait for its own result of an earlier iteration."""
        return op in self._behind(list(op.operands))

    def _behind(self, pending: list[Operation | SSAValue]) -> set[Operation | SSAValue]:
        found: set[Operation | SSAValue] = set()
        while pending:
            if (item := pending.pop()) not in found:
                found.add(item)
                if item not in self._direct:
                    feeds = self._of_op(item) if isinstance(item, Operation) else self._of(item)
                    self._direct[item] = list(feeds)
                pending += self._direct[item]
        return found

    def _of(self, value: SSAValue) -> Iterator[Operation | SSAValue]:
        if not is_inside(value, self._loop):
            return
        if isinstance(value, BlockArgument):
            if value.index:
                yield yielded(value.block)[value.index - 1]
        elif isinstance(op := value.owner, Operation):
            yield op
            for arm in op.regions:
                yield yielded(arm.block)[op.results.index(value)]

    def _of_op(self, op: Operation) -> Iterator[Operation | SSAValue]:
        yield from op.operands
        if (position := self._position.get(op)) is None:
            return
        conditional = op.parent_op()
        while conditional is not None and conditional is not self._loop:
            yield from conditional.operands
            conditional = conditional.parent_op()
        access = self._accesses[position]
        for n, other in enumerate(self._accesses):
            conflicts = other.writes or access.writes
            if conflicts and self._dependences.distance(other, access, n < position) is not None:
                yield other.op
