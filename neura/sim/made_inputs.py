"""Seeded inputs for a program that was given none.

Sizes come from the accesses that the program really makes: a run that passes the end of an
argument's `?` dimension is tried again with more.
"""

import math
from dataclasses import replace

import numpy as np

from neura.isa.host import walk
from neura.isa.types import WIDTH, BufferType, Type, element_of, is_float
from neura.sim.faults import IN_BOUNDS, Fault
from neura.sim.footprint import check_footprint
from neura.sim.machine import Machine
from neura.sim.memory import Array, dtype_of

_VALUES = (((-100, 100), 16), ((1, 7), 4), ((0, 1), 1))
"""The ranges of integers in buffers, and the integer scalar, in the order tried."""

_ASKED_SIZE = 8
_MOST_ELEMENTS = 1 << 25
_TRIMMING_CYCLES = 50_000_000

_Sizes = dict[tuple[int, int], int]
"""By argument and dimension."""


def make_inputs(machine: Machine, max_cycles: int) -> list[Array]:
    faults = []
    for values in _VALUES:
        try:
            return _Search(machine, max_cycles, *values).inputs()
        except Fault as fault:
            faults.append(fault)
            if fault.kind == "limit":
                break
    program, first = machine.bundle.host, faults[0]
    if program.arguments:
        wanted = ", ".join(f"arg{n}: {program.variables[n]}" for n in range(program.arguments))
        first.diagnostic = replace(
            first.diagnostic,
            fix=f"{first.diagnostic.fix or 'check the program'}. These inputs were made up; if the "
            f"program needs certain sizes or values, pass --inputs with an .npz file of {wanted}",
        )
    raise first


class _Search:
    """A search for sizes and contents of the arguments on which the program runs."""

    def __init__(self, machine: Machine, max_cycles: int, span: tuple[int, int], scalar: int):
        self.machine, self.max_cycles, self.span, self.scalar = machine, max_cycles, span, scalar
        program = machine.bundle.host
        self.types = program.variables[: program.arguments]
        # A program that asks for sizes works on any, and one element would test little.
        asks = any(statement.op == "size" for statement in walk(program.body))
        self.least: _Sizes = {
            (n, dimension): _ASKED_SIZE if asks else 1
            for n, type in enumerate(self.types)
            if isinstance(type, BufferType)
            for dimension, size in enumerate(type.shape)
            if size is None
        }

    def inputs(self) -> list[Array]:
        sizes = dict(self.least)
        while True:
            try:
                cycles = self.machine.run(self._arrays(sizes), self.max_cycles).cycles.total
                break
            except Fault as fault:
                self._grow(sizes, fault)
        runs = _TRIMMING_CYCLES // (cycles + 10_000 + sum(a.size for a in self._arrays(sizes)))
        for key, least in self.least.items():
            while least < sizes[key] and (runs := runs - 1) >= 0:
                middle = (least + sizes[key]) // 2
                try:
                    self.machine.run(self._arrays(sizes | {key: middle}), self.max_cycles)
                    sizes[key] = middle
                except Fault:
                    least = middle + 1
        return self._arrays(sizes)

    def _grow(self, sizes: _Sizes, fault: Fault) -> None:
        moved = not self.machine.bundle.arch.is_lone and fault.diagnostic.fix == IN_BOUNDS
        if moved and fault.argument is None and sizes:
            # A local copy does not say whose it is, so all grow, and are trimmed later.
            sizes.update((key, 2 * size) for key, size in sizes.items())
            if any(math.prod(self._shape(n, sizes)) > _MOST_ELEMENTS for n, _ in sizes):
                raise fault
            return
        if fault.overrun is None or fault.argument is None or fault.overrun[2] < 0:
            raise fault
        _, dimension, index = fault.overrun
        keys = [key for key in sizes if key[0] == fault.argument and dimension in (-1, key[1])]
        if not keys or (dimension >= 0 and index < sizes[keys[0]]):
            raise fault
        for key in keys:
            self.least[key] = (index if dimension >= 0 else sizes[key]) + 1
            sizes[key] = max(self.least[key], 2 * sizes[key])
        if math.prod(self._shape(fault.argument, sizes)) > _MOST_ELEMENTS:
            raise fault

    def _shape(self, n: int, sizes: _Sizes) -> list[int]:
        type = self.types[n]
        shape = type.shape if isinstance(type, BufferType) else ()
        return [
            sizes[n, dimension] if size is None else size for dimension, size in enumerate(shape)
        ]

    def _arrays(self, sizes: _Sizes) -> list[Array]:
        shapes = [self._shape(n, sizes) for n in range(len(self.types))]
        check_footprint(self.machine.bundle.host, shapes)
        return [self._array(n, type, shapes[n]) for n, type in enumerate(self.types)]

    def _array(self, n: int, type: Type, shape: list[int]) -> Array:
        element = element_of(type)
        random = np.random.RandomState(n)  # Its stream is frozen, unlike a Generator's.
        if is_float(element):
            return np.asarray(random.uniform(-1, 1, shape), dtype_of(element))
        most = max((1 << WIDTH[element] - 1) - 1, 1)
        low, high = self.span if isinstance(type, BufferType) else (self.scalar, self.scalar)
        low = 0 if element == "i1" else min(max(low, -most), most)
        values = random.randint(low, min(high, most) + 1, shape, np.int8)
        return np.asarray(values).astype(dtype_of(element))
