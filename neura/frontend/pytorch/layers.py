"""Which layer and which line of Python each node of an exported graph came from."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from neura.errors import Location, NeuraError

_FRAME = re.compile(r'File "([^"]+)", line ([0-9]+),')
_LIBRARY = Path(torch.__file__).parent


@dataclass(frozen=True)
class Origin:
    """The operator, the layer and the line of Python that a node came from."""

    operator: str
    path: str
    """The layer's name in the module, such as `features.0`; empty for the module itself."""
    kind: str
    """The layer's class."""
    where: Location | None

    @staticmethod
    def of(node: Any, module: str) -> "Origin":
        path, kind = [("", module), *node.meta.get("nn_module_stack", {}).values()][-1]
        trace = _FRAME.findall(node.meta.get("stack_trace") or "")
        where = user_place([(file, int(line)) for file, line in trace])
        operator = node.args[1] if str(node.target) == "with_effects" else node.target
        return Origin(str(operator), path, str(kind).rpartition(".")[2], where)

    @property
    def buffer_name(self) -> str:
        """The layer's name; if that is only a number, after its class."""
        if not self.path:
            name = self.operator.removeprefix("aten.").partition(".")[0]
        else:
            name = f"{self.kind.lower()}_{self.path}" if self.path[0].isdigit() else self.path
        return re.sub(r"\W", "_", name, flags=re.ASCII).strip("_")

    def refusal(self, reason: str, fix: str = "replace it, or run it in PyTorch") -> NeuraError:
        layer = f"layer '{self.path}' ({self.kind})" if self.path else self.kind
        return NeuraError(f"{self.operator} in {layer} is not supported: {reason}", self.where, fix)


def user_place(frames: list[tuple[str, int]]) -> Location | None:
    """Of the frames below the export, the innermost outside PyTorch, or else the innermost."""
    ours = [n for n, (file, _) in enumerate(frames) if Path(file).parent == Path(__file__).parent]
    frames = [frame for frame in frames[max(ours, default=-1) + 1 :] if "<eval" not in frame[0]]
    own = [frame for frame in frames if not Path(frame[0]).is_relative_to(_LIBRARY)]
    return Location(*(own or frames)[-1], 1) if frames else None


def first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__
