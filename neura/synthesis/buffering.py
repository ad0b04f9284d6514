"""Buffers for the nets that run to many modules.

ABC buffers a module's own gates, but sees all the instances on a net as one load. The clock gets no
tree: that belongs to the layout.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from itertools import count
from operator import setitem
from typing import NamedTuple

from neura.synthesis.library import Library
from neura.synthesis.netlist import CLOCKS, Gate, Module, Net

_OF_A_GATE = 14
"""The typical inputs that a gate may drive, or that a module's port may have behind it."""
_OF_A_BUFFER = 48


class _Sink(NamedTuple):
    """An input on a net. `move` connects it to another."""

    load: float
    move: Callable[[Net], None]


def add_buffers(module: Module, library: Library) -> None:
    """Also sets its `loads`. The modules that it instantiates must have had their turn."""
    sinks, shared = defaultdict[Net, list[_Sink]](list), set[Net]()
    for gate in module.gates:
        for pin, figures in library.cells[gate.cell].inputs.items():
            if pin in gate.pins:
                sinks[gate.pins[pin]].append(_Sink(figures.load, partial(setitem, gate.pins, pin)))
    for instance in module.instances:
        for port, inner in instance.module.inputs.items():
            nets = instance.ports.get(port, [])
            for bit, (net, inside) in enumerate(zip(nets, inner)):
                load = instance.module.loads.get(inside, 0)
                sinks[net].append(_Sink(load, partial(setitem, nets, bit)))
                shared.add(net)
    shared -= {0, 1, *(net for port in CLOCKS for net in module.inputs.get(port, ()))}
    fresh, gate_load = count(1 + max(module.nets())), library.gate_load
    buffer_for = cache(lambda gates: library.buffer_for(gates * gate_load))

    def behind_buffer(net: Net, group: list[_Sink]) -> _Sink:
        cell, output = buffer_for(round(_total(group) / gate_load)), next(fresh)
        [(pin, figures)], [driving] = cell.inputs.items(), cell.outputs
        module.gates.append(gate := Gate(cell.name, {pin: net, driving: output}))
        for sink in group:
            sink.move(output)
        return _Sink(figures.load, partial(setitem, gate.pins, pin))

    for net in sorted(shared):
        while _total(sinks[net]) > _OF_A_GATE * gate_load and sinks[net][1:]:
            groups = _grouped(sinks[net], _OF_A_BUFFER * gate_load)
            sinks[net] = [behind_buffer(net, group) for group in groups]
    module.loads = {net: _total(group) for net, group in sinks.items()}


def _total(sinks: list[_Sink]) -> float:
    return sum(sink.load for sink in sinks)


def _grouped(sinks: list[_Sink], most: float) -> list[list[_Sink]]:
    """Into fewer groups than there are sinks."""
    groups, load = [list[_Sink]()], 0.0
    for sink in sinks:
        if load + sink.load > most and groups[-1][1:]:
            groups.append([])
            load = 0
        groups[-1].append(sink)
        load += sink.load
    return groups
