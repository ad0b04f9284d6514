"""What the HTML report says, in a browser."""

import re
from dataclasses import replace
from html import escape

import numpy as np
import pytest

import neura
from neura.tools import compiler, sim
from neura.views.html import page
from neura.views.report import Report
from neura.views.scene import Scene
from neura.views.silicon import spelt
from tests.views.scenes import (
    HOSTILE,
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

THREE = NO_TANH + "multi_cgra_defaults: {rows: 1, columns: 3}\nscratchpad: {banks: 2}\n"
SPREAD = directives("on_array, stage: y, arrays: [0, 1]", "on_array, stage: n, arrays: [1]")


def rows(tab, card):
    """The rows of a card's table, each by the headings."""
    heads = tab.locator(f"{card} th").all_text_contents()
    cells = tab.locator(f"{card} td").all_text_contents()
    return [dict(zip(heads, cells[n:])) for n in range(0, len(cells), len(heads))]


def figure(text):
    return int(text.replace(",", ""))


def chosen_lines(tab):
    return [int(line.get_attribute("data-line")) for line in tab.locator(".line.chosen").all()]


@pytest.mark.parametrize("spec", ["counter_4x4", ONE_BANK])
def test_it_leads_with_the_total_and_the_parts_add_up(show, spec):
    scene = simulated(NUMBERED, spec)
    tab, total = show(scene), scene.run.cycles.total
    assert tab.locator("h2").first.inner_text() == f"{total:,} cycles"
    assert sum(map(figure, tab.locator("#cycles strong").all_text_contents())) == total
    sizes = tab.eval_on_selector_all(
        "main *", "nodes => nodes.map((node) => parseFloat(getComputedStyle(node).fontSize))"
    )
    assert tab.eval_on_selector("#total", "x => getComputedStyle(x).fontSize") == f"{max(sizes)}px"


def test_each_host_task_has_its_reason_its_cycles_and_a_span_in_the_hosts_lane(show):
    scene = simulated(NUMBERED, "counter_4x4", directives("on_host, stage: m"))
    tab = show(scene)
    # An iteration is a load, an op and a store, and one cycle for the loop.
    assert [list(row.values())[:3] for row in rows(tab, "#host")] == [
        ["Task_1: the whole task", "lines 10–13", "64"],
        ["Task_2: the whole task", "lines 15–18", "64"],
    ]
    assert scene.run.cycles.host == 128
    tanh, directed = (row["Why"] for row in rows(tab, "#host"))
    assert "no tile has the 'tanh' unit" in tanh and "fu_types" in tanh and "on_host" in directed
    lane = tab.locator("[data-lane=Host] .span title").all_text_contents()
    assert [text.partition(";")[0] for text in lane] == [
        "Configuration: kernel_0",
        "Launch: kernel_0",
        "The host waits for kernel_0 on array 0",
        "Host: Task_1: the whole task",
        "Host: Task_2: the whole task",
    ]
    assert tab.locator("[data-lane=Task_2] .span.host").count() == 1


def test_several_busy_arrays_have_their_lanes_and_an_idle_one_its_cause(show):
    scene = simulated(STAGES, THREE, SPREAD)
    tab, (*busy, idle) = show(scene), scene.run.arrays
    assert not idle.launches
    for use, row in zip(busy, rows(tab, "#arrays"), strict=True):
        assert figure(row["Busy cycles"]) == use.busy_cycles > 0
        assert figure(row["Bytes in"]) == use.bytes_in
        assert tab.locator(f"[data-lane='Array {use.array}'] .span.kernel").count() == use.launches
    assert rows(tab, "#arrays")[0]["Idle mostly for"].startswith("other arrays")
    assert re.fullmatch(
        "Array 2 is idle: the longest task, Task_., is placed by the schedule.",
        tab.inner_text(".unused"),
    )
    assert tab.locator(".span.transfer_in[data-name=x]").count() >= 2
    for array in (0, 1):
        tab.locator(f"[data-lane='Array {array}'] .span.kernel").first.click()
        assert tab.inner_text("#array h2") == f"Array {array}"


def test_stalls_have_their_access_buffer_bank_and_slot(show):
    scene = simulated(NUMBERED, "scratchpad: {banks: 2}")
    tab, total = show(scene), scene.run.stall_cycles
    found = rows(tab, "#stalls")
    assert sum(figure(row["Cycles"]) for row in found) == total > 0
    assert {row["Buffer"] for row in found} <= {"m_1", "tmp_7", "tmp_3", "m_0"}
    assert all(re.match(r"(banks? |all )\d", row["Banks"]) for row in found)
    assert tab.locator(".span.kernel rect.stall").count()
    tab.locator("#stalls .chip").first.click()
    assert tab.get_attribute(".stalled[aria-pressed=true]", "data-slot") == found[0]["Slot"]
    assert tab.locator(".op.chosen .stall").count() == 2
    assert f"{found[0]['Cycles']} cycles, at {found[0]['Banks']}" in tab.inner_text("#selection")
    assert not show(simulated(NUMBERED)).locator("#stalls").count()


def test_buffers_have_the_sources_names(show):
    tab = show(simulated(NUMBERED, ONE_BANK))
    assert "reads tmp_3; writes m_0" in tab.locator(".task-box title").last.text_content()
    moved = {x.get_attribute("data-name") for x in tab.locator("[class*=' transfer_']").all()}
    assert moved == {"m_1", "m_0", "tmp_7", "tmp_3"}
    tab.click("[data-line='17']")
    assert "gain_2" in tab.inner_text("#selection")
    assert not re.search(r"\barg\d|\bv\d", tab.text_content("main"))


def test_each_loop_leads_to_its_lines_and_back(show):
    tab = show(simulated(NUMBERED))
    tab.locator("#kernels .lines").nth(1).click()
    assert chosen_lines(tab) == [15, 16, 17, 18] and "kernel_1" in tab.inner_text("#why h2")
    tab.click("#host .lines")
    assert chosen_lines(tab) == [10, 11, 12, 13]
    assert "On the host, 64 cycles" in tab.inner_text("#selection")
    tab.locator(".task-box").first.click()
    assert chosen_lines(tab) == [4, 5, 6, 7, 8] and "kernel_0" in tab.inner_text("#why h2")
    tab.click("[data-line='15']")
    assert "kernel_1" in tab.inner_text("#why h2")
    tab.click("[data-line='12']")
    assert "'tanh' unit" in tab.inner_text("#selection")


def test_the_terms_are_spelt_out_once_and_unrolling_hides_no_cycles(show):
    scene = simulated(STAGES, "counter_4x4", directives("unroll, loop: n.i, factor: 4"))
    tab, ii = show(scene), scene.bundle.kernels["kernel_1"].ii
    text = tab.inner_text("main")
    for term in ("initiation interval", "recurrence-constrained", "resource-constrained"):
        assert text.count(term) == 1
    paces = [(row["Source iterations"], row["Cycles for each"]) for row in rows(tab, "#kernels")]
    first, second = (use.cycles for use in scene.run.kernels.values())
    assert paces == [("1", f"{first / 64:.3g}"), ("4", f"{second / 64:.3g}")]
    assert tab.inner_text("#pace").endswith(
        f"at line 10, so each takes at best {ii / 4:g} cycles. "
        f"In the run, kernel_1 did 64 of them in {second} cycles: {second / 64:.3g} cycles each."
    )
    unrun = rows(show(replace(scene, run=None)), "#kernels")
    assert [row["Cycles for each, at best"] for row in unrun] == ["1", f"{ii / 4:g}"]


def test_loops_in_other_files_lead_to_their_lines(show, tmp_path):
    library = tmp_path / 'li<b>"&.c'
    library.write_bytes(b"void fill(int *y) {\r  for (int i = 0; i < 8; i++)\r    y[i] = i;\r}")
    (tmp_path / "cube.h").write_text(f"// {HOSTILE}\nstatic int cube(int v) {{ return v*v*v; }}\n")
    (tmp_path / "types.h").write_text("void fill(int *y);\n")
    (tmp_path / "k.c").write_text(
        '#include "cube.h"\n#include "types.h"\nvoid f(int y[8]) {\n  fill(y);\n'
        "  for (int i = 0; i < 8; i++) y[i] = cube(y[i]);\n}\n"
    )
    found = neura.compile(tmp_path / "k.c", link=[library], entry="f", schedule="none")
    text = found.report.to_html()
    tab = show(text)
    assert tab.locator("#source h3").all_text_contents() == [library.name, "cube.h"]
    assert [row["Source"] for row in rows(tab, "#kernels")] == [
        f"{library.name}:2–3",
        "cube.h:2; line 5",
    ]
    tab.locator("#kernels .lines").first.click()
    assert tab.locator(".line.chosen code").last.text_content() == "    y[i] = i;"
    tab.get_by_text("static int cube").click()
    assert tab.locator("#array .op.chosen .muted").all_text_contents() == ["cube.h:2"] * 2
    tab.locator("#selection .chip").first.press("Enter")
    assert tab.evaluate("document.activeElement.matches('#selection *')")
    assert str(tmp_path) not in text and tab.locator("script").count() == 2


def test_a_run_on_the_verilog_says_so_and_why_it_has_no_timeline(show):
    scene = simulated(STAGES)
    scene = replace(scene, verified=None, simulated=scene.run)
    tab = show(scene)
    assert tab.inner_text("#verdict.good") == "The Verilog agrees with the simulator"
    assert tab.locator("#timeline").count() and "'buses'" not in tab.inner_text("#cycles")
    slower = replace(scene.run, cycles=replace(scene.run.cycles, launch=99))
    tab = show(replace(scene, run=slower, failures=["arg1 differs"]))
    assert tab.inner_text("#verdict.bad") == "The Verilog differs from the simulator"
    assert not tab.locator("#timeline").count() and "'buses'" in tab.inner_text("#cycles")


def test_a_failed_verification_says_what_differs(show):
    wrong = neura.compile("k.mlir", text=STAGES, schedule="none")
    wrong.source = program(STAGES.replace("constant 3", "constant 4"))[0].source
    differences = wrong.check().differences
    tab = show(wrong.report.to_html())
    assert tab.inner_text("#verdict.bad") == "Differs from the reference"
    assert tab.locator("#failures pre").all_text_contents() == differences != []
    assert tab.locator("h2").first.inner_text() == "The run is wrong"


def test_a_run_that_faults_says_why(show, tmp_path):
    (tmp_path / "k.mlir").write_text(ROWS)
    np.savez(tmp_path / "in.npz", arg0=np.zeros(64, np.int32), arg1=np.array(9))
    files = [f"--inputs={tmp_path}/in.npz", f"--html={tmp_path}/k.html"]
    assert compiler.main([f"{tmp_path}/k.mlir", "--schedule=none", "--simulate", *files]) == 1
    tab = show((tmp_path / "k.html").read_text())
    assert tab.inner_text("#verdict.bad") == "The run stopped"
    assert tab.inner_text("#failures pre").startswith("k.mlir:10:7: error: division by zero")


def test_a_fault_on_seeded_inputs_has_its_page_and_its_trace(show, tmp_path):
    source, bundle = tmp_path / "k.mlir", f"{tmp_path}/out"
    source.write_text(STAGES.replace("muli %a, %a", "divsi %a, %three").replace("t 3", "t 0"))
    compiling = [str(source), "--schedule=none", "--simulate", "-o", bundle]
    for name, main, given in (("a", compiler.main, compiling), ("b", sim.main, [bundle])):
        html, trace = tmp_path / f"{name}.html", tmp_path / f"{name}.txt"
        assert main([*given, f"--html={html}", f"--trace={trace}"]) == 1
        assert "division by zero" in show(html.read_text()).inner_text("#failures")
        assert trace.read_text().splitlines()[-1].startswith("fault: division by zero")


def test_without_a_run_it_has_the_reasons_and_no_cycles(show):
    tab = show(compiled(NUMBERED, THREE))
    assert tab.inner_text("#verdict") == "Not run" and "--simulate" in tab.inner_text("#cycles")
    assert not tab.locator("#timeline, #stalls, #total").count()
    [row] = rows(tab, "#host")
    assert list(row) == ["What", "Source", "Why"] and "'tanh' unit" in row["Why"]
    assert tab.inner_text(".unused").startswith("Arrays 1 and 2 are idle: with no schedule")
    assert "Cycles" not in rows(tab, "#kernels")[0]


def test_a_cut_timeline_says_so_and_the_totals_are_the_whole_runs(show):
    found = program(ROWS)[0]
    found(np.full(64, 10, np.int32), 12_000)
    scene = found.report.scene
    tab, horizon = show(scene), scene.profile.horizon
    total = scene.run.cycles.total
    assert f"the first {horizon:,} of its {total:,} cycles" in tab.inner_text("#timeline .warning")
    assert tab.inner_text("#timeline-range") == f"cycles 0 to {horizon:,}"
    assert rows(tab, "#kernels")[0]["Launches"] == "12,000"
    assert figure(rows(tab, "#host")[0]["Cycles"]) == scene.run.cycles.host
    assert tab.locator(".span").count() < 2000


def test_the_users_text_stays_text(show):
    nasty = [f"<!--<script>{HOSTILE}"]
    tab = show(replace(compiled(STAGES), title=HOSTILE, remarks=nasty, failures=nasty))
    assert tab.inner_text("#function") == tab.inner_text("h1") == HOSTILE
    assert tab.title().startswith(HOSTILE)
    assert tab.inner_text("#remarks pre") == tab.inner_text("#failures pre") == nasty[0]
    assert tab.locator(".line code").all_text_contents() == STAGES.splitlines()
    assert tab.locator("script").count() == 2


def test_a_bare_bundle_and_a_program_without_kernels_have_pages(show):
    tab = show(Scene("bundle", compiled(STAGES).bundle))
    tab.get_by_role("button", name="kernel_1").click()
    assert "which a bundle does not hold" in tab.inner_text("#graph")
    [row] = rows(show(replace(simulated(NUMBERED), provenance=None, sources={})), "#host")
    assert (row["Source"], row["Cycles"]) == ("k.mlir:10–13", "64") and "neura-compiler" in row[
        "Why"
    ]
    tab = show(simulated("func.func @f() {\n  return\n}\n"))
    assert "everything runs on the host" in tab.inner_text("#kernels")


def test_a_released_bundle_has_a_page_with_the_hosts_lane(show, tmp_path):
    bundle = ROOT / "tests/released/1/two_scratchpads"
    assert sim.main([str(bundle), f"--html={tmp_path}/k.html"]) == 0
    tab = show((tmp_path / "k.html").read_text())
    assert tab.inner_text("#total") == "124 cycles"
    assert tab.locator("[data-lane=Host] .span.wait").count()


def test_it_works_in_a_notebooks_sandboxed_frame(show):
    inner = escape(page(simulated(STAGES)))
    tab = show(f'<iframe sandbox="allow-scripts" width=700 height=600 srcdoc="{inner}"></iframe>')
    frame = tab.frame_locator("iframe")
    frame.get_by_label("Next slot").click()
    assert frame.locator("#slot").inner_text().startswith("Slot 1 of II 3")


def test_the_same_program_gives_the_same_page_without_folders():
    again = program.__wrapped__(NUMBERED, "scratchpad: {banks: 3}")[0]
    again.check()
    text = page(simulated(NUMBERED, "scratchpad: {banks: 3}"))
    assert text == again.report.to_html()
    assert "folder/" not in text and str(ROOT) not in text


def test_the_area_and_the_energy_are_the_reports(show):
    scene = simulated(NUMBERED, ONE_BANK)
    cells, report = show(scene).locator("#silicon td").all_text_contents(), Report(scene, {})
    assert cells[-3:] == ["all", spelt(report.area_um2 / 1e6), spelt(report.energy_pj / 1e6)]
