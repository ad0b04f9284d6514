"""A region's bytes as C lays them out, and the parts that lie in them.

An image is an array of bytes whose shape is the region's, then the size of one element. A link is
held as an index of 64 bits, in the place of its pointer.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neura.isa.layout import Number
from neura.isa.signature import Part, Signature
from neura.isa.types import is_float

Image = NDArray[np.uint8]


def numbers_in(image: Image, part: Part) -> NDArray[Any]:
    """A view of the part. Pointers are seen as integers, and an i1 and a bf16 as their bytes."""
    kind = "V" if part.element == "bf16" else "f" if is_float(part.element) else "i"
    dtype = np.dtype(f"<{kind}{Number(part.element).size}")
    shape = (*image.shape[:-1], *(count for count, _ in part.dimensions))
    strides = (*image.strides[:-1], *(stride for _, stride in part.dimensions))
    if 0 in shape:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, image.data, part.offset, strides)


def split(signature: Signature, images: Mapping[int, Image]) -> list[NDArray[Any]]:
    """The arguments of the host program. `images` go by the regions' numbers."""
    found = [numbers_in(images[part.region], part) for part in signature.parts]
    return [
        np.array(numbers, np.bool_ if part.element == "i1" else numbers.dtype, order="C")
        for part, numbers in zip(signature.parts, found)
    ]


def join(
    signature: Signature, arguments: Mapping[int, NDArray[Any]], images: dict[int, Image]
) -> dict[int, Image]:
    """Stores the numbered `arguments` in `images`. One that is not there starts as zeros."""
    links = dict(signature.links)
    for n, array in arguments.items():
        part = signature.parts[n]
        if part.region not in images:
            shape = array.shape[: array.ndim - len(part.dimensions)]
            images[part.region] = blank(signature, part.region, shape)
        numbers = numbers_in(images[part.region], part.as_pointers() if n in links else part)
        numbers[...] = array.view(numbers.dtype) if part.element == "bf16" else array
    return images


def blank(signature: Signature, region: int, shape: Sequence[int]) -> Image:
    return np.zeros((*shape, signature.regions[region].element.size), np.uint8)
