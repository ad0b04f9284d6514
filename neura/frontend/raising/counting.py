"""Recognises a loop that counts, and works out its bounds in front of it."""

from dataclasses import dataclass

from neura.frontend.raising.choices import choose_value
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftValue, Form, Ref, made_by
from neura.frontend.raising.integers import (
    MOST_TRIPS,
    arithmetic,
    from_form,
    limits,
    value_of,
)
from neura.frontend.raising.trial import Chain, Trial
from neura.frontend.raising.values import number
from neura.isa.ops import INTEGER_PREDICATES
from neura.isa.types import TRUE, WIDTH, Constant, is_float

_NEGATED = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_EFFECTS = ("store", "assert", "while", "for", "alloca", "unknown")
_MOST_STRIDE = 1 << 20
_MOST_BOUND = 1 << 60


@dataclass(frozen=True)
class Count:
    """A `for` whose index goes through `bounds`: a start, an end and a step."""

    bounds: list[Form]
    inits: list[Ref]
    strides: dict[int, tuple[int, bool]]
    """For each slot that need not be carried, what it gains as the index gains 1, and whether it
    does so without overflow."""
    counter: int
    """The slot that the loop tests."""
    counter_is_index: bool

    def distance(self, d: Drafter) -> Form:
        """How far the index has moved when the loop ends."""
        start, end, step = self.bounds
        return d.product(d.quotient(d.at_least(end - start, 0) + step - 1, step), step)

    def slot(self, d: Drafter, n: int, distance: Form) -> Ref:
        """Its value once the index has moved that far."""
        first, (stride, fits) = self.inits[n], self.strides[n]
        if stride == 0:
            return first
        if n == self.counter and self.counter_is_index:
            return from_form(d, self.bounds[0] + distance, first.type, fits)
        if first.type == "index":
            return d.index(Form.of(first) + distance * stride)
        return arithmetic(d, "add", first, from_form(d, distance * stride, first.type, fits), fits)


@dataclass(frozen=True)
class _Test:
    """A loop goes on while `counted`, perhaps extended, stands in `relation` to `limit`."""

    counted: Ref
    is_signed: bool
    """Whether `counted` is taken as signed."""
    relation: str
    limit: Ref
    limit_is_signed: bool


def count_of(d: Drafter, trial: Trial, tests_last: bool) -> Count | None:
    """A loop that `tests_last` runs its whole head once more than its test holds."""
    if not tests_last and any(node.kind in _EFFECTS for node in trial.head.walk()):
        return None
    steps = {
        n: chain
        for n, passed in enumerate(trial.tail.yields)
        if (chain := _step(trial, passed)) and (chain.slot, chain.scale) == (n, 1)
    }
    test = _test(trial)
    chain = trial.chain(test.counted) if test else None
    if not test or not chain or chain.slot not in steps or test.counted.type == "i1":
        return None
    measure = _Measure(d, trial, test, steps[chain.slot], chain.scale)
    if tests_last and measure.stride is None:  # Its one trip may take a step of any sign.
        return None
    if (span := measure.span(chain.never_overflows)) is None:
        return None
    step = measure.step(span)
    if tests_last:
        span = d.at_least(span + step, 1) if test.relation != "ne" else span + step
    first, start = trial.inits[chain.slot], Form()
    if first.type == "index" and step.value is not None:
        span, step = d.quotient(span + step - 1, step), Form(1)
    elif chain.scale != 1:
        return None
    is_index = measure.direction > 0 and first.type == test.counted.type != "index"
    if is_index:
        # A large unsigned start would be 2³² away from the same value in a subscript.
        start = value_of(d, first, test.is_signed)
        is_plain = start == Form.of(first) and all(x.is_counter for x, _ in start.terms)
        is_index = test.is_signed or (is_plain and _is_small(start))
    start = start if is_index else Form()
    strides = _strides(trial, steps, step)
    if chain.slot not in strides:
        strides[chain.slot] = measure.direction, steps[chain.slot].never_overflows
    return Count([start, start + span, step], trial.inits, strides, chain.slot, is_index)


def _step(trial: Trial, passed: Ref) -> Chain | None:
    is_plain = trial.source_of(passed) in trial.head.arguments
    return trial.chain(passed) if is_plain or not is_float(passed.type) else None


def _constant(chain: Chain, type: str) -> int | None:
    """The sum of the addends, if they are constants."""
    words = [factor * ref.signed for factor, ref in chain.addends if isinstance(ref, Constant)]
    if len(words) < len(chain.addends):
        return None
    return Constant.of(type, sum(words)).signed if words else 0


def _strides(trial: Trial, steps: dict[int, Chain], step: Form) -> dict[int, tuple[int, bool]]:
    found = {}
    for n, chain in steps.items():
        stride = _constant(chain, type := trial.inits[n].type)
        if stride == 0:
            found[n] = 0, True
        elif stride and step.value and stride % step.value == 0:
            is_small = abs(stride) < _MOST_STRIDE or type == "index"
            if is_small and type != "i1":
                found[n] = stride // step.value, chain.never_overflows
    return found


def _test(trial: Trial) -> _Test | None:
    flag, is_negated = trial.goes_on, False
    if (node := made_by(flag, "xor")) and node.operands[1] == TRUE:
        flag, is_negated = node.operands[0], True
    if not (node := made_by(flag, *(f"icmp_{x}" for x in INTEGER_PREDICATES))):
        return None
    relation, compares_signed = node.kind[-2:], node.kind[5] != "u"
    relation = _NEGATED[relation] if is_negated else relation
    counted, limit = node.operands
    if trial.is_invariant(counted):
        counted, limit, relation = limit, counted, _MIRRORED[relation]
    if relation == "eq" or not trial.is_invariant(limit):
        return None
    if extension := made_by(counted, "sext", "zext"):
        is_signed = extension.kind == "sext"
        return _Test(extension.operands[0], is_signed, relation, limit, compares_signed)
    return _Test(counted, compares_signed, relation, limit, compares_signed)


def _is_small(form: Form) -> bool:
    return form.low >= 0 and form.high <= 2 * MOST_TRIPS


class _Measure:
    """The first value, the limit and the step of what a loop tests."""

    def __init__(self, d: Drafter, trial: Trial, test: _Test, step: Chain, scale: int) -> None:
        self.d, self.trial, self.test, self.chain = d, trial, test, step
        self.type, self.scale = test.counted.type, scale
        stride = _constant(step, self.type)
        self.stride = stride and stride * scale
        self.direction = 1 if test.relation[0] == "l" else -1
        if self.stride and test.relation == "ne":
            self.direction = 1 if self.stride > 0 else -1

    def span(self, never_overflows: bool) -> Form | None:
        """How far the tested value may move while the test holds; None if it may wrap round."""
        d, test, stride = self.d, self.test, self.stride
        if stride is None:
            is_plain = test.is_signed or (
                self.direction > 0 and [x for x, _ in self.chain.addends] == [1]
            )
            if test.relation == "ne" or WIDTH[self.type] < 32 or not is_plain:
                return None
            if any(ref.type not in (self.type, "index") for _, ref in self.chain.addends):
                return None
        elif not 0 < stride * self.direction < 1 << 31:
            return None
        first, limit = self.trial.first(d, test.counted), self.trial.first(d, test.limit)
        if test.relation == "ne":
            return self._to_equal(first, limit, never_overflows and self.chain.never_overflows)
        is_wide_unsigned = WIDTH[self.type] == 64 and not test.is_signed
        if is_wide_unsigned and (self.direction < 0 or not _is_small(Form.of(first))):
            return self._between_unsigned(first, limit)
        begin, last = value_of(d, first, test.is_signed), value_of(d, limit, test.limit_is_signed)
        if test.is_signed and not test.limit_is_signed and (self.direction < 0 or begin.low < 0):
            return None
        if test.relation[1] == "e":
            last += self.direction
        if any(abs(edge.constant) >= _MOST_BOUND for edge in (begin, last)):
            return None
        return (last - begin) * self.direction if self._holds_end(last) else None

    def _holds_end(self, last: Form) -> bool:
        """Whether the type holds the value that ends the loop, or may be assumed to."""
        beyond = last + (abs(self.stride or 1) - 1) * self.direction
        is_unknown = WIDTH[self.type] >= 32 and (beyond.value is None or self.stride is None)
        if is_unknown and (self.test.is_signed or self.direction > 0):
            return True
        low, high = limits(self.type, self.test.is_signed)
        return beyond.high <= high if self.direction > 0 else beyond.low >= low

    def _to_equal(self, first: Ref, limit: Ref, never_overflows: bool) -> Form | None:
        d = self.d
        if limit.type != first.type:
            begin, last = value_of(d, first, self.test.is_signed), value_of(d, limit)
            span = (last - begin) * self.direction
            is_near = span.low >= 0 or (never_overflows and self.test.is_signed)
            return span if is_near and self.stride in (1, -1) and self._holds_end(last) else None
        if never_overflows:
            span = (value_of(d, limit) - value_of(d, first)) * self.direction
            return span if span.high >= 0 else None
        if self.stride not in (1, -1) and WIDTH[self.type] < 64:
            return None
        low, high = (first, limit) if self.direction > 0 else (limit, first)
        return value_of(d, arithmetic(d, "sub", high, low), is_signed=False)

    def _between_unsigned(self, first: Ref, limit: Ref) -> Form | None:
        """For 64-bit values, which an index may not hold although it holds their difference."""
        d, is_inclusive = self.d, self.test.relation[1] == "e"
        if self.direction < 0 and not self._holds_end(
            value_of(d, limit, False) - int(is_inclusive)
        ):
            return None
        low, high = (first, limit) if self.direction > 0 else (limit, first)
        span = value_of(d, arithmetic(d, "sub", high, low), is_signed=False) + int(is_inclusive)
        runs = d.op("icmp_ule", "i1", low, high)
        chosen = d.select(runs, d.index(span), d.index(Form()))
        if isinstance(chosen, DraftValue) and not chosen.form:
            chosen.low, chosen.high = 0, span.high
        return Form.of(chosen)

    def step(self, span: Form) -> Form:
        """It is positive. C works out one that is not constant only if the loop runs.

        An unsigned one that would wrap round is taken as negative, so that the run stops.
        """
        d = self.d
        if self.stride is not None:
            return Form(abs(self.stride))

        def compute() -> Ref:
            addends = ((x, self.trial.first(d, ref)) for x, ref in self.chain.addends)
            parts = (value_of(d, ref) * x for x, ref in addends)
            return d.index(sum(parts, Form()) * self.direction * self.scale)

        runs = d.op("icmp_sgt", "i1", d.index(span), d.index(Form()))
        step = Form.of(number(choose_value(d, runs, compute, lambda: d.index(Form(1))), "index"))
        return step
