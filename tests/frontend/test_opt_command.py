"""`neura-opt` as its users see it: output, messages and exit status."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from neura.passes.pipeline import default_pipeline
from neura.passes.registry import PASSES
from neura.tools.command import run
from neura.tools.opt import main

pytestmark = pytest.mark.usefixtures("sample_passes")

GOOD = "func.func @f() {\n  return\n}\n"
BAD = "func.func private @f(f80)"
Capture = pytest.CaptureFixture[str]


@pytest.fixture(autouse=True)
def _in_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def opt(text: str, *arguments: str) -> int:
    Path("in.mlir").write_text(text)
    return main([*arguments, "in.mlir"])


def test_flags_run_in_order(capsys: Capture) -> None:
    assert opt(GOOD, "--say=text=one loud", "-say=text=two", "--say") == 0
    assert capsys.readouterr().err.splitlines() == [
        f"in.mlir:1:1: remark: {text}" for text in ("one", "two", "hello")
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--sya"], 2, "did you mean '--say'"),
        (["--split-input"], 2, "did you mean '--split-input-file'"),
        (["-p", "nonesuch"], 2, "unknown pass"),
        (["--say", "-p", "say"], 2, "cannot be used with"),
        (["extra.mlir"], 2, "as several files"),
        (["--architecture-spec=nonesuch.yaml"], 1, "nonesuch.yaml"),
        (["--drop=op=func.return"], 1, "in.mlir:1:1: error: after the pass 'drop'"),
        (["-o", "in.mlir/out"], 1, "cannot write"),
    ],
)
def test_failures(arguments: list[str], status: int, message: str, capsys: Capture) -> None:
    assert opt(GOOD, *arguments) == status
    output = capsys.readouterr()
    assert message in output.err
    assert not output.out


def test_a_missing_file(capsys: Capture) -> None:
    assert main(["absent.mlir"]) == 1
    assert "absent.mlir: error: cannot read" in capsys.readouterr().err


def test_output_is_written_only_on_success() -> None:
    assert opt(GOOD, "-o", "out.mlir") == 0
    written = Path("out.mlir").read_text()
    assert written.startswith("module {")
    assert opt(f"{GOOD}// -----\n{BAD}", "--split-input-file", "-o", "out.mlir") == 1
    assert Path("out.mlir").read_text() == written


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (BAD + " // expected-error {{f80 is not}}", None),
        ("// expected-error@+2 {{f80}}\n\n" + BAD, None),
        (BAD + "\n// expected-error @-1 {{f80}}", None),
        (BAD + "\n// expected-note @above {{use f16}}\n// expected-error @above {{f80}}", None),
        ("// expected-error-re @below {{type f{{[0-9]+}} is}}\n" + BAD, None),
        ("// expected-remark @below {{hello}}\n" + GOOD, None),
        (BAD, "unexpected error"),
        (BAD + " // expected-error {{f17}}", "was not produced"),
        (BAD + " // expected-warning {{f80}}", "was not produced"),
        ("// expected-error {{f80}}\n" + BAD, "was not produced"),
        (GOOD + "// expected-error {{anything}}", "was not produced"),
        (GOOD + "// expected-error @up {{anything}}", "malformed"),
    ],
)
def test_verify_diagnostics(text: str, complaint: str | None, capsys: Capture) -> None:
    assert opt(text, "--say", "--verify-diagnostics") == (complaint is not None)
    errors = capsys.readouterr().err
    assert complaint in errors if complaint else not errors


def test_help_lists_the_passes_in_pipeline_order_with_a_line_each(capsys: Capture) -> None:
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    listing = capsys.readouterr().out.partition("\npasses, ")[2].partition("\n\n")[0]
    lines = [line.split(maxsplit=1) for line in listing.splitlines()[1:]]
    assert lines == [[f"--{name}", summary] for name, (_, _, summary) in PASSES.items()]
    pipeline = [*(f"--{step.name}" for step in default_pipeline()), "--generate-code"]
    assert [flag for flag, _ in lines if flag in pipeline] == pipeline


@pytest.mark.parametrize(("stop", "status"), [(KeyboardInterrupt, 130), (MemoryError, 1)])
def test_being_stopped(stop: type[BaseException], status: int, capsys: Capture) -> None:
    def body() -> int:
        raise stop

    assert run(body) == status
    assert capsys.readouterr().err.startswith("error: ")


def test_a_closed_pipe_is_quiet_and_nothing_heavy_is_imported() -> None:
    script = (
        "import sys; from neura.tools.opt import main; status = main([]);"
        "assert not {'numpy', 'llvmlite'} & set(sys.modules); sys.exit(status)"
    )
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        result = subprocess.run(
            [sys.executable, "-c", script],
            input=GOOD.encode(),
            stdout=closed,
            stderr=subprocess.PIPE,
            check=False,
        )
    assert (result.returncode, result.stderr) == (141, b"")
