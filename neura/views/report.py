"""The figures of a compile or a run, as attributes, JSON, a table and a page."""

import html
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Generic, TypeVar, cast

from neura.isa.bundle import Bundle
from neura.isa.kernel import Kernel
from neura.sim.layers import LayerUse
from neura.sim.machine import Run
from neura.sim.usage import ArrayUse
from neura.views.gap import gap_of
from neura.views.html import page
from neura.views.scene import Scene
from neura.views.silicon import Silicon

FORMAT_VERSION = 1

_ARRAYS_SHOWN = 16

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class KernelFigures:
    """One kernel's row of the report. The figures from `launches` on are None without a run."""

    name: str
    ops: int
    ii: int
    rec_mii: int
    res_mii: int
    optimal: bool
    limit: str
    advice: str
    array: int
    launches: int | None = None
    iterations: int | None = None
    configurations: int | None = None
    cycles: int | None = None
    running_cycles: int | None = None
    stall_cycles: int | None = None
    launch_cycles: int | None = None
    config_cycles: int | None = None
    bound_cycles: int | None = None
    gap_cycles: Mapping[str, int] | None = field(default=None, hash=False)
    limited_by: str | None = None


def _figures(kernel: Kernel, bundle: Bundle, run: Run | None) -> KernelFigures:
    figures = KernelFigures(
        kernel.name,
        len(kernel.ops),
        kernel.ii,
        kernel.rec_mii,
        kernel.res_mii,
        kernel.optimal,
        kernel.limit,
        kernel.advice,
        kernel.array,
    )
    if run is None or (use := run.kernels.get(kernel.name)) is None:
        return figures
    gap = gap_of(kernel, use, bundle.arch.arrays[kernel.array])
    return replace(
        figures,
        **asdict(use),
        cycles=use.cycles,
        bound_cycles=gap.bound,
        gap_cycles=gap.parts,
        limited_by=gap.limited_by,
    )


@dataclass(slots=True)
class LayerFigures(LayerUse):
    """One layer's row of the report."""

    utilisation: float = 0.0
    """The share of all tiles' cycles in which an op started."""


def _layers(bundle: Bundle, run: Run) -> list[LayerFigures]:
    tiles = sum(len(array.tiles) for array in bundle.arch.arrays)
    return [
        LayerFigures(**asdict(use), utilisation=round(use.ops / (tiles * use.cycles or 1), 4))
        for use in run.layers
    ]


class _Estimate(Generic[T]):
    """An attribute of a report that its scene's `silicon` has, and works out when first asked."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, report: "Report | None", owner: type) -> T:
        return cast(T, self if report is None else getattr(report.scene.silicon, self._name))


class Report:
    """The figures of a compile, and of a run if there was one.

    Its attributes are the keys of the JSON report. Those of a run are None without one.
    """

    total_cycles: int | None = None
    fabric_cycles: int | None = None
    host_cycles: int | None = None
    launch_cycles: int | None = None
    config_cycles: int | None = None
    transfer_cycles: int | None = None
    access_cycles: int | None = None
    wait_cycles: int | None = None
    launches: int | None = None
    stall_cycles: int | None = None
    bytes_moved: int | None = None
    direct_bytes: int | None = None
    arrays: Sequence[ArrayUse] | None = None
    layers: Sequence[LayerFigures] | None = None
    verified: bool | None = None
    technology = _Estimate[str]()
    area_um2 = _Estimate[float]()
    area_by_part = _Estimate[Mapping[str, float]]()
    clock_mhz = _Estimate[float]()
    clock_limited_by = _Estimate[str]()
    left_out = _Estimate[Sequence[str]]()
    run_time_us = _Estimate[float | None]()
    energy_pj = _Estimate[float | None]()
    energy_by_part = _Estimate[Mapping[str, float] | None]()

    def __init__(self, scene: Scene, seconds: Mapping[str, float]) -> None:
        self.scene = scene
        self.kernels = [
            _figures(kernel, scene.bundle, scene.run) for kernel in scene.bundle.kernels.values()
        ]
        self.seconds = dict(seconds)
        if (run := scene.run) is not None:
            vars(self).update((f"{kind}_cycles", n) for kind, n in asdict(run.cycles).items())
            self.launches, self.stall_cycles = run.launches, run.stall_cycles
            self.bytes_moved, self.direct_bytes = run.bytes_moved, run.direct_bytes
            self.arrays = run.arrays
            if run.layers:
                self.layers = _layers(scene.bundle, run)
        if scene.verified is not None:
            self.verified = scene.verified

    def to_json(self) -> str:
        figures = {key: value for key, value in vars(self).items() if key != "scene"}
        document = {
            "format_version": FORMAT_VERSION,
            **figures,
            **_known_fields(self.scene.silicon),
        }
        return json.dumps(document, indent=2, default=_known_fields) + "\n"

    def to_html(self) -> str:
        return page(self.scene)

    def __repr__(self) -> str:
        return summary(self.scene)

    def _repr_html_(self) -> str:
        """In a frame, so that the page and the notebook keep their own styles."""
        return (
            f'<iframe sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )


def _known_fields(row: KernelFigures | LayerFigures | ArrayUse | Silicon) -> dict[str, object]:
    return {key: value for key, value in asdict(row).items() if value is not None}


def table(rows: Sequence[Sequence[object]], left: Sequence[int] = (0,)) -> str:
    """Columns are flush right, but for those in `left`."""
    cells = [[f"{x:,}" if isinstance(x, int) else str(x) for x in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if n in left else cell.rjust(width)
            for n, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in cells
    )


def kernel_table(rows: Sequence[Sequence[object]]) -> str:
    """A row has a kernel's name, ops, II, two bounds and loop."""
    heads = ("kernel", "ops", "II", "RecMII", "ResMII", "loop")
    return table([heads, *rows], (0, 5)) if rows else "No kernels: everything runs on the host."


def cycle_table(run: Run) -> str:
    cycles, kinds = run.cycles, ("cycles", "array", "host", "launch", "configuration", "launches")
    figures = (cycles.total, cycles.fabric, cycles.host, cycles.launch, cycles.config)
    return table([kinds, (*figures, run.launches)], ())


def _array_table(run: Run) -> str:
    """Past the first few arrays, idle ones are only counted. Direct bytes show only if any."""
    heads = ["busy", "stalls", "launches", "bytes in", "bytes out", "transfer", "peak bytes"]
    heads += ["direct bytes"] if run.direct_bytes else []
    rows = [
        (array, at, *figures[: len(heads)])
        for array, at, *figures in map(astuple, run.arrays)
        if array < _ARRAYS_SHOWN or any(figures)
    ]
    idle = len(run.arrays) - len(rows)
    text = table([("array", "at", *heads), *rows], (0, 1))
    return f"{text}\n{idle:,} more are idle" if idle else text


def _bound_table(bundle: Bundle, run: Run) -> str:
    """Of the kernels that were launched. Stalls have a column only if there were any."""
    columns = {
        "kernel": "name",
        "launches": "launches",
        "running": "running_cycles",
        **({"stalls": "stall_cycles"} if run.stall_cycles else {}),
        "launch": "launch_cycles",
        "configuration": "config_cycles",
        "cycles": "cycles",
        "bound": "bound_cycles",
        "limited by": "limited_by",
    }
    kernels = (_figures(kernel, bundle, run) for kernel in bundle.kernels.values())
    rows = [[getattr(k, key) for key in columns.values()] for k in kernels if k.launches]
    return table([list(columns), *rows], (0, len(columns) - 1))


def _layer_table(bundle: Bundle, run: Run) -> str:
    """Bytes moved have a column only where there are transfers."""
    heads = ["layer", "cycles", "host", "utilisation", "bytes accessed"]
    heads += ["bytes moved"] if run.cycles.transfer else []
    rows = [
        (x.name, x.cycles, x.host_cycles, f"{x.utilisation:.0%}", x.bytes_accessed, x.bytes_moved)
        for x in _layers(bundle, run)
    ]
    return table([heads, *(row[: len(heads)] for row in rows)])


def summary(scene: Scene, advise: bool = False) -> str:
    bundle, run, silicon = scene.bundle, scene.run, scene.silicon
    rows = [
        (k.name, len(k.ops), k.ii, k.rec_mii, k.res_mii, k.location or "")
        for k in bundle.kernels.values()
    ]
    parts = [kernel_table(rows)]
    limits = [
        f"{k.name}: {k.limit}" + (f"\n  help: {k.advice}" if advise else "")
        for k in bundle.kernels.values()
        if k.ii > 1 and k.limit
    ]
    if limits:
        parts.insert(0, "\n".join(limits))
    if run is not None:
        if any(use.launches for use in run.kernels.values()):
            parts.append(_bound_table(bundle, run))
        if run.layers:
            parts.append(_layer_table(bundle, run))
        parts.append(cycle_table(run))
        if not bundle.arch.is_lone:
            cycles = run.cycles
            note = (
                f"Besides its own work, the host waits {cycles.wait:,} cycles for kernels and "
                f"transfers,\nand {cycles.access:,} for its loads and stores in the arrays' memory."
            )
            parts.append(f"{_array_table(run)}\n\n{note}")
    return "\n\n".join([*parts, table(silicon.rows()), "\n".join(silicon.notes())])
