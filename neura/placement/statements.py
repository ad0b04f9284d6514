"""The statements that placing adds to a tree. It is then only written, and never changed again."""

from dataclasses import dataclass

from xdsl.ir import Region, SSAValue

from neura.dialects.system import LocalOp, OnOp, OnYieldOp, TransferInOp, TransferOutOp
from neura.dialects.writer import Writer
from neura.schedule.to_ir import TreeWriter
from neura.schedule.tree import Body, Other, Statement


@dataclass(frozen=True, eq=False, slots=True)
class Placed(Other):
    """A statement that runs `body` on an array, or on the host if `array` is None.

    After it, the values in `free` stand for `operands`.
    """

    array: int | None
    body: Body
    why: str = ""
    """For the host, the reason, if no remark gives it."""


@dataclass(frozen=True, eq=False, slots=True)
class Local(Other):
    """A statement that makes a buffer in an array's memory: the one value in `free`."""

    array: int


@dataclass(frozen=True, eq=False, slots=True)
class Move(Other):
    """A transfer. Its operands are the far buffer, the local one, the starts and the sizes.

    The starts in the local one follow, unless they are all zero.
    """

    inwards: bool
    disjoint: bool


class PlacedWriter(TreeWriter):
    """A writer of trees to IR that also knows the statements above."""

    def _statement(self, statement: Statement, w: Writer) -> None:
        w.origin = statement.origin
        results: tuple[SSAValue, ...] = ()
        if isinstance(statement, Placed):
            inner = w.inside()
            given = self._nested(inner, statement.body, statement.operands)
            inner.add(OnYieldOp.create(operands=given))
            results = w.add(
                OnOp(statement.array, [value.type for value in given], Region(inner.block))
            ).results
        elif isinstance(statement, Local):
            results = w.add(LocalOp(statement.array, statement.free[0].type)).results
        elif isinstance(statement, Move):
            home, local, *bounds = self._operands(statement.operands)
            kind = TransferInOp if statement.inwards else TransferOutOp
            w.add(kind(home, local, bounds, statement.disjoint))
        else:
            return super()._statement(statement, w)
        self._define(statement.free, results)
