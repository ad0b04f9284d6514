"""Native code that runs the host program and charges its cycles."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from neura.isa.bundle import Bundle
from neura.isa.host import Operand, Statement, StatementList
from neura.isa.kernel import Kernel
from neura.isa.ops import OPS
from neura.isa.types import Constant, byte_size, is_float
from neura.sim.emitter import Function, Module, literal
from neura.sim.fabric import Fabric
from neura.sim.faults import Site
from neura.sim.host_meter import HostMeter
from neura.sim.layers import by_layer
from neura.sim.state import Slot, Tally, Word, words_of

Request = tuple[Statement, int]
"""A statement that needs Python's help, and the first of the words that belong to it."""


class Host:
    """The emitter of the host program's native code, which is the function `host`."""

    def __init__(self, module: Module, bundle: Bundle) -> None:
        self.module, self.program, self.arch = module, bundle.host, bundle.arch
        self.variables = [module.layout.place(type) for type in bundle.host.variables]
        self.fabrics = {
            name: self._fabric(kernel, number)
            for number, (name, kernel) in enumerate(bundle.kernels.items())
        }
        self.requests: list[Request] = []
        tasks = module.profiled
        self.meter = None if tasks is None else HostMeter(module, bundle.host, tasks)
        self._f = f = Function(module, "host")
        self._loops: tuple[int, ...] = ()
        self._charged = True
        self._ops = self._arithmetic = 0
        for layer, statements in by_layer(bundle):
            if layer:
                self._ask(Statement("layer", name=layer), Site("message", None))
            self._block(tuple(statements))
        self._end()
        if self.meter:
            self.meter.emit_charge(f)
        self._check_limit(Site("limit", None))
        f.close()

    def _fabric(self, kernel: Kernel, number: int) -> Fabric:
        return Fabric(self.module, kernel, self.arch, number)

    def _end(self) -> None:
        busy = Site("message", None, message="the host program ends while a kernel is running")
        self._f.fault_if(self._f.op("icmp ne", self._f.get(Word.RUNNING), 0), busy)

    def _block(self, block: StatementList) -> None:
        if self.meter:
            self.meter.emit_entry(self._f, block)
        for statement in block:
            if self.meter and self.meter.changes_at(statement):
                self._settle()
                with self.meter.around(self._f, statement):
                    self._statement(statement)
            else:
                self._statement(statement)
        self._settle()

    def _statement(self, statement: Statement) -> None:
        site = Site("message", statement.location, self._loops)
        if statement.op in OPS:
            self._compute(statement, site)
        else:
            emit: Callable[[Statement, Site], None] = getattr(self, f"_{statement.op}")
            emit(statement, site)

    def _charge(self) -> None:
        self._ops += self._charged

    def _settle(self) -> None:
        """Adds up the straight-line code since the last call."""
        self._f.increase(Word.CLOCK, self._ops * self.arch.costs.host_op)
        self._f.increase(Word.HOST_ARITHMETIC, self._arithmetic)
        self._ops = self._arithmetic = 0

    def _check_limit(self, site: Site) -> None:
        f = self._f
        past = f.op("icmp sgt", f.get(Word.CLOCK), f.get(Word.LIMIT))
        f.fault_if(past, replace(site, kind="limit"))

    def _read(self, operand: Operand) -> str:
        if isinstance(operand, Constant):
            return literal(operand.word)
        return self._f.get(self.variables[operand].at)

    def slot(self, operand: Operand) -> Slot:
        assert isinstance(operand, int)
        return self.variables[operand]

    def _give(self, statement: Statement, word: str) -> None:
        self._f.set(self.variables[statement.results[0]].at, word)

    def _copy(self, operands: Sequence[Operand], targets: Sequence[Slot]) -> None:
        """Reads every operand before it writes any target."""
        words: list[tuple[int, str]] = []
        for operand, target in zip(operands, targets):
            words.append((target.at, self._read(operand)))
            for n in range(1, words_of(target.type)):
                words.append((target.at + n, self._f.get(self.slot(operand).at + n)))
        for word, value in words:
            self._f.set(word, value)

    def _compute(self, statement: Statement, site: Site) -> None:
        types = [str(self.program.type_of(operand)) for operand in statement.operands]
        result = str(self.program.variables[statement.results[0]])
        words = list(map(self._read, statement.operands))
        self._give(statement, self._f.compute(OPS[statement.op], types, result, words, site))
        self._charge()
        if is_float(result) or not {"index", "i1"} & {types[-1], result}:
            self._arithmetic += 1

    def _set(self, statement: Statement, site: Site) -> None:
        self._copy(statement.operands, list(map(self.slot, statement.results)))

    def _check(self, statement: Statement, site: Site) -> None:
        failed = self._f.op("icmp eq", self._read(statement.operands[0]), 0)
        self._f.fault_if(failed, replace(site, message=statement.name))
        self._charge()

    def _layout(self, statement: Statement, site: Site) -> None:
        charged, self._charged = self._charged, False
        self._block(statement.blocks[0])
        self._charged = charged

    def _if(self, statement: Statement, site: Site) -> None:
        f = self._f
        self._charge()
        self._settle()
        taken = f.holds(self._read(statement.operands[0]))
        with f.when(taken):
            self._block(statement.blocks[0])
        if statement.blocks[1]:
            with f.when(f.value(f"xor i1 {taken}, true")):
                self._block(statement.blocks[1])

    def _repeat(
        self, index: int, test: Callable[[], str], body: StatementList, step: str, site: Site
    ) -> None:
        f = self._f
        self._settle()
        outer, self._loops = self._loops, (*self._loops, index)
        head, first, after = f.label(), f.label(), f.label()
        f.start(head)
        f.line(f"br i1 {test()}, label %{first}, label %{after}\n{first}:")
        f.increase(Word.CLOCK, self.arch.costs.host_iteration)
        if not self.arch.costs.host_iteration:
            # A loop that costs nothing must still end.
            f.increase(Word.FREE_TRIPS, 1)
            endless = f.op("icmp sgt", f.get(Word.FREE_TRIPS), f.get(Word.LIMIT))
            f.fault_if(endless, replace(site, kind="limit"))
        self._check_limit(site)
        self._block(body)
        f.increase(index, step)
        f.line(f"br label %{head}\n{after}:")
        self._loops = outer

    def _for(self, statement: Statement, site: Site) -> None:
        f = self._f
        start, end, step = map(self._read, statement.operands)
        f.check_loop(start, end, step, site)
        self._give(statement, start)
        index = self.slot(statement.results[0]).at
        self._repeat(
            index, lambda: f.op("icmp slt", f.get(index), end), statement.blocks[0], step, site
        )

    def _while(self, statement: Statement, site: Site) -> None:
        def test() -> str:
            self._block(statement.blocks[0])
            return self._f.holds(self._read(statement.operands[0]))

        trip = self.module.layout.take()
        self._f.set(trip, 0)
        self._repeat(trip, test, statement.blocks[1], "1", site)

    def _address(self, operands: Sequence[Operand], site: Site, stores: bool) -> str:
        self._charge()
        buffer = self.slot(operands[0])
        position = self._f.element(buffer, list(map(self._read, operands[1:])), site)
        return self._f.address(buffer, position, site)

    def _load(self, statement: Statement, site: Site) -> None:
        element = self.slot(statement.operands[0]).buffer.element
        address = self._address(statement.operands, site, stores=False)
        self._give(statement, self._f.load(address, element))

    def _store(self, statement: Statement, site: Site) -> None:
        value, *access = statement.operands
        element = self.slot(access[0]).buffer.element
        self._f.store(self._address(access, site, stores=True), element, self._read(value))

    def _field(self, statement: Statement, site: Site, words: range) -> None:
        f = self._f
        dimension = self._read(statement.operands[1])
        missing = replace(site, message=f"a memref of rank {len(words)} has no such dimension")
        f.fault_if(f.op("icmp uge", dimension, len(words)), missing)
        self._give(statement, f.get(f.op("add", dimension, words.start)))
        self._charge()

    def _size(self, statement: Statement, site: Site) -> None:
        self._field(statement, site, self.slot(statement.operands[0]).sizes)

    def _stride(self, statement: Statement, site: Site) -> None:
        self._field(statement, site, self.slot(statement.operands[0]).strides)

    def _offset(self, statement: Statement, site: Site) -> None:
        self._give(statement, self._f.get(self.slot(statement.operands[0]).offset))
        self._charge()

    def _base(self, statement: Statement, site: Site) -> None:
        self._give(statement, self._f.get(self.slot(statement.operands[0]).at))
        self._charge()

    def _describe(self, statement: Statement, words: list[str]) -> Slot:
        """Fills the last words of the statement's descriptor."""
        slot = self.slot(statement.results[0])
        for word, value in enumerate(words, slot.at + words_of(slot.type) - len(words)):
            self._f.set(word, value)
        return slot

    def _view(self, statement: Statement, site: Site) -> None:
        source = self.slot(statement.operands[0])
        allocation = [self._f.get(source.at), self._f.get(source.extent)]
        self._describe(statement, [*allocation, *map(self._read, statement.operands[1:])])

    def _view_bytes(self, statement: Statement, site: Site) -> None:
        """What lies past the shift is the view's allocation, so no access can leave the source."""
        f, source = self._f, self.slot(statement.operands[0])
        shift, *layout = map(self._read, statement.operands[1:])
        size = byte_size(self.slot(statement.results[0]).buffer.element)
        fix, extent = "correct the view's shift", f.get(source.extent)
        outside = replace(site, message="the view begins outside of its source", fix=fix)
        f.fault_if(f.op("icmp ugt", shift, extent), outside)
        address = f.op("add", f.get(source.at), shift)
        askew = replace(
            site, message=f"the view does not begin at a multiple of {size} bytes", fix=fix
        )
        f.fault_if(f.op("icmp ne", f.op("urem", address, size), 0), askew)
        elements = f.op("udiv", f.op("sub", extent, shift), size)
        self._describe(statement, [address, elements, *layout])

    def _ask(self, statement: Statement, site: Site, words: int = 0) -> None:
        """Has Python serve the statement. A refusal comes back as the site's number."""
        self.requests.append((statement, words))
        service = self._f.value(f"inttoptr i64 {self._f.get(Word.SERVICE)} to ptr")
        self._f.call(service, f"i32 {len(self.requests) - 1}, i32 {self.module.site(site)}")

    def _alloc(self, statement: Statement, site: Site) -> None:
        self._describe(statement, list(map(self._read, statement.operands)))
        self._ask(statement, site)

    _global = _alloc
    _free = _ask

    def _scratch(self, statement: Statement, site: Site) -> None:
        """Reuses the statement's last allocation while that is large enough."""
        f = self._f
        slot = self._describe(statement, list(map(self._read, statement.operands)))
        kept = self.module.layout.take(2)
        extent = f.get(slot.extent)
        fits = f.op("icmp ult", extent, f.get(kept + 1))
        with f.when(fits):
            f.set(slot.at, f.get(kept))
            pointer = f.value(f"inttoptr i64 {f.get(kept)} to ptr")
            size = f.op("mul", extent, byte_size(slot.buffer.element))
            f.line(f"call void @llvm.memset.p0.i64(ptr {pointer}, i8 0, i64 {size}, i1 false)")
        with f.when(f.value(f"xor i1 {fits}, true")):
            self._ask(statement, site, kept)

    def _finish_running(self) -> None:
        f = self._f
        running = f.get(Word.RUNNING)
        with f.when(f.op("icmp ne", running, 0)):
            f.call(f.value(f"inttoptr i64 {running} to ptr"))

    def _collecting_cycles(self, name: str, kernel: Kernel) -> int:
        return len(kernel.results) * self.arch.costs.launch_value

    def _spend_on_launch(self, fabric: Fabric, cycles: int) -> None:
        for word in (Word.CLOCK, Word.LAUNCH_CYCLES, fabric.tally + Tally.LAUNCH_CYCLES):
            self._f.increase(word, cycles)

    def _launch(self, statement: Statement, site: Site) -> None:
        f, fabric, log = self._f, self.fabrics[statement.name], self.module.log
        self._settle()
        self._finish_running()
        with f.when(f.op("icmp eq", f.get(fabric.resident), 0)):
            log.emit_next(f, "config", statement.name, fabric.configuration_cycles)
            self._ask(statement, site)
        f.increase(Word.LAUNCHES, 1)
        token = f.get(Word.LAUNCHES)
        self._copy(statement.operands, fabric.parameters)
        self._give(statement, token)
        f.set(fabric.last_launch, token)
        collecting = self._collecting_cycles(statement.name, fabric.kernel)
        starting = fabric.kernel.launch_cycles(self.arch) - collecting
        log.emit_next(f, "launch", statement.name, starting)
        self._spend_on_launch(fabric, starting)
        f.set(Word.STARTED, f.get(Word.CLOCK))
        f.set(Word.LAUNCH_SITE, self.module.site(site))
        f.set(Word.RUNNING, f"ptrtoint (ptr @{fabric.finish} to i64)")
        f.call(f"@{fabric.start}")

    def _block_on(self, token: str, site: Site) -> None:
        with self._f.when(self._f.op("icmp eq", token, self._f.get(Word.LAUNCHES))):
            self._finish_running()

    def _await(self, statement: Statement, site: Site) -> None:
        self._settle()
        self._block_on(self._read(statement.operands[0]), site)

    def _wait(self, statement: Statement, site: Site) -> None:
        f, fabric = self._f, self.fabrics[statement.name]
        self._settle()
        token = self._read(statement.operands[0])
        stale = replace(site, message=f"the token is not that of {statement.name}'s last launch")
        f.fault_if(f.op("icmp ne", token, f.get(fabric.last_launch)), stale)
        self._block_on(token, site)
        for position, result in enumerate(statement.results):
            f.set(self.slot(result).at, f.get(fabric.results + position))
        collecting = self._collecting_cycles(statement.name, fabric.kernel)
        self.module.log.emit_next(f, "launch", statement.name, collecting)
        self._spend_on_launch(fabric, collecting)
