"""The pass `apply-schedule`."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import SSAValue

from neura.autoschedule.auto import Options, autoschedule, with_starts
from neura.autoschedule.model import load_model
from neura.autoschedule.offload import offload
from neura.autoschedule.placing import Placer
from neura.dialects.location import error_at
from neura.dialects.scalars import buffer_type, is_memref
from neura.errors import Location, NeuraError, UsageError
from neura.frontend.context import NeuraContext
from neura.passes.base import SCHEDULE_ATTRIBUTE, Pass, functions
from neura.schedule.program import Program
from neura.schedule.reader import load_schedule
from neura.schedule.schedule import Schedule, schedule_of, suggestion
from neura.system.statements import PlacedWriter


class Scheduled(NamedTuple):
    """A program that is not yet placed or written back, and the schedule that made it."""

    program: Program
    placer: Placer
    schedule: Schedule


@dataclass(frozen=True)
class ApplySchedule(Pass):
    """Carries out a schedule: `none`, `auto` or a file. `params` is `NAME=VALUE;NAME=VALUE`.

    On a system, it also puts each stage on its arrays and adds the transfers.
    The directives that ran are left on the module, for `generate-code` to put in the bundle.
    """

    name = "apply-schedule"
    schedule: str = "auto"
    params: str = ""
    fast_math: bool = False
    cost_model: str = "learned"
    beam_width: int = Options.beam_width
    candidates: int = Options.candidates

    def load(self) -> Schedule:
        if self.schedule in ("none", "auto"):
            return Schedule(auto=self.schedule == "auto")
        return load_schedule(self.schedule)

    def prepare(self, ctx: NeuraContext, module: ModuleOp) -> Scheduled:
        schedule = self.load()
        for binding in filter(None, self.params.split(";")):
            name, equals, value = binding.partition("=")
            if not equals or name.strip() not in schedule.types:
                cause = (
                    f"the schedule has no parameter '{name}'"
                    if equals
                    else f"'{name}' has no value"
                )
                raise UsageError(
                    cause, fix=suggestion(name, schedule.types) if equals else "write NAME=VALUE"
                )
            schedule.bind(**{name.strip(): value})
        if min(self.beam_width, self.candidates) < 1:
            raise UsageError("the beam width and the candidates must be at least 1")
        if len(found := functions(module)) != 1:
            raise error_at(module, "a schedule is for one function", "run inline first")
        directives, sizes = schedule.resolve()
        estimates = estimates_for(found[0], sizes)
        program = Program(found[0], ctx.architecture, self.fast_math)
        program.run(directives)
        model, as_written = load_model(self.cost_model), self.schedule == "none"
        if schedule.auto:
            options = Options(model, self.beam_width, self.candidates, ctx.progress)
            directives += autoschedule(program, directives, estimates, options)
        placer = Placer(program, model, with_starts(program, estimates), as_written)
        if schedule.auto or not (as_written or ctx.architecture.is_lone):
            directives += offload(placer)
        done = schedule_of(directives)
        if not ctx.architecture.is_lone:  # There they also size the tiles.
            done.estimate(**{name: figures for name, (figures, _) in sizes.items()})
        return Scheduled(program, placer, done)

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        if self.schedule == "none" and ctx.architecture.is_lone and not self.params:
            return
        program, placer, done = self.prepare(ctx, module)
        ctx.diagnostics += placer.place()
        program.commit(PlacedWriter)
        if self.schedule != "none":
            module.attributes[SCHEDULE_ATTRIBUTE] = StringAttr(done.text())


@dataclass(frozen=True)
class ApplyGivenSchedule(ApplySchedule):
    """For a schedule that was made in Python."""

    given: Schedule = field(default_factory=Schedule)

    def load(self) -> Schedule:
        return copy.deepcopy(self.given)


def estimates_for(
    function: func.FuncOp, sizes: Mapping[str, tuple[tuple[int, ...], Location | None]]
) -> dict[SSAValue, tuple[int, ...]]:
    arguments = function.body.block.args
    named: dict[str, SSAValue] = {x.name_hint: x for x in arguments if x.name_hint}
    named |= {f"arg{n}": x for n, x in enumerate(arguments)}
    for name, (figures, where) in sizes.items():
        if name not in named:
            raise NeuraError(
                f"the function has no argument '{name}'", where, suggestion(name, named)
            )
        wanted = buffer_type(named[name].type).rank if is_memref(named[name]) else 1
        if len(figures) != wanted:
            cause = f"the estimate of '{name}' has {len(figures)} figures, for a {named[name].type}"
            raise NeuraError(cause, where, f"give {wanted}")
    return {named[name]: figures for name, (figures, _) in sizes.items()}
