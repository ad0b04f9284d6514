"""The statements of a tree that an array cannot run, as far as their units and types show."""

from functools import lru_cache
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from neura.arch.model import Architecture
from neura.dataflow.builder import GraphBuilder
from neura.dataflow.graph import Carried, GraphValue, Unsupported, reachable
from neura.dialects.scalars import buffer_type
from neura.isa.ops import OPS
from neura.isa.support import has_op, index_type, too_wide, unit_for
from neura.isa.types import WIDTH, Constant, is_float
from neura.schedule.tree import Body, Compute, Load, Statement, Store, constant, type_of, use, walk


class Step(NamedTuple):
    """An op of an expansion. `inputs` count through the op's operands, and then the steps."""

    unit: str | None
    inputs: tuple[int, ...]


def held_as(type: str, fabric: Architecture) -> str:
    """The type in which the array holds a value, if its low word is enough."""
    return index_type(fabric) if too_wide(fabric, [type]) and not is_float(type) else type


def expansion_of(op: Compute, fabric: Architecture) -> tuple[Step, ...] | None:
    """What the lowering makes of an op that the array lacks. None if the host must run it."""
    operands: list[Constant | str] = []
    for operand in op.operands:
        type, known = held_as(type_of(operand), fabric), constant(operand)
        operands.append(type if known is None else Constant(type, known.word % (1 << WIDTH[type])))
    result = held_as(type_of(use(op.result)), fabric)
    return _expansion(op.opcode, tuple(operands), result, fabric)


@lru_cache(1024)
def _expansion(
    opcode: str, operands: tuple[Constant | str, ...], type: str, fabric: Architecture
) -> tuple[Step, ...] | None:
    """Each operand is a constant, or else only its type."""
    values: list[GraphValue] = [
        Carried(x, Constant(x, 0), Constant(x, 0)) if isinstance(x, str) else x for x in operands
    ]
    builder = GraphBuilder(fabric, ModuleOp([]))
    try:
        live = reachable([builder(opcode, *values, type=type)])
    except Unsupported:
        return None
    nodes = [node for node in builder.nodes if node in live and not node.invariant]
    number = {value: n for n, value in enumerate((*values, *nodes))}
    return tuple(
        Step(unit_for(fabric, node.opcode), tuple(number[x] for x in node.operands if x in number))
        for node in nodes
    )


def is_too_wide(statement: Statement, fabric: Architecture) -> bool:
    """Wide integers narrow or are split, but wide floats and wide elements cannot be."""
    if isinstance(statement, Load | Store):
        return too_wide(fabric, [buffer_type(statement.buffer.type).element]) is not None
    if not isinstance(statement, Compute) or statement.opcode not in OPS:
        return False
    types = map(type_of, (use(statement.result), *statement.operands))
    return too_wide(fabric, (type for type in types if is_float(type))) is not None


def lacking_share(body: Body, fabric: Architecture) -> float:
    """The share of the code's ops that the array can neither run nor expand."""
    ops = [
        statement
        for statement in walk(body)
        if isinstance(statement, Compute) and statement.opcode in OPS
    ]
    lacking = sum(
        is_too_wide(op, fabric)
        or (not has_op(fabric, op.opcode) and expansion_of(op, fabric) is None)
        for op in ops
    )
    return lacking / max(len(ops), 1)


def is_futile(body: Body, fabric: Architecture) -> bool:
    """Whether the code is mostly floats, on an array without them."""
    return "fadd" not in fabric.units and lacking_share(body, fabric) > 0.5


def is_largely_wide(body: Body, fabric: Architecture) -> bool:
    """Whether so much of the code is too wide that the host sets its pace in any schedule."""
    work = [statement for statement in walk(body) if isinstance(statement, Compute | Load | Store)]
    return 4 * sum(is_too_wide(statement, fabric) for statement in work) > len(work)
