"""Maps a machine's ops a few times, since its cycles depend on more than the II."""

from collections.abc import Iterator, Sequence

from neura.arch.model import Architecture
from neura.mapper.check import check_mapping
from neura.mapper.graph import Graph, MappingError
from neura.mapper.memo import MappingMemo
from neura.targets.graph import Op, Schedule

_SEEDS = 12
_WORK = 4000
"""A try's work is taken as the square of its ops. A large graph gets as many as this allows."""


def schedules(
    ops: Sequence[Op],
    graph: Graph,
    arch: Architecture,
    mappings: MappingMemo,
    effort: int,
    least_ii: int = 1,
) -> Iterator[Schedule]:
    """Checked schedules of the ops' `graph`, from one seed after another.

    Raises MappingError if the first seed finds none. The others try no lower II than it found.
    """
    for seed in range(effort * max(min(_SEEDS, _WORK // len(ops) ** 2), 1)):
        try:
            mapping = mappings.map(graph, arch, effort, None, seed, least_ii)
        except MappingError:
            if seed:
                return
            raise
        check_mapping(graph, arch, mapping)
        least_ii = least_ii if seed else mapping.ii
        yield Schedule(ops, mapping, arch)
