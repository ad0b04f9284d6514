"""When the low words of an op's operands are enough, and what a launch must check to make it so."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from neura.dataflow.graph import Carried, GraphValue, Node, is_passed, scalar
from neura.dataflow.ranges import GraphRanges, Loop
from neura.dataflow.short_indices import bias, in_bounds
from neura.isa.intervals import Interval, whole
from neura.isa.support import subscript_type
from neura.isa.types import WIDTH, BufferType

USUAL_CHECK = 1 << 30
"""Launch values up to this size leave room for a sum of two."""

_WRAPPING = frozenset(("mov", "sel", "add", "sub", "mul", "and", "or", "xor"))
_RESIZING = frozenset(("sext", "zext", "trunc"))
_ORDERS = ("lt", "le", "gt", "ge")
_ON_EITHER = ("icmp_eq", "icmp_ne", "minu", "maxu", *(f"icmp_u{order}" for order in _ORDERS))
"""Extending the sign keeps the unsigned order of words, as extending by zeros does."""

_ON_SIGNED = frozenset(
    (
        *(*_ON_EITHER, *(f"icmp_s{order}" for order in _ORDERS)),
        *("min", "max", "abs", "div", "rem", "floordiv", "ceildiv", "mod", "sitofp"),
        *("ipowi", "fpowi"),
    )
)
_ON_UNSIGNED = {
    **{name: name for name in (*_ON_EITHER, "divu", "remu", "ceildivu", "uitofp", "ctpop")},
    **{f"icmp_s{order}": f"icmp_u{order}" for order in _ORDERS},
    "min": "minu",
    "max": "maxu",
    "abs": "mov",
    "sitofp": "uitofp",
    "div": "divu",
    "floordiv": "divu",
    "ceildiv": "ceildivu",
    "rem": "remu",
    "mod": "remu",
}


class WordSize:
    """The widest integer of a narrow array, and the intervals that it holds."""

    def __init__(self, type: str) -> None:
        self.type, self.bits = type, WIDTH[type]
        self.signed, self.unsigned = whole(type), Interval(0, (1 << self.bits) - 1)
        self.is_short = subscript_type(type) != type

    def is_wide(self, value: GraphValue) -> bool:
        return WIDTH.get(scalar(value), 0) > self.bits

    def holds(self, interval: Interval) -> bool:
        return self.signed.holds(interval) or self.unsigned.holds(interval)

    def checks(self) -> list[Interval]:
        """The intervals that a launch may hold its values to, the widest first."""
        powers = [self.bits - 2, 3 * self.bits // 4 - 2, self.bits // 2 - 1]
        sizes = (1 << power for power in [self.bits - 1] * self.is_short + powers)
        return [Interval(low, size - 1) for size in sizes for low in (-size, 0)]


def index_intervals(access: Node, ranges: GraphRanges) -> list[Interval]:
    """Where its indices lie whenever it is in bounds."""
    buffer = access.inputs[1 if access.stores else 0].type
    assert isinstance(buffer, BufferType)
    return in_bounds([ranges[index] for index in access.indices], access.subscripts, buffer.shape)


def on_words(node: Node, ranges: GraphRanges, word: WordSize) -> str | None:
    """The op of the table that gives the node's low word from those of its operands, if any."""
    wide = [ranges[operand] for operand in node.inputs if word.is_wide(operand)]
    return _proved(node.opcode, wide, word)


def _proved(opcode: str, wide: Sequence[Interval], word: WordSize) -> str | None:
    """`wide` has the intervals of the operands that are wider than the word."""
    if opcode in _WRAPPING | _RESIZING:
        return opcode
    if not wide:
        return None
    if opcode in ("shl", "lshr", "ashr"):
        value, count = wide
        if not word.holds(count):
            return None
        if opcode == "shl" or (opcode == "ashr" and word.signed.holds(value)):
            return opcode
        return "lshr" if word.unsigned.holds(value) else None
    if opcode in _ON_SIGNED and all(map(word.signed.holds, wide)):
        return opcode
    return _ON_UNSIGNED.get(opcode) if all(map(word.unsigned.holds, wide)) else None


def on_pairs(node: Node, ranges: GraphRanges, word: WordSize) -> str | None:
    """The op that gives the node's two low words from those of its operands, if any.

    It is the node's own, unless its type has more than two words.
    """
    opcode, pair = node.opcode, f"i{2 * word.bits}"
    wide = [ranges[x] for x in node.inputs if WIDTH[scalar(x)] > WIDTH[pair]]
    return _proved(opcode, wide, WordSize(pair)) if wide else opcode


def launch_checks(
    loop: Loop, results: Sequence[Carried], word: WordSize
) -> dict[GraphValue, Interval]:
    """The intervals to check launch values against, so that the most can be proved."""
    plain, is_wide = GraphRanges(loop, {}), word.is_wide
    computed = (n for n in loop.nodes if not n.invariant and n.computes and n.touches(is_wide))
    wanted: list[Node | Carried] = [*computed, *filter(is_wide, results)]
    wanted += (node for node in loop.nodes if node.accesses and word.is_short)
    unproved = [value for value in wanted if not _is_proved(value, plain, word)]

    def checks_for(values: Iterable[GraphValue], check: Interval) -> dict[GraphValue, Interval]:
        found = (x.indices if isinstance(x, Node) and x.accesses else [x] for x in values)
        sources = _launch_indices(loop, word, chain(*found), lambda bounds: bounds)
        return {source: check for source in sources if not check.holds(plain[source])}

    best: dict[GraphValue, Interval] = {}
    most = 0
    for check in word.checks():
        if most < len(unproved) and (assumed := checks_for(unproved, check)):
            ranges = GraphRanges(loop, assumed)
            proved = [value for value in unproved if _is_proved(value, ranges, word)]
            if len(proved) > most:
                best, most = checks_for(proved, check), len(proved)
    # A subscript needs no proof, since one that is in bounds fits a word. But a launch value that
    # lost its high bits would hide an access out of bounds. A counter meets that before its end.
    indices = (index for node in loop.nodes if node.accesses for index in node.indices)
    sources = _launch_indices(loop, word, indices, lambda bounds: bounds[::2])
    unsure = (source for source in sources if not _suits_an_index(plain[source], word))
    return dict.fromkeys(unsure, word.signed) | best


def _suits_an_index(interval: Interval, word: WordSize) -> bool:
    return bias(interval, word.type) is not None if word.is_short else word.signed.holds(interval)


def _is_proved(value: Node | Carried, ranges: GraphRanges, word: WordSize) -> bool:
    if isinstance(value, Carried):
        return word.holds(ranges[value])
    if value.accesses:
        return all(_suits_an_index(interval, word) for interval in index_intervals(value, ranges))
    return on_words(value, ranges, word) is not None


def _launch_indices(
    loop: Loop,
    word: WordSize,
    values: Iterable[GraphValue],
    of_bounds: Callable[[Sequence[GraphValue]], Sequence[GraphValue]],
) -> list[GraphValue]:
    """The launch values of type `index` that the wide `values` are computed from.

    `of_bounds` picks those that count among a loop's start, end and step.
    """
    seen: dict[GraphValue, None] = {}
    bounds = {bound for level in loop.levels for bound in level}
    pending = list(values)
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen[value] = None
        if isinstance(value, Carried):
            pending += (value.initial, value.next)
            pending += (bound for level in loop.levels for bound in of_bounds(level))
        elif isinstance(value, Node) and value.opcode == "counter":
            pending += of_bounds(loop.levels[value.level])
        elif isinstance(value, Node) and not value.invariant and value.computes:
            pending += filter(word.is_wide, value.operands)
    passed = filter(is_passed, seen)
    return [value for value in passed if scalar(value) == "index" or value in bounds]
