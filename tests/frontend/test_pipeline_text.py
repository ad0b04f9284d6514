"""Pipelines in MLIR's form and in xDSL's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neura.errors import UsageError
from neura.passes.spec import format_pipeline, parse_pipeline
from tests.frontend.conftest import Say

pytestmark = pytest.mark.usefixtures("sample_passes")


@pytest.mark.parametrize(
    "text",
    [
        "say,say{out-dir=../a-b/c.d count=-3 loud=true}",
        "say{count=1}, say{ out_dir='../a-b/c.d', count=-3 loud }",
        'builtin.module(func.func(say,say{out-dir="../a-b/c.d" count=-3 loud=1}))',
        "builtin.module( say, func.func(), any(say{out-dir={../a-b/c.d} count=-3 loud}) )",
    ],
)
def test_spellings(text: str) -> None:
    passes = parse_pipeline(text)
    assert passes == [Say(), Say(out_dir="../a-b/c.d", count=-3, loud=True)]
    assert format_pipeline(passes) == "say,say{out-dir=../a-b/c.d count=-3 loud=true}"


@pytest.mark.parametrize("text", ["", " ", "builtin.module()"])
def test_no_passes(text: str) -> None:
    assert parse_pipeline(text) == []


@settings(deadline=None, derandomize=True, database=None)
@given(st.text(st.characters(exclude_characters="\0")) | st.text("\\\"'{}(), =a"))
def test_any_path_comes_back(path: str) -> None:
    passes = [Say(out_dir=path), Say()]
    assert parse_pipeline(format_pipeline(passes)) == passes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sey", "did you mean 'say'"),
        ("say{cuont=1}", "did you mean 'count'"),
        ("say{count=many}", "whole number"),
        ("say{loud=maybe}", "true or false"),
        ("say{count}", "needs a value"),
        ("say{count=1 count=2}", "given twice"),
        ('say{text="open}', "quotes closed"),
        ("say{count=1", "expected '}'"),
        ("drop", "needs the option 'op'"),
        ("say,", "name of a pass"),
        ("say say", "expected ','"),
        ("builtin.module(say", "expected ',' or '\\)'"),
        ("gpu.module(say)", "not in 'gpu.module'"),
    ],
)
def test_mistakes(text: str, message: str) -> None:
    with pytest.raises(UsageError, match=message):
        parse_pipeline(text)
