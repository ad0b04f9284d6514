"""Reads a mapping out of a solution of the exact search's formula."""

from collections import defaultdict
from itertools import chain

from neura.arch.model import REGISTERS_PER_FILE, Coord, Link, RegisterAt
from neura.mapper.bounds import earliest_times
from neura.mapper.encoding import Encoding, File
from neura.mapper.graph import Edge, Mapping, Placement, Route, Step

_Stay = tuple[File, int, int]
"""A register file, the op whose value it holds, and the cycle of the write on the value's clock."""

_Move = tuple[list[Link] | _Stay, Coord, int]
"""The hops that start in one cycle, or a stay; and the tile and the cycle at which that ends."""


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
        for move, _, end in traced:
            if not isinstance(move, list):
                last_reads[move] = max(last_reads.get(move, 0), end)
    registers = _number(code, last_reads)

    routes = []
    for edge in code.graph.edges:
        if edge.kind == "data":
            latency = code.arch.latency(code.graph.nodes[edge.source].unit)
            path: list[Step] = [issue_slots[edge.source][0]] * latency
            for move, tile, end in moves[edge]:
                if isinstance(move, list):
                    path += [tuple(chain(*(link.target for link in move)))] * move[0].latency
                else:
                    number = code.arch.register_number(tile, registers[move])
                    path += [(*tile, number)] * (end - move[2])
            routes.append(Route(edge.source, edge.target, edge.distance, tuple(path)))
    return Mapping(code.ii, placements, tuple(routes))


def _trace(
    code: Encoding, model: set[int], issue_slots: list[tuple[Coord, int]], edge: Edge
) -> list[_Move]:
    """The edge's hops and stays.

    The way back from a tile and a cycle is always the same, so a value's routes form a tree.
    """
    value = code.values[edge.source]
    home, slot = issue_slots[edge.source]
    ready = slot + code.arch.latency(code.graph.nodes[edge.source].unit) - 1
    tile, cycle = issue_slots[edge.target]
    cycle += code.ii * next(lap for lap, use in enumerate(code.laps[edge]) if use in model)

    def has_value(tile: Coord, cycle: int) -> bool:
        return (tile, cycle) == (home, ready) or value.usable[tile][cycle] in model

    def hops_up_to(link: Link, cycle: int) -> list[Link]:
        """The links that the value crosses in the cycle in which it drives this one."""
        if has_value(link.source, cycle):
            return [link]
        feeding = [other for other in code.links_into[link.source] if other in value.early]
        hops = range(code.arch.hops_per_cycle - 1)
        first = next(x for hop in hops for x in feeding if value.early[x][hop][cycle] in model)
        return [*hops_up_to(first, cycle), link]

    moves: list[_Move] = []
    while (tile, cycle) != (home, ready):
        for link in code.links_into[tile]:
            if cycle >= link.latency and value.drives[link][cycle - link.latency] in model:
                links = hops_up_to(link, cycle - link.latency)
                moves.append((links, tile, cycle))
                tile, cycle = links[0].source, cycle - link.latency
                break
        else:
            file = next(file for file in code.files[tile] if value.reads[file][cycle] in model)
            written = next(t for t in reversed(range(cycle)) if value.writes[file][t] in model)
            moves.append(((file, edge.source, written), tile, cycle))
            tile, cycle = next(at for at in code.tiles_of[file] if has_value(at, written)), written
    return moves[::-1]


def _number(code: Encoding, last_reads: dict[_Stay, int]) -> dict[_Stay, RegisterAt]:
    """Gives each stay the first register of its file that is free, the longest stay first."""
    busy: defaultdict[RegisterAt, set[int]] = defaultdict(set)
    registers = {}
    for stay in sorted(last_reads, key=lambda stay: stay[2] - last_reads[stay]):
        file, _, written = stay
        owner, first = file
        slots = {cycle % code.ii for cycle in range(written, last_reads[stay])}
        count = (
            code.arch.shared_in[owner]
            if isinstance(owner, int)
            else code.arch.tile_at[owner].registers
        )
        numbers = range(first, min(first + REGISTERS_PER_FILE, count))
        number = next((number for number in numbers if not busy[owner, number] & slots), None)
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
        busy[owner, number] |= slots
        registers[stay] = owner, number
    return registers
