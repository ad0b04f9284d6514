"""Chooses which attempts to make: on which part of the array, at which II, and how hard."""

import hashlib
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import starmap

from neura.arch.model import Architecture
from neura.mapper.attempt import Outcome, Recipe, attempt, tidy
from neura.mapper.bounds import lower_bounds
from neura.mapper.domains import domains
from neura.mapper.fabric import Fabric, corners
from neura.mapper.graph import Graph, Mapping, MappingError
from neura.mapper.native import library
from neura.mapper.problem import Problem
from neura.progress import Progress

_GREEDY = Recipe("greedy", layout=0, timing=0, heat=0, haste=8, strain=60, repair=600)
_QUICK = Recipe("quick", layout=80, timing=240, heat=600, haste=8, strain=60, repair=6_000)
_THOROUGH = (
    Recipe("thorough", layout=300, timing=300, heat=260, haste=0, strain=30, repair=25_000),
    Recipe("harder", layout=600, timing=600, heat=260, haste=0, strain=30, repair=80_000),
    Recipe("hardest", layout=1200, timing=1200, heat=260, haste=0, strain=30, repair=250_000),
)
_GENTLE = Recipe("gentle", layout=0, timing=240, heat=200, haste=16, strain=60, repair=2_000)
_SHORTER = Recipe("shorter", layout=100, timing=450, heat=600, haste=8, strain=60, repair=12_000)
_SHORTEST = replace(_SHORTER, name="shortest", haste=16, strain=30)

_SMALL = 48
"""The most nodes at which greedy placement is worth a try."""
_WORTH_A_THREAD = 150
"""The fewest nodes at which an attempt is long enough to share out."""
_LAST_RESORT = 150_000_000
"""The work after which a search that has found nothing starts no further attempt."""


def map_graph(
    graph: Graph,
    arch: Architecture,
    *,
    effort: int = 1,
    seed: int = 0,
    least_ii: int = 1,
    progress: Progress = None,
) -> Mapping:
    """The mapping with the lowest II found. Raises MappingError, with the reason, if there is none.

    The result depends on the arguments alone. `effort` multiplies the work spent on each hard II,
    and none below `least_ii` is tried.
    """
    bounds = lower_bounds(graph, arch)
    if bounds.mii > arch.ctrl_mem_items:
        reason = "a recurrence" if bounds.rec_mii > bounds.res_mii else "the number of its ops"
        raise MappingError(
            f"the loop needs an II of at least {bounds.mii} because of {reason}, and the control "
            f"memory holds {arch.ctrl_mem_items} items",
            fix="raise ctrl_mem_items in the architecture file",
        )
    if not graph.nodes:
        return Mapping(1, (), ())

    *parts, whole = corners(arch)
    searches = [_Search(graph, whole, max(effort, 1), seed, least_ii, progress)]
    for part in reversed(parts):
        try:
            searches.insert(0, _Search(graph, part, max(effort, 1), seed, least_ii, progress))
        except MappingError:
            break

    # A corner is searched just as an array of that size would be, so a larger array never does
    # worse. The smallest that could meet the bound goes first: it is quickest, and most compact.
    first = next(search for search in searches if search.mii == max(bounds.mii, least_ii))
    best: tuple[_Search, Problem] | None = None
    ample: _Search | None = None
    for search in sorted(searches, key=lambda search: search is not first):
        if best and best[1].state.ii <= search.mii:
            continue
        if ample and ample.mii == search.mii and searches.index(ample) < searches.index(search):
            continue
        found = search.lowest()
        if found and (best is None or found.state.ii < best[1].state.ii):
            best = search, found
        if found and search.is_ample():
            ample = search
    if best is None:
        raise searches[-1].failure()
    return best[0].shorten(best[1])


class _Search:
    """The attempts on one fabric. Each has a seed of its own, whatever was tried before it."""

    def __init__(
        self,
        graph: Graph,
        fabric: Fabric,
        effort: int,
        seed: int,
        least_ii: int,
        progress: Progress,
    ) -> None:
        self.graph, self.fabric = graph, fabric
        self.effort, self.seed, self.progress = effort, seed, progress
        self.mii = max(lower_bounds(graph, fabric.arch).mii, least_ii)
        self.domains = domains(graph, fabric)
        self.longest = fabric.arch.restrictions.instructions or math.inf
        self.outcome = Outcome.CONGESTED
        self.work = 0
        self.is_short = False
        self._failed: dict[tuple[int, Recipe, int], Outcome] = {}

    def is_ample(self) -> bool:
        """Whether the graph leaves so much room that more tiles would not help."""
        waiting = sum(edge.distance for edge in self.graph.edges if edge.kind == "data")
        return len(self.fabric.files) >= 3 * (len(self.graph.nodes) + waiting)

    def lowest(self) -> Problem | None:
        """Climbs by quick attempts to an II that maps, then bisects by thorough ones.

        A large graph mostly maps at its bound, and one attempt then gives a short schedule too.
        """
        is_large = len(self.graph.nodes) > _SMALL and self.mii <= self.fabric.arch.ctrl_mem_items
        if is_large and (short := self._try(self.mii, _SHORTEST, 2)):
            self.is_short = self.effort == 1
            return short
        best, low, ii, top = None, self.mii, self.mii, self.fabric.arch.ctrl_mem_items
        while ii <= top and not (best := self._glance(ii)):
            ii += 1 + (ii - low) // 2
        if best is None and low <= top:
            best = self._insist(top, last_resort=True)
        while best and low < best.state.ii:
            ii = (low + best.state.ii - 1) // 2
            if found := self._insist(ii):
                best = found
            else:
                low = ii + 1
        return best

    def shorten(self, best: Problem) -> Mapping:
        """Looks for a shorter and smaller mapping at the same II."""
        s = best.state
        # The ops of the fullest tile start in different cycles.
        least = max(best.critical_path, -(-s.nodes // s.tiles))
        recipes = [_GREEDY, _GREEDY, _GENTLE] if s.nodes <= _SMALL else [_SHORTEST, _SHORTER]
        if _SMALL // 2 < s.nodes <= _SMALL:
            recipes.append(_SHORTEST)
        if self.is_short:
            is_done = self.graph.is_long or best.length() <= least + least // 2
            recipes = [] if is_done else [_SHORTER]
        attempts = self._in_pairs(s.ii, recipes * self.effort)
        for _ in recipes * self.effort:
            if best.length() <= least + least // 6:
                break
            found = next(attempts)
            if found and found.overhead() < best.overhead():
                best = found
        if s.nodes > _SMALL or best.length() > least + least // 6:
            untidy = best.mapping() if self.longest < math.inf else None
            tidy(best)
            if untidy and best.length() > self.longest:
                return untidy
        return best.mapping()

    def _in_pairs(self, ii: int, recipes: list[Recipe]) -> Iterator[Problem | None]:
        """The attempts' results, in order. Those of a large graph run two at a time."""
        numbered = [(ii, recipe, k + 2) for k, recipe in enumerate(recipes)]
        if len(self.graph.nodes) < _WORTH_A_THREAD:
            yield from starmap(self._try, numbered)
            return
        library()  # Native code lets go of the interpreter's lock.
        for first in range(0, len(numbered), 2):
            with ThreadPoolExecutor(2) as pool:
                futures = [pool.submit(self._try, *trial) for trial in numbered[first : first + 2]]
            yield from (future.result() for future in futures)

    def failure(self) -> MappingError:
        cause = {
            Outcome.NO_SLOTS: "the tiles that can take in its operands have too few slots",
            Outcome.NO_STORAGE: "more values wait at once than the registers and links can hold",
            Outcome.TOO_LONG: f"an iteration takes more than {self.longest} instructions",
        }.get(self.outcome, "no routing was found")
        return MappingError(
            f"the loop does not map at any II from {self.mii} to "
            f"{self.fabric.arch.ctrl_mem_items}: {cause}",
            fix="give the array more registers or links, or raise ctrl_mem_items",
        )

    def _glance(self, ii: int) -> Problem | None:
        small = len(self.graph.nodes) <= _SMALL
        found = (self._try(ii, _GREEDY) or self._try(ii, _GREEDY, 1)) if small else None
        return found or self._try(ii, _QUICK)

    def _insist(self, ii: int, last_resort: bool = False) -> Problem | None:
        # Small graphs fail by bad luck more than by lack of work, and cost little to try again.
        nodes = len(self.graph.nodes)
        tries = self.effort * min(1 + 64 // nodes, 3)
        for level, recipe in enumerate(_THOROUGH):
            hopeful = level == 0
            repair = recipe.repair * self.effort * min(nodes, _SMALL) // _SMALL
            for k in range(tries):
                if last_resort and self.work > self.effort * _LAST_RESORT:
                    return None
                if found := self._try(ii, replace(recipe, repair=repair), k):
                    return found
                if self.outcome is Outcome.NO_SLOTS:
                    return None
                hopeful |= self.outcome is Outcome.CLOSE
            if not hopeful:
                break
        return None

    def _try(self, ii: int, recipe: Recipe, number: int = 0) -> Problem | None:
        if (ii, recipe, number) in self._failed:
            self.outcome = self._failed[ii, recipe, number]
            return None
        if self.progress:
            arch = self.fabric.arch
            self.progress(f"II {ii} on {arch.rows}x{arch.columns}, {recipe.name} attempt")
        key = f"{self.seed} {ii} {recipe.name} {number}"
        seed = int.from_bytes(hashlib.sha256(key.encode()).digest()[:4], "big")
        problem = Problem(self.graph, self.fabric, self.domains, ii)
        self.outcome = attempt(problem, recipe, seed)
        if self.outcome is Outcome.MAPPED and problem.length() > self.longest:
            tidy(problem)
            if problem.length() > self.longest:
                self.outcome = Outcome.TOO_LONG
        self.work += problem.state.work
        if self.outcome is Outcome.MAPPED:
            return problem
        self._failed[ii, recipe, number] = self.outcome
        return None
