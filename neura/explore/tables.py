"""The results of a sweep as CSV files, architecture files and a summary."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from neura.explore.sweep import Design, cost_text
from neura.explore.trial import FIGURES, WAITS
from neura.files import write_bytes
from neura.overwrites import check_outputs
from neura.views.report import table

FORMAT_VERSION = 1

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SPEC_MARK = "# Written by neura-explore, which replaces it.\n"


def csv_bytes(head: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A cell that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in [(*head, "format_version"), *((*row, FORMAT_VERSION) for row in rows)]:
        writer.writerow(f"'{x}" if x.startswith(_FORMULA_STARTS) else x for x in map(str, row))
    return text.getvalue().encode(errors="backslashreplace")


def results_csv(designs: Sequence[Design]) -> bytes:
    keys = designs[0].point.values
    head = ("point", *keys, "program", "status", *FIGURES, "iis", "hardware_cost", "reason", *WAITS)
    rows = [
        (
            *(design.point.number, *design.point.values.values(), name, outcome.status),
            *(outcome.figures or [""] * len(FIGURES)),
            *(" ".join(map(str, outcome.iis)), cost_text(design.point.cost), outcome.reason),
            *(outcome.waits or [""] * len(WAITS)),
        )
        for design in designs
        for name, outcome in design.outcomes.items()
    ]
    return csv_bytes(head, rows)


def designs_csv(designs: Sequence[Design], front: Sequence[Design]) -> bytes:
    keys, best = designs[0].point.values, {design.point.number for design in front}
    head = ("point", *keys, "programs_ok", "hardware_cost", "geomean_cycles", "pareto")
    rows = [
        (
            *(x.point.number, *x.point.values.values(), x.passed, cost_text(x.point.cost)),
            *(x.score[1] if x.score else "", str(x.point.number in best).lower()),
        )
        for x in designs
    ]
    return csv_bytes(head, rows)


def write_specs(front: Sequence[Design], folder: Path) -> None:
    """Replaces the files of an earlier front, and no others."""
    specs = {folder / f"{design.point.number}.yaml": design.point.spec for design in front}
    for path, spec in specs.items():
        write_bytes(path, (_SPEC_MARK + spec).encode())
    for path in set(folder.glob("*.yaml")) - specs.keys():
        if path.stem.isdigit() and path.read_bytes().startswith(_SPEC_MARK.encode()):
            check_outputs(path)
            path.unlink()


def _headings(designs: Sequence[Design]) -> dict[str, str]:
    """For each key that has several values, its name, without its section if that is plain."""
    keys = [k for k in designs[0].point.values if len({x.point.values[k] for x in designs}) > 1]
    leaves = [key.rpartition(".")[2] for key in keys]
    plain = ("per_cgra_defaults.", "tile_defaults.")
    return {
        key: leaf if key.startswith(plain) and leaves.count(leaf) == 1 else key
        for key, leaf in zip(keys, leaves)
    }


def front_table(designs: Sequence[Design], front: Sequence[Design]) -> str:
    headings = _headings(designs)
    rows: list[Sequence[object]] = [("point", *headings.values(), "cost", "cycles")]
    for design in front:
        assert design.score
        values = [design.point.values[key] for key in headings]
        shown = (x if len(x) <= 32 else f"{x[:14]}...{x[-15:]}" for x in values)
        cost, cycles = design.score
        rows.append((str(design.point.number), *shown, f"{cost:,.10g}", round(cycles)))
    return table(rows, ())
