"""The values of operands, and the instructions that neither call nor jump."""

from collections.abc import Callable
from functools import partial

from neura.frontend.llvm.ir import Instruction, Operand, Vector
from neura.frontend.raising import wide
from neura.frontend.raising.addresses import Addresses
from neura.frontend.raising.choices import selected
from neura.frontend.raising.frames import Frame
from neura.frontend.raising.graph import DraftValue, Ref
from neura.frontend.raising.integers import arithmetic, compared, from_form, resized, value_of
from neura.frontend.raising.memory import Memory, members
from neura.frontend.raising.pointers import PASS_A_LENGTH, compared_pointers
from neura.frontend.raising.statics import Statics
from neura.frontend.raising.values import NULL, Pointer, Value, number, pointer
from neura.isa.layout import POINTER, Array, Layout, Number, leaves
from neura.isa.ops import FLOAT_PREDICATES, INTEGER_PREDICATES
from neura.isa.types import WIDTH, Constant

_INTEGER = {name: name for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr")}
_INTEGER |= {"sdiv": "div", "udiv": "divu", "srem": "rem", "urem": "remu"}
_REAL = ("fadd", "fsub", "fmul", "fdiv", "frem", "fneg")
_CONVERSIONS = ("fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui")
_TYPE_NAMES = {"x86_fp80": "long double", "i128": "this use of __int128"}
_REFUSED = {
    "asm": ("inline assembly", "write it in C"),
    "atomicrmw": ("an atomic operation", "use a plain variable"),
    "cmpxchg": ("an atomic operation", "use a plain variable"),
    "va_arg": ("a variadic function", "list the parameters"),
}


def unusable(*types: Layout) -> tuple[str, str] | None:
    """The cause and the way out, if one of the types has no operations."""
    for type in types:
        for scalar in [type] if isinstance(type, Number) else (x.type for x in leaves(type)):
            if not scalar.usable and scalar.type not in ("void", "metadata", "token"):
                name = _TYPE_NAMES.get(scalar.type, scalar.type)
                return f"{name} is not supported", "use float, double or at most 64 bits"
    return None


def parts_of(value: Value, type: Layout) -> tuple[Value, ...]:
    assert not isinstance(type, Number)
    return value if isinstance(value, tuple) else (None,) * len(members(type))


def lanewise(
    action: Callable[[Number, list[Value]], Value], type: Layout, operands: list[Value]
) -> Value:
    """`action` on scalars. Where `type` is a vector, a scalar operand is the same in every lane."""
    if isinstance(type, Number):
        return action(type, operands)
    assert isinstance(type, Array) and isinstance(type.element, Number)
    lanes = (
        [value[n] if isinstance(value, tuple) else value for value in operands]
        for n in range(type.count)
    )
    return tuple(action(type.element, lane) for lane in lanes)


def scalar_of(type: Layout) -> Number:
    scalar = type.element if isinstance(type, Vector) else type
    assert isinstance(scalar, Number)
    return scalar


class Evaluator:
    """The straight-line part of the symbolic execution of one frame."""

    def __init__(self, memory: Memory, statics: Statics, frame: Frame) -> None:
        self.d, self.memory, self.statics, self.frame = memory.d, memory, statics, frame
        self._addresses = Addresses(memory, frame, self.operand)

    def operand(self, operand: Operand) -> Value:
        value, type = operand.value, operand.type
        if isinstance(value, str):
            if value[0] == "%":
                return self.frame.registers.get(value)
            return Pointer.to(self.statics.object(self.frame.routine.module, value, self.operand))
        if wide.is_wide(type) and isinstance(value, int):
            return wide.constant(type, value)
        if isinstance(type, Number) and (refusal := not type.usable and unusable(type)):
            return self.d.unknown("i64", self.d.error(*refusal)) if value != 0 else None
        if isinstance(value, Instruction):
            return self.evaluate(value)
        if isinstance(value, tuple):
            return tuple(map(self.operand, value))
        if isinstance(value, bytes):
            return tuple(Constant("i8", byte) for byte in value)
        if value is None:
            return None
        if not isinstance(type, Number):
            return tuple(self.operand(Operand(part, 0)) for _, part in members(type))
        return NULL if type == POINTER else Constant(type.type, value)

    def label(self, name: str) -> Pointer:
        """The address of a block, for a computed `goto`."""
        key = self.frame.routine.function.symbol, name
        return Pointer.to(self.memory.objects.get(key, name))

    def evaluate(self, instruction: Instruction) -> Value:
        opcode, type, d = instruction.opcode, instruction.type, self.d
        if opcode == "alloca":
            return self._addresses.alloca(instruction)
        values = [self.operand(operand) for operand in instruction.operands]
        if opcode == "copy" and isinstance(held := values[0], DraftValue) and not held.name:
            held.name = self.frame.routine.variable_in(str(instruction.result))
        if opcode in ("copy", "freeze", "addrspacecast"):
            return values[0]
        if opcode == "getelementptr":
            return self._element(instruction, values)
        if wide.handles(instruction, values):
            return wide.evaluate(self.memory, instruction, values)
        if refusal := unusable(type, *(operand.type for operand in instruction.operands)):
            if opcode == "store" and values[0] is None:
                return None
            if opcode == "store" or not isinstance(type, Number):
                raise d.error(*refusal)
            result = "i1" if opcode.endswith("cmp") else type.type
            return d.unknown(result if result in WIDTH else "i64", d.error(*refusal))
        match opcode:
            case "load":
                self.memory.use_as(pointer(values[0]), type)
                return self.memory.load(pointer(values[0]), type)
            case "store":
                self.memory.use_as(pointer(values[1]), type)
                self.memory.store(pointer(values[1]), values[0], type)
                return None
            case "select" if isinstance(type, Number):
                return selected(d, number(values[0], "i1"), values[1], values[2])
            case "bitcast":
                return self._bitcast(values[0], instruction.operands[0].type, type)
            case "extractvalue" | "insertvalue" | "extractelement" | "insertelement":
                return self._aggregate(instruction, values)
            case "shufflevector":
                lanes = parts_of(values[0], type) + parts_of(values[1], type)
                mask = parts_of(values[2], instruction.operands[2].type)
                return tuple(lanes[x.word] if isinstance(x, Constant) else None for x in mask)
            case "blockaddress":
                return self.label(instruction.labels[0])
            case "fence":
                return None
        if opcode in _REFUSED:
            raise d.error(f"{_REFUSED[opcode][0]} is not supported", _REFUSED[opcode][1])
        return lanewise(partial(self._scalar, instruction), type, values)

    def _scalar(self, instruction: Instruction, type: Number, values: list[Value]) -> Value:
        d, opcode, flags = self.d, instruction.opcode, instruction.flags
        if opcode == "select":
            return selected(d, number(values[0], "i1"), values[1], values[2])
        if opcode == "ptrtoint":
            return resized(d, self.memory.bits(values[0], POINTER), type.type)
        if opcode == "icmp" and type == POINTER:
            (predicate,) = flags.intersection(INTEGER_PREDICATES)
            return compared_pointers(d, predicate, pointer(values[0]), pointer(values[1]))
        refs = [number(x, scalar_of(y.type).type) for x, y in zip(values, instruction.operands)]
        if opcode in _INTEGER:
            return self._integer(opcode, flags, *refs)
        if opcode in _REAL or opcode in _CONVERSIONS:
            return d.op(opcode, type.type, *refs)
        match opcode:
            case "icmp":
                (predicate,) = flags.intersection(INTEGER_PREDICATES)
                return compared(d, predicate, *refs)
            case "fcmp":
                (predicate,) = flags.intersection(FLOAT_PREDICATES)
                return d.op(f"fcmp_{predicate}", "i1", *refs)
            case "trunc" | "sext" | "zext":
                is_signed = opcode == "sext" or "nneg" in flags
                return resized(d, refs[0], type.type, is_signed, "nsw" in flags)
            case "inttoptr":
                return self.memory.from_bits(refs[0], POINTER)
        raise d.error(f"the LLVM instruction '{opcode}' is not supported", "rewrite this code")

    def _integer(self, opcode: str, flags: frozenset[str], left: Ref, right: Ref) -> Ref:
        d = self.d
        if "exact" in flags and opcode in ("sdiv", "ashr") and isinstance(right, Constant):
            # This is how pointers are subtracted.
            divisor = right.signed if opcode == "sdiv" else 1 << min(right.word, 64)
            if divisor > 0 and (form := value_of(d, left)).is_multiple_of(divisor):
                if self.memory.objects.spans_objects(form):
                    return d.unknown(
                        left.type, d.error("pointers into two arrays are subtracted", PASS_A_LENGTH)
                    )
                return from_form(d, form // divisor, left.type)
        if opcode == "or" and "disjoint" in flags:
            return arithmetic(d, "add", left, right, nsw=True)
        return arithmetic(d, _INTEGER[opcode], left, right, "nsw" in flags)

    def _bitcast(self, value: Value, source: Layout, type: Layout) -> Value:
        if source == type:
            return value
        d, memory, old, new = self.d, self.memory, scalar_of(source), scalar_of(type)
        lanes = [value] if isinstance(source, Number) else parts_of(value, source)
        words = [memory.bits(lane, old) for lane in lanes]
        had, width = WIDTH[words[0].type], WIDTH[new.type]
        made = []
        for start in range(0, had * len(words), width):
            total: Ref = Constant(f"i{width}", 0)
            for n in range(start // had, -(-(start + width) // had)):
                below = start - n * had
                word = d.op("lshr", words[n].type, words[n], Constant(words[n].type, max(below, 0)))
                word = resized(d, word, total.type)
                word = d.op("shl", total.type, word, Constant(total.type, max(-below, 0)))
                total = d.op("or", total.type, total, word)
            made.append(memory.from_bits(total, new))
        return made[0] if isinstance(type, Number) else tuple(made)

    def _aggregate(self, instruction: Instruction, values: list[Value]) -> Value:
        inserts = instruction.opcode.startswith("insert")
        path = [number(index, "i32") for index in values[2 if inserts else 1 :]]

        def visit(whole: Value, type: Layout, path: list[Ref]) -> Value:
            if not path:
                return values[1] if inserts else whole
            assert not isinstance(type, Number)
            parts, found = list(parts_of(whole, type)), None
            for n, (_, part) in enumerate(members(type)):
                is_it = compared(self.d, "eq", path[0], Constant(path[0].type, n))
                if is_it != Constant("i1", 0):
                    inner = visit(parts[n], part, path[1:])
                    parts[n] = selected(self.d, is_it, inner, parts[n])
                    found = selected(self.d, is_it, inner, found)
            return tuple(parts) if inserts else found

        return visit(values[0], instruction.type, path)

    def _element(self, instruction: Instruction, values: list[Value]) -> Value:
        vectors = [x.type for x in instruction.operands if isinstance(x.type, Vector)]
        type = Vector(POINTER, vectors[0].count) if vectors else POINTER
        return lanewise(lambda _, lane: self._addresses.element(instruction, lane), type, values)
