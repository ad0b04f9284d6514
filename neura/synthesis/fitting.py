"""Fits a technology to the syntheses and the power analyses of the probes."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neura.api import compile_program
from neura.arch.model import Architecture
from neura.encoding.sizes import sizes_of
from neura.hardware.cosim.build import require_tools
from neura.hardware.verilog.folder import verilog_files
from neura.isa.bundle import Bundle
from neura.physical.components import Sizes, around_units, components, paths
from neura.physical.energy import Events, activity, count_events
from neura.physical.technology import Technology, UnitFigures, Weights, weighted
from neura.progress import Progress
from neura.sim.memory import Array
from neura.synthesis import probes
from neura.synthesis.library import Library, Sram
from neura.synthesis.netlist import Module
from neura.synthesis.parts import kind_of
from neura.synthesis.power import analyse_power
from neura.synthesis.recording import record
from neura.synthesis.synthesize import Synthesis, synthesize

_SWEEPS = 3000

Sample = tuple[Sizes, float]


@dataclass(frozen=True)
class PowerSample:
    """A run's events, and the µJ that the netlist spent on it, by part."""

    arch: Architecture
    events: Events
    energy: dict[str, float]


def fit_technology(library: Library, progress: Progress = None) -> Technology:
    library.check_power()
    require_tools()
    designs, syntheses, powers = probes.probes(), list[Synthesis](), list[PowerSample]()
    for number, arch in enumerate(designs):

        def show(text: str, number: int = number) -> None:
            if progress:
                progress(f"design {number + 1} of {len(designs)}: {text}")

        files = verilog_files(arch, None, lambda _: None)
        syntheses.append(synthesis := synthesize(arch, files, library, show, timed_in(arch)))
        if number in probes.RUN_ON:
            runs, events = list[tuple[Bundle, Sequence[Array]]](), list[Events]()
            for text in probes.programs():
                compiled = compile_program("probe.mlir", arch, text=text)
                events.append(count_events(compiled.bundle, compiled.check().run))
                runs.append((compiled.bundle, compiled.arguments))
            found = analyse_power(synthesis, record(files, synthesis.top, runs, show), show)
            powers += (PowerSample(arch, *pair) for pair in zip(events, found))
    return fitted(syntheses, powers)


def timed_in(arch: Architecture) -> list[str]:
    """The kinds of module whose paths the fit needs."""
    return ["unit", *paths(arch)]


def fitted(syntheses: Sequence[Synthesis], powers: Sequence[PowerSample]) -> Technology:
    areas, flops, delays = (defaultdict[str, list[Sample]](list) for _ in range(3))
    for synthesis in syntheses:
        sizes = defaultdict[str, Counter[str]](Counter)
        for kind, copies, each in components(synthesis.arch):
            sizes[kind].update({name: copies * size for name, size in each.items()})
        for kind, total in sizes.items():
            modules = [(x, n) for x, n in synthesis.copies.items() if kind_of(x.source) == kind]
            areas[kind].append((dict(total), sum(n * synthesis.area_of(x) for x, n in modules)))
            flops[kind].append((dict(total), sum(n * synthesis.flops_of(x) for x, n in modules)))
        for kind, each in paths(synthesis.arch).items():
            through = synthesis.timing.through.items()
            delays[kind].append((each, max(ns for x, ns in through if kind_of(x.source) == kind)))
    around, units = _units(syntheses)
    first, sram = syntheses[0], syntheses[0].library.sram or Sram(0, 0, 0)
    technology = Technology(
        name=first.library.name,
        area={kind: least_squares(samples) for kind, samples in areas.items()},
        flops={kind: least_squares(samples) for kind, samples in flops.items()},
        delay={"unit": around} | {kind: least_squares(x) for kind, x in delays.items()},
        energy={},
        units=units,
        clock_energy=first.clock_energy
        / sum(n * first.flops_of(x) for x, n in first.copies.items()),
        leakage=first.leakage / sum(n * first.area_of(x) for x, n in first.copies.items()),
        sram_area=sram.area,
        sram_leakage=sram.leakage,
        sram_energy=sram.energy,
    )
    spent = defaultdict[str, list[Sample]](list)
    for power in powers:
        for part, each in activity(power.events, power.arch, technology).items():
            spent[part].append((each, 1e6 * power.energy[part]))
    return replace(technology, energy={part: least_squares(x) for part, x in spent.items()})


def _units(syntheses: Sequence[Synthesis]) -> tuple[Weights, dict[str, list[UnitFigures]]]:
    """What a tile adds to the paths through its units, and each unit's figures without that."""
    seen = defaultdict[tuple[str, int, int], list[tuple[Synthesis, Module]]](list)
    for synthesis in syntheses:
        arch = synthesis.arch
        named = {
            match[1]: module
            for path, module in synthesis.top.walk()
            if kind_of(module.source) == "unit" and (match := re.search(r"with_(\w+)", path[-1]))
        }
        for unit, module in named.items():
            seen[unit, sizes_of(arch).data_width, arch.latency(unit)].append((synthesis, module))
    samples = [
        ({repr(key): 1.0, **around_units(synthesis.arch)}, synthesis.timing.through[module])
        for key, found in seen.items()
        if found[1:] and key[2] == 1  # A later stage may be a pipelined unit's longest.
        for synthesis, module in found
    ]
    weights = least_squares(samples)
    around = {name: weights.get(name, 0) for name in around_units(syntheses[0].arch)}
    units = defaultdict[str, list[UnitFigures]](list)
    for (unit, width, latency), found in sorted(seen.items()):
        figures = [
            (
                x.area_of(module),
                x.flops_of(module),
                x.timing.through[module] - weighted(around, around_units(x.arch)),
            )
            for x, module in found
        ]
        area, flops, ns = map(statistics.fmean, zip(*figures))
        units[unit].append(UnitFigures(width, latency, area, flops, max(ns, 0)))
    return around, dict(units)


def least_squares(samples: Sequence[Sample]) -> Weights:
    """The weights, none negative, that leave the least squares of the relative errors.

    This is coordinate descent: each weight in turn takes the best value that it may have.
    """
    names = list(dict.fromkeys(name for sizes, _ in samples for name in sizes))
    rows = [
        [sizes.get(name, 0) / wanted for name in names] for sizes, wanted in samples if wanted > 0
    ]
    matrix, weights = np.array(rows).reshape(len(rows), len(names)), np.zeros(len(names))
    products, aims = matrix.T @ matrix, matrix.sum(axis=0)
    for _ in range(_SWEEPS):
        for n in np.flatnonzero(products.diagonal()):
            weights[n] = max(weights[n] + (aims[n] - products[n] @ weights) / products[n, n], 0)
    return dict(zip(names, weights.tolist()))
