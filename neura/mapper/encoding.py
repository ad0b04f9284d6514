"""Mapping at one II, as a SAT formula that every legal mapping satisfies.

An op's time is stage × II + slot. Each value has a clock of its own, which starts with its
producer's stage, and on which its first few laps of II cycles are exact. One last lap stands for
all later ones, and there a value may keep itself alive. So no window is assumed: if the formula
has no solution, no mapping exists. A solution in which no consumer uses a last lap is a mapping,
once its registers are numbered.

Registers appear only as the ports of their files. A file takes one write a cycle and a stay lasts
at most II cycles, so at most II of its registers are in use: up to II 8 they never run out.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Coord, Link, RegisterAt
from neura.mapper.bounds import edge_delay
from neura.mapper.components import components
from neura.mapper.formula import Formula
from neura.mapper.graph import Edge, Graph

File = RegisterAt
"""A register file, by its first register."""


@dataclass(frozen=True, slots=True)
class ValueVariables:
    """The variables of one op's result. Each range has one for each cycle of the value's clock."""

    laps: int
    """The number of exact laps."""
    drives: dict[Link, range]
    writes: dict[File, range]
    reads: dict[File, range]
    usable: dict[Coord, range]
    early: dict[Link, list[range]]
    """For a quick link: whether it is driven as the cycle's first hop, by its second, and so on."""


@dataclass(frozen=True, slots=True)
class StageRule:
    """If `condition` holds, the stage of `target` is at least that of `source` plus `gap`."""

    condition: int
    source: int
    target: int
    gap: int


class Encoding:
    """The SAT encoding of one graph on one array at one II.

    It fills `formula`. Every route of up to `horizon` × II cycles lies within the exact laps.
    """

    def __init__(
        self, formula: Formula, graph: Graph, arch: Architecture, ii: int, horizon: int
    ) -> None:
        self.formula, self.graph, self.arch, self.ii = formula, graph, arch, ii
        self.files = {
            at: [arch.register(at, n) for n in range(0, arch.registers_at(at), REGISTERS_PER_FILE)]
            for at in arch.tile_at
        }
        self.tiles_of: dict[File, list[Coord]] = defaultdict(list)
        for at, files in self.files.items():
            for file in files:
                self.tiles_of[file].append(at)
        self.links_into: dict[Coord, list[Link]] = {tile.at: [] for tile in arch.tiles}
        for link in arch.links:
            self.links_into[link.target].append(link)

        data = list(dict.fromkeys(edge for edge in graph.edges if edge.kind == "data"))
        laps: dict[int, int] = {}
        for edge in data:
            needed = 1 + horizon + edge.distance + (edge_delay(graph, arch, edge) - 1) // ii
            laps[edge.source] = max(laps.get(edge.source, 0), needed)
        resources = len(arch.links) * arch.hops_per_cycle + 2 * len(self.tiles_of)
        formula.expect(3 * resources * ii * sum(count + 1 for count in laps.values()))

        self.slots = [formula.fresh(ii) for _ in graph.nodes]
        self.starts = [self._place(node) for node in range(len(graph.nodes))]
        """For each node and each tile that can run it, a variable for each slot."""
        self.values = {node: self._spread(node, count) for node, count in laps.items()}
        self._share()
        self.rules: list[StageRule] = []
        self.laps = {edge: self._deliver(edge) for edge in data}
        """For each data edge, a variable for each lap in which its consumer may start."""
        for edge in dict.fromkeys(graph.edges):
            self._follow(edge)
        self._stage()

    def within_window(self) -> list[int]:
        """The assumptions under which no consumer uses a last lap."""
        return [-laps[-1] for laps in self.laps.values()]

    def _place(self, node: int) -> dict[Coord, range]:
        formula, unit = self.formula, self.graph.nodes[node].unit
        tiles = [tile.at for tile in self.arch.tiles if unit is None or unit in tile.units]
        starts = {tile: formula.fresh(self.ii) for tile in tiles}
        chosen = formula.fresh(len(tiles))
        formula.exactly_one(chosen)
        formula.exactly_one(self.slots[node])
        for on_tile, row in zip(chosen, starts.values()):
            formula.add(-on_tile, *row)
            for in_slot, start in zip(self.slots[node], row):
                formula.add(-start, on_tile)
                formula.add(-start, in_slot)
                formula.add(start, -on_tile, -in_slot)
        return starts

    def _spread(self, node: int, laps: int) -> ValueVariables:
        """A value is only where it has come from somewhere."""
        formula, ii = self.formula, self.ii
        exact, cycles = laps * ii, (laps + 1) * ii
        files, further = list(self.tiles_of), range(self.arch.hops_per_cycle - 1)
        quick = [link for link in self.arch.links if further and link.latency == 1]
        value = ValueVariables(
            laps,
            drives={link: formula.fresh(cycles) for link in self.arch.links},
            writes={file: formula.fresh(cycles) for file in files},
            reads={file: formula.fresh(cycles) for file in files},
            usable={tile: formula.fresh(cycles) for tile in self.files},
            early={link: [formula.fresh(cycles) for _ in further] for link in quick},
        )

        def before(cycle: int, lag: int) -> list[int]:
            """Where on the clock `lag` cycles before `cycle` can be."""
            if cycle < exact:
                return [cycle - lag] if cycle >= lag else []
            earlier = range(cycle - lag, exact, ii)
            return [*(t for t in earlier if t >= 0), exact + (cycle - lag) % ii]

        latency = self.arch.latency(self.graph.nodes[node].unit)
        for cycle in range(cycles):
            stays = sorted({t for lag in range(1, ii + 1) for t in before(cycle, lag)})
            for file in files:
                formula.add(-value.reads[file][cycle], *(value.writes[file][t] for t in stays))
            sources = {}
            for tile, usable in value.usable.items():
                formula.add(
                    -usable[cycle],
                    *(value.reads[file][cycle] for file in self.files[tile]),
                    *(
                        value.drives[link][t]
                        for link in self.links_into[tile]
                        for t in before(cycle, link.latency)
                    ),
                )
                sources[tile] = [usable[cycle]]
                if tile in self.starts[node] and 0 <= cycle - latency + 1 < ii:
                    sources[tile].append(self.starts[node][tile][cycle - latency + 1])
            for link, drives in value.drives.items():
                feeding = [value.early[x] for x in self.links_into[link.source] if x in value.early]
                for hop, row in enumerate((*value.early.get(link, ()), drives)):
                    passed = [rows[hop - 1][cycle] for rows in feeding if hop]
                    formula.add(-row[cycle], *sources[link.source], *passed)
                    if row is not drives:
                        formula.add(-row[cycle], drives[cycle])
            for file, writes in value.writes.items():
                formula.add(-writes[cycle], *(x for at in self.tiles_of[file] for x in sources[at]))
        return value

    def _share(self) -> None:
        """Each tile, link and port has one user in each slot."""
        users: defaultdict[tuple[str, object], list[range]] = defaultdict(list)
        for starts in self.starts:
            for tile, row in starts.items():
                users["tile", tile].append(row)
        for value in self.values.values():
            for link, row in value.drives.items():
                users["link", link].append(row)
            for file in value.writes:
                users["write", file].append(value.writes[file])
                users["read", file].append(value.reads[file])
        for rows in users.values():
            for slot in range(self.ii):
                self.formula.at_most_one([use for row in rows for use in row[slot :: self.ii]])

    def _deliver(self, edge: Edge) -> range:
        """The value is at its consumer in the lap that their stages imply."""
        formula, ii, value = self.formula, self.ii, self.values[edge.source]
        laps = formula.fresh(value.laps + 1)
        formula.exactly_one(laps)
        for lap, chosen in enumerate(laps):
            self.rules.append(StageRule(chosen, edge.source, edge.target, lap - edge.distance))
            if lap < value.laps:
                self.rules.append(StageRule(chosen, edge.target, edge.source, edge.distance - lap))
            for tile, starts in self.starts[edge.target].items():
                for slot, start in enumerate(starts):
                    formula.add(-chosen, -start, value.usable[tile][lap * ii + slot])
        # To be in the last lap at all, the value must have crossed into it.
        exact = value.laps * ii
        crossings = [row[exact - ii : exact] for row in value.writes.values()]
        crossings += [row[max(exact - k.latency, 0) : exact] for k, row in value.drives.items()]
        formula.add(-laps[-1], *(use for row in crossings for use in row))
        return laps

    def _follow(self, edge: Edge) -> None:
        """The target starts late enough. Routes imply this too, but less directly."""
        delay = edge_delay(self.graph, self.arch, edge)
        conditions: dict[int, int] = {}
        for a, source_slot in enumerate(self.slots[edge.source]):
            for b, target_slot in enumerate(self.slots[edge.target]):
                gap = -((b - a - delay) // self.ii) - edge.distance
                if gap not in conditions:
                    (conditions[gap],) = self.formula.fresh(1)
                    self.rules.append(StageRule(conditions[gap], edge.source, edge.target, gap))
                self.formula.add(-source_slot, -target_slot, conditions[gap])

    def _stage(self) -> None:
        """Gives each op a stage that meets the rules."""
        formula, count = self.formula, len(self.graph.nodes)
        # The least stages that meet any set of rules are longest simple paths, so they differ by
        # at most `span`. A mapping can be shifted in time, so one op may be fixed at time 0.
        longest = [0] * count
        for rule in self.rules:
            longest[rule.source] = max(longest[rule.source], rule.gap)
        span = sum(longest)
        formula.expect(2 * span * count)
        at_least = [formula.fresh(2 * span + 2) for _ in range(count)]
        for levels in at_least:
            formula.add(levels[0])
            formula.add(-levels[-1])
            for lower, higher in pairwise(levels):
                formula.add(-higher, lower)
        anchor = self._anchor()
        formula.add(self.slots[anchor][0])
        formula.add(at_least[anchor][span])
        formula.add(-at_least[anchor][span + 1])
        top = 2 * span + 1
        for rule in self.rules:
            if rule.source == rule.target:
                if rule.gap > 0:
                    formula.add(-rule.condition)
                continue
            source, target = at_least[rule.source], at_least[rule.target]
            for level in range(max(1 - rule.gap, 0), top):
                formula.add(-rule.condition, -source[level], target[min(level + rule.gap, top)])

    def _anchor(self) -> int:
        """An op of the largest recurrence, since fixing its time decides the most."""
        successors: list[list[int]] = [[] for _ in self.graph.nodes]
        for edge in self.graph.edges:
            successors[edge.source].append(edge.target)
        return max(components(successors), key=len)[0]
