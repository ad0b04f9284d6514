"""The stages and loops of a program, under the names that a schedule uses."""

from collections.abc import Iterator, Sequence

from neura.dialects.location import location_of
from neura.schedule.program import Program
from neura.schedule.tree import Body, Loop, bodies_of
from neura.views.report import table


def loop_listing(program: Program) -> str:
    rows: list[Sequence[object]] = [("stage and loops", "trips", "source")]
    for stage in program.standing():
        rows += [(stage.name, "", ""), *_rows(stage.body, 1)]
    return table(rows, (0, 2))


def _rows(body: Body, depth: int) -> Iterator[Sequence[object]]:
    for statement in body:
        if isinstance(statement, Loop) and statement.name:
            trips = statement.level.trips
            yield (
                "  " * depth + statement.name,
                "?" if trips is None else trips,
                location_of(statement.origin) or "",
            )
        for inner in bodies_of(statement):
            yield from _rows(inner, depth + 1 if isinstance(statement, Loop) else depth)
