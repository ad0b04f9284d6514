"""Without PyTorch, the message says what to install."""

import sys

import pytest

from neura.errors import NeuraError
from neura.frontend.pytorch import lower_module


@pytest.mark.parametrize("package", ["torch", "torch_mlir.ir"])
def test_the_message_names_the_extra(package, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", sys)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(NeuraError, match=rf'(?s){package} .*pip install "\.\[torch\]"'):
        lower_module(object(), ())
