"""Runs C through Neura and through gcc."""

import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks.c_programs import build, call
from neura.compiled import Compiled
from neura.files import Preprocessing
from neura.frontend.c.clang import packaged_clang
from neura.frontend.c.reader import read_c
from neura.frontend.context import make_context
from neura.frontend.parser import read_source
from neura.passes.generate_code import reference_bundle
from neura.sim.compare import differences
from neura.sim.inputs import check_inputs
from neura.sim.machine import Machine

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


def read(text, name="k.c", entry=None, warn=lambda _: None, **options):
    return read_c(text, name, entry, Preprocessing(**options), warn)[0]


def run(text, inputs, entry=None, **options):
    """The outputs of the program as it was read, with nothing on the array."""
    bundle = reference_bundle(make_context(), read(text, entry=entry, **options))
    return Machine(bundle).run(check_inputs(bundle.host, inputs), 10**8).outputs


def as_read(path, entry=None, text=None, **options):
    """For each function that could be meant: the program as it was read, with its native run."""
    text = read_source(path)[0] if text is None else text
    module, witnesses = read_c(text, str(path), entry, Preprocessing(**options))
    bundles = {name: reference_bundle(make_context(), module, name) for name in witnesses}
    return {
        name: Compiled(str(path), bundle.files(), bundle, [], {}, witness=witnesses[name])
        for name, bundle in bundles.items()
    }


def checked(text, *arguments, name="k.c", **others):
    """The outputs of `f`, which the native run must give too. `others` are keys such as arg0.x."""
    inputs = {f"arg{n}": argument for n, argument in enumerate(arguments)}
    inputs |= {key.replace("_", "."): array for key, array in others.items()}
    verdict = as_read(name, "f", text)["f"].check(inputs)
    assert not verdict.differences
    return verdict.run.outputs


def optimised(path, made: Path, *flags):
    """Writes LLVM IR as a user's own run of Clang would."""
    command = [*packaged_clang(cpp=False), "-w", "-ffp-contract=off", "-emit-llvm", *flags]
    subprocess.run([*command, "-c" if made.suffix == ".bc" else "-S", path, "-o", made], check=True)
    return made


def native(text, folder: Path):
    (folder / "k.c").write_text(text)
    return build(folder / "k.c", folder)


def against_gcc(text, library, entry, *arguments):
    inputs = {f"arg{n}": argument for n, argument in enumerate(arguments)}
    return differences(run(text, inputs, entry), call(library, entry, inputs))
