"""A function as named stages, which directives change and which are then written back."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue

from neura.analysis.loops import holds_loop
from neura.analysis.memory import ALLOCATIONS, Root, may_overlap, touched
from neura.analysis.placement import fabric_of
from neura.analysis.values import free_values
from neura.arch.model import Architecture
from neura.arch.transfers import route
from neura.dialects.location import location_of
from neura.dialects.writer import Writer, erase
from neura.errors import NeuraError
from neura.rewrite.dead_code import remove_dead_code
from neura.schedule.apply import Setting, apply, handover, is_handover, loop_names, still_flat, tidy
from neura.schedule.directives import PLACING, Directive
from neura.schedule.from_ir import Names, read_nest
from neura.schedule.legality import roots_touched
from neura.schedule.producers import compute_at, product_of, store_at
from neura.schedule.schedule import suggestion
from neura.schedule.to_ir import TreeWriter
from neura.schedule.tree import Body, Load, Loop, Other, Refusal, loops_in, walk


@dataclass(eq=False)
class Stage:
    """A top-level nest. `ops` are its own op, last, and those of the stages that moved into it."""

    name: str
    ops: list[Operation]
    changed: Body | None = None
    products: dict[str, SSAValue] = field(default_factory=dict)
    """The buffer of each stage that is computed inside this one."""
    placing: tuple[Directive, ...] = ()
    """The directives that say where it runs and how its data moves."""
    drafts: tuple[Operation, ...] = ()
    """Ops outside the function that a tree may still refer to."""

    def directive(self, *kinds: str) -> Directive | None:
        return next((each for each in self.placing if each.kind in kinds), None)

    @property
    def arrays(self) -> tuple[int, ...]:
        """Those that `on_array` names; none if there is no such directive."""
        directive = self.directive("on_array")
        return directive.numbers if directive else ()

    @cached_property
    def original(self) -> Body:
        op = self.ops[-1]
        return (*read_nest(op, self.name), *handover([x for x in op.results if x.uses]))

    @property
    def body(self) -> Body:
        return self.original if self.changed is None else self.changed


def write_stage(
    body: Body, out: TreeWriter, take: Callable[[list[SSAValue], list[SSAValue]], object]
) -> None:
    """`take` is given the stage's results in the IR, and the new values that stand for them."""
    old, new = list[SSAValue](), list[SSAValue]()
    for each in body:
        if isinstance(each, Other) and is_handover(each):
            old += each.free
            new += map(out.operand, each.operands)
        else:
            out.write((each,))
    take(old, new)
    out.finish()


class Program:
    def __init__(self, function: func.FuncOp, arch: Architecture, fast_math: bool) -> None:
        self.function, self.arch, self.fast_math = function, arch, fast_math
        self.stages: dict[str, Stage] = {}
        """By name. A stage that has moved into another has that one's entry."""
        self._at: dict[Operation, Stage] = {}
        names = Names()
        for op in filter(holds_loop, function.body.block.ops):
            written = [x for each in op.walk() for x, writes in touched(each) if writes]
            hint = next(iter([*written[::-1], *op.results, None]))
            stage = Stage(names.take((hint and hint.name_hint) or "stage"), [op])
            self.stages[stage.name] = self._at[op] = stage

    def standing(self) -> list[Stage]:
        """The stages that have not moved into another, in order."""
        return [stage for name, stage in self.stages.items() if stage.name == name]

    def copy(self) -> "Program":
        """One that directives can change without changing this."""
        other = copy.copy(self)
        twins = {each: copy.copy(each) for each in self._at.values()}
        other.stages = {name: twins[each] for name, each in self.stages.items()}
        other._at = {op: twins[each] for op, each in self._at.items()}
        return other

    def adopt(self, other: "Program") -> None:
        """Takes over the state of a copy."""
        self.stages, self._at = other.stages, other._at

    def stage(self, name: str) -> Stage:
        if name not in self.stages:
            raise Refusal(f"there is no stage '{name}'", suggestion(name, self.stages))
        return self.stages[name]

    def setting(self, stage: Stage, array: int | None = None) -> Setting:
        """For that array, or else for the one that the stage has been put on."""
        buffers = (x for x in free_values(stage.ops) if self._is_private(x, stage.ops))
        if array is None:
            array = stage.arrays[0] if stage.arrays else 0
        return Setting(fabric_of(self.arch, array), self.fast_math, frozenset(buffers))

    def _is_private(self, buffer: SSAValue, ops: Sequence[Operation]) -> bool:
        if not isinstance(buffer.owner, Operation) or buffer.owner.name not in ALLOCATIONS:
            return False
        users = (use.operation for use in buffer.uses)
        block = self.function.body.block
        return all(
            isinstance(x, memref.DeallocOp) or block.find_ancestor_op_in_block(x) in ops
            for x in users
        )

    def run(self, directives: Sequence[Directive]) -> None:
        stored = {each.stage for each in directives if each.kind == "store_at"}
        for directive in directives:
            try:
                self.apply(directive, directive.stage in stored)
            except Refusal as refusal:
                reason, fix = refusal.args
                where = directive.where or location_of(self.function)
                raise NeuraError(f"cannot {directive}: {reason}", where, fix) from None

    def apply(self, directive: Directive, stored_later: bool = False) -> None:
        """Raises Refusal, and then has changed nothing."""
        named = [self.stage(name.partition(".")[0]) for name in directive.loops]
        stages = list(dict.fromkeys(named))
        if directive.kind in PLACING:
            self._note(directive, stages[0] if stages else self.stage(directive.stage))
        elif directive.kind == "compute_at":
            self._compute_at(directive, stored_later)
        elif directive.kind == "store_at":
            stage = self.stage(directive.stage)
            if directive.stage not in stage.products or directive.loops[0] not in loop_names(
                stage.body
            ):
                raise Refusal(
                    "the stage is not computed inside that loop", "put a compute_at before it"
                )
            stage.changed = tidy(
                store_at(stage.body, stage.products[directive.stage], directive.loops[0])
            )
        elif len(stages) == 2 and directive.kind == "fuse":
            first, second = stages
            self.check_move(first, second)
            ends = tuple(filter(is_handover, first.body))
            body = (*(each for each in first.body if each not in ends), *second.body, *ends)
            self._merge(first, second, apply(body, directive, self.setting(second)))
        elif len(stages) > 1:
            raise Refusal("its loops are in different stages", "fuse the stages, two at a time")
        else:
            stage = stages[0] if stages else self.stage(directive.stage)
            stage.changed = apply(stage.body, directive, self.setting(stage))

    def _note(self, directive: Directive, stage: Stage) -> None:
        if directive.stage in stage.products:
            reason = f"it is computed inside {stage.name}, and goes where that goes"
            raise Refusal(reason, f"name {stage.name} instead")
        for name in directive.loops:
            if name not in (known := loop_names(stage.body)):
                raise Refusal(f"there is no loop {name}", suggestion(name, known))
        arrays = directive.numbers if directive.kind == "on_array" else ()
        if len(set(arrays)) < len(arrays):
            raise Refusal("it names an array twice", "name each once")
        for array in arrays:
            if array >= (count := len(self.arch.arrays)):
                raise Refusal(f"there is no array {array}", f"choose from 0 to {count - 1}")
            if not route(self.arch, array):
                raise Refusal(f"no links lead to array {array}", "choose another")
        stage.placing = _agreed((*stage.placing, directive))

    def join(self, first: Stage, second: Stage, body: Body) -> None:
        """Makes one stage of two. `check_move` must allow it."""
        first.placing = ()
        self._merge(first, second, body)

    def _merge(self, moved: Stage, into: Stage, body: Body) -> None:
        into.placing = _agreed(into.placing + moved.placing)
        into.changed, into.ops = body, moved.ops + into.ops
        into.products = into.products | moved.products
        for op in moved.ops:
            self.stages[self._at[op].name] = into

    def check_move(self, moved: Stage, to: Stage) -> None:
        """The stage goes down to another, past the code in between."""
        passed, op = list[Body](), moved.ops[-1].next_op
        results = {x for each in moved.ops for x in each.results}
        while op is not to.ops[-1]:
            if op is None:
                raise Refusal(f"{moved.name} does not come before {to.name}", "swap the names")
            if op not in self._at:
                passed.append((Other(op, (), ()),))
            elif self.stages[self._at[op].name] is self._at[op]:
                passed.append(self._at[op].body)
            if not results.isdisjoint(free_values([op])):
                raise Refusal(
                    f"code before {to.name} needs a result of {moved.name}", "leave it out"
                )
            op = op.next_op
        if not results.isdisjoint(free_values(to.ops)):
            raise Refusal(f"{to.name} needs a result of {moved.name}", "leave the directive out")
        reads, writes = (roots_touched(moved.body, x) for x in (False, True))
        for body in passed:
            if meet(roots_touched(body, True), reads | writes) or meet(
                roots_touched(body, False), writes
            ):
                where = location_of(body[0].origin)
                raise Refusal(
                    f"it would reverse a dependence between {moved.name} "
                    f"and the code on line {where and where.line}",
                    "leave the directive out",
                )

    def _compute_at(self, directive: Directive, stored_later: bool) -> None:
        producer = self.stage(directive.stage)
        if producer.name != directive.stage:
            raise Refusal(f"it is part of {producer.name} already", "leave the directive out")
        buffer = product_of(producer.body)
        readers = [
            stage
            for stage in self.standing()
            if stage is not producer
            and any(isinstance(x, Load) and x.buffer is buffer for x in walk(stage.body))
        ]
        if len(readers) != 1 or not self._is_private(buffer, producer.ops + readers[0].ops):
            raise Refusal(
                "its buffer must be a local one that exactly one other stage reads",
                "fuse the readers, or compute them at one consumer first",
            )
        [consumer] = readers
        at = directive.loops[0] if directive.loops else _default_level(consumer.body, buffer)
        if at not in loop_names(consumer.body):
            fix = suggestion(at, loop_names(consumer.body))
            raise Refusal(f"{consumer.name}, which reads its buffer, has no loop {at}", fix)
        if meet(roots_touched(consumer.body, True), roots_touched(producer.body, False) | {buffer}):
            raise Refusal(
                f"{consumer.name} writes what {producer.name} reads or writes", "leave it out"
            )
        self.check_move(producer, consumer)
        body = compute_at(producer.body, consumer.body, at)
        self._merge(
            producer,
            consumer,
            still_flat(tidy(body if stored_later else store_at(body, buffer, at))),
        )
        consumer.products = consumer.products | {directive.stage: buffer}

    def commit(self, kind: type[TreeWriter] = TreeWriter) -> None:
        """Writes the changed stages back. The last goes first, since it may use earlier results."""

        def take(old: Sequence[SSAValue], new: Sequence[SSAValue]) -> None:
            for result, value in zip(old, new):
                result.replace_all_uses_with(value)

        for stage in reversed(self.standing()):
            if stage.changed is not None:
                write_stage(stage.changed, kind(Writer.before(stage.ops[-1])), take)
                for op in reversed(stage.ops):
                    erase(op)
        for draft in (x for stage in self._at.values() for x in stage.drafts):
            draft.erase(safe_erase=False)
        for op in [op for op in self.function.body.block.ops if isinstance(op, memref.DeallocOp)]:
            if op.memref.has_one_use() and getattr(op.memref.owner, "name", "") in ALLOCATIONS:
                erase(op)
        remove_dead_code(self.function)


def _agreed(placing: tuple[Directive, ...]) -> tuple[Directive, ...]:
    places = [each for each in placing if each.kind in ("on_host", "on_array")]
    for each in places:
        if (each.kind, each.numbers) != (places[0].kind, places[0].numbers):
            raise Refusal(f"{places[0]} and {each} are for one stage", "keep one of the two")
    kinds = {each.kind for each in placing}
    if "transfer_at" in kinds and (others := sorted(kinds & {"on_host", "overlap"})):
        raise Refusal(f"transfer_at and {others[0]} are for one stage", "keep one of the two")
    return placing


def meet(a: set[Root], b: set[Root]) -> bool:
    return any(may_overlap(x, y) for x in a for y in b)


def _default_level(body: Body, buffer: SSAValue) -> str:
    """The last of the loops over tiles, or else the outermost loop.

    Inside a tile, neighbouring iterations would each compute again what they share.
    """

    def reads(code: Body) -> int:
        return sum(isinstance(each, Load) and each.buffer is buffer for each in walk(code))

    around: list[Loop] = [loop for loop in loops_in(body) if reads(loop.body) == reads(body)]
    if not around:
        raise Refusal("no one loop holds every read of its buffer", "fuse the loops that read it")
    return [around[0], *(loop for loop in around if loop.name.endswith("_outer"))][-1].name
