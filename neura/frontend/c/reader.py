"""C text to a verified module."""

from collections.abc import Callable, Sequence

from pycparser import c_ast
from xdsl.dialects.builtin import ModuleOp

from neura.errors import Diagnostic, Location, NeuraError
from neura.frontend.c.declarations import file_names
from neura.frontend.c.emit import emit_module
from neura.frontend.c.graph import Function
from neura.frontend.c.preprocess import preprocess
from neura.frontend.c.syntax import Syntax, Unit, parse, walk
from neura.frontend.c.translator import translate
from neura.frontend.verify import verify_module


def read_c(
    text: str,
    name: str,
    defines: Sequence[str] = (),
    folders: Sequence[str] = (),
    entry: str | None = None,
    warn: Callable[[Diagnostic], None] | None = None,
) -> ModuleOp:
    """The entry function of the C file `name`, with its calls inlined.

    `defines` are `NAME` or `NAME=VALUE`, and `folders` hold headers. Without `entry`, the module
    has each function that could be meant. `warn` hears of those that were passed over.
    """
    name = name.encode(errors="backslashreplace").decode()  # A path need not be UTF-8.
    unit = parse(preprocess(text, name, defines, folders), name)
    names = file_names(unit)
    defined = {key: node for key, node in names.items() if isinstance(node, c_ast.FuncDef)}
    if not defined:
        raise NeuraError("there is no function to compile", Location(name), "define one")
    if entry is None:
        functions = _entries(unit, names, defined, warn or (lambda _: None))
    elif (entry := entry.removeprefix("@")) in defined:
        functions = [translate(unit, names, entry)]
    else:
        fix = f"choose from {', '.join(defined)}"
        raise NeuraError(f"there is no function '{entry}'", Location(name), fix)
    module = emit_module(functions, name)
    verify_module(module)
    return module


def _entries(
    unit: Unit,
    names: dict[str, Syntax],
    defined: dict[str, Syntax],
    warn: Callable[[Diagnostic], None],
) -> list[Function]:
    """`main` if it is in the subset, or else the functions that nothing but `main` calls."""
    errors: dict[str, NeuraError] = {}

    def attempt(candidates: Sequence[str]) -> list[Function]:
        found = []
        for candidate in candidates:
            try:
                found.append(translate(unit, names, candidate))
            except NeuraError as error:
                errors[candidate] = error
        return found

    if "main" in defined and (found := attempt(["main"])):
        return found
    others = [name for name in defined if name != "main"]
    uses = {
        name: {node.name for node in walk(defined[name].body) if isinstance(node, c_ast.ID)}
        for name in defined
    }
    roots = [
        name
        for name in others
        if not any(name in uses[caller] for caller in others if caller != name)
    ]
    # A static function that main does not call is a spare helper, as from a header.
    wanted = [
        root
        for root in roots
        if "static" not in defined[root].decl.storage or root in uses.get("main", ())
    ]
    found = attempt(wanted or roots or others)
    if not found:
        raise errors[next((name for name in errors if name != "main"), "main")]
    chosen = ", ".join(function.name for function in found)
    if "main" in errors and len(found) > 1:
        cause = errors["main"].diagnostic
        fix = f"main cannot be compiled, so choose one of {chosen} with --entry"
        raise NeuraError(cause.cause, cause.where, fix)
    for name, error in errors.items():
        cause = error.diagnostic
        text = f"compiling '{found[0].name}', not '{name}', in which {cause.cause}"
        fix = "choose a function with --entry"
        warn(Diagnostic("remark" if name == "main" else "warning", text, cause.where, fix))
    return found
