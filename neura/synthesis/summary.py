"""A synthesis as text and as JSON."""

import json
from dataclasses import asdict

from neura.synthesis.synthesize import Synthesis
from neura.views.report import table

FORMAT_VERSION = 1


def synthesis_text(synthesis: Synthesis) -> str:
    areas, timing, total = synthesis.areas, synthesis.timing, sum(synthesis.areas.values())
    parts = [(part, f"{area:.3f}", f"{area / total:.0%}") for part, area in areas.items() if area]
    legs = [(leg.instance or "top", leg.module, f"{leg.ns:.2f}") for leg in timing.legs]
    missing = ", ".join(synthesis.left_out)
    left_out = f"The figures leave out {missing}.\n" if missing else ""
    return "\n\n".join(
        [
            table([("part", "mm²", "share"), *parts, ("all", f"{total:.3f}", "")]),
            f"The critical path, from {timing.start}\nto {timing.end}:",
            table([("instance", "module", "ns"), *legs], (0, 1)),
            f"{total:.3f} mm² and {synthesis.clock_mhz:.1f} MHz ({timing.period:.2f} ns) in "
            f"{synthesis.library.name}, before layout.\n{left_out}"
            f"Of {len(synthesis.top.kinds())} modules, {synthesis.mapped} were not in the cache.",
        ]
    )


def synthesis_json(synthesis: Synthesis) -> str:
    """The text of `cost.json`. Keys that the report has too mean the same here."""
    areas, timing = {part: 1e6 * mm2 for part, mm2 in synthesis.areas.items()}, synthesis.timing
    legs = [asdict(leg) | {"ns": round(leg.ns, 3)} for leg in timing.legs]
    document = {
        "format_version": FORMAT_VERSION,
        "technology": synthesis.library.name,
        "area_um2": round(sum(areas.values()), 1),
        "area_by_part": {part: round(area, 1) for part, area in areas.items()},
        "clock_mhz": round(synthesis.clock_mhz, 2),
        "left_out": synthesis.left_out,
        "critical_path": {"from": timing.start, "to": timing.end, "legs": legs},
    }
    return json.dumps(document, indent=2) + "\n"
