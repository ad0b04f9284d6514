"""Writes reference.md and the tables of hardware.md: `python docs/make_reference.py`."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from neura.arch.reader import load_architecture
from neura.dialects.dataflow import BY_OPCODE
from neura.dialects.neura import Neura
from neura.dialects.taskflow import Taskflow
from neura.encoding.control_word import control_word
from neura.encoding.registers import register_map
from neura.encoding.sizes import Sizes
from neura.isa.ops import ANY_TILE, OPS, SPECIAL_UNITS
from neura.passes import peer
from neura.passes.registry import PASSES, load_pass

PATH = Path(__file__).with_name("reference.md")
HARDWARE = PATH.with_name("hardware.md")

_KINDS = {"s": "signed", "u": "integer", "f": "float", "x": "any", "b": "i1"}


def _prose(described: type, otherwise: str = "") -> Iterator[str]:
    """A docstring's paragraphs. One that shows code is fenced."""
    ours = described.__module__.startswith("neura.")
    for paragraph in ((ours and inspect.getdoc(described)) or otherwise).split("\n\n"):
        is_code = re.match(r"\s*(Before:|%|neura\.\w+ )", paragraph)
        yield f"```text\n{paragraph}\n```" if is_code else paragraph


def _passes() -> Iterator[str]:
    yield "## Passes\n\nIn the order of the default pipeline."
    for name, (_, _, summary) in PASSES.items():
        kind = load_pass(name)
        yield f"### {name}"
        yield from _prose(kind, f"{summary.capitalize()}.")
        options = [
            f"`{x.name.replace('_', '-')}`" + f" (`{x.default}`)" * (x.default not in (None, ""))
            for x in dataclasses.fields(kind)
        ]
        yield from [f"Options, with their defaults: {', '.join(options)}."] * bool(options)


def _peer() -> Iterator[str]:
    rows = ["| Name | Here |", "|---|---|"]
    rows += [f"| `{x}` | Runs `{'`, `'.join(ours)}` |" for x, ours in peer.SAME_STEP.items()]
    for table, text in (
        (peer.PART_OF, "Changes nothing: `{}` does it"),
        (peer.INSTEAD, "Refused: {}"),
    ):
        for value in dict.fromkeys(table.values()):
            names = ", ".join(f"`{name}`" for name in table if table[name] == value)
            rows.append(f"| {names} | {text.format(value)} |")
    yield "## The C++ Neura's passes"
    yield "\n".join(rows)


def _operations() -> Iterator[str]:
    yield "## Operations\n\nThe [IR](ir.md) page shows their syntax."
    for kind in (*Taskflow.operations, *Neura.operations):
        if kind not in BY_OPCODE.values():
            yield f"### {kind.name}"
            yield from _prose(kind)


def _opcodes() -> Iterator[str]:
    yield "## Opcodes"
    yield (
        "Each is `neura.OPCODE` in the IR. One with no unit runs on the host, or is expanded into\n"
        "others. The [machine](machine.md#ops) page explains those with no operands listed."
    )
    rows = ["| Opcode | Unit | Operands | Result | From MLIR |", "|---|---|---|---|---|"]
    for op in OPS.values():
        *operands, result = (_KINDS[letter] for letter in op.shape.lower().replace(">", ""))
        unit = "any tile" if op.unit == ANY_TILE else f"`{op.unit}`" if op.unit else "none"
        source = f"`{op.mlir}`" if op.mlir else ""
        rows.append(f"| `{op.name}` | {unit} | {', '.join(operands)} | {result} | {source} |")
    rows += [f"| `{name}` | `{unit}` | | | |" for name, unit in SPECIAL_UNITS.items()]
    yield "\n".join(rows)


def reference() -> str:
    head = "# Reference\n\nMade from the source by `docs/make_reference.py`."
    return "\n\n".join([head, *_passes(), *_peer(), *_operations(), *_opcodes()]) + "\n"


def _bit_range(at: int, bits: int) -> str:
    return f"{at + bits - 1}:{at}" if bits > 1 else str(at)


def _hardware_tables() -> dict[str, list[str]]:
    silicon, sizes = load_architecture("silicon_4x4"), dataclasses.asdict(Sizes())
    registers, at, address = register_map(silicon), 3, []
    for bits in (registers.index_bits, registers.tile_bits, registers.region_bits):
        address.insert(0, _bit_range(at, bits))
        at += bits
    address.insert(0, _bit_range(at, registers.array_bits))
    return {
        "sizes": [
            "| Key | Size |",
            "|---|--:|",
            *(f"| `{key}` | {str(size).lower()} |" for key, size in sizes.items()),
        ],
        "address": [
            "| Array | Region | Tile, by column and then row | Index | Byte |",
            "|---|---|---|---|---|",
            f"| {' | '.join(address)} | 2:0 |",
        ],
        "control word": [
            "| Bits | Field | Count × width | Meaning |",
            "|---|---|---|---|",
            *(
                f"| {_bit_range(field.at, field.bits * field.count)} | `{field.name}` "
                f"| {field.count} × {field.bits} | {field.meaning} |"
                for field in control_word(silicon).fields
            ),
        ],
    }


def hardware() -> str:
    """The page, with each table between its comment and the next `end` made anew."""
    text = HARDWARE.read_text(encoding="utf-8")
    for name, rows in _hardware_tables().items():
        before, opening, rest = text.partition(f"<!-- {name} -->\n")
        text = before + opening + "\n".join(["", *rows, "", rest[rest.index("<!-- end -->") :]])
    return text


if __name__ == "__main__":
    HARDWARE.write_text(hardware(), encoding="utf-8")
    PATH.write_text(reference(), encoding="utf-8")
