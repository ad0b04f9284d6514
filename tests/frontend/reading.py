"""Short ways to read text in a test."""

import pytest
from xdsl.dialects.builtin import ModuleOp

from neura.errors import Diagnostic, NeuraError
from neura.frontend.context import make_context
from neura.frontend.parser import parse_module


def read(text: str, name: str = "in.mlir") -> ModuleOp:
    return parse_module(make_context(), text, name)


def refusal(text: str) -> Diagnostic:
    with pytest.raises(NeuraError) as caught:
        read(text)
    diagnostic = caught.value.diagnostic
    assert diagnostic.where is not None and diagnostic.where.line and diagnostic.fix
    return diagnostic


def function(body: str, arguments: str = "") -> str:
    return f"func.func @f({arguments}) {{\n{body}\nreturn\n}}\n"
