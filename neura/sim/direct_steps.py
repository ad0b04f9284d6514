"""The steps of a transfer between two locals, timed as `neura_direct` in the Verilog takes them."""

from collections import deque

from neura.arch.model import Architecture
from neura.encoding import costs
from neura.encoding.descriptors import Descriptor, direct_lanes
from neura.sim.local_memory import BankLog
from neura.sim.scheduler import ArrayState, TransferPath


class _Side:
    """One end. `steps` has the banks that each of its remaining steps still needs."""

    def __init__(self, array: ArrayState, steps: list[list[int]]) -> None:
        assert array.memory is not None
        self._log: BankLog | None = array.memory.log
        self.steps = deque(
            list(map(self._log.bank_of, step)) if self._log else [] for step in steps
        )

    def completes(self, state: "memoryview[int]", now: int) -> bool:
        """Spends one cycle on the next step."""
        for bank in set(self.steps[0]):
            if self._log and not self._log.is_taken(state, now, bank):
                self.steps[0].remove(bank)
        if self.steps[0]:
            return False
        self.steps.popleft()
        return True


class DirectSteps:
    """A descriptor between two locals that got the data port in cycle `start`.

    The source reads ahead of the target by a bounded number of steps. Within one array both use
    the same lanes, and writing goes first.
    """

    def __init__(
        self, arch: Architecture, path: TransferPath, descriptor: Descriptor, start: int
    ) -> None:
        assert path.far is not None
        steps = list(descriptor.direct_steps(direct_lanes(arch)))
        assert path.channel.far is not None
        bases = path.channel.far.ctypes.data, path.channel.address
        sides = [
            _Side(array, [[bases[n] + piece[n] for piece in step] for step in steps])
            for n, array in enumerate((path.far, path.array))
        ]
        self._source, self._target = sides if path.channel.inward else sides[::-1]
        self._latency = costs.direct_latency(arch, path.far.use.array, path.array.use.array)
        self._held, self._shares_lanes = costs.direct_steps_held(arch), path.far is path.array
        self._now = start + costs.DIRECT_START_CYCLES
        self._arrivals: deque[int] = deque()

    def proceed(self, state: "memoryview[int]", time: int) -> int:
        """Carries out the cycles before `time`, and returns the steps that are left to write."""
        arrivals = self._arrivals
        while self._target.steps and (now := self._now) < time:
            writes = bool(arrivals) and arrivals[0] <= now
            may_read = len(arrivals) < self._held and not (writes and self._shares_lanes)
            if may_read and self._source.steps and self._source.completes(state, now):
                arrivals.append(now + self._latency)
            if writes and self._target.completes(state, now):
                arrivals.popleft()
            self._now += 1
        return len(self._target.steps)
