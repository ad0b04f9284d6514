"""Finds the least II with a SAT solver, and says how much of that it proved."""

from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

from neura.arch.model import Architecture, Restrictions
from neura.mapper.bounds import lower_bounds
from neura.mapper.check import check_mapping
from neura.mapper.decoding import OutOfRegisters, decode
from neura.mapper.domains import domains
from neura.mapper.encoding import Encoding
from neura.mapper.fabric import Fabric
from neura.mapper.formula import Formula, TooLarge
from neura.mapper.graph import Graph, Mapping, MappingError
from neura.mapper.search import map_graph
from neura.progress import Progress

AT_THE_BOUND = "II equals the lower bound"

CONFLICTS = 100_000
"""What the solver may spend on one II, at effort 1."""
CLAUSES = 2_000_000
"""The size of all the formulas of one II, at effort 1."""
_SHARES = 3
"""A whole search may spend as much as this many IIs."""
_RENUMBERINGS = 50
"""How many solutions of a formula may be dropped for want of registers."""


@dataclass(frozen=True, slots=True)
class ExactResult:
    """A mapping, and whether its II is proved to be the least.

    `note` says why the II is the least, or what stopped the proof.
    """

    mapping: Mapping
    optimal: bool
    note: str


@dataclass(frozen=True, slots=True)
class Undecided:
    """An II that was neither mapped nor refuted, and why."""

    reason: str


def map_exact(
    graph: Graph,
    arch: Architecture,
    *,
    effort: int = 1,
    seed: int = 0,
    progress: Progress = None,
) -> ExactResult:
    """The best mapping within the budget. Raises MappingError, with the reason, if it has none.

    The result depends on the arguments alone. `effort` multiplies the budgets.
    """
    if arch.restrictions != Restrictions():
        raise MappingError("the solver does not know this machine's rules", fix="use map_graph")
    mii = lower_bounds(graph, arch).mii
    domains(graph, Fabric(arch))  # Refuses what no II can map.
    best: Mapping | None = None
    try:
        best = map_graph(graph, arch, effort=effort, seed=seed, progress=progress)
    except MappingError:
        if mii > arch.ctrl_mem_items:
            raise

    # An II that fails says nothing about its neighbours, so each is tried. Below a mapping, the
    # nearest is the likeliest gain. Without one, the lowest has the smallest formula.
    prover = Prover(graph, arch, effort, progress)
    doubts: dict[int, str] = {}
    for ii in range(best.ii - 1, mii - 1, -1) if best else range(mii, arch.ctrl_mem_items + 1):
        if best and best.ii < ii:
            break
        answer = prover.decide(ii)
        if isinstance(answer, Mapping):
            best = answer
        elif answer is not None:
            doubts[ii] = answer.reason

    if best is None:
        span = f"any II from {mii} to {arch.ctrl_mem_items}"
        fix = "give the array more registers or links, or raise ctrl_mem_items"
        if doubts:
            cause = f"no mapping was found at {span}: {_doubts(doubts)}"
            raise MappingError(cause, fix=f"raise the effort, or {fix}")
        raise MappingError(f"no mapping exists at {span}: each was refuted", fix=fix)
    check_mapping(graph, arch, best)
    if best.ii == mii:
        return ExactResult(best, True, AT_THE_BOUND)
    doubts = {ii: reason for ii, reason in doubts.items() if ii < best.ii}
    if not doubts:
        note = f"{_span(mii, best.ii - 1)} was refuted on the full machine, with no time window"
        return ExactResult(best, True, note)
    rest = "; every other lower II was refuted" if len(doubts) < best.ii - mii else ""
    return ExactResult(best, False, _doubts(doubts) + rest)


class Prover:
    """Decides one II after another, from one budget."""

    def __init__(
        self,
        graph: Graph,
        arch: Architecture,
        effort: int = 1,
        progress: Progress = None,
    ) -> None:
        self.graph, self.arch, self.progress = graph, arch, progress
        self.effort = max(effort, 1)
        self.conflicts = _SHARES * self.effort * CONFLICTS
        self.clauses = _SHARES * self.effort * CLAUSES

    def decide(self, ii: int) -> Mapping | Undecided | None:
        """A mapping at `ii`, or None if it is proved that there is none."""
        conflicts = min(self.conflicts, self.effort * CONFLICTS)
        clauses = min(self.clauses, self.effort * CLAUSES)
        horizon, known = -(-2 // ii), ""
        while conflicts > 0:
            if self.progress:
                self.progress(f"II {ii}, exact search with routes of {horizon * ii} cycles")
            with closing(Formula(clauses)) as formula:
                try:
                    code = Encoding(formula, self.graph, self.arch, ii, horizon)
                    answer = _within_window(code, conflicts)
                    if answer is not None:
                        if isinstance(answer, Mapping):
                            return answer
                        return Undecided(answer.reason + known)
                    if formula.solve(conflicts) is False:
                        return None
                except TooLarge:
                    return Undecided(f"the formula passed its budget of clauses{known}")
                finally:
                    conflicts -= formula.conflicts
                    clauses -= formula.clauses
                    self.conflicts -= formula.conflicts
                    self.clauses -= formula.clauses
            known = f", after refuting all mappings whose routes take at most {horizon * ii} cycles"
            horizon *= 2
        return Undecided(_SPENT.reason + known)


_SPENT = Undecided("the solver used up its budget of conflicts")


def _within_window(code: Encoding, conflicts: int) -> Mapping | Undecided | None:
    """A mapping whose routes lie in the exact laps, or None if there is none."""
    for dropped in range(_RENUMBERINGS):
        found = code.formula.solve(conflicts, code.within_window())
        if found is None:
            return _SPENT
        if not found:
            if not dropped:
                return None
            break
        try:
            return decode(code, code.formula.model())
        except OutOfRegisters as error:
            # Another numbering might have fitted, so from here on the formula refutes nothing.
            code.formula.add(*(-use for use in error.uses))
    return Undecided("the routes that were found did not fit in the registers")


def _doubts(doubts: dict[int, str]) -> str:
    parts = []
    runs = groupby(enumerate(sorted(doubts)), lambda pair: (pair[1] - pair[0], doubts[pair[1]]))
    for (_, reason), run in runs:
        iis = [ii for _, ii in run]
        parts.append(f"{_span(iis[0], iis[-1])} is undecided, as {reason}")
    return "; ".join(parts)


def _span(low: int, high: int) -> str:
    return f"II {low}" if low == high else f"each II from {low} to {high}"
