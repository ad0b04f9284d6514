"""Runs programs on the Verilog, and records the top module's ports in every cycle."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neura.hardware.cosim.run import run_on_verilog
from neura.hardware.firmware.target import firmware_files
from neura.hardware.verilog.folder import write_verilog
from neura.isa.bundle import Bundle
from neura.progress import Progress
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.sim.memory import Array
from neura.synthesis.netlist import CLOCKS, Module

_TOP = "neura_top.sv"


@dataclass(frozen=True)
class Recording:
    """For each port but the clock, its bits just before each rising edge: a row for each cycle.

    The run itself took `cycles`; the rest are the reset and the driver's start and end.
    """

    ports: dict[str, NDArray[np.uint8]]
    cycles: int

    def meaningful(self, output: str) -> NDArray[np.uint8]:
        """Which of its bits mean something. The rest may show what registers held at power-up."""
        mask = np.broadcast_to(self.ports["aresetn"], self.ports[output].shape)
        if output.endswith(("valid", "ready", "request")):
            return mask
        if bus := re.match(r"\w_axil?_(a[rw]|[rwb])", output):
            mask = mask & self.ports[f"{bus[0]}valid"]
            return (
                mask & self.ports["m_axi_wstrb"].repeat(8, 1) if output == "m_axi_wdata" else mask
            )
        return np.zeros_like(mask)


def record(
    files: Mapping[str, bytes],
    top: Module,
    runs: Sequence[tuple[Bundle, Sequence[Array]]],
    progress: Progress = None,
) -> list[Recording]:
    """`files` are the Verilog of `top`. Each run is a bundle with its arguments."""
    widths = {x: len(nets) for x, nets in (top.inputs | top.outputs).items() if x not in CLOCKS}
    with tempfile.TemporaryDirectory(prefix="neura-recording-") as name:
        folder, log = Path(name, "hardware"), Path(name, "ports.txt")
        writes = "".join(f'    $fwrite(recording, "%b", {port});\n' for port in widths)
        quoted = re.sub(r'["\\]', r"\\\g<0>", str(log))
        recorder = (
            f'  integer recording;\n  initial recording = $fopen("{quoted}", "w");\n'
            f"  always @(posedge aclk) begin\n{writes}  end\nendmodule\n"
        )
        body = files[_TOP].rpartition(b"endmodule")[0]
        write_verilog({**files, _TOP: body + recorder.encode()}, folder)
        recordings = []
        for bundle, arguments in runs:
            firmware = firmware_files(bundle)
            run = run_on_verilog(
                bundle, firmware, folder, arguments, DEFAULT_MAX_CYCLES, None, progress
            )
            bits = (np.fromfile(log, np.uint8) & 1).reshape(-1, sum(widths.values()))
            columns = np.split(bits, np.cumsum(list(widths.values()))[:-1], axis=1)
            ports = {port: column[:, ::-1] for port, column in zip(widths, columns)}
            recordings.append(Recording(ports, run.cycles.total))
    return recordings
