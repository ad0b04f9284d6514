"""The report as one HTML file that needs nothing else."""

import json
from html import escape
from importlib.resources import files
from string import Template

from neura.views.page_data import page_data
from neura.views.scene import Scene

_SCRIPTS = (
    *("dom", "view", "keyboard", "picture", "layers"),
    *("cycles", "timeline", "host", "stalls", "tasks", "kernels"),
    *("array", "graph", "source", "selection", "silicon", "main"),
)


def _asset(name: str) -> str:
    return (files("neura.views") / "assets" / name).read_text(encoding="utf-8")


def page(scene: Scene) -> str:
    data = json.dumps(page_data(scene), separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        title=escape(scene.title.encode(errors="replace").decode()),
        style=_asset("page.css"),
        # Only `<` can end a script element, or begin a comment in one.
        data=data.replace("<", "\\u003c"),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
    )
