"""f16 and bf16, against NumPy, ml_dtypes and exact arithmetic."""

import json
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import neura
from neura.isa.ops import OPS
from neura.isa.types import Constant
from neura.sim.compare import differences
from neura.tools import compiler, sim

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "i1": np.bool_,
    "i32": np.int32,
    "i64": np.int64,
}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
halves = pytest.mark.parametrize("half", ["f16", "bf16"])


def every(half):
    return np.arange(1 << 16, dtype=np.uint16).view(DTYPES[half])


def shuffled(half, seed):
    return np.random.RandomState(seed).permutation(every(half))


def elementwise(op, types, result, size):
    """`op` uses %x0, %x1 and so on."""
    memrefs = [f"memref<{size}x{type}>" for type in (*types, result)]
    return "\n".join(
        [
            f"func.func @f({', '.join(f'%a{n}: {type}' for n, type in enumerate(memrefs))}) {{",
            f"affine.for %i = 0 to {size} {{",
            *(f"%x{n} = affine.load %a{n}[%i] : {type}" for n, type in enumerate(memrefs[:-1])),
            f"%y = {op}\naffine.store %y, %a{len(types)}[%i] : {memrefs[-1]}\n}}\nreturn\n}}",
        ]
    )


def computed(tmp_path, op, types, result, *arrays, architecture="counter_4x4"):
    """On the array. The reference, which has the op as it is, must give the same."""
    (path := tmp_path / "f.mlir").write_text(elementwise(op, types, result, len(arrays[0])))
    given = [*arrays, np.zeros(len(arrays[0]), DTYPES[result])]
    compiled = neura.compile(path, architecture=architecture, schedule="none")
    verdict = compiled.check({f"arg{n}": array for n, array in enumerate(given)})
    assert not verdict.differences
    assert verdict.run.launches and not verdict.run.host_arithmetic
    return verdict.run.outputs[f"arg{len(types)}"]


def same(found, expected):
    assert differences({"y": found}, {"y": expected}) == []


def folded(opcode, types, result, *arrays):
    rows = zip(*(array.view(f"u{array.itemsize}").tolist() for array in arrays))
    words = [OPS[opcode].evaluate(types, result, row) for row in rows]
    return np.array(words, f"u{np.dtype(DTYPES[result]).itemsize}").view(DTYPES[result])


def nearest(half, exact):
    """Of rational numbers, by a search among all the halves."""
    last = int(np.array(math.inf, DTYPES[half]).view(np.uint16))
    values = every(half)[:last].astype(np.float64)
    values = np.append(values, 2 * values[-1] - values[-2])  # Where infinity would be.
    words = []
    for x in exact:
        near = int(np.searchsorted(values, float(abs(x))))
        around = range(max(near - 2, 0), min(near + 2, last + 1))
        word = min(around, key=lambda n: (abs(Fraction(values[n]) - abs(x)), n % 2))
        words.append(word | (x < 0) << 15)
    return np.array(words, np.uint16).view(DTYPES[half])


def midpoints(half):
    values = np.sort(every(half)[np.isfinite(every(half))].astype(np.float64))
    return np.append((values[1:] + values[:-1]) / 2, 1.5 * values[-1] - 0.5 * values[-2])


@halves
@pytest.mark.parametrize(
    ("opcode", "function"),
    [
        ("fadd", np.add),
        ("fsub", np.subtract),
        ("fmul", np.multiply),
        ("fdiv", np.divide),
        ("frem", np.fmod),
        ("copysign", np.copysign),
        ("fneg", np.negative),
        ("fabs", np.abs),
        ("sqrt", np.sqrt),
        ("floor", np.floor),
        ("roundeven", np.rint),
    ],
)
def test_arithmetic(half, opcode, function, tmp_path):
    arity = OPS[opcode].arity
    arrays, operands = [shuffled(half, n) for n in range(arity)], ", ".join(["%x0", "%x1"][:arity])
    op, types, expected = (
        f"{OPS[opcode].mlir} {operands} : {half}",
        [half] * arity,
        function(*arrays),
    )
    same(computed(tmp_path, op, types, half, *arrays), expected)
    same(folded(opcode, types, half, *(array[:1500] for array in arrays)), expected[:1500])


@halves
def test_compares(half, tmp_path):
    a, b = shuffled(half, 0), shuffled(half, 1)
    same(computed(tmp_path, f"arith.cmpf olt, %x0, %x1 : {half}", [half] * 2, "i1", a, b), a < b)


@halves
@pytest.mark.parametrize("wide", ["f32", "f64"])
def test_widening_is_exact(half, wide, tmp_path):
    op, expected = f"arith.extf %x0 : {half} to {wide}", every(half).astype(DTYPES[wide])
    same(computed(tmp_path, op, [half], wide, every(half)), expected)
    same(folded("fpext", [half], wide, every(half)[::13]), expected[::13])


@halves
def test_narrowing_an_f32_at_and_around_every_tie(half, tmp_path):
    ties = midpoints(half).astype(np.float32)
    others = np.random.RandomState(0).randint(0, 1 << 32, 50_000, np.uint32).view(np.float32)
    x = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), others])
    op, expected = f"arith.truncf %x0 : f32 to {half}", x.astype(DTYPES[half])
    same(computed(tmp_path, op, ["f32"], half, x), expected)
    same(folded("fptrunc", ["f32"], half, x[::41]), expected[::41])


@halves
def test_an_f64_is_rounded_once(half, tmp_path):
    ties = midpoints(half)[::-151]
    x = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), [1e300]])
    expected = nearest(half, map(Fraction, x))
    same(computed(tmp_path, f"arith.truncf %x0 : f64 to {half}", ["f64"], half, x), expected)
    assert [Constant.of(half, each).word for each in x] == expected.view(np.uint16).tolist()


@halves
@pytest.mark.parametrize("integer", ["i32", "i64"])
@pytest.mark.parametrize("opcode", ["sitofp", "uitofp"])
def test_an_integer_is_rounded_once(half, integer, opcode, tmp_path):
    bits = int(integer[1:])
    ties = [(tie << shift) + step for tie in (257, 259, 2049) for shift in range(bits - 8)
            for step in (-1, 0, 1)]  # fmt: skip
    words = [sign * x % (1 << bits) for x in (*ties, 0, 1, 1 << bits - 1) for sign in (1, -1)]
    x = np.array([*words, (1 << bits - 1) - 1], f"u{bits // 8}")
    exact = x.view(DTYPES[integer]) if opcode == "sitofp" else x
    op = f"arith.{opcode} %x0 : {integer} to {half}"
    same(computed(tmp_path, op, [integer], half, x), nearest(half, exact.tolist()))


@halves
def test_fma_is_rounded_once(half):
    """Each product is a tie, which the least number breaks."""
    dtype, random = DTYPES[half], np.random.RandomState(0)
    a = (256 + 256 * np.finfo(np.float16).eps * np.arange(1, 600, 2)).astype(dtype)
    if half == "bf16":
        a = (1 + 2.0**-7 * np.arange(1, 128, 2)).astype(dtype)
    b, c = np.full_like(a, 1.5), random.choice(np.array([1, 0x8001], np.uint16), len(a)).view(dtype)
    others = (x[np.isfinite(x) & (x != 0)][:400] for x in (shuffled(half, n) for n in range(3)))
    a, b, c = map(np.concatenate, zip((a, b, c), others))
    rows = zip(*(map(Fraction, x.astype(np.float64)) for x in (a, b, c)))
    expected = nearest(half, [x * y + z for x, y, z in rows])
    same(folded("fma", [half] * 3, half, a, b, c), expected)


DOT = """
memref.global "private" constant @w : memref<4xT> = dense<[0.1, -2.5, 1.0e-7, 3.0]>
func.func @dot(%x: memref<16x4xT>, %y: memref<16xT>, %scale: T) -> T {
  %w = memref.get_global @w : memref<4xT>
  linalg.matvec ins(%x, %w : memref<16x4xT>, memref<4xT>) outs(%y : memref<16xT>)
  %first = arith.constant 0.3 : T
  %sum = affine.for %i = 0 to 16 iter_args(%s = %first) -> T {
    %v = affine.load %y[%i] : memref<16xT>
    %p = arith.mulf %v, %scale : T
    %t = arith.addf %s, %p : T
    affine.yield %t : T
  }
  return %sum : T
}
"""


def dot_inputs(half):
    x = np.random.RandomState(0).uniform(-4, 4, (16, 4)).astype(DTYPES[half])
    w, y, total = np.array([0.1, -2.5, 1e-7, 3], x.dtype), np.zeros(16, x.dtype), x.dtype.type(0.3)
    for column in range(4):
        y += x[:, column] * w[column]
    for each in y:
        total += each * x.dtype.type(0.7)
    return x, y, total


@halves
@pytest.mark.parametrize("array", ["no_counter_4x4", "silicon_4x4"])
def test_files_in_and_out(half, array, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dot.mlir").write_text(DOT.replace("T", half))
    x, y, total = dot_inputs(half)
    np.savez("in.npz", arg0=x, arg1=np.zeros_like(y), arg2=np.array(0.7, x.dtype))
    options = ["--architecture-spec", array, "--simulate", "--report", "r.json"]
    assert compiler.main(["dot.mlir", "-o", "dot", *options]) == 0
    assert json.loads((tmp_path / "r.json").read_text())["verified"]
    assert sim.main(["dot", "--inputs", "in.npz", "--outputs", "out.npz"]) == 0
    found = np.load("out.npz")
    same(found["arg1"], y)
    same(found["result0"], np.array(total))


@halves
def test_a_call_from_python(half, tmp_path):
    (path := tmp_path / "dot.mlir").write_text(DOT.replace("T", half))
    compiled, (x, y, total) = neura.compile(path, schedule="none"), dot_inputs(half)
    found = np.zeros_like(y)
    assert compiled(x, found, 0.7) == total
    same(found, y)
    other = DTYPES["bf16" if half == "f16" else "f16"]
    with pytest.raises(neura.NeuraError, match=f"needs {x.dtype}") as refusal:
        compiled(x.astype(other), found, 0.7)
    assert f"{x.dtype.type.__module__}.{x.dtype})" in refusal.value.diagnostic.fix
