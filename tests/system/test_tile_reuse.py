"""Tiles that take their data from the tile before, or from another array, and not from the host."""

import pytest

from neura.isa.host import walk
from tests.system.programs import ONE, checked, function, large, scheduled, scratchpad

GRID = ONE + "multi_cgra_defaults: {rows: 3, columns: 3, link_bytes_per_cycle: 4}\n"


def taps(size, offsets):
    """The product of a few distant neighbours."""
    source, target = f"memref<{size + offsets[-1]}xi32>", f"memref<{size}xi32>"
    lines = [f"%x{n} = affine.load %a[%i + {at}] : {source}" for n, at in enumerate(offsets)]
    last = "%x0"
    for n in range(1, 40):
        lines.append(f"%y{n} = arith.{('muli', 'addi')[n % 2]} {last}, %x{n % len(offsets)} : i32")
        last = f"%y{n}"
    lines.append(f"affine.store {last}, %b[%i] : {target}")
    loop = f"affine.for %i = 0 to {size} {{\n" + "\n".join(lines) + "}"
    return function(f"%a: {source}, %b: {target}", loop)


@pytest.mark.parametrize("size", [2048, 1999])
def test_a_tile_takes_its_halo_from_the_tile_before(size):
    run = checked(scheduled(taps(size, [0, 50, 100]), ONE + scratchpad(4096)))
    assert run.direct_bytes and run.bytes_moved == 4 * (2 * size + 100)


@pytest.mark.parametrize("size", [2048, 1999])
def test_a_tile_fills_its_own_window(size):
    spec, windows = ONE + scratchpad(2048), ("keep_windows", {"stage": "b"})
    compiled = scheduled(taps(size, [0, 1, 3]), spec, windows)
    assert checked(compiled).launches > 1
    assert not any(x.op == "wait" and x.results for x in walk(compiled.bundle.host.body))


@pytest.mark.parametrize("size", [36, 35])
def test_arrays_relay_the_tiles_that_all_need(size):
    directives = [
        ("interchange", {"loops": ["C.j", "C.k", "C.i"]}),
        ("unroll_and_jam", {"loop": "C.j", "factor": 4}),
        ("on_array", {"stage": "C", "arrays": list(range(9))}),
    ]
    text = large("gemm", n128=36).replace("%i = 0 to 36", f"%i = 0 to {size}")
    run = checked(scheduled(text, GRID, *directives))
    assert run.direct_bytes >= 4 * 36 * size


@pytest.mark.parametrize("size", [24, 23])
def test_the_pipeline_runs_on_from_one_row_of_blocks_to_the_next(size, monkeypatch):
    order = ("interchange", {"loops": ["C.i", "C.k", "C.j"]})
    program = large("gemm", n128=size), ONE + scratchpad(1024), order
    cycles = checked(scheduled(*program)).cycles.total
    monkeypatch.setattr("neura.placement.traffic.can_number", lambda *_: False)
    assert cycles < checked(scheduled(*program)).cycles.total
