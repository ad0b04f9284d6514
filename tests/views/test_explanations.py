"""What the page is told: each cycle's place, the reasons, the names and the source's iterations."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import neura
from neura.isa.bundle import parse_bundle
from neura.sim.machine import Machine
from neura.sim.profile import profile
from neura.sim.trace import Tracer
from neura.views import scene as scene_module
from neura.views.dot import dot_files
from neura.views.page_data import page_data
from neura.views.scene import Scene
from neura.views.trace_text import trace_text
from tests.simulator.handmade import Program, count
from tests.support import without
from tests.views.scenes import (
    NO_TANH,
    NUMBERED,
    ONE_BANK,
    ROOT,
    ROWS,
    STAGES,
    compiled,
    directives,
    program,
    simulated,
)

FIR = (ROOT / "examples/fir.mlir").read_text()
PAIR = NO_TANH + "multi_cgra_defaults: {rows: 1, columns: 2}\n"
SHORT = STAGES.replace("0 to 64", "0 to 3")
HOSTS = ("host", "config", "launch", "wait")


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        (NUMBERED, "counter_4x4"),
        (FIR, "no_counter_4x4"),
        (NUMBERED, ONE_BANK),
        (STAGES, ONE_BANK),
        (NUMBERED, ONE_BANK + "buses: {}"),
        (NUMBERED, PAIR + "scratchpad: {banks: 3}"),
    ],
    ids=["lone", "rows", "bank", "tiles", "buses", "pair"],
)
def test_every_cycle_is_in_one_place(text, spec):
    scene = simulated(text, spec)
    data, cycles = page_data(scene), scene.run.cycles
    assert sum(work["cycles"] for work in data["host"]) == cycles.host + cycles.access
    assert all(work["reasons"] for work in data["host"])
    lane = [span for span in data["timeline"]["spans"] if span[0] in HOSTS]
    assert [span[3] for span in lane] + [cycles.total] == [0] + [span[4] for span in lane]
    spent = [sum(end - start for kind, _, _, start, end, _ in lane if kind == x) for x in HOSTS]
    assert spent == [cycles.host + cycles.access, cycles.config, cycles.launch, cycles.wait]
    for array in (each for each in data["arrays"] if not each["whyIdle"]):
        assert sum(array["idle"].values()) + array["use"]["busy_cycles"] == cycles.total
        assert "kernel" not in array["idle"]  # No other array is at work.
    for kernel in data["kernels"]:
        stalls = [stall["cycles"] for stall in kernel["stalls"]]
        assert (
            sum(stalls) == scene.run.kernels[kernel["name"]].stall_cycles and min([1, *stalls]) > 0
        )
        assert all("buffer" in stall for stall in kernel["stalls"]) or "buses" not in spec
    assert sum(span[5] for span in data["timeline"]["spans"]) == scene.run.stall_cycles


@pytest.mark.parametrize(("banks", "address"), [(4, 0), (4, 8), (3, 4)])
def test_a_stall_is_at_the_bank_of_its_address(banks, address):
    """Words 0 to 4 of a local are read, each with the word that is a round of banks further."""
    p = Program(f"scratchpad: {{bytes: 1024, banks: {banks}}}", count(64))
    local = p.local(0, address, 64)
    p.wait(p.fill(0, local, 64))
    p.wait(p.read(0, local, 5, offsets=(0, banks)))
    bundle = parse_bundle(p.files().__getitem__)
    found = profile(bundle, [count(64)], [""] * len(bundle.host.body), 10_000)
    (), [conflict] = found.conflicts.values()
    expected = np.bincount((address // 4 + np.arange(5)) % banks)
    assert conflict.by_bank == tuple(expected)
    [(rival, cycles)] = conflict.by_rival.items()
    assert cycles == 5 and rival.accesses_memory and rival != conflict.access


def test_stalls_from_a_transfer_name_its_buffer():
    text = STAGES.replace("64", "2048")
    data = page_data(simulated(text, "scratchpad: {bytes: 4096, banks: 1}"))
    stalls = [stall for kernel in data["kernels"] for stall in kernel["stalls"]]
    assert {stall.get("buffer") for stall in stalls if "op" not in stall} >= {"x", "y"}


@pytest.mark.parametrize("spec", ["counter_4x4", ONE_BANK])
def test_a_cut_timeline_is_whole_up_to_its_horizon(spec):
    scene, arguments = compiled(ROWS, spec), [np.full(64, 10, np.int32), np.array(12_000)]
    run = Machine(scene.bundle).run(arguments)
    data = page_data(replace(scene, run=run, arguments=arguments))
    lane = [span for span in data["timeline"]["spans"] if span[0] in HOSTS]
    horizon = data["timeline"]["horizon"]
    assert 0 < horizon < run.cycles.total
    assert [span[3] for span in lane] + [horizon] == [0] + [span[4] for span in lane]
    assert sum(work["cycles"] for work in data["host"]) == run.cycles.host + run.cycles.access


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ((NUMBERED,), "no tile has the 'tanh' unit"),
        ((NUMBERED, PAIR), "no tile has the 'tanh' unit"),
        ((STAGES, "", directives("on_host, stage: y")), "the schedule gives it 'on_host'"),
        ((STAGES, "", directives("unroll, loop: y.i")), "only loops become kernels"),
        ((SHORT, "cycle_costs: {launch: 50}", "auto"), "is forecast to take"),
        ((SHORT, "scratchpad_4x4", "auto"), "forecast to"),
        ((STAGES, "per_cgra_defaults: {ctrl_mem_items: 2}"), "past the control memory"),
    ],
    ids=["unit", "system", "directive", "unrolled", "search", "transfers", "mapping"],
)
def test_all_that_stays_on_the_host_has_its_reason(given, reason):
    text, *rest = given
    works = page_data(compiled(text, *(each or "counter_4x4" for each in rest)))["host"]
    assert works
    for work in works:
        assert any(reason in cause for cause, _ in work["reasons"]), work


@pytest.mark.parametrize(
    ("text", "schedule", "cause"),
    [
        (STAGES, "none", "with no schedule"),
        (
            STAGES,
            directives("on_array, stage: y, arrays: [0]", "on_host, stage: n"),
            "the schedule",
        ),
        (STAGES.replace("0 to 64", "0 to 20"), directives(), "too few to gain"),
        (FIR.replace("128", "16").replace("143", "31"), directives(), "is forecast to"),
    ],
    ids=["none", "directed", "short", "forecast"],
)
def test_an_idle_array_has_its_cause(text, schedule, cause):
    first, second = page_data(compiled(text, PAIR, schedule))["arrays"]
    assert first["whyIdle"] is None and cause in second["whyIdle"]


def accessed(scene):
    return [[op["buffer"] for op in k["ops"] if op["buffer"]] for k in page_data(scene)["kernels"]]


@pytest.mark.parametrize("spec", ["counter_4x4", ONE_BANK], ids=["lone", "bank"])
def test_every_view_has_the_sources_names(spec):
    scene = simulated(NUMBERED, spec)
    assert accessed(scene) == [["m_1", "m_1", "tmp_7"], ["tmp_3", "m_0"]]
    uses = [{x.name for x in (*task.reads, *task.writes)} for task in scene.tasks]
    assert uses == [{"m_1", "tmp_7"}, {"tmp_7", "tmp_3"}, {"tmp_3", "m_0"}]
    graphs = dot_files(scene)
    assert "writes tmp_7" in graphs["tasks.dot"] and "\\nm_0\\n" in graphs["kernel_1.dot"]
    trace = trace_text(scene, Tracer(scene.bundle, scene.arguments).record(range(2000)))
    assert "load_indexed tmp_3, 0" in trace and "arg" not in trace
    assert ("transfer_out tmp_7" in trace) == (spec == ONE_BANK)


def test_a_bundle_alone_has_the_functions_arguments_and_not_the_kernels():
    assert accessed(Scene("f", compiled(NUMBERED, ONE_BANK).bundle))[1][-1] == "arg1"


@pytest.mark.parametrize(
    "schedule",
    [
        directives(),
        directives(
            "compute_at, stage: t, loop: out.j",
            "store_at, stage: t, loop: out.j",
            "on_array, stage: out",
        ),
    ],
    ids=["resident", "shrunk"],
)
def test_a_buffer_that_never_leaves_the_scratchpad_keeps_its_name_from_c(schedule):
    text = """struct pair { int a_1[64], a_2[64]; };
    void f(struct pair *p, int out[64]) {
      int t_9[64];
      for (int i = 0; i < 64; i++) t_9[i] = p->a_1[i] * p->a_2[i];
      for (int j = 0; j < 64; j++) out[j] = t_9[j] + 1;
    }"""
    scene = compiled(text, "scratchpad_4x4", schedule, "k.c")
    assert accessed(scene)[0] == ["p_a_1", "p_a_2", "t_9"]


@pytest.mark.parametrize(
    ("text", "listed", "iterations"),
    [
        (FIR, (), [1]),
        (FIR, ("unroll, loop: y.j, factor: 4", "reassociate, stage: y"), [4]),
        (FIR, ("unroll, loop: y.j",), [16]),
        (FIR, ("unroll, loop: y.j, factor: 2", "unroll_and_jam, loop: y.i, factor: 3"), [6, 2]),
        (FIR, ("rfactor, loop: y.j, factor: 4",), [4]),
        (NUMBERED, ("unroll_masked, loop: tmp.i, factor: 3", "fuse_units, stage: tmp"), [3, 1]),
    ],
    ids=["plain", "unroll", "whole", "jam", "rfactor", "masked"],
)
def test_a_kernel_knows_its_sources_iterations(text, listed, iterations):
    kernels = page_data(compiled(text, "counter_4x4", directives(*listed)))["kernels"]
    assert [kernel["pace"]["copies"] for kernel in kernels] == iterations


def test_a_reassociated_sum_is_not_taken_for_copies():
    text = """void f(int x[40], int y[32]) {
      for (int i = 0; i < 32; i++) y[i] = x[i] + x[i + 1] + x[i + 2] + x[i + 3] + x[i + 4];
    }"""
    schedule = directives("unroll, loop: y.i, factor: 2", "reassociate, stage: y")
    [kernel] = page_data(compiled(text, "counter_4x4", schedule, "k.c"))["kernels"]
    assert kernel["pace"]["copies"] == 2


TRIANGLE = """void f(int a[10][10], int y[10][10]) {
  for (int i = 0; i < 10; i++)
    for (int j = 0; j <= i; j++) y[i][j] = a[i][j] * 3;
}"""
CALLS = """static int clamp(int v) { return (v > 90 ? 90 : v) ^ 5; }
static void add(int *to, int *from) {
  for (int i = 0; i < 24; i++) to[i] = clamp(to[i] + from[i]);
}
void f(int a[24], int b[24], int y[24]) {
  add(a, b);
  add(b, a);
  for (int i = 0; i < 24; i++) y[i] = clamp(a[i] * b[i]);
}"""
HALVING = "int f(int x[1]) { int n = 1024, s = 0; %s return s; }"


@pytest.mark.parametrize(
    ("text", "schedule", "expected"),
    [
        (TRIANGLE, directives("unroll_masked, loop: y.j, factor: 4"), [(3, 4, 55)]),
        (TRIANGLE, directives("unroll, loop: y.j, factor: 4"), [(3, 4, 55), (3, 1, 55)]),
        (CALLS, "none", [(3, 1, 48), (3, 1, 48), (8, 1, 24)]),
        (CALLS, "auto", [(3, 2, 48)]),
        (HALVING % "while (n > 1) { s += x[0] ^ n; n /= 2; }", "none", [(1, 1, 10)]),
        (HALVING % "do { s += x[0] ^ n; n /= 2; } while (n > 1);", "none", [(1, 1, 10)]),
    ],
    ids=["masked", "remainder", "calls", "fused", "while", "do"],
)
def test_a_runs_iterations_are_those_that_the_source_has(text, schedule, expected):
    """For each kernel: its loop's line, its copies of that, and the loop's iterations."""
    scene = simulated(text, "counter_4x4", schedule, "k.c")
    paces = [kernel["pace"] for kernel in page_data(scene)["kernels"]]
    assert [(x["loop"]["line"], x["copies"], x["run"]["iterations"]) for x in paces] == expected
    runs = {tuple(x["run"]["kernels"]): x["run"]["cycles"] for x in paces}
    assert sum(runs.values()) == sum(use.cycles for use in scene.run.kernels.values())


def test_a_line_between_two_of_a_loops_is_its_own_only_if_it_has_no_op():
    text = """int f(int a[8], int b[8]) {
      int first = a[0] * 3;
      for (int i = 0; i < 8; i++)
      {
        b[i] = a[i] + first; }
      return first + b[1];
    }"""
    data = page_data(simulated(text, "counter_4x4", "none", "k.c"))
    [kernel], [outside] = data["kernels"], data["host"]
    assert [(run["line"], run["last"]) for run in kernel["lines"]] == [(3, 5)]
    assert [run["line"] for run in outside["lines"]] == [2, 6]
    short = page_data(simulated(text.replace("\n      {\n", " {"), "counter_4x4", "none", "k.c"))
    assert [run["line"] for run in short["host"][0]["lines"]] == [2, 4]


def test_a_task_that_fetches_a_buffer_does_not_write_it():
    text = """void f(int a[256], int w[256], int z[256], int y[256]) {
      int t[256];
      for (int i = 0; i < 256; i++) t[i] = a[i] * 2;
      for (int i = 0; i < 256; i++) w[i] = t[255 - i] * 3;
      for (int i = 0; i < 256; i++) z[i] = t[255 - i] * w[i];
      for (int i = 0; i < 256; i++) y[i] = t[255 - i] + t[i];
    }"""
    places = (f"on_array, stage: {stage}, arrays: [{int(stage != 'y')}]" for stage in "twzy")
    scene = simulated(text, "quad_4x4", directives(*places), "k.c")
    data = page_data(scene)
    assert [task["writes"] for task in data["tasks"]] == [["t"], ["w"], ["z"], ["y"]]
    spans = [(kind, name) for kind, _, name, *_ in data["timeline"]["spans"]]
    assert spans.index(("transfer_out", "t")) > spans.index(("kernel", "kernel_1"))


def test_only_a_page_runs_the_bundle_and_the_source_again_and_on_the_same_data(monkeypatch):
    runs = []
    monkeypatch.setattr(scene_module, "profile", lambda *given: runs.append(1) or profile(*given))
    text = "void halve(int x[1]) { while (x[0] > 1) x[0] /= 2; }"
    halve, x = neura.compile("k.c", text=text, schedule="none"), np.array([1024], np.int32)
    halve(x)
    assert str(halve.report) and halve.report.to_json() and (x[0], runs) == (1, [])
    assert halve.report.to_html() == halve.report.to_html() and runs == [1, 1]
    assert halve.report.scene.profile.cycles.total == halve.report.total_cycles


COUNTDOWN = "void f(int *x, int y[1]) { for (int i = 0; i < x[0]; i++) y[0] += x[i]; }"


@pytest.mark.parametrize("is_check", [False, True])
def test_a_page_is_of_the_run_even_if_the_caller_changes_the_arrays(is_check):
    f, x = program(COUNTDOWN, name="k.c")[0], np.full(64, 40, np.int32)
    y = np.zeros(1, np.int32)
    f.check({"arg0": x, "arg1": y}) if is_check else f(x, y)
    x[0] = 3
    [kernel] = page_data(f.report.scene)["kernels"]
    assert kernel["pace"]["run"]["iterations"] == 40 and f.arguments[1] == 0


def test_calls_keep_one_copy_of_an_array_that_they_only_read():
    f, x, y = program(COUNTDOWN, name="k.c")[0], np.ones(1 << 20, np.int32), np.zeros(1, np.int32)
    f(x, y)
    tracemalloc.start()
    try:
        for _ in range(3):
            f(x, y)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 1.5 * x.nbytes and peak < 2.5 * x.nbytes


def test_tasks_and_buffers_that_share_a_location_keep_their_own_reasons_and_names():
    """As in a network, where two layers run one line of Python."""
    lines = NUMBERED.replace("mulf %a, %gain_2", "divf %a, %gain_2").splitlines()
    for n, line in enumerate(lines):
        if line.endswith(("f32", "f32>")):
            lines[n] += f' loc("net.py//layer:{"b" if "tmp_3 =" in line else "a"}":1:1)'
    scene = compiled("\n".join(lines), without("tanh", "fdiv"))
    units = [[cause.split("'")[-2] for cause, _ in x["reasons"]] for x in page_data(scene)["host"]]
    assert units == [["tanh"], ["fdiv"]]
    assert [task.writes[0].name for task in scene.tasks] == ["tmp_7", "tmp_3", "m_0"]
