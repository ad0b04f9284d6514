"""Parses Graphviz's DOT language into nodes and edges with their attributes."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from neura.errors import Location, NeuraError
from neura.mapper.formats.draft import MAX_DEPTH, MAX_EDGES, MAX_NODES, check_size, shown, too_deep

_GRAMMAR = r"""
start: STRICT? (DIGRAPH | GRAPH) id? block ";"?
block: BRACE (statement ";"?)* "}"
?statement: (GRAPH | NODE | EDGE) attributes -> defaults
          | id "=" id -> setting
          | end (ARROW end)* attributes? -> chain
?end: nodes | ("subgraph"i id?)? block
nodes: node ("," node)*
node: id (":" id)~0..2
attributes: ("[" (attribute ("," | ";")?)* "]")+
attribute: id ("=" id)?
id: WORD | HTML | QUOTED ("+" QUOTED)*

STRICT: "strict"i
DIGRAPH: "digraph"i
GRAPH: "graph"i
NODE: "node"i
EDGE: "edge"i
BRACE: "{"
ARROW: "->" | "--"
// Graphviz leaves any character past ASCII unquoted. An arrow among them is a slip for "->".
WORD: /-?(?:[\w.]|(?![\s←-⇿⟰-⟿])[¡-\U0010ffff])++/
QUOTED: /"(?:[^"\\]|\\.)*+"/s
HTML: /<(?:[^<>]|<[^<>]*+>)*+>/
%ignore /\s+/
%ignore /(\/\/|#)[^\n]*/
%ignore /\/\*.*?\*\//s
"""

_SHAPE = "write digraph { a [op=load]; b [op=add]; a -> b; b -> b [distance=1] }"

# CGRA-ME's parser lets these go without a value, though Graphviz does not.
_FLAGS = ("input", "output", "predicate")

_Attributes = dict[str, str]


@dataclass(slots=True)
class DotNode:
    """A node. It is `declared` if a statement other than an edge names it."""

    name: str
    attributes: _Attributes
    where: Location
    declared: bool = False


@dataclass(slots=True, eq=False)
class DotEdge:
    """An edge between the nodes of these names."""

    source: str
    target: str
    attributes: _Attributes
    where: Location


@dataclass(slots=True)
class Drawing:
    """What a DOT file draws, in the file's order and with defaults applied.

    `other_keys` has the first place of each attribute that was not kept.
    """

    title: str
    nodes: dict[str, DotNode]
    edges: list[DotEdge]
    other_keys: dict[str, Location]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def parse_drawing(text: str, name: str, keys: frozenset[str]) -> Drawing:
    """Keeps the attributes in `keys`, whose names it reads in any case."""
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
    return _Reader(name, keys).read(tree)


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
    """A walk over the syntax tree of one DOT file."""

    def __init__(self, name: str, keys: frozenset[str]) -> None:
        self._name, self._keys = name, keys
        self._nodes: dict[str, DotNode] = {}
        self._edges: list[DotEdge] = []
        self._other_keys: dict[str, Location] = {}

    def read(self, tree: Tree[Token]) -> Drawing:
        keywords = {token.type: token for token in _tokens(tree)}
        if "GRAPH" in keywords:
            raise self._undirected(keywords["GRAPH"])
        *title, block = _trees(tree)
        self._block(block, {}, {}, 1)
        edges = self._edges
        if "STRICT" in keywords:
            merged: dict[tuple[str, str], DotEdge] = {}
            for edge in edges:
                merged.setdefault((edge.source, edge.target), edge).attributes |= edge.attributes
            edges = list(merged.values())
        return Drawing(_text(title[0]) if title else "", self._nodes, edges, self._other_keys)

    def _where(self, token: Token) -> Location:
        return Location(self._name, token.line or 0, token.column or 0)

    def _undirected(self, token: Token) -> NeuraError:
        cause = "a dataflow graph's edges need a direction"
        return NeuraError(cause, self._where(token), "write 'digraph' and '->'")

    def _attributes(self, tree: Tree[Token]) -> _Attributes:
        found = {}
        for attribute in _trees(tree):
            key, *value = _trees(attribute)
            name, where = _text(key).lower(), self._where(_tokens(key)[0])
            if not value and name not in _FLAGS:
                raise NeuraError(f"invalid DOT: {shown(name)} has no value", where, _SHAPE)
            if name in self._keys:
                found[name] = _text(value[0]) if value else "true"
            else:
                self._other_keys.setdefault(name, where)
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
            self._edges += [
                DotEdge(a, b, for_edges | own, where) for a, b in product(sources, targets)
            ]
        return [name for group in groups for name in group]

    def _node(self, node: Tree[Token], defaults: _Attributes) -> str:
        written = _trees(node)[0]  # The rest is a port, which only matters to a drawing.
        name = _text(written)
        if name not in self._nodes:
            where = self._where(_tokens(written)[0])
            check_size(len(self._nodes) + 1, MAX_NODES, "nodes", where)
            self._nodes[name] = DotNode(name, dict(defaults), where)
        return name
