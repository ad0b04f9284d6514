"""The memory of a native run: each region as C lays it out, with real pointers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neura.isa.images import Image, blank, join, numbers_in, split
from neura.isa.layout import POINTER, leaves
from neura.isa.signature import Part, Signature

_SLACK = 1 << 20
"""Around each region. Loads whose values are never used may well go past seeded inputs."""

_RESULT_BYTES = 8
_STRAY = -(1 << 31)
"""The index of a link that points to no struct of its region."""


class Memory:
    """The regions, and after them a scalar result, placed in `size` bytes."""

    def __init__(self, signature: Signature, arguments: Sequence[NDArray[Any]]) -> None:
        self._signature, self._arguments = signature, arguments
        shapes = _shapes(signature, arguments)
        self._images = {n: blank(signature, n, shape) for n, shape in enumerate(shapes)}
        self._offsets, self.size = [], _SLACK
        for size in (*(image.size for image in self._images.values()), _RESULT_BYTES):
            self._offsets.append(self.size)
            self.size += -(-size // 64) * 64 + _SLACK
        self.addresses: list[int] = []

    def contents(self, base: int) -> list[bytes]:
        """What goes at each of the `addresses`, when the memory starts at `base`."""
        signature, images = self._signature, self._images
        self.addresses = [base + offset for offset in self._offsets]
        for n, region in enumerate(signature.regions):
            # A pointer to no region is followed only for something unused, such as a printed name.
            for leaf in leaves(region.element):
                if leaf.type.type == POINTER.type:
                    numbers_in(images[n], Part(n, leaf.offset, leaf.dimensions, "ptr"))[...] = base
        join(signature, dict(enumerate(self._arguments)), images)
        for n, region in enumerate(signature.regions):
            if region.holder:
                pointers = numbers_in(images[region.holder.region], region.holder)
                row = 0 if region.single else images[n].size // max(pointers.size, 1)
                rows = np.arange(pointers.size).reshape(pointers.shape)
                pointers[...] = self.addresses[n] + row * rows
        for links, start, size in self._links(images):
            links[...] = np.where(links == -1, 0, start + size * links)
        return [*(image.tobytes() for image in images.values()), bytes(_RESULT_BYTES)]

    def arguments(self, contents: Sequence[bytes]) -> list[NDArray[Any]]:
        """The host program's, from the `contents` after the run."""
        images = {
            n: np.frombuffer(contents[n], np.uint8).reshape(image.shape).copy()
            for n, image in self._images.items()
        }
        for links, start, size in self._links(images):
            index, rest = np.divmod(links - start, size)
            is_index = (rest == 0) & (abs(index) < -_STRAY)
            links[...] = np.where(links == 0, -1, np.where(is_index, index, _STRAY))
        for n, region in enumerate(self._signature.regions):
            if region.holder and images[n].size and not region.single:
                pointers = numbers_in(images[region.holder.region], region.holder)
                if pointers.ndim == 1:  # The caller's rows go where their pointers have gone.
                    rows = (pointers - self.addresses[n]) // images[n][0].size
                    images[n] = images[n].take(rows, axis=0, mode="clip")
        found = split(self._signature, images)
        return [after.view(before.dtype) for after, before in zip(found, self._arguments)]

    def _links(self, images: dict[int, Image]) -> list[tuple[NDArray[Any], int, int]]:
        """Each part of links, with the address and the size of the first struct it may point to."""
        signature, found = self._signature, []
        for number, target in signature.links:
            part, size = signature.parts[number], signature.regions[target].element.size
            links = numbers_in(images[part.region], part.as_pointers())
            found.append((links, self.addresses[target], size))
        return found


def _shapes(signature: Signature, arguments: Sequence[NDArray[Any]]) -> list[tuple[int, ...]]:
    """A region without parts has as many elements as its pointers or its rows imply."""
    regions = signature.regions
    known = {
        part.region: array.shape[: len(regions[part.region].extent)]
        for part, array in zip(signature.parts, arguments, strict=True)
    }
    for n, region in reversed(list(enumerate(regions))):
        if region.holder and n in known and not region.single:
            rank = len(regions[region.holder.region].extent)
            known.setdefault(region.holder.region, known[n][:rank])
    shapes: list[tuple[int, ...]] = []
    for n, region in enumerate(regions):
        outer = shapes[region.holder.region] if region.holder and not region.single else ()
        rest = (1 if size is None else size for size in region.extent[len(outer) :])
        shapes.append(known.get(n, (*outer, *rest)))
    return shapes
