"""The module of one kind of array: its tiles and links, its sequencer, and its memory."""

from collections.abc import Iterator

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Coord, Tile
from neura.encoding.control_word import control_word, neighbours
from neura.encoding.costs import cycles_to_banks
from neura.encoding.descriptors import lanes_of
from neura.encoding.registers import REGISTER_BITS, register_map
from neura.hardware.verilog import hops, interfaces, shared_files
from neura.hardware.verilog.text import (
    Signal,
    concatenation,
    instance,
    module,
    sized,
    tile_name,
    unused,
)
from neura.hardware.verilog.units import label, unit_kinds

_SEQUENCED = ("advance", "fetch", "next_slot", "next_round", "stage_active", "stage_stepped")


def array_module(name: str, arch: Architecture, number: int) -> str:
    return _Array(arch, number).text(name)


class _Array:
    """Writes the module of array `number`. Its memory ports are the tiles', then the host's."""

    def __init__(self, arch: Architecture, number: int) -> None:
        self.arch, self.number, self.array = arch, number, arch.arrays[number]
        self.word, self.registers = control_word(arch), register_map(arch)
        self.width = self.word.sizes.data_width
        self.memory_tiles = interfaces.memory_tiles(self.array)
        self.host_ports = interfaces.host_ports(arch, number)
        self.port = interfaces.memory_port(arch)
        self.ports = len(self.memory_tiles) + self.host_ports
        self.engine = [*interfaces.engine_to_port(arch), *interfaces.port_to_engines(arch)]
        self.engine += [*interfaces.engine_to_switch(arch), *interfaces.switch_to_engines(arch)]

    def text(self, name: str) -> str:
        ports = [
            *map(Signal, ("clk", "reset", "bus_write", "bus_read")),
            *interfaces.control_bus(self.arch),
            Signal("bus_waits", 1, "output"),
            Signal("bus_answer", REGISTER_BITS, "output"),
        ]
        if self.host_ports:
            ports += self.engine
        if interfaces.outside_ports(self.arch, self.number):
            ports += [signal.times(self.ports) for signal in self.port]
        body = [*self._control(), "", *self._memory(), "", *self._passes()]
        body += [
            *hops.links(self.array, self.word),
            *shared_files.declarations(self.array, self.word),
        ]
        for position, tile in enumerate(self.array.tiles):
            body += ["", *self._tile(position, tile)]
        body += [*shared_files.shared_files(self.array, self.word), "", *self._answer()]
        memory = "a scratchpad" if self.array.scratchpad else "ports to a memory outside"
        summary = f"An array of {self.array.columns} by {self.array.rows} tiles, with {memory}."
        parameters = ["int NUMBER = 0", "int LINK_LATENCY = 0"] if self.host_ports else []
        return module(name, summary, ports, body, parameters)

    def _control(self) -> Iterator[str]:
        yield "wire is_control = bus_region == neura_pkg::REGION_CONTROL;"
        yield "wire start = bus_write && is_control && bus_index == neura_pkg::REGISTER_START;"
        yield "wire write_trips = bus_write && bus_region == neura_pkg::REGION_TRIPS;"
        yield "logic running, stall, advance, fetch;"
        yield "logic [neura_pkg::SLOT_BITS-1:0] next_slot;"
        yield "logic [neura_pkg::ROUND_BITS-1:0] next_round;"
        yield "logic [neura_pkg::STAGES-1:0] stage_active;"
        yield "logic [neura_pkg::STAGES*neura_pkg::LEVEL_BITS-1:0] stage_stepped;"
        yield Signal("exits").times(len(self.array.tiles)).declaration()
        yield "logic [63:0] status_answer, host_side_answer;\n"
        shared = ("clk", "reset", "start", "write_trips", "bus_index", "bus_value", "stall")
        yield instance(
            "neura_sequencer",
            "sequencer",
            (*shared, "running", *_SEQUENCED),
            {"exit": "exits != '0"},
            {"SLOTS": self.array.ctrl_mem_items},
        )
        watched = ("clk", "reset", "start", "running", "stall", "bus_index")
        yield instance("neura_status", "status", watched, {"answer": "status_answer"})

    def _memory(self) -> Iterator[str]:
        pad, tile_ports = self.array.scratchpad, len(self.memory_tiles)
        if self.host_ports:
            yield Signal("memory_grant").times(self.host_ports).declaration()
        if pad:
            yield from (signal.times(self.ports).declaration() for signal in self.port)
            connected = {port.name.removeprefix("memory_"): port.name for port in self.port}
            yield instance(
                "neura_scratchpad",
                "scratchpad",
                ("clk", "reset", "advance", "stall"),
                {**connected, "grant": "memory_grant"},
                {
                    "BYTES": pad.bytes,
                    "BANKS": pad.banks,
                    "PORTS": self.ports,
                    "TILE_PORTS": tile_ports,
                },
            )
        else:
            yield "assign stall = 1'b0;"
        if not self.host_ports:
            yield "assign {bus_waits, host_side_answer} = '0;"
            yield unused("read", ["bus_read"])
            return
        if not pad:
            yield "assign memory_grant = '1;"
        yield instance(
            "neura_host_side",
            "host_side",
            ("clk", "reset", "bus_index", *self.engine, "memory_grant"),
            {
                "write": "bus_write && is_control",
                "read": "bus_read && is_control",
                "bus_value": "bus_value[31:0]",
                "waits": "bus_waits",
                "answer": "host_side_answer",
                **{signal.name: signal.part(tile_ports, self.host_ports) for signal in self.port},
            },
            {
                "NUMBER": "NUMBER",
                "LANES": lanes_of(self.arch, self.number),
                "LINK_LATENCY": "LINK_LATENCY",
            },
        )

    def _passes(self) -> Iterator[str]:
        """Not every link of a tile can pass a value on."""
        bits = self.word.links * self.word.field("link_source").bits
        for at in self.array.tile_at:
            yield Signal(name := hops.passes_name(at), bits, is_vector=True).declaration()
            yield unused(name, [name])

    def _sharing(self, at: Coord, connected: dict[str, str]) -> Iterator[str]:
        """Connects the tile's ports to its row's files. Without any, it has them for one."""
        files = shared_files.files_in(self.array, at[1])
        ports = [port.times(max(files, 1), "shared_") for port in shared_files.outputs(self.word)]
        for port in (*ports, Signal("shared_loaded", self.width)):
            wire = port.times(1, f"{'' if files else 'unused_'}{tile_name(at)}_")
            connected[port.name] = wire.name
            yield wire.declaration()
        connected["shared_reads"] = shared_files.read_values(self.array, at, self.word)

    def _tile(self, position: int, tile: Tile) -> Iterator[str]:
        name, (heard, driven) = tile_name(tile.at), neighbours(self.array)[tile.at]
        links_in = [hops.link_name(source, tile.at) for source in heard]
        links_out = [hops.driven_name(self.array, tile.at, target) for target in driven]
        if missing := self.word.links - len(links_in):
            links_in.append(sized(0, missing * self.width))
        if missing := self.word.links - len(links_out):
            links_out.append(f"unused_{name}_links")
            yield Signal(links_out[-1], missing * self.width).declaration()
        yield Signal(f"{name}_kept", self.width).declaration()
        connected = {
            "selected": f"bus_tile == {sized(position, self.registers.tile_bits)}",
            "kept_value": f"{name}_kept",
            "exit": f"exits[{position}]",
            "links_in": concatenation(links_in),
            "links_out": concatenation(links_out),
            "passes": hops.passes_name(tile.at),
        }
        yield from self._sharing(tile.at, connected)
        for signal in self.port:
            if position in self.memory_tiles:
                connected[signal.name] = signal.part(self.memory_tiles.index(position))
            elif signal.direction == "input":
                connected[signal.name] = sized(0, signal.bits)
            else:
                connected[signal.name] = f"unused_{name}_{signal.name}"
                yield Signal(connected[signal.name], signal.bits).declaration()
        kinds = unit_kinds(self.arch)
        units = [f"neura_pkg::UNIT_{label(unit).upper()}" for unit in kinds if unit in tile.units]
        rows = (" | ".join(units[n : n + 3]) for n in range(0, len(units), 3))
        yield instance(
            "neura_tile",
            name,
            ("clk", "reset", "bus_write", "bus_region", "bus_index", "bus_value", *_SEQUENCED),
            connected,
            {
                "UNITS": "\n         | ".join(rows) or sized(0, len(kinds)),
                "FILES": tile.registers // REGISTERS_PER_FILE,
                "SHARED_FILES": shared_files.files_in(self.array, tile.at[1]),
                "SLOTS": self.array.ctrl_mem_items,
                "CYCLES_TO_MEMORY": cycles_to_banks(self.array),
            },
        )

    def _answer(self) -> Iterator[str]:
        kept = [f"{tile_name(tile.at)}_kept" for tile in self.array.tiles]
        rows = (" | ".join(kept[n : n + 4]) for n in range(0, len(kept), 4))
        yield f"wire [{self.width - 1}:0] kept_value = " + "\n    | ".join(rows) + ";"
        yield "assign bus_answer = is_control ? status_answer | host_side_answer"
        yield "                  : bus_region == neura_pkg::REGION_KEPT ? 64'(kept_value) : '0;"
