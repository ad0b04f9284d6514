"""The native run alone: what LLVM IR means there, and how a run may end."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from neura.errors import NeuraError
from neura.isa.layout import POINTER, Number, struct_of
from neura.isa.ops import OPS
from neura.isa.signature import Region, Signature
from neura.isa.types import to_word
from neura.witness.program import NativeProgram, Passed, Watched
from neura.witness.run import Witness
from tests.sim.signatures import F32, I8, I32, part

WORDS = Signature((Region("arg0", I32, (None,)),), (part(0, 0, "i32"),))
FOREVER = "br label %loop\nloop: br label %loop\nend:"


def program(body, rest="", **options):
    text = f"define void @f(ptr %a) {{\n{body}\nret void }}\n{rest}"
    return NativeProgram(text, "@f", WORDS, (Passed(0, POINTER),), **options)


def run(native, *arguments):
    with Witness(native) as witness:
        return witness.run(arguments, 0)


def words_after(native, *words):
    done = run(native, np.array(words, np.uint32))
    assert done.failure is None
    return done.arguments[0].tolist()


INTEGERS = [(-(2**31), -1), (-7, 32), (5, 33), (-9, 2)]
REALS = [(0.0, -0.0), (-0.0, 0.0), (float("nan"), 2.0), (3e20, -3e20)]


@pytest.mark.parametrize("lanes", [0, 4], ids=["scalar", "vector"])
@pytest.mark.parametrize(
    ("op", "llvm"),
    [
        ("shl", "shl nsw {i} %x, %y"),
        ("lshr", "lshr exact {i} %x, %y"),
        ("ashr", "ashr {i} %x, %y"),
        ("div", "sdiv {i} %x, %y"),
        ("rem", "srem {i} %x, %y"),
        ("divu", "udiv {i} %x, %y"),
        ("fptosi", "fptosi {f} %x to {i}"),
        ("fptoui", "fptoui {f} %y to {i}"),
        ("fminnum", "call nnan nsz {f} @llvm.minnum({f} %x, {f} %y)"),
        ("fmaxnum", "tail call {f} @llvm.maxnum({f} %x, {f} %y)"),
    ],
)
def test_poison_has_the_meaning_of_the_operation_table(op, llvm, lanes):
    source, target = "f32" if op[0] == "f" else "i32", "f32" if "num" in op else "i32"
    types = {"i": "<4 x i32>", "f": "<4 x float>"} if lanes else {"i": "i32", "f": "float"}
    calls = [f"call void @g(ptr %a, i64 {n})" for n in range(1 if lanes else 4)]
    rest = f"""define void @g(ptr %a, i64 %n) {{
      %p = getelementptr inbounds i32, ptr %a, i64 %n
      %q = getelementptr i32, ptr %p, i64 4
      %x = load {types[source[0]]}, ptr %p
      %y = load {types[source[0]]}, ptr %q
      %r = {llvm.format(**types)}
      store {types[target[0]]} %r, ptr %p
      ret void }}"""
    pairs = [[to_word(source, x) for x in pair] for pair in (REALS if op[0] == "f" else INTEGERS)]
    found = words_after(program("\n".join(calls), rest), *np.array(pairs).T.ravel())
    operands = [pair[1:] if op == "fptoui" else pair[: OPS[op].arity] for pair in pairs]
    assert found[:4] == [OPS[op].evaluate([source] * len(x), target, x) for x in operands]


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        ("@llvm.fmuladd.f32(float %x, float %x, float 0xBFF0020000000000)", 0.0),
        ("@fmaf(float %x, float %x, float 0xBFF0020000000000)", 2.0**-24),
        ("@fminf(float 0.0, float -0.0)", -0.0),
        ("@llvm.powi.f32.i32(float 2.0, i32 -3)", 0.125),
        ("@llvm.vector.reduce.fmax.v2f32(<2 x float> <float 0.0, float -0.0>)", 0.0),
    ],
)
def test_float_functions(call, wanted):
    body = f"%x = load float, ptr %a\n%r = call float {call}\nstore float %r, ptr %a"
    rest = "declare float @fmaf(float, float, float)\ndeclare float @fminf(float, float)"
    found = words_after(program(body, rest), to_word("f32", 1 + 2**-12))
    assert found == [to_word("f32", wanted)]


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        (FOREVER, "may never end"),
        ("store i32 1, ptr null", "crashes"),
        ("%big = alloca [999 x i64]\ncall void @f(ptr %big)", "crashes"),
        ("call void @exit(i32 0)", "calls exit"),
        ("call void @llvm.trap()", "traps"),
        ("unreachable\nend:", "unreachable"),
        ("%x = load i32, ptr %a\n%r = urem i32 1, %x", "divides by zero"),
        ("%r = call i32 @getpid()", "calls getpid, which is not defined"),
        ("%r = load ptr, ptr @environ", "uses environ, which is not defined"),
        ('%r = call i32 asm "nop", "=r"()', "inline assembly"),
        ("call void @llvm.x86.sse2.pause()", "llvm.x86.sse2.pause"),
    ],
)
def test_a_run_that_does_not_end_says_why(body, failure):
    rest = "declare void @exit(i32)\ndeclare i32 @getpid()\n@environ = external global ptr"
    assert failure in run(program(body, rest), np.int32([0])).failure


def test_the_library_does_nothing_but_compute():
    body = """%stream = load ptr, ptr @stderr
      %same = call ptr (ptr, ...) @"print it"(ptr %a, ptr %stream)
      %old = call ptr @malloc(i64 4)
      %n = call i64 @strlen(ptr @text)
      %short = trunc i64 %n to i32
      store i32 %short, ptr %old
      %new = call ptr @realloc(ptr %old, i64 8)
      call void @free(ptr %new)
      %both = load i64, ptr %new
      %fine = icmp eq i64 %both, 99
      br i1 %fine, label %end, label %fail
    fail:
      call void @__assert_fail(ptr null, ptr null, i32 0, ptr null)
      unreachable
    end:
      store i64 %both, ptr %same"""
    rest = """@stderr = external global ptr
      @text = private constant [19 x i8] c"a nsw ; @b, !c !0 \\00"
      declare ptr @"print it"(ptr, ...)
      declare ptr @malloc(i64)
      declare ptr @realloc(ptr, i64)
      declare void @free(ptr)
      declare i64 @strlen(ptr)
      declare void @__assert_fail(ptr, ptr, i32, ptr) noreturn"""
    assert words_after(program(body, rest, dropped=frozenset(['@"print it"'])), 7, 7) == [18, 0]


def test_another_targets_module_with_constructors_and_exceptions():
    text = """target datalayout = "e-m:o-i64:64-i128:128-n32:64-S128"
      target triple = "arm64-apple-macosx14.0.0"
      $g = comdat any
      @t = internal thread_local global [2 x i32] [i32 1, i32 2], section "__DATA,__t"
      declare i32 @__gxx_personality_v0(...)
      define internal void @start() { store i32 5, ptr @t
        ret void }
      define linkonce_odr fastcc i32 @g() #0 comdat {
        %p = call ptr @llvm.threadlocal.address.p0(ptr @t)
        %x = load i32, ptr %p, !range !0
        ret i32 %x }
      define void @f(ptr %a) personality ptr @__gxx_personality_v0 {
        %x = invoke fastcc i32 @g() to label %fine unwind label %thrown
      fine:
        switch i32 %x, label %end [ i32 5, label %five ]
      five:
        store i32 %x, ptr %a
        br label %end
      end:
        ret void
      thrown:
        %e = landingpad { ptr, i32 } cleanup
        resume { ptr, i32 } %e }
      attributes #0 = { "target-cpu"="apple-m1" "target-features"="+neon" }
      !0 = !{i32 0, i32 3}"""
    watched = (Watched("t", "@t", 0, ((2, 4),), "i32"), Watched("u", "@gone", 0, (), "i32"))
    native = NativeProgram(text, "@f", WORDS, (Passed(0, POINTER),), ("@start",), watched=watched)
    done = run(native, np.int32([0]))
    assert done.arguments[0].tolist() == [5]
    assert {name: array.tolist() for name, array in done.globals.items()} == {"t": [5, 2]}


def test_values_are_passed_as_the_function_takes_them():
    text = """define double @f(i32 %c, double %x, <2 x float> %p, ptr byval([2 x float]) %q) {
      %a = sitofp i32 %c to double
      %y = extractelement <2 x float> %p, i32 1
      %z = load float, ptr %q
      %s = fadd float %y, %z
      %b = fpext float %s to double
      %t = fadd double %a, %b
      %r = fadd double %t, %x
      ret double %r }"""
    pair = struct_of([F32, F32])
    regions = tuple(Region(f"arg{n}", x, (), "value") for n, x in enumerate([I8, F32, pair, pair]))
    parts = (part(0, 0, "i8"), part(1, 0, "f32"), part(2, 4, "f32"), part(3, 0, "f32"))
    passed = (
        Passed(0, I32, 0),
        Passed(1, Number("f64"), 0),
        Passed(2, pair, 0),
        Passed(3, POINTER),
    )
    native = NativeProgram(text, "@f", Signature(regions, parts), passed)
    done = run(native, np.array(-1, "i1"), *(np.array(x, "f4") for x in (0.5, 10, 100)))
    assert np.frombuffer(done.result).tolist() == [109.5]


def test_the_compilers_own_routines_are_found():
    body = "%x = load i128, ptr %a, align 4\n%r = udiv i128 %x, 7\nstore i128 %r, ptr %a, align 4"
    assert words_after(program(body), 0, 0, 0, 14) == [0, 0, 0, 2]


def test_what_cannot_be_compiled_is_an_error():
    with pytest.raises(NeuraError, match="cannot be run natively"):
        run(program("nonsense"), np.int32([0]))


def script(body, cycles):
    return (
        "from tests.witness.test_native_runs import *\n"
        f"with Witness(program({body!r})) as witness:\n"
        f"    print(witness.run([np.int32([0])], {cycles}).failure)"
    )


ROOT = Path(__file__).parents[2]


def test_it_runs_in_little_address_space():
    command = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "-", sys.executable, "-c", script("", 0)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.stdout == "None\n", done.stderr


def test_it_dies_with_its_parent():
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def is_gone():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with psutil.Popen([sys.executable, "-c", script(FOREVER, 10**9)], cwd=ROOT) as parent:
        wait_until(lambda: any(x.num_threads() > 1 for x in parent.children()))
        (child,) = parent.children()
        parent.kill()
    wait_until(is_gone)
