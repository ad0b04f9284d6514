"""Buffers in an array's own memory, and the rules that keep each variable in one memory."""

from neura.arch.model import Architecture
from neura.arch.transfers import route
from neura.isa.host import HostProgram, Statement, walk
from neura.isa.kernel import Kernel
from neura.isa.types import BufferType, Constant, byte_size

TRANSFERS = ("transfer_in", "transfer_out")


def place_of(local: Statement) -> tuple[int, int]:
    """The array and the byte address that a `local` names."""
    array, address = local.operands
    assert isinstance(array, Constant)
    assert isinstance(address, Constant)
    return array.signed, address.signed


def local_bytes(type: BufferType) -> int:
    """From the first byte of a local to its last, padding included."""
    reach = sum(((size or 0) - 1) * (step or 0) for size, step in zip(type.shape, type.strides))
    return 0 if 0 in type.shape else (reach + 1) * byte_size(type.element)


def local_arrays(program: HostProgram) -> dict[int, int]:
    """The array of each variable that is a local."""
    return {
        statement.results[0]: place_of(statement)[0]
        for statement in walk(program.body)
        if statement.op == "local"
    }


def check_array(arch: Architecture, array: int) -> None:
    if not 0 <= array < len(arch.arrays):
        raise ValueError(f"the system has no array {array}")
    if not route(arch, array):
        raise ValueError(f"no route leads to array {array} and back")


def check_memories(
    statement: Statement,
    program: HostProgram,
    arrays: dict[int, int],
    kernels: dict[str, Kernel],
    arch: Architecture,
) -> None:
    """Raises ValueError if a buffer is in the wrong memory. `arrays` is from `local_arrays`."""
    buffers = [
        operand
        for operand in (*statement.operands, *statement.results)
        if isinstance(operand, int) and isinstance(program.variables[operand], BufferType)
    ]
    if statement.op == "local":
        array, variable = place_of(statement)[0], buffers[0]
        check_array(arch, array)
        if arch.reaches_home(array):
            raise ValueError(f"array {array} has no memory of its own")
        if arrays[variable] != array:
            raise ValueError(f"v{variable} is a local of two arrays")
        if variable < program.arguments or variable in program.results:
            raise ValueError(f"v{variable} is a local, so it cannot be an argument or a result")
    elif statement.op == "launch":
        array = kernels[statement.name].array
        for buffer in buffers:
            if arrays.get(buffer) != (None if arch.reaches_home(array) else array):
                raise ValueError(
                    f"{statement.name} is on array {array}, which cannot reach v{buffer}"
                )
    elif statement.op in TRANSFERS:
        if buffers[1] not in arrays:
            raise ValueError("a transfer's second buffer must be a local")
        if buffers[0] in arrays and not arch.has_direct_transfers:
            raise ValueError("a transfer between two locals needs 'direct_transfers' under 'buses'")
    elif statement.op not in ("load", "store"):
        for buffer in buffers:
            if buffer in arrays:
                raise ValueError(
                    f"v{buffer} is a local, which '{statement.op}' cannot take or give"
                )
