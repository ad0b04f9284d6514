"""The places where a run can stop, and what the user is told there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from neura.errors import Location, NeuraError
from neura.isa.kernel import Instruction, Kernel
from neura.isa.types import OUTSIDE_VIEW
from neura.sim.memory import Array
from neura.sim.state import Mark, Slot, Word

Kind = Literal[
    "subscript", "address", "division", "step", "bound", "collision", "limit", "local", "message"
]

IN_BOUNDS = "check the subscript, the loop bounds and the sizes of the inputs"
NOT_HELD = "transfer the data in and await the transfer, or compile the program again"


@dataclass(frozen=True, slots=True)
class Site:
    """A check in the native code. `loops` are the words of the host's enclosing loop indices."""

    kind: Kind
    location: Location | None
    loops: tuple[int, ...] = ()
    message: str = ""
    fix: str | None = None
    kernel: Kernel | None = None
    instruction: Instruction | None = None
    buffer: Slot | None = None
    counters: tuple[tuple[int, int, int], ...] = ()
    """For each counter, the words of its start, step and number of trips."""


class Fault(NeuraError):
    """A fault of the running program.

    For an access out of bounds, `overrun` is the allocation's address, the dimension (or -1 if the
    access left the allocation) and the index; `argument` is the argument that it belongs to.
    """

    kind: Kind
    overrun: tuple[int, int, int] | None = None
    argument: int | None = None
    kernel: str | None = None
    """The kernel, if it was one of its instructions that faulted."""
    made_inputs: Sequence[Array] | None = None
    """The arguments of the run, if they were seeded."""

    @property
    def is_stop(self) -> bool:
        """Whether it is a failed assertion or a division by zero, which stop a native run too."""
        return self.kind == "division" or self.diagnostic.cause.startswith("assertion failed")


def out_of_bounds(index: int, dimension: int, size: int) -> str:
    if index == OUTSIDE_VIEW:
        return "access out of bounds: an index is outside of its view"
    return f"access out of bounds: index {index} in dimension {dimension}, of size {size}"


def outside_allocation(position: int, extent: int) -> str:
    return f"access out of bounds: element {position} of {extent} allocated"


def explain(
    site: Site,
    sites: Sequence[Site],
    state: Sequence[int],
    beyond: Callable[[int], str] | None = None,
) -> Fault:
    """An instruction's site stores the iteration and the cycle first, then the check's values.

    In a system, `beyond` gives the cause for an address that a transfer has marked as outside.
    """
    values = [int(word) for word in state[Word.FAULT : Word.FAULT + 5]]
    on_array = site.kernel is not None
    loops = sites[state[Word.LAUNCH_SITE]].loops if on_array else site.loops
    indices = [str(state[word]) for word in loops]
    place = ""
    if site.kernel and site.instruction:
        iteration, cycle, *values = values
        indices += _indices(site, iteration, state)
        place = (
            f", on tile {site.instruction.tile} in cycle {state[Word.STARTED] + cycle} "
            f"(cycle {cycle} of {site.kernel.name})"
        )
    cause, fix = _cause(site, values, state, beyond)
    when = f", in iteration ({', '.join(indices)})" if indices else ""
    fault = Fault(cause + when + place, site.location, fix)
    fault.kind = site.kind
    fault.kernel = site.kernel.name if site.kernel and site.instruction else None
    if site.buffer:
        dimension = values[1] if site.kind == "subscript" else -1
        fault.overrun = (int(state[site.buffer.at]), dimension, values[0])
    return fault


def _indices(site: Site, iteration: int, state: Sequence[int]) -> list[str]:
    if not site.counters:
        return [f"trip {iteration}"]
    indices = []
    for start, step, trips in reversed(site.counters):
        iteration, trip = divmod(iteration, int(state[trips]))
        indices.append(str(state[start] + trip * state[step]))
    return indices[::-1]


def _cause(
    site: Site, values: list[int], state: Sequence[int], beyond: Callable[[int], str] | None
) -> tuple[str, str | None]:
    match site.kind:
        case "subscript":
            return out_of_bounds(*values[:3]), IN_BOUNDS
        case "address":
            return outside_allocation(*values[:2]), IN_BOUNDS
        case "local":
            if beyond and values[0] & Mark.OUTSIDE.repeated(8):
                return beyond(values[1]), IN_BOUNDS
            byte = f"byte {values[1] - values[2]} of the array's memory"
            return f"{byte} was never transferred or written", NOT_HELD
        case "division":
            return "division by zero", "guard the division, or check the inputs"
        case "step":
            return f"the loop's step is {values[0]}", "make the step positive"
        case "bound":
            return "a bound or the step of the loop is past ±2^62", "count from nearer to zero"
        case "collision":
            return "two stores write one address in one cycle", "compile the program again"
        case "limit":
            return (
                f"the run passed the limit of {state[Word.LIMIT]:,} cycles",
                "raise --max-cycles, or look for a loop that never ends",
            )
    return site.message, site.fix
