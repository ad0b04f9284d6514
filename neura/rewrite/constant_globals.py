"""Adds constant data to a module."""

from collections.abc import Iterable
from itertools import count

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, StringAttr, TensorType, UnitAttr
from xdsl.ir import Attribute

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
