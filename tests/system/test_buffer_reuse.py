"""Buffers in the host's memory take the place of dead ones."""

import re

import numpy as np
import pytest

from neura.errors import NeuraError
from neura.hardware.firmware.target import firmware_files
from neura.passes.reuse_buffers import ReuseBuffers
from neura.sim.machine import Machine
from tests.support import compile_text
from tests.system.programs import (
    ONE,
    QUAD,
    buffers,
    checked,
    doubling,
    function,
    scratchpad,
    tapering,
)

SIZE = 1024
BYTES = 4 * SIZE
SPECS = {
    "lone": ONE,
    "buses": ONE + scratchpad(2048) + "buses: {}\n",
    "quad": QUAD,
}


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_a_long_chain_needs_few_buffers_and_no_more_cycles(spec, monkeypatch):
    compiled = compile_text(tapering("bcdefghj", SIZE), spec)
    cycles = checked(compiled).cycles
    header = firmware_files(compiled.bundle)["neura_program.h"].decode()
    assert int(re.search(r"NEURA_ARENA_BYTES (\d+)", header)[1]) < 4 * BYTES
    with monkeypatch.context() as patch:
        patch.setattr(ReuseBuffers, "run", lambda *_: None)
        wasteful = compile_text(tapering("bcdefghj", SIZE), spec)
    assert checked(wasteful).cycles == cycles
    for module in ("memory", "footprint"):
        monkeypatch.setattr(f"neura.sim.{module}.MAX_BYTES", 6 * BYTES)
    inputs = [np.ones(type.shape, np.int32) for type in compiled.bundle.host.variables[:2]]
    assert set(Machine(compiled.bundle).run(inputs).outputs["arg1"].flat) == {1 << 9}
    with pytest.raises(NeuraError, match="past the limit"):
        Machine(wasteful.bundle).run(inputs)


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_a_buffer_is_not_reused_while_an_array_reads_it(spec):
    """The host gets to `u` while `t` is being read. Like any new buffer, `u` has zeros."""
    text = function(
        buffers("abc", SIZE),
        *(f"%{name} = memref.alloc() : memref<{SIZE}xi32>" for name in "tu"),
        doubling("a", "t", SIZE),
        doubling("t", "b", SIZE, f"{SIZE - 1} - %i"),
        f"%x = arith.constant 7 : i32\naffine.store %x, %u[0] : memref<{SIZE}xi32>",
        doubling("u", "c", SIZE),
    )
    compiled = compile_text(text, spec)
    assert any(statement.op == "free" for statement in compiled.bundle.host.body)
    checked(compiled)
