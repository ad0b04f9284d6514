"""Reads a graph from Graphviz's DOT language."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from itertools import pairwise, product

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from neura.errors import Diagnostic, Location, NeuraError
from neura.mapper.formats.draft import (
    MAX_DEPTH,
    MAX_EDGES,
    MAX_NODES,
    Draft,
    GraphFile,
    Warn,
    check_size,
    shown,
    too_deep,
)
from neura.mapper.formats.op_names import UNIT_OF, op_in

_GRAMMAR = r"""
start: STRICT? (DIGRAPH | GRAPH) id? block ";"?
block: BRACE (statement ";"?)* "}"
?statement: (GRAPH | NODE | EDGE) attributes -> defaults
          | id "=" id -> setting
          | end (ARROW end)* attributes? -> chain
?end: nodes | ("subgraph"i id?)? block
nodes: node ("," node)*
node: id (":" id)~0..2
attributes: ("[" (id "=" id ("," | ";")?)* "]")+
id: WORD | HTML | QUOTED ("+" QUOTED)*

STRICT: "strict"i
DIGRAPH: "digraph"i
GRAPH: "graph"i
NODE: "node"i
EDGE: "edge"i
BRACE: "{"
ARROW: "->" | "--"
WORD: /-?[\w.]+/
QUOTED: /"(?:[^"\\]|\\.)*+"/s
HTML: /<(?:[^<>]|<[^<>]*+>)*+>/
%ignore /\s+/
%ignore /(\/\/|#)[^\n]*/
%ignore /\/\*.*?\*\//s
"""

_SHAPE = "write digraph { a [op=load]; b [op=add]; a -> b; b -> b [distance=1] }"
_NODE_KEYS = ("fu", "op", "opcode", "label")
_EDGE_KEYS = ("distance", "kind", "delay")

_Attributes = dict[str, str]


@dataclass(slots=True)
class _Node:
    """A node as the file has described it so far."""

    attributes: _Attributes
    where: Location
    declared: bool = False


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def parse_dot(text: str, name: str, warn: Warn) -> GraphFile:
    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        found = "a string that never ends" if error.char in '"<' else shown(error.char)
        where = Location(name, error.line, error.column)
        raise NeuraError(f"invalid DOT: unexpected {found}", where, _SHAPE) from None
    except UnexpectedToken as error:
        found = "end of the file" if error.token.type == "$END" else shown(str(error.token))
        where = Location(name, error.line, error.column)
        raise NeuraError(f"invalid DOT: unexpected {found}", where, _SHAPE) from None
    return _Reader(name, warn).read(tree)


def _tokens(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def _trees(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _text(name: Tree[Token]) -> str:
    pieces = _tokens(name)
    if pieces[0].type == "QUOTED":
        return "".join(piece[1:-1].replace("\\\n", "").replace('\\"', '"') for piece in pieces)
    return re.sub("<[^<>]*>", " ", pieces[0][1:-1]) if pieces[0].type == "HTML" else str(pieces[0])


class _Reader:
    """A parser for one DOT file."""

    def __init__(self, name: str, warn: Warn) -> None:
        self._name, self._warn = name, warn
        self._nodes: dict[str, _Node] = {}
        self._edges: list[tuple[str, str, _Attributes, Location]] = []
        self._other_keys: dict[str, Location] = {}

    def read(self, tree: Tree[Token]) -> GraphFile:
        keywords = {token.type: token for token in _tokens(tree)}
        if "GRAPH" in keywords:
            raise self._undirected(keywords["GRAPH"])
        self._block(_trees(tree)[-1], {}, {}, 1)
        edges = self._edges
        if "STRICT" in keywords:
            merged: dict[tuple[str, str], tuple[str, str, _Attributes, Location]] = {}
            for a, b, attributes, where in edges:
                merged.setdefault((a, b), (a, b, {}, where))[2].update(attributes)
            edges = list(merged.values())

        draft = Draft(self._name)
        unplaced: dict[str, Location] = {}
        known_op = cache(op_in)  # A default label is shared by many nodes.
        for name, node in self._nodes.items():
            given = node.attributes
            op = given.get("op") or given.get("opcode")
            label = given.get("label", "\\N").replace("\\N", "").strip()
            known = known_op(op) if op else known_op(label) or op_in(name)
            op = op or known or label or name
            if "fu" not in given and known is None:
                unplaced.setdefault(op, node.where)
            draft.add_node(name, op, given.get("fu", known and UNIT_OF[known]), node.where)
        for a, b, attributes, where in edges:
            draft.add_edge(a, b, dict(attributes), where)
        file = draft.finish()

        self._list(unplaced, "no unit is known for {}, so any tile will do", "set fu to a unit")
        if any(node.declared for node in self._nodes.values()):
            implied = {name: node.where for name, node in self._nodes.items() if not node.declared}
            self._list(implied, "only edges name {}", "declare each node, or correct the name")
        slips = {
            key: where
            for key, where in self._other_keys.items()
            if get_close_matches(key[:40], ("distance", "opcode", "delay"), 1, 0.65)
        }
        self._list(slips, "ignoring {}", f"the attributes are {', '.join(_NODE_KEYS + _EDGE_KEYS)}")
        return file

    def _list(self, names: dict[str, Location], cause: str, fix: str) -> None:
        """One warning for all of `names`."""
        if names:
            listed = ", ".join(map(shown, list(names)[:8]))
            listed += f" and {len(names) - 8} more" if len(names) > 8 else ""
            self._warn(Diagnostic("warning", cause.format(listed), next(iter(names.values())), fix))

    def _where(self, token: Token) -> Location:
        return Location(self._name, token.line or 0, token.column or 0)

    def _undirected(self, token: Token) -> NeuraError:
        cause = "a dataflow graph's edges need a direction"
        return NeuraError(cause, self._where(token), "write 'digraph' and '->'")

    def _attributes(self, tree: Tree[Token]) -> _Attributes:
        parts, found = _trees(tree), {}
        for key, value in zip(parts[::2], parts[1::2]):
            name = _text(key).lower()
            if name in _NODE_KEYS + _EDGE_KEYS:
                found[name] = _text(value)
            else:
                self._other_keys.setdefault(name, self._where(_tokens(key)[0]))
        return found

    def _block(
        self, block: Tree[Token], for_nodes: _Attributes, for_edges: _Attributes, depth: int
    ) -> list[str]:
        """Reads the statements under these defaults, and returns the nodes that they name."""
        if depth > MAX_DEPTH:
            raise too_deep(self._where(_tokens(block)[0]))
        named: list[str] = []
        for statement in _trees(block):
            if statement.data == "chain":
                named += self._chain(statement, for_nodes, for_edges, depth)
            elif statement.data == "defaults":
                kind, given = _tokens(statement)[0].type, self._attributes(_trees(statement)[0])
                for_nodes = for_nodes | given if kind == "NODE" else for_nodes
                for_edges = for_edges | given if kind == "EDGE" else for_edges
        return list(dict.fromkeys(named))

    def _chain(
        self, chain: Tree[Token], for_nodes: _Attributes, for_edges: _Attributes, depth: int
    ) -> list[str]:
        ends, arrows = _trees(chain), _tokens(chain)
        own = self._attributes(ends.pop()) if ends[-1].data == "attributes" else {}
        groups = []
        for end in ends:
            if end.data == "nodes":
                groups.append([self._node(node, for_nodes) for node in _trees(end)])
            else:
                block = end if end.data == "block" else _trees(end)[-1]
                groups.append(self._block(block, for_nodes, for_edges, depth + 1))
        if not arrows and ends[0].data == "nodes":
            for name in groups[0]:
                self._nodes[name].attributes |= own
                self._nodes[name].declared = True
        for arrow, (sources, targets) in zip(arrows, pairwise(groups)):
            if arrow == "--":
                raise self._undirected(arrow)
            where = self._where(arrow)
            check_size(len(self._edges) + len(sources) * len(targets), MAX_EDGES, "edges", where)
            self._edges += [(a, b, for_edges | own, where) for a, b in product(sources, targets)]
        return [name for group in groups for name in group]

    def _node(self, node: Tree[Token], defaults: _Attributes) -> str:
        written = _trees(node)[0]  # The rest is a port, which only matters to a drawing.
        name = _text(written)
        if name not in self._nodes:
            where = self._where(_tokens(written)[0])
            check_size(len(self._nodes) + 1, MAX_NODES, "nodes", where)
            self._nodes[name] = _Node(dict(defaults), where)
        return name
