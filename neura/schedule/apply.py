"""Carries out a directive on the tree of one stage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.arch.model import Architecture
from neura.isa.types import TRUE
from neura.schedule import arithmetic, registers
from neura.schedule.directives import Directive
from neura.schedule.editing import Change, bind, compute, copy, map_loops, prune, without
from neura.schedule.forwarding import forward
from neura.schedule.from_ir import Names
from neura.schedule.fusion import distribute, fuse
from neura.schedule.reorder import flattened, from_zero, interchange, strip_mine
from neura.schedule.rfactor import rfactor
from neura.schedule.schedule import suggestion
from neura.schedule.tree import (
    Allocate,
    Body,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Other,
    Refusal,
    Statement,
    Store,
    defined_in,
    loops_in,
    use,
    variable,
    variables_in,
    walk,
)
from neura.schedule.unroll import unroll, unroll_and_jam

_LONG = 256


@dataclass(frozen=True)
class Setting:
    """`private` are the buffers that no other code sees. A search may skip `checks` on drafts."""

    arch: Architecture
    fast_math: bool = False
    private: frozenset[SSAValue] = frozenset()
    checks: bool = True


def handover(results: Sequence[SSAValue]) -> Body:
    """The end of a stage, where the code after it takes its results."""
    if not results:
        return ()
    return (Other(scf.YieldOp(), tuple(results), tuple(map(use, results))),)


def is_handover(each: Statement) -> bool:
    return isinstance(each, Other) and isinstance(each.origin, scf.YieldOp)


def tidy(body: Body) -> Body:
    if any(isinstance(each, Compute) and each.opcode == "mov" for each in walk(body)):
        body = copy(body, {})
    return prune(body, set())


def loop_names(body: Body) -> list[str]:
    return [name for name in dict.fromkeys(loop.name for loop in loops_in(body)) if name]


def apply(body: Body, directive: Directive, setting: Setting) -> Body:
    """Raises Refusal."""
    return still_flat(_apply(body, directive, setting))


def still_flat(body: Body) -> Body:
    """Refuses a change after which a nest that is marked flat can no longer be flattened."""
    for loop in (each for each in loops_in(body) if each.flat):
        try:
            flattened(loop)
        except Refusal as refusal:
            reason = f"{loop.name} is flattened, and then {refusal.args[0]}"
            raise Refusal(reason, "put flatten last") from None
    return body


def _apply(body: Body, directive: Directive, setting: Setting) -> Body:
    known = loop_names(body)
    for name in directive.loops:
        if name not in known:
            raise Refusal(f"there is no loop {name}", suggestion(name, known))
    kind = directive.kind
    if kind == "specialize":
        return _specialize(body, directive.numbers[0])
    if kind == "forward":
        return tidy(_drop_unread(tidy(forward(body)), setting.private))
    if kind == "fuse":
        return tidy(_fuse(body, directive.loops))
    if kind in ("interchange", "tile"):
        return tidy(_reorder(body, directive, setting))
    change = _change(directive, setting, known)

    def chosen(loop: Loop, around: Sequence[Loop]) -> Iterable[Statement]:
        wanted = loop.name in directive.loops or (loop.name and not directive.loops)
        return change(loop, around) if wanted else (loop,)

    return tidy(map_loops(body, chosen))


def _change(directive: Directive, s: Setting, taken: list[str]) -> Change:
    factor = next(iter(directive.numbers), None)
    changes: dict[str, Change] = {
        "unroll": lambda loop, _: unroll(loop, factor),
        "unroll_and_jam": lambda loop, around: unroll_and_jam(
            loop, factor, around if s.checks else None
        ),
        "rfactor": lambda loop, _: rfactor(loop, factor or 1, s.fast_math),
        "distribute": lambda loop, around: _renamed(distribute(loop, around), taken),
        "flatten": lambda loop, _: [flattened(loop)],
        "hoist": registers.hoist,
        "keep_accumulators": registers.keep_accumulators,
        "keep_recurrences": lambda loop, around: registers.keep_windows(loop, around, True),
        "keep_windows": lambda loop, around: registers.keep_windows(loop, around, False),
        "reduce_strength": lambda loop, _: [arithmetic.reduce_strength(loop, s.arch)],
        "reassociate": lambda loop, _: [arithmetic.reassociate(loop, s.fast_math)],
        "fuse_units": lambda loop, _: [arithmetic.fuse_units(loop, s.arch.units)],
    }
    return changes[directive.kind]


def _renamed(loops: list[Loop], taken: list[str]) -> list[Loop]:
    stage, _, name = loops[0].name.partition(".")
    names = Names(each.partition(".")[2] for each in taken)
    return [loops[0], *(replace(loop, name=f"{stage}.{names.take(name)}") for loop in loops[1:])]


def _fuse(body: Body, names: Sequence[str]) -> Body:
    if len(set(names)) < 2:
        raise Refusal("it needs two different loops", "name the loops to fuse")
    for second in names[1:]:
        before, body = len(loops_in(body)), fuse(body, names[0], second, ())
        if len(loops_in(body)) == before:
            raise Refusal(
                f"{second} does not follow {names[0]} in one block", "fuse the outer loops first"
            )
    return body


def _reorder(body: Body, directive: Directive, setting: Setting) -> Body:
    order = list(directive.loops)
    if directive.kind == "tile":
        sizes = dict(zip(order, directive.numbers))
        if not len(sizes) == len(order) == len(directive.numbers):
            raise Refusal(
                "it needs one size for each of its different loops", "make the lists agree"
            )
        body = map_loops(
            body, lambda x, _: [strip_mine(x, sizes[x.name]) if x.name in sizes else x]
        )
        order = [f"{name}_{part}" for part in ("outer", "inner") for name in order]

    def reorder(loop: Loop, around: Sequence[Loop]) -> Body:
        if loop.name not in order or any(each.name in order for each in around):
            return (loop,)
        if [each.name for each in loops_in([loop]) if each.name in order] == order[:2] == order:
            return (loop,)
        return (interchange(loop, order, around if setting.checks else None),)

    body = map_loops(body, reorder)
    inner = order[len(order) // 2 :] if directive.kind == "tile" else []
    return map_loops(body, lambda loop, _: [from_zero(loop) if loop.name in inner else loop])


def open_spans(body: Body) -> list[Linear]:
    """The lengths of the loops that are not constants, but are known before the stage starts."""
    inside = defined_in(body)
    loops = [
        x
        for x in loops_in(body)
        if x.name and x.step.value and (x.level.most_trips or _LONG) >= _LONG
    ]
    spans = (end - start for x in loops for end in x.upper for start in x.lower)
    return list(dict.fromkeys(x for x in spans if x.terms and inside.isdisjoint(variables_in([x]))))


def _specialize(body: Body, trips: int) -> Body:
    if not (spans := open_spans(body)):
        return body
    ends = [each for each in body if isinstance(each, Other) and is_handover(each)]
    code = tuple(each for each in body if not is_handover(each))
    if any(isinstance(each, Other | Allocate) for each in walk(code)):
        raise Refusal("it holds an op that cannot be copied", "give estimates instead")
    origin, out = loops_in(code)[0].origin, list[Statement]()
    large: Operand = TRUE
    for span in spans:
        large = compute(
            out, origin, "and", large, compute(out, origin, "icmp_sge", span, Linear(trips))
        )
    given, bindings = tuple(x for each in ends for x in each.operands), dict[SSAValue, Operand]()
    plain = map_loops(copy(code, bindings), lambda loop, _: [replace(loop, name="")])
    free = [x for each in ends for x in each.free]
    results = tuple(variable(x.type) for x in free)
    out.append(
        If(results, large, (code, plain), (given, tuple(bind(x, bindings) for x in given)), origin)
    )
    return (
        *out,
        *(
            replace(each, operands=tuple(map(use, results)))
            for each in handover(free)
            if isinstance(each, Other)
        ),
    )


def _drop_unread(body: Body, private: frozenset[SSAValue]) -> Body:
    unread = {*private, *(each.result for each in body if isinstance(each, Allocate))}
    if not unread:
        return body
    for each in walk(body):
        if isinstance(each, Load):
            unread.discard(each.buffer)
        elif isinstance(each, Other):
            unread.difference_update(each.free)
    return without(body, lambda x: isinstance(x, Store) and x.buffer in unread) if unread else body
