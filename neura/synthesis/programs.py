"""Runs Yosys and OpenSTA."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from neura.errors import Location, NeuraError

_PACKAGES = {"yosys": "Yosys: `apt install yosys`", "sta": "OpenSTA: `apt install opensta`"}
_SHOWN_LINES = 6


def require_programs() -> None:
    for program, package in _PACKAGES.items():
        if shutil.which(program) is None:
            cause = f"synthesis needs '{program}', which is not on PATH"
            raise NeuraError(cause, fix=f"install {package}")


@cache
def yosys_version() -> str:
    return subprocess.run(["yosys", "-V"], capture_output=True, text=True).stdout


def run_program(
    command: list[str], folder: Path, files: Mapping[str, str], work: str, library: str
) -> str:
    """Its output, in a folder that is given these `files` first. `work` is for an error."""
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},  # Yosys leaves its own there if it fails.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    lines = done.stdout.splitlines()
    # OpenSTA ends with status 0 after an error in its script.
    errors = [line for line in lines if line.lower().startswith("error")]
    if done.returncode or errors:
        said = (errors or lines)[-_SHOWN_LINES:] or [f"status {done.returncode}"]
        cause = "\n  ".join([f"{command[0]} could not {work}:", *said])
        fix = "check that the library has the usual gates and flip-flops, with delay tables"
        raise NeuraError(cause, Location(library), fix)
    return done.stdout
