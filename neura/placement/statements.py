"""The statements that placing adds to a tree. It is then only written, and never changed again."""

from dataclasses import dataclass

from xdsl.ir import Region, SSAValue

from neura.dialects.system import LocalOp, OnOp, OnYieldOp, TransferInOp, TransferOutOp
from neura.dialects.writer import Writer
from neura.schedule.to_ir import TreeWriter
from neura.schedule.tree import Body, Other, Statement


@dataclass(frozen=True, eq=False, slots=True)
class Placed(Other):
    """Code for an array, or for the host. After it, `free` stand for `operands`."""

    array: int | None
    body: Body


@dataclass(frozen=True, eq=False, slots=True)
class Local(Other):
    """Makes the one buffer in `free`."""

    array: int


@dataclass(frozen=True, eq=False, slots=True)
class Move(Other):
    """A transfer, with its operands."""

    inwards: bool
    disjoint: bool


class PlacedWriter(TreeWriter):
    def _statement(self, each: Statement, w: Writer) -> None:
        w.origin = each.origin
        results: tuple[SSAValue, ...] = ()
        if isinstance(each, Placed):
            inner = w.inside()
            given = self._nested(inner, each.body, each.operands)
            inner.add(OnYieldOp.create(operands=given))
            results = w.add(OnOp(each.array, [x.type for x in given], Region(inner.block))).results
        elif isinstance(each, Local):
            results = w.add(LocalOp(each.array, each.free[0].type)).results
        elif isinstance(each, Move):
            home, local, *box = self._operands(each.operands)
            kind = TransferInOp if each.inwards else TransferOutOp
            w.add(kind(home, local, box, each.disjoint))
        else:
            return super()._statement(each, w)
        self._define(each.free, results)
