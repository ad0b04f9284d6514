"""How a run on the Verilog differs from the simulator's run of the same bundle."""

from dataclasses import asdict

from neura.arch.model import Architecture
from neura.sim.compare import differences
from neura.sim.machine import Run


def disagreements(circuit: Run, simulated: Run, arch: Architecture) -> list[str]:
    """A line for each output and each figure that should be equal, and is not."""
    found, expected = _figures(circuit, arch), _figures(simulated, arch)
    return differences(circuit.outputs, simulated.outputs) + [
        f"{name}: {figure:,}, where the simulator has {expected[name]:,}"
        for name, figure in found.items()
        if figure != expected[name]
    ]


def _figures(run: Run, arch: Architecture) -> dict[str, int]:
    """Without bus widths, the simulator's engines and driver are idealised."""
    figures = {f"{part} cycles": n for part, n in asdict(run.cycles).items()} if arch.buses else {}
    for use in run.arrays:
        of_array = {
            "launches": use.launches,
            "cycles without stalls": use.busy_cycles - use.stall_cycles,
            "bytes in": use.bytes_in,
            "bytes out": use.bytes_out,
            "direct bytes": use.direct_bytes,
        }
        if arch.buses:
            of_array |= {"stalls": use.stall_cycles, "transfer cycles": use.transfer_cycles}
        figures |= {f"array {use.array}'s {name}": figure for name, figure in of_array.items()}
    return figures
