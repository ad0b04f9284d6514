"""What a target gives the rest of the compiler."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from xdsl.ir import Operation

from neura.arch.model import Architecture, Restrictions
from neura.arch.reader import parse_architecture
from neura.dataflow.graph import KernelGraph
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
    """A loop as a machine's `code`, with its launch and the figures of its mapping.

    Of several for one loop, the one with the least `cost` is taken.
    """

    loop: WordLoop
    code: Code
    launch: Launch
    ops: int
    ii: int
    bounds: Bounds
    cost: tuple[int, int]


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


def view_of(title: str, architecture_file: str) -> Architecture:
    """A `Target.view`, whose messages name the machine."""
    view = parse_architecture(architecture_file, title)
    return replace(view, restrictions=Restrictions(machine=title))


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
    def candidates(
        self, scope: Operation, graph: KernelGraph, mappings: MappingMemo, effort: int
    ) -> Iterator[TargetKernel[Code]]:
        """One or more ways to run the graph. Raises Unsupported or MappingError if there is none.

        `scope` is its kernel, or a loop that is being tried.
        """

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
