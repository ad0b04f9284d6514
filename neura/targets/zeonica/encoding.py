"""Zeonica's program and its YAML text, and an image of its memory as JSON."""

import json
import re
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from itertools import count

import yaml

from neura.errors import Location, NeuraError

FORMAT_VERSION = 1
"""Of the memory image. The program's format is Zeonica's own, and has none."""
_REPAIR = "undo the change, or compile the program again"

Position = tuple[int, int]
"""A tile's column and row."""


class Direction(Enum):
    """A side of a tile, as the columns and rows to the neighbour there.

    A source names the side on which its token arrives.
    """

    NORTH = (0, 1)
    EAST = (1, 0)
    SOUTH = (0, -1)
    WEST = (-1, 0)
    NORTHEAST = (1, 1)
    NORTHWEST = (-1, 1)
    SOUTHEAST = (1, -1)
    SOUTHWEST = (-1, -1)

    def neighbour(self, position: Position) -> Position:
        return position[0] + self.value[0], position[1] + self.value[1]


@dataclass(frozen=True, slots=True)
class Register:
    index: int


@dataclass(frozen=True, slots=True)
class Immediate:
    """An integer, of which the low 32 bits count. A float is given as its bits."""

    value: int


Destination = Direction | Register
Operand = Direction | Register | Immediate


class Opcode(StrEnum):
    """The scalar opcodes. The interpreter says what each does."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    NOP = auto()
    MOV = auto()
    DATA_MOV = auto()
    CTRL_MOV = auto()
    CONSTANT = auto()
    SEXT = auto()
    ZEXT = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    MUL_ADD = auto()
    DIV = auto()
    GEP = auto()
    SHL = auto()
    LRS = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    NOT = auto()
    FADD = auto()
    FSUB = auto()
    FMUL = auto()
    ICMP_EQ = auto()
    ICMP_ULT = auto()
    ICMP_SLT = auto()
    ICMP_SGT = auto()
    ICMP_SGE = auto()
    SEL = auto()
    PHI = auto()
    PHI_START = auto()
    PHI_CONST = auto()
    GRANT_ONCE = auto()
    GRANT_PREDICATE = auto()
    LOAD = auto()
    STORE = auto()
    RETURN_VALUE = auto()
    RETURN_VOID = auto()


COPIES = frozenset(
    {Opcode.MOV, Opcode.DATA_MOV, Opcode.CTRL_MOV, Opcode.CONSTANT, Opcode.SEXT, Opcode.ZEXT}
)
RETURNS = frozenset({Opcode.RETURN_VALUE, Opcode.RETURN_VOID})
_WITHOUT_RESULT = RETURNS | {Opcode.NOP, Opcode.STORE}
_KNOW_THEIR_FIRST_FIRING = frozenset({Opcode.PHI_START, Opcode.PHI_CONST, Opcode.GRANT_ONCE})
_SOURCE_COUNTS: dict[Opcode, tuple[int, ...]] = {
    **dict.fromkeys(Opcode, (2,)),
    **dict.fromkeys(COPIES | RETURNS | {Opcode.NOT, Opcode.GRANT_ONCE, Opcode.LOAD}, (1,)),
    Opcode.NOP: (0,),
    Opcode.GEP: (1, 2),
    Opcode.MUL_ADD: (3,),
    Opcode.SEL: (3,),
}


@dataclass(frozen=True, slots=True)
class Operation:
    opcode: Opcode
    sources: tuple[Operand, ...] = ()
    destinations: tuple[Destination, ...] = ()
    invalid_iterations: int = 0
    """In its group's first so many firings, the operation is as if absent."""
    time_step: int = 0
    """Its cycle in iteration 0, which Zeonica's default policy ignores."""

    def __post_init__(self) -> None:
        if len(self.sources) not in _SOURCE_COUNTS[self.opcode]:
            raise ValueError(f"{self.opcode} cannot have {len(self.sources)} sources")
        if self.destinations and self.opcode in _WITHOUT_RESULT:
            raise ValueError(f"{self.opcode} has no result for a destination")
        if min(self.invalid_iterations, self.time_step) < 0:
            raise ValueError("invalid_iterations and time_step cannot be negative")


@dataclass(frozen=True, slots=True)
class Group:
    """Operations that fire together."""

    operations: tuple[Operation, ...]
    index_per_ii: int = 0
    """Its slot in the schedule. A tile follows the order of its groups, not this."""


@dataclass(frozen=True, slots=True)
class Tile:
    """A tile's groups, which it fires in turn for ever."""

    column: int
    row: int
    groups: tuple[Group, ...]

    def __post_init__(self) -> None:
        if not self.groups:
            raise ValueError("a listed tile needs a group")


@dataclass(frozen=True, slots=True)
class Program:
    columns: int
    rows: int
    ii: int
    tiles: tuple[Tile, ...]

    def __post_init__(self) -> None:
        positions = [(tile.column, tile.row) for tile in self.tiles]
        if len(set(positions)) < len(positions) or not all(map(self.has, positions)):
            raise ValueError("a tile is listed twice, or lies outside the array")

    def has(self, position: Position) -> bool:
        return 0 <= position[0] < self.columns and 0 <= position[1] < self.rows


def to_yaml(program: Program) -> str:
    """The file that Zeonica loads. Operations are numbered in order."""
    ids = count()
    lines = [
        "array_config:",
        f"  columns: {program.columns}",
        f"  rows: {program.rows}",
        f"  compiled_ii: {program.ii}",
        "  cores:" if program.tiles else "  cores: []",
    ]
    for tile in program.tiles:
        lines += [
            f"    - column: {tile.column}",
            f"      row: {tile.row}",
            f'      core_id: "{tile.row * program.columns + tile.column}"',
            "      entries:",
            '        - entry_id: "entry0"',
            "          instructions:",
        ]
        for group in tile.groups:
            lines.append(f"            - index_per_ii: {group.index_per_ii}")
            lines.append("              operations:" + ("" if group.operations else " []"))
            for op in group.operations:
                lines += [
                    f'                - opcode: "{op.opcode}"',
                    f"                  id: {next(ids)}",
                    f"                  time_step: {op.time_step}",
                    f"                  invalid_iterations: {op.invalid_iterations}",
                    f"                  src_operands: {_operands_text(op.sources)}",
                    f"                  dst_operands: {_operands_text(op.destinations)}",
                ]
    return "\n".join(lines) + "\n"


def _operands_text(operands: tuple[Operand, ...]) -> str:
    def name(operand: Operand) -> str:
        if isinstance(operand, Direction):
            return operand.name
        return f"${operand.index}" if isinstance(operand, Register) else f"#{operand.value}"

    return "[" + ", ".join(f'{{operand: "{name(each)}", color: "RED"}}' for each in operands) + "]"


def from_yaml(text: str, name: str) -> Program:
    """Reads a program with one entry a tile and one colour of links. `name` is the file's."""
    reader = _Reader(name)
    try:
        return reader.program(yaml.compose(text, yaml.SafeLoader))
    except yaml.YAMLError as error:
        reader.look_at(getattr(error, "problem_mark", None))
        raise NeuraError("the file is not YAML", reader.where, _REPAIR) from None
    except RecursionError:
        raise NeuraError("the entries nest too deeply", reader.where, _REPAIR) from None
    except ValueError as error:
        raise NeuraError(f"bad entry: {error}", reader.where, _REPAIR) from None


class _Reader:
    """Turns YAML nodes into a program. On a ValueError, `where` is the last entry it looked at."""

    def __init__(self, name: str) -> None:
        self.where = Location(name)

    def look_at(self, mark: yaml.Mark | None) -> None:
        if mark:
            self.where = Location(self.where.file, mark.line + 1, mark.column + 1)

    def field(self, node: yaml.Node | None, key: str) -> yaml.Node | None:
        self.look_at(node.start_mark if node else None)
        if not isinstance(node, yaml.MappingNode):
            raise ValueError(f"expected a mapping with '{key}'")
        return next((value for name, value in node.value if name.value == key), None)

    def text(self, node: yaml.Node | None, key: str, default: str | None = None) -> str:
        value = self.field(node, key)
        if value is None and default is not None:
            return default
        if not isinstance(value, yaml.ScalarNode):
            raise ValueError(f"'{key}' needs one value")
        return str(value.value)

    def number(self, node: yaml.Node | None, key: str, default: str | None = None) -> int:
        if not re.fullmatch("[0-9]{1,18}", text := self.text(node, key, default)):
            raise ValueError(f"'{key}' must be a whole number")
        return int(text)

    def items(self, node: yaml.Node | None, key: str) -> list[yaml.Node]:
        value = self.field(node, key)
        if value is not None and not isinstance(value, yaml.SequenceNode):
            raise ValueError(f"'{key}' must be a list")
        return value.value if value else []

    def program(self, root: yaml.Node | None) -> Program:
        node = self.field(root, "array_config")
        tiles = tuple(map(self.tile, self.items(node, "cores")))
        columns, rows = self.number(node, "columns"), self.number(node, "rows")
        return Program(columns, rows, self.number(node, "compiled_ii", "0"), tiles)

    def tile(self, node: yaml.Node) -> Tile:
        if len(entries := self.items(node, "entries")) != 1:
            raise ValueError("a tile needs exactly one entry")
        ids: set[tuple[Opcode, int]] = set()
        groups = []
        for group in self.items(entries[0], "instructions"):
            operations = tuple(self.operation(op, ids) for op in self.items(group, "operations"))
            groups.append(Group(operations, self.number(group, "index_per_ii", "0")))
        return Tile(self.number(node, "column"), self.number(node, "row"), tuple(groups))

    def operation(self, node: yaml.Node, ids: set[tuple[Opcode, int]]) -> Operation:
        opcode = Opcode(self.text(node, "opcode"))
        if opcode in _KNOW_THEIR_FIRST_FIRING:  # Zeonica remembers it by the id.
            if (key := (opcode, self.number(node, "id", "0"))) in ids:
                raise ValueError(f"another {opcode} of this tile has id {key[1]}")
            ids.add(key)
        return Operation(
            opcode,
            tuple(map(self.operand, self.items(node, "src_operands"))),
            tuple(map(self.destination, self.items(node, "dst_operands"))),
            self.number(node, "invalid_iterations", "0"),
            self.number(node, "time_step", "0"),
        )

    def operand(self, node: yaml.Node) -> Operand:
        text = self.text(node, "operand")
        if re.fullmatch(r"\$[0-9]{1,18}", text):
            return Register(int(text[1:]))
        if re.fullmatch("#?-?[0-9]{1,18}", text):
            return Immediate(int(text.removeprefix("#")))
        if text.upper() not in Direction.__members__:
            raise ValueError(f"{text!r} is not a direction, a register or an integer")
        if self.text(node, "color").upper() not in ("R", "RED"):
            raise ValueError("a link's color must be RED")
        return Direction[text.upper()]

    def destination(self, node: yaml.Node) -> Destination:
        if isinstance(operand := self.operand(node), Immediate):
            raise ValueError("an immediate cannot be a destination")
        return operand


@dataclass(frozen=True, slots=True)
class LocalMemory:
    """Each tile's private memory: its unsigned words from address 0. The rest are zero."""

    tiles: dict[Position, list[int]]


@dataclass(frozen=True, slots=True)
class SharedMemory:
    """One memory for all tiles: its unsigned words from address 0."""

    words: list[int]


Memory = LocalMemory | SharedMemory


def memory_to_json(memory: Memory) -> str:
    image: dict[str, object] = {"format_version": FORMAT_VERSION}
    if isinstance(memory, SharedMemory):
        image |= {"memory_mode": "shared", "words": memory.words}
    else:
        tiles = [
            {"column": column, "row": row, "words": words}
            for (column, row), words in sorted(memory.tiles.items())
        ]
        image |= {"memory_mode": "local", "tiles": tiles}
    return json.dumps(image) + "\n"


def memory_from_json(text: str, name: str) -> Memory:
    """`name` is the file's."""
    try:
        image = json.loads(text)
        if (version := image["format_version"]) != FORMAT_VERSION:
            raise NeuraError(
                f"the file has format version {version}, "
                f"but this Neura reads version {FORMAT_VERSION}",
                Location(name),
                "upgrade Neura, or compile the program again",
            )
        if image["memory_mode"] == "shared":
            return SharedMemory(_words(image["words"]))
        if image["memory_mode"] != "local":
            raise ValueError("memory_mode must be 'local' or 'shared'")
        tiles = {}
        for tile in image["tiles"]:
            column, row = _words([tile["column"], tile["row"]])
            tiles[column, row] = _words(tile["words"])
        return LocalMemory(tiles)
    except json.JSONDecodeError as error:
        where = Location(name, error.lineno, error.colno)
        raise NeuraError(f"the file is not JSON: {error.msg}", where, _REPAIR) from None
    except KeyError as error:
        raise NeuraError(f"the memory image has no {error}", Location(name), _REPAIR) from None
    except ValueError as error:
        raise NeuraError(f"bad memory image: {error}", Location(name), _REPAIR) from None
    except (TypeError, RecursionError):
        raise NeuraError("the file is not a memory image", Location(name), _REPAIR) from None


def _words(value: object) -> list[int]:
    if not isinstance(value, list) or not all(type(w) is int and 0 <= w < 2**32 for w in value):
        raise ValueError("expected unsigned 32-bit integers")
    return value
