"""The module of one kind of array: its tiles and links, its sequencer, and its memory."""

from collections.abc import Iterator

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Coord, Tile
from neura.encoding.control_word import control_word, neighbours
from neura.encoding.costs import cycles_to_banks
from neura.encoding.descriptors import lanes_of
from neura.encoding.registers import REGISTER_BITS, register_map
from neura.hardware.verilog import interfaces
from neura.hardware.verilog.text import Signal, concatenation, instance, module, sized, unused
from neura.hardware.verilog.units import label, unit_kinds

_SEQUENCED = ("advance", "fetch", "next_slot", "next_round", "stage_active", "stage_stepped")


def array_module(name: str, arch: Architecture, number: int) -> str:
    return _Array(arch, number).text(name)


def _tile_name(at: Coord) -> str:
    return "tile_{}_{}".format(*at)


def _link_name(source: Coord, target: Coord) -> str:
    return "link_{}_{}_to_{}_{}".format(*source, *target)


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
        body = [*self._control(), "", *self._memory(), "", *self._links()]
        for position, tile in enumerate(self.array.tiles):
            body += ["", *self._tile(position, tile)]
        body += ["", *self._answer()]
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

    def _links(self) -> Iterator[str]:
        """A tile registers what it drives, which is the first cycle of a link's latency."""
        for link in self.array.links:
            name = _link_name(link.source, link.target)
            yield Signal(name, self.width).declaration()
            if link.latency > 1:
                yield Signal(f"{name}_driven", self.width).declaration()
                yield instance(
                    "neura_delay",
                    f"{name}_delay",
                    ("clk", "advance"),
                    {"in": f"{name}_driven", "out": name},
                    {"WIDTH": self.width, "CYCLES": link.latency - 1},
                )

    def _driven(self, source: Coord, target: Coord) -> str:
        slow = self.array.link_between[source, target].latency > 1
        return _link_name(source, target) + ("_driven" if slow else "")

    def _tile(self, position: int, tile: Tile) -> Iterator[str]:
        name, (heard, driven) = _tile_name(tile.at), neighbours(self.array)[tile.at]
        links_in = [_link_name(source, tile.at) for source in heard]
        links_out = [self._driven(tile.at, target) for target in driven]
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
        }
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
                "SLOTS": self.array.ctrl_mem_items,
                "CYCLES_TO_MEMORY": cycles_to_banks(self.array),
            },
        )

    def _answer(self) -> Iterator[str]:
        kept = [f"{_tile_name(tile.at)}_kept" for tile in self.array.tiles]
        rows = (" | ".join(kept[n : n + 4]) for n in range(0, len(kept), 4))
        yield f"wire [{self.width - 1}:0] kept_value = " + "\n    | ".join(rows) + ";"
        yield "assign bus_answer = is_control ? status_answer | host_side_answer"
        yield "                  : bus_region == neura_pkg::REGION_KEPT ? 64'(kept_value) : '0;"
