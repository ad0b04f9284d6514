"""The host program as YAML."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from neura.arch.model import Architecture
from neura.isa.host import HostProgram, Operand, Statement, StatementList
from neura.isa.host_check import check_statement
from neura.isa.kernel import Kernel
from neura.isa.locals import check_memories, local_arrays
from neura.isa.records import (
    FORMAT_VERSION,
    Record,
    load,
    location,
    number,
    quote,
    reading,
    records,
)
from neura.isa.signature_check import read_signature
from neura.isa.types import WIDTH, Constant, parse_type


def _spell(operands: tuple[Operand, ...]) -> str:
    names = (f'"#{x}:{x.type}"' if isinstance(x, Constant) else f"v{x}" for x in operands)
    return f"[{', '.join(names)}]"


def host_to_yaml(program: HostProgram) -> str:
    lines = [
        f"format_version: {FORMAT_VERSION}",
        f"function: {quote(program.name)}",
        f"arguments: {program.arguments}",
        *([f"signature: {quote(program.signature.text())}"] if program.signature else []),
        f"results: {_spell(program.results)}",
        f"data: [{', '.join(program.data)}]",
        "body:" if program.body else "body: []",
        *_lines(program.body),
        "variables:" if program.variables else "variables: {}",
        *(f"  v{n}: {quote(type)}" for n, type in enumerate(program.variables)),
    ]
    return "\n".join(lines) + "\n"


def _lines(block: StatementList) -> Iterator[str]:
    for statement in block:
        fields = [f"op: {statement.op}"]
        if statement.name:
            fields.append(f"name: {quote(statement.name)}")
        if statement.results:
            fields.append(f"to: {_spell(statement.results)}")
        if statement.operands:
            fields.append(f"of: {_spell(statement.operands)}")
        if statement.location:
            fields.append(f"at: {quote(statement.location)}")
        if statement.location and statement.location.layer:
            fields.append(f"layer: {quote(statement.location.layer)}")
        if not statement.blocks:
            yield f"- {{{', '.join(fields)}}}"
            continue
        yield f"- {fields[0]}"
        yield from (f"  {field}" for field in fields[1:])
        yield "  blocks:"
        for inner in statement.blocks:
            for position, line in enumerate(list(_lines(inner)) or ["[]"]):
                yield f"  {' ' if position else '-'} {line}"


def read_host(
    text: str,
    name: str,
    arch: Architecture,
    kernels: dict[str, Kernel],
    read_data: Callable[[str], bytes],
) -> HostProgram:
    top = load(text, name)
    statements: list[tuple[Statement, Record]] = []

    def variable(text: str) -> int:
        return number(text.removeprefix("v"), 0, len(variables) - 1)

    def operand(text: str) -> Operand:
        if not text.startswith("#"):
            return variable(text)
        value, _, type = text[1:].partition(":")
        if type not in WIDTH:
            raise ValueError(f"'{text}' has no type")
        return Constant.parse(type, value)

    def statement(record: Record) -> Statement:
        with reading(record):
            where = location(record.get("at"))
            found = Statement(
                str(record["op"]),
                tuple(map(variable, record.get("to", ()))),
                tuple(map(operand, record.get("of", ()))),
                tuple(tuple(map(statement, records(block))) for block in record.get("blocks", ())),
                str(record.get("name", "")),
                where and replace(where, layer=str(record.get("layer", ""))),
            )
            check_statement(found, variables, kernels, data)
            statements.append((found, record))
            return found

    with reading(top):
        variables = tuple(
            parse_type(top["variables"][f"v{n}"]) for n in range(len(top["variables"]))
        )
        data = {name: read_data(name) for name in top["data"]}
        arguments = number(top["arguments"], 0, len(variables))
        program = HostProgram(
            str(top["function"]),
            variables,
            arguments,
            tuple(map(variable, top["results"])),
            tuple(map(statement, records(top["body"]))),
            data,
            read_signature(top["signature"], variables[:arguments]) if "signature" in top else None,
        )
    arrays = local_arrays(program)
    # A fault in a `local` would make the statements that use it look wrong, so they come first.
    for checked, record in sorted(statements, key=lambda pair: pair[0].op != "local"):
        with reading(record):
            check_memories(checked, program, arrays, kernels, arch)
    return program
