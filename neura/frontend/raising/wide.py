"""Integers of more than 64 bits, as tuples of words with the lowest first.

Clang uses them for `__int128` and for long runs of bit-fields. The bits past the width are 0.
"""

from collections.abc import Sequence

from neura.frontend.llvm.ir import Instruction
from neura.frontend.raising.choices import selected
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import Form, Ref
from neura.frontend.raising.integers import compared, resized
from neura.frontend.raising.memory import Memory
from neura.frontend.raising.pointers import shifted
from neura.frontend.raising.values import Value, number, pointer
from neura.isa.layout import Layout, Number
from neura.isa.ops import INTEGER_PREDICATES
from neura.isa.types import FALSE, TRUE, Constant

_ZERO = Constant("i64", 0)
_CASTS = ("trunc", "zext", "sext")
_OPCODES = ("load", "store", "select", "icmp", "and", "or", "xor", "add", "sub", "mul", *_CASTS)
_SIGNED = ("sext", "ashr", "slt", "sle", "sgt", "sge")
_SHIFTS = ("shl", "lshr", "ashr")


def _width(type: Layout) -> int:
    """0 unless it is an integer."""
    return int(type.type[1:]) if isinstance(type, Number) and type.type[0] == "i" else 0


def is_wide(type: Layout) -> bool:
    return 64 < _width(type) <= 1024


def constant(type: Layout, word: int) -> tuple[Ref, ...]:
    return tuple(Constant.of("i64", word >> at) for at in range(0, _width(type), 64))


def handles(instruction: Instruction, values: list[Value]) -> bool:
    """Division, conversion to floats and shifts by a variable are left out."""
    if not any(map(is_wide, (instruction.type, *(x.type for x in instruction.operands)))):
        return False
    if instruction.opcode in _SHIFTS:
        return isinstance(count := values[1], tuple) and isinstance(count[0], Constant)
    return instruction.opcode in _OPCODES


def evaluate(memory: Memory, instruction: Instruction, values: list[Value]) -> Value:
    d, opcode, width = memory.d, instruction.opcode, _width(instruction.type)
    pieces = [(Form(at // 8), Number(f"i{min(width - at, 64)}")) for at in range(0, width, 64)]
    if opcode == "load":
        loaded = (memory.load(shifted(pointer(values[0]), at), type) for at, type in pieces)
        return tuple(resized(d, number(word, "i64"), "i64") for word in loaded)
    if opcode == "select":
        return selected(d, number(values[0], "i1"), values[1], values[2])
    is_signed = not instruction.flags.union([opcode]).isdisjoint(_SIGNED)
    left = _Words(d, values[0], instruction.operands[0].type, is_signed)
    if opcode == "store":
        for word, (at, type) in zip(left.words, pieces):
            memory.store(shifted(pointer(values[1]), at), resized(d, word, type.type), type)
        return None
    if opcode in _CASTS:
        return _cut(d, [left.at(bit) for bit in range(0, width, 64)], width)
    right = _Words(d, values[1], instruction.type, is_signed).words
    if opcode == "icmp":
        (predicate,) = instruction.flags.intersection(INTEGER_PREDICATES)
        return _compared(d, predicate, left.words, right)
    if opcode in _SHIFTS:
        assert isinstance(right[0], Constant)
        down = -right[0].word if opcode == "shl" else right[0].word
        return _cut(d, [left.at(bit + down) for bit in range(0, width, 64)], width)
    if opcode == "sub":
        words = _sum(
            d, left.words, [d.op("xor", "i64", x, Constant.of("i64", -1)) for x in right], TRUE
        )
    elif opcode in ("add", "mul"):
        words = (_sum if opcode == "add" else _product)(d, left.words, right)
    else:
        words = [d.op(opcode, "i64", *pair) for pair in zip(left.words, right)]
    return _cut(d, words, width)


class _Words:
    """An integer of any width, extended without end in both directions."""

    def __init__(self, d: Drafter, value: Value, type: Layout, is_signed: bool) -> None:
        self.d, width = d, _width(type)
        given = value if isinstance(value, tuple) else (value,) * -(-width // 64)
        self.words = [number(word, "i64") for word in given]
        top = resized(d, self.words[-1], f"i{(width - 1) % 64 + 1}")
        self.words[-1] = resized(d, top, "i64", is_signed)
        self._above = (
            d.op("ashr", "i64", self.words[-1], Constant("i64", 63)) if is_signed else _ZERO
        )

    def at(self, bit: int) -> Ref:
        """The 64 bits from there up."""
        n, past = divmod(bit, 64)
        low, high = (_ZERO if k < 0 else (*self.words[k:], self._above)[0] for k in (n, n + 1))
        if not past:
            return low
        low = self.d.op("lshr", "i64", low, Constant("i64", past))
        return self.d.op(
            "or", "i64", low, self.d.op("shl", "i64", high, Constant("i64", 64 - past))
        )


def _cut(d: Drafter, words: list[Ref], width: int) -> Value:
    if width <= 64:
        return resized(d, words[0], f"i{width}")
    mask = Constant("i64", (2 << (width - 1) % 64) - 1)
    return (*words[:-1], d.op("and", "i64", words[-1], mask))


def _compared(d: Drafter, predicate: str, left: Sequence[Ref], right: Sequence[Ref]) -> Ref:
    """The highest words that differ decide. Only the top one has a sign."""
    found: Ref = TRUE if predicate in ("eq", "sle", "sge", "ule", "uge") else FALSE
    for n, pair in enumerate(zip(left, right), 1):
        own = predicate if n == len(left) else predicate.replace("s", "u")
        found = d.select(compared(d, "eq", *pair), found, compared(d, own, *pair))
    return found


def _sum(d: Drafter, left: Sequence[Ref], right: Sequence[Ref], carry: Ref = FALSE) -> list[Ref]:
    words = []
    for first, second in zip(left, right):
        plain = d.op("add", "i64", first, second)
        words.append(total := d.op("add", "i64", plain, resized(d, carry, "i64")))
        carry = d.either(compared(d, "ult", plain, first), compared(d, "ult", total, plain))
    return words


def _product(d: Drafter, left: Sequence[Ref], right: Sequence[Ref]) -> list[Ref]:
    """Long multiplication by halves of words, whose products fit in one."""
    half, mask = Constant("i64", 32), Constant("i64", (1 << 32) - 1)

    def halves(words: Sequence[Ref]) -> list[Ref]:
        return [
            x for y in words for x in (d.op("and", "i64", y, mask), d.op("lshr", "i64", y, half))
        ]

    digits: list[Ref] = [_ZERO for _ in range(2 * len(left))]
    for n, first in enumerate(halves(left)):
        carry: Ref = _ZERO
        for k, second in enumerate(halves(right)[: len(digits) - n], n):
            total = d.op("add", "i64", d.op("mul", "i64", first, second), digits[k])
            digits[k], carry = halves([d.op("add", "i64", total, carry)])
    pairs = zip(digits[::2], digits[1::2])
    return [d.op("or", "i64", low, d.op("shl", "i64", high, half)) for low, high in pairs]
