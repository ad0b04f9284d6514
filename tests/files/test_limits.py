"""Limits and damaged inputs are refused early, and a run needs little address space."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import neura
from neura.schedule.reader import parse_schedule
from neura.sim.inputs import read_arrays, write_arrays
from tests.files.support import COMPILE, compile_bundle, script


def with_little_memory(tool, *arguments):
    command = [
        "bash",
        "-c",
        'ulimit -v 2000000; exec "$@"',
        "-",
        sys.executable,
        "-c",
        script(tool),
    ]
    return subprocess.run([*command, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("command", [["sim", "out"], ["compiler", *COMPILE, "--simulate"]])
def test_a_small_run_fits_in_2_gb(command):
    compile_bundle()
    done = with_little_memory(*command)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "start", ["void f(int a[N], int b[N]) {", "void f(int b[N]) { int a[N]; a[b[0]] = 1;"]
)
def test_too_many_bytes_are_refused_before_they_are_taken(start):
    Path("big.c").write_text(start + " for (int i = 0; i < 8; i++) b[i] = a[i]; }")
    done = with_little_memory("compiler", "big.c", "-DN=600000000", "--schedule=none", "--simulate")
    assert done.returncode == 1 and "4,800,000,000 bytes, past the limit of 4 GiB" in done.stderr


def test_too_many_statements_are_refused_before_they_are_raised():
    statements = "  a[0]++;\n" * 60_000
    with pytest.raises(neura.NeuraError, match=r"k.c:1:1: .* over 100,000"):
        neura.compile("k.c", text=f"void f(int *a) {{ undefined();\n{statements}}}")


def test_no_flipped_bit_in_an_npz_gives_other_data_or_a_traceback():
    write_arrays("good.npz", {"arg0": np.arange(1100, dtype=np.int32)})
    good, refused = Path("good.npz").read_bytes(), 0
    for at in [*range(200), *range(len(good) - 100, len(good))]:
        Path("bad.npz").write_bytes(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :])
        try:
            assert [array.tolist() for array in read_arrays("bad.npz").values()] == [[*range(1100)]]
        except neura.NeuraError as error:
            assert "this is not an .npz file of numbers" in str(error)
            refused += 1
    assert refused > 128  # The array's header, and more.


def test_a_bad_header_in_a_sound_archive_is_refused():
    np.save(member := io.BytesIO(), np.arange(4))
    with zipfile.ZipFile("bad.npz", "w") as archive:
        archive.writestr("arg0.npy", member.getvalue().replace(b"}", b"|"))
    with pytest.raises(neura.NeuraError, match=r"this is not an \.npz file of numbers"):
        read_arrays("bad.npz")


def test_a_no_break_space_in_a_schedule_is_named():
    with pytest.raises(neura.NeuraError, match=r"s.yaml:1:16: .* no-break space"):
        parse_schedule("format_version:\u00a01\ndirectives: []\n", "s.yaml")
