"""The programs that the hardware's tests need."""

import os
import shutil

import pytest

_PACKAGES = {"vvp": "iverilog", "sta": "opensta", "cc": "gcc", "c++": "g++"}


def missing(*programs: str) -> str:
    """Why a test that needs the programs is skipped, if it is. NEURA_REQUIRE_TOOLS forbids that."""
    absent = [program for program in programs if shutil.which(program) is None]
    if not absent or "NEURA_REQUIRE_TOOLS" in os.environ:
        return ""
    packages = dict.fromkeys(_PACKAGES.get(program, program) for program in absent)
    return f"needs {', '.join(absent)}; on Debian: apt-get install {' '.join(packages)}"


def needs(*programs: str) -> pytest.MarkDecorator:
    reason = missing(*programs)
    return pytest.mark.skipif(bool(reason), reason=reason)


def needs_file(path: str, package: str) -> pytest.MarkDecorator:
    is_absent = not os.path.exists(path) and "NEURA_REQUIRE_TOOLS" not in os.environ
    return pytest.mark.skipif(
        is_absent, reason=f"needs {path}; on Debian: apt-get install {package}"
    )
