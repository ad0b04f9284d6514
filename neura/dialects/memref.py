"""The part of the memref dialect that Neura takes, with what xDSL's lacks of MLIR's."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IndexType,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.dialects.memref import (
    AllocaOp,
    AllocOp,
    CastOp,
    CollapseShapeOp,
    CopyOp,
    DeallocOp,
    DimOp,
    ExpandShapeOp,
    ExtractStridedMetaDataOp,
    GetGlobalOp,
    GlobalOp,
    LoadOp,
    RankOp,
    ReinterpretCastOp,
    StoreOp,
    SubviewOp,
)
from xdsl.ir import Attribute, Dialect, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, NoMemoryEffect

from neura.dialects.dense import print_dense
from neura.dialects.elements import dense_bytes
from neura.dialects.memref_shorthand import SHORTHANDS
from neura.dialects.syntax import (
    Syntax,
    parse_conversion,
    parse_figures,
    parse_typed_values,
    print_attributes,
    print_typed_values,
    with_attributes,
)

__all__ = [
    "SYNTAX",
    "AllocOp",
    "AllocaOp",
    "CastOp",
    "CollapseShapeOp",
    "CopyOp",
    "DeallocOp",
    "DimOp",
    "ExpandShapeOp",
    "ExtractStridedMetaDataOp",
    "GetGlobalOp",
    "GlobalOp",
    "LoadOp",
    "MemRef",
    "RankOp",
    "ReinterpretCastOp",
    "ReshapeOp",
    "StoreOp",
    "SubviewOp",
    "ViewOp",
    "global_bytes",
]


def global_bytes(op: GlobalOp) -> bytes | None:
    """A global's first contents, row-major, each element as `elements.element_bytes` gives it."""
    value = op.initial_value
    return dense_bytes(value) if isinstance(value, DenseIntOrFPElementsAttr) else None


@irdl_op_definition
class ReshapeOp(IRDLOperation):
    """A view of a contiguous `source` whose sizes are read from the memref `shape`."""

    name = "memref.reshape"
    source = operand_def(MemRefType)
    shape = operand_def(MemRefType)
    result = result_def(MemRefType)
    traits = traits_def(MemoryReadEffect())
    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class ViewOp(IRDLOperation):
    """The bytes of `source` from `shift` on, as a row-major memref of any element type."""

    name = "memref.view"
    source = operand_def(MemRefType)
    shift = operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    result = result_def(MemRefType)
    traits = traits_def(NoMemoryEffect())
    assembly_format = (
        "$source `[` $shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)"
    )


def _parse_global(parser: Parser) -> Operation:
    visibility = parser.parse_optional_str_literal() or "public"
    properties: dict[str, Attribute] = {"sym_visibility": StringAttr(visibility)}
    if parser.parse_optional_keyword("constant"):
        properties["constant"] = UnitAttr()
    properties["sym_name"] = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    start = parser.pos
    if not isinstance(type := parser.parse_type(), MemRefType):
        parser.raise_error(f"a global must be a memref, not {type}", start)
    properties["type"] = type
    if parser.parse_optional_punctuation("="):
        contents = TensorType(type.element_type, type.get_shape())
        value: Attribute = UnitAttr()
        match parser.parse_keyword_in(("dense", "dense_resource", "uninitialized")):
            case "dense":
                value = parser.parse_dense_int_or_fp_elements_attr(contents)
            case "dense_resource":
                with parser.in_angle_brackets():
                    handle = parser.parse_identifier_or_str_literal()
                value = DenseResourceAttr.from_params(handle, contents)
        properties["initial_value"] = value
    attributes = parser.parse_optional_attr_dict()
    if "alignment" in attributes:
        properties["alignment"] = attributes.pop("alignment")
    return GlobalOp.create(properties=properties, attributes=attributes)


def _print_global(printer: Printer, op: GlobalOp) -> None:
    if op.sym_visibility.data != "public":
        printer.print_string(" ")
        printer.print_attribute(op.sym_visibility)
    printer.print_string(" " if op.constant is None else " constant ")
    printer.print_symbol_name(op.sym_name.data)
    with printer.delimited(" : ", " = "):
        printer.print_attribute(op.type)
    if isinstance(op.initial_value, DenseIntOrFPElementsAttr):
        print_dense(printer, op.initial_value)
    elif isinstance(op.initial_value, DenseResourceAttr):
        with printer.delimited("dense_resource<", ">"):
            printer.print_identifier_or_string_literal(op.initial_value.resource_handle.data)
    else:
        printer.print_string("uninitialized")
    alignment = {} if op.alignment is None else {"alignment": op.alignment}
    print_attributes(printer, op.attributes | alignment)


def _parse_copy(parser: Parser) -> Operation:
    source = parser.parse_unresolved_operand()
    parser.parse_punctuation(",")
    target = parser.parse_unresolved_operand()
    attributes, *types = parse_conversion(parser)
    operands = parser.resolve_operands([source, target], types, parser.pos)
    return CopyOp.create(operands=operands, attributes=attributes)


def _parse_cast(parser: Parser) -> Operation:
    operand = parser.parse_unresolved_operand()
    attributes, source, result = parse_conversion(parser)
    operands = [parser.resolve_operand(operand, source)]
    return CastOp.create(operands=operands, result_types=[result], attributes=attributes)


def _parse_expand_shape(parser: Parser) -> Operation:
    """Before MLIR 19 it has no `output_shape`."""
    operand = parser.parse_unresolved_operand()
    properties = {"reassociation": parser.parse_attribute()}
    sizes: list[SSAValue] = []
    if parser.parse_optional_keyword("output_shape"):
        properties["static_output_shape"], sizes = parse_figures(parser, Parser.Delimiter.SQUARE)
    attributes, source, result = parse_conversion(parser, "into")
    return ExpandShapeOp.create(
        operands=[parser.resolve_operand(operand, source), *sizes],
        result_types=[result],
        properties=properties,
        attributes=attributes,
    )


def _parse_rank(parser: Parser) -> Operation:
    operand = parser.parse_unresolved_operand()
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    operands = [parser.resolve_operand(operand, parser.parse_type())]
    return RankOp.create(operands=operands, result_types=[IndexType()], attributes=attributes)


def _parse_pointer(parser: Parser) -> Operation:
    operands = parse_typed_values(parser)
    parser.parse_punctuation("->")
    kind = memref.ExtractAlignedPointerAsIndexOp
    return with_attributes(
        parser, kind.create(operands=operands, result_types=[parser.parse_type()])
    )


def _print_pointer(printer: Printer, op: Operation) -> None:
    with printer.delimited(" ", " -> index"):
        print_typed_values(printer, op.operands)
    print_attributes(printer, op.attributes)


def _print_operands_and_types(printer: Printer, op: Operation) -> None:
    printer.print_string(" ")
    printer.print_list(op.operands, printer.print_ssa_value)
    print_attributes(printer, op.attributes)
    printer.print_string(" : ")
    types = op.operand_types if isinstance(op, RankOp) else (*op.operand_types, *op.result_types)
    printer.print_list(types, printer.print_attribute, " to ")


SYNTAX = {
    "memref.global": Syntax(_parse_global, _print_global),
    "memref.copy": Syntax(_parse_copy, _print_operands_and_types),
    "memref.cast": Syntax(_parse_cast, _print_operands_and_types),
    "memref.memory_space_cast": Syntax(_parse_cast),
    "memref.expand_shape": Syntax(_parse_expand_shape),
    "memref.extract_aligned_pointer_as_index": Syntax(_parse_pointer, _print_pointer),
    "memref.rank": Syntax(_parse_rank, _print_operands_and_types),
}

MemRef = Dialect(
    "memref",
    [
        AllocOp,
        AllocaOp,
        CastOp,
        CollapseShapeOp,
        CopyOp,
        DeallocOp,
        DimOp,
        ExpandShapeOp,
        ExtractStridedMetaDataOp,
        GetGlobalOp,
        GlobalOp,
        LoadOp,
        memref.ExtractAlignedPointerAsIndexOp,
        memref.MemorySpaceCastOp,
        RankOp,
        ReinterpretCastOp,
        ReshapeOp,
        StoreOp,
        SubviewOp,
        ViewOp,
        *SHORTHANDS,
    ],
)
