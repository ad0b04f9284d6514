"""A run's timeline with all that the host does, and what each array waits for when it is idle."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from neura.sim.host_meter import HostPart
from neura.sim.usage import Span
from neura.views.host_work import HostWork
from neura.views.scene import Scene

_HOSTS = ("host", "config", "launch", "wait")
"""The kinds of span that make up the host's time."""


@dataclass(frozen=True)
class Timeline:
    """The spans of a run by their start, which are complete up to the cycle `horizon`.

    A transfer has the source's name for its buffer. A `host` span has the number of its `HostWork`,
    and a `wait` the position in `spans` of what it waits for.
    """

    spans: list[Span]
    horizon: int

    def idle_cycles(self, array: int) -> Counter[str]:
        """The cycles in which the array runs no kernel, by what the host is doing then."""
        busy = [span for span in self.spans if span.kind == "kernel" and span.array == array]
        hosts = [span for span in self.spans if span.kind in _HOSTS]
        found = Counter[str]()
        for span in _outside(hosts, busy):
            found[self._cause(span, array)] += span.end - span.start
        return found

    def _cause(self, span: Span, array: int) -> str:
        if span.kind != "wait":
            return span.kind
        awaited = self.spans[int(span.name)] if span.name else span
        if awaited.kind.startswith("transfer"):
            return "transfer"
        # A driver takes some cycles to start the array's own kernel, and to see that it has ended.
        return "kernel" if awaited.kind == "kernel" and awaited.array != array else "launch"


def timeline_of(scene: Scene, works: Sequence[HostWork]) -> Timeline | None:
    """None without a profile."""
    if (profile := scene.profile) is None:
        return None
    spans = [replace(span, end=min(span.end, profile.horizon)) for span in profile.spans]
    for span in spans:
        if span.kind.startswith("transfer"):
            span.name = scene.names.of_transfer(span.name)
    numbers = {part: str(n) for n, work in enumerate(works) for part in work.parts}
    stays = _stays(profile.entries, profile.horizon, numbers)
    spans += list(_outside(stays, [span for span in spans if span.kind in _HOSTS]))
    spans.sort(key=lambda span: span.start)
    _name_waits(spans)
    return Timeline(spans, profile.horizon)


def _stays(
    entries: Sequence[tuple[int, HostPart]], horizon: int, numbers: dict[HostPart, str]
) -> list[Span]:
    """The host's time in each `HostWork`, with its launches and waits there."""
    stays: list[Span] = []
    for (start, part), (end, _) in pairwise([*entries, (horizon, None)]):
        if part not in numbers or start == end:
            continue
        if stays and (stays[-1].name, stays[-1].end) == (numbers[part], start):
            stays[-1].end = end
        else:
            stays.append(Span("host", 0, numbers[part], start, end))
    return stays


def _outside(spans: Iterable[Span], holes: Sequence[Span]) -> Iterator[Span]:
    """The pieces of the spans that lie in none of the `holes`, which are in order and apart."""
    ends = [hole.end for hole in holes]
    for span in spans:
        start, n = span.start, bisect_right(ends, span.start)
        while n < len(holes) and holes[n].start < span.end:
            if start < holes[n].start:
                yield replace(span, start=start, end=holes[n].start)
            start, n = holes[n].end, n + 1
        if start < span.end:
            yield replace(span, start=start)


def _name_waits(spans: Sequence[Span]) -> None:
    """A wait is for the kernel or the transfer that ended last before it did."""
    ends = sorted((span.end, n) for n, span in enumerate(spans) if span.kind not in _HOSTS)
    for span in spans:
        if span.kind == "wait" and (found := bisect_right(ends, (span.end, len(spans)))):
            span.name = str(ends[found - 1][1])
