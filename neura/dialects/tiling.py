"""`#taskflow.tiling`: how the data of one loop gets to its arrays and back."""

from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

from xdsl.ir import Data, Operation
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from neura.dialects.location import error_at

TILING = "tiling"
"""The attribute's name on a loop."""

Kind = Literal["host", "whole", "inside", "iterations", "tiles", "bands", "blocks"]
Buffering = Literal["single", "double_in", "double"]

Choice = TypeVar("Choice", bound=str)

_SIZES = {"tiles": (1, 2), "bands": (1,)}
_CUT = ("iterations", "tiles", "bands", "blocks")


@dataclass(frozen=True, slots=True)
class TilingChoice:
    """One of the plans that docs/systems.md lists.

    `sizes` are the iterations in a tile: of this loop, and of the one just inside. With `bands`,
    each array has a band of this loop, and the one size is the inner loop's. If `spread`, the
    task's arrays take tiles in turn; otherwise its first array takes all.

    With `blocks`, the `sizes` are those of the loops that `order` names by their depth below this
    one, and the loops over tiles stand in that order. Each array has one tile of the first `bands`.
    """

    kind: Kind
    sizes: tuple[int, ...] = ()
    buffering: Buffering = "single"
    spread: bool = False
    order: tuple[int, ...] = ()
    bands: int = 0

    def __str__(self) -> str:
        parts: list[str] = [self.kind]
        if self.sizes:
            parts.append(f"[{', '.join(map(str, self.sizes))}]")
        if self.order:
            parts.append(f"of {list(self.order)}")
        if self.bands:
            parts.append(f"bands {self.bands}")
        if self.kind in _CUT:
            parts.append(self.buffering)
        if self.spread:
            parts.append("spread")
        return " ".join(parts)


@irdl_attr_definition
class TilingAttr(Data[TilingChoice]):
    """A loop's tiling, as in `#taskflow.tiling<tiles [16, 8] double spread>`."""

    name = "taskflow.tiling"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> TilingChoice:
        with parser.in_angle_brackets():
            kind: Kind = _keyword(parser, get_args(Kind))
            if kind not in _CUT:
                return TilingChoice(kind)
            sizes, start = list[int](), parser.pos
            order, bands = list[int](), 0
            if kind == "blocks":
                sizes = _numbers(parser)
                parser.parse_keyword("of")
                order = _numbers(parser)
                if not sizes or len(sizes) != len(order) or min(sizes) < 1:
                    parser.raise_error("'blocks' takes a positive size for each loop", start)
                if parser.parse_optional_keyword("bands"):
                    bands = parser.parse_integer(allow_boolean=False, allow_negative=False)
            elif kind in _SIZES:
                sizes = _numbers(parser)
                if len(sizes) not in _SIZES[kind] or min(sizes) < 1:
                    wanted = " or ".join(map(str, _SIZES[kind]))
                    parser.raise_error(f"'{kind}' takes {wanted} positive sizes", start)
            buffering: Buffering = _keyword(parser, get_args(Buffering))
            spread = parser.parse_optional_keyword("spread") is not None
            spread = spread or kind == "bands" or bands > 0
            return TilingChoice(kind, tuple(sizes), buffering, spread, tuple(order), bands)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def _numbers(parser: AttrParser) -> list[int]:
    return parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_integer(allow_boolean=False)
    )


def _keyword(parser: AttrParser, choices: tuple[Choice, ...]) -> Choice:
    for choice in choices:
        if parser.parse_optional_keyword(choice):
            return choice
    parser.raise_error(f"expected one of {', '.join(choices)}")


def tiling_of(op: Operation) -> TilingChoice | None:
    if (attribute := op.attributes.get(TILING)) is None:
        return None
    if not isinstance(attribute, TilingAttr):
        raise error_at(
            op, f"'{TILING}' is {attribute}", "write one such as #taskflow.tiling<whole>"
        )
    return attribute.data
