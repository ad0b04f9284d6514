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
"""So many lines between two of one loop, such as braces, count as its own if they have no op."""


def line_of(location: Location | None) -> Json | None:
    return {"file": location.file, "line": location.line} if location else None


def loop_lines(scene: Scene, places: Iterable[Location | None]) -> list[Json]:
    """The source's loops that hold the places, as runs of lines from `line` to `last`."""
    runs: list[Json] = []
    for place in sorted(scene.source_loops.lines_of(places)):
        if runs and _continues(scene, runs[-1], place):
            runs[-1]["last"] = place.line
        else:
            runs.append({"file": place.file, "line": place.line, "last": place.line})
    return runs


def _continues(scene: Scene, run: Json, place: Location) -> bool:
    between = range(run["last"] + 1, place.line)
    if run["file"] != place.file or len(between) > _GAP:
        return False
    return not any((place.file, line) in scene.source_loops.code_lines for line in between)


def source_files(scene: Scene, linked: Iterable[Json]) -> list[Json]:
    """The text of the program's own file, and of each other that has some of the `linked` lines.

    Those are runs of lines, which even a long file must show.
    """
    wanted = {
        (run["file"], line)
        for run in linked
        for line in range(run["line"] - _CONTEXT, run["last"] + _CONTEXT + 1)
    }
    files, with_code = [], {file for file, _ in wanted}
    for n, (name, text) in enumerate(scene.sources.items()):
        if not text or (n > 0 and name not in with_code):  # A network has no text.
            continue
        lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
        shown = [
            (number, line[:_LONGEST_LINE] + "…" if len(line) > _LONGEST_LINE else line)
            for number, line in enumerate(lines, 1)
            if len(lines) <= _MOST_LINES or (name, number) in wanted
        ]
        files.append({"file": name, "lines": shown})
    return files
