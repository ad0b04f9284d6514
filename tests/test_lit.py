"""Runs each file of the lit suite as a test, and holds the suite to every pass and directive."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from neura.passes.registry import PASSES
from neura.schedule.directives import FIELDS

SUITE = Path(__file__).parent / "lit"
FILES = sorted(path for path in SUITE.rglob("*.mlir") if "Inputs" not in path.parts)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(SUITE).as_posix())
def test_lit(path: Path) -> None:
    command = [sys.executable, "-c", "from lit.main import main; main()", "-v", "-j1", str(path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", list(PASSES))
def test_every_pass_has_a_file(name: str) -> None:
    path = SUITE / "passes" / f"{name}.mlir"
    assert path in FILES, f"add tests/lit/passes/{name}.mlir"
    # `%apply_schedules` stands for the pass of that name.
    commands = "\n".join(re.findall("^// RUN: .*", path.read_text("utf-8"), re.MULTILINE))
    assert name in commands.replace("_", "-"), "no RUN line runs the pass"


@pytest.mark.parametrize("name", list(FIELDS))
def test_every_directive_has_a_file(name: str) -> None:
    path = SUITE / "directives" / f"{name}.mlir"
    assert path in FILES, f"add tests/lit/directives/{name}.mlir"
    assert f"// SCHEDULE: {{do: {name}," in path.read_text("utf-8")
