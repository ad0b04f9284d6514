"""Lets launches and transfers overlap, with a wait wherever one needs what another touches.

The host program comes in with each of them finished before the next begins. An array's kernels run
in order, and so do its transfers, so those need no wait among themselves.

There are two steps. Statements that would block the host sink as far down their block as they can.
A forward walk then tracks the tokens that may be pending, and awaits each just before the first
statement that conflicts with it.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from neura.isa.host import HostProgram, Operand, Statement, StatementList, roots_of, walk
from neura.isa.kernel import Kernel
from neura.isa.locals import TRANSFERS
from neura.isa.pool import freed_once


@dataclass(frozen=True, slots=True)
class ByteRange:
    """A range of bytes in an array's own memory, from `start` to before `end`."""

    array: int
    start: int
    end: int

    def overlaps(self, other: "ByteRange") -> bool:
        return self.array == other.array and self.start < other.end and other.start < self.end


_Memory = ByteRange | int | str
"""Part of a local memory, the variable of an argument or an allocation, or a global's name."""


@dataclass(frozen=True)
class _Effects:
    """The memory that a statement reads and writes, and who does the work.

    `queue` is an array, and whether its engine or its tiles do the work; None for the host.
    """

    reads: frozenset[_Memory] = frozenset()
    writes: frozenset[_Memory] = frozenset()
    queue: tuple[int, bool] | None = None


def _meet(a: Iterable[_Memory], b: Collection[_Memory], at_home: bool) -> bool:
    """Whether they share memory. The host's memory counts only if `at_home`."""
    for memory in a:
        if not isinstance(memory, ByteRange):
            if at_home and memory in b:
                return True
        elif any(isinstance(other, ByteRange) and memory.overlaps(other) for other in b):
            return True
    return False


def _conflict(a: _Effects, b: _Effects, disjoint: bool = False) -> bool:
    if a.queue and a.queue == b.queue:
        return False
    at_home = not (disjoint and a.queue and b.queue)
    return _meet(a.writes, b.reads | b.writes, at_home) or _meet(a.reads, b.writes, at_home)


def place_waits(
    program: HostProgram,
    kernels: Mapping[str, Kernel],
    spans: Mapping[Operand, ByteRange],
    disjoint: Collection[int],
) -> HostProgram:
    """`spans` has each local's place, and `disjoint` the tokens of the transfers so marked."""
    waits = _Waits(program, kernels, spans, disjoint)
    body, pending = waits.block(waits.deferred(program.body), frozenset(), False)
    return replace(program, body=(*body, *_awaits(pending)))


def _awaits(tokens: Iterable[int]) -> list[Statement]:
    return [Statement("await", (), (token,)) for token in sorted(tokens)]


class _Waits:
    """The placing of waits in one host program, as late as its dependences allow."""

    def __init__(
        self,
        program: HostProgram,
        kernels: Mapping[str, Kernel],
        spans: Mapping[Operand, ByteRange],
        disjoint: Collection[int],
    ) -> None:
        self.kernels, self.spans, self.disjoint = kernels, spans, disjoint
        self.roots: dict[Operand, Collection[_Memory]] = {**roots_of(program)}
        self.roots.update((local, [span]) for local, span in spans.items())
        self.late = freed_once(program)
        """The buffers whose frees need no wait, since `sink_frees` moves them."""
        self.issued: dict[int, _Effects] = {}
        """All that the statements which give each token may touch."""

    def _memory(self, buffers: Iterable[Operand]) -> frozenset[_Memory]:
        return frozenset(root for buffer in buffers for root in self.roots.get(buffer, ()))

    def _effects(self, statement: Statement) -> _Effects:
        operands, memory = statement.operands, self._memory
        if statement.op == "launch":
            kernel = self.kernels[statement.name]
            accesses = [access for access in kernel.ops if access.accesses_memory]
            reads, writes = (
                memory(operands[access.buffer] for access in accesses if access.stores == stores)
                for stores in (False, True)
            )
            return _Effects(reads, writes, (kernel.array, False))
        if statement.op in TRANSFERS:
            home, local = operands[:2]
            source, target = (home, local) if statement.op == "transfer_in" else (local, home)
            queue = self.spans[local].array, True
            return _Effects(memory([source]), memory([target]), queue)
        if statement.op == "free" and operands[0] in self.late:
            return _Effects()
        written = {"store": operands[1:2], "free": operands}
        written |= dict.fromkeys(("scratch", "local"), statement.results)
        read = operands[:1] if statement.op == "load" else ()
        return _Effects(memory(read), memory(written.get(statement.op, ())))

    def _all_effects(self, statement: Statement) -> set[_Effects]:
        return set(map(self._effects, walk((statement,))))

    def deferred(self, block: StatementList) -> StatementList:
        """Moves what would block the host down its block, as far as it can go."""
        out: list[Statement] = []
        held: list[Statement] = []
        for statement in block:
            statement = replace(statement, blocks=tuple(map(self.deferred, statement.blocks)))
            if statement.op == "wait" and not statement.results:
                continue
            due = [
                self._array(waiting) for waiting in held if self._must_precede(waiting, statement)
            ]
            out += [waiting for waiting in held if self._array(waiting) in due]
            held = [waiting for waiting in held if self._array(waiting) not in due]
            if statement.op in ("wait", "transfer_out"):
                held.append(statement)
            else:
                out.append(statement)
        return self._share_tokens([*out, *held])

    def _array(self, statement: Statement) -> int:
        if statement.op == "wait":
            return self.kernels[statement.name].array
        return self.spans[statement.operands[1]].array

    def _must_precede(self, held: Statement, statement: Statement) -> bool:
        array, own = self._array(held), self._effects(held)
        if statement.op == "transfer_out" and self._array(statement) == array:
            return False  # It is held too, and they keep their order.
        inside, named = list(walk((statement,))), {*held.operands, *held.results}
        return any(
            (effects.queue and effects.queue[0] == array) or _conflict(own, effects)
            for effects in self._all_effects(statement)
        ) or any(
            not named.isdisjoint(inner.results) or not set(held.results).isdisjoint(inner.operands)
            for inner in inside
        )

    def _share_tokens(self, block: list[Statement]) -> StatementList:
        """In a run of like transfers, a wait for the last serves for all."""
        first: Statement | None = None
        for position, statement in enumerate(block):
            effects = self._effects(statement)
            if statement.op not in TRANSFERS:
                first = None if effects.queue or statement.blocks else first
            elif first and (first.op, self._array(first)) == (statement.op, self._array(statement)):
                block[position] = statement = replace(statement, results=first.results)
            else:
                first = statement
            if effects.queue:
                known = self.issued.get(statement.results[0], effects)
                self.issued[statement.results[0]] = _Effects(
                    known.reads | effects.reads, known.writes | effects.writes, effects.queue
                )
        return tuple(block)

    def _needed(
        self, pending: frozenset[int], effects: Collection[_Effects], disjoint: bool
    ) -> set[int]:
        return {
            token
            for token in pending
            if any(_conflict(self.issued[token], effect, disjoint) for effect in effects)
        }

    def block(
        self, block: StatementList, pending: frozenset[int], disjoint: bool
    ) -> tuple[StatementList, frozenset[int]]:
        """The block with its waits, and the tokens that may be pending after it."""
        out: list[Statement] = []
        for statement in block:
            effects = self._all_effects(statement)
            starts = statement.blocks and any(effect.queue for effect in effects)
            promised = statement.op == "for" and self._promises(statement.blocks[0])
            needed = set() if starts and not promised else self._needed(pending, effects, disjoint)
            if promised:
                at_home = [
                    replace(effect, reads=_home(effect.reads), writes=_home(effect.writes))
                    for effect in effects
                ]
                needed = self._needed(pending, at_home, disjoint)
            out += _awaits(needed)
            pending -= needed
            if starts:
                statement, pending = self._inside(statement, pending, disjoint or promised)
            elif statement.op == "wait":
                pending -= set(statement.operands)
            elif statement.op == "launch":
                queue = self.issued[statement.results[0]].queue
                pending = frozenset(token for token in pending if self.issued[token].queue != queue)
            if statement.op in ("launch", *TRANSFERS):
                pending |= set(statement.results)
            out.append(statement)
        return tuple(out), pending

    def _promises(self, block: StatementList) -> bool:
        """Whether the loop with this body is the innermost around a disjoint transfer."""
        return any(
            any(map(self._promises, statement.blocks))
            if statement.op == "if"
            else statement.op in TRANSFERS and statement.results[0] in self.disjoint
            for statement in block
        )

    def _inside(
        self, statement: Statement, pending: frozenset[int], disjoint: bool
    ) -> tuple[Statement, frozenset[int]]:
        if statement.op == "if":
            arms = [self.block(block, pending, disjoint) for block in statement.blocks]
            bodies = tuple(body for body, _ in arms)
            return replace(statement, blocks=bodies), arms[0][1] | arms[1][1]
        # Any iteration may find pending whatever the loop starts.
        pending |= {
            inner.results[0] for inner in walk((statement,)) if inner.op in ("launch", *TRANSFERS)
        }
        blocks = tuple(self.block(block, pending, disjoint)[0] for block in statement.blocks)
        return replace(statement, blocks=blocks), pending


def _home(memory: frozenset[_Memory]) -> frozenset[_Memory]:
    return frozenset(part for part in memory if not isinstance(part, ByteRange))
