"""Runs a program for a target: the host as in any simulation, and kernels in the interpreter."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from neura.errors import NeuraError
from neura.isa.bundle import Bundle
from neura.isa.host import Operand, Statement, roots_of
from neura.isa.types import BufferType, Constant, byte_size
from neura.sim.faults import Fault, Site
from neura.sim.host import Host
from neura.sim.machine import Execution, Machine
from neura.sim.memory import Array
from neura.sim.state import Word
from neura.targets.faults import PastCycleLimit
from neura.targets.image import Buffer, Image
from neura.targets.target import Target, TargetKernel


class _TargetHost(Host):
    """Python serves each launch and each wait."""

    def _launch(self, statement: Statement, site: Site) -> None:
        self._settle()
        self._ask(statement, site)

    _wait = _launch


class TargetMachine(Machine):
    """The simulator for a `bundle` that has only a host, and the `files` of a target's kernels."""

    def __init__(
        self,
        bundle: Bundle,
        target: Target[Any],
        kernels: Mapping[str, TargetKernel[Any]],
        files: Mapping[str, bytes],
    ) -> None:
        self.target, self.kernels, self.files = target, kernels, files
        super().__init__(bundle)

    def _host_type(self) -> type[Host]:
        return _TargetHost

    def _execution(self, max_cycles: int) -> Execution:
        return _TargetExecution(self, max_cycles)

    def take_snapshots(
        self, inputs: Sequence[Array], max_cycles: int, taken: dict[str, Mapping[str, bytes]]
    ) -> None:
        """Runs on the `inputs`, and enters in `taken` the files of each kernel's first launch.

        If the run faults, those from before the fault stay there.
        """
        with suppress(_AllSeen):
            _Snapshots(self, max_cycles, taken).run(inputs)


class _TargetExecution(Execution):
    """The host waits for each kernel as soon as it has launched it."""

    def __init__(self, machine: TargetMachine, max_cycles: int) -> None:
        super().__init__(machine, max_cycles)
        self.kernels, self._in_bytes = machine.kernels, machine.target.addresses_bytes
        self.runner = machine.target.runner(machine.files, machine.kernels)
        self._roots = roots_of(self.program)
        self._results: list[int] = []

    def _answer(self, statement: Statement, kept: int) -> None:
        if statement.op == "launch":
            arguments = list(map(self._argument, statement.operands))
            launch = self.kernels[statement.name].launch
            image = Image(launch, arguments, self.memory, self._in_bytes)
            self._launch(statement, image)
            self._results = image.finish()
        elif statement.op == "wait":
            for variable, word in zip(statement.results, self._results):
                self.state[self.host.slot(variable).at] = word
        else:
            super()._answer(statement, kept)

    def _launch(self, statement: Statement, image: Image) -> None:
        allowed = int(self.state[Word.LIMIT] - self.state[Word.CLOCK])
        try:
            cycles = self.runner.launch(statement.name, image, allowed)
        except NeuraError as error:
            is_limit = isinstance(error, PastCycleLimit)
            fix = "raise --max-cycles" if is_limit else None
            fault = Fault(f"{statement.name}: {error.diagnostic.cause}", statement.location, fix)
            fault.kind = "limit" if is_limit else "message"
            raise fault from None
        self.state[Word.CLOCK] += sum(cycles)
        self.state[[Word.FABRIC_CYCLES, Word.WAITED_CYCLES]] += cycles.running
        self.state[Word.LAUNCH_CYCLES] += cycles.launch
        self.state[Word.CONFIG_CYCLES] += cycles.config
        self.state[Word.LAUNCHES] += 1

    def _argument(self, operand: Operand) -> int | Buffer:
        if isinstance(operand, Constant):
            return operand.word
        slot = self.host.slot(operand)
        if not isinstance(slot.type, BufferType):
            return int(self.state[slot.at])
        address, elements = self.state[[slot.at, slot.extent]].tolist()
        return Buffer(self._name(operand), address, elements, byte_size(slot.type.element))

    def _name(self, buffer: int) -> str:
        """An argument's name in an .npz file, or a global's, or else one that is made up."""
        names = (
            self.program.symbols[root]
            if isinstance(root, str)
            else f"{'arg' if root < self.program.arguments else 'temporary'}{root}"
            for root in self._roots[buffer]
        )
        return " or ".join(sorted(names))


class _AllSeen(Exception):
    """Each kernel has had its snapshot, so the run need not go on."""


class _Snapshots(_TargetExecution):
    def __init__(
        self, machine: TargetMachine, max_cycles: int, taken: dict[str, Mapping[str, bytes]]
    ) -> None:
        super().__init__(machine, max_cycles)
        self._taken = taken

    def _launch(self, statement: Statement, image: Image) -> None:
        if statement.name not in self._taken:
            self._taken[statement.name] = self.runner.snapshot(statement.name, image)
        if len(self._taken) == len(self.kernels):
            raise _AllSeen
        super()._launch(statement, image)
