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
        kernel.instructions, key=lambda each: (each.tile[::-1], each.time % kernel.ii, each.id)
    )
    for tile, instructions in groupby(ordered, lambda each: each.tile):
        yield tile, groupby(instructions, lambda each: each.time % kernel.ii)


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
            for each in instructions:
                lines += [" " * 16 + line for line in _operation(each, kernel.ii)]
    return "\n".join(lines) + "\n"


def _operation(each: Instruction, ii: int) -> Iterator[str]:
    yield f'- opcode: "{each.opcode.upper()}"'
    yield f"  id: {each.id}"
    yield f"  time_step: {each.time}"
    yield f"  invalid_iterations: {each.time // ii}"
    if each.sources:
        yield "  src_operands:"
    for source in each.sources:
        yield f'    - operand: "{spell(source.place, each.tile)}"'
        yield '      color: "RED"'
        if source.initial:
            yield f"      initial: {_list(map(spell, source.initial))}"
    if each.destinations:
        yield "  dst_operands:"
    for destination in each.destinations:
        yield f'    - operand: "{spell(destination, each.tile)}"'
        yield '      color: "RED"'
    if each.types:
        yield f"  src_types: {_list(each.types)}"
    if each.type:
        yield f"  type: {quote(each.type)}"
    if each.guarded:
        yield "  guarded: true"
    if each.subscripts:
        yield f"  subscripts: {[list(row) for row in each.subscripts]}"
    if each.flat:
        yield "  flat: true"
    if each.opcode == "counter":
        yield f"  level: {each.level}"
    if each.location:
        yield f"  location: {quote(each.location)}"


def to_assembly(kernel: Kernel) -> str:
    lines = [f"# Compiled II: {kernel.ii}", f"# Format version: {FORMAT_VERSION}"]
    lines += [f"# Array: {kernel.array}"] * bool(kernel.array)
    lines += [f"# arg{number}: {type}" for number, type in enumerate(kernel.parameters)]
    lines += [
        "# Counter {}: from {} to {} step {}".format(level, *map(spell, bounds))
        for level, bounds in enumerate(kernel.counters)
    ]
    for (x, y), slots in _by_tile(kernel):
        lines += ["", f"PE({x},{y}):"]
        for slot, instructions in slots:
            lines += ["{", *(f"  {_line(each, kernel.ii)}" for each in instructions)]
            lines.append(f"}} (idx_per_ii={slot})")
    return "\n".join(lines) + "\n"


def _line(each: Instruction, ii: int) -> str:
    def operand(place: Destination | Immediate, initial: tuple[Immediate, ...] = ()) -> str:
        first = f"; first {' '.join(map(spell, initial))}" if initial else ""
        return f"[{spell(place, each.tile)}{', RED' * isinstance(place, Port)}{first}]"

    sources = [operand(source.place, source.initial) for source in each.sources]
    text = ", ".join([each.opcode.upper(), *sources])
    if each.destinations:
        text += " -> " + ", ".join(map(operand, each.destinations))
    notes = [each.type or each.types[0]] if each.opcode != MOVE else []
    notes += ["guarded"] * each.guarded + [f"level {each.level}"] * (each.opcode == "counter")
    if each.subscripts:
        notes.append(f"at {'offset ' * each.flat}[{', '.join(map(_subscript, each.subscripts))}]")
    text += f" (t={each.time}, inv_iters={each.time // ii})"
    return f"{text}  # {', '.join(notes)}" if notes else text


def _subscript(row: tuple[int, ...]) -> str:
    terms = [
        f"x{n}" if factor == 1 else f"{factor}*x{n}" for n, factor in enumerate(row[1:]) if factor
    ]
    return " + ".join(terms + [str(row[0])] * bool(row[0] or not terms))
