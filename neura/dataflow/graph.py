"""One iteration of a kernel, as ops of the array and the values between them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from neura.arch.fused import FusedOp
from neura.arch.model import Architecture
from neura.dialects.location import location_of
from neura.dialects.taskflow import task_name_of
from neura.errors import HostRemark
from neura.isa.ops import ENTRIES, OPS, Entry, unit_of
from neura.isa.types import TRUE, BufferType, Constant, Type
from neura.mapper import graph as mapper


@dataclass(eq=False, slots=True)
class Node:
    """An op. One that is `invariant` runs once, on the host, and is an immediate to the rest.

    The other fields are those of an instruction. `after` names the accesses that this one must
    follow, each with its distance in iterations. `fused` is the meaning of a fused op.
    """

    opcode: str
    type: str | None
    operands: list["GraphValue"]
    origin: Operation
    guarded: bool = False
    invariant: bool = False
    subscripts: tuple[tuple[int, ...], ...] = ()
    flat: bool = False
    level: int = 0
    after: list[tuple["Node", int]] = field(default_factory=list)
    fused: FusedOp | None = None

    @property
    def entry(self) -> Entry:
        return ENTRIES[self.opcode]

    @property
    def stores(self) -> bool:
        return self.entry.stores

    @property
    def accesses(self) -> bool:
        return self.entry.accesses

    @property
    def computes(self) -> bool:
        """Whether it is an op of the table."""
        return self.opcode in OPS

    @property
    def inputs(self) -> list["GraphValue"]:
        """The operands but the guard."""
        return self.operands[:-1] if self.guarded else self.operands

    @property
    def indices(self) -> list["GraphValue"]:
        """The inputs of an access that come after its buffer."""
        return self.inputs[2 if self.stores else 1 :]

    def latency(self, arch: Architecture) -> int:
        return arch.latency(unit_of(self.opcode))

    def touches(self, test: Callable[["GraphValue"], bool]) -> bool:
        """Whether the result or an operand passes the test."""
        return any(map(test, (self, *self.operands)))


@dataclass(eq=False, slots=True)
class Carried:
    """A loop-carried value: `initial` at first, and then `next` of the iteration before."""

    type: str
    initial: "GraphValue"
    next: "GraphValue"


@dataclass(frozen=True, slots=True)
class Outside:
    """A value from outside the kernel, passed at launch."""

    value: SSAValue
    type: Type


GraphValue = Node | Carried | Outside | Constant


def is_immediate(value: GraphValue) -> bool:
    return value.invariant if isinstance(value, Node) else not isinstance(value, Carried)


def is_passed(value: GraphValue) -> bool:
    """Whether it is an immediate that a launch must pass."""
    return is_immediate(value) and not isinstance(value, Constant)


def scalar(value: GraphValue) -> str:
    """The value's type as an instruction names it."""
    return "buffer" if isinstance(value.type, BufferType) else str(value.type)


def resolve(value: GraphValue) -> tuple[GraphValue, list[GraphValue]]:
    """What a value is in the end, and what it reads in the iterations before that exists."""
    initial = []
    while isinstance(value, Carried):
        initial.append(value.initial)
        value = value.next
    return value, initial


def reachable(roots: Iterable[GraphValue]) -> dict[GraphValue, None]:
    seen: dict[GraphValue, None] = {}
    stack = list(roots)
    while stack:
        if (value := stack.pop()) not in seen:
            seen[value] = None
            if isinstance(value, Node):
                stack += value.operands
            elif isinstance(value, Carried):
                stack += (value.initial, value.next)
    return seen


@dataclass
class KernelGraph:
    """A kernel's dataflow graph, with what the host computes before and after the launch.

    `nodes` and `invariants` come after the nodes that they use in the same iteration.

    Each of `results` is the last value of the `next` of a carried value, or else its `initial`.
    The loop's own results are `outputs`, which the host's ops in `epilogue` make from those.

    The graph is right only if the host finds `condition` true. That checks launch values, and
    `checked_size` is the least size at which one fails.
    """

    counters: list[tuple[GraphValue, GraphValue, GraphValue]]
    nodes: list[Node]
    results: list[Carried]
    invariants: list[Node] = field(default_factory=list)
    outputs: list[GraphValue] = field(default_factory=list)
    epilogue: list[Node] = field(default_factory=list)
    condition: GraphValue = TRUE
    checked_size: int | None = None

    def data_edges(self) -> Iterator[tuple[Node, Node, int]]:
        """Source, target and distance. Equal operands of one op share an edge."""
        for node in self.nodes:
            found = (resolve(value) for value in node.operands if not is_immediate(value))
            for source, distance in dict.fromkeys(
                (source, len(initial)) for source, initial in found
            ):
                assert isinstance(source, Node)
                yield source, node, distance

    def arguments(self) -> tuple[list[GraphValue], list[Carried]]:
        """What a launch passes, in order: immediates, then the first value of each carried one."""
        used = [bound for bounds in self.counters for bound in bounds]
        used += [operand for node in self.nodes for operand in node.operands]
        passed = list(filter(is_passed, dict.fromkeys(used)))
        others = (x for x in reachable(reversed(used)) if isinstance(x, Carried))
        return passed, [*self.results, *(x for x in others if x not in self.results)]

    @property
    def host_ops(self) -> int:
        """The ops that the host runs for each launch."""
        branches = 0 if self.condition == TRUE else 1
        return len(self.invariants) + len(self.epilogue) + branches

    def ready_times(self, arch: Architecture) -> dict[Node, int]:
        """The earliest cycle of an iteration in which each node can start."""
        starts: dict[Node, int] = {}
        for node in self.nodes:
            sources = (x for x in node.operands if isinstance(x, Node) and x in starts)
            starts[node] = max((starts[x] + x.latency(arch) for x in sources), default=0)
        return starts

    def depth(self, arch: Architecture) -> int:
        """The cycles of the longest path through an iteration."""
        ends = (start + node.latency(arch) for node, start in self.ready_times(arch).items())
        return max(ends, default=0)

    def label(self, position: int) -> str:
        node = self.nodes[position]
        where = location_of(node.origin)
        return node.entry.short_name + (f" (line {where.line})" if where else "")

    def for_mapper(self) -> mapper.Graph:
        number = {node: position for position, node in enumerate(self.nodes)}
        edges = [
            mapper.Edge(number[a], number[b], distance) for a, b, distance in self.data_edges()
        ]
        edges += [
            # A load in a store's cycle sees the old value, so a store may share a load's cycle.
            mapper.Edge(number[earlier], number[node], distance, "order", int(earlier.stores))
            for node in self.nodes
            for earlier, distance in node.after
        ]
        nodes = tuple(mapper.Node(node.opcode, unit_of(node.opcode)) for node in self.nodes)
        return mapper.Graph(nodes, tuple(edges))


class Unsupported(Exception):
    """The error for an `op` that the array cannot run."""

    def __init__(self, op: Operation, reason: str, fix: str | None = None) -> None:
        super().__init__(reason)
        self.op, self.reason, self.fix = op, reason, fix

    def remark(self) -> HostRemark:
        whole = bool(self.op.regions) and self.op.name != "scf.if"
        what = "this loop" if whole else f"'{self.op.name}'"
        cause = f"{what} runs on the host: {self.reason}"
        return HostRemark("remark", cause, location_of(self.op), self.fix, task_name_of(self.op))
