"""All that the views show of one program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from neura.analysis.tasks import MappedLoop, Task
from neura.errors import NeuraError
from neura.isa.bundle import Bundle
from neura.isa.kernel import Kernel
from neura.physical.technology import Technology, load_technology
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.sim.machine import Run
from neura.sim.memory import Array
from neura.sim.profile import Profile, profile
from neura.views.names import Names
from neura.views.provenance import Provenance
from neura.views.silicon import Silicon, silicon_of
from neura.views.source_loops import SourceLoops


@dataclass(frozen=True)
class Scene:
    """All that the views show of one program. What is costly is worked out when first asked for.

    `sources` has the text of each file, by the name that the bundle's locations use. The
    program's own file is the first.
    """

    title: str
    bundle: Bundle
    run: Run | None = None
    verified: bool | None = None
    provenance: Provenance | None = None
    """None for a bundle that was read from its files."""
    sources: Mapping[str, str] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    technology: Technology | None = None
    """None is the shipped one."""
    simulated: Run | None = None
    """The simulator's run, if `run` is on the Verilog, which counts no kernel's iterations."""
    arguments: Sequence[Array] | None = None
    """Those that the run had, or that a run which faulted had."""
    failures: Sequence[str] = ()
    """The fault that stopped the run, or how the run differs from what it was compared with."""

    def stopped_by(self, error: NeuraError, arguments: Sequence[Array] | None) -> "Scene":
        return replace(self, arguments=arguments, failures=[str(error.diagnostic.without_folder())])

    @property
    def tasks(self) -> tuple[Task, ...]:
        return self.provenance.tasks if self.provenance else ()

    @property
    def owners(self) -> Sequence[str]:
        """The task of each statement of the host program's body."""
        return self.provenance.owners if self.provenance else [""] * len(self.bundle.host.body)

    @cached_property
    def names(self) -> Names:
        return Names(self.bundle, self.provenance.names if self.provenance else None)

    @cached_property
    def source_loops(self) -> SourceLoops:
        return SourceLoops(self.provenance.source if self.provenance else None)

    @cached_property
    def silicon(self) -> Silicon:
        run = self.run
        if run and self.simulated:
            run = replace(run, kernels=self.simulated.kernels)
        return silicon_of(self.bundle, run, self.technology or load_technology(None))

    @cached_property
    def profile(self) -> Profile | None:
        """From a second simulation. None unless that takes the very cycles of the run."""
        found = self._profile_of(self.bundle, self.owners)
        return found if found and self.run and found.cycles == self.run.cycles else None

    @cached_property
    def source_profile(self) -> Profile | None:
        """From a run of the program as it was read, on the same arguments."""
        if self.provenance is None:
            return None
        source = self.provenance.source
        return self._profile_of(Bundle(self.bundle.arch, source, {}), [""] * len(source.body))

    def _profile_of(self, bundle: Bundle, owners: Sequence[str]) -> Profile | None:
        if self.run is None or self.arguments is None:
            return None
        limit = max(self.run.cycles.total, DEFAULT_MAX_CYCLES)
        try:
            return profile(bundle, self.arguments, owners, limit)
        except NeuraError:
            return None

    def kernels_of(self, task: Task) -> list[Kernel]:
        kernels = self.bundle.kernels.values()
        return [kernel for kernel in kernels if any(_became(loop, kernel) for loop in task.loops)]

    def loop_of(self, kernel: Kernel) -> MappedLoop | None:
        loops = (loop for task in self.tasks for loop in task.loops)
        return next((loop for loop in loops if _became(loop, kernel)), None)


def _became(loop: MappedLoop, kernel: Kernel) -> bool:
    same_place = (loop.location, loop.array) == (kernel.location, kernel.array)
    return same_place and loop.slots == {(*op.tile, op.time) for op in kernel.ops}
