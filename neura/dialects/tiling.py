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

Kind = Literal["host", "whole", "inside", "iterations", "tiles", "bands"]
Buffering = Literal["single", "double_in", "double"]

Choice = TypeVar("Choice", bound=str)

_SIZES = {"tiles": (1, 2), "bands": (1,)}
_CUT = ("iterations", "tiles", "bands")


@dataclass(frozen=True, slots=True)
class TilingChoice:
    """One of the plans that docs/systems.md lists.

    `sizes` are the iterations in a tile: of this loop, and of the one just inside. With `bands`,
    each array has a band of this loop, and the one size is the inner loop's. If `spread`, the
    task's arrays take tiles in turn; otherwise its first array takes all.
    """

    kind: Kind
    sizes: tuple[int, ...] = ()
    buffering: Buffering = "single"
    spread: bool = False

    def __str__(self) -> str:
        parts: list[str] = [self.kind]
        if self.sizes:
            parts.append(f"[{', '.join(map(str, self.sizes))}]")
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
            if kind in _SIZES:
                sizes = parser.parse_comma_separated_list(
                    parser.Delimiter.SQUARE, lambda: parser.parse_integer(allow_boolean=False)
                )
                if len(sizes) not in _SIZES[kind] or min(sizes) < 1:
                    wanted = " or ".join(map(str, _SIZES[kind]))
                    parser.raise_error(f"'{kind}' takes {wanted} positive sizes", start)
            buffering: Buffering = _keyword(parser, get_args(Buffering))
            spread = parser.parse_optional_keyword("spread") is not None
            return TilingChoice(kind, tuple(sizes), buffering, spread or kind == "bands")

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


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
