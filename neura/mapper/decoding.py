"""Reads a mapping out of a solution of the exact search's formula."""

from collections import defaultdict

from neura.arch.model import REGISTERS_PER_FILE, Coord, Link
from neura.mapper.bounds import earliest_times
from neura.mapper.encoding import Encoding, File
from neura.mapper.graph import Edge, Mapping, Placement, Route, Step

_Stay = tuple[File, int, int]
"""A register file, the op whose value it holds, and the cycle of the write on the value's clock."""


class OutOfRegisters(Exception):
    """A file's stays were not fitted into its registers. `uses` are the variables behind them."""

    def __init__(self, uses: list[int]) -> None:
        super().__init__(uses)
        self.uses = uses


def decode(code: Encoding, model: set[int]) -> Mapping:
    """`model` has the true variables of a solution in which no consumer uses a last lap."""
    issue_slots = [
        next((tile, k) for tile, row in starts.items() for k, use in enumerate(row) if use in model)
        for starts in code.starts
    ]
    gaps = [(rule.source, rule.target, rule.gap) for rule in code.rules if rule.condition in model]
    stages = earliest_times(len(issue_slots), gaps)
    assert stages is not None
    times = [stage * code.ii + slot for stage, (_, slot) in zip(stages, issue_slots)]
    start = min(times)
    placements = tuple(Placement(tile, time - start) for (tile, _), time in zip(issue_slots, times))

    moves = {edge: _trace(code, model, issue_slots, edge) for edge in code.laps}
    last_reads: dict[_Stay, int] = {}
    for traced in moves.values():
        for move, end in traced:
            if not isinstance(move, Link):
                last_reads[move] = max(last_reads.get(move, 0), end)
    registers = _number(code, last_reads)

    routes = []
    for edge in code.graph.edges:
        if edge.kind == "data":
            latency = code.arch.latency(code.graph.nodes[edge.source].unit)
            path: list[Step] = [issue_slots[edge.source][0]] * latency
            for move, end in moves[edge]:
                if isinstance(move, Link):
                    path += [move.target] * move.latency
                else:
                    ((x, y), _), _, written = move
                    path += [(x, y, registers[move])] * (end - written)
            routes.append(Route(edge.source, edge.target, edge.distance, tuple(path)))
    return Mapping(code.ii, placements, tuple(routes))


def _trace(
    code: Encoding, model: set[int], issue_slots: list[tuple[Coord, int]], edge: Edge
) -> list[tuple[Link | _Stay, int]]:
    """The edge's hops and stays, each with the cycle in which it ends.

    The way back from a tile and a cycle is always the same, so a value's routes form a tree.
    """
    value = code.values[edge.source]
    home, slot = issue_slots[edge.source]
    ready = slot + code.arch.latency(code.graph.nodes[edge.source].unit) - 1
    tile, cycle = issue_slots[edge.target]
    cycle += code.ii * next(lap for lap, use in enumerate(code.laps[edge]) if use in model)
    moves: list[tuple[Link | _Stay, int]] = []
    while (tile, cycle) != (home, ready):
        for link in code.links_into[tile]:
            if cycle >= link.latency and value.drives[link][cycle - link.latency] in model:
                moves.append((link, cycle))
                tile, cycle = link.source, cycle - link.latency
                break
        else:
            file = next(file for file in code.files[tile] if value.reads[file][cycle] in model)
            written = next(t for t in reversed(range(cycle)) if value.writes[file][t] in model)
            moves.append(((file, edge.source, written), cycle))
            cycle = written
    return moves[::-1]


def _number(code: Encoding, last_reads: dict[_Stay, int]) -> dict[_Stay, int]:
    """Gives each stay the first register of its file that is free, the longest stay first."""
    busy: defaultdict[tuple[Coord, int], set[int]] = defaultdict(set)
    registers = {}
    for stay in sorted(last_reads, key=lambda stay: stay[2] - last_reads[stay]):
        file, _, written = stay
        tile, first = file
        slots = {cycle % code.ii for cycle in range(written, last_reads[stay])}
        numbers = range(first, min(first + REGISTERS_PER_FILE, code.arch.tile_at[tile].registers))
        number = next((number for number in numbers if not busy[tile, number] & slots), None)
        if number is None:
            raise OutOfRegisters(
                [
                    use
                    for (other, node, write), read in last_reads.items()
                    if other == file
                    for value in [code.values[node]]
                    for use in (value.writes[file][write], value.reads[file][read])
                ]
            )
        busy[tile, number] |= slots
        registers[stay] = number
    return registers
