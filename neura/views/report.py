"""The figures of a compile or a run, as JSON and as a table."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from neura.isa.bundle import Bundle
from neura.sim.machine import Run

FORMAT_VERSION = 1


def report_json(
    bundle: Bundle, seconds: Mapping[str, float], run: Run | None, verified: bool | None = None
) -> bytes:
    kernels = [
        {"name": k.name, "ops": len(k.ops), "ii": k.ii, "rec_mii": k.rec_mii, "res_mii": k.res_mii}
        | {"optimal": k.optimal, "limit": k.limit, "advice": k.advice}
        for k in bundle.kernels.values()
    ]
    report = {"format_version": FORMAT_VERSION, "kernels": kernels, "seconds": dict(seconds)}
    if run is not None:
        report |= {f"{kind}_cycles": cycles for kind, cycles in asdict(run.cycles).items()}
        report["launches"] = run.launches
    if verified is not None:
        report["verified"] = verified
    return (json.dumps(report, indent=2) + "\n").encode()


def table(rows: Sequence[Sequence[object]], left: Sequence[int] = (0,)) -> str:
    """Columns are flush right, but for those in `left`."""
    cells = [[f"{x:,}" if isinstance(x, int) else str(x) for x in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if n in left else cell.rjust(width)
            for n, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in cells
    )


def summary(bundle: Bundle, run: Run | None, advise: bool = False) -> str:
    rows: list[Sequence[object]] = [("kernel", "ops", "II", "RecMII", "ResMII", "loop")]
    rows += [
        (k.name, len(k.ops), k.ii, k.rec_mii, k.res_mii, k.location or "")
        for k in bundle.kernels.values()
    ]
    parts = [table(rows, (0, 5)) if bundle.kernels else "No kernels: everything runs on the host."]
    limits = [
        f"{k.name}: {k.limit}" + f"\n  help: {k.advice}" * advise
        for k in bundle.kernels.values()
        if k.ii > 1 and k.limit
    ]
    parts[:0] = ["\n".join(limits)] * bool(limits)
    if run is not None:
        cycles = run.cycles
        kinds = ("cycles", "array", "host", "launch", "configuration", "launches")
        figures = (cycles.total, cycles.fabric, cycles.host, cycles.launch, cycles.config)
        parts.append(table([kinds, (*figures, run.launches)], ()))
    return "\n\n".join(parts)
