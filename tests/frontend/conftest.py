"""Passes for the tests of pipelines and of `neura-opt`."""

from collections.abc import Iterator
from dataclasses import dataclass
from unittest.mock import patch

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from neura.dialects.location import location_of
from neura.errors import Diagnostic
from neura.frontend.context import NeuraContext
from neura.passes.registry import PASSES


@dataclass(frozen=True)
class Say(ModulePass):
    """Makes a remark at the first function."""

    name = "say"
    text: str = "hello"
    out_dir: str | None = None
    count: int = 1
    loud: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        assert isinstance(ctx, NeuraContext)
        ctx.diagnostics.append(Diagnostic("remark", self.text, location_of(next(iter(op.ops)))))


@dataclass(frozen=True)
class Drop(ModulePass):
    """Removes the first operation of a name, whatever that breaks."""

    name = "drop"
    op: str

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        next(inner for inner in op.walk() if inner.name == self.op).detach()


@pytest.fixture(scope="module")
def sample_passes() -> Iterator[None]:
    with patch.dict(PASSES, {p.name: (__name__, p.__name__, "for tests") for p in (Say, Drop)}):
        yield
