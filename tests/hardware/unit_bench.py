"""Runs function units' circuits on lists of cases, in Verilator or Icarus."""

import random
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import neura.hardware
from neura.encoding.control_word import unit_width
from neura.hardware.circuits import circuit_of
from neura.isa.ops import OPS
from tests.hardware.unit_cases import Case, ops_of

RTL = Path(neura.hardware.__file__).parent / "rtl"
_OPCODES = {name: number for number, name in enumerate(OPS)}

_RACK = """\
module rack (
    input logic clk, advance, start,
    input logic [15:0] chosen,
    input logic [7:0] opcode,
    input logic [6:0] width, result_width,
    input logic [63:0] a, b, c,
    output logic [63:0] result
);
{units}
  assign result = {results};
endmodule
"""

# Only the chosen unit advances and has operands, so that the others cost no time.
_SLOT = """\
  wire on{n} = chosen == 16'd{n};
  wire [{top}:0] result{n};
  {module} #({parameters}) unit{n} (
      .clk, .advance(on{n} && advance), .start(on{n} && start), .opcode, .width, .result_width,
      .a(on{n} ? a[{top}:0] : '0), .b(on{n} ? b[{top}:0] : '0), .c(on{n} ? c[{top}:0] : '0),
      .result(result{n}));
"""

# Each edge prints the result of the cycle that it ends, and reads the next cycle's inputs.
_BENCH = """\
module bench (input logic clk);
  logic advance, start, next_advance, next_start;
  logic [15:0] chosen, next_chosen;
  logic [7:0] opcode, next_opcode;
  logic [6:0] width, result_width, next_width, next_result_width;
  logic [63:0] a, b, c, next_a, next_b, next_c, result;
  integer fields;

  rack rack (.*);

  always @(posedge clk) begin
    $display("= %h", result);
    fields = $fscanf(32'h8000_0000, "%h %h %h %h %h %h %h %h %h", next_chosen, next_advance,
                     next_start, next_opcode, next_width, next_result_width,
                     next_a, next_b, next_c);
    if (fields != 9) $finish;
    chosen <= next_chosen;
    advance <= next_advance;
    start <= next_start;
    opcode <= next_opcode;
    width <= next_width;
    result_width <= next_result_width;
    a <= next_a;
    b <= next_b;
    c <= next_c;
  end
endmodule
"""

_ICARUS_CLOCK = """\
module clock;
  logic clk = 0;
  always #1 clk = !clk;
  bench bench (.clk);
endmodule
"""

_VERILATOR_CLOCK = """\
#include "Vbench.h"
int main() {
  Verilated::randReset(2);
  Verilated::randSeed(1);
  Vbench bench;
  for (bench.clk = 0; !Verilated::gotFinish(); bench.clk = !bench.clk) bench.eval();
}
"""


@dataclass(frozen=True, slots=True)
class Instance:
    unit: str
    width: int
    latency: int
    parameters: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        extra = "".join(f"-{name}={value}" for name, value in self.parameters)
        return f"{self.unit}-w{self.width}-l{self.latency}{extra}"


def run(*command: str | Path, folder: Path, stdin: str = "") -> str:
    """All that a program prints. It must succeed."""
    done = subprocess.run(command, cwd=folder, input=stdin, text=True, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout + done.stderr


def write_rack(folder: Path, instances: Sequence[Instance]) -> list[str]:
    """Writes a module `rack` of the instances, and a package of just their opcodes.

    Returns all the sources.
    """
    units = dict.fromkeys(instance.unit for instance in instances)
    constants = "".join(
        f"  localparam logic [7:0] OP_{op.name.upper()} = 8'd{_OPCODES[op.name]};\n"
        for unit in units
        for op in ops_of(unit)
    )
    (folder / "neura_pkg.sv").write_text(
        f"package neura_pkg;\n  localparam int OPCODE_BITS = 8;\n{constants}endpackage\n"
    )
    slots = []
    for n, instance in enumerate(instances):
        circuit = circuit_of(instance.unit, instance.width)
        sizes = (("WIDTH", instance.width), ("LATENCY", instance.latency))
        settings = (*sizes, *circuit.parameters, *instance.parameters)
        parameters = ", ".join(f".{name}({value})" for name, value in settings)
        top = instance.width - 1
        slots.append(_SLOT.format(n=n, top=top, module=circuit.module, parameters=parameters))
    results = " | ".join(f"(on{n} ? 64'(result{n}) : '0)" for n in range(len(instances)))
    (folder / "rack.sv").write_text(_RACK.format(units="".join(slots), results=results))
    circuits = (circuit_of(instance.unit, instance.width) for instance in instances)
    sources = dict.fromkeys(source for circuit in circuits for source in circuit.sources)
    return ["neura_pkg.sv", *(str(RTL / source) for source in sources), "rack.sv"]


@dataclass(frozen=True, slots=True)
class Bench:
    """A built simulation. If it has `unknowns`, inputs that must not matter are X, not random."""

    folder: Path
    instances: Sequence[Instance]
    command: tuple[str, ...]
    unknowns: bool

    @staticmethod
    def verilator(folder: Path, instances: Sequence[Instance], optimize: str = "-O0") -> "Bench":
        (folder / "bench.sv").write_text(_BENCH)
        (folder / "clock.cpp").write_text(_VERILATOR_CLOCK)
        run(
            *("verilator", "--cc", "--exe", "--build", "--top-module", "bench"),
            *("--unroll-count", "4", "--output-split", "0"),
            *("-MAKEFLAGS", f"OPT_FAST={optimize} OPT_GLOBAL={optimize}"),
            *write_rack(folder, instances),
            *("bench.sv", "clock.cpp"),
            folder=folder,
        )
        return Bench(folder, instances, ("obj_dir/Vbench",), unknowns=False)

    @staticmethod
    def icarus(folder: Path, instances: Sequence[Instance]) -> "Bench":
        (folder / "bench.sv").write_text(_BENCH + _ICARUS_CLOCK)
        sources = write_rack(folder, instances)
        said = run("iverilog", "-g2012", "-s", "clock", *sources, "bench.sv", folder=folder)
        assert not said, said
        return Bench(folder, instances, ("vvp", "-n", "a.out"), unknowns=True)

    def mistakes(self, instance: Instance, cases: Iterable[Case], rng: random.Random) -> list[str]:
        """Runs the cases from power-up, with idle cycles and stalls among them."""
        slots: list[Case | None] = []
        for case in cases:
            slots += [None, case] if rng.random() < 0.1 else [case]
        slots += [None] * instance.latency

        # A stalled cycle shows the unit some other op, which it must not take in.
        chosen = self.instances.index(instance)
        lines: list[str] = []
        due: list[tuple[int, Case | None]] = []
        for number, slot in enumerate(slots):
            shown = [(rng.choice(slots), False)] if rng.random() < 0.1 else []
            for offered, advance in [*shown, (slot, True)]:
                begun = number - (instance.latency - 1)
                if begun >= 0:
                    due.append((len(lines), offered if instance.latency == 1 else slots[begun]))
                lines.append(f"{chosen:x} {advance:d} {self._inputs(offered, rng)}\n")

        printed = run(*self.command, folder=self.folder, stdin="".join(lines))
        results = [line[2:] for line in printed.splitlines() if line.startswith("= ")][1:]
        assert len(results) == len(lines), printed[-2000:]
        return [
            f"{instance}: {case or 'an idle cycle'} gave {results[cycle]}"
            for cycle, case in due
            if not _is_right(case, results[cycle])
        ]

    def _inputs(self, case: Case | None, rng: random.Random) -> str:
        fields: list[int | None] = [0, *[None] * 6]
        if case is not None:
            width = unit_width(case.op, case.result if case.op == "sel" else case.types[0])
            is_cast = OPS[case.op].unit == "type_conv"
            result_width = unit_width(case.op, case.result) if is_cast else None
            fields = [1, _OPCODES[case.op], width, result_width, *case.words, None, None]
        return " ".join(
            "x" if field is None and self.unknowns else
            f"{rng.getrandbits(bits) if field is None else field:x}"
            for field, bits in zip(fields, (1, 8, 7, 7, 64, 64, 64))
        )  # fmt: skip


def _is_right(case: Case | None, digits: str) -> bool:
    if set(digits.lower()) & set("xz"):
        return False
    return int(digits, 16) == 0 if case is None else case.allows(int(digits, 16))
