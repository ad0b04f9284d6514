"""The cycles that kernels take for each iteration of the source's loops."""

from collections import defaultdict
from dataclasses import dataclass

from neura.errors import Location
from neura.views.scene import Scene
from neura.views.source_loops import SourceLoop


@dataclass(frozen=True, slots=True)
class LoopRun:
    """The iterations of one loop of the source in a run, and the cycles of all its `kernels`."""

    kernels: list[str]
    iterations: int
    cycles: int


@dataclass(frozen=True, slots=True)
class Pace:
    """A kernel's iteration has room for `copies` iterations of the source's loop at `location`."""

    location: Location
    copies: int
    run: LoopRun | None


def paces(scene: Scene) -> dict[str, Pace]:
    """By kernel, for those whose loop can be told."""
    by_loop: dict[SourceLoop, dict[str, int]] = defaultdict(dict)
    for kernel in scene.bundle.kernels.values():
        if found := scene.source_loops.copies_in(kernel, scene.bundle.arch.arrays[kernel.array]):
            by_loop[found[0]][kernel.name] = found[1]
    runs = {loop: _loop_run(scene, loop, copies) for loop, copies in by_loop.items()}
    return {
        name: Pace(loop.location, n, runs[loop])
        for loop, copies in by_loop.items()
        for name, n in copies.items()
    }


def _loop_run(scene: Scene, loop: SourceLoop, copies: dict[str, int]) -> LoopRun | None:
    """`copies` are by kernel. One that is masked off, or that repeats another, does not count."""
    if scene.run is None or scene.source_profile is None:
        return None
    uses = {name: use for name, use in scene.run.kernels.items() if name in copies and use.launches}
    own = set(map(id, loop.statements))
    in_source = sum(n for statement, n in scene.source_profile.iterations if id(statement) in own)
    # The host, or a kernel that counts for another loop, may have run some of them.
    room = sum(use.iterations * copies[name] for name, use in uses.items())
    if not (iterations := min(in_source, room)):
        return None
    return LoopRun(list(uses), iterations, sum(use.cycles for use in uses.values()))
