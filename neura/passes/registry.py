"""Every pass by name. A pass's module is imported only when the pass is used."""

from importlib import import_module

from xdsl.passes import ModulePass

PASSES: dict[str, tuple[str, str, str]] = {
    "cse": (
        "xdsl.transforms.common_subexpression_elimination",
        "CommonSubexpressionElimination",
        "merge equal operations",
    ),
}
"""Name to module, class and summary, in the order of the default pipeline."""


def load_pass(name: str) -> type[ModulePass]:
    module, class_name, _ = PASSES[name]
    found: type[ModulePass] = getattr(import_module(module), class_name)
    return found
