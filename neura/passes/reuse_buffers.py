"""The pass `reuse-buffers`."""

from collections import defaultdict
from dataclasses import dataclass, field

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.memref import ExtractAlignedPointerAsIndexOp
from xdsl.ir import Block, Operation, SSAValue

from neura.analysis.memory import root_of
from neura.dialects import memref, taskflow
from neura.dialects.scalars import is_memref
from neura.dialects.writer import Writer, erase, replace
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, functions


@dataclass(frozen=True)
class ReuseBuffers(Pass):
    """Lets each buffer of the host's live only from its first use to its last.

    Before:  %t = memref.alloc();  %u = memref.alloca();  A(%t);  B(%t);  C(%u)
    After:   %t = memref.alloc();  A(%t);  B(%t);  memref.dealloc %t;  %u = memref.alloc();  C(%u)

    Later buffers then take the memory of dead ones. If none can, nothing changes. Allocations in
    loops stay as they are, since each trip's takes the place of the last.
    """

    name = "reuse-buffers"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            lives = [life for block in _blocks(function) for life in _lives(block) if life.users]
            order = {op: position for position, op in enumerate(function.walk())}
            last_birth = max((order[life.users[0]] for life in lives), default=0)
            deaths = {life: max(order[op] for op in life.users[-1].walk()) for life in lives}
            early = {life for life in lives if not life.escapes and deaths[life] < last_birth}
            for life in lives if early else ():
                _shorten(life, ends=life in early)


@dataclass(eq=False)
class _Life:
    """An allocation, and the ops of its block that use it, or free it.

    It `escapes` if its end is not the block's to choose.
    """

    allocation: Operation
    users: list[Operation] = field(default_factory=list)
    frees: list[Operation] = field(default_factory=list)
    escapes: bool = False


def _blocks(function: func.FuncOp) -> list[Block]:
    """Those that run once."""
    tasks = (op for op in function.body.block.ops if isinstance(op, taskflow.TaskOp))
    return [function.body.block, *(task.body.block for task in tasks)]


def _lives(block: Block) -> list[_Life]:
    lives: list[_Life] = []
    held: dict[SSAValue, list[_Life]] = defaultdict(list)
    for op in block.ops:
        used = dict.fromkeys(x for inner in op.walk() for y in inner.operands for x in held[y])
        for life in used:
            buffer = life.allocation.results[0]
            if isinstance(op, memref.DeallocOp) and root_of(op.memref) is buffer and life.users:
                life.frees.append(op)
                continue
            life.users.append(op)
            life.escapes |= op is block.last_op or _pins(op, buffer)
            for result in filter(is_memref, op.results):
                if root_of(result) in (buffer, None):
                    held[result].append(life)
        if isinstance(op, memref.AllocOp | memref.AllocaOp):
            lives.append(_Life(op))
            held[op.memref].append(lives[-1])
    return lives


def _pins(op: Operation, buffer: SSAValue) -> bool:
    """Whether `op` may free the buffer itself, or take an address that tells it from the others."""
    return any(
        root_of(inner.operands[0]) in (buffer, None)
        for inner in op.walk()
        if isinstance(inner, memref.DeallocOp | ExtractAlignedPointerAsIndexOp)
    )


def _shorten(life: _Life, ends: bool) -> None:
    op = life.allocation
    if ends and isinstance(op, memref.AllocaOp):  # Only what `alloc` gives can be freed.
        op = Writer.before(op).add(memref.AllocOp(op.dynamic_sizes, [], op.memref.type))
        op.memref.name_hint = life.allocation.results[0].name_hint
        replace(life.allocation, op.results)
    op.detach()
    Writer.before(life.users[0]).place(op)
    if ends:
        free = memref.DeallocOp.get(op.results[0])
        free.location = op.location
        assert op.parent is not None
        op.parent.insert_op_after(free, life.users[-1])
        for old in life.frees:
            erase(old)
