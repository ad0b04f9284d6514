"""The imports and pipelines that the manual of release 9ea8819 teaches still work.

The code here stands for a user's: when a name moves, re-export it, and leave the test as it is.
"""

import inspect
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import neura
from neura.frontend.context import make_context
from neura.frontend.parser import parse_program
from neura.frontend.printer import print_module
from neura.isa.bundle import read_bundle
from neura.sim.machine import Machine
from neura.tools import opt

VERSION_1 = Path(__file__).parent / "1"
PAGE = Path(__file__).parents[2] / "docs" / "public.md"

# Long enough to be worth its transfers, so that a system does not keep it on the host.
PROGRAM = """
func.func @scaled_sums(%a: memref<64x32xi32>, %sums: memref<64xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 64 {
    %sum = affine.for %j = 0 to 32 iter_args(%s = %zero) -> i32 {
      %x = affine.load %a[%i, %j] : memref<64x32xi32>
      %square = arith.muli %x, %x : i32
      %next = arith.addi %s, %square : i32
      affine.yield %next : i32
    }
    affine.store %sum, %sums[%i] : memref<64xi32>
  }
  return
}
"""
SCHEDULE = """
format_version: 1
parameters: {width: int}
directives: [{do: unroll, loop: sums.j, factor: width}]
"""

TAUGHT = {
    "neura": "compile Compiled Verdict Report NeuraError Schedule parameter load_schedule",
    "neura.arch.reader": "load_architecture parse_architecture",
    "neura.arch.writer": "dump_architecture",
    "neura.dialects.dataflow": "DataflowOp",
    "neura.dialects.neura": "Neura",
    "neura.dialects.taskflow": "Taskflow",
    "neura.dialects.writer": "Writer replace",
    "neura.frontend.context": "NeuraContext",
    "neura.isa.ops": "ANY_TILE OPS SPECIAL_UNITS",
    "neura.mapper.bounds": "lower_bounds",
    "neura.mapper.check": "check_mapping IllegalMapping",
    "neura.mapper.exact": "map_exact",
    "neura.mapper.explain": "explain",
    "neura.mapper.graph": "Edge Graph Node MappingError",
    "neura.mapper.search": "map_graph",
    "neura.passes.base": "Pass",
    "neura.passes.peer": "SAME_STEP PART_OF INSTEAD",
    "neura.passes.registry": "PASSES load_pass",
}

# As `neura-compiler sums.mlir -o out --print-pipeline` printed them: plain, and with every option.
PIPELINE = (
    "dissolve-tasks,inline,normalize-loops,canonicalize,simplify-buffers,cse,apply-schedule,"
    "split-loops,convert-affine-to-taskflow,construct-hyperblock-from-task,"
    "convert-taskflow-to-neura,lower-kernel-to-dataflow,map-to-accelerator,generate-code{dir=out}"
)
PIPELINE_WITH_OPTIONS = (
    "dissolve-tasks,inline{entry=scaled_sums},normalize-loops,canonicalize,simplify-buffers,cse,"
    'apply-schedule{schedule=schedule.yaml params="width=2" fast-math=true cost-model=analytic '
    "beam-width=3 candidates=2},split-loops,convert-affine-to-taskflow,"
    "construct-hyperblock-from-task,convert-taskflow-to-neura,lower-kernel-to-dataflow,"
    "map-to-accelerator{effort=2 exact=true},generate-code{dir=out}"
)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("schedule.yaml").write_text(SCHEDULE)
    Path("sums.mlir").write_text(PROGRAM)
    return "sums.mlir"


def listed_names():
    rows = re.findall(r"^\| `(neura[\w.]*)` \|([^|]*)\|", PAGE.read_text("utf-8"), re.MULTILINE)
    return {(module, name) for module, cell in rows for name in re.findall(r"`(\w+)`", cell)}


def test_the_page_lists_every_name_that_was_taught():
    taught = {(module, name) for module, names in TAUGHT.items() for name in names.split()}
    assert taught - listed_names() == set()
    assert {name for module, name in listed_names() if module == "neura"} == set(neura.__all__)


def test_every_name_on_the_page_imports():
    gone = [
        (module, name)
        for module, name in listed_names()
        if not hasattr(import_module(module), name)
    ]
    assert gone == []


def test_compiling_and_calling(tmp_path):
    (tmp_path / "size.h").write_text("#define N (2 * HALF)\n")
    text = """#include "size.h"
        int twice(int a[N]) { for (int i = 0; i < N; i++) a[i] *= 2; return a[3]; }"""
    compiled = neura.compile(
        "twice.c",
        text=text,
        defines={"HALF": 2},
        include=[tmp_path],
        architecture="counter_4x4",
        schedule="none",
        entry="twice",
        fast_math=False,
    )
    assert isinstance(compiled, neura.Compiled) and list(compiled.diagnostics) == []
    assert compiled(np.arange(4, dtype=np.int32), max_cycles=1000) == 6
    verdict = compiled.check(inputs={"arg0": np.ones(4, np.int32)}, max_cycles=1000)
    assert isinstance(verdict, neura.Verdict) and not verdict.differences
    assert verdict.run.outputs["arg0"].tolist() == [2] * 4
    compiled.write(tmp_path / "bundle")
    assert read_bundle(tmp_path / "bundle").kernels

    report = compiled.report
    assert isinstance(report, neura.Report) and report.total_cycles == verdict.run.cycles.total
    cycles = [
        f"{kind}_cycles" for kind in ("fabric", "host", "launch", "config", "transfer", "stall")
    ]
    for key in (*cycles, "kernels", "seconds", "arrays", "bytes_moved", "launches", "verified"):
        assert getattr(report, key) is not None and f'"{key}"' in report.to_json()
    for key in ("name", "array", "ops", "ii", "rec_mii", "res_mii", "optimal", "limit", "advice"):
        assert hasattr(report.kernels[0], key)
    assert "kernel_0" in report.to_html()
    assert "example_inputs" in inspect.signature(neura.compile).parameters
    with pytest.raises(neura.NeuraError, match=r"missing\.mlir"):
        neura.compile(tmp_path / "missing.mlir")


def test_schedules(tmp_path):
    width, wanted = neura.parameter("width"), neura.parameter("wanted", type="bool")
    factor = wanted.choose(width.min(2).max(1), 1)
    schedule = neura.Schedule(auto=False)
    schedule.add("unroll", loop="sums.j", factor=factor, when=(width > 1) & (wanted | ~wanted))
    schedule.bind(width=3, wanted=True).estimate(a=[4, 6]).save(tmp_path / "saved.yaml")
    loaded = neura.load_schedule(tmp_path / "saved.yaml")
    neura.compile(VERSION_1 / "sums.mlir", schedule=loaded).write(tmp_path / "bundle")
    assert "factor: 2" in (tmp_path / "bundle" / "schedule.yaml").read_text()


def test_reading_and_writing_an_architecture():
    from neura.arch.reader import load_architecture, parse_architecture
    from neura.arch.writer import dump_architecture

    arch = load_architecture(spec="counter_4x4", warn=print)
    assert parse_architecture(text=dump_architecture(arch=arch), name="copy", warn=print) == arch


def test_the_mapper():
    from neura.arch.reader import load_architecture
    from neura.mapper.bounds import lower_bounds
    from neura.mapper.check import IllegalMapping, check_mapping
    from neura.mapper.exact import map_exact
    from neura.mapper.explain import explain
    from neura.mapper.graph import Edge, Graph, MappingError, Node
    from neura.mapper.search import map_graph

    nodes = (Node("counter", "counter"), Node("load", "mem_indexed"), Node("add", "add"))
    graph = Graph(nodes, (Edge(0, 1), Edge(1, 2), Edge(2, 2, distance=1)))
    arch, no_counters = load_architecture("counter_4x4"), load_architecture("no_counter_4x4")

    mapping = map_graph(graph, arch, effort=1, seed=0, progress=print)
    check_mapping(graph, arch, mapping)
    bounds = lower_bounds(graph, arch)
    assert (mapping.ii, bounds.mii, bounds.rec_mii, bounds.res_mii) == (1, 1, 1, 1)
    exact = map_exact(graph, arch, effort=1, seed=0, progress=print)
    assert exact.mapping.ii == 1 and exact.optimal and isinstance(exact.note, str)
    why = explain(graph, arch, 1)
    assert why.kind == "none" and all(hasattr(why, key) for key in ("cause", "fix", "nodes"))
    with pytest.raises(MappingError):
        map_graph(graph, no_counters)
    with pytest.raises(IllegalMapping) as broken:
        check_mapping(graph, no_counters, mapping)
    assert broken.value.rule == "unit"


def test_a_pass_of_ones_own():
    from neura.dialects.writer import Writer, replace
    from neura.frontend.context import NeuraContext
    from neura.passes.base import Pass

    @dataclass(frozen=True)
    class SubtractInstead(Pass):
        name = "subtract-instead"

        def run(self, ctx: NeuraContext, module) -> None:
            for op in [op for op in module.walk() if op.name == "arith.addi"]:
                if "add" in ctx.architecture.units:
                    replace(op, [Writer.before(op).op("sub", *op.operands)])

    ctx = make_context(None)
    module = parse_program(ctx, PROGRAM, "sums.mlir")
    SubtractInstead().apply(ctx, module)
    assert "arith.subi" in print_module(module) and "arith.addi" not in print_module(module)


def assert_the_bundle_is_right(folder):
    bundle = read_bundle(folder)
    assert bundle.kernels
    rows = np.arange(64 * 32, dtype=np.int32).reshape(64, 32)
    run = Machine(bundle).run([rows, np.zeros(64, np.int32)])
    assert run.outputs["arg1"].tolist() == (rows * rows).sum(axis=1).tolist()


@pytest.mark.parametrize("array", ["counter_4x4", "no_counter_4x4", "scratchpad_4x4", "quad_4x4"])
@pytest.mark.parametrize("pipeline", [PIPELINE, PIPELINE_WITH_OPTIONS], ids=["plain", "options"])
def test_a_printed_pipeline(pipeline, array, source):
    assert opt.main([source, f"--architecture-spec={array}", "-p", pipeline]) == 0
    assert_the_bundle_is_right("out")


@pytest.mark.parametrize("array", ["counter_4x4", "scratchpad_4x4"])
def test_each_pass_by_its_own_flag(array, source):
    for number, step in enumerate(PIPELINE.split(",")):
        flag, output = "--" + step.replace("{", "=").removesuffix("}"), f"{number}.mlir"
        assert opt.main([source, f"--architecture-spec={array}", flag, "-o", output]) == 0
        source = output
    assert_the_bundle_is_right("out")
