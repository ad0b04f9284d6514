"""The task graph and each kernel's dataflow graph, in Graphviz's DOT."""

from collections.abc import Iterable

from neura.isa.kernel import Kernel
from neura.isa.ops import unit_of
from neura.views.flow import flow_of
from neura.views.scene import Scene

_STYLE = '  node [shape=box, style=rounded, fontname="Helvetica"]; edge [fontname="Helvetica"];'
_MARKED = 'color="#d1242f", penwidth=2'
# Graphviz expands entities, even in a quoted label.
_ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"', ord("&"): "&amp;"} | dict.fromkeys(range(32), " ")


def dot_files(scene: Scene) -> dict[str, str]:
    """By file name. A scene without tasks has no task graph."""
    files = {
        f"{name}.dot": kernel_dot(scene, kernel) for name, kernel in scene.bundle.kernels.items()
    }
    return ({"tasks.dot": tasks_dot(scene)} if scene.tasks else {}) | files


def _quoted(*lines: object) -> str:
    return '"' + "\\n".join(str(line).translate(_ESCAPES) for line in lines if line) + '"'


def _digraph(name: str, label: str, statements: Iterable[str]) -> str:
    head = [f"digraph {_quoted(name)} {{", f'  graph [label={label}, labelloc="t"];', _STYLE]
    return "\n".join([*head, *(f"  {statement};" for statement in statements), "}\n"])


def tasks_dot(scene: Scene) -> str:
    statements = []
    for task in scene.tasks:
        uses = [
            f"{verb} {', '.join(buffer.name for buffer in buffers)}"
            for verb, buffers in (("reads", task.reads), ("writes", task.writes))
            if buffers
        ]
        kernels = ", ".join(kernel.name for kernel in scene.kernels_of(task)) or "on the host"
        label = _quoted(task.name, task.location, *uses, kernels)
        statements.append(f"{_quoted(task.name)} [label={label}]")
        for name, buffers in task.after.items():
            carried = _quoted(", ".join(buffer.name for buffer in buffers) or "a value")
            statements.append(f"{_quoted(name)} -> {_quoted(task.name)} [label={carried}]")
    return _digraph("tasks", _quoted(scene.bundle.host.name), statements)


def kernel_dot(scene: Scene, kernel: Kernel) -> str:
    """Its `op`, `fu`, `distance`, `kind` and `delay` are those that `neura-map` reads."""
    flow = flow_of(kernel, scene.bundle.arch.arrays[kernel.array], scene.loop_of(kernel))
    marked = {edge.source for edge in flow.recurrence}
    statements = []
    for n, op in enumerate(flow.ops):
        buffer = op.accesses_memory and scene.names.of_access(kernel, op)
        label = _quoted(op.opcode, buffer, f"tile {op.tile}, cycle {op.time}", op.location)
        keys = [f"label={label}", f"op={_quoted(op.opcode)}"]
        keys += [f"fu={_quoted(unit_of(op.opcode) or 'any')}"]
        if n in marked:
            keys.append(_MARKED)
        statements.append(f"n{n} [{', '.join(keys)}]")
    for edge in flow.edges:
        keys = [f"distance={edge.distance}"]
        if edge in flow.recurrence:
            keys.append(_MARKED)
        if edge.distance:
            keys.append(f'label="+{edge.distance}", constraint=false')
        if edge.kind == "order":
            keys.append(f"kind=order, delay={edge.delay}, style=dashed")
        statements.append(f"n{edge.source} -> n{edge.target} [{', '.join(keys)}]")
    title = _quoted(f"{scene.bundle.host.name}: {kernel.name}, II {kernel.ii}")
    return _digraph(kernel.name, title, statements)
