"""Schedule files, deferred parameters and the Python API."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neura
from neura.schedule.reader import parse_schedule
from neura.tools import compiler

FIR = Path(__file__).parents[2] / "examples" / "fir.mlir"
FILE = """format_version: 1
parameters:
  width: int
  wide: {type: bool, value: width > 2}
  taps: {value: "min(width * 2, 16)"}
  level: {type: loop, value: y.i if wide else y.j}
estimates: {x: [143]}
directives:
  - {do: unroll, loop: y.j, factor: taps, when: wide}
  - {do: unroll_and_jam, loop: level, factor: 2}
"""


def resolved(schedule):
    return list(map(str, schedule.resolve()[0]))


def test_parameters_are_bound_late_and_switch_directives():
    schedule = parse_schedule(FILE, "s.yaml")
    assert resolved(schedule.bind(width=3)) == ["unroll(y.j, 6)", "unroll_and_jam(y.i, 2)"]
    assert resolved(schedule.bind(width=1)) == ["unroll_and_jam(y.j, 2)"]
    assert resolved(parse_schedule(schedule.text(), "again.yaml")) == resolved(schedule)


def test_a_schedule_made_in_python_compiles_and_saves(tmp_path):
    width, half = neura.parameter("width"), neura.parameter("half")
    schedule = neura.Schedule().add(
        "unroll", loop="y.j", factor=half * 2, when=(width > 2) & ~(width > 99)
    )
    schedule.bind(half=width // 2).save(tmp_path / "s.yaml")
    with pytest.raises(neura.NeuraError, match="parameter 'width' has no value"):
        neura.compile(FIR, schedule=schedule)
    compiled = neura.compile(FIR, schedule=schedule.bind(width=4))
    assert b"factor: 4" in compiled.files["schedule.yaml"] and not compiled.check().differences
    loaded = neura.load_schedule(tmp_path / "s.yaml").bind(width=4)
    assert neura.compile(FIR, schedule=loaded).files == compiled.files


def test_the_command_binds_parameters_and_lists_loops(tmp_path, capsys):
    (path := tmp_path / "s.yaml").write_text(FILE)
    command = [str(FIR), "--schedule", str(path), "--list-loops"]
    assert compiler.main([*command, "--param", "width=1+2"]) == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[2:]]
    assert rows == [["y.i", "64"], ["y.j", "2"], ["y.j_rest", "4"]]
    assert compiler.main(command) == 1
    assert "s.yaml:4:29: error: parameter 'width' has no value" in capsys.readouterr().err
    assert compiler.main([*command, "--param", "widht=1"]) == 2
    assert "did you mean 'width'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("bindings", "message"),
    [
        ({"width": "taps"}, "parameter '(taps|width)' depends on itself: .*width -> taps"),
        ({"width": True}, "parameter 'width' must be an integer, but 'true' is a boolean"),
        ({"width": 4, "wide": 1}, "parameter 'wide' must be a boolean"),
        ({"width": 4, "level": 3}, "parameter 'level' must be a loop"),
        ({"width": "1 // 0"}, "parameter 'width' divides by zero"),
        ({"width": "2 ** 8"}, "cannot read '2 \\*\\* 8' as parameter 'width'"),
        ({"width": "depth"}, "no parameter 'depth'"),
        ({"width": 4, "taps": -1}, "'factor' is -1 \\(taps\\)"),
    ],
)
def test_a_bad_binding_names_its_parameter(bindings, message):
    with pytest.raises(neura.NeuraError, match=message):
        parse_schedule(FILE, "s.yaml").bind(**bindings).resolve()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version: 1\n", "", "s.yaml:1:1: error: the schedule has no format_version"),
        ("version: 1", "version: 2", "s.yaml:1:17: .* format version 2"),
        ("directives:", "directive:", "s.yaml:8:1: .*\n.*did you mean 'directives'"),
        ("do: unroll,", "do: unrol,", "s.yaml:9:5: .*\n.*did you mean 'unroll'"),
        ("factor: 2", "size: 2", "s.yaml:10:5: error: unroll_and_jam takes no 'size'"),
        ("loop: level, ", "", "needs 'loop'"),
        ("width: int", "width: float", "s.yaml:3:10: .*type 'float'"),
        ("factor: 2", "factor: 2, factor: 3", "given twice"),
    ],
)
def test_a_bad_file_is_reported_at_its_place(old, new, message):
    with pytest.raises(neura.NeuraError, match=message):
        parse_schedule(FILE.replace(old, new), "s.yaml")


def test_case_comments_and_line_ends_do_not_count(tmp_path):
    typed = FILE.replace("do: unroll_and_jam", "DO: Unroll-And-Jam").replace(
        "\n", "  # note\r\n\r\n"
    )
    (path := tmp_path / "s.yaml").write_bytes(b"\xef\xbb\xbf" + typed.encode())
    assert neura.load_schedule(path).text() == parse_schedule(FILE, "s.yaml").text()


@settings(
    max_examples=int(os.environ.get("NEURA_FUZZ_EXAMPLES", 300)),
    derandomize=True,
    database=None,
    deadline=None,
)
@given(
    st.integers(0, len(FILE)), st.integers(0, 12), st.text('[]{}:,-&*!(). \n"a0~\0é', max_size=4)
)
def test_fuzz_damage_gives_a_schedule_or_a_message(start, length, new):
    try:
        schedule = parse_schedule(FILE[:start] + new + FILE[start + length :], "s.yaml")
        directives = resolved(schedule.bind(width=4))
    except neura.NeuraError as error:
        assert error.diagnostic.fix
    else:
        assert resolved(parse_schedule(schedule.text(), "again.yaml")) == directives


W = neura.parameter("w")


@pytest.mark.parametrize(
    ("figure", "value"),
    [
        ((W == 4).choose(1, 2), 1),
        ((W != 4).choose(1, 2), 2),
        ((True & (W > 1)).choose(18 % W, 9), 2),
        ((-W).max(3) + W.min(2), 5),
    ],
    ids=lambda each: getattr(each, "text", ""),
)
def test_python_operators_wait_for_the_value(figure, value):
    schedule = neura.Schedule().add("unroll", loop="y.j", factor=figure).bind(w=4)
    assert resolved(schedule) == [f"unroll(y.j, {value})"]
