"""The area and the clock of an architecture, by the quick model."""

from dataclasses import dataclass

from neura.arch.model import Architecture
from neura.errors import NeuraError
from neura.physical.components import (
    MEMORY,
    PART_OF,
    PARTS,
    SRAM,
    UNITS,
    around_units,
    components,
    has_frem,
    paths,
    sram_bits,
    units_in,
)
from neura.physical.technology import Technology, weighted
from neura.physical.units import unit_figures


@dataclass(frozen=True)
class Circuit:
    """What an architecture's circuit is expected to be, before layout.

    `areas` are in mm², by part. `limited_by` is the unit or the part on the critical path, and
    `left_out` names what the figures do not count.
    """

    areas: dict[str, float]
    flops: float
    clock_mhz: float
    limited_by: str
    left_out: tuple[str, ...]

    @property
    def area(self) -> float:
        return sum(self.areas.values())


def estimate_circuit(arch: Architecture, technology: Technology) -> Circuit:
    areas, flops, left_out = dict.fromkeys(PARTS, 0.0), 0.0, list[str]()
    for kind, copies, sizes in components(arch):
        areas[PART_OF[kind]] += copies * weighted(technology.area.get(kind, {}), sizes)
        flops += copies * weighted(technology.flops.get(kind, {}), sizes)
    delays = {kind: weighted(technology.delay.get(kind, {}), x) for kind, x in paths(arch).items()}
    longest = [(ns, PART_OF[kind]) for kind, ns in delays.items()]
    around = weighted(technology.delay.get("unit", {}), around_units(arch))
    for (unit, latency), copies in units_in(arch).items():
        if figures := unit_figures(unit, latency, arch, technology):
            areas[UNITS] += copies * figures.area
            flops += copies * figures.flops
            longest.append((figures.ns + around, unit))
        else:
            left_out.append(unit)
    areas[SRAM] = sram_bits(arch) * technology.sram_area
    if has_frem(arch):
        left_out.append("frem")
    if not all(array.scratchpad and technology.sram_area for array in arch.arrays):
        left_out.append(MEMORY)
    ns, limited_by = max(longest)
    if not ns:
        fix = "give the array a unit, or fit the technology again with neura-fit"
        raise NeuraError(f"no path of this array has a delay in {technology.name}", fix=fix)
    areas = {part: area / 1e6 for part, area in areas.items()}
    return Circuit(areas, flops, 1000 / ns, limited_by, tuple(dict.fromkeys(left_out)))
