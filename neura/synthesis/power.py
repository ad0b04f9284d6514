"""A power analysis: simulates the netlist's gates on recorded runs, and adds up what they spend.

Gates have no delay here, so glitches are not counted. Nor is the load of wires.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neura.errors import Mismatch
from neura.hardware.cosim.run import c_compiler
from neura.physical.components import PARTS, SRAM, sram_bits
from neura.physical.energy import CLOCK, LEAKAGE
from neura.progress import Progress
from neura.synthesis.flat import Flat, Nets, flatten
from neura.synthesis.recording import Recording
from neura.synthesis.synthesize import Synthesis

RUNS_AT_ONCE = 8
_SHOWN_EVERY = 256

Bytes = NDArray[np.uint8]


def analyse_power(
    synthesis: Synthesis, recordings: Sequence[Recording], progress: Progress = None
) -> list[dict[str, float]]:
    """Each run's energy in µJ, by part. Raises Mismatch if the netlist does not do as recorded."""
    flat, found = flatten(synthesis.top, synthesis.library), list[dict[str, float]]()
    with tempfile.TemporaryDirectory(prefix="neura-gates-") as scratch:
        cycle = _compiled(flat, Path(scratch))
        for first in range(0, len(recordings), RUNS_AT_ONCE):
            batch = recordings[first : first + RUNS_AT_ONCE]
            switching, accesses = _simulate(synthesis, flat, cycle, batch, progress)
            for run, recording in enumerate(batch):
                parts = dict(zip(PARTS, switching[:, run].tolist()))
                parts |= _besides_gates(synthesis, recording.cycles, int(accesses[run]))
                found.append({part: picojoules / 1e6 for part, picojoules in parts.items()})
    return found


def _besides_gates(synthesis: Synthesis, cycles: int, accesses: int) -> dict[str, float]:
    sram, milliwatts = synthesis.library.sram, synthesis.leakage
    milliwatts += sram_bits(synthesis.arch) * sram.leakage if sram else 0
    return {
        SRAM: 32 * accesses * sram.energy if sram else 0,
        CLOCK: cycles * synthesis.clock_energy,
        LEAKAGE: cycles * milliwatts * synthesis.timing.period,
    }


def _compiled(flat: Flat, scratch: Path) -> Callable[..., None]:
    cases = " ".join(f"case {n}: value = {text}; break;" for n, text in enumerate(flat.functions))
    header = f"#define COLUMNS {flat.gates.shape[1]}\n#define FUNCTIONS {cases}\n"
    (scratch / "functions.h").write_text(header, encoding="utf-8")
    source = Path(__file__).with_name("gates.c")
    options = ("-std=c99", "-O2", "-shared", "-fPIC", "-I.", "-o", "gates.so")
    subprocess.run([*c_compiler(), *options, source], cwd=scratch, check=True)
    function = ctypes.CDLL(str(scratch / "gates.so")).cycle
    function.argtypes, function.restype = [ctypes.c_int64, *[ctypes.c_void_p] * 4], None
    return function


def _side_by_side(runs: Sequence[Sequence[Bytes]]) -> Bytes:
    """The runs' ports as a row for each cycle, with run n in bit n. Zeros follow its end."""
    length = max(len(ports[0]) for ports in runs)
    padded = [np.pad(np.hstack(ports), ((0, length - len(ports[0])), (0, 0))) for ports in runs]
    return np.packbits(padded, axis=0, bitorder="little")[0]  # type: ignore[no-any-return]


def _simulate(
    synthesis: Synthesis,
    flat: Flat,
    cycle: Callable[..., None],
    batch: Sequence[Recording],
    progress: Progress,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The pJ of each part in each run, and each run's accesses to the banks."""
    inputs = [port for port in synthesis.top.inputs if port in batch[0].ports]
    outputs = list(synthesis.top.outputs)
    driven, watched = (np.hstack([flat.ports[x] for x in ports]) for ports in (inputs, outputs))
    given = _side_by_side([[run.ports[port] for port in inputs] for run in batch])
    expected = _side_by_side([[run.ports[port] for port in outputs] for run in batch])
    meaningful = _side_by_side([list(map(run.meaningful, outputs)) for run in batch])
    nets, spent = np.zeros(flat.net_count, np.uint8), np.zeros((len(PARTS), 256))
    nets[1], banks = 255, _Banks(flat)
    arrays = (flat.gates, flat.energies, nets, spent)
    for now, values in enumerate(given):
        if progress and not now % _SHOWN_EVERY:
            progress(f"simulating the netlist: cycle {now:,} of {len(given):,}")
        nets[driven] = values
        cycle(len(flat.gates), *(array.ctypes.data for array in arrays))
        if not now:
            spent[:] = 0  # The gates have only settled.
        if (wrong := (nets[watched] ^ expected[now]) & meaningful[now]).any():
            port = next(x for x in outputs if watched[wrong.argmax()] in flat.ports[x])
            cause = f"the netlist differs from the Verilog: in {port}, at cycle {now:,}"
            raise Mismatch(
                cause, fix="try another version of Yosys, or report this as a bug in Neura"
            )
        banks.clock(nets)
    runs = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    return spent @ runs, banks.accesses


class _Banks:
    """The SRAMs, as `neura_sram.sv` describes them, for all runs at once."""

    def __init__(self, flat: Flat) -> None:
        self.accesses, self.count = np.zeros(RUNS_AT_ONCE, np.int64), len(flat.banks)
        self.ports: dict[str, Nets] = {}
        for port in flat.banks[0] if flat.banks else ():
            bits = max(len(bank[port]) for bank in flat.banks)
            self.ports[port] = np.array(
                [np.pad(x[port], (0, bits - len(x[port]))) for x in flat.banks]
            )
        rows = 1 << self.ports["address"].shape[1] if flat.banks else 0
        self.words = np.zeros((self.count, RUNS_AT_ONCE, rows, 32), np.uint8)

    def clock(self, nets: Bytes) -> None:
        if not self.count or not nets[self.ports["enable"]].any():
            return
        # By bank, run and bit.
        bits = {
            port: np.unpackbits(nets[wires][:, None], axis=1, bitorder="little")
            for port, wires in self.ports.items()
        }
        banks, runs = np.nonzero(bits["enable"][..., 0])
        self.accesses += np.bincount(runs, minlength=RUNS_AT_ONCE)
        port = {name: values[banks, runs] for name, values in bits.items()}
        rows = port["address"] @ (1 << np.arange(port["address"].shape[1]))
        old = self.words[banks, runs, rows]
        written = np.repeat(port["strobe"], 8, axis=1) & port["write"]
        self.words[banks, runs, rows] = np.where(written, port["write_data"], old)
        bits["read_data"][banks, runs] = np.where(port["write"], port["read_data"], old)
        nets[self.ports["read_data"]] = np.packbits(bits["read_data"], 1, bitorder="little")[:, 0]
