"""Configures lit, which provides `config`. Run the suite with `lit tests/lit`."""

# ruff: noqa: F821

import atexit
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import lit.formats

config.name = "neura"
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_format = lit.formats.ShTest()
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = tempfile.mkdtemp(prefix="neura-lit-")
atexit.register(shutil.rmtree, config.test_exec_root, ignore_errors=True)

config.environment["PATH"] = os.pathsep.join(
    [str(Path(sys.executable).parent), os.environ.get("PATH", "")]
)
# The commands must run this checkout, even where the environment has another installed.
config.environment["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])

config.substitutions.append(
    (
        "%apply_schedules",
        shlex.join([sys.executable, str(Path(__file__).with_name("schedule_parts.py"))]),
    )
)
