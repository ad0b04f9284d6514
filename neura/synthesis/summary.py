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
    return "\n\n".join(
        [
            table([("part", "mm²", "share"), *parts, ("all", f"{total:.3f}", "")]),
            f"The critical path, from {timing.start}\nto {timing.end}:",
            table([("instance", "module", "ns"), *legs], (0, 1)),
            f"{total:.3f} mm² and {synthesis.clock_mhz:.1f} MHz ({timing.period:.2f} ns) in "
            f"{synthesis.library.name}, before layout.\n"
            f"Of {len(synthesis.top.kinds())} modules, {synthesis.mapped} were not in the cache.",
        ]
    )


def synthesis_json(synthesis: Synthesis) -> str:
    timing = synthesis.timing
    legs = [asdict(leg) | {"ns": round(leg.ns, 3)} for leg in timing.legs]
    document = {
        "format_version": FORMAT_VERSION,
        "technology": synthesis.library.name,
        "area_mm2": round(sum(synthesis.areas.values()), 6),
        "area_by_part": {part: round(area, 6) for part, area in synthesis.areas.items()},
        "clock_mhz": round(synthesis.clock_mhz, 2),
        "critical_path": {"from": timing.start, "to": timing.end, "legs": legs},
    }
    return json.dumps(document, indent=2) + "\n"
