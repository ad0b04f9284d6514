"""The dialects that Neura reads, and what its passes share."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.ir import Dialect, Operation

from neura.dialects.names import SourceNames
from neura.errors import Diagnostic, HostRemark
from neura.progress import Progress

if TYPE_CHECKING:
    from neura.arch.model import Architecture
    from neura.mapper.memo import MappingMemo
    from neura.witness.program import NativeProgram

DIALECTS = {
    "affine": ("neura.dialects.affine", "Affine"),
    "arith": ("neura.dialects.arith", "Arith"),
    "bufferization": ("neura.dialects.bufferization", "Bufferization"),
    "builtin": ("xdsl.dialects.builtin", "Builtin"),
    "cf": ("neura.dialects.cf", "Cf"),
    "func": ("xdsl.dialects.func", "Func"),
    "index": ("neura.dialects.index", "Index"),
    "linalg": ("neura.dialects.linalg", "Linalg"),
    "llvm": ("neura.dialects.undefined", "LLVM"),
    "math": ("neura.dialects.math", "Math"),
    "memref": ("neura.dialects.memref", "MemRef"),
    "neura": ("neura.dialects.neura", "Neura"),
    "polygeist": ("neura.dialects.undefined", "Polygeist"),
    "scf": ("neura.dialects.scf", "Scf"),
    "taskflow": ("neura.dialects.taskflow", "Taskflow"),
    "ub": ("neura.dialects.undefined", "UB"),
}


class NeuraContext(Context):
    """xDSL's context, with the target and the warnings and remarks that passes have made."""

    def __init__(self, architecture: "Architecture | None" = None) -> None:
        # Unregistered attributes are kept as text. The parser refuses unregistered ops itself.
        super().__init__(allow_unregistered=True)
        self._architecture = architecture
        self.diagnostics: list[Diagnostic] = []
        self.host_choices: list[HostRemark] = []
        """Why passes have chosen the host for code. Only the HTML report shows these."""
        self.passed_over: dict[int, str] = {}
        """For each array, why the longest task that went elsewhere did so."""
        self.names = SourceNames()
        self.texts: dict[str, str] = {}
        """The program's other files of C or C++, and its own headers, by their paths."""
        self.progress: Progress = None
        """Told what a slow pass is doing."""
        self.needs_every_function = False
        """Set when no function is the entry, so that the reader may pass over none."""
        self.witnesses: dict[str, NativeProgram] = {}
        """For each function that was raised from LLVM IR, how to run that IR natively."""
        self.weights: Mapping[str, bytes] = {}
        """The contents of the resources that the program's text names and does not hold."""
        self.approximated: set[str] = set()
        """The names of the ops that passes have replaced by approximations."""
        self.target_runs: Callable[[Operation], bool] | None = None
        """For a machine that others built, which the architecture only resembles: whether it can
        run an innermost `scf.for`."""

    @property
    def architecture(self) -> "Architecture":
        """The target; the default one is loaded when a pass first asks."""
        if self._architecture is None:
            from neura.arch.reader import load_architecture

            self._architecture = load_architecture(None)
        return self._architecture

    def show(self, text: str) -> None:
        """Says what is being done, if anyone watches."""
        if self.progress:
            self.progress(text)

    @cached_property
    def mappings(self) -> "MappingMemo":
        """The kernels that passes have mapped so far."""
        from neura.mapper.memo import MappingMemo

        return MappingMemo()


def make_context(architecture: "Architecture | None" = None) -> NeuraContext:
    context = NeuraContext(architecture)
    for name, (module, variable) in DIALECTS.items():
        context.register_dialect(name, partial(_load, module, variable))
    return context


def _load(module: str, variable: str) -> Dialect:
    dialect: Dialect = getattr(import_module(module), variable)
    return dialect
