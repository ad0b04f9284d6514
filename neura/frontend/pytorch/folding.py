"""Works out, once, everything in an exported graph that the weights alone decide."""

from collections.abc import Mapping
from typing import Any

import torch
from torch._subclasses import FakeTensorMode
from torch.fx.node import map_aggregate

from neura.frontend.pytorch.layers import Origin, first_line


def fold_constants(program: Any, origins: Mapping[Any, Origin]) -> None:
    """Puts weights in place of their placeholders, and runs the operators that see only weights.

    That transposes a linear layer's matrix and inverts a batch norm's deviation. A result that is
    larger than its operands, such as a broadcast, stays an operator.
    """
    graph, state = program.graph, program.state_dict | program.constants
    weights = {spec.arg.name: spec.target for spec in program.graph_signature.input_specs}
    # `as_strided` reads the layout of its operand, which folding does not keep.
    folding = not any("as_strided" in str(node.target) for node in graph.nodes)
    for node in list(graph.nodes):
        if node.op == "placeholder" and weights[node.name] is not None:
            value = state[weights[node.name]]
        elif folding and node in origins and _is_foldable(node):
            try:
                value = node.target(*node.args, **node.kwargs)
            except Exception as error:
                raise origins[node].refusal(f"it fails: {first_line(error)}") from None
        else:
            continue
        node.replace_all_uses_with(value.detach().cpu().contiguous().clone())
        graph.erase_node(node)
    for node in list(graph.nodes):
        node.args = tuple(_as_nodes(argument, node) for argument in node.args)


def _is_foldable(node: Any) -> bool:
    if node.all_input_nodes or not isinstance(result := node.meta.get("val"), torch.Tensor):
        return False
    leaves: list[Any] = []
    map_aggregate(node.args, leaves.append)
    given = sum(leaf.numel() for leaf in leaves if isinstance(leaf, torch.Tensor))
    return bool(result.numel() <= max(1, given))


def _as_nodes(argument: Any, user: Any) -> Any:
    """The importer takes a constant as an operand, but in a list only as a node."""

    def node_for(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        with user.graph.inserting_before(user):
            node = user.graph.call_function(torch.ops.aten.clone.default, (value,))
        node.meta["val"] = FakeTensorMode().from_tensor(value, static_shapes=True)
        return node

    return map_aggregate(argument, node_for) if isinstance(argument, tuple | list) else argument
