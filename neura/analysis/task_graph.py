"""The task graph: the one source of the order in which a function's tasks must run.

Its nodes are the ops at the top of the function: the tasks, and the host's ops between them. An op
has an edge from the last writer of each buffer that it uses, from the readers since then if it
writes the buffer, and from the op that makes each value that it uses.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from neura.analysis.memory import Root, holds_assertion, origin, root_of, touched
from neura.analysis.values import free_values
from neura.dialects.taskflow import TaskOp

Kind = Literal["flow", "anti", "output", "value"]
"""Read after write, write after read, write after write, or the use of a result."""


@dataclass(frozen=True, slots=True)
class Edge:
    """A dependence: `target` must follow `source` because of `carrier`, a buffer or a value."""

    source: Operation
    target: Operation
    carrier: Root
    kind: Kind


def effects_of(op: Operation) -> tuple[list[Root], list[Root]]:
    """The memory that a node reads, and that it writes.

    A task names its buffers as operands, but for the globals and calls inside it.
    """
    reads: list[Root] = []
    writes: list[Root] = []
    if is_task := isinstance(op, TaskOp):
        reads += map(root_of, op.read_memrefs)
        writes += map(root_of, op.write_memrefs)
    known_root = cache(root_of)
    for inner in op.walk():
        for buffer, is_written in touched(inner):
            root = known_root(buffer)
            if not is_task or isinstance(root, str):
                (writes if is_written else reads).append(root)
        if isinstance(inner, func.CallOp):
            writes.append(None)
    return list(dict.fromkeys(reads)), list(dict.fromkeys(writes))


class TaskGraph:
    """The graph of one function, as it stands when this is made."""

    def __init__(self, function: func.FuncOp) -> None:
        self.position = {op: number for number, op in enumerate(function.body.block.ops)}
        self.incoming: dict[Operation, list[Edge]] = {}
        self.outgoing: dict[Operation, list[Edge]] = {op: [] for op in self.position}
        self._writer: dict[Root, Operation] = {}
        self._readers: dict[Root, list[Operation]] = defaultdict(list)
        self._nearest: dict[Operation, dict[TaskOp, list[Edge]]] = {}
        for op in self.position:
            self.incoming[op] = [*self._value_edges(op), *self._memory_edges(op)]
            for edge in self.incoming[op]:
                self.outgoing[edge.source].append(edge)

    def _value_edges(self, op: Operation) -> Iterator[Edge]:
        used: list[SSAValue] = list(op.inputs) if isinstance(op, TaskOp) else free_values([op])
        for value in dict.fromkeys(map(origin, used)):
            if isinstance(value.owner, Operation) and value.owner in self.position:
                yield Edge(value.owner, op, value, "value")

    def _overlapping(self, root: Root) -> list[Root]:
        """A root of None could be any memory."""
        return list({**self._writer, **self._readers}) if root is None else [root, None]

    def _memory_edges(self, op: Operation) -> list[Edge]:
        (reads, writes), edges = effects_of(op), []
        if holds_assertion(op):
            writes.append(None)
        for root in dict.fromkeys((*reads, *writes)):
            for other in self._overlapping(root):
                carrier = other if root is None else root
                if writer := self._writer.get(other):
                    edges.append(Edge(writer, op, carrier, "flow" if root in reads else "output"))
                if root in writes:
                    edges += [Edge(reader, op, carrier, "anti") for reader in self._readers[other]]
        for root in reads:
            self._readers[root].append(op)
        for root in writes:
            self._writer[root], self._readers[root] = op, []
        return edges

    def tasks_before(self, task: TaskOp) -> dict[TaskOp, list[Edge]]:
        """The tasks that it follows directly or through the host's ops, in program order.

        Each comes with the edges by which it does, as they leave that task.
        """
        if not self._nearest:
            for op, edges in self.incoming.items():
                self._nearest[op] = self._nearest_tasks(edges)
        return dict(sorted(self._nearest[task].items(), key=lambda item: self.position[item[0]]))

    def _nearest_tasks(self, edges: list[Edge]) -> dict[TaskOp, list[Edge]]:
        found: dict[TaskOp, dict[Edge, None]] = defaultdict(dict)
        for edge in edges:
            if isinstance(edge.source, TaskOp):
                found[edge.source][edge] = None
            else:
                for task, leaving in self._nearest[edge.source].items():
                    found[task].update(dict.fromkeys(leaving))
        return {task: list(leaving) for task, leaving in found.items()}
