"""A kernel in a system: the scheduler runs it in steps, and it may stall on its banks."""

from dataclasses import replace
from functools import partial

from neura.arch.model import Architecture
from neura.arch.transfers import WORD_BYTES
from neura.isa.kernel import Instruction, Kernel
from neura.isa.locals import local_bytes
from neura.isa.ops import ENTRIES
from neura.isa.types import BufferType, byte_size
from neura.sim.emitter import Context, Function, Module
from neura.sim.fabric import ENDLESS, Fabric
from neura.sim.faults import Site
from neura.sim.limits import MAX_LOCAL_BYTES
from neura.sim.local_memory import BankCycle, LocalMemory
from neura.sim.memory import Array
from neura.sim.stall_meter import StallMeter
from neura.sim.state import Slot
from neura.sim.usage import BankConflict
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
        self._memory, self._banks = memory, BankCycle("", "")
        self.budget, self.stalls, self.ended = (module.layout.take() for _ in range(3))
        self.started = module.layout.take()
        collecting = len(kernel.results) * arch.costs.launch_value
        self.starting_cycles = kernel.launch_cycles(arch) - collecting
        self._meter: StallMeter | None = None
        if module.profiled is not None and memory and memory.banks:
            self._meter = StallMeter(module.layout, kernel, memory.banks)
        super().__init__(module, kernel, arch, number)

    def conflicts(self, state: Array) -> list[BankConflict]:
        """Those of a profiled run that has ended."""
        if self._meter is None or self._memory is None:
            return []
        first_bank = int(state[self._memory.address]) // WORD_BYTES % self._memory.banks
        return list(self._meter.conflicts(state, first_bank))

    def _elapsed(self, f: Function) -> str:
        return f.op("add", f.get(self.cycle), f.get(self.stalls))

    def _is_sized(self, parameter: Slot) -> bool:
        """Whether it is a local whose type says how far it reaches, so that one check serves."""
        if self._memory is None or not isinstance(type := parameter.type, BufferType):
            return False
        figures = (*type.shape, *type.strides)
        return type.offset == 0 and all(x is not None and 0 <= x < MAX_LOCAL_BYTES for x in figures)

    def _emit_finish(self) -> None:
        f = Function(self.module, self.finish)
        for buffer in filter(self._is_sized, self.parameters):
            elements = min(local_bytes(buffer.buffer) // byte_size(buffer.buffer.element), ENDLESS)
            cause = f"{self.kernel.name} is launched on a local that is smaller than it takes"
            small = replace(
                self.site, kind="message", message=cause, fix="compile the program again"
            )
            f.fault_if(f.op("icmp slt", f.get(buffer.extent), elements), small)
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
        self._banks = self._memory.begin_cycle(
            f, lambda: f.op("add", f.get(self.started), self._elapsed(f))
        )
        super()._emit_cycle(f, steps)
        lost = self._memory.stalls(f, self._banks)
        with f.when(f.op("icmp sgt", lost, 0)):
            self._memory.log_stalls(f, self._banks, lost)
            f.increase(self.stalls, lost)
            f.set(self.budget, f.op("sub", f.get(self.budget), lost))
            f.set(self._stop, f.get(self.budget))
            self._stop_at_end(f)

    def _reach(
        self, f: Function, instruction: Instruction, position: str, site: Site, context: Context
    ) -> str:
        buffer = self.parameters[instruction.buffer]
        element = buffer.buffer.element
        if self._is_sized(buffer) and ENTRIES[instruction.opcode].indexed and not instruction.flat:
            address = f.op("add", f.get(buffer.at), f.op("mul", position, byte_size(element)))
        else:
            address = super()._reach(f, instruction, position, site, context)
        if self._memory:
            moved = instruction.type or element
            if moved != element:
                self._check_aligned(f, address, byte_size(moved), site, context)
            if self._memory.banks:
                watcher = partial(self._meter.emit, f, instruction) if self._meter else None
                self._memory.take_banks(f, address, moved, self._banks, watcher)
            self._memory.check(f, address, moved, instruction.stores, site, context)
        return address
