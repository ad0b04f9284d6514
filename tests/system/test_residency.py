"""Buffers that stay on the chip between tasks, and pass straight from one array to another."""

import pytest

from tests.system.programs import (
    ONE,
    QUAD,
    buffers,
    checked,
    doubling,
    filtering,
    function,
    scheduled,
    scratchpad,
)

WORD = 4


def chain(stage, names, size):
    """`a` passes through allocations with these `names` to `z`."""
    made = [f"%{name} = memref.alloc() : memref<{size}xi32>" for name in names]
    first = [f"affine.store %x, %{name}[0] : memref<{size}xi32>" for name in names]
    path = f"a{names}z"
    stages = [stage(source, target, size) for source, target in zip(path, path[1:])]
    return function(buffers("az", size) + ", %x: i32", *made, *first, *stages)


def mirrored(source, target, size):
    return doubling(source, target, size, f"{size - 1} - %i")


def test_an_intermediate_stays_in_the_scratchpad():
    run = checked(scheduled(chain(mirrored, "tu", 512), ONE + scratchpad(8192)))
    assert run.bytes_moved <= (2 * 512 + 2) * WORD


def test_a_buffer_stays_across_the_trips_of_a_time_loop():
    steps = f"affine.for %t = 0 to 10 {{ {mirrored('a', 'b', 256)} {mirrored('b', 'a', 256)} }}"
    run = checked(scheduled(function(buffers("ab", 256), steps), ONE + scratchpad(4096)))
    assert run.bytes_moved <= 4 * 256 * WORD


@pytest.mark.parametrize("spec", [QUAD, QUAD + scratchpad(16384)])
@pytest.mark.parametrize("names", ["t", "tu"])
def test_a_chain_of_stages_streams_from_array_to_array(spec, names):
    run = checked(scheduled(chain(filtering, names, 1024), spec))
    assert sum(use.busy_cycles > 0 for use in run.arrays) == len(names) + 1
    assert run.direct_bytes >= len(names) * 1000 * WORD
    assert run.bytes_moved <= 2 * 1100 * WORD
