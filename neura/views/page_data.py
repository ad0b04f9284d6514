"""A scene as the JSON that the page's scripts draw."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from neura.arch.model import Architecture
from neura.errors import Location
from neura.isa.kernel import MOVE, Instruction, Kernel, Port, Register
from neura.isa.operands import spell
from neura.isa.ops import ENTRIES, unit_of
from neura.isa.types import is_float
from neura.sim.machine import Run
from neura.views.flow import Flow, flow_of
from neura.views.gap import gap_of
from neura.views.scene import Scene

Json = dict[str, Any]

_LONGEST_LINE = 240
_MOST_LINES = 2000
"""Of a longer file, the page has only the lines near ops."""
_CONTEXT = 3


def page_data(scene: Scene) -> Json:
    arch, kernels = scene.bundle.arch, scene.bundle.kernels.values()
    buffers = (buffer for task in scene.tasks for buffer in (*task.reads, *task.writes))
    names = {
        f"arg{buffer.argument}": buffer.name for buffer in buffers if buffer.argument is not None
    }
    return {
        "title": scene.title,
        "function": scene.bundle.host.name,
        "machine": _machine(arch),
        "lone": arch.is_lone,
        "verified": scene.verified,
        "remarks": list(scene.remarks),
        "run": scene.run and _run(scene.run, names),
        "arrays": {n: _array(arch.arrays[n]) for n in sorted({kernel.array for kernel in kernels})},
        "kernels": [_kernel(scene, kernel) for kernel in kernels],
        "tasks": [
            {
                "name": task.name,
                "at": _at(task.location),
                "reads": [buffer.name for buffer in task.reads],
                "writes": [buffer.name for buffer in task.writes],
                "after": [
                    (name, [buffer.name for buffer in buffers])
                    for name, buffers in task.after.items()
                ],
                "kernels": [kernel.name for kernel in scene.kernels_of(task)],
            }
            for task in scene.tasks
        ],
        "sources": _sources(scene),
        "silicon": {"rows": scene.silicon.rows(), "notes": scene.silicon.notes()},
    }


def _at(location: Location | None) -> Json | None:
    return {"file": location.file, "line": location.line} if location else None


def _machine(arch: Architecture) -> str:
    shapes = " or ".join(dict.fromkeys(f"{array.columns}×{array.rows}" for array in arch.arrays))
    text = f"one array of {shapes} tiles"
    if arch.system:
        text = f"a {arch.system.columns}×{arch.system.rows} system of arrays of {shapes} tiles"
    if any(array.scratchpad for array in arch.arrays):
        text += ", with scratchpad memory"
    return text


def _run(run: Run, names: dict[str, str]) -> Json:
    return {
        "cycles": asdict(run.cycles),
        "launches": run.launches,
        "arrays": [asdict(use) for use in run.arrays],
        "spans": [
            (span.kind, span.array, names.get(span.name, span.name), span.start, span.end)
            for span in run.timeline
        ],
        "cut": run.timeline_cut,
    }


def _array(arch: Architecture) -> Json:
    return {
        "columns": arch.columns,
        "rows": arch.rows,
        "tiles": [tile.at for tile in arch.tiles],
        "links": [(*link.source, *link.target) for link in arch.links],
    }


def _kernel(scene: Scene, kernel: Kernel) -> Json:
    arch = scene.bundle.arch.arrays[kernel.array]
    flow = flow_of(kernel, arch, scene.loop_of(kernel))
    return {
        "name": kernel.name,
        "at": _at(kernel.location),
        "array": kernel.array,
        "ii": kernel.ii,
        "recMii": kernel.rec_mii,
        "resMii": kernel.res_mii,
        "optimal": kernel.optimal,
        "limit": kernel.limit,
        "advice": kernel.advice,
        "length": kernel.length(arch),
        "use": _use(kernel, scene.run, arch),
        "ops": [_op(op) for op in flow.ops],
        "edges": [
            (edge.source, edge.target, edge.distance, edge.kind, edge in flow.recurrence)
            for edge in flow.edges
        ],
        "scarce": flow.scarce,
        "pressure": _pressure(kernel, arch),
        **_routes(kernel, arch, flow),
    }


def _use(kernel: Kernel, run: Run | None, arch: Architecture) -> Json | None:
    if run is None or (use := run.kernels.get(kernel.name)) is None:
        return None
    gap = gap_of(kernel, use, arch)
    return {
        "launches": use.launches,
        "cycles": use.cycles,
        "bound": gap.bound,
        "limitedBy": gap.limited_by,
    }


def _family(op: Instruction) -> str:
    entry = ENTRIES[op.opcode]
    if entry.accesses or op.opcode == "gep":
        return "memory"
    if entry.compares or op.opcode in ("counter", "exit", "sel", "mov"):
        return "control"
    return "float" if is_float(op.type or "") else "integer"


def _op(op: Instruction) -> Json:
    return {
        "name": ENTRIES[op.opcode].short_name,
        "family": _family(op),
        "type": op.type or (op.types[0] if op.types else ""),
        "tile": op.tile,
        "time": op.time,
        "reads": [spell(source.place, op.tile) for source in op.sources],
        "writes": [spell(place, op.tile) for place in op.destinations],
        "guarded": op.guarded,
        "at": _at(op.location),
    }


def _routes(kernel: Kernel, arch: Architecture, flow: Flow) -> Json:
    """Each use of a link and each write to a register, with its slot and the op behind it."""
    number = {op: n for n, op in enumerate(flow.ops)}
    hops, holds = [], []
    for instruction in kernel.instructions:
        origin = flow.origins.of_value(instruction)
        use = (
            (instruction.time + instruction.latency(arch) - 1) % kernel.ii,
            number[origin] if origin else -1,
        )
        for place in instruction.destinations:
            if isinstance(place, Port):
                hops.append((*use, *instruction.tile, *place.other))
            elif isinstance(place, Register):
                holds.append((*use, *instruction.tile, place.number))
    return {"hops": hops, "holds": holds}


def _pressure(kernel: Kernel, arch: Architecture) -> list[tuple[str, int, int]]:
    """The slots taken and the slots that an II has: of tiles, of units that some lack, of links."""
    found = [("tiles", len(kernel.ops), len(arch.tiles))]
    demand = Counter(unit_of(op.opcode) for op in kernel.ops)
    for unit in sorted(filter(None, demand)):
        if (tiles := sum(unit in tile.units for tile in arch.tiles)) < len(arch.tiles):
            found.append((f"{unit} units", demand[unit], tiles))
    places = (place for instruction in kernel.instructions for place in instruction.destinations)
    found.append(("links", sum(isinstance(place, Port) for place in places), len(arch.links)))
    return [(name, taken, count * kernel.ii) for name, taken, count in found if count]


def _sources(scene: Scene) -> list[Json]:
    used: dict[str, set[int]] = defaultdict(set)
    for kernel in scene.bundle.kernels.values():
        places = (
            instruction.location
            for instruction in kernel.instructions
            if instruction.opcode != MOVE
        )
        for where in filter(None, (kernel.location, *places)):
            used[where.file].update(range(where.line - _CONTEXT, where.line + _CONTEXT + 1))
    found = []
    for name, text in scene.sources.items():
        lines = text.removesuffix("\n").split("\n")
        shown = [
            (number, line[:_LONGEST_LINE] + "…" if len(line) > _LONGEST_LINE else line)
            for number, line in enumerate(lines, 1)
            if len(lines) <= _MOST_LINES or number in used[name]
        ]
        found.append({"file": name, "lines": shown})
    return found
