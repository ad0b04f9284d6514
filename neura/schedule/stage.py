"""A stage: one task as a tree that directives change, and the way from the task and back."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FileLineColLoc,
    IntAttr,
    IntegerAttr,
    StringAttr,
    UnitAttr,
    i64,
)
from xdsl.ir import SSAValue

from neura.dialects.system import OnOp
from neura.dialects.taskflow import TaskOp
from neura.dialects.writer import Writer, clone, erase
from neura.errors import Location
from neura.rewrite.tasks import outline
from neura.schedule.apply import is_stage_yield
from neura.schedule.directives import Directive
from neura.schedule.from_ir import read_task
from neura.schedule.to_ir import TreeWriter
from neura.schedule.tree import Body, Other


@dataclass(eq=False)
class Stage:
    """A task under its name in a schedule.

    `tasks` are its own, last, and those of the stages that have moved into it.
    """

    name: str
    tasks: list[TaskOp]
    changed: Body | None = None
    products: dict[str, SSAValue] = field(default_factory=dict)
    """The buffer of each stage that is computed inside this one."""
    placing: tuple[Directive, ...] = ()
    """The directives that say where it runs and how its data moves."""
    as_written: bool = False
    _steps: tuple[tuple[Body, Directive], ...] = ()
    _stepped_to: Body | None = None
    opens_while: bool = False

    @property
    def task(self) -> TaskOp:
        return self.tasks[-1]

    def directive(self, *kinds: str) -> Directive | None:
        return next((directive for directive in self.placing if directive.kind in kinds), None)

    @property
    def arrays(self) -> tuple[int, ...]:
        """Those that `on_array` names; none if there is no such directive."""
        directive = self.directive("on_array")
        return directive.numbers if directive else ()

    @property
    def has_transfers(self) -> bool:
        """Whether `insert-transfers` has carried out its placement already."""
        return any(isinstance(op, OnOp) for op in self.task.walk())

    @cached_property
    def original(self) -> Body:
        return read_task(self.task, self.name, opens_while=self.opens_while)

    @property
    def body(self) -> Body:
        return self.original if self.changed is None else self.changed

    @property
    def history(self) -> tuple[tuple[Body, Directive], ...]:
        """The directives that made `body`, each with the tree that it was given.

        It goes back as far as the last change of another kind, such as a merge.
        """
        return self._steps if self._stepped_to is self.changed else ()

    def change(self, directive: Directive, body: Body) -> None:
        self._steps = (*self.history, (self.body, directive))
        self._stepped_to = self.changed = body


def write_task(
    body: Body,
    place: TaskOp,
    kind: type[TreeWriter] = TreeWriter,
    stands_for: Sequence[TaskOp] = (),
) -> tuple[TaskOp, list[SSAValue], TreeWriter]:
    """Adds a task before `place`, under its name. Also gives the results that it stands in for."""
    writer = Writer.before(place)
    inside = writer.inside()
    tree_writer, old, new = kind(inside), list[SSAValue](), list[SSAValue]()
    for statement in body:
        if isinstance(statement, Other) and is_stage_yield(statement):
            old += statement.free
            new += map(tree_writer.operand, statement.operands)
        else:
            tree_writer.write((statement,))
    return outline(place.task_name.data, inside.block, new, writer, stands_for), old, tree_writer


@contextmanager
def trial_task(stage: Stage, body: Body | None = None) -> Iterator[TaskOp]:
    """A task beside the stage's to try later passes on: `body`, or else a copy of its own."""
    if body is None:
        trial = Writer.before(stage.task).place(clone(stage.task, {}))
    else:
        trial, _, writer = write_task(body, stage.task)
        writer.mark_exact_arithmetic()
    try:
        yield trial
    finally:
        erase(trial)


def placing_of(task: TaskOp, stage: str) -> tuple[Directive, ...]:
    """The directives that the task's attributes stand for."""

    def directive(kind: str, numbers: Iterable[int] = (), loops: tuple[str, ...] = ()) -> Directive:
        place, where = task.directed_at.data.get(kind) if task.directed_at else None, None
        if isinstance(place, FileLineColLoc):
            where = Location(place.filename.data, place.line.data, place.column.data)
        return Directive(kind, loops, tuple(numbers), "" if loops else stage, where)

    found = []
    if task.on_host is not None:
        found.append(directive("on_host"))
    if task.arrays is not None:
        found.append(directive("on_array", task.arrays.get_values()))
    if task.overlap is not None:
        found.append(directive("overlap", [task.overlap.value.data]))
    found += (directive("transfer_at", loops=(loop.data,)) for loop in task.transfer_at or ())
    return tuple(found)


def write_placing(stage: Stage, task: TaskOp) -> None:
    """The inverse of `placing_of`."""
    overlap = stage.directive("overlap")
    loops = [directive.loops[0] for directive in stage.placing if directive.kind == "transfer_at"]
    places = {
        directive.kind: FileLineColLoc(
            StringAttr(where.file), IntAttr(where.line), IntAttr(where.column)
        )
        for directive in reversed(stage.placing)
        if (where := directive.where)
    }
    task.as_written = UnitAttr() if stage.as_written else None
    task.on_host = UnitAttr() if stage.directive("on_host") else None
    task.arrays = (
        DenseArrayBase.from_list(i64, stage.arrays) if stage.directive("on_array") else None
    )
    task.overlap = IntegerAttr(overlap.numbers[0], i64) if overlap else None
    task.transfer_at = ArrayAttr(map(StringAttr, loops)) if loops else None
    task.directed_at = DictionaryAttr(places) if places else None
