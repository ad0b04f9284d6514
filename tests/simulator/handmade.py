"""Bundles for systems, built statement by statement."""

import numpy as np

from neura.arch.reader import parse_architecture
from neura.errors import Location
from neura.isa.bundle import Bundle, parse_bundle
from neura.isa.host import HostProgram, Statement
from neura.isa.kernel import Argument, Instruction, Kernel, Port, Result, Source
from neura.isa.types import BufferType, Constant, index
from neura.sim.machine import Machine
from neura.sim.profile import profile
from tests.generator.check import check_against_stepper


class Variable(int):
    """Tells a variable's number from an index constant."""


def memref(*shape, element="i32", strides=None):
    return BufferType(element, shape, strides) if strides else BufferType.row_major(element, shape)


def _access(number, tile, opcode, sources, types, type, subscript, destinations=()):
    return Instruction(
        number, tile, 1, opcode, tuple(map(Source, sources)), destinations, types, type,
        subscripts=(subscript,), location=Location("k.mlir", 100, 1),
    )  # fmt: skip


class Program:
    """Each statement's line in messages is its number, from 1."""

    def __init__(self, spec, *inputs):
        self.arch, self.inputs = parse_architecture(spec, "array.yaml"), inputs
        self.types = [memref(*a.shape, element=f"i{8 * a.itemsize}") for a in inputs]
        self.arguments = list(map(Variable, range(len(inputs))))
        self.body, self.kernels, self.results = [], {}, []

    def add(self, op, *operands, gives=None, name="", blocks=()):
        results = () if gives is None else (len(self.types),)
        self.types += [gives] * len(results)
        operands = tuple(index(x) if type(x) is int else x for x in operands)
        where = Location("k.mlir", len(self.body) + 1, 1)
        self.body.append(Statement(op, results, operands, blocks, name, where))
        return Variable(results[0]) if results else None

    def local(self, array, address, *shape, **layout):
        return self.add("local", array, address, gives=memref(*shape, **layout))

    def move(self, way, home, local, starts=None, sizes=None, at=()):
        shape = self.types[local].shape
        box = (*(starts or [0] * len(shape)), *(sizes or shape), *at)
        return self.add(f"transfer_{way}", home, local, *box, gives="index")

    def wait(self, token):
        self.add("await", token)

    def load(self, buffer, *indices):
        self.results.append(self.add("load", buffer, *indices, gives=self.types[buffer].element))

    def repeat(self, count, first):
        """Puts the statements from number `first` on in a loop."""
        self.body, inner = self.body[: first - 1], tuple(self.body[first - 1 :])
        self.add("for", 0, count, 1, gives="index", blocks=(inner,))

    def _launch(self, array, trips, buffers, accesses, results=()):
        """A counter on tile (1, 1) feeds accesses on its neighbours: II 1, `trips` + 1 cycles."""
        ports = tuple(Port(each.tile) for each in accesses)
        counter = Instruction(0, (1, 1), 0, "counter", (), ports, type="index")
        name, parameters = f"kernel_{len(self.kernels)}", tuple(self.types[x] for x in buffers)
        bounds = ((index(0), index(trips), index(1)),)
        self.kernels[name] = Kernel(
            name, 1, 1, 1, parameters, bounds, results, (counter, *accesses), array=array
        )
        return self.add("launch", *buffers, gives="index", name=name)

    def fill(self, array, buffer, trips, value=7):
        """buffer[i] = value. Configuring takes 2 cycles, and launching 5."""
        element = self.types[buffer].element
        sources = (Constant.of(element, value), Argument(0), Port((1, 1)))
        types = (element, "buffer", "index")
        store = _access(1, (0, 1), "store_indexed", sources, types, None, (0, 1))
        return self._launch(array, trips, [buffer], [store])

    def read(self, array, buffer, trips, offsets=(0,)):
        """Loads buffer[i + offset] for each offset in one cycle; the result is the first's last."""
        element, sources = self.types[buffer].element, (Argument(0), Port((1, 1)))
        loads = [
            _access(n, tile, "load_indexed", sources, ("buffer", "index"), element, (offset, 1),
                    (Result(0),) * (n == 1))
            for n, (offset, tile) in enumerate(zip(offsets, [(0, 1), (1, 0), (2, 1), (1, 2)]), 1)
        ]  # fmt: skip
        return self._launch(array, trips, [buffer], loads, ((element, Constant(element, 0)),))

    def files(self):
        host = HostProgram(
            "f", tuple(self.types), len(self.inputs), tuple(self.results), tuple(self.body), {}
        )
        return Bundle(self.arch, host, self.kernels).files()

    def run(self, max_cycles=10**6, stepper=True):
        """Goes through the text form, and agrees with the stepper."""
        bundle = parse_bundle(self.files().__getitem__)
        run = Machine(bundle).run(self.inputs, max_cycles)
        if stepper:
            check_against_stepper(bundle, self.inputs, run)
        return run

    def spans(self):
        """Those of the run, by their start, but for the host's own work and its waits."""
        bundle = parse_bundle(self.files().__getitem__)
        found = profile(bundle, self.inputs, [""] * len(self.body), 10**6)
        return [span for span in found.spans if span.kind != "wait"]


def count(*shape, dtype=np.int32):
    """1, 2, 3... in that shape."""
    return np.arange(1, np.prod(shape, dtype=int) + 1).astype(dtype).reshape(shape)
