"""Finds the reductions of a loop, by following where each carried value flows.

The values that stand for a reduction's state are its *web*. They may pass through selects,
conditionals and inner loops, but nothing else may see them: then the loop would be a scan.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import has_distinct_elements, may_overlap, root_of
from neura.isa.ops import ENTRIES
from neura.isa.types import WIDTH, Constant
from neura.schedule.legality import BodyDependences, TreeAccess
from neura.schedule.tree import (
    Carry,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Statement,
    Store,
    operands_of,
    use,
    variables_in,
    walk,
)

ASSOCIATIVE = (
    *("add", "mul", "and", "or", "xor", "min", "max", "minu", "maxu"),
    *("fmin", "fmax", "fminnum", "fmaxnum"),
)
ASSOCIATIVE_WITH_FAST_MATH = (*ASSOCIATIVE, "fadd", "fmul")
SUBTRACTIONS = {"sub": "add", "fsub": "fadd"}
"""Subtracting from the state is a way of adding to it."""


def identity(opcode: str, type: str) -> Operand:
    """The right operand that leaves the left as it is, such as 0 for a sum."""
    half, far, nan = 1 << WIDTH[type] - 1, float("inf"), float("nan")
    integers = {"mul": 1, "and": -1, "minu": -1, "min": half - 1, "max": -half}
    floats = {"fmul": 1, "fadd": -0.0, "fmin": far, "fmax": -far, "fminnum": nan, "fmaxnum": nan}
    return use(Constant.of(type, (integers | floats).get(opcode, 0)))


@dataclass
class Web:
    """The values that stand for one state, and the statements that use them."""

    values: set[SSAValue]
    users: dict[Statement, None] = field(default_factory=dict)

    def holds(self, operand: Operand) -> bool:
        return not self.values.isdisjoint(variables_in([operand]))

    def count(self, operands: Sequence[Operand]) -> int:
        return sum(map(self.holds, operands))


@dataclass(frozen=True)
class Reduction:
    """A state that a loop only combines values into, by `opcode`."""

    opcode: str
    web: Web


class Flows:
    """Where the values of a loop are used."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._users: dict[SSAValue, list[Statement]] = defaultdict(list)
        for statement in walk([loop]):
            for value in variables_in(operands_of(statement)):
                self._users[value].append(statement)

    def web(
        self, start: SSAValue, end: Carry | Store, opcodes: Collection[str], compares: bool = False
    ) -> Web | None:
        """The web from `start`, if it passes only through `opcodes` and reaches only `end`.

        With `compares`, its values may also be compared.
        """
        web, pending = Web({start}), [start]
        last, given = (self.loop, end.next) if isinstance(end, Carry) else (end, end.value)
        while pending:
            for user in self._users[pending.pop()]:
                web.users[user] = None
                if user is last:
                    continue
                if isinstance(user, Compute) and compares and ENTRIES[user.opcode].compares:
                    continue
                if user is self.loop or (made := _passed_on(user, web, opcodes)) is None:
                    return None
                pending += (value for value in made if value not in web.values)
                web.values.update(made)
        if not web.holds(given) or web.count(operands_of(last)) > 1:
            return None
        return web if all(_is_whole(user, web) for user in web.users if user is not last) else None

    def reduction(self, start: SSAValue, end: Carry | Store, fast_math: bool) -> Reduction | None:
        allowed = ASSOCIATIVE_WITH_FAST_MATH if fast_math else ASSOCIATIVE
        subtractions = (name for name, opcode in SUBTRACTIONS.items() if opcode in allowed)
        if not (web := self.web(start, end, {*allowed, *subtractions})):
            return None
        opcodes = set()
        for user in web.users:
            for operand in filter(web.holds, operands_of(user)):
                if isinstance(operand, Linear) and (opcode := _index_update(operand, web)):
                    opcodes.add(opcode)
            if not isinstance(user, Compute):
                continue
            shape = [web.holds(operand) for operand in user.operands]
            if user.opcode == "sel":
                if shape != [False, True, True]:
                    return None
            elif all(shape) or (shape[1] and user.opcode in SUBTRACTIONS):
                return None
            else:
                opcodes.add(SUBTRACTIONS.get(user.opcode, user.opcode))
        if len(opcodes) != 1 or "other" in opcodes:
            return None
        return Reduction(opcodes.pop(), web)


def _passed_on(user: Statement, web: Web, opcodes: Collection[str]) -> list[SSAValue] | None:
    """The values that the statement makes of the web's, or None if it does anything else."""
    if isinstance(user, Compute):
        is_choice = user.opcode == "sel" and not web.holds(user.operands[0])
        return [user.result] if is_choice or user.opcode in opcodes else None
    if isinstance(user, If) and not web.holds(user.condition):
        return [result for result, *given in zip(user.results, *user.yields) if web.count(given)]
    if isinstance(user, Loop):
        carries = (carry for carry in user.carries if web.count([carry.initial, carry.next]))
        return [value for carry in carries for value in (carry.variable, carry.result)]
    return None


def _is_whole(user: Statement, web: Web) -> bool:
    """Whether a conditional or an inner loop hands the state on along each of its paths."""
    if isinstance(user, If):
        return all(web.count(given) != 1 for given in zip(*user.yields))
    if isinstance(user, Loop):
        counts = [web.count([carry.initial, carry.next]) for carry in user.carries]
        return 1 not in counts and sum(counts) == web.count(operands_of(user))
    return True


def _index_update(operand: Linear, web: Web) -> str | None:
    """`add` if a sum of indices adds to the state, None if it is the state, and else `other`."""
    values = [value for value in operand.values() if value in web.values]
    if len(values) > 1 or operand.terms.get(values[0]) != 1:
        return "other"
    return None if operand == use(values[0]) else "add"


def carried_reductions(flows: Flows, fast_math: bool) -> dict[Carry, Reduction]:
    found = (
        (carry, flows.reduction(carry.variable, carry, fast_math)) for carry in flows.loop.carries
    )
    return {carry: reduction for carry, reduction in found if reduction}


def histograms(flows: Flows, fast_math: bool) -> dict[SSAValue, str]:
    """The buffers whose elements the loop only combines values into, each with the op."""
    accesses, found = BodyDependences([flows.loop], flows.loop.body).accesses, {}
    for buffer in dict.fromkeys(access.buffer for access in accesses if access.writes):
        root = root_of(buffer)
        rivals = [access for access in accesses if may_overlap(access.root, root)]
        if len(rivals) % 2 or any(access.buffer is not buffer for access in rivals):
            continue
        if not root or not has_distinct_elements(buffer):
            continue
        opcodes = {_update(flows, *pair, fast_math) for pair in list(pairwise(rivals))[::2]}
        if len(opcodes) == 1 and (opcode := opcodes.pop()):
            found[buffer] = opcode
    return found


def _update(flows: Flows, read: TreeAccess, write: TreeAccess, fast_math: bool) -> str | None:
    """The op by which a load, and the store that comes next, update one element."""
    (*around, load), (*path, store) = read.path, write.path
    if not isinstance(load, Load) or not isinstance(store, Store):
        return None
    once = path[: len(around)] == around and all(isinstance(x, If) for x in path[len(around) :])
    if not once or load.subscripts != store.subscripts:
        return None
    reduction = flows.reduction(load.result, store, fast_math)
    return reduction.opcode if reduction else None
