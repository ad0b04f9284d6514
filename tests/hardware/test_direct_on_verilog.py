"""Direct transfers on the circuit, beside kernels and the host's accesses."""

from random import Random

import numpy as np

from neura.hardware.cosim.compare import disagreements
from neura.hardware.cosim.run import run_on_verilog
from neura.hardware.firmware.target import firmware_files
from neura.isa.bundle import parse_bundle
from tests.hardware.support import lint, verilog_of
from tests.hardware.tools import needs
from tests.simulator.handmade import Program, count

pytestmark = needs("verilator", "cc")

SPEC = """
per_cgra_defaults: {rows: 2, columns: 2, ctrl_mem_items: 4, pipeline_stages: 2}
tile_defaults: {fu_types: [counter, mem_indexed], num_registers: 0, constants: 4, operands: 3}
multi_cgra_defaults: {columns: 3, hop_latency: 3}
scratchpad: {bytes: 4096, banks: 5}
buses: {direct_transfers: true}
"""


def shuffling(spec, seed):
    """Boxes of bytes, halves, words or pairs of them, between locals of several layouts."""
    random, dtype = Random(seed), (np.int8, np.int16, np.int32, np.int64)[seed % 4]
    p = Program(spec, *(count(6, 16, dtype=dtype) * n for n in range(1, 7)), count(90))
    element, arrays = p.types[0].element, [n for n in range(3) if not p.arch.reaches_home(n)]
    places = []
    for n in range(6):
        array, strides = arrays[n % len(arrays)], random.choice([(16, 1), (17, 1), (1, 6)])
        local = p.local(array, 1024 * (n // len(arrays)), 6, 16, element=element, strides=strides)
        p.wait(p.move("in", p.arguments[n], local))
        places.append(local)
    busy = {array: p.local(array, 3072, 90) for array in arrays}
    for local in busy.values():
        p.wait(p.move("in", p.arguments[6], local))
    for _ in range(6):
        tokens = [p.read(n, busy[n], random.randrange(80), (0, 1)) for n in arrays]
        random.shuffle(places)
        for home, local in zip(places[:3], places[3:]):
            sizes = [random.randint(1, 6), random.choice([16, random.randint(1, 16)])]
            starts, at = ([random.randint(0, n - m) for n, m in zip((6, 16), sizes)] for _ in "ab")
            tokens.append(p.move(random.choice(["in", "out"]), home, local, starts, sizes, at))
        p.load(busy[random.choice(arrays)], random.randrange(90))
        for token in tokens:
            p.wait(token)
        p.wait(p.move("in", places[0], places[0], [0, 3], [6, 12], [0, 1]))
    for home, local in zip(p.arguments, places):
        p.wait(p.move("out", home, local))
    return p


def check(spec, seeds, folder):
    assert lint(verilog_of(spec, folder)) == ""
    for seed in seeds:
        p = shuffling(spec, seed)
        bundle, simulated = parse_bundle(p.files().__getitem__), p.run(stepper=False)
        circuit = run_on_verilog(bundle, firmware_files(bundle), folder, p.inputs, 10**6)
        assert simulated.direct_bytes
        assert not (found := disagreements(circuit, simulated, p.arch)), found


def test_outputs_and_cycles_are_the_simulators(tmp_path):
    check(SPEC, range(4), tmp_path)
