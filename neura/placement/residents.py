"""Plans stages whose buffers are resident: the code on the copies, and the fetches between."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.dialects.system import LocalOp
from neura.dialects.writer import Writer
from neura.placement.accesses import Immovable, patterns_in
from neura.placement.directory import Directory, Fetch, Memory
from neura.placement.footprints import Footprint, Scope
from neura.placement.local_copies import maker_of
from neura.placement.placer import Placer
from neura.placement.planner import TransferPlan, TransferPlanner
from neura.placement.statements import Move, Placed
from neura.placement.stays import Stay, bytes_taken, in_order, is_written
from neura.schedule.apply import is_stage_yield
from neura.schedule.editing import map_bodies, rebound
from neura.schedule.stage import Stage
from neura.schedule.tree import Bindings, Body, Load, Other, Statement, Store, defined_in, walk

_FETCH_OPS = 2
"""What the host spends on issuing a fetch and on waiting for it."""


@dataclass(frozen=True)
class _Step:
    """A statement at the top of a stage: its plan, where each buffer is for it, and the fetches.

    A buffer in `shared` has a copy in use on each of the plan's arrays.
    """

    plan: TransferPlan
    memories: Mapping[Stay, Memory]
    shared: Sequence[Stay]
    fetches: Sequence[Fetch]
    reaching: float = 0


class Residents:
    """The planner of a function's stages, given the `stays`. It must be asked in program order."""

    def __init__(self, placer: Placer, stays: Sequence[Stay]) -> None:
        self.placer, self.arch, self.stays = placer, placer.arch, in_order(placer, stays)
        self.taken = bytes_taken(placer, self.stays)
        self.directories = {stay: Directory(stay.buffer, self.arch) for stay in stays}
        self.copies: dict[tuple[Stay, int], SSAValue] = {}

    def declare(self) -> None:
        """Adds the copies to the function. Each ends with a `memref.dealloc`."""
        groups = {stage: group for group in self.placer.groups() for stage in group}
        for stay in self.stays:
            first, last = groups[stay.stages[0]][0].task, groups[stay.stages[-1]][-1].task
            for array in sorted({n for stage in stay.stages for n in self.placer.arrays_of(stage)}):
                if not self.arch.reaches_home(array):
                    writer = Writer.before(first)
                    writer.origin = maker_of(stay.buffer, first)
                    copy = writer.add(LocalOp(array, stay.buffer.type)).result
                    copy.name_hint, self.copies[stay, array] = stay.buffer.name_hint, copy
                    assert last.next_op is not None
                    Writer.before(last.next_op).add(memref.DeallocOp.get(copy))

    def concern(self, group: Sequence[Stage]) -> list[Stay]:
        return [stay for stay in self.stays if not set(group).isdisjoint(stay.stages)]

    def plan(self, group: Sequence[Stage]) -> TransferPlan:
        """Of a stage, or of the stages of a task pipeline. Raises Refusal."""
        stays, stage = self.concern(group), group[0]
        if stage.directive("overlap"):
            plan, steps = self._pipeline(group, stays)
        else:
            arrays = self.placer.arrays_of(stage)
            resident = frozenset(stay.buffer for stay in stays)
            taken = max(self.taken.get((stage, array), 0) for array in arrays)
            plan = self.placer.final_plan(stage, resident, taken)
            if not stays:
                return plan
            steps = [self._step(stage, statement, part, stays) for statement, part in plan.parts]
        last = [
            fetch
            for stay in stays
            if stay.is_live and _last_writer(stay) in group
            for fetch in self.directories[stay].fetch(self.directories[stay].whole, None)
        ]

        def code() -> Body:
            body = [x for step in steps for x in self._code(step, stays, stage.task)]
            ends = list(filter(is_stage_yield, body))
            body = [statement for statement in body if statement not in ends]
            return (*body, *self._moves(last, stays, stage.task), *ends)

        extra = sum(self._cycles(step.fetches) + step.reaching for step in steps)
        return replace(plan, cycles=plan.cycles + extra + self._cycles(last), code=code)

    def _memory(self, array: int | None) -> Memory:
        return None if array is None or self.arch.reaches_home(array) else array

    def _step(
        self, stage: Stage, statement: Statement, plan: TransferPlan, stays: Sequence[Stay]
    ) -> _Step:
        arrays = self.placer.arrays_of(stage)
        planner = self.placer.planner(stage, arrays[0])
        shares: Sequence[tuple[int | None, Statement]] = plan.shares
        if not shares:
            shares = [(None if arrays[1:] else arrays[0], statement)]
        on_array = any(choice.kind != "host" for _, choice in plan.choices)
        kernels = planner.kernels(statement, ()) if on_array else set()
        memories, shared, fetches, reaching = dict[Stay, Memory](), [], [], 0.0
        for stay in (stay for stay in stays if _accesses(statement, stay.buffer)):
            found = [(self._memory(n), _footprints(x, stay.buffer, planner)) for n, x in shares]
            waits = sum(
                planner.traffic.reaching(memory, footprints or (), {*kernels})
                for memory, footprints in found
                if memory is not None
            )
            whole = _footprints(statement, stay.buffer, planner)
            at_home = 2 * planner.traffic.both_ways(arrays[-1:], whole or ())
            if whole and waits > at_home and not _is_used_by(whole, kernels):
                found, waits = [(None, whole)], 0
            fetches += self.directories[stay].run(found)
            reaching += waits
            if found[1:]:
                shared.append(stay)
            else:
                memories[stay] = found[0][0]
        return _Step(plan, memories, shared, fetches, reaching)

    def _pipeline(
        self, group: Sequence[Stage], stays: Sequence[Stay]
    ) -> tuple[TransferPlan, list[_Step]]:
        """A buffer is with its last user, and the tiles of earlier ones go straight there."""
        placer, memories, fetches = self.placer, dict[Stay, Memory](), list[Fetch]()
        resident: dict[Stage, set[SSAValue]] = {stage: set() for stage in group}
        for stay in stays:
            users = [stage for stage in group if stage in stay.stages]
            places = [self._memory(placer.arrays_of(stage)[0]) for stage in users]
            can_stream = None not in places and (self.arch.has_direct_transfers or not users[1:])
            memories[stay] = places[-1] if can_stream else None
            if can_stream:
                resident[users[-1]].add(stay.buffer)
            for stage in users:
                planner = placer.planner(stage, placer.arrays_of(stage)[0])
                for statement in stage.body:
                    if _accesses(statement, stay.buffer):
                        found = _footprints(statement, stay.buffer, planner)
                        fetches += self.directories[stay].run([(memories[stay], found)])
        taken = [self.taken.get((stage, placer.arrays_of(stage)[0]), 0) for stage in group]
        plan = placer.overlapped(group, list(zip(map(frozenset, resident.values()), taken)))
        return plan, [_Step(plan, memories, (), fetches)]

    def _cycles(self, fetches: Sequence[Fetch]) -> float:
        """Each engine does its own in turn. They mostly wait for the same memory, too."""
        issuing = _FETCH_OPS * self.arch.costs.host_op
        return sum(fetch.cycles(self.arch) + issuing for fetch in fetches)

    def _buffer(self, stay: Stay, memory: Memory) -> SSAValue:
        return stay.buffer if memory is None else self.copies[stay, memory]

    def _moves(
        self, fetches: Sequence[Fetch], stays: Sequence[Stay], origin: Operation
    ) -> Iterator[Move]:
        for fetch in fetches:
            [stay] = (stay for stay in stays if stay.buffer is fetch.buffer)
            inwards = fetch.target is not None
            home = self._buffer(stay, fetch.source if inwards else None)
            starts = [Linear(start) for start, _ in fetch.box]
            box = [*starts, *(Linear(end - start) for start, end in fetch.box)]
            box += starts if any(start.constant for start in starts) else []
            yield Move(origin, (), (home, self._buffer(stay, fetch.array), *box), inwards, False)

    def _code(self, step: _Step, stays: Sequence[Stay], origin: Operation) -> Body:
        def on(array: int | None) -> Bindings:
            memories = {**step.memories, **dict.fromkeys(step.shared, self._memory(array))}
            return {stay.buffer: self._buffer(stay, memory) for stay, memory in memories.items()}

        def changed(statement: Statement, array: int | None = None) -> Body:
            if isinstance(statement, Placed):
                inner = map_bodies(statement.body, lambda x: changed(x, statement.array))
                return (replace(statement, body=inner),)
            return (_on_buffers(statement, on(array)),)

        return (*self._moves(step.fetches, stays, origin), *map_bodies(step.plan.code(), changed))


def _on_buffers(statement: Statement, buffers: Bindings) -> Statement:
    if isinstance(statement, Load | Store) and isinstance(
        new := buffers.get(statement.buffer), SSAValue
    ):
        own = (at for at in statement.iterations if at.buffer is statement.buffer)
        return replace(
            statement, buffer=new, iterations=tuple(replace(at, buffer=new) for at in own)
        )
    is_user = isinstance(statement, Move) or (
        isinstance(statement, Other) and statement.origin.regions
    )
    return rebound(statement, buffers) if is_user else statement


def _last_writer(stay: Stay) -> Stage | None:
    return next((stage for stage in stay.stages[::-1] if is_written(stay.buffer, stage)), None)


def _accesses(statement: Statement, buffer: SSAValue) -> bool:
    return any(
        inner.buffer is buffer
        if isinstance(inner, Load | Store)
        else isinstance(inner, Other) and bool(inner.origin.regions) and buffer in inner.operands
        for inner in walk([statement])
    )


def _footprints(
    statement: Statement, buffer: SSAValue, planner: TransferPlanner
) -> list[Footprint] | None:
    try:
        patterns = [each for each in patterns_in((statement,)) if each.buffer is buffer]
    except Immovable:
        return None
    return Scope((), defined_in([statement]), (), planner.analysis.extent).footprints(patterns)


def _is_used_by(footprints: Sequence[Footprint], kernels: set[SSAValue]) -> bool:
    return any(
        pattern.terms is None or any(loop.index in kernels for loop in pattern.loops)
        for footprint in footprints
        for pattern in footprint.patterns
    )
