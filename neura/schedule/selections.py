"""Reductions that keep one iteration's values: the place of a maximum, or the last that passed."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from neura.dialects.scalars import mlir_type, scalar_type
from neura.isa.ops import ENTRIES
from neura.isa.types import FALSE, TRUE, Constant
from neura.schedule.editing import bind, compute
from neura.schedule.reductions import Flows, Web, identity
from neura.schedule.tree import (
    Bindings,
    Body,
    Carry,
    Compute,
    If,
    Loop,
    Operand,
    Statement,
    constant,
    operands_of,
    use,
    variable,
    variables_in,
)

EXTREMES = {
    f"{kind}{relation}": extreme.format("min" if relation[0] == "l" else "max")
    for kind, extreme in {"icmp_s": "{}", "icmp_u": "{}u", "fcmp_o": "f{}"}.items()
    for relation in ("lt", "le", "gt", "ge")
}
"""For a compare of a candidate with the best so far, whether the search is for a min or a max."""
_INTEGER_EXTREMES = ("min", "max", "minu", "maxu")


def swapped(compare: str) -> str:
    """The compare that gives the same with its operands exchanged."""
    return compare[:-2] + {"l": "g", "g": "l"}.get(compare[-2], compare[-2]) + compare[-1]


def _negated(compare: str) -> str:
    relation = {"lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}.get(compare[-2:], "??")
    kind = compare[:-2]
    return {"fcmp_o": "fcmp_u", "fcmp_u": "fcmp_o"}.get(kind, kind) + relation


@dataclass(frozen=True)
class Selection:
    """Carried values that all take new values under the same conditions, and else keep their own.

    With a `key`, each condition is that a candidate for it passes `compare` against it, and perhaps
    a guard. Without, no condition depends on them. `offers` has each one's candidates.
    """

    webs: Mapping[Carry, Web]
    offers: Mapping[Carry, list[Operand]]
    key: Carry | None
    compare: str

    @property
    def steps(self) -> int:
        return max(map(len, self.offers.values()))


@dataclass(frozen=True)
class _Test:
    """That `candidate` passes `compare` against the `key` after `history`, and `guards` hold."""

    key: Carry
    history: int
    candidate: Operand
    compare: str
    guards: frozenset[Operand] = frozenset()


class _Histories:
    """A walk that numbers each value of the webs by the decisions that led to it.

    Carried values that end with the same number have always changed together.
    """

    def __init__(self, webs: Mapping[Carry, Web]) -> None:
        self.owners: dict[Operand, Carry] = {
            use(value): carry for carry, web in webs.items() for value in web.values
        }
        self.history: dict[Operand, int] = {use(carry.variable): 0 for carry in webs}
        self._numbers: dict[Hashable, int] = {}
        self.tests: dict[Operand, _Test] = {}
        self.offers: dict[Carry, list[Operand]] = defaultdict(list)
        self.rules: dict[Carry, set[tuple[Carry | None, str]]] = defaultdict(set)
        """The key and the compare of each decision. One that has no key has no compare."""
        self.extremes: dict[Carry, set[str]] = defaultdict(set)
        self.spoilt: set[Carry] = set()

    def _define(self, value: SSAValue, *decision: Hashable) -> None:
        self.history[use(value)] = self._numbers.setdefault(decision, len(self._numbers) + 1)

    def spoil_tests(self, operands: Iterable[Operand]) -> None:
        """A test that is used for anything but a choice shows what the key was at the time."""
        self.spoilt.update(self.tests[each].key for each in operands if each in self.tests)

    def visit(self, body: Body) -> None:
        for statement in body:
            if isinstance(statement, Compute):
                self._compute(statement)
                continue
            if isinstance(statement, If):
                for arm in statement.arms:
                    self.visit(arm)
                for result, *given in zip(statement.results, *statement.yields):
                    if use(result) in self.owners:
                        self._define(result, statement.condition, *map(self.history.get, given))
            elif isinstance(statement, Loop):
                held = [carry for carry in statement.carries if carry.initial in self.owners]
                for carry in held:
                    self._define(carry.variable, "before", statement, self.history[carry.initial])
                self.visit(statement.body)
                for carry in held:
                    ends = self.history[carry.initial], self.history[carry.next]
                    self._define(carry.result, "after", statement, *ends)
            self.spoil_tests(operands_of(statement))

    def _compute(self, op: Compute) -> None:
        held = [operand for operand in op.operands if operand in self.owners]
        tests = [self.tests[operand] for operand in op.operands if operand in self.tests]
        others = [x for x in op.operands if x not in self.owners and x not in self.tests]
        if op.opcode == "sel" and use(op.result) in self.owners:
            self._select(op)
        elif op.opcode == "and" and len(tests) == len(others) == 1:
            self.tests[op.result] = replace(tests[0], guards=tests[0].guards | {others[0]})
        elif len(held) == len(others) == 1 and not tests:
            key, history = self.owners[held[0]], self.history[held[0]]
            if ENTRIES[op.opcode].compares:
                compare = op.opcode if held[0] == op.operands[1] else swapped(op.opcode)
                self.tests[op.result] = _Test(key, history, others[0], compare)
            else:
                self.extremes[key].add(op.opcode)
                self.offers[key].append(others[0])
                self._define(op.result, key, others[0], frozenset(), history)
        else:
            self.spoil_tests(op.operands)
            self.spoilt.update(self.owners[operand] for operand in held)
            if held:
                self._define(op.result, op)

    def _select(self, op: Compute) -> None:
        condition, yes, no = op.operands
        carry, test = self.owners[use(op.result)], self.tests.get(condition)
        self.spoil_tests([yes, no])
        if yes in self.owners and no in self.owners:
            self.spoil_tests([condition])
            self._define(op.result, condition, self.history[yes], self.history[no])
            return
        keeps = yes in self.owners
        offer, history = (no, self.history[yes]) if keeps else (yes, self.history[no])
        self.offers[carry].append(offer)
        if test is None:
            self.rules[carry].add((None, ""))
            self._define(op.result, "free", condition, keeps, history)
            return
        is_odd = (keeps and test.guards) or (carry is test.key and offer != test.candidate)
        if is_odd or test.history != history:
            self.spoilt.add(test.key)
        self.rules[carry].add((test.key, _negated(test.compare) if keeps else test.compare))
        self._define(op.result, test.key, test.candidate, test.guards, history)


def selections(flows: Flows, carries: Iterable[Carry]) -> list[Selection]:
    """Those that are made up of `carries`."""
    webs = {
        carry: web
        for carry in carries
        if (web := flows.web(carry.variable, carry, _INTEGER_EXTREMES, compares=True))
        and _is_plain(web)
    }
    claims = Counter(value for web in webs.values() for value in web.values)
    webs = {carry: web for carry, web in webs.items() if all(claims[x] == 1 for x in web.values)}
    if not webs:
        return []
    walked = _Histories(webs)
    walked.visit(flows.loop.body)
    walked.spoil_tests(operands_of(flows.loop))
    groups: dict[int, list[Carry]] = defaultdict(list)
    for carry in webs:
        groups[walked.history[carry.next]].append(carry)
    found = (_selection(group, webs, walked) for group in groups.values())
    return [selection for selection in found if selection]


def _is_plain(web: Web) -> bool:
    """Whether no sum of indices adds to a value of the web."""
    operands = (operand for user in web.users for operand in operands_of(user))
    return all(
        operand == use(next(variables_in([operand]))) for operand in operands if web.holds(operand)
    )


def _selection(
    group: list[Carry], webs: Mapping[Carry, Web], walked: _Histories
) -> Selection | None:
    rules = {rule for carry in group for rule in walked.rules[carry]}
    if len(rules) != 1 or not walked.spoilt.isdisjoint(group):
        return None
    [(key, compare)] = rules
    seen = {test.key for test in walked.tests.values()}
    if any(carry in seen or walked.extremes[carry] for carry in group if carry is not key):
        return None
    if key is not None:
        deciding = {carry for carry, its in walked.rules.items() if key in dict(its)}
        if key not in group or not deciding.issubset(group) or compare not in EXTREMES:
            return None
        if not walked.extremes[key] <= {EXTREMES[compare]}:
            return None
    offers = {carry: walked.offers[carry] for carry in group}
    if not all(offers.values()):
        return None
    return Selection({carry: webs[carry] for carry in group}, offers, key, compare)


def first_values(selection: Selection) -> Bindings:
    """What a search of one iteration alone starts from: a key that any candidate can beat."""
    values: Bindings = {}
    for carry, offers in selection.offers.items():
        type = scalar_type(carry.variable.type)
        if carry is selection.key:
            values[carry.variable] = identity(EXTREMES[selection.compare], type)
        else:  # If every offer is this constant, the selects fold away.
            values[carry.variable] = use(constant(offers[0]) or Constant(type, 0))
    return values


def with_flag(selection: Selection, body: Body) -> tuple[Body, Operand]:
    """Adds code for whether the body took any candidate, unless the key shows that."""
    companions = [carry for carry in selection.webs if carry is not selection.key]
    if not companions or selection.compare.endswith("t"):
        return body, TRUE
    flags: dict[Operand, Operand] = {use(companions[0].variable): FALSE}
    web = selection.webs[companions[0]]

    def flag(value: SSAValue) -> SSAValue:
        flags[use(value)] = made = variable(mlir_type("i1"))
        return made

    def shadow(code: Body) -> Body:
        out: list[Statement] = []
        for statement in code:
            if isinstance(statement, Compute) and statement.result in web.values:
                condition, *choices = statement.operands
                operands = (condition, *(flags.get(choice, TRUE) for choice in choices))
                out.append(Compute(flag(statement.result), "sel", operands, statement.origin))
            elif isinstance(statement, If):
                arms = shadow(statement.arms[0]), shadow(statement.arms[1])
                held = [n for n, result in enumerate(statement.results) if result in web.values]
                yes, no = ((*given, *(flags[given[n]] for n in held)) for given in statement.yields)
                results = (*statement.results, *(flag(statement.results[n]) for n in held))
                statement = replace(statement, results=results, arms=arms, yields=(yes, no))
            elif isinstance(statement, Loop):
                carries = [carry for carry in statement.carries if carry.variable in web.values]
                starts = [flag(carry.variable) for carry in carries]
                inner = shadow(statement.body)
                added = (
                    Carry(start, flags[carry.initial], flags[carry.next], flag(carry.result))
                    for start, carry in zip(starts, carries)
                )
                statement = replace(statement, body=inner, carries=(*statement.carries, *added))
            out.append(statement)
        return tuple(out)

    return shadow(body), flags[companions[0].next]


def merge(
    selection: Selection, loop: Loop, took: Operand, copied: Bindings, out: list[Statement]
) -> dict[Carry, Operand]:
    """The next values: those that the `copied` body found, if they beat the carried ones."""
    key, took, following = selection.key, bind(took, copied), {}
    if key is not None:
        pair = bind(key.next, copied), use(key.variable)
        beats = compute(out, loop.origin, selection.compare, *pair)
        took = compute(out, loop.origin, "and", took, beats)
        if (extreme := EXTREMES[selection.compare]) in _INTEGER_EXTREMES:
            following[key] = compute(out, loop.origin, extreme, *pair)
    for carry in selection.webs:
        if carry not in following:
            choices = bind(carry.next, copied), use(carry.variable)
            following[carry] = compute(out, loop.origin, "sel", took, *choices)
    return following
