"""Generated expressions and statements against gcc. NEURA_C_SEEDS=N tries more."""

import os

import numpy as np
import pytest

from tests.c.generate import COLUMNS, PRELUDE, ROWS, Generator
from tests.c.running import against_gcc, native, needs_gcc

SEEDS = range(int(os.environ.get("NEURA_C_SEEDS", 10)))
EDGES = [0, 1, -1, 2, 127, 128, 255, -128, 32767, -32768, 65535, 2**31 - 1, -(2**31), 2**32 - 1]
EDGES += [2**63 - 1, -(2**63), 2**53 + 1]


def source(seed):
    return Generator(seed).function(f"f{seed}", statements=6 if seed % 3 else 0)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return native(PRELUDE + "".join(map(source, SEEDS)), tmp_path_factory.mktemp("generated"))


@needs_gcc
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_code_agrees_with_gcc(library, seed):
    random, shape = np.random.RandomState(seed), (ROWS, 16)
    wide = random.randint(-(2**63), 2**63 - 1, shape) >> random.randint(0, 64, shape)
    values = np.where(random.rand(*shape) < 0.4, random.choice(EDGES, shape), wide)
    outputs = np.zeros((ROWS, COLUMNS), np.int64), np.zeros((ROWS, COLUMNS))
    assert not against_gcc(PRELUDE + source(seed), library, f"f{seed}", values, *outputs)
