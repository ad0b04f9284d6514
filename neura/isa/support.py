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
    unit = ENTRIES[opcode].unit
    return unit == ANY_TILE or unit in arch.units or stand_in(arch, opcode) is not None


def lacks_unit(arch: Architecture, opcode: str) -> bool:
    """Whether no array of the system has the op."""
    return not any(has_op(array, opcode) for array in arch.arrays)


def lacks_function(arch: Architecture, opcode: str) -> bool:
    """Whether the op is a math function that no array has. `rsqrt` runs on the unit of `sqrt`."""
    opcode = "sqrt" if opcode == "rsqrt" else opcode
    return ENTRIES[opcode].unit in FUNCTION_UNITS and lacks_unit(arch, opcode)


def is_narrow(arch: Architecture) -> bool:
    """Whether the array's data is 32 bits wide."""
    return arch.limits.data_width == WIDTH[WORD]


def index_type(arch: Architecture) -> str:
    """The type of the array's counters, and of the indices of its accesses."""
    return WORD if is_narrow(arch) else "index"


def too_wide(arch: Architecture, types: Iterable[str | None]) -> str | None:
    """The first of the scalar types that the array cannot hold."""
    if not is_narrow(arch):
        return None
    return next((type for type in types if WIDTH.get(type or "", 0) > WIDTH[WORD]), None)
