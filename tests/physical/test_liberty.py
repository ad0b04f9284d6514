"""Reading Liberty files, good and bad."""

import gzip
from pathlib import Path

import pytest

from neura.errors import NeuraError
from neura.synthesis.fitting import fit_technology
from neura.synthesis.functions import c_expression
from neura.synthesis.liberty_syntax import without_line_comments
from neura.synthesis.library import read_library
from neura.tools import fit, rtl

CELLS = """/* Made up, in other units than the usual. */
library (tiny) {
  time_unit : "1ps";
  capacitive_load_unit (1, ff);
  leakage_power_unit : "1uW"
  nom_voltage : 1.2;
  lu_table_template (by_load) {
    variable_1 : total_output_net_capacitance;
    variable_2 : input_net_transition;
    index_1 ("1, 11");
    index_2 ("10, 500");
  }
  cell (BUF) {
    area : 4; cell_leakage_power : 2;
    pin (A) { direction : input; capacitance : 3; }
    pin (Y) {
      direction : output; function : "(A)";
      timing () {
        cell_rise (by_load) { values ("100, 900", \\
                                      "200, 900"); }
        cell_fall (by_load) { values ("120, 900", "220, 900"); }
      }
    }
  }
  cell (DFF) {
    area : 20;
    ff (IQ, IQN) { clocked_on : "CK"; next_state : "D"; }
    pin (CK) { direction : input; internal_power () { rise_power (scalar) { values ("8"); } } }
  }
  cell (SPARE) { dont_use : true; }
}
"""
SRAM = """library (ram) { leakage_power_unit : "1mW"; cell (RAM) {
  area : 4096; cell_leakage_power : 0.5; memory () { address_width : 6; word_width : 16; }
  pin (clk) { clock : true; internal_power () { rise_power (scalar) { values ("4"); } } } } }"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(data, name="c.lib"):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_library([name])


def test_figures_are_in_our_units():
    Path("c.lib").write_text(CELLS)
    Path("ram.lib").write_text(SRAM)
    library = read_library(["ram.lib", "c.lib"])
    buffer, flop = library.cells.values()
    assert (library.name, library.volts, buffer.area, buffer.is_buffer) == ("tiny", 1.2, 4, True)
    assert (buffer.leakage, buffer.inputs["A"].load) == pytest.approx((0.002, 0.003))
    assert buffer.outputs["Y"].delay.at(0.006) == pytest.approx(0.16)
    assert (flop.clock, flop.inputs["CK"].energy) == ("CK", pytest.approx(0.008))
    assert (library.sram.area, library.sram.energy) == (4, 0.5)


def test_a_file_as_it_is_saved_or_packed_gives_the_same_cells():
    saved = b"\xef\xbb\xbf" + CELLS.replace("\n", "\r\n").encode()
    cells = read(CELLS).cells
    assert read(saved).cells == read(gzip.compress(saved), "c.LIB.GZ").cells == cells


BAD = {
    "c.lib:1:1: error: the file has no 'library' group": "",
    "c.lib:1:1: error: expected an attribute or a group": "<html>Not found</html>",
    "c.lib:25:3: error: the file ends before this 'cell' does": CELLS[: CELLS.index("    ff (")],
    "c.lib:32:1: error: this '}' closes no group": CELLS + "}",
    "c.lib:13:3: error: the 'area' of this cell is not made": CELLS.replace(": 4;", ": big;"),
    "c.lib:21:9: error: the values of this cell_fall do not": CELLS.replace('"120, 900", ', ""),
    "c.lib:2:1: error: the library's time_unit": CELLS.replace("1ps", "1 day"),
    "c.lib:15:5: error: the name of this pin is not": CELLS.replace("pin (A)", 'pin ("A} x")'),
    "nested more than 32 deep": "a () {" * 100,
    "the library has no flip-flop": CELLS.replace("ff (IQ", "latch (IQ"),
    "the library has no delay tables": CELLS.replace("timing ()", "other ()"),
    "the file has no standard cells": SRAM,
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_is_refused_before_anything_is_written(message, capsys):
    Path("c.lib").write_text(BAD[message])
    assert rtl.main(["--liberty", "c.lib", "-o", "hw"]) == 1
    assert message in capsys.readouterr().err and not Path("hw").exists()


def test_a_second_macro_is_refused_and_not_ignored():
    for name, text in {"c.lib": CELLS, "one.lib": SRAM, "two.lib": SRAM}.items():
        Path(name).write_text(text)
    with pytest.raises(NeuraError, match=r"two\.lib: error: two files have an SRAM macro"):
        read_library(["one.lib", "two.lib", "c.lib"])


@pytest.mark.parametrize(
    ("text", "missing"),
    [(CELLS, "internal_power"), (CELLS.replace("nom_voltage", "other"), "nom_voltage")],
    ids=["tables", "voltage"],
)
def test_a_fit_needs_the_figures_for_power(text, missing):
    with pytest.raises(NeuraError, match=f"the library has no {missing}"):
        fit_technology(read(text))


def test_the_tools_get_no_line_comments():
    text = 'a : "http://x"; // "one\n/* // two\n */ b : 1; // three'
    assert without_line_comments(text) == 'a : "http://x"; \n/* // two\n */ b : 1; '


def test_a_cut_archive_is_refused():
    with pytest.raises(NeuraError, match="cannot unpack"):
        read(gzip.compress(CELLS.encode())[:-20], "c.lib.gz")


@pytest.mark.parametrize("tool", [rtl, fit])
def test_a_missing_program_is_named(tool, monkeypatch, capsys):
    Path("c.lib").write_text(CELLS)
    monkeypatch.setenv("PATH", "")
    assert tool.main(["--liberty", "c.lib", "-o", "out"]) == 1
    assert "needs 'yosys', which is not on PATH\n  help: install" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("function", "truth"),
    [("A B + !C", 0x8F), ("(A|B)' * C", 0x10), ("A ^ B & C", 0x60), ("!(A (B+C)) & 1", 0x57)],
)
def test_functions_bind_as_in_liberty(function, truth):
    assert eval(c_expression(function, {"A": "0xAA", "B": "0xCC", "C": "0xF0"})) & 255 == truth
