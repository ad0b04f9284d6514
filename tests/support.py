"""Compiles and runs small programs for the tests."""

import numpy as np
import pytest

from neura.api import compile_program
from neura.arch.reader import parse_architecture
from neura.arch.units import BASIC_UNITS
from neura.passes.schedule_tasks import ScheduleTasks

AS_WRITTEN = ScheduleTasks("none")
COUNTERS, NO_COUNTERS = "support_counter: true\n", "support_counter: false\n"
both_forms = pytest.mark.parametrize("spec", [COUNTERS, NO_COUNTERS], ids=["counters", "none"])


def without(*units):
    """A spec whose tiles have the basic units but these."""
    kept = [unit for unit in BASIC_UNITS if unit not in units]
    return f"tile_defaults: {{fu_types: [{', '.join(kept)}]}}\n"


def i32(*values):
    return np.array(values, np.int32)


def compile_text(text, spec=COUNTERS, entry=None, schedule=AS_WRITTEN):
    return compile_program("k.mlir", parse_architecture(spec, "array.yaml"), entry, text, schedule)


def named(arguments):
    return {f"arg{n}": np.asarray(each) for n, each in enumerate(arguments)}


def run(text, *arguments, spec=COUNTERS, on_array=True):
    """The run, once it equals the reference's. With `on_array`, no loop may be left on the host."""
    compiled = compile_text(text, spec)
    if on_array:
        assert compiled.bundle.kernels and not compiled.diagnostics
    verdict = compiled.check(named(arguments))
    assert not verdict.differences
    return verdict.run


def outputs(text, *arguments, **options):
    found = run(text, *arguments, **options).outputs
    return {name: array.tolist() for name, array in found.items()}
