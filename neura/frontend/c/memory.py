"""Pointers, and the loads and stores through them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count

from neura.errors import Location
from neura.frontend.c.flow import Flow
from neura.frontend.c.graph import DraftBlock, DraftValue, Form, Global, Ref
from neura.frontend.c.model import (
    BOOL,
    FALSE,
    MIXED,
    NULL,
    NULLABLE,
    TRUE,
    VOID,
    Array,
    Buffer,
    Datum,
    Number,
    Pointer,
    PointerTo,
    Scalar,
    Type,
    Variable,
    peeled,
)
from neura.frontend.limits import MAX_BUFFER_BYTES, MAX_RANK
from neura.isa.types import byte_size

_VERSIONS = count(1)
POINTERS_IN_MEMORY = (
    "an array of pointers is not supported",
    "use an array of rows, such as float a[][N] or float (*a)[n]",
)


def start_of(type: Type, buffer: Buffer) -> Pointer:
    return Pointer(type, buffer, (Form(),) * len(buffer.sizes))


class Memory(Flow):
    """The layer of the translator that moves pointers, and loads and stores through them."""

    def __init__(self, where: Location) -> None:
        super().__init__(where)
        self.globals: list[Global] = []
        self.epoch = 0

    def forget_loads(self) -> None:
        self.epoch += 1

    def buffer(self, name: str, type: Array) -> Buffer:
        """An array that nothing defines yet."""
        element, sizes = peeled(type)
        if isinstance(element, PointerTo):
            raise self.error(*POINTERS_IN_MEMORY)
        if not isinstance(element, Number):
            raise self.error(f"'{name}' has elements of type void", "give them their real type")
        shape = tuple(None if size is None else size.value for size in sizes)
        total = reduce(lambda product, size: product * (size or 1), shape, byte_size(element.ir))
        if any(size is not None and size < 0 for size in shape):
            raise self.error(f"'{name}' has a negative size", "correct the size")
        if total > MAX_BUFFER_BYTES or len(shape) > MAX_RANK:
            limits = f"{MAX_BUFFER_BYTES:,} bytes and {MAX_RANK} dimensions"
            raise self.error(f"'{name}' passes the limits of {limits}", "make it smaller")
        return Buffer(name, DraftValue(element.ir, name=name, shape=shape, top=True), sizes)

    def count_of(self, sizes: Sequence[Form | None]) -> Form:
        if any(size is None for size in sizes):
            raise self.error("the size of this array is not known", "state it in the declaration")
        return reduce(self.product, filter(None, sizes), Form(1))

    def size_of(self, type: Type) -> Form:
        element, sizes = peeled(type)
        size = byte_size(element.ir) if isinstance(element, Number) else 1 if element == VOID else 8
        return self.count_of(sizes) * size

    def base_of(self, pointer: Pointer) -> Buffer | Variable:
        if pointer.base is None:
            fix = "point it at an array first"
            if pointer.lost == MIXED:
                fix = "keep each pointer to one array; to swap two, index one array as a[t % 2]"
            elif pointer.lost == NULLABLE:
                fix = "keep an index into the array instead, with -1 for NULL"
            raise self.error(f"this pointer {pointer.lost}", fix)
        return pointer.base

    def moved(self, pointer: Pointer, distance: Form) -> Pointer:
        base, (element, sizes) = self.base_of(pointer), peeled(pointer.target)
        if distance == Form():
            return pointer
        if isinstance(base, Variable):
            raise self.error(f"'{base.name}' is not an array", "declare it as one")
        if element == VOID:
            raise self.error("arithmetic on void * is not supported", "cast it to its real type")
        subscripts, level = list(pointer.subscripts), len(base.sizes) - 1 - len(sizes)
        if level >= 0 and sizes == base.sizes[level + 1 :]:
            subscripts[level] += distance
            return replace(pointer, subscripts=tuple(subscripts))
        subscripts[-1] += self.product(distance, self.count_of(sizes))
        return replace(pointer, subscripts=tuple(subscripts), flat=True)

    def offset(self, pointer: Pointer) -> Form:
        """In elements, from the start of the array."""
        base, total = self.base_of(pointer), Form()
        for n, subscript in enumerate(pointer.subscripts):
            assert isinstance(base, Buffer)
            total += self.product(subscript, self.count_of(base.sizes[n + 1 :]))
        return total

    def _subscripts(self, pointer: Pointer, base: Buffer) -> list[Form]:
        found = list(pointer.subscripts)
        for n in range(len(found) - 1, 0, -1) if pointer.flat else ():
            size = self.count_of(base.sizes[n : n + 1])
            if found[n].low < 0 or (size - found[n]).low <= 0:
                rows = self.quotient(found[n], size)
                found[n - 1] += rows
                found[n] -= self.product(rows, size)
        return found

    def _accessed(self, pointer: Pointer) -> Buffer | Variable:
        base, type = self.base_of(pointer), pointer.target
        if isinstance(base, Variable) and isinstance(base.type, PointerTo):
            same = isinstance(type, PointerTo)
        else:
            held = base.value if isinstance(base, Buffer) else base.type
            ir = held.ir if isinstance(held, Number) else getattr(held, "type", None)
            same = isinstance(type, Number) and type.ir == ir
        if not same:
            cause = f"reaching '{base.name}' through a pointer of another type is not supported"
            raise self.error(cause, "use its own type, and convert the value")
        return base

    def load(self, pointer: Pointer) -> Datum:
        """What the pointer points to. An array gives a pointer to its first element."""
        type = pointer.target
        if isinstance(type, Array):
            return replace(pointer, target=type.element)
        base = self._accessed(pointer)
        if isinstance(base, Variable):
            return self.coerce(self.read(base), type)
        assert isinstance(type, Number)
        self.effects.reads.add(base)
        subscripts = self._subscripts(pointer, base)
        key = (base, base.version, self.epoch, *subscripts)
        if key not in self.known:
            self.known[key] = self.result(self.add("load", [base.value], subscripts), type.ir)
        return Scalar(type, self.known[key])

    def store(self, pointer: Pointer, value: Datum) -> Datum:
        """Gives the value as it was stored."""
        if isinstance(pointer.target, Array):
            raise self.error("an array cannot be assigned to", "assign its elements in a loop")
        base, value = self._accessed(pointer), self.coerce(value, pointer.target)
        if base.constant:
            raise self.error(f"'{base.name}' is const", "remove the const, or write to a copy")
        if isinstance(base, Variable):
            self.write(base, self.coerce(value, base.type))
        else:
            self.effects.writes.add(base)
            base.version = next(_VERSIONS)
            self.add("store", [*self.parts(value), base.value], self._subscripts(pointer, base))
        return value

    def test(self, value: Datum) -> Ref:
        if isinstance(value, Scalar):
            return self.truth(value)
        return FALSE if value.lost == NULL or not self.base_of(value) else TRUE

    def coerce(self, value: Datum, type: Type) -> Datum:
        if type == BOOL:
            return Scalar(BOOL, self.test(value))
        if isinstance(value, Scalar) and isinstance(type, Number):
            return self.convert(value, type)
        if not isinstance(type, PointerTo | Number):
            raise self.error("a value cannot have this type", "use a number or a pointer")
        if isinstance(value, Pointer) and isinstance(type, PointerTo):
            reshaped = peeled(value.target)[1] != peeled(type.target)[1]
            flat = value.flat or (reshaped and value.base is not None)
            return replace(value, target=type.target, flat=flat)
        if isinstance(value, Scalar) and isinstance(type, PointerTo) and value.known == 0:
            return Pointer(type.target, lost=NULL)
        cause = "converting between a pointer and a number is not supported"
        raise self.error(cause, "keep an index into the array instead")

    def counter(self, name: str | None, start: Form, end: Form, step: Form) -> DraftValue:
        affine = start.affine and end.affine and step.value is not None
        low, high = start.low, max(end.high - 1, start.low)
        return DraftValue("index", name=name, affine=affine, counter=True, low=low, high=high)

    def repeat(self, sizes: Sequence[Form], body: Callable[..., object], *indices: Form) -> None:
        """A nest that carries nothing. `body` takes its indices."""
        if not sizes:
            body(*indices)
            return
        bounds = (Form(), sizes[0], Form(1))
        block = DraftBlock([self.counter(None, *bounds)])
        self.forget_loads()
        with self.inside(block, loop=True):
            self.repeat(sizes[1:], body, *indices, Form.of(block.arguments[0]))
        self.add("for", forms=bounds).blocks = [block]
