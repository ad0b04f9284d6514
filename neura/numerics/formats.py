"""The layout of the binary floating-point types."""

import math
from dataclasses import dataclass
from decimal import Decimal

from neura.isa.types import real, to_word


@dataclass(frozen=True)
class Format:
    """A float type. Its bits are a sign, a biased exponent, and `fraction_bits` more."""

    type: str
    width: int
    fraction_bits: int

    @property
    def exponent_bits(self) -> int:
        return self.width - 1 - self.fraction_bits

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def hidden_bit(self) -> int:
        """The lowest bit of the exponent, where the significand has its leading one."""
        return 1 << self.fraction_bits

    @property
    def sign_bit(self) -> int:
        return 1 << self.width - 1

    @property
    def shifter(self) -> float:
        """Adding this rounds a small float to an integer, which the sum has as its low bits."""
        return 1.5 * self.hidden_bit

    def bits(self, value: float) -> int:
        return to_word(self.type, value)

    def rounded(self, value: Decimal | float) -> float:
        return real(self.type, self.bits(float(value)))

    def split(self, value: Decimal, spare_bits: int = 0) -> tuple[float, float]:
        """Two floats whose sum is nearly `value`. The first ends in `spare_bits` zeros.

        So its product with an integer of that many bits is exact.
        """
        head = real(self.type, self.bits(float(value)) >> spare_bits << spare_bits)
        return head, self.rounded(value - Decimal(head))


FORMATS = {"f32": Format("f32", 32, 23), "f64": Format("f64", 64, 52)}


def power_of_two(exponent: int) -> float:
    return math.ldexp(1, exponent)
