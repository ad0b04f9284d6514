"""Structs at the boundary: callers give and get regions, whatever parts the program has."""

import re
from dataclasses import replace

import numpy as np
import pytest

from neura.errors import NeuraError
from neura.explore.trial import Trial, load_workload
from neura.isa.bundle import parse_bundle
from neura.isa.layout import Array, Member, Struct, struct_of
from neura.tools import compiler, opt, sim
from tests.sim.signatures import (
    F32,
    HANDLES,
    I8,
    I32,
    MOVE,
    SCALE,
    STEP,
    U32,
    UNLINK,
    incrementing,
)
from tests.support import compile_text

ITEM = [("n", ">i4"), ("tag", "i1"), ("v", "f4", 2)]
BITS = Struct((Member("low", 0, U32, (0, 3)), Member("high", 0, I32, (3, 9))), 4, 4)
UNION = Struct((Member("real", 0, F32), Member("word", 0, I32)), 4, 4, union=True)


def items(dtype=ITEM):
    return np.array([(n, 7, (n, 0.5)) for n in (1, 2, 3)], dtype)


def test_members_match_by_name_in_any_order_and_alignment():
    every = np.repeat(items(), 2)
    compile_text(SCALE)(every[::2])
    assert every["n"].tolist() == [2, 1, 4, 2, 6, 3]
    assert every["v"][::2].tolist() == [[1, 1.5], [2, 2.5], [3, 3.5]]
    assert every["tag"].tolist() == [7] * 6


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(3, ITEM[:2]), "arg0.v is missing"),
        (np.zeros(3, [*ITEM, ("w", "f4")]), "arg0 has no member w"),
        (np.zeros(3, [*ITEM[:2], ("v", "f8", 2)]), "arg0.v has dtype float64, but needs float32"),
        (np.zeros(3, [*ITEM[:2], ("v", "f4", 3)]), "arg0.v has shape (3, 3), but needs (3, 2)"),
        (np.zeros((3, 4), "f4"), "[('tag', 'i1'), ('v', ('f4', (2,))), ('n', 'i4')]"),
        (np.zeros((3, 1), ITEM), "arg0 has shape (3, 1)"),
        (np.zeros(2, ITEM), "access to arg0.v out of bounds"),
        ([1, 2], "arg0 is a list"),
        ({"m": 1}, "arg0 has no member m"),
    ],
)
def test_a_wrong_argument_is_named(array, message):
    with pytest.raises(NeuraError, match=re.escape(message)):
        compile_text(SCALE)(array)


def test_a_dict_is_a_handle_and_a_struct_is_returned():
    handle = {"length": 8, "weights": np.float32([3, 4]), "spare": None}
    weights = handle["weights"]
    result = compile_text(STEP)(handle)
    assert (result.shape, result["old"], result["first"]) == ((), 8, 3)
    assert handle["length"] == 9 and weights.tolist() == [3, -4]


def test_only_the_first_of_a_single_region_is_used_and_other_keys_pass():
    inputs = {"arg0": np.array([(1,), (5,)], [("length", "i4")]), "arg0.spare": np.arange(2)}
    compiled = compile_text(STEP)
    with pytest.raises(NeuraError, match=r"arg0\.weights is missing"):
        compiled.check(inputs)
    outputs = compiled.check(inputs | {"arg0.weights": np.float32([3, 4])}).run.outputs
    assert {name: array.tolist() for name, array in outputs.items()} == {
        "arg0": [(2,), (5,)],
        "arg0.spare": [0, 1],
        "arg0.weights": [3, -4],
        "result0": (1, 3),
    }


def test_links_are_indices():
    nodes = np.array([(5, 2), (6, 0), (7, -1)], [("value", "i4"), ("next", "i8")])
    compile_text(UNLINK)(nodes)
    assert nodes["next"].tolist() == [-1, 0, -1]
    seeded = compile_text(UNLINK).check().run.outputs["arg0"]
    assert seeded["next"].tolist() == [2, 2, 3, 4, 5, 6, 7, -1]


def test_rows_stand_for_their_pointers():
    rows = np.arange(6, dtype="f4").reshape(2, 3)
    compile_text(MOVE)(rows)
    assert rows.tolist() == [[0, 1, 2], [3, 4, 1]]


def test_bit_fields_go_through_their_word():
    compiled = compile_text(incrementing(BITS))
    array = np.array([(1, -256), (7, -3)], [("low", "u1"), ("high", "i2")])
    compiled(array)
    assert array.tolist() == [(1, -256), (0, -2)]
    array["low"] = 8
    with pytest.raises(NeuraError, match="values from 0 to 7"):
        compiled(array)


def test_a_union_is_given_by_one_member_or_by_bytes():
    compiled = compile_text(incrementing(Struct((Member("u", 0, UNION),), 4)))
    real = np.ones(2, [("u", [("real", "f4")])])
    raw = np.zeros(2, [("u", "u1", 4)])
    compiled(real), compiled(raw)
    assert real["u"]["real"].tolist() == [1, 1 + 2**-23] and raw["u"][1].tolist() == [1, 0, 0, 0]
    with pytest.raises(NeuraError, match="2 members of a union"):
        compiled(np.ones(2, [("u", [("real", "f4"), ("word", "i4")])]))


def test_anonymous_members_and_strings():
    outer = Struct((Member("name", 0, Array(I8, 4)), Member("", 4, UNION)), 8)
    array = np.array([(b"ab", 1), (b"cd", 2)], [("name", "S4"), ("word", "i4")])
    compile_text(incrementing(outer, 4))(array)
    assert array.tolist() == [(b"ab", 1), (b"cd", 3)]


@pytest.mark.parametrize("shape", [(3, 2), (6,)])
def test_a_struct_of_one_type_takes_a_plain_array(shape):
    array = np.zeros(shape, "i4")
    compile_text(incrementing(struct_of([I32, I32]), 4))(array)
    assert array.ravel().tolist() == [0, 0, 0, 1, 0, 0]


def test_a_guessed_region_takes_any_bytes():
    array = np.zeros((3, 3), "u1")
    compile_text(incrementing(I32, guessed=True))(array)
    assert array.tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 0]]


def test_seeded_parts_share_their_shape():
    text = SCALE.replace("affine.load %n[%i]", "affine.load %n[%i + 4]")
    assert compile_text(text).check().run.outputs["arg0"].shape == (7,)


def test_seeded_sizes_start_again_from_one():
    text = """func.func @f(%a: memref<?xi32>) -> i32 {
      %zero = arith.constant 0 : index
      %three = arith.constant 3 : index
      %last = arith.constant 2 : index
      %before = arith.constant -1 : index
      %size = memref.dim %a, %zero : memref<?xi32>
      %long = arith.cmpi sgt, %size, %three : index
      %at = arith.select %long, %before, %last : index
      %x = memref.load %a[%at] : memref<?xi32>
      return %x : i32 }"""
    assert compile_text(text).check().run.outputs["arg0"].shape == (3,)


def test_a_difference_names_its_member():
    wrong = compile_text(SCALE.replace("addi", "muli"))
    verdict = replace(wrong, source=compile_text(SCALE).source).check({"arg0": items()})
    assert verdict.differences == ["arg0.n[0] is 1, not 2 (2 of 3 differ)"]


def test_the_commands_read_and_write_regions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.mlir").write_text(SCALE)
    np.savez("in.npz", arg0=items())
    files = ["--inputs", "in.npz", "--outputs"]
    assert compiler.main(["k.mlir", "-o", "b", "--simulate", *files, "a.npz"]) == 0
    assert sim.main(["b", *files, "b.npz"]) == 0
    for name in ("a.npz", "b.npz"):
        found = np.load(name)["arg0"]
        assert found.dtype == items().dtype and found["n"].tolist() == [2, 4, 6]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("regions", "legions", "is malformed"),
        ('size\\":24', 'size\\":\\"x\\"', "malformed region"),
        ('region\\":2', 'region\\":9', "malformed part"),
        ('region\\":2,\\"offset\\":0', 'region\\":2,\\"offset\\":1', "outside of arg0.weights"),
        ('element\\":\\"i32', 'element\\":\\"f32', "makes argument 0 a memref<f32>"),
    ],
)
def test_a_damaged_signature_is_refused(old, new, message):
    with pytest.raises(NeuraError, match=message):
        compile_text(STEP.replace(old, new))
    compiled = compile_text(STEP)
    assert compiled.bundle.host.signature == HANDLES
    host = compiled.files["host.yaml"].replace(old.encode(), new.encode())
    with pytest.raises(NeuraError, match=message):
        parse_bundle((compiled.files | {"host.yaml": host}).__getitem__)


def test_the_signature_survives_passes_and_printing(tmp_path, capsys):
    (tmp_path / "k.mlir").write_text(STEP)
    assert compiler.main([str(tmp_path / "k.mlir"), "--print-pipeline"]) == 0
    assert opt.main([str(tmp_path / "k.mlir"), "-p", capsys.readouterr().out.strip()]) == 0
    assert compile_text(capsys.readouterr().out).bundle.host.signature == HANDLES


def test_a_workload_takes_regions(tmp_path):
    (tmp_path / "k.mlir").write_text(SCALE)
    np.savez(tmp_path / "in.npz", arg0=items())
    work = load_workload(str(tmp_path / "k.mlir"), None, str(tmp_path / "in.npz"), "auto", 10_000)
    assert Trial(work, "").run().status == "ok"
