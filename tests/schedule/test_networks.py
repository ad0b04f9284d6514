"""The search on programs of many stages."""

import os
import pty
import sys

import pytest

import neura
from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.autoschedule import auto
from neura.mapper import search
from neura.sim import machine

ROW = "memref<96xf32>"


def layer(source, target, scale, trips=96):
    return f"""
  affine.for %i = 1 to {trips} {{
    %scale = arith.constant {scale} : f32
    %x = affine.load %{source}[%i] : {ROW}
    %y = affine.load %{source}[%i - 1] : {ROW}
    %p = arith.mulf %x, %scale : f32
    %s = arith.addf %p, %y : f32
    affine.store %s, %{target}[%i] : {ROW}
  }}"""


def network(*layers):
    arguments = ", ".join(f"%{name}: {ROW}" for name in "abcde")
    return f"func.func @f({arguments}) {{{''.join(layers)}\n  return\n}}"


def compiled_with_progress(text, array="counter_4x4"):
    lines = []
    compiled = compile_program("k.mlir", load_architecture(array), text=text, progress=lines.append)
    assert not compiled.check().differences
    return compiled, lines


def searches(lines):
    return sum(line.startswith("scheduling") for line in lines)


def test_equal_layers_are_searched_once_whatever_their_scales():
    text = network(layer("a", "b", 2.5), layer("c", "d", 0.5), layer("a", "e", 3.0))
    compiled, lines = compiled_with_progress(text)
    assert searches(lines) == 1
    assert compiled.files["schedule.yaml"].count(b"do: forward") >= 3
    assert "mapping kernel 1 of" in "\n".join(lines)


def test_layers_that_differ_in_size_or_in_what_they_share_are_searched_apart():
    text = network(layer("a", "b", 2.5), layer("b", "c", 2.5, trips=90), layer("d", "d", 2.5))
    assert searches(compiled_with_progress(text)[1]) == 3


@pytest.mark.parametrize("array", ["counter_4x4", "scratchpad_4x4"])
def test_the_bundle_is_the_same_on_any_number_of_cores(array, monkeypatch, tmp_path):
    text = network(*(layer("a", y, 1.5, 96 - n % 3) for n, y in enumerate("bcde")))
    bundles = []
    for jobs in ("1", "3"):
        monkeypatch.setenv("NEURA_JOBS", jobs)
        bundles.append(compiled := neura.compile("k.mlir", text=text, architecture=array))
    assert bundles[0].files == bundles[1].files
    compiled.write(tmp_path)
    schedule = tmp_path / "schedule.yaml"
    again = neura.compile("k.mlir", text=text, architecture=array, schedule=schedule)
    assert again.files == compiled.files


def test_a_price_on_ops_gives_smaller_kernels(monkeypatch):
    text = network(layer("a", "b", 2.5)).replace("96", "9600")

    def ops():
        kernels = compiled_with_progress(text)[0].bundle.kernels.values()
        return sum(len(kernel.instructions) for kernel in kernels)

    free = ops()
    monkeypatch.setattr(auto, "price_of_an_op", lambda *_: 100)
    assert ops() < free


def test_a_loop_of_one_trip_takes_no_counter():
    nest = f"affine.for %n = 0 to 1 {{{layer('a', 'b', 2.5)}\n}}"
    compiled, _ = compiled_with_progress(network(nest))
    assert all(len(kernel.counters) == 1 for kernel in compiled.bundle.kernels.values())


CONVOLUTION = """
func.func @f(%x: memref<1x6x14x14xf32>, %w: memref<16x6x5x5xf32>, %y: memref<1x16x10x10xf32>) {
  linalg.conv_2d_nchw_fchw ins(%x, %w : memref<1x6x14x14xf32>, memref<16x6x5x5xf32>)
    outs(%y : memref<1x16x10x10xf32>)
  return
}"""


def test_a_convolution_fills_the_array_and_no_loop_of_it_is_mapped_alone(monkeypatch):
    graphs, map_graph = [], search.map_graph

    def noting(graph, *rest, **options):
        graphs.append(graph)
        return map_graph(graph, *rest, **options)

    monkeypatch.setattr(search, "map_graph", noting)
    compiled, _ = compiled_with_progress(CONVOLUTION)
    assert 16 * 10 * 10 * 6 * 5 * 5 / compiled.report.total_cycles > 9
    large = [graph for graph in graphs if len(graph.nodes) > 224]
    assert large and all(graph.is_long for graph in large)


def test_a_long_simulation_shows_its_cycles_on_a_terminal(monkeypatch):
    text = network(f"affine.for %t = 0 to 100000 {{{layer('a', 'b', 2.5)}\n}}")
    compiled = neura.compile("k.mlir", text=text, schedule="none")
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setenv("TERM", "xterm")
        patch.setattr(sys, "stderr", stream)
        patch.setattr(machine, "LONG_SECONDS", 0)
        compiled.check()
        stream.write("end")
        stream.flush()
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"simulating: cycle " in shown and shown.endswith(b"\r\x1b[Kend")
