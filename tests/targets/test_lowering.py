"""What each machine lacks is made up for exactly, or left to the host by name."""

from itertools import product

import numpy as np
import pytest

from neura.errors import NeuraError
from neura.isa.ops import FLOAT_PREDICATES, INTEGER_PREDICATES
from neura.sim.compare import differences
from neura.targets.zeonica import interpreter
from neura.targets.zeonica.encoding import LocalMemory, SharedMemory
from tests.generator.programs import FEATURES, generate
from tests.support import i32
from tests.targets.running import both_targets, elementwise, export, remarks, run

EDGES = (0, 1, -1, 5, 31, 32, -4097, 2**31 - 1, -(2**31), 1 - 2**31)


def on_all_pairs(body, target, element="i32", result="i32"):
    a, b = (np.array(side).astype(f"int{element[1:]}") for side in zip(*product(EDGES, EDGES)))
    made = np.zeros(len(a), f"int{result[1:]}")
    return run(export(elementwise(body, element, result), target), a, b, made, np.int64(len(a)))


@both_targets
@pytest.mark.parametrize("relation", INTEGER_PREDICATES)
@pytest.mark.parametrize(
    "operands", ["%a, %b", "%a, %five", "%five, %a", "%a, %least", "%half, %b"]
)
def test_compares_are_right_where_a_difference_overflows(target, relation, operands):
    body = f"""%five = arith.constant 5 : i32
        %least = arith.constant -2147483648 : i32
        %half = arith.shrui %a, %five : i32
        %holds = arith.cmpi {relation}, {operands} : i32
        %r = arith.extui %holds : i1 to i32"""
    on_all_pairs(body, target)


@both_targets
@pytest.mark.parametrize("op", ["shli", "shrui", "shrsi", "minsi", "maxui", "muli", "subi"])
@pytest.mark.parametrize("type", ["i32", "i8"])
def test_ops_keep_their_meaning_on_words_and_below(target, op, type):
    body = f"%r = arith.{op} %a, %b : i32"
    if type != "i32":
        body = f"%narrow = arith.{op} %a, %b : {type}\n%r = arith.extsi %narrow : {type} to i32"
    on_all_pairs(body, target, type)


@both_targets
@pytest.mark.parametrize("logic", ["andi", "ori", "xori"])
@pytest.mark.parametrize(("first", "second"), [*product(["eq", "slt"], ["ne", "sge", "eq", "ult"])])
def test_logic_on_conditions(target, logic, first, second):
    body = f"""%five = arith.constant 5 : i32
        %p = arith.cmpi {first}, %a, %five : i32
        %q = arith.cmpi {second}, %b, %five : i32
        %both = arith.{logic} %p, %q : i1
        %r = arith.select %both, %a, %b : i32"""
    on_all_pairs(body, target)


GATHER = """func.func @f(%at: memref<?xi32>, %table: memref<?xi32>, %n: index) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = affine.for %i = 0 to %n iter_args(%sum = %zero) -> i32 {
    %word = affine.load %at[%i] : memref<?xi32>
    %is_valid = arith.cmpi sge, %word, %zero : i32
    %found = scf.if %is_valid -> i32 {
      %j = arith.index_cast %word : i32 to index
      %old = memref.load %table[%j] : memref<?xi32>
      memref.store %sum, %table[%j] : memref<?xi32>
      scf.yield %old : i32
    } else {
      scf.yield %zero : i32
    }
    %next = arith.addi %sum, %found : i32
    affine.yield %next : i32
  }
  return %sum : i32
}"""


@both_targets
def test_guards_memory_order_and_every_short_trip_count(target):
    exported, at = export(GATHER, target), i32(2, 2, -(2**30), 0, 2, -1, 1, 0)
    for trips in range(-1, len(at) + 1):
        run(exported, at[: max(trips, 0)], i32(10, 200, 3000), np.int64(trips))


@both_targets
def test_no_load_passes_the_end_of_its_buffer(target):
    """The last buffer ends the memory, so the interpreter would fault."""
    text = """func.func @f(%a: memref<?xi32>) -> i32 {
      %zero = arith.constant 0 : i32
      %sum = affine.for %i = 0 to 4 iter_args(%sum = %zero) -> i32 {
        %x = affine.load %a[%i * 400] : memref<?xi32>
        %square = arith.muli %x, %x : i32
        %next = arith.addi %sum, %square : i32
        affine.yield %next : i32
      }
      return %sum : i32
    }"""
    exported = export(text, target)
    assert exported.kernels["kernel_0"].ii == 1
    run(exported, np.arange(1201, dtype=np.int32))


@both_targets
def test_views_of_one_buffer_overlap_in_the_image(target):
    text = """func.func @f(%a: memref<12xi32>, %at: index) {
      %later = memref.subview %a[%at] [8] [1] : memref<12xi32> to memref<8xi32, strided<[1], offset: ?>>
      affine.for %i = 0 to 8 {
        %x = affine.load %a[%i] : memref<12xi32>
        %y = arith.addi %x, %x : i32
        affine.store %y, %later[%i] : memref<8xi32, strided<[1], offset: ?>>
      }
      return
    }"""  # noqa: E501
    found = run(export(text, target), np.ones(12, np.int32), np.int64(3)).outputs["arg0"]
    assert found.tolist() == [1, 1, 1, 2, 2, 2, 4, 4, 4, 8, 8, 1]


@pytest.mark.parametrize("op", ["remsi", "divui", "remui"])
def test_zeonica_divides_only_where_the_program_does(op):
    body = f"""%zero = arith.constant 0 : i32
        %can = arith.cmpi ne, %b, %zero : i32
        %r = scf.if %can -> i32 {{
          %made = arith.{op} %a, %b : i32
          scf.yield %made : i32
        }} else {{
          scf.yield %zero : i32
        }}"""
    on_all_pairs(body, "zeonica")


@pytest.mark.parametrize(
    ("target", "op"),
    [
        *(("zeonica", f"cmpf {predicate},") for predicate in FLOAT_PREDICATES),
        *product(["zeonica"], ["minimumf", "maximumf", "minnumf", "maxnumf"]),
        *product(["openedge"], ["cmpf olt,", "maxnumf"]),
    ],
)
def test_floats_are_ordered_by_their_bits(target, op):
    reals = (0.0, -0.0, 1e-45, 1.5, -1.5, -2.0, np.inf, -np.inf, np.nan, -np.nan)
    a, b = (np.array(side, np.float32) for side in zip(*product(reals, reals)))
    body, result = f"%r = arith.{op} %a, %b : f32", "f32"
    if op.startswith("cmpf"):
        body, result = f"%p = arith.{op} %a, %b : f32\n%r = arith.extui %p : i1 to i32", "i32"
    made = np.zeros(len(a), np.float32 if result == "f32" else np.int32)
    run(export(elementwise(body, "f32", result), target), a, b, made, np.int64(len(a)))


@both_targets
@pytest.mark.parametrize(("type", "dtype"), [("i1", bool), ("i5", np.int8), ("i16", np.int16)])
def test_a_narrow_store_leaves_the_rest_of_its_word(target, type, dtype):
    """Two stores and a load share words, and the last word is not full."""
    buffer = f"memref<15x{type}>"
    text = f"""func.func @f(%a: {buffer}, %b: {buffer}) {{
      affine.for %i = 0 to 4 {{
        %x = affine.load %a[%i * 3 + 2] : {buffer}
        %y = affine.load %b[%i] : {buffer}
        %z = arith.subi %x, %y : {type}
        affine.store %y, %a[%i * 3] : {buffer}
        %differ = arith.cmpi ne, %x, %y : {type}
        scf.if %differ {{
          affine.store %z, %a[%i * 3 + 1] : {buffer}
        }}
      }}
      return
    }}"""
    a, b = (np.arange(15) * step % 5 - 2 for step in (3, 1))
    run(export(text, target), a.astype(dtype), b.astype(dtype))


@both_targets
def test_a_step_may_be_an_argument(target):
    text = """func.func @f(%a: memref<9xi32>, %end: index, %step: index) {
      %start = arith.constant 1 : index
      scf.for %i = %start to %end step %step {
        %x = arith.index_cast %i : index to i32
        memref.store %x, %a[%i] : memref<9xi32>
      }
      return
    }"""
    exported = export(text, target)
    for end, step in [(9, 1), (9, 3), (9, 4), (2, 100), (0, 2)]:
        launches = run(exported, np.zeros(9, np.int32), np.int64(end), np.int64(step)).launches
        assert launches == (end > 1)


@pytest.mark.parametrize("reader", ["a[i + 1] = b[at];", "if (b[at] < 8) break;"])
def test_zeonicas_return_passes_a_store_before_that_stores_readers(reader):
    loop = f"for (int i = 0; i < 7; i++) {{ b[i] = a[i]; {reader} }}"
    text = f"void f(int a[8], int b[8], int at) {{ {loop} }}"
    run(export(text, "zeonica", "f.c"), *np.arange(16, dtype=np.int32).reshape(2, 8), np.int32(3))


def test_zeonica_has_floats():
    body = "%p = arith.mulf %a, %b : f32\n%q = arith.negf %p : f32\n%r = arith.subf %q, %a : f32"
    a = np.array([0.1, -0.0, 1e-40, 3e38], np.float32)
    run(export(elementwise(body, "f32", "f32"), "zeonica"), a, a[::-1], a * 0, np.int64(4))


@pytest.mark.parametrize("settings", [{}, {"banks": 4, "bank_latency": 1}])
def test_zeonicas_program_suits_a_shared_memory_too(monkeypatch, settings):
    local = interpreter.run

    def shared(program, memory, _, limit):
        words = SharedMemory(next(iter(memory.tiles.values())))
        result = local(program, words, interpreter.Settings(**settings), limit)
        after = LocalMemory(dict.fromkeys(memory.tiles, result.memory.words))
        return interpreter.Result(after, result.value, result.cycles, result.ties)

    monkeypatch.setattr(interpreter, "run", shared)
    run(export(GATHER, "zeonica"), i32(2, 2, -1, 0, 1), i32(10, 200, 3000), np.int64(5))


TRUNCATED = "%k = arith.fptosi %a : f32 to i32\n%r = arith.sitofp %k : i32 to f32"


@pytest.mark.parametrize(
    ("target", "body", "type", "reason"),
    [
        ("openedge", "%r = arith.divsi %a, %b : i32", "i32", "CGRA has no instruction for 'div'"),
        ("zeonica", TRUNCATED, "f32", "this loop runs on the host: Zeonica has no instruction"),
        ("zeonica", "%r = arith.addi %a, %b : i64", "i64", "i64 is wider"),
    ],
)
def test_what_a_machine_cannot_run_goes_to_its_host(target, body, type, reason):
    exported = export(elementwise(body, type, type), target)
    assert any(reason in remark for remark in remarks(exported))
    assert not any("fu_types" in (each.fix or "") for each in exported.diagnostics)
    a = np.arange(1, 6).astype(type.replace("i", "int").replace("f", "float"))
    run(exported, 7 * a, a, 0 * a, np.int64(5), on_array=False)


LONG_PATH = "x = (x ^ 5) + 3;" * 16


def test_a_loop_of_more_than_32_instructions_is_split():
    body = f"int x = a[i]; {LONG_PATH} a[i] = x;"
    text = f"void f(int a[4]) {{ for (int i = 0; i < 4; i++) {{ {body} }} }}"
    exported = export(text, "openedge", "f.c")
    assert run(exported, i32(1, -2, 30, 400)).launches == 2


def test_a_recurrence_of_more_than_32_instructions_goes_to_the_host():
    text = f"int f(int x) {{ for (int i = 0; i < 4; i++) {{ {LONG_PATH} }} return x; }}"
    exported = export(text, "openedge", "f.c")
    assert not exported.kernels and "OpenEdgeCGRA's 32 instructions" in remarks(exported)[0]


@both_targets
def test_a_fault_is_told_as_the_program_has_it(target):
    with pytest.raises(NeuraError, match=r"k.mlir:8:.*out of bounds: index 5000"):
        run(export(GATHER, target), i32(5000), i32(1), np.int64(1))


@both_targets
def test_a_loop_with_too_many_iterations_is_refused(target):
    text = """func.func @f(%from: i32, %to: i32, %x: i32) -> i32 {
      %start = arith.index_cast %from : i32 to index
      %end = arith.index_cast %to : i32 to index
      %r = affine.for %i = %start to %end iter_args(%y = %x) -> i32 {
        %z = arith.muli %y, %y : i32
        affine.yield %z : i32
      }
      return %r : i32
    }"""
    exported = export(text, target)
    run(exported, *i32(-2, 1, 3))
    with pytest.raises(NeuraError, match="at most 2,147,483,647 iterations"):
        run(exported, *i32(-(2**31), 2**31 - 1, 3))


@both_targets
@pytest.mark.parametrize("seed", range(8))
def test_generated_programs(target, seed):
    features = frozenset(FEATURES[seed % 3 :: 3]) - {"long"}
    program = generate(seed, features, 1)
    exported = export(program.text, target)
    found = run(exported, *program.inputs.values(), on_array=False).outputs
    assert not differences(found, program.outputs)
