"""A memo of the mapper's answers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from neura.arch.model import Architecture
from neura.errors import Diagnostic
from neura.mapper.graph import Conflicts, Graph, Mapping, MappingError
from neura.progress import Progress

_REMEMBERED = 1024


class MappingMemo:
    """The mappings that one compilation has asked for, and the seconds that they took.

    The search, `split-loops` and `map-to-accelerator` often ask for the same kernel. The mapper
    gives one answer to one question, so the memo changes only the time.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._separated: dict[tuple[Graph, Architecture, Conflicts, int, int], Mapping | None] = {}
        self._answers: dict[tuple[Graph, Architecture, int, int, int], Mapping | Diagnostic] = {}

    def map(
        self,
        graph: Graph,
        arch: Architecture,
        effort: int = 1,
        progress: Progress = None,
        seed: int = 0,
        least_ii: int = 1,
    ) -> Mapping:
        """As `map_graph`. Raises MappingError."""
        from neura.mapper.search import map_graph  # Passes that only estimate never load it.

        if (key := (graph, arch, effort, seed, least_ii)) not in self._answers:
            self._make_room()
            try:
                with self.timing():
                    self._answers[key] = map_graph(
                        graph, arch, effort=effort, seed=seed, least_ii=least_ii, progress=progress
                    )
            except MappingError as error:
                self._answers[key] = error.diagnostic
        if isinstance(found := self._answers[key], Diagnostic):
            raise MappingError(found.cause, fix=found.fix)
        return found

    def _make_room(self) -> None:
        while len(self._answers) >= _REMEMBERED:
            del self._answers[next(iter(self._answers))]

    @staticmethod
    def prepare() -> None:
        """Loads the mapper's native code, so that forks need not each do it."""
        from neura.mapper.native import library

        library()

    @contextmanager
    def additions(self) -> Iterator["MappingMemo"]:
        """A memo that has, once the block ends, what was mapped in it."""
        added, before, seconds = MappingMemo(), dict(self._answers), self.seconds
        yield added
        added._answers = dict(self._answers)
        for key in before:
            added._answers.pop(key, None)
        added.seconds = self.seconds - seconds

    def learn(self, other: "MappingMemo", share: float) -> None:
        """Takes over what another process has mapped, and that `share` of its seconds."""
        self._answers |= other._answers
        self._make_room()
        self.seconds += share * other.seconds

    def separated(
        self, graph: Graph, arch: Architecture, conflicts: Conflicts, ii: int, effort: int
    ) -> Iterator[Mapping]:
        """What a few calls of `try_separating` find, the cheapest attempt first."""
        from neura.mapper.separation import RECIPES, try_separating

        for number in range(len(RECIPES) * max(effort, 1)):
            if (key := (graph, arch, conflicts, ii, number)) not in self._separated:
                with self.timing():
                    self._separated[key] = try_separating(*key)
            if found := self._separated[key]:
                yield found

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Adds the block's time to `seconds`."""
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - started
