"""Gives a target each kernel of a function, and leaves the host its share of the launch."""

import dataclasses
from typing import Any

from xdsl.dialects import func
from xdsl.ir import Block, Operation, Region, SSAValue

from neura.analysis.kernels import nest_of_loop
from neura.dataflow.graph import GraphValue, Unsupported, reachable
from neura.dataflow.ir import Scope, read_kernel
from neura.dataflow.lower import lower
from neura.dataflow.ranges import GraphRanges, Loop
from neura.dialects import neura
from neura.dialects.cf import AssertOp
from neura.dialects.writer import Writer, replace
from neura.frontend.context import NeuraContext
from neura.isa.intervals import whole
from neura.isa.types import TRUE, WORD
from neura.mapper.graph import MappingError
from neura.mapper.memo import MappingMemo
from neura.rewrite.dissolve import dissolve
from neura.targets.loop import WordLoop
from neura.targets.target import Target, TargetKernel

_MOST_TRIPS = whole(WORD).high


def offload(
    ctx: NeuraContext, function: func.FuncOp, target: Target[Any], effort: int
) -> dict[Operation, TargetKernel[Any]]:
    """The target's kernels, by the empty `neura.kernel` that now stands for each one's launch.

    A kernel that the target cannot run turns back into loops, with a remark.
    """
    found: dict[Operation, TargetKernel[Any]] = {}
    kernels = [op for op in function.walk() if isinstance(op, neura.KernelOp)]
    for number, kernel in enumerate(kernels, 1):
        ctx.show(f"mapping kernel {number} of {len(kernels)}")
        try:
            graph = read_kernel(kernel, target.view)
            candidates = target.candidates(kernel, graph, ctx.mappings, effort)
            compiled = min(candidates, key=lambda candidate: candidate.cost)
        except Unsupported as failure:
            # All of it leaves the array. The place is that of the op at fault.
            remark = Unsupported(kernel, failure.reason, failure.fix).remark()
            ctx.diagnostics.append(dataclasses.replace(remark, where=failure.remark().where))
            dissolve(kernel)
        except MappingError as error:
            fix = "make its body shorter, or raise --effort"
            ctx.diagnostics.append(Unsupported(kernel, error.diagnostic.cause, fix).remark())
            dissolve(kernel)
        else:
            found[_write_launch(kernel, compiled.loop)] = compiled
    return found


def can_run(target: Target[Any], mappings: MappingMemo, effort: int, loop: Operation) -> bool:
    """Whether `offload` would take the loop, if it were a kernel by itself."""
    try:
        if (graph := lower(nest_of_loop(loop), target.view)).nodes:
            next(target.candidates(loop, graph, mappings, effort))
    except (Unsupported, MappingError):
        return False
    return True


def _write_launch(kernel: neura.KernelOp, loop: WordLoop) -> Operation:
    writer = Writer.before(kernel)
    host, fits = Scope(writer), _trips_fit(loop)
    live = reachable([loop.runs, fits, *loop.arguments.values])
    for node in loop.b.nodes:
        if node in live:
            host.add(node)
    writer.origin = kernel
    condition, check = host.get(loop.runs), host.get(fits)
    given = list(map(host.get, loop.arguments.values))
    launch = neura.KernelOp(given, [], kernel.result_types, Region(Block()))

    def run(inner: Writer) -> list[SSAValue]:
        if fits != TRUE:
            inner.add(AssertOp(check, f"a loop has at most {_MOST_TRIPS:,} iterations"))
        return list(inner.add(launch).results)

    initial = kernel.iter_args_init[: len(kernel.results)]
    if loop.runs == TRUE:
        replace(kernel, run(writer))
    else:
        replace(kernel, writer.branch(condition, run, lambda _: initial))
    return launch


def _trips_fit(loop: WordLoop) -> GraphValue:
    """Whether a word can count each level's trips. That is mostly known without a check."""
    b, ranges = loop.b, GraphRanges(Loop((), (), (), None), {})
    fits: GraphValue = TRUE
    for (start, end, _), trips in zip(loop.graph.counters, loop.trips):
        if ranges[loop.outside(end)].high - ranges[loop.outside(start)].low > _MOST_TRIPS:
            fits = b("and", fits, b("icmp_ule", trips, _MOST_TRIPS))
    return fits
