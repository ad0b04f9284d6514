"""A command loads only the libraries that its work needs."""

import subprocess
import sys
from pathlib import Path

import pytest

FIR = str(Path(__file__).parents[2] / "examples" / "fir.mlir")
EXTRAS = {"matplotlib", "distributed", "dask", "torch", "torch_mlir"}
HEAVY = {"llvmlite", "pysat", "pycparser", "pcpp", "vcd", *EXTRAS}
TO_DATAFLOW = (
    "inline,canonicalize,apply-schedule{schedule=none},convert-affine-to-taskflow,"
    "construct-hyperblock-from-task,convert-taskflow-to-neura,lower-kernel-to-dataflow"
)


@pytest.mark.parametrize(
    ("tool", "arguments", "unwanted"),
    [
        ("opt", [], HEAVY | {"numpy"}),
        ("opt", ["-p", TO_DATAFLOW], HEAVY),
        ("opt", ["-p", f"{TO_DATAFLOW},map-to-accelerator,generate-code"], HEAVY - {"llvmlite"}),
        ("compiler", ["--simulate", "--schedule=none"], HEAVY - {"llvmlite"}),
    ],
)
def test_what_a_command_imports(tool, arguments, unwanted):
    script = (
        f"import sys; from neura.tools.{tool} import main; assert not main(sys.argv[1:]); "
        "print(*{name.partition('.')[0] for name in sys.modules}, file=sys.stderr)"
    )
    command = [sys.executable, "-c", script, FIR, *arguments]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert "xdsl" in loaded and not loaded & unwanted
