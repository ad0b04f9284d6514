"""How the instruction files spell operands."""

import re
from collections.abc import Callable

from neura.arch.model import Coord
from neura.isa.kernel import Argument, Destination, Immediate, Port, Register, Result
from neura.isa.types import WIDTH, Constant

_STEPS = {
    "NORTH": (0, 1), "SOUTH": (0, -1), "EAST": (1, 0), "WEST": (-1, 0),
    "NORTHEAST": (1, 1), "NORTHWEST": (-1, 1), "SOUTHEAST": (1, -1), "SOUTHWEST": (-1, -1),
}  # fmt: skip
_NUMBERED: dict[str, Callable[[int], Register | Argument | Result]] = {
    "$": Register,
    "arg": Argument,
    "result": Result,
}
_DIRECTIONS = {step: name for name, step in _STEPS.items()}


def spell(operand: Destination | Immediate, tile: Coord = (0, 0)) -> str:
    match operand:
        case Port((x, y)):
            return _DIRECTIONS.get((x - tile[0], y - tile[1]), f"PE({x},{y})")
        case Register(number):
            return f"${number}"
        case Argument(number):
            return f"arg{number}"
        case Result(number):
            return f"result{number}"
    return f"#{operand}"


def read_operand(text: str, type: str | None, tile: Coord = (0, 0)) -> Destination | Immediate:
    if text in _STEPS:
        return Port((tile[0] + _STEPS[text][0], tile[1] + _STEPS[text][1]))
    if far := re.fullmatch(r"PE\((\d+),(\d+)\)", text):
        return Port((int(far[1]), int(far[2])))
    if numbered := re.fullmatch(r"(\$|arg|result)(\d+)", text):
        return _NUMBERED[numbered[1]](int(numbered[2]))
    if text.startswith("#") and type is not None and type in WIDTH:
        return Constant.parse(type, text[1:])
    raise ValueError(f"'{text}' is not an operand here")


def read_immediate(text: str, type: str | None) -> Immediate:
    if not isinstance(operand := read_operand(text, type), Constant | Argument):
        raise ValueError(f"'{text}' is not a constant or an argument")
    return operand
