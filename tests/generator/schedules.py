"""Random schedules: directives are drawn blindly, and those that are refused are left out."""

from contextlib import suppress
from dataclasses import dataclass
from random import Random
from unittest.mock import patch

from neura.cost.model import Analytic
from neura.dialects.writer import Writer, clone, erase
from neura.errors import NeuraError
from neura.passes.base import functions
from neura.passes.schedule_tasks import ScheduleTasks
from neura.placement.placer import Placer, nearest_arrays
from neura.placement.traffic import TransferCosts
from neura.schedule.apply import loop_names
from neura.schedule.directives import FIELDS, PLACING, Directive
from neura.schedule.program import Program
from neura.schedule.tree import Refusal, loops_in, walk

_MOST_STATEMENTS = 120
_RARELY_LEGAL = (
    "interchange",
    "unroll_and_jam",
    "fuse",
    "distribute",
    "compute_at",
    "store_at",
    "rfactor",
)


_TURNS = {
    0: ["tile", "fuse", "hoist"],
    **{turn: ["compute_at", "fuse"] for turn in range(1, 5)},
    5: ["store_at"],
    6: ["spill", "skew"],
    7: ["wavefront"],
    8: ["wavefront", "unroll_masked"],
    22: ["flatten"],
    23: ["flatten"],
}
"""Moving a producer is possible only early, and a later directive could undo a flattening."""


def _directive(program, random, kinds):
    stages = program.standing()
    stage, kind = random.choice(stages), random.choice(kinds)
    if not (names := loop_names(stage.body)):
        raise Refusal("it cannot be drawn", "draw another")
    fields, first = FIELDS[kind], random.choice(names)
    if kind == "fuse":
        others = [
            name for each in stages[stages.index(stage) :][:2] for name in loop_names(each.body)
        ]
        loops = (first, random.choice(others))
    elif kind in ("skew", "wavefront"):
        inner = loop_names([next(loop for loop in loops_in(stage.body) if loop.name == first)])[1:]
        count = 1 if kind == "skew" else random.randint(1, 3)
        loops = (first, *random.sample(inner, min(count, len(inner))))
    elif "loops" in fields:
        nest = next(loop for loop in loops_in(stage.body) if loop.name == first)
        band = loop_names([nest])[: random.randint(1, 3)]
        loops = tuple(random.sample(band, len(band)))
    else:
        loops = (first,) * ("loop" in fields or ("loop?" in fields and random.random() < 0.5))
    numbers = tuple(random.randint(2, 4) for _ in loops or [0])
    if "factor?" in fields and random.random() < 0.2:
        numbers = ()
    if kind == "skew":
        numbers = (random.choice([-1, 1, 1, 2]),)
    if kind == "interleave":
        numbers = (random.choice([1, 1, 2, 3]), random.choice([1, 1, 2, 3]))
    name = random.choice(list(program.stages)) if kind.endswith("_at") else stage.name
    return Directive(kind, loops, numbers, name)


def _placing(program, random):
    arrays, stages = nearest_arrays(program.arch), program.standing()
    while stages:
        stage, draw = stages.pop(0), random.random()
        if draw < 0.3 and stages and len(arrays) > 1:
            for each, array in zip((stage, stages.pop(0)), random.sample(arrays, 2)):
                yield Directive("on_array", (), (array,), each.name)
            yield Directive("overlap", (), (random.randint(1, 4),), stage.name)
        elif draw < 0.7:
            chosen = random.sample(arrays, random.randint(1, len(arrays)))
            yield Directive("on_array", (), tuple(chosen), stage.name)
        elif draw < 0.75:
            yield Directive("on_host", stage=stage.name)
        elif draw < 0.85 and (names := loop_names(stage.body)):
            yield Directive("transfer_at", (random.choice(names),))


@dataclass(frozen=True)
class RandomSchedule(ScheduleTasks):
    seed: int = 0

    def run(self, ctx, module):
        random, program = Random(self.seed), Program(functions(module)[0], ctx.architecture, False)
        kinds = [
            kind for kind in (*FIELDS, *_RARELY_LEGAL * 2) if kind not in ("flatten", *PLACING)
        ]
        for turn in range(24 * bool(program.stages)):
            if all(sum(1 for _ in walk(x.body)) < _MOST_STATEMENTS for x in program.standing()):
                with suppress(Refusal):
                    program.apply(
                        _directive(program, random, _TURNS.get(turn, kinds)),
                        stored_later=random.random() < 0.3,
                    )
        program.commit()
        if ctx.architecture.is_lone:
            return
        # Forecasts drawn at random make any way of tiling as likely as any other.
        with patch.object(TransferCosts, "tiled", lambda *_: random.random()):
            for _ in range(5):
                with suppress(Refusal, NeuraError):
                    return _place(ctx, module, random)


def _place(ctx, module, random):
    """Puts a copy of the function in its place, if the drawn placing can be carried out."""
    [function] = functions(module)
    trial = Writer.before(function).place(clone(function, {}))
    try:
        with Placer(trial, ctx, Analytic()) as placer:
            for directive in _placing(placer.program, random):
                placer.program.apply(directive)
            placer.record()
        placer.program.commit()
        function, trial = trial, function
    finally:
        erase(trial)
