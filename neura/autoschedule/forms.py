"""The forms of a stage: the orders and groupings of its loops, before any is unrolled."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, product, takewhile

from neura.autoschedule.trees import Directives, Trees, chains_in
from neura.autoschedule.unrolling import Unrolling
from neura.cost.timing import Estimates, LikelyValues
from neura.schedule.apply import open_spans
from neura.schedule.directives import Directive
from neura.schedule.domains import is_rectangular
from neura.schedule.reorder import band_of
from neura.schedule.tree import Compute, Loop, Store, computed_in, loops_in, variables_in, walk

SPECIALIZE_FROM = 128
_MOST_FRONTS = 27
"""How many choices of loops are tried for a wavefront."""
_LARGEST_WINDOW = 49


def usual_forms(trees: Trees, estimates: Estimates) -> list[Directives]:
    """The stage as it is, and distributed into nests that are as perfect as can be."""
    start, body = list[Directive](), trees.written
    likely = LikelyValues(estimates, computed_in(body))
    spans = [likely.value(span) for span in open_spans(body)]
    if likely.guessed or None in spans:
        shortest = min((span for span in spans if span), default=4 * SPECIALIZE_FROM)
        trips = max(min(SPECIALIZE_FROM, shortest // 4), 1)
        start.append(Directive("specialize", (), (trips,), trees.stage))
        if trees.body(tuple(start)) is None:
            return []
    if any(
        isinstance(statement, Compute) and statement.opcode in ("sel", "mul", "divu", "remu")
        for statement in walk(body)
    ):
        start.append(Directive("reduce_strength", stage=trees.stage))
    plain = tuple(start)
    # A loop of one trip, such as a network's batch, would take a counter and an operand.
    for loop in trees.loops(plain):
        if loop.level.trips == 1 and len(trees.loops(plain)) > 1:
            plain = _with(trees, plain, "unroll", loop)
    return list(dict.fromkeys((plain, _distributed(trees, plain))))


def _with(trees: Trees, form: Directives, kind: str, loop: Loop) -> Directives:
    """The form with one more directive, if that is legal."""
    longer = (*form, Directive(kind, (loop.name,)))
    return longer if trees.is_free(loop.name) and trees.body(longer) is not None else form


def _distributed(trees: Trees, form: Directives) -> Directives:
    for loop in reversed(trees.loops(form)):
        if loops_in(loop.body) and (apart := _with(trees, form, "distribute", loop)) != form:
            form = _rejoined(trees, apart, loop, {other.name for other in trees.loops(form)})
    return form


def _rejoined(trees: Trees, form: Directives, whole: Loop, before: set[str]) -> Directives:
    """Fuses neighbouring parts of a distributed loop that hold no loops, to save their launches."""
    parts = {x.name: x for x in trees.loops(form) if x.name == whole.name or x.name not in before}
    for is_innermost, run in groupby(parts.values(), lambda part: not loops_in(part.body)):
        names = tuple(part.name for part in run)
        longer = (*form, Directive("fuse", names))
        if is_innermost and names[1:] and trees.body(longer) is not None:
            form = longer
    return form


def irregular_forms(trees: Trees, unrolling: Unrolling, plain: Directives) -> list[Directives]:
    """The forms for nests whose bounds change from row to row, or whose rows cannot be jammed."""
    forms = list(_skewed(trees, unrolling, plain))
    for nest in _triangular(trees, plain):
        spilled = _with(trees, plain, "spill", nest)
        if spilled != plain:
            forms.append(_distributed(trees, spilled))
        else:
            # Where the rows must run in turn, a loop further in may still come apart.
            for inner in (loop for loop in nest.body if isinstance(loop, Loop)):
                if (inside := _with(trees, plain, "spill", inner)) != plain:
                    forms.append(_distributed(trees, inside))
        apart = _with(trees, spilled, "distribute", nest)
        for part in _triangular(trees, apart):
            if part.origin is nest.origin:
                forms += _wavefronts(trees, apart, part)
    return forms


def _triangular(trees: Trees, form: Directives) -> list[Loop]:
    """The outermost loops whose index is in the bounds of a loop inside."""
    found: dict[str, Loop] = {}
    for chain in trees.chains(form):
        bounding = set(variables_in(bound for loop in chain for bound in loop.bounds))
        if nest := next((loop for loop in chain if loop.index in bounding), None):
            found.setdefault(nest.name, nest)
    return [nest for nest in found.values() if all(trees.is_free(x.name) for x in loops_in([nest]))]


def _wavefronts(trees: Trees, form: Directives, nest: Loop) -> Iterator[Directives]:
    """Those that leave only rectangles within a front. A loop may be skewed to start at zero."""
    choices = product(*(chain for chain in chains_in((nest,))))
    named = dict.fromkeys(tuple(dict.fromkeys((nest, *choice))) for choice in choices)
    for loops in islice((loops for loops in named if loops[1:]), _MOST_FRONTS):
        front = Directive("wavefront", tuple(loop.name for loop in loops))
        skews = [
            Directive("skew", (nest.name, loop.name), (-slope,))
            for loop in loops[1:]
            if (slope := loop.lower[0].terms.get(nest.index, 0) if loop.lower else 0)
        ]
        for moved in dict.fromkeys([(*form, front), (*form, *skews, front)]):
            draft = trees.body(moved, checks=False)
            inside = (
                chain[n + 1 :]
                for chain in chains_in(draft or ())
                for n, loop in enumerate(chain)
                if loop.name.startswith(f"{nest.name}_front")
            )
            if draft and all(map(is_rectangular, inside)) and trees.body(moved) is not None:
                yield moved


def _skewed(trees: Trees, unrolling: Unrolling, form: Directives) -> Iterator[Directives]:
    """A sweep whose rows can be jammed only once each lags behind the one before."""
    for chain in trees.chains(form):
        if len(chain) < 2 or band_of(chain[-2])[-1] is not chain[-1] or chain[-2].carries:
            continue
        names = chain[-2].name, chain[-1].name
        if not all(map(trees.is_free, names)) or unrolling.largest_jam(form, names[0]) > 1:
            continue
        skews = ((*form, Directive("skew", names, (factor,))) for factor in (1, 2))
        yield from islice((x for x in skews if unrolling.largest_jam(x, names[0]) > 1), 1)


def orders(trees: Trees, form: Directives, chain: Sequence[Loop]) -> list[Directives]:
    """The form with each other loop of the innermost band moved innermost."""
    band = next(band for loop in chain if (band := band_of(loop))[-1] is chain[-1])
    names = [loop.name for loop in band if (loop.level.trips or 2) > 1][-4:]
    moves = [(*names[n + 1 :], names[n]) for n in range(len(names) - 1)]
    forms = [
        (*form, Directive("interchange", order))
        for order in moves
        if all(map(trees.is_free, order))
    ]
    if stationary := _weight_stationary(band):
        forms += [(*form, *stationary)] if all(trees.is_free(loop.name) for loop in band) else []
    return [moved for moved in forms if trees.body(moved) is not None]


def _weight_stationary(band: Sequence[Loop]) -> Directives:
    """The order of a convolution in which a launch takes a few weights across the whole image.

    Before:  for f { for h { for w { for c { for y { for x { S } } } } } }
    After:   for f { for c { for h { for w { S(0, 0); S(0, 1); ... } } } }
    """
    stores = [statement for statement in band[-1].body if isinstance(statement, Store)]
    stored = set(variables_in(subscript for store in stores for subscript in store.subscripts))
    outputs = list(takewhile(lambda loop: loop.index in stored, band))
    if len(outputs) < 3 or len(outputs) == len(band):
        return ()
    channels, *window = band[len(outputs) :]
    if math.prod(loop.level.trips or math.inf for loop in window) > _LARGEST_WINDOW:
        return ()
    order = Directive("interchange", tuple(loop.name for loop in (channels, *outputs[-2:])))
    return (order, *(Directive("unroll", (loop.name,)) for loop in reversed(window)))
