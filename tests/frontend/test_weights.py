"""A network's weights stay in a file beside its IR."""

from pathlib import Path

import numpy as np
import pytest

import neura
from neura.tools import opt

NETWORK = """
memref.global "private" constant @w : memref<2x100xf32> = dense_resource<w> {weights}
func.func @main() -> memref<2x100xf32> {
  %w = memref.get_global @w : memref<2x100xf32>
  return %w : memref<2x100xf32>
}
{-# external_resources: { neura: { weights: "given.npz" } } #-}
"""
VALUES = np.arange(200, dtype=np.float32).reshape(2, 100)


@pytest.fixture(autouse=True)
def network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.mlir").write_text(NETWORK)
    np.savez("given.npz", w=VALUES)


@pytest.mark.parametrize("style", [[], ["--mlir-print-op-generic"], ["--mlir-print-debuginfo"]])
def test_printed_ir_reads_back_from_another_folder(style):
    assert opt.main(["net.mlir", "--canonicalize", *style, "-o", "out/é.mlir"]) == 0
    Path("out").rename("moved")
    assert "dense<" not in Path("moved/é.mlir").read_text()
    np.testing.assert_array_equal(np.load("moved/é.mlir.npz")["w"], VALUES, strict=True)
    np.testing.assert_array_equal(neura.compile("moved/é.mlir")(), VALUES)


def test_the_bundle_holds_them_as_bytes():
    assert VALUES.tobytes() in neura.compile("net.mlir").files.values()


def test_standard_output_leaves_them_out_and_says_so(capsys):
    assert opt.main(["net.mlir"]) == 0
    printed = capsys.readouterr()
    assert "dense<" not in printed.out and "warning: the weights are left out" in printed.err
    with pytest.raises(neura.NeuraError, match="neura-opt -o"):
        neura.compile("piped.mlir", text=printed.out)


DAMAGE = {
    "weights is missing": lambda: Path("given.npz").unlink(),
    "not a NumPy archive": lambda: Path("given.npz").write_text("text"),
    "has 400 bytes, not 800": lambda: np.savez("given.npz", w=VALUES[0]),
    "resource 'w' is not in the file": lambda: np.savez("given.npz", other=VALUES),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_file_is_refused(message):
    DAMAGE[message]()
    with pytest.raises(neura.NeuraError, match=message):
        neura.compile("net.mlir")
