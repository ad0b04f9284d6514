import fcntl
import os

import pytest

from neura.tools import compiler, rtl
from tests.hardware.support import BOTH_ON_THE_ARRAY, PROGRAM, SMALL


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A folder with `small.yaml`, its Verilog in `hw`, and a program's firmware in `out`.

    The workers share it, so that the Verilog is built once.
    """
    folder = tmp_path_factory.getbasetemp()
    folder = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "small"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "out").exists():
            (folder / "small.yaml").write_text(SMALL)
            (folder / "mix.c").write_text(PROGRAM)
            spec = ["--architecture-spec", str(folder / "small.yaml")]
            assert rtl.main([*spec, "-o", str(folder / "hw")]) == 0
            (folder / "both.yaml").write_text(BOTH_ON_THE_ARRAY)
            spec += ["--schedule", str(folder / "both.yaml")]
            firmware = ["--target", "firmware", "-o", str(folder / "out")]
            assert compiler.main([str(folder / "mix.c"), *spec, *firmware, "--simulate"]) == 0
    return folder
