"""What a Liberty file says of its cells: their area, load, function, delay and energy.

All is in µm², ns, pF, pJ and mW, whatever units the file uses.
"""

import gzip
import hashlib
import io
import re
import statistics
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neura.errors import Location, NeuraError
from neura.files import decode, read_bytes, read_past
from neura.synthesis.liberty_syntax import Group, parse_library, place_in

MAX_BYTES = 1 << 29

_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_TYPICAL_SLEW = 0.35
"""Where a table is read, as a share of the way through its list of input transitions."""


@dataclass(frozen=True)
class Curve:
    """A figure as a function of an output's load."""

    loads: tuple[float, ...] = (0.0,)
    values: tuple[float, ...] = (0.0,)

    def at(self, load: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.interp(np.asarray(load, float), self.loads, self.values))


@dataclass(frozen=True)
class Input:
    """An input pin. `energy` is what its cell spends inside when it changes."""

    load: float
    energy: float


@dataclass(frozen=True)
class Output:
    """An output pin. Its `energy`, for one change, leaves out the charging of its load."""

    function: str
    delay: Curve
    energy: Curve


@dataclass(frozen=True)
class Cell:
    """A standard cell. A flip-flop has a `state`, which takes `next_state` when `clock` rises."""

    name: str
    area: float
    leakage: float
    inputs: dict[str, Input]
    outputs: dict[str, Output]
    state: str = ""
    inverse_state: str = ""
    next_state: str = ""
    clock: str = ""

    @property
    def is_buffer(self) -> bool:
        functions = [output.function.strip("() ") for output in self.outputs.values()]
        return len(functions) == 1 and functions == list(self.inputs) and not self.state


@dataclass(frozen=True)
class Sram:
    """A memory macro's figures, for each bit that it holds or, for `energy`, that it accesses."""

    area: float
    leakage: float
    energy: float


@dataclass(frozen=True)
class Library:
    """The standard cells of one file, which is `text`; and a memory macro, if one was given."""

    name: str
    file: str
    text: str
    volts: float
    cells: dict[str, Cell]
    sram: Sram | None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def check_power(self) -> None:
        """Refuses a library in which a power analysis would miss most of the energy."""
        outputs = (output for cell in self.cells.values() for output in cell.outputs.values())
        has_tables = any(any(output.energy.values) for output in outputs)
        if not (self.volts and has_tables):
            cause = f"the library has no {'internal_power tables' if self.volts else 'nom_voltage'}"
            raise NeuraError(cause, Location(self.file), "give one with the figures for power")

    @cached_property
    def gate_load(self) -> float:
        """That of a typical input."""
        return statistics.median(
            x.load for cell in self.cells.values() for x in cell.inputs.values()
        )

    def buffer_for(self, load: float) -> Cell:
        """The one that drives the load soonest, counting what it slows the gate before it."""
        buffers = [cell for cell in self.cells.values() if cell.is_buffer]
        [gate] = min(buffers, key=lambda cell: cell.area).outputs.values()

        def delay(cell: Cell) -> float:
            [pin], [output] = cell.inputs.values(), cell.outputs.values()
            beyond = max(load / output.delay.loads[-1], 1) if output.delay.loads[-1] else 1
            return float(output.delay.at(load) * beyond + 2 * gate.delay.at(pin.load))

        return min(buffers, key=delay)


def read_library(paths: Sequence[str]) -> Library:
    """One of the files has the standard cells, and another may have a memory macro."""
    readers = [_Reader(path) for path in paths]
    srams = [(reader, sram) for reader in readers if (sram := reader.sram())]
    with_cells = [(reader, cells) for reader in readers if (cells := reader.cells())]
    fix = "give --liberty one file of standard cells, and at most one more with an SRAM macro"
    for what, found in (("standard cells", with_cells), ("an SRAM macro", srams)):
        if found[1:]:
            raise NeuraError(f"two files have {what}", Location(found[1][0].file), fix)
    if not with_cells:
        raise NeuraError("the file has no standard cells", Location(paths[-1]), fix)
    [(reader, cells)], sram = with_cells, srams[0][1] if srams else None
    outputs = [output for cell in cells.values() for output in cell.outputs.values()]
    for what, is_there in (
        ("buffer", any(cell.is_buffer for cell in cells.values())),
        ("flip-flop", any(cell.state for cell in cells.values())),
        ("areas", any(cell.area for cell in cells.values())),
        ("delay tables", any(any(output.delay.values) for output in outputs)),
    ):
        if not is_there:
            fix = "give a whole library of standard cells"
            raise NeuraError(f"the library has no {what}", Location(reader.file), fix)
    return Library(reader.top.name, reader.file, reader.text, reader.volts, cells, sram)


def _text_of(path: str) -> str:
    data = read_bytes(path, MAX_BYTES)
    if path.lower().endswith(".gz"):
        try:
            with gzip.open(io.BytesIO(data)) as stream:
                data = read_past(stream, MAX_BYTES)  # type: ignore[arg-type]
        except (OSError, EOFError, zlib.error) as error:
            raise NeuraError(
                f"cannot unpack it: {error}", Location(path), "copy it again"
            ) from None
        if len(data) > MAX_BYTES:
            cause = f"unpacked, it is larger than the limit of {MAX_BYTES:,} bytes"
            raise NeuraError(cause, Location(path), "check that it is the right file")
    return decode(data, path)


class _Reader:
    """One file's groups, and the factors from its units to ours."""

    def __init__(self, file: str) -> None:
        self.file, self.text = file, _text_of(file)
        self.top = top = parse_library(self.text, file)
        self.templates = {x.name: x for x in top.each("lu_table_template", "power_lut_template")}
        volt = self._unit("voltage_unit", "1V", "v")
        self.time = self._unit("time_unit", "1ns", "s") / 1e-9
        self.load = self._unit("capacitive_load_unit", "1pf", "f") / 1e-12
        self.power = self._unit("leakage_power_unit", "1nW", "w") / 1e-3
        self.energy = self.load * volt**2
        conditions = next(top.each("operating_conditions"), top)
        self.volts = volt * (
            self._number(top, "nom_voltage") or self._number(conditions, "voltage")
        )

    def _refused(self, group: Group, cause: str) -> NeuraError:
        where = place_in(self.text, group.offset, self.file)
        return NeuraError(cause, where, "mend the file, or get it again from its maker")

    def _unit(self, attribute: str, default: str, symbol: str) -> float:
        given = "".join(self.top.attributes.get(attribute, default)).lower()
        if not (match := re.fullmatch(rf"(\d+\.?\d*) *([munpf]?){symbol}", given)):
            raise self._refused(
                self.top, f"the library's {attribute} is not a unit such as {default}"
            )
        return float(match[1]) * _PREFIXES[match[2]]

    def _numbers(self, group: Group, attribute: str) -> list[float]:
        words = re.findall(r"[^\s,\\]+", ",".join(group.attributes.get(attribute, ())))
        try:
            return np.asarray_chkfinite(list(map(float, words))).tolist()  # type: ignore[no-any-return]
        except ValueError:
            cause = f"the '{attribute}' of this {group.kind} is not made of numbers"
            raise self._refused(group, cause) from None

    def _number(self, group: Group, attribute: str) -> float:
        return (self._numbers(group, attribute) or [0.0])[0]

    def _curve(self, table: Group, unit: float) -> Curve:
        """The table at a typical input transition."""
        template = self.templates.get(table.name, table)
        axes = [
            (variable, self._numbers(table, f"index_{n}") or self._numbers(template, f"index_{n}"))
            for n in (1, 2, 3)
            if (variable := template.get(f"variable_{n}"))
        ]
        values, loads = np.array(self._numbers(table, "values")), [0.0]
        if not values.size or values.size != np.prod([len(points) for _, points in axes]):
            raise self._refused(table, f"the values of this {table.kind} do not fit its indices")
        values = values.reshape([len(points) for _, points in axes])
        for n, (variable, points) in reversed(list(enumerate(axes))):
            if variable == "total_output_net_capacitance":
                loads = points
            else:
                values = values.take(round((len(points) - 1) * _TYPICAL_SLEW), n)
        return Curve(tuple(x * self.load for x in loads), tuple(np.ravel(values) * unit))

    def _mean(self, pin: Group, kind: str, tables: Sequence[str], unit: float) -> Curve:
        """Over rising and falling, and over the pin's arcs and conditions."""
        curves = [self._curve(x, unit) for group in pin.each(kind) for x in group.each(*tables)]
        if not curves:
            return Curve()
        loads = max((curve.loads for curve in curves), key=len)
        return Curve(loads, tuple(np.mean([curve.at(loads) for curve in curves], axis=0)))

    def _energy(self, pin: Group) -> Curve:
        return self._mean(pin, "internal_power", ("rise_power", "fall_power", "power"), self.energy)

    def _leakage(self, cell: Group) -> float:
        states = [self._number(state, "value") for state in cell.each("leakage_power")]
        return self.power * (
            self._number(cell, "cell_leakage_power") or np.mean(states or 0).item()
        )

    def cells(self) -> dict[str, Cell]:
        usable = (x for x in self.top.each("cell") if x.get("dont_use") != "true")
        return {x.name: self._cell(x) for x in usable if not any(x.each("memory"))}

    def _cell(self, cell: Group) -> Cell:
        inputs, outputs = {}, {}
        for group in (cell, *cell.each("pin")):
            if not re.fullmatch(r"[\w$]+", group.name, re.ASCII):  # It goes into Verilog and Tcl.
                raise self._refused(group, f"the name of this {group.kind} is not a plain word")
        for pin in cell.each("pin"):
            if pin.get("direction") == "input":
                load = self._number(pin, "capacitance") * self.load
                inputs[pin.name] = Input(load, self._energy(pin).values[0])
            elif pin.get("direction") == "output":
                delay = self._mean(pin, "timing", ("cell_rise", "cell_fall"), self.time)
                function = "" if pin.get("three_state") else pin.get("function")
                outputs[pin.name] = Output(function, delay, self._energy(pin))
        flop = next(cell.each("ff"), Group("", [], 0))
        return Cell(
            *(cell.name, self._number(cell, "area"), self._leakage(cell), inputs, outputs),
            *(
                flop.name,
                "".join(flop.arguments[1:]),
                flop.get("next_state"),
                flop.get("clocked_on").strip("() "),
            ),
        )

    def sram(self) -> Sram | None:
        for cell in self.top.each("cell"):
            for memory in cell.each("memory"):
                width = self._number(memory, "word_width")
                bits = width * 2 ** min(self._number(memory, "address_width"), 64)
                if bits <= 0:
                    raise self._refused(memory, "this memory has no 'word_width'")
                clocks = (pin for pin in cell.each("pin") if pin.get("clock") == "true")
                edge = max((self._energy(pin).values[0] for pin in clocks), default=0.0)
                area, leakage = self._number(cell, "area"), self._leakage(cell)
                return Sram(area / bits, leakage / bits, 2 * edge / width)
        return None
