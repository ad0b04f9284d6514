"""Python values as the arguments of a compiled function."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from neura.errors import NeuraError
from neura.isa.host import HostProgram, stored_to
from neura.isa.types import WIDTH, BufferType, Type, is_float, signed, to_word
from neura.sim.memory import Array, dtype_of


def bind_arguments(program: HostProgram, values: Sequence[object]) -> dict[str, Array]:
    """By their names in an input file. Arrays are not copied."""
    types = program.variables[: program.arguments]
    if len(values) != len(types):
        cause = f"@{program.name} takes {len(types)} arguments, not {len(values)}"
        raise NeuraError(cause, fix=f"pass {', '.join(map(str, types)) or 'none'}")
    return {f"arg{n}": _array(f"arg{n}", *pair) for n, pair in enumerate(zip(values, types))}


def bind_inputs(program: HostProgram, inputs: Mapping[str, object]) -> dict[str, Array]:
    """With Python's numbers at their arguments' types. The rest is for `check_inputs` to judge."""
    if not isinstance(inputs, Mapping):
        cause = f"the inputs are a {type(inputs).__name__}, not a dict"
        raise NeuraError(cause, fix="pass {'arg0': ..., 'arg1': ...}")
    types = {f"arg{n}": type for n, type in enumerate(program.variables[: program.arguments])}
    return {
        name: _array(name, value, types[name])
        if isinstance(value, int | float | np.generic) and isinstance(types.get(name), str)
        else np.asarray(value)
        for name, value in inputs.items()
    }


def _array(name: str, value: object, type: Type) -> Array:
    if hasattr(value, "detach"):  # A tensor, which shares its memory with the array.
        return np.asarray(value.detach())
    if isinstance(value, np.ndarray):
        return value
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(type, BufferType):
        cause = f"{name} is a {value.__class__.__name__}, but {type} needs a NumPy array"
        raise NeuraError(cause, fix=f"pass numpy.asarray(..., numpy.{dtype_of(type.element)})")
    if is_float(type) and isinstance(value, int | float):
        return np.array(value, dtype_of(type))
    if not isinstance(value, int) or not -(1 << WIDTH[type] - 1) <= value < 1 << WIDTH[type]:
        raise NeuraError(f"{name} is {value!r}, which is not an {type}", fix="pass one that is")
    return np.array(signed(type, to_word(type, value)), dtype_of(type))


def written_arguments(program: HostProgram, given: Mapping[str, Array]) -> list[str]:
    """Those that `program`, which has no kernels, may store to. Each must be fit for that."""
    stored = stored_to(program)
    written = [name for n, name in enumerate(given) if n in stored]
    for name in written:
        if not given[name].flags.writeable:
            raise NeuraError(f"the program writes to {name}, which is read-only", fix="pass a copy")
    for a, b in combinations(given, 2):
        if (a in written or b in written) and np.shares_memory(given[a], given[b]):
            cause = f"{a} and {b} share memory, and the program writes to it"
            raise NeuraError(cause, fix="pass a copy: arguments are taken not to overlap")
    return written
