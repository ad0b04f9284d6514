"""A module or a saved program to a graph of ATen operators."""

import io
import logging
import traceback
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.ao.quantization.fx._decomposed  # Defines the operators of quantised programs.
from torch.export.pt2_archive._package import load_pt2
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from neura import files
from neura.errors import Location, NeuraError
from neura.frontend.limits import MAX_WEIGHTS_BYTES
from neura.frontend.network.origin import Origin, first_line
from neura.frontend.pytorch.layers import origin_of, user_place

_RESULT_TYPES = (
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.bool),
    *(torch.int8, torch.int16, torch.int32, torch.int64),
)
_TYPES = (*_RESULT_TYPES, torch.uint8)
_CONVERT = "use float16, bfloat16, float32, float64, bool or a signed integer type"


def export_module(module: Any, example_inputs: Sequence[Any]) -> Any:
    """The module as an exported program, in the operators that torch-mlir lowers."""
    name = type(module).__name__
    if not isinstance(module, torch.nn.Module):
        raise NeuraError(f"expected a torch.nn.Module, not {name}", fix="wrap it in a module")
    if not isinstance(example_inputs, tuple | list):
        raise NeuraError(
            f"example_inputs must be a tuple, not {type(example_inputs).__name__}",
            fix="write example_inputs=(x,)",
        )
    inputs = tuple(_tensor(n, example) for n, example in enumerate(example_inputs))
    try:
        with _inference(module), _quiet():
            program = torch.export.export(module, inputs, strict=False)
            return program.run_decompositions(get_decomposition_table())
    except Exception as error:
        shown = ("forward", export_module.__name__)
        frames = traceback.extract_tb(error.__traceback__)
        raise NeuraError(
            f"torch.export failed on {name}: {first_line(error)}",
            user_place([(f.filename, f.lineno or 0) for f in frames if f.name in shown]),
            "check that the module runs on the example inputs, and does not branch on their values",
        ) from None


def load_program(path: str) -> Any:
    """The program that `torch.export.save` wrote, in the operators that torch-mlir lowers."""
    where, stream = Location(path), io.BytesIO(files.read_bytes(path, MAX_WEIGHTS_BYTES))
    fix = "write it with torch.export.save(torch.export.export(module.eval(), inputs), path)"
    if not zipfile.is_zipfile(stream):
        raise NeuraError("this is not a whole archive of an exported program", where, fix)
    try:
        with _quiet(), torch.no_grad():
            if damaged := zipfile.ZipFile(stream).testzip():
                raise ValueError(f"'{damaged}' in it is damaged")
            stream.seek(0)
            # `torch.export.load` would log the cause of a failure, and raise another.
            program = load_pt2(stream).exported_programs.get("model")
            if program is None:
                raise ValueError("it holds no exported program")
            _check_inputs(program, where)
            return program.run_decompositions(get_decomposition_table())
    except NeuraError:
        raise
    except Exception as error:
        cause = f"PyTorch {torch.__version__} cannot load this file: {first_line(error)}"
        raise NeuraError(cause, where, fix) from None


def _check_inputs(program: Any, where: Location) -> None:
    values = {
        node.name: node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")
    }
    for spec in program.graph_signature.input_specs:
        if spec.kind.name != "USER_INPUT":
            continue
        value, what = values[spec.arg.name], f"the input '{spec.arg.name}'"
        if not isinstance(value, torch.Tensor):
            raise NeuraError(f"{what} is not a tensor", where, "make it a constant of the module")
        if not all(isinstance(size, int) for size in value.shape):
            fix = "export the module without dynamic_shapes"
            raise NeuraError(f"{what} has the dynamic shape {list(value.shape)}", where, fix)
        if value.dtype not in _TYPES:
            raise NeuraError(f"{what} has the type {value.dtype}", where, _CONVERT)


def checked_operators(program: Any, name: str, where: Location | None) -> dict[Any, Origin]:
    """The origin of each operator that a result needs. Refuses those that cannot be compiled.

    `where` stands in for places that the program does not give.
    """
    _keep_results(program, name, where)
    origins = {}
    for node in program.graph.nodes:
        if node.op == "call_function":
            origin = origin_of(node, name)
            origins[node] = replace(origin, where=origin.where or where)
            _check_operator(node, origins[node])
    return origins


def _tensor(position: int, example: Any) -> Any:
    """A fresh contiguous tensor, so that the graph assumes nothing of strides or aliasing."""
    what = f"example input {position}"
    if isinstance(example, np.ndarray | np.generic):
        if example.dtype.name == "bfloat16":  # PyTorch takes only the types that NumPy itself has.
            return torch.zeros(example.shape, dtype=torch.bfloat16)
        try:
            example = torch.from_numpy(np.array(example, order="C"))
        except (TypeError, ValueError):
            raise NeuraError(f"{what} has the type {example.dtype}", fix=_CONVERT) from None
    if not isinstance(example, torch.Tensor):
        raise NeuraError(f"{what} is a {type(example).__name__}", fix="give a tensor or an array")
    if example.dtype not in _TYPES:
        raise NeuraError(f"{what} has the type {example.dtype}", fix=_CONVERT)
    return torch.zeros(example.shape, dtype=example.dtype, device=example.device)


@contextmanager
def _inference(module: Any) -> Iterator[None]:
    modes = [(layer, layer.training) for layer in module.modules()]
    try:
        with suppress(NotImplementedError):  # An exported module keeps the mode that it had.
            module.eval()
        with torch.no_grad():
            yield
    finally:
        for layer, training in modes:
            layer.training = training


@contextmanager
def _quiet() -> Iterator[None]:
    """A failing export logs tracebacks and prints its partial graph."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)


def _keep_results(program: Any, name: str, where: Location | None) -> None:
    """Export also returns each input that the module writes; the caller's stays as it was."""
    end, results = program.graph.output_node(), []
    for spec, value in zip(program.graph_signature.output_specs, end.args[0], strict=True):
        if spec.kind.name == "USER_INPUT_MUTATION":
            continue
        if spec.kind.name == "TOKEN":  # It orders operators with effects, which are refused.
            results.append(value)
            continue
        if spec.kind.name != "USER_OUTPUT":
            raise NeuraError(
                f"{name} changes its own state '{spec.target}'",
                where,
                "export it after eval(); or take the state as an input, and return the new one",
            )
        tensor = value.meta.get("val") if isinstance(value, torch.fx.Node) else value
        what = f"output {len(results)} of {name}"
        if not isinstance(tensor, torch.Tensor):
            raise NeuraError(f"{what} is {tensor!r}, not a tensor", where, "return only tensors")
        if tensor.dtype not in _RESULT_TYPES:
            raise NeuraError(f"{what} has the type {tensor.dtype}", where, _CONVERT)
        results.append(value)
    end.args = (tuple(results),)
    for node in reversed(program.graph.nodes):
        if node.op == "call_function" and not node.users:
            program.graph.erase_node(node)


def _check_operator(node: Any, origin: Origin) -> None:
    if getattr(node.target, "namespace", "aten") not in ("aten", "prims", "quantized_decomposed"):
        raise origin.refusal("it is not a pure operator of ATen")
    if "choose_qparams" in origin.operator:
        raise origin.refusal("its scale depends on the data", "quantise the module statically")
    if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
        raise origin.refusal("it draws random numbers", "give the numbers as an input")
    values = node.meta.get("val")
    for value in values if isinstance(values, tuple | list) else [values]:
        if not isinstance(value, torch.Tensor):
            continue
        if not all(isinstance(size, int) for size in value.shape):
            raise origin.refusal("the shape of its result depends on the data")
        if value.dtype not in _TYPES:
            raise origin.refusal(f"it computes in {value.dtype}", _CONVERT)
