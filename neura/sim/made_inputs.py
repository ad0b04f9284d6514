"""Seeded inputs for a program that was given none.

Sizes come from the accesses that the program really makes: a run that passes the end of an
argument's `?` dimension is tried again with more.
"""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from neura.isa.host import HostProgram, walk
from neura.isa.types import WIDTH, BufferType, Type, element_of, is_float
from neura.sim.faults import IN_BOUNDS, Fault
from neura.sim.footprint import check_footprint
from neura.sim.machine import Machine
from neura.sim.memory import Array, dtype_of
from neura.sim.regions import wanted

_VALUES = (((-100, 100), 16), ((1, 7), 4), ((0, 1), 1))
"""The ranges of integers in buffers, and the integer scalar, in the order tried."""

_ASKED_SIZE = 8
_MOST_ELEMENTS = 1 << 25
_TRIMMING_CYCLES = 50_000_000

_Size = tuple[int, int]
"""An argument and a dimension. In a program with a signature, a region and a dimension."""
_Sizes = dict[_Size, int]


def make_inputs(machine: Machine, max_cycles: int) -> list[Array]:
    program, faults = machine.bundle.host, []
    # A program that asks for sizes mostly works on any, and one element would test little.
    asks = any(statement.op == "size" for statement in walk(program.body))
    for start, values in product((_ASKED_SIZE, 1) if asks else (1,), _VALUES):
        try:
            return _Search(machine, max_cycles, start, *values).inputs()
        except Fault as fault:
            faults.append(fault)
            if fault.kind == "limit":
                break
    first = faults[0]
    if program.arguments:
        names = ", ".join(f"arg{n}: {program.variables[n]}" for n in range(program.arguments))
        names = wanted(program.signature) if program.signature else names
        first.diagnostic = replace(
            first.diagnostic,
            fix=f"{first.diagnostic.fix or 'check the program'}. These inputs were made up; if the "
            f"program needs certain sizes or values, pass --inputs with an .npz file of {names}",
        )
    raise first


def _size(program: HostProgram, argument: int, dimension: int) -> _Size:
    """The parts of a region share their sizes, and its rows are as many as the pointers to it."""
    if (signature := program.signature) is None:
        return argument, dimension
    region = signature.parts[argument].region
    while holder := signature.regions[region].holder:
        if dimension >= len(signature.regions[holder.region].extent):
            break
        region = holder.region
    return region, dimension


class _Search:
    """A search for sizes and contents of the arguments on which the program runs."""

    def __init__(
        self, machine: Machine, max_cycles: int, start: int, span: tuple[int, int], scalar: int
    ):
        self.machine, self.max_cycles, self.span, self.scalar = machine, max_cycles, span, scalar
        program = machine.bundle.host
        self.types = program.variables[: program.arguments]
        self.signature = program.signature
        self.keys = {
            (n, dimension): _size(program, n, dimension)
            for n, type in enumerate(self.types)
            if isinstance(type, BufferType)
            for dimension, size in enumerate(type.shape)
            if size is None
        }
        self.least: _Sizes = dict.fromkeys(self.keys.values(), start)
        self.links = dict(self.signature.links if self.signature else ())
        # A chain ends wherever its array does, so no fault would make it longer.
        self.least |= {key: _ASKED_SIZE for (n, _), key in self.keys.items() if n in self.links}

    def inputs(self) -> list[Array]:
        sizes = dict(self.least)
        while True:
            arrays = self._arrays(sizes)
            try:
                cycles = self.machine.run(arrays, self.max_cycles).cycles.total
                break
            except Fault as fault:
                fault.made_inputs = arrays
                self._grow(sizes, fault)
        runs = _TRIMMING_CYCLES // (cycles + 10_000 + sum(a.size for a in arrays))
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
            if any(math.prod(self._shape(n, sizes)) > _MOST_ELEMENTS for n, _ in self.keys):
                raise fault
            return
        if fault.overrun is None or fault.argument is None or fault.overrun[2] < 0:
            raise fault
        _, dimension, index = fault.overrun
        keys = [
            key
            for (n, own), key in self.keys.items()
            if n == fault.argument and dimension in (-1, own)
        ]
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
            sizes[self.keys[n, dimension]] if size is None else size
            for dimension, size in enumerate(shape)
        ]

    def _arrays(self, sizes: _Sizes) -> list[Array]:
        shapes = [self._shape(n, sizes) for n in range(len(self.types))]
        check_footprint(self.machine.bundle.host, self.machine.pool, shapes)
        return [self._array(n, type, shapes[n]) for n, type in enumerate(self.types)]

    def _array(self, n: int, type: Type, shape: list[int]) -> Array:
        element = element_of(type)
        if signature := self.signature:
            part = signature.parts[n]
            if signature.regions[part.region].passed == "result":
                return np.zeros(shape, dtype_of(element))
            if n in self.links:
                return _chain(shape, len(part.dimensions), self.links[n] == part.region)
            if not shape:
                type = element  # A lone member is as likely to be a count as a scalar is.
        random = np.random.RandomState(n)  # Its stream is frozen, unlike a Generator's.
        if is_float(element):
            return np.asarray(random.uniform(-1, 1, shape), dtype_of(element))
        most = max((1 << WIDTH[element] - 1) - 1, 1)
        low, high = self.span if isinstance(type, BufferType) else (self.scalar, self.scalar)
        low = 0 if element == "i1" else min(max(low, -most), most)
        values = random.randint(low, min(high, most) + 1, shape, np.int8)
        return np.asarray(values).astype(dtype_of(element))


def _chain(shape: list[int], inner: int, is_own: bool) -> Array:
    """Links from each struct to the next, and -1 from the last. Others go to the first struct."""
    outer = shape[: len(shape) - inner]
    links = np.zeros(math.prod(outer), np.int32)
    if is_own:
        links[:] = np.arange(1, links.size + 1)
        links[-1:] = -1
    return np.broadcast_to(links.reshape(*outer, *[1] * inner, 1)[..., 0], shape).copy()
