"""The statements of a tree that an array cannot run, as far as their units and types show."""

from neura.arch.model import Architecture
from neura.dataflow.expansions import EXPANSIONS
from neura.dialects.scalars import buffer_type
from neura.isa.ops import OPS
from neura.isa.support import has_op, too_wide
from neura.isa.types import is_float
from neura.schedule.tree import Body, Compute, Load, Statement, Store, type_of, use, walk


def is_too_wide(statement: Statement, fabric: Architecture) -> bool:
    """Wide integers narrow or are split, but wide floats and wide elements cannot be."""
    if isinstance(statement, Load | Store):
        return too_wide(fabric, [buffer_type(statement.buffer.type).element]) is not None
    if not isinstance(statement, Compute) or statement.opcode not in OPS:
        return False
    types = map(type_of, (use(statement.result), *statement.operands))
    return too_wide(fabric, (type for type in types if is_float(type))) is not None


def lacking_share(body: Body, fabric: Architecture) -> float:
    """The share of the code's ops that the array has no unit for."""
    ops = [
        statement
        for statement in walk(body)
        if isinstance(statement, Compute) and statement.opcode in OPS
    ]
    direct = [op for op in ops if OPS[op.opcode].unit or op.opcode not in EXPANSIONS]
    lacking = sum(not has_op(fabric, op.opcode) or is_too_wide(op, fabric) for op in direct)
    return lacking / max(len(direct), 1)


def is_futile(body: Body, fabric: Architecture) -> bool:
    """Whether the code is mostly floats, on an array without them."""
    return "fadd" not in fabric.units and lacking_share(body, fabric) > 0.5


def is_largely_wide(body: Body, fabric: Architecture) -> bool:
    """Whether so much of the code is too wide that the host sets its pace in any schedule."""
    work = [statement for statement in walk(body) if isinstance(statement, Compute | Load | Store)]
    return 4 * sum(is_too_wide(statement, fabric) for statement in work) > len(work)
