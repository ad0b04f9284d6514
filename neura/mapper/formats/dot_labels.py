"""Finds the op of a DOT node in its attributes, its label or its name.

A label is free text, where the name of a value, a block or a port can look like an op. So an op is
certain only in a place where nothing else can stand, and any other find is marked as a guess.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from neura.mapper.formats.dot_syntax import DotNode
from neura.mapper.formats.op_names import C_FUNCTIONS, UNIT_OF

# The longest name wins, so `exp2_5` is an exp2, but `exp25` is the exp with the number 25.
_NAMES = "|".join(map(re.escape, sorted(UNIT_OF, key=lambda name: -len(name))))
_KNOWN = re.compile(rf"(?<![a-z])(?:{_NAMES})(?![a-z])(?!(?<=\d)\d)")
# Words that say nothing about an op: indices and dialects. An `f` may mean float.
_FILLER = re.compile(r"[a-eg-z]|node|op|opcode|id|arith|math|memref|affine|func|llvm|intr|neura")
_FLOAT_TYPE = re.compile(r"(?<![a-z])(?:float|double|fp|b?f(?:16|32|64))(?![a-z])|\.[sd]\b")
_FLOAT_OP = {"add": "fadd", "mul": "fmul", "div": "fdiv"}

_PORT = re.compile(r"(?<!\\)<[^<>|]*>")
_VALUE = r'[%@](?:[-\w.$#:]++|"[^"]*+")'
_RESULT = re.compile(rf'{_VALUE}\s*+=\s*+"?(?:(?:must|no)?tail\s+)?([a-z][\w.]*)')
_CALLEE = re.compile(r"(?<![%@\w.])(?:func\.|llvm\.)?(?:call|invoke)\s[^@]{0,200}@([\w.$]+)")
_OP_KEY = re.compile(r"\b(?:op|opcode)\s*+[=:]")
_ASSIGNED = re.compile(r"(?<![\w.])[\w.]++\s*+=(?!=)")
_SETTING = re.compile(r"(?<![\w.])[\w.]++=[^\s|]+")


@dataclass(frozen=True, slots=True)
class Op:
    """An op as a node names it. `guessed_from` is the text, if that leaves the op in doubt."""

    name: str
    known: bool = True
    guessed_from: str | None = None

    @property
    def unit(self) -> str | None:
        return UNIT_OF[self.name] if self.known else None


def op_of(node: DotNode) -> Op:
    """The op in the node's `op` or `opcode`, or else in its label, or else in its name."""
    if stated := stated_op(node):
        return _op_in(stated) or Op(stated, known=False)
    label = node.attributes.get("label", "").replace("\\N", "").strip()
    is_record = "record" in node.attributes.get("shape", "").lower() or "|" in label
    text = _PORT.sub(" ", label) if is_record else label
    if instruction := _instruction(text):
        return instruction
    labelled, named = _op_in(text), _op_in(node.name)
    if labelled and named and not named.guessed_from and named.unit:
        if labelled.unit == named.unit:
            return Op(labelled.name)
        return replace(labelled, guessed_from=label)
    return labelled or named or Op(label or node.name, known=False)


def stated_op(node: DotNode) -> str | None:
    return node.attributes.get("op") or node.attributes.get("opcode")


def _plain_text(label: str) -> str:
    """Lower case, without Graphviz's line breaks and entities, or addresses in hexadecimal."""
    return re.sub(r"\\[nlr]|&#?\w+;|0x[0-9a-f]+", " ", label.lower())


@lru_cache(maxsize=64)  # A default label is shared by many nodes.
def _instruction(label: str) -> Op | None:
    """The op of a call or of `%result = op ...`, as LLVM and MLIR print them."""
    text = _plain_text(label)
    opcodes = _RESULT.findall(text)
    if len(opcodes) > 1:
        return Op(label, known=False)
    if call := _CALLEE.search(text):
        return _function(call[1])
    if opcodes:
        return _op_among_words(opcodes[0]) or Op(opcodes[0], known=False)
    return None


def _function(callee: str) -> Op:
    """The op of an LLVM intrinsic or a function of C's library. A user's `add` is no add."""
    if callee.startswith("llvm."):
        name = callee.split(".")[1]
    else:
        name = next((n for n in (callee, callee.removesuffix("f")) if n in C_FUNCTIONS), "")
    if name not in UNIT_OF:
        return Op(f"call {callee}", known=False)
    return Op("ftrunc" if name == "trunc" else name)


@lru_cache(maxsize=64)
def _op_in(written: str) -> Op | None:
    """The op in text such as `add5`, `(3) fmul`, `y = max(a, b)` or `store %add BB=for.inc`."""
    if instruction := _instruction(written):
        return instruction
    text = _OP_KEY.sub(" ", _plain_text(written))
    without_values = re.sub(_VALUE, " ", text)
    if op := _op_among_words(_ASSIGNED.sub(" ", _SETTING.sub(" ", without_values))):
        return replace(op, guessed_from=written) if op.guessed_from else op
    op = _op_among_words(_ASSIGNED.sub(" ", text))
    return op and replace(op, guessed_from=written)


def _op_among_words(text: str) -> Op | None:
    """The first known op. It is certain if it leads, is a word of its own and has no rival."""
    found = list(_KNOWN.finditer(text))
    if not found:
        return None
    first = found[0]
    unit = UNIT_OF[first[0]]
    if unit in _FLOAT_OP and _FLOAT_TYPE.search(text):
        return Op(_FLOAT_OP[unit], guessed_from=text)
    rest_of_word = re.split(r"[^\w.]", text[first.end() :], maxsplit=1)[0]
    suffixes = _KNOWN.sub(" ", _FLOAT_TYPE.sub(" ", rest_of_word))
    neighbours = re.findall("[a-z]+", f"{text[: first.start()]} {suffixes}")
    certain = all(map(_FILLER.fullmatch, neighbours)) and all(UNIT_OF[m[0]] == unit for m in found)
    return Op(first[0], guessed_from=None if certain else text)
