"""The default pipeline."""

from xdsl.passes import ModulePass

from neura.passes.inline import Inline
from neura.passes.registry import load_pass


def default_pipeline(entry: str | None = None) -> list[ModulePass]:
    """Every pass before `generate-code`."""
    names = (
        *("normalize-loops", "canonicalize", "simplify-buffers", "cse", "split-loops"),
        *("convert-affine-to-taskflow", "construct-hyperblock-from-task"),
        *("convert-taskflow-to-neura", "lower-kernel-to-dataflow", "map-to-accelerator"),
    )
    return [load_pass("dissolve-tasks")(), Inline(entry), *(load_pass(name)() for name in names)]
