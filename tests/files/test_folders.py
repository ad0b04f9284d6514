"""Replacing a set of files."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from neura.errors import NeuraError
from neura.folders import replace_files, whole_folder
from tests.files.support import contents


def listed(folder):
    index = folder / "list"
    return ["list", *index.read_text().split()] if index.exists() else []


def write(files):
    index = {"list": " ".join(files).encode()}
    replace_files("out", files | index, what="design", index="list", earlier=listed)


def test_only_the_earlier_set_goes():
    write({"src/a.v": b"a", "b.v": b"b"})
    Path("out/src/mine.v").write_text("mine")
    write({"src/c.v": b"c"})
    assert contents("out") == {
        "list": b"src/c.v",
        "src": None,
        "src/c.v": b"c",
        "src/mine.v": b"mine",
    }


@pytest.mark.parametrize("name", ["mine", "mine/a.v"])
def test_a_file_of_the_users_is_in_the_way(name):
    write({"a.v": b"a"})
    Path("out/mine").write_text("mine")
    before = contents()
    with pytest.raises(NeuraError, match=r"out/mine: .* not part of an earlier design"):
        write({name: b"new"})
    assert contents() == before


def test_an_index_cannot_remove_files_elsewhere():
    write({})
    Path("out/link").symlink_to("..")
    Path("out/list").write_text(f"../kernel.c link/kernel.c {Path('kernel.c').resolve()}")
    write({})
    assert Path("kernel.c").exists()


def test_a_reader_sees_one_set_among_several_writers():
    def write_and_read(number):
        write(dict.fromkeys("abc", b"%d" % number))
        with whole_folder("out") as path_of:
            return len({path_of(name).read_bytes() for name in "abc"})

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(20))) == {1}
