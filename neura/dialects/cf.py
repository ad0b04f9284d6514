"""The part of the cf dialect that Neura keeps: assertions."""

from xdsl.dialects.cf import AssertOp
from xdsl.ir import Dialect

__all__ = ["AssertOp", "Cf"]

Cf = Dialect("cf", [AssertOp])
