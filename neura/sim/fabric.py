"""Native code that runs a kernel's instructions cycle by cycle.

The code has one block for each of the II slots. All that a kernel knows is in the state, so it can
stop before any cycle and go on from there.
"""

from collections import defaultdict
from dataclasses import replace

from neura.arch.model import Architecture
from neura.isa.fused import fused_opcodes
from neura.isa.kernel import Argument, Immediate, Instruction, Kernel
from neura.isa.ops import ENTRIES, OPS
from neura.isa.support import index_type, is_short, subscript_type
from neura.isa.types import WIDTH, Constant
from neura.sim.emitter import Context, Function, Kept, Module, literal
from neura.sim.faults import Site
from neura.sim.probe import Probe
from neura.sim.state import Tally, Word
from neura.sim.wiring import Step, wire

ENDLESS = 1 << 50
"""More iterations than any run is allowed."""


def _read_after_write(steps: list[Step]) -> list[int]:
    """The words that a step reads once an earlier one has written them."""
    written: set[int] = set()
    found: set[int] = set()
    for step in steps:
        found.update(written.intersection(step.reads))
        written.update(step.writes)
    return sorted(found)


def _signed(f: Function, word: str, type: str) -> str:
    """The word's bits of that type, with their sign extended."""
    if type == "index":
        return word
    return f.value(f"sext {type} {f.value(f'trunc i64 {word} to {type}')} to i64")


class Fabric:
    """The emitter of one kernel's native code.

    It emits `start`, to be called once the arguments are in place, and `finish`.
    """

    def __init__(self, module: Module, kernel: Kernel, arch: Architecture, number: int) -> None:
        self.module, self.kernel, self.arch = module, kernel, arch
        self._index = index_type(arch)
        self.start, self.finish, self._run = (f"{n}{number}" for n in ("start", "finish", "run"))
        take = module.layout.take
        self.parameters = [module.layout.place(type) for type in kernel.parameters]
        self.results = take(len(kernel.results))
        self.resident, self.last_launch = take(), take()
        self.cycle, self._stop, self._iterations, self._round = take(), take(), take(), take()
        self.tally = take(len(Tally))
        self._wanted = take()
        """The iterations up to the first `exit` that says to stop. `_iterations` are all begun."""
        self._counters = tuple((take(), take(), take()) for _ in kernel.counters)
        self._periods = [take() for _ in kernel.counters]
        # Each counter op has an index of its own, and the iterations left until that moves on.
        self._counts = {op: take(2) for op in kernel.ops if op.opcode == "counter"}
        self._steps = wire(kernel, arch, module.layout, self.results)
        self.probe = Probe(module, self._steps, number) if module.log.traced else None
        self._length = kernel.length(arch)
        self.configuration_cycles = kernel.configuration_cycles(arch)
        self.site = Site("limit", kernel.location, kernel=kernel, counters=self._counters)
        self._emit_start()
        self._emit_run()
        self._emit_finish()

    def _immediate(self, f: Function, operand: Immediate) -> str:
        if isinstance(operand, Constant):
            return literal(operand.word)
        return f.get(self.parameters[operand.number].at)

    def _emit_start(self) -> None:
        f = Function(self.module, self.start)
        iterations = "1" if self.kernel.counters else str(ENDLESS)
        reached = "true"
        for bounds, words in zip(self.kernel.counters, self._counters):
            start, end, step = (self._immediate(f, bound) for bound in bounds)
            with f.when(reached):
                f.check_loop(start, end, step, self.site)
            reached = f.value(f"and i1 {reached}, {f.op('icmp slt', start, end)}")
            span = f.op("sub", f.op("sub", end, start), 1)
            trips = f.op("add", f.op("udiv", span, f.select(reached, step, 1)), 1)
            for word, value in zip(words, (start, step, f.select(reached, trips, 0))):
                f.set(word, value)
        for level in reversed(range(len(self.kernel.counters))):
            trips = f.get(self._counters[level][2])
            f.set(self._periods[level], iterations)
            wide = [f.value(f"zext i64 {value} to i128") for value in (iterations, trips)]
            product = f.value(f"mul i128 {wide[0]}, {wide[1]}")
            capped = f.value(f"call i128 @llvm.umin.i128(i128 {product}, i128 {ENDLESS})")
            iterations = f.value(f"trunc i128 {capped} to i64")
        for counter, count in self._counts.items():
            f.set(count, f.get(self._counters[counter.level][0]))
            f.set(count + 1, f.get(self._periods[counter.level]))
        for position, (_, initial) in enumerate(self.kernel.results):
            f.set(self.results + position, self._immediate(f, initial))
        f.set(self._iterations, iterations)
        f.set(self._wanted, iterations)
        f.set(self.cycle, 0)
        if self.probe:
            self.probe.emit_start(f)
        f.close()

    def _end(self, f: Function) -> str:
        """The length of the run, as far as is known."""
        iterations = f.get(self._iterations)
        end = f.op("add", f.op("mul", iterations, self.kernel.ii), self._length - self.kernel.ii)
        return f.select(f.op("icmp eq", iterations, 0), 0, end)

    def _elapsed(self, f: Function) -> str:
        """The cycles of the clock since the launch."""
        return f.get(self.cycle)

    def _stop_at_end(self, f: Function) -> None:
        end, stop = self._end(f), f.get(self._stop)
        f.set(self._stop, f.select(f.op("icmp slt", end, stop), end, stop))

    def _add_up(self, f: Function) -> None:
        """Adds a run that has ended to the kernel's totals."""
        f.increase(self.tally + Tally.LAUNCHES, 1)
        f.increase(self.tally + Tally.ITERATIONS, f.get(self._wanted))
        f.increase(self.tally + Tally.RUNNING_CYCLES, f.get(self.cycle))

    def _emit_finish(self) -> None:
        f = Function(self.module, self.finish)
        started = f.get(Word.STARTED)
        f.set(self._stop, f.op("sub", f.get(Word.LIMIT), started))
        f.call(f"@{self._run}")
        cycles = f.get(self.cycle)
        f.fault_if(f.op("icmp slt", cycles, self._end(f)), self.site)
        f.increase(Word.FABRIC_CYCLES, cycles)
        self._add_up(f)
        self.module.log.emit(f, "kernel", self.kernel.name, started, cycles)
        waited = f.op("sub", f.op("add", started, cycles), f.get(Word.CLOCK))
        with f.when(f.op("icmp sgt", waited, 0)):
            self.module.log.emit_next(f, "wait", "", waited)
            f.increase(Word.CLOCK, waited)
            f.increase(Word.WAITED_CYCLES, waited)
        f.set(Word.RUNNING, 0)
        f.close()

    def _emit_run(self) -> None:
        """Runs from the cycle reached to the cycle in `_stop`, or to the end."""
        f, ii = Function(self.module, self._run), self.kernel.ii
        slots = defaultdict(list)
        for step in self._steps:
            slots[step.time % ii].append(step)
        self._stop_at_end(f)
        cycle = f.get(self.cycle)
        f.set(self._round, f.op("udiv", cycle, ii))
        cases = " ".join(f"i64 {slot}, label %slot{slot}" for slot in range(1, ii))
        f.line(f"switch i64 {f.op('urem', cycle, ii)}, label %slot0 [{cases}]")
        for slot in range(ii):
            f.line(f"slot{slot}:")
            going = f.op("icmp slt", f.get(self.cycle), f.get(self._stop))
            f.line(f"br i1 {going}, label %cycle{slot}, label %stop\ncycle{slot}:")
            if self.probe:
                self.probe.emit_cycle(f, self._elapsed(f))
            self._emit_cycle(f, slots[slot])
            f.increase(self.cycle, 1)
            f.increase(self._round, int(slot == ii - 1))
            f.line(f"br label %slot{(slot + 1) % ii}")
        f.line("stop:")
        f.close()

    def _emit_cycle(self, f: Function, steps: list[Step]) -> None:
        groups = defaultdict(list)
        addresses: dict[int, int] = {}
        for position, step in enumerate(steps):
            stores = step.instruction is not None and step.instruction.stores
            groups[step.crossed, stores, step.time // self.kernel.ii].append((position, step))
        # Every read of a cycle sees what was there before its writes, in the words and in memory.
        # Only a further hop comes after them.
        in_order = [step for _, group in sorted(groups.items()) for _, step in group]
        hazards = _read_after_write([step for step in in_order if not step.crossed])
        early = {word: f.get(word) for word in hazards}
        written: list[int] = []
        if sum(len(group) for (_, stores, _), group in groups.items() if stores) > 1:
            for position, step in enumerate(steps):
                if step.instruction and step.instruction.stores:
                    addresses[position] = self.module.layout.take()
                    f.set(addresses[position], 0)
        for (crossed, _, stage), group in sorted(groups.items()):
            before = {} if crossed else early
            iteration = f.op("add", f.get(self._round), -stage)
            with f.when(f.op("icmp ult", iteration, f.get(self._iterations))):
                for position, step in group:
                    words = [
                        None if word is None else before.get(word) or f.get(word)
                        for word in step.reads
                    ]
                    operands: list[str] = []
                    if step.instruction is None:
                        result = words[0]
                    else:
                        if position in addresses:
                            written.append(addresses[position])
                        operands = self._operands(f, step.instruction, words, iteration)
                        result = self._emit_op(f, step.instruction, operands, iteration, written)
                    for word in step.writes:
                        f.set(word, result)
                    if self.probe:
                        self.probe.emit_step(f, step, [iteration, result, *operands])

    def _operands(
        self, f: Function, instruction: Instruction, words: list[str | None], iteration: str
    ) -> list[str]:
        operands = []
        for source, word in zip(instruction.sources, words):
            if word is None:
                assert isinstance(source.place, Constant | Argument)
                word = self._immediate(f, source.place)
            for trip, initial in enumerate(source.initial):
                word = f.select(f.op("icmp eq", iteration, trip), self._immediate(f, initial), word)
            operands.append(word)
        return operands

    def _emit_op(
        self,
        f: Function,
        instruction: Instruction,
        operands: list[str],
        iteration: str,
        written: list[int],
    ) -> str:
        """`written` are the words that hold this cycle's store addresses, a store's own last."""
        if not instruction.guarded:
            return self._execute(f, instruction, operands, iteration, written)
        result = self.module.layout.take()
        f.set(result, 0)
        with f.when(f.holds(operands[-1])):
            f.set(result, self._execute(f, instruction, operands[:-1], iteration, written))
        return f.get(result)

    def _execute(
        self,
        f: Function,
        instruction: Instruction,
        operands: list[str],
        iteration: str,
        written: list[int],
    ) -> str:
        site = replace(self.site, location=instruction.location, instruction=instruction)
        stage = instruction.time // self.kernel.ii
        context: Context = [Kept(self._round, -stage), Kept(self.cycle)]
        if instruction.opcode in OPS:
            op, types = OPS[instruction.opcode], instruction.types[: len(operands)]
            return f.compute(op, types, str(instruction.type), operands, site, context)
        if fused := fused_opcodes(self.arch).get(instruction.opcode):
            return f.compute_fused(fused, str(instruction.type), operands, site)
        if instruction.opcode == "counter":
            return self._to_index(f, self._count(f, instruction))
        if instruction.opcode == "exit":
            self._exit(f, instruction, operands[0], iteration)
            return "0"
        buffer, indices = (
            self.parameters[instruction.buffer],
            operands[2:] if instruction.stores else operands[1:],
        )
        if instruction.opcode == "gep":
            return self._to_index(f, f.op("add", f.get(buffer.offset), indices[0]))
        if ENTRIES[instruction.opcode].indexed:
            subscripts = []
            if is_short(self.arch):
                indices = [_signed(f, index, self._index) for index in indices]
            for constant, *factors in instruction.subscripts:
                total = str(constant)
                for index, factor in zip(indices, factors):
                    total = f.op("add", total, f.op("mul", index, factor)) if factor else total
                subscripts.append(_signed(f, total, subscript_type(self._index)))
            if instruction.flat:
                indices = [f.op("add", f.get(buffer.offset), subscripts[0])]
            else:
                indices = [f.element(buffer, subscripts, site, context)]
            if (lanes := self.kernel.lanes(instruction)) > 1:
                last = [*subscripts[:-1], f.op("add", subscripts[-1], lanes - 1)]
                f.address(buffer, f.element(buffer, last, site, context), site, context)
                self._check_aligned(f, indices[0], lanes, site, context)
        else:
            indices = [_signed(f, indices[0], self._index)]
        address = self._reach(f, instruction, indices[0], site, context)
        if not instruction.stores:
            return f.load(address, str(instruction.type))
        for other in written[:-1]:
            same = f.op("icmp eq", address, f.get(other))
            f.fault_if(same, replace(site, kind="collision"), context)
        if written:
            f.set(written[-1], address)
        f.store(address, buffer.buffer.element, operands[0])
        return "0"

    @staticmethod
    def _check_aligned(f: Function, at: str, size: int, site: Site, context: Context) -> None:
        cause, fix = "a packed load is not aligned to its word", "compile the program again"
        unaligned = replace(site, kind="message", message=cause, fix=fix)
        f.fault_if(f.op("icmp ne", f.remainder(at, size), 0), unaligned, context)

    def _to_index(self, f: Function, word: str) -> str:
        """The bits of a 64-bit word that an index of the array keeps."""
        return word if self._index == "index" else f.op("and", word, (1 << WIDTH[self._index]) - 1)

    def _reach(
        self, f: Function, instruction: Instruction, position: str, site: Site, context: Context
    ) -> str:
        """The address of the element at `position` in the allocation of an access, checked."""
        return f.address(self.parameters[instruction.buffer], position, site, context)

    def _count(self, f: Function, instruction: Instruction) -> str:
        count = self._counts[instruction]
        index, left = f.get(count), f.op("sub", f.get(count + 1), 1)
        f.set(count + 1, left)
        with f.when(f.op("icmp eq", left, 0)):
            start, end, step = (
                self._immediate(f, x) for x in self.kernel.counters[instruction.level]
            )
            following = f.op("add", index, step)
            f.set(count, f.select(f.op("icmp slt", following, end), following, start))
            f.set(count + 1, f.get(self._periods[instruction.level]))
        return index

    def _exit(self, f: Function, instruction: Instruction, go_on: str, iteration: str) -> None:
        with f.when(f.value(f"xor i1 {f.holds(go_on)}, true")):
            with f.when(f.op("icmp ult", iteration, f.get(self._wanted))):
                f.set(self._wanted, f.op("add", iteration, 1))
            done = instruction.time + instruction.latency(self.arch) - 1
            begun = f.op("add", iteration, done // self.kernel.ii + 1)
            with f.when(f.op("icmp ult", begun, f.get(self._iterations))):
                f.set(self._iterations, begun)
                self._stop_at_end(f)
