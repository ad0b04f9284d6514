"""The affine operations that hold regions: `for`, `if`, `parallel`, and their `yield`."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineExpr, AffineMap, AffineSet, AffineSymExpr
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    lazy_traits_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from neura.dialects.affine_syntax import ValueExpressions, print_map, print_results, print_set
from neura.dialects.affine_values import check_inputs, parse_applied_map, parse_inputs, print_inputs
from neura.dialects.checks import expect_terminator, expect_types
from neura.dialects.reductions import KINDS, can_reduce, parse_kind
from neura.dialects.syntax import (
    parse_body,
    parse_iter_args,
    parse_result_types,
    print_attributes,
    print_body,
    print_types,
    print_values,
)

Bound = tuple[AffineMap, Sequence[SSAValue]]
"""A map and its operands."""

_SYMBOL = AffineMap(0, 1, (AffineSymExpr(0),))
_PAREN = Parser.Delimiter.PAREN


@irdl_op_definition
class YieldOp(IRDLOperation):
    """Ends a region, and hands its values to the next iteration or to the op's results."""

    name = "affine.yield"
    values = var_operand_def()
    traits = lazy_traits_def(lambda: (IsTerminator(), Pure(), HasParent(ForOp, IfOp, ParallelOp)))
    assembly_format = "attr-dict ($values^ `:` type($values))?"

    def __init__(self, *values: SSAValue) -> None:
        super().__init__(operands=[values])


def _check_yield(region: Region, types: Sequence[Attribute]) -> None:
    expect_types("the yielded values", expect_terminator(region, YieldOp).operand_types, types)


def _check_step(step: int) -> None:
    if not 0 < step < 2**63:
        raise VerifyException(f"the step must be a positive 64-bit integer, not {step}")


def _parse_bound(parser: Parser, keyword: str) -> Bound:
    start = parser.pos
    combined = parser.parse_optional_keyword(keyword)
    if (value := parser.parse_optional_integer(allow_boolean=False)) is not None:
        if not -(2**63) <= value < 2**63:
            parser.raise_error("the bound does not fit in 64 bits", start)
        return AffineMap.constant_map(value), ()
    if (operand := parser.parse_optional_operand(IndexType())) is not None:
        return _SYMBOL, (operand,)
    map, operands = parse_applied_map(parser)
    if len(map.results) > 1 and not combined:
        parser.raise_error(f"a bound with several results needs '{keyword}' before it", start)
    return map, operands


def _print_bound(
    printer: Printer, keyword: str, map: AffineMap, operands: Sequence[SSAValue]
) -> None:
    if not operands and len(map.results) == 1 and isinstance(map.results[0], AffineConstantExpr):
        printer.print_int(map.results[0].value)
    elif map == _SYMBOL:
        printer.print_ssa_value(operands[0])
    else:
        printer.print_string(f"{keyword} " if len(map.results) > 1 else "")
        print_map(printer, map)
        print_inputs(printer, map, operands)


@irdl_op_definition
class ForOp(IRDLOperation):
    """Counts from the greatest result of `lower_map` to below the least of `upper_map`.

    The body's arguments are the index and the carried values, which start as `inits`. The results
    are the carried values after the last iteration, or `inits` when there is none.
    """

    name = "affine.for"
    lower_operands = var_operand_def(IndexType)
    upper_operands = var_operand_def(IndexType)
    inits = var_operand_def()
    outputs = var_result_def()
    lower_map = prop_def(AffineMapAttr, prop_name="lowerBoundMap")
    upper_map = prop_def(AffineMapAttr, prop_name="upperBoundMap")
    step = prop_def(IntegerAttr)
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        lower_map: AffineMap,
        lower_operands: Sequence[SSAValue],
        upper_map: AffineMap,
        upper_operands: Sequence[SSAValue],
        step: int,
        inits: Sequence[SSAValue],
        body: Region,
    ) -> None:
        super().__init__(
            operands=[lower_operands, upper_operands, inits],
            result_types=[[init.type for init in inits]],
            properties={
                "lowerBoundMap": AffineMapAttr(lower_map),
                "step": IntegerAttr(step, IndexType()),
                "upperBoundMap": AffineMapAttr(upper_map),
            },
            regions=[body],
        )

    def verify_(self) -> None:
        check_inputs("the lower bound", self.lower_map.data, self.lower_operands)
        check_inputs("the upper bound", self.upper_map.data, self.upper_operands)
        if not (self.lower_map.data.results and self.upper_map.data.results):
            raise VerifyException("each bound's map must have a result")
        _check_step(self.step.value.data)
        carried = self.inits.types
        expect_types("the body's arguments", self.body.block.arg_types, (IndexType(), *carried))
        expect_types("the results", self.result_types, carried)
        _check_yield(self.body, carried)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        index = parser.parse_argument(expect_type=False).resolve(IndexType())
        parser.parse_optional_location()
        parser.parse_punctuation("=")
        lower = _parse_bound(parser, "max")
        parser.parse_keyword("to")
        upper = _parse_bound(parser, "min")
        step = parser.parse_integer(False) if parser.parse_optional_keyword("step") else 1
        carried, inits = parse_iter_args(parser)
        op = cls(*lower, *upper, step, inits, parse_body(parser, YieldOp, [index, *carried]))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        index, *carried = self.body.block.args
        with printer.delimited(" ", " = "):
            printer.print_ssa_value(index)
        _print_bound(printer, "max", self.lower_map.data, self.lower_operands)
        printer.print_string(" to ")
        _print_bound(printer, "min", self.upper_map.data, self.upper_operands)
        if (step := self.step.value.data) != 1:
            printer.print_string(f" step {step}")
        if carried:
            with printer.delimited(" iter_args(", ") -> "):
                printer.print_list(
                    zip(carried, self.inits),
                    lambda pair: printer.print_list(pair, printer.print_ssa_value, " = "),
                )
            print_types(printer, self.result_types)
        print_body(printer, self.body)
        print_attributes(printer, self.attributes)


@irdl_op_definition
class IfOp(IRDLOperation):
    """Runs `then_region` if `inputs` meet every constraint of the set, else `else_region`.

    Without results, `else_region` may have no block.
    """

    name = "affine.if"
    inputs = var_operand_def(IndexType)
    outputs = var_result_def()
    condition = prop_def(AffineSetAttr)
    then_region = region_def("single_block")
    else_region = region_def()
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        condition: AffineSet,
        inputs: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        then_region: Region,
        else_region: Region | None = None,
    ) -> None:
        super().__init__(
            operands=[inputs],
            result_types=[result_types],
            properties={"condition": AffineSetAttr(condition)},
            regions=[then_region, Region() if else_region is None else else_region],
        )

    def verify_(self) -> None:
        check_inputs("the set", self.condition.data, self.inputs)
        if self.results and not self.else_region.blocks:
            raise VerifyException("it has results, so it needs an 'else' region")
        for region in self.regions:
            if region.blocks:
                _check_yield(region, self.result_types)
                expect_types("a branch's arguments", region.block.arg_types, ())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        if not isinstance(condition := parser.parse_optional_attribute(), AffineSetAttr):
            parser.raise_error("expected an affine set", start)
        inputs = parse_inputs(parser, condition.data)
        types = parse_result_types(parser)
        then = parse_body(parser, YieldOp)
        otherwise = parse_body(parser, YieldOp) if parser.parse_optional_keyword("else") else None
        op = cls(condition.data, inputs, types, then, otherwise)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        print_set(printer, self.condition.data)
        print_inputs(printer, self.condition.data, self.inputs)
        if len(self.results) == 1:
            printer.print_string(" -> ")
            printer.print_attribute(self.result_types[0])
        elif self.results:
            printer.print_string(" -> ")
            print_types(printer, self.result_types)
        print_body(printer, self.then_region)
        if self.else_region.blocks:
            printer.print_string(" else")
            print_body(printer, self.else_region)
        print_attributes(printer, self.attributes)


def _parse_bound_groups(
    parser: Parser, keyword: str
) -> tuple[AffineMapAttr, Attribute, list[SSAValue]]:
    """`(0, max(%a, %b))`: one map of all the expressions, each group's size, and the operands."""
    reader = ValueExpressions(parser)

    def group() -> list[AffineExpr]:
        if parser.parse_optional_keyword(keyword):
            return parser.parse_comma_separated_list(_PAREN, reader.read)
        return [reader.read()]

    groups = parser.parse_comma_separated_list(_PAREN, group)
    map, operands = reader.finish([expr for exprs in groups for expr in exprs])
    sizes = [len(exprs) for exprs in groups]
    type = TensorType(i32, [len(sizes)])
    return AffineMapAttr(map), DenseIntOrFPElementsAttr.from_list(type, sizes), operands


def _print_bound_groups(printer: Printer, keyword: str, bounds: Sequence[Bound]) -> None:
    def group(bound: Bound) -> None:
        several = len(bound[0].results) > 1
        with printer.delimited(f"{keyword}(" if several else "", ")" if several else ""):
            print_results(printer, *bound)

    with printer.in_parens():
        printer.print_list(bounds, group)


def _split(
    map: AffineMap, groups: DenseIntOrFPElementsAttr[IntegerType], operands: Sequence[SSAValue]
) -> tuple[Bound, ...]:
    ends = list(accumulate(groups.get_values(), initial=0))
    return tuple(
        (AffineMap(map.num_dims, map.num_symbols, map.results[start:end]), operands)
        for start, end in pairwise(ends)
    )


@irdl_op_definition
class ParallelOp(IRDLOperation):
    """A band of loops whose iterations are independent.

    Each result combines what every iteration yields, by its reduction, starting from that
    reduction's identity.
    """

    name = "affine.parallel"
    inputs = var_operand_def(IndexType)
    outputs = var_result_def()
    lower_map = prop_def(AffineMapAttr, prop_name="lowerBoundsMap")
    lower_groups = prop_def(DenseIntOrFPElementsAttr[IntegerType], prop_name="lowerBoundsGroups")
    upper_map = prop_def(AffineMapAttr, prop_name="upperBoundsMap")
    upper_groups = prop_def(DenseIntOrFPElementsAttr[IntegerType], prop_name="upperBoundsGroups")
    step_list = prop_def(ArrayAttr[IntegerAttr], prop_name="steps")
    reduction_list = prop_def(ArrayAttr[IntegerAttr], prop_name="reductions")
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    @property
    def lower_bounds(self) -> tuple[Bound, ...]:
        """For each loop, a map whose greatest result is the first index."""
        map = self.lower_map.data
        return _split(map, self.lower_groups, self.inputs[: map.num_dims + map.num_symbols])

    @property
    def upper_bounds(self) -> tuple[Bound, ...]:
        """For each loop, a map whose least result is the bound that the index stays below."""
        skip = self.lower_map.data.num_dims + self.lower_map.data.num_symbols
        return _split(self.upper_map.data, self.upper_groups, self.inputs[skip:])

    @property
    def steps(self) -> tuple[int, ...]:
        return tuple(step.value.data for step in self.step_list)

    @property
    def reductions(self) -> tuple[str, ...]:
        return tuple(KINDS[kind.value.data] for kind in self.reduction_list)

    def verify_(self) -> None:
        loops = len(self.body.block.args)
        expect_types("the body's arguments", self.body.block.arg_types, [IndexType()] * loops)
        for map, groups in (
            (self.lower_map.data, self.lower_groups),
            (self.upper_map.data, self.upper_groups),
        ):
            sizes = groups.get_values()
            if len(sizes) != loops or min(sizes, default=1) < 1 or sum(sizes) != len(map.results):
                raise VerifyException(f"it needs two bounds for each of its {loops} indices")
        maps = self.lower_map.data, self.upper_map.data
        if (wanted := sum(m.num_dims + m.num_symbols for m in maps)) != len(self.inputs):
            raise VerifyException(f"the bounds take {wanted} operands, not {len(self.inputs)}")
        if len(self.steps) != loops:
            raise VerifyException(f"it needs a step for each of its {loops} indices")
        for step in self.steps:
            _check_step(step)
        if any(kind.value.data not in range(len(KINDS)) for kind in self.reduction_list):
            raise VerifyException(f"reductions are numbered from 0 to {len(KINDS) - 1}")
        if len(self.reductions) != len(self.results):
            raise VerifyException("it needs one reduction for each result")
        for kind, type in zip(self.reductions, self.result_types):
            if kind == "assign":
                raise VerifyException("'assign' has no defined result, as iterations have no order")
            if not can_reduce(kind, type):
                raise VerifyException(f"'{kind}' cannot reduce {type}")
        _check_yield(self.body, self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        indices = parser.parse_comma_separated_list(
            _PAREN, lambda: parser.parse_argument(expect_type=False).resolve(IndexType())
        )
        parser.parse_punctuation("=")
        lower_map, lower_groups, lower_operands = _parse_bound_groups(parser, "max")
        parser.parse_keyword("to")
        upper_map, upper_groups, upper_operands = _parse_bound_groups(parser, "min")
        steps = [1] * len(indices)
        if parser.parse_optional_keyword("step"):
            steps = parser.parse_comma_separated_list(_PAREN, parser.parse_integer)
        reductions = []
        if parser.parse_optional_keyword("reduce"):
            reductions = parser.parse_comma_separated_list(_PAREN, lambda: parse_kind(parser))
        return cls.create(
            operands=[*lower_operands, *upper_operands],
            result_types=parse_result_types(parser),
            regions=[parse_body(parser, YieldOp, indices)],
            attributes=parser.parse_optional_attr_dict(),
            properties={
                "lowerBoundsGroups": lower_groups,
                "lowerBoundsMap": lower_map,
                "reductions": ArrayAttr(reductions),
                "steps": ArrayAttr(IntegerAttr(step, i64) for step in steps),
                "upperBoundsGroups": upper_groups,
                "upperBoundsMap": upper_map,
            },
        )

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", " = "):
            print_values(printer, self.body.block.args)
        _print_bound_groups(printer, "max", self.lower_bounds)
        printer.print_string(" to ")
        _print_bound_groups(printer, "min", self.upper_bounds)
        if any(step != 1 for step in self.steps):
            printer.print_string(f" step ({', '.join(map(str, self.steps))})")
        if self.results:
            with printer.delimited(" reduce (", ") -> "):
                printer.print_list(self.reductions, printer.print_string_literal)
            print_types(printer, self.result_types)
        print_body(printer, self.body)
        print_attributes(printer, self.attributes)
