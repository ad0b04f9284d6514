"""Checks that several verifiers share."""

from collections.abc import Iterable
from typing import TypeVar

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

OpT = TypeVar("OpT", bound=Operation)


def expect_types(what: str, found: Iterable[Attribute], wanted: Iterable[Attribute]) -> None:
    found, wanted = tuple(found), tuple(wanted)
    if found != wanted:
        raise VerifyException(f"{what} must have types {_listed(wanted)}, not {_listed(found)}")


def expect_terminator(region: Region, kind: type[OpT]) -> OpT:
    last = region.block.last_op if len(region.blocks) == 1 else None
    if not isinstance(last, kind):
        raise VerifyException(f"its region must be one block that ends with '{kind.name}'")
    return last


def memref_type(value: SSAValue) -> MemRefType:
    if not isinstance(value.type, MemRefType):
        raise VerifyException(f"expected a memref, not {value.type}")
    return value.type


def _listed(types: Iterable[Attribute]) -> str:
    return f"({', '.join(map(str, types))})"
