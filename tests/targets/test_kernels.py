"""The integer kernels against gcc, and against the cycles of the machines' own kernels."""

import pytest

from benchmarks.targets import SOURCE, arguments_by_kernel, by_gcc, check
from neura.targets.export import TARGETS, export_program
from tests.c.running import needs_gcc
from tests.targets.running import both_targets, remarks

KERNELS = arguments_by_kernel()
THEIR_CYCLES = {
    "openedge": {"bitcount": 52, "reversebits": 103, "isqrt": 120, "gsm": 292, "sha": 592},
    "zeonica": {"dot": 164 / 2, "axpy": 82 / 2, "relu": 162 / 2},
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return by_gcc(tmp_path_factory.mktemp("gcc"))


@needs_gcc
@both_targets
@pytest.mark.parametrize("name", KERNELS)
def test_kernel(library, target, name):
    exported = export_program(SOURCE, TARGETS[target], name)
    verdict, wrong = check(exported, KERNELS[name], library)
    assert verdict.run.launches and not remarks(exported) and not wrong
    cycles = verdict.run.cycles
    assert cycles.total == cycles.fabric + cycles.host + cycles.launch + cycles.config
    if name in THEIR_CYCLES[target]:
        assert cycles.fabric < THEIR_CYCLES[target][name]
