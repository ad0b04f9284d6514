"""Random programs on random small arrays: the simulator against the Verilog."""

import pytest

from tests.generator.circuits import search_circuit
from tests.hardware.tools import needs

pytestmark = needs("verilator", "cc")


@pytest.mark.parametrize(
    ("seed", "systems", "buses", "limits"),
    [(1, False, False, False), (2, True, False, True), (3, True, True, True)],
)
def test_generated_programs(seed, systems, buses, limits, tmp_path):
    assert sum(search_circuit(seed, 10, systems, buses, limits, tmp_path).values()) >= 5
