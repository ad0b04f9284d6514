"""The pass `simplify-buffers`."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Operation, SSAValue

from neura.analysis.loops import innermost_loops
from neura.analysis.memory import ALLOCATIONS, Root, root_of, touched, written_roots
from neura.analysis.values import constant_of, is_inside, is_speculatable
from neura.codegen.layouts import kept_dimensions
from neura.dialects import affine
from neura.dialects.scalars import buffer_type, constant_made_by, is_memref
from neura.dialects.writer import Writer, erase, replace
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, functions
from neura.rewrite.dead_code import remove_dead_code

_Access = memref.LoadOp | memref.StoreOp | affine.LoadOp | affine.StoreOp


@dataclass(frozen=True)
class SimplifyBuffers(Pass):
    """Takes the making of memrefs out of innermost loops, since the array cannot do it.

    Allocations, globals and sizes move in front of the loop. An access through a subview goes to
    the subview's source instead if the view is made in the loop, or if the loop also reaches that
    memory another way and writes it: only then can the two be told apart.
    """

    name = "simplify-buffers"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            for loop in innermost_loops(function):
                _hoist(loop)
                _fold_views(loop)
            remove_dead_code(function)


def _hoist(loop: Operation) -> None:
    w = Writer.before(loop)
    for op in list(loop.walk()):
        if isinstance(op, memref.DimOp):
            _look_through_subview(op)
    for op in list(loop.walk())[1:]:
        if op.parent is None or any(is_inside(x, loop) and not constant_of(x) for x in op.operands):
            continue
        if op.name in ALLOCATIONS:
            # One buffer can serve every iteration if none hands it on to the next.
            users = [use.operation for use in op.results[0].uses]
            frees = [user for user in users if isinstance(user, memref.DeallocOp)]
            if op.operands or not all(
                isinstance(user, _Access | memref.DeallocOp) for user in users
            ):
                continue
            for free in frees:
                erase(free)
        elif not is_speculatable(op) or not any(map(is_memref, (*op.operands, *op.results))):
            continue
        for position, operand in enumerate(op.operands):
            if is_inside(operand, loop) and (constant := constant_made_by(operand.owner)):
                op.operands[position] = w.constant(constant)
        op.detach()
        w.place(op)


def _look_through_subview(op: memref.DimOp) -> None:
    view, dimension = op.source.owner, constant_of(op.index)
    if (
        isinstance(view, memref.SubviewOp)
        and dimension
        and dimension.word < len(kept_dimensions(view))
    ):
        size = _figures(view)[1][kept_dimensions(view)[dimension.word]]
        replace(op, [Writer.before(op).index(size)])


def _figures(view: memref.SubviewOp) -> list[list[int | SSAValue]]:
    """The offsets, sizes and strides."""
    given = iter(view.operands[1:])
    return [
        [next(given) if x == DYNAMIC_INDEX else int(x) for x in known.get_values()]
        for known in (view.static_offsets, view.static_sizes, view.static_strides)
    ]


def _fold_views(loop: Operation) -> None:
    ways: dict[Root, set[SSAValue]] = defaultdict(set)
    for op in loop.walk():
        for buffer, _ in touched(op):
            ways[root_of(buffer)].add(buffer)
    written = written_roots([loop])
    for op in [op for op in loop.walk() if isinstance(op, _Access)]:
        root, buffer = root_of(op.memref), op.memref
        shared = root in written and len(ways[root]) > 1
        w, indices = Writer.before(op), None
        while isinstance(view := buffer.owner, memref.SubviewOp | memref.CastOp) and (
            shared or is_inside(buffer, loop)
        ):
            if indices is None:
                mapped = isinstance(op, affine.LoadOp | affine.StoreOp)
                indices = w.apply(op.map.data, op.indices) if mapped else list(op.indices)  # type: ignore[union-attr]
            if isinstance(view, memref.SubviewOp):
                indices = _in_source(view, indices, w)
            buffer = view.source
        if indices is not None:
            if not op.results:
                w.store(op.operands[0], buffer, indices)
            replace(op, [w.load(buffer, indices)] if op.results else [])


def _in_source(view: memref.SubviewOp, indices: list[SSAValue], w: Writer) -> list[SSAValue]:
    starts, _, steps = _figures(view)
    found = dict(zip(kept_dimensions(view), indices))
    return [
        w.op("add", starts[n], w.op("mul", found[n], steps[n]))
        if n in found
        else w.index(starts[n])
        for n in range(buffer_type(view.source.type).rank)
    ]
