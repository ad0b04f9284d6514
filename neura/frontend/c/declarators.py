"""The sizes of a function's array parameters, which only Clang's syntax tree has.

Clang prints the heading back with each constant size worked out. Any other size is compiled as a
function of its own, a probe, so that we never read an expression of C.
"""

import re
from collections.abc import Iterator

from neura.errors import NeuraError
from neura.frontend.c.clang import Source
from neura.frontend.languages import is_cpp
from neura.frontend.llvm.linking import link
from neura.frontend.llvm.module import Module
from neura.frontend.raising.entry import Declarator, Probe
from neura.isa.layout import POINTER

_BYTES = 99
"""Stands for all the dimensions together."""
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|.""", re.DOTALL)
_QUALIFIERS = re.compile(r"^(\s*\b(static|const|volatile|(__)?restrict(__)?)\b)*\s*")


def declarators(source: Source, module: Module, symbol: str) -> dict[int, Declarator]:
    """By the number of the parameter."""
    debug, node = module.debug, module.definitions[symbol].debug
    types = (debug.types_of(node) or [None])[1:]
    if not any(debug.layout(type) == POINTER and not debug.is_reference(type) for type in types):
        return {}
    declared = [debug.variable(x).name for x in debug.parameters(node, len(types))]
    name = module.name_of(symbol).partition("<")[0]
    listed = _parameters(source.declarations(name), name, declared)
    found: dict[int, Declarator] = {}
    wanted: dict[tuple[int, int], str] = {}
    for n, (text, type) in enumerate(zip(listed, types)):
        if debug.fields(type).get("tag") == "DW_TAG_typedef" or debug.layout(type) != POINTER:
            continue
        first, rows = _sizes(text, declared[n])
        found[n] = Declarator(int(first) if first.isdigit() else None)
        counts = debug.peeled(debug.pointee(type))[1]
        for dimension, (size, count) in enumerate(zip(rows, counts), 1):
            if count is None:
                wanted[n, dimension] = size
        if first.strip("*0123456789") and set(declared).isdisjoint(re.findall(r"\w+", first)):
            wanted[n, 0] = first  # In C, even a `const int` is no constant.
        if not re.search(r"[\[*&]", text) and not debug.is_function(debug.pointee(type)):
            wanted[n, _BYTES] = (
                f"sizeof({text.removesuffix(declared[n]).removeprefix('register ')})"
            )
    for (n, dimension), probe in _probes(source, listed, wanted).items():
        if dimension != _BYTES:
            found[n].rows[dimension] = probe
        else:
            found[n].size = probe
    return found


def _probes(
    source: Source, parameters: list[str], sizes: dict[tuple[int, int], str]
) -> dict[tuple[int, int], Probe]:
    """None are given if they do not compile, as where they name a type of a namespace."""
    if not sizes:
        return {}
    linkage = 'extern "C" ' if is_cpp(source.name) else ""
    names = {(n, k): f"neura_size_{n}_{k}" for n, k in sizes}
    text = "".join(
        f"{linkage}long {names[n, k]}({', '.join(parameters[:n]) or 'void'})"
        f" {{ return sizeof(char[{size}]); }}\n"
        for (n, k), size in sizes.items()
    )
    try:
        module = link([source.ir(after=text)])
    except NeuraError:
        return {}
    return {key: Probe(module, f"@{name}") for key, name in names.items()}


def _parameters(printed: str, function: str, names: list[str]) -> list[str]:
    """The text of each parameter, from the definition that has parameters of those names."""
    heading = rf"^(?! ).*?\b{re.escape(function)}(?:<.*>)?\)?(\(.*(?:\n    .*;)*)\n? \{{$"
    for text in re.findall(heading, printed, re.MULTILINE):
        inside = next(_bracketed(text, "("))
        listed = _split(inside, ",")
        if listed == names:  # Old-style C declares them after the list.
            declared = _split(text[len(inside) + 2 :], ";")
            listed = [next((x for x in declared if _declares(x, y)), f"int {y}") for y in names]
        listed = [_split(x, "=")[0] for x in listed if x != "..."]
        if len(listed) == len(names) and all(map(_declares, listed, names)):
            return listed
    return []


def _declares(text: str, name: str) -> bool:
    return not name or bool(re.search(rf"\b{re.escape(name)}\b", text.partition("[")[0]))


def _sizes(text: str, name: str) -> tuple[str, list[str]]:
    """The first size, which is "" for a pointer, and those of its rows."""
    sizes = [_QUALIFIERS.sub("", size) for size in _bracketed(text, "[")]
    if not sizes or re.search(rf"\*[\w ]*{re.escape(name)}\)", text.partition("[")[0]):
        return "", sizes
    return sizes[0], sizes[1:]


def _bracketed(text: str, opening: str) -> Iterator[str]:
    """What stands in each outermost pair of brackets of one kind."""
    depth = start = 0
    for token in _TOKEN.finditer(text):
        if token[0] == opening:
            start, depth = start if depth else token.end(), depth + 1
        elif token[0] == {"(": ")", "[": "]"}[opening] and not (depth := depth - 1):
            yield text[start : token.start()]


def _split(text: str, separator: str) -> list[str]:
    """At each separator that is outside all brackets. Those of templates stand in no others."""
    parts, depth, angles = [""], 0, 0
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        angles += 0 if depth else (token == "<") - (token == ">")
        if token == separator and not depth and not angles:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]
