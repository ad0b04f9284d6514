"""`--target firmware`: the C against the operation table and the compiler, and its refusals."""

import itertools
import math
import re
from pathlib import Path

import pytest

from neura.hardware.firmware import operations
from neura.hardware.firmware.scalars import from_word, literal, to_word
from neura.hardware.firmware.target import firmware_files
from neura.isa.ops import OPS
from neura.isa.types import WIDTH, Constant, is_float, real
from neura.tools import compiler
from tests.hardware.support import SMALL, STRICT, compile_strictly, tool
from tests.hardware.tools import needs
from tests.support import compile_text

TYPES = ("i1", "i13", "i32", "i64", "f16", "bf16", "f32", "f64")
REALS = (0.0, -0.0, 1.5, -2.5, 3.0, 1e-40, 2.0**31, -(2.0**63), 2.0**64, math.inf, math.nan)
REALS += (0.1, 3e-6, 65520.0)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edges(type):
    half = 1 << WIDTH[type] - 1
    values = REALS if is_float(type) else (0, 1, -1, 3, -7, WIDTH[type], half, half - 1, 77777)
    return list(dict.fromkeys(Constant.of(type, value) for value in values))


def signatures():
    for op in OPS.values():
        for *operands, result in itertools.product(TYPES, repeat=op.arity + 1):
            if op.accepts(operands, result):
                yield op, operands, result


@needs("cc")
def test_every_op_in_c_means_what_the_table_says(small):
    functions, calls, expected = {}, [], []
    for op, types, result in signatures():
        functions |= operations.functions(op.name, types, result)
        given = ["&device"] if op.divides else []
        given += [from_word(type, f"{type}[{index}]") for type, index in zip(types, "abc")]
        call = f"{operations.function_name(op.name, types, result)}({', '.join(given)})"
        loops = [f"for (int {n} = 0; {n} < {len(edges(t))}; {n}++)" for t, n in zip(types, "abc")]
        calls.append(f"{' '.join(loops)} show({to_word(result, call)});")
        for values in itertools.product(*map(edges, types)):
            words = [value.word for value in values]
            word = 0 if op.divides and not words[1] else op.evaluate(types, result, words)
            expected.append((op.name, values, result, word))
    tables = [
        f"{t}[{n}] = {to_word(t, literal(value))};"
        for t in TYPES
        for n, value in enumerate(edges(t))
    ]
    source = [
        '#include <stdio.h>\n#include "neura_runtime.h"\n#include "neura_scalars.h"',
        'static void show(unsigned long long word) { printf("%llu\\n", word); }',
        f"static volatile uint64_t {', '.join(f'{type}[16]' for type in TYPES)};",
        "static neura_device device;",
        *functions.values(),
        "int main(void) {",
        *tables,
        *calls,
        "return device.status != NEURA_DIVISION_BY_ZERO; }\n",
    ]
    Path("ops.c").write_text("\n".join(source))
    options = [
        *STRICT,
        "-O0",
        "-fsanitize=undefined",
        "-fno-sanitize-recover",
        f"-I{small / 'out'}",
    ]
    tool("cc", *options, "ops.c", *(small / "out").glob("*.c"), "-lm", "-o", "ops", cwd=".")
    found = map(int, tool("./ops", cwd=".").split())
    for (name, values, result, word), got in zip(expected, found, strict=True):
        if is_float(result) and math.isnan(real(result, word)):
            assert math.isnan(real(result, got)), (name, values)
        else:
            assert got == word, (name, values)


@needs("cc")
def test_the_driver_is_strict_c99_and_calls_no_heap_and_no_os(small):
    sources = sorted((small / "out").glob("*.c"))
    assert tool("cc", *STRICT, "-fno-stack-protector", "-r", *sources, "-o", "all.o", cwd=".") == ""
    needed = {line.split()[-1] for line in tool("nm", "-u", "all.o", cwd=".").splitlines()}
    assert needed - {"_GLOBAL_OFFSET_TABLE_"} <= {"memcmp", "memcpy", "memset"}


@needs("cc")
def test_the_driver_itself_refuses_a_damaged_bitstream_and_other_hardware(small):
    bitstream = ", ".join(map(str, (small / "out" / "bitstream.bin").read_bytes()))
    Path("main.c").write_text(f"""
        #include <assert.h>
        #include "neura_program.h"
        static uint8_t bits[] = {{{bitstream}}};
        static neura_bus_word identity = NEURA_IDENTITY;
        static neura_bus_word read(void *context, uint32_t offset) {{
          return !context && offset == 0 ? identity : 0;
        }}
        static neura_status open(size_t bytes) {{
          static neura_device device;
          const neura_platform platform = {{.read = read}};
          return neura_open(&device, &platform, bits, bytes, NULL, 0);
        }}
        int main(void) {{
          for (size_t n = 0; n < sizeof bits; n++) {{
            assert(open(n) == NEURA_DAMAGED_BITSTREAM);
            bits[n] ^= 1 << n % 8;
            assert(open(sizeof bits) == NEURA_DAMAGED_BITSTREAM);
            bits[n] ^= 1 << n % 8;
          }}
          assert(open(sizeof bits) == NEURA_OK);
          identity++;
          assert(open(sizeof bits) == NEURA_OTHER_HARDWARE);
        }}""")
    sources = (small / "out").glob("*.c")
    tool("cc", *STRICT, f"-I{small / 'out'}", "main.c", *sources, "-o", "main", cwd=".")
    tool("./main", cwd=".")


@needs("cc")
def test_a_run_checks_its_buffers_and_waits_after_a_fault():
    text = """
    func.func @f(%a: memref<?x4xi32>, %n: i32) -> i32 {
      %t = memref.alloc() : memref<100xi32>
      affine.for %i = 0 to 4 { affine.store %n, %a[0, %i] : memref<?x4xi32> }
      affine.for %i = 0 to 100 { affine.store %n, %t[%i] : memref<100xi32> }
      %x = affine.load %t[7] : memref<100xi32>
      %q = arith.divsi %x, %n : i32
      return %q : i32
    }"""
    for name, data in firmware_files(compile_text(text, SMALL).bundle).items():
        Path(name).write_bytes(data)
    Path("main.c").write_text(f"""
        #include <assert.h>
        #include "neura_program.h"
        static const uint8_t bits[] = {{{", ".join(map(str, Path("bitstream.bin").read_bytes()))}}};
        static unsigned issued, seen;
        static void write(void *context, uint32_t offset, neura_bus_word value) {{
          (void)context, (void)value;
          issued += offset == NEURA_CONTROL(0, NEURA_REGISTER_TRANSFER);
        }}
        static neura_bus_word read(void *context, uint32_t offset) {{
          if (offset == NEURA_CONTROL(0, NEURA_REGISTER_TRANSFERS_DONE))
            return seen < issued ? ++seen : seen;
          return !context && offset == 0 ? NEURA_IDENTITY : 0;
        }}
        static uint32_t address(void *context, const void *at) {{ return context != at; }}
        int main(void) {{
          static neura_device device;
          static uint8_t arena[NEURA_ARENA_BYTES];
          const neura_platform platform = {{NULL, write, read, address, NULL}};
          int32_t a[8], q;
          const neura_buffer right = neura_dense(a, 2, (int64_t[]){{2, 4}});
          neura_buffer wrong[] = {{right, right, right, neura_dense(a, 2, (int64_t[]){{4, 2}})}};
          wrong[0].elements = 7, wrong[1].offset = 1, wrong[2].strides[0] = 2;
          assert(!neura_open(&device, &platform, bits, sizeof bits, arena, sizeof arena));
          for (int n = 0; n < 4; n++)
            assert(neura_run(&device, wrong[n], 1, &q) == NEURA_BAD_ARGUMENT && !issued);
          assert(neura_run(&device, right, 0, &q) == NEURA_DIVISION_BY_ZERO);
          assert(issued && seen == issued);
          assert(neura_run(&device, right, 1, &q) == NEURA_OK);
          device.program++;
          assert(neura_run(&device, right, 1, &q) == NEURA_OTHER_PROGRAM);
        }}""")
    tool("cc", *STRICT, *Path().glob("*.c"), "-o", "main", cwd=".")
    tool("./main", cwd=".")


@needs("cc")
def test_names_from_the_users_files_stay_text():
    name = "f */ BREAK ??/ \\0A#error"
    text = f"""
    memref.global "private" constant @"{name}g" : memref<2xi32> = dense<[1, 2]>
    func.func @"{name}"(%a: memref<2xi32>) {{
      %g = memref.get_global @"{name}g" : memref<2xi32>
      affine.for %i = 0 to 2 {{
        %x = affine.load %g[%i] : memref<2xi32>
        affine.store %x, %a[%i] : memref<2xi32>
      }} loc("{name}.c":1:1)
      return
    }}"""
    files = firmware_files(compile_text(text).bundle)
    compile_strictly(files, ["neura_program.c"])
    assert b"BREAK" in files["neura_program.h"]


def test_the_listing_has_every_op_of_the_kernels(small):
    def count(pattern, paths):
        return sum(len(re.findall(pattern, path.read_text())) for path in paths)

    for opcode in ("LOAD_INDEXED", "STORE_INDEXED", "MUL", "XOR"):
        listed = count(rf": {opcode} ", [small / "out" / "bitstream.txt"])
        assert listed == count(rf" {opcode},", (small / "out").glob("*.asm")) > 0


def test_an_op_without_a_circuit_is_refused_by_name(capsys):
    Path("k.c").write_text(
        "#include <math.h>\nvoid f(float a[8]) {\n for (int i = 0; i < 8; i++) a[i] = expf(a[i]); }"
    )
    assert compiler.main(["k.c", "--target", "firmware", "-o", "out"]) == 1
    assert re.search(r"k.c:3:\d+: error: kernel_0 uses the 'exp' unit", capsys.readouterr().err)
    assert not Path("out").exists()


def test_a_kernel_past_the_generous_sizes_is_refused_by_name(capsys):
    loops = "".join(f"for (int i{n} = 0; i{n} < 2; i{n}++) " for n in range(9))
    element = "a[" + " + ".join(f"{1 << n} * i{n}" for n in range(9)) + "]"
    Path("k.c").write_text(f"void f(int a[512]) {{ {loops} {element} = 1; }}")
    assert compiler.main(["k.c", "--schedule", "none", "--target", "firmware", "-o", "out"]) == 1
    assert "it has 9 counters, and 'counter_depth' is 8" in capsys.readouterr().err


def test_a_target_needs_a_folder(capsys):
    assert compiler.main(["k.c", "--target", "firmware"]) == 2
    assert "add -o DIR" in capsys.readouterr().err


@needs("cc")
def test_the_driver_names_the_assertion_that_failed():
    text = 'func.func @f(%ok: i1) { cf.assert %ok, "a \\"size\\"??/\\n" return }'
    Path("k.mlir").write_text(text)
    options = ["--architecture-spec", "silicon_4x4", "--target", "firmware", "-o", "out"]
    assert compiler.main(["k.mlir", *options]) == 0
    Path("main.c").write_text("""#include <stdio.h>
        #include "neura_program.h"
        int main(void) {
          static neura_device device;
          device.program = NEURA_PROGRAM;
          if (neura_run(&device, 0) != NEURA_CHECK_FAILED) return 1;
          fputs(neura_failed_check(&device), stdout);
          return neura_run(&device, 1) != NEURA_OK || neura_failed_check(&device);
        }\n""")
    tool("cc", *STRICT, "-Iout", "main.c", *Path("out").glob("*.c"), "-lm", "-o", "main", cwd=".")
    assert tool("./main", cwd=".") == 'k.mlir:1:25: assertion failed: a "size"??/\n'
