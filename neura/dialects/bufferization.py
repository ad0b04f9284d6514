"""The one operation of bufferization that its pipelines leave. The front end expands it."""

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def


@irdl_op_definition
class CloneOp(IRDLOperation):
    """A new buffer with the contents of `source`."""

    name = "bufferization.clone"
    source = operand_def(MemRefType)
    result = result_def(MemRefType)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


Bufferization = Dialect("bufferization", [CloneOp])
