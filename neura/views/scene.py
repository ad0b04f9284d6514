"""All that the views show of one program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from neura.analysis.tasks import MappedLoop, Task
from neura.isa.bundle import Bundle
from neura.isa.kernel import Kernel
from neura.physical.technology import Technology, load_technology
from neura.sim.machine import Run
from neura.views.silicon import Silicon, silicon_of


@dataclass(frozen=True)
class Scene:
    """All that the views show of one program.

    `sources` has the text of each file, by the name that the bundle's locations use.
    """

    title: str
    bundle: Bundle
    run: Run | None = None
    verified: bool | None = None
    tasks: tuple[Task, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    technology: Technology | None = None
    """None is the shipped one."""
    simulated: Run | None = None
    """The simulator's run, if `run` is on the Verilog, which counts no kernel's iterations."""

    @cached_property
    def silicon(self) -> Silicon:
        run = self.run
        if run and self.simulated:
            run = replace(run, kernels=self.simulated.kernels)
        return silicon_of(self.bundle, run, self.technology or load_technology(None))

    def kernels_of(self, task: Task) -> list[Kernel]:
        kernels = self.bundle.kernels.values()
        return [kernel for kernel in kernels if any(_became(loop, kernel) for loop in task.loops)]

    def loop_of(self, kernel: Kernel) -> MappedLoop | None:
        loops = (loop for task in self.tasks for loop in task.loops)
        return next((loop for loop in loops if _became(loop, kernel)), None)


def _became(loop: MappedLoop, kernel: Kernel) -> bool:
    same_place = (loop.location, loop.array) == (kernel.location, kernel.array)
    return same_place and loop.slots == {(*op.tile, op.time) for op in kernel.ops}
