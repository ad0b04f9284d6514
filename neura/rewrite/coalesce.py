"""Loop coalescing: takes the loop around a hyperblock into it, with the code before and after.

One launch then runs the whole nest, so the array's pipeline fills and drains once. Code between
the loops sinks into the body, under a test for the first or the last inner iteration.
"""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from neura.analysis.independence import hand_on
from neura.analysis.kernels import chain_of
from neura.analysis.linear import Linearizer
from neura.analysis.loops import (
    Bounds,
    body_of,
    counted,
    holds_loop,
    inits_of,
)
from neura.analysis.memory import overlaps, written_roots
from neura.analysis.values import free_values, is_inside, is_pure, is_speculatable
from neura.dialects import neura, taskflow
from neura.dialects.scalars import is_memref
from neura.dialects.writer import (
    Values,
    Writer,
    body_ops,
    mapped,
    yielded,
)
from neura.isa.types import TRUE
from neura.rewrite.lower_affine import lower_affine_in, write_bounds

_LOADS = ("affine.load", "memref.load")


def write_hyperblock(
    w: Writer,
    levels: Sequence[Bounds],
    inits: Sequence[SSAValue],
    inner: Writer,
    following: Sequence[SSAValue],
) -> taskflow.HyperblockOp:
    indices: list[SSAValue] = []
    for bounds in levels:
        if not all(isinstance(bound, int) for bound in bounds):
            bounds = (w.index(bounds[0]), w.index(bounds[1]), w.index(bounds[2]))
        indices.append(w.add(taskflow.CounterOp(bounds, indices[-1] if indices else None)).index)
    inner.add(taskflow.HyperblockYieldOp(following, following))
    types = [value.type for value in inits]
    return w.add(taskflow.HyperblockOp(indices, inits, types, Region(inner.block)))


class Coalescing:
    """A proposal to coalesce a loop with the hyperblock in its body. Only `build` changes the IR.

    The loop's body is: `before`, the hyperblock, `after`.

    The hyperblock's first `carried` values are its outermost loop's. The rest belong to inner
    loops, and restart by themselves.
    """

    def __init__(self, loop: Operation, hyperblock: taskflow.HyperblockOp, carried: int) -> None:
        self.carried = carried
        self.loop, self.hyperblock, self.chain = loop, hyperblock, chain_of(hyperblock)
        self.body: Block = body_of(loop)
        ops = [op for op in body_ops(self.body) if op not in self.chain]
        position = ops.index(hyperblock)
        self.before, self.after = ops[:position], ops[position + 1 :]
        sums = Linearizer()
        self.trips = [
            counted(loop, counter.index, counter.bounds, sums).trips for counter in self.chain
        ]
        # What the loop carries straight through the hyperblock needs no restart.
        self.threaded: dict[int, int] = {}
        for outer, (arg, following) in enumerate(zip(self.body.args[1:], yielded(self.body))):
            for inner, ends in enumerate(zip(hyperblock.iter_args, hyperblock.results)):
                if ends == (arg, following) and arg.has_one_use():
                    self.threaded[inner] = outer

    @property
    def between(self) -> list[Operation]:
        return self.before + self.after

    @property
    def is_perfect(self) -> bool:
        straight = len(self.threaded) == self.carried == len(self.loop.results)
        return straight and all(map(is_pure, self.between))

    def is_legal(self) -> bool:
        nested = (taskflow.HyperblockOp, neura.KernelOp)
        if any(
            holds_loop(op) or any(isinstance(x, nested) for x in op.walk()) for op in self.between
        ):
            return False
        if any(map(is_memref, self.loop.results)) or any(map(is_memref, self.hyperblock.results)):
            return False
        if any(is_memref(result) for op in self.between for result in op.results):
            return False
        # The code between the loops would not run if the inner one made no trip.
        acts = len(self.threaded) < len(self.loop.results) or written_roots(self.between)
        if acts and not all(self.trips):
            return False
        return self._bound_ops() is not None

    def _bound_ops(self) -> set[Operation] | None:
        """The ops in the loop that compute the inner bounds; None unless all can precede it."""
        found: set[Operation] = set()
        pending = [bound for counter in self.chain for bound in counter.bounds]
        while pending:
            value = pending.pop()
            if isinstance(value, int) or not is_inside(value, self.loop) or value.owner in found:
                continue
            if not isinstance(value, OpResult) or not is_speculatable(value.op):
                return None
            found.add(value.op)
            pending += value.op.operands
        return found

    def _hoist_bounds(self) -> None:
        """Counters take their bounds at the launch, so those must be known before the loop."""
        bound_ops = self._bound_ops()
        assert bound_ops is not None
        for op in self.before:
            if op in bound_ops:
                op.detach()
                Writer.before(self.loop).place(op)
        self.before = [op for op in self.before if op not in bound_ops]

    def _split_before(self) -> tuple[list[Operation], list[Operation]]:
        """The ops that give the same in each inner iteration, and those for the first only."""
        written = written_roots([self.loop])
        steady: list[Operation] = []
        once: dict[Operation, None] = {}
        for op in self.before:
            reads = op.name in _LOADS and not overlaps(op.operands[0], written)
            if (reads or is_pure(op)) and not any(x.owner in once for x in op.operands):
                steady.append(op)
            else:
                once[op] = None
        return steady, list(once)

    def _write_edge_test(self, w: Writer, indices: Sequence[SSAValue], last: bool) -> SSAValue:
        """Whether this is the first, or the last, of the inner iterations."""
        tests = []
        for index, counter, trips in zip(indices, self.chain, self.trips):
            start, _, step = counter.bounds
            if trips != 1:
                if last and trips:
                    start = w.op("add", start, w.op("mul", step, trips - 1))
                tests.append(w.op("icmp_eq", index, start))
        return w.reduce("and", tests[::-1] or [w.constant(TRUE)])

    def build(self) -> taskflow.HyperblockOp:
        """Writes the coalesced hyperblock before the loop. Its first results are the loop's.

        The loop stays, for the caller to replace, but the inner bounds move out of it.
        """
        self._hoist_bounds()
        old, bounds = self.hyperblock, write_bounds(self.loop)
        w, block, depth = Writer.before(self.loop), old.body.block, len(self.chain)
        steady, once = self._split_before()
        needed = {
            *free_values([*body_ops(block), *self.after]),
            *yielded(block),
            *yielded(self.body),
        }
        held = [result for op in once for result in op.results if result in needed]
        restarted = [k for k in range(self.carried) if k not in self.threaded]
        kept = [*(old.iter_args[k] for k in restarted), *held]
        inits = [*inits_of(self.loop), *(w.zero(value.type) for value in kept)]
        inits += map(w.zero, old.result_types[self.carried :])
        inner = w.inside([*[self.body.args[0].type] * (depth + 1), *(x.type for x in inits)])
        index, *rest = inner.block.args
        indices, outer = rest[:depth], rest[depth:][: len(self.loop.results)]
        state: Sequence[SSAValue] = rest[depth + len(outer) :][: len(kept)]
        inner_state = rest[depth + len(outer) + len(kept) :]
        values: Values = dict(
            zip([*self.body.args, *block.args[:depth]], [index, *outer, *indices])
        )

        def run(ops: list[Operation], results: Sequence[SSAValue], arm: Writer) -> list[SSAValue]:
            local = dict(values)
            arm.copy(ops, local)
            return mapped(local, results)

        inner.copy(steady, values)
        if once or kept:
            first, before = self._write_edge_test(inner, indices, last=False), state
            state = inner.branch(first, lambda arm: run(once, kept, arm), lambda _: before)
        values.update(zip(held, state[len(restarted) :]))
        carried = block.args[depth:]
        values.update((carried[k], value) for k, value in zip(restarted, state))
        values.update((carried[k], outer[n]) for k, n in self.threaded.items())
        values.update(zip(carried[self.carried :], inner_state))
        inner.copy(body_ops(block), values)
        last = mapped(values, yielded(block)[: len(carried)])
        values.update(zip(old.results, last))
        following = {n: last[k] for k, n in self.threaded.items()}
        stepped = [n for n in range(len(outer)) if n not in following]
        if self.after or stepped:
            results = [yielded(self.body)[n] for n in stepped]
            found = inner.branch(
                self._write_edge_test(inner, indices, last=True),
                lambda arm: run(self.after, results, arm),
                lambda _: [outer[n] for n in stepped],
            )
            following.update(zip(stepped, found))
        state = [*(last[k] for k in restarted), *state[len(restarted) :], *last[self.carried :]]
        levels = [bounds, *(counter.bounds for counter in self.chain)]
        coalesced = write_hyperblock(
            w, levels, inits, inner, [*(following[n] for n in range(len(outer))), *state]
        )
        for level, counted_by in zip([self.loop, *self.chain], coalesced.indices):
            hand_on(level, counted_by.owner)
        lower_affine_in(coalesced)
        return coalesced
