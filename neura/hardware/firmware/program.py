"""The C files that depend on the program: its function, its header, and the hardware's numbers."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from neura.encoding.registers import (
    DIMENSIONS,
    FORMAT_VERSION,
    QUEUE_DEPTH,
    TALLY_BITS,
    Ability,
    AddressRegion,
    Control,
    identity,
    register_map,
)
from neura.encoding.sizes import buses_of, sizes_of
from neura.hardware.firmware.bitstream import HEADER, MAGIC, RECORD, program_identity
from neura.hardware.firmware.launches import Launch
from neura.hardware.firmware.scalars import from_word, public_type, signed
from neura.hardware.firmware.statements import Body
from neura.isa.bundle import Bundle
from neura.isa.host import LOOPS, HostProgram, walk
from neura.isa.locals import TRANSFERS, local_arrays
from neura.isa.pool import ALIGNMENT, pool_of
from neura.isa.types import HALF_FLOATS, BufferType, Constant, byte_size, element_of, is_float

WRITTEN = "Written by neura-compiler."


def comment_text(text: str) -> str:
    """A name from the user's files, with nothing left that could end a comment or a line."""
    return re.sub(r"[^\w .,:+-]", "_", text, flags=re.ASCII)


def _signature(program: HostProgram) -> str:
    def declared(variable: int) -> str:
        type = program.variables[variable]
        return "neura_buffer" if isinstance(type, BufferType) else public_type(type)

    parameters = ["neura_device *device"]
    parameters += [f"{declared(n)} arg{n}" for n in range(program.arguments)]
    parameters += [f"{declared(variable)} *result{n}" for n, variable in enumerate(program.results)]
    return "neura_status neura_run(\n    " + ",\n    ".join(parameters) + ")"


def _arena_size(program: HostProgram) -> str:
    """Each block takes its bytes, rounded up to the alignment, and that again for its header."""
    loops = (statement for statement in walk(program.body) if statement.op in LOOPS)
    is_open = any(inner.op == "alloc" for inner in walk(tuple(loops)))
    pool = pool_of(program)
    total = ALIGNMENT + (pool.size and pool.size + ALIGNMENT)
    for statement in walk(program.body):
        if (
            statement.op in ("alloc", "scratch", "global")
            and statement.results[0] not in pool.places
        ):
            elements, type = statement.operands[0], program.variables[statement.results[0]]
            if isinstance(elements, Constant):
                size = elements.signed * byte_size(element_of(type))
                total += size + -size % ALIGNMENT + ALIGNMENT
            else:
                is_open = True
    if is_open:
        return "/* The arena that the program needs depends on its arguments or its data. */"
    return f"/* An arena of this size is enough. */\n#define NEURA_ARENA_BYTES {total}u"


def program_header(program: HostProgram) -> str:
    types = [f"arg{n}: {program.variables[n]}" for n in range(program.arguments)]
    if signature := program.signature:
        members = (re.sub(r"[^\w.]", "_", signature.name_of(part)) for part in signature.parts)
        types = [f"{line}, which is {member} in C" for line, member in zip(types, members)]
    types += [f"result{n}: {program.variables[at]}" for n, at in enumerate(program.results)]
    listed = "".join(f" *   {line}\n" for line in types)
    return f"""/* {WRITTEN} */
#ifndef NEURA_PROGRAM_H
#define NEURA_PROGRAM_H

#include "neura_driver.h"

#ifdef __cplusplus
extern "C" {{
#endif

{_arena_size(program)}

/* Runs the function '{comment_text(program.name)}'.
 *
{listed} *
 * Buffers must not overlap. One that is returned lies in the arena, until the next run.
 */
{_signature(program)};

#ifdef __cplusplus
}}
#endif

#endif
"""


def program_source(bundle: Bundle, launches: Mapping[str, Launch], bitstream: bytes) -> str:
    program = bundle.host
    body = Body(program, launches, bundle.arch.costs)
    launched = {statement.name for statement in walk(program.body) if statement.op == "launch"}
    kernels = [
        f"/* {comment_text(str(launch.kernel.location or name))}, with II {launch.kernel.ii}. */\n"
        + launch.text()
        for name, launch in launches.items()
        if name in launched
    ]
    return host_source(body, kernels, program_identity(bitstream))


def host_source(body: Body, kernels: Sequence[str], identity: int) -> str:
    """neura_program.c. `kernels` has the C that the body's launches call."""
    program = body.program
    includes = (f'#include "neura_{name}.h"' for name in ("program", "runtime", "scalars"))
    parts = ["\n".join([f"/* {WRITTEN} */", *includes]), *body.functions.values()]
    parts += (_contents(number, program.data[name]) for name, number in body.globals.items())
    parts += [*kernels, "\n".join(_function(program, body, identity))]
    return "\n\n".join(parts) + "\n"


def _contents(number: int, data: bytes) -> str:
    data = data.rstrip(b"\0") or b"\0"
    rows = (f"    {', '.join(map(str, data[n : n + 16]))}," for n in range(0, len(data), 16))
    return "\n".join([f"static const uint8_t contents{number}[] = {{", *rows, "};"])


def _function(program: HostProgram, body: Body, identity: int) -> Iterator[str]:
    yield f"{_signature(program)} {{"
    for variable, type in enumerate(program.variables):
        first = "{0}" if isinstance(type, BufferType) else "0"
        if variable < program.arguments:
            first = f"arg{variable}"
            if isinstance(type, str) and not is_float(type):
                first = from_word(type, f"(uint64_t){first}")
        yield f"  {body.declared_type(variable)} v{variable} = {first};"
    yield from (f"  {declaration}" for declaration in body.extras)
    if program.variables:  # Some may never be read.
        unread = ", ".join(f"(void)v{variable}" for variable in range(len(program.variables)))
        yield textwrap.fill(f"{unread};", 100, initial_indent="  ", subsequent_indent="  ")
    yield f"\n  neura_begin(device, {identity:#010x}u);"
    for number, type in enumerate(program.variables[: program.arguments]):
        if isinstance(type, BufferType):
            yield _argument_check(number, type)
    yield "  if (device->status) return device->status;"
    yield from body.lines
    for number, variable in enumerate(program.results):
        type, value = program.variables[variable], f"v{variable}"
        if isinstance(type, str) and not is_float(type) and type != "i1":
            value = f"({public_type(type)}){signed(type, value)}"
        yield f"  *result{number} = {value};"
    yield "  return neura_end(device);\n}"


def _argument_check(number: int, type: BufferType) -> str:
    is_dense = int(type == BufferType.row_major(type.element, type.shape))
    figures = (type.offset, *type.shape, *type.strides)
    listed = ", ".join("NEURA_ANY" if figure is None else str(figure) for figure in figures)
    given = f"&v{number}, {type.rank}, {is_dense}, (const int64_t[]){{{listed}}}"
    return f"  neura_check_argument(device, {given});"


def _abilities_needed(bundle: Bundle) -> Ability:
    needed, arrays = Ability(0), local_arrays(bundle.host)
    if any(x.op in TRANSFERS and x.operands[0] in arrays for x in walk(bundle.host.body)):
        needed |= Ability.DIRECT_TRANSFERS
    for op in (op for kernel in bundle.kernels.values() for op in kernel.ops):
        if op.opcode in ("fpext", "fptrunc") and HALF_FLOATS & {op.type, *op.types}:
            needed |= Ability.HALF_CASTS
    return needed


def greatest_rank(program: HostProgram) -> int:
    """At least 1, since C has no empty array."""
    return max([1, *(type.rank for type in program.variables if isinstance(type, BufferType))])


def hardware_header(bundle: Bundle, bitstream: bytes) -> str:
    arch, sizes, registers = bundle.arch, sizes_of(bundle.arch), register_map(bundle.arch)
    numbers = {
        "FORMAT_VERSION": FORMAT_VERSION,
        "IDENTITY": f"{identity(arch):#010x}u",
        "PROGRAM": f"{program_identity(bitstream):#010x}u",
        "ABILITIES": f"{int(_abilities_needed(bundle))}u",
        "MAGIC": f'"{MAGIC.decode()}"',
        "BITSTREAM_BYTES": f"{len(bitstream)}u",
        "ALIGNMENT": ALIGNMENT,
        "HEADER_BYTES": HEADER.size,
        "RECORD_BYTES": RECORD.size,
        "MAX_RANK": greatest_rank(bundle.host),
        "ARRAYS": len(arch.arrays),
        "SLOTS": max(array.ctrl_mem_items for array in arch.arrays),
        "CONSTANTS": sizes.constants,
        "TALLY_BITS": TALLY_BITS,
        "DIMENSIONS": DIMENSIONS,
        "QUEUE_DEPTH": QUEUE_DEPTH,
        **{f"REGION_{region.name}": int(region) for region in AddressRegion},
        **{f"REGISTER_{register.name}": int(register) for register in Control},
    }
    defines = "".join(f"#define NEURA_{name} {value}\n" for name, value in numbers.items())
    array, region = (
        registers.address(1, AddressRegion(0), 0),
        registers.address(0, AddressRegion(1), 0),
    )
    return f"""/* {WRITTEN} The numbers of this architecture and this bitstream. */
#ifndef NEURA_HARDWARE_H
#define NEURA_HARDWARE_H

#include <stdint.h>

typedef uint{buses_of(arch).control_width}_t neura_bus_word;

{defines}
#define NEURA_ADDRESS(array, region, index) \\
  ((uint32_t)(array) * {array:#x}u + (uint32_t)(region) * {region:#x}u + (uint32_t)(index) * 8u)
#define NEURA_CONTROL(array, index) NEURA_ADDRESS(array, NEURA_REGION_CONTROL, index)

#endif
"""
