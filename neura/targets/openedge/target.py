"""The target `openedge`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from xdsl.ir import Operation

from neura.dataflow.graph import KernelGraph
from neura.isa.host import HostProgram
from neura.isa.types import Constant
from neura.mapper.bounds import lower_bounds
from neura.mapper.graph import MappingError
from neura.mapper.memo import MappingMemo
from neura.targets.image import Image
from neura.targets.launch import WORD_BYTES, Launch
from neura.targets.mapping import schedules
from neura.targets.openedge.assembly import RESTRICTIONS, Program, assemble
from neura.targets.openedge.contexts import FLUSH, FLUSH_ID, from_hex, pack, to_hex, words_to_load
from neura.targets.openedge.driver import driver_files
from neura.targets.openedge.encoding import COLUMNS, LENGTHS, REGISTERS, memory_csv, to_csv
from neura.targets.openedge.interpreter import Machine, instruction_cycles
from neura.targets.openedge.loop import OpenEdgeLoop
from neura.targets.openedge.selection import OPCODES, OpenEdgeSelection
from neura.targets.target import LaunchCycles, Runner, Target, TargetKernel, view_of
from neura.targets.words import WordBuilder

# One counter stands for the loop's own. The loops around it stay on the host.
_VIEW = """
support_counter: true
per_cgra_defaults: {rows: 4, columns: 4, base_topology: torus, ctrl_mem_items: 24, counter_depth: 1}
tile_defaults:
  data_width: 32
  fu_types: [add, mul, logic, shift, cmp, sel, type_conv, mem_indexed, return]
"""
_GUESSED_TRIPS = 32
_LAUNCH_WRITES = 2 * COLUMNS + 1
"""Each column's two pointers, and the kernel's id."""


class OpenEdge(Target[Program]):
    """OpenEdgeCGRA at 4×4, with a memory port for each column."""

    name, title = "openedge", "OpenEdgeCGRA"
    view = view_of(title, _VIEW)
    addresses_bytes = True

    def __init__(self) -> None:
        tiles = tuple(replace(tile, registers=REGISTERS) for tile in self.view.tiles)
        self.array = replace(
            self.view, tiles=tiles, ctrl_mem_items=LENGTHS[-1] - 2, restrictions=RESTRICTIONS
        )

    def candidates(
        self, scope: Operation, graph: KernelGraph, mappings: MappingMemo, effort: int
    ) -> Iterator[TargetKernel[Program]]:
        """Loads that run ahead of the exit test allow a lower II, but their guards take slots."""
        iis: list[int] = []
        has_loads = any(node.entry.loads for node in graph.nodes)
        for looks_ahead in (True, False) if has_loads else (False,):
            loop = OpenEdgeLoop(scope, graph, WordBuilder(self.view, scope, OPCODES), looks_ahead)
            to_beat = min(iis, default=LENGTHS[-1])
            with suppress(MappingError):
                for candidate in self._mapped(loop, mappings, effort, to_beat):
                    iis.append(candidate.ii)
                    yield candidate
        if not iis:
            sizes = f"{LENGTHS[-1]} instructions, and {REGISTERS} registers in each cell"
            raise MappingError(f"no mapping was found within {self.title}'s {sizes}")

    def _mapped(
        self, loop: OpenEdgeLoop, mappings: MappingMemo, effort: int, to_beat: int
    ) -> Iterator[TargetKernel[Program]]:
        selection = OpenEdgeSelection(loop)
        graph = selection.for_mapper()
        if (bounds := lower_bounds(graph, self.array)).mii > to_beat:
            return
        for schedule in schedules(selection.ops, graph, self.array, mappings, effort):
            code = assemble(selection, schedule, loop.spares)
            launch = Launch(code.words, code.results)
            if len(code.instructions) in LENGTHS:
                ops, cost = len(selection.ops), _forecast(loop, code)
                yield TargetKernel(loop, code, launch, ops, schedule.ii, bounds, cost)

    def files(
        self, host: HostProgram, kernels: Mapping[str, TargetKernel[Program]]
    ) -> dict[str, bytes]:
        contexts = pack({name: kernel.code.instructions for name, kernel in kernels.items()})
        texts = {f"context_{n}.hex": to_hex(each.words) for n, each in enumerate(contexts)}
        texts |= {f"{name}.csv": to_csv(x.code.instructions) for name, x in kernels.items()}
        files = {name: text.encode() for name, text in texts.items()}
        return files | driver_files(host, kernels, contexts)

    def runner(
        self, files: Mapping[str, bytes], kernels: Mapping[str, TargetKernel[Program]]
    ) -> Runner:
        return _Runner(files, {name: kernel.code for name, kernel in kernels.items()})


def _forecast(loop: OpenEdgeLoop, program: Program) -> tuple[int, int]:
    """The cycles of a launch with a port for each column, and then with one for all."""
    known = [x for x in loop.trips if isinstance(x, Constant)]
    trips = known[0].word if known else _GUESSED_TRIPS

    def cycles(ports: int) -> int:
        each = [instruction_cycles(row, ports) for row in program.instructions]
        return sum(each) + (trips - 1) * sum(each[n] for n in program.loop)

    return cycles(COLUMNS), cycles(1)


class _Runner(Runner):
    """Does what the C driver does, and charges a cycle for each word that it writes or reads."""

    def __init__(self, files: Mapping[str, bytes], programs: Mapping[str, Program]) -> None:
        self._programs = programs
        contexts = pack({name: program.instructions for name, program in programs.items()})
        self._places = {name: (n, id) for n, x in enumerate(contexts) for name, id in x.ids.items()}
        self._contexts = [from_hex(files[f"context_{n}.hex"]) for n in range(len(contexts))]
        self._loaded: tuple[int, Machine] | None = None

    def snapshot(self, name: str, image: Image) -> dict[str, bytes]:
        reads, writes = self._pointers(name, image)
        memory = memory_csv({WORD_BYTES * n: x for n, x in enumerate(image.words.tolist())})
        layout = image.layout(read_pointers=reads, write_pointers=writes)
        return {f"{name}_memory.csv": memory.encode(), f"{name}_layout.json": layout}

    def launch(self, name: str, image: Image, cycle_limit: int) -> LaunchCycles:
        (number, id), config = self._places[name], 0
        if self._loaded is None or self._loaded[0] != number:
            flush = Machine(FLUSH, bytearray()).launch(FLUSH_ID)
            config = words_to_load(FLUSH) + 1 + flush.total + words_to_load(self._contexts[number])
            self._loaded = number, Machine(self._contexts[number], image.words)
        machine = self._loaded[1]
        machine.attach(image.words)
        cycles = machine.launch(id, *self._pointers(name, image), cycle_limit)
        starting = len(image.launch.words) + _LAUNCH_WRITES + cycles.overhead
        return LaunchCycles(cycles.execution, starting, config)

    def _pointers(self, name: str, image: Image) -> tuple[list[int], list[int]]:
        program, address = self._programs[name], image.address_in_block
        return list(map(address, program.reads)), list(map(address, program.writes))
