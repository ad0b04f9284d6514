"""One kernel as the JSON that the page's scripts draw. Ops are given by their place in `ops`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from neura.arch.model import Architecture
from neura.isa.kernel import Instruction, Kernel, Port, Register
from neura.isa.ops import ENTRIES, unit_of
from neura.isa.types import is_float
from neura.sim.machine import Run
from neura.views.flow import Flow, flow_of
from neura.views.gap import gap_of
from neura.views.lines import Json, line_of, loop_lines
from neura.views.names import Names
from neura.views.pace import Pace
from neura.views.scene import Scene


def kernel_data(scene: Scene, kernel: Kernel, pace: Pace | None) -> Json:
    arch = scene.bundle.arch.arrays[kernel.array]
    flow = flow_of(kernel, arch, scene.loop_of(kernel))
    return {
        "name": kernel.name,
        "lines": loop_lines(scene, [kernel.location, *(op.location for op in flow.ops)]),
        "array": kernel.array,
        "ii": kernel.ii,
        "recMii": kernel.rec_mii,
        "resMii": kernel.res_mii,
        "pace": pace and _pace(pace),
        "optimal": kernel.optimal,
        "limit": kernel.limit,
        "advice": kernel.advice,
        "length": kernel.length(arch),
        "use": _use(kernel, scene.run, arch),
        "stalls": list(_stalls(scene, kernel, flow)),
        "ops": [_op(kernel, op, scene.names) for op in flow.ops],
        "edges": [
            (edge.source, edge.target, edge.distance, edge.kind, edge in flow.recurrence)
            for edge in flow.edges
        ],
        "scarce": flow.scarce,
        "pressure": _pressure(kernel, arch),
        **_routes(kernel, arch, flow),
    }


def _pace(pace: Pace) -> Json:
    run = pace.run and asdict(pace.run)
    return {"loop": line_of(pace.location), "copies": pace.copies, "run": run}


def _use(kernel: Kernel, run: Run | None, arch: Architecture) -> Json | None:
    if run is None or (use := run.kernels.get(kernel.name)) is None:
        return None
    gap = gap_of(kernel, use, arch)
    return {
        "launches": use.launches,
        "iterations": use.iterations,
        "cycles": use.cycles,
        "bound": gap.bound,
        "gap": list(gap.parts.items()),
        "limitedBy": gap.limited_by,
    }


def _stalls(scene: Scene, kernel: Kernel, flow: Flow) -> Iterator[Json]:
    """All the kernel's stalls: those of each access, and those that transfers cause."""
    if scene.run is None or scene.profile is None or kernel.name not in scene.run.kernels:
        return
    left = scene.run.kernels[kernel.name].stall_cycles
    for conflict in scene.profile.conflicts.get(kernel.name, ()):
        left -= (cycles := sum(conflict.by_bank))
        rivals = sorted(conflict.by_rival, key=conflict.by_rival.__getitem__, reverse=True)
        yield {
            "cycles": cycles,
            "buffer": scene.names.of_access(kernel, conflict.access),
            "op": flow.ops.index(conflict.access),
            "rivals": list(map(flow.ops.index, rivals)),
            "banks": conflict.by_bank,
        }
    by_buffer = Counter[str]()
    for label, cycles in scene.profile.crowding.get(kernel.name, {}).items():
        by_buffer[scene.names.of_transfer(label)] += cycles
    yield from ({"cycles": cycles, "buffer": name} for name, cycles in by_buffer.items())
    if left := left - by_buffer.total():  # From transfers that ended before the kernel began.
        yield {"cycles": left}


def _family(op: Instruction) -> str:
    entry = ENTRIES[op.opcode]
    if entry.accesses or op.opcode == "gep":
        return "memory"
    if entry.compares or op.opcode in ("counter", "exit", "sel", "mov"):
        return "control"
    return "float" if is_float(op.type or "") else "integer"


def _op(kernel: Kernel, op: Instruction, names: Names) -> Json:
    return {
        "name": ENTRIES[op.opcode].short_name,
        "family": _family(op),
        "type": op.type or (op.types[0] if op.types else ""),
        "buffer": names.of_access(kernel, op) if op.accesses_memory else None,
        "tile": op.tile,
        "time": op.time,
        "reads": [names.of_operand(kernel, op, source.place) for source in op.sources],
        "writes": [names.of_operand(kernel, op, place) for place in op.destinations],
        "guarded": op.guarded,
        "at": line_of(op.location),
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
