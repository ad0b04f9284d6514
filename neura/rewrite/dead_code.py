"""Removes ops whose results nothing uses."""

from xdsl.dialects import scf
from xdsl.ir import Operation
from xdsl.traits import IsTerminator

from neura.analysis.loops import children, is_for
from neura.analysis.memory import ALLOCATIONS
from neura.analysis.values import is_pure
from neura.dialects import affine
from neura.dialects.writer import erase

_HARMLESS = ("memref.load", "affine.load", "memref.reshape", *ALLOCATIONS)


def remove_dead_code(parent: Operation) -> bool:
    """Returns whether what is left in `parent` has no effect. A while loop might never end."""
    idle = True
    for op in reversed(list(children(parent))):
        if op.has_trait(IsTerminator):
            continue
        if op.regions:
            harmless = remove_dead_code(op) and (
                is_for(op) or isinstance(op, scf.IfOp | affine.IfOp)
            )
        else:
            harmless = is_pure(op) or op.name in _HARMLESS
        if harmless and not any(result.uses for result in op.results):
            erase(op)
        idle = idle and harmless
    return idle
