"""The programs that the hardware's tests need."""

import os
import shutil

import pytest

_PACKAGES = {"vvp": "iverilog", "sta": "opensta", "cc": "gcc", "c++": "g++"}


def needs(*programs: str) -> pytest.MarkDecorator:
    """Skips a test if a program is missing. With NEURA_REQUIRE_TOOLS set, it never skips."""
    missing = [program for program in programs if shutil.which(program) is None]
    packages = dict.fromkeys(_PACKAGES.get(program, program) for program in missing)
    return pytest.mark.skipif(
        bool(missing) and "NEURA_REQUIRE_TOOLS" not in os.environ,
        reason=f"needs {', '.join(missing)}; on Debian: apt-get install {' '.join(packages)}",
    )
