"""A graph as a file gives it, and the checks that do not depend on the file's format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from neura.arch.document import quote
from neura.arch.model import MAX_OPERANDS
from neura.arch.units import UNITS
from neura.errors import Diagnostic, Location, NeuraError
from neura.mapper.components import components
from neura.mapper.graph import Edge, Graph, Node

MAX_FILE_BYTES = 4 << 20
MAX_DEPTH = 32
MAX_NODES = 5_000
MAX_EDGES = 20_000
MAX_DISTANCE = 1_000_000
MAX_DELAY = 1_000

NodeId = int | str
Warn = Callable[[Diagnostic], None]


@dataclass(frozen=True, slots=True)
class GraphFile:
    """A graph that was read from a file.

    `ids` has the file's name for each node. `arch` is the array that the file mentions.
    """

    graph: Graph
    ids: tuple[NodeId, ...]
    arch: str | None = None

    def label(self, node: int) -> str:
        """A node as messages name it."""
        op, name = self.graph.nodes[node].op, plain(str(self.ids[node]))
        return op if op == name else f"{op} (node {name})"


def plain(text: str) -> str:
    """The user's text, short and safe to print."""
    return text if text.isprintable() and 0 < len(text) <= 40 else quote(text)


def shown(value: object) -> str:
    """A value from a file, as a message shows it."""
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return "null" if value is None else plain(str(value).lower())


def listed(items: Sequence[str]) -> str:
    """The first few of `items`, and the number of the rest."""
    rest = f" and {len(items) - 8} more" if len(items) > 8 else ""
    return ", ".join(items[:8]) + rest


def too_deep(where: Location) -> NeuraError:
    cause = f"the file nests deeper than the limit of {MAX_DEPTH} levels"
    return NeuraError(cause, where, "check the brackets")


def check_size(count: int, limit: int, what: str, where: Location) -> None:
    if count > limit:
        cause = f"the graph has more than the limit of {limit:,} {what}"
        raise NeuraError(cause, where, "split the loop into smaller ones")


class Draft:
    """A graph that is being read and checked. It takes the nodes, then the edges."""

    def __init__(self, name: str, fused: Sequence[str] = ()) -> None:
        self._name, self._units = name, (*UNITS, *fused)
        self._positions: dict[NodeId, int] = {}
        self._nodes: list[tuple[Node, Location]] = []
        self._edges: list[tuple[Edge, Location]] = []

    def add_node(self, name: NodeId, op: str, unit: object, where: Location) -> None:
        check_size(len(self._nodes) + 1, MAX_NODES, "nodes", where)
        if name in self._positions:
            line = self._nodes[self._positions[name]][1].line
            cause = f"the id {shown(name)} already names the node on line {line}"
            raise NeuraError(cause, where, "give each node an id of its own")
        self._positions[name] = len(self._nodes)
        self._nodes.append((Node(plain(op), _unit(unit, self._units, where)), where))

    def add_edge(
        self, source: NodeId, target: NodeId, fields: dict[str, object], where: Location
    ) -> None:
        """`fields` may have a distance, a kind and a delay."""
        check_size(len(self._edges) + 1, MAX_EDGES, "edges", where)
        ends = self._position(source, where), self._position(target, where)
        distance = _number(fields, "distance", 0, MAX_DISTANCE, where)
        given = fields.get("kind")
        kind = given.strip().lower() if isinstance(given, str) else given
        if kind == "order":
            edge = Edge(*ends, distance, "order", _number(fields, "delay", 1, MAX_DELAY, where))
        elif kind not in (None, "", "data"):
            raise NeuraError(f"{shown(given)} is no kind of edge", where, "write data or order")
        elif _number(fields, "delay", 1, MAX_DELAY, where) != 1:
            raise NeuraError(
                "only an order edge takes a delay",
                where,
                "set its kind to order, or give the unit a latency in the architecture file",
            )
        else:
            edge = Edge(*ends, distance)
        self._edges.append((edge, where))

    def finish(self, arch: str | None = None) -> GraphFile:
        if not self._nodes:
            raise NeuraError("the graph has no nodes", Location(self._name), "add one for each op")
        graph = Graph(tuple(node for node, _ in self._nodes), tuple(e for e, _ in self._edges))
        file = GraphFile(graph, tuple(self._positions), arch)
        self._check_operands(file)
        self._check_cycles(file)
        return file

    def _position(self, name: NodeId, where: Location) -> int:
        if name in self._positions:
            return self._positions[name]
        twin = next((other for other in self._positions if str(other) == str(name)), None)
        fix = "add that node, or correct the id" if twin is None else f"write it as {shown(twin)}"
        raise NeuraError(f"the edge names {shown(name)}, which is no node's id", where, fix)

    def _check_operands(self, file: GraphFile) -> None:
        operands: list[set[tuple[int, int]]] = [set() for _ in self._nodes]
        for edge, where in self._edges:
            if edge.kind == "data":
                operands[edge.target].add((edge.source, edge.distance))
            if len(operands[edge.target]) > MAX_OPERANDS:
                raise NeuraError(
                    f"{file.label(edge.target)} has more than {MAX_OPERANDS} routed operands",
                    where,
                    "split the op, or set the kind of edges that carry no value to order",
                )

    def _check_cycles(self, file: GraphFile) -> None:
        within = [(edge, where) for edge, where in self._edges if edge.distance == 0]
        successors: list[list[int]] = [[] for _ in self._nodes]
        for edge, _ in within:
            successors[edge.source].append(edge.target)
        part_of = {node: k for k, part in enumerate(components(successors)) for node in part}
        for edge, where in within:
            # Every cycle has an edge that leads back, and that is the likeliest to be carried.
            if edge.target <= edge.source and part_of[edge.source] == part_of[edge.target]:
                raise NeuraError(
                    f"the edge from {file.label(edge.source)} to {file.label(edge.target)} closes "
                    "a cycle of distance 0, so an op depends on itself within one iteration",
                    where,
                    "set distance to 1 on the edge that carries a value to the next iteration",
                )


def _unit(value: object, units: Sequence[str], where: Location) -> str | None:
    name = value.strip().lower() if isinstance(value, str) else value
    if name in (None, "", "null", "any"):
        return None
    if isinstance(name, str) and name in units:
        return name
    close = get_close_matches(name[:40], units, 1) if isinstance(name, str) else []
    fix = f"did you mean '{close[0]}'?" if close else "name a unit such as add, mul, fadd or mem"
    raise NeuraError(f"{shown(value)} is no unit", where, f"{fix} (without fu any tile will do)")


def _number(fields: dict[str, object], key: str, default: int, most: int, where: Location) -> int:
    value = given = fields.get(key)
    if value is None or value == "":
        return default
    if isinstance(value, str) and re.fullmatch(r"\s*[+-]?[0-9]{1,15}(\.0*)?\s*", value, re.ASCII):
        value = float(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and 0 <= value <= most:
        return value
    unit = "iterations" if key == "distance" else "cycles"
    raise NeuraError(
        f"the {key} {shown(given)} is not a whole number from 0 to {most:,}",
        where,
        f"give the number of {unit} by which the target follows the source",
    )
