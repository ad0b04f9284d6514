"""The figures of a compile or a run for a target, as JSON and as text."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from neura.checking import Verdict
from neura.codegen.tiles import portable_location
from neura.targets.export import Export
from neura.views.report import FORMAT_VERSION, cycle_table, kernel_table


def _kernels(export: Export) -> list[Mapping[str, object]]:
    return [
        {"name": name, "ops": kernel.ops, "ii": kernel.ii, **asdict(kernel.bounds)}
        for name, kernel in export.kernels.items()
    ]


def report_json(export: Export, verdict: Verdict | None) -> str:
    """The keys that it shares with a bundle's report mean the same."""
    seconds = export.seconds | ({"simulate": verdict.seconds} if verdict else {})
    report: dict[str, object] = {"format_version": FORMAT_VERSION, "target": export.target.name}
    report |= {"kernels": _kernels(export), "seconds": seconds}
    if verdict:
        report |= {f"{kind}_cycles": n for kind, n in asdict(verdict.run.cycles).items()}
        report |= {"launches": verdict.run.launches, "verified": not verdict.differences}
    return json.dumps(report, indent=2) + "\n"


def summary(export: Export, verdict: Verdict | None) -> str:
    places = (portable_location(kernel.loop.scope) or "" for kernel in export.kernels.values())
    rows = [(*figures.values(), place) for figures, place in zip(_kernels(export), places)]
    text = kernel_table(rows)
    return f"{text}\n\n{cycle_table(verdict.run)}" if verdict else text
