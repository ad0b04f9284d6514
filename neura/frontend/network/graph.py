"""A network as a function of torch-mlir's `torch` dialect, with its weights beside it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.passmanager import PassManager

from neura.errors import Location, NeuraError
from neura.frontend.network.origin import REPLACE, Origin, first_line

MARK = "neura-node"
"""The file of each location, until the text is printed. The line is the number of an origin."""
MARKED = re.compile(rf'"{MARK}":([0-9]+):0')


class Network:
    """A module with one function, whose arguments are the inputs and then the weights.

    As arguments, weights never enter MLIR, where passes would copy them and the printer would spell
    them out. Use it inside `with network.context`.
    """

    def __init__(
        self,
        module: Any,
        weights: Sequence[tuple[str, NDArray[Any]]],
        origins: Sequence[Origin],
        where: Location | None = None,
    ) -> None:
        self._module = module  # An operation does not keep its module alive.
        self.module, self.context = module.operation, module.context
        self.weights, self.origins, self.where = list(weights), origins, where
        self.inputs = len(self.body.arguments) - len(weights)

    @property
    def function(self) -> Any:
        return next(op for op in walk(self.module) if op.name == "func.func")

    @property
    def body(self) -> Any:
        return self.function.regions[0].blocks[0]

    def ops(self) -> list[Any]:
        """Those of the function's own block, as they stand now."""
        return [op.operation for op in self.body.operations]

    def add_weight(self, name: str, array: NDArray[Any], type: Any) -> Any:
        self.weights.append((name, array))
        return self.body.add_argument(type, ir.Location.unknown())

    def run(self, *passes: str) -> None:
        """Runs passes of torch-mlir or of MLIR."""
        try:
            PassManager.parse(f"builtin.module({','.join(passes)})").run(self.module)
        except ir.MLIRError as error:
            for diagnostic in error.error_diagnostics:
                reason = first_line(diagnostic.message).partition(" that was explicitly")[0]
                raise self.refusal(diagnostic.location, f"torch-mlir: {reason}") from None
            raise self.refusal(None, first_line(error)) from None

    def update_signature(self) -> None:
        """Makes the function's type agree with its arguments and with what it returns."""
        results = self.ops()[-1].operands
        type = ir.FunctionType.get([x.type for x in self.body.arguments], [x.type for x in results])
        self.function.attributes["function_type"] = ir.TypeAttr.get(type)
        self.function.attributes["arg_attrs"] = ir.ArrayAttr.get(
            [ir.DictAttr.get()] * len(type.inputs)
        )

    def origin(self, location: Any) -> Origin | None:
        """Of the operators that were fused into one, the last."""
        numbers = [int(number) for number in MARKED.findall(str(location))]
        return self.origins[max(numbers)] if numbers else None

    def refusal(self, location: Any, reason: str, fix: str = REPLACE) -> NeuraError:
        if origin := self.origin(location):
            return origin.refusal(reason, fix)
        return unlowerable(reason, self.where)


def unlowerable(reason: str, where: Location | None) -> NeuraError:
    fix = "compile its layers one at a time, to find the one to replace"
    return NeuraError(f"the network cannot be lowered: {reason}", where, fix)


def new_context() -> Any:
    context = ir.Context()
    context.enable_multithreading(False)
    torch_dialect.register_dialect(context)
    return context


def walk(op: Any) -> Iterator[Any]:
    for region in op.regions:
        for block in region.blocks:
            for inner in block.operations:
                yield inner.operation
                yield from walk(inner.operation)


def is_used(value: Any) -> bool:
    return next(iter(value.uses), None) is not None
