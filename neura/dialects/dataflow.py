"""The ops of a kernel in dataflow form: one for each opcode of the array.

    %v = neura.load_indexed %m, %i if %p {subscripts = affine_map<(d0) -> (d0 + 1)>}
        : (memref<8xi32>, index, i1) -> i32

An op after `if` acts only while that predicate holds, and otherwise gives zero.
"""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    StringAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, OpTraits, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from neura.arch.expressions import parse_expression
from neura.arch.fused import FusedOp, spell
from neura.dialects.counted import NARROW_INDICES
from neura.dialects.mapped import MappableOp
from neura.dialects.scalars import buffer_type, is_memref, scalar_type
from neura.errors import NeuraError
from neura.isa import fused
from neura.isa import ops as table
from neura.isa.types import lanes_of


class DataflowOp(MappableOp):
    """An op of a kernel in dataflow form.

    The operation table gives the meaning of most; docs/machine.md gives that of the rest.
    """

    opcode: ClassVar[str]
    traits = OpTraits(tuple)

    @classmethod
    def of(
        cls, operands: Sequence[SSAValue], result: Attribute | None, guarded: bool = False
    ) -> Self:
        return cls.create(
            operands=operands,
            result_types=[result] if result else [],
            properties={"guarded": UnitAttr()} if guarded else {},
        )

    @property
    def entry(self) -> table.Entry:
        return table.ENTRIES[self.opcode]

    @property
    def guard(self) -> SSAValue | None:
        return self.operands[-1] if "guarded" in self.properties and self.operands else None

    @property
    def inputs(self) -> Sequence[SSAValue]:
        """The operands but the guard."""
        return self.operands[:-1] if self.guard else tuple(self.operands)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        guarded = parser.parse_optional_keyword("if") is not None
        if guarded:
            names.append(parser.parse_unresolved_operand())
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        return cls.create(
            operands=parser.resolve_operands(names, type.inputs.data, start),
            result_types=type.outputs.data,
            properties={"guarded": UnitAttr()} if guarded else {},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.inputs, printer.print_ssa_value)
        if self.guard:
            printer.print_string(" if ")
            printer.print_ssa_value(self.guard)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(FunctionType.from_lists(self.operand_types, self.result_types))

    def verify_(self) -> None:
        results = 0 if self.entry.stores or self.opcode == "exit" else 1
        if self.regions or len(self.results) != results:
            raise VerifyException(f"'{self.name}' has the wrong number of results or regions")
        if self.guard:
            if not self.entry.divides and not self.entry.accesses:
                raise VerifyException("only a load, a store or a division can have a guard")
            if self.guard.type != IntegerType(1):
                raise VerifyException(f"the guard must be an i1, not {self.guard.type}")
        self.verify_mapping()
        if not self._fits():
            type = FunctionType.from_lists([v.type for v in self.inputs], self.result_types)
            raise VerifyException(f"'{self.name}' does not exist for {type}")

    def _fits(self) -> bool:
        opcode, inputs = self.opcode, self.inputs
        if opcode in table.OPS:
            if any(map(is_memref, [*inputs, *self.results])):
                return False
            *operands, result = (scalar_type(v.type) for v in [*inputs, *self.results])
            return table.OPS[opcode].accepts(operands, result)
        if opcode == "exit":
            return [v.type for v in inputs] == [IntegerType(1)]
        if opcode == "step":
            return [v.type for v in (*inputs, *self.results)] == [IndexType()] * 2
        address = inputs[1:] if self.entry.stores else inputs
        if not address or not isinstance(buffer := address[0].type, MemRefType):
            return False
        indices = address[1:]
        wanted = 0 if opcode == "offset" else 1
        if self.entry.indexed:
            flat = "offset" in self.attributes
            map_ = self.attributes.get("offset" if flat else "subscripts")
            rank = 1 if flat else buffer.get_num_dims()
            if not isinstance(map_, AffineMapAttr) or len(map_.data.results) != rank:
                raise VerifyException(f"'{self.name}' needs a map with {rank} subscripts")
            wanted = map_.data.num_dims + map_.data.num_symbols
        value = inputs[0] if self.entry.stores else self.results[0]
        narrow = (v.type for v in indices if v.type in NARROW_INDICES)
        index = IndexType() if opcode in ("stride", "offset") else next(narrow, IndexType())
        moved = buffer.element_type if self.entry.accesses else index
        fits = value.type == moved
        if opcode == "load_indexed" and "subscripts" in self.attributes and not is_memref(value):
            fits = lanes_of(buffer_type(buffer), scalar_type(value.type)) > 0
        return fits and [v.type for v in indices] == [index] * wanted


class DeclaredOp(DataflowOp):
    """A fused op of the architecture file, in a kernel in dataflow form.

        %r = neura.fused %a, %b, %c {expression = "a * b + c", unit = "mac"}
            : (i32, i32, i32) -> i32

    It carries its expression, so that it can turn back into plain ops without that file.
    """

    name = "neura.fused"
    opcode = table.FUSED

    @classmethod
    def for_op(cls, op: FusedOp, operands: Sequence[SSAValue]) -> Self:
        made = cls.of(operands, operands[0].type)
        made.attributes["unit"] = StringAttr(op.name)
        made.attributes["expression"] = StringAttr(spell(op.expression))
        return made

    @property
    def declaration(self) -> FusedOp:
        unit, text = map(self.attributes.get, ("unit", "expression"))
        if not isinstance(unit, StringAttr) or not isinstance(text, StringAttr):
            raise VerifyException(f"'{self.name}' needs the strings 'unit' and 'expression'")
        try:
            return FusedOp(unit.data, parse_expression(text.data, None))
        except NeuraError as error:
            raise VerifyException(f"in its 'expression', {error.diagnostic.cause}") from None

    def _fits(self) -> bool:
        if (kernel := self.parent_op()) is None or "dataflow" not in kernel.attributes:
            raise VerifyException(f"'{self.name}' must stand in a kernel in dataflow form")
        if any(map(is_memref, [*self.operands, *self.results])):
            return False
        *operands, result = (scalar_type(v.type) for v in [*self.operands, *self.results])
        return fused.accepts(self.declaration, operands, result)


# On the host, `stride` and `offset` read a descriptor, and `step` checks that a step is positive.
BY_OPCODE: dict[str, type[DataflowOp]] = {
    opcode: type(
        f"{opcode.title()}Op", (DataflowOp,), {"name": f"neura.{opcode}", "opcode": opcode}
    )
    for opcode in (*table.OPS, *table.SPECIAL_UNITS, "stride", "offset", "step")
    if opcode != "counter"
}
OPS: tuple[type[DataflowOp], ...] = (*BY_OPCODE.values(), DeclaredOp)
