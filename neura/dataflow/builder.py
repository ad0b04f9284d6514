"""Makes nodes: folded where that is exact, shared where equal, and of ops that the array has."""

from xdsl.ir import Operation

from neura.analysis.values import constant_of
from neura.arch.model import Architecture
from neura.arch.units import FLOAT_UNITS
from neura.dataflow.expansions import EXPANSIONS
from neura.dataflow.graph import GraphValue, Node, Outside, Unsupported, is_immediate, scalar
from neura.dialects.scalars import opcodes_of, type_of
from neura.isa.folding import fold
from neura.isa.half_floats import follow, steps_of
from neura.isa.intervals import Interval
from neura.isa.ops import ENTRIES, OPS
from neura.isa.support import has_op, index_type, too_wide
from neura.isa.types import TRUE, WIDTH, Constant, byte_size, element_of
from neura.numerics.formulas import OPCODES

_OPPOSITE = {"eq": "ne", "slt": "sge", "sgt": "sle", "ult": "uge", "ugt": "ule"}
_OPPOSITE |= {b: a for a, b in _OPPOSITE.items()}

KEEP_ZERO = ("mul", "and", "sext", "zext", "trunc")
"""The ops that give zero if any operand is."""


class GraphBuilder:
    """Makes the nodes of a kernel's graph, from ops that the array has.

    `origin` is the op being lowered, and `guard` the predicate that it runs under.
    """

    def __init__(self, arch: Architecture, origin: Operation) -> None:
        self.arch, self.origin = arch, origin
        self.index_type = index_type(arch)
        self.guard: GraphValue = TRUE
        self.nodes: list[Node] = []
        self.intervals: dict[GraphValue, Interval] | None = None
        """With short words: where each index of the access that is being made is known to lie."""
        self._shared: dict[tuple[object, ...], Node] = {}
        self._expanding: set[tuple[str, str]] = set()

    def has(self, opcode: str) -> bool:
        return has_op(self.arch, opcode)

    def missing(self, opcode: str) -> Unsupported:
        if machine := self.arch.restrictions.machine:
            return Unsupported(self.origin, f"{machine} has no instruction for '{opcode}'")
        unit = ENTRIES[opcode].unit
        if unit is None:
            return Unsupported(self.origin, "the array lacks the units to compute it")
        if unit in FLOAT_UNITS and too_wide(self.arch, ["f32"]):
            return self._too_wide("f32")
        if unit in self.arch.units:
            return Unsupported(
                self.origin, f"the '{unit}' unit has no remainder", "set float_remainder to true"
            )
        fix = f"list '{unit}' in fu_types"
        if opcode in OPCODES and not OPS[opcode].exact:
            fix += ", or try --fast-math"
        return Unsupported(self.origin, f"no tile has the '{unit}' unit", fix)

    def node(
        self, opcode: str, type: str | None, operands: list[GraphValue], guard: bool = False
    ) -> Node:
        """A new node, under the current guard if `guard`."""
        self._require(opcode, [type, *(element_of(x.type or "") for x in operands)])
        guarded = guard and self.guard != TRUE
        guards = [self.guard] if guarded else []
        node = Node(opcode, type, operands + guards, self.origin, guarded)
        self.nodes.append(node)
        return node

    def _require(self, opcode: str, types: list[str | None]) -> None:
        if wide := too_wide(self.arch, types):
            raise self._too_wide(wide)
        if not self.has(opcode):
            raise self.missing(opcode)

    def _too_wide(self, type: str) -> Unsupported:
        bits, needed = self.arch.limits.data_width, 8 * byte_size(type)
        fix = f"use {bits}-bit types, or give the array a data_width of {needed}"
        return Unsupported(self.origin, f"{type} is wider than the array's {bits} bits", fix)

    def unproved(self) -> Unsupported:
        bits = WIDTH[self.index_type]
        return Unsupported(
            self.origin,
            f"its values are not proved to fit the array's {bits} bits",
            f"compute in i{bits}, or give the array a data_width of {2 * bits}",
        )

    def low_word(self, immediate: GraphValue) -> GraphValue:
        """Of a wide integer. One that the host has only just extended is passed as it was."""
        source = _extended(immediate)
        if source is not None and scalar(source) == self.index_type:
            return source
        return self("trunc", immediate, type=self.index_type)

    def invariant(self, opcode: str, type: str, operands: list[GraphValue]) -> Node:
        key = (opcode, type, *operands)
        if key not in self._shared:
            self._shared[key] = Node(opcode, type, operands, self.origin, invariant=True)
            self.nodes.append(self._shared[key])
        return self._shared[key]

    def __call__(
        self, opcode: str, *given: GraphValue | int, type: str | None = None
    ) -> GraphValue:
        """An op of the table. An int stands for a constant of the other operands' type."""
        op = OPS[opcode]
        rest = given[1:] if opcode == "sel" else given
        common = next((scalar(x) for x in rest if not isinstance(x, int)), type or "index")
        operands = [Constant.of(common, x) if isinstance(x, int) else x for x in given]
        type = type or ("i1" if op.shape.endswith("b") else common)
        if (folded := fold(op, operands, type)) is not None:
            return folded
        if opcode == "sel" and is_zero(operands[2]) and is_zero_unless(operands[1], operands[0]):
            return operands[1]
        divisor = operands[-1]
        faults = op.divides and not (isinstance(divisor, Constant) and divisor.word)
        if all(map(is_immediate, operands)) and not faults:
            return self.invariant(opcode, type, operands)
        if steps := steps_of(opcode, list(map(scalar, operands)), type):
            return follow(
                steps, operands, lambda x: x, lambda x, y: self(x.opcode, *y, type=x.type)
            )
        if op.commutes and is_immediate(operands[0]):
            operands.reverse()
        if not self.has(opcode):
            return self._expand(opcode, operands, type)
        key = (opcode, type, *operands, self.guard if faults else None)
        if key not in self._shared:
            self._shared[key] = self.node(opcode, type, operands, faults)
        return self._shared[key]

    def _expand(self, opcode: str, operands: list[GraphValue], type: str) -> GraphValue:
        failure, key = self.missing(opcode), (opcode, type)
        if key not in self._expanding:
            self._expanding.add(key)
            try:
                for expansion in EXPANSIONS.get(opcode, ()):
                    try:
                        if (value := expansion(self, type, *operands)) is not None:
                            return value
                    except Unsupported as inner:
                        failure = failure if OPS[opcode].unit else inner
            finally:
                self._expanding.remove(key)
        raise failure

    def negate(self, predicate: GraphValue) -> GraphValue:
        if isinstance(predicate, Node) and (relation := predicate.entry.integer_predicate):
            return self(f"icmp_{_OPPOSITE[relation]}", *predicate.operands)
        return self("xor", predicate, 1)


class DraftBuilder(GraphBuilder):
    """A builder that makes any op, whatever the array has. Its nodes are then narrowed."""

    def __init__(self, arch: Architecture, origin: Operation) -> None:
        super().__init__(arch, origin)
        self.index_type = "index"

    def has(self, opcode: str) -> bool:
        return True

    def _require(self, opcode: str, types: list[str | None]) -> None:
        pass


def is_zero(value: GraphValue) -> bool:
    return isinstance(value, Constant) and not value.word


def is_zero_unless(value: GraphValue, guard: GraphValue, budget: int = 3) -> bool:
    """A guarded op gives zero by itself, and so does a product with it, so they need no select."""
    if not isinstance(value, Node) or not budget:
        return False
    if value.guarded:
        return value.operands[-1] is guard
    keeps_zero = value.opcode in KEEP_ZERO
    return keeps_zero and any(is_zero_unless(x, guard, budget - 1) for x in value.operands)


def _extended(immediate: GraphValue) -> GraphValue | None:
    """What the host extends to make the immediate, if that is how it makes it."""
    if isinstance(immediate, Node):
        return immediate.operands[0] if immediate.opcode in ("sext", "zext") else None
    op = immediate.value.owner if isinstance(immediate, Outside) else None
    if isinstance(op, Operation) and opcodes_of(op) in (("sext",), ("zext",)):
        return constant_of(op.operands[0]) or Outside(op.operands[0], type_of(op.operands[0]))
    return None
