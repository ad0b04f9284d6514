"""What a target gives the rest of the compiler."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from neura.arch.model import Architecture
from neura.dataflow.graph import KernelGraph
from neura.dialects import neura
from neura.errors import Diagnostic
from neura.isa.host import HostProgram
from neura.mapper.bounds import Bounds
from neura.mapper.memo import MappingMemo
from neura.targets.image import Image
from neura.targets.launch import Launch
from neura.targets.loop import WordLoop

Code = TypeVar("Code")


@dataclass(frozen=True)
class TargetKernel(Generic[Code]):
    """A loop as a machine's `code`, with its launch and the figures of its mapping."""

    loop: WordLoop
    code: Code
    launch: Launch
    ops: int
    ii: int
    bounds: Bounds


class LaunchCycles(NamedTuple):
    """Of one launch: running the kernel, starting it, and loading it."""

    running: int
    launch: int = 0
    config: int = 0


class Runner(ABC):
    """A machine that has been loaded from the written files, for one run of the program."""

    @abstractmethod
    def snapshot(self, name: str, image: Image) -> dict[str, bytes]:
        """The files that someone needs, besides the kernel's, to repeat a launch elsewhere."""

    @abstractmethod
    def launch(self, name: str, image: Image, cycle_limit: int) -> LaunchCycles:
        """Runs a kernel, and changes the image as it does. Raises NeuraError."""


class Target(ABC, Generic[Code]):
    """A machine that others built.

    `view` is how the passes up to `lower-kernel-to-dataflow` see it: as one of our own arrays, with
    the units whose ops the target may be able to lower.
    """

    name: str
    title: str
    view: Architecture
    addresses_bytes: bool
    """Otherwise an address counts words, and each element has a word of its own."""

    @abstractmethod
    def compile(
        self, kernel: neura.KernelOp, graph: KernelGraph, mappings: MappingMemo, effort: int
    ) -> TargetKernel[Code]:
        """Raises Unsupported or MappingError if the machine cannot run the kernel."""

    @abstractmethod
    def files(
        self, host: HostProgram, kernels: Mapping[str, TargetKernel[Code]]
    ) -> dict[str, bytes]:
        """What the machine loads. It does not depend on the program's inputs."""

    def remarks(self, host: HostProgram) -> list[Diagnostic]:
        """What the user should know of the host's share."""
        return []

    @abstractmethod
    def runner(
        self, files: Mapping[str, bytes], kernels: Mapping[str, TargetKernel[Code]]
    ) -> Runner:
        """It takes the kernels' instructions from the `files`."""
