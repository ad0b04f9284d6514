"""What the entry function does not reach is passed over, whatever its dialect."""

import numpy as np
import pytest

import neura
from neura.errors import NeuraError
from neura.tools import explore, opt

KERNEL = """#next = affine_map<(d0) -> (d0 + 1)>
!table = memref<3xi32>
memref.global "private" constant @table : !table = dense<[10, 20, 30]>
func.func private @look_up(%i: index) -> i32 {
  %table = memref.get_global @table : !table
  %n = affine.apply #next(%i)
  %x = memref.load %table[%n] : !table
  return %x : i32
}
func.func @kernel(%a: memref<2xi32>) {
  affine.for %i = 0 to 2 {
    %x = func.call @look_up(%i) : (index) -> i32
    affine.store %x, %a[%i] : memref<2xi32>
  }
  return
}
"""
MAIN = """func.func @main(%count: i32, %words: memref<?xmemref<?xi8>>) {
  %a = memref.alloc() : memref<2xi32>
  call @kernel(%a) : (memref<2xi32>) -> ()
  vector.print %count : i32
  return
}
"""
OTHERS = {
    "printf": 'llvm.mlir.global internal constant @format("} %d {\\0A\\00") {addr_space = 0 : i32}'
    "\nllvm.func @printf(!llvm.ptr, ...) -> i32",
    "declaration": "func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c}",
    "main": MAIN,
    "branches": "func.func @spin() {\n  cf.br ^again  // }\n^again:\n  cf.br ^again\n}",
    "global": "memref.global @tables : memref<2xf80> = dense<[1.0, 2.0]>",
    "aliases": "#sparse = #sparse_tensor.encoding<{map = (d0) -> (d0 : compressed)}>\n"
    "!wide = vector<[4]xf32>\nfunc.func private @g(tensor<4xf32, #sparse>, !wide)",
    "transform": """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) { transform.yield }
    }""",
    "gpu": "gpu.module @kernels { gpu.func @kernel() kernel { gpu.return } }",
    "generic": '"func.func"() <{function_type = (f80) -> (), sym_name = "g"}> ({\n'
    '^bb0(%x: f80):\n  "func.return"() : () -> ()\n}) : () -> ()',
}


def filled(text, entry="kernel"):
    a = np.zeros(2, np.int32)
    neura.compile("k.mlir", text=text, entry=entry, schedule="none")(a)
    return a.tolist()


@pytest.mark.parametrize("other", OTHERS.values(), ids=OTHERS)
def test_before_or_after_the_entry(other):
    assert filled(f"{other}\n{KERNEL}") == filled(f"{KERNEL}{other}\n") == [20, 30]


def test_inside_a_module():
    aliases, _, rest = KERNEL.partition("memref.global")
    inside = "\n".join(OTHERS[name] for name in ("printf", "transform", "main"))
    text = f'{aliases}module @m attributes {{a.b = "c"}} {{\n{inside}\nmemref.global{rest}}}'
    assert filled(text) == [20, 30]


def test_a_resource_whose_name_looks_like_an_operation():
    text = KERNEL.replace("dense<[10, 20, 30]>", "dense_resource<torch_tensor_3_torch.int32>")
    blob = 'torch_tensor_3_torch.int32: "0x04000000010000000200000003000000"'
    assert filled(f"{text}{MAIN}{{-# dialect_resources: {{builtin: {{{blob}}}}} #-}}") == [2, 3]


def test_the_default_entry_needs_no_flag():
    assert filled(f"{OTHERS['printf']}\n{KERNEL}", None) == [20, 30]


def test_a_main_that_cannot_be_read_is_not_swapped_for_another_function():
    with pytest.raises(NeuraError, match=r"(?s)k.mlir:20:3: .*'vector.print'.* with --entry"):
        filled(KERNEL + MAIN, None)


def test_what_the_entry_reaches_is_refused_at_its_own_line():
    text = MAIN + KERNEL.replace("  return %x", "  vector.print %x : i32\n  return %x")
    with pytest.raises(NeuraError, match=r"k.mlir:14:3: error: 'vector.print'"):
        filled(text)


def test_a_wrong_entry_is_reported_before_the_code_that_cannot_be_read():
    with pytest.raises(NeuraError, match=r"(?s)no function 'kernal'.*look_up, kernel, main"):
        filled(KERNEL + MAIN, "kernal")


def test_code_that_runs_before_the_entry_is_not_passed_over():
    with pytest.raises(NeuraError, match="global_ctors"):
        filled(f"{KERNEL}llvm.mlir.global_ctors {{ctors = [@start], priorities = [0 : i32]}}")


def test_neura_opt_drops_a_function_only_if_it_is_to_inline(tmp_path, capsys):
    path = tmp_path / "k.mlir"
    path.write_text(KERNEL + MAIN)
    assert opt.main([str(path)]) == 1
    assert opt.main([str(path), "--inline=entry=kernel"]) == 0
    assert "@kernel" in capsys.readouterr().out


def test_a_sweep_takes_the_entry(tmp_path):
    path = tmp_path / "k.mlir"
    path.write_text(KERNEL + MAIN)
    flags = ["--entry", "kernel", "--schedule", "none", "--vary", "per_cgra_defaults.rows=2"]
    assert explore.main([str(path), *flags, "-o", str(tmp_path / "sweep")]) == 0
