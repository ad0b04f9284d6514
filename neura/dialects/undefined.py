"""The undefined values that other compilers leave. The front end gives each a definite one."""

from xdsl.dialects import ub
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, result_def


@irdl_op_definition
class UndefOp(IRDLOperation):
    """Any value of its type."""

    name = "llvm.mlir.undef"
    result = result_def()
    assembly_format = "attr-dict `:` type($result)"


@irdl_op_definition
class PoisonOp(IRDLOperation):
    """A value that a program must not depend on."""

    name = "llvm.mlir.poison"
    result = result_def()
    assembly_format = "attr-dict `:` type($result)"


@irdl_op_definition
class PolygeistUndefOp(IRDLOperation):
    """Any value of its type."""

    name = "polygeist.undef"
    result = result_def()
    assembly_format = "attr-dict `:` type($result)"


UNDEFINED = (UndefOp, PoisonOp, PolygeistUndefOp, ub.PoisonOp)

LLVM = Dialect("llvm", [UndefOp, PoisonOp])
UB = Dialect("ub", [ub.PoisonOp], [ub.PoisonAttr])
Polygeist = Dialect("polygeist", [PolygeistUndefOp])
