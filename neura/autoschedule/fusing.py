"""The stages that are joined before the search, since that nearly always pays.

A program from linalg has a nest for each fill, transpose, product and activation. Each costs a
launch, a configuration and a trip through memory.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from neura.analysis.dependence import LATER, SAME
from neura.autoschedule.merging import with_inlined
from neura.cost.lacking import lacking_share
from neura.cost.measure import measure
from neura.mapper.memo import MappingMemo
from neura.schedule.directives import Directive
from neura.schedule.legality import BodyDependences, roots_touched
from neura.schedule.program import Program, meet
from neura.schedule.reorder import band_of
from neura.schedule.stage import Stage
from neura.schedule.tree import Load, Loop, Refusal, Store, loops_in

_LARGEST_FUSED = 40

_Joined = tuple[Program, list[Directive]]
"""A changed copy of a program, and the directives that made it."""


def fuse_stages(program: Program, free: set[str], mappings: MappingMemo) -> list[Directive]:
    """Joins stages among those named `free`. Changes `program`, and gives the directives."""
    added: list[Directive] = []
    rules: tuple[Callable[[Stage, Stage], _Joined | None], ...] = (
        lambda first, second: _copy_inlined(program, first, second),
        lambda first, second: _point_by_point(program, first, second, mappings),
        lambda first, second: _around_reduction(program, first, second),
    )
    for rule in rules:
        for first, second in _producers_and_consumers(program, free):
            if joined := rule(first, second):
                program.adopt(joined[0])
                added += joined[1]
    return added


def _producers_and_consumers(program: Program, free: set[str]) -> Iterator[tuple[Stage, Stage]]:
    """Each stage with the next that reads what it wrote, as they stand when their turn comes."""
    names = [stage.name for stage in program.standing()]
    reads = {name: roots_touched(program.stages[name].body, writes=False) for name in names}
    for position, name in enumerate(names):
        written = roots_touched(program.stages[name].body, writes=True)
        readers = (other for other in names[position + 1 :] if meet(written, reads[other]))
        if name in free and (reader := next(readers, None)) in free:
            yield program.stages[name], program.stages[reader]


def _copy_inlined(program: Program, first: Stage, second: Stage) -> _Joined | None:
    """A transpose or a broadcast costs nothing if its reader takes the source's elements."""
    band = _pointwise(first)
    if not band or [type(statement) for statement in band[-1].body] != [Load, Store]:
        return None
    return with_inlined(program, first.name, second.name, is_free=True)


def _point_by_point(
    program: Program, first: Stage, second: Stage, mappings: MappingMemo
) -> _Joined | None:
    """An element-wise stage and a perfect nest of the same size, which saves a load."""
    producer, consumer = _pointwise(first), _chain(second)
    if not producer or [x.bounds for x in producer] != [x.bounds for x in consumer]:
        return None
    size = len(producer[-1].body) + len(consumer[-1].body)
    if size > _LARGEST_FUSED or band_of(consumer[0]) != consumer:
        return None
    joined = _after(
        program, [*_fusions(producer, consumer), Directive("forward", stage=second.name)]
    )
    if joined is None:
        return None
    arch, stage = program.setting(second).arch, joined[0].stages[second.name]
    together, apart = (
        measure(stage, body, arch, {}, mappings)
        for body in (stage.body, (*first.body, *second.body))
    )
    return joined if together and apart and together.cycles <= apart.cycles else None


def _around_reduction(program: Program, first: Stage, second: Stage) -> _Joined | None:
    """An element-wise stage before or after a deeper nest, such as a product's fill or its bias.

    The sums can then stay in registers from start to end. The search also tries them apart again.
    """
    chains = _chain(first), _chain(second)
    light, heavy = sorted(chains, key=len)
    stage = first if light is chains[0] else second
    if len(light) == len(heavy) or not _pointwise(stage):
        return None
    is_alike = all(own.bounds == other.bounds for own, other in zip(light, heavy))
    if not is_alike or lacking_share((*first.body, *second.body), program.setting(second).arch):
        return None
    return _after(program, _fusions(*chains))


def _fusions(first: Sequence[Loop], second: Sequence[Loop]) -> list[Directive]:
    return [Directive("fuse", (made.name, read.name)) for made, read in zip(first, second)]


def _after(program: Program, directives: list[Directive]) -> _Joined | None:
    other = program.copy()
    with suppress(Refusal):
        for directive in directives:
            other.apply(directive)
        return other, directives
    return None


def _chain(stage: Stage) -> list[Loop]:
    """The stage's loops, if they are of fixed size and each stands directly in the one before."""
    loops = loops_in(stage.body)
    is_chain = list(stage.body) == loops[:1] and all(b in a.body for a, b in pairwise(loops))
    return loops if is_chain and all(loop.name and loop.level.trips for loop in loops) else []


def _pointwise(stage: Stage) -> list[Loop]:
    """The loops of a perfect nest of fixed size whose iterations are independent."""
    band = _chain(stage)
    if not band or any(x.carries for x in band) or any(len(x.body) > 1 for x in band[:-1]):
        return []
    dependences = BodyDependences(band, band[-1].body)
    directions = [[*[SAME] * k, LATER] for k in range(len(band))]
    serial = any(
        dependences.distances(earlier, later, direction)
        for earlier, later, _ in dependences.pairs()
        for direction in directions
    )
    return [] if serial else band
