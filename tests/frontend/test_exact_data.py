"""Constants, the contents of globals and affine expressions come back from text unchanged."""

import struct

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from xdsl.dialects import arith
from xdsl.dialects.builtin import AffineMapAttr, FloatAttr, ModuleOp
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap

from neura.dialects import affine
from neura.dialects.elements import float_bits
from neura.dialects.memref import GlobalOp, global_bytes
from neura.frontend.printer import print_module
from tests.frontend.reading import function, read

QUICK = settings(max_examples=100, deadline=None, derandomize=True, database=None)


def versions(text: str) -> list[ModuleOp]:
    module = read(text)
    return [module, read(print_module(module)), read(print_module(module, generic=True))]


def assert_float(literal: str, type: str, bits: int) -> None:
    for module in versions(function(f"%x = arith.constant {literal} : {type}")):
        (value,) = (op.value for op in module.walk() if isinstance(op, arith.ConstantOp))
        assert isinstance(value, FloatAttr)
        assert float_bits(value.value.data, value.type) == bits


@QUICK
@given(st.integers(0, 2**32 - 1))
@example(0x7F800001)
@example(0xFFC12345)
@example(0xFF800000)
@example(0x7F7FFFFF)
@example(0x80000000)
@example(1)
def test_any_f32(bits: int) -> None:
    assert_float(hex(bits), "f32", bits)


@QUICK
@given(st.integers(0, 2**64 - 1))
@example(0x7FF0000000000001)
@example(0x7FEFFFFFFFFFFFFF)
@example(2**63)
@example(1)
def test_any_f64(bits: int) -> None:
    assert_float(hex(bits), "f64", bits)


@pytest.mark.parametrize(
    ("literal", "bits"),
    [("0.1", 0x3DCCCCCD), ("-0.0", 2**31), ("1.0e-45", 1), ("1.0e39", 0x7F800000)],
)
def test_f32_decimals(literal: str, bits: int) -> None:
    assert_float(literal, "f32", bits)


RESOURCE = '\n{-# dialect_resources: {builtin: {w: "0x0200000001000200"}} #-}'


@pytest.mark.parametrize(
    ("definition", "wanted"),
    [
        ("memref<2xf32> = dense<[0.0, -0.0]>", struct.pack("<2f", 0.0, -0.0)),
        ("memref<2xf32> = dense<[0x7F800001, 1.5]>", struct.pack("<If", 0x7F800001, 1.5)),
        ("memref<2x2xi16> = dense<[[1, -2], [65535, 4]]>", struct.pack("<4h", 1, -2, -1, 4)),
        ("memref<5000xindex> = dense<-7>", struct.pack("<q", -7) * 5000),
        ("memref<f64> = dense<2.5>", struct.pack("<d", 2.5)),
        ("memref<3xi1> = dense<[true, false, true]>", b"\1\0\1"),
        ('memref<10xi1> = dense<"0x0502">', b"\1\0\1\0\0\0\0\0\0\1"),
        ('memref<2xi24> = dense<"0x010000FFFFFF">', struct.pack("<2i", 1, -1)),
        (f'memref<200xi8> = dense<"0x{bytes(range(200)).hex()}">', bytes(range(200))),
        ('memref<2xi16> = dense<"0x0100">', b"\1\0\1\0"),
        ("memref<2xi16> = dense_resource<w>" + RESOURCE, b"\1\0\2\0"),
        ("memref<0xi8> = dense<>", b""),
        ("memref<4xi8> = uninitialized", None),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_contents_of_globals(definition: str, wanted: bytes | None) -> None:
    for module in versions(f"memref.global @g : {definition}"):
        (op,) = module.ops
        assert isinstance(op, GlobalOp)
        assert global_bytes(op) == wanted


def test_a_large_splat_is_not_expanded() -> None:
    module = read("memref.global @g : memref<1000000000xf32> = dense<1.0>")
    assert "dense<1.000000e+00>" in print_module(module)


VARIABLES = st.sampled_from([AffineExpr.dimension(0), AffineExpr.symbol(0)])


def compound(parts: st.SearchStrategy[AffineExpr]) -> st.SearchStrategy[AffineExpr]:
    kinds = list(AffineBinaryOpKind)
    ring = st.sampled_from([AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul])
    positive = st.integers(1, 3).map(AffineExpr.constant)
    signed = st.integers(-2, 2).map(AffineExpr.constant)
    return st.builds(AffineBinaryOpExpr, ring, parts, signed) | st.builds(
        AffineBinaryOpExpr, st.sampled_from(kinds), parts, parts | positive
    )


@settings(QUICK, max_examples=300)
@given(st.recursive(VARIABLES, compound, max_leaves=8))
def test_an_expression_keeps_its_shape(expr: AffineExpr) -> None:
    module = read(function("%x = affine.apply affine_map<(i)[n] -> (i)>(%n)[%n]", "%n: index"))
    (apply,) = (op for op in module.walk() if isinstance(op, affine.ApplyOp))
    apply.map = AffineMapAttr(AffineMap(1, 1, (expr,)))
    assert read(print_module(module)).is_structurally_equivalent(module)
