"""The operator and the layer that a part of a network came from."""

import re
from dataclasses import dataclass

from neura.errors import Location, NeuraError

REPLACE = "replace it, or run it outside Neura"


@dataclass(frozen=True)
class Origin:
    """The operator, the layer and the place that a node of a network came from."""

    operator: str
    path: str
    """The layer's name in the network, such as `features.0`; empty for the network itself."""
    kind: str
    """The layer's class, if the network records it."""
    where: Location | None

    @property
    def buffer_name(self) -> str:
        """The layer's name; if that is only a number, after its class."""
        if not self.path:
            return identifier(self.operator.removeprefix("aten.").partition(".")[0])
        is_number = identifier(self.path)[:1].isdigit()
        return identifier(
            f"{(self.kind or self.operator).lower()}_{self.path}" if is_number else self.path
        )

    @property
    def layer(self) -> str:
        """Its row in the report. A call in the network's own `forward` goes by its operator."""
        return re.sub(r"[^\w.]+", "_", self.path, flags=re.ASCII) or self.buffer_name

    def refusal(self, reason: str, fix: str = REPLACE) -> NeuraError:
        layer = f"layer '{self.path}' ({self.kind})".removesuffix(" ()") if self.path else self.kind
        return NeuraError(f"{self.operator} in {layer} is not supported: {reason}", self.where, fix)


def identifier(name: str) -> str:
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")


def first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__
