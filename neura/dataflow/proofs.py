"""When the low words of an op's operands are enough, and what a launch must check to make it so."""

from collections.abc import Callable, Iterable, Sequence

from neura.dataflow.graph import Carried, GraphValue, Node, is_passed, scalar
from neura.dataflow.ranges import GraphRanges, Loop
from neura.isa.intervals import Interval, whole
from neura.isa.types import WIDTH, WORD

SIGNED = whole(WORD)
UNSIGNED = Interval(0, (1 << WIDTH[WORD]) - 1)

USUAL_CHECK = 1 << 30
"""Launch values up to this size leave room for a sum of two."""
_CHECKS = tuple(
    Interval(low, size - 1) for size in (USUAL_CHECK, 1 << 22, 1 << 15) for low in (-size, 0)
)
"""The intervals that a launch may hold its values to, the widest first."""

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


def is_wide(value: GraphValue) -> bool:
    return WIDTH.get(scalar(value), 0) > WIDTH[WORD]


def fits_word(interval: Interval) -> bool:
    return SIGNED.holds(interval) or UNSIGNED.holds(interval)


def on_words(node: Node, ranges: GraphRanges) -> str | None:
    """The op of the table that gives the node's low word from those of its operands, if any."""
    opcode = node.opcode
    if opcode in _WRAPPING | _RESIZING:
        return opcode
    wide = [ranges[operand] for operand in node.inputs if is_wide(operand)]
    if not wide:
        return None
    if opcode in ("shl", "lshr", "ashr"):
        value, count = wide
        if not fits_word(count):
            return None
        if opcode == "shl" or (opcode == "ashr" and SIGNED.holds(value)):
            return opcode
        return "lshr" if UNSIGNED.holds(value) else None
    if opcode in _ON_SIGNED and all(map(SIGNED.holds, wide)):
        return opcode
    return _ON_UNSIGNED.get(opcode) if all(map(UNSIGNED.holds, wide)) else None


def launch_checks(loop: Loop, results: Sequence[Carried]) -> dict[GraphValue, Interval]:
    """The intervals to check launch values against, so that the most can be proved."""
    plain = GraphRanges(loop, {})
    computed = (n for n in loop.nodes if not n.invariant and n.computes and n.touches(is_wide))
    wanted: list[Node | Carried] = [*computed, *filter(is_wide, results)]
    unproved = [value for value in wanted if not _is_proved(value, plain)]

    def checks_for(values: Iterable[GraphValue], check: Interval) -> dict[GraphValue, Interval]:
        sources = _launch_indices(loop, values, lambda bounds: bounds)
        return {source: check for source in sources if not check.holds(plain[source])}

    best: dict[GraphValue, Interval] = {}
    most = 0
    for check in _CHECKS:
        if most < len(unproved) and (assumed := checks_for(unproved, check)):
            ranges = GraphRanges(loop, assumed)
            proved = [value for value in unproved if _is_proved(value, ranges)]
            if len(proved) > most:
                best, most = checks_for(proved, check), len(proved)
    # A subscript needs no proof, since one that is in bounds fits a word. But a launch value that
    # lost its high bits would hide an access out of bounds. A counter meets that before its end.
    indices = (index for node in loop.nodes if node.accesses for index in node.indices)
    sources = _launch_indices(loop, indices, lambda bounds: bounds[::2])
    return {source: SIGNED for source in sources if not SIGNED.holds(plain[source])} | best


def _is_proved(value: Node | Carried, ranges: GraphRanges) -> bool:
    if isinstance(value, Carried):
        return fits_word(ranges[value])
    return on_words(value, ranges) is not None


def _launch_indices(
    loop: Loop,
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
            pending += filter(is_wide, value.operands)
    passed = filter(is_passed, seen)
    return [value for value in passed if scalar(value) == "index" or value in bounds]
