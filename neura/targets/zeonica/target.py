"""The target `zeonica`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import dropwhile

import numpy as np
from xdsl.ir import Operation

from neura.dataflow.graph import KernelGraph
from neura.errors import Diagnostic
from neura.isa.host import LOOPS, HostProgram, walk
from neura.isa.ops import OPS
from neura.mapper.bounds import lower_bounds
from neura.mapper.memo import MappingMemo
from neura.targets.graph import Schedule
from neura.targets.image import Image
from neura.targets.launch import Launch
from neura.targets.mapping import schedules
from neura.targets.target import LaunchCycles, Runner, Target, TargetKernel, view_of
from neura.targets.words import WordBuilder
from neura.targets.zeonica import interpreter
from neura.targets.zeonica.assembly import assemble
from neura.targets.zeonica.encoding import (
    LocalMemory,
    Opcode,
    Position,
    Program,
    from_yaml,
    memory_to_json,
    to_yaml,
)
from neura.targets.zeonica.loop import ZeonicaLoop
from neura.targets.zeonica.selection import FENCE, OPCODES, ZeonicaSelection

# A launch is so dear that every loop that can join a kernel does: Zeonica has no host to repeat it.
_VIEW = """
support_counter: true
per_cgra_defaults: {rows: 4, columns: 4, ctrl_mem_items: 32}
tile_defaults:
  data_width: 32
  num_registers: 24
  fu_types: [add, mul, div, logic, shift, cmp, sel, type_conv, fadd, fmul, mem_indexed, return]
cycle_costs: {launch: 1000000}
"""
_HOST_WORK = frozenset({*OPS, "load", "store", "launch"})


class Zeonica(Target[Program]):
    """A 4×4 mesh with a memory in each tile. A group has one op besides its moves, as ours do."""

    name, title = "zeonica", "Zeonica"
    view = view_of(title, _VIEW)
    addresses_bytes = False

    def __init__(self) -> None:
        tiles = tuple(replace(tile, units=frozenset({FENCE})) for tile in self.view.tiles)
        self.array = replace(self.view, tiles=tiles, latencies=((FENCE, 2),))

    def candidates(
        self, scope: Operation, graph: KernelGraph, mappings: MappingMemo, effort: int
    ) -> Iterator[TargetKernel[Program]]:
        loop = ZeonicaLoop(scope, graph, WordBuilder(self.view, scope, OPCODES))
        selection = ZeonicaSelection(loop)
        plain = selection.for_mapper(self.array)
        bounds = lower_bounds(plain, self.array)
        bounds = replace(bounds, res_mii=max([bounds.res_mii, *map(len, selection.together)]))
        fixed = tuple((loop.arguments.argument(x), span) for x, span in loop.fixed.items())
        results = tuple(range(len(loop.results)))
        launch = Launch(tuple(selection.block), results, fixed)
        for schedule in schedules(selection.ops, plain, self.array, mappings, effort, bounds.mii):
            code, ops = assemble(schedule, self.array), len(selection.ops)
            yield TargetKernel(loop, code, launch, ops, schedule.ii, bounds, _duration(schedule))

    def files(
        self, host: HostProgram, kernels: Mapping[str, TargetKernel[Program]]
    ) -> dict[str, bytes]:
        return {f"{name}.yaml": to_yaml(kernel.code).encode() for name, kernel in kernels.items()}

    def remarks(self, host: HostProgram) -> list[Diagnostic]:
        """An image has what the host did before a launch, but nothing does what comes after."""
        loops = tuple(x for x in walk(host.body) if x.op in LOOPS)
        from_launch = list(dropwhile(lambda x: x.op != "launch", walk(host.body)))
        repeats = any(x.op == "launch" for x in walk(loops))
        if not repeats and not any(x.op in _HOST_WORK for x in from_launch[1:]):
            return []
        cause = (
            "this program needs a host, which Zeonica lacks: "
            "each kernel's files hold only its first launch"
        )
        fix = "--simulate runs all of it; for one run on Zeonica, write one perfect nest"
        return [Diagnostic("remark", cause, None, fix)]

    def runner(
        self, files: Mapping[str, bytes], kernels: Mapping[str, TargetKernel[Program]]
    ) -> Runner:
        names = {name: f"{name}.yaml" for name in kernels}
        return _Runner({name: from_yaml(files[x].decode(), x) for name, x in names.items()})


def _duration(schedule: Schedule) -> tuple[int, int]:
    """The II, and then the cycles from the first operation to the last."""
    first = min([0, *(writer.time - schedule.ii for writer in schedule.early)])
    return schedule.ii, max(at.time for at in schedule.placements) - first


class _Runner(Runner):
    """Each tile that loads or stores gets the whole image. Loading it takes Zeonica no cycles."""

    def __init__(self, programs: Mapping[str, Program]) -> None:
        self._programs = programs

    def snapshot(self, name: str, image: Image) -> dict[str, bytes]:
        layout = image.layout(
            local_memory_words=_settings(image).local_words,
            storing_tiles=_tiles_with(self._programs[name], Opcode.STORE),
        )
        memory = memory_to_json(self._memory(name, image)).encode()
        return {f"{name}_memory.json": memory, f"{name}_layout.json": layout}

    def launch(self, name: str, image: Image, cycle_limit: int) -> LaunchCycles:
        program, before = self._programs[name], image.words.copy()
        result = interpreter.run(program, self._memory(name, image), _settings(image), cycle_limit)
        assert isinstance(result.memory, LocalMemory)
        for position in _tiles_with(program, Opcode.STORE):  # No two store to one word.
            after = np.array(result.memory.tiles[position][: len(before)], np.uint32)
            np.copyto(image.words, after, where=after != before)
        return LaunchCycles(result.cycles)

    def _memory(self, name: str, image: Image) -> LocalMemory:
        tiles = _tiles_with(self._programs[name], Opcode.LOAD, Opcode.STORE)
        return LocalMemory(dict.fromkeys(tiles, image.words.tolist()))


def _settings(image: Image) -> interpreter.Settings:
    usual = interpreter.Settings()
    return replace(usual, local_words=max(usual.local_words, len(image.words)))


def _tiles_with(program: Program, *opcodes: Opcode) -> list[Position]:
    return [
        (tile.column, tile.row)
        for tile in program.tiles
        if any(op.opcode in opcodes for group in tile.groups for op in group.operations)
    ]
