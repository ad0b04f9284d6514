"""Subscripts that are not affine, but never name an element twice.

In `out[k++] = x`, a value that the loop carries only ever grows, so each store has an element of
its own. So it has if the subscript is an injective function of that value, or of the loop's index.

Integers wrap round, so such a value does come back in the end. The answer is therefore a distance:
the iterations that it needs to go half way round. All sums here hold modulo 2 to the least width
among the values that they pass through, which makes casts transparent.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from xdsl.ir import SSAValue

from neura.analysis.linear import Atom, Linear
from neura.analysis.loops import Level
from neura.analysis.memory import Access
from neura.dialects.scalars import buffer_type, scalar_type
from neura.isa.types import WIDTH, Constant

Term = SSAValue | Constant | Linear
"""An operand. One of type `index` is a sum."""

Decided = Mapping[Term, bool]
"""Conditions whose values are known."""

_CASTS = ("mov", "sext", "zext", "trunc")
_MAX_DEPTH = 64


class Code(Protocol):
    """The loops that are analysed, in the IR or in a schedule's tree."""

    levels: Sequence[Level]

    def depth(self, atom: Atom) -> int: ...

    def definition(self, value: SSAValue) -> tuple[str, Sequence[Term]]:
        """An opcode and its operands; "" if there is none. A conditional's result is a `sel`."""
        ...

    def branches(self, access: Access) -> Iterable[tuple[Term, bool]]:
        """The conditions that lead to the access."""
        ...


@dataclass(frozen=True, slots=True)
class Gain:
    """How much greater one value is than another: from `low` to `high`, modulo 2 to the `width`.

    With `or_width`, an `or` of that width may add any amount more. Its result is a subscript, so it
    is not negative, and only the other ops can take the value through the negative numbers.
    """

    low: int
    high: int
    width: int = 64
    or_width: int | None = None

    def __add__(self, other: "Gain") -> "Gain":
        return self._with(other, self.low + other.low, self.high + other.high)

    def __mul__(self, scale: int) -> "Gain":
        low, high = sorted((self.low * scale, self.high * scale))
        return replace(self, low=low, high=high)

    def __or__(self, other: "Gain") -> "Gain":
        return self._with(other, min(self.low, other.low), max(self.high, other.high))

    def _with(self, other: "Gain", low: int, high: int) -> "Gain":
        widest = max(self.or_width or 0, other.or_width or 0)
        return Gain(low, high, min(self.width, other.width), widest or None)

    @property
    def size(self) -> int:
        return max(-self.low, self.high)


@dataclass(frozen=True, slots=True)
class _Subscript:
    """An injective `function` of `scale` × `core` + `constant`, modulo 2 to the `width`.

    The function is its steps, the last first. If the core is an `or` with a mask, that may be
    `cleared` again first.
    """

    function: tuple[tuple[str, Term], ...]
    core: SSAValue
    constant: int
    width: int
    scale: int = 1
    cleared: Term | None = None
    lost: int = 0
    """How many of the top bits the function shifts out."""

    @property
    def is_affine(self) -> bool:
        """Whether the function only adds values that stand still, which `scale` may have scaled."""
        return all(opcode in ("add", "sub", "scale") for opcode, _ in self.function)


def width_of(value: SSAValue) -> int:
    return WIDTH[scalar_type(value.type)]


def number_of(term: Term) -> int | None:
    if isinstance(term, Linear):
        return term.value
    return term.signed if isinstance(term, Constant) else None


def lone_value(term: Term) -> SSAValue | None:
    """The value, if the term is nothing more than one."""
    if isinstance(term, Linear):
        atom = next(iter(term.terms), None)
        return atom if isinstance(atom, SSAValue) and term == Linear(0, {atom: 1}) else None
    return None if isinstance(term, Constant) else term


class Gains:
    """The gains of values over one `base`, under conditions that are `decided`.

    `natural` are values that are known not to be negative.
    """

    def __init__(
        self, code: Code, base: SSAValue, decided: Decided, natural: Iterable[SSAValue] = ()
    ) -> None:
        self.code, self.decided, self.natural = code, decided, set(natural)
        self._known: dict[SSAValue, Gain | None] = {base: Gain(0, 0, width_of(base))}

    def of(self, term: Term, budget: int = _MAX_DEPTH) -> Gain | None:
        if isinstance(term, Linear) and all(isinstance(atom, SSAValue) for atom in term.terms):
            parts = [Linear(0, {atom: factor}) for atom, factor in term.terms.items()]
            return self._sum([lone_value(part) or part for part in parts], term.constant, budget)
        if not isinstance(term, SSAValue) or not budget:
            return None
        if term not in self._known:
            found = self._derive(term, budget - 1)
            self._known[term] = found and found + Gain(0, 0, width_of(term))
        return self._known[term]

    def _derive(self, value: SSAValue, budget: int) -> Gain | None:
        match self.code.definition(value):
            case opcode, [source] if opcode in _CASTS:
                return self.of(source, budget)
            case "add", operands:
                return self._sum(operands, 0, budget)
            case "sub", [left, right]:
                found, less = self.of(left, budget), self._range(right)
                return found and less and found + less * -1
            case "sel", [condition, yes, no]:
                if condition in self.decided:
                    return self.of(yes if self.decided[condition] else no, budget)
                first, second = self.of(yes, budget), self.of(no, budget)
                return first and second and first | second
            case "or", [left, right]:
                for source, mask in ((left, right), (right, left)):
                    if found := self.of(source, budget):
                        if (bits := self._range(mask)) and bits.low >= 0:
                            return found + Gain(0, bits.high)
                        if value in self.natural:
                            return found + Gain(0, 0, or_width=width_of(value))
        return None

    def _sum(self, parts: Sequence[Term], constant: int, budget: int) -> Gain | None:
        """One of the parts leads to the base, and the others are small."""
        ranges = [self._range(part) for part in parts]
        if ranges.count(None) != 1:
            return None
        rest = parts[ranges.index(None)]
        if isinstance(rest, Linear) and list(rest.terms.values()) != [1]:
            return None
        found = self.of(rest, budget)
        return found and sum(filter(None, ranges), found + Gain(constant, constant))

    def _range(self, term: Term, budget: int = 4) -> Gain | None:
        """The term's signed value, as its gain over zero."""
        if (number := number_of(term)) is not None:
            return Gain(number, number)
        if (value := lone_value(term)) is None or not budget:
            return None
        match self.code.definition(value):
            case "zext", [SSAValue() as source] if width_of(source) <= 16:
                if source in self.decided:
                    return Gain(int(self.decided[source]), int(self.decided[source]))
                return Gain(0, (1 << width_of(source)) - 1)
            case "sext", [source]:
                return self._range(source, budget - 1)
            case "and", [_, mask] if (number := number_of(mask)) is not None and number >= 0:
                return Gain(0, number)
            case "sel", [_, yes, no]:
                first, second = self._range(yes, budget - 1), self._range(no, budget - 1)
                return first and second and first | second
            case "add", [left, right]:
                first, second = self._range(left, budget - 1), self._range(right, budget - 1)
                total = first and second and first + second
                return total if total and total.size < 1 << width_of(value) - 1 else None
        return None


class Induction:
    """The facts about the subscripts of one pipelined loop, whose iterations are flattened.

    `carried` has the next value of each that it carries. `goes_on` holds in each iteration but the
    last, and `accesses` are those that it surely makes if their conditions hold.
    """

    def __init__(
        self,
        code: Code,
        carried: Mapping[SSAValue, Term],
        goes_on: Term | None,
        accesses: Sequence[Access],
    ) -> None:
        self.code, self.carried, self.accesses = code, carried, accesses
        self._going_on = self._closed([] if goes_on is None else [(goes_on, True)])
        self._decided: dict[Access, Decided] = {}
        self._subscripts: dict[tuple[Access, int], list[_Subscript | None]] = {}
        self._gains: dict[object, Gains] = {}
        self._knows: dict[Access, bool] = {}

    def knows_of(self, *accesses: Access) -> bool:
        """Whether any of the facts could apply to each of the accesses."""
        return all(map(self._knows_of, accesses))

    def _knows_of(self, access: Access) -> bool:
        if access not in self._knows:
            self._knows[access] = any(
                self._masks(found) or any(self._gain(base, found.core, access) for base in bases)
                for k, level in enumerate(self.code.levels)
                for bases in [self._steps(level)]
                for found in filter(None, self._subscripts_of(access, k))
            )
        return self._knows[access]

    def never_meet(self, a: Access, b: Access, carrier: int) -> bool:
        """Whether a subscript of one has a bit that the other's lacks, in one run of a level."""
        for first, second in self._pairs(a, b, carrier):
            if (first.cleared is None) != (second.cleared is None):
                mask = first.cleared or second.cleared
                is_whole = min(first.width, second.width) - first.lost == width_of(first.core)
                if mask is not None and is_whole and self._is_not_zero(mask, a):
                    return True
        return False

    def least_distance(self, a: Access, b: Access, carrier: int) -> int:
        """The fewest iterations by which `b` may follow `a` on one element, in a later iteration.

        The levels outside `carrier` stand still.
        """
        steps = self._steps(self.code.levels[carrier]).items()
        pairs = self._pairs(a, b, carrier)
        return max((self._apart(a, b, *pair, *step) for pair in pairs for step in steps), default=1)

    def _steps(self, level: Level) -> dict[SSAValue, Term]:
        if level.index is None or level.step.terms:
            return dict(self.carried)
        return {**self.carried, level.index: Linear(0, {level.index: 1}) + level.step}

    def _apart(
        self,
        a: Access,
        b: Access,
        first: _Subscript,
        second: _Subscript,
        base: SSAValue,
        following: Term,
    ) -> int:
        """From `a`, the value goes on to the next iteration, through whole ones, and up to `b`."""
        at_a, at_b = self._gain(base, first.core, a), self._gain(base, second.core, b)
        step = at_a and at_b and self._gains_over(base, self._in_every_step(a)).of(following)
        if not (at_a and at_b and step):
            return 1
        rest = self._gain(first.core, following, a, goes_on=True)
        if rest is None:
            if at_a.or_width or not (whole := self._gain(base, following, a, goes_on=True)):
                return 1
            rest = whole + at_a * -1
        rest, at_b, step = (gain * first.scale for gain in (rest, at_b, step))
        gap = second.constant - first.constant
        ends = rest + at_b + Gain(gap, gap, max(min(first.width, second.width) - first.lost, 1))
        both = ends | step
        if both.or_width and (first.scale != 1 or both.or_width != both.width):
            return 1
        grows = step.low >= 0 and ends.low > 0
        shrinks = step.high <= 0 and ends.high < 0 and both.or_width is None
        spare = (1 << both.width - 1) - rest.size - at_b.size - abs(gap)
        return max(spare // max(step.size, 1), 1) if grows or shrinks else 1

    def _gain(
        self, base: SSAValue, term: Term, access: Access, goes_on: bool = False
    ) -> Gain | None:
        """In an iteration in which the access runs, and which another follows if it `goes_on`."""
        decided = {**self._decided_at(access), **(self._going_on if goes_on else {})}
        return self._gains_over(base, decided).of(term)

    def _gains_over(self, base: SSAValue, decided: Decided) -> Gains:
        if (key := (base, *decided.items())) not in self._gains:
            sure = (x for x in self.accesses if self._decided_at(x).items() <= decided.items())
            natural = filter(None, map(self._natural, sure))
            self._gains[key] = Gains(self.code, base, decided, natural)
        return self._gains[key]

    def _natural(self, access: Access) -> SSAValue | None:
        """A value that is not negative, or else the access faults."""
        subscripts = access.subscripts or ()
        if len(subscripts) != 1 or (value := lone_value(subscripts[0])) is None:
            return None
        match self.code.definition(value):
            case "sext" | "mov", [source]:
                return lone_value(source)
            case "zext", [SSAValue() as source]:
                [size] = buffer_type(access.buffer.type).shape
                return source if size is not None and size <= 1 << width_of(source) - 1 else None
        return value

    # Conditions

    def _closed(self, branches: Iterable[tuple[Term, bool]]) -> dict[Term, bool]:
        """The conditions, and those of their operands that they settle."""
        found: dict[Term, bool] = {}
        pending = list(branches)
        for condition, holds in pending:
            if isinstance(condition, SSAValue) and condition not in found:
                found[condition] = holds
                opcode, operands = self.code.definition(condition)
                if opcode in ("mov", "and" if holds else "or"):
                    pending += [(operand, holds) for operand in operands]
                elif opcode == "xor" and number_of(operands[1]):
                    pending.append((operands[0], not holds))
        return found

    def _decided_at(self, access: Access) -> Decided:
        if access not in self._decided:
            self._decided[access] = self._closed(self.code.branches(access))
        return self._decided[access]

    def _in_every_step(self, access: Access) -> Decided:
        """What holds in each iteration but the last, if the access runs in any."""
        decided = self._decided_at(access).items()
        return {**{x: holds for x, holds in decided if self._is_fixed(x, 0)}, **self._going_on}

    def _is_not_zero(self, mask: Term, access: Access) -> bool:
        if (number := number_of(mask)) is not None:
            return number != 0
        for condition, holds in self._decided_at(access).items():
            assert isinstance(condition, SSAValue)
            opcode, operands = self.code.definition(condition)
            tests = ("icmp_ne", "icmp_sgt", "icmp_ugt") if holds else ("icmp_eq",)
            is_test = opcode in tests and number_of(operands[1]) == 0
            if is_test and self._source(operands[0]) == self._source(mask):
                return True
        return False

    def _source(self, term: Term) -> Term:
        while (value := lone_value(term)) and (made := self.code.definition(value))[0] == "mov":
            term = made[1][0]
        return lone_value(term) or term

    # Subscripts

    def _pairs(self, a: Access, b: Access, carrier: int) -> list[tuple[_Subscript, _Subscript]]:
        """The subscripts that can be equal only if their cores, with their constants, are."""
        found = []
        for first, second in zip(self._subscripts_of(a, carrier), self._subscripts_of(b, carrier)):
            if not (first and second and first.function == second.function):
                continue
            if first.scale != second.scale:
                continue
            # Two that have a mask's bits are equal if they are with those bits cleared, in either.
            cleared = {first.cleared, second.cleared} - {None}
            is_alike = first.constant == second.constant and first.scale == len(cleared) == 1
            if not cleared or (is_alike and cleared <= self._masks(first) & self._masks(second)):
                found.append((first, second))
        return found

    def _masks(self, subscript: _Subscript) -> set[Term]:
        opcode, operands = self.code.definition(subscript.core)
        return set(operands) if opcode == "or" else set()

    def _subscripts_of(self, access: Access, carrier: int) -> list[_Subscript | None]:
        if (key := (access, carrier)) not in self._subscripts:
            self._subscripts[key] = [self._peeled(at, carrier) for at in access.subscripts or ()]
        return self._subscripts[key]

    def _is_fixed(self, term: Term, carrier: int) -> bool:
        atoms = term.terms if isinstance(term, Linear) else [term]
        return all(isinstance(x, Constant) or self.code.depth(x) <= carrier for x in atoms)

    def _peeled(self, term: Term, carrier: int, budget: int = 12) -> _Subscript | None:
        """Takes off the ops that combine one changing value with values that stand still."""
        if isinstance(term, Constant):
            return None
        if isinstance(term, Linear):
            moving = [atom for atom in term.terms if self.code.depth(atom) > carrier]
            if len(moving) != 1 or not isinstance(atom := moving[0], SSAValue):
                return None
            factor = term.terms[atom]
            found = _times(self._peeled(atom, carrier, budget), factor)
            fixed = Linear(0, term.terms) - Linear(0, {atom: factor})
            return _plus(_then(found, "add", fixed) if fixed.terms else found, term.constant)
        itself = _Subscript((), term, 0, width_of(term))
        opcode, operands = self.code.definition(term) if budget else ("", ())
        moving_terms = [x for x in operands if not self._is_fixed(x, carrier)]
        if len(moving_terms) != 1 or opcode not in (*_CASTS, "add", "sub", "xor", "mul", "shl"):
            return itself
        if (inner := self._peeled(moving_terms[0], carrier, budget - 1)) is None:
            return itself
        inner = replace(inner, width=min(inner.width, itself.width))
        if opcode in _CASTS:
            return inner
        is_left = operands[0] is moving_terms[0]
        other = operands[1 if is_left else 0]
        number = number_of(other)
        is_plain = not (inner.function or inner.constant or inner.cleared) and inner.scale == 1
        if is_plain and opcode == "xor" and other in self._masks(inner):
            return replace(inner, cleared=other)
        match opcode, number:
            case "add", int(number):
                return _plus(inner, number)
            case "sub", int(number) if is_left:
                return _plus(inner, -number)
            case "mul", int(number) if number:
                return _times(inner, number)
            case "shl", int(number) if is_left and 0 <= number < itself.width:
                return _times(inner, 1 << number)
            case "mul" | "shl", _:
                return itself
        return _then(inner, opcode if is_left or opcode != "sub" else "sub from", other)


def _plus(subscript: _Subscript | None, number: int) -> _Subscript | None:
    """A constant passes other addends, so that `k + n + 1` is `k + 1`, and then `+ n`."""
    if subscript is None or not number:
        return subscript
    if subscript.is_affine:
        return replace(subscript, constant=subscript.constant + number)
    return _then(subscript, "add", Linear(number))


def _times(subscript: _Subscript | None, factor: int) -> _Subscript | None:
    if subscript is None or factor == 1:
        return subscript
    if not subscript.is_affine:  # Each factor of 2 loses the top bit.
        lost = subscript.lost + (factor & -factor).bit_length() - 1
        return _then(replace(subscript, lost=lost), "mul", Linear(factor))
    scaled = replace(
        subscript, scale=subscript.scale * factor, constant=subscript.constant * factor
    )
    return _then(scaled, "scale", Linear(factor)) if scaled.function else scaled


def _then(subscript: _Subscript | None, opcode: str, operand: Term) -> _Subscript | None:
    return subscript and replace(subscript, function=((opcode, operand), *subscript.function))
