"""Transfers between two locals, and boxes that are not at the start of their local."""

import numpy as np
import pytest

import neura
from tests.simulator.handmade import Program, count

PAD = "scratchpad: {bytes: 1024, banks: 4, transfer_latency: 8, transfer_bytes_per_cycle: 16}\n"
QUAD = "multi_cgra_defaults: {rows: 2, columns: 2}\n"


def filled(spec, array, size=16):
    p = Program(spec, count(size), np.zeros(size, np.int32))
    local = p.local(array, 0, size)
    p.wait(p.move("in", p.arguments[0], local))
    return p, local


@pytest.mark.parametrize("way", ["in", "out"])
@pytest.mark.parametrize(
    ("spec", "source", "target", "cycles"),
    [
        (QUAD, 1, 3, 4 + 4),
        (QUAD, 1, 2, 8 + 4),
        (QUAD, 3, 3, 4),
        (QUAD + PAD, 3, 2, 8 + 4 + 4),
        (PAD, 0, 0, 8 + 8),
    ],
)
def test_64_bytes_go_by_a_shortest_route(spec, source, target, cycles, way):
    p, first = filled(spec, source)
    second = p.local(target, 64, 16)
    p.wait(p.move(way, *((first, second) if way == "in" else (second, first))))
    p.wait(p.move("out", p.arguments[1], second))
    run = p.run()
    assert run.outputs["arg1"].tolist() == count(16).tolist()
    assert (run.bytes_moved, run.direct_bytes) == (128, 64)
    direct = p.spans()[1]
    assert direct.end - direct.start == cycles


def test_it_takes_the_engines_of_both_arrays():
    p, source = filled(QUAD, 3)
    for token in [p.move("in", source, p.local(array, 0, 16)) for array in (1, 2)]:
        p.wait(token)
    p.run()
    _, first, second = p.spans()
    assert second.start == first.end


def test_a_window_slides_within_one_local():
    p = Program(PAD, count(14), np.zeros(8, np.int32))
    window = p.local(0, 0, 8)
    p.move("in", p.arguments[0], window)
    p.move("in", window, window, [2], [6])
    p.move("in", p.arguments[0], window, [8], [2], at=[6])
    p.wait(p.move("out", p.arguments[1], window, [1], [7], at=[1]))
    assert p.run().outputs["arg1"].tolist() == [0, *range(4, 11)]


def test_boxes_that_overlap_cannot_move_toward_the_end():
    p, window = filled(PAD, 0)
    p.wait(p.move("in", window, window, [0], [8], at=[2]))
    with pytest.raises(neura.NeuraError, match="source and target overlap"):
        p.run()


@pytest.mark.parametrize("at", [-1, 9])
def test_a_box_lies_inside_its_local(at):
    p, local = filled(PAD, 0)
    p.wait(p.move("in", p.arguments[0], local, [0], [8], at=[at]))
    with pytest.raises(neura.NeuraError, match=f"size 8 from index {at} in dimension 0"):
        p.run()


@pytest.mark.parametrize(
    ("index", "cause"), [(0, "out of bounds"), (1, "out of bounds"), (4, "never transferred")]
)
def test_what_the_source_does_not_hold_the_target_does_not_either(index, cause):
    p = Program(QUAD, count(4))
    source, target = p.local(1, 0, 4), p.local(2, 0, 5)
    p.wait(p.move("in", p.arguments[0], source, [-1], [3]))
    p.wait(p.move("in", source, target, [-1]))
    p.load(target, 2)
    p.load(target, index)
    with pytest.raises(neura.NeuraError, match=f"k.mlir:8.*{cause}"):
        p.run()


def test_buses_need_the_key():
    def program(buses):
        p, first = filled(PAD + f"buses: {buses}", 0)
        p.wait(p.move("in", first, p.local(0, 64, 16)))
        return p

    assert program("{direct_transfers: true}").run(stepper=False).direct_bytes == 64
    with pytest.raises(neura.NeuraError, match="needs 'direct_transfers'"):
        program("{}").run()
