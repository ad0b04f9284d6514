"""MLIR text to a verified module."""

from dataclasses import replace
from pathlib import Path

from xdsl.dialects.builtin import LocationAttr, ModuleOp, UnknownLoc

from neura.errors import Location, NeuraError
from neura.frontend.context import NeuraContext
from neura.frontend.expand import expand_shorthands
from neura.frontend.meanings import settle_meanings
from neura.frontend.operation_parser import OperationParser
from neura.frontend.origins import StatedLocations, read_locations
from neura.frontend.reach import Outline
from neura.frontend.spellings import fold_counter_bounds, respell
from neura.frontend.verify import verify_module
from neura.frontend.versions import update_forms
from neura.frontend.weights import read_weights


def read_mlir(
    ctx: NeuraContext, text: str, name: str, first_line: int, entry: str | None, version: int | None
) -> ModuleOp:
    """The whole module if all of it can be read, and otherwise what the entry reaches."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    name = name.encode(errors="backslashreplace").decode()  # A path need not be UTF-8.
    try:
        return _read(ctx, text, name, first_line, version)
    except NeuraError as error:
        failure = error
    outline = Outline(text)
    if not (functions := outline.function_names):
        raise failure
    if entry is None:
        entries = functions if ctx.needs_every_function else outline.likely_entries()
    elif (entries := [entry.removeprefix("@")])[0] not in functions:
        fix = f"choose from {', '.join(functions)}"
        raise NeuraError(f"there is no function '{entry}'", Location(name, first_line, 1), fix)
    if (reached := outline.text_reached_from(entries)) != text:
        try:
            return _read(ctx, reached, name, first_line, version)
        except NeuraError as error:
            failure = error
    if entry is None and len(functions) > 1 and not ctx.needs_every_function:
        fix = f"{failure.diagnostic.fix}; or compile one function and what it calls, with --entry"
        failure.diagnostic = replace(failure.diagnostic, fix=fix)
    raise failure


def _read(
    ctx: NeuraContext, text: str, name: str, first_line: int, version: int | None
) -> ModuleOp:
    """An error points into `text`. Only then do operations take the locations that the text gives
    them, with `loc(...)` or with the printer's closing comment.
    """
    parser = OperationParser(ctx, text, name, first_line)
    module = parser.read()

    # An operation that replaces another shares its location object, and so finds its origin.
    ops = list(module.walk())
    places = [op.location for op in ops]
    printed = read_locations(text, ops)
    origins: dict[int, LocationAttr] = dict(zip(map(id, places), printed or ()))
    stated = StatedLocations(parser.location_aliases)
    for key, (_, location) in parser.stated.items():
        if (origin := stated.resolve(location)) is not None:
            origins[key] = origin

    update_forms(module)
    settle_meanings(module, parser.generic, text, version)
    weights = ctx.weights
    if parser.weights_file is not None:
        weights = read_weights(Path(name).parent / parser.weights_file)
    respell(module, parser.resources, weights)
    verify_module(module)
    expand_shorthands(module)
    if printed is None:  # What Neura printed must come back as it was.
        fold_counter_bounds(module)

    for op in module.walk():
        op.location = origins.get(id(op.location), op.location)
        for region in op.regions:
            for block in region.blocks:
                for argument in block.args:
                    argument.location = UnknownLoc()
    for value, spelling in parser.names.items():
        ctx.names.note(value, spelling)
    return module
