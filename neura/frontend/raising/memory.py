"""Loads and stores, of any type at any offset of any object."""

from collections.abc import Iterator

from neura.frontend.llvm.ir import Vector
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftValue, Form, Ref
from neura.frontend.raising.heap import Heap
from neura.frontend.raising.integers import arithmetic, from_form, resized
from neura.frontend.raising.kinds import joined, position
from neura.frontend.raising.objects import Objects
from neura.frontend.raising.pointers import follow, moved, possible, shifted
from neura.frontend.raising.subscripts import Place, locate
from neura.frontend.raising.values import (
    NOWHERE,
    NULL,
    Cell,
    Links,
    Object,
    Pointer,
    Rows,
    Table,
    Target,
    Value,
    number,
    pointer,
)
from neura.isa.layout import POINTER, Array, Layout, Number, Struct
from neura.isa.types import FALSE, WIDTH, Constant, is_float


class Restart(Exception):
    """The draft is given up at once, because the next will know more."""


def members(type: Array | Struct) -> list[tuple[int, Layout]]:
    """The offset and the type of each part of an aggregate value."""
    if isinstance(type, Array):
        return [(n * type.element.size, type.element) for n in range(type.count)]
    return [(member.offset, member.type) for member in type.members]


def _stored_bytes(type: Number) -> int:
    return -(-WIDTH[type.type] // 8) if type.type in WIDTH else type.size


class Memory:
    """The accesses of one draft."""

    def __init__(self, d: Drafter, objects: Objects) -> None:
        self.d, self.objects, self.heap = d, objects, Heap(d)
        self.awaited: set[Object] = set()
        """Those that a pointer in a table may reach, but that are allocated further on."""

    def use_as(self, pointer: Pointer, type: Layout) -> None:
        """Gives an object without a declared type the first one by which it is used."""
        for object in (target.object for target in pointer.targets):
            known = object.findings.element
            is_better = known is None or (isinstance(known, Number) and isinstance(type, Struct))
            if object.is_untyped and type.size > 1 and is_better:
                object.findings.element = type.element if isinstance(type, Vector) else type
                raise Restart

    def bits(self, value: Value, type: Number) -> Ref:
        """A scalar as an integer."""
        if type == POINTER:
            return self.objects.address(self.d, pointer(value))
        ref = number(value, type.type)
        return self.d.op("bitcast", f"i{WIDTH[ref.type]}", ref) if is_float(ref.type) else ref

    def from_bits(self, bits: Ref, type: Number) -> Value:
        if type == POINTER:
            return self.objects.at(self.d, bits)
        bits = resized(self.d, bits, f"i{WIDTH[type.type]}")
        return self.d.op("bitcast", type.type, bits) if is_float(type.type) else bits

    def _pieces(self, target: Target, size: int) -> Iterator[tuple[int, int, Place | None]]:
        """Where each run of the bytes lies, with its start and its length."""
        done = 0
        while done < size:
            place = self._place(moved(target, Form(done)) if done else target)
            count = min(size - done, place.room) if place else size
            yield done, count, place
            done += count

    def _place(self, target: Target) -> Place | None:
        """None if the object must be arranged in another way, or is not there yet."""
        object = target.object
        if object.holders is None:
            self.awaited.add(object)
            return None
        if object.block and not object.block.is_open:
            self.objects.learn(object, "outlives_block")
            return None
        place = locate(self.d, target)
        if place is None:
            # A trial knows less than the real pass will, and plain numbers teach it nothing.
            holds_numbers = isinstance(object.element, Number) and object.element != POINTER
            if not (self.d.is_trial and holds_numbers):
                self.objects.learn(object, "is_flat")
        elif not object.sizes and place.subscripts.pop(0) != Form():
            self.objects.learn(object, "is_array")
            return None
        return place

    def _is_absent(self, object: Object) -> bool:
        return object.holders is None and not self.d.is_trial

    # Loads

    def load(self, source: Pointer, type: Layout) -> Value:
        if not isinstance(type, Number):
            parts = members(type)
            return tuple(self.load(shifted(source, Form(at)), part) for at, part in parts)
        return follow(self.d, source, lambda target: self._load(target, type))

    def _load(self, target: Target, type: Number) -> Value:
        d, object = self.d, target.object
        if object.refusal:
            return Pointer.to(object) if type == POINTER else d.unknown(type.type, object.refusal)
        is_guessed = object.is_argument and object.is_untyped
        if type == POINTER and is_guessed and object.findings.element != POINTER:
            cause = f"'{object.name}' holds pointers, and its type is not known"
            raise d.error(cause, "declare it with its type, and compile LLVM IR with -g")
        size = _stored_bytes(type)
        total: Ref = Constant(f"i{8 * size}", 0)
        for done, count, place in self._pieces(target, size):
            if place is None:
                return None if type == POINTER or self._is_absent(object) else d.unknown(type.type)
            value = self._read(target, place, done)
            if place.type.type == type.type and place.byte == Form() and not done:
                return value
            bits = self.bits(value, place.type)
            bits = arithmetic(d, "lshr", bits, from_form(d, place.byte * 8, bits.type))
            bits = resized(d, resized(d, bits, f"i{8 * count}"), total.type)
            bits = arithmetic(d, "shl", bits, Constant(total.type, 8 * done))
            total = arithmetic(d, "or", total, bits)
        return self.from_bits(total, type)

    def _read(self, target: Target, place: Place, done: int) -> Value:
        d, object = self.d, target.object
        if object.constant and (at := (target.offset + done - place.byte).value) is not None:
            bounds = zip(place.subscripts, filter(None, object.sizes))
            if all(0 <= subscript.constant < size.high for subscript, size in bounds):
                return object.constant(at, place.type)
        assert object.holders is not None
        match None if place.leaf is None else object.holders[place.leaf]:
            case Cell() as cell:
                return cell.among(d.cells)
            case DraftValue() as memref:
                return d.load(memref, place.subscripts)
            case Table() as table:
                return self._look_up(table, place.subscripts)
            case Links(indices, linked):
                self.objects.learn(linked, "is_array")
                index = d.load(indices, place.subscripts)
                is_null = d.op("icmp_slt", "i1", index, Constant(index.type, 0))
                there = Target(linked, Form.of(index) * linked.element.size, (), d.negated(is_null))
                return Pointer((there, Target(NOWHERE, when=is_null)))
            case Rows(row):
                return row(place.subscripts)
        return None

    def _look_up(self, table: Table, subscripts: list[Form]) -> Pointer:
        d, table.is_used = self.d, True
        if not table.kinds:
            return NULL
        tag, index = d.load(table.tags, subscripts), Form.of(d.load(table.indices, subscripts))

        def has_tag(n: int) -> Ref:
            return d.op("icmp_eq", "i1", tag, Constant(tag.type, n))

        targets = [
            Target(kind.object, kind.base + index * kind.unit, (), has_tag(n))
            for n, kind in enumerate(table.kinds, 1)
        ]
        return Pointer((*targets, Target(NOWHERE, when=has_tag(0))))

    # Stores

    def store(self, destination: Pointer, value: Value, type: Layout) -> None:
        if isinstance(type, Number):
            follow(self.d, destination, lambda target: self._store(target, value, type))
            return
        for n, (at, part) in enumerate(members(type)):
            given = value[n] if isinstance(value, tuple) else None
            self.store(shifted(destination, Form(at)), given, part)

    def _store(self, target: Target, value: Value, type: Number) -> None:
        d, object = self.d, target.object
        if object.refusal:
            raise object.refusal
        if object.constant:
            d.check(FALSE, f"'{object.name}' is written to, and it is constant")
            return
        for done, count, place in self._pieces(target, _stored_bytes(type)):
            if place is None:
                if d.is_trial and isinstance(memref := (object.holders or {}).get(0), DraftValue):
                    d.store(d.unknown(memref.type), memref, [])
            elif place.type.type == type.type and place.byte == Form() and not done:
                self._write(object, place, value)
            elif place.leaf is not None:
                bits = self.bits(value, type)
                bits = arithmetic(d, "lshr", bits, Constant(bits.type, 8 * done))
                bits = resized(d, bits, f"i{8 * count}")
                if count < place.type.size:
                    old = self.bits(self._read(target, place, done), place.type)
                    bits = self._spliced(old, bits, place.byte)
                written = len(d.block.nodes)
                self._write(object, place, self.from_bits(bits, place.type))
                for node in d.block.nodes[written:]:
                    node.is_partial = node.kind == "store" and count < place.type.size

    def _spliced(self, old: Ref, part: Ref, byte: Form) -> Ref:
        d, type = self.d, old.type
        shift = from_form(d, byte * 8, type)
        mask = d.op("shl", type, Constant(type, (1 << WIDTH[part.type]) - 1), shift)
        kept = d.op("and", type, old, d.op("xor", type, mask, Constant.of(type, -1)))
        return d.op("or", type, kept, d.op("shl", type, resized(d, part, type), shift))

    def _write(self, object: Object, place: Place, value: Value) -> None:
        d = self.d
        assert object.holders is not None and place.leaf is not None
        match object.holders[place.leaf]:
            case Cell() as cell:
                d.cells[cell] = value
            case DraftValue() as memref:
                d.store(number(value, memref.type), memref, place.subscripts)
            case Table() as table:
                self._enter(table, place.subscripts, pointer(value))
            case Links() as links:
                self._link(links, place.subscripts, pointer(value))
            case Rows(_, point):
                point(place.subscripts, pointer(value))

    def admit(self, table: Table, value: Pointer) -> None:
        """Makes the table able to hold the pointer."""
        targets = tuple(x for x in value.targets if (x.object, x.offset) != (NOWHERE, Form()))
        kinds = joined(table.kinds, Pointer(targets))
        self.objects.is_stale |= table.is_used and kinds != table.kinds
        table.kinds[:] = kinds
        for target in targets:
            if target.object.loops:
                self.objects.learn(target.object, "outlives_iteration")

    def _enter(self, table: Table, subscripts: list[Form], value: Pointer) -> None:
        d, targets = self.d, possible(self.d, value)
        self.admit(table, Pointer(tuple(targets)))
        tag: Ref = Constant(table.tags.type, 0)
        index: Ref | None = None
        for target in targets:
            if (target.object, target.offset) != (NOWHERE, Form()):
                table.is_used = True
                n, at = position(table.kinds, target)
                tag = d.select(target.when, Constant(tag.type, n + 1), tag)
                here = from_form(d, at, table.indices.type)
                index = d.select(target.when, here, index) if index else here
        d.store(tag, table.tags, subscripts)
        d.store(number(index, table.indices.type), table.indices, subscripts)

    def _link(self, links: Links, subscripts: list[Form], value: Pointer) -> None:
        d, size = self.d, links.object.element.size
        index: Ref = Constant.of(links.indices.type, -1)
        for target in possible(d, value):
            if target.object is links.object and target.offset.is_multiple_of(size):
                here = from_form(d, target.offset // size, index.type)
                index = d.select(target.when, here, index)
            elif target.object is not NOWHERE:
                cause = (
                    f"a link of '{links.object.name}' may come to point to '{target.object.name}'"
                )
                raise d.error(cause, "link only the structs of one argument to one another")
        d.store(index, links.indices, subscripts)
