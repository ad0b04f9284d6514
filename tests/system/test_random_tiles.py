"""Nests that can be tiled in every way, with a way drawn at random."""

from collections import Counter
from contextlib import suppress
from random import Random

from neura import NeuraError
from neura.placement.tile_pipeline import Tiling
from neura.placement.traffic import TransferCosts
from tests.system.programs import ONE, QUAD, checked, function, scheduled, scratchpad

GRID = "memref<44x44xi32>"
WRITTEN = ["%i, %j", "%j, %i", "%i * 2, %j", "20 - %i, %j + 1", "%i, 0", "%i + %j, %j"]
READ = [*WRITTEN, "%i + 1, %j", "%i, %j + 2", "0, %j", "%i floordiv 2, %j mod 3"]


def nest(random, source, target):
    rows, columns = (
        f"{random.randint(0, 2)} to {random.randint(7, 20)} step {random.choice([1, 1, 2])}"
        for _ in "ij"
    )
    written = random.choice(WRITTEN)
    other = random.choice([f"%{source}[{random.choice(READ)}]"] * 2 + [f"%{target}[{written}]"])
    other = f"%{target}[{random.choice(READ)}]" if random.random() < 0.15 else other
    return f"""affine.for %i = {rows} {{ affine.for %j = {columns} {{
      %x = affine.load %{source}[{random.choice(READ)}] : {GRID}
      %y = affine.load {other} : {GRID}
      %z = arith.subi %x, %y : i32
      affine.store %z, %{target}[{written}] : {GRID} }} }}"""


def test_any_tiling_gives_the_same_result(monkeypatch):
    random, seen, real = Random(0), Counter(), Tiling.code

    def code(tiling):
        seen.update(bands=bool(tiling.bands), turns=tiling.turns > 1, double=bool(tiling.double))
        return real(tiling)

    monkeypatch.setattr(Tiling, "code", code)
    monkeypatch.setattr(TransferCosts, "tiled", lambda *_: 1000 + 1000 * random.random())
    for _ in range(30):
        text = function(
            ", ".join(f"%{x}: {GRID}" for x in "abc"), nest(random, *"ab"), nest(random, *"bc")
        )
        spec = random.choice([QUAD, QUAD, ONE])
        spec += scratchpad(random.choice([256, 1024, 8192])) * (
            spec == ONE or random.random() < 0.5
        )
        arrays = range(4 if spec.startswith(QUAD) else 1)
        places = [
            (
                "on_array",
                {"stage": x, "arrays": random.sample(arrays, random.randint(1, len(arrays)))},
            )
            for x in "bc"
        ]
        compiled = None
        with suppress(NeuraError):  # A nest that cannot be split is refused.
            compiled = scheduled(text, spec, *places)
        checked(compiled or scheduled(text, spec))
    assert min(seen.values()) > 0, seen
