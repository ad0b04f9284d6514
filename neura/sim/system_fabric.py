"""A kernel in a system: the scheduler runs it in steps, and it may stall on its banks."""

from collections.abc import Sequence

from neura.arch.model import Architecture
from neura.isa.kernel import Instruction, Kernel
from neura.sim.emitter import Function, Module
from neura.sim.fabric import Fabric
from neura.sim.faults import Site
from neura.sim.local_memory import LocalMemory
from neura.sim.wiring import Step


class SystemFabric(Fabric):
    """The emitter of a kernel that the scheduler runs in steps.

    Its `finish` runs until the cycle in `budget`, less any new stalls, and then sets `ended`.

    `started` has the clock at its first cycle, and `stalls` the cycles lost since.
    `memory` is None if the array reaches the host's.
    """

    def __init__(
        self,
        module: Module,
        kernel: Kernel,
        arch: Architecture,
        number: int,
        memory: LocalMemory | None,
    ) -> None:
        self._memory, self._floor, self._now = memory, "", ""
        self.budget, self.stalls, self.ended = (module.layout.take() for _ in range(3))
        self.started = module.layout.take()
        super().__init__(module, kernel, arch, number)

    def _elapsed(self, f: Function) -> str:
        return f.op("add", f.get(self.cycle), f.get(self.stalls))

    def _emit_finish(self) -> None:
        f = Function(self.module, self.finish)
        f.set(self._stop, f.get(self.budget))
        f.call(f"@{self._run}")
        f.set(self.ended, f.select(f.op("icmp slt", f.get(self.cycle), self._end(f)), 0, 1))
        with f.when(f.holds(f.get(self.ended))):
            self._add_up(f)
        f.close()

    def _emit_cycle(self, f: Function, steps: list[Step]) -> None:
        accesses = any(step.instruction.accesses_memory for step in steps if step.instruction)
        if not (self._memory and self._memory.banks and accesses):
            super()._emit_cycle(f, steps)
            return
        self._floor = f.get(self._memory.level)
        if self._memory.log:
            self._now = f.op("add", f.get(self.started), self._elapsed(f))
        super()._emit_cycle(f, steps)
        lost = f.op("sub", f.op("sub", f.get(self._memory.level), self._floor), 1)
        with f.when(f.op("icmp sgt", lost, 0)):
            f.increase(self.stalls, lost)
            f.set(self.budget, f.op("sub", f.get(self.budget), lost))
            f.set(self._stop, f.get(self.budget))
            self._stop_at_end(f)

    def _access(
        self,
        f: Function,
        instruction: Instruction,
        address: str,
        site: Site,
        context: Sequence[str],
    ) -> None:
        if self._memory:
            element = self.parameters[instruction.buffer].buffer.element
            self._memory.check(f, address, element, instruction.stores, site, context)
            if self._memory.banks:
                self._memory.take_banks(f, address, element, self._floor, self._now)
