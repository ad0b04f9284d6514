"""Which array an op is meant for, and which memory a buffer is in."""

from dataclasses import replace
from functools import lru_cache

from xdsl.ir import Operation, SSAValue

from neura.analysis.memory import origin, touched
from neura.arch.model import Architecture
from neura.arch.transfers import route
from neura.dialects.location import error_at
from neura.dialects.scalars import is_memref
from neura.dialects.system import LocalOp, OnOp
from neura.dialects.taskflow import TaskOp


@lru_cache(maxsize=64)
def fabric_of(arch: Architecture, array: int) -> Architecture:
    """The array's tiles and links, without the system around them."""
    return arch if arch.is_lone else replace(arch.arrays[array], scratchpad=None)


def arrays_of_task(task: TaskOp, arch: Architecture) -> tuple[int, ...]:
    """Its `arrays`, which the architecture must have and reach. Without any, array 0."""
    arrays = (0,) if task.arrays is None else tuple(task.arrays.get_values())
    for array in arrays:
        if problem := unusable(array, arch):
            raise error_at(task, f"{task.task_name.data} cannot run: {problem[0]}", problem[1])
    return arrays


def unusable(array: int, arch: Architecture) -> tuple[str, str] | None:
    """Why no task can be given to the array, and a way out."""
    if array >= len(arch.arrays):
        return f"there is no array {array}", f"choose from 0 to {len(arch.arrays) - 1}"
    return None if route(arch, array) else (f"no links lead to array {array}", "choose another")


def placer_of(op: Operation | None) -> OnOp | None:
    while op is not None and not isinstance(op, OnOp):
        op = op.parent_op()
    return op


def number_in(op: OnOp | LocalOp, arch: Architecture) -> int | None:
    number = None if op.array is None else int(op.array.value.data)
    if number is not None and not 0 <= number < len(arch.arrays):
        cause = f"the architecture has no array {number}"
        raise error_at(op, cause, "pass the architecture that this IR was made for")
    return number


def array_for(op: Operation, arch: Architecture) -> int | None:
    """None stands for the host."""
    placer = placer_of(op)
    return 0 if placer is None else number_in(placer, arch)


def fabric_for(op: Operation, arch: Architecture) -> Architecture:
    return fabric_of(arch, array_for(op, arch) or 0)


def local_of(buffer: SSAValue) -> LocalOp | None:
    owner = origin(buffer).owner
    return owner if isinstance(owner, LocalOp) else None


def reaches_its_data(op: Operation, arch: Architecture) -> bool:
    """Whether a hyperblock's or a kernel's array can access every buffer that it uses."""
    array = array_for(op, arch)
    if array is None:
        return False
    buffers = [buffer for inner in op.walk() for buffer, _ in touched(inner)]
    return all(
        number_in(local, arch) == array and not arch.reaches_home(array)
        if (local := local_of(buffer))
        else arch.reaches_home(array)
        for buffer in filter(is_memref, buffers)
    )
