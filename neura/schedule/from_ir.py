"""A task's ops as a tree."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineExpr,
    AffineMap,
)

from neura.analysis.independence import IterationReader
from neura.analysis.linear import Linear, Linearizer
from neura.analysis.loops import body_of, inits_of, is_for
from neura.analysis.memory import origin
from neura.analysis.values import constant_of, free_values
from neura.dialects import affine
from neura.dialects.expressions import AFFINE_RELATIONS, evaluate
from neura.dialects.marks import FLATTEN, IDLES, LOOP_BOUND, LOOP_NAME, NO_WRAP, PRIVATE_TO
from neura.dialects.scalars import constant_made_by, is_memref, opcodes_of, scalar_type
from neura.dialects.taskflow import TaskOp, YieldOp
from neura.dialects.writer import body_ops, yielded
from neura.isa.ops import ENTRIES
from neura.isa.types import TRUE, Constant
from neura.schedule.editing import compute, prune
from neura.schedule.tree import (
    INDEX,
    Allocate,
    Bindings,
    Body,
    Carry,
    If,
    Load,
    Loop,
    Operand,
    Other,
    Statement,
    Store,
    extremes,
    use,
    variable,
    while_loop,
)


def without_number(name: str) -> str:
    """Drops a numbered suffix, since printing and parsing IR change those."""
    return re.sub(r"(?<=.)(_\d+)+$", "", name)


class Names:
    """A source of unique identifiers: a name as it is, then with `_2`, `_3`..."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: Counter[str] = Counter()

    def take(self, wish: str) -> str:
        wish = without_number(wish)
        base = re.sub(r"\W|^(?=\d)", "_", wish, flags=re.ASCII)
        if keyword.iskeyword(wish):
            base += "_"
        name = base
        while name in self._taken:
            self._counts[base] += 1
            name = f"{base}_{self._counts[base] + 1}"
        self._taken.add(name)
        return name


def read_task(
    task: TaskOp, stage: str, stands_for: TaskOp | None = None, opens_while: bool = False
) -> Body:
    """The tree uses the values around the task, and hands over those of its results that are used.

    A trial copy of a task hands over the results of the one that it `stands_for`. Unless it
    `opens_while`, a while loop is one statement with nothing known inside.
    """
    reader, block = _Reader(stage, opens_while), task.body.block
    for argument, passed in zip(block.args, task.inputs):
        reader.values[argument] = use(constant_of(passed) or origin(passed))
    body = reader.body(body_ops(block))
    end = block.last_op
    assert isinstance(end, YieldOp)
    outputs = zip((stands_for or task).value_outputs, reader.get(end.values))
    if handed := {result: operand for result, operand in outputs if result.uses}:
        body += (Other(scf.YieldOp(), tuple(handed), tuple(handed.values())),)
    return prune(body, set()) if reader.took_bounds_apart else body


def may_wrap(op: Operation, opcode: str, linearizer: Linearizer) -> bool:
    """Whether index arithmetic might overflow, so that the tree cannot take it for a sum."""
    if op.operands[0].type != INDEX or opcode in ("add", "sub") or NO_WRAP in op.attributes:
        return False
    if ENTRIES[opcode].integer_predicate:
        return not all(linearizer.is_whole(linearizer.of(operand)) for operand in op.operands)
    return op.results[0] in linearizer.of(op.results[0]).terms


class _Reader:
    """A translator from a task's ops to statements. `values` has what each SSA value became."""

    def __init__(self, stage: str, opens_while: bool) -> None:
        self.stage, self.names, self.depth = stage, Names(), 0
        self.opens_while, self.in_while = opens_while, False
        self.values: Bindings = {}
        self.linearizer = Linearizer()
        self.iterations = IterationReader(lambda index: self.sums(self.get([index]))[0])
        self.out: list[Statement] = []
        self.took_bounds_apart = False

    def get(self, values: Iterable[SSAValue]) -> tuple[Operand, ...]:
        return tuple(self.values.get(value) or use(constant_of(value) or value) for value in values)

    def sums(self, operands: Iterable[Operand]) -> tuple[Linear, ...]:
        return tuple(operand for operand in operands if isinstance(operand, Linear))

    def body(self, ops: Iterable[Operation]) -> Body:
        outer, self.out = self.out, []
        for op in ops:
            self._op(op)
        body, self.out = tuple(self.out), outer
        return body

    def _op(self, op: Operation) -> None:
        out = self.out
        chooses_buffer = bool(op.regions) and any(map(is_memref, (*op.operands, *op.results)))
        if constant_made_by(op):
            return
        if opcodes := opcodes_of(op):
            for opcode, result in zip(opcodes, op.results):
                type = scalar_type(result.type)
                self.values[result] = compute(
                    out,
                    op,
                    opcode,
                    *self.get(op.operands),
                    type=type,
                    wraps=may_wrap(op, opcode, self.linearizer),
                )
        elif isinstance(op, memref.DimOp) and constant_of(op.index):
            self.values[op.result] = compute(out, op, "size", *self.get(op.operands))
        elif isinstance(op, memref.LoadOp | affine.LoadOp):
            at = self.iterations.of(op, buffer := self._buffer(op.memref))
            out.append(Load(op.results[0], buffer, self._subscripts(op), op, at))
        elif isinstance(op, memref.StoreOp | affine.StoreOp):
            at = self.iterations.of(op, buffer := self._buffer(op.memref))
            out.append(Store(self.get([op.value])[0], buffer, self._subscripts(op), op, at))
        elif isinstance(op, affine.ApplyOp | affine.MinOp | affine.MaxOp):
            self.values[op.result] = self._reduce(
                op, op.REDUCTION, self._apply(op, op.map.data, op.inputs)
            )
        elif isinstance(within := op.attributes.get(PRIVATE_TO), StringAttr):
            out.append(Allocate(op.results[0], self.sums(self.get(op.operands)), op, within.data))
        elif is_for(op) and not chooses_buffer:
            self._loop(op)
        elif isinstance(op, scf.WhileOp) and self.opens_while and not chooses_buffer:
            self._while(op)
        elif isinstance(op, scf.IfOp | affine.IfOp) and not chooses_buffer:
            self._if(op)
        else:
            free = tuple(free_values([op]))
            out.append(Other(op, free, self.get(free)))

    def _buffer(self, buffer: SSAValue) -> SSAValue:
        [found] = self.get([buffer])
        assert isinstance(found, SSAValue)
        return found

    def _bounds(self, value: SSAValue) -> tuple[Linear, ...]:
        """The sums of which a loop's bound is the least or the greatest."""
        if isinstance(value.owner, Operation) and LOOP_BOUND in value.owner.attributes:
            self.took_bounds_apart = True
            return tuple(bound for side in value.owner.operands for bound in self._bounds(side))
        return self.sums(self.get([value]))

    def _subscripts(
        self, op: memref.LoadOp | memref.StoreOp | affine.LoadOp | affine.StoreOp
    ) -> tuple[Linear, ...]:
        if isinstance(op, affine.LoadOp | affine.StoreOp):
            return self._apply(op, op.map.data, op.indices)
        return self.sums(self.get(op.indices))

    def _apply(
        self, op: Operation, map_: AffineMap, inputs: Iterable[SSAValue]
    ) -> tuple[Linear, ...]:
        operands = self.get(inputs)
        return self.sums(
            [self._expression(op, result, operands, map_.num_dims) for result in map_.results]
        )

    def _expression(
        self, op: Operation, expr: AffineExpr, operands: Sequence[Operand], dims: int
    ) -> Operand:
        return evaluate(expr, operands, dims, Linear, partial(compute, self.out, op))

    def _reduce(self, op: Operation, opcode: str, values: Sequence[Operand]) -> Operand:
        result = values[0]
        for value in values[1:]:
            result = compute(self.out, op, opcode, result, value)
        return result

    def _loop(self, op: Operation) -> None:
        block = body_of(op)
        if isinstance(op, affine.ForOp):
            lower = self._apply(op, op.lower_map.data, op.lower_operands)
            upper = self._apply(op, op.upper_map.data, op.upper_operands)
            step = Linear(op.step.value.data)
        else:
            lower, upper = map(self._bounds, op.operands[:2])
            [step] = self.sums(self.get([op.operands[2]]))
        index, *held = block.args
        wish = index.name_hint or f"i{self.depth}"
        name = self._name(op, f"{without_number(wish)}_in_while" if self.in_while else wish)
        self.depth += 1
        body = self.body(body_ops(block))
        self.depth -= 1
        carries = tuple(
            map(Carry, held, self.get(inits_of(op)), self.get(yielded(block)), op.results)
        )
        lower, upper = extremes(lower, max), extremes(upper, min)
        self.out.append(
            Loop(name, index, lower, upper, step, carries, body, op, FLATTEN in op.attributes)
        )

    def _name(self, loop: Operation, wish: str) -> str:
        if isinstance(given := loop.attributes.get(LOOP_NAME), StringAttr):
            return given.data
        return f"{self.stage}.{self.names.take(wish)}"

    def _while(self, op: scf.WhileOp) -> None:
        """The inverse of `while_parts`. A result shares a carried value's place if it can."""
        before, after = op.before_region.block, op.after_region.block
        hint = next((value.name_hint for value in before.args if value.name_hint), "loop")
        name, outer, self.in_while = self._name(op, f"while_{hint}"), self.in_while, True
        body = self.body(body_ops(before))
        goes_on, *passed = self.get(yielded(before))
        self.values.update(zip(after.args, passed))
        rest, following = self.body(body_ops(after)), self.get(yielded(after))
        self.in_while = outer
        last: Bindings = dict(zip(op.results, passed))
        carries, chosen = [], {}
        for n, (held, initial, value) in enumerate(
            zip(before.args, self.get(op.arguments), following)
        ):
            shares = n < len(op.results) and op.results[n].type == held.type
            result = op.results[n] if shares else variable(held.type)
            if (at_end := last.pop(result, use(held))) != value:
                chosen[new := variable(held.type)] = value, at_end
                value = use(new)
            carries.append(Carry(held, initial, value, result))
        for result, value in last.items():
            zero = use(Constant(scalar_type(result.type), 0))
            carries.append(Carry(variable(result.type), zero, value, result))
        if rest or chosen:
            yields = tuple(x for x, _ in chosen.values()), tuple(x for _, x in chosen.values())
            body += (If(tuple(chosen), goes_on, (rest, ()), yields, op),)
        loop = while_loop(name, carries, body, goes_on, op)
        self.out.append(replace(loop, idles=IDLES in op.attributes))

    def _if(self, op: scf.IfOp | affine.IfOp) -> None:
        if isinstance(op, scf.IfOp):
            [condition] = self.get([op.cond])
        else:
            operands, dims, tests = self.get(op.inputs), op.condition.data.num_dims, []
            for constraint in op.condition.data.constraints:
                sides = [
                    self._expression(op, side, operands, dims)
                    for side in (constraint.lhs, constraint.rhs)
                ]
                tests.append(compute(self.out, op, AFFINE_RELATIONS[constraint.kind], *sides))
            condition = self._reduce(op, "and", tests or [TRUE])
        (then, given), (otherwise, else_given) = (
            (self.body(body_ops(region.block)), self.get(yielded(region.block)))
            if region.blocks
            else ((), ())
            for region in op.regions
        )
        self.out.append(
            If(tuple(op.results), condition, (then, otherwise), (given, else_given), op)
        )
