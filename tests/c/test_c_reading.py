"""Refusals and their places, and the choice of the entry."""

import numpy as np
import pytest

from neura.dialects.location import location_of
from neura.errors import NeuraError
from neura.frontend.languages import decode_c
from tests.c.running import read, run


def refusal(text, name="k.c", **options):
    with pytest.raises(NeuraError) as caught:
        read(text, name, **options)
    assert caught.value.diagnostic.fix
    return caught.value.diagnostic


def functions(text, **options):
    return [op.sym_name.data for op in read(text, **options).ops]


# The message points at what follows the @.
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("int f(int n) { return n ? @f(n - 1) : 0; }", "recursion"),
        ("void f(int (*@g)(int)) {}", "function pointer"),
        ("struct s { int (*g)(void); }; int f(struct s *p) { return @p->g(); }", "'p_g'"),
        ("void f(long double @x) {}", "long double"),
        ("double f(double x) { return @x * 1.5L; }", "long double"),
        ("long f(long x) { return ((__int128)x << 64) @/ 3; }", "__int128"),
        ("int g(int); int f(void) { return @g(1); }", "'g' is neither"),
        ("extern int a[4]; int f(void) { return @a[0]; }", "not defined"),
        ('#define ASK(x) scanf("%d", &x)\nint f(int x) {  @ASK(x); return x; }', "'scanf'"),
        ('int f(void) { return @printf("x"); }', "result of 'printf'"),
        ("#define TWICE(x) (x + x)\nint f(void) { return TWICE(1) + TWICE(@y); }", "undeclared"),
        ("@int *f(int *a) { return a; }", "return a pointer"),
        ("void f(int **a, int *b) { a[0] @= b; }", "not to a row"),
        (
            "int f(int n, ...) { __builtin_va_list v; @__builtin_va_start(v, n);\n"
            "return __builtin_va_arg(v, int); }",
            "variadic",
        ),
        ("long f(int *a, int *end) { return end @- a; }", "two arrays"),
        ("void f(int *a, int *end) { @while (a != end) *a++ = 0; }", "two arrays"),
        ("int g(); int f(void) { return @g(); } int g(x) { return x; }", "too few"),
        ("void f(void) { @break; }", "not in loop"),
        ('void f(void) { @asm volatile("nop"); }', "assembly"),
        ("int f(_Atomic int *a) { return (*a)@++; }", "atomic"),
        ("void f(void) {\n\t@real x; }", "'real'"),
        ("void f(void) {} @/* ", "comment"),
        ('#include @"missing.h"', "missing.h"),
        ("#@error no size", "no size"),
    ],
)
def test_refusal_names_the_cause_and_the_place(text, words):
    found, lines = refusal(text.replace("@", "")), text.partition("@")[0].split("\n")
    assert words in found.cause
    assert str(found.where) == f"k.c:{len(lines)}:{len(lines[-1]) + 1}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("int f(void) { return " + "(" * 5000 + "1" + ")" * 5000 + "; }", "nest"),
        ("int f(int x) { return " + "!" * 500_000 + "x; }", "nests"),
        ("void f(int *a) { " + "while (*a++) " * 100 + "*a = 1; }", "nest"),
        (
            f"#define M0 {'x' * 999}\n"
            + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
            + "M40",
            "macros expand",
        ),
        ("void f(void) { int a[1 << 30][4]; }", "limits"),
        ("int x;", "no function"),
        ("void f(void) {}".encode("utf-16").decode("latin-1"), "UTF-8"),
    ],
    ids=range(7),
)
def test_runaway_input_is_refused(text, words):
    assert words in refusal(text).cause


def test_a_header_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "loop.h").write_text('#include "loop.h"\n')
    assert "too deeply" in refusal('#include "loop.h"', str(tmp_path / "k.c")).cause


def test_ops_point_into_headers_and_past_macros(tmp_path):
    header = tmp_path / "twice.h"
    header.write_text("#pragma once\nstatic int twice(int x) { return x * 2; }\n")
    text = "#include <twice.h>\n#include <twice.h>\nint f(int *a) { return N + twice(a[LONG]); }"
    module = read(text, defines=("N=100", "LONG"), folders=(str(tmp_path),))
    places = {op.name: str(location_of(op)) for op in module.walk()}
    assert places["arith.muli"] == f"{header}:2:36"
    assert places["affine.load"] == "k.c:3:34"


def test_files_as_editors_save_them():
    data = b"\xef\xbb\xbf// caf\xe9 \x85\r\n#define N \\\r\n\t7\r\n\x0c\r\nint\tf() {\r\n"
    data += b'#pragma unroll\r\n#pragma\r\n_Pragma("x") return N; }'
    assert run(decode_c(data), {})["result0"] == 7


def test_a_programs_own_function_comes_before_the_librarys():
    text = "float expf(float x) { return 1 + x; } float f(float x) { return expf(x); }"
    assert functions(text) == ["f"]
    assert run(text, {"arg0": np.float32(2)})["result0"] == 3


@pytest.mark.parametrize("hint", ["GCC unroll 4", "clang loop unroll_count(N)", "omp parallel for"])
def test_a_hint_may_stand_anywhere(hint):
    assert functions(f"#include <omp.h>\nvoid f(int *a) {{\n#pragma {hint}\nL: *a = 1; }}") == ["f"]


def test_an_array_of_empty_rows_has_no_elements():
    with pytest.raises(NeuraError, match="out of bounds"):
        run("int f(int i) { int n = 0, a[2][n]; return a[1][i]; }", {"arg0": np.int32(0)})


def test_an_assertion_that_cannot_be_compiled_is_left_out_with_a_warning():
    heard, start = [], "#include <assert.h>\nint f(int x) { assert(++x); "
    assert run(start + "return x; }", {"arg0": np.int32(-1)}, warn=heard.append)["result0"] == 0
    assert not heard
    assert functions(start + "assert(valid(x)); return x; }", warn=heard.append) == ["f"]
    assert "-DNDEBUG" in heard[0].cause and "'valid'" in heard[0].cause
    assert "'valid'" in refusal(start + "return valid(x); }").cause


def test_printing_is_dropped_with_a_remark():
    heard = []
    text = 'int f(int x) {\n  if (x) puts("odd");\n  return x; }'
    assert run(text, {"arg0": np.int32(3)}, warn=heard.append)["result0"] == 3
    assert [(x.severity, str(x.where)) for x in heard] == [("remark", "k.c:2:10")]


@pytest.mark.parametrize(
    ("statement", "words"),
    [("exit(0);", "calls exit"), ("abort();", "aborts"), ("*(x > 1 ? 0 : &x) = 1;", "NULL")],
)
def test_a_program_that_stops_is_a_fault_at_its_place(statement, words):
    text = f"#include <stdlib.h>\nint f(int x) {{ if (x)\n{statement} return x; }}"
    assert run(text, {"arg0": np.int32(0)})["result0"] == 0
    with pytest.raises(NeuraError, match=f"k.c:3:.*{words}"):
        run(text, {"arg0": np.int32(2)})


def test_allocations_without_a_bound_get_a_stated_room():
    text = """#include <stdlib.h>
    int f(int n) {
      void **p = 0, **q;
      for (int i = 1; i * i < n * n; i++) *(q = malloc(1024)) = p, p = q;
      return !*p;
    }"""
    heard = []
    assert run(text, {"arg0": np.int32(1025)}, warn=heard.append)["result0"] == 0
    assert "gets 1,048,576 bytes" in heard[0].cause
    with pytest.raises(NeuraError, match="allocates more than 1,048,576 bytes"):
        run(text, {"arg0": np.int32(1026)})


def test_overloads_are_chosen_by_their_symbols():
    text = "int f(int x) { return 1; } int f(float x) { return 2; }"
    assert "choose from _Z1fi, _Z1ff" in refusal(text, "k.cpp", entry="f").fix
    assert functions(text, name="k.cpp") == ["_Z1fi", "_Z1ff"]


IR = "define i32 @f(i32 %x) {\n  ; halved\n  %y = BODY\n  ret i32 %y\n}\ndeclare i32 @g()"


@pytest.mark.parametrize(
    ("text", "where", "words"),
    [
        (IR.replace("BODY", "call i32 @g()"), "k.ll:3:3", "'g' is neither"),
        (IR.replace("BODY", "halve i32 %x"), "k.ll:3:8", "expected instruction"),
        (IR.replace("BODY", "add i32 %y, 1"), "k.ll", "not valid LLVM IR"),
        ('target datalayout = "E"', "k.ll", "big-endian"),
        ('target datalayout = "e-p:32:32"', "k.ll", "64 bits"),
    ],
)
def test_llvm_ir_is_refused_at_its_own_lines(text, where, words):
    found = refusal(text, "k.ll")
    assert str(found.where) == where and words in found.cause


KERNEL = "static void kernel(int *a) { *a = 1; }\n"
MAIN = 'int main(void) { int a[1]; kernel(a); printf("%d", *a); }\n'


def test_main_is_the_entry_if_it_can_be():
    assert functions(KERNEL + "int main(void) { int a[1]; kernel(a); return *a; }") == ["main"]


@pytest.mark.parametrize("main", [MAIN, "int main(int argc, char **argv) { int a; kernel(&a); }"])
def test_the_kernel_beside_a_test_driver_is_chosen(main):
    heard = []
    assert functions(KERNEL + main, warn=heard.append) == ["kernel"]
    assert "not 'main'" in heard[0].cause
    assert functions(KERNEL + main, entry="main") == ["main"]


def test_several_kernels_beside_such_a_main_need_an_entry():
    text = (
        KERNEL + "void init(int *a) { *a = 0; }\n" + MAIN.replace("kernel(a)", "init(a), kernel(a)")
    )
    assert "kernel, init with --entry" in refusal(text).fix
    assert functions(text, entry="init") == ["init"]
    assert "choose from kernel, init, main" in refusal(text, entry="other").fix


def test_the_kernel_is_blamed_before_main():
    assert "'rand'" in refusal("void kernel(int *a) { *a = rand(); }\n" + MAIN).cause
