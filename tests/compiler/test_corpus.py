"""Every program of the corpus gives the outputs that LLVM gave."""

import pytest

from benchmarks.cases import cases
from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.isa.host import walk
from tests.support import AS_WRITTEN


def host_loops(bundle):
    """The ops of each innermost loop that the host runs by itself."""
    for each in walk(bundle.host.body):
        inside = {x.op for block in each.blocks for x in walk(block)}
        if each.op in ("for", "while") and not inside & {"for", "while", "launch"}:
            yield inside


@pytest.mark.parametrize("array", ["counter_4x4", "no_counter_4x4", "arch_spec"])
@pytest.mark.parametrize("case", cases(), ids=lambda case: case.name)
def test_exact_and_on_the_array(case, array):
    arch = load_architecture(array)
    compiled, _, wrong = case.run(arch, AS_WRITTEN)
    assert not wrong
    lacking = {"exp", "sqrt"} - arch.units
    assert all(ops & lacking for ops in host_loops(compiled.bundle))


@pytest.mark.parametrize("name", ["classic/seed_copy", "classic/gemm", "edge/depth_5", "edge/dyn"])
def test_a_perfect_nest_is_one_launch(name):
    assert cases([name])[0].run(load_architecture("counter_4x4"), AS_WRITTEN)[1].run.launches == 1


@pytest.mark.parametrize("array", ["counter_4x4", "no_counter_4x4"])
@pytest.mark.parametrize(
    "name", ["classic/axpy", "classic/relu", "classic/spmv", "edge/independent_in_place"]
)
def test_loop_control_does_not_set_the_ii(name, array):
    path = cases([name])[0].folder / "kernel.mlir"
    [kernel] = compile_program(
        path, load_architecture(array), schedule=AS_WRITTEN
    ).bundle.kernels.values()
    assert (kernel.rec_mii, kernel.ii) == (1, 1)
