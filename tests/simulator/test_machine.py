"""The machine model's costs, and its faults."""

import re

import numpy as np
import pytest

from neura.errors import NeuraError
from tests.support import COUNTERS, NO_COUNTERS, both_forms, compile_text, i32, named, run

ONE_TILE = "per_cgra_defaults: {rows: 1, columns: 1, ctrl_mem_items: %d}\n"


def fills(*names, rounds=1):
    loops = "".join(
        f"affine.for %i = 0 to 10 {{ affine.store %x, %{name}[%i] : memref<?xi32> }}\n"
        for name in names
    )
    return f"""func.func @f(%x: i32, %a: memref<?xi32>) {{
      affine.for %t = 0 to {rounds} {{ {loops} }}
      return }}"""


def cycles(text, spec):
    return run(text, np.int32(1), np.zeros(10, np.int32), spec=spec).cycles


def test_the_cycles_of_one_launch():
    """A counter and a store share one tile: II 2, length 2. Passed in: x, a and a's size."""
    found = cycles(fills("a"), ONE_TILE % 20)
    assert (found.fabric, found.config, found.launch, found.host) == (9 * 2 + 2, 2, 4 + 3, 0)
    assert found.total == 29


def test_a_spec_changes_the_costs():
    costs = "cycle_costs: {launch: 100, launch_per_value: 10, config_per_slot: 7}\n"
    found = cycles(fills("a"), ONE_TILE % 20 + costs + "fu_latencies: {counter: 3}")
    assert (found.fabric, found.config, found.launch) == (9 * 2 + 4, 14, 130)


@pytest.mark.parametrize(("items", "loads"), [(6, 3), (5, 12)])
def test_kernels_stay_while_their_iis_fit(items, loads):
    found = cycles(fills("a", "a", "a", rounds=4), ONE_TILE % items)
    assert (found.config, found.host) == (2 * loads, 4)


def test_the_host_pays_for_ops_subscripts_and_iterations():
    text = """func.func @f(%a: memref<9xf32>) {
      affine.for %i = 0 to 4 {
        %x = affine.load %a[%i * 2 + 1] : memref<9xf32>
        %y = arith.negf %x : f32
        affine.store %y, %a[%i] : memref<9xf32>
      }
      return }"""
    spec = "tile_defaults: {fu_types: [add]}"
    assert run(text, np.zeros(9, np.float32), spec=spec, on_array=False).cycles.host == 4 * (5 + 1)


FAULTY = """func.func @f(%a: memref<2x3xi32>, %n: index) {
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to %n {
      %x = affine.load %a[%i, %j] : memref<2x3xi32>
      %y = arith.divsi %x, %x : i32
      affine.store %y, %a[%i, %j] : memref<2x3xi32>
    }
  }
  return }"""
ON_TILE = r", on tile \(\d, \d\) in cycle \d+"
HOST = "tile_defaults: {fu_types: [add]}"


@pytest.mark.parametrize(
    ("spec", "where"),
    [
        (COUNTERS, r"\(0, 3\)" + ON_TILE),
        (NO_COUNTERS, r"\(0, trip 3\)" + ON_TILE),
        (HOST, r"\(0, 3\)\n"),
    ],
)
def test_an_access_out_of_bounds(spec, where):
    with pytest.raises(NeuraError) as caught:
        compile_text(FAULTY, spec).check(named([i32([1, 1, 1], [1, 1, 1]), 4]))
    cause = "k.mlir:4:7: error: access out of bounds: index 3 in dimension 1, of size 3"
    assert re.match(f"{cause}, in iteration {where}", str(caught.value))


@pytest.mark.parametrize(
    ("spec", "where"),
    [
        (COUNTERS, r"\(1, 2\)" + ON_TILE),
        (NO_COUNTERS, r"\(1, trip 2\)" + ON_TILE),
        (HOST, r"\(1, 2\)\n"),
    ],
)
def test_a_division_by_zero(spec, where):
    with pytest.raises(
        NeuraError, match=f"k.mlir:5:7: error: division by zero, in iteration {where}"
    ):
        compile_text(FAULTY, spec).check(named([i32([1, 1, 1], [1, 1, 0]), 3]))


@pytest.mark.parametrize(
    "spec", [COUNTERS, HOST + "\ncycle_costs: {host_op: 0, host_loop_iteration: 0}"]
)
def test_an_endless_while_stops_at_the_limit(spec):
    text = """func.func @f(%p: i1, %a: memref<i1>) {
      scf.while : () -> () { scf.condition(%p) } do {
        affine.store %p, %a[] : memref<i1>
        scf.yield
      }
      return }"""
    with pytest.raises(NeuraError, match=r"k.mlir:2:7: .* limit of 5,000 cycles"):
        compile_text(text, spec).check(named([True, False]), max_cycles=5000)


@both_forms
def test_a_bad_step_faults_only_in_a_loop_that_is_reached(spec):
    text = """func.func @f(%n: index, %step: index, %a: memref<4xindex>) {
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      affine.for %t = 0 to %n {
        scf.for %i = %c0 to %c4 step %step { memref.store %t, %a[%i] : memref<4xindex> }
      }
      return }"""
    assert not run(text, 0, 0, np.zeros(4, np.int64), spec=spec).outputs["arg2"].any()
    with pytest.raises(NeuraError, match=r"step is (-1|not positive)"):
        run(text, 1, -1, np.zeros(4, np.int64), spec=spec)


@pytest.mark.parametrize(
    ("size", "message"), [(-1, "cannot have the sizes"), (1 << 40, "the limit")]
)
def test_an_allocation_that_cannot_be_made(size, message):
    text = """func.func @f(%n: index) -> memref<?x?xi32> {
      %a = memref.alloc(%n, %n) : memref<?x?xi32>
      return %a : memref<?x?xi32> }"""
    with pytest.raises(NeuraError, match=f"k.mlir:2:7: error: .*{message}"):
        compile_text(text).check(named([size]))


def test_allocations_in_a_loop_reuse_their_memory(monkeypatch):
    monkeypatch.setattr("neura.sim.memory.MAX_BYTES", 20_000)
    text = """func.func @f(%x: i32) -> i32 {
      %r = affine.for %t = 0 to 100 iter_args(%s = %x) -> i32 {
        %a = memref.alloca() : memref<1000xi32>
        affine.for %i = 0 to 2 { affine.store %s, %a[%i] : memref<1000xi32> }
        %y = affine.load %a[1] : memref<1000xi32>
        %n = arith.addi %y, %x : i32
        affine.yield %n : i32
      }
      return %r : i32 }"""
    assert run(text, np.int32(2)).outputs["result0"] == 202


def test_a_cast_that_is_not_true_faults():
    text = """func.func @f(%a: memref<?xi32>) -> memref<4xi32> {
      %b = memref.cast %a : memref<?xi32> to memref<4xi32>
      return %b : memref<4xi32> }"""
    with pytest.raises(NeuraError, match=r"k.mlir:2:7: error: the view is not a memref<4xi32>"):
        compile_text(text).check(named([i32(1, 2)]))
