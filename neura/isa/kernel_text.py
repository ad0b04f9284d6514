"""Writes a kernel as YAML and as assembly, in the layout of the C++ Neura."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from neura.arch.model import Architecture, Coord
from neura.isa.kernel import MOVE, Destination, Immediate, Instruction, Kernel, Port
from neura.isa.operands import spell
from neura.isa.records import FORMAT_VERSION, quote

_Slots = Iterator[tuple[int, Iterator[Instruction]]]


def _by_tile(kernel: Kernel) -> Iterator[tuple[Coord, _Slots]]:
    ordered = sorted(
        kernel.instructions,
        key=lambda instruction: (
            instruction.tile[::-1],
            instruction.time % kernel.ii,
            instruction.id,
        ),
    )
    for tile, instructions in groupby(ordered, lambda instruction: instruction.tile):
        yield tile, groupby(instructions, lambda instruction: instruction.time % kernel.ii)


def _list(items: Iterable[object]) -> str:
    return "[" + ", ".join(map(quote, items)) + "]"


def to_yaml(kernel: Kernel, arch: Architecture) -> str:
    lines = [f"format_version: {FORMAT_VERSION}", "kernel:", f"  name: {quote(kernel.name)}"]
    if kernel.array:
        lines.append(f"  array: {kernel.array}")
    if kernel.location:
        lines.append(f"  location: {quote(kernel.location)}")
    counters = ", ".join(_list(map(spell, bounds)) for bounds in kernel.counters)
    results = ", ".join(
        f"{{type: {quote(type)}, initial: {quote(spell(initial))}}}"
        for type, initial in kernel.results
    )
    lines += [
        f"  rec_mii: {kernel.rec_mii}",
        f"  res_mii: {kernel.res_mii}",
        f"  optimal: {str(kernel.optimal).lower()}",
        f"  limit: {quote(kernel.limit)}",
        f"  advice: {quote(kernel.advice)}",
        f"  arguments: {_list(kernel.parameters)}",
        f"  counters: [{counters}]",
        f"  results: [{results}]",
        "array_config:",
        f"  columns: {arch.columns}",
        f"  rows: {arch.rows}",
        f"  compiled_ii: {kernel.ii}",
        "  cores:",
    ]
    for (x, y), slots in _by_tile(kernel):
        lines += [
            f"    - column: {x}",
            f"      row: {y}",
            f'      core_id: "{y * arch.columns + x}"',
            "      entries:",
            '        - entry_id: "entry0"',
            "          instructions:",
        ]
        for slot, instructions in slots:
            lines += [f"            - index_per_ii: {slot}", "              operations:"]
            for instruction in instructions:
                lines += [" " * 16 + line for line in _operation(instruction, kernel.ii)]
    return "\n".join(lines) + "\n"


def _operation(instruction: Instruction, ii: int) -> Iterator[str]:
    yield f'- opcode: "{instruction.opcode.upper()}"'
    yield f"  id: {instruction.id}"
    yield f"  time_step: {instruction.time}"
    yield f"  invalid_iterations: {instruction.time // ii}"
    if instruction.sources:
        yield "  src_operands:"
    for source in instruction.sources:
        yield f'    - operand: "{spell(source.place, instruction.tile)}"'
        yield '      color: "RED"'
        if source.initial:
            yield f"      initial: {_list(map(spell, source.initial))}"
    if instruction.destinations:
        yield "  dst_operands:"
    for destination in instruction.destinations:
        yield f'    - operand: "{spell(destination, instruction.tile)}"'
        yield '      color: "RED"'
    if instruction.types:
        yield f"  src_types: {_list(instruction.types)}"
    if instruction.type:
        yield f"  type: {quote(instruction.type)}"
    if instruction.guarded:
        yield "  guarded: true"
    if instruction.passes:
        yield "  passes: true"
    if instruction.subscripts:
        yield f"  subscripts: {[list(row) for row in instruction.subscripts]}"
    if instruction.flat:
        yield "  flat: true"
    if instruction.opcode == "counter":
        yield f"  level: {instruction.level}"
    if instruction.location:
        yield f"  location: {quote(instruction.location)}"


def to_assembly(kernel: Kernel) -> str:
    lines = [f"# Compiled II: {kernel.ii}", f"# Format version: {FORMAT_VERSION}"]
    if kernel.array:
        lines.append(f"# Array: {kernel.array}")
    lines += [f"# arg{number}: {type}" for number, type in enumerate(kernel.parameters)]
    lines += [
        "# Counter {}: from {} to {} step {}".format(level, *map(spell, bounds))
        for level, bounds in enumerate(kernel.counters)
    ]
    for (x, y), slots in _by_tile(kernel):
        lines += ["", f"PE({x},{y}):"]
        for slot, instructions in slots:
            lines += ["{", *(f"  {_line(instruction, kernel.ii)}" for instruction in instructions)]
            lines.append(f"}} (idx_per_ii={slot})")
    return "\n".join(lines) + "\n"


def _line(instruction: Instruction, ii: int) -> str:
    def operand(place: Destination | Immediate, initial: tuple[Immediate, ...] = ()) -> str:
        first = f"; first {' '.join(map(spell, initial))}" if initial else ""
        color = ", RED" if isinstance(place, Port) else ""
        return f"[{spell(place, instruction.tile)}{color}{first}]"

    sources = [operand(source.place, source.initial) for source in instruction.sources]
    text = ", ".join([instruction.opcode.upper(), *sources])
    if instruction.destinations:
        text += " -> " + ", ".join(map(operand, instruction.destinations))
    notes = [instruction.type or instruction.types[0]] if instruction.opcode != MOVE else []
    if instruction.guarded:
        notes.append("guarded")
    if instruction.passes:
        notes.append("passes")
    if instruction.opcode == "counter":
        notes.append(f"level {instruction.level}")
    if instruction.subscripts:
        at = "at offset" if instruction.flat else "at"
        notes.append(f"{at} [{', '.join(map(_subscript, instruction.subscripts))}]")
    text += f" (t={instruction.time}, inv_iters={instruction.time // ii})"
    return f"{text}  # {', '.join(notes)}" if notes else text


def _subscript(row: tuple[int, ...]) -> str:
    terms = [
        f"x{n}" if factor == 1 else f"{factor}*x{n}" for n, factor in enumerate(row[1:]) if factor
    ]
    if row[0] or not terms:
        terms.append(str(row[0]))
    return " + ".join(terms)
