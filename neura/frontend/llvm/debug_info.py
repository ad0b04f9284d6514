"""What a module's debug information says of the source: places, names and declared types."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from neura.errors import Location
from neura.frontend.llvm.syntax import unescaped
from neura.isa.layout import POINTER, Array, Layout, Member, Number, Struct

_NODE = re.compile(r"^(!\d+) = (?:distinct )?(.*)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")


@dataclass(frozen=True)
class Declared:
    """A variable or a parameter of the source. `type` is a node of the debug information."""

    name: str
    type: str | None
    where: Location | None


class DebugInfo:
    """The metadata of a module. A node is named as in the text, such as `!12`.

    Files for which `is_system` holds give no places, so that their code is blamed on its caller.
    """

    def __init__(self, text: str, is_system: Callable[[str], bool]) -> None:
        self._nodes = dict[str, str](_NODE.findall(text))
        self._is_system = is_system
        self.fields, self.place = cache(self._fields), cache(self._place)
        self.layout = cache(self._layout)

    def _fields(self, node: str | None) -> dict[str, str]:
        return dict(_FIELD.findall(self._nodes.get(node or "", "")))

    def items(self, node: str | None) -> list[str]:
        """The entries of a list such as `!{!1, null, !"text"}`."""
        return re.findall(r'!\d+|null|!"[^"]*"', self._nodes.get(node or "", "")[2:])

    def text(self, node: str | None, key: str = "name") -> str:
        return os.fsdecode(unescaped(self.fields(node).get(key, '""')[1:-1]))

    def _place(self, node: str | None) -> Location | None:
        fields = self.fields(node)
        file = fields.get("file") or self.fields(fields.get("scope")).get("file")
        name, line = self.text(file, "filename"), int(fields.get("line", 0))
        if not line or self._is_system(name):
            return self.place(fields["inlinedAt"]) if "inlinedAt" in fields else None
        return Location(plain_path(name), line, int(fields.get("column", 1)))

    def loop_start(self, node: str) -> Location | None:
        """Where the loop with that `!llvm.loop` begins."""
        return next(filter(None, map(self.place, self.items(node))), None)

    def variable(self, node: str | None) -> Declared:
        node = self.fields(node).get("var", node)
        return Declared(self.text(node), self.fields(node).get("type"), self.place(node))

    def qualified_name(self, node: str | None) -> str:
        """Of a function, with its namespaces and classes."""
        names = []
        while node:
            names.append(self.text(node))
            node = self.fields(node).get("scope")
        return "::".join(filter(None, reversed(names)))

    def types_of(self, function: str | None) -> list[str | None] | None:
        """A function's result and then its parameters, if they are described. None is `void`."""
        types = self.items(self.fields(self.fields(function).get("type")).get("types"))
        if len(types) > 1 and types[-1] == "null":  # It is variadic.
            types.pop()
        return [None if type == "null" else type for type in types] or None

    def parameters(self, function: str | None, count: int) -> list[str | None]:
        """The variable of each of a function's parameters. An optimising Clang keeps them all."""
        kept = self.items(self.fields(function).get("retainedNodes"))
        numbered = {self.fields(node).get("arg"): node for node in kept}
        return [numbered.get(str(n + 1)) for n in range(count)]

    def _unqualified(self, type: str | None) -> str | None:
        """The type under typedefs, qualifiers and enumerations."""
        kept = (None, "DW_TAG_array_type", *_POINTERS, *_RECORDS)
        while (fields := self.fields(type)).get("tag") not in kept and "encoding" not in fields:
            if fields["tag"] == "DW_TAG_ptr_to_member_type" or fields.get("baseType") is None:
                return type if "size" in fields else None
            type = fields["baseType"]
        return type if fields else None

    def pointee(self, type: str | None) -> str | None:
        return self._unqualified(self.fields(self._unqualified(type)).get("baseType"))

    def is_reference(self, type: str | None) -> bool:
        return self.fields(self._unqualified(type)).get("tag") in _POINTERS[1:]

    def is_passed_by_reference(self, type: str | None) -> bool:
        """Whether C++ passes a value of this class as a pointer to it."""
        return "TypePassByReference" in self.fields(self._unqualified(type)).get("flags", "")

    def peeled(self, type: str | None) -> tuple[str | None, list[int | None]]:
        """What is left under an array's dimensions, and their counts where those are constant."""
        counts: list[int | None] = []
        while (fields := self.fields(type := self._unqualified(type))).get(
            "tag"
        ) == "DW_TAG_array_type":
            written = (self.fields(x).get("count", "") for x in self.items(fields.get("elements")))
            counts += [int(count) if count.isdigit() else None for count in written]
            type = fields["baseType"]
        return type, counts

    def _layout(self, type: str | None) -> Layout | None:
        """None for `void`, a function, and a struct that is only declared."""
        type, counts = self.peeled(type)
        fields = self.fields(type)
        layout: Layout | None = None
        if fields.get("tag") in _POINTERS:
            layout = POINTER
        elif fields.get("tag") in _RECORDS:
            layout = self._struct(fields)
        elif "size" in fields:
            layout = _number(
                fields.get("encoding", ""), int(fields["size"]), fields.get("name", "")
            )
        for count in reversed(counts):
            layout = layout and Array(layout, count or 0)
        return layout

    def _members(self, fields: dict[str, str]) -> list[tuple[str, str, int]]:
        """Each member's node, name and first bit. A base class has no name."""
        found = []
        for node in self.items(fields.get("elements")):
            member = self.fields(node)
            is_data = member.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance")
            if is_data and not re.search("StaticMember|Virtual", member.get("flags", "")):
                found.append((node, self.text(node), int(member.get("offset", 0))))
        return found

    def _struct(self, fields: dict[str, str]) -> Struct | None:
        if "FwdDecl" in fields.get("flags", ""):
            return None
        members = []
        for node, name, bit in self._members(fields):
            member = self.fields(node)
            if (type := self.layout(member["baseType"])) is None:
                return None
            is_bit_field = "BitField" in member.get("flags", "")
            bits = (bit % 8, int(member.get("size", 0))) if is_bit_field else None
            if not name and isinstance(type, Struct) and not type.union:
                # The members of a base class or an anonymous struct are used as the outer one's.
                members += [replace(x, offset=x.offset + bit // 8) for x in type.members]
            else:
                members.append(Member(name, bit // 8, type, bits))
        size, union = int(fields.get("size", 0)) // 8, fields["tag"] == "DW_TAG_union_type"
        return Struct(tuple(members), size, union=union)

    def pointee_at(self, type: str | None, offset: int) -> str | None:
        """What the pointer that lies `offset` bytes into `type` points to."""
        type = self.peeled(type)[0]
        fields = self.fields(type)
        if fields.get("tag") in _POINTERS:
            return self.pointee(type)
        for node, _, bit in reversed(self._members(fields)):
            member = self.fields(node)["baseType"]
            if bit // 8 <= offset < bit // 8 + (self.layout(member) or POINTER).size:
                return self.pointee_at(member, offset - bit // 8)
        return None

    def is_function(self, type: str | None) -> bool:
        return "types" in self.fields(type)


def plain_path(name: str) -> str:
    """A file as Clang names it, fit for a message. A path need not be UTF-8."""
    return re.sub(r"^(\./)+", "", name).encode(errors="backslashreplace").decode()


def _number(encoding: str, bits: int, name: str) -> Layout:
    if encoding == "DW_ATE_complex_float":
        return Array(Number(f"f{bits // 2}"), 2)
    if encoding == "DW_ATE_float":
        return Number("x86_fp80" if bits == 128 else "bf16" if "bf16" in name else f"f{bits}")
    if encoding == "DW_ATE_boolean":
        return Number("i1", signed=False)
    return Number(f"i{bits}", signed="unsigned" not in encoding and "UTF" not in encoding)
