"""What the learned cost model knows of a kernel on an array.

Each feature is a ratio, so that one model serves arrays of any size.
"""

import math

from neura.arch.model import Architecture
from neura.arch.units import MEMORY_UNITS
from neura.cost.kernel_estimate import KernelEstimate

FIRST_FEATURES = (
    *("one", "fill", "fill_over_80", "fill_over_95", "memory_fill", "recurrence_share"),
    *("per_ii", "ii_over_depth", "edges_per_op", "wide_ops", "link_load", "link_load_squared"),
    *("largest_fan_out", "waiting", "register_load", "no_registers", "diameter_over_depth"),
    *("slow_links", "exit", "order_edges", "sparse", "fill_per_ii"),
)
"""Those of format version 1."""

_FLAWS = ("no_registers", "slow_links", "few_memory_tiles")
_DEMANDS = ("fill", "per_ii", "recurrence_share", "waiting", "size", "control_fill")
"""A flaw of the array costs only as far as the kernel leans on it, so each pair is a feature."""

FEATURES = (
    *FIRST_FEATURES,
    *("few_memory_tiles", "no_registers_and_slow_links"),
    *(f"{flaw}_by_{demand}" for flaw in _FLAWS for demand in _DEMANDS),
)
BANK_FEATURES = ("overload", "collisions", "bank_load")
_IN_STEP = 0.1
"""How often two accesses that are in step still meet, against two that are not."""


def features(estimate: KernelEstimate, arch: Architecture) -> list[float]:
    """In the order of FEATURES."""
    graph, ii, tiles = estimate.graph, estimate.least_ii, len(arch.tiles)
    ops, data = max(len(graph.nodes), 1), [edge for edge in graph.edges if edge.kind == "data"]
    links = max(len(arch.links), 1)
    fill, link_load = ops / (tiles * ii), min(len(data) / (links * ii), 2)
    memory_tiles = sum(bool(tile.units & MEMORY_UNITS) for tile in arch.tiles)
    operands = [0] * ops
    for edge in data:
        operands[edge.target] += 1
    waiting = sum(edge.distance for edge in data)
    registers = sum(tile.registers for tile in arch.tiles) + sum(arch.shared_in.values())
    found: dict[str, float] = {
        "one": 1,
        "fill": fill,
        "fill_over_80": max(fill - 0.8, 0),
        "fill_over_95": max(fill - 0.95, 0),
        "memory_fill": _accesses(estimate) / (max(memory_tiles, 1) * ii),
        "recurrence_share": estimate.bounds.rec_mii / ii if ii > 1 else 0,
        "per_ii": 1 / ii,
        "ii_over_depth": min(ii / estimate.depth, 3),
        "edges_per_op": len(data) / ops,
        "wide_ops": sum(count > 2 for count in operands) / ops,
        "link_load": link_load,
        "link_load_squared": link_load * link_load,
        "largest_fan_out": min(max(estimate.fan_outs().values(), default=0) / (4 * ii), 3),
        "waiting": min(waiting / ops, 2),
        "register_load": min((waiting * ii + len(data)) / (registers * ii + 8), 2),
        "no_registers": registers == 0,
        "diameter_over_depth": min(math.sqrt(min(tiles, ops)) / estimate.depth, 2),
        "slow_links": min(sum(link.latency - 1 for link in arch.links) / links, 2),
        "exit": not arch.support_counter,
        "order_edges": min((len(graph.edges) - len(data)) / ops, 2),
        "sparse": max(0.5 - fill, 0),
        "fill_per_ii": fill / ii,
        "few_memory_tiles": max(1 - 2 * memory_tiles / tiles, 0),
        "size": min(ops / (8 * tiles), 1),
        "control_fill": min(ii / arch.ctrl_mem_items, 1),
    }
    found["no_registers_and_slow_links"] = found["no_registers"] * found["slow_links"]
    plain = FEATURES[: -len(_FLAWS) * len(_DEMANDS)]
    return [
        *(float(found[name]) for name in plain),
        *(float(found[flaw] * found[demand]) for flaw in _FLAWS for demand in _DEMANDS),
    ]


def bank_features(estimate: KernelEstimate, ii: float, banks: int) -> list[float]:
    """In the order of BANK_FEATURES, for a kernel that runs at `ii` behind so many banks.

    `overload` is the stalls for each cycle that no layout avoids, and `collisions` those that
    random addresses would add, for the accesses that are out of step: the mapper keeps most of the
    others apart. `bank_load` is the share of the banks that the kernel keeps busy.
    """
    load = estimate.words / ii / banks
    collisions = min(load * max(_accesses(estimate) / ii - 1, 0) / 2, 2)
    collisions *= _IN_STEP + (1 - _IN_STEP) * estimate.out_of_step
    return [max(load, estimate.hottest / ii, 1) - 1, collisions, min(load, 1)]


def _accesses(estimate: KernelEstimate) -> int:
    return sum(node.unit in MEMORY_UNITS for node in estimate.graph.nodes)
