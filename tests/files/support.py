"""What the tests of files share."""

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
