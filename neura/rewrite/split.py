"""Splits an innermost loop into loops that the array can run, and loops for the host."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import accumulate, groupby

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue

from neura.analysis.kernels import nest_of_loop
from neura.analysis.loops import enclosing_loops, innermost_loops, is_for
from neura.analysis.placement import placer_of
from neura.analysis.values import constant_of, is_inside
from neura.arch.model import Architecture
from neura.dataflow.fit import estimate
from neura.dataflow.fusing import most_shrinkage
from neura.dataflow.graph import Unsupported
from neura.dialects.scalars import opcodes_of, scalar_type
from neura.dialects.writer import Writer, clone, erase, replace
from neura.isa.support import index_type, is_narrow, is_short, too_wide
from neura.mapper.memo import MappingMemo
from neura.rewrite.dead_code import remove_dead_code
from neura.rewrite.distribute import Distribution, Part, can_distribute
from neura.rewrite.guards import flatten_conditionals
from neura.rewrite.hyperblocks import maps_coalesced
from neura.rewrite.lower_affine import lower_affine_in, to_scf, write_bounds

_Components = Sequence[tuple[Part, ...]]
LoopTest = Callable[[Operation], bool]


def split_loops(
    parent: Operation, fabric: Architecture, mappings: MappingMemo, test: LoopTest | None = None
) -> None:
    """Leaves alone the loops that have been given a place, since their data is laid out.

    A loop for the array must fit the `fabric`, and pass the `test` if there is one.
    """

    def runs(loop: Operation) -> bool:
        return not _failure(loop, fabric, mappings) and (test is None or test(loop))

    for loop in filter(is_for, innermost_loops(parent)):
        if placer_of(loop) is None and (test or not _surely_runs(loop, fabric, mappings)):
            _split(loop, fabric, runs)
    remove_dead_code(parent)


def _failure(loop: Operation, arch: Architecture, mappings: MappingMemo) -> Unsupported | None:
    try:
        estimate(nest_of_loop(loop), arch, mappings)
    except Unsupported as failure:
        return failure
    return None


def obstacles_in(
    parent: Operation, fabric: Architecture, mappings: MappingMemo
) -> dict[Operation, Unsupported]:
    """The innermost loops that the array cannot run, each with the reason."""
    found = {loop: _obstacle(loop, fabric, mappings) for loop in innermost_loops(parent)}
    return {loop: failure for loop, failure in found.items() if failure}


def _obstacle(loop: Operation, arch: Architecture, mappings: MappingMemo) -> Unsupported | None:
    if _surely_runs(loop, arch, mappings):
        return None
    with _on_a_copy(loop) as copy:
        return _failure(copy, arch, mappings)


def _surely_runs(loop: Operation, arch: Architecture, mappings: MappingMemo) -> bool:
    """Where only the mapper can tell, it is given the kernel that the loop will end in.

    That kernel must be mapped anyway, and the loop alone need not be.
    """
    with _on_a_copy(loop) as copy:
        if isinstance(copy, scf.ForOp) and len(_surely_on_tiles(copy)) > _slots(arch):
            return False
        try:
            is_doubtful = estimate(nest_of_loop(copy), arch, None).is_doubtful
        except Unsupported:
            return False
    return not is_doubtful or (is_for(loop) and maps_coalesced(loop, arch, mappings))


@contextmanager
def _on_a_copy(loop: Operation) -> Iterator[Operation]:
    before = loop.prev_op
    try:
        yield _plain_copy(loop)
    finally:
        while (made := loop.prev_op) is not before and made is not None:
            erase(made)


def _plain_copy(original: Operation) -> Operation:
    w = Writer.before(original)
    copy = w.place(clone(original, {}))
    lower_affine_in(copy)
    if not is_for(copy):
        return copy
    loop = to_scf(copy, write_bounds(copy), w)
    erase(copy)
    return loop


def _split(original: Operation, arch: Architecture, runs: LoopTest) -> None:
    loop = _plain_copy(original)
    assert isinstance(loop, scf.ForOp)
    is_too_long = len(_surely_on_tiles(loop)) > _slots(arch)
    if (is_too_long or not runs(loop)) and can_distribute(loop):
        branches = any(isinstance(op, scf.IfOp) for op in loop.body.block.ops)
        flatten_conditionals(loop.body.block)
        distribution = Distribution(loop, index_type(arch))
        if len(groups := _plan(distribution, branches, arch, runs)) > 1:
            replace(original, loop.results)
            distribution.apply(groups, (enclosing_loops(loop) or [loop])[0])
            return
    erase(loop)


def _slots(arch: Architecture) -> int:
    """The most ops that a kernel can have had before any were fused."""
    return len(arch.tiles) * arch.ctrl_mem_items * most_shrinkage(arch)


def _surely_on_tiles(loop: scf.ForOp) -> set[Operation]:
    """Ops that each take a slot: accesses, and arithmetic on data. It saves lowering a long body.

    Casts, and arithmetic on indices, may vanish or become part of an access.
    """
    found: set[Operation] = set()
    data: set[SSAValue] = set(loop.body.block.args[1:])
    computed: set[object] = set()
    for op in loop.walk():
        if isinstance(op, memref.LoadOp | memref.StoreOp):
            found.add(op)
            data.update(op.results)
        elif isinstance(op, scf.IfOp) and op.cond in data:
            data.update(op.results)
        elif opcodes_of(op) and not data.isdisjoint(op.operands):
            data.update(op.results)
            is_new = (key := (opcodes_of(op), *op.operands)) not in computed
            computed.add(key)
            if is_new and len(op.operands) > 1 and op.results[0].type != IndexType():
                found.add(op)
    return found


def _is_best_left_whole(
    distribution: Distribution,
    weights: dict[tuple[Part, ...], int],
    branches: bool,
    arch: Architecture,
) -> bool:
    """Whether most of the loop is a cycle that only the host can run, and splitting gains little.

    Once split, the host has no branch by which to skip ops, and it has values to load and store.
    """
    cycle = max(weights, key=weights.__getitem__, default=())
    heaviest = weights.get(cycle, 0)
    rest = sum(weights.values()) - heaviest
    if heaviest <= max(_slots(arch), rest):
        return False
    return branches or rest - len(distribution.handed_over(cycle)) < heaviest // 4


def _is_all_too_wide(
    distribution: Distribution, on_tiles: set[Operation], arch: Architecture
) -> bool:
    """Whether short words hold none of the loop's data, so that only indices could be split off.

    That gains nothing, and to find it out op by op takes hundreds of trials in an unrolled body.
    """
    data = [op.value if isinstance(op, memref.StoreOp) else op.results[0] for op in on_tiles]
    types = (scalar_type(distribution.handed_as(value)) for value in data)
    return is_short(arch) and bool(data) and all(too_wide(arch, [type]) for type in types)


def _plan(
    distribution: Distribution,
    branches: bool,
    arch: Architecture,
    runs: LoopTest,
) -> list[list[Part]]:
    on_tiles = _surely_on_tiles(distribution.loop)
    if _is_all_too_wide(distribution, on_tiles, arch):
        return []
    weights = {
        component: sum(
            op in on_tiles for part in component if not isinstance(part, int) for op in part.walk()
        )
        for component in distribution.components
    }

    if _is_best_left_whole(distribution, weights, branches, arch):
        return []

    @cache
    def fits(*components: tuple[Part, ...]) -> bool:
        """Asks of a trial loop, and leaves the IR as it was."""
        if sum(map(weights.__getitem__, components)) > _slots(arch):
            return False
        loop, made = distribution.trial([part for component in components for part in component])
        fitting = runs(loop)
        for op in made:
            erase(op)
        return fitting

    def sort(components: _Components) -> list[tuple[_Components, bool]]:
        """Halves the components until each piece fits, or is one that does not."""
        if (fitting := fits(*components)) or len(components) == 1:
            return [(components, fitting)]
        before = list(accumulate(map(len, components), initial=0))
        middle = min(range(1, len(components)), key=lambda n: abs(2 * before[n] - before[-1]))
        return sort(components[:middle]) + sort(components[middle:])

    anywhere = distribution.ordered(dict.fromkeys(distribution.components, True))
    on_array = dict.fromkeys(anywhere, False)
    # On a narrow array, whether an op fits depends on the ranges of its operands.
    lacking = set() if is_narrow(arch) else _lacking_a_unit(distribution.loop, anywhere, fits)
    others = [component for component in anywhere if component not in lacking]
    # If some lack a unit, these pieces are not the final ones. Small ones need no mapping.
    size = max(_slots(arch) // 8 if lacking else len(others), 1)
    for some in (others[n : n + size] for n in range(0, len(others), size)):
        on_array |= {component: fitting for half, fitting in sort(some) for component in half}
    pieces: list[tuple[_Components, bool]] = []
    for fitting, run in groupby(distribution.ordered(on_array), on_array.__getitem__):
        piece: _Components = list(run)
        pieces += sort(piece) if fitting else [(piece, False)]
    groups: list[tuple[list[Part], bool]] = []
    all_fit = all(fitting for _, fitting in pieces)
    for piece, fitting in pieces:
        parts = [part for component in piece for part in component]
        # A kernel that only moves data to or from the host's buffers would be a loss.
        fitting = fitting and (all_fit or any(map(_computes, parts)))
        if groups and not fitting and not groups[-1][1]:
            groups[-1][0].extend(parts)
        else:
            groups.append((parts, fitting))
    return [parts for parts, _ in groups]


def _lacking_a_unit(
    loop: Operation, components: _Components, fits: Callable[..., bool]
) -> set[tuple[Part, ...]]:
    """The lone ops that do not fit, of kinds that recur, as they do in an unrolled body.

    One trial speaks for all that have the same name, types and constants, and whose other operands
    come from the same places. To find each by halving would take many.
    """
    kinds: dict[object, list[tuple[Part, ...]]] = defaultdict(list)
    for component in components:
        op = component[0]
        if len(component) == 1 and not isinstance(op, int) and opcodes_of(op):
            operands = (constant_of(x) or (x.type, is_inside(x, loop)) for x in op.operands)
            kinds[opcodes_of(op), op.result_types, *operands].append(component)
    recurring = (alike for alike in kinds.values() if len(alike) > 2)
    return {component for alike in recurring if not fits(alike[0]) for component in alike}


def _computes(part: Part) -> bool:
    return not isinstance(part, int) and any(map(opcodes_of, part.walk()))
