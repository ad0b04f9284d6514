"""The HTML report, in a browser."""

import shutil
from dataclasses import replace
from html import escape

import pytest
from playwright.sync_api import sync_playwright

from neura.views.html import page
from neura.views.report import Report
from neura.views.scene import Scene
from neura.views.silicon import spelt
from tests.views.scenes import HOSTILE, ROOT, STAGES, compiled, simulated


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page from a file. It may log nothing, and ask for nothing else."""
    tab, file, noise = browser.new_page(), tmp_path / "report.html", []
    tab.on("console", lambda message: noise.append(message.text))
    tab.on("pageerror", lambda error: noise.append(str(error)))
    tab.on("request", lambda request: request.url == file.as_uri() or noise.append(request.url))

    def opened(scene):
        file.write_text(scene if isinstance(scene, str) else page(scene), encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield opened
    tab.close()
    assert noise == []


def names(tab, selector):
    return sorted(tab.locator(f"{selector} > text:first-of-type").all_text_contents())


def test_the_cycles_are_the_runs_and_stepping_shows_each_slots_ops(show):
    scene, _ = simulated(STAGES)
    tab, cycles, kernel = show(scene), scene.run.cycles, scene.bundle.kernels["kernel_1"]
    figures = [int(each) for each in tab.locator("#cycles strong").all_text_contents()]
    assert figures == [cycles.fabric, cycles.host, cycles.launch, cycles.config]
    assert tab.inner_text("#why h2") == "Why kernel_1 has II 3"
    steps = [
        (1, lambda: tab.get_by_label("Next slot").click()),
        (2, lambda: tab.keyboard.press("ArrowRight")),
        (0, lambda: tab.keyboard.press("ArrowRight")),
        (2, lambda: tab.keyboard.press("ArrowLeft")),
        (1, lambda: tab.click("[data-slot='1']")),
    ]
    for slot, step in steps:
        step()
        ops = [op.opcode.removesuffix("_indexed") for op in kernel.ops if op.time % 3 == slot]
        assert names(tab, "#array .op") == sorted(ops)
    tab.click("[data-slot=all]")
    assert tab.locator("#array .op").count() == len({op.tile for op in kernel.ops})


def test_lines_and_ops_lead_to_each_other(show):
    tab = show(simulated(STAGES)[0])
    assert names(tab, "#graph .op.limiting") == ["add", "load", "store"]
    assert tab.locator("#graph .edge.order.limiting").count() == 1
    tab.click("[data-line='6']")
    assert tab.inner_text("#why h2") == "Why kernel_0 has II 1"
    assert names(tab, "#array .op.chosen") == names(tab, "#graph .op.chosen") == ["mul"]
    assert tab.locator("#array .hop.chosen").count()
    for picture, op, line in (("#graph", "store", "8"), ("#array", "add", "7")):
        tab.locator(f"{picture} .op", has_text=op).click()
        assert tab.get_attribute(".line.chosen", "data-line") == line
    tab.keyboard.press("Escape")
    assert not tab.locator(".op.chosen, .line.chosen").count()


def test_a_system_has_its_arrays_and_named_transfers(show):
    scene, _ = simulated(STAGES, "scratchpad_4x4")
    tab = show(scene)
    assert f"{scene.run.arrays[0].bytes_in:,}" in tab.locator("#cycles td").all_text_contents()
    tab.wait_for_selector(".span.transfer_in[data-name=x]")
    tab.locator(".span.kernel[data-name=kernel_0]").first.click()
    assert "kernel_0" in tab.inner_text("#why h2")
    whole = tab.inner_text("#timeline-range")
    tab.locator("#timeline").get_by_label("Zoom in").click()
    assert tab.inner_text("#timeline-range") != whole
    tab = show(replace(scene, run=replace(scene.run, timeline_cut=True)))
    assert "Cut short" in tab.inner_text("#timeline")
    cells = tab.locator("#kernels td").all_text_contents()
    assert all(f"{use.cycles:,}" in cells for use in scene.run.kernels.values())


def test_a_large_array_shows_the_part_in_use_or_the_whole(show):
    tab = show(compiled(STAGES, "counter_16x16"))
    assert tab.locator("#array .tile").count() < 256
    tab.get_by_text("Whole 16×16").click()
    assert tab.locator("#array .tile").count() == 256


def test_the_users_text_stays_text(show):
    tab = show(replace(compiled(STAGES), title=HOSTILE, remarks=[f"<!--<script>{HOSTILE}"]))
    assert tab.inner_text("#function") == tab.inner_text("h1") == HOSTILE
    assert tab.title().startswith(HOSTILE)
    assert tab.inner_text("#remarks pre").endswith(HOSTILE)
    assert tab.locator(".line code").all_text_contents() == STAGES.splitlines()
    assert tab.locator("script").count() == 2


def test_a_bare_bundle_and_a_program_without_kernels_have_pages(show):
    tab = show(Scene("bundle", compiled(STAGES).bundle))
    tab.get_by_role("button", name="kernel_1").click()
    assert "which a bundle does not hold" in tab.inner_text("#graph")
    tab = show(simulated("func.func @f() {\n  return\n}\n")[0])
    assert "everything runs on the host" in tab.inner_text("#kernels")


def test_it_works_in_a_notebooks_sandboxed_frame(show):
    inner = escape(page(simulated(STAGES)[0]))
    tab = show(f'<iframe sandbox="allow-scripts" width=700 height=600 srcdoc="{inner}"></iframe>')
    frame = tab.frame_locator("iframe")
    frame.get_by_label("Next slot").click()
    assert frame.locator("#slot").inner_text().startswith("Slot 1 of II 3")


def test_the_same_program_gives_the_same_page_without_folders():
    text = page(compiled(STAGES))
    assert text == page(compiled.__wrapped__(STAGES))
    assert "folder/" not in text and str(ROOT) not in text


def test_the_area_and_the_energy_are_the_reports(show):
    scene, _ = simulated(STAGES, "scratchpad_4x4")
    cells, report = show(scene).locator("#silicon td").all_text_contents(), Report(scene, {})
    assert cells[-3:] == ["all", spelt(report.area_um2 / 1e6), spelt(report.energy_pj / 1e6)]
