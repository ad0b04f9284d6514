"""The small designs that a technology is fitted to, and the programs that are run on some.

Between them they vary every size that the quick model knows, and give each unit a few latencies.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import yaml

from neura.arch.model import Architecture
from neura.arch.reader import parse_architecture
from neura.hardware.circuits import CIRCUITS

_SIMPLE = ["add", "logic", "shift", "cmp", "sel"]
_SLOW = ["mul", "div", "type_conv", "fadd", "fmul", "fdiv"]
_RARE = [unit for unit in CIRCUITS if unit not in (*_SIMPLE, *_SLOW)]
_MEMORY = [*_SIMPLE, "return", "mem_indexed"]
_PLAIN = [*_SIMPLE, "mul", "counter", "return"]


class _Probe(NamedTuple):
    """Its first tile has all the usual units, and `memory_tiles` of the others load and store."""

    shape: tuple[int, int]
    topology: str
    memory_tiles: int
    width: int
    slots: int
    registers: int
    constants: int
    operands: int
    kept: int
    address_width: int
    stages: int
    depth: int
    banks: int
    bus: int
    latencies: tuple[int, ...]
    """Of a load, of the simple units, of the rare ones if it has them, and of each slow one."""
    hops: int = 1
    shared_registers: int = 0


_AS_SILICON = (3, 1, 0, 2, 16, 2, 3, 3, 14)
"""The latencies of `silicon_4x4`."""

_PROBES = (
    _Probe((3, 3), "mesh", 4, 32, 16, 8, 16, 3, 3, 16, 16, 4, 8, 128, _AS_SILICON),
    _Probe((2, 2), "mesh", 2, 32, 24, 16, 8, 3, 2, 14, 32, 3, 4, 64,
           (3, 1, 0, 3, 8, 3, 4, 4, 8)),
    _Probe((1, 2), "mesh", 1, 32, 4, 0, 4, 3, 1, 12, 4, 1, 2, 32,
           (1, 1, 1, 1, 4, 1, 1, 1, 4)),
    _Probe((1, 3), "mesh", 2, 32, 8, 8, 32, 4, 6, 20, 8, 2, 16, 256,
           (2, 2, 4, 4, 32, 4, 6, 2, 28)),
    _Probe((3, 3), "king_mesh", 8, 32, 12, 8, 8, 3, 2, 16, 8, 6, 16, 64,
           (4, 1, 0, 2, 16, 2, 2, 3, 14)),
    _Probe((2, 3), "torus", 3, 32, 32, 32, 24, 3, 4, 13, 64, 2, 4, 128,
           (1, 1, 0, 2, 16, 2, 3, 3, 14)),
    _Probe((4, 4), "mesh", 6, 32, 6, 8, 12, 3, 3, 18, 16, 4, 8, 32,
           (2, 1, 0, 2, 16, 2, 3, 3, 14)),
    _Probe((1, 2), "mesh", 1, 64, 20, 32, 64, 5, 16, 32, 128, 8, 8, 128,
           (1, 1, 2, 1, 16, 1, 1, 1, 14)),
    _Probe((2, 3), "mesh", 2, 32, 16, 8, 16, 3, 3, 16, 16, 4, 4, 128, _AS_SILICON, hops=3),
    _Probe((2, 3), "mesh", 2, 32, 8, 8, 16, 3, 3, 16, 16, 4, 4, 128, _AS_SILICON,
           shared_registers=16),
    _Probe((2, 2), "mesh", 2, 16, 16, 8, 16, 3, 3, 16, 16, 4, 4, 128, _AS_SILICON),
)  # fmt: skip

RUN_ON = (0, 1)
"""The probes whose energy is analysed."""


def probes() -> list[Architecture]:
    return [parse_architecture(yaml.safe_dump(_spec(probe)), "probe.yaml") for probe in _PROBES]


def _spec(probe: _Probe) -> dict[str, object]:
    (rows, columns), (load, simple, rare, *slow) = probe.shape, probe.latencies
    tiles = [{"tile_x": x, "tile_y": y} for y in range(rows) for x in range(columns)]
    shared = probe.shared_registers
    first = [*_SIMPLE, *_SLOW, *(_RARE if rare else ()), "counter", "return"]
    latencies = dict.fromkeys(_SIMPLE, simple) | dict(zip(_SLOW, slow)) | {"mem_indexed": load}
    if probe.width < 32:
        first = [unit for unit in first if not unit.startswith("f")]
    if rare:
        latencies |= dict.fromkeys(_RARE, rare) | {"sqrt": 6 * rare}
    return {
        "support_counter": True,
        "per_cgra_defaults": {
            "rows": rows,
            "columns": columns,
            "base_topology": probe.topology,
            "ctrl_mem_items": probe.slots,
            "pipeline_stages": probe.stages,
            "counter_depth": probe.depth,
            "launch_values": 2 * probe.constants - 1,
        },
        "tile_defaults": {
            "fu_types": _PLAIN,
            "num_registers": probe.registers,
            "data_width": probe.width,
            "constants": probe.constants,
            "operands": probe.operands,
            "initial_values": 1,
            "kept_values": probe.kept,
            "address_width": probe.address_width,
            "float_remainder": False,
        },
        "tile_overrides": [
            {**tiles[0], "fu_types": first},
            *({**tile, "fu_types": _MEMORY} for tile in tiles[-probe.memory_tiles :]),
        ],
        "shared_registers": [{"row": 0, "num_registers": shared}] if shared else [],
        "link_defaults": {
            "latency": 2 if probe.topology == "torus" else 1,
            "hops_per_cycle": probe.hops,
        },
        "fu_latencies": latencies,
        "scratchpad": {
            "bytes": 4096,
            "banks": probe.banks,
            "transfer_bytes_per_cycle": probe.bus // 8,
        },
        "buses": {
            "data_width": probe.bus,
            "control_width": 64 if probe.bus > 64 else 32,
            "direct_transfers": probe.topology == "torus",
        },
    }


_BODIES = (
    ("i32", ["addi"]),
    ("i32", ["muli", "addi"]),
    ("i32", ["xori", "subi", "maxsi", "andi", "addi", "ori"]),
    ("i32", ["muli", "addi", "muli", "subi", "muli", "addi", "muli", "xori"]),
    ("i16", ["subi", "minsi", "addi"]),
    ("f32", ["mulf", "addf"]),
    ("f32", ["addf", "mulf", "subf", "mulf"]),
    ("i8", ["addi", "muli"]),
)


def programs() -> Iterator[str]:
    """Loops that differ in their ops, and in how much they compute for each word that they move."""
    for number, (type, ops) in enumerate(_BODIES):
        yield _program(type, ops, passes=1 + 3 * (number % 2))


def _program(type: str, ops: Sequence[str], passes: int) -> str:
    buffer, lines, last = f"memref<136x{type}>", [], "%x0"
    for n, op in enumerate(ops, 1):
        lines += [
            f"%x{n} = affine.load %b[%i + {n % 3}] : {buffer}",
            f"%y{n} = arith.{op} {last}, %x{n} : {type}",
        ]
        last = f"%y{n}"
    body = "\n".join(lines)
    return f"""func.func @probe(%a: {buffer}, %b: {buffer}) {{
      affine.for %pass = 0 to {passes} {{
        affine.for %i = 0 to 128 {{
          %x0 = affine.load %a[%i] : {buffer}
          {body}
          affine.store {last}, %a[%i] : {buffer}
        }}
      }}
      return
    }}"""
