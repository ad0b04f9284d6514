"""C through the commands and the API."""

import numpy as np
import pytest

import neura
from neura.tools import compiler, opt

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


def test_macros_and_headers_in_python(fill):
    values = np.zeros(5, np.int32)
    neura.compile(fill[0], defines={"K": 7}, include=[fill[1]])(values)
    assert values.tolist() == [7] * 5


@pytest.mark.parametrize(
    ("name", "text", "status", "message"),
    [
        ("k.c", "int g[4]; void f(void) { g[0] = 1; }", 0, "globals are not compared"),
        ("k.c", "void f(int *a) { *a = 1; }\nvoid g(void) { x: goto x; }", 0, "not 'g'"),
        ("k.cpp", "void f() {}", 1, "C++ is not supported"),
    ],
)
def test_what_the_user_is_told(name, text, status, message, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    assert compiler.main([str(tmp_path / name), "--simulate"]) == status
    assert message in capsys.readouterr().err
