"""The source's names for arguments and buffers."""

from collections import defaultdict

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from neura.dialects.location import location_of
from neura.errors import Location


class SourceNames:
    """The names that the source gives to its functions' arguments and to its buffers.

    A name hint will not do, since xDSL drops the number from `%alloc_3`. So an argument is known by
    its position, and a buffer by the location of the op that makes it, which passes keep.
    """

    def __init__(self) -> None:
        self._arguments: dict[tuple[str, int], str] = {}
        self._buffers: dict[tuple[Location, str], dict[str, Attribute]] = defaultdict(dict)
        """For each location and layer, the type of each name."""

    def note(self, value: SSAValue, name: str) -> None:
        """The value must be in its function by now. Values of other kinds are passed over."""
        name = f"%{name}" if name.isdigit() else name
        if position := _position(value):
            self._arguments[position] = name
        is_buffer = isinstance(value.type, MemRefType)
        is_global = isinstance(value.owner, memref.GetGlobalOp)  # Its symbol says more.
        if is_buffer and not is_global and (where := _made_at(value)):
            self._buffers[where, where.layer][name] = value.type

    def of(self, value: SSAValue) -> str:
        """The name of an argument or a buffer. One that a pass made is called after its place."""
        if position := _position(value):
            return self._arguments.get(position, f"arg{position[1]}")
        op, where = value.owner, _made_at(value)
        names = self._candidates(value, where) if where else []
        if len(names) == 1:
            return names[0]
        if isinstance(op, memref.GetGlobalOp):
            return str(op.name_.string_value())
        if where and where.layer:
            return f"temporary of {where.layer}"
        if names:
            return " or ".join(names)
        return f"temporary of line {where.line}" if where and where.line else "temporary"

    def _candidates(self, buffer: SSAValue, where: Location) -> list[str]:
        """Several buffers may share a location, as the members of a struct do."""
        types = self._buffers.get((where, where.layer), {})
        if len(types) == 1:
            return list(types)
        names = [name for name in types if _stem(name) == _stem(buffer.name_hint or "")]
        return [name for name in names if types[name] == buffer.type] or names


def _stem(name: str) -> str:
    """The name without its numbers, of which each copy of a hint drops one."""
    return name.rstrip("_0123456789")


def _made_at(value: SSAValue) -> Location | None:
    return location_of(value.owner) if isinstance(value.owner, Operation) else None


def _position(value: SSAValue) -> tuple[str, int] | None:
    """For an argument of a function: the function's name, and its place there."""
    if isinstance(value, BlockArgument) and isinstance(op := value.block.parent_op(), func.FuncOp):
        return op.sym_name.data, value.index
    return None
