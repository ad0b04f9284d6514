"""Adds constant data to a module."""

from collections.abc import Iterable
from itertools import count, takewhile

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, StringAttr, TensorType, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue

from neura.analysis.loops import enclosing_loops
from neura.analysis.memory import root_of
from neura.dialects.dense import dense_from_bytes
from neura.dialects.elements import element_bytes
from neura.dialects.writer import Writer


def add_constant_global(
    function: func.FuncOp, stem: str, type: MemRefType[Attribute], words: Iterable[int]
) -> memref.GlobalOp:
    """A private global before the function, named `stem` and a number. `words` are row-major."""
    assert function.parent is not None
    taken = {op.properties.get("sym_name") for op in function.parent.ops}
    names = (StringAttr(f"{stem}_{n}") for n in count(1))
    element = type.element_type
    data = b"".join(element_bytes(word, element) for word in words)
    properties = {
        "sym_name": next(name for name in names if name not in taken),
        "sym_visibility": StringAttr("private"),
        "type": type,
        "initial_value": dense_from_bytes(data, TensorType(element, type.get_shape()), element),
        "constant": UnitAttr(),
    }
    return Writer.before(function).add(memref.GlobalOp.create(properties=properties))


def global_for(op: Operation, data: memref.GlobalOp) -> SSAValue:
    """The global as a memref that `op` can use. It is got at the top of the block of op's nest."""
    block, name = (enclosing_loops(op) or [op])[0].parent, data.sym_name.data
    assert block is not None
    for earlier in takewhile(lambda each: isinstance(each, memref.GetGlobalOp), block.ops):
        if root_of(earlier.results[0]) == name:
            return earlier.results[0]
    made = Writer(block, op, block.first_op).add(memref.GetGlobalOp(name, data.type)).memref
    made.name_hint = name.rpartition("_")[0]
    return made
