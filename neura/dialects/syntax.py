"""Pieces of custom syntax that several dialects share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator


@dataclass(frozen=True)
class Syntax:
    """MLIR's custom syntax for one of xDSL's ops, where xDSL's own is missing or narrower.

    It is kept beside the class, not in a subclass, so that an op is the same whether a pass
    built it or the parser read it.
    """

    parse: Callable[[Parser], Operation]
    print: Callable[[Printer, Any], None] | None = None


def parse_values(
    parser: Parser, type: Attribute, delimiter: Parser.Delimiter = Parser.Delimiter.PAREN
) -> list[SSAValue]:
    """`(%a, %b)`, all of one type."""
    return parser.parse_comma_separated_list(delimiter, lambda: parser.parse_operand(type))


def print_values(printer: Printer, values: Iterable[SSAValue], brackets: str = "()") -> None:
    with printer.delimited(brackets[0], brackets[1]):
        printer.print_list(values, printer.print_ssa_value)


def parse_typed_values(parser: Parser) -> Sequence[SSAValue]:
    """`%a, %b : type, type`, or nothing."""
    start = parser.pos
    names = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    if names is None:
        return ()
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
    return parser.resolve_operands(names, types, start)


def print_typed_values(printer: Printer, values: Sequence[SSAValue]) -> None:
    printer.print_list(values, printer.print_ssa_value)
    printer.print_string(" : ")
    printer.print_list((value.type for value in values), printer.print_attribute)


def parse_clause(parser: Parser, *spellings: str) -> Sequence[SSAValue]:
    """`keyword(%a, %b : type, type)`, which may be left out when it is empty."""
    if parser.parse_optional_keyword_in(spellings) is None:
        return ()
    with parser.in_parens():
        return parse_typed_values(parser)


def print_clause(
    printer: Printer, keyword: str, values: Sequence[SSAValue], before: str = " "
) -> None:
    if values:
        with printer.delimited(f"{before}{keyword}(", ")"):
            print_typed_values(printer, values)


def parse_result_types(parser: Parser) -> Sequence[Attribute]:
    """`-> type`, `-> (type, type)`, or nothing."""
    if parser.parse_optional_punctuation("->") is None:
        return ()
    types = parser.parse_optional_comma_separated_list(Parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else types


def print_types(printer: Printer, types: Iterable[Attribute]) -> None:
    with printer.in_parens():
        printer.print_list(types, printer.print_attribute)


def print_trailing_types(printer: Printer, types: Sequence[Attribute]) -> None:
    """` : type, type`, or nothing."""
    if types:
        printer.print_string(" : ")
        printer.print_list(types, printer.print_attribute)


Assignment = tuple[Parser.UnresolvedArgument, UnresolvedOperand]


def parse_assignment(parser: Parser) -> Assignment:
    """`%argument = %value`."""
    argument = parser.parse_argument(expect_type=False)
    parser.parse_punctuation("=")
    return argument, parser.parse_unresolved_operand()


def resolve_assignments(
    parser: Parser, pairs: Sequence[Assignment], types: Sequence[Attribute]
) -> tuple[list[Parser.Argument], Sequence[SSAValue]]:
    values = parser.resolve_operands([value for _, value in pairs], types, parser.pos)
    return [name.resolve(type) for (name, _), type in zip(pairs, types)], values


def parse_iter_args(parser: Parser) -> tuple[list[Parser.Argument], Sequence[SSAValue]]:
    """`iter_args(%a = %b) -> (type)`, or nothing: the block arguments and their first values."""
    if parser.parse_optional_keyword("iter_args") is None:
        return [], ()
    pairs = parser.parse_comma_separated_list(
        Parser.Delimiter.PAREN, lambda: parse_assignment(parser)
    )
    return resolve_assignments(parser, pairs, parse_result_types(parser))


def parse_body(
    parser: Parser,
    terminator: Callable[[], Operation],
    arguments: Sequence[Parser.Argument] | None = None,
) -> Region:
    """A region of one block, whose terminator may be left out when it has no operands."""
    region = parser.parse_region(arguments)
    if not region.blocks:
        region.add_block(Block())
    last = region.block.last_op
    if last is None or not last.has_trait(IsTerminator):
        region.block.add_op(terminator())
    return region


def print_body(printer: Printer, region: Region) -> None:
    """A region whose arguments the op has named already, without an empty terminator."""
    last = region.block.last_op
    printer.print_string(" ")
    printer.print_region(
        region,
        print_entry_block_args=False,
        print_block_terminators=last is not None and bool(last.operands or last.attributes),
    )


def parse_keyword_attributes(parser: Parser) -> dict[str, Attribute]:
    """`attributes {...}`, or nothing."""
    found = parser.parse_optional_attr_dict_with_keyword()
    return dict(found.data) if found is not None else {}


def print_attributes(
    printer: Printer, attributes: Mapping[str, Attribute], *, keyword: bool = False
) -> None:
    """An attribute dictionary, sorted by name as MLIR prints it."""
    printer.print_op_attributes(dict(sorted(attributes.items())), print_keyword=keyword)


def with_attributes(parser: Parser, op: Operation) -> Operation:
    """`op`, given the attribute dictionary that comes next."""
    op.attributes |= parser.parse_optional_attr_dict()
    return op


def parse_conversion(
    parser: Parser, keyword: str = "to"
) -> tuple[dict[str, Attribute], Attribute, Attribute]:
    """`{attributes} : type to type`."""
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    source = parser.parse_type()
    parser.parse_keyword(keyword)
    return attributes, source, parser.parse_type()


def parse_figures(
    parser: Parser, delimiter: Parser.Delimiter = Parser.Delimiter.PAREN
) -> tuple[DenseArrayBase, list[SSAValue]]:
    """`(4, %n)`: the figures, with a mark for each that is a value, and those values."""
    dynamic: list[SSAValue] = []

    def figure() -> int:
        if (value := parser.parse_optional_operand(IndexType())) is None:
            return parser.parse_integer(allow_boolean=False)
        dynamic.append(value)
        return DYNAMIC_INDEX

    static = parser.parse_comma_separated_list(delimiter, figure)
    return DenseArrayBase.from_list(i64, static), dynamic


def parse_cache_hints(parser: Parser) -> None:
    """`, read, locality<3>, data`."""
    parser.parse_punctuation(",")
    parser.parse_keyword_in(("read", "write"))
    parser.parse_punctuation(",")
    parser.parse_keyword("locality")
    with parser.in_angle_brackets():
        parser.parse_integer()
    parser.parse_punctuation(",")
    parser.parse_keyword_in(("data", "instr"))
