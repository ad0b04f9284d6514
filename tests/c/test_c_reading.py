"""Refusals and their places, the preprocessor, and the choice of the entry."""

import pytest

from neura.dialects.location import location_of
from neura.errors import NeuraError
from neura.frontend.c.preprocess import decode
from neura.frontend.c.reader import read_c
from tests.c.running import run


def refusal(text, name="k.c", **options):
    with pytest.raises(NeuraError) as caught:
        read_c(text, name, **options)
    assert caught.value.diagnostic.fix
    return caught.value.diagnostic


def functions(text, **options):
    return [op.sym_name.data for op in read_c(text, "k.c", **options).ops]


# The message points at what follows the @.
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("void f(void) { @goto end; end:; }", "goto"),
        ("struct s { int x; }; int f(void) { struct @s v; return v.x; }", "struct"),
        ("typedef union { int x; } u; void f(@u *p) {}", "union"),
        ("void f(void) { int *p = @malloc(4); }", "'malloc'"),
        ('#define SAY(x) printf("%d", x)\nvoid f(int x) {  @SAY(x); }', "'printf'"),
        ("#define TWICE(x) (x + x)\nint f(void) { return TWICE(1) + TWICE(@y); }", "'y' is not"),
        ("int f(int n) { return n ? @f(n - 1) : 0; }", "recursion"),
        ("void f(int (@*g)(int)) {}", "function pointers"),
        ("void f(@long double x) {}", "long double"),
        ("double f(void) { return @1.0L; }", "long double"),
        ("void f(float *@*a) {}", "array of pointers"),
        ("int g(int); int f(void) { return @g(1); }", "'g' is neither"),
        ("extern int @a[4]; int f(void) { return a[0]; }", "not defined"),
        ("int f(float *a) { return *@(int *)a; }", "another type"),
        ("int f(int *a, int *b, int n) { int *p = n ? a : b; return @p[0]; }", "more than one"),
        (
            "void f(int *a, int *b) { for (int t = 0; t < 4; t++) {"
            " @a[1] = 0; int *p = a; a = b; b = p; } }",
            "more than one",
        ),
        ("int f(int *a, int n) { int *p = 0; if (n) p = a; return @p[0]; }", "NULL"),
        ("int f(int *a) { int *p = 0; while (*a) p = a++; return @p[0]; }", "NULL"),
        (
            "int *g(int *a) { for (; *a; a++) if (*a > 5) return a; return 0; }"
            " int f(int *a) { int *p = g(a); return @p[0]; }",
            "NULL",
        ),
        (
            "int f(int *a, int *b) { int *p; while (*a) p = *a++ > 1 ? a : b; return @p[0]; }",
            "more than one",
        ),
        ("int f(void) { int *p; return @p[1]; }", "before it is set"),
        ("void f(void) { int a[2] = {1, 2, @3}; }", "outside the array"),
        ("void f(int n) { switch (n) { case 0: if (n) { @case 1:; } } }", "case label"),
        ("void f(void) { @break; }", "outside any loop"),
        ("float f(float x) { return @x % 2; }", "needs integers"),
        ('void f(void) { @asm volatile("nop"); }', "assembly"),
        ("typedef int v __attribute__((@vector_size(16)));", "vector_size"),
        ("void f(void) { int x = 1 @}", "syntax error"),
        ("void f(void) { int x = @; }", "syntax error"),
        ("void f(void) {\n\t@real x; }", "'real'"),
        ("void f(void) @{", "never closed"),
        ("void f(void) {} @/* ", "comment"),
        ('#@include "missing.h"', "missing.h"),
        ("#@error no size", "no size"),
        ("#@define", "malformed"),
        ("#if @1 +\n#endif", "evaluate"),
        ("#if @1 % 0\n#endif", "evaluate"),
        ("@#if 1\n", "unterminated"),
        ("#define M(a, b) a\nint x = \\\n @M(1);", "requires 2"),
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
        ("int f(int x) { return " + "!" * 5000 + "x; }", "nests"),
        ("void f(int *a) { " + "if (*a++) " * 100 + "*a = 1; }", "nest"),
        (
            "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "M40",
            "macros expand",
        ),
        ("#define M(x) x\n" + "M(" * 200 + ")" * 200, "macros nest"),
        ("void f(void) { int a[1 << 30][4]; }", "limits"),
        ("int x;", "no function"),
        ("void f(void) {}".encode("utf-16").decode("latin-1"), "UTF-8"),
    ],
    ids=range(8),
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
    module = read_c(text, "k.c", ["N=100", "LONG"], [str(tmp_path)])
    places = {op.name: str(location_of(op)) for op in module.walk()}
    assert places["arith.muli"] == f"{header}:2:34"
    assert places["affine.load"] == "k.c:3:34"


def test_files_as_editors_save_them():
    data = b"\xef\xbb\xbf// caf\xe9 \x85\r\n#define N \\\r\n\t7\r\n\x0c\r\nint\tf() {\r\n"
    data += b'#pragma unroll\r\n#pragma\r\n_Pragma("x") return N; }'
    assert run(decode(data), {})["result0"] == 7


def test_a_number_is_one_token():
    assert (
        run("#define f 9\n#define L 9\ndouble g(void) { return 1.f + 2ULL; }", {})["result0"] == 3
    )


@pytest.mark.parametrize(
    ("literal", "codes"),
    [
        (r'"\x80" "d"', b"\x80d"),
        (r'"\1" "" "2" "\x3" "4"', b"\x012\x034"),
        (r'''"\"'\\" "\1" "2 \" \""''', b'"\'\\\x012 " "'),
    ],
)
def test_adjacent_strings_are_joined_after_their_escapes(literal, codes):
    start = f"long f(void) {{ unsigned char s[] = {literal}; long x = 0;"
    text = start + " for (int i = 0; i < sizeof s; i++) x = x * 31 + s[i]; return x; }"
    assert run(text, {})["result0"] == sum(c * 31**n for n, c in enumerate(codes[::-1], 1))


@pytest.mark.parametrize(
    "condition",
    [
        "-7 % 2 == -1 && 7 % -2 == 1 && -7 % -2 == -1",
        "-7 / 2 == -3 && 7 / -2 == -3 && -7 / -2 == 3",
        "9007199254740993 / 1 == 9007199254740993",
        "-1 / 2u == 0x7fffffffffffffff && -7 % 2u == 1",
        "1 || 1 / 0 || 1 % 0",
    ],
)
def test_if_divides_as_c_does(condition):
    assert functions(f"#if {condition}\nvoid f(void) {{}}\n#endif") == ["f"]


KERNEL = "static void kernel(int *a) { *a = 1; }\n"
MAIN = 'int main(void) { int a[1]; kernel(a); printf("%d", *a); }\n'


def test_main_is_the_entry_if_it_can_be():
    assert functions(KERNEL + "int main(void) { int a[1]; kernel(a); return *a; }") == ["main"]


@pytest.mark.parametrize("main", [MAIN, "int main(void) { DIR d; kernel(0); }"])
def test_the_kernel_beside_an_unsupported_main_is_chosen(main):
    heard = []
    assert functions(KERNEL + main, warn=heard.append) == ["kernel"]
    assert "not 'main'" in heard[0].cause
    assert refusal(KERNEL + main, entry="main").where.line == 2


def test_several_kernels_beside_such_a_main_need_an_entry():
    text = (
        KERNEL + "void init(int *a) { *a = 0; }\n" + MAIN.replace("kernel(a)", "init(a), kernel(a)")
    )
    assert "kernel, init with --entry" in refusal(text).fix
    assert functions(text, entry="init") == ["init"]
    assert "choose from kernel, init, main" in refusal(text, entry="other").fix


def test_the_kernel_is_blamed_before_main():
    assert "goto" in refusal("void kernel(int *a) { x: goto x; }\n" + MAIN).cause
