"""The code that a profiled host has besides its own: it counts cycles and loops' iterations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from neura.isa.host import LOOPS, HostProgram, Statement, StatementList, walk
from neura.isa.locals import TRANSFERS
from neura.sim.emitter import Function, Module
from neura.sim.memory import Array
from neura.sim.state import Word

_NOT_ITS_OWN = (Word.LAUNCH_CYCLES, Word.CONFIG_CYCLES, Word.WAITED_CYCLES)


@dataclass(frozen=True, eq=False, slots=True)
class HostPart:
    """A nest of loops that the host runs alone or, without a `loop`, the rest of a task's code."""

    task: str
    loop: Statement | None = None


def host_parts(program: HostProgram, tasks: Sequence[str]) -> list[HostPart]:
    """`tasks` has the task of each statement of the body: empty if it has none."""
    parts = [HostPart(task) for task in dict.fromkeys(["", *tasks])]
    for statement, task in zip(program.body, tasks, strict=True):
        parts += (HostPart(task, loop) for loop in _nests((statement,)))
    return parts


def _nests(block: StatementList) -> Iterator[Statement]:
    """The outermost loops that start no kernel and no transfer."""
    for statement in block:
        drives = (inner.op in ("launch", *TRANSFERS) for inner in walk((statement,)))
        if statement.op in LOOPS and not any(drives):
            yield statement
        else:
            for inner in statement.blocks:
                yield from _nests(inner)


def _body(loop: Statement) -> StatementList:
    """A `while` has two blocks, and that of a do-while loop has its work in the first."""
    return max(reversed(loop.blocks), key=lambda block: sum(x.op != "set" for x in block))


class HostMeter:
    """The emitter of the code that adds up each part's cycles, and logs when it begins.

    A part's cycles are the host's own work and its waits for loads and stores. Its spans are empty,
    and have its number as their name. The code also counts the iterations of every loop.
    """

    def __init__(self, module: Module, program: HostProgram, tasks: Sequence[str]) -> None:
        self.parts, self._log = host_parts(program, tasks), module.log
        self._first, self._charged = module.layout.take(len(self.parts)), module.layout.take()
        rests = {part.task: n for n, part in enumerate(self.parts) if part.loop is None}
        self._tasks = {id(statement): rests[task] for statement, task in zip(program.body, tasks)}
        self._loops = {id(part.loop): n for n, part in enumerate(self.parts) if part.loop}
        self._current = 0
        loops = (x for x in walk(program.body) if x.op in LOOPS and _body(x))
        self._counters = {id(_body(loop)): (loop, module.layout.take()) for loop in loops}

    def cycles(self, state: Array) -> dict[HostPart, int]:
        return {part: int(state[self._first + n]) for n, part in enumerate(self.parts)}

    def iterations(self, state: Array) -> list[tuple[Statement, int]]:
        return [(loop, int(state[word])) for loop, word in self._counters.values()]

    def emit_entry(self, f: Function, block: StatementList) -> None:
        """Counts an iteration, if the block is a loop's body."""
        if counter := self._counters.get(id(block)):
            f.increase(counter[1], 1)

    def changes_at(self, statement: Statement) -> bool:
        key = id(statement)
        return key in self._loops or self._tasks.get(key, self._current) != self._current

    @contextmanager
    def around(self, f: Function, statement: Statement) -> Iterator[None]:
        """The clock must be up to date before the statement, and after it if it is a loop."""
        rest = self._tasks.get(id(statement), self._current)
        self._switch(f, self._loops.get(id(statement), rest))
        yield
        if self._current != rest:
            self._switch(f, rest)

    def _switch(self, f: Function, part: int) -> None:
        self.emit_charge(f)
        self._log.emit_next(f, "host", str(part), 0)
        self._current = part

    def emit_charge(self, f: Function) -> None:
        """Gives the current part the cycles since the last charge."""
        own = f.get(Word.CLOCK)
        for word in _NOT_ITS_OWN:
            own = f.op("sub", own, f.get(word))
        f.increase(self._first + self._current, f.op("sub", own, f.get(self._charged)))
        f.set(self._charged, own)
