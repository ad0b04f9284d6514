"""Works out, once, everything in an exported graph that the weights alone decide."""

from collections.abc import Mapping
from typing import Any

import torch
from torch._subclasses import FakeTensorMode
from torch.fx.node import map_arg

from neura.frontend.network.origin import Origin, first_line


def fold_constants(program: Any, origins: Mapping[Any, Origin]) -> list[tuple[str, Any]]:
    """Runs the operators that see only weights, and gives the tensors that are left, with names.

    The graph's placeholders become the inputs, and then one for each of those tensors. Folding
    transposes a linear layer's matrix and inverts a batch norm's deviation. A result that is larger
    than its operands, such as a broadcast, stays an operator.
    """
    graph, state = program.graph, program.state_dict | program.constants
    weights = {spec.arg.name: spec.target for spec in program.graph_signature.input_specs}
    # `as_strided` reads the layout of its operand, which folding does not keep.
    folding = not any("as_strided" in str(node.target) for node in graph.nodes)
    known: dict[Any, Any] = {}
    for node in graph.nodes:
        if node.op == "placeholder" and weights[node.name] is not None:
            known[node] = state[weights[node.name]].detach().cpu().contiguous()
        elif folding and node in origins and _is_foldable(node, known):
            arguments, keywords = map_arg((node.args, node.kwargs), known.__getitem__)
            try:
                known[node] = node.target(*arguments, **keywords).contiguous()
            except Exception as error:
                raise origins[node].refusal(f"it fails: {first_line(error)}") from None
    names = {node: weights.get(node.name) or origins[node].buffer_name for node in known}
    return _replace_by_placeholders(graph, known, names)


def _is_foldable(node: Any, known: Mapping[Any, Any]) -> bool:
    if any(operand not in known for operand in node.all_input_nodes):
        return False
    if getattr(node.target, "namespace", "") == "quantized_decomposed":
        return False  # Quantised weights are to stay integers.
    given = sum(known[operand].numel() for operand in node.all_input_nodes)
    result = node.meta.get("val")
    return isinstance(result, torch.Tensor) and result.numel() <= max(1, given)


def _replace_by_placeholders(
    graph: Any, known: Mapping[Any, Any], names: Mapping[Any, str]
) -> list[tuple[str, Any]]:
    """A tensor of one element becomes a literal, so that it can be an op's immediate."""
    kept: list[tuple[str, Any]] = []
    fake = FakeTensorMode()
    start = next(node for node in graph.nodes if node.op != "placeholder" and node not in known)
    literals = []
    for node, tensor in known.items():
        if all(user in known for user in node.users):
            continue
        with graph.inserting_before(start):
            if tensor.numel() > 1:
                new = graph.placeholder(f"weight_{len(kept)}")
                kept.append((names[node], tensor))
            else:
                new = graph.call_function(torch.ops.aten.clone.default, (tensor.clone(),))
                literals.append(new)
        new.meta["val"] = fake.from_tensor(tensor, static_shapes=True)
        node.replace_all_uses_with(new)
    for node in reversed(list(known)):
        graph.erase_node(node)
    for literal in literals:  # Placeholders come first.
        start.prepend(literal)
    return kept
