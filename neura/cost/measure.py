"""The cycles of a stage with its kernels really formed and mapped, at the likely sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation
from xdsl.ir.affine import AffineBinaryOpExpr

from neura.analysis.kernels import nest_of
from neura.analysis.linear import Linearizer
from neura.analysis.loops import children, counted, is_loop, level_of
from neura.analysis.memory import ALLOCATIONS, VIEWS
from neura.arch.model import Architecture
from neura.cost.timing import (
    Branch,
    Estimates,
    Item,
    Launch,
    Repeat,
    Steps,
    expected_cycles,
    launches_in,
)
from neura.dataflow.fit import configuration_cycles, passing_cycles
from neura.dataflow.graph import Unsupported
from neura.dataflow.lower import lower
from neura.dataflow.mapping import map_kernel
from neura.dialects import taskflow
from neura.dialects.marks import IDLES
from neura.dialects.scalars import constant_made_by, opcodes_of
from neura.errors import NeuraError
from neura.isa.types import TRUE
from neura.mapper.graph import MappingError
from neura.mapper.memo import MappingMemo
from neura.rewrite.flatten import flatten_marked
from neura.rewrite.hyperblocks import form_hyperblocks
from neura.rewrite.split import split_loops
from neura.schedule.stage import Stage, trial_task
from neura.schedule.tree import Body, use

_FREE = (*ALLOCATIONS, *VIEWS, "memref.dealloc", "memref.get_global", "taskflow.counter")


@dataclass(frozen=True)
class Measurement:
    """A stage's cycles with real mappings. `unmapped` counts the loops that fell to the host."""

    cycles: float
    launches: list[Launch]
    unmapped: int


def measure(
    stage: Stage,
    body: Body | None,
    arch: Architecture,
    estimates: Estimates,
    mappings: MappingMemo,
    steps: Steps | None = None,
) -> Measurement | None:
    """Of `body`, or else of the stage's task as it stands. None if it cannot be written."""
    try:
        for splits in (False, True):  # Splitting changes nothing where every loop maps.
            with trial_task(stage, body) as task:
                flatten_marked(task)
                if splits:
                    split_loops(task, arch, mappings)
                form_hyperblocks(task, arch, mappings)
                reader = _Reader(arch, mappings, steps)
                items = reader.items(list(task.body.block.ops))
                cycles = sum(expected_cycles(items, arch, estimates, {}))
            if not reader.has_refused:
                break
        return Measurement(cycles, launches_in(items), reader.unmapped)
    except NeuraError:
        return None


class _Reader:
    """Reads a task's IR as timed items, and maps its hyperblocks on the way."""

    def __init__(self, arch: Architecture, mappings: MappingMemo, steps: Steps | None) -> None:
        self.arch, self.mappings, self.steps = arch, mappings, steps
        self.sums, self.unmapped, self.has_refused = Linearizer(), 0, False

    def items(self, ops: Sequence[Operation]) -> list[Item]:
        found: list[Item] = []
        for op in ops:
            if isinstance(op, taskflow.HyperblockOp):
                found += self._kernel(op)
            elif is_loop(op):
                found += [
                    _operators(op),
                    Repeat(level_of(op, self.sums), self.items(list(children(op)))),
                ]
            elif op.regions:
                arms = [self.items(list(arm.block.ops)) for arm in op.regions if arm.blocks]
                then, otherwise = [*arms, [], []][:2]
                condition = use(op.cond) if isinstance(op, scf.IfOp) else TRUE
                found.append(Branch(condition, (then, otherwise)))
            elif op.next_op and op.name not in _FREE and not constant_made_by(op):
                only_maps = op.name == "affine.apply" or opcodes_of(op) == ("mov",)
                found.append(_operators(op) if only_maps else _operators(op) + 1)
        return found

    def _kernel(self, op: taskflow.HyperblockOp) -> list[Item]:
        arch, nest = self.arch, nest_of(op, self.arch.support_counter)
        assert nest is not None
        levels = [counted(op, index, bounds, self.sums) for index, bounds in nest.levels]
        levels = levels or [level_of(nest.scope, self.sums)]
        try:
            graph = lower(nest, arch, [bool(result.uses) for result in op.results])
            mapping = map_kernel(graph, arch, self.mappings)
        except (Unsupported, MappingError) as failure:
            self.has_refused = True
            self.unmapped += isinstance(failure, MappingError) or IDLES in nest.scope.attributes
            items = self.items(nest.ops or list(children(nest.scope)))
            for level in reversed(levels):
                items = [Repeat(level, items)]
            return items
        ends = (at.time + node.latency(arch) for node, at in zip(graph.nodes, mapping.placements))
        early = sum(
            at.time for node, at in zip(graph.nodes, mapping.placements) if node.opcode == "exit"
        )
        length = max(ends, default=0) + early // mapping.ii * mapping.ii
        config = configuration_cycles(graph, mapping, arch)
        steps = self.steps if IDLES in nest.scope.attributes else None
        return [
            graph.host_ops,
            Launch(levels, mapping.ii, length, passing_cycles(graph, arch), config, steps),
        ]


def _operators(op: Operation) -> int:
    """What the op's affine maps cost the host."""
    maps = (value.data for value in op.properties.values() if isinstance(value, AffineMapAttr))
    return sum(
        isinstance(expression, AffineBinaryOpExpr)
        for affine_map in maps
        for result in affine_map.results
        for expression in result.dfs()
    )
