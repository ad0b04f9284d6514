"""The compiler keeps each kernel within the circuit's limits, and the results stay the same."""

import numpy as np
import pytest

from neura.encoding.allocation import allocate
from neura.encoding.sizes import PastLimit
from tests.support import compile_text, named

ONE_TILE = "rows: 1, columns: 1, ctrl_mem_items: 64"
DATA = np.arange(1, 17, dtype=np.int32)


def within(text, arguments, tile="", array=""):
    """Compiles under limits that the program passes when it is compiled without them."""
    compiled = compile_text(text, f"tile_defaults: {{{tile}}}\nper_cgra_defaults: {{{array}}}")
    arch = compiled.bundle.arch
    [free] = compile_text(
        text, f"per_cgra_defaults: {{{ONE_TILE}}}" * (ONE_TILE in array)
    ).bundle.kernels.values()
    with pytest.raises(PastLimit):
        allocate(free, arch)
    for kernel in compiled.bundle.kernels.values():
        allocate(kernel, arch)
    verdict = compiled.check(named(arguments))
    assert not verdict.differences
    return compiled, verdict.run


def polynomial(coefficients, parameters=""):
    """Horner's rule on each element."""
    lines = []
    for k, coefficient in enumerate(coefficients):
        lines.append(f"%c{k} = arith.constant {coefficient} : i32" if not parameters else "")
        lines.append(f"%m{k} = arith.muli %x{k}, %x0 : i32")
        lines.append(f"%x{k + 1} = arith.addi %m{k}, %c{k} : i32")
    body = "\n".join(lines)
    return f"""func.func @f(%a: memref<16xi32>{parameters}) {{
      affine.for %i = 0 to 16 {{
        %x0 = affine.load %a[%i] : memref<16xi32>
        {body}
        affine.store %x{len(coefficients)}, %a[%i] : memref<16xi32>
      }}
      return }}"""


def test_a_deep_pipeline_gets_a_higher_ii():
    compiled, _ = within(polynomial(range(1, 6)), [DATA], array="pipeline_stages: 4")
    [kernel] = compiled.bundle.kernels.values()
    assert kernel.ii >= 4 and not compiled.diagnostics


def test_a_loop_with_too_many_launch_values_is_split():
    text = polynomial(range(8), "".join(f", %c{k}: i32" for k in range(8)))
    compiled, run = within(text, [DATA, *DATA[:8]], array="launch_values: 7")
    assert len(compiled.bundle.kernels) > 1 and run.host_arithmetic == 0


def test_a_loop_with_too_many_constants_is_split():
    text = polynomial(range(8), "".join(f", %c{k}: i32" for k in range(8)))
    compiled, run = within(text, [DATA, *DATA[:8]], "constants: 8", ONE_TILE)
    assert len(compiled.bundle.kernels) > 1 and run.host_arithmetic == 0


SUM = """func.func @f(%a: memref<16xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %r = affine.for %i = 0 to 16 iter_args(%s = %zero) -> i32 {
    %x = affine.load %a[%i] : memref<16xi32>
    %t = arith.addi %s, %x : i32
    affine.yield %t : i32
  }
  return %r : i32 }"""


def test_a_loop_that_no_split_helps_runs_on_the_host():
    compiled, run = within(SUM, [DATA], "kept_values: 1", ONE_TILE)
    [remark] = compiled.diagnostics
    assert "'kept_values' is 1" in remark.cause and run.launches == 0


def test_many_results_are_spread_over_the_tiles():
    def each(form, joint=", "):
        return joint.join(form.format(k=k, last=f"%t{k - 1}" if k else "%x") for k in range(8))

    types = each("i32")
    text = f"""func.func @f(%a: memref<16xi32>, %v: i32) -> ({types}) {{
      {each("%r{k}")} = affine.for %i = 0 to 16 iter_args({each("%s{k} = %v")}) -> ({types}) {{
        %x = affine.load %a[%i] : memref<16xi32>
        {each("%u{k} = arith.muli {last}, %s{k} : i32 %t{k} = arith.xori %u{k}, %x : i32", " ")}
        affine.yield {each("%t{k}")} : {types}
      }}
      return {each("%r{k}")} : {types} }}"""
    array = "tile_defaults: {kept_values: 1}\nper_cgra_defaults: {rows: 3, columns: 3}"
    compiled = compile_text(text, array)
    verdict = compiled.check(named([DATA, DATA[2]]))
    assert not compiled.diagnostics and not verdict.differences and verdict.run.launches == 1


def test_a_long_distance_is_broken_by_moves():
    text = """func.func @f(%a: memref<16xi32>, %u: i32, %v: i32, %w: i32) {
      affine.for %i = 0 to 16 iter_args(%p = %u, %q = %v, %r = %w) -> (i32, i32, i32) {
        %x = affine.load %a[%i] : memref<16xi32>
        %y = arith.addi %x, %p : i32
        affine.store %y, %a[%i] : memref<16xi32>
        affine.yield %q, %r, %x : i32, i32, i32
      }
      return }"""
    compiled, run = within(text, [DATA, *DATA[:3]], "initial_values: 1")
    [kernel] = compiled.bundle.kernels.values()
    assert sum(op.opcode == "mov" for op in kernel.ops) == 2 and run.launches == 1


FILL = """func.func @f(%a: memref<2x2x2x2xi32>, %v: i32) {
  affine.for %i = 0 to 2 { affine.for %j = 0 to 2 {
    affine.for %k = 0 to 2 { affine.for %l = 0 to 2 {
      affine.store %v, %a[%i, %j, %k, %l] : memref<2x2x2x2xi32>
  } } } }
  return }"""


@pytest.mark.parametrize(
    ("limits", "launches"), [({"array": "counter_depth: 2"}, 4), ({"tile": "operands: 3"}, 1)]
)
def test_a_deep_nest(limits, launches):
    _, run = within(FILL, [DATA.reshape(2, 2, 2, 2), DATA[8]], **limits)
    assert run.launches == launches


def test_a_float_remainder_goes_to_the_host():
    text = """func.func @f(%a: memref<16xf32>, %m: f32) {
      affine.for %i = 0 to 16 {
        %x = affine.load %a[%i] : memref<16xf32>
        %q = arith.divf %x, %m : f32
        %r = arith.remf %q, %m : f32
        affine.store %r, %a[%i] : memref<16xf32>
      }
      return }"""
    arguments = [DATA.astype(np.float32), np.float32(1.5)]
    compiled, run = within(text, arguments, "float_remainder: false")
    [remark] = compiled.diagnostics
    assert "'arith.remf' runs on the host" in remark.cause and run.host_arithmetic == 16
