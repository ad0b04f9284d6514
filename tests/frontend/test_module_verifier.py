"""The verifier catches faults that only a pass can make, since text cannot spell them."""

import pytest
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from neura.errors import NeuraError
from neura.frontend.verify import verify_module
from tests.frontend.reading import function, read

TEXT = function(
    "%a = arith.constant 1 : index\n"
    "affine.for %i = 0 to 4 {\n%b = arith.addi %a, %i : index\n}\n"
    "%c = arith.muli %a, %a : index"
)


def find(module: ModuleOp, name: str) -> Operation:
    return next(op for op in module.walk() if op.name == name)


@pytest.mark.parametrize(
    ("user", "definition", "line"),
    [
        ("arith.addi", "arith.muli", 4),
        ("arith.muli", "arith.addi", 6),
        ("arith.muli", "arith.muli", 6),
    ],
)
def test_a_value_out_of_reach(user: str, definition: str, line: int) -> None:
    module = read(TEXT)
    find(module, user).operands[0] = find(module, definition).results[0]
    with pytest.raises(NeuraError, match=f"in.mlir:{line}:1: .* where it is not defined"):
        verify_module(module)


def test_a_lost_terminator() -> None:
    module = read(TEXT)
    find(module, "affine.yield").detach()
    with pytest.raises(NeuraError, match=r"in\.mlir:3:1: .* has no terminator"):
        verify_module(module)
