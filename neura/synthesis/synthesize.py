"""Synthesizes an architecture's Verilog, and sums up the netlist."""

import tempfile
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from neura.arch.model import Architecture
from neura.hardware.verilog.units import units_without_circuits
from neura.physical.components import MEMORY, PART_OF, PARTS, SRAM, sram_bits
from neura.progress import Progress
from neura.synthesis.liberty_syntax import without_line_comments
from neura.synthesis.library import Library
from neura.synthesis.mapping import Mapper
from neura.synthesis.netlist import Module
from neura.synthesis.parts import kind_of
from neura.synthesis.programs import require_programs
from neura.synthesis.timing import Timing, time_netlist


@dataclass(frozen=True)
class Synthesis:
    """The netlist of an architecture, and its timing. `mapped` of its modules were not cached."""

    arch: Architecture
    library: Library
    top: Module
    timing: Timing
    mapped: int

    @cached_property
    def copies(self) -> Counter[Module]:
        """Of each module, but for what stands in for the banks."""
        return Counter(x for _, x in self.top.walk() if kind_of(x.source) != "sram")

    def area_of(self, module: Module) -> float:
        """In µm², of its own gates."""
        return sum(self.library.cells[gate.cell].area for gate in module.gates)

    def flops_of(self, module: Module) -> int:
        return sum(bool(self.library.cells[gate.cell].state) for gate in module.gates)

    @cached_property
    def areas(self) -> dict[str, float]:
        """In mm², by part. The SRAM is its macro's area for so many bits."""
        areas = dict.fromkeys(PARTS, 0.0)
        for module, copies in self.copies.items():
            areas[PART_OF[str(kind_of(module.source))]] += copies * self.area_of(module) / 1e6
        if sram := self.library.sram:
            areas[SRAM] = sram_bits(self.arch) * sram.area / 1e6
        return areas

    @property
    def left_out(self) -> list[str]:
        """What the figures do not count: units that have no circuit, and memory with no macro."""
        has_memory = self.library.sram and all(array.scratchpad for array in self.arch.arrays)
        return [*units_without_circuits(self.arch), *([] if has_memory else [MEMORY])]

    @property
    def leakage(self) -> float:
        """In mW, of the cells."""
        cells = self.library.cells
        return sum(
            n * sum(cells[x.cell].leakage for x in module.gates)
            for module, n in self.copies.items()
        )

    @property
    def clock_energy(self) -> float:
        """In pJ for one cycle: what the flip-flops' clock pins take to rise and to fall."""
        total, volts = 0.0, self.library.volts
        for module, copies in self.copies.items():
            cells = (self.library.cells[gate.cell] for gate in module.gates)
            pins = (cell.inputs[cell.clock] for cell in cells if cell.state)
            total += copies * sum(2 * pin.energy + pin.load * volts**2 for pin in pins)
        return total

    @property
    def clock_mhz(self) -> float:
        return 1000 / self.timing.period


def synthesize(
    arch: Architecture,
    files: Mapping[str, bytes],
    library: Library,
    progress: Progress = None,
    timed: Collection[str] = (),
) -> Synthesis:
    """`files` are those of its folder of Verilog. `timed` are kinds of module, for `Timing`."""
    require_programs()
    with tempfile.TemporaryDirectory(prefix="neura-synthesis-") as name:
        scratch = Path(name)
        (scratch / "cells.lib").write_text(without_line_comments(library.text), encoding="utf-8")
        mapper = Mapper(files, library, scratch, progress)
        top = mapper.map("neura_top")
        if progress:
            progress("timing the netlist")
        return Synthesis(
            arch, library, top, time_netlist(top, library, scratch, timed), mapper.mapped
        )
