"""What the search makes of nests that need more than unrolling."""

import numpy as np
import pytest

import neura
from benchmarks.cases import cases
from benchmarks.long_bodies import program
from neura.arch.reader import load_architecture
from neura.passes.schedule_tasks import ScheduleTasks
from tests.support import AS_WRITTEN, named


def compiled(text, **options):
    return neura.compile("k.c", text=text, architecture="counter_4x4", **options)


def schedule(program):
    return program.files["schedule.yaml"].decode()


def test_a_layer_with_its_transpose_fill_and_activation_is_one_kernel():
    layer = compiled("""void k(float x[12][6], float w[10][6], float bias[10], float y[12][10]) {
      float t[6][10], s[12][10];
      for (int j = 0; j < 10; j++) for (int k = 0; k < 6; k++) t[k][j] = w[j][k];
      for (int i = 0; i < 12; i++) for (int j = 0; j < 10; j++) s[i][j] = bias[j];
      for (int i = 0; i < 12; i++) for (int j = 0; j < 10; j++)
        for (int k = 0; k < 6; k++) s[i][j] += x[i][k] * t[k][j];
      for (int i = 0; i < 12; i++) for (int j = 0; j < 10; j++) y[i][j] = s[i][j] * 0.5f;
    }""")
    assert len(layer.bundle.kernels) == 1
    assert not layer.check().differences


def test_a_stage_that_reads_its_neighbours_sums_is_not_fused_with_them():
    shifted = compiled("""void k(int a[16][16], int s[17], int out[16]) {
      for (int i = 0; i < 16; i++) for (int j = 0; j < 16; j++) s[i] += a[i][j];
      for (int i = 0; i < 16; i++) out[i] = s[i + 1];
    }""")
    assert "do: fuse," not in schedule(shifted)
    assert not shifted.check().differences


def test_sparse_rows_take_one_launch_and_the_schedule_gives_the_same_bundle(tmp_path):
    text = """void k(int start[65], int column[256], int x[64], int y[64]) {
      for (int i = 0; i < 64; i++) {
        int sum = 0;
        for (int j = start[i]; j < start[i + 1]; j++) sum += x[column[j]];
        y[i] = sum;
      }
    }"""
    rows, random = compiled(text), np.random.RandomState(0)
    start, column = np.sort(random.randint(0, 257, 65)), random.randint(0, 64, 256)
    arrays = (start, column, np.arange(64), np.zeros(64))
    verdict = rows.check(named(array.astype(np.int32) for array in arrays))
    assert not verdict.differences and verdict.run.launches == 1
    rows.write(tmp_path)
    assert compiled(text, schedule=tmp_path / "schedule.yaml").files == rows.files


@pytest.mark.parametrize(("name", "gain"), [("cholesky", 3), ("seidel-2d", 4), ("syrk", 5)])
def test_a_nest_with_ordered_float_sums_fills_the_array(name, gain):
    [case], arch = cases([f"polybench/{name}"]), load_architecture("counter_4x4")
    (_, auto, wrong), (_, plain, _) = (case.run(arch, x) for x in (ScheduleTasks(), AS_WRITTEN))
    assert not wrong and gain * auto.run.cycles.total < plain.run.cycles.total


def test_a_loop_that_is_kept_as_written_says_what_holds_it_back():
    [remark] = compiled("""void k(int at[200], int a[200]) {
      for (int i = 0; i < 200; i++) a[at[i]] = a[at[i]] * 3 + 1;
    }""").diagnostics
    assert "k.c:2:7" in str(remark) and "kept as written" in str(remark)
    assert "waits 4 cycles" in str(remark) and "#pragma GCC ivdep" in str(remark)


def test_a_loop_that_is_quicker_on_the_host_goes_there(tmp_path):
    (slow := tmp_path / "slow.yaml").write_text("fu_latencies: {mul: 12}")
    text = "int k(int x) { for (int i = 0; i < 100; i++) x = x * x + 1; return x; }"
    program = neura.compile("k.c", text=text, architecture=slow)
    assert "on_host" in schedule(program) and not program.bundle.kernels


def test_sparse_rows_of_open_size_are_no_state_machine_behind_a_scratchpad():
    [case], arch = cases(["classic/spmv"]), load_architecture("scratchpad_4x4")
    (_, auto, wrong), (_, plain, _) = (case.run(arch, x) for x in (ScheduleTasks(), AS_WRITTEN))
    assert not wrong and auto.run.cycles.total <= plain.run.cycles.total


def test_a_body_that_will_be_split_loses_its_repeated_loads_without_a_search():
    long = compiled(program("dependent", 200))
    assert schedule(long).count("do:") == 1 and "do: forward" in schedule(long)
    assert not long.check().differences
