"""The neura ops that say where code runs and where data lies.

They mean what they would if each finished before the next began. `generate-code` lets them overlap.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from xdsl.dialects.builtin import (
    I64,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator
from xdsl.utils.exceptions import VerifyException

from neura.dialects.checks import expect_terminator, expect_types
from neura.dialects.scalars import buffer_type
from neura.dialects.syntax import (
    parse_typed_values,
    parse_values,
    print_trailing_types,
    print_typed_values,
    print_values,
)
from neura.isa.types import BufferType, byte_size


def _parse_count(parser: Parser) -> int:
    start = parser.pos
    if (count := parser.parse_integer(allow_boolean=False, allow_negative=False)) >> 40:
        parser.raise_error("this is more than any memory has", start)
    return count


def _parse_array(parser: Parser) -> int:
    parser.parse_keyword("array")
    return parser.parse_integer(allow_boolean=False, allow_negative=False)


@irdl_op_definition
class OnOp(IRDLOperation):
    """Gives the loops inside to one array, or keeps them on the host. Others go to array 0.

    %sum = neura.on array 2 { ... neura.on_yield %x : i32 } : i32
    """

    name = "neura.on"
    outputs = var_result_def()
    body = region_def("single_block")
    array = opt_prop_def(IntegerAttr)

    def __init__(self, array: int | None, types: Sequence[Attribute], body: Region) -> None:
        number = None if array is None else IntegerAttr(array, i64)
        super().__init__(result_types=[types], regions=[body], properties={"array": number})

    def verify_(self) -> None:
        expect_types("the body's arguments", self.body.block.arg_types, ())
        given = expect_terminator(self.body, OnYieldOp).operand_types
        expect_types("the yielded values", given, self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        array = None if parser.parse_optional_keyword("host") else _parse_array(parser)
        body, types = parser.parse_region(), []
        if parser.parse_optional_punctuation(":"):
            types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
        return cls(array, types, body)

    def print(self, printer: Printer) -> None:
        printer.print_string(" host " if self.array is None else f" array {self.array.value.data} ")
        printer.print_region(self.body)
        print_trailing_types(printer, self.result_types)


@irdl_op_definition
class OnYieldOp(IRDLOperation):
    """Ends the body of a `neura.on`, and gives its results."""

    name = "neura.on_yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), HasParent(OnOp))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(operands=parse_typed_values(parser))

    def print(self, printer: Printer) -> None:
        if self.values:
            printer.print_string(" ")
            print_typed_values(printer, self.values)


@irdl_op_definition
class LocalOp(IRDLOperation):
    """A buffer in an array's own memory, which holds nothing yet. It lives until its last use.

    %a = neura.local array 0 : memref<8x128xi32>
    %b = neura.local array 0 at 4096 strides [129, 1] : memref<8x128xi32>

    `lay-out-banks` adds its `address`, in bytes, and its `strides`, in elements.
    """

    name = "neura.local"
    result = result_def(MemRefType)
    array = prop_def(IntegerAttr)
    address = opt_prop_def(IntegerAttr)
    strides = opt_prop_def(DenseArrayBase[I64])

    def __init__(self, array: int, type: Attribute) -> None:
        super().__init__(result_types=[type], properties={"array": IntegerAttr(array, i64)})

    def place(self, address: int, strides: Sequence[int]) -> None:
        self.address = IntegerAttr(address, i64)
        self.strides = DenseArrayBase.from_list(i64, strides)

    @property
    def start(self) -> int | None:
        return None if self.address is None else int(self.address.value.data)

    @property
    def element_strides(self) -> tuple[int, ...]:
        if self.strides is None:
            return tuple(stride or 0 for stride in buffer_type(self.result.type).strides)
        return tuple(self.strides.get_values())

    @property
    def layout(self) -> BufferType:
        return replace(buffer_type(self.result.type), strides=self.element_strides)

    @property
    def bytes(self) -> int:
        """From its first element to its last."""
        type = buffer_type(self.result.type)
        steps = (
            stride * ((size or 0) - 1) for stride, size in zip(self.element_strides, type.shape)
        )
        return (sum(steps) + 1) * byte_size(type.element) if all(type.shape) else 0

    def verify_(self) -> None:
        type = buffer_type(self.result.type)
        if None in type.shape or type != BufferType.row_major(type.element, type.shape):
            raise VerifyException("a local buffer has fixed sizes and no layout")
        if len(self.element_strides) != type.rank:
            raise VerifyException("it takes a stride for each dimension")
        if (start := self.start or 0) < 0 or start % byte_size(type.element):
            raise VerifyException("its address must be a multiple of its elements' size")
        reach = 1
        for stride, size in sorted(zip(self.element_strides, type.shape)) if self.bytes else ():
            if (size or 0) > 1 and stride < reach:
                raise VerifyException("its strides must keep its elements apart")
            reach += stride * ((size or 0) - 1)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        array, place = _parse_array(parser), None
        if parser.parse_optional_keyword("at"):
            address = _parse_count(parser)
            parser.parse_keyword("strides")
            strides = parser.parse_comma_separated_list(
                Parser.Delimiter.SQUARE, lambda: _parse_count(parser)
            )
            place = address, strides
        parser.parse_punctuation(":")
        op = cls(array, parser.parse_type())
        if place:
            op.place(*place)
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" array {self.array.value.data} ")
        if self.start is not None:
            printer.print_string(f"at {self.start} strides {list(self.element_strides)} ")
        printer.print_string(": ")
        printer.print_attribute(self.result.type)


class Transfer(IRDLOperation):
    """A copy of a box between a buffer, `home`, and a local one.

    `home` is in the host's memory, or for a direct transfer it is a local buffer of any array.

    `box` is the starts in `home`, then the sizes, and then the starts in `local` unless they are
    all 0. What lies outside `home` is left out.
    """

    home = operand_def(MemRefType)
    local = operand_def(MemRefType)
    box = var_operand_def(IndexType)
    disjoint = opt_prop_def(UnitAttr)

    def __init__(
        self, home: SSAValue, local: SSAValue, box: Sequence[SSAValue], disjoint: bool = False
    ) -> None:
        flag = UnitAttr() if disjoint else None
        super().__init__(operands=[home, local, box], properties={"disjoint": flag})

    @property
    def starts(self) -> Sequence[SSAValue]:
        return self.box[: self._rank]

    @property
    def sizes(self) -> Sequence[SSAValue]:
        return self.box[self._rank : 2 * self._rank]

    @property
    def local_starts(self) -> Sequence[SSAValue]:
        """Empty if the box is at the start of `local`."""
        return self.box[2 * self._rank :]

    @property
    def _rank(self) -> int:
        return buffer_type(self.home.type).rank

    def verify_(self) -> None:
        home, local = buffer_type(self.home.type), buffer_type(self.local.type)
        if (home.element, home.rank) != (local.element, local.rank):
            raise VerifyException("the buffers must have one rank and one element type")
        if len(self.box) not in (2 * home.rank, 3 * home.rank):
            raise VerifyException("it takes a start and a size for each dimension")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        disjoint = parser.parse_optional_keyword("disjoint") is not None
        square = Parser.Delimiter.SQUARE
        lists = [parse_values(parser, IndexType(), square) for _ in range(2)]
        if parser.parse_optional_keyword("at"):
            lists.append(parse_values(parser, IndexType(), square))
        if len(buffers := parse_typed_values(parser)) != 2:
            parser.raise_error("expected the host's buffer and the local one")
        if isinstance(type := buffers[0].type, MemRefType) and any(
            len(values) != type.get_num_dims() for values in lists
        ):
            parser.raise_error("a transfer takes a start and a size for each dimension")
        return cls(buffers[0], buffers[1], [x for values in lists for x in values], disjoint)

    def print(self, printer: Printer) -> None:
        printer.print_string(" disjoint " if self.disjoint else " ")
        for values in (self.starts, self.sizes):
            print_values(printer, values, "[]")
            printer.print_string(" ")
        if self.local_starts:
            printer.print_string("at ")
            print_values(printer, self.local_starts, "[]")
            printer.print_string(" ")
        print_typed_values(printer, [self.home, self.local])


@irdl_op_definition
class TransferInOp(Transfer):
    """Copies a box of a buffer to the start of a local one, or to where `at` says.

    neura.transfer_in [%i, %c0] [%c8, %c128] %A, %a : memref<128x128xi32>, memref<8x128xi32>
    neura.transfer_in [%c6] [%c2] at [%c0] %b, %b : memref<8xi32>, memref<8xi32>

    The first buffer may be local too, on any array. The second's engine does the work. Within one
    buffer, boxes that overlap may move only toward its start.

    `disjoint` promises that within one run of the loop around it, no transfer or kernel writes an
    element of the host's memory that one of another array touches.
    """

    name = "neura.transfer_in"


@irdl_op_definition
class TransferOutOp(Transfer):
    """Copies a box of a local buffer to another buffer. Written as `neura.transfer_in` is."""

    name = "neura.transfer_out"


OPS = (OnOp, OnYieldOp, LocalOp, TransferInOp, TransferOutOp)
