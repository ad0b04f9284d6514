"""The formulas are as accurate as they claim, at special values too."""

import numpy as np
import pytest

from neura.numerics.formulas import OPCODES, formulas
from tests.numerics.accuracy import DTYPES, EXACT, runner, worst


@pytest.mark.parametrize("type", DTYPES)
@pytest.mark.parametrize("opcode", OPCODES)
def test_roots_are_exact_and_the_rest_within_two_ulp(opcode, type):
    for formula in formulas(opcode, type):
        error, x = worst(opcode, formula, 20_000)
        assert error <= (0 if opcode in EXACT else 2), x


@pytest.mark.parametrize("type", DTYPES)
@pytest.mark.parametrize(("opcode", "x"), [("exp", 0), ("cos", 0), ("tanh", np.inf), ("erf", 7)])
def test_a_result_of_one_is_exact(opcode, x, type):
    for formula in formulas(opcode, type):
        assert runner(opcode, formula)(np.array([x], DTYPES[type])) == [1]
