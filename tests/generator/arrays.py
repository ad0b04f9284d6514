"""Random architecture files. Most can run a kernel; all are valid and draw no warning.

Every choice shrinks towards a plain 2x2 mesh with counters and every unit on every tile.
"""

from typing import Any

import yaml
from hypothesis import strategies as st

from neura.arch.model import Coord
from neura.arch.schema import COST_FIELDS, LINK_POSITION
from neura.arch.topology import base_links, positions
from neura.arch.units import BASIC_UNITS, FUNCTION_UNITS

_MEMORY = ("mem", "mem_indexed")
_COMPUTE = tuple(unit for unit in BASIC_UNITS if unit not in (*_MEMORY, "counter"))
_SIDES = (2, 3, 4, 2, 3, 4, 2, 3, 4, 3, 4, 1, 1, 5, 6, 7, 8)
_GRIDS = ((1, 1), (1, 2), (2, 2), (1, 1), (2, 2), (2, 1), (1, 3), (5, 1), (2, 3), (3, 2))
_TOPOLOGIES = ("mesh", "mesh", "mesh", "king_mesh", "king_mesh", "torus", "torus", "ring")


def _one_in(draw: st.DrawFn, n: int) -> bool:
    return draw(st.sampled_from([False] * (n - 1) + [True]))


def _some(draw: st.DrawFn, items: list[Any], most: int) -> list[Any]:
    """One to `most` different items, or none if that cannot be."""
    if not items or most < 1:
        return []
    return draw(st.lists(st.sampled_from(items), min_size=1, max_size=most, unique=True))


def _tile_units(draw: st.DrawFn, tiles: list[Coord], counters: bool) -> dict[Coord, list[str]]:
    common = list(_COMPUTE if _one_in(draw, 4) else _COMPUTE + FUNCTION_UNITS)
    missing = _some(draw, list(_COMPUTE), 3) if _one_in(draw, 5) else []
    units = {at: [unit for unit in common if unit not in missing] for at in tiles}
    if _one_in(draw, 4):
        for scarce in _some(draw, [unit for unit in _COMPUTE if unit not in missing], 3):
            holders = _some(draw, tiles, 2)
            for at in tiles:
                if at not in holders:
                    units[at].remove(scarce)
    memory = ["mem"] if _one_in(draw, 5) else list(_MEMORY)
    layout = draw(st.sampled_from(["all", "edges", "few"]))
    edges = [at for at in tiles if 0 in at] or tiles
    for at in _some(draw, tiles, 2) if layout == "few" else edges if layout == "edges" else tiles:
        units[at] += memory
    # With the flag on and no counter listed, every tile has one.
    if counters and _one_in(draw, 4):
        for at in _some(draw, tiles, 3):
            units[at].append("counter")
    return units


def _link_overrides(
    draw: st.DrawFn, tiles: list[Coord], base: set[tuple[Coord, Coord]]
) -> list[dict[str, Any]]:
    links = sorted(ends for ends in base if ends[0] in tiles and ends[1] in tiles)
    changes: dict[tuple[Coord, Coord], dict[str, Any]] = {}
    if _one_in(draw, 4):
        for ends in _some(draw, links, len(links) // 6):
            changes[ends] = {"existence": False}
    if _one_in(draw, 4):
        for ends in _some(draw, links, 4):
            changes[ends] = {"latency": draw(st.integers(2, 4))}
    if _one_in(draw, 4):
        absent = [(a, b) for a in tiles for b in tiles if a != b and (a, b) not in base]
        for ends in _some(draw, absent, 3):
            changes[ends] = {"latency": draw(st.integers(1, 3))}
    return [
        {**dict(zip(LINK_POSITION, (*source, *target))), **change}
        for (source, target), change in changes.items()
    ]


def _array(draw: st.DrawFn) -> dict[str, Any]:
    rows, columns = draw(st.sampled_from(_SIDES)), draw(st.sampled_from(_SIDES))
    topology = draw(st.sampled_from(_TOPOLOGIES))
    counters = not draw(st.booleans())
    grid = positions(rows, columns)
    removed = _some(draw, grid, len(grid) // 4) if _one_in(draw, 4) else []
    tiles = [at for at in grid if at not in removed]
    units = _tile_units(draw, tiles, counters)
    default_units = units[tiles[-1]]

    changes: dict[Coord, dict[str, Any]] = {at: {"existence": False} for at in removed}
    changes |= {at: {"fu_types": units[at]} for at in tiles if units[at] != default_units}
    for at in _some(draw, tiles, 3) if _one_in(draw, 4) else []:
        changes.setdefault(at, {})["num_registers"] = draw(st.sampled_from([8, 0, 16, 64]))

    spec: dict[str, Any] = {
        "support_counter": counters,
        "per_cgra_defaults": {
            "rows": rows,
            "columns": columns,
            "ctrl_mem_items": draw(
                st.integers(1, 8) if _one_in(draw, 6) else st.sampled_from([20, 32, 64])
            ),
            "base_topology": topology,
        },
        "tile_defaults": {
            "num_registers": draw(st.sampled_from([32, 32, 32, 32, 64, 16, 16, 8, 8, 0])),
            "fu_types": default_units,
        },
        "tile_overrides": [{"tile_x": x, "tile_y": y, **c} for (x, y), c in changes.items()],
        "link_overrides": _link_overrides(draw, tiles, base_links(topology, rows, columns)),
    }
    if _one_in(draw, 8):
        spec["link_defaults"] = {"latency": draw(st.integers(2, 3))}
    if _one_in(draw, 3):
        present = {unit for at in tiles for unit in units[at]}
        present |= {"counter"} if counters else set()
        slow = _some(draw, [unit for unit in BASIC_UNITS if unit in present], 4)
        spec["fu_latencies"] = {unit: draw(st.integers(2, 5)) for unit in slow}
    if _one_in(draw, 6):
        spec["cycle_costs"] = {key: draw(st.integers(0, 9)) for key in COST_FIELDS}
    return spec


_LIMITS = {
    "tile_defaults": {
        "data_width": (32, 32, 32, 64),
        "constants": (16, 8, 4, 2),
        "operands": (3, 4, 5),
        "initial_values": (1, 2, 7),
        "kept_values": (3, 1, 2),
        "float_remainder": (False, True),
    },
    "per_cgra_defaults": {
        "counter_depth": (4, 1, 2),
        "pipeline_stages": (16, 4, 2),
        "launch_values": (31, 6, 2),
    },
}


def _add_limits(draw: st.DrawFn, spec: dict[str, Any]) -> None:
    """Sets about half of the limits, and the width more often than that."""
    for section, limits in _LIMITS.items():
        for key, values in limits.items():
            if not _one_in(draw, 6 if key == "data_width" else 2):
                spec[section][key] = draw(st.sampled_from(values))


def _text(spec: dict[str, Any]) -> str:
    return yaml.safe_dump(
        {key: value for key, value in spec.items() if value != []},
        sort_keys=False,
        default_flow_style=None,
    )


@st.composite
def array_specs(draw: st.DrawFn, limits: bool = False) -> str:
    """The text of a spec for an array from 1x1 to 8x8, with some hardware `limits` or none."""
    spec = _array(draw)
    if limits:
        _add_limits(draw, spec)
    return _text(spec)


def _scratchpad(draw: st.DrawFn) -> dict[str, int]:
    return {
        "bytes": draw(st.sampled_from([16384, 4096, 1024, 1000, 512, 256, 200, 128, 64])),
        "banks": draw(st.sampled_from([16, 8, 4, 2, 1, 3, 5, 7])),
        "transfer_latency": draw(st.sampled_from([8, 0, 1, 3, 37])),
        "transfer_bytes_per_cycle": draw(st.sampled_from([16, 64, 1, 3, 7])),
    }


def _differences(draw: st.DrawFn, common: dict[str, Any]) -> dict[str, Any]:
    """An array only grows, so that the overrides for every array still apply to it."""
    choices = {
        "rows": st.just(common["rows"] + 1),
        "columns": st.just(common["columns"] + 1),
        "ctrl_mem_items": st.sampled_from([32, 8, 3]),
        "base_topology": st.sampled_from(_TOPOLOGIES),
        "num_registers": st.sampled_from([16, 8]),
        "support_counter": st.booleans(),
        "fu_types": st.sampled_from(
            [list(BASIC_UNITS), [unit for unit in BASIC_UNITS if not unit.startswith("f")]]
        ),
    }
    own = {key: draw(choices[key]) for key in _some(draw, list(choices), 3)}
    return own | ({"scratchpad": _scratchpad(draw)} if _one_in(draw, 3) else {})


@st.composite
def system_specs(draw: st.DrawFn, limits: bool = False) -> str:
    """The text of a spec for one to six arrays. If there is one, it has a scratchpad."""
    spec = _array(draw)
    if limits:
        _add_limits(draw, spec)
    rows, columns = draw(st.sampled_from(_GRIDS))
    if rows * columns == 1 or draw(st.booleans()):
        spec["scratchpad"] = _scratchpad(draw)
    if rows * columns > 1:
        spec["multi_cgra_defaults"] = {
            "rows": rows,
            "columns": columns,
            "base_topology": draw(st.sampled_from(_TOPOLOGIES)),
            "link_bytes_per_cycle": draw(st.sampled_from([16, 64, 1, 3, 7])),
            "hop_latency": draw(st.sampled_from([4, 0, 1, 13])),
        }
        # One array stays as it is, so that every key has an effect somewhere.
        odd = _some(draw, positions(rows, columns), rows * columns - 1) if _one_in(draw, 2) else []
        spec["cgra_overrides"] = [
            {"cgra_x": x, "cgra_y": y, **_differences(draw, spec["per_cgra_defaults"])}
            for x, y in odd
        ]
    return _text(spec)


_FUSED_OPS = {
    "mac": "a * b + c",
    "sum3": "a + b + c",
    "less": "a - b + c",
    "mix": "(a ^ b) & c",
    "clamp": "min(max(a, b), c)",
    "scaled": "(a + b) * c",
    "low": "u8(a, 0) + b",
    "dot2": "i16(a, 0) * i16(b, 0) + i16(a, 1) * i16(b, 1) + c",
}


@st.composite
def with_options(draw: st.DrawFn, specs: st.SearchStrategy[str]) -> str:
    """One of the specs, with some of: short words, fused ops, several hops, shared registers."""
    spec = yaml.safe_load(draw(specs))
    if is_short := _one_in(draw, 3):
        spec["tile_defaults"]["data_width"] = draw(st.sampled_from([16, 8]))
    if not _one_in(draw, 4):
        names = [name for name in _FUSED_OPS if not (name == "dot2" and is_short)]
        names = [name for name in names if not _one_in(draw, 3)]
        spec["fused_ops"] = {name: _FUSED_OPS[name] for name in names}
        units = spec["tile_defaults"]["fu_types"]
        dropped = ["mul"] if "mac" in names and draw(st.booleans()) else []
        spec["tile_defaults"]["fu_types"] = [x for x in (*units, *names) if x not in dropped]
    spec.setdefault("link_defaults", {})["hops_per_cycle"] = draw(st.sampled_from([1, 2, 3, 8]))
    rows = _some(draw, list(range(spec["per_cgra_defaults"]["rows"])), 3 * draw(st.booleans()))
    sizes = st.sampled_from([8, 32])
    spec["shared_registers"] = [{"row": row, "num_registers": draw(sizes)} for row in rows]
    return _text(spec)
