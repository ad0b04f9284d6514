"""The HTML report's pictures in a browser: the selection, the keyboard and the layout."""

from itertools import product

import pytest

from neura.views.page_data import page_data
from tests.views.scenes import NUMBERED, ONE_BANK, ROOT, STAGES, compiled, directives, simulated

FIR = (ROOT / "examples/fir.mlir").read_text()
JAMMED = directives("unroll, loop: y.j, factor: 4", "unroll_and_jam, loop: y.i, factor: 4")
TWICE = directives("unroll, loop: n.i, factor: 2")
SKIPPING = NUMBERED.replace("%m_0[%i] : memref<16xf32>", "%m_1[0, %i] : memref<16x16xf32>")
"""Its last task must follow the first, past the second."""

HIDDEN_POINTS = """([lines, boxes]) => {
  const frames = [...document.querySelectorAll(boxes)].map((box) => box.getBoundingClientRect());
  const points = [...document.querySelectorAll(lines)].flatMap((path) =>
    Array.from({ length: path.getTotalLength() / 4 }, (_, n) =>
      path.getPointAtLength(4 * n).matrixTransform(path.getScreenCTM())));
  const isIn = ({ x, y }) => frames.some((frame) =>
    x > frame.left + 2 && x < frame.right - 2 && y > frame.top + 2 && y < frame.bottom - 2);
  return [points.length, points.filter(isIn).length];
}"""


def names(tab, selector):
    return sorted(tab.locator(f"{selector} > text:first-of-type").all_text_contents())


def focused(tab, attribute="data-key"):
    return tab.evaluate("name => document.activeElement.getAttribute(name)", attribute)


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def tab_into(tab, selector):
    """Presses Tab until the focus is on one of these."""
    for _ in range(60):
        press(tab, "Tab")
        if tab.evaluate("wanted => document.activeElement.matches(wanted)", selector):
            return
    raise AssertionError(f"Tab does not reach {selector}")


def test_stepping_shows_each_slots_ops(show):
    scene = simulated(STAGES)
    tab, kernel = show(scene), scene.bundle.kernels["kernel_1"]
    assert tab.inner_text("#why h2") == "Why kernel_1 has II 3"
    steps = [
        (1, lambda: tab.get_by_label("Next slot").click()),
        (2, lambda: press(tab, "ArrowRight")),
        (0, lambda: press(tab, "ArrowRight")),
        (2, lambda: press(tab, "ArrowLeft")),
        (1, lambda: tab.click("[data-slot='1']")),
    ]
    for slot, step in steps:
        step()
        ops = [op.opcode.removesuffix("_indexed") for op in kernel.ops if op.time % 3 == slot]
        assert names(tab, "#array .op") == sorted(ops)
    tab.click("[data-slot=all]")
    assert tab.locator("#array .op").count() == len({op.tile for op in kernel.ops})


def test_lines_and_ops_lead_to_each_other(show):
    tab = show(simulated(STAGES))
    assert names(tab, "#graph .op.limiting") == ["add", "load", "store"]
    tab.click("[data-line='6']")
    assert tab.inner_text("#why h2") == "Why kernel_0 has II 1"
    assert names(tab, "#array .op.chosen") == names(tab, "#graph .op.chosen") == ["mul"]
    for picture, op, line in (("#graph", "store", "8"), ("#array", "add", "7")):
        tab.locator(f"{picture} .op", has=tab.get_by_text(op, exact=True)).click()
        assert tab.get_attribute(".line.chosen", "data-line") == line
    press(tab, "Escape")
    assert not tab.locator(".op.chosen, .line.chosen").count()


def test_a_route_marks_its_own_registers_and_its_consumers(show):
    scene = compiled(FIR, "counter_4x4", JAMMED)
    [kernel], tab = page_data(scene)["kernels"], show(scene)
    holds = kernel["holds"]
    # A tile that writes two values' registers in one slot.
    slot, op, x, y, _ = next(
        a for a, b in product(holds, holds) if a[1] != b[1] and (a[0], a[2:4]) == (b[0], b[2:4])
    )
    tab.click(f"#graph [data-key='{op}']")
    tab.click(f"[data-slot='{slot}']")
    tile = tab.locator(f"#array [data-key='{x},{y}']")
    own = {f"${each[4]}" for each in holds if each[:4] == (slot, op, x, y)}
    assert set(tile.locator(".hold.chosen").all_text_contents()) == own
    assert tile.locator(".hold:not(.chosen)").count()
    users = {b for a, b, _, kind, _ in kernel["edges"] if (a, kind) == (op, "data")} - {op}
    marked = {int(each.get_attribute("data-key")) for each in tab.locator("#graph .consumer").all()}
    assert marked == users != set()
    tab.click("[data-slot=all]")
    marked = {each.get_attribute("data-key") for each in tab.locator("#array .consumer").all()}
    assert marked == {"{},{}".format(*kernel["ops"][n]["tile"]) for n in users}
    links = {tuple(hop[2:]) for hop in kernel["hops"] if hop[1] == op}
    assert tab.locator("#array .hop.chosen").count() == len(links)


def test_a_link_selects_its_value_and_shows_a_consumer_in_another_slot(show):
    tab = show(simulated(STAGES))
    tab.locator("#array .hop polygon").first.click(force=True)
    assert tab.locator("#array .hop.chosen:not(.later)").count()
    assert tab.locator("#graph .op.chosen").count() == 1
    tab.click("[data-line='15']")
    assert names(tab, "#graph .consumer") == ["store"]
    assert tab.locator("#array .elsewhere.user").text_content().startswith("slot ")


def test_values_and_memory_order_are_told_apart_and_read_forwards(show):
    tab = show(simulated(STAGES))
    tab.click("[data-line='14']")
    said = dict(zip(*(tab.locator(f"#selection {x}").all_text_contents() for x in ("dt", "dd"))))
    assert said["Takes from"].startswith("sext, ") and said["Feeds"].startswith("add, ")
    assert said["Must follow"].startswith("store n, ")
    assert said["Must follow"].endswith("1 iteration earlier")
    look = "path => [getComputedStyle(path).strokeDasharray, path.nextSibling.tagName]"
    assert tab.eval_on_selector(".edge.data path", look) == ["none", "polygon"]
    dashes, head = tab.eval_on_selector(".edge.order.limiting path", look)
    assert dashes != "none" and head == "circle"
    assert "Memory order only" in tab.inner_text("#graph .legend")
    assert not tab.locator(".edge.order.chosen").count()


def test_the_keyboard_reaches_spans_tasks_tiles_ops_and_lines(show):
    tab = show(simulated(NUMBERED, ONE_BANK))
    tab_into(tab, ".span")
    press(tab, "ArrowDown", "End")
    assert tab.inner_text("#timeline .readout").startswith("Kernel: kernel_1; ")
    whole = tab.inner_text("#timeline-range")
    press(tab, "+")
    assert tab.inner_text("#timeline-range") != whole and focused(tab, "data-name") == "kernel_1"
    tab_into(tab, ".task-box")
    press(tab, "ArrowRight")
    assert focused(tab) == "Task_1"
    tab.focus(".span[tabindex='0']")
    press(tab, "Enter")
    assert "kernel_1" in tab.inner_text("#why h2")
    tab_into(tab, ".tile")
    press(tab, *["ArrowUp"] * 3)
    seen = set()
    for _ in range(4):
        for key in ("Home", "ArrowRight", "ArrowRight", "ArrowRight"):
            press(tab, key, "Enter")
            seen.add(focused(tab))
            assert ("chosen" in focused(tab, "class")) == ("empty" not in focused(tab, "class"))
        press(tab, "ArrowDown")
    assert len(seen) == 16
    tab_into(tab, "#graph .op")
    press(tab, "ArrowDown", "Space")
    assert names(tab, "#graph .op.chosen") == ["load"]
    tab_into(tab, ".line")
    press(tab, "ArrowDown", "Enter")
    assert tab.get_attribute(".line.chosen", "data-line") == "5"


def test_arrow_keys_are_left_to_the_browser_elsewhere(show):
    tab = show(simulated(STAGES))
    tab.evaluate("addEventListener('keydown', (event) => { taken = event.defaultPrevented; })")
    for selector, taken in (("body", False), ("#kernels button", False), (".tile", True)):
        tab.focus(selector)
        press(tab, "ArrowRight")
        assert tab.evaluate("taken") == taken
        assert tab.inner_text("#slot").startswith("Slot 0 ")


@pytest.mark.parametrize(("width", "height"), [(1440, 700), (400, 800)])
def test_fit_shows_a_whole_large_array_and_nothing_leaves_the_page(show, width, height):
    tab = show(compiled(STAGES, "counter_16x16"))
    tab.set_viewport_size({"width": width, "height": height})
    assert tab.locator("#array .tile").count() < 256
    tab.get_by_text("Whole 16×16").click()
    assert tab.locator("#array .tile").count() == 256
    hidden = "x => Math.max(x.scrollWidth - x.clientWidth, x.scrollHeight - x.clientHeight)"
    tab.locator("#array").get_by_label("Zoom in").click()
    assert tab.eval_on_selector("#array .pane", hidden) > 0
    tab.locator("#array").get_by_text("Fit").click()
    assert tab.eval_on_selector("#array .pane", hidden) == 0
    assert tab.locator("#array .pane").bounding_box()["height"] < height
    assert show(simulated(NUMBERED, ONE_BANK)).evaluate("document.body.scrollWidth") == width


def test_wide_covers_nothing(show):
    tab = show(simulated(STAGES))
    before = tab.locator("#graph").bounding_box()["width"]
    tab.get_by_role("button", name="Wide").click()
    graph, selection = (tab.locator(card).bounding_box() for card in ("#graph", "#selection"))
    assert graph["width"] > before and graph["x"] + graph["width"] <= selection["x"]


@pytest.mark.parametrize(
    ("given", "lines", "boxes"),
    [
        ((FIR, "counter_4x4", JAMMED), "#graph .edge path", "#graph .op rect"),
        ((STAGES, "no_counter_4x4", TWICE), "#graph .edge path", "#graph .op rect"),
        ((SKIPPING,), "#tasks .edge path", ".task-box rect"),
        ((STAGES, "per_cgra_defaults: {base_topology: torus}"), ".wire path", ".tile rect"),
    ],
    ids=["values", "order", "tasks", "torus"],
)
def test_no_edge_runs_behind_a_box(show, given, lines, boxes):
    tab = show(compiled(*given))
    tab.locator("#kernels .strong").last.click()
    points, hidden = tab.evaluate(HIDDEN_POINTS, [lines, boxes])
    assert points > 50 and hidden == 0
