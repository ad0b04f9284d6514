"""The figures of a compile or a run, as JSON and as a table."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple

from neura.isa.bundle import Bundle
from neura.sim.machine import Run

FORMAT_VERSION = 1

_ARRAYS_SHOWN = 16


def report_json(
    bundle: Bundle, seconds: Mapping[str, float], run: Run | None, verified: bool | None = None
) -> bytes:
    kernels = [
        {"name": k.name, "ops": len(k.ops), "ii": k.ii, "rec_mii": k.rec_mii, "res_mii": k.res_mii}
        | {"optimal": k.optimal, "limit": k.limit, "advice": k.advice, "array": k.array}
        for k in bundle.kernels.values()
    ]
    report = {"format_version": FORMAT_VERSION, "kernels": kernels, "seconds": dict(seconds)}
    if run is not None:
        report |= {f"{kind}_cycles": cycles for kind, cycles in asdict(run.cycles).items()}
        report["launches"] = run.launches
        report |= {"stall_cycles": run.stall_cycles, "bytes_moved": run.bytes_moved}
        report["arrays"] = [asdict(each) for each in run.arrays]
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


def _array_table(run: Run) -> str:
    """Past the first few arrays, idle ones are only counted."""
    heads = ("busy", "stalls", "launches", "bytes in", "bytes out", "transfer", "peak bytes")
    rows = [row for row in map(astuple, run.arrays) if row[0] < _ARRAYS_SHOWN or any(row[2:])]
    idle = len(run.arrays) - len(rows)
    return table([("array", "at", *heads), *rows], (0, 1)) + f"\n{idle:,} more are idle" * bool(
        idle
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
        if not bundle.arch.is_lone:
            parts.append(_array_table(run))
    return "\n\n".join(parts)
