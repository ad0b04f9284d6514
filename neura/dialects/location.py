"""Where an operation came from."""

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

from neura.errors import Location, NeuraError


def location_of(op: Operation) -> Location | None:
    """The operation's place in the source, or that of its nearest ancestor that has one."""
    current: Operation | None = op
    while current is not None:
        if isinstance(place := current.location, FileLineColLoc):
            return Location(place.filename.data, place.line.data, place.column.data)
        current = current.parent_op()
    return None


def error_at(op: Operation, cause: str, fix: str | None = None) -> NeuraError:
    return NeuraError(cause, location_of(op), fix)
