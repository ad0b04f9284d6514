"""What Neura tells a user about their input: errors, warnings and remarks."""

from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Literal


@dataclass(frozen=True, slots=True, order=True)
class Location:
    """A place in a file. Lines and columns count from 1; line 0 means the whole file."""

    file: str
    line: int = 0
    column: int = 0
    layer: str = field(default="", compare=False, repr=False)
    """In a network, the layer that this place was run for."""

    def without_folder(self) -> "Location":
        return Location(PurePath(self.file).name, self.line, self.column, self.layer)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One message: the place, the cause and, where there is one, a way out."""

    severity: Literal["error", "warning", "remark"]
    cause: str
    where: Location | None = None
    fix: str | None = None

    def without_folder(self) -> "Diagnostic":
        return replace(self, where=self.where and self.where.without_folder())

    def __str__(self) -> str:
        place = f"{self.where}: " if self.where else ""
        way_out = f"\n  help: {self.fix}" if self.fix else ""
        return f"{place}{self.severity}: {self.cause}{way_out}"


@dataclass(frozen=True, slots=True)
class HostRemark(Diagnostic):
    """A remark that says why code runs on the host: the loop around `where`, or else all of `task`.

    The task tells apart ops that share a location, as those of an inlined function do.
    """

    task: str = field(default="", compare=False)


class NeuraError(Exception):
    """Bad input, or a fault in the user's program. The commands print it and exit 1."""

    def __init__(self, cause: str, where: Location | None = None, fix: str | None = None) -> None:
        super().__init__(cause, where, fix)
        self.diagnostic = Diagnostic("error", cause, where, fix)

    def __str__(self) -> str:
        return str(self.diagnostic)


class Mismatch(NeuraError):
    """A run faulted where the run that it is compared with does not. The commands exit 3."""


class UsageError(NeuraError):
    """A wrong option or pipeline. The commands print it and exit 2."""
