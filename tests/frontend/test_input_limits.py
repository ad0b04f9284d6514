"""Input that is not a program, or is too large, gets one clear message."""

from pathlib import Path

import pytest

from neura.errors import NeuraError
from neura.frontend import parser
from neura.frontend.limits import MAX_REGION_DEPTH
from neura.frontend.printer import print_module
from tests.frontend.reading import function, read, refusal


def nest(depth: int) -> str:
    return function("".join(f"affine.for %i{n} = 0 to 2 {{\n" for n in range(depth)) + "}" * depth)


def applied(expression: str) -> str:
    return function(f"%x = affine.apply affine_map<(i) -> ({expression})>(%n)", "%n: index")


def attribute(value: str) -> str:
    return f"module attributes {{a = {value}}} {{}}"


def aliases(first: str, step: str, count: int) -> str:
    lines = [f"#a{n + 1} = {step.replace('@', f'#a{n}')}" for n in range(count)]
    return "\n".join([f"#a0 = {first}", *lines, attribute(f"#a{count}")])


CASES = {
    "empty": ("", "no operations"),
    "comments": ("// nothing\n", "no operations"),
    "nest": (nest(5000), "regions nest deeper"),
    "nest by one": (nest(MAX_REGION_DEPTH), "regions nest deeper"),
    "brackets": (applied("(" * 5000 + "i" + ")" * 5000), "past the limit"),
    "signs": (applied("- " * 5000 + "i"), "past the limit"),
    "terms": (applied(" + ".join("i" * 5000)), "past the limit"),
    "constant": (applied("i + 4294967296 * 4294967296"), "64 bits"),
    "arrays": (attribute("[" * 5000), "nest deeper"),
    "types": (attribute("memref<" * 5000), "nest deeper"),
    "locations": (attribute("loc(" + '"n"(' * 5000), "nest deeper"),
    "alias chain": (aliases("1", "[@]", 5000), "nest deeper"),
    "alias doubling": (aliases("1", "[@, @, @, @]", 25), "other aliases add"),
    "digits": (attribute("9" * 5000), "number is longer"),
    "open string": (attribute('"' + "a" * 5000), "not closed"),
    "data": ("memref.global @g : memref<2xi8> = dense<" + "[" * 5000 + ">", "nested list"),
    "foreign digit": (attribute("²"), "unexpected character"),
    "cut short": ("func.func @f() {\n  return\n", "expected '}'"),
}


@pytest.mark.parametrize("case", CASES)
def test_refused(case: str) -> None:
    text, cause = CASES[case]
    assert cause in refusal(text).cause


def test_the_deepest_nest_reads_back() -> None:
    printed = print_module(read(nest(MAX_REGION_DEPTH - 1)))
    assert print_module(read(printed)) == printed


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"ML\xefR\x0d", "bytecode"), (b"\xff\xfe", "not UTF-8"), (b" " * 101, "larger than")],
)
def test_refused_files(
    data: bytes, cause: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(parser, "MAX_FILE_BYTES", 100)
    (tmp_path / "in.mlir").write_bytes(data)
    with pytest.raises(NeuraError, match=cause):
        parser.read_source(tmp_path / "in.mlir")
