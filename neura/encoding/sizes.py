"""The sizes of the circuit: the architecture file's limits, or generous ones where it has none."""

from dataclasses import asdict, dataclass
from functools import lru_cache

from neura.arch.model import Architecture, Buses
from neura.arch.transfers import WORD_BYTES


@dataclass(frozen=True, slots=True)
class Sizes:
    """The sizes of the circuit.

    The fields of `Limits`, each with a value. The defaults stand for an absent key.
    """

    data_width: int = 64
    constants: int = 64
    operands: int = 5
    initial_values: int = 31
    kept_values: int = 31
    address_width: int = 32
    float_remainder: bool = True
    counter_depth: int = 8
    pipeline_stages: int = 128
    launch_values: int = 511

    @property
    def port_width(self) -> int:
        """Of a memory port, which is never narrower than a bank."""
        return max(self.data_width, 8 * WORD_BYTES)

    @property
    def entry_width(self) -> int:
        """Of an entry of a constant memory, which holds an operand, an address or a stride."""
        return max(self.data_width, self.address_width)


class PastLimit(Exception):
    """A kernel needs more than the circuit has. `key` is the limit in the architecture file."""

    def __init__(self, reason: str, key: str | None = None) -> None:
        super().__init__(reason, key)
        self.reason, self.key = reason, key


@lru_cache(maxsize=16)
def sizes_of(arch: Architecture) -> Sizes:
    given = {key: value for key, value in asdict(arch.limits).items() if value is not None}
    return Sizes(**given)


def buses_of(arch: Architecture) -> Buses:
    return arch.buses or Buses()


def bits_for(choices: int) -> int:
    """The width of a field that tells so many choices apart. No field is empty."""
    return max((choices - 1).bit_length(), 1)
