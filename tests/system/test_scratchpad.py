"""Data cut to fit a scratchpad, and moved in and out."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.cases import cases
from neura import NeuraError
from neura.arch.reader import load_architecture
from neura.banks import layout
from neura.isa.host import walk
from neura.sim.compare import differences
from neura.sim.machine import Machine
from neura.sim.made_inputs import make_inputs
from tests.support import AS_WRITTEN, compile_text, named
from tests.system.programs import (
    ONE,
    QUAD,
    buffers,
    checked,
    doubling,
    function,
    large,
    overlap_of,
    scheduled,
    scratchpad,
)

STREAM = function(buffers("ab", 1000), doubling("a", "b", 1000))
BLUR = large("blur", n512=66, n510=64)
TILED = ("tile", {"loops": ["out.y", "out.x"], "sizes": [16, 32]})
GATHER = """func.func @f(%at: memref<512xindex>, %table: memref<?xi32>, %out: memref<512xi32>) {
  affine.for %i = 0 to 512 {
    %k = affine.load %at[%i] : memref<512xindex>
    %v = memref.load %table[%k] : memref<?xi32>
    affine.store %v, %out[%i] : memref<512xi32>
  }
  return
}"""


@pytest.mark.parametrize(
    "case", cases(["classic", "edge", "image", "ml"]), ids=lambda case: case.name
)
def test_the_corpus_as_written(case):
    assert not case.run(load_architecture("scratchpad_4x4"), AS_WRITTEN)[2]


@pytest.mark.parametrize("name", ["classic/relu", "classic/histogram", "classic/gemm"])
def test_inputs_can_be_sized_from_the_bundle_alone(name):
    compiled = cases([name])[0].run(load_architecture("scratchpad_4x4"), AS_WRITTEN)[0]
    ours, source = (make_inputs(Machine(x), 10**7) for x in (compiled.bundle, compiled.source))
    assert [x.shape for x in ours] == [x.shape for x in source]


def test_a_stream_is_tiled_and_double_buffered():
    run = checked(compiled := compile_text(STREAM, ONE + scratchpad(1024)))
    [use] = run.arrays
    assert (use.bytes_in, use.bytes_out) == (4000, 4000)  # What is only written never comes in.
    assert use.peak_scratchpad_bytes <= 1024
    ways = ("transfer_in", "transfer_out")
    hidden = sum(overlap_of(compiled, ("kernel", 0), (way, 0)) for way in ways)
    assert hidden > use.transfer_cycles / 2


@pytest.mark.parametrize("step", [1, 2, 3])
def test_elements_that_a_store_skips_keep_their_values(step):
    text = STREAM.replace("to 1000", f"to 1000 step {step}")
    assert checked(compile_text(text, ONE + scratchpad(256))).arrays[0].bytes_out


def test_an_intermediate_never_leaves_the_array():
    compiled = scheduled(BLUR, ONE + scratchpad(8192), TILED, ("compute_at", {"stage": "rows"}))
    [use] = checked(compiled).arrays
    assert use.bytes_out == 64 * 64 * 2
    assert use.bytes_in <= 8 * 18 * 34 * 2


def test_the_search_keeps_an_intermediate_on_the_array_when_transfers_are_dear():
    grid = "memref<68x68xi32>"

    def sums(source, target, rows, taps):
        loads = [f"%v{n} = affine.load %{source}[{at}] : {grid}" for n, at in enumerate(taps)]
        adds = [f"%v{n + 5} = arith.addi %v{2 * n}, %v{2 * n + 1} : i32" for n in range(4)]
        body = "\n".join([*loads, *adds, f"affine.store %v8, %{target}[%y, %x] : {grid}"])
        return f"affine.for %y = 0 to {rows} {{ affine.for %x = 0 to 64 {{\n{body} }} }}"

    text = function(
        f"%a: {grid}, %b: {grid}",
        f"%t = memref.alloc() : {grid}",
        sums("a", "t", 68, [f"%y, %x + {n}" for n in range(5)]),
        sums("t", "b", 64, [f"%y + {n}, %x" for n in range(5)]),
    )
    spec = ONE + "scratchpad: {bytes: 8192, transfer_bytes_per_cycle: 4}"
    assert checked(scheduled(text, spec, auto=True)).arrays[0].bytes_out == 64 * 64 * 4


def test_a_tile_that_cannot_fit_is_refused_with_its_bytes():
    directives = TILED, ("compute_at", {"stage": "rows"}), ("transfer_at", {"loop": "out.x_outer"})
    needed = (18 * 34 + 18 * 32 + 16 * 32) * 2
    with pytest.raises(NeuraError, match=f"needs {needed:,} bytes, and the array has 2,048"):
        scheduled(BLUR, ONE + scratchpad(2048), *directives)
    run = checked(scheduled(BLUR, ONE + scratchpad(needed), *directives))
    assert run.arrays[0].peak_scratchpad_bytes == needed


@pytest.mark.parametrize(("size", "on_array"), [(50, True), (100, True), (5000, False)])
def test_a_table_past_its_estimate_gives_the_right_result(size, on_array):
    compiled = scheduled(GATHER, ONE + scratchpad(4096), ("on_array", {"stage": "out"}), table=100)
    at = np.arange(512) * 7 % size
    inputs = named([at, np.arange(size, dtype=np.int32), np.zeros(512, np.int32)])
    assert bool(checked(compiled, inputs).launches) == on_array


def test_a_table_that_never_fits_stays_on_the_host():
    compiled = compile_text(GATHER.replace("?", "9000"), ONE + scratchpad(4096))
    assert not compiled.bundle.kernels
    assert "bytes, and the array has 4,096" in compiled.diagnostics[0].cause


@pytest.mark.parametrize("access", ["%a[%i]", "%b[%i]"])
def test_an_access_out_of_bounds_still_faults(access):
    bundle = compile_text(
        STREAM.replace(access, access.replace("%i", "%i + 1")), ONE + scratchpad(256)
    ).bundle
    with pytest.raises(NeuraError, match="out of bounds"):
        Machine(bundle).run([np.zeros(1000, np.int32)] * 2)


def test_an_empty_transfer_does_not_end_the_wait_for_others():
    grid = "memref<8x8xi32>"
    text = f"""func.func @f(%a: {grid}, %b: {grid}, %c: {grid}, %n: index) -> i32 {{
      affine.for %i = 0 to 8 {{
        affine.for %j = 0 to 8 {{
          %x = affine.load %a[%i, %j] : {grid}
          affine.store %x, %b[%i, %j] : {grid} }}
        affine.for %k = 0 to %n {{
          %x = affine.load %a[%i, %k] : {grid}
          affine.store %x, %c[%i, %k] : {grid} }} }}
      %last = affine.load %b[7, 7] : {grid}
      return %last : i32 }}"""
    a = np.arange(64, dtype=np.int32).reshape(8, 8)
    run = checked(compile_text(text, ONE + scratchpad(4096)), named([a, 0 * a, 0 * a, 0]))
    assert run.outputs["result0"] == 63


def test_the_layout_avoids_bank_conflicts(monkeypatch):
    columns = function(
        "%a: memref<16x16xi32>, %b: memref<16x16xi32>",
        """affine.for %j = 0 to 16 { affine.for %i = 0 to 16 {
          %v = affine.load %a[%i, %j] : memref<16x16xi32>
          affine.store %v, %b[%i, %j] : memref<16x16xi32> } }""",
    )

    def stalls():
        wide = ("unroll", {"loop": "b.i", "factor": 4}), ("on_array", {"stage": "b"})
        return checked(scheduled(columns, ONE + scratchpad(4096), *wide)).arrays[0].stall_cycles

    laid_out = stalls()
    monkeypatch.setattr(layout, "_ROUNDS", 0)
    assert laid_out < stalls() / 4


def without(block, dropped):
    kept = (x for x in block if x is not dropped)
    return tuple(replace(x, blocks=tuple(without(y, dropped) for y in x.blocks)) for x in kept)


@pytest.mark.parametrize("spec", [ONE + scratchpad(8000), ONE + scratchpad(256), QUAD])
def test_a_bundle_needs_its_transfers_and_its_waits(spec):
    arrays = ("on_array", {"stage": "b", "arrays": [1, 2] if spec == QUAD else [0]})
    slow = spec.replace("banks", "transfer_latency: 200, banks").replace(
        "rows", "hop_latency: 200, rows"
    )
    bundle = scheduled(STREAM, slow, arrays).bundle
    inputs = [np.arange(1000, dtype=np.int32) + n for n in (1, 5000)]
    expected = Machine(bundle).run(inputs).outputs

    def breaks(dropped):
        body = without(bundle.host.body, dropped)
        try:
            run = Machine(replace(bundle, host=replace(bundle.host, body=body))).run(inputs)
        except NeuraError:
            return True
        return bool(differences(run.outputs, expected))

    statements = list(walk(bundle.host.body))
    assert all(breaks(x) for x in statements if x.op.startswith("transfer"))
    # A wait that another has made needless can go, but each kind of work has one that cannot.
    sources = {x.results[0]: x.op for x in statements if x.op.startswith(("transfer", "launch"))}
    needed = {sources[x.operands[0]] for x in statements if x.op == "await" and breaks(x)}
    assert needed >= {"transfer_in", "launch"}
