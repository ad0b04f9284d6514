"""Every pass by name. A pass's module is imported only when the pass is used."""

from importlib import import_module

from xdsl.passes import ModulePass


def _ours(name: str, summary: str) -> tuple[str, tuple[str, str, str]]:
    return name, (f"neura.passes.{name.replace('-', '_')}", name.title().replace("-", ""), summary)


_CSE = ("xdsl.transforms.common_subexpression_elimination", "CommonSubexpressionElimination")

PASSES: dict[str, tuple[str, str, str]] = dict(
    [
        _ours("dissolve-tasks", "turn tasks, hyperblocks and kernels back into loops"),
        _ours("inline", "inline every call in the entry function (entry=NAME)"),
        _ours("normalize-loops", "turn parallel loops and copies into for loops"),
        _ours("widen-half-floats", "compute on f16 and bf16 in f32, and round back"),
        _ours("canonicalize", "fold constants and remove dead code"),
        _ours("simplify-buffers", "move allocations, tables and views out of loops"),
        ("cse", (*_CSE, "merge equal operations")),
        _ours("defer-assertions", "move assertions out of innermost loops"),
        _ours("tabulate-math", "look up math on loop indices in tables (approximate=true)"),
        _ours("expand-math", "compute math without a unit from basic ops (approximate=true)"),
        _ours("convert-affine-to-taskflow", "put each top-level nest in a task"),
        _ours("schedule-tasks", "fuse tasks and transform loops (schedule=none|auto|FILE)"),
        _ours("place-tasks", "choose each task's arrays and each loop's tiling"),
        _ours("split-loops", "split loops that the array cannot run whole"),
        _ours("keep-resident", "choose the buffers that stay in the arrays' memories"),
        _ours("insert-transfers", "cut loops into tiles, and move their data"),
        _ours("construct-hyperblock-from-task", "find the parts that pipeline as one loop"),
        _ours("convert-taskflow-to-neura", "turn hyperblocks into kernels"),
        _ours("lower-kernel-to-dataflow", "turn each kernel into one graph of the array's ops"),
        _ours("reuse-buffers", "free each buffer of the host's after its last use"),
        _ours("lay-out-banks", "give each local buffer an address and strides"),
        _ours("map-to-accelerator", "place and route each kernel (effort=N exact=true)"),
        _ours("generate-code", "write the bundle (dir=DIR)"),
        _ours("apply-schedule", "alias: the task passes up to insert-transfers, ending in loops"),
    ]
)
"""Name to module, class and summary, in the order of the default pipeline. An alias is last."""


def load_pass(name: str) -> type[ModulePass]:
    module, class_name, _ = PASSES[name]
    found: type[ModulePass] = getattr(import_module(module), class_name)
    return found
