"""The compiler finds the fused ops of the architecture file, and the simulator carries them out."""

from collections import Counter

import numpy as np
import pytest

from neura.api import compile_program, prepared
from neura.arch.reader import parse_architecture
from neura.cost.forecast import forecast
from neura.cost.model import Analytic
from neura.errors import NeuraError
from neura.isa.bundle import parse_bundle
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.machine import Machine
from tests.support import AS_WRITTEN, COUNTERS, NO_COUNTERS, both_forms, named

MAC = "fused_ops: {mac: a * b + c}\n"
DOT = "fused_ops:\n  dot4: c + " + " + ".join(f"i8(a, {n}) * i8(b, {n})" for n in range(4)) + "\n"


def arguments(*shapes):
    rng = np.random.default_rng(1)
    return [rng.integers(np.iinfo(t).min, np.iinfo(t).max, n, t) for n, t in shapes]


def compiled_from(source, spec, schedule=AS_WRITTEN):
    return compile_program("k.c", parse_architecture(spec, "a.yaml"), None, source, schedule)


def opcodes(source, spec, given, schedule=AS_WRITTEN):
    """Those of the kernels, once the run equals the reference's."""
    compiled = compiled_from(source, spec, schedule)
    assert not compiled.diagnostics and not compiled.check(named(given)).differences
    return Counter(op.opcode for kernel in compiled.bundle.kernels.values() for op in kernel.ops)


def elementwise(*statements):
    body = " ".join(f"y[{n}][i] = {text};" for n, text in enumerate(statements))
    return (
        "void f(unsigned y[8][16], unsigned p[16], unsigned q[16], unsigned r[16]) {\n"
        f"  for (int i = 0; i < 16; i++) {{ unsigned a = p[i], b = q[i], c = r[i]; {body} }} }}"
    )


WORDS = arguments(((8, 16), np.uint32), *[(16, np.uint32)] * 3)


def test_operands_match_either_way_round_and_a_shared_product_stays():
    source = elementwise("a * b + c", "b + c * a", "7 * a + 9", "b * c + a", "b * c", "a - a * a")
    found = opcodes(source, MAC, WORDS)
    assert (found["fused_mac"], found["mul"], found["add"]) == (3, 2, 1)


def test_numbers_and_repeated_operands_must_agree():
    spec = "fused_ops: {poly: (a * a ^ 5) - b}"
    source = elementwise("(a * a ^ 5) - b", "(b * c ^ 5) - a", "(b * b ^ 6) - a", "a - (c * c ^ 5)")
    assert opcodes(source, spec, WORDS)["fused_poly"] == 1


def test_lanes_that_the_program_takes_out_of_a_word():
    spec = "fused_ops: {mix: 'i8(a, 1) * u8(b, 2) + i16(c, 1)'}"
    source = elementwise(
        "(signed char)(a >> 8) * (b >> 16 & 255) + ((int)c >> 16)",
        "((int)(b << 16) >> 24) * (unsigned char)(c >> 16) + (short)(a >> 16)",
        "(unsigned char)(c >> 8) * (a >> 16 & 255) + ((int)b >> 16)",
    )
    assert opcodes(source, spec, WORDS)["fused_mix"] == 2


def test_a_multiply_add_stands_in_for_a_missing_multiplier():
    spec = MAC + "tile_defaults: {fu_types: [mac, logic, counter, mem_indexed]}"
    assert opcodes(elementwise("a * b ^ c", "a * c"), spec, WORDS)["fused_mac"] == 2


SUM = """int f(int p[16], int q[16]) {
  int s = 0;
  for (int i = 0; i < 16; i++) s += p[i] * q[i];
  return s;
}"""


@pytest.mark.parametrize(("latency", "count"), [(1, 1), (2, 0)])
def test_it_is_left_out_where_it_would_slow_a_recurrence(latency, count):
    spec = MAC + f"fu_latencies: {{mac: {latency}}}"
    assert opcodes(SUM, spec, arguments(*[(16, np.int32)] * 2))["fused_mac"] == count


def dot(start=0, shift=0, columns=32, element="signed char"):
    products = " + ".join(f"q[k + {n + shift}] * p[i][k + {n + shift}]" for n in range(4))
    return (
        f"void f(int y[6], {element} p[6][{columns}], {element} q[32]) {{\n"
        "  for (int i = 0; i < 6; i++) { int s = 0;\n"
        f"    for (int k = {start}; k < 24; k += 4) s += {products};\n"
        "    y[i] = s; } }"
    )


def bytes_for(columns=32, type=np.int8):
    return arguments((6, np.int32), ((6, columns), type), (32, type))


@both_forms
@pytest.mark.parametrize("memory", ["", "scratchpad: {banks: 4}\ntile_defaults: {data_width: 32}"])
def test_adjacent_bytes_are_loaded_as_one_word(spec, memory):
    found = opcodes(dot(), spec + DOT + memory, bytes_for())
    assert (found["fused_dot4"], found["load_indexed"], found["mul"]) == (1, 2, 0)


@pytest.mark.parametrize(
    ("source", "given", "count"),
    [
        (dot(start=1, shift=3), bytes_for(), 1),
        (dot(start=1), bytes_for(), 0),
        (dot(shift=2), bytes_for(), 0),
        (dot(columns=30), bytes_for(30), 0),
        (dot(element="unsigned char"), bytes_for(type=np.uint8), 0),
        (dot().replace("s += q", "q[k + 5] = s, s += q"), bytes_for(), 0),
    ],
    ids=["aligned", "odd start", "odd shift", "odd rows", "unsigned", "written"],
)
def test_only_bytes_that_are_proved_to_fill_a_word(source, given, count):
    assert opcodes(source, COUNTERS + DOT, given)["fused_dot4"] == count


TINY = "per_cgra_defaults: {rows: 2, columns: 2, ctrl_mem_items: 3}\n"


def test_a_loop_that_fits_only_once_it_is_fused_is_not_split():
    assert opcodes(dot(), TINY + DOT, bytes_for())["load_indexed"] == 2


def test_the_search_unrolls_for_it():
    source = SUM.replace("int p", "signed char p").replace("int q", "signed char q")
    given = arguments(*[(4096, np.int8)] * 2)
    found = opcodes(source.replace("16", "4096"), DOT, given, ScheduleTasks())
    assert found["fused_dot4"] and not found["mul"]


@pytest.mark.parametrize(
    ("source", "spec"),
    [(dot(), TINY + DOT), (dot(), NO_COUNTERS + DOT), (elementwise("a * b + c", "c * c + a"), MAC)],
    ids=["dot", "dot without counters", "mac"],
)
def test_the_estimate_counts_them(source, spec, tmp_path):
    arch, path = parse_architecture(spec, "a.yaml"), tmp_path / "k.c"
    path.write_text(source)
    ctx, module = prepared(path, arch, None)
    [stage] = AS_WRITTEN.scheduled(ctx, module).standing()
    [estimate] = forecast(stage.body, arch, Analytic(), {}, False).kernels
    [kernel] = compiled_from(source, spec).bundle.kernels.values()
    units = Counter(node.unit for node in estimate.graph.nodes)
    fused = sum(op.opcode.startswith("fused_") for op in kernel.ops)
    assert units[arch.fused_ops[0].name] == fused > 0 == units["mul"]
    assert units["mem_indexed"] == sum(op.accesses_memory for op in kernel.ops)


def edited(files, name, old, new):
    assert old.encode() in files[name]
    return parse_bundle((files | {name: files[name].replace(old.encode(), new.encode())}).get)


def test_a_bundle_holds_the_meaning_and_is_checked():
    files, given = compiled_from(dot(), DOT).bundle.files(), bytes_for()
    plain = Machine(parse_bundle(files.get)).run(given).outputs["arg0"]
    other = Machine(edited(files, "array.yaml", "c + i8", "c - i8")).run(given).outputs["arg0"]
    assert not np.array_equal(plain, other)
    with pytest.raises(NeuraError, match="the array has no op FUSED_DOT5"):
        edited(files, "kernel_0.yaml", "DOT4", "DOT5")
    with pytest.raises(NeuraError, match="a packed load is not aligned"):
        Machine(edited(files, "kernel_0.yaml", "[[0, 1]]", "[[2, 1]]")).run(given)
