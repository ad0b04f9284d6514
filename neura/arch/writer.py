"""Writing an architecture as a short spec that leaves nothing to a default."""

from collections import Counter

from neura.arch.model import Architecture, Coord
from neura.arch.schema import COST_FIELDS, FORMAT_VERSION
from neura.arch.topology import TOPOLOGIES, base_links, positions
from neura.arch.units import UNITS

_Ends = tuple[Coord, Coord]


def dump_architecture(arch: Architecture) -> str:
    """A spec that reads back equal, with no warning. Equal architectures give the same text."""
    topology, base = _closest_topology(arch)
    latencies = ", ".join(f"{unit}: {cycles}" for unit, cycles in arch.latencies)
    lines = [
        f"format_version: {FORMAT_VERSION}",
        f"support_counter: {str(arch.support_counter).lower()}",
        "per_cgra_defaults:",
        f"  rows: {arch.rows}",
        f"  columns: {arch.columns}",
        f"  ctrl_mem_items: {arch.ctrl_mem_items}",
        f"  base_topology: {topology}",
        *_tile_lines(arch),
        *_link_lines(arch, base),
        f"fu_latencies: {{{latencies}}}",
        "cycle_costs:",
        *(f"  {key}: {getattr(arch.costs, field)}" for key, field in COST_FIELDS.items()),
    ]
    return "\n".join(lines) + "\n"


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
    return f"[{', '.join(unit for unit in UNITS if unit in units)}]"


def _tile_lines(arch: Architecture) -> list[str]:
    units = Counter(tile.units for tile in arch.tiles).most_common(1)[0][0]
    registers = Counter(tile.registers for tile in arch.tiles).most_common(1)[0][0]
    anchors: dict[frozenset[str], str] = {}
    overrides = []
    for x, y in positions(arch.rows, arch.columns):
        tile = arch.tile_at.get((x, y))
        changes = [] if tile else ["existence: false"]
        if tile and tile.registers != registers:
            changes.append(f"num_registers: {tile.registers}")
        if tile and tile.units in anchors:
            changes.append(f"fu_types: *{anchors[tile.units]}")
        elif tile and tile.units != units:
            anchors[tile.units] = f"units{len(anchors)}"
            changes.append(f"fu_types: &{anchors[tile.units]} {_unit_list(tile.units)}")
        if changes:
            overrides.append(f"  - {{tile_x: {x}, tile_y: {y}, {', '.join(changes)}}}")
    return [
        "tile_defaults:",
        f"  num_registers: {registers}",
        f"  fu_types: {_unit_list(units)}",
        *(["tile_overrides:", *overrides] if overrides else []),
    ]


def _link_lines(arch: Architecture, base: set[_Ends]) -> list[str]:
    counts = Counter(link.latency for link in arch.links)
    latency = counts.most_common(1)[0][0] if counts else 1
    overrides = []
    for source, target in sorted(base | arch.link_between.keys()):
        link = arch.link_between.get((source, target))
        if link and link.latency == latency and (source, target) in base:
            continue
        change = f"latency: {link.latency}" if link else "existence: false"
        overrides.append(
            f"  - {{src_tile_x: {source[0]}, src_tile_y: {source[1]}, "
            f"dst_tile_x: {target[0]}, dst_tile_y: {target[1]}, {change}}}"
        )
    return [
        "link_defaults:",
        f"  latency: {latency}",
        *(["link_overrides:", *overrides] if overrides else []),
    ]
