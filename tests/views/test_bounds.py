"""Each kernel's cycles against its bound, and what limits it."""

import json

import numpy as np
import pytest

from neura.isa.bundle import parse_bundle
from neura.views.report import Report
from neura.views.scene import Scene
from tests.generator.check import check_kernel_totals
from tests.simulator.handmade import Program, count
from tests.support import both_forms, compile_text, named, without

ONE_TILE_MULTIPLIES = without("mul") + "tile_overrides: [{tile_x: 1, tile_y: 1, fu_types: [mul]}]"
SLOW_LINKS_TO_MULTIPLY = ONE_TILE_MULTIPLIES + "\nlink_defaults: {latency: 3}"


def loop(*ops, trips=400):
    """Each op takes the one before. `%s` is the last op's value in the iteration before."""
    steps = "\n".join(
        f"%v{n + 1} = arith.{op} %v{n}, {other} : i32" for n, (op, other) in enumerate(ops)
    )
    return f"""func.func @f(%a: memref<{trips}xi32>, %k: i32) {{
        %end = affine.for %i = 0 to {trips} iter_args(%s = %k) -> i32 {{
          %v0 = affine.load %a[%i] : memref<{trips}xi32>
          {steps}
          affine.store %v{len(ops)}, %a[%i] : memref<{trips}xi32>
          affine.yield %v{len(ops)} : i32
        }}
      return }}"""


def reported(text, spec="", inputs=None):
    compiled = compile_text(text, spec)
    check_kernel_totals(compiled.check(inputs).run)
    for kernel in compiled.report.kernels:
        assert kernel.bound_cycles + sum(kernel.gap_cycles.values()) == kernel.cycles
        assert min(kernel.gap_cycles.values()) > 0
    return compiled.report


def report_of(program, **options):
    return Report(Scene("f", parse_bundle(program.files().__getitem__), program.run(**options)), {})


@pytest.mark.parametrize(
    ("cause", "text", "spec"),
    [
        ("a recurrence", loop(("muli", "%s"), ("xori", "%k"), ("addi", "%k")), ""),
        ("a scarce unit", loop(*[("muli", "%k"), ("xori", "%k")] * 3), ONE_TILE_MULTIPLIES),
        ("too few ops", loop(("addi", "%k")), ""),
        ("routing", loop(("addi", "%s"), ("muli", "%k")), SLOW_LINKS_TO_MULTIPLY),
        ("launches and pipeline fill", loop(("addi", "%k"), trips=4), "cycle_costs: {launch: 9}"),
        ("first configuration", loop(("addi", "%k")), "cycle_costs: {config_per_slot: 200}"),
        ("nothing", loop(("addi", "%k")), "per_cgra_defaults: {rows: 1, columns: 1}"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_the_largest_part_of_the_gap_is_named(cause, text, spec):
    report = reported(text, spec)
    assert [kernel.limited_by for kernel in report.kernels] == [cause]
    assert f"  {cause}\n" in str(report)


@both_forms
def test_iterations_that_an_exit_stops_too_late_do_not_count(spec):
    text = """func.func @f(%a: memref<64xi32>) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0 : i32
      %end = scf.while (%i = %c0) : (index) -> index {
        %x = memref.load %a[%i] : memref<64xi32>
        %more = arith.cmpi ne, %x, %zero : i32
        scf.condition(%more) %i : index
      } do { ^body(%i: index):
        %next = arith.addi %i, %c1 : index
        scf.yield %next : index
      }
      return %end : index }"""
    [kernel] = reported(text, spec, named([np.arange(-20, 44, dtype=np.int32)])).kernels
    assert (kernel.iterations, kernel.bound_cycles) == (21, -(-21 * kernel.ops // 16))


@pytest.mark.parametrize("spec", ["", "multi_cgra_defaults: {columns: 2}"], ids=["lone", "system"])
def test_kernels_that_push_each_other_out_are_counted(spec):
    """A fill of 4 runs for 5 cycles, after 5 of launch and 20 of configuration."""
    costs = "per_cgra_defaults: {ctrl_mem_items: 1}\ncycle_costs: {config_per_slot: 10}\n"
    p = Program(costs + spec, count(4))
    for _ in range(2):
        p.wait(p.fill(0, p.arguments[0], 4))
    p.repeat(4000, 1)
    report = report_of(p, stepper=False)
    for kernel in json.loads(report.to_json())["kernels"]:
        assert (kernel["launches"], kernel["iterations"]) == (4000, 16_000)
        assert (kernel["cycles"], kernel["bound_cycles"]) == (120_000, 2000)
        assert kernel["limited_by"] == "reconfiguration"
        assert kernel["gap_cycles"] == {
            "too few ops": 14_000,
            "launches and pipeline fill": 24_000,
            "first configuration": 20,
            "reconfiguration": 79_980,
        }


def test_stalls_go_to_the_kernel_whose_accesses_share_a_bank():
    p = Program("scratchpad: {bytes: 1024, banks: 4}", count(64))
    local = p.local(0, 0, 64)
    p.wait(p.fill(0, local, 64))
    p.wait(p.read(0, local, 40, offsets=(0, 4, 8)))
    report = report_of(p)
    assert [kernel.stall_cycles for kernel in report.kernels] == [0, 80]
    assert report.kernels[1].limited_by == "bank stalls"
    assert "running  stalls  launch" in str(report)


def test_the_drivers_cycles_are_counted_with_buses():
    [kernel] = reported(loop(("addi", "%s")), "buses: {}").kernels
    assert (kernel.launches, kernel.iterations, kernel.configurations) == (1, 400, 1)


def test_without_a_run_there_are_no_such_figures():
    report = compile_text(loop(("addi", "%k"))).report
    assert report.kernels[0].limited_by is None
    assert "limited by" not in str(report) and '"limited_by"' not in report.to_json()
