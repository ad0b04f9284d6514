"""The task graph of a mapped program, as plain data that outlives the IR."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    SymbolRefAttr,
)
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from neura.analysis.memory import root_of
from neura.analysis.placement import local_of, placer_of
from neura.dialects import neura, taskflow
from neura.dialects.location import location_of
from neura.dialects.system import Transfer
from neura.errors import Location

Seat = tuple[int, int, int]
"""An op's x, y and time. No two ops of a kernel have the same."""


@dataclass(frozen=True, slots=True)
class Buffer:
    """`name` is the program's own, if it has one. `argument` is its place among the function's."""

    name: str
    argument: int | None = None


@dataclass(frozen=True, slots=True)
class MappedLoop:
    """What tells a kernel in a bundle from the others, and the memory order that bundles lack.

    Each of `orders` has the earlier access, the later one, and their distance in iterations.
    """

    location: Location | None
    array: int
    seats: frozenset[Seat]
    orders: tuple[tuple[Seat, Seat, int], ...] = ()


@dataclass(frozen=True, slots=True)
class Task:
    """`after` names the tasks that must end first. One without `loops` runs on the host.

    `reads` and `writes` name the host's buffers, where the task works on an array's copies.
    As in a bundle, locations name their file without its folder.
    """

    name: str
    location: Location | None
    reads: tuple[Buffer, ...] = ()
    writes: tuple[Buffer, ...] = ()
    after: tuple[str, ...] = ()
    loops: tuple[MappedLoop, ...] = ()


def task_graph(module: ModuleOp) -> tuple[Task, ...]:
    """The tasks, in program order."""
    homes = {local_of(op.local): op.home for op in module.walk() if isinstance(op, Transfer)}
    named: dict[SSAValue, Buffer] = {}

    def buffers(values: Iterable[SSAValue]) -> tuple[Buffer, ...]:
        found = (homes.get(local) if (local := local_of(x)) else x for x in values)
        return tuple(dict.fromkeys(_buffer(x, named) for x in found if x is not None))

    tasks: list[Task] = []
    for op in (op for op in module.walk() if isinstance(op, taskflow.TaskOp)):
        loops = tuple(_loop(each) for each in op.walk() if isinstance(each, neura.KernelOp))
        reads, writes = buffers(op.read_memrefs), buffers(op.write_memrefs)
        task = Task(op.task_name.data, _place(op), reads, writes, (), loops)
        earlier = {*_earlier(op), *(_through_transfers(task, tasks) if homes else ())}
        tasks.append(replace(task, after=tuple(x.name for x in tasks if x.name in earlier)))
    return tuple(tasks)


def _through_transfers(task: Task, before: list[Task]) -> Iterator[str]:
    """The order that the IR gives only by transfers between tasks. Parts of one loop have none."""
    implied: set[str] = set()
    for other in reversed(before):
        shared = {*other.writes} & {*task.reads, *task.writes} or {*other.reads} & {*task.writes}
        if other.name in implied:
            implied.update(other.after)
        elif shared and other.location != task.location:
            implied.update(other.after)
            yield other.name


def _place(op: Operation) -> Location | None:
    where = location_of(op)
    return where and where.without_folder()


def _buffer(value: SSAValue, named: dict[SSAValue, Buffer]) -> Buffer:
    root = root_of(value) or value
    if isinstance(root, str):
        return Buffer(root)
    if root not in named:
        if isinstance(root, BlockArgument):
            # xDSL drops the number from a hint such as `arg3`.
            name = root.name_hint if root.name_hint != "arg" else None
            found = Buffer(name or f"arg{root.index}", root.index)
        else:
            found = Buffer(root.name_hint or "buffer")
        if any(each.name == found.name for each in named.values()):
            found = replace(found, name=f"{found.name}.{len(named)}")
        named[root] = found
    return named[root]


def _earlier(task: taskflow.TaskOp) -> Iterator[str]:
    """The tasks that `after` lists, and those whose results reach this one through any host ops."""
    if isa(listed := task.attributes.get("after"), ArrayAttr[SymbolRefAttr]):
        yield from (each.string_value() for each in listed)
    seen: set[Operation] = set()
    values = list(task.inputs)
    while values:
        value = values.pop()
        if isinstance(value, OpResult) and value.op not in seen:
            seen.add(value.op)
            if isinstance(value.op, taskflow.TaskOp):
                yield value.op.task_name.data
            else:
                values += (operand for op in value.op.walk() for operand in op.operands)


def _seat(op: Operation) -> Seat | None:
    tile, time = op.attributes.get("tile"), op.attributes.get("time")
    if not isinstance(tile, DenseArrayBase) or not isinstance(time, IntegerAttr):
        return None
    x, y = tile.get_values()
    return int(x), int(y), time.value.data


def _loop(kernel: neura.KernelOp) -> MappedLoop:
    seats = {op: seat for op in kernel.body.block.ops if (seat := _seat(op))}
    by_id = {
        number.value.data: seat
        for op, seat in seats.items()
        if isinstance(number := op.attributes.get("id"), IntegerAttr)
    }
    orders = []
    for op, seat in seats.items():
        if isa(listed := op.attributes.get("after"), ArrayAttr[DenseArrayBase[IntegerType]]):
            pairs = (each.get_values() for each in listed)
            orders += [(by_id[earlier], seat, distance) for earlier, distance in pairs]
    placer = placer_of(kernel)
    array = placer.array.value.data if placer and placer.array is not None else 0
    return MappedLoop(_place(kernel), array, frozenset(seats.values()), tuple(orders))
