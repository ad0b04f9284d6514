"""Applying a spec's defaults and overrides, and noting whatever has no effect."""

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Coord, Costs, Link, Tile
from neura.arch.schema import COST_FIELDS, LINK_CGRA, LINK_POSITION, TILE_CGRA, TILE_POSITION
from neura.arch.settings import Settings
from neura.arch.topology import base_links, positions
from neura.arch.units import UNITS
from neura.errors import Diagnostic, Location, NeuraError


def resolve(spec: Settings, unused: dict[str, Location]) -> tuple[Architecture, list[Diagnostic]]:
    """The array that a spec describes, and at most one warning of each kind."""
    resolver = _Resolver(spec, unused)
    return resolver.architecture(), resolver.warnings()


def _coord(entry: Settings, keys: tuple[str, ...]) -> Coord:
    return entry.get(keys[0], 0), entry.get(keys[1], 0)


class _Resolver:
    def __init__(self, spec: Settings, unused: dict[str, Location]) -> None:
        self._spec = spec
        self._array = spec.section("per_cgra_defaults")
        self._rows = self._array.get("rows", 4)
        self._columns = self._array.get("columns", 4)
        self._unused = dict(unused)
        self._notes: dict[str, dict[Location, str]] = {}

    def architecture(self) -> Architecture:
        self._note_unmodelled()
        tiles = self._tiles()
        listed = any("counter" in tile.units for tile in tiles)
        support_counter = self._spec.get("support_counter", listed)
        if support_counter != listed:
            # Either every tile gains a counter that none had, or those that had one lose it.
            change = frozenset.union if support_counter else frozenset.difference
            tiles = [Tile(t.at, change(t.units, {"counter"}), t.registers) for t in tiles]
        costs = self._spec.section("cycle_costs").values
        return Architecture(
            rows=self._rows,
            columns=self._columns,
            ctrl_mem_items=self._array.get("ctrl_mem_items", 20),
            support_counter=support_counter,
            tiles=tuple(tiles),
            links=self._links({tile.at for tile in tiles}),
            latencies=self._latencies({unit for tile in tiles for unit in tile.units}),
            costs=Costs(**{COST_FIELDS[key]: cycles for key, cycles in costs.items()}),
        )

    def warnings(self) -> list[Diagnostic]:
        if self._unused:
            keys = sorted(self._unused, key=self._unused.__getitem__)
            self._note(
                self._unused[keys[0]],
                f"keys without effect on compiling or simulating: {', '.join(keys)}",
                "they can be removed, unless another tool reads this file",
            )
        warnings = []
        for fix, causes in self._notes.items():
            where, *others = sorted(causes)
            more = f" (and {len(others)} more like it)" if others else ""
            warnings.append((where, Diagnostic("warning", causes[where] + more, where, fix)))
        return [warning for _, warning in sorted(warnings, key=lambda pair: pair[0])]

    def _note(self, where: Location, cause: str, fix: str) -> None:
        """Notes with the same way out become one warning."""
        self._notes.setdefault(fix, {}).setdefault(where, cause)

    def _note_unmodelled(self) -> None:
        system = self._spec.section("multi_cgra_defaults")
        rows, columns = system.get("rows", 1), system.get("columns", 1)
        if rows * columns > 1:
            self._note(
                self._spec.places["multi_cgra_defaults"],
                f"several CGRAs are not modelled yet: of these {rows}x{columns}, "
                "only CGRA (0, 0) is used",
                "the size of that one array is set under 'per_cgra_defaults'",
            )
        elif "base_topology" in system.places:
            self._unused["multi_cgra_defaults.base_topology"] = system.places["base_topology"]
        if "scratchpad" in self._spec.places:
            self._note(
                self._spec.places["scratchpad"],
                "the scratchpad is not modelled yet: memory tiles reach all data at no cost",
                "read the cycle counts as leaving out transfers and bank conflicts",
            )

    def _applies(self, entry: Settings, cgra_keys: tuple[str, ...], *tiles: Coord) -> bool:
        if any(entry.get(key, 0) for key in cgra_keys):
            self._note(
                entry.where,
                "an override for another CGRA than (0, 0) is ignored",
                "only CGRA (0, 0) is modelled; aim the override at it, or remove it",
            )
            return False
        for x, y in tiles:
            if not (0 <= x < self._columns and 0 <= y < self._rows):
                self._note(
                    entry.where,
                    f"an override is ignored, since tile ({x}, {y}) is outside the array",
                    f"x is the column, 0 to {self._columns - 1}, "
                    f"and y is the row, 0 to {self._rows - 1}",
                )
                return False
        return True

    def _overlay(self, earlier: Settings, entry: Settings, keys: tuple[str, ...]) -> None:
        """Lay one override over the earlier ones for the same tile or link."""
        for key in keys:
            if key not in entry.values:
                continue
            if earlier.get(key, entry.values[key]) != entry.values[key]:
                self._note(
                    earlier.places[key],
                    f"this '{key}' is replaced by the one on line {entry.places[key].line}",
                    "keep one override for each tile or link",
                )
            earlier.values[key] = entry.values[key]
            earlier.places[key] = entry.places[key]

    def _removes(self, override: Settings, noun: str) -> bool:
        if override.get("existence", True):
            return False
        for key, where in override.places.items():
            if key != "existence":
                self._unused.setdefault(f"{key} of a removed {noun}", where)
        return True

    def _registers(self, settings: Settings, default: int) -> int:
        asked = settings.get("num_registers", default)
        whole = asked - asked % REGISTERS_PER_FILE
        if whole != asked:
            self._note(
                settings.places["num_registers"],
                f"num_registers is rounded down from {asked} to {whole}",
                f"registers come in files of {REGISTERS_PER_FILE}; give a multiple of that",
            )
        return whole

    def _tiles(self) -> list[Tile]:
        overrides: dict[Coord, Settings] = {}
        for entry in self._spec.entries("tile_overrides"):
            at = _coord(entry, TILE_POSITION)
            if self._applies(entry, TILE_CGRA, at):
                earlier = overrides.setdefault(at, Settings(entry.where))
                self._overlay(earlier, entry, ("fu_types", "num_registers", "existence"))
        defaults = self._spec.section("tile_defaults")
        units = frozenset(defaults.get("fu_types", UNITS))
        registers = self._registers(defaults, 64)
        tiles = []
        for at in positions(self._rows, self._columns):
            if (override := overrides.get(at)) is None:
                tiles.append(Tile(at, units, registers))
            elif not self._removes(override, "tile"):
                own_units = frozenset(override.get("fu_types", units))
                tiles.append(Tile(at, own_units, self._registers(override, registers)))
        if not tiles:
            raise NeuraError(
                "the overrides remove every tile",
                self._spec.places["tile_overrides"],
                "leave at least one tile without 'existence: false'",
            )
        return tiles

    def _link_overrides(self) -> dict[tuple[Coord, Coord], Settings]:
        overrides: dict[tuple[Coord, Coord], Settings] = {}
        for entry in self._spec.entries("link_overrides"):
            source, target = _coord(entry, LINK_POSITION), _coord(entry, LINK_POSITION[2:])
            if source == target and _coord(entry, LINK_CGRA) == _coord(entry, LINK_CGRA[2:]):
                raise NeuraError(
                    f"a link cannot join tile {source} to itself",
                    entry.where,
                    "name two different tiles; a tile keeps its own values in registers",
                )
            if self._applies(entry, LINK_CGRA, source, target):
                entry.values.setdefault("existence", True)
                entry.places.setdefault("existence", entry.where)
                earlier = overrides.setdefault((source, target), Settings(entry.where))
                self._overlay(earlier, entry, ("latency", "existence"))
        return overrides

    def _links(self, tiles: set[Coord]) -> tuple[Link, ...]:
        latency = self._spec.section("link_defaults").get("latency", 1)
        base = base_links(self._array.get("base_topology", "mesh"), self._rows, self._columns)
        links = dict.fromkeys(base, latency)
        for (source, target), override in self._link_overrides().items():
            if self._removes(override, "link"):
                if links.pop((source, target), None) is None:
                    self._note(
                        override.where,
                        f"there is no link from {source} to {target} to remove",
                        "check the two tiles against 'base_topology'",
                    )
            elif source in tiles and target in tiles:
                links[source, target] = override.get("latency", latency)
            else:
                self._note(
                    override.where,
                    f"the link from {source} to {target} is ignored, since it has a removed tile",
                    "keep both tiles, or remove the link's override",
                )
        return tuple(
            Link(source, target, cycles)
            for (source, target), cycles in sorted(links.items())
            if source in tiles and target in tiles
        )

    def _latencies(self, units: set[str]) -> tuple[tuple[str, int], ...]:
        given = self._spec.section("fu_latencies")
        for unit in given.values.keys() - units:
            self._note(
                given.places[unit],
                f"the latency of '{unit}' has no effect, since no tile has that unit",
                "list the unit in some 'fu_types', or remove its latency",
            )
        return tuple(sorted((u, n) for u, n in given.values.items() if u in units and n != 1))
