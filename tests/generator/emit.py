"""Writes MLIR and, line for line, a Python program that means the same."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.generator.scalars import (
    BINARY,
    FLOAT_ORDER_TESTS,
    FLOAT_TESTS,
    FLOATS,
    INTEGER_TESTS,
    ORDER_TESTS,
    unsigned,
    wrap,
)

STEPS = "steps"
"""The entry of an environment that counts the ops that have run."""


@dataclass(frozen=True)
class Value:
    """`span` holds every value that an index takes."""

    name: str
    type: str
    span: tuple[int, int] | None = None

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class Buffer:
    """`layout` is the strides and the offset of a view. `dynamic` sizes print as `?`."""

    name: str
    element: str
    shape: tuple[int, ...]
    dynamic: tuple[int, ...] = ()
    layout: tuple[tuple[int, ...], int] | None = None

    @property
    def type(self):
        sizes = ["?" if n in self.dynamic else str(size) for n, size in enumerate(self.shape)]
        layout = (
            f", strided<{list(self.layout[0])}, offset: {self.layout[1]}>" if self.layout else ""
        )
        return f"memref<{'x'.join([*sizes, self.element])}{layout}>"

    def __str__(self):
        return self.name


@dataclass
class Block:
    lines: list[str] = field(default_factory=list)
    steps: list = field(default_factory=list)

    def run(self, env):
        env[STEPS] += len(self.steps)
        for step in self.steps:
            step(env)

    def text(self):
        return "".join(f"  {part}\n" for line in self.lines for part in line.splitlines())


def names(values):
    return ", ".join(map(str, values))


def types(values):
    return ", ".join(value.type for value in values)


class Emitter:
    def __init__(self):
        self.block, self.values, self.buffers, self.count = Block(), [], [], 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def fresh(self, type, span=None):
        return Value(self.name(), type, span)

    def add(self, line, step):
        self.block.lines.append(line)
        self.block.steps.append(step)

    def define(self, type, text, meaning, operands=(), span=None):
        result = self.fresh(type, span)

        def step(env):
            env[result.name] = wrap(type, meaning(*(env[x.name] for x in operands)))

        self.add(f"{result} = {text}", step)
        self.values.append(result)
        return result

    def compound(self, results, text, run):
        """An op with regions. `run` gives the values of its results."""
        self.add(
            f"{names(results)} = {text}" if results else text,
            lambda env: env.update(zip([x.name for x in results], run(env))),
        )
        self.values += results

    @contextmanager
    def nested(self, arguments=()):
        outer = self.block, self.values, self.buffers
        self.block, self.values, self.buffers = Block(), [*self.values, *arguments], [*self.buffers]
        yield self.block
        self.block, self.values, self.buffers = outer

    def finish(self, terminator, values):
        self.block.lines.append(
            f"{terminator} {names(values)} : {types(values)}" if values else terminator
        )

    def constant(self, type, value):
        value = wrap(type, value)
        literal = f"{float(value):.17e}" if type in FLOATS else value
        span = (value, value) if type == "index" else None
        return self.define(type, f"arith.constant {literal} : {type}", lambda: value, span=span)

    def binary(self, name, a, b, span=None):
        function, as_unsigned = BINARY[name]

        def meaning(*operands):
            return function(*(unsigned(a.type, x) if as_unsigned else x for x in operands))

        return self.define(a.type, f"arith.{name} {a}, {b} : {a.type}", meaning, (a, b), span)

    def compare(self, test, a, b):
        if a.type in FLOATS:
            holds = (FLOAT_TESTS | FLOAT_ORDER_TESTS)[test]
            return self.define("i1", f"arith.cmpf {test}, {a}, {b} : {a.type}", holds, (a, b))

        def meaning(*operands):
            return (INTEGER_TESTS | ORDER_TESTS)[test](
                *(unsigned(a.type, x) if test[0] == "u" else x for x in operands)
            )

        return self.define("i1", f"arith.cmpi {test}, {a}, {b} : {a.type}", meaning, (a, b))

    def select(self, condition, yes, no, span=None):
        operands = (condition, yes, no)
        text = f"arith.select {names(operands)} : {yes.type}"
        return self.define(yes.type, text, lambda c, x, y: x if c else y, operands, span)

    def cast(self, name, value, type, meaning=int, span=None):
        return self.define(
            type, f"arith.{name} {value} : {value.type} to {type}", meaning, [value], span
        )
