"""The default pipeline."""

from xdsl.passes import ModulePass

from neura.passes.apply_schedule import ApplySchedule
from neura.passes.inline import Inline
from neura.passes.map_to_accelerator import MapToAccelerator
from neura.passes.registry import load_pass


def preparation(entry: str | None = None) -> list[ModulePass]:
    """The passes that come before a schedule."""
    names = ("normalize-loops", "canonicalize", "simplify-buffers", "cse")
    return [load_pass("dissolve-tasks")(), Inline(entry), *(load_pass(name)() for name in names)]


def default_pipeline(
    entry: str | None = None,
    schedule: ApplySchedule = ApplySchedule(),
    mapping: MapToAccelerator = MapToAccelerator(),
) -> list[ModulePass]:
    """Every pass before `generate-code`."""
    names = (
        *("split-loops", "convert-affine-to-taskflow", "construct-hyperblock-from-task"),
        *("convert-taskflow-to-neura", "lower-kernel-to-dataflow"),
    )
    return [*preparation(entry), schedule, *(load_pass(name)() for name in names), mapping]
