"""A bundle compiled to native code, ready to run on any inputs."""

import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import llvmlite.binding as llvm
import numpy as np

from neura.arch.transfers import position
from neura.errors import NeuraError, UsageError
from neura.isa.bundle import Bundle
from neura.isa.host import Statement
from neura.isa.pool import pool_of
from neura.isa.types import WIDTH, BufferType, byte_size, element_of, signed
from neura.progress import LONG_SECONDS, progress_line
from neura.sim.bus_host import BusHost
from neura.sim.bus_scheduler import BusScheduler
from neura.sim.emitter import Module
from neura.sim.fabric import Fabric
from neura.sim.faults import explain
from neura.sim.footprint import check_footprint
from neura.sim.host import Host
from neura.sim.layers import LayerLog, LayerUse
from neura.sim.limits import DEFAULT_MAX_CYCLES, MOST_CYCLES
from neura.sim.memory import Array, Memory, Refused, dtype_of
from neura.sim.scheduler import Scheduler
from neura.sim.state import Slot, Tally, Word, words_of
from neura.sim.system_host import SystemHost, needs_scheduler
from neura.sim.usage import ArrayUse, KernelUse

_Service = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int32, ctypes.c_int32)
_Entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)

_STACK_SIZE_LOCK = threading.Lock()
"""The stack size of new threads is one setting for the whole process."""


@dataclass(frozen=True, slots=True)
class Cycles:
    """A run's cycles, by what they were spent on.

    `host`, `launch`, `config`, `access` and `wait` are the host's time, and add up to `total`.

    `fabric` and `transfer` are sums over the arrays, which work alongside the host.
    """

    total: int
    fabric: int
    host: int
    launch: int
    config: int
    transfer: int = 0
    access: int = 0
    """The host waits for its own loads and stores to reach an array's memory."""
    wait: int = 0
    """The host waits for a kernel or a transfer."""


@dataclass(frozen=True)
class Run:
    """The outputs and the figures of one simulation.

    `outputs` has each memref argument as `argN` and each returned value as `resultN`.
    """

    outputs: dict[str, Array]
    cycles: Cycles
    launches: int
    host_arithmetic: int
    """The ops on data that the host ran: all but those on indices and predicates."""
    arrays: tuple[ArrayUse, ...] = ()
    globals: dict[str, bytes] = field(default_factory=dict)
    """The last contents of each global that the run used, by the name of its data."""
    kernels: dict[str, KernelUse] = field(default_factory=dict)
    """By name. Only the simulator counts these."""
    layers: tuple[LayerUse, ...] = ()
    """Those of a network."""

    @property
    def stall_cycles(self) -> int:
        return sum(use.stall_cycles for use in self.arrays)

    @property
    def bytes_moved(self) -> int:
        """To and from the host's memory."""
        return sum(use.bytes_in + use.bytes_out for use in self.arrays)

    @property
    def direct_bytes(self) -> int:
        return sum(use.direct_bytes for use in self.arrays)


def _compile(text: str) -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # Optimising would take longer than most runs do.
    target = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), target)
    engine.finalize_object()
    return engine


def _start_with_large_stack(thread: threading.Thread) -> None:
    """Unoptimised code gives each value its own slot."""
    with _STACK_SIZE_LOCK:
        usual = threading.stack_size(256 << 20)
        try:
            thread.start()
        except RuntimeError:
            raise MemoryError from None
        finally:
            threading.stack_size(usual)


class Machine:
    """The simulator for one bundle. It compiles the bundle once, and can run it many times."""

    def __init__(
        self, bundle: Bundle, traced: bool = False, profiled: Sequence[str] | None = None
    ) -> None:
        """Only a `Tracer` runs one that is `traced`, and only `profile` one that is `profiled`."""
        self.bundle, self.pool = bundle, pool_of(bundle.host)
        self.module = Module(traced, profiled)
        self.host = self._host_type()(self.module, bundle)
        self._engine = _compile(self.module.text())
        self.entry = self.function("host")

    def _host_type(self) -> type[Host]:
        if not needs_scheduler(self.bundle):
            return Host
        return BusHost if self.bundle.arch.buses else SystemHost

    def _execution(self, max_cycles: int) -> "Execution":
        return Execution(self, max_cycles)

    def function(self, name: str) -> Callable[[int], int]:
        """A native function of the state's address."""
        return _Entry(self._engine.get_function_address(name))

    def run(self, inputs: Sequence[Array], max_cycles: int = DEFAULT_MAX_CYCLES) -> Run:
        """Runs on arguments that `check_inputs` has passed, and leaves them as they are."""
        if not 0 < max_cycles <= MOST_CYCLES:
            raise UsageError(f"the cycle limit must be between 1 and {MOST_CYCLES:,}")
        check_footprint(self.bundle.host, self.pool, [array.shape for array in inputs])
        try:
            execution = self._execution(max_cycles)
            run = execution.run(inputs)
        except Refused as refusal:
            raise NeuraError(refusal.args[0], fix=refusal.args[1]) from None
        # Not after an error: an interrupted run's native code may still be using it.
        execution.memory.release()
        return run


class Execution:
    """One run: its state, its memory, and the services that the native code asks for."""

    scheduler_type: type[Scheduler] = Scheduler
    bus_scheduler_type: type[Scheduler] = BusScheduler

    def __init__(self, machine: Machine, max_cycles: int) -> None:
        self.machine, self.host, self.program = machine, machine.host, machine.bundle.host
        self.state = np.zeros(machine.module.layout.size, np.int64)
        self.span_rows = machine.module.log.attach(self.state)
        self.memory = Memory(machine.pool.size)
        self.globals: dict[tuple[str, int], int] = {}
        self.resident: list[Fabric] = []
        self.freeable: set[int] = set()
        self.failure: Exception | None = None
        self.service = _Service(self._serve)
        self.state[Word.SERVICE] = ctypes.cast(self.service, ctypes.c_void_p).value or 0
        self.state[Word.LIMIT] = max_cycles
        self.layers = LayerLog(self.host.fabrics, self.state)
        self.scheduler: Scheduler | None = None
        if isinstance(self.host, SystemHost):
            kind = self.bus_scheduler_type if self.host.arch.buses else self.scheduler_type
            self.scheduler = kind(self.host, self.state, self.memory, machine.function, self.layers)

    def _words(self, slot: Slot) -> Array:
        return self.state[slot.at : slot.at + words_of(slot.type)]

    def run(self, inputs: Sequence[Array]) -> Run:
        arguments = self.host.variables[: self.program.arguments]
        for slot, array in zip(arguments, inputs, strict=True):
            array = array.view(dtype_of(element_of(slot.type)))
            if isinstance(slot.type, BufferType):
                self._words(slot)[:] = self.memory.place(slot.type, array)
            else:
                bits = int.from_bytes(array.tobytes(), "little") & ((1 << WIDTH[slot.type]) - 1)
                self.state[slot.at] = signed("index", bits)
        if site := self._call():
            raise self._fault(site, arguments)
        outputs = {
            f"arg{n}": self._value(slot).view(inputs[n].dtype)
            for n, slot in enumerate(arguments)
            if isinstance(slot.type, BufferType)
        }
        for n, variable in enumerate(self.program.results):
            outputs[f"result{n}"] = self._value(self.host.variables[variable])
        word = {name: int(self.state[name]) for name in Word}
        launch, config = word[Word.LAUNCH_CYCLES], word[Word.CONFIG_CYCLES]
        access, wait = word[Word.ACCESS_CYCLES], word[Word.WAITED_CYCLES]
        host = word[Word.CLOCK] - launch - config - access - wait
        arrays = self._usage()
        fabric = sum(use.busy_cycles for use in arrays)
        transfer = sum(use.transfer_cycles for use in arrays)
        return Run(
            outputs,
            Cycles(word[Word.CLOCK], fabric, host, launch, config, transfer, access, wait),
            sum(use.launches for use in arrays),
            word[Word.HOST_ARITHMETIC],
            arrays,
            {
                name: self.memory.block(at)[:size].tobytes()
                for (name, size), at in self.globals.items()
            },
            {name: self._totals(fabric) for name, fabric in self.host.fabrics.items()},
            self.layers.finish(),
        )

    def _totals(self, fabric: Fabric) -> KernelUse:
        return KernelUse(*self.state[fabric.tally : fabric.tally + len(Tally)].tolist())

    def _usage(self) -> tuple[ArrayUse, ...]:
        arch = self.machine.bundle.arch
        if self.scheduler:
            used = self.scheduler.usage()
        else:
            busy, launches = self.state[[Word.FABRIC_CYCLES, Word.LAUNCHES]].tolist()
            used = {0: ArrayUse(0, (0, 0), busy, launches=launches)}
        return tuple(used.get(n) or ArrayUse(n, position(arch, n)) for n in range(len(arch.arrays)))

    def _call(self) -> int:
        """Runs the native code on a thread of its own, so that Ctrl-C still reaches this one."""
        status: list[int] = []
        thread = threading.Thread(
            target=lambda: status.append(self.machine.entry(self.state.ctypes.data)), daemon=True
        )
        work = "simulating" if self.machine.bundle.kernels else "running on the host"
        _start_with_large_stack(thread)
        try:
            with progress_line(LONG_SECONDS) as show:
                while thread.is_alive():
                    if show:
                        show(f"{work}: cycle {self.state[Word.CLOCK]:,}")
                    thread.join(0.2)
        finally:
            if not status:  # After an interrupted join, `is_alive` may wrongly be false.
                self.state[Word.LIMIT] = -1
        return status[0]

    def _fault(self, number: int, arguments: list[Slot]) -> Exception:
        sites = self.machine.module.sites
        if isinstance(self.failure, Refused):
            return NeuraError(self.failure.args[0], sites[number].location, self.failure.args[1])
        if self.failure:
            return self.failure
        beyond = self.scheduler.cause_beyond if self.scheduler else None
        fault = explain(sites[number], sites, self.state.tolist(), beyond)
        for n, slot in enumerate(arguments):
            if fault.overrun and fault.overrun[0] == self.state[slot.at]:
                fault.argument = n
        if (signature := self.program.signature) and fault.argument is not None:
            name = signature.name_of(signature.parts[fault.argument])
            cause = fault.diagnostic.cause.replace("access", f"access to {name}", 1)
            fault.diagnostic = replace(fault.diagnostic, cause=cause)
        return fault

    def _value(self, slot: Slot) -> Array:
        if isinstance(slot.type, BufferType):
            return self.memory.view(slot.type, self._words(slot).tolist()).copy()
        word = int(self.state[slot.at]) & ((1 << WIDTH[slot.type]) - 1)
        value = word if slot.type == "i1" else signed(slot.type, word)
        return np.array(value, f"i{byte_size(slot.type)}").view(dtype_of(slot.type))

    def _serve(self, request: int, site: int) -> int:
        try:
            if self.scheduler and self.scheduler.serve(request, site):
                return 0
            self._answer(*self.host.requests[request])
        except Exception as error:  # It cannot pass through native code; `_fault` raises it.
            self.failure = error
            return site
        return 0

    def _answer(self, statement: Statement, kept: int) -> None:
        if statement.op == "launch":
            self._configure(self.host.fabrics[statement.name])
        elif statement.op == "layer":
            self.layers.enter(statement.name)
        elif statement.op == "free":
            address = int(self.state[self.host.slot(statement.operands[0]).at])
            if address in self.freeable:
                self.freeable.remove(address)
                self.memory.free(address)
        else:
            self._allocate(statement, kept)

    def _configure(self, fabric: Fabric) -> None:
        arch = self.machine.bundle.arch
        self.resident.sort(key=lambda fabric: int(self.state[fabric.last_launch]))
        self.resident.append(fabric)
        while sum(fabric.kernel.ii for fabric in self.resident) > arch.ctrl_mem_items:
            self.state[self.resident.pop(0).resident] = 0
        self.state[fabric.resident] = 1
        words = [Word.CLOCK, Word.CONFIG_CYCLES, fabric.tally + Tally.CONFIG_CYCLES]
        self.state[words] += fabric.configuration_cycles
        self.state[fabric.tally + Tally.CONFIGURATIONS] += 1

    def _allocate(self, statement: Statement, kept: int) -> None:
        slot = self.host.variables[statement.results[0]]
        sizes, extent = self.state[slot.sizes].tolist(), int(self.state[slot.extent])
        if min(sizes, default=0) < 0:
            raise Refused(f"a buffer cannot have the sizes {sizes}", "check how they are computed")
        size = max(extent % (1 << 64), math.prod(sizes)) * byte_size(slot.buffer.element)
        if statement.op == "global":
            if (statement.name, size) not in self.globals:
                address = self.globals[statement.name, size] = self.memory.allocate(size)
                self.memory.fill(address, self.program.data[statement.name])
            address = self.globals[statement.name, size]
        elif statement.op == "scratch":
            self.memory.free(int(self.state[kept]))
            address = self.memory.allocate(size)
            self.state[kept : kept + 2] = address, extent + 1
        elif place := self.machine.pool.places.get(statement.results[0]):
            address = self.memory.pooled(place)
        else:
            address = self.memory.allocate(size)
            self.freeable.add(address)
        self.state[slot.at] = address
