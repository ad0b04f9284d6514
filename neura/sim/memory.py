"""The allocations of one run, and NumPy arrays as buffers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neura.isa.types import BufferType, byte_size, is_float
from neura.sim.limits import MAX_BYTES

Array = NDArray[Any]


class Refused(Exception):
    """An allocation or a transfer that cannot be made, with the cause and a way out."""


def dtype_of(type: str) -> np.dtype[Any]:
    if type == "i1":
        return np.dtype(np.bool_)
    if type == "bf16":
        import ml_dtypes  # Other programs start sooner without it.

        bfloat: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat
    return np.dtype(f"{'f' if is_float(type) else 'i'}{byte_size(type)}")


def dtype_name(type: str) -> str:
    """As a program would spell it."""
    return f"{'ml_dtypes' if type == 'bf16' else 'numpy'}.{dtype_of(type)}"


def is_bfloat(dtype: np.dtype[Any]) -> bool:
    """An .npy file has no name for bfloat16, and gives it back as two plain bytes."""
    return dtype.name in ("bfloat16", "void16") and dtype.names is None


class Memory:
    """The heap of one run.

    Freed allocations are kept for reuse, so no stale descriptor points outside of it.
    """

    def __init__(self, pool_size: int = 0) -> None:
        self._blocks: dict[int, Array] = {}
        self._live: set[int] = set()
        self._spare: dict[int, list[int]] = defaultdict(list)
        self._bytes = 0
        self._pool = self.allocate(pool_size) if pool_size else 0

    def allocate(self, size: int) -> int:
        """The address of `size` bytes of zeros."""
        # Sizes are rounded up by at most an eighth, so that similar requests reuse a block.
        shift = max(size.bit_length() - 4, 0)
        rounded = max(-(-size >> shift) << shift, 64)
        if self._spare[rounded]:
            address = self._spare[rounded].pop()
            self._blocks[address].fill(0)
        else:
            if self._bytes + size > MAX_BYTES:
                raise Refused(
                    f"{size:,} more bytes would pass the limit of {MAX_BYTES:,} for all buffers",
                    "use smaller buffers, or free those that a loop hands on",
                )
            self._bytes += rounded
            block = np.zeros(rounded, np.uint8)
            address = block.ctypes.data
            self._blocks[address] = block
        self._live.add(address)
        return address

    def pooled(self, place: range) -> int:
        """The address of those bytes of the pool, which become zeros."""
        block = self._blocks[self._pool + place.start] = self._blocks[self._pool][place.start :]
        block[: len(place)] = 0
        return self._pool + place.start

    def free(self, address: int) -> None:
        if address in self._live:
            self._live.remove(address)
            self._spare[len(self._blocks[address])].append(address)

    def release(self) -> None:
        """Frees everything now. A run is in a cycle of references, so it would linger."""
        self._blocks.clear()

    def block(self, address: int) -> Array:
        """The bytes from `address` to the end of the allocation that it is in."""
        if address in self._blocks:
            return self._blocks[address]
        start = max(start for start in self._blocks if start < address)
        return self._blocks[start][address - start :]

    def fill(self, address: int, data: bytes) -> None:
        block = self._blocks[address]
        block[: len(data)] = np.frombuffer(data, np.uint8)[: len(block)]

    def place(self, type: BufferType, array: Array) -> list[int]:
        """Copies `array` into a new buffer of that layout, and returns its descriptor."""
        strides = list(type.strides)
        for dimension in reversed(range(type.rank)):
            if strides[dimension] is None:
                # Beyond all that the known strides span, so that no two elements meet.
                spans = (abs(s or 0) * max(n - 1, 0) for s, n in zip(strides, array.shape))
                strides[dimension] = 1 + sum(spans)
        reach = [(stride or 0) * max(size - 1, 0) for stride, size in zip(strides, array.shape)]
        offset = -sum(min(r, 0) for r in reach) if type.offset is None else type.offset
        extent = offset + 1 + sum(max(r, 0) for r in reach) if array.size else 0
        address = self.allocate(max(extent, 0) * array.itemsize)
        descriptor = [address, extent, offset, *array.shape, *(stride or 0 for stride in strides)]
        view = self.view(type, descriptor)
        view[...] = array
        if (
            type != BufferType.row_major(type.element, type.shape)
            and view.tobytes() != array.tobytes()
        ):
            raise Refused(
                f"elements that a {type} keeps in one place have different values",
                "pass an array in which they are equal",
            )
        return descriptor

    def view(self, type: BufferType, descriptor: Sequence[int]) -> Array:
        address, extent, offset, *rest = map(int, descriptor)
        dtype = dtype_of(type.element)
        shape, strides = rest[: type.rank], [dtype.itemsize * s for s in rest[type.rank :]]
        try:
            if 0 in shape:
                return np.empty(shape, dtype)
            block = self.block(address)[: extent * dtype.itemsize]
            view = np.ndarray(shape, dtype, block.data, offset * dtype.itemsize, strides)
        except (ValueError, TypeError, KeyError, OverflowError):
            raise Refused(
                f"a {type} reaches outside of its allocation", "check its offset, sizes and strides"
            ) from None
        if view.nbytes > MAX_BYTES:
            raise Refused(f"a {type} holds more than {MAX_BYTES:,} bytes", "use smaller buffers")
        return view
