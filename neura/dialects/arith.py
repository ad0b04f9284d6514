"""What xDSL's arith dialect lacks of MLIR's."""

from collections.abc import Callable
from functools import partial

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i1, i64
from xdsl.ir import Attribute, Dialect, Operation, SSAValue
from xdsl.irdl import IRDLOperation, base, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.traits import NoMemoryEffect, Pure
from xdsl.utils.exceptions import VerifyException

from neura.dialects.syntax import Syntax, parse_conversion

# xDSL declares no effects for these two, which would keep `cse` and `dce` from them.
arith.ExtSIOp.traits.add_trait(Pure())
arith.RemUIOp.traits.add_trait(NoMemoryEffect())

RENAMED = {"arith.maxf": "arith.maximumf", "arith.minf": "arith.minimumf"}
"""MLIR 17's names, with those that the same operations have had since."""

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    """The remainder of a float division, with the sign of the dividend."""

    name = "arith.remf"
    traits = traits_def(Pure())


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    """Casts between `index` and an integer type, extending with zeros."""

    name = "arith.index_castui"
    input = operand_def(IntegerType | IndexType)
    result = result_def(base(IntegerType) | base(IndexType))
    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def __init__(self, input: SSAValue | Operation, target_type: Attribute) -> None:
        super().__init__(operands=[input], result_types=[target_type])

    def verify_(self) -> None:
        if isinstance(self.input.type, IndexType) == isinstance(self.result.type, IndexType):
            raise VerifyException("exactly one of the two types must be index")


def _parse_fastmath(parser: Parser) -> dict[str, Attribute]:
    if parser.parse_optional_keyword("fastmath") is None:
        return {}
    return {"fastmath": arith.FastMathFlagsAttr(arith.FastMathFlagsAttr.parse_parameter(parser))}


def _parse_comparison(kind: type[Operation], predicates: list[str], parser: Parser) -> Operation:
    start = parser.pos
    if (predicate := parser.parse_identifier_or_str_literal()) not in predicates:
        parser.raise_error(
            f"unknown predicate '{predicate}'\nuse one of {', '.join(predicates)}", start
        )
    parser.parse_punctuation(",")
    lhs = parser.parse_unresolved_operand()
    parser.parse_punctuation(",")
    rhs = parser.parse_unresolved_operand()
    flags = _parse_fastmath(parser)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    type = parser.parse_type()
    return kind.create(
        operands=[parser.resolve_operand(lhs, type), parser.resolve_operand(rhs, type)],
        result_types=[i1],
        properties={"predicate": IntegerAttr(predicates.index(predicate), i64), **flags},
        attributes=attributes,
    )


def _parse_float_cast(
    build: Callable[[SSAValue, Attribute], Operation], parser: Parser
) -> Operation:
    operand = parser.parse_unresolved_operand()
    mode = parser.parse_optional_keyword_in(ROUNDING_MODES)
    _parse_fastmath(parser)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    value = parser.resolve_operand(operand, parser.parse_type())
    parser.parse_keyword("to")
    op = build(value, parser.parse_type())
    op.attributes |= attributes
    if mode is not None:
        op.properties["roundingmode"] = IntegerAttr(ROUNDING_MODES.index(mode), 32)
    return op


def _parse_select(parser: Parser) -> Operation:
    names = parser.parse_comma_separated_list(
        Parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    condition: Attribute = i1
    type = parser.parse_type()
    if parser.parse_optional_punctuation(","):
        condition, type = type, parser.parse_type()
    operands = parser.resolve_operands(names, [condition, type, type], parser.pos)
    return arith.SelectOp.create(operands=operands, result_types=[type], attributes=attributes)


def _parse_trunci(parser: Parser) -> Operation:
    operand = parser.parse_unresolved_operand()
    if parser.parse_optional_keyword("overflow"):
        arith.IntegerOverflowAttr.parse_parameter(parser)
    attributes, source, result = parse_conversion(parser)
    operands = [parser.resolve_operand(operand, source)]
    return arith.TruncIOp.create(operands=operands, result_types=[result], attributes=attributes)


def _parse_maybe_exact(kind: type[Operation], parser: Parser) -> Operation:
    names = parser.parse_comma_separated_list(
        Parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    parser.parse_optional_keyword("exact")
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    type = parser.parse_type()
    operands = parser.resolve_operands(names, [type, type], parser.pos)
    return kind.create(operands=operands, result_types=[type], attributes=attributes)


SYNTAX = {
    **{
        kind.name: Syntax(partial(_parse_maybe_exact, kind))
        for kind in (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp)
    },
    "arith.select": Syntax(_parse_select),
    "arith.trunci": Syntax(_parse_trunci),
    "arith.cmpi": Syntax(
        partial(_parse_comparison, arith.CmpiOp, arith.CMPI_COMPARISON_OPERATIONS)
    ),
    "arith.cmpf": Syntax(
        partial(_parse_comparison, arith.CmpfOp, arith.CMPF_COMPARISON_OPERATIONS)
    ),
    "arith.extf": Syntax(partial(_parse_float_cast, arith.ExtFOp)),
    "arith.truncf": Syntax(partial(_parse_float_cast, arith.TruncFOp)),
}

Arith = Dialect(
    "arith",
    [*arith.Arith.operations, RemfOp, IndexCastUIOp],
    list(arith.Arith.attributes),
    [arith.ArithConstantMaterializationInterface()],
)
