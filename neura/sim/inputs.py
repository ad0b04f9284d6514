"""The arguments of a run: read from a file, checked against the function, written back."""

import io
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from neura.errors import Location, NeuraError
from neura.files import read_bytes, write_bytes
from neura.isa.host import HostProgram
from neura.isa.types import WIDTH, BufferType, Type, element_of
from neura.sim.limits import MAX_BYTES
from neura.sim.memory import Array, dtype_name, dtype_of, is_bfloat
from neura.sim.regions import split_inputs

_SAVE = "save it with numpy.savez(FILE, arg0=..., arg1=...)"


def read_arrays(path: str | Path) -> dict[str, Array]:
    where = Location(str(path))
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path, MAX_BYTES))) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise NeuraError(
                    f"the arrays hold more than {MAX_BYTES:,} bytes", where, "use smaller inputs"
                )
            # NumPy stops reading where a header says, which may be before the checksum.
            if damaged := archive.testzip():
                raise ValueError(f"{damaged} is damaged")
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
    except (NeuraError, MemoryError):
        raise
    except Exception as error:  # zipfile and NumPy let out the errors of all that they call.
        raise NeuraError(f"this is not an .npz file of numbers: {error}", where, _SAVE) from None


def write_arrays(path: str | Path, arrays: Mapping[str, Array]) -> None:
    """Unlike `numpy.savez`, gives the same bytes for the same arrays."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
    write_bytes(path, data.getvalue())


def check_inputs(
    program: HostProgram, arrays: Mapping[str, Array], where: Location | None = None
) -> list[Array]:
    """The arrays in the order of the arguments. Structs are split into their parts."""
    if program.signature:
        try:
            parts = split_inputs(program.name, program.signature, arrays)
        except NeuraError as error:
            raise NeuraError(error.diagnostic.cause, where, error.diagnostic.fix) from None
        arrays = {f"arg{n}": part for n, part in enumerate(parts)}
    types = {f"arg{n}": type for n, type in enumerate(program.variables[: program.arguments])}
    wanted = ", ".join(f"{name}: {type}" for name, type in types.items()) or "no arguments"
    if missing := [name for name in types if name not in arrays]:
        held = ", ".join(arrays) or "nothing"
        raise NeuraError(
            f"{missing[0]} is missing; the inputs hold {held}", where, f"pass {wanted}"
        )
    if extra := [name for name in arrays if name not in types]:
        raise NeuraError(f"@{program.name} has no argument {extra[0]}", where, f"pass {wanted}")
    return [_checked(name, type, np.asarray(arrays[name]), where) for name, type in types.items()]


def _checked(name: str, type: Type, array: Array, where: Location | None) -> Array:
    element, shape = element_of(type), type.shape if isinstance(type, BufferType) else ()
    dtype = dtype_of(element)
    if element == "bf16" and is_bfloat(array.dtype):
        array = array.view(dtype)
    kind = array.dtype.kind.replace("u", "i")
    if array.dtype != dtype and (
        kind == "V" or (kind, array.itemsize) != (dtype.kind, dtype.itemsize)
    ):
        raise NeuraError(
            f"{name} has dtype {array.dtype}, but {type} needs {dtype}",
            where,
            f"convert it with numpy.asarray({name}, {dtype_name(element)})",
        )
    if len(shape) != array.ndim or any(n not in (None, m) for n, m in zip(shape, array.shape)):
        needed = ", ".join("any" if size is None else str(size) for size in shape)
        raise NeuraError(
            f"{name} has shape {array.shape}, which does not fit {type}",
            where,
            f"pass an array of shape ({needed})" if shape else "pass a 0-d array",
        )
    half = 1 << WIDTH[element] - 1
    narrow = 1 < WIDTH[element] < 8 * array.itemsize and math.prod(array.shape)
    if narrow and not -half <= int(array.min()) <= int(array.max()) < 2 * half:
        raise NeuraError(f"{name} has values that do not fit {element}", where, "wrap them first")
    return array.astype(array.dtype.newbyteorder("="), copy=False)
