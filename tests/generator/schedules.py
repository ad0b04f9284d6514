"""Random schedules: directives are drawn blindly, and those that are refused are left out."""

from contextlib import suppress
from dataclasses import dataclass
from random import Random

from neura.passes.apply_schedule import ApplySchedule
from neura.passes.base import functions
from neura.schedule.apply import loop_names
from neura.schedule.directives import FIELDS, Directive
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
    22: ["flatten"],
    23: ["flatten"],
}
"""Moving a producer is possible only early, and a later directive could undo a flattening."""


def _directive(program, random, kinds):
    stages = program.standing()
    stage, kind = random.choice(stages), random.choice(kinds)
    if not (names := loop_names(stage.body)):
        raise Refusal
    fields, first = FIELDS[kind], random.choice(names)
    if kind == "fuse":
        others = [
            name for each in stages[stages.index(stage) :][:2] for name in loop_names(each.body)
        ]
        loops = (first, random.choice(others))
    elif "loops" in fields:
        nest = next(loop for loop in loops_in(stage.body) if loop.name == first)
        band = loop_names([nest])[: random.randint(1, 3)]
        loops = tuple(random.sample(band, len(band)))
    else:
        loops = (first,) * ("loop" in fields or ("loop?" in fields and random.random() < 0.5))
    numbers = tuple(random.randint(2, 4) for _ in loops or [0])
    if "factor?" in fields and random.random() < 0.2:
        numbers = ()
    name = random.choice(list(program.stages)) if kind.endswith("_at") else stage.name
    return Directive(kind, loops, numbers, name)


@dataclass(frozen=True)
class RandomSchedule(ApplySchedule):
    seed: int = 0

    def run(self, ctx, module):
        random, program = Random(self.seed), Program(functions(module)[0], ctx.architecture, False)
        kinds = [kind for kind in (*FIELDS, *_RARELY_LEGAL * 2) if kind != "flatten"]
        for turn in range(24 * bool(program.stages)):
            if all(sum(1 for _ in walk(x.body)) < _MOST_STATEMENTS for x in program.standing()):
                with suppress(Refusal):
                    program.apply(
                        _directive(program, random, _TURNS.get(turn, kinds)),
                        stored_later=random.random() < 0.3,
                    )
        program.commit()
