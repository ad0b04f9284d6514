"""The steps of a transfer between two locals, timed as `neura_direct` in the Verilog takes them."""

from collections import deque

from neura.arch.model import Architecture
from neura.encoding import costs
from neura.encoding.descriptors import Descriptor, direct_lanes, direct_steps
from neura.sim.scheduler import TransferPath
from neura.sim.walker import Walk


class DirectSteps:
    """A descriptor between two locals that got the data port in cycle `start`.

    `walks` are for the home and for the local. The source reads ahead of the target by a bounded
    number of steps. Within one array both use the same lanes, and writing goes first.
    """

    def __init__(
        self,
        arch: Architecture,
        path: TransferPath,
        descriptor: Descriptor,
        walks: tuple[Walk, Walk],
        start: int,
    ) -> None:
        assert path.far is not None
        self.now, lanes = start + costs.DIRECT_START_CYCLES, direct_lanes(arch)
        for walk, end in zip(walks, descriptor.ends()):
            walk.begin(end, lanes, self.now)
        self._source, self._target = walks if path.channel.inward else walks[::-1]
        self._latency = costs.direct_latency(arch, path.far.use.array, path.array.use.array)
        self._held, self._shares_lanes = costs.direct_steps_held(arch), path.far is path.array
        self._left = direct_steps(descriptor, lanes)
        self._arrivals: deque[int] = deque()

    def proceed(self, until: int) -> int:
        """Carries out the cycles before `until`, and returns the steps that are left to write."""
        arrivals = self._arrivals
        while self._left and (now := self.now) < until:
            writes = bool(arrivals) and arrivals[0] <= now
            has_room = len(arrivals) < min(self._held, self._left)
            may_read = has_room and not (writes and self._shares_lanes)
            if may_read and self._source.completes_step(now):
                arrivals.append(now + self._latency)
            if writes and self._target.completes_step(now):
                arrivals.popleft()
                self._left -= 1
            self.now += 1
        return self._left
