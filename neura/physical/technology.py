"""A technology: the figures that `neura-fit` takes from one library of cells, and their file.

Areas are in µm², delays in ns, energies in pJ and leakage in mW.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from neura.errors import Location, NeuraError
from neura.files import read_text

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("sky130.json")

_MAX_BYTES = 1 << 22
_FIX = "write it again with neura-fit"

Weights = dict[str, float]


class UnitFigures(NamedTuple):
    """A unit's circuit at one width and latency. `ns` is the longest path through it."""

    width: float
    latency: float
    area: float
    flops: float
    ns: float


@dataclass(frozen=True)
class Technology:
    """The weights of the sizes in `components` and of the events in `energy`.

    `area` and `flops` have them by the kind of module, `delay` likewise, and `energy` by part.
    """

    name: str
    area: dict[str, Weights]
    flops: dict[str, Weights]
    delay: dict[str, Weights]
    energy: dict[str, Weights]
    units: dict[str, list[UnitFigures]]
    clock_energy: float
    """Of one flip-flop in one cycle."""
    leakage: float
    """Of one µm² of cells."""
    sram_area: float
    """This and the next two are for one bit: held, or accessed. They are 0 without a macro."""
    sram_leakage: float
    sram_energy: float

    def text(self) -> str:
        def rounded(text: str) -> float:
            return float(f"{float(text):.5g}")

        document = json.loads(json.dumps(asdict(self)), parse_float=rounded)
        lines = [f' "format_version": {FORMAT_VERSION}']
        for key, value in document.items():
            rows = (
                [f"\n  {json.dumps(x)}: {json.dumps(y)}" for x, y in value.items()]
                if isinstance(value, dict)
                else []
            )
            lines.append(
                f' "{key}": ' + ("{" + ",".join(rows) + "\n }" if rows else json.dumps(value))
            )
        return "{\n" + ",\n".join(lines) + "\n}\n"


def weighted(weights: Mapping[str, float], sizes: Mapping[str, float]) -> float:
    """A size that the technology does not know weighs nothing."""
    return math.fsum(weights.get(name, 0) * size for name, size in sizes.items())


def load_technology(path: str | Path | None) -> Technology:
    """None is the shipped one."""
    return _shipped() if path is None else _read(str(path))


@cache
def _shipped() -> Technology:
    return _read(str(SHIPPED))


def _read(path: str) -> Technology:
    try:
        document = json.loads(read_text(path, _MAX_BYTES))
        if document["format_version"] != FORMAT_VERSION:
            cause = f"this Neura reads technologies of format_version {FORMAT_VERSION}"
            raise NeuraError(cause, Location(path), f"upgrade Neura, or {_FIX}")
        return _technology(document)
    except json.JSONDecodeError as error:
        where = Location(path, error.lineno, error.colno)
        raise NeuraError(f"this is not JSON: {error.msg}", where, _FIX) from None
    except KeyError as error:
        raise NeuraError(f"the technology has no {error}", Location(path), _FIX) from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise NeuraError(f"this is not a technology: {error}", Location(path), _FIX) from None


def _technology(document: dict[str, Any]) -> Technology:
    """Raises KeyError for a key that is absent, and ValueError for a value that is wrong."""

    def weights(key: str) -> dict[str, Weights]:
        return {
            kind: {size: _figure(x, f"{key}.{kind}.{size}") for size, x in row.items()}
            for kind, row in document[key].items()
        }

    units = {unit: _unit(rows, f"units.{unit}") for unit, rows in document["units"].items() if rows}
    scalars = ("clock_energy", "leakage", "sram_area", "sram_leakage", "sram_energy")
    found = Technology(
        str(document["name"]),
        *(weights("area"), weights("flops"), weights("delay"), weights("energy"), units),
        *(_figure(document[key], key) for key in scalars),
    )
    for key, kind in (("area", "tile"), ("delay", "control_memory")):  # Every array has these.
        if not any(getattr(found, key).get(kind, {}).values()):
            raise ValueError(f"'{key}' has no '{kind}'")
    return found


def _unit(rows: list[list[object]], key: str) -> list[UnitFigures]:
    if any(len(row) != len(UnitFigures._fields) for row in rows):
        raise ValueError(f"'{key}' must be rows of 5 numbers: {', '.join(UnitFigures._fields)}")
    found = [UnitFigures(*(_figure(value, key) for value in row)) for row in rows]
    if not all(each.width and each.latency and each.area for each in found):
        raise ValueError(f"'{key}' has a width, a latency or an area of 0")
    if len({(each.width, each.latency) for each in found}) < len(found):
        raise ValueError(f"'{key}' has two rows for one width and latency")
    return found


def _figure(value: object, key: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e30:
        raise ValueError(f"'{key}' is {json.dumps(value)[:40]}, and must be a number from 0 up")
    return float(value)
