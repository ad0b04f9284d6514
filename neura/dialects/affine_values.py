"""The affine operations that evaluate a map: loads, stores, `apply`, `min` and `max`."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import AffineMapAttr, IndexType, MemRefType
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from neura.dialects.affine_syntax import in_order_of_use, parse_subscripts, print_map, print_results
from neura.dialects.syntax import parse_values, print_attributes, print_values


def parse_inputs(parser: Parser, space: AffineMap | AffineSet) -> list[SSAValue]:
    """`(%dim, %dim)[%symbol]`."""
    start = parser.pos
    dims = parse_values(parser, IndexType())
    symbols = parser.parse_optional_comma_separated_list(
        Parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
    )
    if (len(dims), len(symbols or ())) != (space.num_dims, space.num_symbols):
        parser.raise_error(
            f"expected {space.num_dims} dimension and {space.num_symbols} symbol operands, "
            f"found {len(dims)} and {len(symbols or ())}",
            start,
        )
    return [*dims, *(symbols or ())]


def print_inputs(
    printer: Printer, space: AffineMap | AffineSet, inputs: Sequence[SSAValue]
) -> None:
    print_values(printer, inputs[: space.num_dims])
    if space.num_symbols:
        print_values(printer, inputs[space.num_dims :], "[]")


def parse_applied_map(parser: Parser) -> tuple[AffineMap, list[SSAValue]]:
    """`#map(%dim)[%symbol]`."""
    start = parser.pos
    if not isinstance(map := parser.parse_optional_attribute(), AffineMapAttr):
        parser.raise_error("expected an affine map", start)
    return map.data, parse_inputs(parser, map.data)


def check_inputs(what: str, space: AffineMap | AffineSet, inputs: Sequence[SSAValue]) -> None:
    if (wanted := space.num_dims + space.num_symbols) != len(inputs):
        raise VerifyException(f"{what} takes {wanted} operands, not {len(inputs)}")


def _parse_memref_type(parser: Parser) -> MemRefType:
    parser.parse_punctuation(":")
    start = parser.pos
    if not isinstance(type := parser.parse_type(), MemRefType):
        parser.raise_error(f"expected a memref type, not {type}", start)
    return type


def _print_access(printer: Printer, op: "LoadOp | StoreOp") -> None:
    printer.print_ssa_value(op.memref)
    with printer.in_square_brackets():
        print_results(printer, op.map.data, op.indices)
    print_attributes(printer, op.attributes)
    printer.print_string(" : ")
    printer.print_attribute(op.memref.type)


def _check_access(op: "LoadOp | StoreOp", value: SSAValue) -> None:
    type = SSAValue.get(op.memref, type=MemRefType).type
    check_inputs("the map", op.map.data, op.indices)
    if (count := len(op.map.data.results)) != type.get_num_dims():
        raise VerifyException(f"{type} takes {type.get_num_dims()} subscripts, not {count}")
    if value.type != type.element_type:
        raise VerifyException(f"{type} holds {type.element_type}, not {value.type}")


@irdl_op_definition
class LoadOp(IRDLOperation):
    """Reads the element at the subscripts that `map` computes from `indices`."""

    name = "affine.load"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def()
    traits = traits_def(MemoryReadEffect())

    def __init__(self, memref: SSAValue, map: AffineMap, indices: Sequence[SSAValue]) -> None:
        map, indices = in_order_of_use(map, indices)
        super().__init__(
            operands=[memref, indices],
            properties={"map": AffineMapAttr(map)},
            result_types=[SSAValue.get(memref, type=MemRefType).type.element_type],
        )

    def verify_(self) -> None:
        _check_access(self, self.result)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        memref = parser.parse_unresolved_operand()
        map, indices = parse_subscripts(parser)
        attributes = parser.parse_optional_attr_dict()
        op = cls(parser.resolve_operand(memref, _parse_memref_type(parser)), map, indices)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        _print_access(printer, self)


@irdl_op_definition
class StoreOp(IRDLOperation):
    """Writes `value` at the subscripts that `map` computes from `indices`."""

    name = "affine.store"
    value = operand_def()
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    traits = traits_def(MemoryWriteEffect())

    def __init__(
        self, value: SSAValue, memref: SSAValue, map: AffineMap, indices: Sequence[SSAValue]
    ) -> None:
        map, indices = in_order_of_use(map, indices)
        super().__init__(operands=[value, memref, indices], properties={"map": AffineMapAttr(map)})

    def verify_(self) -> None:
        _check_access(self, self.value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        memref = parser.parse_unresolved_operand()
        map, indices = parse_subscripts(parser)
        attributes = parser.parse_optional_attr_dict()
        type = _parse_memref_type(parser)
        stored = parser.resolve_operand(value, type.element_type)
        op = cls(stored, parser.resolve_operand(memref, type), map, indices)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", ", "):
            printer.print_ssa_value(self.value)
        _print_access(printer, self)


class MapOperation(IRDLOperation):
    """Computes one index from the results of `map` on `inputs`: dimensions, then symbols."""

    REDUCTION: ClassVar[str] = "min"
    """The opcode that picks among the map's results, if there are several."""

    inputs = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)
    traits = traits_def(NoMemoryEffect())

    def __init__(self, map: AffineMap, inputs: Sequence[SSAValue]) -> None:
        super().__init__(
            operands=[inputs], properties={"map": AffineMapAttr(map)}, result_types=[IndexType()]
        )

    def verify_(self) -> None:
        check_inputs("the map", self.map.data, self.inputs)
        count = len(self.map.data.results)
        if isinstance(self, ApplyOp) and count != 1:
            raise VerifyException(f"the map must have one result, not {count}")
        if not count:
            raise VerifyException("the map must have a result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(*parse_applied_map(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        print_map(printer, self.map.data)
        print_inputs(printer, self.map.data, self.inputs)
        print_attributes(printer, self.attributes)


@irdl_op_definition
class ApplyOp(MapOperation):
    """The map's one result. `floordiv` rounds down, and `mod` is never negative."""

    name = "affine.apply"


@irdl_op_definition
class MinOp(MapOperation):
    """The least of the map's results."""

    name = "affine.min"


@irdl_op_definition
class MaxOp(MapOperation):
    """The greatest of the map's results."""

    name = "affine.max"
    REDUCTION: ClassVar[str] = "max"
