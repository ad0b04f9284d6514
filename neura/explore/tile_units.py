"""`--vary-units`: units that each tile may have or lack, whatever its neighbours do."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import product

import yaml

from neura.arch.document import quote
from neura.arch.fused import spell
from neura.arch.model import Architecture
from neura.arch.resolve_array import largest_side
from neura.arch.schema import TILE_CGRA, TILE_POSITION
from neura.arch.settings import Settings, read_settings
from neura.arch.transfers import position
from neura.arch.units import UNITS
from neura.errors import Diagnostic, UsageError
from neura.explore.axes import SOURCE, AxisValue

MAX_CHOICES = 1024


class TileUnits:
    """A yes or no for each of the `units` on each tile of the largest array in `specs`.

    Every array of a system gets the same choices, and keeps its other units.
    """

    def __init__(self, units: Sequence[str], specs: Sequence[Settings]) -> None:
        self.units = list(dict.fromkeys(unit.strip().lower() for unit in units))
        known = [*UNITS, *specs[0].section("fused_ops").values]
        for unit in self.units:
            if unit not in known:
                close = get_close_matches(unit[:80], known, n=1)
                fix = f"did you mean '{close[0]}'?" if close else "name units, as in mul,fmul"
                raise UsageError(f"--vary-units: {quote(unit)} is not a unit", fix=fix)
        rows, columns = (max(largest_side(x, side) for x in specs) for side in ("rows", "columns"))
        self.places = list(product(self.units, product(range(columns), range(rows))))
        self.count = len(self.places)
        if self.count > MAX_CHOICES:
            cause = f"--vary-units makes {self.count:,} choices, and the limit is {MAX_CHOICES:,}"
            raise UsageError(cause, fix="vary fewer units, or use a smaller array")

    def overrides(self, settings: Settings, arch: Architecture, has: Sequence[int]) -> AxisValue:
        """The `tile_overrides` of the settings, and then one for each tile."""
        chosen = {place for place, yes in zip(self.places, has) if yes}
        entries = []
        for number, array in enumerate(arch.arrays):
            for tile in array.tiles:
                units = tile.units.difference(self.units) | {x for x, at in chosen if at == tile.at}
                place = zip((*TILE_CGRA, *TILE_POSITION), (*position(arch, number), *tile.at))
                entries.append({**dict(place), "fu_types": sorted(units)})
        declared = {op.name: spell(op.expression) for op in settings.fused_ops()}
        text = yaml.safe_dump({"fused_ops": declared, "tile_overrides": entries})
        added = read_settings(text, SOURCE)[0].entries("tile_overrides")
        return AxisValue("", [*settings.entries("tile_overrides"), *added])

    def settles(self, warning: Diagnostic) -> bool:
        """Whether it is about one of the units, as that no tile of the base has it."""
        return any(f"'{unit}'" in warning.cause for unit in self.units)

    def texts(self, arch: Architecture | None) -> dict[str, str]:
        """For each unit, a map of the tiles that have it: rows from the north, between slashes."""

        def row(arch: Architecture, unit: str, y: int) -> str:
            tiles = (arch.tile_at.get((x, y)) for x in range(arch.columns))
            return "".join("x" if tile and unit in tile.units else "." for tile in tiles)

        return {
            f"units.{unit}": "/".join(row(arch, unit, y) for y in reversed(range(arch.rows)))
            if arch
            else ""
            for unit in self.units
        }
