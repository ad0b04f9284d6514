"""A network in the `torch` dialect to linalg on memrefs, by torch-mlir's passes and MLIR's."""

import re
from typing import Any

from torch_mlir import ir
from xdsl.dialects.builtin import UnregisteredOp

from neura.dialects.location import IN_LAYER
from neura.dialects.marks import WEIGHTS
from neura.errors import Location
from neura.frontend.context import make_context
from neura.frontend.network import Lowered
from neura.frontend.network.graph import MARKED, Network, is_used, walk
from neura.frontend.network.half_sums import widen_sums
from neura.frontend.network.integers.rewrite import compute_in_integers
from neura.frontend.network.layouts import fold_layouts
from neura.frontend.network.norms import fold_norms
from neura.frontend.network.origin import Origin, identifier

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

_MOST_PRINTED = 100
"""Constants with no more elements than this are part of the program's text."""


def lower_network(network: Network) -> Lowered:
    with network.context, ir.Location.unknown():
        fold_layouts(network)
        fold_norms(network)
        compute_in_integers(network)
        widen_sums(network)
        network.update_signature()
        network.run(*_TO_LINALG)
        _drop_assertions(network)
        network.run(*_FUSE)
        for op in list(walk(network.module)):
            _unshare_destinations(op)
        _bufferize(network)
        weights = _weights_to_globals(network)
        network.run(*_FINISH)
        _check_and_name(network)
        text = network.module.get_asm(enable_debug_info=True, use_name_loc_as_prefix=True)
        text = MARKED.sub(lambda mark: _place(network.origins[int(mark[1])]), text)
        return Lowered(text, weights)


def _drop_assertions(network: Network) -> None:
    for op in [op for op in walk(network.module) if op.name == "cf.assert"]:
        if not _NEEDLESS_ASSERTION.search(message := op.attributes["msg"].value):
            raise network.refusal(op.location, f"it needs the check '{message}'")
        op.erase()


def _bufferize(network: Network) -> None:
    # Otherwise bufferization may compute in the caller's input, or in a weight.
    read_only = ir.DictAttr.get({"bufferization.writable": ir.BoolAttr.get(False)})
    count = len(network.body.arguments)
    network.function.attributes["arg_attrs"] = ir.ArrayAttr.get([read_only] * count)
    # Scans, sorts and scatters have a bufferizer of their own, which hides them from the
    # analysis that saves copies.
    if any(op.name.startswith("tm_tensor.") for op in walk(network.module)):
        network.run("func.func(tm-tensor-bufferize)", _BUFFERIZE % "copy-before-write")
    else:
        network.run(_BUFFERIZE % "")


def _weights_to_globals(network: Network) -> dict[str, bytes]:
    """Replaces the arguments that stand for weights by constant globals, and gives their data."""
    body, function = network.body, network.function
    data: dict[str, bytes] = {}
    start = ir.InsertionPoint.at_block_begin(body)
    for argument, (wish, array) in zip(list(body.arguments)[network.inputs :], network.weights):
        if not is_used(argument):
            continue
        name = stem = f"w_{identifier(wish)}"
        while name in data:
            name = f"{stem}_{len(data)}" if name == stem else f"{name}_"
        data[name] = array.tobytes()
        contents = ir.RankedTensorType.get(argument.type.shape, argument.type.element_type)
        attributes = {
            "sym_name": ir.StringAttr.get(name),
            "sym_visibility": ir.StringAttr.get("private"),
            "type": ir.TypeAttr.get(argument.type),
            "constant": ir.UnitAttr.get(),
            "initial_value": ir.Attribute.parse(f"dense_resource<{name}> : {contents}"),
            **({WEIGHTS: ir.UnitAttr.get()} if array.size > _MOST_PRINTED else {}),
        }
        ir.Operation.create("memref.global", attributes=attributes, ip=ir.InsertionPoint(function))
        get = ir.Operation.create(
            "memref.get_global",
            [argument.type],
            attributes={"name": ir.FlatSymbolRefAttr.get(name)},
            loc=ir.Location.name(name),
            ip=start,
        )
        argument.replace_all_uses_with(get.result)
    while len(body.arguments) > network.inputs:
        body.erase_argument(len(body.arguments) - 1)
    network.update_signature()
    return data


def _check_and_name(network: Network) -> None:
    """Refuses what Neura would not read, and names each buffer after its layer."""
    known = make_context()
    for op in walk(network.module):
        kind = known.get_optional_op(op.name)
        if kind is None or issubclass(kind, UnregisteredOp):
            raise network.refusal(op.location, f"it lowers to '{op.name}'")
        if op.name == "memref.alloc" and (origin := network.origin(op.location)):
            op.location = ir.Location.name(origin.buffer_name, op.location)


def _place(origin: Origin) -> str:
    where = origin.where or Location("network")
    return f"{ir.StringAttr.get(where.file + IN_LAYER + origin.layer)}:{where.line}:{where.column}"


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
            if not is_used(value):
                maker.erase()
