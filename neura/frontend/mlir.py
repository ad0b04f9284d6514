"""MLIR text to a verified module."""

from xdsl.dialects.builtin import LocationAttr, ModuleOp, UnknownLoc

from neura.frontend.context import NeuraContext
from neura.frontend.expand import expand_shorthands
from neura.frontend.meanings import settle_meanings
from neura.frontend.operation_parser import OperationParser
from neura.frontend.origins import StatedLocations, read_locations
from neura.frontend.spellings import fold_counter_bounds, respell
from neura.frontend.verify import verify_module
from neura.frontend.versions import update_forms


def read_mlir(
    ctx: NeuraContext, text: str, name: str, first_line: int, version: int | None
) -> ModuleOp:
    """An error points into `text`. Only then do operations take the locations that the text gives
    them, with `loc(...)` or with the printer's closing comment.
    """
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    name = name.encode(errors="backslashreplace").decode()  # A path need not be UTF-8.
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
    respell(module, parser.resources)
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
    return module
