"""A damaged bundle is refused and can be written again; an edited one runs."""

import os
from pathlib import Path

import numpy as np
import pytest
import yaml

import neura
from neura.isa.bundle import add_files, open_bundle, read_bundle, write_bundle
from neura.tools import sim
from tests.files.support import compile_bundle, contents


@pytest.mark.parametrize(
    "name", ["bundle.yaml", "array.yaml", "host.yaml", "kernel_1.yaml", "data_0.bin"]
)
def test_a_cut_file_is_refused_and_then_replaced(name):
    compile_bundle()
    whole = contents("out")
    data = whole[name]
    line_ends = [at + 1 for at, byte in enumerate(data[:-1]) if byte == ord("\n")]
    for size in [*line_ends, len(data) // 2, 1, 0]:
        Path("out", name).write_bytes(data[:size])
        with pytest.raises(neura.NeuraError, match=f"{name}.*(cut short|damaged)"):
            read_bundle("out")
    compile_bundle()
    assert contents("out") == whole


def test_a_bundle_that_lost_its_manifest_is_replaced():
    compile_bundle()
    whole = contents("out")
    os.remove("out/bundle.yaml")
    compile_bundle()
    assert contents("out") == whole


def test_changed_data_runs_only_without_its_checksum(capsys):
    compile_bundle()
    Path("out/data_0.bin").write_bytes(bytes(32))
    assert sim.main(["out"]) == 1
    assert "out/data_0.bin: error: the file is damaged" in capsys.readouterr().err
    lines = Path("out/bundle.yaml").read_text().splitlines(keepends=True)
    Path("out/bundle.yaml").write_text("".join(x for x in lines if "data_0.bin:" not in x))
    assert read_bundle("out").host.data == {"data_0": bytes(32)}


@pytest.mark.parametrize("by_tool", [False, True])
def test_edited_yaml_runs_with_a_warning(by_tool, capsys):
    compile_bundle()
    path = Path("out/kernel_0.yaml")
    text = path.read_text().replace('"#3"', '"#10"')
    path.write_text(yaml.safe_dump(yaml.safe_load(text)) if by_tool else text)
    np.savez("in.npz", arg0=np.ones(16, np.int32), arg1=np.zeros(16, np.int32))
    assert sim.main(["out", "--inputs=in.npz", "--outputs=got.npz"]) == 0
    assert np.load("got.npz")["arg0"].tolist() == [*range(11, 19)] * 2
    assert "out/kernel_0.yaml: warning: the file has changed" in capsys.readouterr().err


def test_added_files_are_checked_and_replaced_with_the_bundle():
    files = neura.compile("kernel.c", schedule="none").files
    write_bundle(add_files(files, {"driver.c": b"int x;"}), "out")
    with open_bundle("out") as read:
        assert read("driver.c") == b"int x;"
        os.truncate("out/driver.c", 3)
        with pytest.raises(neura.NeuraError, match="damaged"):
            read("driver.c")
    write_bundle(files, "out")
    assert contents("out") == files
