"""Where an operation came from."""

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

from neura.errors import Location, NeuraError

IN_LAYER = "//layer:"
"""In the IR of a network, a location's file goes on with this and the name of a layer.

So the layer stays with an op through every pass that keeps its location, and in printed IR.
"""


def location_of(op: Operation) -> Location | None:
    """The operation's place in the source, or that of its nearest ancestor that has one."""
    current: Operation | None = op
    while current is not None:
        if isinstance(place := current.location, FileLineColLoc):
            file, _, layer = place.filename.data.partition(IN_LAYER)
            return Location(file, place.line.data, place.column.data, layer)
        current = current.parent_op()
    return None


def error_at(op: Operation, cause: str, fix: str | None = None) -> NeuraError:
    return NeuraError(cause, location_of(op), fix)
