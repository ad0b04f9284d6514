"""Systems on bundles built by hand: timings worked out on paper, and what moves when."""

import json
from random import Random

import numpy as np
import pytest

from neura.isa.bundle import parse_bundle
from neura.isa.types import Constant
from neura.sim.machine import Cycles
from neura.views.report import Report, summary
from neura.views.scene import Scene
from tests.simulator.handmade import Program, count

PAD = "scratchpad: {bytes: 1024, banks: 4, transfer_latency: 8, transfer_bytes_per_cycle: 16}\n"
ROW = "multi_cgra_defaults: {columns: 3}\n"
QUAD = "multi_cgra_defaults: {rows: 2, columns: 2}\n"


def spans(p):
    p.run()  # It must agree with the stepper.
    return [(each.kind, each.array, each.start, each.end) for each in p.spans()]


def round_trip(spec=PAD, array=0):
    p = Program(spec, count(16))
    local = p.local(array, 32, 16)
    p.wait(p.move("in", p.arguments[0], local))
    p.wait(p.fill(array, local, 10))
    p.wait(p.move("out", p.arguments[0], local))
    return p


def test_in_run_and_out():
    """64 bytes take 8 + 4 cycles."""
    run = round_trip().run()
    assert run.outputs["arg0"].tolist() == [7] * 10 + [11, 12, 13, 14, 15, 16]
    assert spans(round_trip()) == [
        ("transfer_in", 0, 1, 13),
        ("config", 0, 13, 15),
        ("launch", 0, 15, 20),
        ("kernel", 0, 20, 31),
        ("transfer_out", 0, 32, 44),
    ]
    assert run.cycles == Cycles(
        total=44, fabric=11, host=2, launch=5, config=2, transfer=24, wait=35
    )


def test_the_report():
    p = round_trip(QUAD, 3)
    run, bundle = p.run(), parse_bundle(p.files().__getitem__)
    report = json.loads(Report(Scene("f", bundle, run), {}).to_json())
    assert (report["stall_cycles"], report["bytes_moved"], len(report["arrays"])) == (0, 128, 4)
    assert report["kernels"][0]["array"] == 3
    assert report["arrays"][3] == {
        "array": 3, "position": [1, 1], "busy_cycles": 11, "stall_cycles": 0, "launches": 1,
        "bytes_in": 64, "bytes_out": 64, "transfer_cycles": 24, "peak_scratchpad_bytes": 96,
        "direct_bytes": 0,
    }  # fmt: skip
    assert "3 (1, 1) 11 0 1 64 64 24 96 " in " ".join(summary(Scene("", bundle, run)).split())


def test_a_lone_array_can_await_and_has_a_report_but_no_table():
    p = Program("", count(16))
    token = p.fill(0, p.arguments[0], 10)
    for each in (0, token, token):
        p.wait(each)
    run = p.run()
    assert (run.cycles.total, run.arrays[0].busy_cycles) == (18, 11)
    spans = [(x.kind, x.start, x.end) for x in p.spans()]
    assert spans == [("config", 0, 2), ("launch", 2, 7), ("kernel", 7, 18)]
    assert "stalls" not in summary(Scene("", parse_bundle(p.files().__getitem__), run))


def test_arrays_run_at_once_and_each_one_kernel_at_a_time():
    p = Program(ROW, count(100))
    local = p.local(1, 0, 100)
    for token in [p.fill(0, p.arguments[0], 100), p.fill(1, local, 50), p.fill(1, local, 9)]:
        p.wait(token)
    kernels = [span[1:] for span in spans(p) if span[0] == "kernel"]
    assert kernels == [(0, 7, 108), (1, 14, 65), (1, 72, 82)]


@pytest.mark.parametrize(("second", "loads"), [(1, 2), (0, 6)])
def test_each_array_has_its_own_control_memory(second, loads):
    p = Program(ROW + PAD + "per_cgra_defaults: {ctrl_mem_items: 1}")
    for array in (0, second):
        p.wait(p.fill(array, p.local(array, 0, 4), 4))
    p.repeat(3, 1)
    assert p.run().cycles.config == 2 * loads


@pytest.mark.parametrize(
    ("spec", "way", "second"), [(ROW, "in", (11, 29)), (QUAD, "in", (2, 16)), (ROW, "out", (2, 20))]
)
def test_transfers_share_a_link_only_in_one_direction(spec, way, second):
    """160 bytes hold a link for 10 cycles, and each hop adds 4."""
    p = Program(spec, count(40))
    near, far = p.local(1, 0, 40), p.local(2, 0, 40)
    p.wait(p.fill(2, far, 40))
    for token in [p.move("in", p.arguments[0], near), p.move(way, p.arguments[0], far)]:
        p.wait(token)
    assert [(start - 48, end - 48) for *_, start, end in spans(p)[3:]] == [(1, 15), second]


def test_a_transfer_that_waits_for_its_engine_holds_no_link():
    p = Program(ROW, count(40))
    near, far = p.local(1, 0, 40), p.local(2, 0, 40)
    for token in [p.move("in", p.arguments[0], local) for local in (near, near, far)]:
        p.wait(token)
    assert [span[1:] for span in spans(p)] == [(1, 1, 15), (2, 11, 29), (1, 21, 35)]


def test_a_box_is_clipped_and_its_local_may_have_any_layout():
    p = Program(PAD, count(3, 4), np.zeros((3, 4), np.int32))
    local = p.local(0, 0, 4, 4, strides=(1, 5))
    p.move("in", p.arguments[0], local, (-1, 2))
    p.wait(p.move("out", p.arguments[1], local, (-1, 2)))
    run = p.run()
    assert run.outputs["arg1"].tolist() == [[0, 0, 3, 4], [0, 0, 7, 8], [0, 0, 11, 12]]
    assert (run.bytes_moved, run.arrays[0].peak_scratchpad_bytes) == (48, 76)


@pytest.mark.parametrize(
    ("start", "size", "total"), [(0, 0, 1), (0, -3, 1), (1 << 62, 4, 9), (-(1 << 63), 4, 9)]
)
def test_transfers_that_move_nothing(start, size, total):
    p = Program(PAD, count(4))
    p.wait(p.move("in", p.arguments[0], p.local(0, 0, 4), [start], [size]))
    run = p.run()
    assert (run.cycles.total, run.bytes_moved) == (total, 0)


def test_rank_zero_and_figures_that_are_not_constants():
    p = Program(PAD, count(), count(4), np.zeros((), np.int32))
    scalar, one = p.local(0, 0), p.add("set", 1, gives="index")
    p.move("in", p.arguments[0], scalar)
    p.move("out", p.arguments[2], scalar)
    p.wait(p.move("in", p.arguments[1], p.local(0, 4, 4), [one], [one]))
    run = p.run()
    assert (run.outputs["arg2"], run.cycles.host) == (1, 1 + 1 + 3)


def test_a_view_may_be_reversed_or_reach_past_its_allocation():
    p = Program(PAD, count(4), np.zeros(4, np.int32))
    views = [
        p.add("view", home, 2, 4, -1, gives=type(p.types[0])("i32", (4,), (-1,), 2))
        for home in p.arguments
    ]
    local = p.local(0, 0, 4)
    p.move("in", views[0], local)
    p.wait(p.move("out", views[1], local))
    p.load(local, 0)
    run = p.run(stepper=False)
    assert (run.outputs["arg1"].tolist(), run.outputs["result0"]) == ([1, 2, 3, 0], 3)


def test_the_host_reaches_a_local_at_the_cost_of_a_transfer():
    p = Program(ROW + PAD)
    local = p.local(2, 0, 4)
    p.add("store", Constant("i32", 5), local, 3)
    p.load(local, 3)
    run = p.run()
    assert (run.outputs["result0"], run.cycles.total, run.bytes_moved) == (5, 2 * 18, 8)


def test_the_host_sees_a_running_kernel_as_of_its_clock():
    """The kernel starts at 7 and stores element i in cycle 8 + i. The loads end at 8, 9 and 10."""
    p = Program(ROW, count(10))
    token = p.fill(0, p.arguments[0], 10, value=0)
    for at in (0, 0, 2):
        p.load(p.arguments[0], at)
    p.wait(token)
    assert [p.run().outputs[f"result{n}"] for n in range(3)] == [1, 0, 3]


def test_a_transfer_reads_at_its_start_and_writes_at_its_end():
    p = Program(PAD, count(4), np.zeros(4, np.int32))
    local = p.local(0, 0, 4)
    token = p.move("in", p.arguments[0], local)
    p.add("store", Constant("i32", 9), p.arguments[0], 0)
    p.wait(token)
    p.move("out", p.arguments[1], local)
    for _ in range(9):
        p.load(p.arguments[1], 0)
    assert [p.run().outputs[f"result{n}"] for n in (7, 8)] == [0, 1]


def test_a_wait_may_come_late():
    p = Program(ROW, count(10))
    token = p.read(0, p.arguments[0], 10)
    p.wait(token)
    p.wait(p.fill(0, p.arguments[0], 10))
    p.results.append(p.add("wait", token, gives="i32", name="kernel_0"))
    assert p.run().outputs["result0"] == 10


@pytest.mark.parametrize(
    ("dtype", "address", "offsets", "stalls"),
    [
        (np.int32, 0, (0, 1, 2, 3), 0),
        (np.int32, 0, (0, 4), 10),
        (np.int32, 0, (0, 4, 8, 1), 20),
        (np.int32, 2, (0, 1), 10),
        (np.int64, 0, (0, 1), 0),
        (np.int64, 0, (0, 2), 10),
        (np.int8, 0, (0, 1), 8),
    ],
)
def test_bank_conflicts(dtype, address, offsets, stalls):
    p = Program(PAD, count(20, dtype=dtype))
    local = p.local(0, address, 20, element=p.types[0].element)
    p.wait(p.move("in", p.arguments[0], local))
    p.wait(p.read(0, local, 10, offsets))
    use = p.run().arrays[0]
    assert (use.stall_cycles, use.busy_cycles) == (stalls, 11 + stalls)


@pytest.mark.parametrize(("offsets", "stalls"), [((0,), 0), ((0, 1, 2, 3), 10)])
def test_the_engine_takes_the_bank_cycles_that_are_left(offsets, stalls):
    """40 words move in 18 cycles, in which four banks can serve 72."""
    p = Program(PAD, count(100))
    first, second = p.local(0, 0, 100), p.local(0, 400, 40)
    p.wait(p.move("in", p.arguments[0], first))
    token = p.read(0, first, 90, offsets)
    p.move("in", p.arguments[0], second)
    p.wait(token)
    assert p.run().stall_cycles == stalls


@pytest.mark.parametrize("seed", range(40))
def test_races_end_as_in_the_stepper(seed):
    random = Random(seed)
    pick = random.choice
    spec = (
        f"multi_cgra_defaults: {{rows: {pick([1, 2])}, columns: 3, hop_latency: {pick([0, 3])}, "
        f"link_bytes_per_cycle: {pick([3, 16])}}}\ncycle_costs: {{host_op: {pick([0, 1])}}}\n"
    )
    if seed % 4:
        spec += f"scratchpad: {{banks: {pick([1, 3, 4])}, transfer_latency: {pick([0, 5])}}}"
    p = Program(spec, count(40))
    [home] = p.arguments
    places = [(n, p.local(n, 0, 24)) for n in range(3) if not p.arch.reaches_home(n)]
    tokens = [p.move("in", home, local) for _, local in places]
    for token in tokens:
        p.wait(token)
    for n in range(40):
        array, local = pick(places)
        array, reached = (0, home) if p.arch.reaches_home(0) and n % 3 == 0 else (array, local)
        match pick(["in", "in", "out", "fill", "read", "load", "store", "wait", "direct"]):
            case "direct" if (other := pick(places)[1]) != local:
                box = [random.randrange(8)], [random.randrange(17)], [random.randrange(8)]
                tokens.append(p.move(pick(["in", "out"]), other, local, *box))
            case "direct":
                tokens.append(p.move("in", local, local, [5], [random.randrange(17)], [2]))
            case "in" | "out" as way:
                box = [random.randrange(16)], [random.randrange(25)]
                tokens.append(p.move(way, home, local, *box))
            case "fill":
                tokens.append(p.fill(array, reached, random.randrange(25), 100 + n))
            case "read":
                tokens.append(p.read(array, reached, random.randrange(16), (0, 3, 4, 8)))
            case "load":
                p.load(pick([home, local]), random.randrange(24))
            case "store":
                p.add("store", Constant("i32", 200 + n), pick([home, local]), random.randrange(24))
            case "wait":
                p.wait(pick(tokens))
    for token in tokens:
        p.wait(token)
    p.run()
