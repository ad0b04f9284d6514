"""Affine operations that are read but not kept: the front end expands or drops them."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    MemRefType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from neura.dialects.affine_syntax import parse_subscripts
from neura.dialects.syntax import parse_cache_hints, parse_figures, parse_values


def inner_sizes(op: "DelinearizeIndexOp | LinearizeIndexOp") -> Sequence[int | SSAValue]:
    """The size of each coordinate but the outermost, whose size changes no value."""
    count = len(op.multi_index)
    static = op.static_basis.get_values()
    if not count or len(static) not in (count, count - 1):
        raise VerifyException(f"a basis of {len(static)} sizes does not fit {count} coordinates")
    if static.count(DYNAMIC_INDEX) != len(op.dynamic_basis):
        raise VerifyException("the basis needs one operand for each dynamic size")
    if any(size <= 0 and size != DYNAMIC_INDEX for size in static):
        raise VerifyException("the sizes of the basis must be positive")
    dynamic = iter(op.dynamic_basis)
    sizes = [next(dynamic) if size == DYNAMIC_INDEX else size for size in static]
    return sizes[len(sizes) - count + 1 :]


@irdl_op_definition
class DelinearizeIndexOp(IRDLOperation):
    """The coordinates of a row-major position in a space of the basis's sizes."""

    name = "affine.delinearize_index"
    linear_index = operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    multi_index = var_result_def(IndexType)

    def verify_(self) -> None:
        inner_sizes(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        index = parser.parse_operand(IndexType())
        parser.parse_keyword("into")
        static, dynamic = parse_figures(parser)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
        return cls(
            operands=[index, dynamic], properties={"static_basis": static}, result_types=[types]
        )


@irdl_op_definition
class LinearizeIndexOp(IRDLOperation):
    """The row-major position of coordinates in a space of the basis's sizes."""

    name = "affine.linearize_index"
    multi_index = var_operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    disjoint = opt_prop_def(Attribute)
    linear_index = result_def(IndexType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self) -> None:
        inner_sizes(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        disjoint = UnitAttr() if parser.parse_optional_keyword("disjoint") else None
        indices = parse_values(parser, IndexType(), Parser.Delimiter.SQUARE)
        parser.parse_keyword("by")
        static, dynamic = parse_figures(parser)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls(
            operands=[indices, dynamic],
            properties={"static_basis": static, "disjoint": disjoint},
            result_types=[parser.parse_type()],
        )


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    """A hint for a cache. It changes no value."""

    name = "affine.prefetch"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    map = opt_prop_def(Attribute)
    is_write = opt_prop_def(Attribute, prop_name="isWrite")
    locality = opt_prop_def(Attribute, prop_name="localityHint")
    is_data = opt_prop_def(Attribute, prop_name="isDataCache")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        memref = parser.parse_unresolved_operand()
        _, indices = parse_subscripts(parser)
        parse_cache_hints(parser)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls(operands=[parser.resolve_operand(memref, parser.parse_type()), indices])
