"""Large programs on several arrays, behind a scratchpad, and on an array without floats."""

import sys
import tempfile
from pathlib import Path

import yaml

import neura
from neura.sim.machine import Run
from neura.views.report import table

LARGE = Path(__file__).parent / "large"
QUAD = Path(neura.__file__).parent / "arch" / "quad_4x4.yaml"


def checked(path: Path, spec: str | Path) -> tuple[Run, Run]:
    """The program's run and the reference's, which is all on the host."""
    verdict = neura.compile(path, architecture=spec).check()
    if verdict.differences:
        sys.exit(f"{path.stem} on {spec}: {verdict.differences[0]}")
    return verdict.run, verdict.reference


def compare_systems() -> None:
    rows: list[tuple[object, ...]] = [
        ("program", "one", "four", "times quicker", "scratchpad", "times slower", "moved", "stalls")
    ]
    for path in sorted(LARGE.glob("*.mlir")):
        specs = ("counter_4x4", "quad_4x4", "scratchpad_4x4")
        runs = [checked(path, spec)[0] for spec in specs]
        one, four, small = (run.cycles.total for run in runs)
        moved = runs[2].bytes_moved / sum(x.nbytes for x in runs[2].outputs.values())
        row = (path.stem, one, four, f"{one / four:.2f}", small, f"{small / one:.2f}")
        rows.append((*row, f"{moved:.2f}", runs[2].arrays[0].stall_cycles))
    print(table(rows), "moved: the scratchpad's bytes over those of the arguments", sep="\n")


def spread_over_sixteen() -> None:
    with tempfile.TemporaryDirectory() as folder:
        gemm, grid = Path(folder, "gemm.mlir"), Path(folder, "grid.yaml")
        gemm.write_text((LARGE / "gemm.mlir").read_text().replace("128", "256"))
        spec = yaml.safe_load(QUAD.read_text())
        spec["multi_cgra_defaults"] |= {"rows": 4, "columns": 4}
        grid.write_text(yaml.safe_dump(spec))
        one, many = (checked(gemm, spec)[0].cycles.total for spec in ("counter_4x4", grid))
    print(f"256³ gemm: {one:,} cycles on one array, {many:,} on 16: {one / many:.1f} times fewer")


def main() -> None:
    compare_systems()
    spread_over_sixteen()
    run, host = checked(LARGE / "mixed.mlir", "integer_4x4")
    print(f"mixed on integer_4x4: {run.cycles.total:,} cycles; on the host {host.cycles.total:,}")


if __name__ == "__main__":
    main()
