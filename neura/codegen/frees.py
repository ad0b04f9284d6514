"""Moves each `free` down to where no kernel or transfer can still use its buffer.

To wait for those instead would cost cycles. So a free comes after a wait that the program needs
anyway. An array's kernels end in order, and so do its transfers.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from neura.isa.host import HostProgram, Operand, Statement, roots_of, walk
from neura.isa.kernel import Kernel
from neura.isa.locals import TRANSFERS, local_arrays
from neura.isa.pool import freed_once
from neura.isa.types import Constant

_Queue = tuple[int, bool]
"""An array, and whether its engine or its tiles do the work."""


def sink_frees(program: HostProgram, kernels: Mapping[str, Kernel]) -> HostProgram:
    """The program has its waits, but none for the frees that `freed_once` finds."""
    if not (freed := freed_once(program)):
        return program
    body, arrays = program.body, local_arrays(program)
    views: dict[int | str, set[Operand]] = defaultdict(set)
    for view, roots in roots_of(program).items():
        for root in roots:
            views[root].add(view)
    named = [{x for inner in walk((statement,)) for x in inner.operands} for statement in body]
    after = {position: [statement] for position, statement in enumerate(body)}
    for buffer, position in freed.items():
        uses = [n for n, operands in enumerate(named) if not views[buffer].isdisjoint(operands)]
        users = _Users(views[buffer], kernels, arrays)
        for end in range(uses[0], len(body)):
            users.follow(body[end])
            if end >= uses[-1] and not users.remain:
                break
        after[end].append(after[position].pop(0))
    return replace(program, body=tuple(x for statements in after.values() for x in statements))


class _Users:
    """The launches and transfers that may still be using one buffer, as the program goes on."""

    def __init__(
        self, views: set[Operand], kernels: Mapping[str, Kernel], arrays: Mapping[int, int]
    ) -> None:
        self._views, self._kernels, self._arrays = views, kernels, arrays
        self._tokens: dict[_Queue, set[Operand]] = defaultdict(set)
        self._later: dict[_Queue, set[Operand]] = defaultdict(set)
        """Tokens that were surely given no sooner than all of those."""

    @property
    def remain(self) -> bool:
        return any(self._tokens.values())

    def follow(self, statement: Statement, surely_runs: bool = True) -> None:
        if statement.op in ("launch", *TRANSFERS):
            self._issue(statement, surely_runs)
        elif statement.op in ("wait", "await") and surely_runs:
            token = statement.operands[0]
            for queue, tokens in self._tokens.items():
                tokens -= set(tokens) if token in self._later[queue] else {token}
        # One trip will do: each leaves running only what it began itself, or less.
        for block in statement.blocks:
            for inner in block:
                self.follow(inner, surely_runs and _has_trips(statement))

    def _issue(self, statement: Statement, surely_runs: bool) -> None:
        if statement.op == "launch":
            queue = self._kernels[statement.name].array, False
            if surely_runs:  # It waits until the array is idle.
                self._tokens[queue].clear()
        else:
            local = statement.operands[1]
            assert isinstance(local, int)
            queue = self._arrays[local], True
        if not self._views.isdisjoint(statement.operands):
            self._tokens[queue].add(statement.results[0])
            self._later[queue].clear()
        if surely_runs:
            self._later[queue].add(statement.results[0])


def _has_trips(statement: Statement) -> bool:
    bounds = [x.signed for x in statement.operands[:2] if isinstance(x, Constant)]
    return statement.op == "for" and len(bounds) == 2 and bounds[0] < bounds[1]
