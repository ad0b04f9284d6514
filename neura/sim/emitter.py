"""Writes LLVM IR over the machine's state. Every value is a 64-bit word unless said otherwise."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from neura.arch.fused import FusedOp
from neura.isa.fused import carry_out
from neura.isa.half_casts import narrowing, widening
from neura.isa.half_floats import Step, follow, steps_of
from neura.isa.ops import OPS, Op
from neura.isa.types import HALF_FLOATS, WIDTH, byte_size, signed
from neura.sim.faults import Site
from neura.sim.limits import MAX_LOOP_BOUND
from neura.sim.span_log import SpanLog
from neura.sim.state import Layout, Slot, Word


class Kept(NamedTuple):
    """A word of the state, plus a constant, that a fault reports. Only then is it read."""

    word: int
    plus: int = 0


Context = Sequence[str | Kept]
"""What the faults of an instruction report before their own values."""


def literal(word: int) -> str:
    return str(signed("index", word & ((1 << 64) - 1)))


_FLOATS = {"f32": "float", "f64": "double"}
"""A half float is held as an integer."""


def _llvm_type(type: str) -> str:
    return _FLOATS.get(type) or f"i{WIDTH[type]}"


class Module:
    """An LLVM module with the functions of one program.

    Each takes the state, and returns 0 or a site's number. For a profile, `profiled` has the task
    of each statement of the host program's body.
    """

    def __init__(self, traced: bool = False, profiled: Sequence[str] | None = None) -> None:
        self.layout, self.profiled = Layout(), profiled
        self.log = SpanLog(self.layout, traced, profiled is not None)
        self.sites = [Site("message", None)]
        self.parts: dict[str, None] = {}

    def site(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def text(self) -> str:
        return "\n".join(self.parts)


class Function:
    """An LLVM function that is being written, as lines of text."""

    def __init__(self, module: Module, name: str) -> None:
        self.module = module
        self._lines = [f"define i32 @{name}(ptr %state) {{"]
        self._cold: list[str] = []
        self._count = 0

    def close(self) -> None:
        self.module.parts["\n".join([*self._lines, "ret i32 0", *self._cold, "}"])] = None

    def line(self, text: str) -> None:
        self._lines.append(text)

    def label(self) -> str:
        self._count += 1
        return f"b{self._count}"

    def start(self, label: str) -> None:
        """Falls through into a new block."""
        self.line(f"br label %{label}\n{label}:")

    def value(self, text: str) -> str:
        self._count += 1
        self._lines.append(f"%v{self._count} = {text}")
        return f"%v{self._count}"

    def op(self, name: str, left: object, right: object) -> str:
        if (name, str(right)) in (("add", "0"), ("mul", "1")):
            return str(left)
        if (name, str(left)) == ("add", "0"):
            return str(right)
        return self.value(f"{name} i64 {left}, {right}")

    def select(self, condition: str, yes: object, no: object) -> str:
        return self.value(f"select i1 {condition}, i64 {yes}, i64 {no}")

    def larger(self, left: object, right: object) -> str:
        return self.select(self.op("icmp sgt", left, right), left, right)

    def remainder(self, word: str, divisor: int) -> str:
        """Unsigned. Unoptimised code would divide even by a power of two."""
        if divisor & (divisor - 1):
            return self.op("urem", word, divisor)
        return self.op("and", word, divisor - 1)

    def pointer(self, word: int | str) -> str:
        return self.value(f"getelementptr i64, ptr %state, i64 {word}")

    def get(self, word: int | str) -> str:
        return self.value(f"load i64, ptr {self.pointer(word)}")

    def set(self, word: int | str, value: object) -> None:
        self.line(f"store i64 {value}, ptr {self.pointer(word)}")

    def increase(self, word: int | str, amount: object) -> None:
        if amount:
            self.set(word, self.op("add", self.get(word), amount))

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        then, after = self.label(), self.label()
        self.line(f"br i1 {condition}, label %{then}, label %{after}\n{then}:")
        yield
        self.start(after)

    @contextmanager
    def counting(self, count: str) -> Iterator[str]:
        """A loop that gives 0, 1 and so on below `count`, which is positive."""
        before, body, end, after = (self.label() for _ in range(4))
        self.start(before)
        self.start(body)
        index = self.value(f"phi i64 [0, %{before}], [%{end}.next, %{end}]")
        yield index
        self.start(end)
        self.line(f"%{end}.next = add i64 {index}, 1")
        more = self.op("icmp slt", f"%{end}.next", count)
        self.line(f"br i1 {more}, label %{body}, label %{after}\n{after}:")

    def fault_if(self, condition: str, site: Site, values: Sequence[object] = ()) -> None:
        bad, good = self.label(), self.label()
        self.line(f"br i1 {condition}, label %{bad}, label %{good}\n{good}:")
        lines, self._lines = self._lines, self._cold
        self.line(f"{bad}:")
        for position, value in enumerate(values):
            if isinstance(value, Kept):
                value = self.op("add", self.get(value.word), value.plus)
            self.set(Word.FAULT + position, value)
        self.line(f"ret i32 {self.module.site(site)}")
        self._lines = lines

    def call(self, callee: str, arguments: str = "ptr %state") -> None:
        """Calls a function, and passes on its fault."""
        status = self.value(f"call i32 {callee}({arguments})")
        bad, good = self.label(), self.label()
        failed = self.value(f"icmp ne i32 {status}, 0")
        self.line(f"br i1 {failed}, label %{bad}, label %{good}\n{good}:")
        self._cold.append(f"{bad}:\nret i32 {status}")

    def _narrow(self, word: str, type: str) -> str:
        if WIDTH[type] < 64:
            word = self.value(f"trunc i64 {word} to i{WIDTH[type]}")
        if type in _FLOATS:
            word = self.value(f"bitcast i{WIDTH[type]} {word} to {_llvm_type(type)}")
        return word

    def _widen(self, value: str, type: str) -> str:
        if type in _FLOATS:
            value = self.value(f"bitcast {_llvm_type(type)} {value} to i{WIDTH[type]}")
        return self.value(f"zext i{WIDTH[type]} {value} to i64") if WIDTH[type] < 64 else value

    def holds(self, word: str) -> str:
        """A predicate's word as an i1."""
        return self._narrow(word, "i1")

    def compute(
        self,
        op: Op,
        types: Sequence[str],
        result: str,
        words: Sequence[str],
        site: Site,
        context: Context = (),
    ) -> str:
        def make(step: Step, given: list[str]) -> str:
            return self.compute(OPS[step.opcode], step.types, step.type, given, site, context)

        if steps := steps_of(op.name, types, result):
            return follow(steps, words, lambda constant: literal(constant.word), make)
        operands = [self._narrow(word, type) for word, type in zip(words, types)]
        first = types[0]
        if op.name == "fpext" and first in HALF_FLOATS:
            self.module.parts[widening(first)] = None
            return self._widen(self.value(f"call float @widen.{first}(i16 {operands[0]})"), result)
        if op.name == "fptrunc" and result in HALF_FLOATS:
            self.module.parts[narrowing(result)] = None
            return self._widen(
                self.value(f"call i16 @narrow.{result}(float {operands[0]})"), result
            )
        if op.divides:
            zero = self.value(f"icmp eq {_llvm_type(first)} {operands[1]}, 0")
            self.fault_if(zero, replace(site, kind="division"), context)
        fields = dict(zip("abc", operands)) | {
            "t": _llvm_type(first),
            "u": _llvm_type(types[-1]),
            "r": _llvm_type(result),
            "s": first.replace("index", "i64"),
            "q": result.replace("index", "i64"),
            "w": WIDTH[first],
            "m": WIDTH[first] - 1,
            "f": "f" if first == "f32" else "",
        }
        if op.needs:
            self.module.parts[op.needs.format(**fields)] = None
        values: list[str] = []
        for template in op.llvm.split("; "):
            values.append(self.value(template.format(*values, **fields)))
        return self._widen(values[-1], result)

    def compute_fused(self, op: FusedOp, type: str, words: Sequence[str], site: Site) -> str:
        def make(opcode: str, given: list[str]) -> str:
            return self.compute(OPS[opcode], [type] * len(given), type, given, site)

        return carry_out(op, type, words, lambda constant: literal(constant.word), make)

    def check_loop(self, start: str, end: str, step: str, site: Site) -> None:
        """Faults unless the loop ends without its index wrapping round."""
        if not step.isdigit() or step == "0":
            self.fault_if(self.op("icmp sle", step, 0), replace(site, kind="step"), [step])
        for word in (start, end, step):
            if word.startswith("%") or abs(int(word)) >= MAX_LOOP_BOUND:
                shifted = self.op("add", word, MAX_LOOP_BOUND - 1)
                far = self.op("icmp uge", shifted, 2 * MAX_LOOP_BOUND - 1)
                self.fault_if(far, replace(site, kind="bound"))

    def _figure(self, known: int | None, word: int) -> str:
        return self.get(word) if known is None else literal(known)

    def element(
        self, buffer: Slot, indices: Sequence[str], site: Site, context: Context = ()
    ) -> str:
        """The position in its allocation of the element at `indices`, each of them checked."""
        type = buffer.buffer
        position = self._figure(type.offset, buffer.offset)
        for dimension, index in enumerate(indices):
            size = self._figure(type.shape[dimension], buffer.sizes[dimension])
            self.fault_if(
                self.op("icmp uge", index, size),
                replace(site, kind="subscript", buffer=buffer),
                [*context, index, dimension, size],
            )
            stride = self._figure(type.strides[dimension], buffer.strides[dimension])
            position = self.op("add", position, self.op("mul", index, stride))
        return position

    def address(self, buffer: Slot, position: str, site: Site, context: Context = ()) -> str:
        """The address of an element of the allocation, checked."""
        extent = self.get(buffer.extent)
        self.fault_if(
            self.op("icmp uge", position, extent),
            replace(site, kind="address", buffer=buffer),
            [*context, position, extent],
        )
        size = byte_size(buffer.buffer.element)
        return self.op("add", self.get(buffer.at), self.op("mul", position, size))

    def load(self, address: str, type: str) -> str:
        bits = 8 * byte_size(type)
        word = self.value(f"load i{bits}, ptr {self.value(f'inttoptr i64 {address} to ptr')}")
        word = self._widen(word, f"i{bits}")
        return self.op("and", word, (1 << WIDTH[type]) - 1) if WIDTH[type] < bits else word

    def store(self, address: str, type: str, word: str) -> None:
        bits = 8 * byte_size(type)
        if 1 < WIDTH[type] < bits:
            word = self.op("ashr", self.op("shl", word, 64 - WIDTH[type]), 64 - WIDTH[type])
        pointer = self.value(f"inttoptr i64 {address} to ptr")
        self.line(f"store i{bits} {self._narrow(word, f'i{bits}')}, ptr {pointer}")
