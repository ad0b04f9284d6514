"""The links that each base topology gives an array."""

from neura.arch.model import Coord

TOPOLOGIES = ("mesh", "king_mesh", "torus", "ring")

_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))
_CORNERS = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def positions(rows: int, columns: int) -> list[Coord]:
    """Every position of the grid, sorted."""
    return [(x, y) for x in range(columns) for y in range(rows)]


def base_links(topology: str, rows: int, columns: int) -> set[tuple[Coord, Coord]]:
    """The (source, target) of each link, before any override."""
    steps = _SIDES + _CORNERS if topology == "king_mesh" else _SIDES
    links = set()
    for x, y in positions(rows, columns):
        if topology == "ring" and 0 < x < columns - 1 and 0 < y < rows - 1:
            continue
        for dx, dy in steps:
            to_x, to_y = x + dx, y + dy
            if topology == "torus":
                to_x, to_y = to_x % columns, to_y % rows
            if 0 <= to_x < columns and 0 <= to_y < rows and (to_x, to_y) != (x, y):
                links.add(((x, y), (to_x, to_y)))
    return links
