"""How much of a space's true front `neura-explore --budget` finds in a fifth of the runs."""

import argparse
import contextlib
import csv
import io
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.cases import CORPUS
from neura.tools import explore

PROGRAM = CORPUS / "classic" / "fir"
AXES = (
    "per_cgra_defaults.rows+columns=2:3,3:3,3:4,4:4",
    "per_cgra_defaults.ctrl_mem_items=2,4,8,16",
    "scratchpad.bytes=1024,4096,16384",
    "scratchpad.banks=2,8",
    "fu_latencies.mul=1,2",
)
BASE = """
per_cgra_defaults: {counter_depth: 3, pipeline_stages: 16, launch_values: 31}
tile_defaults:
  {fu_types: [add, mul, logic, cmp, sel, counter, mem_indexed], num_registers: 8, data_width: 32,
   constants: 8, operands: 3, initial_values: 1, kept_values: 2, address_width: 16}
fu_latencies: {mem_indexed: 3}
buses: {control_width: 64}
"""
WANTED = 0.95

Points = list[tuple[float, float]]


def explored(folder: Path, *options: str) -> Points:
    """The area and the run time of each design that ran."""
    (folder / "base.yaml").write_text(BASE)
    arguments = [PROGRAM / "kernel.mlir", "--inputs", PROGRAM / "inputs.npz", "-o", folder]
    arguments += ["--architecture-spec", folder / "base.yaml", *(f"--vary={x}" for x in AXES)]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if explore.main([*map(str, arguments), *options]):
            sys.exit("the sweep failed")
    with (folder / "designs.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["geomean_run_time_us"]]
    return [(float(row["area_mm2"]), float(row["geomean_run_time_us"])) for row in rows]


def hypervolume(points: Points, corner: tuple[float, float]) -> float:
    """The area of what the points beat, up to the corner."""
    volume, least = 0.0, corner[1]
    for area, time in sorted(points):
        if area < corner[0] and time < least:
            volume, least = volume + (corner[0] - area) * (least - time), time
    return volume


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.search", description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("-o", type=Path, help="keep the runs in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.o or Path(scratch)).mkdir(exist_ok=True)
        every = explored(folder)
        budget = len(every) // 5
        # The searches find their runs in the record, and are charged for them all the same.
        searches = [
            explored(folder, f"--budget={budget}", f"--seed={n + 1}") for n in range(options.seeds)
        ]
    front = [x for x in every if not any(y != x and y[0] <= x[0] and y[1] <= x[1] for y in every)]
    print(f"{len(every)} designs, {len(front)} on the front; {budget} runs for each search")
    means = []
    for name, points in (("the worst of all designs", every), ("the worst of the front", front)):
        corner = (1.1 * max(x for x, _ in points), 1.1 * max(y for _, y in points))
        shares = [hypervolume(found, corner) / hypervolume(every, corner) for found in searches]
        means.append(statistics.mean(shares))
        print(f"up to 1.1 times {name}: mean {means[-1]:.1%}, least {min(shares):.1%}")
    return int(min(means) < WANTED)


if __name__ == "__main__":
    sys.exit(main())
