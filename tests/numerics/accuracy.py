"""Measures the error of each formula, against the function in a wider type."""

import argparse
from fractions import Fraction
from functools import cache
from itertools import chain

import numpy as np

from neura.frontend.context import make_context
from neura.frontend.parser import parse_module
from neura.numerics.formulas import OPCODES, formulas
from neura.numerics.precise import turn
from neura.numerics.terms import terms_in
from neura.passes.base import only_function
from neura.passes.generate_code import reference_bundle
from neura.rewrite.formulas import FormulaWriter
from neura.sim.machine import Machine

BATCH = 100_000
DTYPES = {"f32": np.float32, "f64": np.float64}
WIDER = {"f32": np.float64, "f64": np.longdouble}
EXACT = {"sqrt": np.sqrt, "rsqrt": lambda x: 1 / np.sqrt(x)}


def elementwise(op, type, size="?"):
    """A function that stores `op`, of %x, for each element of its first argument."""
    buffer = f"memref<{size}x{type}>"
    return f"""func.func @f(%a: {buffer}, %b: {buffer}) {{
      %c0 = arith.constant 0 : index
      %n = memref.dim %a, %c0 : {buffer}
      affine.for %i = 0 to %n {{
        %x = affine.load %a[%i] : {buffer}
        %y = {op} : {type}
        affine.store %y, %b[%i] : {buffer}
      }}
      return }}"""


def runner(opcode, formula):
    """Runs the formula's IR on the host."""
    ctx = make_context()
    module = parse_module(ctx, elementwise(f"math.{opcode} %x", formula.type), "k.mlir")
    [op] = [op for op in module.walk() if op.name == f"math.{opcode}"]
    FormulaWriter(only_function(module)).replace(op, formula)
    machine = Machine(reference_bundle(ctx, module))
    return lambda x: machine.run([x, np.zeros_like(x)], 1 << 40).outputs["arg1"]


@cache
def edges(type):
    """Special values, the ends of binades and of exp's range, and floats nearest to k × π/2."""
    dtype = DTYPES[type]
    info = np.finfo(dtype)
    found = [0, np.inf, np.nan, info.max, *(n / 16 for n in range(1, 480))]
    found += [np.log(float(each)) for each in (info.max, info.tiny, info.smallest_subnormal)]
    found += [2.0**e for e in range(info.minexp - info.nmant, info.maxexp)]
    for e in range(-info.nmant, info.maxexp - info.nmant):
        quarters = Fraction(round(Fraction(2) ** (e + 202) / turn()) % (1 << 200), 1 << 200)
        found.append(quarters.limit_denominator((2 << info.nmant) - 1).denominator * 2.0**e)
    x = np.array(found, dtype)
    with np.errstate(all="ignore"):
        x = np.concatenate([x, np.nextafter(x, dtype(0)), np.nextafter(x, dtype(np.inf))])
    return np.concatenate([x, -x])


def samples(type, count, rng):
    """Any bits; sizes near 1; the range of exp; multiples of π/2; and squares of near ties."""
    dtype, n = DTYPES[type], count // 5
    info = np.finfo(dtype)
    roots = rng.uniform(1, 2, n).astype(dtype).astype(WIDER[type]) + WIDER[type](info.eps) / 2
    parts = [
        np.frombuffer(rng.bytes(n * info.bits // 8), dtype),
        rng.choice([-1, 1], n) * 2 ** rng.uniform(-14, 5, n),
        rng.uniform(-1.2, 1.1, n) * np.log(float(info.max)),
        rng.integers(1, 1 << 20, n) * np.pi / 2,
        roots * roots,
    ]
    return np.concatenate([part.astype(dtype) for part in parts])


def erf(x):
    """By the series of erf(x) × exp(x²), whose terms are all positive."""
    size = np.clip(abs(x), 0, 6.1)
    small = size < 1e-12  # Their terms would be subnormal, which is slow.
    square = np.where(small, 0, size * size)
    total = np.ones_like(x)
    for n in range(115, 0, -1):
        total = total * square / (n + 0.5) + 1
    return np.copysign(total * size * np.exp(-square) / np.sqrt(np.arctan(x.dtype.type(1))), x)


@np.errstate(all="ignore")
def ulps(opcode, x, found):
    """Each result's error. It is infinite if a zero, an infinity, a NaN or a root is not exact."""
    info, type = np.finfo(x.dtype), f"f{8 * x.itemsize}"
    if opcode in EXACT:
        true = EXACT[opcode](x)
    else:
        true = (erf if opcode == "erf" else getattr(np, opcode))(x.astype(WIDER[type]))
    rounded = true.astype(x.dtype)
    same = (found == rounded) & (np.signbit(found) == np.signbit(rounded))
    same |= np.isnan(found) & np.isnan(rounded)
    if opcode in EXACT:
        same = found.view(f"u{x.itemsize}") == rounded.view(f"u{x.itemsize}")
    ulp = np.ldexp(true.dtype.type(1), np.frexp(true)[1] - info.nmant - 1)
    error = np.nan_to_num(abs(found - true) / np.maximum(ulp, info.smallest_subnormal), nan=np.inf)
    strict = ~np.isfinite(rounded) | (true == 0) | (opcode in EXACT)
    return np.where(strict, np.where(same, 0, np.inf), error)


def worst(opcode, formula, points, seed=0):
    """The largest error, and its argument."""
    run, rng, found = runner(opcode, formula), np.random.default_rng(seed), []
    counts = (min(points - done, BATCH) for done in range(0, points, BATCH))
    for x in chain([edges(formula.type)], (samples(formula.type, n, rng) for n in counts)):
        errors = ulps(opcode, x, run(x))
        found.append((float(errors.max()), x[errors.argmax()]))
    return max(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1_000_000, help="for each formula")
    points = parser.parse_args().points
    for opcode in OPCODES:
        for type in DTYPES:
            for formula in formulas(opcode, type):
                error, x = worst(opcode, formula, points)
                ops = sum(term.opcode != "mov" for term in terms_in([formula]))
                print(f"{opcode:5} {type} {ops:3} ops  {error:.2f} ulp at {x!s}", flush=True)


if __name__ == "__main__":
    main()
