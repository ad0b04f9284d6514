"""How the parameters of a C function become the arguments of its host program.

A memref holds numbers of one type, so an array of structs is passed as one memref for each member,
and what a pointer member points to as one more.
"""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from neura.isa.layout import Array, Layout, Member, Number, Struct, leaves

SIGNATURE_ATTRIBUTE = "neura.signature"
"""On a `func.func`: the text of its signature, unless that is plain."""


@dataclass(frozen=True)
class Part:
    """The numbers of one region that one memref holds, or one set of pointers in a region.

    Its shape is the region's, then the counts of `dimensions`, whose strides are in bytes.
    """

    region: int
    offset: int
    dimensions: tuple[tuple[int, int], ...]
    element: str

    def as_pointers(self) -> "Part":
        """The pointers that a part of links stands for."""
        return replace(self, element="ptr")


@dataclass(frozen=True)
class Region:
    """A piece of the caller's memory: a parameter, what a pointer in one points to, or a result."""

    name: str
    """As in an input file: `arg0`, `arg0.weights` or `result0`."""
    element: Layout
    shape: tuple[int | None, ...]
    passed: Literal["value", "pointer", "result"] = "pointer"
    single: bool = False
    """Whether the program uses only its first element, so that its parts lack its shape."""
    guessed: bool = False
    """Whether its layout was inferred from the accesses, for want of a declared type."""
    holder: Part | None = None
    """The pointers to it. If there are several, each points to one row."""

    @property
    def key(self) -> str:
        """Its name to the caller, who gives the rows of a `float **` in the pointers' place."""
        return self.name.replace(".*", "")

    @property
    def extent(self) -> tuple[int | None, ...]:
        """The shape that its parts start with."""
        return () if self.single else self.shape


@dataclass(frozen=True)
class Signature:
    """The regions of a function, and the part of one that each argument of the host program is."""

    regions: tuple[Region, ...]
    parts: tuple[Part, ...]
    links: tuple[tuple[int, int], ...] = ()
    """The parts that are pointers to a region's own structs, each with that region.

    The caller gives those as indices, with -1 for NULL.
    """

    @property
    def is_plain(self) -> bool:
        """Whether each parameter is just one argument, so that no signature need be kept."""
        return all(
            isinstance(region.element, Number) and region.element.type != "ptr"
            for region in self.regions
        ) and not any(region.guessed for region in self.regions)

    @property
    def parameters(self) -> list[Region]:
        return [x for x in self.regions if x.holder is None and x.passed != "result"]

    def shape_of(self, part: Part) -> tuple[int | None, ...]:
        return (*self.regions[part.region].extent, *(count for count, _ in part.dimensions))

    def name_of(self, part: Part) -> str:
        """As in `arg0.x`: its region, and its member if it lies in only one."""
        region = self.regions[part.region]
        for leaf in leaves(region.element):
            if (leaf.offset, leaf.dimensions) == (part.offset, part.dimensions):
                return ".".join(filter(None, (region.key, *leaf.names)))
        return region.key

    def text(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @staticmethod
    def parse(text: str) -> "Signature":
        """The inverse of `text`. Other text raises ValueError, KeyError or TypeError."""
        top = json.loads(text)
        regions, parts = tuple(map(_region, top["regions"])), tuple(map(_part, top["parts"]))
        return Signature(regions, parts, tuple(map(_pair, top["links"])))


def _pair(items: Any) -> tuple[int, int]:
    first, second = items
    return int(first), int(second)


def _part(fields: Any) -> Part:
    return Part(**fields | {"dimensions": tuple(map(_pair, fields["dimensions"]))})


def _region(fields: Any) -> Region:
    holder = fields["holder"] and _part(fields["holder"])
    element, shape = _layout(fields["element"]), tuple(fields["shape"])
    return Region(**fields | {"element": element, "shape": shape, "holder": holder})


def _layout(fields: Any) -> Layout:
    if "count" in fields:
        return Array(_layout(fields["element"]), fields["count"])
    if "members" not in fields:
        return Number(**fields)
    members = (
        Member(x["name"], x["offset"], _layout(x["type"]), x["bits"] and _pair(x["bits"]))
        for x in fields["members"]
    )
    return Struct(**fields | {"members": tuple(members)})
