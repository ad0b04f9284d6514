"""Carries out a directive on the tree of one stage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.tables import Tables
from neura.arch.model import Architecture
from neura.isa.types import TRUE
from neura.schedule import arithmetic, registers
from neura.schedule.directives import Directive
from neura.schedule.editing import Change, bind, compute, copy, map_loops, prune, without
from neura.schedule.forwarding import forward
from neura.schedule.from_ir import Names
from neura.schedule.fusion import distribute, fuse
from neura.schedule.masks import unroll_masked
from neura.schedule.reorder import flattened, from_zero, interchange, strip_mine
from neura.schedule.rfactor import rfactor
from neura.schedule.schedule import suggestion
from neura.schedule.spill import spill
from neura.schedule.stepping import interleave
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
from neura.schedule.wavefront import skew, wavefront

_LONG = 256


@dataclass(frozen=True)
class DirectiveContext:
    """What a directive needs to know besides the tree: the array, and what it may assume.

    `private` are the buffers that no other code sees. A search may skip `checks` on drafts.
    """

    arch: Architecture
    fast_math: bool = False
    private: frozenset[SSAValue] = frozenset()
    checks: bool = True
    tables: Tables = field(default_factory=dict, compare=False)


def stage_yield(results: Sequence[SSAValue]) -> Body:
    """The end of a stage, where the code after it takes its results."""
    if not results:
        return ()
    return (Other(scf.YieldOp(), tuple(results), tuple(map(use, results))),)


def is_stage_yield(statement: Statement) -> bool:
    return isinstance(statement, Other) and isinstance(statement.origin, scf.YieldOp)


def tidy(body: Body) -> Body:
    """Drops the aliases and the dead code that a transform leaves behind."""
    if any(
        isinstance(statement, Compute) and statement.opcode == "mov" for statement in walk(body)
    ):
        body = copy(body, {})
    return prune(body, set())


def loop_names(body: Body) -> list[str]:
    return [name for name in dict.fromkeys(loop.name for loop in loops_in(body)) if name]


def apply(body: Body, directive: Directive, setting: DirectiveContext) -> Body:
    """The tree after the directive. Raises Refusal if that is illegal or cannot be done."""
    return still_flat(_apply(body, directive, setting))


def still_flat(body: Body) -> Body:
    """Refuses a change after which a nest that is marked flat can no longer be flattened."""
    for loop in (nest for nest in loops_in(body) if nest.flat):
        try:
            flattened(loop)
        except Refusal as refusal:
            reason = f"{loop.name} is flattened, and then {refusal.args[0]}"
            raise Refusal(reason, "put flatten last") from None
    return body


def refuse_while(body: Body, names: Sequence[str]) -> None:
    for loop in loops_in(body):
        if loop.is_while and loop.name in names:
            reason = f"{loop.name} is a while loop, so its iterations are not known ahead"
            raise Refusal(reason, "name a for loop")


def _apply(body: Body, directive: Directive, setting: DirectiveContext) -> Body:
    known = loop_names(body)
    for name in directive.loops:
        if name not in known:
            raise Refusal(f"there is no loop {name}", suggestion(name, known))
    kind = directive.kind
    if kind not in ("interleave", "unroll", "flatten"):
        refuse_while(body, directive.loops)
    if kind == "specialize":
        return _specialize(body, directive.numbers[0])
    if kind == "forward":
        body = tidy(forward(body, setting.private, setting.tables))
        return tidy(_drop_unread(body, setting.private))
    if kind == "fuse":
        return tidy(_fuse(body, directive.loops))
    if kind == "skew":
        return tidy(_skew(body, directive))
    if kind == "spill":
        return tidy(forward(_spill(body, directive.loops[0]), (), {}))
    if kind == "wavefront":
        return tidy(_wavefront(body, directive.loops, setting))
    if kind in ("interchange", "tile"):
        return tidy(_reorder(body, directive, setting))
    change = _change(directive, setting, known)

    def chosen(loop: Loop, around: Sequence[Loop]) -> Iterable[Statement]:
        wanted = loop.name in directive.loops or (loop.name and not directive.loops)
        return change(loop, around) if wanted else (loop,)

    changed = map_loops(body, chosen)
    return body if changed is body else tidy(changed)


def _change(directive: Directive, setting: DirectiveContext, taken: list[str]) -> Change:
    """What a directive that works on one loop at a time does to each."""
    factor = next(iter(directive.numbers), None)
    changes: dict[str, Change] = {
        "unroll": lambda loop, _: unroll(loop, factor),
        "unroll_and_jam": lambda loop, around: unroll_and_jam(
            loop, factor, around if setting.checks else None
        ),
        "unroll_masked": lambda loop, around: unroll_masked(
            loop, factor or 1, around, setting.checks
        ),
        "interleave": lambda loop, around: [_interleave(loop, directive.numbers, around, setting)],
        "rfactor": lambda loop, around: rfactor(loop, factor or 1, setting.fast_math, around),
        "distribute": lambda loop, around: _renamed(distribute(loop, around), taken),
        "flatten": lambda loop, _: [flattened(loop)],
        "hoist": registers.hoist,
        "keep_accumulators": registers.keep_accumulators,
        "keep_recurrences": lambda loop, around: registers.keep_windows(loop, around, True),
        "keep_windows": lambda loop, around: registers.keep_windows(loop, around, False),
        "reduce_strength": lambda loop, around: arithmetic.reduce_strength(
            loop, setting.arch, around
        ),
        "reassociate": lambda loop, around: arithmetic.reassociate(loop, setting.fast_math, around),
        "fuse_units": lambda loop, _: [arithmetic.fuse_units(loop, setting.arch.units)],
    }
    return changes[directive.kind]


def _renamed(loops: list[Loop], taken: list[str]) -> list[Loop]:
    stage, _, name = loops[0].name.partition(".")
    names = Names(other.partition(".")[2] for other in taken)
    return [loops[0], *(replace(loop, name=f"{stage}.{names.take(name)}") for loop in loops[1:])]


def _interleave(
    loop: Loop, sizes: Sequence[int], around: Sequence[Loop], setting: DirectiveContext
) -> Loop:
    if len(sizes) > 2:
        raise Refusal("it takes two sizes at most", "give the rows, then the inner iterations")
    rows, width = (*sizes, 1, 1)[:2]
    return interleave(loop, rows, width, around, setting.checks)


def _skew(body: Body, directive: Directive) -> Body:
    if len(set(directive.loops)) != 2 or len(directive.loops) != 2:
        raise Refusal("it needs two different loops", "name the outer loop, then the one to skew")
    (outer, inner), factor = directive.loops, next(iter(directive.numbers), 1)

    def change(loop: Loop, around: Sequence[Loop]) -> Body:
        if loop.name != inner:
            return (loop,)
        if not (found := [enclosing for enclosing in around if enclosing.name == outer]):
            raise Refusal(f"{inner} is not inside {outer}", "name the outer loop first")
        return (skew(loop, found[0], factor),)

    return map_loops(body, change)


def _spill(body: Body, name: str) -> Body:
    """New buffers are made in front of the outermost loop."""
    out: list[Statement] = []

    def change(loop: Loop, around: Sequence[Loop]) -> Body:
        if loop.name != name:
            return (loop,)
        allocations, new = spill(loop, around)
        out.extend(allocations)
        return (new,)

    for statement in body:
        if isinstance(statement, If):
            then, otherwise = (_spill(arm, name) for arm in statement.arms)
            out.append(replace(statement, arms=(then, otherwise)))
        else:
            changed = map_loops((statement,), change)
            out += changed
    return tuple(out)


def _wavefront(body: Body, along: Sequence[str], setting: DirectiveContext) -> Body:
    names = Names(name.partition(".")[2] for name in loop_names(body))

    def change(loop: Loop, around: Sequence[Loop]) -> Body:
        if loop.name != along[0]:
            return (loop,)
        if outside := [name for name in along if name not in loop_names((loop,))]:
            raise Refusal(
                f"{outside[0]} is not inside {loop.name}", "name the outermost loop first"
            )
        return wavefront(loop, along, around, names, setting.checks)

    return map_loops(body, change)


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


def _reorder(body: Body, directive: Directive, setting: DirectiveContext) -> Body:
    """Carries out `interchange`, or `tile`: strip-mining each loop, then an interchange.

    Before:  for i { for j { S } }
    After:   for i_outer { for j_outer { for i_inner { for j_inner { S } } } }
    """
    order = list(directive.loops)
    if directive.kind == "tile":
        sizes = dict(zip(order, directive.numbers))
        if not len(sizes) == len(order) == len(directive.numbers):
            raise Refusal(
                "it needs one size for each of its different loops", "make the lists agree"
            )
        body = map_loops(
            body,
            lambda loop, _: [strip_mine(loop, sizes[loop.name]) if loop.name in sizes else loop],
        )
        order = [f"{name}_{part}" for part in ("outer", "inner") for name in order]

    def reorder(loop: Loop, around: Sequence[Loop]) -> Body:
        if loop.name not in order or any(outer.name in order for outer in around):
            return (loop,)
        present = [nested.name for nested in loops_in([loop]) if nested.name in order]
        if len(order) <= 2 and present == order:
            return (loop,)
        return (interchange(loop, order, around, setting.checks),)

    body = map_loops(body, reorder)
    inner = order[len(order) // 2 :] if directive.kind == "tile" else []
    return map_loops(body, lambda loop, _: [from_zero(loop) if loop.name in inner else loop])


def open_spans(body: Body) -> list[Linear]:
    """The lengths of the loops that are not constants, but are known before the stage starts."""
    inside = defined_in(body)
    loops = [
        loop
        for loop in loops_in(body)
        if loop.name and loop.step.value and (loop.level.most_trips or _LONG) >= _LONG
    ]
    spans = (end - start for loop in loops for end in loop.upper for start in loop.lower)
    return list(
        dict.fromkeys(
            span for span in spans if span.terms and inside.isdisjoint(variables_in([span]))
        )
    )


def _specialize(body: Body, trips: int) -> Body:
    """Loop versioning: the code for long loops, beside a fallback for short ones.

    The fallback's loops have no names, so later directives leave it alone.

    Before:  for i in 0..n { S }
    After:   if n >= trips { for i in 0..n { S } } else { for _ in 0..n { S } }
    """
    if not (spans := open_spans(body)):
        return body
    ends = [
        statement
        for statement in body
        if isinstance(statement, Other) and is_stage_yield(statement)
    ]
    code = tuple(statement for statement in body if not is_stage_yield(statement))
    if any(isinstance(statement, Other | Allocate) for statement in walk(code)):
        raise Refusal("it holds an op that cannot be copied", "give estimates instead")
    origin, out = loops_in(code)[0].origin, list[Statement]()
    large: Operand = TRUE
    for span in spans:
        large = compute(
            out, origin, "and", large, compute(out, origin, "icmp_sge", span, Linear(trips))
        )
    given = tuple(operand for statement in ends for operand in statement.operands)
    bindings: dict[SSAValue, Operand] = {}
    plain = map_loops(copy(code, bindings), lambda loop, _: [replace(loop, name="")])
    free = [value for statement in ends for value in statement.free]
    results = tuple(variable(value.type) for value in free)
    plain_given = tuple(bind(operand, bindings) for operand in given)
    out.append(If(results, large, (code, plain), (given, plain_given), origin))
    return (
        *out,
        *(
            replace(statement, operands=tuple(map(use, results)))
            for statement in stage_yield(free)
            if isinstance(statement, Other)
        ),
    )


def _drop_unread(body: Body, private: frozenset[SSAValue]) -> Body:
    """Drops the stores to private buffers that nothing reads."""
    unread = {
        *private,
        *(statement.result for statement in body if isinstance(statement, Allocate)),
    }
    if not unread:
        return body
    for statement in walk(body):
        if isinstance(statement, Load):
            unread.discard(statement.buffer)
        elif isinstance(statement, Other):
            unread.difference_update(statement.free)
    if not unread:
        return body
    return without(body, lambda store: isinstance(store, Store) and store.buffer in unread)
