"""The search's quick estimate of a kernel agrees with the kernel that the passes really make."""

import pytest

from benchmarks.cases import cases
from neura.api import prepared
from neura.arch.reader import load_architecture
from neura.cost.forecast import forecast
from neura.cost.model import Analytic
from neura.dataflow.fit import passing_cycles
from neura.dataflow.ir import read_kernel
from neura.dialects.neura import KernelOp
from neura.mapper.bounds import lower_bounds
from neura.passes.pipeline import default_pipeline, preparation
from neura.passes.schedule_tasks import ScheduleTasks


def kernels_on(arch):
    """By program, its kernels as estimated and as lowered, with its loops as written."""
    as_written, found = ScheduleTasks("none"), {}
    for case in cases(["classic", "polybench", "image"]):
        ctx, module = prepared(case.folder / "kernel.mlir", arch, None)
        stages = as_written.scheduled(ctx, module.clone()).standing()
        forecasts = (forecast(stage.body, arch, Analytic(), {}, False) for stage in stages)
        estimated = [kernel for part in forecasts for kernel in part.kernels]
        for step in default_pipeline(None, as_written)[len(preparation()) : -1]:
            step.apply(ctx, module)
        lowered = [read_kernel(op, arch) for op in module.walk() if isinstance(op, KernelOp)]
        found[case.name] = estimated, lowered
    return found


@pytest.mark.parametrize("spec", ["counter_4x4", "no_counter_4x4"])
def test_estimates_agree_with_lowered_kernels(spec):
    arch, same_ops = load_architecture(spec), []
    for name, (estimated, lowered) in kernels_on(arch).items():
        assert len(estimated) == len(lowered), name
        for estimate, graph in zip(estimated, lowered):
            assert 0 <= estimate.bounds.mii - lower_bounds(graph.for_mapper(), arch).mii <= 1, name
            assert 0 <= estimate.passing - passing_cycles(graph, arch) <= 8, name
            same_ops.append(len(estimate.graph.nodes) == len(graph.nodes))
    assert same_ops.count(True) >= 0.85 * len(same_ops) > 0
