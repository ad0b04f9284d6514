"""`neura-sim --rtl`: runs a bundle on the Verilog, beside the simulator."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from neura.errors import Diagnostic, Location, NeuraError, UsageError
from neura.hardware.cosim.build import require_tools
from neura.hardware.cosim.compare import disagreements
from neura.hardware.cosim.run import Waves, check_architecture, run_on_verilog
from neura.hardware.firmware.bitstream import BITSTREAM, read_bitstream
from neura.hardware.firmware.target import firmware_files, is_firmware
from neura.hardware.verilog.folder import ARCHITECTURE, FILE_LIST, source_names
from neura.isa.bundle import Bundle, bundle_names, open_bundle
from neura.overwrites import note_inputs
from neura.progress import progress_line
from neura.sim.limits import DEFAULT_MAX_CYCLES, DEFAULT_WINDOW
from neura.sim.machine import Run
from neura.sim.memory import Array
from neura.sim.regions import comparable
from neura.tools.command import report


class OnVerilog:
    """A run of a bundle on the Verilog.

    It refuses what cannot run when it is made, before anything is built.
    """

    def __init__(self, options: argparse.Namespace, bundle: Bundle) -> None:
        self._options, self._bundle, self._folder = options, bundle, Path(options.rtl)
        if options.trace:
            raise UsageError("--trace shows the simulator, not the Verilog", fix="use --vcd")
        check_architecture(bundle, self._folder)
        sources = (FILE_LIST, ARCHITECTURE, *source_names(self._folder))
        note_inputs(*(self._folder / name for name in sources))
        self._firmware = self._stored_firmware() or firmware_files(bundle)
        require_tools()

    def _stored_firmware(self) -> dict[str, bytes]:
        """That of `--target firmware`, as it stands in the bundle's folder."""
        folder = Path(self._options.bundle)
        names = sorted(filter(is_firmware, bundle_names(folder)))
        if not names:
            return {}
        where = Location(str(folder / BITSTREAM))
        if BITSTREAM not in names:
            fix = "compile the program again with --target firmware"
            raise NeuraError("the bundle's firmware has no bitstream", where, fix)
        with open_bundle(folder) as read:
            firmware = {name: read(name) for name in names}
        read_bitstream(firmware[BITSTREAM], self._bundle.arch, where)
        return firmware

    def run(self, arguments: Sequence[Array], simulated: Run) -> tuple[Run, list[str]]:
        """The circuit's run, and how it differs from the `simulated` one."""
        options, arch = self._options, self._bundle.arch
        waves = None
        if options.vcd:
            waves = Waves(options.vcd, options.window or range(DEFAULT_WINDOW))
        limit = self._limit(simulated)
        with progress_line() as progress:
            show = progress or _first_of_each_kind()
            run = run_on_verilog(
                self._bundle, self._firmware, self._folder, arguments, limit, waves, show
            )
        if waves and run.cycles.total <= waves.window.start:
            cause = f"the run stops before cycle {waves.window.start:,}, so the window is empty"
            report(Diagnostic("warning", cause, fix="choose an earlier --window"))
        circuit, model = (
            replace(side, outputs=comparable(self._bundle.host, side.outputs))
            for side in (run, simulated)
        )
        found = disagreements(circuit, model, arch)
        # The room that the locals take is the program's, and no counter has it.
        arrays = tuple(
            replace(use, peak_scratchpad_bytes=other.peak_scratchpad_bytes)
            for use, other in zip(run.arrays, simulated.arrays)
        )
        if arch.buses and not found:
            run = replace(run, kernels=simulated.kernels)
        return replace(run, arrays=arrays), found

    def _limit(self, simulated: Run) -> int:
        """The usual default would let a circuit that hangs run for hours."""
        if self._options.max_cycles != DEFAULT_MAX_CYCLES:
            return int(self._options.max_cycles)
        moved = simulated.bytes_moved + simulated.direct_bytes
        work = simulated.cycles.total + moved + 100 * simulated.launches
        return min(100_000 + 100 * work, DEFAULT_MAX_CYCLES)


def _first_of_each_kind() -> Callable[[str], None]:
    """Progress for a log: a line when a step begins, whose name is what precedes a colon."""
    seen: set[str] = set()

    def show(text: str) -> None:
        if (step := text.partition(":")[0]) not in seen:
            seen.add(step)
            print(step, file=sys.stderr, flush=True)

    return show
