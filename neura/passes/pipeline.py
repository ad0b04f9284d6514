"""The default pipeline."""

from xdsl.passes import ModulePass

from neura.passes.apply_schedule import ApplySchedule
from neura.passes.expand_math import ExpandMath
from neura.passes.inline import Inline
from neura.passes.insert_transfers import InsertTransfers
from neura.passes.keep_resident import KeepResident
from neura.passes.map_to_accelerator import MapToAccelerator
from neura.passes.place_tasks import PlaceTasks
from neura.passes.registry import load_pass
from neura.passes.schedule_tasks import ScheduleTasks
from neura.passes.tabulate_math import TabulateMath


def _passes(*names: str) -> list[ModulePass]:
    return [load_pass(name)() for name in names]


def preparation(entry: str | None = None, math: ExpandMath = ExpandMath()) -> list[ModulePass]:
    """The passes that come before a schedule."""
    return [
        *_passes("dissolve-tasks"),
        Inline(entry),
        *_passes("normalize-loops", "widen-half-floats", "canonicalize"),
        *_passes("simplify-buffers", "cse", "defer-assertions"),
        TabulateMath(math.approximate),
        math,
        *_passes("convert-affine-to-taskflow"),
    ]


def lowering(entry: str | None, schedule: ScheduleTasks, approximate: bool) -> list[ModulePass]:
    """The passes that come before a mapping."""
    math = ExpandMath(approximate or schedule.fast_math, eager=schedule.schedule == "none")
    return [
        *preparation(entry, math),
        schedule.scheduling if isinstance(schedule, ApplySchedule) else schedule,
        PlaceTasks(schedule.cost_model),
        *_passes("split-loops"),
        KeepResident(schedule.cost_model),
        InsertTransfers(schedule.cost_model),
        *_passes("construct-hyperblock-from-task", "convert-taskflow-to-neura"),
        *_passes("lower-kernel-to-dataflow", "reuse-buffers", "lay-out-banks"),
    ]


def default_pipeline(
    entry: str | None = None,
    schedule: ScheduleTasks = ScheduleTasks(),
    mapping: MapToAccelerator = MapToAccelerator(),
    approximate: bool = False,
) -> list[ModulePass]:
    """Every pass before `generate-code`. `approximate` allows what fast math does to functions."""
    return [*lowering(entry, schedule, approximate), mapping]
