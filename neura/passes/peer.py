"""The pass names and options of the C++ Neura, in terms of ours."""

from collections.abc import Sequence
from typing import NoReturn

from neura.errors import UsageError

Options = list[tuple[str, str | None]]

_TO_KERNELS = (
    *("convert-affine-to-taskflow", "construct-hyperblock-from-task", "convert-taskflow-to-neura"),
)

_BUFFERIZE = "bufferize with mlir-opt --one-shot-bufferize=bufferize-function-boundaries"

SAME_STEP: dict[str, tuple[str, ...]] = {
    "fold-subview": ("simplify-buffers",),
    "convert-copy-to-affine-loops": ("normalize-loops",),
    "fold-constant": ("canonicalize",),
    "assign-accelerator": _TO_KERNELS,
    "taskflow-conversion": _TO_KERNELS,
    "transform-ctrl-to-data-flow": (*_TO_KERNELS, "lower-kernel-to-dataflow"),
}
"""The passes of ours that each one runs."""

PART_OF: dict[str, str] = {
    **dict.fromkeys(
        ("affine-loop-tree-serialization", "affine-loop-perfection", "lower-affine"),
        "construct-hyperblock-from-task",
    ),
    "classify-counters": "convert-taskflow-to-neura",
    **dict.fromkeys(
        (
            *(f"lower-{dialect}-to-neura" for dialect in ("affine", "arith", "memref", "builtin")),
            *("canonicalize-cast", "canonicalize-return", "canonicalize-live-in"),
            *("promote-input-arg-to-const", "leverage-predicated-value", "remove-predicated-type"),
        ),
        "lower-kernel-to-dataflow",
    ),
    **dict.fromkeys(
        ("insert-data-mov", "insert-ctrl-mov", "init-exec-latency"), "map-to-accelerator"
    ),
}
"""These are accepted and change nothing, since the pass named beside them does their work."""

INSTEAD: dict[str, str] = {
    "lower-llvm-to-neura": "give neura-compiler the C file or the LLVM IR",
    **dict.fromkeys(
        ("fuse-task", "memory-access-streaming-fusion"),
        "schedule-tasks fuses tasks, by itself or with 'fuse' and 'compute_at'",
    ),
    **dict.fromkeys(
        ("resource-aware-task-optimization", "allocate-cgra-to-task", "map-task-on-cgra"),
        "place-tasks puts tasks on arrays, by itself or with 'on_array'",
    ),
    "fuse-pattern": "schedule-tasks uses fused units, by itself or with 'fuse_units'",
    "fuse-loop-control": "set support_counter in the architecture file",
    "transform-to-steer-control": "use lower-kernel-to-dataflow: the array has predicates only",
    **dict.fromkeys(
        ("init-pattern", "iter-merge-pattern", "hardware-merge"),
        "compare sets of units with neura-explore",
    ),
    "view-op-graph": "pass --dot to neura-compiler",
    "neura-conversion": "run neura-compiler, or the passes that its --print-pipeline lists",
    **dict.fromkeys(
        ("linalg-to-affine-conversion", "one-shot-bufferize"),
        f"{_BUFFERIZE}; linalg on memrefs becomes loops as it is read",
    ),
    **dict.fromkeys(
        (
            *("tosa-to-affine-conversion", "tosa-infer-shapes", "tosa-make-broadcastable"),
            *(f"tosa-to-{target}" for target in ("linalg-named", "linalg", "arith", "tensor")),
        ),
        f"lower tosa with mlir-opt --tosa-to-linalg-pipeline, then {_BUFFERIZE}",
    ),
    **dict.fromkeys(
        (
            "linalg-generalize-named-ops",
            *("convert-linalg-to-affine-loops", "convert-linalg-to-loops"),
        ),
        "leave it out: linalg on memrefs becomes loops as it is read",
    ),
    **dict.fromkeys(
        (
            *("convert-scf-to-cf", "finalize-memref-to-llvm", "reconcile-unrealized-casts"),
            *(f"convert-{dialect}-to-llvm" for dialect in ("arith", "cf", "func", "index", "math")),
        ),
        "leave it out: the passes here take affine, scf, arith and memref as they are",
    ),
}
"""Steps that we do not have as a pass, and what to do."""

NAMES = (*SAME_STEP, *PART_OF, *INSTEAD)

_TUNING = ("backtrack-config", "sort-strategy", "dump-mapping-table")
"""These steer or print its search, and mean nothing to ours."""
_ONLY = {"mapping-strategy": "heuristic", "mapping-mode": "spatial-temporal"}


def refuse_in_compiler(name: str) -> NoReturn:
    """There, `neura-compiler` takes any pass, and prints IR. Ours runs one pipeline."""
    fix = f"leave it out to compile the program, or run neura-opt --{name} to see the IR"
    raise UsageError(f"neura-compiler does not take the pass '{name}'", fix=INSTEAD.get(name, fix))


def translate(name: str, options: Options) -> Sequence[tuple[str, Options]]:
    """Our passes for a name of either compiler, each with its options."""
    if name in INSTEAD:
        raise UsageError(f"the C++ Neura's '{name}' is not a pass here", fix=INSTEAD[name])
    if name in NAMES:
        if options:
            raise UsageError(f"the pass '{name}' takes no options", fix="leave them out")
        return [(ours, []) for ours in SAME_STEP.get(name, ())]
    for key, value in options:
        if name == "map-to-accelerator" and _ONLY.get(key, value) != value:
            fix = f"write {key}={_ONLY[key]}, or effort=N or exact=true to search harder"
            raise UsageError(f"the mapper has no {key} '{value}'", fix=fix)
        if (name, key) == ("convert-taskflow-to-neura", "mode"):
            fix = "leave it out: support_counter in the architecture file picks the kernels' form"
            raise UsageError(f"the pass '{name}' has no option 'mode'", fix=fix)
    if name == "map-to-accelerator":
        options = [option for option in options if option[0] not in (*_TUNING, *_ONLY)]
    return [(name, options)]
