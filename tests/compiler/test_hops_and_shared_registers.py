"""Several hops in a cycle, and registers that a row shares: from the file to the run."""

from dataclasses import replace

import pytest
from vcdvcd import VCDVCD

from neura.arch.reader import parse_architecture
from neura.arch.writer import dump_architecture
from neura.encoding.registers import identity
from neura.errors import NeuraError
from neura.explore.cost import count_parts
from neura.isa.bundle import parse_bundle
from neura.isa.kernel import Register
from neura.sim.machine import Machine
from neura.sim.trace import Tracer
from neura.views.flow import flow_of
from neura.views.trace_text import trace_text
from neura.views.waves import vcd_text
from tests.generator.search import search
from tests.support import compile_text, i32, named

ENDS = """per_cgra_defaults: {rows: 1, columns: 5}
tile_defaults: {fu_types: [], num_registers: 0}
tile_overrides:
  - {tile_x: 0, tile_y: 0, fu_types: [mem_indexed], num_registers: 8}
  - {tile_x: 1, tile_y: 0, fu_types: [counter]}
  - {tile_x: 4, tile_y: 0, fu_types: [mul]}
"""
HOPS = "link_defaults: {hops_per_cycle: 4}\n"
SHARED = "shared_registers: [{row: 0, num_registers: 16}]\n"

TRIPLING = """func.func @f(%a: memref<6xi32>) {
  %three = arith.constant 3 : i32
  affine.for %i = 1 to 6 {
    %x = affine.load %a[%i - 1] : memref<6xi32>
    %y = arith.muli %x, %three : i32
    affine.store %y, %a[%i] : memref<6xi32>
  }
  return
}"""
GIVEN = [i32(2, 0, 0, 0, 0, 0)]


def read(text, warn=lambda warning: pytest.fail(str(warning))):
    return parse_architecture(text, "a.yaml", warn)


@pytest.mark.parametrize("key", [HOPS, SHARED])
def test_a_key_survives_a_dump_and_changes_the_circuit_and_its_cost(key):
    plain, arch = read(ENDS), read(ENDS + key)
    assert read(dump_architecture(arch)) == arch
    assert identity(arch) != identity(plain)
    more = {part: n - count_parts(plain)[part] for part, n in count_parts(arch).items()}
    wanted = {"hop": 8 * 3} if key == HOPS else {"register": 16, "shared_port": 5 * 2}
    assert {part: n for part, n in more.items() if n} == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shared_registers: [{row: 4, num_registers: 8}]", "row 4 has no tile"),
        ("shared_registers: [{row: 0, num_registers: 7}]", "rounded down from 7 to 0"),
        ("link_defaults: {latency: 2, hops_per_cycle: 2}", "no link has a latency of 1"),
    ],
)
def test_what_has_no_effect_draws_a_warning(text, cause):
    warnings = []
    arch = read(text, warnings.append)
    assert (arch.shared_registers, arch.hops_per_cycle) == ((), 1)
    assert cause in warnings[0].cause


@pytest.mark.parametrize(("key", "ii"), [("", 9), (HOPS, 3), (SHARED, 3)])
def test_a_recurrence_across_the_array_gets_quicker(key, ii):
    compiled = compile_text(TRIPLING, ENDS + key)
    [kernel] = compiled.bundle.kernels.values()
    verdict = compiled.check(named(GIVEN))
    assert verdict.run.outputs["arg0"].tolist() == [2, 6, 18, 54, 162, 486]
    assert kernel.ii == ii
    flow = flow_of(kernel, compiled.bundle.arch, None)
    edges = {(flow.ops[x.source].opcode, flow.ops[x.target].opcode, x.distance) for x in flow.edges}
    assert {("load_indexed", "mul", 0), ("mul", "store_indexed", 0)} < edges and len(edges) == 4


def test_the_traces_show_them():
    hopping, sharing = (compile_text(TRIPLING, ENDS + key).report.scene for key in (HOPS, SHARED))
    assert "pass WEST = 18 -> EAST" in trace_text(
        hopping, Tracer(hopping.bundle, GIVEN).record(range(99))
    )
    dump = VCDVCD(vcd_string=vcd_text(sharing, Tracer(sharing.bundle, GIVEN).record(range(99))))
    shared = [dump[name].tv for name in dump.signals if ".row_0.r" in name]
    assert f"{162:b}" in {value for changes in shared for _, value in changes}


def reread(bundle, **changes):
    return parse_bundle(replace(bundle, **changes).files().get)


def test_a_bundle_cannot_make_more_hops_than_its_array():
    bundle = compile_text(TRIPLING, ENDS + HOPS).bundle
    with pytest.raises(NeuraError, match="more links in a cycle than the array's 3"):
        reread(bundle, arch=replace(bundle.arch, hops_per_cycle=3))
    [(name, kernel)] = bundle.kernels.items()
    every = tuple(replace(instruction, passes=True) for instruction in kernel.instructions)
    with pytest.raises(NeuraError, match="only a move between links of latency 1"):
        reread(bundle, kernels={name: replace(kernel, instructions=every)})


def test_two_tiles_cannot_write_one_shared_file_in_a_cycle():
    bundle = compile_text(TRIPLING, ENDS + SHARED).bundle
    [(name, kernel)] = bundle.kernels.items()
    counter, product = (next(x for x in kernel.ops if x.opcode == y) for y in ("counter", "mul"))
    both = replace(counter, time=product.time, destinations=product.destinations)
    assert isinstance(both.destinations[0], Register)
    moved = tuple(both if x is counter else x for x in kernel.instructions)
    with pytest.raises(NeuraError, match=r"the write port of file \d of row 0 is used twice"):
        reread(bundle, kernels={name: replace(kernel, instructions=moved)})
    with pytest.raises(NeuraError, match="has no register"):
        reread(bundle, arch=replace(bundle.arch, shared_registers=()))
    assert Machine(reread(bundle)).run(GIVEN).outputs["arg0"][-1] == 486


def test_generated_programs():
    assert sum(search(4, 8, options=True, shrink=False).values()) >= 3
