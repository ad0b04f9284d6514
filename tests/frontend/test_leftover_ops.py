"""The operations that MLIR's pipelines leave behind compute what MLIR says that they do."""

import math
import operator

import numpy as np
import pytest

import neura
from neura.sim.faults import Fault
from tests.frontend.reading import function, refusal
from tests.support import i32, named, outputs

on_every_kind_of_array = pytest.mark.parametrize(
    "architecture", ["counter_4x4", "scratchpad_4x4", "quad_4x4", "silicon_4x4"]
)


def scheduled(text, architecture, *arguments):
    """The outputs with the autoscheduler's choices, once they equal the reference run's."""
    verdict = neura.compile("k.mlir", text=text, architecture=architecture).check(named(arguments))
    assert not verdict.differences
    return {name: array.tolist() for name, array in verdict.run.outputs.items()}


def mapped(op, source, result, *arrays):
    """What `op`, which makes %r of %x0, %x1 and so on, gives for each position of the arrays."""
    types = [f"memref<{len(arrays[0])}x{type}>" for type in [source] * len(arrays) + [result]]
    loads = [f"%x{n} = affine.load %a{n}[%i] : {type}" for n, type in enumerate(types[:-1])]
    text = f"""func.func @f({", ".join(f"%a{n}: {type}" for n, type in enumerate(types))}) {{
      affine.for %i = 0 to {len(arrays[0])} {{
        {" ".join(loads)}
        {op}
        affine.store %r, %a{len(arrays)}[%i] : {types[-1]}
      }}
      return }}"""
    dtype = {"i1": bool, "index": np.int64, "i8": np.int8}.get(result, arrays[0].dtype)
    start = np.zeros(len(arrays[0]), dtype)
    return outputs(text, *arrays, start, on_array=False)[f"arg{len(arrays)}"]


def unsigned(operation):
    return lambda a, b: operation(a % 2**64, b % 2**64)


INDEX_OPS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shrs": operator.rshift,
    "shru": unsigned(operator.rshift),
    "divs": lambda a, b: int(a / b),
    "divu": unsigned(operator.floordiv),
    "rems": lambda a, b: int(math.fmod(a, b)),
    "remu": unsigned(operator.mod),
    "floordivs": operator.floordiv,
    "ceildivs": lambda a, b: -(-a // b),
    "ceildivu": unsigned(lambda a, b: -(-a // b)),
    "maxs": max,
    "mins": min,
    "maxu": unsigned(max),
    "minu": unsigned(min),
}


@pytest.mark.parametrize("name", INDEX_OPS)
def test_index_arithmetic(name):
    left, right = [-7, 7, 12], [2, 3, 13]
    found = mapped(f"%r = index.{name} %x0, %x1", "index", "index", np.int64(left), np.int64(right))
    assert [x % 2**64 for x in found] == [x % 2**64 for x in map(INDEX_OPS[name], left, right)]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("index.cmp slt(%x0, %x1)", [True, False]),
        ("index.cmp ult(%x0, %x1)", [False, False]),
        (
            '"index.cmp"(%x0, %x1) <{pred = #index<cmp_predicate ugt>}> : (index, index) -> i1',
            [1, 0],
        ),
        ("index.bool.constant true", [True, True]),
    ],
)
def test_index_conditions(op, expected):
    assert mapped(f"%r = {op}", "index", "i1", np.int64([-1, 2]), np.int64([1, 2])) == expected


@pytest.mark.parametrize(
    ("op", "expected"),
    [("casts %x0 : i8 to index", -3), ("castu %x0 : i8 to index", 253), ("sizeof", 64)],
)
def test_index_casts(op, expected):
    assert mapped(f"%r = index.{op}", "i8", "index", np.int8([-3])) == [expected]


@pytest.mark.parametrize(("type", "dtype"), [("f32", np.float32), ("f64", np.float64)])
@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite", "isnormal"])
def test_classes_of_floats(name, type, dtype):
    least = np.finfo(dtype).smallest_normal
    x = np.array([0, -1.5, -least, least / 2, np.finfo(dtype).max, -np.inf, np.inf, np.nan], dtype)
    expected = np.isfinite(x) & (abs(x) >= least) if name == "isnormal" else getattr(np, name)(x)
    assert mapped(f"%r = math.{name} %x0 : {type}", type, "i1", x) == expected.tolist()


@pytest.mark.parametrize(
    ("op", "meaning"),
    [
        ("%r = math.erfc %x0", math.erfc),
        ("%r, %cos = math.sincos %x0", math.sin),
        ("%sin, %r = math.sincos %x0", math.cos),
        ("%r = math.clampf %x0 to [%x1, %x2]", lambda x: np.clip(x, -1, 2)),
    ],
)
def test_newer_math(op, meaning):
    x = np.float64([-3, 0.5, 9, np.nan])
    found = mapped(f"{op} : f64", "f64", "f64", x, np.full(4, -1.0), np.full(4, 2.0))
    np.testing.assert_allclose(found, list(map(meaning, x)), rtol=1e-12)


@pytest.mark.parametrize(
    ("type", "dtype", "bounds"),
    [
        ("i8", np.uint8, (100, 200, 30)),
        ("i8", np.uint8, (200, 100, 1)),
        ("i8", np.uint8, (1, 130, 129)),
        ("i64", np.uint64, (2**63 - 2, 2**63 + 5, 3)),
        ("index", np.uint64, (2**63 + 1, 4, 1)),
    ],
)
def test_an_unsigned_loop(type, dtype, bounds):
    text = f"""func.func @f(%start: {type}, %end: {type}, %step: {type}) -> {type} {{
      %sum = scf.for unsigned %i = %start to %end step %step iter_args(%s = %step) -> ({type})
          : {type} {{
        %next = arith.addi %s, %i : {type}
        scf.yield %next : {type}
      }}
      return %sum : {type} }}"""
    signed = np.array(bounds, dtype).view(np.dtype(dtype).name[1:])
    found = outputs(text, *signed)["result0"]
    assert (found - bounds[2] - sum(range(*bounds))) % (np.iinfo(dtype).max + 1) == 0


TILED = """func.func @f(%a: memref<10x6xi32>, %b: memref<6x4xi32>, %c: memref<10x4xi32>) {
  scf.forall (%row) = (0) to (10) step (4) {
    %n = affine.min affine_map<(d0) -> (4, 10 - d0)>(%row)
    %x = memref.subview %a[%row, 0] [%n, 6] [1, 1]
        : memref<10x6xi32> to memref<?x6xi32, strided<[6, 1], offset: ?>>
    %z = memref.subview %c[%row, 0] [%n, 4] [1, 1]
        : memref<10x4xi32> to memref<?x4xi32, strided<[4, 1], offset: ?>>
    linalg.matmul ins(%x, %b : memref<?x6xi32, strided<[6, 1], offset: ?>>, memref<6x4xi32>)
        outs(%z : memref<?x4xi32, strided<[4, 1], offset: ?>>)
  }
  return }"""


@on_every_kind_of_array
def test_a_matmul_tiled_with_forall(architecture):
    a, b, c = (
        np.arange(m * n, dtype=np.int32).reshape(m, n) for m, n in ((10, 6), (6, 4), (10, 4))
    )
    assert scheduled(TILED, architecture, a, b, c)["arg2"] == (c + a @ b).tolist()


HISTOGRAM = """func.func @f(%a: memref<64xi32>, %counts: memref<4xi32>, %sums: memref<4xi32>) {
  %one = arith.constant 1 : i32
  scf.forall (%i) in (64) {
    %x = memref.load %a[%i] : memref<64xi32>
    %bin = arith.index_cast %x : i32 to index
    %before = memref.atomic_rmw addi %one, %counts[%bin] : (i32, memref<4xi32>) -> i32
    %unused = memref.generic_atomic_rmw %sums[%bin] : memref<4xi32> {
    ^bb0(%old: i32):
      %new = arith.addi %old, %before : i32
      memref.atomic_yield %new : i32
    }
  }
  return }"""


@on_every_kind_of_array
def test_atomic_updates_in_a_parallel_loop_lose_nothing(architecture):
    a = np.arange(64, dtype=np.int32) ** 2 // 7 % 4
    found, counts = (
        scheduled(HISTOGRAM, architecture, a, *np.zeros((2, 4), np.int32)),
        np.bincount(a),
    )
    assert found["arg1"] == counts.tolist()
    assert found["arg2"] == (counts * (counts - 1) // 2).tolist()


def two_views(shift, type="i32"):
    """Adds one to each of 32 elements at byte 0, and stores them from byte `shift` on."""
    return f"""func.func @f(%bytes: memref<256xi8>) {{
      %zero = arith.constant 0 : index
      %shift = arith.constant {shift} : index
      %one = arith.constant 1 : i32
      %from = memref.view %bytes[%zero][] : memref<256xi8> to memref<32xi32>
      %to = memref.view %bytes[%shift][] : memref<256xi8> to memref<32x{type}>
      affine.for %i = 0 to 32 {{
        %x = affine.load %from[%i] : memref<32xi32>
        %y = arith.addi %x, %one : i32
        {"" if type == "i32" else f"%z = arith.trunci %y : i32 to {type}"}
        affine.store {"%y" if type == "i32" else "%z"}, %to[%i] : memref<32x{type}>
      }}
      return }}"""


@on_every_kind_of_array
@pytest.mark.parametrize(("shift", "width"), [(4, 4), (128, 4), (6, 2)])
def test_views_of_bytes_share_their_memory(shift, width, architecture):
    given = np.arange(256).astype(np.int8)
    expected = given.copy()
    source, target = expected.view(np.int32), expected[shift:].view(f"i{width}")
    for i in range(32):
        target[i] = (source[i] + 1).astype(target.dtype)
    found = scheduled(two_views(shift, f"i{8 * width}"), architecture, given)
    assert found["arg0"] == expected.tolist()


@pytest.mark.parametrize(
    ("shift", "cause"),
    [(2, "multiple of 4"), (260, "outside of its source"), (-4, "outside"), (132, "out of bounds")],
)
def test_a_view_cannot_leave_its_bytes(shift, cause):
    with pytest.raises(Fault, match=cause):
        outputs(two_views(shift), np.zeros(256, np.int8))


@on_every_kind_of_array
@pytest.mark.parametrize("shift", [64, 32], ids=["apart", "overlapping"])
def test_an_arena(shift, architecture):
    text = f"""func.func @f(%a: memref<16xi32>, %b: memref<16xi32>) {{
      %zero = arith.constant 0 : index
      %shift = arith.constant {shift} : index
      %arena = memref.alloc() : memref<128xi8>
      %x = memref.view %arena[%zero][] : memref<128xi8> to memref<16xi32>
      %y = memref.view %arena[%shift][] : memref<128xi8> to memref<16xi32>
      memref.copy %a, %x : memref<16xi32> to memref<16xi32>
      memref.copy %b, %y : memref<16xi32> to memref<16xi32>
      memref.copy %x, %b : memref<16xi32> to memref<16xi32>
      memref.dealloc %arena : memref<128xi8>
      return }}"""
    a = np.arange(16, dtype=np.int32)
    assert scheduled(text, architecture, a, -a)["arg1"] == [*a[: shift // 4], *-a][:16]


@on_every_kind_of_array
def test_a_transposed_view_and_its_metadata(architecture):
    text = """!rows = memref<?x?xi32, strided<[?, 1], offset: ?>>
    !columns = memref<?x?xi32, strided<[1, ?], offset: ?>>
    func.func @f(%a: memref<?x?xi32>, %out: memref<?x?xi32>, %m: index, %n: index)
        -> (index, index, index, i32) {
      %rows = memref.subview %a[1, 0] [%m, %n] [1, 1] : memref<?x?xi32> to !rows
      %columns = memref.transpose %rows (i, j) -> (j, i) : !rows to !columns
      memref.copy %columns, %out : !columns to memref<?x?xi32>
      %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %columns
          : !columns -> memref<i32>, index, index, index, index, index
      %first = memref.load %base[] : memref<i32>
      return %offset, %sizes#0, %strides#1, %first : index, index, index, i32 }"""
    a = np.arange(7, 27, dtype=np.int32).reshape(4, 5)
    found = scheduled(text, architecture, a, np.zeros((4, 3), np.int32), 3, 4)
    assert found["arg1"] == a[1:, :4].T.tolist()
    assert [found[f"result{n}"] for n in range(4)] == [5, 4, 5, 7]


@pytest.mark.parametrize("length", [2, 5])
def test_a_clone_and_a_reallocation_keep_the_contents(length):
    text = """func.func @f(%a: memref<?xi32>, %n: index) -> (i32, index) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %nine = arith.constant 9 : i32
      %copy = bufferization.clone %a : memref<?xi32> to memref<?xi32>
      memref.store %nine, %a[%one] : memref<?xi32>
      %new = memref.realloc %copy(%n) : memref<?xi32> to memref<?xi32>
      %x = memref.alloca_scope -> i32 {
        memref.prefetch %new[%one], read, locality<3>, data : memref<?xi32>
        %y = memref.load %new[%one] : memref<?xi32>
        memref.alloca_scope.return %y : i32
      }
      %size = memref.dim %new, %zero : memref<?xi32>
      return %x, %size : i32, index }"""
    found = outputs(text, i32(4, 5, 6), length, on_array=False)
    assert (found["result0"], found["result1"]) == (5, length)


@pytest.mark.parametrize("same", [True, False])
def test_addresses_tell_allocations_apart(same):
    text = """func.func @f(%same: i1) -> i1 {
      %a = memref.alloc() : memref<4xi32>
      %b = memref.alloc() : memref<4xi32>
      %c = arith.select %same, %a, %b : memref<4xi32>
      %p = memref.extract_aligned_pointer_as_index %a : memref<4xi32> -> index
      %q = memref.extract_aligned_pointer_as_index %c : memref<4xi32> -> index
      %r = arith.cmpi eq, %p, %q : index
      return %r : i1 }"""
    assert outputs(text, same, on_array=False)["result0"] == same


def test_an_undefined_memref_has_no_elements():
    text = """func.func @f(%i: index) -> i32 {
      %m = ub.poison : memref<4xi32>
      %x = memref.load %m[%i] : memref<4xi32>
      return %x : i32 }"""
    with pytest.raises(Fault, match=r"k\.mlir:3:7"):
        outputs(text, 0, on_array=False)


@pytest.mark.parametrize(
    "jump", ["cf.br ^bb1", 'cf.br ^bb1 loc("k.c":1:2)', '"cf.br"()[^bb1] : () -> () loc(unknown)']
)
def test_blocks_that_only_jump_to_the_next_are_one(jump):
    text = f"""func.func @f(%x: i32) -> i32 {{
      {jump}
    ^bb1:  // pred: ^bb0
      %y = arith.addi %x, %x : i32
      cf.br ^bb2
    ^bb2:
      %z = arith.muli %y, %x : i32
      return %z : i32 }}"""
    assert outputs(text, np.int32(3), on_array=False)["result0"] == 18


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("cf.br ^a\n^a:\ncf.br ^a\n^b:", 4),
        ("cf.br ^a\n^a:\ncf.br ^a\n^a:", 4),
        ("cf.br ^a\n^ab:", 2),
        ("cf.br ^a(%x : i32)\n^a(%y: i32):", 2),
        ("cf.br ^a\n^a(%y: i32):", 2),
    ],
)
def test_any_other_jump_is_refused(body, line):
    diagnostic = refusal(function(body, "%x: i32"))
    assert (diagnostic.cause, diagnostic.where.line) == ("'cf.br' is not supported", line)
