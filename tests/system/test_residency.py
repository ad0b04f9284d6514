"""Buffers that stay on the chip between tasks, and pass straight from one array to another."""

from itertools import pairwise

import pytest

from tests.system.programs import (
    ONE,
    QUAD,
    buffers,
    checked,
    doubling,
    function,
    scheduled,
    scratchpad,
)

WORD = 4


def chain(stage, names, size):
    """`a` passes through allocations with these `names` to `z`."""
    made = [f"%{name} = memref.alloc() : memref<{size}xi32>" for name in names]
    stages = [stage(source, target, size) for source, target in pairwise(f"a{names}z")]
    return function(buffers("az", size) + ", %x: i32", *made, *stages)


def recurrence(source, target, size):
    return f"""%last_{target} = affine.for %i = 0 to {size} iter_args(%p = %x) -> i32 {{
      %v = affine.load %{source}[%i] : memref<{size}xi32>
      %q = arith.muli %p, %p : i32
      %r = arith.xori %q, %v : i32
      %s = arith.addi %r, %p : i32
      affine.store %s, %{target}[%i] : memref<{size}xi32>
      affine.yield %s : i32 }}"""


def mirrored(source, target, size):
    return doubling(source, target, size, f"{size - 1} - %i")


def test_an_intermediate_stays_in_the_scratchpad():
    run = checked(scheduled(chain(mirrored, "tu", 512), ONE + scratchpad(8192)))
    assert run.bytes_moved <= 2 * 512 * WORD


def test_a_buffer_stays_across_the_trips_of_a_time_loop():
    steps = f"affine.for %t = 0 to 10 {{ {mirrored('a', 'b', 256)} {mirrored('b', 'a', 256)} }}"
    run = checked(scheduled(function(buffers("ab", 256), steps), ONE + scratchpad(4096)))
    assert run.bytes_moved <= 4 * 256 * WORD


@pytest.mark.parametrize("spec", [QUAD, QUAD + scratchpad(16384)])
@pytest.mark.parametrize("names", ["t", "tu"])
def test_a_chain_of_stages_streams_from_array_to_array(spec, names):
    run = checked(scheduled(chain(recurrence, names, 1024), spec))
    assert sum(use.busy_cycles > 0 for use in run.arrays) == len(names) + 1
    assert run.direct_bytes == len(names) * 1024 * WORD
    assert run.bytes_moved <= 2 * 1024 * WORD


def test_arrays_that_write_at_an_unknown_offset_lose_no_results(monkeypatch):
    monkeypatch.setattr("neura.placement.residency._INTERMEDIATE", 100)
    offset = """%t = memref.alloc() : memref<1028xi32>
      %three = arith.constant 3 : i32
      %low = arith.andi %x, %three : i32
      %o = arith.index_cast %low : i32 to index"""
    stages = [
        doubling("a", "t", 1028).replace("%t[%i]", "%t[%i + symbol(%o)]"),
        doubling("t", "z", 1028, "1023 - %i + symbol(%o)"),
    ]
    text = function(buffers("az", 1028) + ", %x: i32", offset, *stages)
    spread = [("on_array", {"stage": stage, "arrays": [0, 1, 2, 3]}) for stage in ("t", "z")]
    run = checked(scheduled(text.replace("to 1028", "to 1024"), QUAD, *spread))
    assert all(use.busy_cycles for use in run.arrays)
