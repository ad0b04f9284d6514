"""Both AXI ports under back-pressure, on a second simulator and against cocotbext-axi."""

from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from neura.hardware.cosim.job import Job
from neura.hardware.cosim.run import compile_firmware, result_of
from neura.hardware.firmware.target import firmware_files
from neura.hardware.verilog.folder import source_names
from neura.isa.bundle import read_bundle
from neura.sim.compare import differences
from neura.sim.machine import Machine
from neura.sim.made_inputs import make_inputs
from tests.hardware.tools import needs

pytestmark = needs("iverilog", "cc")


def run_on_icarus(bundle, hardware, inputs, scratch):
    firmware, memory = firmware_files(bundle), scratch / "memory.bin"
    library = compile_firmware(bundle, firmware, scratch)
    job = Job(memory, bundle, firmware["bitstream.bin"], inputs, arena=1 << 16)
    icarus = get_runner("icarus")
    sources = [hardware / name for name in source_names(hardware)]
    icarus.build(sources=sources, hdl_toplevel="neura_top", build_dir=scratch / "icarus")
    given = {"NEURA_MEMORY": str(memory), "NEURA_FIRMWARE": str(library)}
    given["COCOTB_LOG_LEVEL"] = "WARNING"
    results = icarus.test("tests.hardware.bus_bench", "neura_top", extra_env=given)
    assert get_results(Path(results)) == (1, 0) and job.status == 0
    return result_of(job)


def test_a_program_runs_on_icarus_under_back_pressure(small, tmp_path):
    bundle = read_bundle(small / "out")
    machine = Machine(bundle)
    inputs = make_inputs(machine, 10**6)
    simulated, run = machine.run(inputs), run_on_icarus(bundle, small / "hw", inputs, tmp_path)
    assert not differences(run.outputs, simulated.outputs)
    assert run.cycles.fabric == simulated.cycles.fabric > 0
    assert run.bytes_moved == simulated.bytes_moved
    assert run.cycles.transfer > simulated.cycles.transfer
