"""The attributes that order a kernel's accesses, and those that record its mapping."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

Step = tuple[int, ...]
"""Where a routed value is in one cycle: a tile's x and y, and the register if it is in one.

Before that x and y stand those of the tiles that it passes in the same cycle.
"""

_NO_REGISTER, _PASSED = -1, -2


class MappableOp(Operation):
    """An op that the mapper can give a tile and a time.

    Each property reads an attribute and raises VerifyException if it is malformed. The verifier
    reads them all, so a pass need not check.
    """

    @property
    def access_id(self) -> int | None:
        """`id`: the number by which the `after` of other accesses names this one."""
        return integer_attribute(self, "id", least=0)

    @access_id.setter
    def access_id(self, number: int) -> None:
        self.attributes["id"] = IntegerAttr(number, i64)

    @property
    def after(self) -> list[tuple[int, int]]:
        """The `id` of each access that this one follows, with the distance in iterations."""
        rows = _rows_of(self.attributes.get("after", ArrayAttr([])))
        if rows is None or any(len(row) != 2 or min(row) < 0 for row in rows):
            raise self._malformed("after", "a list of array<i64: ID, DISTANCE>, neither negative")
        return [(earlier, distance) for earlier, distance in rows]

    @after.setter
    def after(self, pairs: Sequence[tuple[int, int]]) -> None:
        self.attributes["after"] = ArrayAttr(map(_dense, pairs))

    @property
    def tile(self) -> tuple[int, int] | None:
        if "tile" not in self.attributes:
            return None
        row = _row_of(self.attributes["tile"])
        if row is None or len(row) != 2 or min(row) < 0:
            raise self._malformed("tile", "array<i64: X, Y>, neither negative")
        return row[0], row[1]

    @tile.setter
    def tile(self, tile: tuple[int, int]) -> None:
        self.attributes["tile"] = _dense(tile)

    @property
    def time(self) -> int | None:
        """The cycle in which it starts in iteration 0."""
        return integer_attribute(self, "time", least=0)

    @time.setter
    def time(self, time: int) -> None:
        self.attributes["time"] = IntegerAttr(time, i64)

    @property
    def routes(self) -> list[tuple[Step, ...]]:
        """The path of each value that it gets from another op."""
        rows = _rows_of(self.attributes.get("routes", ArrayAttr([])))
        if rows is None or any(not row or len(row) % 3 or row[-1] == _PASSED for row in rows):
            raise self._malformed("routes", "a list of array<i64: X, Y, REGISTER, ...>")
        return [tuple(_steps(row)) for row in rows]

    @routes.setter
    def routes(self, paths: Sequence[Sequence[Step]]) -> None:
        rows = ([n for step in path for n in _triples(step)] for path in paths)
        self.attributes["routes"] = ArrayAttr(map(_dense, rows))

    def verify_mapping(self) -> None:
        _ = self.access_id, self.after, self.routes
        if (self.tile is None) != (self.time is None):
            raise VerifyException("it needs both 'tile' and 'time', or neither")

    def _malformed(self, name: str, form: str) -> VerifyException:
        return VerifyException(f"'{name}' must be {form}, not {self.attributes[name]}")


def _triples(step: Step) -> Step:
    if len(step) == 3:
        return step
    passed = (n for k in range(0, len(step) - 2, 2) for n in (*step[k : k + 2], _PASSED))
    return (*passed, *step[-2:], _NO_REGISTER)


def _steps(row: Sequence[int]) -> Iterator[Step]:
    step: Step = ()
    for x, y, register in zip(row[::3], row[1::3], row[2::3]):
        step += (x, y) if register < 0 else (x, y, register)
        if register != _PASSED:
            yield step
            step = ()


def integer_attribute(op: Operation, name: str, least: int) -> int | None:
    """The attribute's value, if the op has it. Raises VerifyException if it is malformed."""
    if (found := op.attributes.get(name)) is None:
        return None
    if not isinstance(found, IntegerAttr) or found.value.data < least:
        raise VerifyException(f"'{name}' must be an integer of at least {least}, not {found}")
    return int(found.value.data)


def _dense(values: Sequence[int]) -> Attribute:
    return _dense_row(tuple(values))


@lru_cache(1 << 12)
def _dense_row(values: tuple[int, ...]) -> Attribute:
    """Tiles and short routes recur, and an attribute is slow to make."""
    return DenseArrayBase(i64, BytesAttr(i64.pack(values)))


def _row_of(attribute: Attribute) -> tuple[int, ...] | None:
    if isinstance(attribute, DenseArrayBase) and isinstance(attribute.elt_type, IntegerType):
        return tuple(map(int, attribute.get_values()))
    return None


def _rows_of(attribute: Attribute) -> list[tuple[int, ...]] | None:
    if not isinstance(attribute, ArrayAttr):
        return None
    rows = [row for item in attribute.data if (row := _row_of(item)) is not None]
    return rows if len(rows) == len(attribute.data) else None
