"""MLIR as versions 17 to 22 print it, and the texts to which they give different meanings."""

import math
from pathlib import Path

import numpy as np
import pytest

import neura
from neura.errors import NeuraError
from neura.frontend.printer import print_module
from neura.sim.compare import differences
from neura.sim.inputs import read_arrays
from neura.tools import compiler, opt
from tests.frontend.reading import function, read, refusal
from tests.support import i32, named, outputs

CASES = sorted(Path(__file__).with_name("cases").iterdir())
PRINTED = sorted(Path(__file__).with_name("printed").iterdir())
"""One program, as each `mlir-opt` prints it. A version that prints as the last did is left out."""


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_a_case_gives_its_expected_outputs(folder):
    verdict = neura.compile(folder / "kernel.mlir").check(read_arrays(folder / "inputs.npz"))
    assert not verdict.differences
    assert not differences(verdict.run.outputs, read_arrays(folder / "expected.npz"))


@pytest.mark.parametrize("path", PRINTED, ids=lambda path: path.stem)
def test_one_program_as_each_version_prints_it(path):
    version, form = path.stem.split("_")
    stated = int(version) if form == "generic" else None
    compiled = neura.compile(path, schedule="none", mlir_version=stated)
    a = np.arange(20, 32, dtype=np.int32)
    f, g = np.float32([[[1, 2], [5, 3]]]), np.ones((1, 2, 2), np.float32)
    found = compiled.check(named([a, f, g, 3])).run.outputs

    rows = a.reshape(3, 4)
    scaled = (rows * i32(5, -6, 7, -8)).astype(np.int8)
    a, g = np.where(np.triu(rows), scaled, rows).ravel(), g + f @ f
    assert found["arg0"].tolist() == a.tolist() and found["arg2"].tolist() == g.tolist()
    results = [found[f"result{n}"] for n in range(4)]
    assert results == [g[0, 0, 0] * g[0, 1, 1], a[0] | a[1], a[:4].sum(), f.max()]


def reduction(number, type):
    """An `affine.parallel` in generic form, whose kind of reduction is a number."""
    return f"""func.func @f(%a: memref<2x{type}>) -> {type} {{
  %r = "affine.parallel"() <{{reductions = [{number}], steps = [1],
      lowerBoundsGroups = dense<1> : tensor<1xi32>, lowerBoundsMap = affine_map<() -> (0)>,
      upperBoundsGroups = dense<1> : tensor<1xi32>, upperBoundsMap = affine_map<() -> (2)>}}> ({{
  ^bb0(%i: index):
    %x = affine.load %a[%i] : memref<2x{type}>
    affine.yield %x : {type}
  }}) : () -> {type}
  return %r : {type}
}}"""


def reduced(text, version=None):
    a = np.array([6, 3], np.float32 if "f32" in text else np.int32)
    return neura.compile("k.mlir", text=text, schedule="none", mlir_version=version)(a)


@pytest.mark.parametrize(
    ("number", "type", "old", "new"), [(9, "f32", 18, 3), (10, "i32", 18, 3), (11, "i32", 7, 3)]
)
def test_a_reduction_that_22_renumbered_needs_the_version(number, type, old, new):
    text = reduction(number, type)
    diagnostic = refusal(text)
    assert diagnostic.where.line == 2 and "up to MLIR 21" in diagnostic.cause
    assert "--mlir-version" in diagnostic.fix
    assert [reduced(text, version) for version in (17, 21, 22)] == [old, old, new]


@pytest.mark.parametrize(
    ("number", "type", "expected"),
    [(0, "f32", 9), (1, "i32", 9), (12, "f32", 18), (12, "i32", 2), (3, "f32", 6), (15, "i32", 5)],
)
def test_a_reduction_with_one_possible_meaning_does_not(number, type, expected):
    assert reduced(reduction(number, type)) == expected


def test_a_reduction_that_is_refused_in_one_version_is_not_taken_for_the_others():
    assert "'assign' up to MLIR 21, and 'andi' in 22" in refusal(reduction(2, "i32")).cause


def test_a_stated_version_is_not_overruled_by_the_types():
    with pytest.raises(NeuraError, match="'andi' cannot reduce f32"):
        reduced(reduction(12, "f32"), 20)


def test_the_kind_of_an_atomic_update_needs_the_version_too():
    text = """func.func @f(%a: memref<2xi32>) -> i32 {
      %i = arith.constant 0 : index
      %x = arith.constant 3 : i32
      %old = "memref.atomic_rmw"(%x, %a, %i) <{kind = 2 : i64}> : (i32, memref<2xi32>, index) -> i32
      %new = memref.load %a[%i] : memref<2xi32>
      return %new : i32 }"""
    assert "'assign' up to MLIR 21, and 'andi' in 22" in refusal(text).cause
    assert (reduced(text, 21), reduced(text, 22)) == (3, 2)


@pytest.mark.parametrize("debuginfo", [[], ["--mlir-print-debuginfo"]])
@pytest.mark.parametrize(("version", "number"), [(20, 9), (22, 12)])
def test_generic_output_has_the_versions_numbers_and_is_read_back(
    version, number, debuginfo, tmp_path
):
    source, printed = tmp_path / "in.mlir", tmp_path / "out.mlir"
    source.write_text(reduction(number, "f32"))
    flags = ["--mlir-print-op-generic", f"--mlir-version={version}", *debuginfo]
    assert opt.main([str(source), *flags, "-o", str(printed)]) == 0
    assert f"reductions = [{number}" in printed.read_text()
    assert reduced(printed.read_text()) == 18


def test_the_compiler_takes_the_version(tmp_path, capsys):
    path = tmp_path / "k.mlir"
    path.write_text(reduction(9, "f32"))
    assert compiler.main([str(path)]) == 1
    assert "k.mlir:2:3: error: reduction 9 is 'mulf'" in capsys.readouterr().err
    assert compiler.main([str(path), "--mlir-version", "19"]) == 0


@pytest.mark.parametrize("version", [16, 23, "20"])
def test_an_unknown_version_is_refused(version):
    with pytest.raises(NeuraError, match="from 17 to 22"):
        reduced(reduction(0, "f32"), version)


def grouped_convolution(groups, filters, weights, version=None):
    """The output's channels, when each element of the image is 1."""
    image = np.ones((1, groups, 1, 1, 1), np.int32)
    out = np.zeros((1, groups, filters, 1, 1), np.int32)
    arrays = image, weights.reshape(*weights.shape, 1, 1, 1), out
    a, b, c = (f"memref<{'x'.join(map(str, each.shape))}xi32>" for each in arrays)
    op = f"linalg.conv_2d_ngchw_fgchw ins(%a, %b : {a}, {b}) outs(%c : {c})"
    text = function(op, f"%a: {a}, %b: {b}, %c: {c}")
    neura.compile("k.mlir", text=text, schedule="none", mlir_version=version)(*arrays)
    return out.reshape(groups, filters).tolist()


def test_a_grouped_convolution_needs_the_version_unless_its_shapes_tell():
    square, wide = i32([1, 2], [3, 4]), i32([1, 2, 3], [4, 5, 6])
    with pytest.raises(NeuraError, match="gfchw in MLIR 17"):
        grouped_convolution(2, 2, square)
    assert grouped_convolution(2, 2, square, 17) == square.tolist()
    assert grouped_convolution(2, 2, square, 19) == square.T.tolist()
    assert grouped_convolution(2, 3, wide) == wide.tolist()
    assert grouped_convolution(3, 2, wide) == wide.T.tolist()


@pytest.mark.parametrize("name", ["maxf", "minf"])
def test_the_extremes_of_17_keep_a_nan(name):
    text = f"""func.func @f(%x: f32, %y: f32) -> f32 {{
      %r = arith.{name} %x, %y : f32
      return %r : f32 }}"""
    assert math.isnan(outputs(text, np.float32("nan"), np.float32(1), on_array=False)["result0"])


def test_the_data_layout_of_17_is_printed_as_later_versions_demand():
    def layout(type):
        return (
            f"#dlti.dl_spec<#dlti.dl_entry<i32, dense<32> : vector<2x{type}>>, "
            f"#dlti.dl_entry<!llvm.ptr, dense<64> : vector<4x{type}>>, "
            '#dlti.dl_entry<"dlti.stack_alignment", 128 : i32>>'
        )

    module = read(f"module attributes {{dlti.dl_spec = {layout('i32')}}} {{ {function('')} }}")
    assert layout("i64") in print_module(module)


@pytest.mark.parametrize(
    ("spaced", "plain"),
    [
        ("memref<256 x f32>", "memref<256xf32>"),
        ("memref< 2x ? x3 xi8 >", "memref<2x?x3xi8>"),
        ("memref<0 x 4 x index>", "memref<0x4xindex>"),
        ("memref<0x4 x f32, 1>", "memref<0x4xf32>"),
        ("memref<4 x\n f64, strided<[2]>>", "memref<4xf64, strided<[2]>>"),
    ],
)
def test_a_shape_may_have_spaces(spaced, plain):
    [op] = read(function("", f"%a: {spaced}")).ops
    assert str(op.function_type.inputs.data[0]) == plain


@pytest.mark.parametrize("type", ["tensor<4 x f32>", "vector<4 x 2 x f32>", "memref<* x f32>"])
def test_other_types_with_spaces_are_refused_by_name(type):
    assert "is not supported" in refusal(function("", f"%a: {type}")).cause
