"""What linalg's operations compute, against NumPy."""

import math
import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from neura.dialects.linalg_named import NAMED
from neura.dialects.location import location_of
from neura.errors import NeuraError
from neura.frontend.context import make_context
from neura.passes.generate_code import reference_bundle
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.inputs import check_inputs
from neura.sim.machine import Machine
from tests.frontend.reading import read, refusal
from tests.support import compile_text, named


def numbers(*shape, type=np.int32):
    values = np.random.default_rng([len(shape), *shape]).integers(-9, 10, shape)
    return values.astype(type)[()] if shape else type(values)


def mlir_type(value, dynamic=False):
    element = "i1" if value.dtype == bool else f"{value.dtype.kind}{value.itemsize * 8}"
    if isinstance(value, np.generic):
        return element
    return f"memref<{''.join('?x' if dynamic else f'{n}x' for n in value.shape)}{element}>"


def program(op, inputs, outputs, dynamic=False):
    """A function of one operation, in whose text `$` stands for `ins(...) outs(...)`."""
    types = [mlir_type(each, dynamic) for each in (*inputs, *outputs)]
    names = [f"%v{n}" for n in range(len(types))]
    clauses = [
        f"{keyword}({', '.join(names[part])} : {', '.join(types[part])})"
        for keyword, part in (("ins", slice(len(inputs))), ("outs", slice(len(inputs), None)))
        if names[part]
    ]
    op = (op if "$" in op else f"{op} $").replace("$", " ".join(clauses))
    arguments = ", ".join(f"{name}: {type}" for name, type in zip(names, types))
    return f"func.func @f({arguments}) {{\n  linalg.{op}\n  return\n}}"


def execute(text, arguments):
    bundle = reference_bundle(make_context(), read(text), None)
    return Machine(bundle).run(check_inputs(bundle.host, named(arguments), None), 10**7).outputs


def result(op, inputs, *outputs, dynamic=False):
    """The last output, after the operation."""
    found = execute(program(op, inputs, outputs, dynamic), [*inputs, *outputs])
    return found[f"arg{len(inputs) + len(outputs) - 1}"]


def check(op, inputs, expected, start=None, dynamic=False):
    start = np.zeros_like(expected) if start is None else start
    found = result(op, inputs, np.asarray(start), dynamic=dynamic)
    np.testing.assert_allclose(found, expected, rtol=1e-6 * (found.dtype.kind == "f"))


SIZES = dict(zip("bmnkpqrcfgdhw", (2, 3, 2, 5, 2, 3, 4, 3, 4, 2, 6, 7, 8)))
PRODUCTS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkm->bm",
    "batch_matmul": "bmk,bkr->bmr",
    "batch_matmul_transpose_a": "bkm,bkr->bmr",
    "batch_matmul_transpose_b": "bmk,brk->bmr",
    "batch_reduce_matmul": "bmk,bkr->mr",
    "mmt4d": "mkpr,nkqr->mnpq",
    "batch_mmt4d": "bmkpr,bnkqr->bmnpq",
    "quantized_matmul": "mk,kn->mn",
    "quantized_batch_matmul": "bmk,bkr->bmr",
}
ZERO_POINTS = np.int32(3), np.int32(-120)


@pytest.mark.parametrize("name", PRODUCTS)
def test_products_widen_their_inputs_and_accumulate(name):
    words = re.split(",|->", PRODUCTS[name])
    a, b, start = (numbers(*(SIZES[x] for x in word)) for word in words)
    zeros = ZERO_POINTS if "quantized" in name else ()
    shifted = [13 * x - zero for x, zero in zip((a, b), zeros or (0, 0))]
    inputs = [(13 * x).astype(np.int8) for x in (a, b)]
    check(name, [*inputs, *zeros], start + np.einsum(PRODUCTS[name], *shifted), start)


@pytest.mark.parametrize("name", sorted(NAMED.keys() - PRODUCTS.keys() - {"matmul_unsigned"}))
def test_windows_follow_the_layouts_in_their_names(name):
    plain = re.fullmatch(r"conv_(\d)d", name)
    if plain:
        image = kernel = "dhw"[-int(plain[1]) :]
    else:
        image, kernel = re.search(r"_(n[a-z]+)_([a-z]+)", name).groups()
    space = [x for x in image if x in "dhw"]
    taps = dict(zip(space, (2, 3, 2)))
    strides, dilations = ((1,) * 3,) * 2 if plain else ((2, 1, 3), (3, 2, 1))
    x = numbers(*(SIZES[letter] for letter in image))
    windows = x
    for letter, stride, dilation in zip(space, strides, dilations):
        axis = image.index(letter)
        windows = sliding_window_view(windows, (taps[letter] - 1) * dilation + 1, axis)
        windows = windows[..., ::dilation].take(range(0, windows.shape[axis], stride), axis)
    settings = ", ".join(
        f"{key} = dense<{list(values[: len(space)])}> : tensor<{len(space)}xi64>"
        for key, values in (("strides", strides), ("dilations", dilations))
    )
    op = name if plain else f"{name} {{{settings}}}"
    if name.startswith("pooling"):
        windows = windows.view(np.uint32) if "unsigned" in name else windows
        pooled = getattr(windows, kernel)(tuple(range(-len(space), 0))).astype(np.int32)
        first = windows[(..., *[0] * len(space))].astype(np.int32) * (kernel != "sum")
        return check(op, [x, numbers(*taps.values())], pooled, first)
    weights = numbers(*(taps.get(letter, SIZES[letter]) for letter in kernel))
    zeros = ZERO_POINTS if name.endswith("_q") else ()
    output = image + "m" * ("m" in kernel) if "depthwise" in name else image.replace("c", "f")
    tapped = "".join(letter.upper() if letter in space else letter for letter in kernel)
    shifted = [each - zero for each, zero in zip((windows, weights), zeros or (0, 0))]
    expected = np.einsum(f"{image}{''.join(space).upper()},{tapped}->{output}", *shifted)
    check(op, [x, weights, *zeros], expected)


X, Y = np.float32([[0.5, 2.5, 3.75], [1, 9, 0.1]]), np.float32([[2, -1, 0.5], [3, 0.25, -2]])
A, B = np.int8([[-7, 100, 3], [0, -128, 9]]), np.int8([[2, -3, 3], [5, 7, -4]])
P, Q = A > 0, B > 0
UNSIGNED = "{cast = #linalg.type_fn<cast_unsigned>}"
UA, UB = A.view(np.uint8), B.view(np.uint8)
TURNED = "affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (k, j)>"

CASES = [
    *((name, [X], getattr(np, name)(X)) for name in ("exp", "log", "ceil", "floor", "sqrt")),
    *((name, [Y], getattr(np, name)(Y)) for name in ("abs", "tanh", "square", "reciprocal")),
    ("negf", [X], -X),
    ("round", [X], np.floor(X + 0.5)),
    ("rsqrt", [X], X**-0.5),
    ("erf", [Y], np.vectorize(math.erf)(Y).astype(np.float32)),
    ("powf", [X, Y], X**Y),
    *(
        (name, [a, b], function(a, b))
        for a, b in ((X, Y), (A, B))
        for name, function in (
            *(("add", np.add), ("sub", np.subtract), ("mul", np.multiply)),
            *(("max", np.maximum), ("min", np.minimum)),
            ("div", lambda a, b: (a / b).astype(a.dtype)),
        )
    ),
    ("div_unsigned", [A, B], (UA // UB).view(np.int8)),
    ("add", [P, Q], P | Q),
    ("mul", [P, Q], P & Q),
    ("select", [P, X, Y], np.where(P, X, Y)),
    ("fill", [np.int8(-3)], np.full((2, 3), -3.0)),
    *(("copy", [a], a.astype(t)) for a in (A, Y) for t in (np.int16, np.float32, np.float64)),
    ("copy", [Y.astype(np.float64) / 3], Y / 3),
    ("copy", [np.int32([300, -1])], np.int8([44, -1])),
    ("copy", [P], -P.astype(np.int8)),
    *((f"copy {UNSIGNED}", [A], UA.astype(t)) for t in (np.int32, np.float32)),
    (f"copy {UNSIGNED}", [np.float32([200])], np.int8([-56])),
    (f"matmul {UNSIGNED}", [A, B.T], UA.astype(np.int32) @ UB.T),
    (f"matmul $ indexing_maps = [{TURNED}, affine_map<(i, j, k) -> (i, j)>]", [X, Y], X.T @ Y),
    ("elemwise_unary", [B], np.exp(B.astype(np.float32))),
    ("elemwise_binary {fun = #linalg.binary_fn<sub>}", [np.int8(2), X], 2 - X),
    (
        "transpose $ permutation = [1, 2, 0]",
        [numbers(2, 3, 4)],
        numbers(2, 3, 4).transpose(1, 2, 0),
    ),
    ("broadcast $ dimensions = [1]", [X], np.stack([X] * 4, 1)),
    ("map { arith.subf }", [X, Y], X - Y),
    ("map { arith.cmpf {predicate = 2} }", [X, Y], X > Y),
    ("map $ (%a: f32, %b: i8) { linalg.yield %b : i8 }", [X, A], A),
    ("map $ (%a: f32, %out: f32) { linalg.yield %a : f32 }", [X], X),
    ("reduce { arith.subi } $ dimensions = [0, 2]", [A[:, :, None]], -A.sum(0, np.int8)),
    ("reduce $ dimensions = [1] (%x: f32, %s: f32) { linalg.yield %x : f32 }", [X], X[:, -1]),
]


@pytest.mark.parametrize(("op", "inputs", "expected"), CASES, ids=[c[0][:24] for c in CASES])
def test_elementwise_operations_and_casts(op, inputs, expected):
    check(op, inputs, expected)


ARGMAX = """generic {
    indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>,
                     affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
    iterator_types = ["parallel", "reduction"]} $ {
  ^bb0(%x: f32, %scale: f32, %best: f32, %at: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %y = arith.mulf %x, %scale : f32
    %better = arith.cmpf ogt, %y, %best : f32
    %value = arith.select %better, %y, %best : f32
    %place = arith.select %better, %here, %at : i32
    linalg.yield %value, %place : f32, i32
  }"""
ARGMAX_OPERANDS = [Y, np.float32(-1)], [np.full(2, -np.inf, np.float32), np.zeros(2, np.int32)]


@pytest.mark.parametrize("dynamic", [False, True])
def test_generic_with_an_index_a_scalar_and_two_outputs(dynamic):
    inputs, outputs = ARGMAX_OPERANDS
    assert result(ARGMAX, inputs, *outputs, dynamic=dynamic).tolist() == Y.argmin(1).tolist()


def test_loops_have_names_and_operations_keep_their_lines():
    ops = list(read(program(ARGMAX, *ARGMAX_OPERANDS)).walk())
    lines = {op.name: location_of(op).line for op in ops}
    assert (lines["affine.for"], lines["affine.store"], lines["arith.mulf"]) == (2, 2, 9)
    assert [op.body.block.args[0].name_hint for op in ops if op.name == "affine.for"] == ["i", "j"]


@pytest.mark.parametrize("rows", [2, 4])
def test_dynamic_sizes_that_disagree_fault(rows):
    check("matmul", [X, Y.T], X @ Y.T, dynamic=True)
    with pytest.raises(NeuraError, match=r"mlir:2:3.*out of bounds"):
        result("matmul", [numbers(2, 3), numbers(rows, 2)], numbers(2, 2), dynamic=True)


def indexing_maps(loops, *subscripts):
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in subscripts)
    return f"indexing_maps = [{', '.join(maps)}]"


def test_products_that_only_some_versions_have():
    wide = A.view(np.uint8).astype(np.int32) @ B.T.view(np.uint8)
    check("matmul_unsigned", [A, B.T], wide)
    check(f"contract {indexing_maps('ijk', 'ik', 'jk', 'ij')} {UNSIGNED}", [A, B], wide)
    a, b = numbers(2, 3, 4), numbers(3, 5)
    maps = indexing_maps("bijk", "bki", "kj", "bij")
    check(f"batch_matmul {maps}", [a, b], np.einsum("bki,kj->bij", a, b))
    maps = indexing_maps("bijk", "bki", "kj", "ij")
    check(f"batch_reduce_matmul {maps}", [a, b], np.einsum("bki,kj->ij", a, b))


def test_elementwise_names_its_function():
    def op(kind):
        return f"elementwise kind=#linalg.elementwise_kind<{kind}>"

    check(op("exp"), [X], np.exp(X))
    check(op("max_signed"), [A, B], np.maximum(A, B))
    check(op("select"), [P, X, Y], np.where(P, X, Y))
    check(f"{op('sub')} {indexing_maps('ij', 'ji', 'j', 'ij')}", [X.T, Y[0]], X - Y[0])


def test_a_scheduled_matmul_runs_on_the_array():
    a, b, c = numbers(4, 6), numbers(6, 2), numbers(4, 2)
    compiled = compile_text(program("matmul", [a, b], [c]), schedule=ScheduleTasks())
    verdict = compiled.check(named([a, b, c]))
    assert compiled.bundle.kernels and not verdict.differences
    assert (verdict.run.outputs["arg2"] == c + a @ b).all()


def test_loops_count_towards_the_limit_on_nesting():
    def nested(depth):
        op = "linalg.fill ins(%x : i1) outs(%m : memref<1x1xi1>)"
        body = "scf.if %x {\n" * depth + op + "}" * depth
        return f"func.func @f(%x: i1, %m: memref<1x1xi1>) {{ {body} return }}"

    read(nested(61))
    assert "deeper than the limit" in refusal(nested(62)).cause
