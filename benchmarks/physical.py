"""The quick model beside synthesis and power analysis, on designs and programs that it never saw.

    python -m benchmarks.physical --liberty CELLS.lib --liberty SRAM.lib

It needs Yosys, OpenSTA and Verilator, and the library that `--technology` was fitted to.
"""

import argparse
import random
import sys

import yaml

from benchmarks.cases import cases
from neura.arch.model import Architecture
from neura.arch.reader import load_architecture, parse_architecture
from neura.hardware.verilog.folder import verilog_files
from neura.passes.schedule_tasks import ScheduleTasks
from neura.physical.circuit import estimate_circuit
from neura.physical.components import SRAM
from neura.physical.energy import CLOCK, LEAKAGE, count_events, energy_by_part
from neura.physical.technology import Technology, load_technology
from neura.synthesis.library import Library, read_library
from neura.synthesis.power import analyse_power
from neura.synthesis.recording import record
from neura.synthesis.synthesize import synthesize
from neura.tools.command import add_technology_option
from neura.tools.liberty import add_liberty_option
from neura.views.report import table

PROGRAMS = ["classic/" + name for name in ("conv2d", "fir", "gemv", "jacobi2d", "relu")]
AREA, CLOCK_RATE, ENERGY = 0.10, 0.15, 0.25
"""The errors that are allowed."""


def design(seed: int) -> Architecture:
    """Every size is drawn at random. One tile has every unit, and the others are of two kinds."""
    pick = random.Random(seed).choice
    rows, columns, bus = pick([2, 3, 4]), pick([2, 3, 4]), pick([32, 64, 128])
    simple = ["add", "logic", "shift", "cmp", "sel", "return"]
    slow = {
        "mul": pick([1, 2, 3]),
        "div": pick([8, 12, 16, 24]),
        "type_conv": pick([1, 2, 3]),
        "fadd": pick([2, 3, 4, 5]),
        "fmul": pick([2, 3, 4]),
        "fdiv": pick([10, 14, 20]),
    }
    west = ({"tile_x": 0, "tile_y": y, "fu_types": [*simple, "mem_indexed"]} for y in range(rows))
    spec = {
        "per_cgra_defaults": {
            "rows": rows,
            "columns": columns,
            "base_topology": pick(["mesh", "mesh", "king_mesh"]),
            "ctrl_mem_items": pick([8, 10, 16, 20]),
            "counter_depth": pick([2, 3, 4]),
            "pipeline_stages": pick([8, 16, 32]),
            "launch_values": pick([15, 31]),
        },
        "tile_defaults": {
            "fu_types": [*simple, "counter", *pick([["mul"], ["mul", "fadd"], ["fadd", "fmul"]])],
            "num_registers": pick([8, 8, 16]),
            "constants": pick([6, 8, 12, 16]),
            "operands": pick([3, 3, 4]),
            "kept_values": pick([1, 2, 3, 4]),
            "address_width": pick([14, 16]),
            "data_width": 32,
            "initial_values": pick([1, 3]),
            "float_remainder": False,
        },
        "tile_overrides": [
            *west,
            {"tile_x": 1, "tile_y": 0, "fu_types": [*simple, *slow, "counter"]},
        ],
        "fu_latencies": {**slow, "mem_indexed": pick([2, 3, 3, 4])},
        "scratchpad": {
            "bytes": pick([2048, 8192]),
            "banks": pick([4, 8]),
            "transfer_bytes_per_cycle": bus // 8,
        },
        "buses": {"data_width": bus, "control_width": pick([32, 64])},
    }
    return parse_architecture(yaml.safe_dump(spec), f"design {seed}")


def compare_designs(library: Library, technology: Technology, count: int) -> bool:
    """The SRAM is the same product on both sides, so the area here is that of the cells alone."""
    is_close = True
    print("design  cells, mm²  model  error     MHz  model  error", flush=True)
    for seed in range(1, count + 1):
        arch = design(seed)
        real = synthesize(arch, verilog_files(arch, None, print), library)
        model = estimate_circuit(arch, technology)
        area, guess = (sum(x.areas.values()) - x.areas[SRAM] for x in (real, model))
        errors = guess / area - 1, model.clock_mhz / real.clock_mhz - 1
        print(
            f"{seed:6}  {area:10.3f}  {guess:5.3f}  {errors[0]:+5.1%}  "
            f"{real.clock_mhz:6.1f}  {model.clock_mhz:5.1f}  {errors[1]:+5.1%}",
            flush=True,
        )
        is_close &= abs(errors[0]) <= AREA and abs(errors[1]) <= CLOCK_RATE
    return is_close


def compare_energy(library: Library, technology: Technology, spec: str) -> bool:
    """The clock is most of the energy and easy to forecast, so the gates' share is shown too."""
    arch, runs, forecasts = load_architecture(spec), [], []
    files, circuit = verilog_files(arch, None, print), estimate_circuit(arch, technology)
    real, chosen = synthesize(arch, files, library), cases(PROGRAMS)
    for case in chosen:
        compiled, verdict, _ = case.run(arch, ScheduleTasks())
        runs.append((compiled.bundle, compiled.arguments))
        events = count_events(compiled.bundle, verdict.run)
        forecasts.append(energy_by_part(events, arch, circuit, technology))
    rows, is_close = [("program", "µJ", "model", "error", "of it, gates", "model", "error")], True
    found = analyse_power(real, record(files, real.top, runs))
    for case, pair in zip(chosen, zip(found, forecasts)):
        totals = [sum(each.values()) for each in pair]
        gates = [sum(x.values()) - x[CLOCK] - x[LEAKAGE] - x[SRAM] for x in pair]
        cells = ((f"{a:.3f}", f"{b:.3f}", f"{b / a - 1:+.1%}") for a, b in (totals, gates))
        rows.append((case.name, *next(cells), *next(cells)))
        is_close &= abs(totals[1] / totals[0] - 1) <= ENERGY
    for name, x in (("synthesis", real), ("model", circuit)):
        print(f"{spec} by {name}: {sum(x.areas.values()):.2f} mm², {x.clock_mhz:.1f} MHz")
    print(table(rows))
    return is_close


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.physical", description=__doc__)
    add_liberty_option(parser, required=True)
    add_technology_option(parser)
    parser.add_argument("--designs", type=int, default=10)
    parser.add_argument(
        "--architecture-spec", default="silicon_4x4", help="for energy; '' for none"
    )
    options = parser.parse_args()
    library, technology = read_library(options.liberty), load_technology(options.technology)
    spec = options.architecture_spec
    close = [not spec or compare_energy(library, technology, spec)]
    close.append(compare_designs(library, technology, options.designs))
    return int(not all(close))


if __name__ == "__main__":
    sys.exit(main())
