"""The keys of an architecture file: where each belongs and what it holds."""

from dataclasses import dataclass, field

from neura.arch.topology import TOPOLOGIES
from neura.arch.units import FUSED_PARTS, MAX_LATENCY, UNITS

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Number:
    """A whole number from `low` to `high`; with `doubling`, one of `low`, twice that, and so on."""

    low: int
    high: int
    doubling: bool = False


@dataclass(frozen=True)
class Flag:
    """True or false."""


@dataclass(frozen=True)
class Choice:
    """One of `names`, each of which is a `noun`. With `or_fused`, a fused op's name will do."""

    noun: str
    names: tuple[str, ...]
    or_fused: bool = False


@dataclass(frozen=True)
class ListOf:
    """A list, of which `item` describes each entry."""

    item: "Kind"
    example: str
    may_be_null: bool = False


@dataclass(frozen=True, eq=False)
class Section:
    """Keys with values. `spellings` maps other names to those in `keys`.

    With `of_fused`, each fused op's name is a key too, and holds that.
    """

    keys: dict[str, "Kind"]
    required: tuple[str, ...] = ()
    spellings: dict[str, str] = field(default_factory=dict)
    of_fused: "Kind | None" = None


@dataclass(frozen=True)
class Formula:
    """The expression of a fused op."""


@dataclass(frozen=True)
class Unused:
    """Anything: a key that other tools read, and that has no effect here."""


Kind = Number | Flag | Choice | ListOf | Section | Formula | Unused

COST_FIELDS = {
    "host_op": "host_op",
    "host_loop_iteration": "host_iteration",
    "launch": "launch",
    "launch_per_value": "launch_value",
    "config_per_slot": "config_slot",
}
"""The field of `Costs` that each key of `cycle_costs` sets."""

SCRATCHPAD_FIELDS = {
    "bytes": "bytes",
    "banks": "banks",
    "transfer_latency": "latency",
    "transfer_bytes_per_cycle": "bandwidth",
}
"""The field of `Scratchpad` that each key of `scratchpad` sets."""

SYSTEM_FIELDS = {"link_bytes_per_cycle": "bandwidth", "hop_latency": "latency"}
"""The field of `System` that these keys of `multi_cgra_defaults` set."""

TILE_POSITION = ("tile_x", "tile_y")
LINK_POSITION = ("src_tile_x", "src_tile_y", "dst_tile_x", "dst_tile_y")
TILE_CGRA = ("cgra_x", "cgra_y")
LINK_CGRA = ("src_cgra_x", "src_cgra_y", "dst_cgra_x", "dst_cgra_y")

_SIDE = Number(1, 64)
_LATENCY = Number(1, MAX_LATENCY)
_TWO_LATENCIES = Number(1, 256)
_COORDINATE = Number(-1_000_000, 1_000_000)
_TOPOLOGY = Choice("topology", TOPOLOGIES)

TILE_LIMITS: dict[str, Kind] = {
    "data_width": Number(8, 64, doubling=True),
    "constants": Number(2, 1024),
    "operands": Number(3, 6),
    "initial_values": Number(1, 255),
    "kept_values": Number(1, 1024),
    "address_width": Number(8, 32),
    "float_remainder": Flag(),
}
"""The keys of `tile_defaults` that set the field of `Limits` of their name."""

ARRAY_LIMITS: dict[str, Kind] = {
    "counter_depth": Number(1, 16),
    "pipeline_stages": Number(2, 4096),
    "launch_values": Number(1, 1023),
}
"""The keys of `per_cgra_defaults` that set the field of `Limits` of their name."""

_ARRAY = Section(
    {
        "rows": _SIDE,
        "columns": _SIDE,
        "ctrl_mem_items": Number(1, 1024),
        "base_topology": _TOPOLOGY,
        "memory": Unused(),
    },
    spellings={"configmemsize": "ctrl_mem_items"},
)
_UNIT = Choice("unit", UNITS, or_fused=True)
_TILE = Section({"num_registers": Number(0, 1024), "fu_types": ListOf(_UNIT, "[add, mul]")})
_ARRAY_DEFAULTS = Section(_ARRAY.keys | ARRAY_LIMITS, spellings=_ARRAY.spellings)
_TILE_DEFAULTS = Section(_TILE.keys | TILE_LIMITS)
_BUSES = Section(
    {
        "control_width": Number(32, 64, doubling=True),
        "data_width": Number(32, 512, doubling=True),
        "direct_transfers": Flag(),
    }
)
_LINK = Section({"latency": _LATENCY, "bandwidth": Unused()})
_LINK_DEFAULTS = Section(_LINK.keys | {"hops_per_cycle": Number(1, 8)})
_SHARED = Section(
    {"row": _COORDINATE, "num_registers": _TILE.keys["num_registers"]},
    required=("row", "num_registers"),
)
_SCRATCHPAD = Section(
    {
        "bytes": Number(1, 1 << 40),
        "banks": Number(1, 1024),
        "transfer_latency": Number(0, 1_000_000),
        "transfer_bytes_per_cycle": Number(1, 1_000_000),
    }
)
_SYSTEM = Section(
    {
        "rows": _SIDE,
        "columns": _SIDE,
        "base_topology": _TOPOLOGY,
        "link_bytes_per_cycle": Number(1, 1_000_000),
        "hop_latency": Number(0, 1_000_000),
        "memory": Unused(),
    }
)
_CGRA = Section(
    {
        **dict.fromkeys(TILE_CGRA, _COORDINATE),
        **_ARRAY.keys,
        **_TILE.keys,
        "support_counter": Flag(),
        "scratchpad": _SCRATCHPAD,
    },
    required=TILE_CGRA,
    spellings=_ARRAY.spellings,
)


def _overrides(defaults: Section, position: tuple[str, ...], cgra: tuple[str, ...]) -> ListOf:
    keys = {**dict.fromkeys(position + cgra, _COORDINATE), **defaults.keys, "existence": Flag()}
    example = "- {" + ", ".join(f"{key}: {n}" for n, key in enumerate(position)) + ", ...}"
    return ListOf(Section(keys, required=position), example, may_be_null=True)


SPEC = Section(
    {
        "format_version": Number(1, 1_000_000),
        "support_counter": Flag(),
        "per_cgra_defaults": _ARRAY_DEFAULTS,
        "tile_defaults": _TILE_DEFAULTS,
        "tile_overrides": _overrides(_TILE, TILE_POSITION, TILE_CGRA),
        "shared_registers": ListOf(_SHARED, "- {row: 0, num_registers: 16}", may_be_null=True),
        "link_defaults": _LINK_DEFAULTS,
        "link_overrides": _overrides(_LINK, LINK_POSITION, LINK_CGRA),
        "fused_ops": Section({}, of_fused=Formula()),
        "fu_latencies": Section(
            {unit: _TWO_LATENCIES if unit in FUSED_PARTS else _LATENCY for unit in UNITS},
            of_fused=_LATENCY,
        ),
        "cycle_costs": Section(dict.fromkeys(COST_FIELDS, Number(0, 1_000_000))),
        "multi_cgra_defaults": _SYSTEM,
        "cgra_overrides": ListOf(_CGRA, "- {cgra_x: 1, cgra_y: 0, ...}", may_be_null=True),
        "scratchpad": _SCRATCHPAD,
        "buses": _BUSES,
        "architecture": Unused(),
        "extensions": Unused(),
        "simulator": Unused(),
    },
    spellings={"cgra_defaults": "per_cgra_defaults"},
)


def _homes() -> dict[str, list[str]]:
    homes = {key: ["at the top level"] for key in (*SPEC.keys, *SPEC.spellings)}
    for name, kind in SPEC.keys.items():
        section = kind.item if isinstance(kind, ListOf) else kind
        place = f"in an entry of '{name}'" if isinstance(kind, ListOf) else f"under '{name}'"
        if isinstance(section, Section):
            for key in (*section.keys, *section.spellings):
                homes.setdefault(key, []).append(place)
    return homes


HOMES = _homes()
"""The places where each key may stand, in words."""

NEVER_UNUSED = frozenset(
    key
    for section in (SPEC, _ARRAY, _TILE)
    for key, kind in section.keys.items()
    if not isinstance(kind, Unused)
)
"""Keys that, inside an unused section, can only have been indented by mistake."""
