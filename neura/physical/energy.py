"""The energy of a run: the simulator's counts of events, times what the netlist spends on each."""

from collections import Counter
from collections.abc import Mapping

from neura.arch.model import Architecture
from neura.arch.transfers import WORD_BYTES
from neura.encoding.control_word import control_word
from neura.isa.bundle import Bundle
from neura.isa.kernel import Port, Register
from neura.isa.ops import unit_of
from neura.isa.types import BufferType, byte_size
from neura.physical.circuit import Circuit
from neura.physical.components import PARTS, SRAM, UNITS, Sizes, units_in
from neura.physical.technology import Technology, weighted
from neura.physical.units import unit_figures
from neura.sim.machine import Run

CLOCK, LEAKAGE = "clock", "leakage"

_ON = "ops on "

Events = Mapping[str, int]
"""How often each kind of thing happened. They do not depend on a technology."""


def count_events(bundle: Bundle, run: Run) -> dict[str, int]:
    """An op counts even if its guard is false."""
    events = Counter(cycles=run.cycles.total, busy=run.cycles.fabric)
    events["commands"] = run.cycles.config + run.cycles.launch
    events["words moved"] = -(-(run.bytes_moved + 2 * run.direct_bytes) // WORD_BYTES)
    for name, use in run.kernels.items():
        kernel, each = bundle.kernels[name], Counter[str]()
        for instruction in kernel.instructions:
            places = [*(x.place for x in instruction.sources), *instruction.destinations]
            each["moves"] += sum(isinstance(x, Port) for x in instruction.destinations)
            each["register accesses"] += sum(isinstance(x, Register) for x in places)
        for op in kernel.ops:
            each["ops"] += 1
            each[f"{_ON}{unit_of(op.opcode)}"] += 1
            if op.accesses_memory:
                buffer = kernel.parameters[op.buffer]
                assert isinstance(buffer, BufferType)
                each["accesses"] += 1
                if bundle.arch.arrays[kernel.array].scratchpad:
                    size = byte_size(buffer.element) * kernel.lanes(op)
                    each["words accessed"] += -(-size // WORD_BYTES)
        events.update({event: count * use.iterations for event, count in each.items()})
        if kernel.ii > 1:  # Otherwise every tile keeps its one word.
            tiles = len({instruction.tile for instruction in kernel.instructions})
            events["fetches"] += tiles * use.running_cycles
    return {event: int(count) for event, count in sorted(events.items())}


def activity(events: Events, arch: Architecture, technology: Technology) -> dict[str, Sizes]:
    """For each part, the events that make it switch, each times the size of what switches."""
    count, word, array = Counter(events), control_word(arch), arch.arrays[0]
    width, sizes, slots = word.sizes.data_width, word.sizes, array.ctrl_mem_items
    banks = max(each.scratchpad.banks if each.scratchpad else 0 for each in arch.arrays)
    ops, fetches, moved = width * count["ops"], count["fetches"], count["words moved"]
    heard = count["commands"] * len(array.tiles)
    switched = 0.0
    for unit, latency in dict(units_in(arch).keys()).items():
        if figures := unit_figures(unit, latency, arch, technology):
            switched += count[_ON + unit] * figures.area
    words = count["words accessed"] + moved
    return {
        UNITS: {"own": switched, "beside": ops, "fetches": width * fetches},
        "routing": {"ops": ops, "moves": width * count["moves"], "fetches": width * fetches},
        "registers": {"accesses": width * count["register accesses"], "fetches": width * fetches},
        "constants": {
            "fetches": width * sizes.operands * sizes.constants * fetches,
            "commands": width * sizes.constants * heard,
        },
        "control memory": {
            "fetches": word.bits * fetches,
            "selects": word.bits * slots * fetches,
            "commands": word.bits * slots * heard,
        },
        "memory ports": {"accesses": sizes.address_width**2 * count["accesses"], "ops": ops},
        "crossbar": {"words": words, "crossings": words * banks},
        "transfers": {"words": moved, "commands": count["commands"] * (not arch.is_lone)},
        "control": {"busy": count["busy"], "commands": heard},
    }


def energy_by_part(
    events: Events, arch: Architecture, circuit: Circuit, technology: Technology
) -> dict[str, float]:
    """In µJ. The clock runs in every cycle, in all parts; the host is not counted."""
    found, cycles = dict.fromkeys(PARTS, 0.0), events.get("cycles", 0)
    for part, sizes in activity(events, arch, technology).items():
        found[part] = weighted(technology.energy.get(part, {}), sizes)
    words = events.get("words accessed", 0) + events.get("words moved", 0) * bool(
        circuit.areas[SRAM]
    )
    found[SRAM] = 8 * WORD_BYTES * words * technology.sram_energy
    found[CLOCK] = cycles * circuit.flops * technology.clock_energy
    cells, sram = 1e6 * (circuit.area - circuit.areas[SRAM]), 1e6 * circuit.areas[SRAM]
    milliwatts = cells * technology.leakage
    milliwatts += sram and sram / technology.sram_area * technology.sram_leakage
    found[LEAKAGE] = milliwatts * cycles * 1000 / circuit.clock_mhz
    return {part: picojoules / 1e6 for part, picojoules in found.items()}
