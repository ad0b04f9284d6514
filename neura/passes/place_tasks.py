"""The pass `place-tasks`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, StringAttr

from neura.cost.model import load_model
from neura.frontend.context import NeuraContext
from neura.passes.base import SCHEDULE_ATTRIBUTE, Pass, functions
from neura.placement.offload import choose_places
from neura.placement.placer import Placer
from neura.schedule.reader import parse_schedule


@dataclass(frozen=True)
class PlaceTasks(Pass):
    """Writes on each task where it runs, and on its loops how their data is tiled.

    After:  taskflow.task @Task_0 ... {arrays = array<i64: 0, 1>} {
              scf.for ... {...} {tiling = #taskflow.tiling<tiles [16] double spread>}

    A task that has `arrays` or `on_host` already keeps it. The others go, in program order, where a
    forecast says that they would end first. The loops stay as they are.
    """

    name = "place-tasks"
    cost_model: str = "learned"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            with Placer(function, ctx, load_model(self.cost_model)) as placer:
                places = choose_places(placer)
                chosen = places.directives
                ctx.host_choices += places.host_choices
                ctx.passed_over |= places.passed_over
                ctx.diagnostics += placer.record()
            placer.program.commit()
            if chosen and isinstance(text := module.attributes.get(SCHEDULE_ATTRIBUTE), StringAttr):
                schedule = parse_schedule(text.data, SCHEDULE_ATTRIBUTE)
                for directive in chosen:
                    schedule.add(directive.kind, **directive.fields())
                module.attributes[SCHEDULE_ATTRIBUTE] = StringAttr(schedule.text())
