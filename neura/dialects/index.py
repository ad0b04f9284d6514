"""The index dialect. It is read, and the front end replaces each operation by that of arith."""

from typing import Self

from xdsl.dialects.builtin import I1, BoolAttr, IndexType, IntegerAttr, IntegerType, StringAttr, i1
from xdsl.ir import Attribute, Dialect
from xdsl.irdl import IRDLOperation, base, irdl_op_definition, operand_def, prop_def, result_def
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from neura.dialects.syntax import parse_values
from neura.isa.ops import INTEGER_PREDICATES

_OPCODES = {
    **{name: name for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{name: name for name in ("divu", "remu", "ceildivu", "maxu", "minu")},
    **{f"{name}s": name for name in ("div", "rem", "ceildiv", "floordiv", "max", "min")},
    "shrs": "ashr",
    "shru": "lshr",
}


class BinaryOp(IRDLOperation):
    """An operation on two indices, which means what `opcode` does in the operation table."""

    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)
    assembly_format = "$lhs `,` $rhs attr-dict"

    @property
    def opcode(self) -> str:
        return _OPCODES[self.name.removeprefix("index.")]


@irdl_op_definition
class CmpOp(IRDLOperation):
    """Compares two indices."""

    name = "index.cmp"
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    pred = prop_def(Attribute)
    result = result_def(I1)

    @property
    def predicate(self) -> str:
        """The generic form has it as `#index<cmp_predicate slt>`."""
        return str(self.pred).strip('">').rpartition(" ")[2]

    @property
    def opcode(self) -> str:
        return f"icmp_{self.predicate}"

    def verify_(self) -> None:
        if self.predicate not in INTEGER_PREDICATES:
            raise VerifyException(f"the predicate must be one of {', '.join(INTEGER_PREDICATES)}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {"pred": StringAttr(parser.parse_identifier())}
        operands = parse_values(parser, IndexType())
        parser.parse_optional_attr_dict()
        return cls.create(operands=operands, result_types=[i1], properties=properties)


class CastOp(IRDLOperation):
    """Casts between `index` and an integer type."""

    input = operand_def(IntegerType | IndexType)
    result = result_def(base(IntegerType) | base(IndexType))
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def verify_(self) -> None:
        if isinstance(self.input.type, IndexType) == isinstance(self.result.type, IndexType):
            raise VerifyException("exactly one of the two types must be index")


@irdl_op_definition
class CastSOp(CastOp):
    """A cast that extends the sign."""

    name = "index.casts"


@irdl_op_definition
class CastUOp(CastOp):
    """A cast that extends with zeros."""

    name = "index.castu"


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A constant index."""

    name = "index.constant"
    value = prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)
    assembly_format = "attr-dict $value"


@irdl_op_definition
class BoolConstantOp(IRDLOperation):
    """`true` or `false`."""

    name = "index.bool.constant"
    value = prop_def(BoolAttr)
    result = result_def(I1)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_optional_attr_dict()
        value = IntegerAttr.from_bool(parser.parse_boolean())
        return cls.create(result_types=[i1], properties={"value": value})


@irdl_op_definition
class SizeOfOp(IRDLOperation):
    """The bits of an index."""

    name = "index.sizeof"
    result = result_def(IndexType)
    assembly_format = "attr-dict"


def _binary(name: str) -> type[BinaryOp]:
    members = {"name": f"index.{name}"}
    return irdl_op_definition(type(f"{name.title()}Op", (BinaryOp,), members))


Index = Dialect(
    "index",
    [
        *(BoolConstantOp, CastSOp, CastUOp, CmpOp, ConstantOp, SizeOfOp),
        *map(_binary, _OPCODES),
    ],
)
