"""The loops of the source, and which of them a kernel or a loop of the host came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from neura.arch.model import Architecture
from neura.arch.units import FUSED_PARTS
from neura.errors import Location
from neura.isa.fused import fused_opcodes
from neura.isa.host import LOOPS, HostProgram, Statement, StatementList
from neura.isa.kernel import Instruction, Kernel
from neura.isa.ops import ENTRIES, OPS

_ACCESSES = ("load", "store")
_ALIKE = {"fsub": "fadd", "sub": "add"}
"""Fusing and reassociating turn a difference into a sum."""


class _Work(NamedTuple):
    """What tells the copies of one op of the source. An access has no `type`."""

    location: Location
    opcode: str
    type: str = ""


@dataclass(eq=False)
class SourceLoop:
    """A loop in the source's text. `places` and `work` are of the ops in no loop inside it."""

    location: Location
    around: set[Location]
    """The locations of the loops that it is always in."""
    statements: list[Statement] = field(default_factory=list)
    """One for each call of its function."""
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
        self._loops: dict[tuple[Location, int], SourceLoop] = {}
        """By location and depth there: a macro or a copy may be a whole nest."""
        self.code_lines: set[tuple[str, int]] = set()
        """The file and the number of each line that has an op."""
        if source:
            self._read(source, source.body, ())
        self._holders: dict[Location, list[SourceLoop]] = defaultdict(list)
        for loop in self._loops.values():
            for place in loop.places:
                self._holders[place].append(loop)

    def _read(
        self, source: HostProgram, block: StatementList, nest: tuple[SourceLoop, ...]
    ) -> Counter[_Work]:
        """Notes the loops and the places in a block of the `nest`, and gives its other work."""
        work = Counter[_Work]()
        for statement in block:
            where = statement.location.without_folder() if statement.location else None
            if where:
                self.code_lines.add((where.file, where.line))
            if where and statement.op in LOOPS:
                self._read_loop(source, statement, where, nest)
                continue
            if where and nest:
                nest[-1].places.add(where)
                work.update(_countable(source, statement, where))
            for inner in statement.blocks:
                work.update(self._read(source, inner, nest))
        return work

    def _read_loop(
        self, source: HostProgram, statement: Statement, at: Location, nest: tuple[SourceLoop, ...]
    ) -> None:
        around = [outer.location for outer in nest]
        loop = self._loops.setdefault((at, around.count(at)), SourceLoop(at, set(around)))
        loop.around.intersection_update(around)
        loop.statements.append(statement)
        loop.work |= self._read(source, tuple(chain(*statement.blocks)), (*nest, loop))
        if nest:
            nest[-1].is_innermost = False

    def lines_of(self, places: Iterable[Location | None]) -> set[Location]:
        """The places, with the rest of the loops that they are in, and the loops around those."""
        found = set(filter(None, places))
        for place in list(found):
            # An op that is in several loops, as that of an inlined function is, shows none of them.
            if len(loops := self._holders.get(place, [])) == 1:
                found.update(loops[0].around, [loops[0].location], loops[0].places)
        return found

    def copies_in(self, kernel: Kernel, arch: Architecture) -> tuple[SourceLoop, int] | None:
        """A loop of the source, and how many of its iterations one of the kernel's has room for.

        It is the most copies that the kernel has of the loop's work: copies may share some ops, but
        each does the loop's sums or stores. A copy that a mask may switch off counts too. The loop
        is an innermost one, unless the kernel has only code from between loops.
        """
        ops, loops = [_work_of(op, arch) for op in kernel.ops], self._loops_in(kernel)
        # Fused loops may call the same function, whose ops then tell nothing about either.
        users = Counter(work for loop in loops for work in loop.work)
        found: dict[tuple[bool, bool, int], SourceLoop] = {}
        for loop in loops:
            own = Counter({work: n for work, n in loop.work.items() if users[work] == 1})
            for opcode, copies in _copies(own, ops):
                if copies:
                    is_sure = opcode != "load" or loop.loads_count
                    found.setdefault((loop.is_innermost, is_sure, copies), loop)
        best = max(found, default=None)
        return best and (found[best], best[-1])

    def _loops_in(self, kernel: Kernel) -> list[SourceLoop]:
        """The one at the kernel's place, and those of which it has an op that no other nest has."""
        holders = (self._holders.get(op.location, []) for op in kernel.ops if op.location)
        nests = ({loop.location for loop in loops} for loops in holders)
        sure = {kernel.location}.union(*(nest for nest in nests if len(nest) == 1))
        return [loop for loop in self._loops.values() if loop.location in sure]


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


def _copies(wanted: Counter[_Work], ops: Sequence[Sequence[_Work]]) -> Iterator[tuple[str, int]]:
    """How often the `ops` have all the `wanted` work of one opcode, and each op of that work."""
    own = [parts for parts in ops if not wanted.keys().isdisjoint(parts)]
    in_all = Counter((work.opcode, work.type) for parts in own for work in parts)
    of_each = Counter(work for parts in own for work in set(parts))
    for (opcode, type), total in in_all.items():
        alike = [work for work in wanted if (work.opcode, work.type) == (opcode, type)]
        if alike:
            yield opcode, total // sum(wanted[work] for work in alike)
        # If one is missing, fusing or reassociating may have given it the location of another.
        if opcode in _ACCESSES or all(of_each[work] for work in alike):
            yield from ((opcode, of_each[work] // wanted[work]) for work in alike)


def _work_of(op: Instruction, arch: Architecture) -> list[_Work]:
    """That of each of its parts, if it is fused."""
    if op.location is None:
        return []
    if op.accesses_memory:
        return [_Work(op.location, ENTRIES[op.opcode].short_name)]
    opcodes: Sequence[str] = FUSED_PARTS.get(op.opcode, (op.opcode,))
    if fused := fused_opcodes(arch).get(op.opcode):
        opcodes = [part.opcode for part in fused.parts]
    return [_Work(op.location, _ALIKE.get(opcode, opcode), str(op.type)) for opcode in opcodes]
