"""The objects of a program, and their addresses for when a pointer is made a number."""

from collections.abc import Hashable

from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import Form, Ref
from neura.frontend.raising.integers import arithmetic, from_form, resized, value_of
from neura.frontend.raising.pointers import possible
from neura.frontend.raising.values import NOWHERE, Object, Pointer, Target, number
from neura.isa.types import Constant

_OFFSET_BITS = 40
"""An address is an object's number above so many bits of offset."""


class Objects:
    """Every object that a draft of one function has met.

    A draft assumes the best of each object. One that learns better is stale, and is made again.
    """

    def __init__(self) -> None:
        self._by_key: dict[Hashable, Object] = {}
        self._exposed: dict[int, Object] = {}
        self.begin_draft()

    def begin_draft(self) -> None:
        self.is_stale = self._has_decoded = False
        self._pointers: dict[Ref, Pointer] = {}
        for object in self._by_key.values():
            object.holders = None

    def get(self, key: Hashable, name: str) -> Object:
        if key not in self._by_key:
            self._by_key[key] = Object(name, len(self._by_key) + 1)
        return self._by_key[key]

    def learn(self, object: Object, finding: str) -> None:
        """Sets one of the flags among the object's findings."""
        self.is_stale |= not getattr(object.findings, finding)
        setattr(object.findings, finding, True)

    def address(self, d: Drafter, pointer: Pointer) -> Ref:
        found = None
        for target in possible(d, pointer):
            object = target.object
            if object is not NOWHERE and object.number not in self._exposed:
                self._exposed[object.number] = object
                self.is_stale |= self._has_decoded
            address = from_form(d, target.offset + (object.number << _OFFSET_BITS), "i64")
            found = d.select(target.when, address, found) if found else address
        found = number(found, "i64")
        if len(pointer.targets) > 1 and not isinstance(found, Constant):
            self._pointers[found] = pointer
        return found

    def spans_objects(self, difference: Form) -> bool:
        """Whether it is plainly that of the addresses of two objects."""
        apart = abs(difference.constant + (1 << _OFFSET_BITS - 1) >> _OFFSET_BITS)
        return apart > 0 and any(number + apart in self._exposed for number in self._exposed)

    def at(self, d: Drafter, address: Ref) -> Pointer:
        """A number made a pointer. It can point to any object whose address has been taken."""
        address, half = resized(d, address, "i64"), 1 << _OFFSET_BITS - 1
        if address in self._pointers:
            return self._pointers[address]
        form = value_of(d, address)
        likely = self._exposed.get(form.constant + half >> _OFFSET_BITS, NOWHERE)
        offset = form - (likely.number << _OFFSET_BITS)
        if likely is not NOWHERE or form.value is not None:
            return Pointer.to(likely, offset)
        self._has_decoded = True
        for object in self._exposed.values():
            if object.loops:  # The number may be from an earlier iteration.
                self.learn(object, "outlives_iteration")
        middle = arithmetic(d, "add", address, Constant("i64", half))
        which = arithmetic(d, "lshr", middle, Constant("i64", _OFFSET_BITS))
        targets = [
            Target(
                x, form - (n << _OFFSET_BITS), (), d.op("icmp_eq", "i1", which, Constant("i64", n))
            )
            for n, x in self._exposed.items()
        ]
        rest = d.negated(d.either(*(target.when for target in targets)))
        return Pointer((*targets, Target(NOWHERE, form, (), rest)))
