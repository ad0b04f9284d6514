"""Generated programs crossed with generated arrays."""

import hashlib

import hypothesis
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from neura.passes.pipeline import default_pipeline
from tests.generator.arrays import array_specs, system_specs, with_options
from tests.generator.check import check_program
from tests.generator.nests import nest_programs
from tests.generator.programs import programs
from tests.support import COUNTERS

FAMILIES = ("free", "nests", "both")
"""Statements drawn freely; the nests and reductions of real programs, with changes; or either."""


def search(
    seed,
    count,
    schedule="none",
    shrink=True,
    systems=False,
    check=check_program,
    limits=False,
    spec=None,
    family="free",
    options=False,
):
    """Raises on the first failure. Returns the number of kernels by each program's digest.

    `schedule` is `none`, `auto` or `random`. Given a `spec`, every program is for that array.
    `family` is one of `FAMILIES`. With `options`, the arrays have fused ops and the like.
    """
    passed = {}
    specs = st.just(spec) if spec else (system_specs if systems else array_specs)(limits)
    specs = with_options(specs) if options else specs
    # Many random arrays are too poor for any transform of a nest to pay.
    roomy = specs if spec or systems or limits or options else st.one_of(st.just(COUNTERS), specs)

    @hypothesis.seed(seed)
    @settings(
        max_examples=count,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate] + [Phase.shrink] * shrink,
    )
    @given(st.data())
    def one(data):
        kind = data.draw(st.sampled_from(["free", "nests"])) if family == "both" else family
        spec = data.draw(roomy if kind == "nests" else specs, "array")
        reread = data.draw(st.integers(0, len(default_pipeline()) - 1), "printed after pass")
        strategy = nest_programs if kind == "nests" else programs
        program = data.draw(strategy(salt=(seed, spec, reread)), "program")
        chosen = (
            data.draw(st.integers(0, 1 << 32), "schedule") if schedule == "random" else schedule
        )
        note(f"{spec}\n{program.text}")
        bundle = check(program, spec, reread, chosen)
        passed[hashlib.sha256(program.text.encode()).digest()] = len(bundle.kernels)

    one()
    return passed
