"""Operations know where they came from, also after a trip through printed IR."""

import pytest
from xdsl.dialects.builtin import ModuleOp, UnknownLoc

from neura.dialects.location import location_of
from neura.frontend.printer import print_module
from tests.frontend.reading import function, read, refusal

LOOP = function("  affine.for %i = 0 to 4 {\n    %x = arith.addi %i, %i : index\n  }")


def places(module: ModuleOp) -> dict[str, str]:
    return {op.name: str(location_of(op)) for op in module.walk()}


@pytest.mark.parametrize(
    "text", [LOOP, "\ufeff" + LOOP, LOOP.replace("\n", "\r\n"), LOOP.replace("\n", "\r")]
)
def test_every_op_has_its_place(text: str) -> None:
    assert places(read(text)) == {
        "builtin.module": "in.mlir:1:1",
        "func.func": "in.mlir:1:1",
        "affine.for": "in.mlir:2:3",
        "arith.addi": "in.mlir:3:5",
        "affine.yield": "in.mlir:2:3",
        "func.return": "in.mlir:5:1",
    }


@pytest.mark.parametrize(
    ("stated", "wanted"),
    [
        ('"k.c":7:2', "k.c:7:2"),
        ('"k.c":7:2 to :9', "k.c:7:2"),
        ('"x"("k.c":7:2)', "k.c:7:2"),
        ('fused<"why">[unknown, #later, "k.c":1:1]', "k.c:8:3"),
        ('callsite(#named at "main.c":1:1)', "k.c:8:3"),
        ("#cycle", "in.mlir:2:1"),
        ("unknown", "in.mlir:2:1"),
    ],
)
def test_a_stated_location_wins(stated: str, wanted: str) -> None:
    aliases = '#named = loc("n"(#later))\n#later = loc("k.c":8:3)\n#cycle = loc(#cycle)\n'
    text = function(f"%x = llvm.mlir.undef : i8 loc({stated})") + aliases
    assert places(read(text))["arith.constant"] == wanted


@pytest.mark.parametrize("style", [{}, {"generic": True}, {"debuginfo": True}])
@pytest.mark.parametrize("name", ["in.mlir", 'a "b" \\ é\n.mlir'])
def test_printed_ir_keeps_locations(style: dict[str, bool], name: str) -> None:
    module = read(LOOP, name)
    printed = print_module(module, **style)
    again = read(printed, "other.mlir")
    assert places(again) == places(module)
    assert print_module(again, **style) == printed
    assert ("loc(" in printed) == ("debuginfo" in style)


def test_an_op_without_a_location_stays_so() -> None:
    module = read(LOOP)
    next(op for op in module.walk() if op.name == "arith.addi").location = UnknownLoc()
    assert places(read(print_module(module), "other.mlir"))["arith.addi"] == "in.mlir:2:3"


def test_the_comment_is_ignored_once_the_ops_change() -> None:
    edited = print_module(read(LOOP)).replace("arith.addi", "arith.muli")
    assert places(read(edited, "edited.mlir"))["arith.muli"] == "edited.mlir:4:7"


def test_errors_point_into_the_text_read() -> None:
    edited = print_module(read(LOOP, "source.mlir")).replace("to 4", "to 4 step 0")
    assert str(refusal(edited).where) == "in.mlir:3:5"
    stated = function('affine.for %i = 0 to 4 step 0 {} loc("k.c":9:9)')
    assert str(refusal(stated).where) == "in.mlir:2:1"


def test_names_with_numeric_suffixes_do_not_clash() -> None:
    text = function("\n".join(f"%{n} = arith.constant 1 : i8" for n in ("a", "a_1", "a_1_2")))
    printed = print_module(read(text))
    assert print_module(read(printed)) == printed
