"""Ops of any width as ops on 32-bit words.

A narrower integer lies in a word with zeros above it. `i1` and `f32` keep their types, since a
machine may hold them in ways of its own.
"""

from collections.abc import Container, Sequence

from xdsl.ir import Operation

from neura.arch.model import Architecture
from neura.dataflow.builder import GraphBuilder
from neura.dataflow.graph import GraphValue, scalar
from neura.isa.ops import OPS
from neura.isa.types import HALF_FLOATS, WIDTH, WORD, byte_size, is_float
from neura.targets import floats

_COPIES = ("mov", "bitcast")
_ON_PREDICATES = ("and", "or", "xor")
_KEEP_ZEROS = ("and", "or", "xor", "lshr", "divu", "remu", "minu", "maxu", "zext")
"""The ops that set no bit above the width of their result."""


def word_type(type: str) -> str:
    return type if type in ("i1", "f32") else WORD


class WordBuilder(GraphBuilder):
    """A builder that makes only a machine's `opcodes`, on words."""

    def __init__(self, arch: Architecture, origin: Operation, opcodes: Container[str]) -> None:
        super().__init__(arch, origin)
        self._opcodes = opcodes

    def has(self, opcode: str) -> bool:
        return opcode in self._opcodes or opcode in _COPIES or opcode not in OPS

    def widened(self, immediate: GraphValue) -> GraphValue:
        """A scalar of the host as a word."""
        type = scalar(immediate)
        if type == word_type(type):
            return immediate
        bits = self("bitcast", immediate, type="i16") if type in HALF_FLOATS else immediate
        return self("zext", bits, type=WORD)

    def compute(
        self, opcode: str, operands: Sequence[GraphValue], types: Sequence[str], result: str
    ) -> GraphValue:
        """An op whose operands stand for values of these `types`."""
        if opcode in _COPIES and scalar(operands[0]) == word_type(result):
            return operands[0]
        if opcode == "sel" or (opcode in _ON_PREDICATES and result == "i1"):
            return self(opcode, *operands)
        if HALF_FLOATS.intersection([*types, result]):
            raise self.missing(opcode)
        if predicate := OPS[opcode].float_predicate:
            return floats.compare(self, predicate, *operands)
        if opcode in floats.EXTREMES:
            return floats.extreme(self, opcode, *operands)
        letters = OPS[opcode].shape.lower()
        words = [
            self._signed(value, type) if letter == "s" else self._unsigned(value)
            for letter, value, type in zip(letters, operands, types)
        ]
        if OPS[opcode].compares:
            return self(opcode, *words)
        if opcode in ("sext", "zext", "trunc"):
            word = words[0]
        else:
            word = self(opcode, *words, type=result if is_float(result) else WORD)
        return word if opcode in _KEEP_ZEROS and result != "i1" else self.cut(word, result)

    def cut(self, word: GraphValue, type: str) -> GraphValue:
        """The value of the type that the word's low bits stand for."""
        if WIDTH[type] == WIDTH[WORD]:
            return word
        low = self("and", word, (1 << WIDTH[type]) - 1)
        return self("icmp_ne", low, 0) if type == "i1" else low

    def in_memory(self, value: GraphValue, type: str) -> GraphValue:
        """An integer fills the rest of its bytes with its sign, but an `i1` does not."""
        if 1 < WIDTH[type] < (bits := 8 * byte_size(type)):
            return self.cut(self._signed(value, type), f"i{bits}")
        return self._unsigned(value)

    def _unsigned(self, value: GraphValue) -> GraphValue:
        return self("sel", value, 1, 0, type=WORD) if scalar(value) == "i1" else value

    def _signed(self, value: GraphValue, type: str) -> GraphValue:
        if type == "i1":
            return self("sel", value, -1, 0, type=WORD)
        if WIDTH[type] == WIDTH[WORD]:
            return value
        sign = 1 << WIDTH[type] - 1
        return self("sub", self("xor", value, sign), sign)
