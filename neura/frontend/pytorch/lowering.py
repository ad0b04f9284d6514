"""An exported graph to linalg on memrefs, by torch-mlir's passes and MLIR's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras.fx_importer import FxImporter
from torch_mlir.passmanager import PassManager
from xdsl.dialects.builtin import UnregisteredOp

from neura.errors import NeuraError
from neura.frontend.context import make_context
from neura.frontend.pytorch.layers import Origin, first_line

_TO_LINALG = (
    "torchdynamo-export-to-torch-backend-pipeline",
    "torch-backend-to-linalg-on-tensors-backend-pipeline",
)
_FUSE = (
    "func.func(linalg-fuse-elementwise-ops)",
    "canonicalize",
    "func.func(refback-generalize-tensor-pad, refback-generalize-tensor-concat)",
    "canonicalize",
)
_BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map %s}"
)
_FINISH = (
    "func.func(tm-tensor-to-loops)",
    "canonicalize",
    "cse",
    "canonicalize",
    "symbol-dce",
)

_NEEDLESS_ASSERTION = re.compile("tensor with zero element|index must be")
"""A reciprocal of zero is infinite, as in PyTorch, and a run checks every index itself."""

_MARK = "neura-node"
_MARKED = re.compile(rf'"{_MARK}":([0-9]+):0')


def lower_graph(graph: Any, origins: Mapping[Any, Origin]) -> str:
    # The importer takes locations from stack traces. Until the end, a line is a node's number.
    for node in graph.nodes:
        node.meta.pop("stack_trace", None)
    for number, node in enumerate(origins):
        node.meta["stack_trace"] = f'File "{_MARK}", line {number},'
    return _Lowering(list(origins.values())).text(graph)


class _Lowering:
    """The lowering of one exported graph to MLIR text."""

    def __init__(self, origins: list[Origin]) -> None:
        self._origins = origins
        self._context = ir.Context()
        self._context.enable_multithreading(False)
        torch_dialect.register_dialect(self._context)

    def text(self, graph: Any) -> str:
        with self._context, ir.Location.unknown():
            module = self._import(graph)
            self._run(module, _TO_LINALG)
            self._drop_assertions(module)
            self._run(module, _FUSE)
            for op in list(_walk(module)):
                _unshare_destinations(op)
            _protect_arguments(module)
            self._bufferize(module)
            self._run(module, _FINISH)
            self._check_and_name(module)
            text = module.get_asm(enable_debug_info=True, use_name_loc_as_prefix=True)
        return _MARKED.sub(self._source_place, text)

    def _import(self, graph: Any) -> Any:
        importer = FxImporter(context=self._context)
        try:
            importer.import_stateless_graph(graph, func_name="main")
        except Exception as error:
            raise self._refusal(None, first_line(error)) from None
        self._module = importer.module  # An operation does not keep its module alive.
        return self._module.operation

    def _run(self, module: Any, passes: Sequence[str]) -> None:
        try:
            PassManager.parse(f"builtin.module({','.join(passes)})").run(module)
        except ir.MLIRError as error:
            for diagnostic in error.error_diagnostics:
                reason = first_line(diagnostic.message).partition(" that was explicitly")[0]
                raise self._refusal(diagnostic.location, f"torch-mlir: {reason}") from None
            raise self._refusal(None, first_line(error)) from None

    def _bufferize(self, module: Any) -> None:
        # Scans, sorts and scatters have a bufferizer of their own, which hides them from the
        # analysis that saves copies.
        if any(op.name.startswith("tm_tensor.") for op in _walk(module)):
            passes = ["func.func(tm-tensor-bufferize)", _BUFFERIZE % "copy-before-write"]
        else:
            passes = [_BUFFERIZE % ""]
        self._run(module, passes)

    def _origin(self, location: Any) -> Origin | None:
        """Of the operators that were fused into one, the last."""
        numbers = [int(number) for number in _MARKED.findall(str(location))]
        return self._origins[max(numbers)] if numbers else None

    def _refusal(self, location: Any, reason: str) -> NeuraError:
        if origin := self._origin(location):
            return origin.refusal(reason)
        fix = "compile its layers one at a time, to find the one to replace"
        return NeuraError(f"the module cannot be lowered: {reason}", fix=fix)

    def _drop_assertions(self, module: Any) -> None:
        for op in [op for op in _walk(module) if op.name == "cf.assert"]:
            if not _NEEDLESS_ASSERTION.search(message := op.attributes["msg"].value):
                raise self._refusal(op.location, f"it needs the check '{message}'")
            op.erase()

    def _check_and_name(self, module: Any) -> None:
        """Refuses what Neura would not read, and names each buffer after its layer."""
        known = make_context()
        for op in _walk(module):
            kind = known.get_optional_op(op.name)
            if kind is None or issubclass(kind, UnregisteredOp):
                raise self._refusal(op.location, f"it lowers to '{op.name}'")
            if op.name == "memref.alloc" and (origin := self._origin(op.location)):
                op.location = ir.Location.name(origin.buffer_name, op.location)

    def _source_place(self, mark: re.Match[str]) -> str:
        if (where := self._origins[int(mark[1])].where) is None:
            return "unknown"
        return f"{ir.StringAttr.get(where.file, self._context)}:{where.line}:{where.column}"


def _walk(op: Any) -> Iterator[Any]:
    for region in op.regions:
        for block in region.blocks:
            for inner in block.operations:
                yield inner.operation
                yield from _walk(inner.operation)


def _unshare_destinations(op: Any) -> None:
    """Gives an operation empty and filled tensors of its own.

    Layers of one shape share them. Bufferization would copy a shared fill, and would give the
    layers one buffer, which keeps a schedule from fusing them.
    """
    for position, value in enumerate(op.operands):
        if not isinstance(value, ir.OpResult):
            continue
        maker = value.owner.operation
        if maker.name in ("tensor.empty", "linalg.fill") and maker.parent == op.parent:
            own = maker.clone(ir.InsertionPoint(op)).operation
            own.location = op.location
            op.operands[position] = own.result
            _unshare_destinations(own)
            if next(iter(value.uses), None) is None:
                maker.erase()


def _protect_arguments(module: Any) -> None:
    """Otherwise bufferization may compute in the caller's input."""
    read_only = ir.DictAttr.get({"bufferization.writable": ir.BoolAttr.get(False)})
    for function in [op for op in _walk(module) if op.name == "func.func"]:
        count = len(function.regions[0].blocks[0].arguments)
        function.attributes["arg_attrs"] = ir.ArrayAttr.get([read_only] * count)
