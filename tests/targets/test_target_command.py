"""`neura-compiler --target` for the machines that others built."""

import json
from pathlib import Path

import numpy as np
import pytest

from neura.targets.export import TARGETS
from neura.targets.zeonica import interpreter
from neura.targets.zeonica.encoding import from_yaml, memory_from_json
from neura.tools import compiler, on_target
from tests.targets.running import both_targets, elementwise

SUM = elementwise("%r = arith.addi %a, %b : i32")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.mlir").write_text(SUM)
    a = np.arange(5, dtype=np.int32)
    np.savez("in.npz", arg0=a, arg1=10 * a, arg2=0 * a, arg3=np.int64(5))


def written(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@both_targets
def test_a_run_is_reported_and_its_outputs_written(target, capsys):
    options = ["--inputs=in.npz", "--outputs=out.npz", "--report=r.json"]
    assert compiler.main(["k.mlir", "--target", target, "--simulate", *options]) == 0
    report = json.loads(Path("r.json").read_text())
    assert report["verified"] and report["launches"] == 1 and report["target"] == target
    assert set(report["kernels"][0]) == {"name", "ops", "ii", "rec_mii", "res_mii"}
    assert np.load("out.npz")["arg2"].tolist() == [0, 11, 22, 33, 44]
    assert "Verified" in capsys.readouterr().out


@both_targets
def test_only_the_images_depend_on_the_inputs(target):
    assert compiler.main(["k.mlir", "--target", target, "-o", "seeded"]) == 0
    assert compiler.main(["k.mlir", "--target", target, "-o", "given", "--inputs=in.npz"]) == 0
    seeded, given = written("seeded"), written("given")
    changed = {name.partition(".")[0] for name in seeded if seeded[name] != given[name]}
    assert changed == {"kernel_0_memory", "kernel_0_layout"}


def test_zeonicas_files_run_by_themselves():
    assert compiler.main(["k.mlir", "--target=zeonica", "-o", "z", "--inputs=in.npz"]) == 0
    program, image = (Path(f"z/kernel_0{end}").read_text() for end in (".yaml", "_memory.json"))
    layout = json.loads(Path("z/kernel_0_layout.json").read_text())
    memory = interpreter.run(from_yaml(program, ""), memory_from_json(image, "")).memory
    [tile], places = layout["storing_tiles"], {x["name"]: x["address"] for x in layout["buffers"]}
    assert memory.tiles[tuple(tile)][places["arg2"] :][:5] == [0, 11, 22, 33, 44]


@both_targets
def test_the_simulation_runs_the_files(target, monkeypatch, capsys):
    files = TARGETS[target].files
    # The same program with a subtraction differs in nothing but its instructions.
    Path("other.mlir").write_text(SUM.replace("addi", "subi"))
    assert compiler.main(["other.mlir", "--target", target, "-o", "other"]) == 0
    monkeypatch.setattr(TARGETS[target], "files", lambda *given: files(*given) | written("other"))
    assert compiler.main(["k.mlir", "--target", target, "--simulate", "--inputs=in.npz"]) == 3
    assert "differs" in capsys.readouterr().err


def test_one_target_replaces_another_and_keeps_the_users_files():
    assert compiler.main(["k.mlir", "--target=openedge", "-o", "out"]) == 0
    Path("out/main.c").write_text("mine")
    assert compiler.main(["k.mlir", "--target=zeonica", "-o", "out"]) == 0
    listed = json.loads(Path("out/target.json").read_text())["files"]
    assert set(written("out")) == {*listed, "target.json", "main.c"}


def test_a_program_that_needs_a_host_gets_a_remark_on_zeonica(capsys):
    assert compiler.main(["k.mlir", "--target=zeonica", "-o", "z"]) == 0
    assert "needs a host" not in capsys.readouterr().err
    loop = "for (int i = 0; i < 8; i++) s += a[i];"
    Path("k.c").write_text(f"int f(int a[8]) {{ int s = 0; {loop} return s * s; }}")
    assert compiler.main(["k.c", "--target=zeonica", "-o", "z"]) == 0
    assert "needs a host" in capsys.readouterr().err


@both_targets
def test_the_cycle_limit_stops_a_kernel(target, capsys):
    np.savez("in.npz", **dict.fromkeys(["arg0", "arg1", "arg2"], np.zeros(900, np.int32)), arg3=900)
    options = ["--simulate", "--inputs=in.npz", "--max-cycles=500"]
    assert compiler.main(["k.mlir", "--target", target, *options]) == 1
    assert "--max-cycles" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--architecture-spec=counter_4x4", "--exact", "--html=p.html"])
def test_options_for_our_own_arrays_are_refused(option, capsys):
    assert compiler.main(["k.mlir", "--target=openedge", "-o", "out", option]) == 2
    assert option.partition("=")[0] in capsys.readouterr().err and not Path("out").exists()


def test_listing_loops_needs_no_folder(capsys):
    assert compiler.main(["k.mlir", "--target=openedge", "--list-loops"]) == 0
    assert "rs.i" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("between", "cause"),
    [
        ("if (a[0] == 12345)", "these inputs lead to no launch"),
        ("for (int i = 0; i < 500; i++) a[i & 7] ^= i;", "is given only 400 cycles"),
    ],
)
def test_a_missing_image_gets_a_warning(between, cause, capsys, monkeypatch):
    monkeypatch.setattr(on_target, "_CYCLES_FOR_SEEDED_IMAGES", 400)
    loop = "for (int i = 0; i < 8; i++) a[i] *= 2;"
    Path("k.c").write_text(f"void f(int a[8]) {{ {loop} {between} {loop} }}")
    assert compiler.main(["k.c", "--target=zeonica", "-o", "z"]) == 0
    [warning] = (x for x in capsys.readouterr().err.splitlines() if "no memory image" in x)
    assert cause in warning and "kernel_0" not in warning


def test_bad_inputs_write_nothing(capsys):
    np.savez("in.npz", arg0=np.zeros(1))
    assert compiler.main(["k.mlir", "--target=zeonica", "-o", "out", "--inputs=in.npz"]) == 1
    assert "in.npz" in capsys.readouterr().err and not Path("out").exists()


def test_asking_for_the_autoscheduler_gets_a_warning(capsys):
    assert compiler.main(["k.mlir", "--target=zeonica", "-o", "out", "--schedule=auto"]) == 0
    assert "stay as written" in capsys.readouterr().err
