"""What the tests of files share."""

import tomllib
from pathlib import Path

from neura.tools import compiler

COMPILE = ["kernel.c", "--schedule=none", "-o", "out"]
GRAPH = "digraph { a [op=load]; b [op=add]; a -> b }"


def compile_bundle(*flags):
    assert compiler.main([*COMPILE, *flags]) == 0


def contents(folder="."):
    """Everything under `folder`, hidden or not. A folder holds None."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }


def script(tool):
    """Python that starts a command as the installed one does."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    module, function = project["scripts"][f"neura-{tool}"].split(":")
    return f"import sys\nfrom {module} import {function}\nsys.exit({function}())\n"
