"""A stage with its loops split into those that an array can run and those that it cannot."""

from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import Operation, Region, SSAValue

from neura.analysis.loops import innermost_loops
from neura.arch.model import Architecture
from neura.dataflow.graph import Unsupported
from neura.dialects.scalars import constant_op
from neura.dialects.writer import Writer, erase
from neura.isa.types import TRUE
from neura.rewrite.split import obstacle, split_loops
from neura.schedule.apply import is_handover
from neura.schedule.editing import copy
from neura.schedule.from_ir import read_nest
from neura.schedule.program import Stage, write_stage
from neura.schedule.to_ir import TreeWriter
from neura.schedule.tree import Bindings, Body, Other, use


@dataclass(frozen=True)
class Runnable:
    """`obstacles` are those of the loops before they were split, and `refused` the loops left."""

    body: Body
    obstacles: list[Unsupported]
    refused: set[Operation]


def runnable(stage: Stage, fabric: Architecture) -> Runnable:
    """Data is laid out for the loops as they will be, so `split-loops` cannot wait until after."""
    w = Writer.before(stage.ops[-1])
    inner, always = w.inside(), w.add(constant_op(TRUE))
    handed: list[SSAValue] = []

    def take(old: list[SSAValue], new: list[SSAValue]) -> None:
        handed.extend(old)
        inner.add(scf.YieldOp(*new))

    write_stage(stage.body, TreeWriter(inner), take)
    holder = w.add(scf.IfOp(always, [x.type for x in handed], Region(inner.block)))
    try:
        if not (obstacles := _obstacles(holder, fabric)):
            return Runnable(stage.body, [], set())
        split_loops(holder, fabric)
        refused = set(_obstacles(holder, fabric))
        bindings: Bindings = {}
        body = copy(read_nest(holder, stage.name), bindings)
        given = tuple(bindings.get(x, use(x)) for x in holder.results)
        ends = [Other(x.origin, tuple(handed), given) for x in stage.body if is_handover(x)][:1]
        return Runnable((*body, *ends), list(obstacles.values()), refused)
    finally:
        holder.detach()
        stage.drafts += (holder,)
        erase(always)


def _obstacles(parent: Operation, fabric: Architecture) -> dict[Operation, Unsupported]:
    return {loop: found for loop in innermost_loops(parent) if (found := obstacle(loop, fabric))}
