"""A C function's data as its caller has it, split into the host program's arguments and joined."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from neura.errors import NeuraError
from neura.isa.host import HostProgram
from neura.isa.images import Image, blank, join, split
from neura.isa.layout import Number, Struct, peeled
from neura.isa.signature import Region, Signature
from neura.isa.types import is_float
from neura.sim.memory import Array, dtype_name, dtype_of
from neura.sim.structs import Field, Links, fields, flattened, natural_dtype


def split_inputs(name: str, signature: Signature, arrays: Mapping[str, Array]) -> list[Array]:
    """The arguments of the function `name`, from the caller's arrays."""
    parameters = [region.name for region in signature.parameters]
    for key in arrays:
        if key.partition(".")[0] not in parameters:
            raise NeuraError(f"@{name} has no argument {key}", fix=f"pass {wanted(signature)}")
    images = _images(signature, arrays)
    for n, image in images.items():
        region = signature.regions[n]
        if region.holder and region.holder.region in images and not region.single:
            rows = images[region.holder.region].shape[:-1]
            if image.shape[: len(rows)] != rows:
                holder = signature.regions[region.holder.region].key
                cause = f"{region.key} has shape {image.shape[:-1]}, but {holder} has shape {rows}"
                raise NeuraError(cause, fix=f"give it one row for each struct of {holder}")
    return split(signature, images)


def named_outputs(
    program: HostProgram, outputs: Mapping[str, Array], given: Mapping[str, Array] | None = None
) -> dict[str, Array]:
    """A run's `outputs` as the caller knows them, in the dtypes and shapes that were `given`."""
    signature = program.signature
    if signature is None:
        return dict(outputs)
    by_value = {region.key for region in signature.regions if region.passed == "value"}
    found = {key: np.array(x, order="C") for key, x in (given or {}).items() if key not in by_value}
    images = {} if given is None else _images(signature, given)
    parts = {n: outputs[f"arg{n}"] for n in range(program.arguments) if f"arg{n}" in outputs}
    join(signature, parts, images)
    for n, region in enumerate(signature.regions):
        if region.passed == "result":
            images.setdefault(n, blank(signature, n, ()))
        if n not in images or region.passed == "value":
            continue
        if given is None or region.passed == "result":
            found[region.key] = _natural(signature, n, images[n])
            continue
        for field in _fields(signature, n, found[region.key], images[n]):
            field.unpack()
    return found | {key: x for key, x in outputs.items() if key.startswith("result")}


def comparable(program: HostProgram, outputs: Mapping[str, Array]) -> dict[str, Array]:
    """A run's `outputs` member by member, without the padding."""
    named = named_outputs(program, outputs)
    return {name: x for key, array in named.items() for name, x in flattened(key, array)}


def wanted(signature: Signature) -> str:
    """The arrays that a caller must give."""
    used = {part.region for part in signature.parts}
    regions = (x for n, x in enumerate(signature.regions) if n in used and x.passed != "result")
    return ", ".join(region.key for region in regions) or "no arguments"


def _links(signature: Signature, region: int) -> Links:
    parts = (signature.parts[n] for n, _ in signature.links)
    return frozenset(part.offset for part in parts if part.region == region)


def _natural(signature: Signature, n: int, image: Image) -> Array:
    region, links = signature.regions[n], _links(signature, n)
    dtype = natural_dtype(region.element, links)
    array = np.zeros(image.shape[:-1], [] if dtype is None else dtype)
    for field in fields(region.key, region.element, array, image, links):
        field.unpack()
    return array


def _images(signature: Signature, arrays: Mapping[str, Array]) -> dict[int, Image]:
    """Of each region that has parts. The program never looks at the others."""
    images: dict[int, Image] = {}
    for n in sorted({part.region for part in signature.parts}):
        region = signature.regions[n]
        if region.passed == "result" or natural_dtype(region.element, _links(signature, n)) is None:
            images[n] = blank(signature, n, [1 if x is None else x for x in region.extent])
            continue
        if region.key not in arrays:
            cause = f"{region.key} is missing; the inputs hold {', '.join(arrays) or 'nothing'}"
            raise NeuraError(cause, fix=f"pass {wanted(signature)}")
        array = np.asarray(arrays[region.key], order="C")
        if array.dtype.hasobject:
            raise NeuraError(f"{region.key} holds Python objects", fix="pass an array of numbers")
        images[n] = blank(signature, n, _shape(region, array))
        for field in _fields(signature, n, array, images[n]):
            field.pack()
    return images


def _is_bytes(region: Region) -> bool:
    """Whether the caller's dtype is passed over. A scalar's type is never a guess."""
    return region.guessed and not (region.passed == "value" and isinstance(region.element, Number))


def _fields(signature: Signature, n: int, array: Array, image: Image) -> Iterator[Field]:
    """`array` is contiguous, so that the fields are views of it."""
    region, links = signature.regions[n], _links(signature, n)
    if _is_bytes(region):
        yield Field(region.key, array.reshape(-1).view(np.uint8)[: image.size], image.reshape(-1))
        return
    element, counts = peeled(region.element)
    if isinstance(element, Struct) and not array.dtype.names:
        if region.single:
            array = array.reshape(-1)[: max(image.size // array.itemsize, 1)]
    elif region.single and array.ndim > len(counts):
        array = array[0, ...]
    elif array.ndim == len(counts) and image.shape[:-1] == (1,):
        array = array[None]
    yield from fields(region.key, region.element, array, image, links)


def _shape(region: Region, array: Array) -> tuple[int, ...]:
    """That of the region's image, given the caller's array."""
    element, counts = peeled(region.element)
    if _is_bytes(region):
        _refuse_other_floats(region, array)
    is_flat = _is_bytes(region) or (isinstance(element, Struct) and not array.dtype.names)
    if is_flat:
        shape = _shape_by_bytes(region, array)
    elif region.single:
        shape = () if array.ndim <= len(counts) + 1 and array.size else None
    else:
        shape = array.shape[: max(array.ndim - len(counts), 0)]
        if not shape and isinstance(element, Struct) and len(region.shape) == 1:
            shape = (1,)
    if shape is not None and _fits(shape, region.extent):
        return shape
    needed = ", ".join("any" if size is None else str(size) for size in (*region.extent, *counts))
    fix = f"pass an array of shape ({needed})" if needed else "pass a 0-d array"
    if region.single:
        fix += ", or several in a row, of which the first is used"
    if is_flat:
        fix += f", whose elements take {element.size} bytes each"
    raise NeuraError(f"{region.key} has shape {array.shape}, which does not fit", fix=fix)


def _fits(shape: tuple[int, ...], declared: tuple[int | None, ...]) -> bool:
    return len(shape) == len(declared) and all(n in (None, m) for n, m in zip(declared, shape))


def _shape_by_bytes(region: Region, array: Array) -> tuple[int, ...] | None:
    """The last unknown size takes all the bytes that there are, and the others are the array's."""
    unknown = [n for n, size in enumerate(region.extent) if size is None]
    if unknown[:-1] and array.ndim <= unknown[-2]:
        return None
    shape = [array.shape[n] if n in unknown[:-1] else x for n, x in enumerate(region.extent)]
    each = math.prod(size for size in shape if size is not None) * region.element.size
    if not unknown and array.nbytes < each:
        return None
    return tuple(array.nbytes // max(each, 1) if size is None else size for size in shape)


def _refuse_other_floats(region: Region, array: Array) -> None:
    """Doubles read as floats would fit, and would give nonsense."""
    element = peeled(region.element)[0]
    if not isinstance(element, Number) or not is_float(element.type):
        return
    dtype = dtype_of(element.type)
    is_real = array.dtype.kind == "f" or array.dtype.name == "bfloat16"
    if is_real and array.dtype.name != dtype.name:
        cause = f"{region.key} has dtype {array.dtype}, but the program reads it as {dtype}"
        raise NeuraError(
            cause, fix=f"convert it, or pass its bytes with .view({dtype_name(element.type)})"
        )
