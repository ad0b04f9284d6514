"""The loops of the source, and which of them a kernel or a loop of the host came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from neura.arch.model import Architecture
from neura.errors import Location
from neura.isa.fused import fused_opcodes
from neura.isa.host import HostProgram, Statement, StatementList
from neura.isa.kernel import Instruction, Kernel
from neura.isa.ops import ENTRIES, OPS

_ACCESSES = ("load", "store")
_FLOAT_PAIRS = {"fmul_fadd": ("fmul", "fadd"), "fadd_fadd": ("fadd", "fadd")}
_ALIKE = {"fsub": "fadd", "sub": "add"}
"""Fusing and reassociating turn a difference into a sum."""


class _Work(NamedTuple):
    """What tells the copies of one op of the source. An access has no `type`."""

    location: Location
    opcode: str
    type: str = ""


@dataclass(eq=False)
class _Loop:
    """A loop of the source. `places` and `work` are of the ops that are in no loop inside it."""

    headers: tuple[Location, ...]
    """Its own location, after those of the loops around it."""
    places: set[Location] = field(default_factory=set)
    work: Counter[_Work] = field(default_factory=Counter)
    is_innermost: bool = True

    @property
    def loads_count(self) -> bool:
        """Whether it has just one access. A window in registers would start with further loads."""
        return sum(work.opcode in _ACCESSES for work in self.work.elements()) == 1


class SourceLoops:
    """The loops of a program as it was read. Ops keep their locations, and so lead back to them."""

    def __init__(self, source: HostProgram | None) -> None:
        self._loops: list[_Loop] = []
        if source:
            self._read(source, source.body, _Loop(()))
        self._around: dict[Location, list[_Loop]] = defaultdict(list)
        for loop in self._loops:
            for place in loop.places:
                self._around[place].append(loop)

    def _read(self, source: HostProgram, block: StatementList, around: _Loop) -> None:
        for statement in block:
            where = statement.location.without_folder() if statement.location else None
            inside = around
            if where and statement.op in ("for", "while"):
                around.is_innermost = False
                inside = _Loop((*around.headers, where))
                self._loops.append(inside)
            elif where:
                around.places.add(where)
                around.work.update(_countable(source, statement, where))
            for inner in statement.blocks:
                self._read(source, inner, inside)

    def lines_of(self, places: Iterable[Location | None]) -> set[Location]:
        """The places, with the rest of the loops that they are in, and the loops around those."""
        found = set(filter(None, places))
        for place in list(found):
            # An op that is in several loops, as that of an inlined function is, shows none of them.
            if len(loops := self._around.get(place, [])) == 1:
                found.update(loops[0].headers, loops[0].places)
        return found

    def iterations_in(self, kernel: Kernel, arch: Architecture) -> int | None:
        """How many iterations of a loop of the source one of the kernel's does.

        It is the most copies that the kernel has of the loop's work: copies may share some ops, but
        each does the loop's sums or stores. A copy that a mask may switch off counts too. The loop
        is an innermost one, unless the kernel has only code from between loops.
        """
        ops = [_work_of(op, arch) for op in kernel.ops]
        counts = [
            (loop.is_innermost, opcode != "load" or loop.loads_count, copies)
            for loop in self._loops
            for opcode, copies in _copies(loop, ops)
            if copies
        ]
        return max(counts)[-1] if counts else None


def _countable(source: HostProgram, statement: Statement, where: Location) -> list[_Work]:
    """The statement's work, unless the number of its copies would mislead.

    Passes add selects, predicates and index arithmetic. And a network's ops share their locations.
    """
    if where.layer or not where.line:
        return []
    if statement.op in _ACCESSES:
        return [_Work(where, statement.op)]
    if statement.op not in OPS or statement.op == "sel":
        return []
    type = str(source.variables[statement.results[0]])
    return (
        []
        if type in ("index", "i1")
        else [_Work(where, _ALIKE.get(statement.op, statement.op), type)]
    )


def _copies(loop: _Loop, ops: Sequence[Sequence[_Work]]) -> Iterator[tuple[str, int]]:
    """How often the `ops` have all the loop's work of one opcode, and each op of that work."""
    own = [parts for parts in ops if not loop.work.keys().isdisjoint(parts)]
    in_all = Counter((work.opcode, work.type) for parts in own for work in parts)
    of_each = Counter(work for parts in own for work in set(parts))
    for (opcode, type), total in in_all.items():
        alike = [work for work in loop.work if (work.opcode, work.type) == (opcode, type)]
        if alike:
            yield opcode, total // sum(loop.work[work] for work in alike)
        # If one is missing, fusing or reassociating may have given it the location of another.
        if opcode in _ACCESSES or all(of_each[work] for work in alike):
            yield from ((opcode, of_each[work] // loop.work[work]) for work in alike)


def _work_of(op: Instruction, arch: Architecture) -> list[_Work]:
    """That of each of its parts, if it is fused."""
    if op.location is None:
        return []
    if op.accesses_memory:
        return [_Work(op.location, ENTRIES[op.opcode].short_name)]
    opcodes: Sequence[str] = _FLOAT_PAIRS.get(op.opcode, (op.opcode,))
    if fused := fused_opcodes(arch).get(op.opcode):
        opcodes = [part.opcode for part in fused.parts]
    return [_Work(op.location, _ALIKE.get(opcode, opcode), str(op.type)) for opcode in opcodes]
