"""The host of a system. What needs the one clock goes to the scheduler; the rest stays native."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from neura.arch.transfers import transfer_cycles
from neura.isa.bundle import Bundle
from neura.isa.host import Operand, Statement, walk
from neura.isa.kernel import Kernel
from neura.isa.locals import local_arrays, local_bytes, place_of
from neura.isa.types import BufferType, Constant, byte_size
from neura.sim.emitter import Module
from neura.sim.fabric import Fabric
from neura.sim.faults import Site
from neura.sim.host import Host
from neura.sim.limits import MAX_LOCAL_BYTES
from neura.sim.local_memory import LocalMemory
from neura.sim.state import Slot, Word, words_of
from neura.sim.system_fabric import SystemFabric
from neura.sim.usage import buffer_names


def needs_scheduler(bundle: Bundle) -> bool:
    is_plain = bundle.arch.is_lone and bundle.arch.buses is None
    return not is_plain and bool(bundle.kernels or local_arrays(bundle.host))


def _stored(kernel: Kernel) -> list[int]:
    return sorted({op.buffer for op in kernel.ops if op.stores})


class SystemHost(Host):
    """The emitter of the host's code for a system, where launches and transfers overlap.

    Besides the program's statements, it asks the scheduler to `catch_up` and to `end`.

    The word `due` has the time of the engines' next event, and `token` passes a token either way.
    `running` has a word for each array in use, which is set while it has a kernel.
    """

    def __init__(self, module: Module, bundle: Bundle) -> None:
        self.arch, self.arrays = bundle.arch, local_arrays(bundle.host)
        self.names = buffer_names(bundle.host)
        used = sorted(
            {0, *self.arrays.values(), *(kernel.array for kernel in bundle.kernels.values())}
        )
        self.due, self.token = module.layout.take(), module.layout.take()
        self.running = {array: module.layout.take() for array in used}
        at_home = [
            kernel for kernel in bundle.kernels.values() if self.arch.reaches_home(kernel.array)
        ]
        most = max((len(_stored(kernel)) for kernel in at_home), default=0)
        self.targets = [module.layout.take() for _ in range(most)]
        """The allocations that the kernel running in the host's memory may store to."""
        sizes: dict[int, int] = defaultdict(int)
        unaligned = set()
        for statement in walk(bundle.host.body):
            if statement.op == "local":
                (array, address), type = (
                    place_of(statement),
                    bundle.host.variables[statement.results[0]],
                )
                assert isinstance(type, BufferType)
                if (end := address + local_bytes(type)) <= self._capacity(array):
                    sizes[array] = max(sizes[array], end + -end % 8)
                if address % byte_size(type.element):
                    unaligned.add(array)
        self.memories = {
            n: LocalMemory(module.layout, self.arch.arrays[n], sizes[n], n not in unaligned)
            for n in used
            if not self.arch.reaches_home(n)
        }
        super().__init__(module, bundle)

    def _capacity(self, array: int) -> int:
        pad = self.arch.arrays[array].scratchpad
        return min(pad.bytes, MAX_LOCAL_BYTES) if pad else MAX_LOCAL_BYTES

    def _fabric(self, kernel: Kernel, number: int) -> Fabric:
        arch, memory = self.arch.arrays[kernel.array], self.memories.get(kernel.array)
        return SystemFabric(self.module, kernel, arch, number, memory)

    def _end(self) -> None:
        self._ask(Statement("end"), Site("message", None))

    def _catch_up(self, array: int | None, site: Site, loaded: Slot | None = None) -> None:
        """Brings an array's memory, or else the host's, up to the host's clock.

        For a load from the host's, a kernel that stores only to other allocations can stay behind.
        """
        f = self._f
        self._settle()
        behind = f.op("icmp sge", f.get(Word.CLOCK), f.get(self.due))
        if array is not None or self.arch.reaches_home(0):
            running = f.op("icmp ne", f.get(self.running[array or 0]), 0)
            if loaded:
                running = f.value(f"and i1 {running}, {self._is_stored_to(loaded)}")
            behind = f.value(f"or i1 {behind}, {running}")
        with f.when(behind):
            self._ask(Statement("catch_up"), site, array or 0)

    def _is_stored_to(self, buffer: Slot) -> str:
        f, found = self._f, "false"
        for word in self.targets:
            same = f.op("icmp eq", f.get(word), f.get(buffer.at))
            found = f.value(f"or i1 {found}, {same}")
        return found

    def _address(self, operands: Sequence[Operand], site: Site, stores: bool) -> str:
        f, address = self._f, super()._address(operands, site, stores)
        assert isinstance(operands[0], int)
        if (array := self.arrays.get(operands[0])) is None:
            self._catch_up(None, site, None if stores else self.slot(operands[0]))
            return address
        memory, element = self.memories[array], self.slot(operands[0]).buffer.element
        size = byte_size(element)
        self._settle()
        self._wait_for_access(array, address, size, site)
        f.increase(memory.host_bytes_in if stores else memory.host_bytes_out, size)
        self._catch_up(array, site)
        memory.check(f, address, element, stores, site, ())
        return address

    def _wait_for_access(self, array: int, address: str, size: int, site: Site) -> None:
        waited = int(transfer_cycles(self.arch, array, size))
        if self.module.log.traced:
            self.module.log.emit_next(self._f, "wait", "", waited)
        for word in (Word.CLOCK, Word.ACCESS_CYCLES):
            self._f.increase(word, waited)

    def _alloc(self, statement: Statement, site: Site) -> None:
        self._catch_up(None, site)
        super()._alloc(statement, site)

    def _scratch(self, statement: Statement, site: Site) -> None:
        self._catch_up(None, site)
        super()._scratch(statement, site)

    def _local(self, statement: Statement, site: Site) -> None:
        f, type = self._f, self.slot(statement.results[0]).buffer
        (array, start), size = place_of(statement), local_bytes(type)
        memory, capacity = self.memories[array], self._capacity(array)
        if start + size > capacity:
            kind = "scratchpad" if capacity < MAX_LOCAL_BYTES else "simulated memory"
            cause = (
                f"the {kind} of array {array} overflows: "
                f"{start + size:,} bytes are needed, and {capacity:,} are available"
            )
            fix = "use smaller tiles, or a larger scratchpad"
            f.fault_if("true", replace(site, message=cause, fix=fix))
            return
        self._catch_up(array, site)
        address = f.op("add", f.get(memory.address), start)
        figures = (size // byte_size(type.element), 0, *type.shape, *type.strides)
        self._describe(statement, [address, *map(str, figures)])
        memory.forget(f, address, size)
        f.set(memory.peak, f.larger(f.get(memory.peak), start + size))

    def _transfer_in(self, statement: Statement, site: Site) -> None:
        """The request's words are those that `Transfer` takes."""
        f, (home, local, *box) = self._f, statement.operands
        for _ in range(1 + sum(not isinstance(bound, Constant) for bound in box)):
            self._charge()
        self._settle()
        descriptor = [f.get(self.slot(home).at + n) for n in range(words_of(self.slot(home).type))]
        values = [self._read(local), *descriptor, *map(self._read, box)]
        values += ["0"] * (3 * self.slot(home).buffer.rank - len(box))
        words = self.module.layout.take(len(values))
        for word, value in enumerate(values, words):
            f.set(word, value)
        self._ask(statement, site, words)
        self._give(statement, f.get(self.token))

    _transfer_out = _transfer_in

    def _launch(self, statement: Statement, site: Site) -> None:
        f, fabric = self._f, self.fabrics[statement.name]
        self._settle()
        self._ask(statement, site)
        self._copy(statement.operands, fabric.parameters)
        if self.arch.reaches_home(fabric.kernel.array):
            for word, n in zip_longest(self.targets, _stored(fabric.kernel)):
                f.set(word, 0 if n is None else f.get(fabric.parameters[n].at))
        self._give(statement, f.get(fabric.last_launch))
        f.set(Word.LAUNCH_SITE, self.module.site(site))
        f.call(f"@{fabric.start}")

    def _block_on(self, token: str, site: Site) -> None:
        with self._f.when(self._f.op("icmp ne", token, 0)):
            self._f.set(self.token, token)
            self._ask(Statement("await"), site)
