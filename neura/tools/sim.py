"""`neura-sim`: runs a bundle."""

import argparse
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from neura.errors import Location, NeuraError
from neura.isa.bundle import bundle_names, read_bundle
from neura.overwrites import note_inputs
from neura.physical.technology import load_technology
from neura.sim.faults import Fault
from neura.sim.inputs import check_inputs, write_arrays
from neura.sim.machine import Machine
from neura.sim.made_inputs import make_inputs
from neura.sim.regions import named_outputs
from neura.tools.command import DIFFERENT, report, run
from neura.tools.running import add_run_options, check_run_outputs, read_inputs, write_reports
from neura.tools.viewing import add_view_options, write_views
from neura.views.report import Report, summary
from neura.views.scene import Scene


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "neura-sim", description="Run a bundle cycle by cycle.", allow_abbrev=False
    )
    parser.add_argument("bundle", metavar="DIR", help="the folder that neura-compiler -o wrote")
    parser.add_argument(
        "--rtl", metavar="HW", help="run on the Verilog that neura-rtl wrote to this folder"
    )
    add_run_options(parser)
    add_view_options(parser)
    options = parser.parse_args(argv)
    return run(lambda: _simulate(options))


def _simulate(options: argparse.Namespace) -> int:
    folder = Path(options.bundle)
    bundle = read_bundle(options.bundle, report)
    note_inputs(*(folder / name for name in bundle_names(folder)))
    scene = Scene(bundle.host.name, bundle, technology=load_technology(options.technology))
    circuit = None
    if options.rtl is not None:
        from neura.tools.on_verilog import OnVerilog

        circuit = OnVerilog(options, bundle)
    check_run_outputs(options)
    # With --rtl the waveform is the circuit's, so the simulator writes the other views only.
    views = (
        argparse.Namespace(**vars(options) | {"vcd": None, "window": None}) if circuit else options
    )
    started = time.perf_counter()
    machine = Machine(bundle)
    seconds = time.perf_counter() - started
    given = None if options.inputs is None else read_inputs(options)
    if given is None:
        try:
            arguments = make_inputs(machine, options.max_cycles)
        except Fault as fault:
            write_views(views, scene.stopped_by(fault, fault.made_inputs))
            raise
    else:
        arguments = check_inputs(bundle.host, given, Location(options.inputs))
    started = time.perf_counter()
    try:
        result = machine.run(arguments, options.max_cycles)
    except NeuraError as error:
        write_views(views, scene.stopped_by(error, arguments))
        raise
    differences: list[str] = []
    if circuit:
        scene = replace(scene, simulated=result)
        result, differences = circuit.run(arguments, result)
    seconds += time.perf_counter() - started
    if options.outputs:
        write_arrays(options.outputs, named_outputs(bundle.host, result.outputs, given))
    times = {"compile": 0.0, "map": 0.0, "simulate": seconds}
    scene = replace(scene, run=result, arguments=arguments, failures=differences)
    write_reports(views, Report(scene, times))
    print(summary(scene), flush=True)
    if differences:
        heading = "error: the run on the Verilog differs from the simulator's"
        print(heading, *differences, sep="\n  ", file=sys.stderr)
        return DIFFERENT
    if circuit:
        equal = "every cycle count" if bundle.arch.buses else "the arrays' cycles"
        print(f"\nRan on the Verilog: every output and {equal} equal the simulator's.")
    return 0
