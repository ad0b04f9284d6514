"""What `neura-explore` writes, reuses and survives."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import neura
from neura.api import Compiled
from neura.arch.reader import load_architecture
from neura.explore.design import Design, pareto_front
from neura.explore.figures import Goal
from neura.explore.space import Point
from neura.explore.tables import csv_bytes
from neura.explore.trial import Outcome, Trial
from neura.physical.circuit import estimate_circuit
from neura.physical.technology import load_technology
from neura.tools import explore
from neura.workers.children import Lost
from tests.explore.conftest import DOUBLE, rows

LAUNCH = "--vary=cycle_costs.launch=4,500"


def main(*arguments, program="k.mlir"):
    return explore.main([program, "--schedule=none", "-o", "out", *arguments])


def test_a_name_like_a_formula_stays_text_written_and_drawn(inline):
    name = r"=1+$\nope{$.mlir"
    Path(name).write_text(DOUBLE)
    assert main(LAUNCH, program=name) == 0
    assert [row["program"] for row in rows()] == [f"'{name}"] * 2
    assert Path("out/pareto.png").read_bytes().startswith(b"\x89PNG")
    for start in "=+-@\t\r":
        assert f"'{start}x".encode() in csv_bytes(["name"], [[f"{start}x"]])


def test_the_tables_agree_with_the_compiler(inline, capsys):
    assert main(LAUNCH) == 0
    compiled = neura.compile("k.mlir", architecture="out/front/1.yaml", schedule="none")
    cycles = compiled.check().run.cycles.total
    assert [int(row["total_cycles"]) for row in rows()] == [cycles, cycles + 496]
    designs = [(float(x["geomean_cycles"]), x["pareto"]) for x in rows("out/designs.csv")]
    assert designs == [(cycles, "true"), (cycles + 496, "false")]
    messages = capsys.readouterr().err
    assert 'pip install ".[plot]"' in messages and "2 of 2 runs done" in messages
    assert main("--vary=cycle_costs.launch=500,4") == 0
    assert [each.name for each in Path("out/front").iterdir()] == ["2.yaml"]


def test_the_front_keeps_ties_and_drops_failures():
    scores = [(1, 9), (1, 9), (1, 10), (2, 9), (3, 4), (0, None)]
    arch, technology = load_architecture("silicon_4x4"), load_technology(None)
    circuit = estimate_circuit(arch, technology)
    designs = [
        Design(
            Point(n, {}, cost=cost, arch=arch, circuit=circuit),
            {"k": Outcome("ok" if time else "limit", "", (time,))},
            technology,
            Goal(("cost", "cycles")),
        )
        for n, (cost, time) in enumerate(scores)
    ]
    assert [each.point.number for each in pareto_front(designs)] == [0, 1, 4]


def test_only_what_is_unchanged_is_reused(inline):
    def runs(*arguments):
        inline.calls = 0
        assert main("--vary=cycle_costs.launch=4", *arguments) == 0
        return inline.calls

    assert runs() == 1
    with open("out/runs.jsonl", "a") as file:
        file.write('{"key": "cut sh')
    Path("w.yaml").write_text("tile: 7")
    assert (runs("--hardware-cost=w.yaml"), runs("--max-cycles=999"), runs()) == (0, 1, 0)
    for n in (1, 2):
        np.savez("in.npz", arg0=np.full(8, n, np.int32))
        Path("base.yaml").write_text(f"per_cgra_defaults: {{rows: {n}}}")
        Path("s.yaml").write_text(f"format_version: 1 # {n}")
        for option in ("--inputs=in.npz", "--architecture-spec=base.yaml", "--schedule=s.yaml"):
            assert (runs(option), runs(option)) == (1, 0)
    Path("k.mlir").write_text(DOUBLE.replace("addi", "muli"))
    assert runs() == 1


def test_a_changed_header_is_noticed(inline):
    Path("k.c").write_text(
        '#include "n.h"\nvoid f(int a[64]) { for (int i = 0; i < N; i++) a[i] += 1; }'
    )
    cycles = []
    for n in (8, 64):
        Path("n.h").write_text(f"#define N {n}\n")
        assert main("--vary=cycle_costs.launch=4", program="k.c") == 0
        cycles.append(int(rows()[0]["total_cycles"]))
    assert cycles[0] < cycles[1]


def test_invalid_and_runaway_points_are_rows(inline):
    removed = "--vary=tile_overrides=[],[{tile_x: 0, tile_y: 0, existence: false}]"
    small = "--vary=per_cgra_defaults.rows+columns+cycle_costs.host_op=4:4:1,1:1:1000000"
    Path("k.mlir").write_text(DOUBLE.replace("addi", "muli"))
    assert main(removed, small, "--vary=tile_defaults.fu_types=[add]", "--max-cycles=999") == 0
    assert [row["status"] for row in rows()] == ["ok", "limit", "ok", "invalid"]
    assert "999 cycles" in rows()[1]["reason"] and rows()[3]["hardware_cost"] == ""


def test_a_program_that_always_faults(inline, capsys):
    Path("k.mlir").write_text(DOUBLE.replace("addi", "divsi"))
    np.savez("in.npz", arg0=np.zeros(8, np.int32))
    assert main(LAUNCH, "--inputs=in.npz") == 1
    assert rows()[0]["status"] == "failed" and rows()[0]["reason"].startswith("k.mlir:4:")
    assert "no design ran every program" in capsys.readouterr().err


def test_a_wrong_result_is_status_3_also_on_resuming(inline, monkeypatch):
    check = Compiled.check

    def spoiled(self, *arguments):
        wrong = ["arg0 differs"] * (self.bundle.arch.costs.launch == 4)
        return replace(check(self, *arguments), differences=wrong)

    monkeypatch.setattr(Compiled, "check", spoiled)
    assert (main(LAUNCH), main(LAUNCH), inline.calls) == (3, 3, 2)
    assert [row["status"] for row in rows()] == ["wrong", "ok"]


def lost(trial):
    return Lost()


def test_a_lost_run_is_a_row_and_is_tried_again(inline, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Trial, "run", lost)
        assert main(LAUNCH) == 1
    assert [row["status"] for row in rows()] == ["crashed"] * 2
    assert main(LAUNCH) == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--vary=row=2"], 2, "did you mean"),
        (["k.mlir"], 2, "given twice"),
        (["absent.mlir"], 1, "cannot read the file"),
        (["--inputs=short.npz"], 1, "short.npz: error: arg0 has shape"),
        (["--schedule=k.mlir"], 1, "k.mlir:"),
        (["--architecture-spec=out/front/1.yaml"], 2, "would replace its base"),
    ],
)
def test_bad_input_writes_nothing(inline, capsys, arguments, status, message):
    np.savez("short.npz", arg0=np.zeros(3, np.int32))
    assert main(LAUNCH, *arguments) == status
    assert message in capsys.readouterr().err and not Path("out").exists()


def test_a_damaged_or_newer_record_is_refused(inline, capsys):
    assert main(LAUNCH) == 0
    record = Path("out/runs.jsonl")
    text = record.read_text()
    for old, new, place in [('"ok"', '"fine"', ":2:1: "), (": 1,", ": 2,", ":1:1: ")]:
        record.write_text(text.replace(old, new, 1))
        assert main(LAUNCH) == 1
        assert f"runs.jsonl{place}" in capsys.readouterr().err
