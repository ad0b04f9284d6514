"""Generated programs crossed with generated arrays."""

import hashlib

import hypothesis
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from neura.passes.pipeline import default_pipeline
from tests.generator.arrays import array_specs, system_specs
from tests.generator.check import check_program
from tests.generator.programs import programs


def search(
    seed,
    count,
    schedule="none",
    shrink=True,
    systems=False,
    check=check_program,
    limits=False,
    spec=None,
):
    """Raises on the first failure. Returns the number of kernels by each program's digest.

    `schedule` is `none`, `auto` or `random`. Given a `spec`, every program is for that array.
    """
    passed = {}
    specs = st.just(spec) if spec else (system_specs if systems else array_specs)(limits)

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
        spec = data.draw(specs, "array")
        reread = data.draw(st.integers(0, len(default_pipeline()) - 1), "printed after pass")
        program = data.draw(programs(salt=(seed, spec, reread)), "program")
        chosen = (
            data.draw(st.integers(0, 1 << 32), "schedule") if schedule == "random" else schedule
        )
        note(f"{spec}\n{program.text}")
        bundle = check(program, spec, reread, chosen)
        passed[hashlib.sha256(program.text.encode()).digest()] = len(bundle.kernels)

    one()
    return passed
