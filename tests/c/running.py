"""Runs C through Neura and through gcc."""

import shutil
from pathlib import Path

import pytest

from benchmarks.c_programs import build, call
from neura.frontend.c.reader import read_c
from neura.frontend.context import make_context
from neura.passes.generate_code import reference_bundle
from neura.sim.compare import differences
from neura.sim.inputs import check_inputs
from neura.sim.machine import Machine

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


def run(text, inputs, entry=None, **options):
    """The outputs of the program as it was read, with nothing on the array."""
    bundle = reference_bundle(make_context(), read_c(text, "k.c", entry=entry, **options))
    return Machine(bundle).run(check_inputs(bundle.host, inputs), 10**8).outputs


def native(text, folder: Path):
    (folder / "k.c").write_text(text)
    return build(folder / "k.c", folder)


def against_gcc(text, library, entry, *arguments):
    inputs = {f"arg{n}": argument for n, argument in enumerate(arguments)}
    return differences(run(text, inputs, entry), call(library, entry, inputs))
