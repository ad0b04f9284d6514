"""The task graph, and dataflow graphs traced from instructions."""

import pytest

from neura.analysis.tasks import Buffer
from neura.tools.map import main as neura_map
from neura.views.dot import dot_files
from neura.views.flow import flow_of
from tests.views.scenes import HOSTILE, ROOT, SLOW, STAGES, compiled

FIR = (ROOT / "examples/fir.mlir").read_text()


@pytest.mark.parametrize("spec", ["counter_4x4", "scratchpad_4x4"])
def test_tasks_have_their_buffers_order_and_kernels(spec):
    scene = compiled(STAGES, spec)
    first, second = (task for task in scene.tasks if task.loops)
    assert Buffer("x", 0) in first.reads and second.writes == (Buffer("n", 2),)
    assert first.name in second.after and str(second.location) == "k.mlir:10:3"
    lines = [{each.location.line for each in scene.kernels_of(task)} for task in (first, second)]
    assert lines == [{4}, {10}]


@pytest.mark.parametrize(
    ("text", "spec"),
    [(STAGES, "counter_4x4"), (STAGES, "no_counter_4x4"), (STAGES, SLOW), (FIR, SLOW)],
    ids=["counters", "none", "slow", "fir"],
)
def test_the_marked_recurrence_is_the_one_that_the_kernel_names(text, spec):
    scene = compiled(text, spec)
    kernel = list(scene.bundle.kernels.values())[-1]
    flow = flow_of(kernel, scene.bundle.arch, scene.loop_of(kernel))
    ops = (flow.ops[edge.source] for edge in flow.recurrence)
    labels = [f"{op.opcode.removesuffix('_indexed')} (line {op.location.line})" for op in ops]
    assert labels and kernel.limit.startswith(f"the recurrence {' -> '.join(labels)} -> ")


def test_neura_map_reads_a_kernels_dot(tmp_path, capsys):
    (tmp_path / "k.dot").write_text(dot_files(compiled(STAGES))["kernel_1.dot"])
    assert neura_map([str(tmp_path / "k.dot")]) == 0
    assert "takes 3 cycles" in capsys.readouterr().out


def test_the_users_text_stays_text_in_dot():
    files = dot_files(compiled(STAGES, name='a"&lt;\\N.mlir'))
    assert list(files) == ["tasks.dot", "kernel_0.dot", "kernel_1.dot"]
    assert '"Task_0" -> "Task_1"' in files["tasks.dot"]
    for text in files.values():
        assert f'label="{HOSTILE}' in text and r"a\"&amp;lt;\\N.mlir" in text
