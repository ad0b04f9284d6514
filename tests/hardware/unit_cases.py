"""Operands that are hard for a function unit's circuit."""

import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from neura.isa.half_floats import steps_of
from neura.isa.ops import OPS, Op
from neura.isa.types import FRACTION_BITS, WIDTH, is_float, real, to_word

_INTEGER_WIDTHS = (1, 2, 7, 8, 16, 25, 31, 32, 33, 54, 63, 64)
_KEEP_BITS = ("sel", "bitcast", "fneg", "fabs", "copysign")


@dataclass(frozen=True, slots=True)
class Case:
    op: str
    types: tuple[str, ...]
    result: str
    words: tuple[int, ...]

    def allows(self, word: int) -> bool:
        """Whether the operation table allows this result."""
        try:
            expected = OPS[self.op].evaluate(self.types, self.result, self.words)
        except ZeroDivisionError:
            return True
        if word == expected:
            return True
        if not is_float(self.result) or self.op in _KEEP_BITS or word >> WIDTH[self.result]:
            return False
        return math.isnan(real(self.result, word)) and math.isnan(real(self.result, expected))

    def __str__(self) -> str:
        operands = ", ".join(f"{type} {word:#x}" for type, word in zip(self.types, self.words))
        return f"{self.op}({operands}) -> {self.result}"


class _SignBitCase(Case):
    """fneg, fabs or copysign. The table computes them on doubles, which quiets an f32 NaN."""

    def allows(self, word: int) -> bool:
        sign = 1 << WIDTH[self.result] - 1
        ones = [to_word(self.result, -1 if operand & sign else 1) for operand in self.words]
        expected = OPS[self.op].evaluate(self.types, self.result, ones)
        return word == expected & sign | self.words[0] & ~sign


def ops_of(unit: str) -> list[Op]:
    return [op for op in OPS.values() if op.unit == unit]


def signatures(op: Op, width: int) -> list[tuple[tuple[str, ...], str]]:
    """The types of operands and result to try on an array of that width."""
    types = [f"i{bits}" for bits in _INTEGER_WIDTHS] + list(FRACTION_BITS)
    types = [type for type in types if WIDTH[type] <= width]
    found = [
        (tuple("i1" if letter == "b" else type for letter in op.shape[:-2]), result)
        for type, result in itertools.product(types, types)
    ]
    return [x for x in dict.fromkeys(found) if op.accepts(*x) and not steps_of(op.name, *x)]


@cache
def edges(type: str) -> tuple[int, ...]:
    bits = WIDTH[type]
    top = 1 << bits - 1
    if not is_float(type):
        values = [0, 1, 2, 3, -1, -2, top, top - 1, top + 1, bits - 1, bits, 32, 64]
        values += [2**24 + 1, 2**24 + 3, 2**53 + 1, 2**62 + 2**38 + 1]  # ties, and just past one
        return tuple(dict.fromkeys(to_word(type, value) for value in values))
    normal, infinity, one = 1 << FRACTION_BITS[type], to_word(type, math.inf), to_word(type, 1)
    words = [0, 1, 3, normal - 1, normal, normal + 1, one - 1, one, one + 1, infinity - 1]
    words += [infinity, infinity + 1, infinity + normal // 2]
    words += [to_word(type, value) for value in (0.5, 1.5, 2.5, 0.5 / normal, normal - 0.5)]
    return (*words, *(word | top for word in words))


def _limits(type: str, result: str) -> list[int]:
    """The floats around those at which a cast saturates, overflows or underflows."""
    if is_float(result):
        values = [2.0**-150, 1.5 * 2.0**-149, 2.0**-126 - 2.0**-150, 2.0**128 - 2.0**103]
        values += [2.0**-25, 1.5 * 2.0**-24, 2.0**-14 - 2.0**-25, 65520, 2.0**128 - 2.0**119]
    else:
        values = [2.0 ** (WIDTH[result] - less) - one for less in (0, 1) for one in (0, 1)]
    words = [to_word(type, sign * value) for value in values for sign in (1, -1)]
    return [(word + step) % (1 << WIDTH[type]) for word in words for step in (-1, 0, 1)]


def _bits(rng: random.Random, count: int) -> int:
    """Random bits, often with the long runs that make carries and ties."""
    if rng.random() < 0.4:
        return rng.getrandbits(count)
    word = 0
    for _ in range(rng.randrange(5)):
        word ^= (1 << rng.randint(0, count)) - 1
    return word ^ rng.getrandbits(count) >> rng.randint(0, count) if rng.random() < 0.3 else word


def _word(rng: random.Random, type: str) -> int:
    if rng.random() < 0.08:
        return rng.choice(edges(type))
    bits = WIDTH[type]
    if not is_float(type):
        return rng.randint(0, bits) if rng.random() < 0.2 else _bits(rng, bits)
    fraction = FRACTION_BITS[type]
    most = (1 << bits - fraction - 1) - 1
    bias = most // 2
    centre = rng.choice(
        (0, bias - 20, bias // 2, bias - 130, bias, bias, bias + 30, most, _bits(rng, 11))
    )
    exponent = min(max(centre % (most + 1) + int(rng.gauss(0, fraction / 2)), 0), most - 1)
    return rng.getrandbits(1) << bits - 1 | exponent << fraction | _bits(rng, fraction)


def _near(rng: random.Random, type: str, word: int) -> int:
    """A word that nearly equals, or nearly cancels, this one."""
    bits = WIDTH[type]
    return word ^ rng.getrandbits(1) << bits - 1 ^ _bits(rng, rng.randint(0, max(bits - 4, 1)))


def _case(op: Op, types: tuple[str, ...], result: str, words: tuple[int, ...]) -> Case:
    kind = _SignBitCase if op.name in ("fneg", "fabs", "copysign") else Case
    return kind(op.name, types, result, words)


def edge_cases(op: Op, width: int) -> Iterator[Case]:
    """Every pair of edge values; a third operand takes them in turn."""
    for types, result in signatures(op, width):
        first = list(edges(types[0]))
        if op.unit == "type_conv" and is_float(types[0]):
            first += _limits(types[0], result)
        last = edges(types[-1])
        for number, words in enumerate(itertools.product(first, *map(edges, types[1:2]))):
            third = last[(number + number // len(last)) % len(last)]
            yield _case(op, types, result, (*words, third)[: op.arity])


def random_cases(op: Op, width: int, count: int, rng: random.Random) -> Iterator[Case]:
    choices = signatures(op, width)
    for types, result in rng.choices(choices, k=count) if choices else ():
        words = [_word(rng, type) for type in types]
        if op.arity > 1 and types[0] == types[1] and rng.random() < 0.25:
            words[1] = _near(rng, types[0], words[0])
        if op.shape == "fff>f" and rng.random() < 0.5:
            words[2] = _near(rng, result, op.evaluate(types, result, [*words[:2], 0]))
        yield _case(op, types, result, tuple(words))
