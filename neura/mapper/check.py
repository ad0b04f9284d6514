"""Replays a mapping against the machine's rules. It shares no logic with the mapper."""

from collections import Counter
from collections.abc import Hashable

from neura.arch.model import MAX_OPERANDS, REGISTERS_PER_FILE, Architecture, Coord, Link, RegisterAt
from neura.errors import NeuraError
from neura.mapper.graph import Graph, Mapping, Route, Step


class IllegalMapping(NeuraError):
    """A mapping breaks a rule of the machine. `rule` is the rule's name."""

    def __init__(self, rule: str, detail: str) -> None:
        super().__init__(f"illegal mapping ({rule}): {detail}")
        self.args = (rule, detail)
        self.rule = rule


class _Ledger:
    """Who uses each resource in each slot."""

    def __init__(self, ii: int) -> None:
        self.ii = ii
        self.users: dict[tuple[str, Hashable, int], Hashable] = {}
        self.sources: dict[Hashable, Hashable] = {}

    def claim(self, rule: str, resource: Hashable, cycle: int, user: Hashable) -> None:
        slot = cycle % self.ii
        if self.users.setdefault((rule, resource, slot), user) != user:
            raise IllegalMapping(rule, f"{resource} has two users in slot {slot}")

    def fill(self, rule: str, resource: Hashable, cycle: int, value: int, source: Hashable) -> None:
        """Claims a link or register for one iteration's value, which comes from `source`."""
        self.claim(rule, resource, cycle, (value, cycle))
        if self.sources.setdefault((rule, resource, cycle), source) != source:
            raise IllegalMapping("tree", f"{rule} {resource} has two sources in cycle {cycle}")


def check_mapping(graph: Graph, arch: Architecture, mapping: Mapping) -> None:
    """Raises IllegalMapping, naming the first broken rule."""
    ii, placements = mapping.ii, mapping.placements
    if not 1 <= ii <= arch.ctrl_mem_items:
        raise IllegalMapping("control memory", f"II {ii} is not in 1..{arch.ctrl_mem_items}")
    if len(placements) != len(graph.nodes):
        raise IllegalMapping("placements", f"{len(placements)} for {len(graph.nodes)} nodes")
    if (start := min((p.time for p in placements), default=0)) != 0:
        raise IllegalMapping("start", f"the earliest node is at time {start}, not 0")
    most = arch.restrictions.instructions
    if most is not None and any(placement.time >= most for placement in placements):
        raise IllegalMapping("instructions", f"an iteration takes more than {most}")

    ledger = _Ledger(ii)
    for index, (node, placement) in enumerate(zip(graph.nodes, placements)):
        tile = arch.tile_at.get(placement.tile)
        if tile is None:
            raise IllegalMapping("tile", f"node {index} is on {placement.tile}, which is absent")
        if node.unit is not None and node.unit not in tile.units:
            raise IllegalMapping("unit", f"node {index} needs '{node.unit}' on {tile.at}")
        if tile.at in node.barred:
            raise IllegalMapping("barred", f"node {index} may not stand on {tile.at}")
        ledger.claim("op slot", tile.at, placement.time, index)

    for edge in graph.edges:
        gap = placements[edge.target].time + edge.distance * ii - placements[edge.source].time
        if edge.kind == "order" and gap < edge.delay:
            raise IllegalMapping("order", f"node {edge.target} is too early for {edge.source}")

    data = [edge for edge in graph.edges if edge.kind == "data"]
    wanted = [(e.source, e.target, e.distance) for e in data]
    if [(r.source, r.target, r.distance) for r in mapping.routes] != wanted:
        raise IllegalMapping("routes", "they are not the graph's data edges, in order")
    operands: list[set[tuple[int, int]]] = [set() for _ in graph.nodes]
    for edge, route in zip(data, mapping.routes):
        operands[route.target].add((route.source, route.distance))
        if len(operands[route.target]) > MAX_OPERANDS:
            raise IllegalMapping("operands", f"node {route.target} has over {MAX_OPERANDS}")
        _replay(route, arch.latency(graph.nodes[route.source].unit), arch, mapping, ledger)
        if edge.over_link and len(route.path[-1]) == 3:
            raise IllegalMapping("over link", f"node {edge.target} has that operand in a register")
    _check_reserved(graph, arch, mapping)


def _check_reserved(graph: Graph, arch: Architecture, mapping: Mapping) -> None:
    """The registers that nodes take for the whole run must be some that no route uses."""
    reserved: Counter[Coord] = Counter()
    for node, placement in zip(graph.nodes, mapping.placements):
        reserved[placement.tile] += node.reserved_registers(arch)
    for tile, count in (+reserved).items():
        waits = {step for route in mapping.routes for step in route.path if len(step) == 3}
        if count + sum(step[:2] == tile for step in waits) > arch.registers_at(tile):
            raise IllegalMapping("reserved", f"{tile} has no {count} registers to spare")


def _replay(
    route: Route, latency: int, arch: Architecture, mapping: Mapping, ledger: _Ledger
) -> None:
    source, target = mapping.placements[route.source], mapping.placements[route.target]
    name, path = f"the route from {route.source} to {route.target}", route.path
    steps = target.time + route.distance * mapping.ii - source.time + 1
    if len(path) != steps:
        raise IllegalMapping("path length", f"{name} has {len(path)} steps, not {steps}")
    if steps <= latency or path[:latency] != (source.tile,) * latency:
        raise IllegalMapping("op latency", f"{name} does not wait for its source's result")

    takes_slot = arch.restrictions.forwarding_takes_slot

    def use_port(rule: str, register: RegisterAt, cycle: int) -> None:
        owner, number = register
        if rule == "write port" or not takes_slot:
            ledger.claim(rule, (owner, number // REGISTERS_PER_FILE), cycle, number)

    def link_between(here: Coord, there: Coord) -> Link | None:
        is_own_output = takes_slot and here == there
        return Link(here, here) if is_own_output else arch.link_between.get((here, there))

    here, k, stay = source.tile, latency, 0
    holder: Hashable = "result"
    held: RegisterAt | None = None
    while k < steps:
        step, cycle = path[k], source.time + k
        register = _register(name, here, step, arch) if len(step) == 3 else None
        if takes_slot and k > latency and not (held and held == register):
            ledger.fill("op slot", here, cycle - 1, route.source, holder)
        if held and held != register:
            use_port("read port", held, cycle - 1)
        if register:
            stay = stay + 1 if register == held else 1
            if stay > mapping.ii:
                raise IllegalMapping("stay", f"{name} is in register {step} for over II cycles")
            writer = None if register == held else here
            ledger.fill("register", register, cycle, route.source, (writer, holder))
            if register != held:
                use_port("write port", register, cycle - 1)
            holder, held, here, k = register, register, (step[0], step[1]), k + 1
            continue
        hops, held = list(zip(step[::2], step[1::2])), None
        if len(step) % 2 or not 1 <= len(hops) <= arch.hops_per_cycle:
            raise IllegalMapping("hops", f"{name} cannot make the hops {step} in one cycle")
        for count, there in enumerate(hops):
            if (link := link_between(here, there)) is None:
                raise IllegalMapping("no link", f"{name} hops from {here} to {there}")
            if link.latency > 1 and path[k : k + link.latency] != (there,) * link.latency:
                raise IllegalMapping("link latency", f"{name} leaves the link to {there} too early")
            ledger.fill("link", (here, there), cycle - 1, route.source, (count, holder))
            holder, here, slowness = (here, there), there, link.latency
        k += slowness
    if here != target.tile:
        raise IllegalMapping("arrival", f"{name} ends on {here}, not {target.tile}")
    if held:
        use_port("read port", held, source.time + steps - 1)


def _register(name: str, here: Coord, step: Step, arch: Architecture) -> RegisterAt:
    """The register that a step names. It must be the present tile's, or its row's."""
    x, y, number = step
    if (x, y) in arch.tile_at and 0 <= number < arch.registers_at((x, y)):
        register = arch.register((x, y), number)
        if register[0] in (here, here[1]):
            return register
    raise IllegalMapping("no register", f"{name} is on {here} and waits in {step}")
