"""The tasks of a mapped program, as plain data that outlives the IR."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from neura.analysis.memory import Root, root_of, touched
from neura.analysis.placement import local_of, placer_of
from neura.analysis.task_graph import TaskGraph, effects_of
from neura.dialects import neura, taskflow
from neura.dialects.location import location_of
from neura.dialects.mapped import MappableOp
from neura.dialects.names import SourceNames
from neura.dialects.system import Transfer, TransferOutOp
from neura.errors import Location

IssueSlot = tuple[int, int, int]
"""An op's x, y and time. No two ops of a kernel have the same."""


@dataclass(frozen=True, slots=True)
class Buffer:
    """A buffer of the host's, under the program's name. `argument` is its place in the function."""

    name: str
    argument: int | None = None


@dataclass(frozen=True, slots=True)
class MappedLoop:
    """A mapped kernel: what tells it from the others in a bundle, and its memory order.

    Bundles lack that order. Each of `orders` has the earlier access, the later one, and their
    distance in iterations.
    """

    location: Location | None
    array: int
    slots: frozenset[IssueSlot]
    orders: tuple[tuple[IssueSlot, IssueSlot, int], ...] = ()


@dataclass(frozen=True, slots=True)
class Task:
    """A task as the views show it. One without `loops` runs on the host.

    `after` has the tasks that must end first, each with the buffers that make it so; with none, it
    is a value. As in a bundle, locations name their file without its folder.
    """

    name: str
    location: Location | None
    reads: tuple[Buffer, ...] = ()
    writes: tuple[Buffer, ...] = ()
    after: Mapping[str, tuple[Buffer, ...]] = field(default_factory=dict)
    loops: tuple[MappedLoop, ...] = ()


def describe_tasks(module: ModuleOp, names: SourceNames) -> tuple[Task, ...]:
    """The tasks of every function, in program order."""
    fetched = {
        op.name_.string_value(): op.memref
        for op in module.walk()
        if isinstance(op, memref.GetGlobalOp)
    }

    def buffer(root: Root) -> Buffer:
        if root is None:
            return Buffer("a chosen buffer")
        value = fetched[root] if isinstance(root, str) else root
        return Buffer(names.of(value), value.index if isinstance(value, BlockArgument) else None)

    def buffers(roots: Iterable[Root]) -> tuple[Buffer, ...]:
        return tuple(buffer(root) for root in dict.fromkeys(roots) if not _is_copy(root))

    tasks: list[Task] = []
    functions = (op for op in module.ops if isinstance(op, func.FuncOp) and op.body.blocks)
    fetches = _fetches(module)
    for graph in map(TaskGraph, functions):
        for op in (op for op in graph.position if isinstance(op, taskflow.TaskOp)):
            kernels = (inner for inner in op.walk() if isinstance(inner, neura.KernelOp))
            read, written = effects_of(op)
            reads, writes = buffers(read), buffers(x for x in written if x not in fetches[op])
            after = {
                task.task_name.data: buffers(edge.carrier for edge in edges if edge.kind != "value")
                for task, edges in graph.tasks_before(op).items()
                if not all(_is_copy(edge.carrier) for edge in edges)
            }
            loops = tuple(map(_loop, kernels))
            tasks.append(Task(op.task_name.data, _place(op), reads, writes, after, loops))
    return tuple(tasks)


def _fetches(module: ModuleOp) -> dict[Operation, set[Root]]:
    """For each task, the buffers that it brings back to the host's memory and does not change."""
    holders: dict[Root, set[Root]] = {}  # A buffer and all its copies share one set.
    for op in (op for op in module.walk() if isinstance(op, Transfer)):
        ends = root_of(op.home), root_of(op.local)
        joined = {root for end in ends for root in holders.get(end, {end})}
        holders.update(dict.fromkeys(joined, joined))
    found: dict[Operation, set[Root]] = {}
    for task in (op for op in module.walk() if isinstance(op, taskflow.TaskOp)):
        homes = {root_of(op.home) for op in task.walk() if isinstance(op, TransferOutOp)}
        others = (op for op in task.walk() if homes and not isinstance(op, Transfer))
        changed = {root_of(buffer) for op in others for buffer, writes in touched(op) if writes}
        found[task] = {home for home in homes if changed.isdisjoint({None, *holders[home]})}
    return found


def _is_copy(root: Root) -> bool:
    """Whether it is a resident copy. The tasks that use one also name the buffer itself."""
    return isinstance(root, SSAValue) and local_of(root) is not None


def _place(op: Operation) -> Location | None:
    where = location_of(op)
    return where and where.without_folder()


def _loop(kernel: neura.KernelOp) -> MappedLoop:
    slots = {
        op: (*op.tile, op.time)
        for op in kernel.body.block.ops
        if isinstance(op, MappableOp) and op.tile is not None and op.time is not None
    }
    by_id = {op.access_id: slot for op, slot in slots.items()}
    orders = tuple(
        (by_id[earlier], slot, distance)
        for op, slot in slots.items()
        for earlier, distance in op.after
    )
    placer = placer_of(kernel)
    array = placer.array.value.data if placer and placer.array is not None else 0
    return MappedLoop(_place(kernel), array, frozenset(slots.values()), orders)
