"""What each array and each kernel did during a run."""

from dataclasses import dataclass
from typing import Literal

from neura.arch.model import Coord
from neura.isa.host import ALIASING, HostProgram, Operand, walk
from neura.isa.kernel import Instruction

SpanKind = Literal["config", "launch", "kernel", "transfer_in", "transfer_out", "wait", "host"]
"""Only a trace and a profile keep spans, and only a profile those of the host's own work."""


@dataclass(slots=True)
class ArrayUse:
    """The totals of what one array did during a run.

    `busy_cycles` include the stalls; `transfer_cycles` are those of the array's engine.
    """

    array: int
    position: Coord
    busy_cycles: int = 0
    stall_cycles: int = 0
    launches: int = 0
    bytes_in: int = 0
    bytes_out: int = 0
    transfer_cycles: int = 0
    peak_scratchpad_bytes: int = 0
    """The highest end address of a local."""
    direct_bytes: int = 0
    """What its engine moved between two locals. `bytes_in` and `bytes_out` leave that out."""


@dataclass(frozen=True, slots=True)
class KernelUse:
    """The totals of one kernel's launches during a run.

    `iterations` leave out those that began after the last, before an `exit` could stop them.
    `running_cycles` leave out the stalls.
    """

    launches: int
    iterations: int
    running_cycles: int
    stall_cycles: int
    launch_cycles: int
    configurations: int
    config_cycles: int

    @property
    def cycles(self) -> int:
        return self.running_cycles + self.stall_cycles + self.launch_cycles + self.config_cycles


@dataclass(slots=True)
class Span:
    """The cycles from `start` up to `end`. `name` is the kernel's, or the transferred buffer's."""

    kind: SpanKind
    array: int
    name: str
    start: int
    end: int
    stalls: int = 0
    """How many of a kernel's cycles it was stalled in."""


@dataclass(frozen=True, slots=True)
class BankConflict:
    """The cycles that one access of a kernel has waited: at each bank, and for each access."""

    access: Instruction
    by_bank: tuple[int, ...]
    by_rival: dict[Instruction, int]


def buffer_names(program: HostProgram) -> list[str]:
    """For each variable, the argument or the allocation that it is a view of, or else itself."""
    sources: dict[int, set[Operand | None]] = {}
    for statement in walk(program.body):
        for n, result in enumerate(statement.results):
            source = statement.operands[n] if statement.op in ALIASING else None
            sources.setdefault(result, set()).add(source)
    names = [f"{'arg' if n < program.arguments else 'v'}{n}" for n in range(len(program.variables))]
    for variable, (source, *others) in sources.items():
        if isinstance(source, int) and not others and variable >= program.arguments:
            names[variable] = names[source]
    return names
