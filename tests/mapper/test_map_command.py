"""`neura-map`, from its arguments to the file that it writes."""

import json
import os
import pty
import subprocess
import sys

import pytest

from neura.arch.reader import load_architecture
from neura.mapper.check import check_mapping
from neura.mapper.formats.reader import read_graph
from neura.mapper.graph import Mapping, Placement, Route
from neura.progress import progress_line
from neura.tools.map import main

HISTOGRAM = {
    "nodes": [
        {"id": -7, "op": "load", "fu": "mem"},
        {"id": "sum", "op": "add", "fu": None},
        {"id": "-7", "op": "store", "fu": "mem"},
    ],
    "edges": [
        {"from": -7, "to": "sum", "distance": 0},
        {"from": "sum", "to": "-7"},
        {"from": "-7", "to": -7, "distance": 1, "kind": "order", "delay": 2},
    ],
}
RING = "digraph { add0 -> add1 -> add2; add2 -> add0 [distance=1] }"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.json").write_text(json.dumps(HISTOGRAM))
    (tmp_path / "ring.dot").write_text(RING)
    (tmp_path / "bare.yaml").write_text("tile_defaults: {num_registers: 0}")
    return tmp_path


def test_the_file_holds_a_legal_mapping_under_the_given_ids(folder, capsys):
    assert main(["g.json", "-o", "m.json"]) == 0
    out = json.loads((folder / "m.json").read_text())
    figures = [out[key] for key in ("format_version", "ii", "mii", "rec_mii", "res_mii", "optimal")]
    assert figures == [1, 4, 4, 4, 1, True]
    ids = [node["id"] for node in out["nodes"]]
    assert ids == out["explanation"]["nodes"] == [-7, "sum", "-7"]
    placements = tuple(Placement(tuple(node["tile"]), node["time"]) for node in out["nodes"])
    routes = tuple(
        Route(ids.index(r["from"]), ids.index(r["to"]), r["distance"], tuple(map(tuple, r["path"])))
        for r in out["routes"]
    )
    graph = read_graph("g.json", pytest.fail).graph
    check_mapping(graph, load_architecture(None), Mapping(4, placements, routes))
    printed = capsys.readouterr()
    assert printed.out.startswith("II 4, bound 4 (recurrences 4, units 1)\nOptimal: ")
    assert "memory order" in printed.out
    assert printed.err == ""


@pytest.mark.parametrize("exact", [False, True])
def test_only_exact_proves_an_ii_above_the_bound(folder, exact):
    arguments = ["ring.dot", "--architecture-spec", "bare.yaml", "-o", "m.json"]
    assert main(arguments + ["--exact"] * exact) == 0
    out = json.loads((folder / "m.json").read_text())
    assert (out["ii"], out["mii"], out["optimal"]) == (4, 3, exact)
    assert out["explanation"]["kind"] == "routing"


def test_the_arch_key_chooses_nothing(folder, capsys):
    (folder / "g.json").write_text(json.dumps(HISTOGRAM | {"arch": "bare.yaml"}))
    assert main(["g.json"]) == 0
    assert "warning: the graph names the array 'bare.yaml'" in capsys.readouterr().err
    assert main(["g.json", "--architecture-spec", "counter_4x4"]) == 0
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("per_cgra_defaults: {ctrl_mem_items: 3}", "cannot hold: the recurrence load (node -7) ->"),
        ("tile_defaults: {fu_types: [add]}", "no tile has the 'mem' unit"),
    ],
)
def test_a_graph_that_cannot_map_says_why_and_leaves_the_output(folder, capsys, spec, words):
    (folder / "a.yaml").write_text(spec)
    (folder / "m.json").write_text("earlier")
    assert main(["g.json", "--architecture-spec", "a.yaml", "-o", "m.json"]) == 1
    message = capsys.readouterr().err
    assert "g.json: error: " in message and words in message and "help:" in message
    assert (folder / "m.json").read_text() == "earlier"


def test_wrong_usage(folder):
    assert main(["g.json", "-o", "./g.json"]) == 2
    assert json.loads((folder / "g.json").read_text()) == HISTOGRAM
    with pytest.raises(SystemExit, match="2"):
        main(["g.json", "--effort", "0"])


def test_neither_xdsl_nor_the_solver_is_imported():
    code = (
        "import sys; from neura.tools.map import main; main(['ring.dot']); "
        "print(sorted({'xdsl', 'pysat'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("\n[]\n")


def test_progress_is_one_line_on_a_terminal_and_nothing_elsewhere(monkeypatch):
    with progress_line() as progress:
        assert progress is None
    screen, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(terminal, "w") as stream, open(screen, "rb") as shown:
        monkeypatch.setattr(sys, "stderr", stream)
        with pytest.raises(KeyError), progress_line() as progress:
            progress("II 3")
            progress("x" * 200)
            raise KeyError
        monkeypatch.undo()
        os.write(terminal, b"\n")
        assert shown.readline().split(b"\r\x1b[K") == [b"", b"II 3", b"x" * 79, b"\r\n"]


def test_a_graph_can_name_a_fused_op_of_the_array(folder, capsys):
    (folder / "mac.dot").write_text("digraph { a [fu=mac]; b [fu=add]; a -> b }")
    assert main(["mac.dot", "--architecture-spec", "silicon_mac_4x4", "-o", "m.json"]) == 0
    assert main(["mac.dot", "-o", "m.json"]) == 1
    assert "'mac' is no unit" in capsys.readouterr().err
