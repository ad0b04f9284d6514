"""How each loop of a form can be unrolled, and the directives that unroll it so."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from neura.autoschedule.seeds import LONG, Axis, capacity
from neura.autoschedule.trees import Directives, Trees, chains_in
from neura.cost.forecast import Grouping
from neura.cost.model import Analytic
from neura.cost.timing import Estimates, LikelyValues
from neura.schedule.apply import apply, stage_yield
from neura.schedule.directives import Directive
from neura.schedule.domains import nested
from neura.schedule.legality import roots_touched
from neura.schedule.masks import shared_loops
from neura.schedule.program import meet
from neura.schedule.rfactor import histograms_of
from neura.schedule.tree import (
    Loop,
    Refusal,
    Store,
    computed_in,
    defined_in,
    loops_in,
    variables_in,
    walk,
)
from neura.schedule.unroll import carries_past, check_copies, check_jam

_MAX_FACTOR = 64
_MOST_MASKED = 16
_LARGEST_TRIAL = 60


class Unrolling:
    """The legal unrollings of a stage's loops. The search ranks no others."""

    def __init__(self, trees: Trees, estimates: Estimates) -> None:
        self.trees, self.estimates = trees, estimates
        self._largest: dict[tuple[Directives, str], int] = {}
        self._kind = cache(self._kind_of)

    def largest_jam(self, form: Directives, name: str) -> int:
        """The largest factor by which a loop can be unrolled while loops are left inside it."""
        if (form, name) not in self._largest:
            chains = (chain for chain in self.trees.chains(form))
            places = {
                loop: chain[:n]
                for chain in chains
                for n, loop in enumerate(chain)
                if loop.name == name
            }
            self._largest[form, name] = min(map(_largest_jam, places, places.values()), default=1)
        return self._largest[form, name]

    def _kind_of(self, loop: Loop) -> str:
        """The directive that unrolls it."""
        if loops_in(loop.body):
            return "unroll_masked" if _bounds_others(loop) else "unroll_and_jam"
        buffers = histograms_of(loop, self.trees.setting.fast_math)
        changing = defined_in([loop]) - {loop.index}
        stores = (x for x in walk(loop.body) if isinstance(x, Store) and x.buffer in buffers)
        scattered = any(not changing.isdisjoint(variables_in(store.subscripts)) for store in stores)
        return "rfactor" if scattered else "unroll"

    def axes(self, form: Directives, chain: Sequence[Loop]) -> list[Axis]:
        """For each loop, its likely trips and the factors worth trying."""
        likely = LikelyValues(self.estimates, computed_in(self.trees.body(form) or ()))
        trips = []
        for loop in chain:
            start, step, count = likely.span(loop.level)
            likely.indices[loop.index] = start + count // 2 * step
            trips.append(max(count, 1))
        axes: list[Axis] = []
        whole = True  # Whether every loop further in could be unrolled away.
        is_too_large = len(chain[-1].body) > capacity(self.trees.setting.arch)
        for n in reversed(range(len(chain))):
            loop, count, exact = chain[n], trips[n], chain[n].level.trips is not None
            is_free = self.trees.is_free(loop.name) and loop.step.value and not loop.is_while
            largest = self.largest_jam(form, loop.name) if is_free and not is_too_large else 0
            masked = _bounds_others(loop)
            factors = {1}
            if largest > 1 or (largest and whole):
                if exact:
                    factors |= {k for k in range(2, min(count, _MAX_FACTOR) + 1) if count % k == 0}
                    factors |= {-(-count // k) for k in range(2, 6) if count <= k * _MAX_FACTOR}
                most = (
                    min(count, _MOST_MASKED)
                    if masked or (not exact and count < LONG)
                    else min(count // 2, 8 if n else 16)
                )
                factors |= set(range(2, most + 1))
            if not whole:
                factors = {factor for factor in factors if factor <= max(largest, 1)}
            bounding = set(variables_in(loop.bounds))
            follows = tuple(k for k in range(n) if chain[k].index in bounding)
            axes.insert(0, Axis(count, sorted(factors), largest, exact, masked, follows))
            whole &= exact and count <= _MAX_FACTOR
        return axes

    def recurrence(self, chain: Sequence[Loop]) -> tuple[float, float]:
        """The innermost loop's RecMII, and what a further copy adds, as trials of 2 and 4 show."""
        (*outer, leaf), setting, found = chain, self.trees.setting, list[int]()
        if leaf.is_while or not leaf.step.value or len(leaf.body) > _LARGEST_TRIAL:
            return 1, 0
        reads, writes = (roots_touched(leaf.body, writes) for writes in (False, True))
        if not leaf.carries and not meet(reads, writes):
            return 1, 0
        if leaf.level.trips:  # No copy may be left over, and some trips must be.
            trips = max(leaf.level.trips // 4 * 4, 8)
            leaf = replace(leaf, lower=leaf.lower[:1], upper=(leaf.lower[0] + leaf.step * trips,))
        around = [replace(loop, name="", carries=(), flat=False) for loop in outer]
        nest = nested(around, (leaf, *stage_yield([carry.result for carry in leaf.carries])))
        for factor in (2, 4):
            try:
                body = apply(nest, Directive(self._kind(leaf), (leaf.name,), (factor,)), setting)
                for kind in ("forward", "keep_accumulators", "reassociate", "fuse_units"):
                    body = apply(body, Directive(kind), setting)
            except Refusal:
                return 1, 0
            main = (trial for trial in chains_in(body) if trial[-1].name == leaf.name)
            *hosts, loop = next(main, (leaf,))
            grouping = Grouping(setting.arch, Analytic(), False)
            grouping.items((loop,), hosts)
            graphs = [kernel.graph for kernel in grouping.kernels]
            self.trees.work += grouping.work
            if not any(edge.distance for graph in graphs for edge in graph.edges):
                return 1, 0
            found.append(grouping.kernels[0].bounds.rec_mii)
        each_copy = max(found[1] - found[0], 0) / 2
        return found[0] - each_copy, each_copy

    def directives(
        self, form: Directives, factors: Mapping[str, int], masks: frozenset[str]
    ) -> tuple[list[Directive], list[Directive]] | None:
        """Those that leave a rest, the inner loops first; and those that mask, the outer first.

        A loop's copies can be jammed only while the loops inside have their own steps, and a
        masked store cannot be forwarded. None if a factor is not legal.
        """
        plain, masked = dict[str, Directive](), dict[str, Directive]()
        gone, loops = set[str](), self.trees.loops(form)
        widened = {x.index for x in loops if factors.get(x.name, 1) > 1 and _bounds_others(x)}
        for loop in reversed(loops):
            if (factor := factors.get(loop.name, 1)) == 1:
                continue
            inner = [other.name for other in loops_in(loop.body)]
            if inner and gone.issuperset(inner):
                kind = "unroll"
            elif factor > self.largest_jam(form, loop.name):
                return None
            else:
                kind = self._kind(loop)
            leaves_rest = (loop.level.trips or 1) % factor
            if (loop.name in masks and leaves_rest) or not widened.isdisjoint(
                variables_in(loop.bounds)
            ):
                kind = "unroll_masked"
            chosen = masked if kind == "unroll_masked" else plain
            chosen.setdefault(loop.name, Directive(kind, (loop.name,), (factor,)))
            if factor == loop.level.trips and chosen is plain:
                gone.add(loop.name)
        return list(plain.values()), list(reversed(masked.values()))


def _largest_jam(loop: Loop, around: Sequence[Loop]) -> int:
    shared = shared_loops(loop)

    def is_refused(factor: int) -> bool:
        try:
            check_copies(loop, 2)
            if shared:
                check_jam(loop, factor, around, shared)
        except Refusal:
            return True
        return False

    if loop.is_while or (loops_in(loop.body) and not shared):
        return 1
    if shared and loop.carries and (_bounds_others(loop) or not carries_past(loop, shared)):
        return 1
    if not is_refused(_MAX_FACTOR):
        return _MAX_FACTOR
    return 1 if is_refused(2) else 2 + bisect_left(range(3, _MAX_FACTOR), True, key=is_refused)


def _bounds_others(loop: Loop) -> bool:
    """Whether its index is in the bounds of a loop inside."""
    return loop.index in variables_in(x for inner in loops_in(loop.body) for x in inner.bounds)
