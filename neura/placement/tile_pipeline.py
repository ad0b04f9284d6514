"""A loop over tiles whose transfers overlap its kernels, on one array or on several in turn."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.dialects.tiling import Buffering
from neura.isa.types import TRUE
from neura.placement.footprints import Footprint
from neura.placement.local_copies import Copies, declare, least, moves, placed, when
from neura.schedule.editing import alias, compute
from neura.schedule.tree import (
    Bindings,
    Body,
    Compute,
    If,
    Loop,
    Operand,
    Statement,
    defined_in,
    index_of,
    loops_in,
    use,
    used_in,
    variable,
    variables_in,
)


def counted_from_zero(loop: Loop) -> Loop:
    """A loop with one lower bound. Its subscripts into a tile then need no launch argument."""
    count, [start] = variable(loop.index.type), loop.lower
    body = (alias(loop.index, start + index_of(count), loop.origin), *loop.body)
    upper = tuple(end - start for end in loop.upper)
    return replace(loop, index=count, lower=(Linear(),), upper=upper, body=body)


@dataclass(frozen=True)
class Phase:
    """Code that all arrays get before any gets the next: `body`, or `loop` around `inside`."""

    body: Body = ()
    loop: Loop | None = None
    inside: tuple["Phase", ...] = ()


def phases_of(
    body: Body, kernels: Collection[SSAValue], own: set[SSAValue], prelude: Body = ()
) -> tuple[Phase, ...] | None:
    """A tile in phases that launch one kernel each, and wait for none; None if there are no such.

    `kernels` are the indices of the loops that run on the array; `own` differs from tile to tile.
    """
    phases: list[Phase] = []
    run: list[Statement] = []
    for position, each in enumerate(body):
        if not loops_in([each]):
            run.append(each)
            continue
        rest = body[position + 1 :]
        loads = [x for x in run if not isinstance(x, Compute)]
        prelude += tuple(x for x in run if isinstance(x, Compute) and not loads)
        spent = defined_in([*(run if loads else ()), each])
        if not isinstance(each, Loop) or not spent.isdisjoint(used_in(rest)):
            return None
        if each.index in kernels:
            phases.append(Phase((*prelude, *(run if loads else ()), each)))
        elif loads or each.carries or not own.isdisjoint(variables_in(each.bounds)):
            return None
        elif inside := phases_of(each.body, kernels, own - {each.index}, prelude):
            phases.append(Phase((), each, inside))
        else:
            return None
        run = []
    return None if run else tuple(phases)


@dataclass(frozen=True)
class Tiling:
    """Each iteration of `loop` is a tile, and its body is the tile's code.

    The boxes in `kept` are moved once. Those in `double` have two copies, so that one is moved
    while the other is in use. An array in `direct` works on the host's buffers themselves.

    The arrays take tiles in turn; or each has one iteration of `bands`, and all the tiles in that.
    """

    loop: Loop
    arrays: tuple[int, ...]
    direct: frozenset[int]
    kept: tuple[Footprint, ...]
    single: tuple[Footprint, ...]
    double: tuple[Footprint, ...]
    phases: tuple[Phase, ...] = ()
    bands: Loop | None = None

    @property
    def buffering(self) -> Buffering:
        if not self.double:
            return "single"
        return "double_in" if all(box.comes_in for box in self.double) else "double"

    @property
    def turns(self) -> int:
        """How many tiles run at once on a band, or on all the data if there are no bands."""
        return 1 if self.bands else len(self.arrays)

    def band(self, array: int) -> Bindings:
        if (loop := self.bands) is None:
            return {}
        return {loop.index: loop.lower[0] + loop.step * self.arrays.index(array)}

    @property
    def bytes(self) -> int:
        return sum(box.bytes for box in (*self.kept, *self.single, *self.double, *self.double))

    def with_boxes(self, change: Callable[[Footprint], Footprint]) -> "Tiling":
        kept, single, double = (
            tuple(map(change, x)) for x in (self.kept, self.single, self.double)
        )
        return replace(self, kept=kept, single=single, double=double)

    def code(self) -> Body:
        """
        for t { out(t - 1); in(t + 1); run(t) }, with a copy of the body for each array and half.
        """
        return _Pipeline(self).code()


@dataclass(frozen=True)
class _Memory:
    kept: Copies
    single: Copies
    halves: Sequence[Copies]


class _Pipeline:
    def __init__(self, tiling: Tiling) -> None:
        self.tiling, self.origin = tiling, tiling.loop.origin
        self.out: list[Statement] = []
        self.start = least(self.out, self.origin, tiling.loop.lower, "max")
        self.end = least(self.out, self.origin, tiling.loop.upper)
        self.round = tiling.loop.step * tiling.turns
        self.halves = 1 + bool(tiling.double)
        self.memories = {array: self._memory(array) for array in tiling.arrays}
        self.index = variable(tiling.loop.index.type)
        self.ahead = int(any(box.comes_in for box in tiling.double))
        self.behind = int(any(box.goes_out for box in (*tiling.single, *tiling.double)))
        self.tests: dict[Linear, Operand] = {}

    def _memory(self, array: int) -> _Memory:
        t = self.tiling
        groups = (t.kept, t.single, *[t.double] * self.halves)
        kept, single, *halves = (
            declare(self.out, self.origin, array, () if array in t.direct else x) for x in groups
        )
        return _Memory(kept, single, halves)

    def code(self) -> Body:
        loop, body = self.tiling.loop, list[Statement]()
        held = [variable(carry.variable.type) for carry in loop.carries]
        values = list(map(use, held))
        for half in range(self.halves):
            values = self._round(body, half, values)
        outer = replace(
            loop,
            index=self.index,
            lower=(self.start - self.round * self.ahead,),
            upper=(self.end + self.round * self.behind,),
            step=self.round * self.halves,
            carries=tuple(
                replace(carry, variable=x, next=value)
                for carry, x, value in zip(loop.carries, held, values)
            ),
            body=tuple(body),
            flat=False,
        )
        before, after = (
            [
                x
                for array, each in self.memories.items()
                for x in moves(self.origin, each.kept, inwards, self.tiling.band(array))
            ]
            for inwards in (True, False)
        )
        return (*self.out, *before, outer, *after)

    def _exists(self, out: list[Statement], tile: Linear) -> Operand:
        """Whether there is a tile at that index. The first use must be at the top of the body."""
        if tile not in self.tests:
            offset = (tile - index_of(self.index)).constant
            tests: list[Operand] = [TRUE, TRUE]
            if offset < self.round.constant * self.ahead:
                tests[0] = compute(
                    out, self.origin, "icmp_sge", index_of(self.index), self.start - offset
                )
            if offset > -self.round.constant * self.behind:
                tests[1] = compute(
                    out, self.origin, "icmp_slt", index_of(self.index), self.end - offset
                )
            self.tests[tile] = compute(out, self.origin, "and", *tests)
        return self.tests[tile]

    def _round(self, out: list[Statement], half: int, values: list[Operand]) -> list[Operand]:
        """One tile for each array."""
        t = self.tiling
        first = index_of(self.index) + self.round * half
        tiles = {array: first + t.loop.step * (n % t.turns) for n, array in enumerate(t.arrays)}
        together = len(t.phases) > 1 or any(phase.loop for phase in t.phases)
        for array, tile in tiles.items():
            exists = self._exists(out, tile)
            self._move(out, array, tile, half)
            if not together:
                results = [variable(carry.variable.type) for carry in t.loop.carries]
                given = dict(zip((carry.variable for carry in t.loop.carries), values))
                following = dict(zip(results, (carry.next for carry in t.loop.carries)))
                run = self._run(array, half, tile, t.loop.body, given, following)
                yields = tuple(map(use, results)), tuple(values)
                out.append(
                    run
                    if exists == TRUE
                    else If(tuple(results), exists, ((run,), ()), yields, self.origin)
                )
                values = list(map(use, results))
        if together:
            out += self._phases(t.phases, tiles, half)
        return values

    def _move(self, out: list[Statement], array: int, tile: Linear, half: int) -> None:
        memory, shared = self.memories[array], len(self.tiling.arrays) > 1
        other = memory.halves[half - 1]
        for copies, at, inwards in (
            ({**memory.single, **other}, tile - self.round, False),
            (memory.single, tile, True),
            (other, tile + self.round, True),
        ):
            bindings = {self.tiling.loop.index: at, **self.tiling.band(array)}
            if found := moves(self.origin, copies, inwards, bindings, shared):
                exists = self._exists(out, at)
                out += when(self.origin, exists, found)

    def _run(
        self, array: int, half: int, tile: Linear, body: Body, given: Bindings, results: Bindings
    ) -> Statement:
        memory = self.memories[array]
        copies = {**memory.kept, **memory.single, **memory.halves[half]}
        # This changes nothing, but hides the sum, so that both halves have the same kernel.
        index = Compute(self.tiling.loop.index, "max", (tile, self.start), self.origin)
        bindings = given | self.tiling.band(array)
        return placed(self.origin, array, (index, *body), copies, bindings, results)

    def _phases(self, phases: Sequence[Phase], tiles: dict[int, Linear], half: int) -> Body:
        out: list[Statement] = []
        for phase in phases:
            if phase.loop:
                out.append(replace(phase.loop, body=self._phases(phase.inside, tiles, half)))
                continue
            for array, tile in tiles.items():
                run = self._run(array, half, tile, phase.body, {}, {})
                out += when(self.origin, self.tests[tile], [run])
        return tuple(out)
