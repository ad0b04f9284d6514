"""A function as named stages, which directives change and which are then written back."""

import copy
from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from neura.analysis.memory import ALLOCATIONS, Root, may_overlap, origin, touched
from neura.analysis.placement import arrays_of_task, fabric_of, unusable
from neura.analysis.tables import tables_of
from neura.analysis.task_graph import TaskGraph
from neura.analysis.values import free_values
from neura.arch.model import Architecture
from neura.dialects.location import error_at, location_of
from neura.dialects.marks import STAGE_NAME
from neura.dialects.taskflow import TaskOp
from neura.dialects.writer import erase
from neura.errors import NeuraError
from neura.rewrite.dead_code import remove_dead_code
from neura.rewrite.tasks import connect, disconnect, top_level_tasks
from neura.schedule.apply import (
    DirectiveContext,
    apply,
    is_stage_yield,
    loop_names,
    refuse_while,
    still_flat,
    tidy,
)
from neura.schedule.directives import PLACING, Directive
from neura.schedule.from_ir import Names
from neura.schedule.legality import roots_touched
from neura.schedule.producers import compute_as_scheduled, product_of, store_at
from neura.schedule.schedule import suggestion
from neura.schedule.stage import Stage, placing_of, write_placing, write_task
from neura.schedule.to_ir import TreeWriter
from neura.schedule.tree import Body, Load, Loop, Refusal, loops_in, walk


class Program:
    """A function's tasks as stages. The tasks are disconnected, and change only at `commit`.

    Placement moves a while loop's data all at once, so it has no need to open such loops.
    """

    def __init__(
        self,
        function: func.FuncOp,
        arch: Architecture,
        fast_math: bool = False,
        opens_while: bool = True,
    ) -> None:
        self.function, self.arch, self.fast_math = function, arch, fast_math
        disconnect(function)
        self.graph, self.tables = TaskGraph(function), tables_of(function)
        self.stages: dict[str, Stage] = {}
        """By name. A stage that has moved into another has that one's entry."""
        self._at: dict[Operation, Stage] = {}
        tasks = top_level_tasks(function)
        names = Names(task.stage.data for task in tasks if task.stage)
        for task in tasks:
            is_named = task.stage is not None and task.stage.data not in self.stages
            name = task.stage.data if task.stage and is_named else names.take(_hint(task))
            arrays_of_task(task, arch)
            self.stages[name] = self._at[task] = _stage_of(task, name, opens_while)

    def standing(self) -> list[Stage]:
        """The stages that have not moved into another, in order."""
        return [stage for name, stage in self.stages.items() if stage.name == name]

    def copy(self) -> "Program":
        """One that directives can change without changing this."""
        other = copy.copy(self)
        twins = {stage: copy.copy(stage) for stage in self._at.values()}
        other.stages = {name: twins[stage] for name, stage in self.stages.items()}
        other._at = {op: twins[stage] for op, stage in self._at.items()}
        return other

    def adopt(self, other: "Program") -> None:
        """Takes over the state of a copy."""
        self.stages, self._at = other.stages, other._at

    def take_over(self, stage: Stage) -> None:
        """Takes one stage of a copy, in place of those here that it is made of."""
        replaced = {self.stages[self._at[task].name] for task in stage.tasks}
        self.stages.update({name: stage for name, old in self.stages.items() if old in replaced})
        self._at[stage.task] = stage

    def stage(self, name: str) -> Stage:
        if name not in self.stages:
            raise Refusal(f"there is no stage '{name}'", suggestion(name, self.stages))
        return self.stages[name]

    def setting(self, stage: Stage, array: int | None = None) -> DirectiveContext:
        """For that array, or else for the one that the stage has been put on."""
        buffers = (
            value for value in free_values(stage.tasks) if self._is_private(value, stage.tasks)
        )
        if array is None:
            array = stage.arrays[0] if stage.arrays else 0
        arch = fabric_of(self.arch, array)
        return DirectiveContext(arch, self.fast_math, frozenset(buffers), tables=self.tables)

    def _is_private(self, buffer: SSAValue, ops: Sequence[Operation]) -> bool:
        if not isinstance(buffer.owner, Operation) or buffer.owner.name not in ALLOCATIONS:
            return False
        users = (use.operation for use in buffer.uses)
        block = self.function.body.block
        return all(
            isinstance(user, memref.DeallocOp) or block.find_ancestor_op_in_block(user) in ops
            for user in users
        )

    def run(self, directives: Sequence[Directive]) -> None:
        stored = {directive.stage for directive in directives if directive.kind == "store_at"}
        for directive in directives:
            where = directive.where or location_of(self.function)
            try:
                self.apply(replace(directive, where=where), directive.stage in stored)
            except Refusal as refusal:
                reason, fix = refusal.args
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
            ends = tuple(filter(is_stage_yield, first.body))
            body = (
                *(statement for statement in first.body if statement not in ends),
                *second.body,
                *ends,
            )
            self._merge(first, second, apply(body, directive, self.setting(second)))
        elif len(stages) > 1:
            raise Refusal("its loops are in different stages", "fuse the stages, two at a time")
        else:
            stage = stages[0] if stages else self.stage(directive.stage)
            stage.change(directive, apply(stage.body, directive, self.setting(stage)))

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
            if problem := unusable(array, self.arch):
                raise Refusal(*problem)
        stage.placing = _agreed((*stage.placing, directive))

    def join(self, first: Stage, second: Stage, body: Body) -> None:
        """Makes one stage of two. `check_move` must allow it."""
        first.placing = ()
        self._merge(first, second, body)

    def _merge(self, moved: Stage, into: Stage, body: Body) -> None:
        into.placing = _agreed(into.placing + moved.placing)
        into.changed, into.tasks = body, moved.tasks + into.tasks
        into.products = into.products | moved.products
        for op in moved.tasks:
            self.stages[self._at[op].name] = into

    def check_move(self, moved: Stage, to: Stage) -> None:
        """Raises Refusal unless the task graph lets the stage go down to another."""
        position = self.graph.position
        if position[moved.task] >= position[to.task]:
            raise Refusal(f"{moved.name} does not come before {to.name}", "swap the names")
        edges = [edge for task in moved.tasks for edge in self.graph.outgoing[task]]
        for edge in sorted(edges, key=lambda edge: edge.kind != "value"):
            stage = self.stages[self._at[edge.target].name] if edge.target in self._at else None
            is_passed = position[stage.task if stage else edge.target] < position[to.task]
            if stage is to and edge.kind == "value":
                reason = f"{to.name} needs a result of {moved.name}"
            elif stage is moved or not is_passed:
                continue
            elif edge.kind == "value":
                reason = f"code before {to.name} needs a result of {moved.name}"
            else:
                where = location_of(edge.target)
                reason = (
                    f"it would reverse a dependence between {moved.name} "
                    f"and the code on line {where and where.line}"
                )
            raise Refusal(reason, "leave the directive out")

    def _compute_at(self, directive: Directive, stored_later: bool) -> None:
        producer = self.stage(directive.stage)
        if producer.name != directive.stage:
            raise Refusal(f"it is part of {producer.name} already", "leave the directive out")
        buffer = product_of(producer.body)
        readers = [
            stage
            for stage in self.standing()
            if stage is not producer
            and any(
                isinstance(statement, Load) and statement.buffer is buffer
                for statement in walk(stage.body)
            )
        ]
        if len(readers) != 1 or not self._is_private(buffer, producer.tasks + readers[0].tasks):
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
        refuse_while(consumer.body, [at])
        self.check_move(producer, consumer)
        body, again = compute_as_scheduled(producer.body, producer.history, consumer.body, at)
        body = still_flat(tidy(body if stored_later else store_at(body, buffer, at)))
        for earlier in again:
            try:
                body = apply(body, earlier, self.setting(consumer))
            except Refusal as refusal:
                reason = f"{earlier} would no longer apply, since {refusal.args[0]}"
                raise Refusal(reason, refusal.args[1]) from None
        self._merge(producer, consumer, body)
        consumer.products = consumer.products | {directive.stage: buffer}

    def commit(self, kind: type[TreeWriter] = TreeWriter, keeps_reads: bool = False) -> None:
        """Writes the stages back as tasks. The last goes first, since it may use earlier results.

        With `keeps_reads`, a task reads and writes what it did before, whatever moves its data.
        """
        for stage in reversed(self.standing()):
            task = stage.task if stage.changed is None else _rewrite(stage, kind, keeps_reads)
            task.stage = StringAttr(stage.name)
            write_placing(stage, task)
        for task in reversed(top_level_tasks(self.function)):
            if remove_dead_code(task) and not any(result.uses for result in task.results):
                erase(task)
        for op in [op for op in self.function.body.block.ops if isinstance(op, memref.DeallocOp)]:
            if op.memref.has_one_use() and getattr(op.memref.owner, "name", "") in ALLOCATIONS:
                erase(op)
        remove_dead_code(self.function)
        connect(self.function)


def _rewrite(stage: Stage, kind: type[TreeWriter], keeps_reads: bool) -> TaskOp:
    """Replaces the stage's tasks by one that has its tree."""
    stands_for = stage.tasks if keeps_reads else ()
    task, results, writer = write_task(stage.body, stage.task, kind, stands_for)
    writer.mark_exact_arithmetic()
    for old, new in zip(results, task.value_outputs):
        old.replace_all_uses_with(new)
    for old_task in reversed(stage.tasks):
        erase(old_task)
    return task


def _hint(task: TaskOp) -> str:
    """A stage is called after the last buffer that it writes, or else after its first result."""
    for op in task.body.block.ops:
        if isinstance(name := op.attributes.get(STAGE_NAME), StringAttr):
            return name.data
    written = [buffer for op in task.walk() for buffer, writes in touched(op) if writes]
    results = [result for op in task.body.block.ops if op.regions for result in op.results]
    named = origin(written[-1]) if written else next(iter(results), None)
    return (named and named.name_hint) or "stage"


def _stage_of(task: TaskOp, name: str, opens_while: bool) -> Stage:
    """Refuses decisions on the task that contradict each other, or that come too late."""
    try:
        placing = _agreed(placing_of(task, name))
    except Refusal as refusal:
        raise error_at(task, *refusal.args) from None
    stage = Stage(
        name,
        [task],
        placing=placing,
        as_written=task.as_written is not None,
        opens_while=opens_while,
    )
    if placing and stage.has_transfers:
        cause = f"{task.task_name.data} has its transfers already, so it cannot be placed again"
        raise error_at(task, cause, "edit the IR from before insert-transfers")
    return stage


def _agreed(placing: tuple[Directive, ...]) -> tuple[Directive, ...]:
    places = [directive for directive in placing if directive.kind in ("on_host", "on_array")]
    for directive in places:
        if (directive.kind, directive.numbers) != (places[0].kind, places[0].numbers):
            raise Refusal(f"{places[0]} and {directive} are for one stage", "keep one of the two")
    kinds = {directive.kind for directive in placing}
    if "transfer_at" in kinds and (others := sorted(kinds & {"on_host", "overlap"})):
        raise Refusal(f"transfer_at and {others[0]} are for one stage", "keep one of the two")
    return placing


def meet(a: set[Root], b: set[Root]) -> bool:
    return any(may_overlap(left, right) for left in a for right in b)


def _default_level(body: Body, buffer: SSAValue) -> str:
    """The last of the loops over tiles, or else the outermost loop.

    Inside a tile, neighbouring iterations would each compute again what they share.
    """

    def reads(code: Body) -> int:
        return sum(1 for load in walk(code) if isinstance(load, Load) and load.buffer is buffer)

    around: list[Loop] = [
        loop for loop in loops_in(body) if reads(loop.body) == reads(body) and not loop.is_while
    ]
    if not around:
        raise Refusal("no one loop holds every read of its buffer", "fuse the loops that read it")
    return [around[0], *(loop for loop in around if loop.name.endswith("_outer"))][-1].name
