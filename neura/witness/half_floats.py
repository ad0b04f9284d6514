"""The conversions of half floats that LLVM's code calls, where the system's libraries lack them.

A half travels in the low bits of a register for floats, so here it passes for a `float`.
"""

import ctypes
from typing import Any

from neura.isa.types import real, to_word


def _narrowing(half: str, source: Any) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_float, source)(lambda x: real("f32", to_word(half, x)))


def _widen(passed: float) -> float:
    return real("f16", to_word("f32", passed) & 0xFFFF)


CONVERSIONS = {
    "__extendhfsf2": ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)(_widen),
    "__truncsfhf2": _narrowing("f16", ctypes.c_float),
    "__truncdfhf2": _narrowing("f16", ctypes.c_double),
    "__truncsfbf2": _narrowing("bf16", ctypes.c_float),
    "__truncdfbf2": _narrowing("bf16", ctypes.c_double),
}
