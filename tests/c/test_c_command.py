"""C through the commands and the API."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import neura
from neura.frontend.c.clang import packaged_clang
from neura.frontend.raising import instructions
from neura.tools import compiler, opt, tune

FILL = (
    b'#include "size.h"\nvoid fill(int a[N]) { for (int i = 0; i < N; i++) a[i] = K; } // \xe9\r\n'
)


@pytest.fixture
def fill(tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers" / "size.h").write_text("#define N 5\n")
    (tmp_path / "fill.c").write_bytes(FILL)
    return str(tmp_path / "fill.c"), str(tmp_path / "headers")


def test_macros_and_headers_in_the_commands(fill, capsys):
    path, folder = fill
    assert compiler.main([path, "-DK=7", "-I", folder, "--simulate"]) == 0
    assert opt.main([path, "-D", "K=7", f"-I{folder}"]) == 0
    assert "memref<5xi32>" in capsys.readouterr().out


def test_tuning_notices_another_header(fill, tmp_path, capsys):
    path, folder = fill
    command = [path, "-DK=7", "-I", folder, "--samples=1", "--jobs=1", "-o", str(tmp_path / "t")]
    as_written = []
    for size in (5, 105):
        Path(folder, "size.h").write_text(f"#define N {size}\n")
        assert tune.main(command) == 0
        as_written.append(int(capsys.readouterr().out.splitlines()[1].split()[1]))
    assert as_written[1] == as_written[0] + 100


def test_the_globals_that_a_program_writes_are_compared():
    text = "int t[2] = {3, 4}, g[8]; void f(void) { for (int i = 0; i < 8; i++) g[i] = i + t[1]; }"
    compiled = neura.compile("k.c", text=text, schedule="none")
    assert not compiled.check().differences
    files = {name: data.replace(b"ADD", b"SUB") for name, data in compiled.files.items()}
    assert "the global" in replace(compiled, files=files).check().differences[0]


def test_macros_and_headers_in_python(fill):
    values = np.zeros(5, np.int32)
    neura.compile(fill[0], defines={"K": 7}, include=Path(fill[1]))(values)
    assert values.tolist() == [7] * 5


@pytest.mark.parametrize(
    ("name", "text", "status", "message"),
    [
        ("k.py", "import torch", 1, "neura.compile(module"),
        ("k.c", "void f(int *a) { *a = 1; }\nint g(void) { return rand(); }", 0, "not 'g'"),
        ("k.bc", "void f() {}", 1, "not valid LLVM IR"),
    ],
)
def test_what_the_user_is_told(name, text, status, message, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    assert compiler.main([str(tmp_path / name), "--simulate"]) == status
    assert message in capsys.readouterr().err


def test_a_fault_in_the_raising_is_found_by_the_native_run(fill, monkeypatch, capsys):
    Path(fill[0]).write_text("void f(int a[8]) { for (int i = 0; i < 8; i++) a[i] ^= 5; }")
    assert compiler.main([fill[0], "--simulate"]) == 0
    monkeypatch.setitem(instructions._INTEGER, "xor", "or")
    assert compiler.main([fill[0], "--simulate"]) == 3
    assert "natively" in "".join(capsys.readouterr())


def test_files_are_linked_whatever_their_language(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("f.c").write_text("static int k = 1; int g(int); void f(int a[2]) { *a = g(k); }")
    Path("g.cpp").write_text(
        'static int k = 2; extern "C" { int h(); int g(int x) { return x + k + h(); } }'
    )
    Path("h.ll").write_text("define i32 @h() {\n ret i32 40\n}")
    assert compiler.main(["g.cpp", "--simulate", "f.c", "h.ll", "--outputs", "out.npz"]) == 0
    assert np.load("out.npz")["arg0"].tolist()[0] == 43
    assert opt.main(["f.c", "g.cpp", "h.ll", "-o", "g.cpp"]) != 0
    assert opt.main(["f.c", "f.c"]) == 1
    assert "'f' is defined in an earlier file" in capsys.readouterr().err


def test_a_users_own_clang_is_run(fill, tmp_path, capsys):
    own = tmp_path / "my clang"
    own.write_text(f'#!/bin/sh\nexec "{packaged_clang(False)[0]}" clang -DK=77 "$@"\n')
    own.chmod(0o755)
    assert opt.main([fill[0], "-I", fill[1], "--clang", str(own)]) == 0
    assert "constant 77" in capsys.readouterr().out
    assert opt.main([fill[0], "--clang", str(tmp_path / "none")]) == 1
    assert "cannot run Clang" in capsys.readouterr().err


def test_mlir_never_starts_clang():
    script = """import sys, neura
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and sys.exit("a process was started"))
assert not neura.compile("examples/fir.mlir", schedule="none").check().differences
assert "neura.frontend.c.clang" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)


def test_the_firmware_says_which_member_each_buffer_is(tmp_path):
    source = tmp_path / "k.c"
    source.write_text("struct s { int n, *w; }; void f(struct s *p) { p->w[p->n] = 1; }")
    target = [
        "--architecture-spec",
        "silicon_4x4",
        "--target",
        "firmware",
        "-o",
        str(tmp_path / "out"),
    ]
    assert compiler.main([str(source), *target]) == 0
    assert (
        "arg1: memref<?xi32>, which is arg0.w in C"
        in (tmp_path / "out/neura_program.h").read_text()
    )
