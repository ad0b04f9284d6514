"""Maps the corpus's kernels, as written, on arrays of three sizes, and compares their IIs."""

import statistics

from benchmarks.cases import cases
from neura.api import prepared
from neura.arch.reader import load_architecture
from neura.dataflow.ir import read_kernel
from neura.dialects.neura import KernelOp
from neura.mapper.bounds import lower_bounds
from neura.mapper.graph import Graph
from neura.mapper.search import map_graph
from neura.passes.pipeline import default_pipeline, preparation
from neura.passes.schedule_tasks import ScheduleTasks
from neura.views.report import table

ARRAYS = ("counter_4x4", "counter_8x8", "counter_16x16")


def graphs() -> list[Graph]:
    found, arch = [], load_architecture(ARRAYS[0])
    for case in cases():
        ctx, module = prepared(case.folder / "kernel.mlir", arch, None)
        for each in default_pipeline(None, ScheduleTasks("none"))[len(preparation()) : -1]:
            each.apply(ctx, module)
        kernels = (op for op in module.walk() if isinstance(op, KernelOp))
        found += [read_kernel(op, arch).for_mapper() for op in kernels]
    return found


def main() -> None:
    kernels, smallest = graphs(), list[int]()
    rows = [("array", "at the bound", "II over the bound", "higher than on 4x4")]
    for name in ARRAYS:
        arch = load_architecture(name)
        iis = [map_graph(graph, arch).ii for graph in kernels]
        ratios = [ii / lower_bounds(graph, arch).mii for ii, graph in zip(iis, kernels)]
        smallest = smallest or iis
        higher = sum(ii > small for ii, small in zip(iis, smallest))
        mean = statistics.geometric_mean(ratios)
        rows.append((name, f"{ratios.count(1)} of {len(ratios)}", f"{mean:.3f}", str(higher)))
    print(table(rows))


if __name__ == "__main__":
    main()
