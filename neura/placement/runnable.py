"""A stage's loops as they will be on an array: those that it can run, and those that it cannot."""

from contextlib import ExitStack
from dataclasses import dataclass

from xdsl.ir import Operation

from neura.arch.model import Architecture
from neura.dataflow.graph import Unsupported
from neura.mapper.memo import MappingMemo
from neura.rewrite.flatten import flatten_marked, has_flatten_marks
from neura.rewrite.split import obstacles_in, split_loops
from neura.schedule.from_ir import read_task
from neura.schedule.stage import Stage, trial_task
from neura.schedule.tree import Body


@dataclass(frozen=True)
class Runnable:
    """A stage's tree as `split-loops` leaves it for one kind of array.

    `obstacles` say why loops had to be split, and `refused` are the loops left to the host.
    """

    body: Body
    obstacles: list[Unsupported]
    refused: set[Operation]


def once_split(
    stage: Stage, fabric: Architecture, mappings: MappingMemo, trials: ExitStack
) -> Runnable:
    """Tries `split-loops` on a copy of the task, which lives as long as `trials`."""
    with ExitStack() as stack:
        trial = stack.enter_context(trial_task(stage))
        flatten_marked(trial)
        if not (obstacles := obstacles_in(trial, fabric, mappings)):
            return Runnable(stage.body, [], set())
        split_loops(trial, fabric, mappings)
        refused = set(obstacles_in(trial, fabric, mappings))
        trials.push(stack.pop_all())
        return Runnable(read_task(trial, stage.name, stage.task), list(obstacles.values()), refused)


def as_split(stage: Stage, fabric: Architecture, mappings: MappingMemo) -> Runnable:
    """After `split-loops`, which leaves a nest unflattened only if all its loops fit."""
    obstacles = {} if has_flatten_marks(stage.task) else obstacles_in(stage.task, fabric, mappings)
    return Runnable(stage.body, list(obstacles.values()), set(obstacles))
