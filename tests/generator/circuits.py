"""Generated programs on the Verilog of generated arrays: `python -m tests.generator.circuits`."""

import argparse
import random
import tempfile
from pathlib import Path

import hypothesis
import yaml
from hypothesis import HealthCheck, Phase, given, settings

from neura.api import compile_program
from neura.arch.model import LEAST_BUS_LATENCY
from neura.arch.reader import parse_architecture
from neura.arch.units import FUNCTION_UNITS
from neura.hardware.circuits import CIRCUITS
from neura.hardware.cosim.compare import disagreements
from neura.hardware.cosim.run import run_on_verilog
from neura.hardware.firmware.target import firmware_files
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.compare import differences
from neura.sim.machine import Machine
from tests.generator.arrays import array_specs, system_specs
from tests.generator.schedules import RandomSchedule
from tests.generator.search import search
from tests.hardware.support import compile_strictly, lint, verilog_of

MOST_TILES = 12


def small_spec(seed, systems, buses, limits):
    """A drawn spec with few tiles, whose units all have circuits."""
    drawn = []

    @hypothesis.seed(seed)
    @settings(
        max_examples=60,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given((system_specs if systems else array_specs)(limits))
    def draw(text):
        tiles = sum(len(array.tiles) for array in parse_architecture(text, "a.yaml").arrays)
        if 3 < tiles <= MOST_TILES:
            drawn.append(text)

    draw()
    spec, chance = yaml.safe_load(drawn[-1]), random.Random(seed)
    sections = [spec, spec["tile_defaults"], *spec.get("tile_overrides", [])]
    for section in [*sections, *spec.get("cgra_overrides", [])]:
        if "fu_types" in section:
            lacking = set(FUNCTION_UNITS) - CIRCUITS.keys()
            section["fu_types"] = [unit for unit in section["fu_types"] if unit not in lacking]
        if buses and (pad := section.get("scratchpad")):
            pad["transfer_latency"] = max(pad["transfer_latency"], LEAST_BUS_LATENCY)
    if buses:
        widths = chance.choice([32, 64]), chance.choice([32, 64, 128, 256, 512])
        spec["buses"] = dict(zip(("control_width", "data_width"), widths))
    return yaml.safe_dump(spec)


def search_circuit(seed, count, systems, buses, limits, folder, family="free"):
    """Raises on the first failure. Returns the number of kernels by each program's digest."""
    return search_on(small_spec(seed, systems, buses, limits), seed, count, folder, family)


def checked_run(bundle, inputs, hardware):
    """The run on the Verilog, once it equals the simulator's."""
    simulated, firmware = Machine(bundle).run(inputs), firmware_files(bundle)
    compile_strictly(firmware, ["neura_program.c"])
    run = run_on_verilog(bundle, firmware, hardware, inputs, 10**6 + 100 * simulated.cycles.total)
    assert not (found := disagreements(run, simulated, bundle.arch)), found
    return run


def search_on(spec, seed, count, folder, family="free"):
    hardware = verilog_of(spec, folder)
    assert lint(hardware) == "", spec

    def check(program, spec, reread, schedule):
        chosen = RandomSchedule(seed=schedule) if schedule % 2 else ScheduleTasks("none")
        arch, inputs = parse_architecture(spec, "array.yaml"), list(program.inputs.values())
        bundle = compile_program("generated.mlir", arch, None, program.text, chosen).bundle
        assert not differences(checked_run(bundle, inputs, hardware).outputs, program.outputs)
        return bundle

    return search(seed, count, "random", shrink=False, check=check, spec=spec, family=family)


def main():
    parser = argparse.ArgumentParser("python -m tests.generator.circuits")
    parser.add_argument("--arrays", type=int, default=20)
    parser.add_argument("--programs", type=int, default=25, help="on each array")
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    for seed in range(options.seed, options.seed + options.arrays):
        with tempfile.TemporaryDirectory() as folder:
            kinds = {"systems": seed % 4 > 0, "buses": seed % 3 > 0, "limits": seed % 5 < 3}
            passed = search_circuit(
                seed, options.programs, folder=Path(folder), family="both", **kinds
            )
        print(f"seed {seed}: {len(passed)} programs, {sum(passed.values())} kernels", flush=True)


if __name__ == "__main__":
    main()
