"""What the array cannot run goes to the host, and no more than that."""

import numpy as np

from neura.isa.host import walk
from tests.support import both_forms, compile_text, named, without

pytestmark = both_forms


def chain(rounds, carried):
    """x -> 3x + k for k = 1 to `rounds`, on each element or on one running value."""
    lines = ["%x0 = arith.addi %e, %s : i32" if carried else "%x0 = arith.addi %e, %e : i32"]
    for k in range(1, rounds + 1):
        lines += [f"%k{k} = arith.constant {k} : i32", f"%m{k} = arith.muli %x{k - 1}, %c : i32"]
        lines.append(f"%x{k} = arith.addi %m{k}, %k{k} : i32")
    body = "\n".join(lines)
    return f"""func.func @f(%n: index, %a: memref<?xi32>) {{
      %c = arith.constant 3 : i32
      affine.for %i = 0 to %n iter_args(%s = %c) -> i32 {{
        %e = affine.load %a[%i] : memref<?xi32>
        {body}
        affine.store %x{rounds}, %a[%i] : memref<?xi32>
        affine.yield %x{rounds} : i32
      }}
      return }}"""


def test_a_body_past_the_control_memory_becomes_several_kernels(spec):
    compiled = compile_text(chain(40, False), spec + "per_cgra_defaults: {ctrl_mem_items: 4}")
    want = 2 * (data := np.arange(2500, dtype=np.int32))
    for k in range(1, 41):
        want = 3 * want + k
    run = compiled.check(named([2500, data])).run
    assert (run.outputs["arg1"] == want).all()
    assert len(compiled.bundle.kernels) > 1 and run.host_arithmetic == 0


def test_a_recurrence_past_the_control_memory_runs_on_the_host(spec):
    compiled = compile_text(chain(15, True), spec)
    [remark] = compiled.diagnostics
    assert remark.severity == "remark" and "host" in remark.cause and remark.where.line == 3
    assert not compiled.check(named([5, np.arange(5, dtype=np.int32)])).differences


def test_only_the_op_without_a_unit_goes_to_the_host(spec):
    text = """func.func @f(%a: memref<4xf32>) -> f32 {
      %z = arith.constant 0.0 : f32
      %r = affine.for %i = 0 to 4 iter_args(%s = %z) -> f32 {
        %x = affine.load %a[%i] : memref<4xf32>
        %p = arith.cmpf ogt, %x, %z : f32
        %y = scf.if %p -> f32 {
          %square = arith.mulf %x, %x : f32
          %root = math.sqrt %square : f32
          %twice = arith.addf %root, %root : f32
          scf.yield %twice : f32
        } else { scf.yield %z : f32 }
        %t = arith.addf %s, %y : f32
        affine.yield %t : f32
      }
      return %r : f32 }"""
    compiled = compile_text(text, spec + without("fdiv"))  # The formula for a root divides.
    [remark] = compiled.diagnostics
    assert str(remark).startswith("k.mlir:8:11: remark: 'math.sqrt' runs on the host: no tile has")
    run = compiled.check(named([np.float32([1, -2, 3, 4])])).run
    assert (run.outputs["result0"], run.host_arithmetic) == (16, 4)
    assert not {"fadd", "fmul"} & {each.op for each in walk(compiled.bundle.host.body)}


def test_a_tile_with_no_registers_and_no_links_leaves_all_to_the_host(spec):
    lone = "per_cgra_defaults: {rows: 1, columns: 1}\ntile_defaults: {num_registers: 0}"
    compiled = compile_text(chain(1, False), spec + lone)
    assert not compiled.bundle.kernels and compiled.diagnostics
    assert compiled.check(named([2, np.int32([1, 2])])).run.outputs["arg1"].tolist() == [7, 13]


def test_a_long_cycle_keeps_the_branches_that_let_the_host_skip_it(spec):
    rounds = (
        f"""%x{k} = affine.load %a[0] : memref<2xi32>
        %c{k} = arith.cmpi sgt, %x{k}, %square : i32
        scf.if %c{k} {{
          %y{k} = arith.subi %x{k}, %square : i32
          affine.store %y{k}, %a[0] : memref<2xi32>
        }}"""
        for k in range(70)
    )
    text = f"""func.func @f(%a: memref<2xi32>, %b: memref<50xi32>) {{
      affine.for %i = 0 to 50 {{
        %e = affine.load %b[%i] : memref<50xi32>
        %square = arith.muli %e, %e : i32
        {" ".join(rounds)}
      }}
      return }}"""
    verdict = compile_text(text, spec + "per_cgra_defaults: {ctrl_mem_items: 2}").check(None)
    assert not verdict.differences and verdict.run.cycles.total == verdict.reference.cycles.total
