"""Damaged text is either refused with a located error, or read as IR that survives printing.

Set NEURA_FUZZ_EXAMPLES for a longer run.
"""

import os
import random
import re
from pathlib import Path

import pytest

from neura.errors import NeuraError, UsageError
from neura.frontend.printer import print_module
from neura.passes.spec import format_pipeline, parse_pipeline
from tests.frontend.reading import read

EXAMPLES = int(os.environ.get("NEURA_FUZZ_EXAMPLES", "400"))
LIT = Path(__file__).parent.parent / "lit" / "dialects"
TOKEN = re.compile(r'"[^"\n]*"|[%#@^!]?[\w.]+|\s+|.')
ODD = [
    *("-1", "0", "9223372036854775808", "0x7FC00000", "1.0e999", "?", "*", '"', '"\\FF"', "\0"),
    *("i0", "i7", "ui8", "f16", "none", "memref<f32>", "tensor<2xi8>", "() -> ()", "[]", "{}"),
    *("unit", "dense<1>", "array<i32: 1>", "loc(#a)", "^bb1:", "{-#", "#a.b<c>", "{a = 1.0}"),
    "f80",
]


def programs() -> list[str]:
    """The lit suite's functions one by one, and those that are valid in generic form too."""
    found = []
    for path in sorted(LIT.rglob("*.mlir")):
        for part in path.read_text().split("// -----"):
            is_valid = "invalid" not in path.stem and "expected-error" not in part
            part = re.sub(r" *//.*\n", "", part)
            shared = "".join(re.findall(r"^(?:#|memref\.global).*\n", part, re.MULTILINE))
            functions = re.findall(r"^func\.func.*?^}\n", part, re.MULTILINE | re.DOTALL)
            for text in [shared + function for function in functions] or [part]:
                found.append(text)
                if is_valid:
                    module = read(text)
                    found += [text, print_module(module, True), print_module(module, True, True)]
    return found


def damaged(text: str, donor: str, rng: random.Random) -> str:
    tokens = TOKEN.findall(text)
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        at = rng.choice([i for i, token in enumerate(tokens) if not token.isspace()])
        first = tokens[at][:1]
        alike = [t for t in tokens if t[:1] == first or (t[:1].isdigit() and first.isdigit())]
        match rng.randrange(8):
            case 0:
                tokens[at] = ""
            case 1:
                tokens[at] = rng.choice(ODD)
            case 2:
                tokens[at] += " " + rng.choice(ODD + TOKEN.findall(donor))
            case 3:
                end = at + rng.randrange(30)
                tokens[at:end] = rng.choice(([""], tokens[at:end] * 2))
            case 4:
                lines = "".join(tokens).split("\n")
                lines[rng.randrange(len(lines))] = rng.choice([*lines, *donor.split("\n"), ""])
                tokens = [*TOKEN.findall("\n".join(lines)), ""]
            case _:
                tokens[at] = rng.choice(alike)
    return "".join(tokens)


def check_program(text: str) -> None:
    try:
        module = read(text)
    except NeuraError as error:
        where = error.diagnostic.where
        assert where is not None and where.file == "in.mlir" and where.line and error.diagnostic.fix
        return
    for generic in (False, True):
        printed = print_module(module, generic)
        assert print_module(read(printed), generic) == printed


def test_damaged_programs() -> None:
    seeds = programs()
    for seed in range(EXAMPLES):
        rng = random.Random(seed)
        text = damaged(rng.choice(seeds), rng.choice(seeds), rng)
        try:
            check_program(text)
        except Exception as error:
            error.add_note(f"seed {seed}:\n{text}")
            raise


@pytest.mark.usefixtures("sample_passes")
def test_damaged_pipelines() -> None:
    pipeline = "builtin.module(func.func(cse,say{text=\"a b\" count=2 loud}),drop{op='x'})"
    for seed in range(EXAMPLES):
        text = damaged(pipeline, "a{b=c,d={e}}\\", random.Random(seed))
        try:
            passes = parse_pipeline(text)
        except UsageError as error:
            assert error.diagnostic.fix, text
        else:
            assert parse_pipeline(format_pipeline(passes)) == passes, text
