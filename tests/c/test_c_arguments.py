"""The entry's parameters and result, as the caller sees them."""

import numpy as np
import pytest

import neura
from tests.c.running import checked, read

POINT = np.dtype([("x", "f4"), ("n", "i4")])
POINT_C = "typedef struct { float x; int n; } point;"


def ints(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("void f(float a[8][16], char b[2 * 3], int *c) {}", "8x16xf32 6xi8 ?xi32"),
        (
            "void f(float a[][16], float (*b)[4], int c[static const 3]) {}",
            "?x16xf32 ?x4xf32 3xi32",
        ),
        ("void f(int n, int a[n], int b[n][n + 1], int c[2][n][3]) {}", "?xi32 ?x?xi32 2x?x3xi32"),
        ("typedef int m[2][3], *p; void f(m a, p b, const m c[4]) {}", "2x3xi32 ?xi32 4x2x3xi32"),
        ("void f(int *); void f(int a[5]) {} void f2(int a[6]) {}", "5xi32"),
        ("enum { N = 4 }; static inline void f(_Bool a[N][sizeof(long)]) {}", "4x8xi1"),
        ("const int N = 3; void (f)(int a[N][N], int (b)[2]) {}", "3x3xi32 2xi32"),
        ("f(a, n, b) short b[7]; float a[2][2]; {}", "2x2xf32 7xi16"),
    ],
)
def test_arrays_keep_their_declared_shapes(text, types):
    (function,) = read(text, entry="f").ops
    shapes = [str(type)[7:-1] for type in function.function_type.inputs if "memref" in str(type)]
    assert shapes == types.split()


def test_shapes_in_cpp():
    text = """template <class A, class B> struct pair { A a; B b; };
    namespace dsp { void f(int (&a)[3], pair<int, int> b[2], float c[4] = nullptr) { b->a = 1; }}"""
    (function,) = read(text, "k.cpp", entry="dsp::f").ops
    types = [str(type)[7:-1] for type in function.function_type.inputs]
    assert types == ["3xi32", "2xi32", "2xi32", "4xf32"]


def test_a_complex_number_is_passed_as_its_parts():
    text = "float f(_Complex float z) { return __imag__ z; }"
    assert checked(text, np.float32([1, 2]))["result0"] == 2


def test_old_style_parameters_are_promoted():
    text = "double f(c, x) unsigned char c; float x; { return c + x; }"
    assert checked(text, np.uint8(200), np.float32(0.5))["result0"] == 200.5


def test_an_array_of_structs_is_changed_in_place():
    text = POINT_C + "void f(int n, point *p) { for (int i = 0; i < n; i++) p[i].x *= p[i].n++; }"
    points = np.array([(1.5, 2), (2.5, 4)], POINT)
    neura.compile("k.c", text=text, schedule="none")(2, points)
    assert points.tolist() == [(3, 3), (10, 5)]


@pytest.mark.parametrize(
    ("members", "dtype"),
    [
        ("char x, y, n;", [("x", "i1"), ("y", "i1"), ("n", "i1")]),
        ("float x, y; int n;", [("x", "f4"), ("y", "f4"), ("n", "i4")]),
        ("double x; short y; char n;", [("x", "f8"), ("y", "i2"), ("n", "i1")]),
        ("double x, y, n;", [("x", "f8"), ("y", "f8"), ("n", "f8")]),
        ("int x : 5, y : 9; long n;", [("x", "i4"), ("y", "i4"), ("n", "i8")]),
    ],
)
def test_a_struct_is_passed_and_returned_by_value(members, dtype):
    text = (
        f"typedef struct {{ {members} }} s; s f(s a, int k) {{ a.n += a.x * k + a.y; return a; }}"
    )
    assert checked(text, np.array((3, -4, 5), dtype), np.int32(10))["result0"].tolist() == (
        3,
        -4,
        31,
    )


def test_a_handle_holds_arrays():
    text = """typedef struct { int length, calls, *weights, *history, *unused; } filter;
    int f(filter *h, int x) {
      int total = 0;
      h->history[h->calls++ % h->length] = x;
      for (int t = 0; t < h->length; t++) total += h->weights[t] * h->history[t];
      return total;
    }"""
    step = neura.compile("k.c", text=text, schedule="none")
    handle = {"length": 2, "calls": 0, "weights": ints(1, 10), "history": ints(0, 0)}
    assert [step(handle, x) for x in (3, 4, 5)] == [3, 43, 45]
    assert handle["calls"] == 3 and not step.check().differences


def test_each_struct_of_an_array_has_its_row():
    text = "struct s { int n; int *v; }; void f(struct s a[2]) { a[1].v[a[0].n] = a[0].v[2]; }"
    structs, rows = np.array([(1,), (0,)], [("n", "i4")]), ints(1, 2, 3, 4, 5, 6).reshape(2, 3)
    assert checked(text, structs, arg0_v=rows)["arg0.v"].tolist() == [[1, 2, 3], [4, 3, 6]]


def test_links_are_indices():
    text = """struct node { int value; struct node *next; };
    int f(struct node *p) {
      struct node *back = 0, *next;
      int digits = 0;
      for (; p; back = p, p = next) next = p->next, p->next = back, digits = digits * 10 + p->value;
      return digits;
    }"""
    found = checked(text, np.array([(1, 2), (2, -1), (3, 1)], [("value", "i4"), ("next", "i4")]))
    assert found["result0"] == 132 and found["arg0"]["next"].tolist() == [-1, 2, 0]


def test_rows_follow_their_pointers():
    text = "void f(int **a, int i) { int *row = a[i]; a[i] = a[0]; a[0] = row; a[0][1] += 10; }"
    found = checked(text, ints(1, 2, 3, 4, 5, 6).reshape(3, 2), np.int32(2))
    assert found["arg0"].tolist() == [[5, 16], [3, 4], [1, 2]]


def test_an_argument_may_be_walked_as_one_row_or_as_bytes():
    text = (
        POINT_C
        + """void f(int a[2][3], point *p, int k) {
      (&a[0][0])[k] = 9;
      ((char *)p)[k + 8] += 1;
    }"""
    )
    found = checked(text, np.zeros((2, 3), np.int32), np.zeros(2, POINT), np.int32(4))
    assert found["arg0"].tolist() == [[0, 0, 0], [0, 9, 0]] and found["arg1"]["n"].tolist() == [
        0,
        1,
    ]


def test_a_void_pointer_takes_the_type_that_it_is_used_as():
    found = checked("void f(void *p) { ((float *)p)[1] *= 2; }", np.float32([1, 2]))
    assert found["arg0"].tolist() == [1, 4]


def test_a_changed_pointer_member_is_not_lost_in_silence():
    heard = []
    read("struct s { int *at; }; int f(struct s *s) { return *s->at++; }", warn=heard.append)
    assert [x.severity for x in heard] == ["warning"] and "'s_at' is changed" in heard[0].cause
