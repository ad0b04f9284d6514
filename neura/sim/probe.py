"""The code that a traced kernel has besides its own: each step notes what it last did."""

from collections.abc import Sequence

from neura.sim.emitter import Function, Module
from neura.sim.state import Word
from neura.sim.wiring import Step

TIME, ITERATION, RESULT, OPERANDS = range(4)
"""The columns of a step's row. Its time is one more than the cycle, so that 0 means never."""


class Probe:
    """The emitter of the code by which a traced kernel notes what its steps do.

    Before each cycle from the window's first on, it asks Python to look, until `done` is set.

    The request's number is the complement of the kernel's.
    """

    def __init__(self, module: Module, steps: Sequence[Step], number: int) -> None:
        self.steps, self._module, self._number = steps, module, number
        self.width = OPERANDS + max((len(step.reads) for step in steps), default=0)
        self.started, self.now, self.done = (module.layout.take() for _ in range(3))
        first = module.layout.take(self.width * len(steps))
        self.words = slice(first, first + self.width * len(steps))
        self._rows = {id(step): first + n * self.width for n, step in enumerate(steps)}

    def emit_start(self, f: Function) -> None:
        f.set(self.started, f.get(Word.CLOCK))

    def emit_cycle(self, f: Function, elapsed: str) -> None:
        now = f.op("add", f.get(self.started), elapsed)
        f.set(self.now, now)
        begun = f.op("icmp sge", now, f.get(self._module.log.first))
        with f.when(f.value(f"and i1 {begun}, {f.op('icmp eq', f.get(self.done), 0)}")):
            service = f.value(f"inttoptr i64 {f.get(Word.SERVICE)} to ptr")
            f.call(service, f"i32 {~self._number}, i32 0")

    def emit_step(self, f: Function, step: Step, values: Sequence[str | None]) -> None:
        """`values` are the iteration, the result and the operands."""
        time = f.op("add", f.get(self.now), 1)
        for word, value in enumerate((time, *values), self._rows[id(step)]):
            f.set(word, value)
