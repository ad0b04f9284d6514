"""Carries out the tasks' placement: the code on local buffers, and the transfers around it."""

from itertools import pairwise

from neura.dataflow.graph import Unsupported
from neura.dialects import marks
from neura.dialects.location import location_of
from neura.errors import Diagnostic, HostRemark
from neura.placement.local_copies import on_host
from neura.placement.placer import Placer, explain_fallback
from neura.placement.residents import Residents
from neura.placement.statements import Placed, PlacedWriter
from neura.placement.stays import marked_stays
from neura.rewrite.tasks import top_level_tasks
from neura.schedule.apply import is_stage_yield
from neura.schedule.stage import Stage
from neura.schedule.tree import Body, Other, defined_in, variables_in, walk


def insert_transfers(placer: Placer, choices: list[HostRemark]) -> list[Diagnostic]:
    """Rewrites the placer's function. Returns a remark for each loop whose data cannot be moved.

    `choices` gets the reasons for the other loops that it leaves to the host.
    """
    program, remarks = placer.program, list[Diagnostic]()
    residents = Residents(placer, marked_stays(placer))
    residents.declare()
    for group in placer.groups():
        with placer.refusing(stage := group[0]):
            if stage.directive("overlap"):
                code = residents.plan(group).code()
                for first, second in pairwise(group):
                    program.join(first, second, code)
            elif stage.directive("on_host"):
                stage.changed = _on_host(stage)
            elif not placer.stays_at_home(stage) or residents.concern(group):
                remarks += _on_arrays(placer, stage, residents)
    for stage in program.standing():
        choices += _left_to_host(stage)
        stage.placing, stage.as_written = (), False
    program.commit(PlacedWriter, keeps_reads=True)
    for task in top_level_tasks(program.function):
        marks.forget(task, *(mark for mark in marks.FOR_SCHEDULING if mark != marks.FLATTEN))
    return remarks


def _left_to_host(stage: Stage) -> list[HostRemark]:
    task = stage.task.task_name.data
    return [
        HostRemark("remark", statement.why, location_of(statement.origin), task=task)
        for statement in walk(stage.changed or ())
        if isinstance(statement, Placed) and statement.why
    ]


def _on_host(stage: Stage) -> Body:
    ends = [statement for statement in stage.body if is_stage_yield(statement)]
    body = tuple(statement for statement in stage.body if statement not in ends)
    given = variables_in(value for end in ends if isinstance(end, Other) for value in end.operands)
    results = [value for value in dict.fromkeys(given) if value in defined_in(body)]
    return (*on_host(stage.task, body, results), *ends)


def _on_arrays(placer: Placer, stage: Stage, residents: Residents) -> list[Diagnostic]:
    arrays, plan = placer.arrays_of(stage), residents.plan([stage])
    if plan.spread or not placer.arch.reaches_home(arrays[0]) or residents.concern([stage]):
        stage.changed = plan.code()
    room = placer.room(stage)
    return [
        Unsupported(fallback.loop, *explain_fallback(fallback, room)).remark()
        for fallback in plan.fallbacks
    ]
