"""Writes reference.md from the source: `python docs/make_reference.py`."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from neura.dialects.dataflow import DataflowOp
from neura.dialects.neura import Neura
from neura.dialects.taskflow import Taskflow
from neura.isa.ops import ANY_TILE, OPS, SPECIAL_UNITS
from neura.passes import peer
from neura.passes.registry import PASSES, load_pass

PATH = Path(__file__).with_name("reference.md")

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
        if not issubclass(kind, DataflowOp):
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


if __name__ == "__main__":
    PATH.write_text(reference(), encoding="utf-8")
