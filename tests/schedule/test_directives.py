"""Each directive does what it says, keeps the results, and is refused where it would not."""

import re

import numpy as np
import pytest

import neura
from neura import NeuraError, Schedule
from neura.isa.host import walk
from neura.passes.schedule_tasks import ScheduleTasksAsGiven
from tests.support import COUNTERS, NO_COUNTERS, both_forms, compile_text, i32, named

HOST = "tile_defaults: {fu_types: [add]}"
"""An array that can run nothing, so that the host's count of arithmetic is the program's."""


def scheduled(text, *directives, spec=COUNTERS, fast_math=False):
    schedule = Schedule()
    for kind, fields in directives:
        schedule.add(kind, **fields)
    return compile_text(
        text, spec, schedule=ScheduleTasksAsGiven("given", fast_math=fast_math, given=schedule)
    )


def checked(*arguments, inputs=None, **options):
    compiled = scheduled(*arguments, **options)
    verdict = compiled.check(inputs)
    assert not verdict.differences
    return compiled.bundle, verdict.run


def do(kind, **fields):
    return kind, fields


def opcodes(bundle, kernel=0):
    return [each.opcode for each in list(bundle.kernels.values())[kernel].ops]


def recurrence(bundle, kernel=0):
    return list(bundle.kernels.values())[kernel].rec_mii


def matmul(type="i32"):
    multiply, add = ("muli", "addi") if type == "i32" else ("mulf", "addf")
    return f"""func.func @f(%a: memref<7x9x{type}>, %b: memref<9x10x{type}>,
        %c: memref<7x10x{type}>) {{
      affine.for %i = 0 to 7 {{ affine.for %j = 0 to 10 {{ affine.for %k = 0 to 9 {{
        %x = affine.load %a[%i, %k] : memref<7x9x{type}>
        %y = affine.load %b[%k, %j] : memref<9x10x{type}>
        %p = arith.{multiply} %x, %y : {type}
        %s = affine.load %c[%i, %j] : memref<7x10x{type}>
        %t = arith.{add} %s, %p : {type}
        affine.store %t, %c[%i, %j] : memref<7x10x{type}>
      }} }} }}
      return }}"""


SKEWED = """func.func @f(%a: memref<9x9xi32>) {
  affine.for %i = 1 to 9 {
    affine.for %j = 0 to 8 {
      %x = affine.load %a[%i - 1, %j + 1] : memref<9x9xi32>
      affine.store %x, %a[%i, %j] : memref<9x9xi32>
    }
  }
  return }"""


@both_forms
def test_interchange_takes_the_recurrence_out_of_the_inner_loop(spec):
    assert recurrence(checked(matmul(), spec=spec)[0]) == 3
    bundle, _ = checked(matmul(), do("interchange", loops=["c.k", "c.j"]), spec=spec)
    assert recurrence(bundle) == 1


@pytest.mark.parametrize(
    "directive",
    [
        do("interchange", loops=["a.j", "a.i"]),
        do("tile", loops=["a.i", "a.j"], sizes=[2, 2]),
        do("unroll_and_jam", loop="a.i", factor=2),
    ],
)
def test_a_refusal_names_the_dependence(directive):
    dependence = (
        r"dependence on %a from the store on line 5 to the load on line 4, at distance \(.*-1\)"
    )
    with pytest.raises(NeuraError, match=dependence):
        scheduled(SKEWED, directive)


@both_forms
def test_tiles_with_remainders(spec):
    _, run = checked(matmul(), do("tile", loops=["c.i", "c.j"], sizes=[4, 3]), spec=spec)
    assert run.launches == (2 * 4 if spec == COUNTERS else 70)


@both_forms
def test_jammed_copies_share_their_loads(spec):
    jam = [do("unroll_and_jam", loop=loop, factor=n) for loop, n in (("c.j", 2), ("c.i", 3))]
    bundle, _ = checked(matmul(), *jam, do("forward", stage="c"), spec=spec)
    assert (opcodes(bundle).count("mul"), opcodes(bundle).count("load_indexed")) == (6, 3 + 2 + 6)


SUM = """func.func @f(%n: index, %a: memref<?x{0}>, %z: {0}) -> {0} {{
  %sum = affine.for %i = 2 to %n step 3 iter_args(%s = %z) -> {0} {{
    %x = affine.load %a[%i] : memref<?x{0}>
    %t = arith.{1} %s, %x : {0}
    affine.yield %t : {0}
  }}
  return %sum : {0} }}"""


@both_forms
@pytest.mark.parametrize("kind", ["unroll", "rfactor"])
def test_any_trip_count_survives_a_factor(spec, kind):
    compiled = scheduled(SUM.format("i32", "addi"), do(kind, loop="sum.i", factor=4), spec=spec)
    data = np.arange(40, dtype=np.int32) ** 2
    for n in (-5, 2, 3, 11, 12, 14, 15, 40):
        run = compiled.check(named([n, data, np.int32(7)])).run
        assert run.outputs["result0"] == 7 + data[2 : max(n, 0) : 3].sum()
    assert recurrence(compiled.bundle) == (1 if kind == "rfactor" else 4)


def test_float_sums_keep_their_order_without_fast_math():
    text, unroll = SUM.format("f32", "addf"), do("unroll", loop="sum.i", factor=4)
    with pytest.raises(NeuraError, match="--fast-math"):
        scheduled(text, do("rfactor", loop="sum.i", factor=4))
    regroup = do("reassociate", stage="sum")
    assert recurrence(checked(text, unroll, regroup)[0]) == 4
    assert recurrence(checked(text, unroll, regroup, fast_math=True)[0]) == 1


@both_forms
def test_a_histogram_is_split_into_partial_ones(spec):
    text = """func.func @f(%at: memref<50xindex>, %bins: memref<?xi32>) {
      %one = arith.constant 1 : i32
      affine.for %i = 0 to 50 {
        %b = affine.load %at[%i] : memref<50xindex>
        %n = memref.load %bins[%b] : memref<?xi32>
        %m = arith.addi %n, %one : i32
        memref.store %m, %bins[%b] : memref<?xi32>
      }
      return }"""
    at = np.arange(50) ** 2 % 3
    inputs = named([at, np.int32([100, 0, 0])])
    bundle, run = checked(text, do("rfactor", loop="bins.i", factor=3), spec=spec, inputs=inputs)
    assert run.outputs["arg1"].tolist() == [117, 33, 0]
    assert (opcodes(bundle, 1).count("store_indexed"), recurrence(bundle, 1)) == (3, 3)


def test_accumulators_hoisting_and_fused_units():
    steps = [
        do("unroll", loop="c.j"),
        *(do(x, stage="c") for x in ("keep_accumulators", "fuse_units")),
    ]
    bundle, _ = checked(
        matmul("f32"), do("interchange", loops=["c.k", "c.j"]), *steps, spec=NO_COUNTERS
    )
    assert opcodes(bundle).count("fmul_fadd") == 10 and "store_indexed" not in opcodes(bundle)
    order = do("interchange", loops=["c.k", "c.j"])
    bundle, _ = checked(matmul(), order, do("hoist", stage="c"), spec=NO_COUNTERS)
    assert opcodes(bundle).count("load_indexed") == 2


WINDOW = """func.func @f(%a: memref<20xi32>, %b: memref<20xi32>) {
  affine.for %i = 1 to 17 {
    %x = affine.load %a[%i] : memref<20xi32>
    %y = affine.load %a[%i + 3] : memref<20xi32>
    %z = affine.load %b[%i - 1] : memref<20xi32>
    %p = arith.cmpi slt, %x, %y : i32
    %m = arith.select %p, %y, %x : i32
    %s = arith.addi %m, %z : i32
    affine.store %s, %b[%i] : memref<20xi32>
  }
  return }"""


@both_forms
@pytest.mark.parametrize(("kind", "loads"), [("keep_recurrences", 2), ("keep_windows", 1)])
def test_windows_and_recurrences_stay_in_registers(spec, kind, loads):
    bundle, _ = checked(WINDOW, do(kind, stage="b"), do("reduce_strength", stage="b"), spec=spec)
    assert (opcodes(bundle).count("load_indexed"), recurrence(bundle)) == (loads, 1)
    assert "max" in opcodes(bundle) and "sel" not in opcodes(bundle)


def test_a_flattened_nest_launches_once_without_counters():
    assert checked(matmul(), spec=NO_COUNTERS)[1].launches == 70
    steps = do("keep_accumulators", stage="c"), do("flatten", loop="c.i")
    assert checked(matmul(), *steps, spec=NO_COUNTERS)[1].launches == 1
    assert recurrence(checked(SKEWED, do("flatten", loop="a.i"), spec=NO_COUNTERS)[0]) == 1


def two_stages(shift):
    return f"""func.func @f(%a: memref<12xi32>, %out: memref<12xi32>) {{
      %t = memref.alloc() : memref<12xi32>
      affine.for %i = 1 to 11 {{
        %x = affine.load %a[%i] : memref<12xi32>
        %y = arith.muli %x, %x : i32
        affine.store %y, %t[%i] : memref<12xi32>
      }}
      affine.for %j = 1 to 11 {{
        %x = affine.load %t[%j + {shift}] : memref<12xi32>
        affine.store %x, %out[%j] : memref<12xi32>
      }}
      return }}"""


def test_fusion_and_distribution():
    fuse = do("fuse", loops=["t.i", "out.j"])
    bundle, _ = checked(two_stages(0), fuse, do("forward", stage="out"))
    assert sorted(opcodes(bundle)) == ["counter", "load_indexed", "mul", "store_indexed"]
    assert checked(two_stages(0), fuse, do("distribute", loop="t.i"))[1].launches == 2
    with pytest.raises(
        NeuraError, match=r"store on line 6 to the load on line 9, at distance \(-1\)"
    ):
        scheduled(two_stages(1), fuse)
    with pytest.raises(NeuraError, match="dependence on %b from the store on line 9"):
        scheduled(WINDOW, do("distribute", loop="b.i"))


BLUR = """func.func @f(%a: memref<18x18xi32>, %out: memref<16x16xi32>) {
  %square = memref.alloc() : memref<18x18xi32>
  affine.for %y = 0 to 18 { affine.for %x = 0 to 18 {
    %v = affine.load %a[%y, %x] : memref<18x18xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %square[%y, %x] : memref<18x18xi32>
  } }
  affine.for %y = 0 to 16 { affine.for %x = 0 to 16 {
    %p = affine.load %square[%y, %x] : memref<18x18xi32>
    %q = affine.load %square[%y + 2, %x + 2] : memref<18x18xi32>
    %s = arith.addi %p, %q : i32
    affine.store %s, %out[%y, %x] : memref<16x16xi32>
  } }
  memref.dealloc %square : memref<18x18xi32>
  return }"""
TILE = do("tile", loops=["out.y", "out.x"], sizes=[8, 4])


@pytest.mark.parametrize(
    ("directives", "executions", "shape"),
    [
        ([], 18 * 18, (18, 18)),
        ([TILE, do("compute_at", stage="square")], 8 * 10 * 6, (10, 6)),
        ([TILE, do("compute_at", stage="square", loop="out.x_inner")], 256 * 9, (3, 3)),
        ([do("compute_at", stage="square")], 16 * 3 * 18, (3, 18)),
        (
            [
                TILE,
                do("compute_at", stage="square"),
                do("store_at", stage="square", loop="out.y_outer"),
            ],
            8 * 10 * 6,
            (10, 18),
        ),
    ],
)
def test_a_producer_is_computed_where_it_is_put(directives, executions, shape):
    bundle, run = checked(BLUR, *directives, spec=HOST)
    assert run.host_arithmetic - 16 * 16 == executions
    [made] = [each for each in walk(bundle.host.body) if each.op in ("alloc", "scratch")]
    assert bundle.host.variables[made.results[0]].shape == shape
    checked(BLUR, *directives)


def test_a_producer_at_tiles_that_do_not_divide():
    checked(
        BLUR, do("tile", loops=["out.y", "out.x"], sizes=[5, 7]), do("compute_at", stage="square")
    )


@pytest.mark.parametrize(
    ("directives", "message"),
    [
        ([do("unroll", loop="out.z")], "there is no loop out.z\n.*did you mean"),
        ([do("hoist", stage="sqare")], "did you mean 'square'"),
        ([do("compute_at", stage="out")], "must be a local one"),
        ([do("compute_at", stage="square", loop="square.y")], "has no loop square.y"),
        ([do("store_at", stage="square", loop="out.y")], "not computed inside"),
        (
            [do("compute_at", stage="square"), do("store_at", stage="square", loop="out.x")],
            "not computed inside",
        ),
        ([do("fuse", loops=["square.y", "out.y"])], "their bounds differ"),
        ([do("tile", loops=["out.y", "out.x"], sizes=[2])], "one size for each"),
        ([do("unroll", loop="out.x", factor=0)], "'factor' is 0"),
    ],
)
def test_what_cannot_be_done_says_why(directives, message):
    with pytest.raises(NeuraError, match=message):
        scheduled(BLUR, *directives)


@pytest.mark.parametrize("start", ["max affine_map<()[n] -> (2, n)>()[%n]", "2"])
def test_a_jam_is_refused_whatever_the_loop_counts_from(start):
    text = SKEWED.replace("1 to 9", f"{start} to 9 step 2").replace("%i - 1", "%i - 2")
    with pytest.raises(NeuraError, match="would reverse the dependence"):
        scheduled(text.replace("@f(", "@f(%n: index, "), do("unroll_and_jam", loop="a.i", factor=2))


def test_a_view_that_moves_with_a_loop_hides_no_dependence():
    view = "memref<9x2x2xi32, strided<[18, 2, 1], offset: ?>>"
    text = f"""func.func @f(%a: memref<9x9x2xi32>) {{
      affine.for %i = 0 to 8 {{ affine.for %j = 0 to 8 {{
        %v = memref.subview %a[0, %j, 0] [9, 2, 2] [1, 1, 1] : memref<9x9x2xi32> to {view}
        affine.for %k = 0 to 2 {{
          %x = affine.load %v[%i, 1, %k] : {view}
          affine.store %x, %v[%i + 1, 0, %k] : {view}
        }}
      }} }}
      return }}"""
    with pytest.raises(NeuraError, match="would reverse the dependence"):
        scheduled(text, do("interchange", loops=["v.j", "v.i"]))


def test_huge_figures_are_clamped_or_refused():
    checked(matmul(), do("tile", loops=["c.i"], sizes=[1 << 62]))
    with pytest.raises(NeuraError, match="20,000 ops"):
        scheduled(SUM.format("i32", "addi"), do("rfactor", loop="sum.i", factor=10**9))


def test_a_directive_that_undoes_flatten_is_the_one_blamed():
    with pytest.raises(NeuraError, match=r"cannot unroll.*\n.*put flatten last"):
        scheduled(matmul(), do("flatten", loop="c.i"), do("unroll", loop="c.j", factor=4))


def test_a_buffer_of_open_size_shrinks_where_it_can():
    text = BLUR.replace("alloc()", "alloc(%n, %n)").replace("@f(", "@f(%n: index, ")
    text = re.sub(r"(alloc\(%n|%square).*: memref<18x18", lambda m: m[0][:-5] + "?x?", text)
    text = text.replace("%x = 0 to 16", "%x = 0 to min affine_map<()[n] -> (n - 2)>()[%n]")
    text = text.replace("%x = 0 to 18", "%x = 0 to %n")
    inputs = named(
        [18, np.arange(324, dtype=np.int32).reshape(18, 18), np.zeros((16, 16), np.int32)]
    )
    bundle, _ = checked(text, do("compute_at", stage="square"), inputs=inputs)
    [made] = [each for each in walk(bundle.host.body) if each.op == "alloc"]
    assert bundle.host.variables[made.results[0]].shape == (3, None)


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_a_row_that_is_masked_off_loads_nothing(factor):
    """The rows past the last would read beyond `x`, at the same subscripts as those before."""
    text = """func.func @f(%x: memref<6xi32>, %y: memref<7xi32>) {
      affine.for %i = 0 to 7 { affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
        %a = affine.load %x[%j] : memref<6xi32>
        %s = affine.load %y[%i] : memref<7xi32>
        %t = arith.addi %s, %a : i32
        affine.store %t, %y[%i] : memref<7xi32>
      } }
      return }"""
    checked(text, do("unroll_masked", loop="y.i", factor=factor))


@pytest.mark.parametrize("factor", [4, 5])
def test_a_copy_that_is_masked_off_uses_no_carried_value(factor):
    """The last divisor that is loaded is zero, and no iteration divides by it."""
    text = """func.func @f(%d: memref<6xi32>, %out: memref<6xi32>, %x: i32) {
      %last = affine.for %i = 0 to 6 iter_args(%divisor = %x) -> i32 {
        %q = arith.divsi %x, %divisor : i32
        affine.store %q, %out[%i] : memref<6xi32>
        %next = affine.load %d[%i] : memref<6xi32>
        affine.yield %next : i32
      }
      return }"""
    inputs = named([i32(1, 2, 3, 4, 5, 0), i32(*[0] * 6), np.int32(60)])
    checked(text, do("unroll_masked", loop="out.i", factor=factor), inputs=inputs)


def test_the_partial_histograms_of_rfactor_are_not_spilled():
    text = """func.func @f(%at: memref<4x8xindex>, %h: memref<5xi32>, %one: i32) {
      affine.for %t = 0 to 4 { affine.for %i = 0 to 8 {
        %k = affine.load %at[%t, %i] : memref<4x8xindex>
        %old = memref.load %h[%k] : memref<5xi32>
        %new = arith.addi %old, %one : i32
        memref.store %new, %h[%k] : memref<5xi32>
      } }
      return }"""
    with pytest.raises(NeuraError, match="a buffer is made inside it"):
        scheduled(text, do("rfactor", loop="h.i", factor=2), do("spill", loop="h.t"))


def test_a_subscript_with_more_indices_than_an_access_has_operands():
    text = """void k(int w[2][3][3], int p[2][10][10], int c[8][8]) {
      for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) for (int h = 0; h < 2; h++)
        for (int u = 0; u < 3; u++) for (int v = 0; v < 3; v++)
          c[i][j] += p[h][i + u][j + v] * w[h][u][v];
    }"""
    compiled = neura.compile("k.c", text=text, architecture="silicon_4x4", schedule="none")
    assert compiled.bundle.kernels and not compiled.check().differences
