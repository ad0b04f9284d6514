"""A window of a run as a value change dump. A unit of time is a cycle."""

import io
import re
from typing import Any

from vcd.writer import Variable, VCDWriter

from neura.arch.model import Coord
from neura.isa.bundle import Bundle
from neura.isa.kernel import Destination, Port, Register
from neura.isa.locals import local_arrays
from neura.isa.operands import spell
from neura.sim.trace import Event, Trace
from neura.views.moments import Moment, moments
from neura.views.scene import Scene

_Signal = tuple[str, str]
"""A scope and a name."""
_Values = dict[_Signal, int | str]

_NAME_BYTES = 16
_NAME = 8 * _NAME_BYTES
_HOST = "neura.host"


def _array(number: int) -> str:
    return f"neura.array{number}"


def _tile(array: int, tile: Coord) -> str:
    return f"{_array(array)}.tile_{tile[0]}_{tile[1]}"


def _ascii(name: str) -> int:
    """A name as Verilog keeps one in a vector. The standard VCD has no strings."""
    return int.from_bytes(name.encode("ascii", "replace")[:_NAME_BYTES])


def _place(bundle: Bundle, array: int, tile: Coord, place: Destination) -> _Signal:
    """A shared register is its row's, whichever tile writes it."""
    if isinstance(place, Register):
        owner, number = bundle.arch.arrays[array].register(tile, place.number)
        scope = f"{_array(array)}.row_{owner}" if isinstance(owner, int) else _tile(array, tile)
        return scope, f"r{number}"
    name = re.sub(r"\W", "_", spell(place, tile)).strip("_").lower()
    return _tile(array, tile), f"to_{name}" if isinstance(place, Port) else name


class _Dump:
    """A value change dump that is being written.

    A signal goes back to its resting value in each cycle that does not set it, if it has one.
    """

    def __init__(self, writer: VCDWriter, bundle: Bundle) -> None:
        self._writer = writer
        self._variables: dict[_Signal, Variable[Any]] = {}
        self._resting: _Values = {}
        self._last: _Values = {}
        self._declare(_HOST, "state", _NAME, _ascii("run"))
        self._declare(_HOST, "kernel", _NAME, 0)
        self._declare(_HOST, "fault", 1, 0)
        kernels = bundle.kernels.values()
        for array in sorted({*(k.array for k in kernels), *local_arrays(bundle.host).values()}):
            for name in ("kernel", "transfer", "transfer_buffer"):
                self._declare(_array(array), name, _NAME, 0)
            self._declare(_array(array), "busy", 1, 0)
            self._declare(_array(array), "stall", 1, 0)
            self._declare(_array(array), "slot", 32, "z")
        placed = [
            (kernel.array, instruction) for kernel in kernels for instruction in kernel.instructions
        ]
        for array, instruction in sorted(placed, key=lambda pair: (pair[0], pair[1].tile)):
            scope = _tile(array, instruction.tile)
            self._declare(scope, "op", _NAME, 0)
            self._declare(scope, "iteration", 64, "z")
            self._declare(scope, "result", 64, "z")
            for place in instruction.destinations:
                resting = "z" if isinstance(place, Port) else None
                self._declare(*_place(bundle, array, instruction.tile, place), 64, resting)

    def _declare(self, scope: str, name: str, bits: int, resting: int | str | None) -> None:
        if (scope, name) not in self._variables:
            kind = "reg" if resting is None else "wire"
            variable = self._writer.register_var(scope, name, kind, bits, resting)
            self._variables[scope, name] = variable
            if resting is not None:
                self._resting[scope, name] = resting

    def show(self, cycle: int, values: _Values) -> None:
        resting = {key: self._resting[key] for key in self._last if key in self._resting}
        for key, value in (resting | values).items():
            self._writer.change(self._variables[key], cycle, value)
        self._last = values


def _writes(bundle: Bundle, events: list[Event], links: bool) -> _Values:
    """What the events put on links, or else in registers and results."""
    return {
        _place(bundle, kernel.array, step.of.tile, place): result
        for kernel, step, _, result, _ in events
        for place in step.reaches
        if isinstance(place, Port) == links
    }


def _values(scene: Scene, moment: Moment) -> _Values:
    values = _writes(scene.bundle, moment.events, links=True)
    if moment.host:
        values[_HOST, "state"] = _ascii(moment.host.kind)
        values[_HOST, "kernel"] = _ascii(moment.host.name)
    for array, span in moment.transfers.items():
        values[_array(array), "transfer"] = _ascii(span.kind.removeprefix("transfer_"))
        values[_array(array), "transfer_buffer"] = _ascii(scene.names.of_transfer(span.name))
    for array, span in moment.kernels.items():
        values[_array(array), "kernel"], values[_array(array), "busy"] = _ascii(span.name), 1
        values[_array(array), "stall"] = int(array not in moment.beats)
    for event in moment.events:
        if op := event.step.instruction:
            scope = _tile(event.kernel.array, op.tile)
            values[scope, "op"], values[scope, "iteration"] = _ascii(op.opcode), event.iteration
            values[scope, "result"] = event.result if op.type else event.operands[0]
    return values


def vcd_text(scene: Scene, trace: Trace) -> str:
    bundle, text, cycles = scene.bundle, io.StringIO(), trace.cycles
    writer = VCDWriter(text, "1 ns", date="", version="Neura", init_timestamp=cycles.start)
    dump = _Dump(writer, bundle)
    # A register shows its value from the cycle after the write, when it can first be read.
    written = _writes(bundle, list(trace.earlier_events()), links=False)
    for moment in moments(trace):
        values = written | _values(scene, moment)
        for array, beat in moment.beats.items():
            values[_array(array), "slot"] = beat % bundle.kernels[moment.kernels[array].name].ii
        if trace.fault and moment.cycle == cycles[-1]:
            values[_HOST, "fault"] = 1
        dump.show(moment.cycle, values)
        written = _writes(bundle, moment.events, links=False)
    writer.close(cycles.stop)
    return text.getvalue()
