"""`neura_pkg`, with the sizes and codes of an architecture, and the control word's decoder."""

from collections.abc import Collection, Iterator

from neura.arch.model import Architecture
from neura.encoding import control_word as encoding
from neura.encoding.control_word import control_word
from neura.encoding.costs import direct_steps_held
from neura.encoding.registers import (
    QUEUE_DEPTH,
    TALLY_BITS,
    Ability,
    AddressRegion,
    Control,
    identity,
    register_map,
)
from neura.encoding.sizes import bits_for, buses_of
from neura.hardware.verilog.interfaces import (
    COMMAND_BITS,
    beat_bits,
    count_bits,
    order_bits,
    step_bits,
)
from neura.hardware.verilog.text import GENERATED, Signal, concatenation, module, sized
from neura.hardware.verilog.units import label, latency_of, unit_kinds

_Constant = tuple[str, str, str]
"""A name, a type and a value."""


def package(arch: Architecture, used: Collection[str]) -> str:
    """Only the constants in `used`, since lint names every other."""
    lines = [GENERATED, "// The sizes and codes that the modules share.", "package neura_pkg;"]
    for heading, constants in _groups(arch):
        rows = [
            f"  localparam {kind} {name} = {value};"
            for name, kind, value in constants
            if name in used
        ]
        lines += [f"  // {heading}", *rows, ""] if rows else []
    return "\n".join([*lines[:-1], "endpackage", ""])


def _numbers(**values: int) -> list[_Constant]:
    return [(name, "int", str(value)) for name, value in values.items()]


def _codes(bits: int, **values: int) -> list[_Constant]:
    return [(name, f"logic [{bits - 1}:0]", sized(value, bits)) for name, value in values.items()]


def _groups(arch: Architecture) -> Iterator[tuple[str, list[_Constant]]]:
    word, registers, buses = control_word(arch), register_map(arch), buses_of(arch)
    sizes, kinds = word.sizes, unit_kinds(arch)
    abilities = Ability.HALF_CASTS | Ability.DIRECT_TRANSFERS * arch.has_direct_transfers
    bits = {field.name: field.bits for field in word.fields}
    yield "A tile.", _numbers(
        DATA_WIDTH=sizes.data_width,
        PORT_WIDTH=sizes.port_width,
        CONSTANT_WIDTH=sizes.entry_width,
        ADDRESS_WIDTH=sizes.address_width,
        LINKS=word.links,
        PLACES=word.links + word.files,
        OPERANDS=sizes.operands,
        CONSTANTS=sizes.constants,
        KEPT_VALUES=sizes.kept_values,
        BINDING_BITS=bits_for(sizes.launch_values + 1),
    )  # fmt: skip
    yield "The sequencer.", _numbers(
        STAGES=sizes.pipeline_stages,
        COUNTER_DEPTH=sizes.counter_depth,
        SLOT_BITS=registers.slot_bits,
        LEVEL_BITS=registers.level_bits,
        LENGTH_BITS=registers.length_bits,
        ROUND_BITS=bits_for(sizes.pipeline_stages + sizes.initial_values),
    )  # fmt: skip
    yield "The control word.", [
        *_numbers(
            WORD_BITS=word.bits,
            ROUTE_BITS=bits["link_source"],
            OPCODE_BITS=bits["opcode"],
            STAGE_BITS=bits["stage"],
            TOP_BIT_BITS=bits["top_bit"],
            KEPT_BITS=bits["kept"],
            SOURCE_BITS=bits["operand_source"],
            ENTRY_BITS=bits["operand_entry"],
            INITIAL_BITS=bits["operand_initial"],
        ),
        *_codes(bits["link_source"], FIRST_ROUTED_PLACE=encoding.FIRST_ROUTED_PLACE),
        *_codes(
            bits["operand_source"],
            FROM_CONSTANT=encoding.FROM_CONSTANT,
            FROM_LITERAL=encoding.FROM_LITERAL,
            FIRST_OPERAND_PLACE=encoding.FIRST_OPERAND_PLACE,
        ),
    ]  # fmt: skip
    opcodes = {f"OP_{name.upper()}": code for code, name in enumerate(word.opcodes)}
    yield "The opcodes.", _codes(bits["opcode"], **opcodes)
    latencies = concatenation([sized(latency, 8) for latency in word.latencies])
    yield "The units. A tile has a result for each latency, from the shortest.", [
        *_numbers(UNIT_KINDS=len(kinds), RESULTS=len(word.latencies)),
        ("RESULT_LATENCIES", f"logic [{8 * len(word.latencies) - 1}:0]", latencies),
        *_codes(len(kinds), **{f"UNIT_{label(x).upper()}": 1 << n for n, x in enumerate(kinds)}),
        *_numbers(**{f"LATENCY_{unit.upper()}": latency_of(arch, unit) for unit in kinds}),
    ]  # fmt: skip
    yield "The control bus.", [
        ("IDENTITY", "logic [31:0]", f"32'h{identity(arch):08x}"),
        *_numbers(
            ABILITIES=int(abilities),
            CONTROL_WIDTH=buses.control_width,
            CONTROL_ADDRESS_BITS=registers.bits,
            ARRAY_BITS=registers.array_bits,
            REGION_BITS=registers.region_bits,
            TILE_BITS=registers.tile_bits,
            INDEX_BITS=registers.index_bits,
            PART_BITS=registers.part_bits,
            TALLY_BITS=TALLY_BITS,
        ),
        *_codes(registers.region_bits, **{f"REGION_{part.name}": part for part in AddressRegion}),
        *_codes(registers.index_bits, **{f"REGISTER_{index.name}": index for index in Control}),
    ]  # fmt: skip
    yield "Transfers.", _numbers(
        BUS_WIDTH=buses.data_width,
        QUEUE_DEPTH=QUEUE_DEPTH,
        COUNT_BITS=count_bits(arch),
        COMMAND_BITS=COMMAND_BITS,
        BEAT_BITS=beat_bits(arch),
        HAS_DIRECT=int(arch.has_direct_transfers),
        ORDER_BITS=order_bits(arch),
        STEP_BITS=step_bits(arch),
        STEPS_HELD=direct_steps_held(arch),
    )  # fmt: skip


def decoder(arch: Architecture) -> str:
    word = control_word(arch)
    ports, body = [Signal("word", word.bits)], []
    for field in word.fields:
        bits = field.bits * field.count
        ports.append(Signal(field.name, bits, "output"))
        shape = f" ({field.count} of {field.bits} bits)" if field.count > 1 else ""
        body.append(f"// {field.meaning}{shape}.")
        body.append(f"assign {field.name} = word[{field.at + bits - 1}:{field.at}];")
    if not word.passes:
        ports.append(Signal("link_pass", word.links, "output"))
        body += ["// A value makes one hop in a cycle.", "assign link_pass = '0;"]
    return module("neura_control_word", "Splits a control word into its fields.", ports, body)
