"""`neura-compiler` and `neura-sim`, as a user meets them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.cases import CORPUS
from neura.dialects.scalars import opcodes_of
from neura.tools import compiler, opt, sim

FIR = Path(__file__).parents[2] / "examples" / "fir.mlir"
PLAIN = "--schedule=none"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIR, "fir.mlir")


def call(tool, *arguments):
    try:
        return tool.main(list(map(str, arguments)))
    except SystemExit as stop:
        return stop.code


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def fir_inputs(**changes):
    x, h = np.arange(143, dtype=np.int32), np.arange(16, dtype=np.int32) - 5
    arrays = {"arg0": x, "arg1": h, "arg2": np.zeros(128, np.int32)} | changes
    np.savez("in.npz", **{name: array for name, array in arrays.items() if array is not None})
    return np.correlate(x, h)


def test_the_compiler_and_the_simulator_agree_with_numpy(capsys):
    want = fir_inputs()
    run = ["--inputs", "in.npz", "--outputs", "out.npz", "--report", "r.json"]
    assert call(compiler, "fir.mlir", "-o", "b", "--simulate", *run) == 0
    assert "Verified" in capsys.readouterr().out
    report, first = json.loads(Path("r.json").read_text()), Path("out.npz").read_bytes()
    assert (np.load("out.npz")["arg2"] == want).all()
    assert report.pop("verified") is True
    assert set(report["kernels"][0]) >= {"name", "ops", "ii", "rec_mii", "res_mii"}
    assert set(report["seconds"]) == {"compile", "map", "simulate"}
    parts = ("fabric", "host", "launch", "config", "transfer")
    assert report["total_cycles"] == sum(report[f"{part}_cycles"] for part in parts)
    os.remove("fir.mlir")
    assert call(sim, "b", *run) == 0
    assert Path("out.npz").read_bytes() == first
    assert json.loads(Path("r.json").read_text()) | {"seconds": 0} == report | {"seconds": 0}


@pytest.mark.parametrize("array", ["counter_4x4", "no_counter_4x4"])
@pytest.mark.parametrize("name", ["classic/spmv", "edge/row_sums", "ml/softmax", "edge/while_gcd"])
def test_stopping_after_any_pass_gives_the_same_bundle(name, array, capsys):
    source, spec = CORPUS / name / "kernel.mlir", f"--architecture-spec={array}"
    schedule = "--schedule=none" if name == "ml/softmax" else "--schedule=auto"
    assert call(compiler, source, spec, schedule, "-o", "direct") == 0
    capsys.readouterr()
    assert call(compiler, source, spec, schedule, "-o", "staged", "--print-pipeline") == 0
    pipeline = capsys.readouterr().out.strip()
    assert call(opt, source, spec, "-p", pipeline, "-o", "whole.mlir") == 0
    assert contents("staged") == contents("direct")
    shutil.rmtree("staged")
    for number, each in enumerate(pipeline.split(",")):
        assert call(opt, source, spec, "-p", each, "-o", f"{number}.mlir") == 0
        source = f"{number}.mlir"
    assert contents("staged") == contents("direct")
    assert (
        call(
            compiler, source, spec, schedule, "--simulate", "--inputs", CORPUS / name / "inputs.npz"
        )
        == 0
    )


def test_the_bundle_depends_on_no_folder_and_no_hash_seed():
    command = Path(sys.executable).with_name("neura-compiler")
    shutil.copy(CORPUS / "polybench" / "bicg" / "kernel.mlir", ".")
    for seed, path in enumerate(["kernel.mlir", Path("kernel.mlir").resolve()]):
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        subprocess.run([command, path, "-o", f"b{seed}"], env=environment, check=True)
    assert contents("b0") == contents("b1")


def test_a_wrong_result_exits_3(monkeypatch, capsys):
    monkeypatch.setattr("neura.dataflow.lower.opcodes_of", wrong_opcodes)
    assert call(compiler, "fir.mlir", "--simulate", "--report", "r.json") == 3
    assert "arg2[0] is" in capsys.readouterr().err
    assert json.loads(Path("r.json").read_text())["verified"] is False


def wrong_opcodes(op):
    return ("xor",) if op.name == "arith.muli" else opcodes_of(op)


DEEP = "func.func @f() {\n" + "".join(f"affine.for %i{n} = 0 to 2 {{\n" for n in range(5000))


@pytest.mark.parametrize(
    ("files", "arguments", "status", "message"),
    [
        ({}, ["none.mlir"], 1, "none.mlir: error: cannot read"),
        ({"k.mlir": "func.func @f( {"}, ["k.mlir"], 1, "k.mlir:1:15: error"),
        ({"k.mlir": "func.func @f() {\n arith.adi\n}"}, ["k.mlir"], 1, "k.mlir:2:2: error"),
        ({"k.mlir": DEEP + "}" * 5001}, ["k.mlir"], 1, "64"),
        ({"k.mlir": "module {}"}, ["k.mlir"], 1, "no function"),
        ({"a": "per_cgra_defaults:\n  rwos: 8"}, ["fir.mlir", "--architecture-spec=a"], 1, "a:2:3"),
        ({"a": "rows: 8"}, ["fir.mlir", "--architecture-spec=a"], 1, "per_cgra_defaults"),
        ({"a": "cgra_defaults: {rows: 0}"}, ["fir.mlir", "--architecture-spec=a"], 1, "a:1:23"),
        ({"a": "cgra_defaults: {rows: 1000000}"}, ["fir.mlir", "--architecture-spec=a"], 1, "64"),
        ({"in.npz": "text"}, ["fir.mlir", "--simulate", "--inputs=in.npz"], 1, "not an .npz"),
        ({"b": "a file"}, ["fir.mlir", "-o", "b"], 1, "cannot write the bundle"),
        ({}, ["fir.mlir", "--simulate", "--max-cycles=100"], 1, "limit of 100 cycles"),
        ({}, ["fir.mlir", "--max-cycles=0"], 2, "whole number"),
        ({}, ["fir.mlir", "--outputs=o.npz"], 2, "add --simulate"),
        ({}, ["fir.mlir", "--report=fir.mlir"], 2, "would replace an input"),
        ({}, ["fir.mlir", "--param=n=1"], 2, "'n'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message(files, arguments, status, message, capsys):
    for name, text in files.items():
        Path(name).write_text(text)
    assert call(compiler, *arguments) == status
    error = capsys.readouterr().err
    assert message in error and error.count("error:") == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arg1": np.zeros(15, np.int32)}, "arg1 has shape (15,)"),
        ({"arg1": np.zeros((16, 1), np.int32)}, "arg1 has shape (16, 1)"),
        ({"arg1": np.zeros(16, np.int64)}, "arg1 has dtype int64"),
        ({"arg1": np.zeros(16, np.float32)}, "arg1 has dtype float32"),
        ({"arg1": np.array([None])}, "not an .npz file of numbers"),
        ({"arg1": None}, "arg1 is missing"),
        ({"arg3": np.zeros(1)}, "no argument arg3"),
    ],
)
def test_wrong_inputs_are_named(changes, message, capsys):
    fir_inputs(**changes)
    assert call(compiler, "fir.mlir", "--simulate", "--inputs", "in.npz", "--outputs", "o.npz") == 1
    assert message in capsys.readouterr().err and not Path("o.npz").exists()


def test_inputs_in_another_byte_order_or_layout_give_the_same():
    want = fir_inputs(arg0=np.arange(143, dtype=">i4"))
    assert call(compiler, "fir.mlir", "--simulate", "--inputs=in.npz", "--outputs=o.npz") == 0
    assert (np.load("o.npz")["arg2"] == want).all()


def test_a_failed_compile_leaves_the_earlier_bundle():
    assert call(compiler, "fir.mlir", "-o", "b") == 0
    before = contents("b")
    Path("fir.mlir").write_text("func.func @f(")
    assert call(compiler, "fir.mlir", "-o", "b") == 1
    assert contents("b") == before


def test_only_our_own_files_are_replaced(capsys):
    assert call(compiler, CORPUS / "classic" / "dtw" / "kernel.mlir", "-o", "b", PLAIN) == 0
    Path("b/notes.txt").write_text("mine")
    Path("b/kernel_9.yaml").write_text("mine")
    assert call(compiler, "fir.mlir", "-o", "b", PLAIN) == 0
    assert not Path("b/kernel_2.yaml").exists()
    assert [contents("b")[name] for name in ("notes.txt", "kernel_9.yaml")] == [b"mine"] * 2
    Path("host.yaml").write_text("mine")
    assert call(compiler, "fir.mlir", "-o", ".") == 1
    assert "not part of an earlier bundle" in capsys.readouterr().err
    assert Path("host.yaml").read_text() == "mine"


def test_seeded_inputs_are_sized_from_the_accesses():
    source = CORPUS / "classic" / "fir" / "kernel.mlir"
    assert call(compiler, source, PLAIN, "--simulate", "--outputs", "o.npz") == 0
    assert [array.shape for array in np.load("o.npz").values()] == [(287,), (32,), (256,)]


def test_an_index_range_that_cannot_be_known_says_what_to_pass(capsys):
    Path("k.mlir").write_text("""func.func @f(%at: memref<4xindex>, %a: memref<4xi32>, %x: i32) {
      affine.for %i = 0 to 4 {
        %k = affine.load %at[%i] : memref<4xindex>
        affine.store %x, %a[%k - 1000] : memref<4xi32>
      }
      return }""")
    assert call(compiler, "k.mlir", "--simulate") == 1
    assert "pass --inputs with an .npz file of arg0: memref<4xindex>" in capsys.readouterr().err


def test_a_folder_that_is_no_bundle(capsys):
    assert call(sim, ".") == 1
    assert "not a bundle" in capsys.readouterr().err
