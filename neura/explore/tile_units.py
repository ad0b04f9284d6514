"""`--vary-units`: units that each tile may have or lack, whatever its neighbours do."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import product

import yaml

from neura.arch.document import quote
from neura.arch.fused import spell
from neura.arch.model import Architecture
from neura.arch.settings import Settings, read_settings
from neura.arch.units import UNITS
from neura.errors import UsageError
from neura.explore.axes import SOURCE, Axis, AxisValue

MAX_CHOICES = 1024

_DEFAULT_SIDE = 4


class TileUnits:
    """A yes or no for each of the `units` on each tile of the largest grid that the axes give."""

    def __init__(self, units: Sequence[str], base: Settings, axes: Sequence[Axis]) -> None:
        self.units = list(dict.fromkeys(unit.strip().lower() for unit in units))
        known = [*UNITS, *base.section("fused_ops").values]
        for unit in self.units:
            if unit not in known:
                close = get_close_matches(unit[:80], known, n=1)
                fix = f"did you mean '{close[0]}'?" if close else "name units, as in mul,fmul"
                raise UsageError(f"--vary-units: {quote(unit)} is not a unit", fix=fix)
        rows, columns = (_largest(side, base, axes) for side in ("rows", "columns"))
        self.places = list(product(self.units, product(range(columns), range(rows))))
        self.count = len(self.places)
        if self.count > MAX_CHOICES:
            cause = f"--vary-units makes {self.count:,} choices, and the limit is {MAX_CHOICES:,}"
            raise UsageError(cause, fix="vary fewer units, or use a smaller array")

    def overrides(self, settings: Settings, arch: Architecture, has: Sequence[int]) -> AxisValue:
        """The `tile_overrides` of the settings, and then one for each tile."""
        chosen = {place for place, yes in zip(self.places, has) if yes}
        entries = []
        for tile in arch.tiles:
            units = tile.units.difference(self.units) | {x for x, at in chosen if at == tile.at}
            entries.append({"tile_x": tile.at[0], "tile_y": tile.at[1], "fu_types": sorted(units)})
        declared = {op.name: spell(op.expression) for op in settings.fused_ops()}
        text = yaml.safe_dump({"fused_ops": declared, "tile_overrides": entries})
        added = read_settings(text, SOURCE)[0].entries("tile_overrides")
        return AxisValue("", [*settings.entries("tile_overrides"), *added])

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


def _largest(side: str, base: Settings, axes: Sequence[Axis]) -> int:
    given = [base.section("per_cgra_defaults").values.get(side)]
    for axis in axes:
        if (key := f"per_cgra_defaults.{side}") in axis.keys:
            given = [step[axis.keys.index(key)].checked for step in axis.steps]
    return max(size if isinstance(size, int) else _DEFAULT_SIDE for size in given)
