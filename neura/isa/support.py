"""Which ops and types an array has."""

from collections.abc import Iterable

from neura.arch.model import Architecture
from neura.arch.units import FUNCTION_UNITS
from neura.isa.fused import stand_in
from neura.isa.ops import ANY_TILE, ENTRIES
from neura.isa.types import WIDTH, WORD


def has_op(arch: Architecture, opcode: str) -> bool:
    if opcode == "frem" and arch.limits.float_remainder is False:
        return False
    unit = unit_for(arch, opcode)
    return unit == ANY_TILE or unit in arch.units


def unit_for(arch: Architecture, opcode: str) -> str | None:
    """The op's own unit, unless the array has only a fused op that does its work."""
    unit = ENTRIES[opcode].unit
    fused = None if unit in arch.units else stand_in(arch, opcode)
    return fused.name if fused else unit


def lacks_unit(arch: Architecture, opcode: str) -> bool:
    """Whether no array of the system has the op."""
    return not any(has_op(array, opcode) for array in arch.arrays)


def lacks_function(arch: Architecture, opcode: str) -> bool:
    """Whether the op is a math function that no array has. `rsqrt` runs on the unit of `sqrt`."""
    opcode = "sqrt" if opcode == "rsqrt" else opcode
    return ENTRIES[opcode].unit in FUNCTION_UNITS and lacks_unit(arch, opcode)


def is_narrow(arch: Architecture) -> bool:
    """Whether the array's data is narrower than an `index`."""
    return (arch.limits.data_width or WIDTH["index"]) < WIDTH["index"]


def is_short(arch: Architecture) -> bool:
    """Whether it is narrower than a subscript too."""
    return (arch.limits.data_width or WIDTH["index"]) < WIDTH[WORD]


def index_type(arch: Architecture) -> str:
    """The array's widest integer: the type of its counters, and of the indices of its accesses."""
    return f"i{arch.limits.data_width}" if is_narrow(arch) else "index"


def subscript_type(index: str) -> str:
    """The type in which a memory unit sums indices of the type `index`."""
    return index if WIDTH[index] >= WIDTH[WORD] else WORD


def too_wide(arch: Architecture, types: Iterable[str | None]) -> str | None:
    """The first of the scalar types that the array cannot hold."""
    if not is_narrow(arch):
        return None
    return next((x for x in types if WIDTH.get(x or "", 0) > WIDTH[index_type(arch)]), None)
