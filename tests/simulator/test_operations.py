"""Each op of the table: its Python meaning, its native code and its expansions all agree."""

import itertools
import math

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp

from neura.arch.reader import parse_architecture
from neura.dataflow.builder import GraphBuilder
from neura.dataflow.expansions import EXPANSIONS
from neura.dataflow.graph import Carried, Node, Unsupported
from neura.isa.ops import OPS
from neura.isa.types import WIDTH, Constant, byte_size, is_float, real, signed
from neura.sim.memory import dtype_of
from tests.support import compile_text, named, without

TYPES = ("i1", "i5", "i32", "i64", "f32", "f64")
REALS = (
    0.0,
    -0.0,
    0.5,
    -1.5,
    2.5,
    0.49999997,
    -7.25,
    3e9,
    2.0**52 + 1,
    1e38,
    1e-44,
    math.inf,
    math.nan,
)


def samples(type):
    top = 1 << WIDTH[type] - 1
    numbers = (0, 1, 2, 3, 7, 31, 100, -1, -2, -7, top, top - 1, (1 << 60) + (1 << 36) + 1)
    return list(dict.fromkeys(Constant.of(type, x) for x in (REALS if is_float(type) else numbers)))


def signatures(op):
    every = itertools.product(TYPES, repeat=op.arity + 1)
    return [(types[:-1], types[-1]) for types in every if op.accepts(types[:-1], types[-1])]


def points(op, types):
    every = itertools.product(*(samples(type)[:: 1 + 2 * (op.arity > 2)] for type in types))
    return [point for point in every if not op.divides or point[1].word]


def same(type, a, b):
    return a == b or (is_float(type) and math.isnan(real(type, a)) and math.isnan(real(type, b)))


def array(type, words):
    numbers = [word if type == "i1" else signed(type, word) for word in words]
    return np.array(numbers, f"i{byte_size(type)}").view(dtype_of(type))


@pytest.mark.parametrize("name", [op.name for op in OPS.values() if op.commutes])
def test_an_op_that_is_said_to_commute_does(name):
    op = OPS[name]
    assert op.arity == 2
    for types, result in signatures(op):
        for a, b in points(op, types):
            forward = op.evaluate(types, result, [a.word, b.word])
            backward = op.evaluate(types, result, [b.word, a.word])
            assert same(result, forward, backward), (a, b)


@pytest.mark.parametrize("op", OPS.values(), ids=list(OPS))
def test_native_code_agrees_with_python(op):
    for types, result in signatures(op):
        chosen = points(op, types)
        buffers = [f"memref<{len(chosen)}x{type}>" for type in (*types, result)]
        loads = [f"%x{n} = affine.load %m{n}[%i] : {m}" for n, m in enumerate(buffers[:-1])]
        text = f"""func.func @f({", ".join(f"%m{n}: {m}" for n, m in enumerate(buffers))}) {{
          affine.for %i = 0 to {len(chosen)} {{ {" ".join(loads)}
            %r = neura.{op.name} {", ".join(f"%x{n}" for n in range(op.arity))}
                : ({", ".join(types)}) -> {result}
            affine.store %r, %m{op.arity}[%i] : {buffers[-1]}
          }}
          return }}"""
        inputs = [array(type, [p[n].word for p in chosen]) for n, type in enumerate(types)]
        compiled = compile_text(
            text, "per_cgra_defaults: {rows: 1, columns: 1, ctrl_mem_items: 64}"
        )
        verdict = compiled.check(named([*inputs, array(result, [0] * len(chosen))]))
        assert not verdict.differences
        found = verdict.run.outputs[f"arg{op.arity}"].view(f"u{byte_size(result)}").tolist()
        for point, word in zip(chosen, found):
            want = op.evaluate(types, result, [x.word for x in point])
            assert same(result, word % (1 << WIDTH[result]), want), point


def evaluate(value, known):
    if isinstance(value, Constant):
        return value.word
    if value not in known:
        words = [evaluate(operand, known) for operand in value.operands]
        known[value] = OPS[value.opcode].evaluate(
            [x.type for x in value.operands], value.type, words
        )
    return known[value]


@pytest.mark.parametrize("name", sorted(EXPANSIONS))
def test_expansions_are_exact(name):
    """On an array that lacks the op's unit, and on a machine that lacks only the op."""
    op, expanded = OPS[name], 0
    arch = parse_architecture(without(op.unit).replace("[", "[sqrt, "), "array.yaml")

    class LackingTheOp(GraphBuilder):
        def has(self, opcode):
            return opcode != name and (OPS[opcode].unit == op.unit or super().has(opcode))

    builders = [GraphBuilder, LackingTheOp] if op.unit else [GraphBuilder]
    for builder, (types, result) in itertools.product(builders, signatures(op)):
        unknown = [Carried(type, Constant(type, 0), Constant(type, 0)) for type in types]
        for last in [unknown[-1], *(samples(types[-1]) if op.arity == 2 else ())]:
            try:
                value = builder(arch, ModuleOp([]))(name, *unknown[:-1], last, type=result)
            except Unsupported:
                continue
            expanded += isinstance(value, Node)
            for point in points(op, types):
                if isinstance(last, Carried) or last == point[-1]:
                    words = [x.word for x in point]
                    found = evaluate(value, dict(zip(unknown, words)))
                    assert same(result, found, op.evaluate(types, result, words)), point
    assert expanded


@pytest.mark.parametrize(
    ("op", "operands", "type", "expected"),
    [
        ("arith.divsi", (-128, -1), "i8", [-128]),
        ("arith.remsi", (-7, 2), "i8", [-1]),
        ("arith.floordivsi", (7, -2), "i8", [-4]),
        ("arith.ceildivsi", (-7, -2), "i8", [4]),
        ("arith.ceildivui", (-1, 2), "i8", [-128]),
        ("arith.shrui", (-1, 8), "i8", [0]),
        ("arith.mulsi_extended", (-100, 3), "i8", [-44, -2]),
        ("arith.mului_extended", (-100, 3), "i8", [-44, 1]),
        ("math.ipowi", (-3, 3), "i8", [-27]),
        ("math.ctlz", (5,), "i8", [5]),
        ("math.cttz", (0,), "i8", [8]),
        ("arith.remf", (-7.5, 2), "f32", [-1.5]),
        ("arith.minnumf", (math.nan, 2), "f32", [2]),
        ("math.round", (-2.5,), "f32", [-3]),
        ("math.roundeven", (-2.5,), "f32", [-2]),
        ("math.rsqrt", (16,), "f64", [0.25]),
        ("math.powf", (2, 10), "f64", [1024]),
        ("math.atan2", (1, 0), "f64", [math.pi / 2]),
        ("math.fma", (1 + 2.0**-12, 1 - 2.0**-13, -1), "f32", [2.0**-13 - 2.0**-25]),
    ],
)
def test_values(op, operands, type, expected):
    arguments = [f"%x{n}" for n in range(len(operands))]
    results, types = ", ".join(["%r", "%s"][: len(expected)]), ", ".join([type] * len(expected))
    text = f"""func.func @f({", ".join(f"{x}: {type}" for x in arguments)}) -> ({types}) {{
      {results} = {op} {", ".join(arguments)} : {type}
      return {results} : {types} }}"""
    run = compile_text(text).check(named(np.array(x, dtype_of(type)) for x in operands)).run
    assert [each.item() for each in run.outputs.values()] == expected
