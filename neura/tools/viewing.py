"""The options that ask for views: the HTML report, DOT graphs, a VCD and a text trace."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from neura.errors import Diagnostic
from neura.files import write_bytes
from neura.sim.limits import DEFAULT_MAX_CYCLES, DEFAULT_WINDOW, MAX_WINDOW, MOST_CYCLES
from neura.sim.memory import Array
from neura.sim.trace import Trace, Tracer
from neura.tools.command import report
from neura.views.dot import dot_files
from neura.views.html import page
from neura.views.scene import Scene
from neura.views.trace_text import trace_text


def _window(text: str) -> range:
    found = re.fullmatch(r"(\d{1,20}):(\d{1,20})", text.replace("_", ""), re.ASCII)
    if not found or not int(found[1]) < int(found[2]) <= MOST_CYCLES:
        raise argparse.ArgumentTypeError("expected FROM:TO with FROM below TO, such as 100:200")
    window = range(int(found[1]), int(found[2]))
    if len(window) > MAX_WINDOW:
        raise argparse.ArgumentTypeError(f"a window has at most {MAX_WINDOW:,} cycles")
    return window


def add_view_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("views")
    group.add_argument("--html", metavar="FILE", help="write the report as one offline page")
    group.add_argument("--dot", metavar="DIR", help="write the task and dataflow graphs as DOT")
    group.add_argument("--vcd", metavar="FILE", help="write a window of the run as waveforms")
    group.add_argument("--trace", metavar="FILE", help="write a window of the run as text")
    group.add_argument(
        "--window",
        metavar="FROM:TO",
        type=_window,
        help=f"the cycles from FROM up to TO, at most {MAX_WINDOW:,}, for --vcd and --trace "
        f"(default: the first {DEFAULT_WINDOW:,}, or the last before a fault)",
    )


def view_paths(options: argparse.Namespace) -> list[str]:
    """The files that `write_views` would write. Of the graphs, those that it may replace."""
    paths = [path for path in (options.html, options.vcd, options.trace) if path]
    if options.dot:
        folder = Path(options.dot)
        paths += map(str, [folder / "tasks.dot", *sorted(folder.glob("kernel_*.dot"))])
    return paths


def needs_run(options: argparse.Namespace) -> str | None:
    """The first flag given that has no meaning without a simulation."""
    return next((f"--{name}" for name in ("vcd", "trace", "window") if vars(options)[name]), None)


def write_views(options: argparse.Namespace, scene: Scene) -> None:
    """If the scene has arguments but no run, the run is taken to have faulted."""
    if options.html:
        _write(options.html, page(scene))
    if options.dot:
        for name, text in dot_files(scene).items():
            _write(Path(options.dot, name), text)
    if options.window and not (options.vcd or options.trace):
        report(Diagnostic("warning", "--window has no effect without --vcd or --trace"))
    if scene.arguments is None or not (options.vcd or options.trace):
        return
    trace = _trace(options, scene, scene.arguments)
    if not trace.cycles:
        cause = f"the run stops before cycle {trace.cycles.start:,}, so the window is empty"
        report(Diagnostic("warning", cause, fix="choose an earlier --window"))
    if options.trace:
        _write(options.trace, trace_text(scene, trace))
    if options.vcd:
        from neura.views.waves import vcd_text

        _write(options.vcd, vcd_text(scene, trace))


def _trace(options: argparse.Namespace, scene: Scene, arguments: Sequence[Array]) -> Trace:
    tracer = Tracer(scene.bundle, arguments, vars(options).get("max_cycles", DEFAULT_MAX_CYCLES))
    if options.window:
        return tracer.record(options.window)
    end = DEFAULT_WINDOW if scene.run else max(tracer.length(), DEFAULT_WINDOW)
    return tracer.record(range(end - DEFAULT_WINDOW, end))


def _write(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))
