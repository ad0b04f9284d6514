"""From an offset in bytes to a member and its subscripts.

The subscripts always add up to the offset. So if each is in bounds they name the right element,
and otherwise the access faults. They are chosen by the offset's range where that is known, and by
the pointer's fences where it is not, so that valid C never faults.
"""

import math
from dataclasses import dataclass
from functools import reduce

from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import Form
from neura.frontend.raising.values import Target
from neura.isa.layout import BYTE, Array, Member, Number, Struct


@dataclass(frozen=True)
class Place:
    """One scalar of an object, and how many bytes into it an offset lies."""

    leaf: int | None
    """The offset of the leaf in the object's element, or None for padding."""
    type: Number
    subscripts: list[Form]
    byte: Form

    @property
    def room(self) -> int:
        """How many bytes from here on surely lie in this scalar."""
        if self.byte.value is not None:
            return self.type.size - self.byte.value
        return math.gcd(self.type.size, self.byte.unit, self.byte.constant)


def strides(d: Drafter, sizes: list[Form | None], element_size: int) -> list[Form]:
    """In bytes, of each dimension. The sizes are multiplied in the order that Clang uses."""
    inner = [size for size in sizes[1:] if size]
    return [reduce(d.product, inner[n:], Form(1)) * element_size for n in range(len(sizes))]


def locate(d: Drafter, target: Target) -> Place | None:
    """None if the offset cannot be taken apart.

    An object without dimensions gets a first subscript all the same, which should be 0.
    """
    object, search = target.object, _Search(d, target)
    layout, leaf = object.element, 0
    steps = strides(d, object.sizes or [None], layout.size)
    if Form() in steps:  # Its rows are empty.
        return None
    for stride in steps:
        if not search.index(stride, is_last=stride is steps[-1] and isinstance(layout, Number)):
            return None
    while not isinstance(layout, Number):
        if isinstance(layout, Array):
            layout = layout.element
            if not search.index(Form(layout.size), is_last=isinstance(layout, Number)):
                return None
        elif member := search.member(layout):
            layout, leaf = member.type, leaf + member.offset
        else:
            is_padding = search.rest.value is not None
            return Place(None, BYTE, search.subscripts, Form()) if is_padding else None
    return Place(leaf, layout, search.subscripts, search.rest)


class _Search:
    """A descent through an object's layout, from its outermost dimension to a scalar."""

    def __init__(self, d: Drafter, target: Target) -> None:
        self.d, self.offset, self.fences = d, target.offset, list(target.fences)
        self.passed = Form()
        """The offset of the part that the descent has reached."""
        self.subscripts: list[Form] = []

    @property
    def rest(self) -> Form:
        return self.offset - self.passed

    def _extent(self) -> tuple[Form, Form]:
        """The start and the size of the largest piece that is known to hold the offset."""
        if self.fences:
            return self.fences[0].start - self.passed, self.fences[0].size
        return self.rest, Form(1)

    def index(self, stride: Form, is_last: bool) -> bool:
        """Goes into one element of an array. Among scalars that can be done by division."""
        while True:
            start, size = self._extent()
            index, inside = self._divided(start, stride)
            if inside.low >= 0 and (stride - inside - size).low >= 0:
                break
            if self.fences:
                self.fences.pop(0)
            elif is_last:
                index = self.d.quotient(start, stride)
                inside = start - index * stride.constant
                break
            else:
                return False
        self.subscripts.append(index)
        self.passed += start - inside
        return True

    def _divided(self, offset: Form, stride: Form) -> tuple[Form, Form]:
        """How many strides the offset plainly has, and what is left."""
        if (size := stride.value) is None:
            return self._divided_by_sum(offset, stride)
        whole = offset.only(lambda _, factor: factor % size == 0)
        if isinstance(low := (offset - whole).low, int):
            whole += low // size * size
        return whole // size, offset - whole

    def _divided_by_sum(self, offset: Form, stride: Form) -> tuple[Form, Form]:
        index = Form()
        for atom, factor in offset.terms:
            factors = self.d.factors.get(atom, ())
            for rows, length in zip(factors, reversed(factors)):
                if times := _ratio(length * factor, stride):
                    index, offset = index + rows * times, offset - Form.atom(atom) * factor
                    break
        times = _ratio(offset, stride)
        return index + times, offset - stride * times

    def member(self, struct: Struct) -> Member | None:
        while True:
            start, size = self._extent()
            low, high = start.low, (start + size).high
            for member in struct.storage:
                if member.offset <= low and high <= member.end:
                    self.passed += member.offset
                    return member
            if not self.fences:
                return None
            self.fences.pop(0)


def _ratio(form: Form, stride: Form) -> int:
    """The whole number of strides that `form` is, or else 0."""
    atom, factor = stride.terms[0]
    times = dict(form.terms).get(atom, 0) // factor
    return times if stride * times == form else 0
