"""Finding an architecture file and reading it."""

import os
from collections.abc import Callable
from pathlib import Path

from neura.arch.model import Architecture
from neura.arch.resolve import resolve
from neura.arch.settings import read_settings
from neura.arch.units import fused_latencies
from neura.errors import Diagnostic, Location, NeuraError
from neura.files import read_text

MAX_FILE_BYTES = 4 << 20

_SHIPPED = Path(__file__).parent


def shipped_names() -> list[str]:
    """The specs that come with Neura. `arch_spec` is the default."""
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def load_architecture(
    spec: str | Path | None, warn: Callable[[Diagnostic], None] | None = None
) -> Architecture:
    """Read the file at `spec`, or else the shipped spec of that name; None is the default."""
    return parse_architecture(*read_spec(spec), warn)


def read_spec(spec: str | Path | None) -> tuple[str, str]:
    """The text that `load_architecture` reads, and its file's name."""
    path = _SHIPPED / "arch_spec.yaml" if spec is None else _find(str(spec))
    return read_text(path, MAX_FILE_BYTES), str(path)


def parse_architecture(
    text: str, name: str, warn: Callable[[Diagnostic], None] | None = None
) -> Architecture:
    """Read the text of a spec. `name` is the file that messages give."""
    architecture, warnings = resolve(*read_settings(text, name))
    if warn is not None:
        for warning in warnings:
            warn(warning)
    return architecture


def parse_resolved(text: str, name: str) -> Architecture:
    """Read a bundle's spec. Its kernels are timed already, so no latency follows from another."""
    spec, unused = read_settings(text, name)
    latencies = spec.section("fu_latencies")
    for unit in fused_latencies(latencies.values, spec.fused_ops()):
        latencies.values.setdefault(unit, 1)
        latencies.places.setdefault(unit, latencies.where)
    return resolve(spec, unused)[0]


def _find(spec: str) -> str | Path:
    names = shipped_names()
    name = spec.removesuffix(".yaml")
    # A folder named after a shipped spec, as one that holds its bundle may be, does not hide it.
    if name in names and (not os.path.lexists(spec) or os.path.isdir(spec)):
        return _SHIPPED / f"{name}.yaml"
    if os.path.lexists(spec):
        return spec
    raise NeuraError(
        "there is no such architecture file",
        Location(spec or "''"),
        f"check the path, or name a shipped spec: {', '.join(names)}",
    )
