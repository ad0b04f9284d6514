"""Writing an architecture as a short spec that leaves nothing to a default."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace

from neura.arch.fused import spell
from neura.arch.model import Architecture, Coord, Scratchpad
from neura.arch.schema import (
    ARRAY_LIMITS,
    COST_FIELDS,
    FORMAT_VERSION,
    LINK_CGRA,
    LINK_POSITION,
    SCRATCHPAD_FIELDS,
    SYSTEM_FIELDS,
    TILE_CGRA,
    TILE_LIMITS,
    TILE_POSITION,
)
from neura.arch.topology import TOPOLOGIES, base_links, positions
from neura.arch.transfers import position
from neura.arch.units import UNITS, fused_latencies

_Ends = tuple[Coord, Coord]
_Keys = dict[str, object]


def dump_architecture(arch: Architecture) -> str:
    """A spec that reads back equal, with no warning. Equal architectures give the same text.

    The defaults, and the overrides that name no CGRA, describe the commonest array.
    """
    counts = Counter(arch.arrays)
    usual = counts.most_common(1)[0][0]
    if not all(array.scratchpad for array in counts):
        usual = replace(usual, scratchpad=None)
    common = _Description(usual, None)
    own = {array: _Description(array, common) for array in counts if array != usual}
    arrays: list[_Keys] = []
    tiles = [dict(zip(TILE_POSITION, at)) | keys for at, keys in common.tiles.items()]
    links = [dict(zip(LINK_POSITION, a + b)) | keys for (a, b), keys in common.links.items()]
    for number, array in enumerate(arch.arrays):
        if description := own.get(array):
            at = position(arch, number)
            if changes := _changes(description.keys, common.keys):
                arrays.append(dict(zip(TILE_CGRA, at)) | changes)
            for tile, keys in description.tiles.items():
                tiles.append(dict(zip(TILE_CGRA + TILE_POSITION, at + tile)) | keys)
            for (a, b), keys in description.links.items():
                links.append(dict(zip(LINK_CGRA + LINK_POSITION, at + at + a + b)) | keys)
    latencies = dict(sorted(pair for array in counts for pair in array.latencies))
    fused_ops = {op.name: op for array in counts for op in array.fused_ops}
    for unit in fused_latencies(latencies, fused_ops.values()):
        if any(unit in array.units for array in counts):
            latencies.setdefault(unit, 1)  # Left out, it would follow from its parts.
    shared = sorted({pair for array in counts for pair in array.shared_in.items()})
    hops = max(array.hops_per_cycle for array in counts)
    speller = _Speller()
    lines = [
        f"format_version: {FORMAT_VERSION}",
        f"support_counter: {speller.spell(usual.support_counter)}",
        "per_cgra_defaults:",
        *(f"  {k}: {common.keys[k]}" for k in ("rows", "columns", "ctrl_mem_items")),
        f"  base_topology: {common.keys['base_topology']}",
        *_given_limits(arch, ARRAY_LIMITS),
        "tile_defaults:",
        f"  num_registers: {common.registers}",
        f"  fu_types: {_unit_list(common.units)}",
        *_given_limits(arch, TILE_LIMITS),
        *speller.entries("tile_overrides", tiles),
        *speller.entries("shared_registers", [{"row": y, "num_registers": n} for y, n in shared]),
        "link_defaults:",
        f"  latency: {common.latency}",
        *([f"  hops_per_cycle: {hops}"] if hops > 1 else []),
        *speller.entries("link_overrides", links),
        f"fu_latencies: {speller.spell(latencies)}",
        "cycle_costs:",
        *(f"  {key}: {getattr(arch.costs, field)}" for key, field in COST_FIELDS.items()),
    ]
    if fused_ops:
        lines.append("fused_ops:")
        lines += (f'  {name}: "{spell(fused_ops[name].expression)}"' for name in sorted(fused_ops))
    if system := arch.system:
        grid = {"rows": system.rows, "columns": system.columns, "base_topology": system.topology}
        grid |= {key: getattr(system, field) for key, field in SYSTEM_FIELDS.items()}
        lines.append(f"multi_cgra_defaults: {speller.spell(grid)}")
    if usual.scratchpad:
        lines.append(f"scratchpad: {speller.spell(usual.scratchpad)}")
    if arch.buses:
        given = {key: value for key, value in asdict(arch.buses).items() if value}
        lines.append(f"buses: {speller.spell(given)}")
    return "\n".join([*lines, *speller.entries("cgra_overrides", arrays)]) + "\n"


def _given_limits(arch: Architecture, keys: Iterable[str]) -> list[str]:
    limits = asdict(arch.limits)
    return [f"  {key}: {str(limits[key]).lower()}" for key in keys if limits[key] is not None]


def _changes(wanted: Mapping[str, object], given: Mapping[str, object]) -> _Keys:
    return {key: value for key, value in wanted.items() if value != given[key]}


class _Description:
    """An array's own keys, and the overrides that it needs on top of those of `common`."""

    def __init__(self, arch: Architecture, common: "_Description | None") -> None:
        topology, base = _closest_topology(arch)
        self.units = Counter(tile.units for tile in arch.tiles).most_common(1)[0][0]
        self.registers = Counter(tile.registers for tile in arch.tiles).most_common(1)[0][0]
        latencies = Counter(link.latency for link in arch.links) or Counter([1])
        self.latency: int = common.latency if common else latencies.most_common(1)[0][0]
        self.keys: _Keys = {
            "rows": arch.rows,
            "columns": arch.columns,
            "ctrl_mem_items": arch.ctrl_mem_items,
            "base_topology": topology,
            "support_counter": arch.support_counter,
            "num_registers": self.registers,
            "fu_types": self.units,
            "scratchpad": arch.scratchpad,
        }
        self.tiles: dict[Coord, _Keys] = dict(self._tiles(arch, common.tiles if common else {}))
        self.links: dict[_Ends, _Keys] = dict(
            self._links(arch, base, common.links if common else {})
        )

    def _tiles(
        self, arch: Architecture, earlier: dict[Coord, _Keys]
    ) -> Iterator[tuple[Coord, _Keys]]:
        defaults = {"existence": True, "num_registers": self.registers, "fu_types": self.units}
        for at in positions(arch.rows, arch.columns):
            wanted: _Keys = {"existence": at in arch.tile_at}
            if tile := arch.tile_at.get(at):
                wanted |= {"num_registers": tile.registers, "fu_types": tile.units}
            if changes := _changes(wanted, defaults | earlier.get(at, {})):
                yield at, changes

    def _links(
        self, arch: Architecture, base: set[_Ends], earlier: dict[_Ends, _Keys]
    ) -> Iterator[tuple[_Ends, _Keys]]:
        for ends in sorted(base | arch.link_between.keys() | earlier.keys()):
            link = arch.link_between.get(ends)
            wanted: _Keys = {"latency": link.latency} if link else {"existence": False}
            default = {"latency": self.latency} if ends in base else {"existence": False}
            if set(ends) <= arch.tile_at.keys() and wanted != earlier.get(ends, default):
                yield ends, wanted


class _Speller:
    """Writes values in YAML's flow style, and each list of units in full only once."""

    def __init__(self) -> None:
        self._anchors: dict[frozenset[str], str] = {}

    def entries(self, name: str, entries: list[_Keys]) -> list[str]:
        return [f"{name}:", *(f"  - {self.spell(entry)}" for entry in entries)] if entries else []

    def spell(self, value: object) -> str:
        match value:
            case Scratchpad():
                return self.spell({k: getattr(value, f) for k, f in SCRATCHPAD_FIELDS.items()})
            case dict():
                return "{" + ", ".join(f"{k}: {self.spell(x)}" for k, x in value.items()) + "}"
            case frozenset() if value in self._anchors:
                return f"*{self._anchors[value]}"
            case frozenset():
                self._anchors[value] = f"units{len(self._anchors)}"
                return f"&{self._anchors[value]} {_unit_list(value)}"
        return str(value).lower()


def _closest_topology(arch: Architecture) -> tuple[str, set[_Ends]]:
    """The topology that needs the fewest overrides, and its links between existing tiles."""
    bases = {
        topology: {
            (source, target)
            for source, target in base_links(topology, arch.rows, arch.columns)
            if source in arch.tile_at and target in arch.tile_at
        }
        for topology in TOPOLOGIES
    }
    return min(bases.items(), key=lambda item: len(item[1] ^ arch.link_between.keys()))


def _unit_list(units: frozenset[str]) -> str:
    listed = [*(unit for unit in UNITS if unit in units), *sorted(units.difference(UNITS))]
    return f"[{', '.join(listed)}]"
