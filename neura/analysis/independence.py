"""What a program declares about a loop: that its iterations are independent.

The declaration is kept on the accesses, not on the loop. Each says in which iteration of the
source's loop it runs, as sums of the indices of the loops that are now around it. Unrolling,
tiling, interchange and their like substitute those sums as they do subscripts, so the declaration
stays true without their knowing of it. It is dropped when a sum can no longer be stated.

In the IR, `iterations = [{loop = 0, point = affine_map<(d0, d1) -> (d0, d1 + 1)>}]` is on the
access, and `dN` is the index of the nearest loop or counter that has `axis = N`.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import scf
from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DictionaryAttr, IntegerAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from neura.analysis.linear import Linear, expression
from neura.analysis.loops import body_of, enclosing_loops, is_for
from neura.dialects import taskflow
from neura.dialects.marks import AXIS, ITERATIONS

Coordinate = Linear | Operation
"""A loop's index. A while loop has none, so the op stands for the number of its iteration."""


@dataclass(frozen=True, slots=True)
class Iteration:
    """The iteration of an independent loop in which an access to `buffer` runs.

    `point` has a coordinate for each loop that was around it, and then its own. Two accesses with
    the same `loop` never conflict if their points differ in the last coordinate alone, unless:

    - it differs by `safe_length` or more, if that is given; or
    - the loop is only safe in lockstep, as on a vector unit, and the access of the earlier
      iteration has the lower `position` in the body.
    """

    loop: int
    buffer: SSAValue
    point: tuple[Coordinate, ...]
    position: int | None = None
    safe_length: int | None = None

    def mapped(self, change: Callable[[Linear], Linear]) -> "Iteration":
        point = (change(at) if isinstance(at, Linear) else at for at in self.point)
        return replace(self, point=tuple(point))

    def holds_for(self, buffer: SSAValue, indices: Container[object]) -> bool:
        """Whether it still describes an access to `buffer`, inside loops with those indices."""
        sums = (at for at in self.point if isinstance(at, Linear))
        return buffer is self.buffer and all(atom in indices for at in sums for atom in at.terms)


def number_in(attributes: dict[str, Attribute] | DictionaryAttr, name: str) -> int | None:
    table = attributes.data if isinstance(attributes, DictionaryAttr) else attributes
    return found.value.data if isinstance(found := table.get(name), IntegerAttr) else None


class IterationReader:
    """Reads the marks on accesses. It must not outlive a change to the IR."""

    def __init__(self, sum_of: Callable[[SSAValue], Linear]) -> None:
        self._sum_of = sum_of
        self._axes: dict[Block | None, dict[int, Coordinate]] = {None: {}}

    def of(self, access: Operation, buffer: SSAValue) -> tuple[Iteration, ...]:
        if not isinstance(marks := access.attributes.get(ITERATIONS), ArrayAttr):
            return ()
        found = []
        for mark in (mark for mark in marks.data if isinstance(mark, DictionaryAttr)):
            loop, map_ = number_in(mark, "loop"), mark.data.get("point")
            if loop is None or not isinstance(map_, AffineMapAttr):
                continue
            if point := self._point(map_.data, self._axes_in(access.parent)):
                position, length = number_in(mark, "position"), number_in(mark, "safe_length")
                found.append(Iteration(loop, buffer, point, position, length))
        return tuple(found)

    def _point(self, map_: AffineMap, axes: dict[int, Coordinate]) -> tuple[Coordinate, ...]:
        """Empty if one of the axes is gone."""
        indices = {n: at for n, at in axes.items() if isinstance(at, Linear)}
        operands = [indices.get(n, Linear()) for n in range(map_.num_dims)]
        point: list[Coordinate] = []
        for result in map_.results:
            if isinstance(result, AffineDimExpr) and result.position in axes:
                point.append(axes[result.position])
            elif not map_.num_symbols and result.used_dims() <= indices.keys():
                point.append(expression(result, operands, map_.num_dims))
            else:
                return ()
        return tuple(point)

    def _axes_in(self, block: Block | None) -> dict[int, Coordinate]:
        if block not in self._axes:
            assert block is not None
            parent = block.parent_op()
            axes = dict(self._axes_in(parent.parent if parent else None))
            for op, index in _indices_of(block):
                if (axis := number_in(op.attributes, AXIS)) is not None:
                    axes[axis] = op if index is None else self._sum_of(index)
            self._axes[block] = axes
        return self._axes[block]


def _indices_of(block: Block) -> Iterator[tuple[Operation, SSAValue | None]]:
    """The ops that may give the block an axis, each with its value there."""
    parent = block.parent_op()
    if isinstance(parent, scf.WhileOp):
        yield parent, None
    elif isinstance(parent, taskflow.HyperblockOp):
        for index, argument in zip(parent.indices, block.args):
            if isinstance(index.owner, Operation):
                yield index.owner, argument
    elif parent is not None and is_for(parent):
        yield parent, block.args[0]
    for op in block.ops:  # A kernel's counter, or arithmetic that recovers an index.
        if len(op.results) == 1 and not op.regions and not isinstance(op, taskflow.CounterOp):
            yield op, op.results[0]


def point_in(loop: Operation) -> tuple[Coordinate, ...]:
    """The point of an access directly in the loop, before any transform."""
    loops = (*enclosing_loops(loop), loop)
    return tuple(Linear(0, {body_of(op).args[0]: 1}) if is_for(op) else op for op in loops)


def mark_iterations(access: Operation, iterations: Iterable[Iteration]) -> None:
    """Writes those that can be stated in the loops around the access, and gives these their axes.

    The while loops of a point are taken to be those around the access, from the outermost on.
    """
    loops = enclosing_loops(access)
    marks = []
    for iteration in iterations:
        if (map_ := _as_map(iteration.point, loops)) is not None:
            figures = {name: getattr(iteration, name) for name in _FIGURES}
            given = {name: IntegerAttr(n, 64) for name, n in figures.items() if n is not None}
            marks.append(DictionaryAttr({**given, "point": AffineMapAttr(map_)}))
    if marks:
        access.attributes[ITERATIONS] = ArrayAttr(marks)
        for axis, loop in enumerate(loops):
            loop.attributes[AXIS] = IntegerAttr(axis, 64)


_FIGURES = ("loop", "position", "safe_length")


def _as_map(point: Sequence[Coordinate], loops: Sequence[Operation]) -> AffineMap | None:
    axes: dict[object, int] = {body_of(op).args[0]: n for n, op in enumerate(loops) if is_for(op)}
    whiles = [n for n, op in enumerate(loops) if not is_for(op)]
    results: list[AffineExpr] = []
    for at in point:
        if isinstance(at, Operation) and whiles:
            results.append(AffineExpr.dimension(whiles.pop(0)))
        elif isinstance(at, Linear) and at.terms.keys() <= axes.keys():
            terms = (AffineExpr.dimension(axes[atom]) * n for atom, n in at.terms.items())
            results.append(sum(terms, AffineExpr.constant(at.constant)))
        else:
            return None
    return AffineMap(len(loops), 0, tuple(results))


def hand_on(old: Operation, new: Operation | Block) -> None:
    """Gives the marks of an access, a loop or a counter to the op that takes its place."""
    if isinstance(new, Operation):
        for name in (ITERATIONS, AXIS):
            if name in old.attributes:
                new.attributes[name] = old.attributes[name]
