"""Pieces of linalg's custom syntax."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import DenseArrayBase, StringAttr, UnregisteredAttr, i64
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from neura.dialects.arith import RENAMED

Payload = Callable[[Sequence[SSAValue], Attribute], Operation]
"""Makes the one operation of a short form, from its operands and its result's type."""


def choice(attribute: Attribute, *allowed: str) -> str:
    """The word in `#linalg.kind<word>` or `"word"`."""
    word = str(attribute)
    if isinstance(attribute, UnregisteredAttr):
        word = attribute.value.data.strip()
    elif isinstance(attribute, StringAttr):
        word = attribute.data
    if allowed and word not in allowed:
        raise VerifyException(f"expected {' or '.join(allowed)}, not '{word}'")
    return word


def parse_settings(parser: Parser) -> dict[str, Attribute]:
    """`<{properties}> {attributes}`, each of which may be left out."""
    return parser.parse_optional_properties_dict() | parser.parse_optional_attr_dict()


def parse_integers(parser: Parser, keyword: str) -> Attribute:
    """`keyword = [1, 2]`."""
    parser.parse_keyword(keyword)
    parser.parse_punctuation("=")
    values = parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, parser.parse_integer)
    return DenseArrayBase.from_list(i64, values)


def parse_indexing_maps(parser: Parser) -> dict[str, Attribute]:
    """`indexing_maps = [...]`, or nothing."""
    if parser.parse_optional_keyword("indexing_maps") is None:
        return {}
    parser.parse_punctuation("=")
    return {"indexing_maps": parser.parse_attribute()}


def parse_region_with_arguments(parser: Parser) -> Region:
    """`(%a: type, %b: type) {...}`."""

    def argument() -> Parser.Argument:
        found = parser.parse_argument()
        parser.parse_optional_location()
        return found

    return parser.parse_region(parser.parse_comma_separated_list(Parser.Delimiter.PAREN, argument))


def parse_payload(parser: Parser) -> Payload | None:
    """`{ arith.addf {attributes} }`, or nothing."""
    if parser.parse_optional_punctuation("{") is None:
        return None
    start = parser.pos
    name = parser.parse_identifier()
    kind = parser.ctx.get_optional_op(RENAMED.get(name, name))
    if kind is None or not issubclass(kind, IRDLOperation):
        parser.raise_error(f"unknown operation '{name}'\nname an operation of arith or math", start)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation("}")
    known = kind.get_irdl_definition().properties
    properties = {key: attributes.pop(key) for key in known if key in attributes}
    return lambda operands, type: kind.create(
        operands=operands, result_types=[type], properties=properties, attributes=attributes
    )
