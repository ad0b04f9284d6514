"""C through the commands and the API."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import neura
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
        ("k.c", "void f(int *a) { *a = 1; }\nvoid g(void) { x: goto x; }", 0, "not 'g'"),
        ("k.cpp", "void f() {}", 1, "C++ is not supported"),
    ],
)
def test_what_the_user_is_told(name, text, status, message, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    assert compiler.main([str(tmp_path / name), "--simulate"]) == status
    assert message in capsys.readouterr().err
