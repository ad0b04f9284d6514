"""The default pipeline."""

from xdsl.passes import ModulePass

from neura.passes.apply_schedule import ApplySchedule
from neura.passes.inline import Inline
from neura.passes.insert_transfers import InsertTransfers
from neura.passes.map_to_accelerator import MapToAccelerator
from neura.passes.place_tasks import PlaceTasks
from neura.passes.registry import load_pass
from neura.passes.schedule_tasks import ScheduleTasks


def _passes(*names: str) -> list[ModulePass]:
    return [load_pass(name)() for name in names]


def preparation(entry: str | None = None) -> list[ModulePass]:
    """The passes that come before a schedule."""
    return [
        *_passes("dissolve-tasks"),
        Inline(entry),
        *_passes("normalize-loops", "canonicalize", "simplify-buffers", "cse"),
        *_passes("defer-assertions", "convert-affine-to-taskflow"),
    ]


def default_pipeline(
    entry: str | None = None,
    schedule: ScheduleTasks = ScheduleTasks(),
    mapping: MapToAccelerator = MapToAccelerator(),
) -> list[ModulePass]:
    """Every pass before `generate-code`."""
    return [
        *preparation(entry),
        schedule.scheduling if isinstance(schedule, ApplySchedule) else schedule,
        PlaceTasks(schedule.cost_model),
        *_passes("split-loops"),
        InsertTransfers(schedule.cost_model),
        *_passes("construct-hyperblock-from-task", "convert-taskflow-to-neura"),
        *_passes("lower-kernel-to-dataflow"),
        mapping,
    ]
