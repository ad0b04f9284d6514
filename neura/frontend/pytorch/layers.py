"""Which layer and which line of Python each node of an exported graph came from."""

import re
from pathlib import Path
from typing import Any

import torch

from neura.errors import Location
from neura.frontend.network.origin import Origin

_FRAME = re.compile(r'File "([^"]+)", line ([0-9]+),')
_LIBRARY = Path(torch.__file__).parent


def origin_of(node: Any, module: str) -> Origin:
    """`module` names the whole network."""
    path, kind = [("", module), *node.meta.get("nn_module_stack", {}).values()][-1]
    kind = kind if path or "<locals>" not in str(kind) else module  # Export's own wrapper.
    trace = _FRAME.findall(node.meta.get("stack_trace") or "")
    where = user_place([(file, int(line)) for file, line in trace])
    operator = node.args[1] if str(node.target) == "with_effects" else node.target
    return Origin(str(operator), path, str(kind).rpartition(".")[2], where)


def user_place(frames: list[tuple[str, int]]) -> Location | None:
    """Of the frames below the export, the innermost outside PyTorch, or else the innermost."""
    ours = [n for n, (file, _) in enumerate(frames) if Path(file).parent == Path(__file__).parent]
    frames = [frame for frame in frames[max(ours, default=-1) + 1 :] if "<eval" not in frame[0]]
    own = [frame for frame in frames if not Path(frame[0]).is_relative_to(_LIBRARY)]
    return Location(*(own or frames)[-1], 1) if frames else None
