"""Which functions of a module are meant to be compiled."""

from collections.abc import Callable, Sequence

from neura.errors import Diagnostic, Location, NeuraError
from neura.frontend.llvm.ir import bare
from neura.frontend.llvm.module import Module
from neura.frontend.raising.function import Raised
from neura.frontend.raising.runtime import needs_system

_MAIN = "@main"


def own_functions(module: Module) -> list[str]:
    """Those that the user wrote, in the order of the source."""
    places = {
        symbol: module.place_of(symbol)
        for symbol, definition in module.definitions.items()
        if not bare(symbol).startswith(("_GLOBAL__", "__cxx_global", "__clang_"))
        and (module.place_of(symbol) or not definition.debug)
    }
    return sorted(
        places, key=lambda x: (place.file, place.line) if (place := places[x]) else ("", 0)
    )


def named(module: Module, name: str) -> list[str]:
    """The functions with that symbol, or else with that name, which may have its namespaces."""
    exact = [symbol for symbol in module.definitions if bare(symbol) == name]
    return exact or [symbol for symbol in own_functions(module) if name in _names(module, symbol)]


def _names(module: Module, symbol: str) -> tuple[str, ...]:
    """With a template's arguments, without them, and with its namespaces."""
    name = module.name_of(symbol)
    return (
        name,
        name.partition("<")[0],
        module.debug.qualified_name(module.definitions[symbol].debug),
    )


def chosen(module: Module, entry: str, name: str) -> str:
    """The one function that `entry` means, in the program whose first file is `name`."""
    found = named(module, entry)
    if len(found) > 1:
        fix = f"choose from {', '.join(map(bare, found))}"
        raise NeuraError(f"several functions are named '{entry}'", module.place_of(found[1]), fix)
    if not found:
        fix = f"choose from {', '.join(dict.fromkeys(map(module.name_of, own_functions(module))))}"
        raise NeuraError(f"there is no function '{entry}'", Location(name), fix)
    return found[0]


def likely_entries(
    module: Module, raised: Callable[[str], Raised], warn: Callable[[Diagnostic], None]
) -> list[Raised]:
    """`main`, unless it is a test driver or cannot be compiled. Then those that only it calls."""
    errors: dict[str, Diagnostic] = {}

    def attempt(symbols: Sequence[str]) -> list[Raised]:
        found = []
        for symbol in symbols:
            try:
                found.append(raised(symbol))
            except NeuraError as error:
                errors[symbol] = error.diagnostic
        return found

    has_main, roots = _MAIN in module.definitions, _roots(module)
    if has_main and roots and (reason := _why_a_driver(module)):
        errors[_MAIN] = reason
    elif has_main and (found := attempt([_MAIN])):
        return found
    found = attempt(roots)
    if not found:
        error = errors[next((symbol for symbol in errors if symbol != _MAIN), _MAIN)]
        raise NeuraError(error.cause, error.where, error.fix)
    if _MAIN in errors and len(found) > 1:
        fix = f"choose one of {', '.join(x.function.name for x in found)} with --entry"
        raise NeuraError(
            f"main is passed over, since {errors[_MAIN].cause}", errors[_MAIN].where, fix
        )
    for symbol, error in errors.items():
        names = f"compiling '{found[0].function.name}', not '{module.name_of(symbol)}'"
        cause, fix = f"{names}, in which {error.cause}", "choose a function with --entry"
        warn(Diagnostic("remark" if symbol == _MAIN else "warning", cause, error.where, fix))
    return found


def _roots(module: Module) -> list[str]:
    others = [symbol for symbol in own_functions(module) if symbol != _MAIN]
    callers = (symbol for symbol in (*module.definitions, *module.globals) if symbol != _MAIN)
    used = {x for caller in callers for x in module.mentions(caller) if x != caller}
    roots = [symbol for symbol in others if symbol not in used]
    # A static function that main does not call is a spare helper, as from a header.
    wanted = [x for x in roots if module.definitions[x].is_exported or x in module.mentions(_MAIN)]
    return wanted or roots or ([] if _MAIN in module.definitions else others)


def _why_a_driver(module: Module) -> Diagnostic | None:
    """What shows that `main` only tests the other functions."""
    where: Location | None = module.place_of(_MAIN)
    if "ptr" in module.definitions[_MAIN].parameters.partition(")")[0]:
        return Diagnostic("remark", "the command line is read", where)
    own = set(own_functions(module))
    for symbol in module.reached(_MAIN, lambda symbol: symbol in own):
        if symbol not in own and needs_system(bare(symbol)):
            name = bare(symbol)
            what = "a stream or the heap is used" if name.startswith("_Z") else None
            return Diagnostic("remark", what or f"'{name}' is called", where)
    return None
