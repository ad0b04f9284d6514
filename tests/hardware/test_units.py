"""Each function unit's circuit against the operation table."""

import random
from pathlib import Path

import pytest

from neura.arch.units import BASIC_UNITS, FLOAT_UNITS
from neura.hardware.circuits import CIRCUITS, circuit_of
from neura.isa.ops import OPS
from tests.hardware.tools import needs
from tests.hardware.unit_bench import RTL, Bench, Instance, run, write_rack
from tests.hardware.unit_cases import Case, edge_cases, ops_of, random_cases, signatures

pytestmark = needs("verilator")

WIDTHS = (32, 64)

# For each unit, latencies that between them use every place for a register. The first is the one
# that a chip would have.
PIPELINED = dict.fromkeys(CIRCUITS, (2,)) | {
    "add": (2, 128),
    "mul": (2, 3),
    "div": (16, 2, 8, 40),
    "type_conv": (3, 2, 4, 5),
    "fadd": (3, 2, 4, 5, 7),
    "fmul": (3, 2, 5),
    "fdiv": (14, 2, 5, 40),
    "fmul_fadd": (6, 2, 5),
    "fadd_fadd": (6, 2, 3),
    "sqrt": (12, 2, 6, 40),
    "fma": (6, 2, 3, 4, 5, 8),
}

WITHOUT_REMAINDER = Instance("fdiv", 32, 14, (("REMAINDER", "0"),))


def instances(unit: str, latencies: tuple[int, ...]) -> list[Instance]:
    found = [Instance(unit, width, latency) for width in WIDTHS for latency in latencies]
    return [*found, WITHOUT_REMAINDER] if unit == "fdiv" else found


THOROUGH = [each for unit in CIRCUITS for each in instances(unit, (1, PIPELINED[unit][0]))]


def cases_for(instance: Instance, count: int, rng: random.Random, *, edges: bool) -> list[Case]:
    """About `count` random cases, shuffled so that ops and types follow each other closely."""
    ops = ops_of(instance.unit)
    if instance == WITHOUT_REMAINDER:
        ops.remove(OPS["frem"])
    cases: list[Case] = []
    for op in ops:
        cases += random_cases(op, instance.width, max(count // len(ops), 4), rng)
        cases += edge_cases(op, instance.width) if edges else []
    rng.shuffle(cases)
    return cases


@pytest.fixture(scope="module")
def bench(tmp_path_factory: pytest.TempPathFactory) -> Bench:
    return Bench.verilator(tmp_path_factory.mktemp("units"), THOROUGH)


@pytest.mark.parametrize("instance", THOROUGH, ids=str)
def test_circuit_agrees_with_the_table(bench: Bench, instance: Instance) -> None:
    rng = random.Random(str(instance))
    cases = cases_for(instance, 3000, rng, edges=instance.latency == 1)
    assert bench.mistakes(instance, cases, rng)[:10] == []


@needs("iverilog", "vvp")
@pytest.mark.parametrize("unit", CIRCUITS)
def test_unknowns_stay_out_of_results_at_any_latency(unit: str, tmp_path: Path) -> None:
    rng = random.Random(unit)
    for instance in instances(unit, (1, *PIPELINED[unit])):
        cases = cases_for(instance, 40, rng, edges=False)
        assert Bench.icarus(tmp_path, [instance]).mistakes(instance, cases, rng)[:10] == []


@needs("iverilog", "vvp")
@pytest.mark.parametrize("unit", [unit for unit in CIRCUITS if unit not in FLOAT_UNITS])
def test_short_words(unit: str, tmp_path: Path) -> None:
    rng = random.Random(unit)
    for instance in (Instance(unit, 8, PIPELINED[unit][0]), Instance(unit, 16, 1)):
        ops = [op for op in ops_of(unit) if signatures(op, instance.width)]
        cases = [case for op in ops for case in random_cases(op, instance.width, 100, rng)]
        assert Bench.icarus(tmp_path, [instance]).mistakes(instance, cases, rng)[:10] == []


@pytest.mark.parametrize("unit", CIRCUITS)
def test_lint_is_silent_with_only_the_units_own_sources(unit: str, tmp_path: Path) -> None:
    sources = write_rack(tmp_path, instances(unit, (1, *PIPELINED[unit])))
    lint = ("verilator", "--lint-only", "-Wall", "--unroll-count", "4", "--top-module", "rack")
    assert run(*lint, *sources, folder=tmp_path) == ""


@needs("yosys")
def test_yosys_finds_no_latch_or_loop(tmp_path: Path) -> None:
    chip = [Instance(unit, 32, PIPELINED[unit][0]) for unit in CIRCUITS if unit != "fdiv"]
    sources = write_rack(tmp_path, [*chip, WITHOUT_REMAINDER])
    script = (
        f"read_verilog -sv -defer {' '.join(sources)}; hierarchy -check -top rack; proc; "
        "select -assert-none t:$dlatch; check -assert"
    )
    assert run("yosys", "-q", "-p", script, folder=tmp_path) == ""


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("unit", CIRCUITS)
def test_every_op_is_covered(unit: str, width: int) -> None:
    instance = Instance(unit, width, 1)
    assert instance in THOROUGH
    tried = {case.op for case in cases_for(instance, 0, random.Random(0), edges=False)}
    assert tried == {op.name for op in OPS.values() if op.unit == unit}


def test_every_basic_unit_that_computes_has_a_circuit() -> None:
    assert {unit for unit in BASIC_UNITS if ops_of(unit)} <= set(CIRCUITS)


def test_every_source_belongs_to_a_circuit() -> None:
    circuits = (circuit_of(unit, width) for unit in CIRCUITS for width in (16, 32))
    used = {RTL / source for circuit in circuits for source in circuit.sources}
    assert set((RTL / "units").iterdir()) <= used


def test_a_wrong_result_is_noticed(bench: Bench) -> None:
    rng = random.Random(0)
    sums = list(random_cases(OPS["fadd"], 32, 20, rng))
    assert bench.mistakes(Instance("fmul", 32, 1), sums, rng)
