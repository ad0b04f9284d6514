"""The one dependence analysis. What it cannot prove independent is dependent.

Two accesses depend on each other if one writes and they may touch the same element. A GCD test on
the subscripts settles many pairs at once, and `separable` those of a dense nest. The rest become
integer linear constraints: equal subscripts, loop bounds, the conditions around each access, and
the distances asked about. The solver then refutes those or bounds the distances. An unrolled body
has many accesses that differ only in their constants, so answers are cached by pattern and by the
gap between the constants.

Three kinds of fact serve where subscripts are not affine: `wrapping` for narrow integers,
`induction` for values that never repeat, and `declared` for loops that are declared independent.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import mul, sub

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineConstraintKind

from neura.analysis.constraints import ConstraintSystem
from neura.analysis.declared import Declarations
from neura.analysis.extents import gaps_between
from neura.analysis.induction import Induction, Term
from neura.analysis.linear import Atom, Linear, Linearizer, expression, values_in
from neura.analysis.loops import Level, inits_of, is_for, is_loop, level_of, loop_indexed_by
from neura.analysis.memory import Access, Root, has_distinct_elements, may_overlap
from neura.analysis.separable import Separable, separable
from neura.analysis.solver import UNBOUNDED, Range
from neura.analysis.values import constant_of, is_inside, is_pure, through_kernel, through_task
from neura.analysis.wrapping import Wrapping
from neura.dialects import affine
from neura.dialects.scalars import opcodes_of
from neura.dialects.writer import yielded
from neura.isa.ops import ENTRIES

SAME: Range = (0, 0)
LATER: Range = (1, math.inf)
EARLIER: Range = (-math.inf, -1)

_MAX_DEPTH = 24
_MAX_CONJUNCTION = 6


@dataclass(frozen=True, eq=False, slots=True)
class _Pattern:
    """An access without its subscripts' constants, which the copies in an unrolled body share.

    `distinct` says that different subscripts name different elements. `grids` has the stride of
    each subscript, for the GCD test.

    Subscripts that come from data would give each access a pattern of its own. Two whose `unknown`
    values differ are compared by their `vague` pattern, which has 0 for those that are not known.
    """

    buffer: SSAValue
    terms: tuple[Linear, ...]
    guards: tuple[Linear, ...]
    distinct: bool
    grids: tuple[int, ...]
    vague: "_Pattern | None" = None
    unknown: frozenset[SSAValue] = frozenset()
    is_known: tuple[bool, ...] = ()
    is_affine: bool = True
    """Whether the loops change nothing in its subscripts but their indices."""
    unguarded: "_Pattern | None" = None


_Comparison = tuple[_Pattern, _Pattern, tuple[int, ...] | None]
"""Two patterns, and the gaps between their constants if their subscripts can be compared."""


def _offset_in_grid(gap: int, grid: int) -> int:
    """The GCD test: a subscript that moves in multiples of `grid` leaves this much of a gap."""
    return gap % grid if grid else gap


class Dependences:
    """Dependences between accesses inside the loops `levels`, given outermost first.

    A distance in a level is the second access's iteration less the first's. It counts trips, or
    the index itself where the loop's start or step is not fixed within the nest.
    """

    def __init__(self, levels: Sequence[Level], sums: Linearizer) -> None:
        self.levels, self.sums = levels, sums
        self.positions = {level.index: k for k, level in enumerate(levels) if level.index}
        self._depths: dict[Atom, int] = {}
        self._conditions: dict[Operation | None, tuple[Linear, ...]] = {}
        self._patterns: dict[object, _Pattern] = {}
        self._constants: dict[Access, tuple[int, ...]] = {}
        self._counts_trips: dict[int, bool] = {}
        self._outside: dict[SSAValue, Linear | None] = {}
        self._distinct: dict[SSAValue, bool] = {}
        self.wrapping, self._declarations = Wrapping(self), Declarations(self)
        self._induction: Induction | None = None
        self._nearest: dict[tuple[_Comparison, bool], int | None] = {}
        self._extents: dict[tuple[_Pattern, _Pattern], list[Range]] = {}
        self._separable: dict[_Pattern, Separable | None] = {}
        self._answers: dict[object, tuple[Range, ...] | None] = {}

    @property
    def questions(self) -> int:
        """How many have been worked out."""
        return len(self._answers)

    def follow(
        self, carried: Mapping[SSAValue, Term], goes_on: Term | None, accesses: Sequence[Access]
    ) -> None:
        """Lets `distance` use what the flattened levels carry. See `Induction`."""
        self._induction = Induction(self, carried, goes_on, accesses)

    def groups(self, accesses: Sequence[Access]) -> list[list[Access]]:
        """The accesses, in order, in groups of which no two touch the same element."""
        roots: dict[Root, list[Access]] = defaultdict(list)
        for access in accesses:
            roots[access.root].append(access)
        if None in roots:
            return [list(accesses)]
        return [group for shared in roots.values() for group in self._by_grid(shared)]

    def _by_grid(self, accesses: list[Access]) -> Iterable[list[Access]]:
        """The GCD test for all at once, in the dimensions in which only their constants differ."""
        if len(accesses) == 1 or not any(access.writes for access in accesses):
            return [accesses]
        first, *others = dict.fromkeys(map(self._pattern, accesses))
        if not all(x.distinct and x.buffer is first.buffer for x in (first, *others)):
            return [accesses]
        grids = [
            grid if all(other.terms[n] == first.terms[n] for other in others) else 1
            for n, grid in enumerate(first.grids)
        ]
        found: dict[tuple[int, ...], list[Access]] = defaultdict(list)
        for access in accesses:
            found[tuple(map(_offset_in_grid, self._constants[access], grids))].append(access)
        return found.values()

    def timelines(self, accesses: Sequence[Access]) -> list[list[Access]] | None:
        """In one loop, the lists of accesses that touch the same elements, in the order they do so.

        None unless they all move through their buffer by the same fixed stride.
        """
        pattern, *others = dict.fromkeys(map(self._pattern, accesses))
        [level] = self.levels
        if others or pattern.guards or not pattern.distinct or not self.counts_trips(0):
            return None
        moving = {atom for sum_ in pattern.terms for atom in sum_.terms if self.depth(atom)}
        if level.index is None or moving != {level.index}:
            return None
        strides = [sum_.terms.get(level.index, 0) * level.step.constant for sum_ in pattern.terms]
        n = next(n for n, stride in enumerate(strides) if stride)
        lead = {access: self._constants[access][n] // strides[n] for access in accesses}
        lines: dict[tuple[int, ...], list[Access]] = defaultdict(list)
        for access in sorted(accesses, key=lambda access: -lead[access]):
            start = zip(self._constants[access], strides)
            lines[tuple(at - lead[access] * stride for at, stride in start)].append(access)
        return list(lines.values())

    def _compared(self, a: Access, b: Access) -> _Comparison:
        """All that the solver needs to know of two accesses that may overlap."""
        first, second = self._pattern(a), self._pattern(b)
        if first.buffer is not second.buffer or not (first.distinct and second.distinct):
            return first, second, None
        gaps = tuple(map(sub, self._constants[b], self._constants[a]))
        if first.vague and first.vague is second.vague and first.unknown.isdisjoint(second.unknown):
            return first.vague, first.vague, tuple(map(mul, gaps, first.is_known))
        return first, second, gaps

    def distances(self, a: Access, b: Access, within: Sequence[Range]) -> tuple[Range, ...] | None:
        """The distances in `within` at which `a` and `b` may touch one element; None if none."""
        if not may_overlap(a.root, b.root):
            return None
        first, second, gaps = self._compared(a, b)
        # The masks of unrolled copies all differ, and most pairs are apart whatever they are.
        found = self._solved(first.unguarded or first, second.unguarded or second, gaps, within)
        if found and (first.guards or second.guards):
            found = self._solved(first, second, gaps, found)
        is_declared = a.iterations and b.iterations
        return self._declarations.narrowed(a, b, found) if found and is_declared else found

    def _solved(
        self,
        first: _Pattern,
        second: _Pattern,
        gaps: tuple[int, ...] | None,
        within: Sequence[Range],
    ) -> tuple[Range, ...] | None:
        if gaps and first is second and any(map(_offset_in_grid, gaps, first.grids)):
            return None
        if gaps and first is not second and self._are_apart(first, second, gaps):
            return None
        if (key := (first, second, gaps, *within)) not in self._answers:
            box = (*within, *[UNBOUNDED] * (len(self.levels) - len(within)))
            self._answers[key] = self._answer(first, second, gaps or (), box)
        return self._answers[key]

    def _answer(
        self, first: _Pattern, second: _Pattern, gaps: tuple[int, ...], box: Sequence[Range]
    ) -> tuple[Range, ...] | None:
        if gaps and first is second and not first.guards:
            if first not in self._separable:
                self._separable[first] = separable(self, first.terms)
            if simple := self._separable[first]:
                return simple.distances(gaps, box)
        pairs = [(left, right + gap) for left, right, gap in zip(first.terms, second.terms, gaps)]
        return ConstraintSystem(self, box).solve(pairs, first.guards, second.guards)

    def _are_apart(self, first: _Pattern, second: _Pattern, gaps: tuple[int, ...]) -> bool:
        if (first, second) not in self._extents:
            pairs = zip(first.terms, second.terms)
            found = [gaps_between(a, b, self.levels, self.depth) for a, b in pairs]
            self._extents[first, second] = found
        ranges = self._extents[first, second]
        return any(not low <= gap <= high for gap, (low, high) in zip(gaps, ranges))

    def runs_within(self, access: Access, loop: Operation) -> bool:
        """Whether `loop`, which is around the access, is inside the levels."""
        innermost = self.levels[-1].scope
        return loop is not innermost and innermost.is_ancestor(loop)

    def _pattern(self, access: Access) -> _Pattern:
        if (found := self._patterns.get(access)) is None:
            subscripts = access.subscripts or ()
            terms = tuple([Linear(0, subscript.terms) for subscript in subscripts])
            self._constants[access] = tuple([subscript.constant for subscript in subscripts])
            found = self._shared_pattern(access, terms, self.conditions(access))
            self._patterns[access] = found
        return found

    def _shared_pattern(
        self, access: Access, terms: tuple[Linear, ...], guards: tuple[Linear, ...]
    ) -> _Pattern:
        buffer = access.buffer
        if (key := (buffer, terms, guards)) not in self._patterns:
            if terms and buffer not in self._distinct:
                # A view made inside the loops may move, so its subscripts say nothing.
                still = buffer is access.root or not self.depth(buffer)
                self._distinct[buffer] = still and has_distinct_elements(buffer)
            distinct, grids = bool(terms) and self._distinct[buffer], tuple(map(self._grid, terms))
            is_known = tuple(not self._is_unknown(sum_) for sum_ in terms)
            atoms = [value for sum_ in terms for value in sum_.values()]
            unknown = [value for sum_ in terms if self._is_unknown(sum_) for value in sum_.values()]
            is_affine = all(value in self.positions or not self.depth(value) for value in atoms)
            vague = None
            if unknown and not guards and all(atoms.count(value) == 1 for value in unknown):
                rest = tuple(map(mul, terms, is_known))
                vague = self._patterns.setdefault(
                    (buffer, rest, is_known), _Pattern(buffer, rest, (), distinct, grids)
                )
            plain = self._shared_pattern(access, terms, ()) if guards else None
            self._patterns[key] = _Pattern(
                buffer,
                terms,
                guards,
                distinct,
                grids,
                vague,
                frozenset(unknown),
                is_known,
                is_affine,
                plain,
            )
        return self._patterns[key]

    def _is_unknown(self, subscript: Linear) -> bool:
        """Whether it is one value that the loops change, and of which nothing else is known."""
        if list(subscript.terms.values()) != [1]:
            return False
        [atom] = subscript.terms
        if not isinstance(atom, SSAValue):
            return False
        return self.depth(atom) > 0 and not (self.is_index(atom) or self.wrapping.form_of(atom))

    def _grid(self, terms: Linear) -> int:
        """A number that divides the difference between any two values of a sum."""
        strides = []
        for atom, factor in terms.terms.items():
            k = self.positions.get(atom) if isinstance(atom, SSAValue) else None
            step = self.levels[k].step.constant if k is not None and self.counts_trips(k) else 1
            if self.depth(atom):
                strides.append(factor * step)
        return math.gcd(*strides)

    def level_indexed_by(self, atom: SSAValue) -> Level | None:
        loop = loop_indexed_by(atom)
        return level_of(loop, self.sums) if loop else None

    def is_index(self, value: SSAValue) -> bool:
        return value in self.positions or self.level_indexed_by(value) is not None

    def sum_outside(self, value: SSAValue) -> Linear | None:
        """For an index that is computed in front of the task, the sum that it equals."""
        if value not in self._outside:
            passed, found = through_task(value), None
            if (
                passed.type == IndexType()
                and isinstance(passed, OpResult)
                and not self.depth(value)
            ):
                found = self.sums.of(passed)
            is_sum = found and passed not in found.terms and self.sums.is_whole(found)
            self._outside[value] = found if is_sum else None
        return self._outside[value]

    def carried_inside(self, value: SSAValue) -> tuple[Level, Term, Term] | None:
        """If a for loop inside the levels carries it: that loop, its first value and its next."""
        if not isinstance(value, BlockArgument) or not value.index:
            return None
        loop, n = value.block.parent_op(), value.index - 1
        if loop is None or not is_for(loop) or self.depth(value) <= len(self.levels):
            return None
        first, following = inits_of(loop)[n], yielded(value.block)[n]
        return level_of(loop, self.sums), self.term(first), self.term(following)

    def distance(self, a: Access, b: Access, a_is_first: bool) -> int | None:
        """The fewest flattened iterations by which `b` may follow `a` on one element."""
        if not may_overlap(a.root, b.root):
            return None
        compared, induction = self._compared(a, b), self._induction
        is_affine = self._patterns[a].is_affine and self._patterns[b].is_affine
        if is_affine or compared[2] is None or not (induction and induction.knows_of(a, b)):
            induction = None
        if induction or (a.iterations and b.iterations):
            return self._distance(a, b, a_is_first, induction)
        if (key := (compared, a_is_first)) not in self._nearest:
            self._nearest[key] = self._distance(a, b, a_is_first)
        return self._nearest[key]

    def _distance(
        self, a: Access, b: Access, a_is_first: bool, induction: Induction | None = None
    ) -> int | None:
        if self.distances(a, b, ()) is None:
            return None
        count, found = len(self.levels), list[int]()
        may_meet = a_is_first and not (induction and induction.never_meet(a, b, count - 1))
        if may_meet and self.distances(a, b, [SAME] * count) is not None:
            return 0
        # An outer loop can carry a nearer dependence: the end of a row meets the next.
        for carrier in reversed(range(count)):
            if 1 in found or (induction and induction.never_meet(a, b, carrier)):
                continue
            if ranges := self.distances(a, b, [*[SAME] * carrier, LATER]):
                least = induction.least_distance(a, b, carrier) if induction else 1
                found.append(max(self._flatten(ranges, carrier), least))
        return min(found, default=None)

    def _flatten(self, ranges: Sequence[Range], carrier: int) -> int:
        """A lower bound on a distance vector as a count of the innermost loop's iterations."""
        distance = 0
        for k in range(carrier, len(self.levels)):
            level, least = self.levels[k], ranges[k][0]
            if not self.counts_trips(k):
                least = min(least, 1) if least >= 0 else -math.inf
            if k == carrier:
                distance = int(least)
            elif level.trips:
                distance = distance * level.trips + int(max(least, 1 - level.trips))
            elif least > 0:
                distance = distance * (int(least) + 1) + int(least)
        return max(distance, 1)

    def counts_trips(self, k: int) -> bool:
        if k not in self._counts_trips:
            level = self.levels[k]
            is_plain = len(level.lower) == 1 and (level.step.value or 0) > 0
            self._counts_trips[k] = is_plain and not any(map(self.depth, level.lower[0].terms))
        return self._counts_trips[k]

    def depth(self, atom: Atom, budget: int = _MAX_DEPTH) -> int:
        """How many of the levels must stand still for `atom` to keep its value.

        It is one more than there are if a loop further in changes the atom.
        """
        if (found := self._depths.get(atom)) is None:
            found = self._depths[atom] = self._find_depth(atom, budget)
        return found

    def _find_depth(self, atom: Atom, budget: int) -> int:
        if not isinstance(atom, SSAValue):
            return max((self.depth(value, budget) for value in values_in(atom)), default=0)
        if atom in self.positions:
            return self.positions[atom] + 1
        depth = sum(1 for level in self.levels if is_inside(atom, level.scope))
        if not depth:
            return 0
        if isinstance(atom, OpResult) and is_pure(atom.op) and budget:
            operands = (term for operand in atom.op.operands for term in self._atoms(operand))
            return max((self.depth(term, budget - 1) for term in operands), default=0)
        parent = atom.owner.parent_op()
        while parent is not None and parent is not self.levels[depth - 1].scope:
            if is_loop(parent):
                return len(self.levels) + 1
            parent = parent.parent_op()
        return depth

    def _atoms(self, value: SSAValue) -> Sequence[Atom]:
        return list(self.sums.of(value).terms) if value.type == IndexType() else [value]

    def term(self, value: SSAValue) -> Term:
        if value.type == IndexType():
            return self.sums.of(value)
        return constant_of(value) or through_kernel(value)

    def definition(self, value: SSAValue) -> tuple[str, Sequence[Term]]:
        """An opcode and its operands; "" if there is none. A conditional's result is a `sel`."""
        opcode, operands = "", list[SSAValue]()
        if isinstance(value, BlockArgument):
            loop = value.block.parent_op()
            if isinstance(loop, scf.WhileOp) and value.block is loop.after_region.block:
                opcode, operands = "mov", [yielded(loop.before_region.block)[value.index + 1]]
            elif (passed := through_task(value)) is not value:
                opcode, operands = "mov", [passed]
        elif isinstance(value, OpResult) and isinstance(op := value.op, scf.IfOp):
            opcode, operands = (
                "sel",
                [op.cond, *(yielded(x.block)[value.index] for x in op.regions)],
            )
        elif isinstance(value, OpResult) and (opcodes := opcodes_of(value.op)):
            opcode, operands = opcodes[value.index], list(value.op.operands)
        return opcode, [self.term(operand) for operand in operands]

    def branches(self, access: Access) -> Iterator[tuple[Term, bool]]:
        """The conditions that lead to the access, each with its value."""
        op = access.op
        while (parent := op.parent_op()) is not None:
            if isinstance(parent, scf.IfOp):
                yield self.term(parent.cond), op.parent_region() is parent.true_region
            elif isinstance(parent, scf.WhileOp) and op.parent_region() is parent.after_region:
                yield self.term(yielded(parent.before_region.block)[0]), True
            op = parent

    def conditions(self, access: Access) -> tuple[Linear, ...]:
        """Sums that the conditionals around the access keep at zero or above."""
        return self._around(access.op)

    def is_never_negative(self, total: Linear, at: Operation) -> bool:
        """Whether the loops and the conditionals around `at` keep the sum at zero or above."""
        negative = (*self._around(at), total * -1 - 1)
        return ConstraintSystem(self, [SAME] * len(self.levels)).solve((), negative, ()) is None

    def _around(self, op: Operation) -> tuple[Linear, ...]:
        parent, region = op.parent_op(), op.parent_region()
        if parent is None or region is None:
            return ()
        key = region.block.first_op
        if key not in self._conditions:
            taken = region is parent.regions[0]
            found: list[Linear] = []
            if isinstance(parent, scf.IfOp):
                found = self._comparisons(parent.cond, taken, _MAX_CONJUNCTION)
            elif isinstance(parent, affine.IfOp):
                found = self._constraints(parent, taken)
            self._conditions[key] = (*self._around(parent), *found)
        return self._conditions[key]

    def _comparisons(self, condition: SSAValue, holds: bool, budget: int) -> list[Linear]:
        op = condition.owner
        if not isinstance(op, Operation) or not budget or not (opcodes := opcodes_of(op)):
            return []
        if opcodes[0] == ("and" if holds else "or"):
            return [
                guard
                for operand in op.operands
                for guard in self._comparisons(operand, holds, budget - 1)
            ]
        if not ENTRIES[opcodes[0]].integer_predicate:
            return []
        if op.operands[0].type != IndexType():
            excess = self.wrapping.difference(*map(self.term, op.operands))
            return implied(opcodes[0], excess, holds) if excess else []
        left, right = map(self.sums.of, op.operands)
        whole = self.sums.is_whole(left) and self.sums.is_whole(right)
        return implied(opcodes[0], left - right, holds) if whole else []

    def _constraints(self, op: affine.IfOp, hold: bool) -> list[Linear]:
        found = []
        condition, operands = op.condition.data, list(map(self.sums.of, op.inputs))
        for constraint in condition.constraints:
            left, right = (
                expression(side, operands, condition.num_dims)
                for side in (constraint.lhs, constraint.rhs)
            )
            if constraint.kind != AffineConstraintKind.le:
                found.append(left - right)
            if constraint.kind != AffineConstraintKind.ge:
                found.append(right - left)
        if hold:
            return found
        # With several inequalities, it is not known which one fails.
        return [found[0] * -1 - 1] if len(found) == 1 else []


def implied(opcode: str, excess: Linear, holds: bool) -> list[Linear]:
    """What is not negative if a comparison of two sums, `excess` apart, `holds` or not."""
    match ENTRIES[opcode].integer_predicate, holds:
        case ("eq", True) | ("ne", False):
            return [excess, excess * -1]
        case ("sge", True) | ("slt", False):
            return [excess]
        case ("sgt", True) | ("sle", False):
            return [excess - 1]
        case ("sle", True) | ("sgt", False):
            return [excess * -1]
        case ("slt", True) | ("sge", False):
            return [excess * -1 - 1]
    return []


def conflicts(
    accesses: Sequence[Access], groups: Sequence[Sequence[Access]]
) -> Iterator[tuple[Access, Access]]:
    """The pairs, in order, that may overlap and of which one writes; a write with itself too.

    Accesses in two different `groups` do not overlap.
    """
    tables: dict[Access, dict[tuple[Root, bool], list[Access]]] = {}
    for group in groups:
        shared: dict[tuple[Root, bool], list[Access]] = defaultdict(list)
        tables |= dict.fromkeys(group, shared)
    for access in accesses:
        earlier = tables[access]
        earlier[access.root, access.writes].append(access)
        roots = (
            dict.fromkeys(root for root, _ in earlier)
            if access.root is None
            else (access.root, None)
        )
        for root in roots:
            for writes in (True, False) if access.writes else (True,):
                for other in earlier.get((root, writes), ()):
                    yield other, access
