"""Executes a function's blocks, and turns its jumps into nested conditions."""

from collections.abc import Callable, Iterable
from functools import partial
from heapq import heapify, heappop, heappush

from neura.frontend.llvm.control_flow import Step
from neura.frontend.llvm.ir import Block, Instruction, bare
from neura.frontend.raising.choices import Choice, choose
from neura.frontend.raising.graph import Ref
from neura.frontend.raising.instructions import Evaluator, scalar_of
from neura.frontend.raising.integers import compared
from neura.frontend.raising.jumps import RETURN, Jump, Jumps, merged, settled
from neura.frontend.raising.loops import LoopNotes, raise_loop
from neura.frontend.raising.pointers import compared_pointers
from neura.frontend.raising.runtime import stop_message
from neura.frontend.raising.values import Value, number, pointer
from neura.isa.types import FALSE, TRUE
from neura.witness.library import FAILED_ASSERTION

_MOST_NESTED = 24
"""Past this depth, a block's successors are guarded after it and not inside it."""


class Flow:
    """The control flow of one frame. `call` executes a call."""

    def __init__(
        self, evaluator: Evaluator, call: Callable[[Instruction], Value], notes: LoopNotes
    ) -> None:
        self.d, self.evaluator, self.call, self.notes = evaluator.d, evaluator, call, notes
        self.frame, self.routine = evaluator.frame, evaluator.frame.routine

    def run(self) -> Value:
        """Gives what the function returns."""
        flow = self.routine.flow
        if flow.entry in flow.doomed:
            self._stop(flow.doomed[flow.entry], TRUE)
            return None
        jumps = self.sequence(flow.steps, {flow.entry: Jump(TRUE, self.frame.registers)})
        return jumps[RETURN].values[RETURN] if jumps else None

    def sequence(self, steps: Iterable[Step], jumps: Jumps) -> Jumps:
        """Executes those of the trees that the jumps reach, and gives the jumps that are left."""
        d, heap, jumps = self.d, list(steps), dict(jumps)
        heapify(heap)
        while heap:
            step = heappop(heap)
            arriving = {label: jumps.pop(label) for label in step.entries if label in jumps}
            when = d.decided(d.either(*(jump.when for jump in arriving.values())))
            if when == FALSE:
                continue
            arriving = settled(arriving)
            if not jumps or when == TRUE:
                jumps = self._enter(step, arriving)
            elif d.block.depth >= _MOST_NESTED:
                self._guard(when, partial(self._enter, step, arriving), jumps)
            else:
                then = partial(self.sequence, [step], arriving)
                if other := _alternative(heap, jumps):
                    otherwise = partial(self.sequence, [other], settled(jumps))
                    jumps = choose(d, when, then, otherwise, merged)
                else:
                    self._guard(when, then, jumps)
                continue
            for child in step.children:
                heappush(heap, child)
        return settled(jumps)

    def _guard(self, when: Ref, then: Callable[[], Jumps], jumps: Jumps) -> None:
        """Adds what `then` leads to, to the jumps that pass it by."""

        def merge(choice: Choice, made: Jumps, _: Jumps) -> Jumps:
            return merged(choice, made, {label: jumps[label] for label in made if label in jumps})

        jumps |= choose(self.d, when, then, lambda: Jumps(), merge)

    def _enter(self, step: Step, arriving: Jumps) -> Jumps:
        if step.loop:
            self.d.where = step.loop.where or self.d.where
            return raise_loop(
                self.evaluator.memory, self.frame, self.sequence, self.notes, step, arriving
            )
        ((label, jump),) = arriving.items()
        block, d = self.routine.function.blocks[label], self.d
        registers = self.frame.registers = dict(jump.values)
        d.spend(1 + len(block.instructions))
        for instruction in block.instructions:
            d.where = instruction.where or d.where
            is_call = instruction.opcode == "call"
            value = self.call(instruction) if is_call else self.evaluator.evaluate(instruction)
            if instruction.result:
                registers[instruction.result] = value
        d.where = block.terminator.where or d.where
        return self._leave(label, block)

    def _leave(self, source: str, block: Block) -> Jumps:
        end = block.terminator
        values = [self.evaluator.operand(operand) for operand in end.operands]
        if end.opcode == "ret":
            return {RETURN: Jump(TRUE, {RETURN: values[0] if values else None})}
        flags: dict[str, Ref] = {}
        for label, when in zip(end.labels, self._conditions(end, values)):
            flags[label] = self.d.either(flags.get(label, FALSE), when)
        jumps, doomed = {}, self.routine.flow.doomed
        for label, when in flags.items():
            if (when := self.d.decided(when)) == FALSE:
                continue
            if label not in doomed:
                jumps[label] = Jump(when, self._passed(source, label))
            elif not _is_ignored(doomed[label], end):
                self._stop(doomed[label], when)
        return settled(jumps)

    def _conditions(self, end: Instruction, values: list[Value]) -> list[Ref]:
        """Of each of a terminator's labels."""
        d = self.d
        if end.opcode == "switch":
            refs = [number(value, scalar_of(end.operands[0].type).type) for value in values]
            cases = [compared(d, "eq", refs[0], case) for case in refs[1:]]
            return [d.negated(d.either(*cases)), *cases]
        if end.opcode == "indirectbr":
            labels = map(self.evaluator.label, end.labels)
            return [compared_pointers(d, "eq", pointer(values[0]), label) for label in labels]
        if end.opcode != "br":
            raise d.error(f"the LLVM instruction '{end.opcode}' is not supported", "rewrite this")
        return [flag := number(values[0], "i1"), d.negated(flag)] if values else [TRUE]

    def _passed(self, source: str, target: str) -> dict[str, Value]:
        registers = self.frame.registers
        values = {register: registers.get(register) for register in self.routine.live[target]}
        for phi in self.routine.function.blocks[target].phis:
            if phi.result in values:
                values[phi.result] = self.evaluator.operand(phi.operands[phi.labels.index(source)])
        return values

    def _stop(self, call: Instruction, when: Ref) -> None:
        here, self.d.where = self.d.where, call.where or self.d.where
        self.d.check(self.d.negated(when), stop_message(call))
        self.d.where = here


def _is_ignored(ending: Instruction, branch: Instruction) -> bool:
    """Whether a path that cannot return is taken never to be chosen, and so needs no check."""
    if ending.opcode != "call":
        return branch.opcode == "switch"
    return branch.opcode == "br" and bool(FAILED_ASSERTION.fullmatch(bare(ending.callee or "@")))


def _alternative(heap: list[Step], jumps: Jumps) -> Step | None:
    """The step for an `else`: all the other jumps lead to it, and nothing else can."""
    if len(jumps) == 1:
        for step in heap:
            if step.has_one_source and jumps.keys() <= set(step.entries):
                return step
    return None
