"""The types of the host's statements. The simulator runs native code, so it trusts no file."""

import math
from collections.abc import Mapping, Sequence

from neura.isa.host import Statement
from neura.isa.kernel import Kernel
from neura.isa.ops import OPS
from neura.isa.types import WIDTH, BufferType, Constant, Type, byte_size

_BLOCKS = {"for": 1, "layout": 1, "if": 2, "while": 2}
_MOST_FIGURE = 1 << 48


def _kind(type: Type) -> object:
    """What two types must share for a value to pass from one to the other."""
    return (type.element, type.rank) if isinstance(type, BufferType) else WIDTH[type]


def check_statement(
    statement: Statement,
    variables: Sequence[Type],
    kernels: dict[str, Kernel],
    data: Mapping[str, bytes],
) -> None:
    """Raises ValueError unless the statement's operands, results and blocks suit its op."""
    given = [x.type if isinstance(x, Constant) else variables[x] for x in statement.operands]
    made = [variables[x] for x in statement.results]
    op = statement.op
    if op in ("launch", "wait") and statement.name not in kernels:
        raise ValueError(f"the bundle has no kernel '{statement.name}'")
    if op == "global" and statement.name not in data:
        raise ValueError(f"the bundle has no data '{statement.name}'")
    if op in OPS:
        fits = len(made) == 1 and OPS[op].accepts(list(map(str, given)), str(made[0]))
    else:
        operands, results = _signature(statement, given, made, kernels)
        fits = list(map(_kind, [*given, *made])) == list(map(_kind, [*operands, *results]))
        fits = fits and len(given) == len(operands)
    if not fits or len(statement.blocks) != _BLOCKS.get(op, 0):
        raise ValueError(f"the operands, results or blocks do not suit '{op}'")
    if op == "local":
        _check_local(statement, made[0])
    if op == "global":
        _check_data(statement, made[0], data[statement.name])


def _check_data(statement: Statement, type: Type, data: bytes) -> None:
    """A global's file is empty if it starts as zeros, and otherwise has every element."""
    assert isinstance(type, BufferType)
    size = math.prod(extent or 0 for extent in type.shape) * byte_size(type.element)
    if 0 < len(data) < size:
        raise ValueError(
            f"{statement.name}.bin is cut short: it has {len(data):,} of {size:,} bytes"
        )


def _check_local(statement: Statement, type: Type) -> None:
    assert isinstance(type, BufferType)
    if not all(isinstance(x, Constant) and x.signed >= 0 for x in statement.operands):
        raise ValueError("a local's array and address are constants that are not negative")
    figures = (*type.shape, *type.strides)
    if type.offset != 0 or not all(x is not None and 0 <= x <= _MOST_FIGURE for x in figures):
        raise ValueError("a local has offset 0, and static sizes and strides from 0 to 2^48")


def _signature(
    statement: Statement, given: list[Type], made: list[Type], kernels: dict[str, Kernel]
) -> tuple[Sequence[Type], Sequence[Type]]:
    match statement.op, given, made:
        case "set", _, _:
            return made, made
        case "layout", _, _:
            return [], []
        case "for", _, _:
            return ["index"] * 3, ["index"]
        case (("if" | "while" | "check"), _, _):
            return ["i1"], []
        case "launch", _, _:
            return kernels[statement.name].parameters, ["index"]
        case "wait", _, _:
            return ["index"], [type for type, _ in kernels[statement.name].results]
        case "await", _, _:
            return ["index"], []
        case "local", _, [BufferType() as buffer]:
            return ["index"] * 2, [buffer]
        case (("transfer_in" | "transfer_out"), [BufferType() as buffer, *_], _):
            lists = 2 if len(given) == 2 + 2 * buffer.rank else 3
            return [buffer, buffer, *["index"] * (lists * buffer.rank)], ["index"]
        case "load", [BufferType() as buffer, *_], _:
            return [buffer, *["index"] * buffer.rank], [buffer.element]
        case "store", [_, BufferType() as buffer, *_], _:
            return [buffer.element, buffer, *["index"] * buffer.rank], []
        case (("size" | "stride"), [BufferType() as buffer, *_], _):
            return [buffer, "index"], ["index"]
        case (("offset" | "base"), [BufferType() as buffer], _):
            return [buffer], ["index"]
        case "free", [BufferType() as buffer], _:
            return [buffer], []
        case (("alloc" | "scratch" | "global"), _, [BufferType() as buffer]):
            return ["index"] * (2 + 2 * buffer.rank), [buffer]
        case "view", [BufferType() as source, *_], [BufferType() as view]:
            if source.element == view.element:
                return [source, *["index"] * (1 + 2 * view.rank)], [view]
        case "view_bytes", [BufferType(element="i8") as source, *_], [BufferType() as view]:
            return [source, *["index"] * (2 + 2 * view.rank)], [view]
    raise ValueError(f"the host has no '{statement.op}' for these operands")
