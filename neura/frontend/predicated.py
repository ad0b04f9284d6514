"""Re-forms a kernel that the C++ Neura has lowered to predicated dataflow.

There each value has a valid bit, a carried value is a `phi_start` on a `reserve` that a
`ctrl_mov` fills, and constants and kernel inputs are folded into attributes. A straight-line
counter kernel of that form is read as the counters, arith and memref operations it came from.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, NoReturn

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    StringAttr,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.mlir_lexer import MLIRTokenKind

from neura.dialects import neura
from neura.dialects.arith import IndexCastUIOp
from neura.dialects.counted import BOUND_KEYWORDS
from neura.dialects.elements import bit_width
from neura.frontend.refusals import BEFORE_DATAFLOW

if TYPE_CHECKING:
    from neura.frontend.operation_parser import OperationParser

_BINARY: dict[str, type[Operation]] = {
    "add": arith.AddiOp,
    "sub": arith.SubiOp,
    "mul": arith.MuliOp,
    "div": arith.DivSIOp,
    "rem": arith.RemSIOp,
    "and": arith.AndIOp,
    "or": arith.OrIOp,
    "shl": arith.ShLIOp,
    "fadd": arith.AddfOp,
    "fsub": arith.SubfOp,
    "fmul": arith.MulfOp,
    "fdiv": arith.DivfOp,
}
_FUSED = {"mul_add": ("mul", "add"), "fmul_fadd": ("fmul", "fadd"), "fadd_fadd": ("fadd", "fadd")}
_EXTREMES: dict[tuple[str, str], type[Operation]] = {
    ("fmax", "maxnum"): arith.MaxnumfOp,
    ("fmax", "maximum"): arith.MaximumfOp,
    ("fmin", "minnum"): arith.MinnumfOp,
    ("fmin", "minimum"): arith.MinimumfOp,
}
_NEXT_OP = re.compile(r"%[\w$.-]+\s*=|\w+\.\w")
_PUNCTUATION = ("->", "(", ")", "[", "]", "<", ">", ",", ":")
_KERNEL_ARGUMENT = re.compile(r"%(input|iter_arg_init)([0-9]{1,9})")


class _Control(Enum):
    """Values that only say when other values are valid."""

    RUNNING = auto()
    FINISHED = auto()


@dataclass
class _Carried:
    """A `reserve`: the carried value that starts from it, and the value that fills it."""

    position: int | None = None
    next: SSAValue | None = None


@dataclass(frozen=True)
class _Initial:
    """A carried value's first value, which is valid only in the first iteration."""

    position: int


@dataclass(frozen=True)
class _Final:
    """A value that is valid only once the counters have finished."""

    value: SSAValue


_Operand = SSAValue | _Control | _Carried | _Initial | _Final


@dataclass
class _Line:
    """One operation as written. Its type is that of its result, without the valid bit."""

    name: str
    operands: list[_Operand]
    attributes: dict[str, Attribute]
    type: Attribute | None = None


def parse_predicated_body(parser: "OperationParser", block: Block, carried: int) -> None:
    """Fill `block`, whose last `carried` arguments are carried values, from the text."""
    _Reader(parser, block, carried).read()


class _Reader:
    """A parser of one kernel's body in predicated form, which builds plain ops as it reads."""

    def __init__(self, parser: "OperationParser", block: Block, carried: int) -> None:
        self.parser = parser
        self.block = block
        self.inputs = block.args[: len(block.args) - carried]
        self.carried = block.args[len(self.inputs) :]
        self.values: dict[str, _Operand] = {}
        self.reserves: list[_Carried] = []
        self.returned: list[SSAValue] = []
        self.counters: list[SSAValue] = []
        self.start = parser.pos

    def refuse(self, why: str) -> NoReturn:
        self.parser.raise_error(
            f"this predicated kernel cannot be re-formed: {why}\n{BEFORE_DATAFLOW}", self.start
        )

    def read(self) -> None:
        while True:
            self.start = self.parser.pos
            result = self.parser.parse_optional_unresolved_operand()
            if result is not None:
                self.parser.parse_punctuation("=")
            line = self.line()
            if line.name == "yield":
                break
            value = self.translate(line)
            if result is not None and value is not None:
                self.values[result.operand_name] = value
        if not self.counters:
            self.refuse("it has no counter")
        following = {reserve.position: reserve.next for reserve in self.reserves}
        nexts = [value for i in range(len(self.carried)) if (value := following.get(i))]
        if len(nexts) != len(self.carried) or len(self.reserves) != len(nexts) or line.operands:
            self.refuse("its back edges are not one for each carried value")
        # A carried value, seen after the last iteration, is what that iteration passed on.
        last: dict[SSAValue, SSAValue] = dict(zip(self.carried, nexts))
        self.add(neura.YieldOp(nexts, [last[value] for value in self.returned]))

    # The text. Every operation is some operands, attributes and types, whatever its punctuation.

    def line(self) -> _Line:
        parser = self.parser
        name = parser.parse_identifier_or_str_literal()
        if not name.startswith("neura."):
            self.refuse(f"it holds '{name}'")
        line = _Line(name.removeprefix("neura."), [], {})
        text = parser.lexer.input.content
        while (kind := parser.next_kind) is not MLIRTokenKind.R_BRACE:
            if kind in (MLIRTokenKind.EOF, MLIRTokenKind.STRING_LIT) or _NEXT_OP.match(
                text, parser.pos
            ):
                break
            if (operand := parser.parse_optional_unresolved_operand()) is not None:
                known = self.values.get(operand.operand_name)
                line.operands.append(parser.lookup(operand) if known is None else known)
            elif kind is MLIRTokenKind.L_BRACE:
                line.attributes |= parser.parse_optional_attr_dict()
            elif kind is MLIRTokenKind.EXCLAMATION_IDENT:
                line.type = self.data_type()
            elif parser.parse_optional_location() is not None:
                break
            elif kind is MLIRTokenKind.BARE_IDENT:
                if not parser.parse_optional_keyword_in((*BOUND_KEYWORDS, "attributes")):
                    line.type = parser.parse_type()
            elif not any(map(parser.parse_optional_characters, _PUNCTUATION)):
                self.refuse(f"'{name}' is not written as expected")
        return line

    def data_type(self) -> Attribute:
        self.parser.parse_characters("!neura.data")
        with self.parser.in_angle_brackets():
            type = self.parser.parse_type()
            self.parser.parse_punctuation(",")
            self.parser.parse_type()
        return type

    # The meaning.

    def add(self, op: Operation) -> Operation:
        op.location = self.parser.place(self.start)
        self.block.add_op(op)
        return op

    def build(
        self, kind: type[Operation], operands: list[SSAValue], type: Attribute | None
    ) -> SSAValue:
        if type is None:
            self.refuse("an operation has no type")
        return self.add(kind.create(operands=operands, result_types=[type])).results[0]

    def translate(self, line: _Line) -> _Operand | None:
        match line.name, line.operands:
            case "data_mov", [value]:
                return value
            case "reserve", []:
                self.reserves.append(_Carried())
                return self.reserves[-1]
            case "grant_once", [] | [_Initial()]:
                first = line.operands[0] if line.operands else self.folded(line, "constant_value")
                if isinstance(first, _Initial):
                    return first
            case "constant", []:
                return self.folded(line, "value")
            case "grant_always", []:
                return self.folded(line, "constant_value")
            case "grant_always", [SSAValue() as value]:
                return value
            case "phi_start", [_Initial(position), _Carried(position=None) as reserve]:
                reserve.position = position
                return self.carried[position]
            case "ctrl_mov", [SSAValue() as value, _Carried(next=None) as reserve]:
                reserve.next = value
                return None
            case "extract_predicate", [value] if self.counters and value is self.counters[0]:
                return _Control.RUNNING
            case "not", [_Control.RUNNING]:
                return _Control.FINISHED
            case "grant_predicate", [SSAValue() as value, _Control.RUNNING]:
                return value
            case "grant_predicate", [SSAValue() as value, _Control.FINISHED]:
                return _Final(value)
            case "grant_predicate", [_Control.FINISHED, _Control.FINISHED]:
                return _Control.FINISHED
            case "return_value", [*finals]:
                for final in finals:
                    if not isinstance(final, _Final) or final.value not in self.carried:
                        self.refuse("it returns something other than a carried value's last value")
                    self.returned.append(final.value)
                return None
            case "return_void", [] | [_Control.FINISHED]:
                return None
        return self.compute(line)

    def folded(self, line: _Line, key: str, type: Attribute | None = None) -> SSAValue | _Initial:
        """The constant or the kernel argument that an attribute stands for."""
        value, type = line.attributes.get(key), type or line.type
        if isinstance(value, StringAttr) and (match := _KERNEL_ARGUMENT.fullmatch(value.data)):
            position = int(match[2])
            if match[1] == "input" and position < len(self.inputs):
                return self.inputs[position]
            if match[1] != "input" and position < len(self.carried):
                return _Initial(position)
        elif isinstance(value, IntegerAttr) and isinstance(type, IntegerType | IndexType):
            value = IntegerAttr(value.value.data, type, truncate_bits=True)
            return self.add(arith.ConstantOp(value)).results[0]
        elif isinstance(value, FloatAttr):
            return self.add(arith.ConstantOp(value)).results[0]
        self.refuse(f"'{key}' is neither a constant nor an argument of the kernel")

    def plain_operands(self, line: _Line) -> list[SSAValue]:
        """The operands, with the folded ones back in their places."""
        operands = list(line.operands)
        for position, key in enumerate(("lhs_value", "rhs_value")):
            if (folded := line.attributes.get(key)) is not None:
                # A folded integer has its own type, but may stand beside an index.
                type = folded.type if isinstance(folded, IntegerAttr) else None
                if line.name != "store_indexed" and isinstance(
                    other := next(iter(line.operands), None), SSAValue
                ):
                    type = other.type
                operands.insert(position, self.folded(line, key, type))
        plain = [operand for operand in operands if isinstance(operand, SSAValue)]
        if len(plain) != len(operands):
            self.refuse(f"'neura.{line.name}' uses a value that is valid in only some iterations")
        return plain

    def compute(self, line: _Line) -> SSAValue | None:
        name, type, operands = line.name, line.type, self.plain_operands(line)
        mode = line.attributes.get("cmpType") or line.attributes.get("nan_semantic")
        word = (
            mode.data
            if isinstance(mode, StringAttr)
            else ("minnum" if name == "fmin" else "maxnum")
        )
        match name, operands:
            case "counter", _:
                counter = neura.CounterOp.create(
                    operands=operands, attributes=line.attributes, result_types=[IndexType()]
                )
                self.counters.append(self.add(counter).results[0])
                return self.counters[-1]
            case "load_indexed", [base, *_] if isinstance(base.type, MemRefType):
                return self.build(memref.LoadOp, operands, type)
            case "store_indexed", [_, base, *_] if isinstance(base.type, MemRefType):
                self.add(memref.StoreOp.create(operands=operands))
                return None
            case _, [_, _] if name in _BINARY:
                return self.build(_BINARY[name], operands, type)
            case _, [a, b, c] if name in _FUSED:
                first, second = (_BINARY[part] for part in _FUSED[name])
                return self.build(second, [self.build(first, [a, b], type), c], type)
            case _, [_, _] if (name, word) in _EXTREMES:
                return self.build(_EXTREMES[name, word], operands, type)
            case "icmp", [a, b] if word in arith.CMPI_COMPARISON_OPERATIONS:
                return self.add(arith.CmpiOp(a, b, word)).results[0]
            case "fcmp", [a, b] if word in arith.CMPF_COMPARISON_OPERATIONS:
                return self.add(arith.CmpfOp(a, b, word)).results[0]
            case "sel", [_, _, _]:
                return self.build(arith.SelectOp, operands, type)
            case "fneg", [_]:
                return self.build(arith.NegfOp, operands, type)
            case "not", [a] if a.type == IntegerType(1):
                true = self.add(arith.ConstantOp(IntegerAttr.from_bool(True)))
                return self.build(arith.XOrIOp, [a, true.results[0]], type)
            case "sext" | "zext" | "cast", [a] if type is not None:
                kind = self.cast(line, a.type, type)
                return a if a.type == type else self.build(kind, operands, type)
        self.refuse(f"'neura.{name}' is not part of a straight-line counter kernel")

    def cast(self, line: _Line, source: Attribute, result: Attribute) -> type[Operation]:
        how = line.attributes.get("cast_type")
        word = how.data if isinstance(how, StringAttr) else line.name
        unsigned = word in ("zext", "extui", "uitofp", "fptoui", "index_castui")
        narrows = bit_width(result) < bit_width(source)
        if isinstance(source, IndexType) or isinstance(result, IndexType):
            return IndexCastUIOp if unsigned else arith.IndexCastOp
        if isinstance(source, AnyFloat) and isinstance(result, AnyFloat):
            return arith.TruncFOp if narrows else arith.ExtFOp
        if word in ("sitofp", "uitofp"):
            return arith.UIToFPOp if unsigned else arith.SIToFPOp
        if word in ("fptosi", "fptoui"):
            return arith.FPToUIOp if unsigned else arith.FPToSIOp
        if isinstance(source, IntegerType) and isinstance(result, IntegerType):
            if narrows or source == result:
                return arith.TruncIOp
            if word in ("sext", "extsi", "zext", "extui"):
                return arith.ExtUIOp if unsigned else arith.ExtSIOp
        self.refuse(f"the cast '{word}' from {source} to {result} is not known")
