"""Tasks carry the decisions: their graph is the source's, and an edit to one is carried out."""

import re
from pathlib import Path

import pytest
from xdsl.dialects import func, memref

from benchmarks.cases import cases
from neura import NeuraError, Schedule, compile
from neura.analysis.loops import holds_loop
from neura.analysis.memory import root_of
from neura.analysis.tasks import describe_tasks
from neura.arch.reader import load_architecture
from neura.frontend.context import make_context
from neura.frontend.parser import parse_module
from neura.frontend.printer import print_module
from neura.passes.generate_code import generate_bundle, reference_bundle
from neura.passes.pipeline import default_pipeline, preparation
from neura.passes.schedule_tasks import ScheduleTasks, ScheduleTasksAsGiven
from neura.sim.compare import differences
from neura.sim.machine import Machine
from neura.sim.made_inputs import make_inputs
from tests.system.programs import buffers, doubling, filtering, function

ROOT = Path(__file__).parents[2]
PIPELINE = default_pipeline(None, ScheduleTasks("none"))


def up_to(name):
    return [step.name for step in PIPELINE].index(name) + 1


def run(passes, ctx, module):
    for step in passes:
        step.apply(ctx, module)


def accesses(op):
    """The memory that the source's op loads and stores, found without the compiler's analysis."""
    reads, writes = set(), set()
    for inner in op.walk():
        if inner.name in ("affine.load", "memref.load"):
            reads.add(root_of(inner.operands[0]))
        elif inner.name in ("affine.store", "memref.store"):
            writes.add(root_of(inner.operands[1]))
        elif isinstance(inner, memref.DeallocOp):
            writes.add(root_of(inner.memref))
    own = {result for inner in op.walk() if inner is not op for result in inner.results}
    return reads - own, writes - own


def order_in(ops):
    """For each op, all that it must follow: by brute force over every pair."""
    effects, before = {op: accesses(op) for op in ops}, {}
    for op in ops:
        (reads, writes), before[op] = effects[op], set()
        made_by = {operand.owner for inner in op.walk() for operand in inner.operands}
        for other in list(before)[:-1]:
            if (
                effects[other][1] & (reads | writes)
                or effects[other][0] & writes
                or other in made_by
            ):
                before[op] |= {other, *before[other]}
    return before


@pytest.mark.parametrize("spec", ["scratchpad_4x4", "quad_4x4"])
@pytest.mark.parametrize("group", ["classic", "polybench", "edge", "ml", "image"])
def test_the_corpus_has_the_sources_tasks(spec, group):
    for case in cases([group]):
        ctx = make_context(load_architecture(spec))
        module = parse_module(ctx, (case.folder / "kernel.mlir").read_text(), "kernel.mlir")
        run(preparation()[:-1], ctx, module)
        [source] = (op for op in module.clone().ops if isinstance(op, func.FuncOp))
        before = order_in(list(source.body.block.ops))
        nests = [op for op in before if holds_loop(op)]
        run(PIPELINE[len(preparation()) - 1 : up_to("insert-transfers")], ctx, module)
        tasks = describe_tasks(module, ctx.names)
        assert len(tasks) == len(nests), case.name
        names, follows = {}, {}
        for task, nest in zip(tasks, nests):
            names[nest] = task.name
            for found, roots in zip((task.reads, task.writes), accesses(nest)):
                arguments = {arg.index for arg in source.body.block.args if arg in roots}
                assert {buffer.argument for buffer in found} - {None} == arguments, case.name
                assert len(found) == len(roots), case.name
            follows[task.name] = {*task.after}.union(*(follows[name] for name in task.after))
            assert follows[task.name] == {names[op] for op in before[nest] if op in names}, (
                case.name
            )
            used = {*task.reads, *task.writes}
            assert all(not carried or used & {*carried} for carried in task.after.values())


def test_2mm_from_c_has_its_products_in_order():
    compiled = compile(ROOT / "benchmarks/c/polybench/2mm.c", architecture="scratchpad_4x4")
    first, second = tasks = compiled.provenance.tasks
    written = [[buffer.name for buffer in task.writes] for task in tasks]
    assert written == [["tmp"], ["D"]] and second.after == {first.name: first.writes}


def edited(text, pattern, replacement, spec="quad_4x4", after="place-tasks"):
    """Compiles with an edit to the IR that a pass prints. The run must be right."""
    ctx = make_context(load_architecture(spec))
    module = parse_module(ctx, text, "k.mlir")
    reference = Machine(reference_bundle(ctx, module))
    run(PIPELINE[: up_to(after)], ctx, module)
    printed, count = re.subn(pattern, replacement, print_module(module), count=1)
    assert count == 1
    module = parse_module(ctx, printed, "edited.mlir")
    run(PIPELINE[up_to(after) :], ctx, module)
    bundle, inputs = generate_bundle(ctx, module), make_inputs(reference, 10**6)
    assert not differences(Machine(bundle).run(inputs).outputs, reference.run(inputs).outputs)
    return bundle


CHAIN = function(buffers("abc", 256), doubling("a", "b"), doubling("b", "c"))
ARRAYS = r"arrays = array<i64: 0>"


@pytest.mark.parametrize(
    ("edit", "arrays"),
    [
        (ARRAYS, [0, 0]),
        ("arrays = array<i64: 3>", [3, 0]),
        ("arrays = array<i64: 1, 2>", [1, 2, 0]),
        ("arrays = array<i64: 1>, overlap = 4 : i64", [1, 0]),
        ("on_host", [0]),
    ],
)
def test_an_edit_to_a_tasks_arrays_changes_the_bundle(edit, arrays):
    assert [kernel.array for kernel in edited(CHAIN, ARRAYS, edit).kernels.values()] == arrays


def test_an_edit_to_a_tiling_changes_the_bundle():
    edit = r"tiling<[^>]*>", "tiling<tiles [32] single>"
    bundle = edited(
        function(buffers("ab", 256), doubling("a", "b")), *edit, "scratchpad_4x4", "keep-resident"
    )
    shapes = {type.shape for type in bundle.kernels["kernel_0"].parameters if type != "index"}
    assert shapes == {(32,)}


def test_an_edit_that_breaks_a_dependence_is_refused_at_its_task():
    text = function(buffers("ab", 1024), filtering("a", "b"))
    with pytest.raises(
        NeuraError, match=r"k.mlir:2:1: error: cannot carry out 'arrays' of Task_0: it has no"
    ):
        edited(text, ARRAYS, "arrays = array<i64: 0, 1>")


def test_arrays_that_no_pass_has_carried_out_are_not_ignored():
    ctx = make_context(load_architecture("quad_4x4"))
    module = parse_module(ctx, CHAIN, "k.mlir")
    run(PIPELINE[: up_to("place-tasks")], ctx, module)
    module = parse_module(ctx, print_module(module).replace("<i64: 0>", "<i64: 1>"), "k.mlir")
    with pytest.raises(NeuraError, match="run insert-transfers first"):
        run(PIPELINE[up_to("insert-transfers") :], ctx, module)


@pytest.mark.parametrize("spec", ["scratchpad_4x4", "quad_4x4"])
def test_the_task_passes_leave_placed_tasks_alone(spec):
    ctx = make_context(load_architecture(spec))
    module = parse_module(ctx, CHAIN, "k.mlir")
    reference = Machine(reference_bundle(ctx, module))
    on_two = Schedule().add("on_array", stage="b", arrays=[0, 1] if spec == "quad_4x4" else [0])
    once = default_pipeline(None, ScheduleTasksAsGiven("given", given=on_two))
    again = default_pipeline(None, ScheduleTasks("auto"))[len(preparation()) :]
    run([*once[: up_to("insert-transfers")], *again], ctx, module)
    bundle, inputs = generate_bundle(ctx, module), make_inputs(reference, 10**6)
    assert not differences(Machine(bundle).run(inputs).outputs, reference.run(inputs).outputs)


def test_the_search_keeps_a_stage_fit_for_the_arrays_that_it_is_given(tmp_path):
    (tmp_path / "k.c").write_text(
        "void f(int b[256], int c[256]) { for (int j = 0; j < 250; j++) c[j] = b[j + 6] + b[j]; }"
    )
    schedule = Schedule(auto=True).add("on_array", stage="c", arrays=[0, 1])
    compiled = compile(tmp_path / "k.c", architecture="quad_4x4", schedule=schedule)
    assert {kernel.array for kernel in compiled.bundle.kernels.values()} == {0, 1}
    assert not compiled.check().differences
