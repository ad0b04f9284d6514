"""A schedule's estimates of the arguments' sizes, as an attribute of the function."""

from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import I64, DenseArrayBase, DictionaryAttr, i64
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from neura.dialects.location import error_at, location_of
from neura.dialects.scalars import buffer_type, is_memref
from neura.errors import Location, NeuraError
from neura.schedule.schedule import suggestion

ESTIMATES = "neura.estimates"

Sizes = Mapping[str, tuple[tuple[int, ...], Location | None]]
"""By an argument's name, its likely value or shape, and where the schedule says so."""


def estimates_for(function: func.FuncOp, sizes: Sizes) -> dict[SSAValue, tuple[int, ...]]:
    arguments = function.body.block.args
    named: dict[str, SSAValue] = {value.name_hint: value for value in arguments if value.name_hint}
    named |= {f"arg{number}": value for number, value in enumerate(arguments)}
    for name, (figures, where) in sizes.items():
        if name not in named:
            cause = f"the function has no argument '{name}'"
            raise NeuraError(cause, where, suggestion(name, named))
        wanted = buffer_type(named[name].type).rank if is_memref(named[name]) else 1
        if len(figures) != wanted:
            cause = f"the estimate of '{name}' has {len(figures)} figures, for a {named[name].type}"
            raise NeuraError(cause, where, f"give {wanted}")
    return {named[name]: figures for name, (figures, _) in sizes.items()}


def write_estimates(function: func.FuncOp, estimates: Mapping[SSAValue, tuple[int, ...]]) -> None:
    listed = {
        f"arg{number}": DenseArrayBase.from_list(i64, estimates[argument])
        for number, argument in enumerate(function.body.block.args)
        if argument in estimates
    }
    if listed:
        function.attributes[ESTIMATES] = DictionaryAttr(listed)


def read_estimates(function: func.FuncOp) -> dict[SSAValue, tuple[int, ...]]:
    listed, sizes = function.attributes.get(ESTIMATES, DictionaryAttr({})), {}
    for name, figures in (
        listed.data.items() if isinstance(listed, DictionaryAttr) else [("", None)]
    ):
        if not isa(figures, DenseArrayBase[I64]):
            cause = f"'{ESTIMATES}' is malformed"
            raise error_at(function, cause, "write it as {arg0 = array<i64: 64, 64>}")
        sizes[name] = tuple(figures.get_values()), location_of(function)
    return estimates_for(function, sizes)
