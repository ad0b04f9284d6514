"""Programs that other CGRA compilers get wrong, each with its right value."""

import math

import numpy as np

from tests.support import both_forms, i32, outputs, run

pytestmark = both_forms


def test_a_load_sees_an_earlier_iterations_store(spec):
    text = """func.func @f(%at: memref<6xindex>, %bins: memref<2xi32>) {
      %one = arith.constant 1 : i32
      affine.for %i = 0 to 6 {
        %b = affine.load %at[%i] : memref<6xindex>
        %n = memref.load %bins[%b] : memref<2xi32>
        %m = arith.addi %n, %one : i32
        memref.store %m, %bins[%b] : memref<2xi32>
      }
      return }"""
    assert outputs(text, [1, 1, 1, 0, 1, 1], i32(0, 0), spec=spec)["arg1"] == [1, 5]


def test_a_later_task_does_not_overwrite_an_earlier_tasks_input(spec):
    text = """func.func @f(%a: memref<3xi32>, %b: memref<3xi32>) {
      %z = arith.constant 0 : i32
      affine.for %i = 0 to 3 {
        %x = affine.load %a[2 - %i] : memref<3xi32>
        affine.store %x, %b[%i] : memref<3xi32>
      }
      affine.for %i = 0 to 3 { affine.store %z, %a[%i] : memref<3xi32> }
      return }"""
    found = outputs(text, i32(1, 2, 3), i32(0, 0, 0), spec=spec)
    assert found == {"arg0": [0, 0, 0], "arg1": [3, 2, 1]}


def test_a_constant_stays_the_left_operand(spec):
    text = """func.func @f(%a: memref<2xi32>) {
      %c = arith.constant 100 : i32
      affine.for %i = 0 to 2 {
        %x = affine.load %a[%i] : memref<2xi32>
        %q = arith.divsi %c, %x : i32
        %d = arith.subi %c, %q : i32
        affine.store %d, %a[%i] : memref<2xi32>
      }
      return }"""
    assert outputs(text, i32(5, -3), spec=spec)["arg0"] == [80, 133]


def test_a_reduction_that_ignores_its_index_makes_every_trip(spec):
    text = """func.func @f(%x: i32) -> i32 {
      %r = affine.for %i = 0 to 5 iter_args(%a = %x) -> i32 {
        %d = arith.addi %a, %a : i32
        affine.yield %d : i32
      }
      return %r : i32 }"""
    assert outputs(text, np.int32(3), spec=spec) == {"result0": 96}


def test_a_guarded_accumulator_keeps_its_value(spec):
    text = """func.func @f(%a: memref<5xi32>) -> i32 {
      %z = arith.constant 0 : i32
      %r = affine.for %i = 0 to 5 iter_args(%s = %z) -> i32 {
        %x = affine.load %a[%i] : memref<5xi32>
        %p = arith.cmpi sgt, %x, %z : i32
        %n = scf.if %p -> i32 { %t = arith.addi %s, %x : i32  scf.yield %t : i32 }
             else { scf.yield %s : i32 }
        affine.yield %n : i32
      }
      return %r : i32 }"""
    assert outputs(text, i32(4, -1, 6, -9, -2), spec=spec)["result0"] == 10


def test_an_outer_value_does_not_go_stale(spec):
    """The inner loop overwrites the element that the outer one loaded."""
    text = """func.func @f(%a: memref<2x3xi32>) {
      affine.for %i = 0 to 2 {
        %pivot = affine.load %a[%i, 0] : memref<2x3xi32>
        affine.for %j = 0 to 3 {
          %x = affine.load %a[%i, %j] : memref<2x3xi32>
          %y = arith.addi %x, %pivot : i32
          affine.store %y, %a[%i, %j] : memref<2x3xi32>
        }
      }
      return }"""
    found = outputs(text, i32([1, 2, 3], [10, 20, 30]), spec=spec)
    assert found["arg0"] == [[2, 3, 4], [20, 30, 40]]


def test_a_loop_of_no_trips_stores_nothing(spec):
    text = """func.func @f(%n: index, %a: memref<2xi32>) -> i32 {
      %c = arith.constant 7 : i32
      %r = affine.for %i = 0 to %n iter_args(%s = %c) -> i32 {
        affine.store %c, %a[%i] : memref<2xi32>
        %t = arith.addi %s, %c : i32
        affine.yield %t : i32
      }
      return %r : i32 }"""
    for n in (0, -4):
        assert outputs(text, n, i32(1, 2), spec=spec) == {"arg1": [1, 2], "result0": 7}


def test_mod_and_floordiv_of_negatives_round_down(spec):
    text = """func.func @f(%a: memref<3x4xindex>) {
      affine.for %i = 0 to 4 {
        %m = affine.apply affine_map<(d) -> ((d - 7) mod 3)>(%i)
        %f = affine.apply affine_map<(d) -> ((d - 7) floordiv 3)>(%i)
        %c = affine.apply affine_map<(d) -> ((d - 7) ceildiv 3)>(%i)
        affine.store %m, %a[0, %i] : memref<3x4xindex>
        affine.store %f, %a[1, %i] : memref<3x4xindex>
        affine.store %c, %a[2, %i] : memref<3x4xindex>
      }
      return }"""
    found = outputs(text, np.zeros((3, 4), np.int64), spec=spec)
    assert found["arg0"] == [[2, 0, 1, 2], [-3, -2, -2, -2], [-2, -2, -1, -1]]


def test_maximumf_keeps_nan_and_orders_zeros(spec):
    text = """func.func @f(%a: memref<3xf32>, %b: memref<3xf32>) {
      affine.for %i = 0 to 3 {
        %x = affine.load %a[%i] : memref<3xf32>
        %y = affine.load %b[%i] : memref<3xf32>
        %m = arith.maximumf %x, %y : f32
        affine.store %m, %a[%i] : memref<3xf32>
      }
      return }"""
    a, b = np.float32([math.nan, 1, -0.0]), np.float32([1, math.nan, 0.0])
    assert list(map(str, run(text, a, b, spec=spec).outputs["arg0"])) == ["nan", "nan", "0.0"]


def test_a_triangular_nest_with_an_alloca_in_its_innermost_loop(spec):
    text = """func.func @f(%a: memref<4xi32>, %b: memref<4xi32>) {
      affine.for %i = 0 to 4 {
        affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
          %t = memref.alloca() : memref<i32>
          %x = affine.load %a[%j] : memref<4xi32>
          affine.store %x, %t[] : memref<i32>
          %s = affine.load %b[%i] : memref<4xi32>
          %y = affine.load %t[] : memref<i32>
          %n = arith.addi %s, %y : i32
          affine.store %n, %b[%i] : memref<4xi32>
        }
      }
      return }"""
    assert outputs(text, i32(1, 2, 4, 8), i32(0, 0, 0, 0), spec=spec)["arg1"] == [0, 1, 3, 7]


def test_each_result_is_wired_to_its_own_value(spec):
    text = """func.func @f(%x: i32, %y: i32, %z: i32) -> (i32, i32, i32) {
      %r:3 = affine.for %i = 0 to 4 iter_args(%a = %x, %b = %y, %c = %z) -> (i32, i32, i32) {
        %s = arith.addi %a, %b : i32
        affine.yield %b, %s, %a : i32, i32, i32
      }
      return %r#2, %r#0, %r#1 : i32, i32, i32 }"""
    found = outputs(text, *i32(1, 2, 50), spec=spec)
    assert found == {"result0": 5, "result1": 8, "result2": 13}
