"""No command replaces a file that it reads."""

import importlib
import os
from pathlib import Path

import numpy as np
import pytest

from neura.tools import sim
from tests.files.support import GRAPH, compile_bundle, contents

INPUT, TWICE = "would replace an input", "two outputs name this file"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("opt kernel.c -o kernel.c", INPUT),
        ("opt kernel.c -o soft.c", INPUT),
        ("opt kernel.c -o hard.c", INPUT),
        ("opt including.c -o kernel.c", INPUT),
        ("opt kernel.c --architecture-spec a.yaml -o a.yaml", INPUT),
        ("opt kernel.c -p inline,apply-schedule{schedule=s.yaml} -o s.yaml", INPUT),
        ("map g.dot -o g.dot", INPUT),
        ("map g.dot --architecture-spec a.yaml -o a.yaml", INPUT),
        ("compiler including.c --schedule none -o new --html kernel.c", INPUT),
        ("compiler kernel.c --schedule s.yaml --report s.yaml", INPUT),
        ("compiler kernel.c --schedule none --architecture-spec out/array.yaml -o out", INPUT),
        ("compiler kernel.c --schedule none -o new --report new/host.yaml", TWICE),
        ("sim out --report out/host.yaml", INPUT),
        ("sim out --outputs out/kernel_0.asm", INPUT),
        ("sim out --inputs in.npz --trace in.npz", INPUT),
        ("sim out --report r --html ./r", TWICE),
        ("explore kernel.c --architecture-spec designs.csv --vary fu_latencies.mul=2 -o .", INPUT),
        ("tune kernel.c --architecture-spec weights.json -o .", INPUT),
    ],
)
def test_an_output_that_would_lose_a_file_is_refused(command, message, capsys):
    compile_bundle()
    with open("out/array.yaml", "a") as file:
        file.write("# A note of the user's.\n")
    for name in ("a.yaml", "designs.csv", "weights.json"):
        Path(name).write_text("support_counter: true\n")
    Path("s.yaml").write_text("format_version: 1\ndirectives: []\n")
    Path("including.c").write_text('#include "kernel.c"\n')
    Path("g.dot").write_text(GRAPH)
    Path("soft.c").symlink_to("kernel.c")
    os.link("kernel.c", "hard.c")
    np.savez("in.npz", arg0=np.ones(16, np.int32), arg1=np.zeros(16, np.int32))
    before = contents()
    tool, *arguments = command.split()
    assert importlib.import_module(f"neura.tools.{tool}").main(arguments) == 2
    assert message in capsys.readouterr().err
    assert contents() == before


def test_outputs_may_update_the_inputs_and_share_a_device():
    compile_bundle()
    np.savez("io.npz", arg0=np.zeros(16, np.int32), arg1=np.zeros(16, np.int32))
    discarded = ["--report", os.devnull, "--trace", os.devnull]
    assert sim.main(["out", "--inputs=io.npz", "--outputs=io.npz", *discarded]) == 0
    assert np.load("io.npz")["arg0"].tolist() == [*range(1, 9)] * 2


def test_a_bundle_may_be_compiled_for_its_own_array_if_that_stays_the_same():
    compile_bundle()
    before = contents("out")
    compile_bundle("--architecture-spec=out/array.yaml", "-DK=5")
    after = contents("out")
    assert after["array.yaml"] == before["array.yaml"] and after != before
