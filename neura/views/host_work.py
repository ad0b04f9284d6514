"""What the host runs itself, why, and for how many cycles; and why an array has no work."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from neura.analysis.placement import unusable
from neura.errors import Location
from neura.isa.host import LOOPS, Statement, walk
from neura.isa.ops import OPS
from neura.sim.host_meter import HostPart, host_parts
from neura.views.scene import Scene

Reason = tuple[str, str | None]
"""A cause, and a way out if there is one."""

_UNKNOWN = "a bundle does not say why; the report from neura-compiler does"
_NO_LOOP = "the schedule has left it no loop, and only loops become kernels"
_OUTSIDE = "it is in no loop of the source"
_DRIVING = (
    "the host computes what a launch passes, runs any loops around it, and issues any transfers"
)
_NO_COUNTERS = "without counters, a kernel holds only the innermost loop"


@dataclass
class HostWork:
    """Parts of the host program that the report shows as one.

    That is a task without kernels, a loop that stays beside a task's kernels, or the code around
    those. `cycles` is None without a profile.
    """

    task: str
    what: str
    parts: list[HostPart] = field(default_factory=list)
    places: list[Location] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)
    cycles: int | None = None


def host_work(scene: Scene) -> list[HostWork]:
    """In program order. With a profile, it leaves out what took no cycle."""
    spent = scene.profile.host if scene.profile else None
    on_host = {task.name for task in scene.tasks if not task.loops}
    found: dict[object, HostWork] = {}
    for part in spent or host_parts(scene.bundle.host, scene.owners):
        if part.task in on_host:
            work = found.setdefault(part.task, HostWork(part.task, "the whole task"))
        elif part.loop:
            work = found.setdefault((part.task, part.loop.location), HostWork(part.task, "a loop"))
        elif spent:
            work = found[part] = _rest(scene, part)
        else:
            continue
        work.parts.append(part)
        if part.loop:
            work.places += _places(part.loop)
    for work in found.values():
        work.reasons = work.reasons or list(_reasons(scene, work))
        work.cycles = sum(spent[part] for part in work.parts) if spent else None
    order = {task.name: n for n, task in enumerate(scene.tasks)}
    shown = (work for work in found.values() if work.cycles != 0)
    return sorted(shown, key=lambda work: order.get(work.task, len(order)))


def _places(statement: Statement) -> list[Location]:
    return list(dict.fromkeys(inner.location for inner in walk((statement,)) if inner.location))


def _outside_places(scene: Scene) -> list[Location]:
    """Those of the ops, loads and stores that are in no task and no loop."""
    owned = zip(scene.bundle.host.body, scene.owners)
    outside = tuple(
        statement for statement, task in owned if not task and statement.op not in LOOPS
    )
    working = (x for x in walk(outside) if x.op in OPS or x.op in ("load", "store"))
    return [statement.location for statement in working if statement.location]


def _rest(scene: Scene, part: HostPart) -> HostWork:
    """The code that is in no loop of the host's own."""
    if not part.task and (scene.provenance or not scene.bundle.kernels):
        places = _outside_places(scene)
        return HostWork("", "code outside the tasks", places=places, reasons=[(_OUTSIDE, None)])
    work = HostWork(part.task, "code around kernels", reasons=[(_DRIVING, None)])
    if not scene.bundle.arch.support_counter:
        work.reasons.append((_NO_COUNTERS, "set 'support_counter: true', or flatten the nest"))
    return work


def _reasons(scene: Scene, work: HostWork) -> Iterator[Reason]:
    if scene.provenance is None:
        yield _UNKNOWN, None
        return
    places = set(work.places)
    remarks = [
        remark
        for remark in scene.provenance.host_remarks
        if remark.task == work.task
        and (remark.where is None or remark.where.without_folder() in places)
    ]
    yield from dict.fromkeys((remark.cause, remark.fix) for remark in remarks)
    if not remarks and not any(part.loop for part in work.parts):
        yield _NO_LOOP, None


def why_idle(scene: Scene, array: int) -> str:
    """The cause for an array that no kernel has run on, or that has none."""
    kernels = scene.bundle.kernels.values()
    if any(kernel.array == array for kernel in kernels):
        return "these inputs launch none of the kernels there"
    if problem := unusable(array, scene.bundle.arch):
        return problem[0]
    if not kernels:
        return "everything runs on the host"
    if scene.provenance is None:
        return f"no kernel is placed there, and {_UNKNOWN}"
    return scene.provenance.passed_over.get(
        array, "the loops that were placed there stay on the host"
    )
