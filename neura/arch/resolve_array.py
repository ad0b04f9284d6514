"""Applying a spec's defaults and overrides to one of its arrays."""

from collections.abc import Iterable

from neura.arch.fused import FusedOp
from neura.arch.limits import check_memory, read_buses, read_limits
from neura.arch.model import (
    REGISTERS_PER_FILE,
    Architecture,
    Coord,
    Costs,
    Link,
    Scratchpad,
    SharedRegisters,
    Tile,
)
from neura.arch.notes import Notes
from neura.arch.schema import COST_FIELDS, LINK_POSITION, SCRATCHPAD_FIELDS, TILE_POSITION
from neura.arch.settings import Settings
from neura.arch.topology import base_links, positions
from neura.arch.units import FLOAT_UNITS, FLOAT_WIDTH, FUSED_PARTS, UNITS, fused_latencies
from neura.errors import NeuraError

_DEFAULT_SIDE = 4

_OWN_KEYS = (
    *("rows", "columns", "ctrl_mem_items", "base_topology"),
    *("fu_types", "num_registers", "support_counter"),
)


def coord(entry: Settings, keys: tuple[str, ...]) -> Coord:
    return entry.get(keys[0], 0), entry.get(keys[1], 0)


def largest_side(spec: Settings, side: str) -> int:
    """The most `rows` or `columns` that the file gives any of its arrays."""
    usual = spec.section("per_cgra_defaults").get(side, _DEFAULT_SIDE)
    return max([usual, *(entry.get(side, usual) for entry in spec.entries("cgra_overrides"))])


class ArrayResolver:
    """Makes one array's model from a file's defaults and overrides.

    `overrides` has the entries of each list of overrides that apply to the array at `at`.
    """

    def __init__(self, spec: Settings, overrides: dict[str, list[Settings]], at: Coord) -> None:
        self._spec, self._overrides, self._at = spec, overrides, at
        self.notes = Notes()
        own = Settings(spec.where)
        for entry in overrides["cgra_overrides"]:
            self._overlay(own, entry, _OWN_KEYS)
        self._array = Settings(spec.where)
        for layer in (spec, spec.section("per_cgra_defaults"), spec.section("tile_defaults"), own):
            self._array.values |= layer.values
            self._array.places |= layer.places
        self._rows = self._array.get("rows", _DEFAULT_SIDE)
        self._columns = self._array.get("columns", _DEFAULT_SIDE)

    def architecture(self) -> Architecture:
        tiles = self._tiles()
        listed = any("counter" in tile.units for tile in tiles)
        support_counter = self._array.get("support_counter", listed)
        if support_counter != listed:
            # Either every tile gains a counter that none had, or those that had one lose it.
            change = frozenset.union if support_counter else frozenset.difference
            tiles = [Tile(t.at, change(t.units, {"counter"}), t.registers) for t in tiles]
        costs = self._spec.section("cycle_costs").values
        units = {unit for tile in tiles for unit in tile.units}
        fused_ops, links = self._fused_ops(units), self._links({tile.at for tile in tiles})
        array = Architecture(
            rows=self._rows,
            columns=self._columns,
            ctrl_mem_items=self._array.get("ctrl_mem_items", 20),
            support_counter=support_counter,
            tiles=tuple(tiles),
            links=links,
            latencies=self._latencies(units, fused_ops),
            costs=Costs(**{COST_FIELDS[key]: cycles for key, cycles in costs.items()}),
            scratchpad=self._scratchpad(),
            limits=read_limits(self._spec),
            buses=read_buses(self._spec),
            fused_ops=fused_ops,
            hops_per_cycle=self._hops_per_cycle(links),
            shared_registers=self._shared_registers({tile.at[1] for tile in tiles}),
        )
        check_memory(array, self._spec, self._at)
        return array

    def _fused_ops(self, units: set[str]) -> tuple[FusedOp, ...]:
        declared, width = self._spec.section("fused_ops"), self._array.get("data_width", 64)
        if unknown := sorted(units.difference(UNITS, declared.values)):
            fix = "declare it under 'fused_ops'"
            raise NeuraError(f"unknown unit '{unknown[0]}'", self._spec.where, fix)
        for op in self._spec.fused_ops():
            if op.least_width > width:
                raise NeuraError(
                    f"'{op.name}' reads {op.least_width} bits of an operand, "
                    f"and 'data_width' is {width}",
                    declared.places[op.name],
                    "take fewer or narrower lanes, or widen the data",
                )
            if op.name not in units:
                self.notes.add(
                    declared.places[op.name],
                    f"the fused op '{op.name}' has no effect, since no tile has that unit",
                    "list the op in some 'fu_types', or remove it",
                )
        return tuple(op for op in self._spec.fused_ops() if op.name in units)

    def _hops_per_cycle(self, links: tuple[Link, ...]) -> int:
        defaults = self._spec.section("link_defaults")
        if (hops := defaults.get("hops_per_cycle", 1)) > 1 and all(x.latency > 1 for x in links):
            self.notes.add(
                defaults.places["hops_per_cycle"],
                "'hops_per_cycle' has no effect, since no link has a latency of 1",
                "make some links that quick, or remove the key",
            )
            return 1
        return hops

    def _shared_registers(self, rows: set[int]) -> tuple[SharedRegisters, ...]:
        given: dict[int, Settings] = {}
        for entry in self._spec.entries("shared_registers"):
            if (row := entry.values["row"]) in rows:
                self._overlay(
                    given.setdefault(row, Settings(entry.where)), entry, ("num_registers",)
                )
            else:
                self.notes.add(
                    entry.where,
                    f"shared registers are ignored, since row {row} has no tile",
                    f"a row is a value of y, from 0 to {self._rows - 1}",
                )
        found = (SharedRegisters(row, self._registers(given[row], 0)) for row in sorted(given))
        return tuple(shared for shared in found if shared.registers)

    def _scratchpad(self) -> Scratchpad | None:
        owners = (self._spec, *self._overrides["cgra_overrides"])
        layers = [owner.section("scratchpad") for owner in owners if "scratchpad" in owner.values]
        figures = {SCRATCHPAD_FIELDS[key]: n for layer in layers for key, n in layer.values.items()}
        return Scratchpad(**figures) if layers else None

    def _check_inside(self, entry: Settings, *tiles: Coord) -> bool:
        """Warns of an override for a tile outside the array. Returns whether it applies."""
        for x, y in tiles:
            if not (0 <= x < self._columns and 0 <= y < self._rows):
                self.notes.add(
                    entry.where,
                    f"an override is ignored, since tile ({x}, {y}) is outside the array",
                    f"x is the column, 0 to {self._columns - 1}, "
                    f"and y is the row, 0 to {self._rows - 1}",
                )
                return False
        return True

    def _overlay(self, earlier: Settings, entry: Settings, keys: tuple[str, ...]) -> None:
        """Lay one override over the earlier ones for the same CGRA, tile or link."""
        for key in keys:
            if key not in entry.values:
                continue
            if earlier.get(key, entry.values[key]) != entry.values[key]:
                self.notes.add(
                    earlier.places[key],
                    f"this '{key}' is replaced by the one on line {entry.places[key].line}",
                    "keep one override for each CGRA, tile or link",
                )
            earlier.values[key] = entry.values[key]
            earlier.places[key] = entry.places[key]

    def _note_removed(self, override: Settings, noun: str) -> None:
        """The other keys of an override that removes something have no effect."""
        for key, where in override.places.items():
            if key != "existence":
                self.notes.unused.setdefault(f"{key} of a removed {noun}", where)

    def _registers(self, settings: Settings, default: int) -> int:
        asked = settings.get("num_registers", default)
        whole = asked - asked % REGISTERS_PER_FILE
        if whole != asked:
            self.notes.add(
                settings.places["num_registers"],
                f"num_registers is rounded down from {asked} to {whole}",
                f"registers come in files of {REGISTERS_PER_FILE}; give a multiple of that",
            )
        return whole

    def _units(self, settings: Settings, default: Iterable[str]) -> frozenset[str]:
        units = frozenset(settings.get("fu_types", default))
        if (width := self._array.get("data_width", FLOAT_WIDTH)) >= FLOAT_WIDTH:
            return units
        if listed := sorted(FLOAT_UNITS.intersection(settings.get("fu_types", ()))):
            self.notes.add(
                settings.places["fu_types"],
                f"'{listed[0]}' is left out, since its floats do not fit {width} bits",
                f"take the float units out of 'fu_types', or give a 'data_width' of {FLOAT_WIDTH}",
            )
        return units - FLOAT_UNITS

    def _tiles(self) -> list[Tile]:
        overrides: dict[Coord, Settings] = {}
        for entry in self._overrides["tile_overrides"]:
            at = coord(entry, TILE_POSITION)
            if self._check_inside(entry, at):
                earlier = overrides.setdefault(at, Settings(entry.where))
                self._overlay(earlier, entry, ("fu_types", "num_registers", "existence"))
        every_unit = (*UNITS, *self._spec.section("fused_ops").values)
        units = self._units(self._array, every_unit)
        registers = self._registers(self._array, 64)
        tiles = []
        for at in positions(self._rows, self._columns):
            if (override := overrides.get(at)) is None:
                tiles.append(Tile(at, units, registers))
            elif not override.get("existence", True):
                self._note_removed(override, "tile")
            else:
                own_units = self._units(override, units)
                tiles.append(Tile(at, own_units, self._registers(override, registers)))
        if tiles:
            return tiles
        where = self._spec.places["tile_overrides"]
        fix = "leave at least one tile without 'existence: false'"
        if self._at == (0, 0):
            raise NeuraError("the overrides remove every tile", where, fix)
        cause = f"the tile overrides of CGRA {self._at} are ignored, since they remove every tile"
        self.notes.add(where, cause, fix)
        return [Tile(at, units, registers) for at in positions(self._rows, self._columns)]

    def _link_overrides(self) -> dict[tuple[Coord, Coord], Settings]:
        overrides: dict[tuple[Coord, Coord], Settings] = {}
        for entry in self._overrides["link_overrides"]:
            source, target = coord(entry, LINK_POSITION), coord(entry, LINK_POSITION[2:])
            if self._check_inside(entry, source, target):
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
            if not override.get("existence", True):
                self._note_removed(override, "link")
                if links.pop((source, target), None) is None:
                    self.notes.add(
                        override.where,
                        f"there is no link from {source} to {target} to remove",
                        "check the two tiles against 'base_topology'",
                    )
            elif source in tiles and target in tiles:
                links[source, target] = override.get("latency", latency)
            else:
                self.notes.add(
                    override.where,
                    f"the link from {source} to {target} is ignored, since it has a removed tile",
                    "keep both tiles, or remove the link's override",
                )
        return tuple(
            Link(source, target, cycles)
            for (source, target), cycles in sorted(links.items())
            if source in tiles and target in tiles
        )

    def _latencies(
        self, units: set[str], fused_ops: tuple[FusedOp, ...]
    ) -> tuple[tuple[str, int], ...]:
        given = self._spec.section("fu_latencies")
        derived = (units & FUSED_PARTS.keys()) - given.values.keys()
        parts = {part for unit in derived for part in FUSED_PARTS[unit]}
        parts |= {part.unit for op in fused_ops if op.name not in given.values for part in op.parts}
        for unit in given.values.keys() - units - parts:
            self.notes.add(
                given.places[unit],
                f"the latency of '{unit}' has no effect, since no tile has that unit",
                "list the unit in some 'fu_types', or remove its latency",
            )
        latencies = fused_latencies(given.values, fused_ops) | given.values
        return tuple(sorted((u, n) for u, n in latencies.items() if u in units and n != 1))
