"""`cost.json` is that of the Verilog beside it, or absent. A stand-in does the synthesis."""

from pathlib import Path

import pytest

from neura.tools import rtl
from tests.files.support import contents

COST = Path("hw/cost.json")


@pytest.fixture(autouse=True)
def syntheses(tmp_path, monkeypatch):
    """The arrays that were synthesized. The cost of each is its number of rows."""
    done = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rtl, "library_of", lambda _: "cells")
    monkeypatch.setattr(rtl, "synthesize", lambda arch, *_: done.append(arch) or arch)
    monkeypatch.setattr(rtl, "synthesis_json", lambda arch: str(arch.rows))
    monkeypatch.setattr(rtl, "synthesis_text", lambda _: "")
    return done


def write(rows, *options):
    spec = f"per_cgra_defaults: {{rows: {rows}, columns: 1}}\ntile_defaults: {{fu_types: [add]}}"
    Path("a.yaml").write_text(spec)
    return rtl.main(["--architecture-spec=a.yaml", "-o", "hw", *options])


def test_it_is_replaced_or_removed_with_the_verilog():
    assert write(1, "--liberty=c.lib") == 0 and COST.read_text() == "1"
    assert write(2, "--liberty=c.lib") == 0 and COST.read_text() == "2"
    assert write(3) == 0 and not list(Path("hw").glob("cost*"))


def test_a_users_own_is_kept_and_refused_before_the_synthesis(syntheses, capsys):
    assert write(1) == 0
    COST.write_text("mine")
    assert write(2) == 0
    before = contents("hw")
    assert write(3, "--liberty=c.lib") == 1 and contents("hw") == before and not syntheses
    assert "hw/cost.json: error" in capsys.readouterr().err and COST.read_text() == "mine"


def test_an_edited_one_is_saved():
    assert write(1, "--liberty=c.lib") == 0
    COST.write_text("edited")
    assert write(2) == 0 and not COST.exists()
    assert [path.read_text() for path in Path("hw").glob("cost.json.edited-*")] == ["edited"]


def test_an_interrupted_synthesis_leaves_the_folder_as_it_was(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    assert write(1, "--liberty=c.lib") == 0
    before = contents("hw")
    with monkeypatch.context() as patch:
        patch.setattr(rtl, "synthesize", interrupt)
        assert write(2, "--liberty=c.lib") == 130 and contents("hw") == before
    assert write(2, "--liberty=c.lib") == 0 and COST.read_text() == "2"


def test_files_that_an_interrupted_command_moved_are_not_taken_for_edits(monkeypatch):
    def interrupt(source, target):
        if Path(target).name == "written.json":
            raise KeyboardInterrupt
        Path(source).rename(target)

    assert write(1, "--liberty=c.lib") == 0
    with monkeypatch.context() as patch:
        patch.setattr("os.replace", interrupt)
        assert write(2, "--liberty=c.lib") == 130
    assert write(3) == 0 and not COST.exists() and not list(Path("hw").rglob("*.edited-*"))
