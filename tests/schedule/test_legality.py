"""Random schedules of nests that are thick with dependences, against the nests as written."""

import os
from random import Random

import numpy as np
import pytest

from benchmarks.stepper import Stepper
from neura.api import prepared
from neura.arch.reader import load_architecture
from neura.passes.generate_code import reference_bundle
from neura.sim.compare import differences
from tests.generator.schedules import RandomSchedule

GRID = "memref<16x16xi32>"
PROGRAMS = int(os.environ.get("NEURA_FUZZ_EXAMPLES", 120))


def nest(random, indices, depth, bounds, names):
    """Loops of one depth mostly share their bounds, so that they can be fused."""
    if not depth:
        return statement(random, indices, names)
    if random.random() < 0.25 or depth not in bounds:
        outer = random.choice([*indices, "%n"])
        start = random.choice(["0", "0", "1", f"max affine_map<(d) -> (1, d - 1)>({outer})"])
        end = random.choice(["4", "5", "6", "%n", f"affine_map<(d) -> (d + 1)>({outer})"])
        bounds[depth] = f"{start} to {end} step {random.choice([1, 1, 1, 2])}"
    index, body = f"%i{len(indices)}", []
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        inner = depth - 1 if not body or random.random() < 0.5 else 0
        body.insert(
            random.randint(0, len(body)), nest(random, [*indices, index], inner, bounds, names)
        )
    return f"affine.for {index} = {bounds[depth]} {{\n" + "\n".join(body) + "\n}"


def statement(random, indices, names):
    usual = (
        [*indices[-2:], "0"][:2] if random.random() < 0.6 else random.choices([*indices, "0"], k=2)
    )

    def place():
        terms = usual if random.random() < 0.8 else random.choices([*indices, "0"], k=2)
        subscripts = ", ".join(f"{term} + {random.choice([2, 2, 2, 0, 1, 3, 4])}" for term in terms)
        return f"{random.choice(['%a', '%a', '%b'])}[{subscripts}] : {GRID}"

    x, y, z, w = (f"%v{next(names)}" for _ in range(4))
    target = place()
    return f"""{x} = affine.load {target if random.random() < 0.4 else place()}
    {y} = affine.load {place()}
    {z} = arith.muli {y}, %k : i32
    {w} = arith.{random.choice(["addi", "subi", "xori"])} {x}, {z} : i32
    affine.store {w}, {target}"""


def check(seeds):
    arch = load_architecture(None)
    grids = list(np.random.RandomState(0).randint(-99, 99, (2, 16, 16), np.int32))
    for seed in seeds:
        random, names, bounds = Random(seed), iter(range(10**6)), {}
        depth = random.randint(1, 3)
        nests = [nest(random, [], depth, bounds, names) for _ in range(random.choice([1, 1, 2]))]
        text = f"func.func @f(%a: {GRID}, %b: {GRID}, %n: index, %k: i32) {{\n"
        text += "\n".join([*nests, "return }"])
        inputs = [*grids, np.array(random.randint(0, 6)), np.array(3, np.int32)]
        ctx, module = prepared("k.mlir", arch, None, text)
        expected = Stepper(reference_bundle(ctx, module)).run(inputs)
        RandomSchedule(seed=seed).run(ctx, module)
        found = Stepper(reference_bundle(ctx, module)).run(inputs)
        assert not differences(found, expected), f"seed {seed}\n{text}"


@pytest.mark.parametrize("half", range(2))
def test_fuzz_whatever_is_allowed_keeps_the_results(half):
    check(range(half, PROGRAMS, 2))


@pytest.mark.parametrize(
    ("target", "value"),
    [
        ("neura.schedule.unroll._check_jam", None),
        ("neura.schedule.reorder._check", None),
        ("neura.schedule.registers._is_alone", True),
        ("neura.schedule.forwarding._KnownElements._differ", True),
    ],
)
def test_a_dropped_check_is_noticed(target, value, monkeypatch):
    monkeypatch.setattr(target, lambda *_: value)
    with pytest.raises(AssertionError):
        check(range(1000))
