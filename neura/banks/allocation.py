"""How long each local buffer lives, and addresses at which those that live together lie apart."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from neura.analysis.placement import local_of
from neura.dialects import neura, taskflow
from neura.dialects.location import error_at
from neura.dialects.scalars import is_memref
from neura.dialects.system import LocalOp, Transfer

ALIGNMENT = 8
"""Of a local buffer that is given no first bank: the size of the widest element."""

_USERS = (
    *("memref.load", "memref.store", "affine.load", "affine.store", "neura.gep", "neura.offset"),
    *("memref.dealloc", neura.KernelOp.name, taskflow.TaskOp.name, taskflow.YieldOp.name),
)


@dataclass(frozen=True, slots=True)
class Lifetime:
    """The time for which a buffer is in use: from the op at position `first` to that at `last`."""

    first: int
    last: float

    def meets(self, other: "Lifetime") -> bool:
        return self.first <= other.last and other.first <= self.last


@dataclass(frozen=True, slots=True)
class Request:
    """Room for a buffer, at an address that leaves `residue` when divided by `period`."""

    lifetime: Lifetime
    bytes: int
    period: int
    residue: int = 0


def first_fit(requests: Iterable[Request]) -> list[int]:
    """The lowest free address for each. The requests come in the order in which they begin."""
    addresses: list[int] = []
    live: list[tuple[int, int, float]] = []
    for request in requests:
        live = sorted(taken for taken in live if taken[2] >= request.lifetime.first)
        address = request.residue
        for start, end, _ in live:
            if address + request.bytes <= start:
                break
            address = max(address, end + (request.residue - end) % request.period)
        addresses.append(address)
        live.append((address, address + request.bytes, request.lifetime.last))
    return addresses


def peak(requests: Sequence[Request]) -> int:
    ends = (at + request.bytes for at, request in zip(first_fit(requests), requests))
    return max(ends, default=0)


def forever(lifetime: Lifetime) -> Lifetime:
    return Lifetime(lifetime.first, math.inf)


def lifetimes(function: Operation) -> Mapping[LocalOp, Lifetime]:
    """The positions, in a walk, of each local and of the end of the last op that holds a use."""
    found: dict[LocalOp, Lifetime] = {}
    position = 0

    def visit(op: Operation) -> set[LocalOp]:
        nonlocal position
        position += 1
        used = {
            local for operand in op.operands if is_memref(operand) and (local := local_of(operand))
        }
        if isinstance(op, Transfer):
            if not local_of(op.local):
                cause = "a transfer's second buffer must be a local one"
                raise error_at(op, cause, "make it with 'neura.local'")
        elif used and op.name not in _USERS:
            cause = f"'{op.name}' cannot take a local buffer"
            raise error_at(op, cause, "only load it, store it and transfer it")
        if isinstance(op, LocalOp):
            found[op] = Lifetime(position, position)
        for region in () if isinstance(op, neura.KernelOp) else op.regions:
            for child in (nested for block in region.blocks for nested in block.ops):
                used |= (inside := visit(child))
                for local in inside:
                    if local.parent is child.parent:
                        found[local] = Lifetime(found[local].first, position)
        return used

    visit(function)
    return found
