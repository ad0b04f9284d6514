"""Any control-flow graph, arranged as a tree of blocks and loops.

A loop is a strongly connected set of blocks. Its headers are those that can be reached from
outside, so a `goto` into a loop just gives it a second one. Without the edges to its headers, its
inside is a graph like any other. Blocks and whole loops then form an acyclic graph, in which each
is a child of its immediate dominator.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from neura.errors import Location
from neura.frontend.llvm.ir import Function, Instruction

_Edges = dict[str, list[str]]


@dataclass(eq=False)
class Loop:
    """The inside of a loop, as two lists of trees.

    The `head` ends with the last jump that may leave the loop, and the `tail` is the rest. So a
    `while` loop has its test for a head, and a `do` loop has no tail.
    """

    labels: set[str]
    head: list["Step"]
    tail: list["Step"]
    assigned: set[str | None]
    """The registers that it may change."""
    where: Location | None


@dataclass(eq=False)
class Step:
    """A block or a loop, with the steps that can be reached only through it."""

    entries: list[str]
    position: int
    """Each step comes after all that can jump to it."""
    loop: Loop | None = None
    has_one_source: bool = False
    children: list["Step"] = field(default_factory=list)

    def __lt__(self, other: "Step") -> bool:
        return self.position < other.position


class ControlFlow:
    """The arrangement of one function, without the blocks that are `doomed`.

    Such a block never leads to a return, but to a call such as `exit`. Each has that call.
    """

    def __init__(self, function: Function) -> None:
        self.function, self.entry = function, next(iter(function.blocks))
        self.doomed = _doomed(function)
        self._order = {label: n for n, label in enumerate(function.blocks)}
        edges = {
            label: [target for target in block.terminator.labels if target not in self.doomed]
            for label, block in function.blocks.items()
        }
        reached = _reached([self.entry], edges)
        self._edges = {label: targets for label, targets in edges.items() if label in reached}
        self._sources = _reversed(self._edges)
        self.steps = self._arranged(list(self._edges), [self.entry], [])

    def _arranged(self, labels: list[str], entries: list[str], headers: list[str]) -> list[Step]:
        """The trees for `labels`, which are entered at `entries`. Edges to `headers` go back."""
        inside = set(labels) - set(headers)
        edges = {label: [x for x in self._edges[label] if x in inside] for label in labels}
        sources, root = _reversed(edges), Step([], -1)
        steps: dict[str, Step] = {}
        parents: dict[Step, Step] = {}
        for position, component in enumerate(_components(labels, edges, sources)):
            members = set(component)
            before = {steps[x] for label in component for x in sources[label] if x not in members}
            if members.intersection(entries):
                before.add(root)
            doors = [x for x in component if x in entries or not members.issuperset(sources[x])]
            step = Step(doors, position, has_one_source=len(before) == 1)
            if len(component) > 1 or component[0] in edges[component[0]]:
                step.loop = self._loop(sorted(component, key=self._order.__getitem__), doors)
            while len(before) > 1:
                before.remove(latest := max(before))
                before.add(parents[latest])
            parents[step] = before.pop()
            parents[step].children.append(step)
            steps |= dict.fromkeys(component, step)
        return root.children

    def _loop(self, labels: list[str], headers: list[str]) -> Loop:
        members, blocks = set(labels), self.function.blocks
        leaving = [label for label in labels if not members.issuperset(self._edges[label])]
        backward = {label: [] if label in headers else self._sources[label] for label in labels}
        in_head = _reached(leaving, backward)
        tail = [label for label in labels if label not in in_head]
        if in_head and not any(blocks[x].instructions or blocks[x].phis for x in tail):
            in_head, tail = members, []
        head = [label for label in labels if label in in_head]
        doors = [x for x in tail if x in headers or in_head.intersection(self._sources[x])]
        instructions = [
            x for label in labels for x in blocks[label].phis + blocks[label].instructions
        ]
        latches = [blocks[x].terminator for x in labels if headers[0] in self._edges[x]]
        places = [*(latch.loop for latch in latches), blocks[headers[0]].terminator.where]
        return Loop(
            members,
            self._arranged(head, headers, headers),
            self._arranged(tail, doors, headers),
            {instruction.result for instruction in instructions},
            next(filter(None, places), None),
        )


def _doomed(function: Function) -> dict[str, Instruction]:
    blocks = function.blocks
    sources = _reversed({label: block.terminator.labels for label, block in blocks.items()})
    ends = {label: block.terminator.opcode for label, block in blocks.items()}
    returning = _reached([label for label in blocks if ends[label] == "ret"], sources)
    doomed: dict[str, Instruction] = {}
    for label in (label for label in blocks if ends[label] == "unreachable"):
        block = blocks[label]
        if not block.instructions and len(sources[label]) == 1:  # An invoke leads here.
            calls = [x for x in blocks[sources[label][0]].instructions[-1:] if x.labels]
        else:
            calls = [x for x in block.instructions[-1:] if x.opcode == "call"]
        pending = [label]
        for found in pending:
            if found not in doomed and found not in returning:
                doomed[found] = calls[0] if calls else block.terminator
                pending += sources[found]
    return doomed


def _reversed(edges: _Edges) -> _Edges:
    sources: _Edges = {label: [] for label in edges}
    for label, targets in edges.items():
        for target in targets:
            sources[target].append(label)
    return sources


def _reached(starts: Iterable[str], edges: _Edges) -> set[str]:
    return set(_postorder(starts, edges, set()))


def _postorder(starts: Iterable[str], edges: _Edges, seen: set[str]) -> Iterator[str]:
    """Later successors come first, so that the reverse follows the order of the source."""
    stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(starts))]
    while stack:
        label, rest = stack[-1]
        if (target := next((x for x in rest if x not in seen), None)) is not None:
            seen.add(target)
            stack.append((target, reversed(edges[target])))
            continue
        stack.pop()
        if label is not None:
            yield label


def _components(labels: list[str], edges: _Edges, sources: _Edges) -> Iterator[list[str]]:
    """The strongly connected components in topological order, by Kosaraju's algorithm."""
    seen: set[str] = set()
    for label in reversed(list(_postorder(labels, edges, set()))):
        if label not in seen:
            yield list(_postorder([label], sources, seen))[::-1]
