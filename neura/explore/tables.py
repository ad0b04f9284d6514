"""The results of a sweep as CSV files, architecture files and a summary."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from neura.explore.design import Design
from neura.explore.figures import FIGURES
from neura.explore.trial import COUNTS, WAITS
from neura.files import write_bytes
from neura.overwrites import check_outputs
from neura.views.report import table
from neura.views.silicon import significant, spelt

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


def _cell(figure: float | None) -> str:
    return "" if figure is None else f"{figure:.10g}"


def results_csv(designs: Sequence[Design]) -> bytes:
    keys, of_runs = designs[0].point.values, ("time", "energy")
    head = ("point", *keys, "program", "status", *COUNTS, "iis", "hardware_cost", "reason", *WAITS)
    rows = [
        (
            *(design.point.number, *design.point.values.values(), name, outcome.status),
            *(outcome.figures or [""] * len(COUNTS)),
            *(" ".join(map(str, outcome.iis)), _cell(design.point.cost), outcome.reason),
            *(outcome.waits or [""] * len(WAITS)),
            *(_cell(design.figures.get(figure)) for figure in ("area", "clock")),
            *(_cell(significant(x) if (x := design.runs[name].get(y)) else None) for y in of_runs),
        )
        for design in designs
        for name, outcome in design.outcomes.items()
    ]
    return csv_bytes((*head, "area_mm2", "clock_mhz", "run_time_us", "energy_uj"), rows)


def designs_csv(designs: Sequence[Design], front: Sequence[Design]) -> bytes:
    keys, best = designs[0].point.values, {design.point.number for design in front}
    head = ("point", *keys, "programs_ok", "hardware_cost", "geomean_cycles", "pareto")
    physical = ("area", "clock", "time", "energy")
    rows = [
        (
            *(x.point.number, *x.point.values.values(), x.passed, _cell(x.point.cost)),
            *(x.figures.get("cycles", ""), str(x.point.number in best).lower()),
            *(_cell(x.figures.get(name)) for name in physical),
        )
        for x in designs
    ]
    return csv_bytes((*head, *(FIGURES[name].column for name in physical)), rows)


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
    headings, names = _headings(designs), designs[0].goal.names
    rows: list[Sequence[object]] = [
        ("point", *headings.values(), *(FIGURES[x].heading for x in names))
    ]
    for design in front:
        values = [design.point.values[key] for key in headings]
        shown = (x if len(x) <= 32 else f"{x[:14]}...{x[-15:]}" for x in values)
        figures = (_shown(name, design.figures[name]) for name in names)
        rows.append((str(design.point.number), *shown, *figures))
    return table(rows, ())


def _shown(name: str, figure: float) -> str:
    return {"cost": f"{figure:,.10g}", "cycles": f"{round(figure):,}"}.get(name, spelt(figure))
