"""The system that a spec describes: which overrides go to which array."""

from collections import defaultdict
from dataclasses import replace

from neura.arch.model import Architecture, Coord, System
from neura.arch.notes import Notes
from neura.arch.resolve_array import ArrayResolver, coord
from neura.arch.schema import LINK_CGRA, LINK_POSITION, SYSTEM_FIELDS, TILE_CGRA
from neura.arch.settings import Settings
from neura.errors import Diagnostic, Location, NeuraError

_LISTS = {"cgra_overrides": TILE_CGRA, "tile_overrides": TILE_CGRA, "link_overrides": LINK_CGRA}

_Entries = list[tuple[int, str, Settings]]
"""Overrides, each with its position in its list and the name of the list."""


def resolve(spec: Settings, unused: dict[str, Location]) -> tuple[Architecture, list[Diagnostic]]:
    """The arrays that a spec describes, and at most one warning of each kind."""
    notes = Notes()
    notes.unused |= unused
    grid = spec.section("multi_cgra_defaults")
    rows, columns = grid.get("rows", 1), grid.get("columns", 1)
    first, *others = _arrays(spec, rows, columns, notes)
    if others:
        figures = {name: grid.values[k] for k, name in SYSTEM_FIELDS.items() if k in grid.values}
        topology = grid.get("base_topology", "mesh")
        first = replace(first, system=System(rows, columns, topology, tuple(others), **figures))
    else:
        for key in grid.places.keys() & {"base_topology", *SYSTEM_FIELDS}:
            notes.unused[f"multi_cgra_defaults.{key}"] = grid.places[key]
    return first, notes.warnings()


def _arrays(spec: Settings, rows: int, columns: int, notes: Notes) -> list[Architecture]:
    """Arrays that no override names are resolved once, and equal arrays are one object."""
    common, named = _sort_overrides(spec, rows, columns, notes)
    resolved: dict[Coord | None, Architecture] = {}
    distinct: dict[Architecture, Architecture] = {}
    arrays, found = [], []
    for at in ((x, y) for y in range(rows) for x in range(columns)):
        if (key := at if at in named else None) not in resolved:
            overrides: dict[str, list[Settings]] = {name: [] for name in _LISTS}
            for _, name, entry in sorted(common + named.get(at, []), key=lambda entry: entry[0]):
                overrides[name].append(entry)
            resolver = ArrayResolver(spec, overrides, at)
            array = resolver.architecture()
            resolved[key] = distinct.setdefault(array, array)
            found.append(resolver.notes)
        arrays.append(resolved[key])
    aimed = {spec.places[name] for name in _LISTS if name in spec.places}
    for entries in named.values():
        aimed.update(at for *_, entry in entries for at in (entry.where, *entry.places.values()))
    notes.merge(found, aimed)
    return arrays


def _sort_overrides(
    spec: Settings, rows: int, columns: int, notes: Notes
) -> tuple[_Entries, dict[Coord, _Entries]]:
    """The overrides for every array, and those for each one that is named."""
    common: _Entries = []
    named: dict[Coord, _Entries] = defaultdict(list)
    for name, keys in _LISTS.items():
        for position, entry in enumerate(spec.entries(name)):
            x, y = at = coord(entry, keys)
            if name == "link_overrides" and not _is_within_one_array(entry, notes):
                continue
            if entry.values.keys().isdisjoint(keys):
                common.append((position, name, entry))
            elif 0 <= x < columns and 0 <= y < rows:
                named[at].append((position, name, entry))
            else:
                notes.add(
                    entry.where,
                    f"an override is ignored, since there is no CGRA {at}",
                    f"'multi_cgra_defaults' has CGRAs from (0, 0) to {columns - 1, rows - 1}",
                )
    return common, named


def _is_within_one_array(link: Settings, notes: Notes) -> bool:
    if coord(link, LINK_CGRA) != coord(link, LINK_CGRA[2:]):
        notes.add(
            link.where,
            "a link between tiles of different CGRAs is ignored",
            "data passes between CGRAs by transfers; 'multi_cgra_defaults' sets their links",
        )
        return False
    if (source := coord(link, LINK_POSITION)) == coord(link, LINK_POSITION[2:]):
        raise NeuraError(
            f"a link cannot join tile {source} to itself",
            link.where,
            "name two different tiles; a tile keeps its own values in registers",
        )
    return True
