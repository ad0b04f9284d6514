"""The neura dialect: kernels, their counters, and the dataflow operations."""

from collections.abc import Mapping, Sequence
from typing import Self

from xdsl.dialects.builtin import IndexType, IntegerAttr, i64
from xdsl.ir import Attribute, Dialect, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsolatedFromAbove, IsTerminator
from xdsl.utils.exceptions import VerifyException

from neura.dialects import system
from neura.dialects.checks import expect_terminator, expect_types
from neura.dialects.counted import CountedYield, Counter
from neura.dialects.dataflow import OPS
from neura.dialects.mapped import MappableOp, integer_attribute
from neura.dialects.syntax import (
    parse_body,
    parse_clause,
    parse_keyword_attributes,
    print_attributes,
    print_clause,
    print_trailing_types,
)


@irdl_op_definition
class KernelOp(IRDLOperation):
    """One launch on the array. The body sees only its arguments: the inputs and carried values.

    The body runs once for each point of its counters, outermost first, or just once if it has
    none. A kernel declares no effects, so `cse` and `dce` leave it alone.
    """

    name = "neura.kernel"
    inputs = var_operand_def()
    iter_args_init = var_operand_def()
    outputs = var_result_def()
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(IsolatedFromAbove())

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        iter_args_init: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        body: Region,
        attributes: Mapping[str, Attribute] | None = None,
    ) -> None:
        super().__init__(
            operands=[inputs, iter_args_init],
            result_types=[result_types],
            regions=[body],
            attributes=attributes,
        )

    @property
    def ii(self) -> int | None:
        """The initiation interval, once the kernel is mapped."""
        return integer_attribute(self, "ii", least=1)

    @ii.setter
    def ii(self, ii: int) -> None:
        self.attributes["ii"] = IntegerAttr(ii, i64)

    def verify_(self) -> None:
        _ = self.ii
        expect_types("the body's arguments", self.body.block.arg_types, self.operand_types)
        end = expect_terminator(self.body, YieldOp)
        expect_types("'iter_args_next'", end.iter_args_next.types, self.iter_args_init.types)
        expect_types("the yielded results", end.values.types, self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        inputs = parse_clause(parser, "inputs")
        inits = parse_clause(parser, "iter_args_init")
        attributes = parse_keyword_attributes(parser)
        body = parse_body(parser, YieldOp)
        types: Sequence[Attribute] | None = ()
        if parser.parse_optional_punctuation(":"):
            types = parser.parse_optional_comma_separated_list(
                Parser.Delimiter.PAREN, parser.parse_type
            )
        if types is None:
            types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
        return cls(inputs, inits, types, body, attributes)

    def print(self, printer: Printer) -> None:
        print_clause(printer, "inputs", self.inputs)
        print_clause(printer, "iter_args_init", self.iter_args_init)
        print_attributes(printer, self.attributes, keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body)
        print_trailing_types(printer, self.result_types)


@irdl_op_definition
class CounterOp(Counter, MappableOp):
    """The index of one level of the kernel's counter chain. Its bounds are fixed at launch.

    In the dataflow form for an array of 32 bits or fewer, it gives the index's low word.
    """

    name = "neura.counter"
    traits = traits_def(HasParent(KernelOp))

    def __init__(
        self,
        bounds: Sequence[int | SSAValue],
        attributes: Mapping[str, Attribute] | None = None,
        type: Attribute = IndexType(),
    ) -> None:
        super().__init__(bounds, (), attributes, type)

    def verify_(self) -> None:
        if len(self.operands) not in (0, 3):
            raise VerifyException("it takes three bounds as operands, or none")
        kernel = self.parent_op()
        self._check_bounds(may_narrow=kernel is not None and "dataflow" in kernel.attributes)
        self.verify_mapping()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls._parse_rest(parser, (), typed=True)

    def print(self, printer: Printer) -> None:
        self._print_bounds(printer, " : index")
        print_attributes(printer, self.attributes, keyword=self.is_dynamic)
        printer.print_string(" -> " if self.is_dynamic else " : ")
        printer.print_attribute(self.index.type)


@irdl_op_definition
class YieldOp(CountedYield):
    """Ends one run of a kernel's body."""

    name = "neura.yield"
    traits = traits_def(IsTerminator(), HasParent(KernelOp))


Neura = Dialect("neura", [KernelOp, CounterOp, YieldOp, *OPS, *system.OPS])
