"""What stops a run on a system, and what its bundles may not say."""

import re
from dataclasses import replace
from random import Random

import pytest

from neura.errors import NeuraError
from neura.isa.bundle import parse_bundle
from neura.isa.types import BufferType, Constant
from neura.sim.machine import Machine
from tests.simulator.handmade import Program, count, memref
from tests.simulator.test_systems import PAD, QUAD, ROW, round_trip


def faults(p, line, cause, **options):
    with pytest.raises(NeuraError, match=rf"(?s)^k.mlir:{line}:1: error: .*{cause}.*help: "):
        p.run(**options)


@pytest.mark.parametrize(("spec", "array"), [(PAD, 0), (QUAD, 3), (QUAD + PAD, 1)])
@pytest.mark.parametrize("dropped", ["in", "out", "await the kernel", "await out", "await in"])
def test_dropping_a_transfer_or_a_wait_shows(spec, array, dropped):
    p = Program(spec, count(200), -count(200))
    local = p.local(array, 0, 200)
    p.wait(p.move("in", p.arguments[0], local))
    p.wait(p.fill(array, local, 20))
    p.wait(p.move("out", p.arguments[1], local))
    right = p.run().outputs["arg1"].tolist()
    del p.body[{"in": 1, "await in": 2, "await the kernel": 4, "out": 5, "await out": 6}[dropped]]
    try:
        found = p.run(stepper=False).outputs["arg1"].tolist()
    except NeuraError as error:
        found = str(error)
        assert re.search("never transferred or written|in flight", found)
    assert found != right


def test_an_overflow_gives_the_bytes():
    p = Program(PAD)
    p.local(0, 1000, 6)
    p.local(0, 1000, 7)
    faults(p, 2, "1,028 bytes are needed, and 1,024 are available")


def test_a_memory_without_bounds_still_has_the_simulators():
    p = Program(ROW)
    p.local(1, 1 << 60, 7)
    faults(p, 1, "simulated memory of array 1 overflows")


def test_a_kernel_loads_what_is_not_held():
    p = Program(PAD, count(8))
    local = p.local(0, 16, 8)
    p.wait(p.move("in", p.arguments[0], local, [0], [5]))
    p.wait(p.read(0, local, 8))
    cause = (
        r"byte 36 .* never transferred or written, in iteration \(5\), on tile \(0, 1\) in cycle 24"
    )
    faults(p, 100, cause)


def test_a_fault_names_the_iteration_that_launched_the_kernel():
    p = Program(PAD)
    p.read(0, p.local(0, 0, 8), 8)
    p.repeat(3, 2)
    faults(p, 100, r"in iteration \(0, 0\)")


def test_a_local_forgets_what_its_bytes_held():
    p = round_trip()
    p.load(p.local(0, 32, 1), 0)
    faults(p, 9, "never transferred or written")


@pytest.mark.parametrize("access", ["read", "fill", "load", "store"])
def test_what_was_clipped_off_is_out_of_bounds(access):
    p = Program(PAD, count(4))
    local = p.local(0, 0, 6)
    p.wait(p.move("in", p.arguments[0], local))
    if access in ("read", "fill"):
        p.wait(getattr(p, access)(0, local, 5))
    elif access == "load":
        p.load(local, 4)
    else:
        p.add("store", Constant("i32", 1), local, 4)
    faults(p, "(100|4)", "access out of bounds: index 4 in dimension 0, of size 4")


@pytest.mark.parametrize(
    ("written", "size", "cause"),
    [
        (6, 6, "access out of bounds: index 4 in dimension 0, of size 4"),
        (4, 6, "access out of bounds: index 4 in dimension 0, of size 4"),
        (3, 4, r"element \[3\] of the transfer was never transferred or written"),
        (6, 7, "size 7 in dimension 0, where its local has 6"),
    ],
)
def test_a_transfer_out(written, size, cause):
    p = Program(PAD, count(4))
    local = p.local(0, 0, 6)
    p.wait(p.fill(0, local, written))
    p.wait(p.move("out", p.arguments[0], local, [0], [size]))
    faults(p, 4, cause)


def test_a_transfer_before_its_local():
    p = Program(PAD, count(4))
    p.move("in", p.arguments[0], p.local(0, 0, 4))
    p.body.reverse()
    faults(p, 2, "before its 'local'")


def test_ending_with_a_kernel_running():
    p = Program(ROW, count(4))
    p.fill(0, p.arguments[0], 4)
    faults(p, 1, "ends while a kernel is running")


def test_the_cycle_limit():
    assert round_trip().run(max_cycles=44).cycles.total == 44
    for limit in (5, 14, 25, 43):
        with pytest.raises(NeuraError, match=f"limit of {limit} cycles"):
            round_trip().run(max_cycles=limit)


def test_transfers_cannot_pile_up_without_end(monkeypatch):
    monkeypatch.setattr("neura.sim.scheduler.MAX_IN_FLIGHT", 50)
    p = Program(PAD, count(4))
    p.move("in", p.arguments[0], p.local(0, 0, 4))
    p.repeat(1000, 2)
    faults(p, 2, "more than 50 transfers")


def test_the_timeline_keeps_its_start(monkeypatch):
    whole = round_trip().spans()
    monkeypatch.setattr("neura.sim.profile.MAX_SPANS", 4)
    assert round_trip().spans() == whole[:3]  # The first wait takes a place too.


def twice(p, home, local):
    p.local(2, 0, 4)
    p.body[-1] = replace(p.body[-1], results=(local,))


REFUSED = [
    (lambda p, home, local: p.add("set", local, gives=memref(4)), "'set' cannot take"),
    (lambda p, home, local: p.add("view", local, 0, 4, 1, gives=memref(4)), "'view' cannot take"),
    (lambda p, home, local: p.add("free", local), "'free' cannot take"),
    (lambda p, home, local: p.results.append(local), "an argument or a result"),
    (lambda p, home, local: p.fill(0, local, 4), "array 0, which cannot reach v1"),
    (lambda p, home, local: p.fill(2, local, 4), "array 2, which cannot reach v1"),
    (lambda p, home, local: p.fill(1, home, 4), "array 1, which cannot reach v0"),
    (lambda p, home, local: p.fill(4, home, 4), "no route leads to array 4"),
    (lambda p, home, local: p.local(4, 0, 4), "no route leads to array 4"),
    (lambda p, home, local: p.local(9, 0, 4), "no array 9"),
    (lambda p, home, local: p.local(0, 0, 4), "no memory of its own"),
    (lambda p, home, local: p.local(1, -4, 4), "not negative"),
    (lambda p, home, local: p.local(1, p.add("set", 0, gives="index"), 4), "are constants"),
    (lambda p, home, local: p.local(1, 0, None), "static sizes"),
    (lambda p, home, local: p.local(1, 0, 4, strides=(-1,)), "static sizes and strides"),
    (lambda p, home, local: p.add("local", 1, 0, gives=BufferType("i8", (), (), 1)), "offset 0"),
    (lambda p, home, local: p.move("in", local, home), "must be a local"),
    (lambda p, home, local: p.move("in", home, p.local(1, 0, 2, 2)), "do not suit"),
    (lambda p, home, local: p.move("out", home, p.local(1, 0, 4, element="f32")), "do not suit"),
    (lambda p, home, local: p.wait(home), "do not suit"),
    (twice, "a local of two arrays"),
]


@pytest.mark.parametrize(("damage", "cause"), REFUSED)
def test_the_reader_refuses(damage, cause):
    p = Program("multi_cgra_defaults: {rows: 3, columns: 3, base_topology: ring}", count(4))
    damage(p, p.arguments[0], p.local(1, 0, 4))
    with pytest.raises(NeuraError, match=rf"^\w+\.yaml:\d+:\d+: error: .*{cause}"):
        parse_bundle(p.files().__getitem__)


def test_a_kernel_is_checked_against_its_own_array():
    p = round_trip(ROW + "cgra_overrides: [{cgra_x: 1, cgra_y: 0, fu_types: [counter]}]", 1)
    with pytest.raises(NeuraError, match="has no 'mem_indexed' unit"):
        p.run()


def test_damage_anywhere_gives_a_message_or_a_run():
    random, p = Random(1), round_trip(ROW + PAD, 1)
    words = ["", "0", "2", "-1", "99999999999", "9" * 20, "[]", "v0", "v1", "v2", "i8", "x"]
    files, refused = p.files(), 0
    for _ in range(250):
        text = files["host.yaml"].decode()
        spot = random.choice(list(re.finditer(r"v?\d+|\w+", text)))
        damaged = text[: spot.start()] + random.choice(words) + text[spot.end() :]
        try:
            bundle = parse_bundle((files | {"host.yaml": damaged.encode()}).__getitem__)
            if bundle.host.arguments == 1 and bundle.host.variables[0] == p.types[0]:
                Machine(bundle).run(p.inputs, 10_000)
        except NeuraError:
            refused += 1
    assert 0 < refused < 250
