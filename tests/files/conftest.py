import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, which holds `kernel.c`."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).with_name("two_loops.c"), "kernel.c")
