"""A tree as scf, memref and arith ops."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from neura.analysis.independence import Iteration, mark_iterations
from neura.analysis.linear import Atom, Floor, Linear, Linearizer
from neura.dialects.dataflow import BY_OPCODE
from neura.dialects.marks import (
    AXIS,
    FLATTEN,
    IDLES,
    ITERATIONS,
    LOOP_BOUND,
    LOOP_NAME,
    NO_WRAP,
    PRIVATE_TO,
    forget,
)
from neura.dialects.writer import Writer, clone
from neura.isa.ops import ENTRIES, OPS
from neura.isa.types import Constant, index
from neura.schedule.editing import bind_sum
from neura.schedule.from_ir import may_wrap
from neura.schedule.tree import (
    Allocate,
    Body,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Statement,
    Store,
    defined_in,
    index_of,
    operands_of,
    use,
    variables_in,
    walk,
    while_parts,
)


@dataclass
class _Scope:
    """A block that is being written, with the constants and index arithmetic already in it."""

    writer: Writer
    known: dict[object, SSAValue] = field(default_factory=dict)


class TreeWriter:
    """A translator from statements to ops.

    `values` has what each variable became. One that it lacks is a value of the IR already.
    """

    def __init__(self, writer: Writer) -> None:
        self.values: dict[SSAValue, SSAValue] = {}
        self._scopes = [_Scope(writer)]
        self._depths: dict[SSAValue, int] = {}
        self._exact: list[tuple[Operation, str]] = []
        self._iterations: dict[Operation, list[Iteration]] = {}

    def mark_exact_arithmetic(self) -> None:
        """Marks the ops that the tree knows not to wrap round, where the IR does not show it.

        It also marks the accesses of independent loops. The ops must be in their task by now.
        """
        linearizer = Linearizer()
        for op, opcode in self._exact:
            if may_wrap(op, opcode, linearizer):
                op.attributes[NO_WRAP] = UnitAttr()
        for op, iterations in self._iterations.items():
            mark_iterations(op, iterations)

    def _note_iterations(self, access: Load | Store, op: Operation | Block) -> None:
        def written(at: Linear) -> Linear:
            return bind_sum(at, {old: index_of(self.operand(old)) for old in at.values()})

        if access.iterations and isinstance(op, Operation):
            kept = (at for at in access.iterations if at.holds_for(access.buffer, self.values))
            self._iterations[op] = [at.mapped(written) for at in kept]

    def _note_exact(self, result: SSAValue, opcode: str) -> None:
        if isinstance(result.owner, Operation):
            self._exact.append((result.owner, opcode))

    def operand(self, operand: Operand) -> SSAValue:
        if isinstance(operand, Linear):
            return self._sum(operand)
        if isinstance(operand, Constant):
            scope = self._scopes[0]
            if operand not in scope.known:
                scope.known[operand] = scope.writer.constant(operand)
            return scope.known[operand]
        return self.values.get(operand, operand)

    def _operands(self, operands: Iterable[Operand]) -> list[SSAValue]:
        return list(map(self.operand, operands))

    def _shared(self, opcode: str, left: SSAValue, right: SSAValue) -> SSAValue:
        """Index arithmetic, written once, and in the outermost block that has its operands."""
        depth = max(self._depths.get(left, 0), self._depths.get(right, 0))
        scope, key = self._scopes[depth], (opcode, left, right)
        if key not in scope.known:
            scope.known[key] = scope.writer.op(opcode, left, right)
            self._depths[scope.known[key]] = depth
            op = scope.known[key].owner
            assert isinstance(op, Operation)
            if opcode in ("min", "max"):
                op.attributes[LOOP_BOUND] = UnitAttr()
            else:
                self._note_exact(scope.known[key], opcode)
        return scope.known[key]

    def _atom(self, atom: Atom) -> SSAValue:
        if isinstance(atom, Floor):
            return self._shared(
                "floordiv", self._sum(atom.dividend), self.operand(index(atom.divisor))
            )
        assert isinstance(atom, SSAValue)
        return self.operand(atom)

    def _sum(self, linear: Linear) -> SSAValue:
        terms = [(self._atom(atom), factor) for atom, factor in linear.terms.items()]
        terms.sort(key=lambda term: (self._depths.get(term[0], 0), term[1] < 0))
        total, rest = None, linear.constant
        if not terms or terms[0][1] == -1:
            total, rest = self.operand(index(rest)), 0
        for value, factor in terms:
            if abs(factor) != 1:
                value = self._shared("mul", value, self.operand(index(factor)))
            total = (
                value
                if total is None
                else self._shared("sub" if factor == -1 else "add", total, value)
            )
        assert total is not None
        return self._shared("add", total, self.operand(index(rest))) if rest else total

    def _extreme(self, opcode: str, sums: Sequence[Linear]) -> SSAValue:
        total, *others = self._operands(sums)
        for value in others:
            total = self._shared(opcode, total, value)
        return total

    def _define(self, variables: Iterable[SSAValue], values: Iterable[SSAValue]) -> None:
        for old, new in zip(variables, values):
            self.values[old] = new
            self._depths.setdefault(new, len(self._scopes) - 1)

    def _nested(
        self,
        writer: Writer,
        body: Body,
        results: Iterable[Operand],
        arguments: Sequence[tuple[SSAValue, SSAValue]] = (),
    ) -> list[SSAValue]:
        self._scopes.append(_Scope(writer))
        self._define((old for old, _ in arguments), (new for _, new in arguments))
        origin = writer.origin
        self.write(body)
        values, writer.origin = self._operands(results), origin
        self._scopes.pop()
        return values

    def write(self, body: Body) -> None:
        for statement in body:
            self._statement(statement, self._scopes[-1].writer)

    def _statement(self, statement: Statement, writer: Writer) -> None:
        writer.origin = statement.origin
        if isinstance(statement, Compute):
            self._define([statement.result], [self._compute(statement, writer)])
            if ENTRIES[statement.opcode].integer_predicate and not statement.wraps:
                self._note_exact(self.values[statement.result], statement.opcode)
        elif isinstance(statement, Load):
            buffer, *indices = self._operands((statement.buffer, *statement.subscripts))
            self._define([statement.result], [writer.load(buffer, indices)])
            self._note_iterations(statement, self.values[statement.result].owner)
        elif isinstance(statement, Store):
            value, buffer, *indices = self._operands(
                (statement.value, statement.buffer, *statement.subscripts)
            )
            self._note_iterations(statement, writer.store(value, buffer, indices))
        elif isinstance(statement, Loop) and statement.is_while:
            self._while(statement, writer)
        elif isinstance(statement, Loop):
            self._loop(statement, writer)
        elif isinstance(statement, If):
            results = writer.branch(
                self.operand(statement.condition),
                lambda arm: self._nested(arm, statement.arms[0], statement.yields[0]),
                lambda arm: self._nested(arm, statement.arms[1], statement.yields[1]),
            )
            self._define(statement.results, results)
        elif isinstance(statement, Allocate):
            op = memref.AllocOp(self._operands(statement.sizes), [], statement.result.type)
            op.attributes[PRIVATE_TO] = StringAttr(statement.within)
            self._define([statement.result], writer.add(op).results)
        else:
            values = dict(zip(statement.free, self._operands(statement.operands)))
            other = writer.place(clone(statement.origin, values))
            forget(other, ITERATIONS, AXIS)  # They refer to the loops as they were.
            self._define(statement.origin.results, other.results)

    def _compute(self, op: Compute, writer: Writer) -> SSAValue:
        operands, type = self._operands(op.operands), op.result.type
        if op.opcode == "size":
            return writer.add(memref.DimOp.create(operands=operands, result_types=[type])).results[
                0
            ]
        if op.opcode == "mov":
            same = operands[0].type == type
            return (
                operands[0] if same else writer.add(arith.IndexCastOp(operands[0], type)).results[0]
            )
        if op.opcode == "sel":
            return writer.select(*operands)
        if (
            OPS[op.opcode].shape in ("uu>u", "ss>s", "su>s", "ff>f")
            or OPS[op.opcode].integer_predicate
        ):
            return writer.op(op.opcode, *operands)
        return writer.add(BY_OPCODE[op.opcode].of(operands, type)).results[0]

    def _while(self, loop: Loop, writer: Writer) -> None:
        """The first region passes on the loop's results, then what the second needs of it."""
        assert loop.goes_on is not None
        first, second, last, following = while_parts(loop)
        held = [carry.variable for carry in loop.carries]
        made = {*held, *defined_in(first)}
        used = (*(x for inner in walk(second) for x in operands_of(inner)), *following)
        needed = [value for value in dict.fromkeys(variables_in(used)) if value in made]
        passed = [*last, *(use(value) for value in needed if use(value) not in last)]
        inits = self._operands(carry.initial for carry in loop.carries)
        before = writer.inside(value.type for value in held)
        arguments = list(zip(held, before.block.args))
        goes_on, *given = self._nested(before, first, [loop.goes_on, *passed], arguments)
        before.add(scf.ConditionOp(goes_on, *given))
        after = writer.inside(types := [value.type for value in given])
        arguments = [(value, after.block.args[passed.index(use(value))]) for value in needed]
        after.add(scf.YieldOp(*self._nested(after, second, following, arguments)))
        op = writer.add(scf.WhileOp(inits, types, [before.block], [after.block]))
        self._define((carry.result for carry in loop.carries), op.results)
        op.attributes[LOOP_NAME] = StringAttr(loop.name)
        if loop.idles:
            op.attributes[IDLES] = UnitAttr()

    def _loop(self, loop: Loop, writer: Writer) -> None:
        def body(inner: Writer, count: SSAValue, held: Sequence[SSAValue]) -> list[SSAValue]:
            count.name_hint = loop.name.rpartition(".")[2] or None
            variables = [loop.index, *(carry.variable for carry in loop.carries)]
            following = (carry.next for carry in loop.carries)
            return self._nested(inner, loop.body, following, list(zip(variables, [count, *held])))

        bounds = (
            self._extreme("max", loop.lower),
            self._extreme("min", loop.upper),
            self._sum(loop.step),
        )
        op = writer.loop(bounds, self._operands(carry.initial for carry in loop.carries), body)
        self._define((carry.result for carry in loop.carries), op.results)
        op.attributes[LOOP_NAME] = StringAttr(loop.name)
        if loop.flat:
            op.attributes[FLATTEN] = UnitAttr()
