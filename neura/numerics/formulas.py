"""Which formulas there are for each op."""

from collections.abc import Callable, Iterator
from functools import cache

from neura.isa.types import Constant, real
from neura.numerics import exponentials, roots, sigmoids, trigonometry
from neura.numerics.formats import FORMATS, power_of_two
from neura.numerics.precise import precision
from neura.numerics.terms import Term, argument, op

_Maker = Callable[[Term], Term]

_IN_OWN_WIDTH: dict[str, _Maker] = {
    "sqrt": roots.sqrt,
    "rsqrt": lambda x: op("fdiv", 1, roots.sqrt(x)),
    "exp": exponentials.exp,
    "log": exponentials.log,
    "tanh": sigmoids.tanh,
    "erf": sigmoids.erf,
    "sin": trigonometry.sine,
    "cos": trigonometry.cosine,
}

_THROUGH_F64: dict[str, _Maker] = {
    "sqrt": roots.sqrt_through_f64,
    "rsqrt": lambda x: op("fdiv", 1, roots.sqrt_through_f64(x)),
    "sin": trigonometry.sine_through_f64,
    "cos": trigonometry.cosine_through_f64,
}
"""Shorter formulas for an f32, which a 32-bit array cannot run."""

OPCODES = tuple(_IN_OWN_WIDTH)


def formulas(opcode: str, type: str) -> Iterator[Term]:
    """The op's result in terms of `argument(type)`, shortest first.

    It is exact if the operation table calls the op exact, and else within 2 ulp.
    """
    if type == "f32" and opcode in _THROUGH_F64:
        yield _made(_THROUGH_F64[opcode], type)
    if opcode in _IN_OWN_WIDTH and type in FORMATS:
        yield _made(_IN_OWN_WIDTH[opcode], type)


def by_reciprocal(divisor: Constant) -> Term | None:
    """`argument` over the divisor, within 2 ulp. None unless the reciprocal is a normal float."""
    if divisor.type not in FORMATS:
        return None
    value, least = real(divisor.type, divisor.word), power_of_two(1 - FORMATS[divisor.type].bias)
    return argument(divisor.type) * (1 / value) if least <= abs(value) <= 1 / least else None


@cache
def _made(maker: _Maker, type: str) -> Term:
    with precision():
        return maker(argument(type))
