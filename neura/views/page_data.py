"""A scene as the JSON that the page's scripts draw."""

from collections.abc import Sequence
from dataclasses import asdict

from neura.analysis.tasks import Task
from neura.arch.model import Architecture
from neura.views.host_work import HostWork, host_work, why_idle
from neura.views.kernel_data import kernel_data
from neura.views.lines import Json, loop_lines, source_files
from neura.views.pace import paces
from neura.views.scene import Scene
from neura.views.timeline import Timeline, timeline_of


def page_data(scene: Scene) -> Json:
    arch, works, pace = scene.bundle.arch, host_work(scene), paces(scene)
    kernels = [kernel_data(scene, x, pace.get(x.name)) for x in scene.bundle.kernels.values()]
    host, timeline = [_host_work(scene, work) for work in works], timeline_of(scene, works)
    return {
        "title": scene.title,
        "function": scene.bundle.host.name,
        "machine": _machine(arch),
        "lone": arch.is_lone,
        "verified": scene.verified,
        "onVerilog": scene.simulated is not None,
        "failures": list(scene.failures),
        "remarks": list(scene.remarks),
        "run": scene.run and {"cycles": asdict(scene.run.cycles), "launches": scene.run.launches},
        "timeline": timeline and _timeline(timeline),
        "arrays": [_array(scene, n, timeline) for n in range(len(arch.arrays))],
        "fabrics": {each["array"]: _fabric(arch.arrays[each["array"]]) for each in kernels},
        "kernels": kernels,
        "host": host,
        "tasks": [_task(scene, task, works) for task in scene.tasks],
        "sources": source_files(scene, (run for x in (*kernels, *host) for run in x["lines"])),
        "silicon": {"rows": scene.silicon.rows(), "notes": scene.silicon.notes()},
    }


def _machine(arch: Architecture) -> str:
    shapes = " or ".join(dict.fromkeys(f"{array.columns}×{array.rows}" for array in arch.arrays))
    text = f"one array of {shapes} tiles"
    if arch.system:
        text = f"a {arch.system.columns}×{arch.system.rows} system of arrays of {shapes} tiles"
    if any(array.scratchpad for array in arch.arrays):
        text += ", with scratchpad memory"
    return text


def _timeline(timeline: Timeline) -> Json:
    spans = [(x.kind, x.array, x.name, x.start, x.end, x.stalls) for x in timeline.spans]
    return {"spans": spans, "horizon": timeline.horizon}


def _array(scene: Scene, number: int, timeline: Timeline | None) -> Json:
    """What an array did in the run. `whyIdle` is for one that ran no kernel, or that has none."""
    use = scene.run.arrays[number] if scene.run else None
    has_kernel = any(kernel.array == number for kernel in scene.bundle.kernels.values())
    is_idle = not use.launches if use else not has_kernel
    return {
        "number": number,
        "use": use and asdict(use),
        "idle": timeline.idle_cycles(number) if timeline and not is_idle else None,
        "whyIdle": why_idle(scene, number) if is_idle else None,
    }


def _fabric(arch: Architecture) -> Json:
    return {
        "columns": arch.columns,
        "rows": arch.rows,
        "tiles": [(*tile.at, " ".join(sorted(tile.units))) for tile in arch.tiles],
        "links": [(*link.source, *link.target) for link in arch.links],
    }


def _host_work(scene: Scene, work: HostWork) -> Json:
    return {
        "task": work.task,
        "what": work.what,
        "lines": loop_lines(scene, work.places),
        "reasons": work.reasons,
        "cycles": work.cycles,
    }


def _task(scene: Scene, task: Task, works: Sequence[HostWork]) -> Json:
    kernels = scene.kernels_of(task)
    places = [op.location for kernel in kernels for op in kernel.ops]
    places += (place for work in works if work.task == task.name for place in work.places)
    return {
        "name": task.name,
        "lines": loop_lines(scene, [task.location, *places]),
        "reads": [buffer.name for buffer in task.reads],
        "writes": [buffer.name for buffer in task.writes],
        "after": [(name, [x.name for x in buffers]) for name, buffers in task.after.items()],
        "kernels": [kernel.name for kernel in kernels],
    }
