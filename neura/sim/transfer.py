"""The data of one transfer: clipping its box, reading it, and writing it."""

import math
from collections.abc import Hashable, Iterator, Sequence
from types import EllipsisType

import numpy as np

from neura.encoding.descriptors import Descriptor, Dimension, describe
from neura.isa.types import BufferType, byte_size
from neura.sim.faults import IN_BOUNDS, NOT_HELD, out_of_bounds, outside_allocation
from neura.sim.limits import MAX_BYTES
from neura.sim.memory import Array, Memory, Refused
from neura.sim.state import Mark


class Channel:
    """What all the transfers of one statement share.

    `block` is the array's memory and then its shadow. `far` is the like for a home that is a local.
    """

    def __init__(self, inward: bool, local: BufferType, block: Array, far: Array | None) -> None:
        self.inward, self.block, self.far = inward, block, far
        self.address: int = block.ctypes.data
        self.size = byte_size(local.element)
        self.dtype = np.dtype(f"u{self.size}")
        self.shape = [size or 0 for size in local.shape]
        self.strides = [(stride or 0) * self.size for stride in local.strides]
        self.held, self.outside = Mark.HELD.repeated(self.size), Mark.OUTSIDE.repeated(self.size)


class Transfer:
    """A box that is not empty. Its inside is the part that the home buffer's shape has."""

    __slots__ = (
        "_at",
        "_channel",
        "_data",
        "_home",
        "_home_marks",
        "_inside",
        "_marks",
        "_mask",
        "_sizes",
        "_words",
        "bytes",
    )

    def __init__(self, channel: Channel, memory: Memory, words: Sequence[int]) -> None:
        """`words` are the local's address, the home's descriptor, and then the box's starts at
        home, its sizes, and its starts in the local."""
        local, address, extent, first = words[:4]
        rank, size = len(channel.shape), channel.size
        self._channel, self._at = channel, local - channel.address
        self._words = words
        self._sizes = sizes = words[4 + 3 * rank : 4 + 4 * rank]
        if not local or (channel.far is not None and not address):
            raise Refused("the transfer comes before its 'local'", "compile the program again")
        inside, shape, strides = [], [], []
        below = above = 0
        for n, count in enumerate(sizes):
            if not 0 <= (at := words[4 + 4 * rank + n]) <= channel.shape[n] - count:
                raise Refused(
                    f"the transfer has size {count}{f' from index {at}' if at else ''} "
                    f"in dimension {n}, where its local has {channel.shape[n]}",
                    "compile the program again",
                )
            self._at += at * channel.strides[n]
            stride, start = words[4 + rank + n], words[4 + 2 * rank + n]
            low = -start if start < 0 else 0
            length = max(min(count, words[4 + n] - start) - low, 0)
            inside.append(slice(low, low + length))
            shape.append(length)
            strides.append(stride * size if length > 1 else 0)
            first += (start + low) * stride
            if stride < 0:
                below += (length - 1) * stride
            else:
                above += (length - 1) * stride
        if math.prod(sizes) * size > MAX_BYTES:
            raise Refused(f"the transfer has more than {MAX_BYTES:,} bytes", "use smaller tiles")
        self.bytes = math.prod(shape) * size
        self._inside: tuple[slice | EllipsisType, ...] | None = (
            None if shape == sizes else (*inside, ...)
        )
        self._mask: tuple[Array, Array] | None = None
        self._home_marks: Array | None = None
        if not self.bytes:
            self._home: Array = np.empty(shape, channel.dtype)
        elif (far := channel.far) is not None:
            at = address - far.ctypes.data + first * size
            self._home = np.ndarray(shape, channel.dtype, far, at, strides)
            self._home_marks = np.ndarray(shape, channel.dtype, far, at + len(far) // 2, strides)
            self._check_overlap()
        elif first + below >= 0 and first + above < extent:
            block = memory.block(address)
            self._home = np.ndarray(shape, channel.dtype, block, first * size, strides)
        else:
            # A view may reach past its allocation. What it has there is outside too.
            positions = np.full(shape, first, object)
            for n, indices in enumerate(np.indices(shape, object, sparse=True)):
                positions += indices * (strides[n] // size)
            allocated = np.asarray((positions >= 0) & (positions < extent), bool)
            self._mask = allocated, positions[allocated].astype(np.int64)
            self._home = memory.block(address)[: extent * size].view(channel.dtype)

    def _check_overlap(self) -> None:
        """An engine works from the box's start, so it must not write what it has yet to read."""
        channel, words, rank = self._channel, self._words, len(self._sizes)
        if not np.shares_memory(self._home, self._local()[self._inside or ...]):
            return
        strides = [stride * channel.size for stride in words[4 + rank : 4 + 2 * rank]]
        starts = zip(words[4 + 2 * rank :], words[4 + 4 * rank :])
        moves_down = all(home >= at if channel.inward else at >= home for home, at in starts)
        if not (words[0] == words[1] and strides == channel.strides and moves_down):
            raise Refused(
                "the transfer's source and target overlap",
                "keep them apart, or move the box toward the start of one local",
            )

    @property
    def overhang(self) -> Hashable | None:
        """If a part of the box is outside, a key for the bytes of the local that the box covers."""
        if self._inside or self._mask:
            return self._channel, self._at, *self._sizes
        return None

    def descriptors(self) -> Iterator[Descriptor]:
        """What the driver gives the engine for the inside of the box."""
        channel, rank, size = self._channel, len(self._sizes), self._channel.size
        (extent, home), local, box = self._words[2:4], self._at, []
        for n, inside in enumerate((self._inside or [slice(0, n) for n in self._sizes])[:rank]):
            assert isinstance(inside, slice)
            stride, start = self._words[4 + rank + n], self._words[4 + 2 * rank + n]
            home += (start + inside.start) * stride
            local += inside.start * channel.strides[n]
            box.append(Dimension(inside.stop - inside.start, stride * size, channel.strides[n]))
        if all(dimension.trips for dimension in box):
            base = 0 if channel.far is None else self._words[1] - channel.far.ctypes.data
            yield from describe(base + home * size, local, size, box, base + extent * size)

    def cause_at(self, address: int) -> str | None:
        """Why the local's element at `address` is outside; None if it is not in the box."""
        channel = self._channel
        rest, at = address - channel.address - self._at, [0] * len(self._sizes)
        for n in sorted(range(len(at)), key=lambda n: -channel.strides[n]):
            if channel.strides[n]:
                at[n] = min(max(rest // channel.strides[n], 0), self._sizes[n] - 1)
                rest -= at[n] * channel.strides[n]
        return self._cause(at) if 0 <= rest < channel.size else None

    def _cause(self, at: Sequence[int]) -> str:
        """In the home buffer's terms, for an element of the box that is outside."""
        rank, (extent, position) = len(at), self._words[2:4]
        for n, step in enumerate(at):
            size, stride, start = self._words[4 + n :: rank][:3]
            if not 0 <= start + step < size:
                return out_of_bounds(start + step, n, size)
            position += (start + step) * stride
        return outside_allocation(position, extent)

    def _local(self, of_marks: bool = False) -> Array:
        channel = self._channel
        shift = len(channel.block) // 2 if of_marks else 0
        return np.ndarray(
            self._sizes, channel.dtype, channel.block, self._at + shift, channel.strides
        )

    def read(self) -> None:
        if self._channel.inward:
            self._data = self._home[self._mask[1]] if self._mask else self._home.copy()
            self._marks = None if self._home_marks is None else self._home_marks.copy()
            return
        marks = self._local(of_marks=True)
        if self._inside or self._mask or marks.tobytes().count(Mark.HELD) != self.bytes:
            self._check(marks)
        data = self._local()[self._inside or ...]
        self._data = data[self._mask[0]] if self._mask else data.copy()

    def write(self) -> None:
        channel = self._channel
        if not channel.inward:
            self._home[self._mask[1] if self._mask else ...] = self._data
            if self._home_marks is not None:
                self._home_marks.fill(channel.held)
            return
        self._mark(marks := self._local(of_marks=True))
        if self._marks is not None:
            marks[self._inside or ...] = self._marks
        self._local()[self._inside or ...][self._mask[0] if self._mask else ...] = self._data
        del self._data, self._marks  # The transfer may be kept, to explain a fault.

    def _mark(self, marks: Array) -> None:
        if self._inside or self._mask:
            marks.fill(self._channel.outside)
            marks[self._inside or ...][self._mask[0] if self._mask else ...] = self._channel.held
        else:
            marks.fill(self._channel.held)

    def _check(self, marks: Array) -> None:
        wanted = np.empty_like(marks)
        self._mark(wanted)
        if wanted.tobytes() == marks.tobytes():
            return
        at = tuple(np.argwhere(marks != wanted)[0].tolist())
        if wanted[at] == self._channel.outside:
            raise Refused(self._cause(at), IN_BOUNDS)
        element = f"element [{', '.join(map(str, at))}] of the transfer"
        raise Refused(f"{element} was never transferred or written", NOT_HELD)
