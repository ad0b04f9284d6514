"""The stays of buffers in the arrays' memories: where they can be, and the room that they take."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, i64
from xdsl.ir import BlockArgument, Operation, SSAValue

from neura.analysis.memory import ALLOCATIONS, origin, touched
from neura.banks.allocation import ALIGNMENT, Lifetime, Request, first_fit
from neura.dialects import marks
from neura.dialects.location import error_at
from neura.dialects.scalars import buffer_type, is_memref
from neura.dialects.taskflow import TaskOp, YieldOp
from neura.isa.types import BufferType, byte_size
from neura.placement.placer import Placer
from neura.schedule.stage import Stage

_ACCESSES = ("memref.load", "memref.store", "affine.load", "affine.store")


@dataclass(frozen=True)
class Stay:
    """A buffer that is resident during `stages`, which are consecutive among its users.

    If it `is_live` after them, what they wrote goes back to the host's memory.
    """

    buffer: SSAValue
    stages: tuple[Stage, ...]
    is_live: bool

    @property
    def bytes(self) -> int:
        type = buffer_type(self.buffer.type)
        size = byte_size(type.element)
        for extent in type.shape:
            size *= extent or 0
        return size

    def mark(self) -> None:
        """Writes it on the tasks, or on the allocation if that is inside one."""
        for task in (stage.task for stage in self.stages):
            if isinstance(made := self.buffer.owner, Operation) and task.is_ancestor(made):
                made.attributes[marks.RESIDENT] = UnitAttr()
            else:
                positions = {*_marked(task), task.inputs.index(self.buffer)}
                task.resident = DenseArrayBase.from_list(i64, sorted(positions))


def _marked(task: TaskOp) -> Sequence[int]:
    return task.resident.get_values() if task.resident else ()


def possible_stays(placer: Placer) -> list[Stay]:
    """The longest that each buffer could have."""
    stages = [stage for stage in placer.program.standing() if _may_keep(stage, placer)]
    return list(_stays(placer, {(stage, buffer) for stage in stages for buffer in _buffers(stage)}))


def marked_stays(placer: Placer) -> list[Stay]:
    """Those that the IR asks for. Raises NeuraError if one cannot be."""
    asked: dict[tuple[Stage, SSAValue], None] = {}
    for stage in placer.program.standing():
        task = stage.task
        if any(not 0 <= position < len(task.inputs) for position in _marked(task)):
            raise error_at(task, "'resident' names an operand that the task lacks", "count from 0")
        made = (op for op in task.walk() if marks.RESIDENT in op.attributes and op is not task)
        buffers = [
            *(task.inputs[n] for n in _marked(task)),
            *(x for op in made for x in op.results),
        ]
        asked.update(((stage, buffer), None) for buffer in buffers)
    stays = list(_stays(placer, [pair for pair in asked if _may_keep(pair[0], placer)]))
    possible = {(stage, stay.buffer) for stay in stays for stage in stay.stages}
    for stage, buffer in (pair for pair in asked if pair not in possible):
        cause = f"%{buffer.name_hint} cannot be resident in {stage.task.task_name.data}"
        fix = "that needs a task on an array, and a buffer of fixed shape that has no views"
        raise error_at(stage.task, cause, fix)
    return stays


def _may_keep(stage: Stage, placer: Placer) -> bool:
    """On a system, a second version of a loop may run elsewhere, so all sizes must be fixed."""
    if stage.has_transfers or stage.directive("on_host", "transfer_at"):
        return False
    arrays, arch = placer.arrays_of(stage), placer.arch
    if arrays[1:] and any(arch.arrays[array].scratchpad for array in arrays):
        return False
    shapes = (buffer_type(buffer.type).shape for buffer in _buffers(stage))
    return arch.system is None or all(None not in shape for shape in shapes)


def _buffers(stage: Stage) -> list[SSAValue]:
    made = (op.results[0] for op in stage.task.body.block.ops if op.name in ALLOCATIONS)
    return list(dict.fromkeys([*filter(is_memref, stage.task.inputs), *made]))


def _stays(placer: Placer, pairs: Collection[tuple[Stage, SSAValue]]) -> Iterator[Stay]:
    """The runs of consecutive users of a buffer that are in `pairs`."""
    program, wanted = placer.program, set(pairs)
    block = program.function.body.block
    stages: dict[Operation, Stage] = {stage.task: stage for stage in program.standing()}
    buffers = (x for stage in stages.values() for x in _buffers(stage) if (stage, x) in wanted)
    for buffer in filter(_is_plain, dict.fromkeys(buffers)):
        uses = (
            use.operation for use in buffer.uses if not isinstance(use.operation, memref.DeallocOp)
        )
        users = filter(None, set(map(block.find_ancestor_op_in_block, uses)))
        run: list[Stage] = []
        for user in sorted(users, key=program.graph.position.__getitem__):
            if (stage := stages.get(user)) and (stage, buffer) in wanted:
                run.append(stage)
            elif run:
                yield Stay(buffer, tuple(run), True)
                run = []
        if run:
            yield Stay(buffer, tuple(run), isinstance(buffer, BlockArgument))


def _is_plain(buffer: SSAValue) -> bool:
    """Whether it is an argument or allocation of fixed shape, which is only loaded and stored."""
    type = buffer_type(buffer.type)
    if (
        not isinstance(buffer, BlockArgument)
        and getattr(buffer.owner, "name", "") not in ALLOCATIONS[:2]
    ):
        return False
    is_packed = all(type.shape) and type == BufferType.row_major(type.element, type.shape)
    return is_packed and _is_only_accessed(buffer)


def _is_only_accessed(buffer: SSAValue) -> bool:
    for use in buffer.uses:
        if isinstance(user := use.operation, TaskOp):
            is_input = use.index < len(user.inputs)
            if is_input and not _is_only_accessed(user.body.block.args[use.index]):
                return False
        elif isinstance(user, YieldOp):
            if buffer in (*user.values, *user.reads):
                return False
        elif user.name not in _ACCESSES and not isinstance(user, memref.DeallocOp | func.ReturnOp):
            return False
    return True


def is_written(buffer: SSAValue, stage: Stage) -> bool:
    pairs = (pair for op in stage.task.walk() for pair in touched(op) if op.name in _ACCESSES)
    return any(writes and origin(inside) is buffer for inside, writes in pairs)


def _lifetimes(placer: Placer, stays: Sequence[Stay]) -> dict[Stay, Lifetime]:
    """By the stages' positions. The stages of a task pipeline begin and end together."""
    position = {stage: number for number, stage in enumerate(placer.program.standing())}
    groups = {stage: group for group in placer.groups() for stage in group}
    return {
        stay: Lifetime(position[groups[stay.stages[0]][0]], position[groups[stay.stages[-1]][-1]])
        for stay in stays
    }


def in_order(placer: Placer, stays: Sequence[Stay]) -> list[Stay]:
    """As they get their addresses: by their beginning, and the longest first."""
    lives = _lifetimes(placer, stays)
    return sorted(stays, key=lambda stay: (lives[stay].first, -lives[stay].last, stay.bytes))


def bytes_taken(placer: Placer, stays: Sequence[Stay]) -> dict[tuple[Stage, int], int]:
    """For each stage and scratchpad, the end of the highest resident buffer there at that time.

    They get the addresses that `lay-out-banks` starts from, so a stage's own buffers fit above.
    """
    stages, lives = placer.program.standing(), _lifetimes(placer, stays)
    requests: dict[int, list[Request]] = defaultdict(list)
    for stay in in_order(placer, stays):
        for array in {array for stage in stay.stages for array in placer.arrays_of(stage)}:
            if placer.arch.arrays[array].scratchpad:
                requests[array].append(Request(lives[stay], stay.bytes, ALIGNMENT))
    taken: dict[tuple[Stage, int], int] = defaultdict(int)
    for array, asked in requests.items():
        for request, address in zip(asked, first_fit(asked)):
            end = -(-(address + request.bytes) // ALIGNMENT) * ALIGNMENT
            for stage in stages[request.lifetime.first : int(request.lifetime.last) + 1]:
                taken[stage, array] = max(taken[stage, array], end)
    return taken
