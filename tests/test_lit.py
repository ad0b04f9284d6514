"""Runs each file of the lit suite as a test."""

import subprocess
import sys
from pathlib import Path

import pytest

SUITE = Path(__file__).parent / "lit"
FILES = sorted(path for path in SUITE.rglob("*.mlir") if "Inputs" not in path.parts)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(SUITE).as_posix())
def test_lit(path: Path) -> None:
    command = [sys.executable, "-c", "from lit.main import main; main()", "-v", "-j1", str(path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
