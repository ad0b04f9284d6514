"""`scf.forall` on memrefs. It is read, and the front end makes an `scf.parallel` of it."""

from typing import Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, i64
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    lazy_traits_def,
    opt_prop_def,
    prop_def,
    region_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.traits import HasParent, IsTerminator
from xdsl.utils.exceptions import VerifyException

from neura.dialects.checks import expect_terminator, expect_types
from neura.dialects.linalg_structured import BUFFERIZE
from neura.dialects.syntax import parse_body, parse_figures

_STATIC = ("staticLowerBound", "staticUpperBound", "staticStep")


@irdl_op_definition
class InParallelOp(IRDLOperation):
    """Ends the body of an `scf.forall`. Only on tensors would its region hold anything."""

    name = "scf.forall.in_parallel"
    body = region_def()
    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(ForallOp)))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(regions=[parser.parse_region()], attributes=parser.parse_optional_attr_dict())

    def verify_(self) -> None:
        if any(block.ops for block in self.body.blocks):
            raise VerifyException("its region must be empty")


@irdl_op_definition
class ForallOp(IRDLOperation):
    """A band of loops whose iterations are independent. Each bound is static or an operand."""

    name = "scf.forall"
    dynamic_lower = var_operand_def(IndexType)
    dynamic_upper = var_operand_def(IndexType)
    dynamic_steps = var_operand_def(IndexType)
    outputs = var_operand_def()
    static_lower = prop_def(DenseArrayBase.constr(i64), prop_name=_STATIC[0])
    static_upper = prop_def(DenseArrayBase.constr(i64), prop_name=_STATIC[1])
    static_steps = prop_def(DenseArrayBase.constr(i64), prop_name=_STATIC[2])
    mapping = opt_prop_def(Attribute)
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def bounds(self) -> list[list[int | SSAValue]]:
        """The starts, the ends and the steps."""
        found: list[list[int | SSAValue]] = []
        for static, dynamic in (
            (self.static_lower.get_values(), self.dynamic_lower),
            (self.static_upper.get_values(), self.dynamic_upper),
            (self.static_steps.get_values(), self.dynamic_steps),
        ):
            if len(static) != len(self.body.block.args) or not static:
                raise VerifyException("it needs indices, and two bounds and a step for each")
            if static.count(DYNAMIC_INDEX) != len(dynamic):
                raise VerifyException("it needs one operand for each dynamic bound")
            given = iter(dynamic)
            found.append([next(given) if x == DYNAMIC_INDEX else x for x in static])
        return found

    def verify_(self) -> None:
        expect_types("the shared outputs", self.outputs.types, ())
        steps = self.bounds()[2]
        expect_types("the body's arguments", self.body.block.arg_types, [IndexType()] * len(steps))
        if any(isinstance(step, int) and step <= 0 for step in steps):
            raise VerifyException("each step must be positive")
        expect_terminator(self.body, InParallelOp)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def filled(value: int) -> tuple[DenseArrayBase, list[SSAValue]]:
            return DenseArrayBase.from_list(i64, [value] * len(indices)), []

        indices = parser.parse_comma_separated_list(
            Parser.Delimiter.PAREN,
            lambda: parser.parse_argument(expect_type=False).resolve(IndexType()),
        )
        if parser.parse_optional_keyword("in"):
            bounds = [filled(0), parse_figures(parser), filled(1)]
        else:
            parser.parse_punctuation("=")
            bounds = [parse_figures(parser)]
            for keyword in ("to", "step"):
                parser.parse_keyword(keyword)
                bounds.append(parse_figures(parser))
        start = parser.pos
        if parser.parse_optional_keyword("shared_outs"):
            parser.raise_error(f"'{cls.name}' on tensors is not supported\n{BUFFERIZE}", start)
        body = parse_body(parser, lambda: InParallelOp(regions=[Region(Block())]), indices)
        parser.parse_optional_attr_dict()
        return cls(
            operands=[*(dynamic for _, dynamic in bounds), []],
            properties=dict(zip(_STATIC, (static for static, _ in bounds))),
            regions=[body],
        )
