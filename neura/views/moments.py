"""A trace cycle by cycle: what the host, each array and each engine is doing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from neura.sim.trace import Event, Trace
from neura.sim.usage import Span


@dataclass(frozen=True, slots=True)
class Moment:
    """What the host, the arrays and the engines are doing in one cycle.

    `host` is None while the host runs its own statements. The dictionaries are by array.

    An array in `kernels` but not in `beats`, which has the kernel's own cycle, is stalled.
    """

    cycle: int
    host: Span | None
    kernels: dict[int, Span]
    beats: dict[int, int]
    transfers: dict[int, Span]
    events: list[Event]


def moments(trace: Trace) -> Iterator[Moment]:
    starting: dict[int, list[Span]] = defaultdict(list)
    for span in trace.spans:
        starting[max(span.start, trace.cycles.start)].append(span)
    active: list[Span] = []
    for cycle in trace.cycles:
        active = [span for span in active + starting[cycle] if span.end > cycle]
        kernels = {span.array: span for span in active if span.kind == "kernel"}
        yield Moment(
            cycle,
            next((span for span in active if span.kind in ("config", "launch", "wait")), None),
            dict(sorted(kernels.items())),
            {n: trace.beats[n, cycle] for n in kernels if (n, cycle) in trace.beats},
            {span.array: span for span in active if span.kind.startswith("transfer")},
            list(trace.events(cycle)),
        )
