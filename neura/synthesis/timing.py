"""Times a netlist with OpenSTA: its longest path, and the longest through some modules."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from neura.synthesis.library import Library
from neura.synthesis.netlist import CLOCKS, Module, netlist_text
from neura.synthesis.parts import kind_of
from neura.synthesis.programs import run_program

_PERIOD = 1000
"""Any would do: a path's delay is this less its slack."""
_ADVANCE = "advance"
"""A stall reaches every register by this port, so its paths say nothing of the module itself."""

_SCRIPT = """
read_liberty cells.lib
read_verilog netlist.v
link_design {top}
set_cmd_units -time ns
create_clock -name clock -period {period} [get_ports {clock}]
set_input_delay -clock clock 0 [get_ports {{{inputs}}}]
set_output_delay -clock clock 0 [all_outputs]
report_checks -digits 4
sta::find_requireds
proc least {{number path pins}} {{
  set least {period}
  foreach pin $pins {{
    foreach vertex [[sta::find_pin $path$pin] vertices] {{
      set worst [sta::vertex_worst_slack_path $vertex max]
      if {{$worst ne "NULL"}} {{ set least [expr {{min($least, 1e9 * [$worst slack])}}] }}
    }}
  }}
  puts "least $number $least"
}}
{questions}
"""


@dataclass(frozen=True)
class Leg:
    """The nanoseconds that a path spends in one instance of a `module`."""

    instance: str
    module: str
    ns: float


@dataclass(frozen=True)
class Timing:
    """The critical path, which sets the `period`; and the longest path `through` some modules."""

    period: float
    start: str
    end: str
    legs: tuple[Leg, ...]
    through: dict[Module, float]


def time_netlist(
    top: Module, library: Library, scratch: Path, kinds: Collection[str] = ()
) -> Timing:
    """`scratch` has `cells.lib`. The ports have no delay outside, and the clock no skew.

    It finds the paths through the modules of these `kinds`, which takes far longer.
    """
    instances = [(path, x) for path, x in _numbered(top, "") if kind_of(x.source) in kinds]
    asked = dict.fromkeys(module for _, module in instances)
    questions = [
        f"set pins{module.name} {{{' '.join(_entries(module, library))}}}" for module in asked
    ]
    questions += (f"least {n} {{{path}}} $pins{x.name}" for n, (path, x) in enumerate(instances))
    [clock] = (port for port in CLOCKS if port in top.inputs)
    inputs = " ".join(f"{x}[*]" if nets[1:] else x for x, nets in top.inputs.items() if x != clock)
    script = _SCRIPT.format(
        top=top.name, period=_PERIOD, clock=clock, inputs=inputs, questions="\n".join(questions)
    )
    files = {"netlist.v": netlist_text(top), "script.tcl": script}
    command = ["sta", "-no_init", "-no_splash", "-exit", "script.tcl"]
    output = run_program(command, scratch, files, "time the netlist", library.file)
    through: dict[Module, float] = {}
    for number, slack in re.findall(r"^least (\d+) (\S+)", output, re.MULTILINE):
        module = instances[int(number)][1]
        through[module] = max(through.get(module, 0), _PERIOD - float(slack))
    return _critical_path(top, output, through)


def _numbered(module: Module, path: str) -> Iterator[tuple[str, Module]]:
    """Each instance, under the path that `netlist_text` gives it."""
    yield path, module
    for n, instance in enumerate(module.instances):
        yield from _numbered(instance.module, f"{path}u{n}/")


def _entries(module: Module, library: Library) -> Iterator[str]:
    """The pins at which a path comes to the module's own gates: from a flip-flop or a port."""
    ports = (nets for port, nets in module.inputs.items() if port not in (*CLOCKS, _ADVANCE))
    entering = {net for nets in ports for net in nets}
    for n, gate in enumerate(module.gates):
        cell = library.cells[gate.cell]
        for pin, net in gate.pins.items():
            if cell.state if pin in cell.outputs else net in entering:
                yield f"g{n}/{pin}"


def _critical_path(top: Module, output: str, through: dict[Module, float]) -> Timing:
    report, _, rest = output.partition("data arrival time")
    period = _PERIOD - float(re.findall(r"(\S+) +slack", rest)[0])
    points = re.findall(r"^ +(\S+) +\S+ [v^] (\S+) \(", report, re.MULTILINE)
    places = [(_place(top, pin), float(delay)) for delay, pin in points]
    legs = tuple(
        Leg(instance, module, sum(delay for _, delay in run))
        for (instance, module), run in groupby(places, lambda point: point[0][:2])
    )
    start, end = (".".join(filter(None, places[n][0][::2])) for n in (0, -1))
    return Timing(period, start, end, legs, through)


def _place(top: Module, pin: str) -> tuple[str, str, str]:
    """A pin's instance and module, and the register or port that it belongs to, if any."""
    module, names, register = top, [], pin
    for step in pin.split("/")[:-1]:
        if step.startswith("u"):
            instance = module.instances[int(step[1:])]
            module = instance.module
            names.append(instance.name)
        else:
            register = module.gates[int(step[1:])].named
    return ".".join(names), module.source, register
