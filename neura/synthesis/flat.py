"""A netlist with its hierarchy flattened into one table of gates, in the order of their logic."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neura.errors import Location, NeuraError
from neura.physical.components import PART_OF, PARTS
from neura.synthesis.functions import c_expression
from neura.synthesis.library import Cell, Library
from neura.synthesis.netlist import Module
from neura.synthesis.parts import BANK, kind_of

Nets = NDArray[np.int32]

MOST_INPUTS = 9
FUNCTION, PART, OUTPUT, INPUTS = 0, 1, 2, 3
"""The columns of a gate."""

_MOST_LEVELS = 10_000


@dataclass(frozen=True)
class Flat:
    """`gates` has a row for each gate's output, and computes a cycle if it is run from the top.

    A flip-flop is two rows: the first gives the net that the second left its next state in.
    `functions` are C on the inputs `I(0)`, `I(1)`... `energies` are in pJ, for a change of each
    row's output. `ports` are the top module's, and `banks` those of each SRAM.
    """

    net_count: int
    gates: Nets
    functions: list[str]
    energies: NDArray[np.float32]
    ports: dict[str, Nets]
    banks: list[dict[str, Nets]]


def flatten(top: Module, library: Library) -> Flat:
    builder = _Builder(library)
    ports = builder.add(top, {})
    return builder.finish(ports)


class _Builder:
    """Gathers the instances' pins, cell by cell, as the nets of the whole."""

    def __init__(self, library: Library) -> None:
        self.library, self.net_count = library, 2
        self.pins = defaultdict[str, list[Nets]](list)
        """For each cell, tables of its instances: their part, and then their pins' nets."""
        self.tables: dict[Module, dict[str, Nets]] = {}
        self.aliases: list[tuple[Nets, Nets]] = []
        self.banks: list[dict[str, Nets]] = []

    def _fresh(self, count: int) -> Nets:
        self.net_count += count
        return np.arange(self.net_count - count, self.net_count, dtype=np.int32)

    def _tables(self, module: Module) -> dict[str, Nets]:
        """A pin that is not connected gets the module's spare net."""
        if module not in self.tables:
            rows = defaultdict[str, list[list[int]]](list)
            for gate in module.gates:
                cell = self.library.cells[gate.cell]
                pins = (*cell.inputs, *cell.outputs)
                rows[cell.name].append([gate.pins.get(pin, module.net_count) for pin in pins])
            self.tables[module] = {cell: np.array(x, np.int32) for cell, x in rows.items()}
        return self.tables[module]

    def add(self, module: Module, outside: dict[str, Nets]) -> dict[str, Nets]:
        """An instance whose ports are on these nets. Returns the nets of all its ports."""
        nets = np.concatenate([np.arange(2, dtype=np.int32), self._fresh(module.net_count - 1)])
        for port in module.inputs.keys() & outside.keys():
            nets[module.inputs[port]] = outside[port]
        for port in module.outputs.keys() & outside.keys():
            self.aliases.append((outside[port], nets[module.outputs[port]]))
        ports = {port: nets[x] for port, x in (module.inputs | module.outputs).items()}
        if module.source == BANK:
            self.banks.append(ports)
            return ports
        part = PARTS.index(PART_OF[str(kind_of(module.source))])
        for cell, table in self._tables(module).items():
            self.pins[cell].append(np.insert(nets[table], 0, part, axis=1))
        for instance in module.instances:
            self.add(instance.module, {port: nets[x] for port, x in instance.ports.items() if x})
        return ports

    def finish(self, ports: dict[str, Nets]) -> Flat:
        same = np.arange(self.net_count, dtype=np.int32)
        for outer, inner in self.aliases:
            same[outer] = inner
        while not np.array_equal(further := same[same], same):
            same = further
        tables = {}
        for name, parts in self.pins.items():
            tables[name] = table = np.concatenate(parts)
            table[:, 1:] = same[table[:, 1:]]
        loads, inside = np.zeros(self.net_count), np.zeros(self.net_count)
        for name, table in tables.items():
            for column, pin in enumerate(self.library.cells[name].inputs.values(), 1):
                np.add.at(loads, table[:, column], pin.load)
                np.add.at(inside, table[:, column], pin.energy)
        charging = inside + loads * self.library.volts**2 / 2
        functions, first, logic, last = list[str](), list[_Rows](), list[_Rows](), list[_Rows]()

        def rows(
            cell: Cell, function: str, table: Nets, output: Nets, inputs: dict[str, Nets]
        ) -> Nets:
            functions.append(self._in_c(cell, function, list(inputs)))
            found = np.zeros((len(table), INPUTS + MOST_INPUTS), np.int32)
            found[:, : INPUTS + len(inputs)] = np.column_stack(
                [np.full(len(table), len(functions) - 1), table[:, 0], output, *inputs.values()]
            )
            return found

        for name, table in tables.items():
            cell = self.library.cells[name]
            inputs = {pin: table[:, column] for column, pin in enumerate(cell.inputs, 1)}
            if cell.state:
                state = self._fresh(len(table))
                last.append(
                    (rows(cell, cell.next_state, table, state, inputs), np.zeros(len(table)))
                )
                inputs = {cell.state: state}
            for column, output in enumerate(cell.outputs.values(), 1 + len(cell.inputs)):
                nets = table[:, column]
                energy = output.energy.at(loads[nets]) + charging[nets]
                made = rows(cell, output.function, table, nets, inputs), energy
                (first if cell.state else logic).append(made)
        gates, energies = (np.concatenate(column) for column in zip(*logic))
        order = np.lexsort((gates[:, FUNCTION], _levels(gates, self.net_count)))
        ordered = [*first, (gates[order], energies[order]), *last]
        gates, energies = (np.concatenate(column) for column in zip(*ordered))
        top, *banks = ({port: same[x] for port, x in each.items()} for each in (ports, *self.banks))
        return Flat(self.net_count, gates, functions, energies.astype(np.float32), top, banks)

    def _in_c(self, cell: Cell, function: str, inputs: list[str]) -> str:
        names = {pin: f"I({n})" for n, pin in enumerate(inputs[:MOST_INPUTS])}
        if cell.state in names:
            names[cell.inverse_state] = "~I(0)"
        try:
            return c_expression(function, names)
        except ValueError:
            cause = f"cannot simulate the function '{function}' of the cell {cell.name}"
            raise NeuraError(cause, Location(self.library.file), "mark it dont_use") from None


_Rows = tuple[Nets, NDArray[np.float64]]


def _levels(gates: Nets, net_count: int) -> Nets:
    """For each gate, the most gates on a path that ends with it."""
    of_net, levels = np.zeros(net_count, np.int32), np.zeros(len(gates), np.int32)
    waiting = np.arange(len(gates))
    of_net[gates[:, OUTPUT]] = _MOST_LEVELS
    for level in range(1, _MOST_LEVELS):
        is_ready = of_net[gates[waiting, INPUTS:]].max(axis=1, initial=0) < level
        levels[waiting[is_ready]] = of_net[gates[waiting[is_ready], OUTPUT]] = level
        if not len(waiting := waiting[~is_ready]):
            break
        assert is_ready.any(), "the netlist has a loop of logic"
    return levels
