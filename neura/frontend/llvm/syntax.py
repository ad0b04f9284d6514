"""A parser for single lines of LLVM IR.

llvmlite does not expose enough of a module to raise it. So LLVM parses and verifies what the user
gave, and this reads only what LLVM then prints, which has one spelling for everything.
"""

import re
import struct
from collections.abc import Callable, Iterator
from typing import TypeVar

from neura.frontend.llvm.ir import Instruction, Operand, Parameter, Vector
from neura.isa.layout import POINTER, VOID, Array, Layout, Number, struct_of
from neura.isa.types import WIDTH, to_word

T = TypeVar("T")

NAME = r'(?:"[^"]*"|[-\w.$]+)'
_TOKEN = re.compile(r'[%@!#c]?"[^"]*"|[%@!#]?[-+\w.$]+|\S')
_TYPE = re.compile(r"[%\[{<].*|i\d+|ptr|void|float|double|half|bfloat|\w*fp\d+|metadata|token")
_EXPRESSIONS = ("getelementptr", "ptrtoint", "inttoptr", "bitcast", "trunc", "add", "sub", "xor")
_WORDS: dict[str, int | None] = {
    **dict.fromkeys(("null", "false", "zeroinitializer"), 0),
    **dict.fromkeys(("undef", "poison", "none")),
    "true": 1,
}
_VALUE = re.compile(
    r'[-%@\[{<\d!].*|c".*|' + "|".join((*_WORDS, *_EXPRESSIONS, "splat", "blockaddress"))
)
_CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}
_FLOATS = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
_UNPARSED = ("landingpad", "resume", "fence", "atomicrmw", "cmpxchg", "va_arg", "callbr")
"""Opcodes whose operands no reader needs: they are never run, do nothing or are refused."""


class Line:
    """The tokens of one line. `named` gives the layout of a type such as `%struct.point`."""

    def __init__(self, text: str, named: Callable[[str], Layout]) -> None:
        self.tokens, self.at, self.named = [*_TOKEN.findall(text), ""], 0, named

    def peek(self) -> str:
        return str(self.tokens[self.at])

    def take(self) -> str:
        self.at += 1
        return str(self.tokens[self.at - 1])

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        if found:
            self.at += 1
        return found

    def _listed(self, opening: str, item: Callable[[], T]) -> Iterator[T]:
        """The items up to the bracket that closes `opening`, which has been taken."""
        while not self.accept(_CLOSING[opening]):
            yield item()
            self.accept(",")

    def _skip_brackets(self) -> None:
        depth = int(self.accept("("))
        while depth:
            depth += {"(": 1, ")": -1}.get(self.take(), 0)

    def words_before(self, start: re.Pattern[str]) -> frozenset[str]:
        """The flags and attributes up to the next token that `start` matches."""
        words = set()
        while self.peek() and not start.fullmatch(self.peek()):
            words.add(word := self.take())
            if word == "align":
                self.take()
            self._skip_brackets()
        return frozenset(words)

    def flags(self) -> frozenset[str]:
        return self.words_before(_TYPE)

    def type(self) -> Layout:
        token = self.take()
        if token == "{":
            return struct_of(self._listed("{", self.type))
        if token == "<" and self.accept("{"):
            packed = struct_of(self._listed("{", self.type), packed=True)
            self.take()
            return packed
        if token in _CLOSING:
            count, _, element, _ = int(self.take()), self.take(), self.type(), self.take()
            return (Vector if token == "<" else Array)(element, count)
        if self.accept("addrspace"):
            self._skip_brackets()
        return self.named(token) if token.startswith("%") else Number(_FLOATS.get(token, token))

    def operand(self) -> Operand:
        type = self.type()
        self.words_before(_VALUE)
        return self.value(type)

    def value(self, type: Layout) -> Operand:
        token = self.take()
        if token[0] in "%@":
            return Operand(type, token)
        if token in _WORDS:
            return Operand(type, _WORDS[token])
        if token.startswith('c"'):
            return Operand(type, unescaped(token[2:-1]))
        if token == "<" and self.accept("{"):
            packed = Operand(type, tuple(self._listed("{", self.operand)))
            self.take()
            return packed
        if token in _CLOSING:
            return Operand(type, tuple(self._listed(token, self.operand)))
        if token.startswith("!"):
            return Operand(type, None)
        if token[0].isalpha():
            return Operand(type, self._expression(token, type))
        return Operand(type, _bits(token, type))

    def _expression(self, opcode: str, type: Layout) -> Instruction | tuple[Operand, ...]:
        while (token := self.take()) != "(":
            if token == "inrange":
                self._skip_brackets()
        if opcode == "blockaddress":
            return Instruction(opcode, type, labels=list(self._listed("(", self.take))[1:])
        if opcode == "getelementptr":
            source = self.type()
            self.take()
            return Instruction(opcode, source, list(self._listed("(", self.operand)))
        operands = [self.operand()]
        if self.accept("to"):
            self.type()
        elif self.accept(","):
            operands.append(self.operand())
        self.take()
        if opcode == "splat" and isinstance(type, Vector):
            return tuple(operands * type.count)
        return Instruction(opcode, type, operands)

    def parameters(self) -> list[Parameter]:
        """Those of a `define`, which stands at the opening bracket."""

        def parameter() -> Parameter:
            if self.accept("..."):
                return Parameter("", VOID)
            type, pointed = self.type(), dict[str, Layout]()
            while not (word := self.take()).startswith("%"):
                if word in ("byval", "sret"):
                    _, pointed[word], _ = self.take(), self.type(), self.take()
                self._skip_brackets()
            return Parameter(word, type, **pointed)

        return [found for found in self._listed(self.take(), parameter) if found.name]

    def instruction(self) -> Instruction:
        result = None
        if self.peek().startswith("%"):
            result, _ = self.take(), self.take()
        opcode = self.take()
        if opcode in ("tail", "musttail", "notail"):
            opcode = self.take()
        made = Instruction(opcode, VOID, result=result)
        if opcode in ("br", "switch", "indirectbr"):
            self._targets(made)
        elif opcode not in ("unreachable", *_UNPARSED):
            made.flags = self.flags()
            self._operands(made)
        return made

    def _targets(self, made: Instruction) -> None:
        """A switch gets its subject and then its cases, and its default and then their targets."""
        while token := self.peek():
            if token in ",[]":
                self.take()
            elif self.accept("label"):
                made.labels.append(self.take())
            else:
                made.operands.append(self.operand())

    def _operands(self, made: Instruction) -> None:
        made.type = self.type()
        if made.opcode in ("call", "invoke"):
            self._call(made)
            return
        if made.opcode == "phi":
            while self.accept("["):
                made.operands.append(self.value(made.type))
                _, label, _, _ = self.take(), self.take(), self.take(), self.accept(",")
                made.labels.append(label)
            return
        if made.opcode not in ("alloca", "load", "getelementptr") and made.type != VOID:
            made.operands.append(self.value(made.type))
        if self.accept("to"):
            made.type = self.type()
        while self.accept(",") and self.peek() not in ("align", "addrspace"):
            if made.opcode in ("extractvalue", "insertvalue") and self.peek().isdigit():
                made.operands.append(self.value(Number("i32")))
            elif made.opcode in _TWO_OF_ONE_TYPE:
                made.operands.append(self.value(made.type))
            else:
                made.operands.append(self.operand())

    def _call(self, made: Instruction) -> None:
        self._skip_brackets()  # The parameters of a variadic callee.
        if self.accept("asm"):
            made.opcode = "asm"
            return
        made.operands = [self.value(POINTER), *self._listed(self.take(), self.operand)]
        if made.opcode == "invoke":
            # A throw stops the run, so only the normal destination is ever reached.
            made.opcode, made.labels = "call", [self.tokens[self.tokens.index("to", self.at) + 2]]


_TWO_OF_ONE_TYPE = frozenset(
    ("add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "shl", "lshr", "ashr", "and", "or", "xor")
) | {"fadd", "fsub", "fmul", "fdiv", "frem", "icmp", "fcmp"}


def unescaped(text: str) -> bytes:
    """The bytes of a string, in which LLVM writes a backslash and two hexadecimal digits."""
    return re.sub(
        rb"\\(\\|..)",
        lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]),
        text.encode(),
    )


def _bits(token: str, type: Layout) -> int | None:
    assert isinstance(type, Number)
    if type.type[0] == "i":
        return int(token) % (1 << int(type.type[1:]))
    if type.type not in WIDTH:
        return None
    if token.startswith(("0xH", "0xR", "f0x")):  # Its own bits.
        return int(token[3:], 16)
    if not token.startswith("0x"):
        return to_word(type.type, float(token))
    # A float is written as the double of the same value.
    word = int(token, 16)
    if type.type == "f64":
        return word
    return to_word(type.type, struct.unpack("<d", word.to_bytes(8, "little"))[0])
