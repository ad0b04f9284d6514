"""Python values as the arguments of a compiled function."""

import sys
from collections.abc import Mapping, MutableMapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from neura.errors import NeuraError
from neura.isa.host import HostProgram, stored_to
from neura.isa.layout import POINTER, Layout, Number, Struct, peeled
from neura.isa.signature import Signature
from neura.isa.types import WIDTH, BufferType, Type, byte_size, is_float, signed, to_word
from neura.sim.memory import Array, dtype_name, dtype_of
from neura.sim.structs import members_of


def name_arguments(program: HostProgram, values: Sequence[object]) -> dict[str, object]:
    """By their names in an input file."""
    wanted = list(map(str, program.variables[: program.arguments]))
    if program.signature:
        wanted = [region.name for region in program.signature.parameters]
    if len(values) != len(wanted):
        cause = f"@{program.name} takes {len(wanted)} arguments, not {len(values)}"
        raise NeuraError(cause, fix=f"pass {', '.join(wanted) or 'none'}")
    return {f"arg{n}": value for n, value in enumerate(values)}


def bind_arguments(program: HostProgram, values: Mapping[str, object]) -> dict[str, Array]:
    """The arrays of a call, which are not copied."""
    if program.signature:
        return _Binder(program.signature, values, in_place=True).arrays
    return {name: _array(name, values[name], type) for name, type in zip(values, program.variables)}


def bind_inputs(program: HostProgram, inputs: Mapping[str, object]) -> dict[str, Array]:
    """With Python's numbers at their arguments' types. The rest is for `check_inputs` to judge."""
    if not isinstance(inputs, Mapping):
        cause = f"the inputs are a {type(inputs).__name__}, not a dict"
        raise NeuraError(cause, fix="pass {'arg0': ..., 'arg1': ...}")
    if program.signature:
        return _Binder(program.signature, inputs, in_place=False).arrays
    types = {f"arg{n}": type for n, type in enumerate(program.variables[: program.arguments])}
    return {
        name: _array(name, value, types[name])
        if isinstance(value, int | float | np.generic) and isinstance(types.get(name), str)
        else np.asarray(value)
        for name, value in inputs.items()
    }


def _array(name: str, value: object, type: Type) -> Array:
    if _is_array(value):
        return _shared(value)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(type, BufferType):
        cause = f"{name} is a {value.__class__.__name__}, but {type} needs a NumPy array"
        raise NeuraError(cause, fix=f"pass numpy.asarray(..., {dtype_name(type.element)})")
    if is_float(type) and isinstance(value, int | float):
        return np.array(to_word(type, value), f"u{byte_size(type)}").view(dtype_of(type))
    if not isinstance(value, int) or not -(1 << WIDTH[type] - 1) <= value < 1 << WIDTH[type]:
        raise NeuraError(f"{name} is {value!r}, which is not an {type}", fix="pass one that is")
    return np.array(signed(type, to_word(type, value)), dtype_of(type))


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray | np.void) or hasattr(value, "detach")


def _shared(value: Any) -> Array:
    """A tensor, or one struct of an array, shares its memory with the result."""
    if not hasattr(value, "detach"):
        return np.asarray(value)
    if str(value.dtype) != "torch.bfloat16":
        return np.asarray(value.detach())
    # PyTorch hands NumPy only the types that NumPy itself has.
    return np.asarray(value.detach().view(sys.modules["torch"].int16)).view(dtype_of("bf16"))


class _Binder:
    """The `arrays` of a function with a signature, where a struct may be given as a dict."""

    def __init__(self, signature: Signature, values: Mapping[str, object], in_place: bool) -> None:
        used = {part.region for part in signature.parts}
        self._used = {signature.regions[n].key for n in used}
        # `arg0.*` comes after `arg0`, and takes its key.
        self._regions = {region.key: region for region in signature.regions}
        self._in_place = in_place
        self.arrays: dict[str, Array] = {}
        for key, value in values.items():
            self._bind(str(key), value)

    def _bind(self, key: str, value: object) -> None:
        region = self._regions.get(key)
        element = peeled(region.element)[0] if region else None
        if isinstance(value, Mapping):
            if isinstance(element, Struct):
                self.arrays[key] = self._struct(key, element, value)
            elif key in self._used:
                raise NeuraError(f"{key} is a dict, but not a struct", fix="pass a NumPy array")
        elif region is None or key not in self._used or _is_array(value):
            if _is_array(value):
                self.arrays[key] = _shared(value)
        elif region.passed == "value" and isinstance(element, Number):
            self.arrays[key] = _array(key, value, "i32" if element == POINTER else element.type)
        elif self._in_place:
            kinds = "a NumPy array" + " or a dict" * isinstance(element, Struct)
            cause = f"{key} is a {type(value).__name__}, but needs {kinds}"
            raise NeuraError(cause, fix="pass numpy.asarray(..., dtype)")
        else:
            self.arrays[key] = np.asarray(value)

    def _struct(self, key: str, struct: Struct, values: Mapping[str, object]) -> Array:
        """As a structured array. What its pointers point to goes under keys of its own."""
        members = {member.name: member for member in members_of(struct)}
        found: dict[str, Array] = {}
        outer: list[tuple[int, ...]] = []
        for name, value in values.items():
            path, member = f"{key}.{name}", members.get(name)
            if member is None and name != "bytes":
                raise NeuraError(f"{key} has no member {name}", fix=f"use {', '.join(members)}")
            element, counts = peeled(member.type) if member else (Number("i8"), [struct.size])
            if element == POINTER and (path in self._regions or not _is_integers(value)):
                self._bind(path, value)
                continue
            found[name] = array = self._member(path, element, value, bool(member and member.bits))
            if isinstance(element, Number) or array.dtype.names:
                outer.append(array.shape[: max(array.ndim - len(counts), 0)])
        shape = min(outer, key=len, default=())
        for name, array in found.items():
            if array.shape[: len(shape)] != shape:
                cause = f"{key}.{name} has shape {array.shape}, but {key} has shape {shape}"
                raise NeuraError(cause, fix="give each member one value for each struct")
        whole = np.zeros(
            shape, [(name, x.dtype, x.shape[len(shape) :]) for name, x in found.items()]
        )
        for name, array in found.items():
            whole[name] = array
        return whole

    def _member(self, path: str, element: Layout, value: object, is_bits: bool) -> Array:
        if _is_array(value):
            return _shared(value)
        if isinstance(element, Struct) and isinstance(value, Mapping):
            return self._struct(path, element, value)
        if isinstance(value, list | tuple) and value:
            items = [self._member(path, element, item, is_bits) for item in value]
            if len({(item.shape, item.dtype) for item in items}) == 1:
                return np.stack(items)
        elif isinstance(element, Number) and element.usable:
            if element == POINTER or (is_bits and element.size < 8):
                return _array(path, value, "i64")
            array = _array(path, value, element.type)
            is_unsigned = array.dtype.kind == "i" and not element.signed
            return array.view(f"u{array.itemsize}") if is_unsigned else array
        raise NeuraError(f"{path} is {value!r}, which does not fit it", fix="pass a NumPy array")


def _is_integers(value: object) -> bool:
    """Whether it could be links."""
    if isinstance(value, list | tuple):
        return all(map(_is_integers, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "iu"
    return isinstance(value, int)


def written_arguments(program: HostProgram, given: Mapping[str, Array]) -> list[str]:
    """Those that `program`, which has no kernels, may store to. Each must be fit for that."""
    stored = stored_to(program)
    written = [name for n, name in enumerate(given) if n in stored]
    shared = list(given)
    if signature := program.signature:
        regions = [signature.regions[part.region] for part in signature.parts]
        keys = {n: x.key for n, x in enumerate(regions) if x.passed == "pointer" and x.key in given}
        written = list(dict.fromkeys(key for n, key in keys.items() if n in stored))
        shared = list(dict.fromkeys(keys.values()))
    for name in written:
        if not given[name].flags.writeable:
            raise NeuraError(f"the program writes to {name}, which is read-only", fix="pass a copy")
    for a, b in combinations(shared, 2):
        if (a in written or b in written) and np.shares_memory(given[a], given[b]):
            cause = f"{a} and {b} share memory, and the program writes to it"
            raise NeuraError(cause, fix="pass a copy: arguments are taken not to overlap")
    return written


def write_back(values: Mapping[str, Any], key: str, before: Array, after: Array) -> None:
    """Gives the new contents of the array `key` to the caller, whose arguments are `values`."""
    value: Any = values
    for name in key.split("."):
        value = value[name]
    if isinstance(value, Mapping):
        _update(key, value, before, after)
    else:
        before[...] = after


def _update(path: str, members: Mapping[str, Any], before: Array, after: Array) -> None:
    for name in after.dtype.names or ():
        value, old, new = members[name], before[name], after[name]
        if old.tobytes() == new.tobytes():
            continue
        if isinstance(value, Mapping):
            _update(f"{path}.{name}", value, old, new)
        elif _is_array(value) and _shared(value).flags.writeable:
            _shared(value)[...] = new
        elif isinstance(members, MutableMapping) and not _is_array(value):
            members[name] = new.copy() if new.dtype.names else new.tolist()
        else:
            cause = f"the program writes to {path}.{name}, which is read-only"
            raise NeuraError(cause, fix="pass a copy")
