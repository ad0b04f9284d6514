"""Builds a loop over tiles whose transfers overlap its kernels, on one array or on several.

Double buffering gives a footprint two local copies, or halves: the kernel works on one while the
other is emptied and refilled. Local buffers have fixed addresses, so the loop is unrolled by two
rather than swapping pointers. It starts a round early and ends a round late where transfers need
that, and tests whether each tile exists, in place of a separate prologue and epilogue.

To spread the loop, the arrays take tiles in turn, and a round is one tile for each. A single host
issues everything, so a tile with several launches is divided into phases: otherwise the host would
wait on one array while the others had nothing to do.

The code built here is sequential. The overlap comes when `codegen.waits` delays the waits.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.dialects.tiling import Buffering
from neura.isa.types import TRUE
from neura.placement.footprints import Footprint
from neura.placement.halos import halo_of
from neura.placement.local_copies import Copies, declare, least, moves, placed, relay, when
from neura.placement.tile_numbers import TileNumbers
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
    """The loop, which has one lower bound, shifted to start at zero.

    Its subscripts into a tile then need no launch argument.
    """
    count, [start] = variable(loop.index.type), loop.lower
    body = (alias(loop.index, start + index_of(count), loop.origin), *loop.body)
    upper = tuple(end - start for end in loop.upper)
    return replace(loop, index=count, lower=(Linear(),), upper=upper, body=body)


@dataclass(frozen=True)
class Phase:
    """A part of a tile's code that is issued to all arrays before the next part is to any.

    It is `body`, or else `loop` around the phases `inside`.
    """

    body: Body = ()
    loop: Loop | None = None
    inside: tuple["Phase", ...] = ()


def launches_of(phases: Sequence[Phase]) -> int:
    """A loop of unknown length counts twice."""
    return sum(
        (phase.loop.level.trips or 2) * launches_of(phase.inside) if phase.loop else 1
        for phase in phases
    )


def phases_of(
    body: Body, kernels: Collection[SSAValue], own: set[SSAValue], prelude: Body = ()
) -> tuple[Phase, ...] | None:
    """A tile in phases that launch one kernel each, and wait for none; None if there are no such.

    `kernels` are the indices of the loops that run on the array; `own` differs from tile to tile.
    """
    phases: list[Phase] = []
    run: list[Statement] = []
    for position, statement in enumerate(body):
        if not loops_in([statement]):
            run.append(statement)
            continue
        rest = body[position + 1 :]
        loads = [earlier for earlier in run if not isinstance(earlier, Compute)]
        prelude += tuple(earlier for earlier in run if isinstance(earlier, Compute) and not loads)
        spent = defined_in([*(run if loads else ()), statement])
        if not isinstance(statement, Loop) or not spent.isdisjoint(used_in(rest)):
            return None
        if statement.index in kernels:
            phases.append(Phase((*prelude, *(run if loads else ()), statement)))
        elif loads or statement.carries or not own.isdisjoint(variables_in(statement.bounds)):
            return None
        elif inside := phases_of(statement.body, kernels, own - {statement.index}, prelude):
            phases.append(Phase((), statement, inside))
        else:
            return None
        run = []
    return None if run else tuple(phases)


@dataclass(frozen=True)
class Tiling:
    """A loop over tiles, with the arrays that run it and the buffering of each footprint.

    Each iteration of `loop` is a tile, and its body is the tile's code. The footprints in `kept`
    are moved once for the whole loop, and those in `single` once for each tile. Those in `double`
    have two copies, so that one is moved while the other is in use. An array in `direct` works on
    the host's buffers themselves.

    The arrays take tiles in turn; or each has one iteration of all the `bands`, and every tile in
    that. The `outers` are further loops over tiles, between those and `loop`. If it is
    `numbered`, the pipeline runs on from one of their iterations to the next.

    If it `launches_first`, a tile's kernel starts before the other half is moved. The host then
    issues the transfers, and gets ready for the next launch, while the kernel runs. An array that
    has one of the `leaders` takes the `shared` footprints from that, and runs a tile behind it.
    """

    loop: Loop
    arrays: tuple[int, ...]
    direct: frozenset[int]
    kept: tuple[Footprint, ...]
    single: tuple[Footprint, ...]
    double: tuple[Footprint, ...]
    phases: tuple[Phase, ...] = ()
    bands: tuple[Loop, ...] = ()
    outers: tuple[Loop, ...] = ()
    numbered: bool = False
    launches_first: bool = False
    reuses_halos: bool = False
    leaders: Mapping[int, int] = field(default_factory=dict)

    @property
    def buffering(self) -> Buffering:
        if not self.double:
            return "single"
        return "double_in" if all(footprint.comes_in for footprint in self.double) else "double"

    @property
    def turns(self) -> int:
        """How many tiles run at once on a band, or on all the data if there are no bands."""
        return 1 if self.bands else len(self.arrays)

    @property
    def shared(self) -> list[Footprint]:
        """The doubled footprints that are only read, and are the same on all arrays."""
        return [
            footprint
            for footprint in (self.double if self.bands else ())
            if not footprint.goes_out
            and not any(footprint.varies_with(band.index) for band in self.bands)
        ]

    def band(self, array: int) -> Bindings:
        found: Bindings = {}
        rest = self.arrays.index(array)
        for loop in reversed(self.bands):
            rest, number = divmod(rest, loop.level.trips or 1)
            found[loop.index] = loop.lower[0] + loop.step * number
        return found

    def depth(self, kept: Footprint) -> int:
        """How many of the `outers` are around the transfers of a footprint that is kept."""
        moving = (n for n, outer in enumerate(self.outers, 1) if kept.moves_with(outer.index))
        return max(moving, default=0)

    @property
    def bytes(self) -> int:
        return sum(
            footprint.bytes for footprint in (*self.kept, *self.single, *self.double, *self.double)
        )

    def with_footprints(self, change: Callable[[Footprint], Footprint]) -> "Tiling":
        kept, single, double = (
            tuple(map(change, group)) for group in (self.kept, self.single, self.double)
        )
        return replace(self, kept=kept, single=single, double=double)

    def code(self) -> Body:
        """The pipelined loop, with a copy of its body for each array and half.

        In outline: for t { out(t - 1); in(t + 1); run(t) }
        """
        return _Pipeline(self).code()


@dataclass(frozen=True)
class _Memory:
    """The local buffers of one array."""

    kept: Copies
    single: Copies
    halves: Sequence[Copies]


class _Pipeline:
    """The builder of a tiling's code.

    `round` is how far the index moves in a round. The loop starts `ahead` rounds early to fetch the
    first tiles, and ends `behind` rounds late to copy out the last.
    """

    def __init__(self, tiling: Tiling) -> None:
        self.tiling, self.origin = tiling, tiling.loop.origin
        self.out: list[Statement] = []
        self.numbers = TileNumbers((*tiling.outers, tiling.loop)) if tiling.numbered else None
        if self.numbers:
            self.start, self.end, self.round = Linear(), Linear(self.numbers.period(0)), Linear(1)
        else:
            self.start = least(self.out, self.origin, tiling.loop.lower, "max")
            self.end = least(self.out, self.origin, tiling.loop.upper)
            self.round = tiling.loop.step * tiling.turns
        self.halves = 2 if tiling.double else 1
        self.memories = {array: self._memory(array) for array in tiling.arrays}
        self.index = variable(tiling.loop.index.type)
        self.ahead = 1 if self.numbers or any(x.comes_in for x in tiling.double) else 0
        copies_out = any(footprint.goes_out for footprint in (*tiling.single, *tiling.double))
        self.behind = (1 if copies_out else 0) + (1 if tiling.leaders else 0)
        self.tests: dict[Linear, Operand] = {}

    def _memory(self, array: int) -> _Memory:
        tiling = self.tiling
        groups = (tiling.kept, tiling.single, *[tiling.double] * self.halves)
        kept, single, *halves = (
            declare(self.out, self.origin, array, () if array in tiling.direct else group)
            for group in groups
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
                replace(carry, variable=carried, next=value)
                for carry, carried, value in zip(loop.carries, held, values)
            ),
            body=tuple(body),
            flat=False,
        )
        if self.numbers:
            return (*self.out, *self._keeping(0, outer))
        code = self._keeping(len(self.tiling.outers), outer)
        for depth, around in reversed(list(enumerate(self.tiling.outers))):
            code = self._keeping(depth, replace(around, body=code, flat=False))
        return (*self.out, *code)

    def _keeping(self, depth: int, loop: Loop) -> Body:
        """The loop, between the transfers of the footprints that are kept at that depth."""
        before: list[Statement] = []
        after: list[Statement] = []
        for array in self.memories:
            kept = self._kept(array, depth)
            before += moves(self.origin, kept, True, self.tiling.band(array))
            after += moves(self.origin, kept, False, self.tiling.band(array))
        return (*before, loop, *after)

    def _kept(self, array: int, depth: int) -> Copies:
        kept = self.memories[array].kept
        return {x: copy for x, copy in kept.items() if self.tiling.depth(x) == depth}

    def _turn_over(self, out: list[Statement], array: int, tile: Linear) -> None:
        """After the last tile that a kept footprint serves, exchanges it for the next."""
        assert self.numbers is not None
        for depth in range(len(self.tiling.outers), 0, -1):
            kept, exchange = self._kept(array, depth), list[Statement]()
            for at, inwards in ((tile, False), (tile + 1, True)):
                if found := moves(self.origin, kept, inwards, self._at(array, at)):
                    exchange += when(self.origin, self._exists(out, at), found)
            if exchange:
                place = self.numbers.within(tile + 1, depth)
                is_last = compute(out, self.origin, "icmp_eq", place, Linear())
                out += when(self.origin, is_last, exchange)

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
        tiling = self.tiling
        first = index_of(self.index) + self.round * half
        step = self.round if self.numbers else tiling.loop.step
        tiles = {
            array: first + step * (turn % tiling.turns - (array in tiling.leaders))
            for turn, array in enumerate(tiling.arrays)
        }
        together = len(tiling.phases) > 1 or any(phase.loop for phase in tiling.phases)
        for array, tile in tiles.items():
            exists = self._exists(out, tile)
            if not tiling.launches_first:
                self._move(out, array, tile, half)
            if not together:
                results = [variable(carry.variable.type) for carry in tiling.loop.carries]
                given = dict(zip((carry.variable for carry in tiling.loop.carries), values))
                following = dict(zip(results, (carry.next for carry in tiling.loop.carries)))
                run = self._run(array, half, tile, tiling.loop.body, given, following)
                yields = tuple(map(use, results)), tuple(values)
                out.append(
                    run
                    if exists == TRUE
                    else If(tuple(results), exists, ((run,), ()), yields, self.origin)
                )
                values = list(map(use, results))
            if tiling.launches_first:
                self._move(out, array, tile, half)
        if together:
            out += self._phases(tiling.phases, tiles, half)
        for array, tile in tiles.items() if self.numbers else ():
            self._turn_over(out, array, tile)
        return values

    def _move(self, out: list[Statement], array: int, tile: Linear, half: int) -> None:
        memory, shared = self.memories[array], len(self.tiling.arrays) > 1
        other = memory.halves[half - 1]
        last, following = tile - self.round, tile + self.round
        done = {**memory.single, **other}
        for at, found in (
            (last, moves(self.origin, done, False, self._at(array, last), shared)),
            (tile, moves(self.origin, memory.single, True, self._at(array, tile), shared)),
            (following, self._fetch(array, following, half)),
        ):
            if found:
                exists = self._exists(out, at)
                out += when(self.origin, exists, found)

    def _at(self, array: int, tile: Linear) -> Bindings:
        at = self.numbers.indices(tile) if self.numbers else {self.tiling.loop.index: tile}
        return at | self.tiling.band(array)

    def _fetch(self, array: int, tile: Linear, half: int) -> list[Statement]:
        """Fills the half that is not in use, from the nearest memory that has the data."""
        tiling, halves, at = self.tiling, self.memories[array].halves, self._at(array, tile)
        out: list[Statement] = []
        plain, disjoint = dict(halves[half - 1]), len(tiling.arrays) > 1
        for footprint, local in halves[half - 1].items():
            if array in tiling.leaders and footprint in tiling.shared:
                source = self.memories[tiling.leaders[array]].halves[half][footprint]
                out += relay(self.origin, footprint, source, plain.pop(footprint), at)
            elif tiling.reuses_halos and (halo := halo_of(footprint, tiling.loop)):
                whole = moves(self.origin, {footprint: plain.pop(footprint)}, True, at)
                rest = halo.moves(self.origin, halves[half][footprint], local, at)
                is_first = compute(out, self.origin, "icmp_eq", tile, self.start)
                out.append(If((), is_first, (tuple(whole), tuple(rest)), ((), ()), self.origin))
        return moves(self.origin, plain, True, at, disjoint) + out

    def _run(
        self, array: int, half: int, tile: Linear, body: Body, given: Bindings, results: Bindings
    ) -> Statement:
        memory = self.memories[array]
        copies = {**memory.kept, **memory.single, **memory.halves[half]}
        # This changes nothing, but hides the sum, so that both halves have the same kernel.
        if self.numbers:
            at = self.numbers.indices(tile)
            hidden = [
                Compute(loop.index, "max", (at[loop.index], loop.lower[0]), self.origin)
                for loop in self.numbers.loops
            ]
        else:
            hidden = [Compute(self.tiling.loop.index, "max", (tile, self.start), self.origin)]
        bindings = given | self.tiling.band(array)
        return placed(self.origin, array, (*hidden, *body), copies, bindings, results)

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
