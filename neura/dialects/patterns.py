"""Applies xDSL rewrite patterns in one pass over the IR."""

from collections.abc import Sequence

from xdsl.ir import Operation
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker, RewritePattern

from neura.errors import NeuraError


def apply_patterns(
    parent: Operation, patterns: Sequence[RewritePattern], *, regions_first: bool = True
) -> None:
    """Offers each op inside `parent`, in order, to the patterns until one acts on it.

    There is no fixed point: the ops that a pattern makes are not offered, so the time is linear.
    A pattern may thus add them with a `Writer`, which keeps locations and tells the rewriter
    nothing. It must erase through the rewriter, which takes the op off the worklist.

    With `regions_first`, the ops inside an op come before it.
    """
    # xDSL's notion of a dead op is not ours: it would drop a division that faults.
    applier = GreedyRewritePatternApplier(list(patterns), dce_enabled=False)
    walker = PatternRewriteWalker(applier, regions_first, apply_recursively=False)
    try:
        for region in parent.regions:
            walker.rewrite_region(region)
    except NeuraError as error:
        # xDSL attaches the whole module as a note. Our errors have a location instead.
        error.__notes__ = []
        raise
