"""The lines of the source that the page shows, and how its data refers to them."""

from collections.abc import Iterable
from typing import Any

from neura.errors import Location
from neura.views.scene import Scene

Json = dict[str, Any]

_LONGEST_LINE = 240
_MOST_LINES = 2000
"""Of a longer file, the page has only the lines near those that it links to."""
_CONTEXT = 3
_GAP = 2
"""So many lines between two of one loop, such as braces, count as the loop's too."""


def line_of(location: Location | None) -> Json | None:
    return {"file": location.file, "line": location.line} if location else None


def loop_lines(scene: Scene, places: Iterable[Location | None]) -> list[Json]:
    """The source's loops that hold the places, as runs of lines from `line` to `last`."""
    runs: list[Json] = []
    for place in sorted(scene.source_loops.lines_of(places)):
        if runs and runs[-1]["file"] == place.file and place.line - runs[-1]["last"] <= _GAP + 1:
            runs[-1]["last"] = place.line
        else:
            runs.append({"file": place.file, "line": place.line, "last": place.line})
    return runs


def source_files(scene: Scene, linked: Iterable[Json]) -> list[Json]:
    """The text of each file. `linked` are runs of lines, which even a long file must show."""
    wanted = {
        (run["file"], line)
        for run in linked
        for line in range(run["line"] - _CONTEXT, run["last"] + _CONTEXT + 1)
    }
    files = []
    for name, text in scene.sources.items():
        lines = text.removesuffix("\n").split("\n")
        shown = [
            (number, line[:_LONGEST_LINE] + "…" if len(line) > _LONGEST_LINE else line)
            for number, line in enumerate(lines, 1)
            if len(lines) <= _MOST_LINES or (name, number) in wanted
        ]
        if text:  # A network has none.
            files.append({"file": name, "lines": shown})
    return files
