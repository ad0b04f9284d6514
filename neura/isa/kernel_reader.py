"""Reads a kernel's YAML, and refuses instructions that the array could not hold."""

import math
from collections import defaultdict
from collections.abc import Iterable

from neura.arch.model import MAX_OPERANDS, REGISTERS_PER_FILE, Architecture, Coord
from neura.errors import NeuraError
from neura.isa.fused import accepts, fused_opcodes
from neura.isa.half_floats import steps_of
from neura.isa.kernel import (
    MAX_TIME,
    MOVE,
    Argument,
    Destination,
    Immediate,
    Instruction,
    Kernel,
    Port,
    Register,
    Result,
    Source,
)
from neura.isa.locals import check_array
from neura.isa.operands import read_immediate, read_operand, spell
from neura.isa.ops import ENTRIES, FUSED, OPS, runs_on_array, unit_of
from neura.isa.passing import links_before
from neura.isa.records import REPAIR, Record, load, location, number, reading, records
from neura.isa.support import index_type, too_wide
from neura.isa.types import WIDTH, BufferType, Type, parse_type


def read_kernel(text: str, name: str, system: Architecture) -> Kernel:
    top = load(text, name)
    with reading(top):
        head, config = records([top["kernel"], top["array_config"]])
    with reading(head):
        check_array(system, array := int(head.get("array", "0")))
    arch = system.arrays[array]
    found: list[tuple[Instruction, Record]] = []
    with reading(config):
        ii = number(config["compiled_ii"], 1, arch.ctrl_mem_items)
        if (int(config["columns"]), int(config["rows"])) != (arch.columns, arch.rows):
            raise ValueError("the size is not that of the bundle's array")
        for core in records(config["cores"]):
            with reading(core):
                if (tile := (int(core["column"]), int(core["row"]))) not in arch.tile_at:
                    raise ValueError(f"the array has no tile {tile}")
                for entry in records(core["entries"]):
                    for slot in records(entry["instructions"]):
                        for record in records(slot["operations"]):
                            found.append((_instruction(record, tile, slot, ii), record))
    with reading(head):
        kernel = Kernel(
            str(head["name"]),
            ii,
            number(head["rec_mii"]),
            number(head["res_mii"]),
            tuple(map(parse_type, head["arguments"])),
            tuple(_bounds(*bounds) for bounds in head["counters"]),
            tuple(
                (result["type"], read_immediate(result["initial"], result["type"]))
                for result in records(head["results"])
            ),
            tuple(
                sorted(
                    (instruction for instruction, _ in found),
                    key=lambda instruction: instruction.id,
                )
            ),
            location(head.get("location")),
            str(head.get("limit", "")),
            str(head.get("advice", "")),
            head.get("optimal") == "true",
            array,
        )
        for bound in (bound for bounds in kernel.counters for bound in bounds):
            _check_immediate(kernel, bound, "index")
        for type, initial in kernel.results:
            _check_immediate(kernel, initial, type)
        _check_width(arch, _scalars_passed(kernel))
        if kernel.counters and not arch.support_counter:
            raise ValueError("the array has no counters")
        if not kernel.counters and all(
            instruction.opcode != "exit" for instruction in kernel.instructions
        ):
            raise ValueError("with no counter and no EXIT, nothing ends the run")
    for instruction, record in found:
        with reading(record):
            _check_width(arch, (instruction.type, *instruction.types))
            _check_types(instruction, kernel, arch)
            _check_places(instruction, kernel, arch)
    _check_resources(found, ii, arch)
    crossed = links_before(kernel)
    for instruction, record in found:
        if instruction.passes and crossed.get(instruction, math.inf) >= arch.hops_per_cycle:
            cause = f"a value crosses more links in a cycle than the array's {arch.hops_per_cycle}"
            raise NeuraError(cause, record.where, REPAIR)
    return kernel


def _bounds(start: str, end: str, step: str) -> tuple[Immediate, Immediate, Immediate]:
    first, limit, stride = (read_immediate(text, "index") for text in (start, end, step))
    return first, limit, stride


def _instruction(record: Record, tile: Coord, slot: Record, ii: int) -> Instruction:
    with reading(record):
        opcode, time = record["opcode"].lower(), number(record["time_step"], 0, MAX_TIME)
        if opcode != MOVE and not runs_on_array(opcode):
            raise ValueError(f"the array has no op {record['opcode']}")
        if divmod(time, ii) != (int(record["invalid_iterations"]), int(slot["index_per_ii"])):
            raise ValueError("time_step is not invalid_iterations × II + index_per_ii")
        types = tuple(map(str, record.get("src_types", ())))
        sources = []
        for position, entry in enumerate(records(record.get("src_operands", []))):
            type = types[position] if position < len(types) else None
            if isinstance(place := read_operand(entry["operand"], type, tile), Result):
                raise ValueError("a result cannot be read")
            initial = tuple(read_immediate(text, type) for text in entry.get("initial", ()))
            sources.append(Source(place, initial))
        destinations: list[Destination] = []
        for entry in records(record.get("dst_operands", [])):
            if not isinstance(target := read_operand(entry["operand"], None, tile), Destination):
                raise ValueError("an argument cannot be written")
            destinations.append(target)
        return Instruction(
            int(record["id"]),
            tile,
            time,
            opcode,
            tuple(sources),
            tuple(destinations),
            types,
            record.get("type"),
            record.get("guarded") == "true",
            tuple(
                tuple(number(text, -(1 << 63), (1 << 63) - 1) for text in row)
                for row in record.get("subscripts", ())
            ),
            record.get("flat") == "true",
            number(record.get("level", "0")),
            location(record.get("location")),
            record.get("passes") == "true",
        )


def _parameter(kernel: Kernel, argument: Argument) -> Type:
    if argument.number >= len(kernel.parameters):
        raise ValueError(f"the kernel has no {spell(argument)}")
    return kernel.parameters[argument.number]


def _check_immediate(kernel: Kernel, operand: object, type: str) -> None:
    if isinstance(operand, Argument):
        given = _parameter(kernel, operand)
        if isinstance(given, BufferType) != (type == "buffer") or (
            isinstance(given, str) and WIDTH[given] != WIDTH.get(type)
        ):
            raise ValueError(f"{spell(operand)} is {given}, not {type}")


def _scalars_passed(kernel: Kernel) -> list[str]:
    """The types of the results and scalar arguments. The counters' bounds are for the host."""
    bounds = {bound for bounds in kernel.counters for bound in bounds}
    passed = (type for n, type in enumerate(kernel.parameters) if Argument(n) not in bounds)
    return [*(type for type in passed if isinstance(type, str)), *(x for x, _ in kernel.results)]


def _check_width(arch: Architecture, types: Iterable[str | None]) -> None:
    if wide := too_wide(arch, types):
        raise ValueError(f"{wide} is wider than the array's {arch.limits.data_width} bits")


def _check_types(instruction: Instruction, kernel: Kernel, arch: Architecture) -> None:
    if instruction.opcode == MOVE:
        if len(instruction.sources) != 1 or not isinstance(
            instruction.sources[0].place, Port | Register
        ):
            raise ValueError("a move reads one link or register")
        if instruction.guarded or instruction.sources[0].initial:
            raise ValueError("a move has no guard and no initial values")
        return
    if len(instruction.types) != len(instruction.sources):
        raise ValueError("src_types and src_operands differ in length")
    for source, type in zip(instruction.sources, instruction.types):
        for operand in (source.place, *source.initial):
            _check_immediate(kernel, operand, type)
        if type == "buffer" and (not isinstance(source.place, Argument) or source.initial):
            raise ValueError("a buffer must be an argument")
    if not _fits(instruction, kernel, arch):
        operands = ", ".join(instruction.types)
        raise ValueError(
            f"{instruction.opcode.upper()} does not take ({operands}) to {instruction.type}"
        )


def _fits(instruction: Instruction, kernel: Kernel, arch: Architecture) -> bool:
    """Whether the op exists for the instruction's types."""
    index = index_type(arch)
    opcode, result, guarded = instruction.opcode, instruction.type, instruction.guarded
    if guarded and instruction.types[-1:] != ("i1",):
        return False
    types = instruction.types[:-1] if guarded else instruction.types
    if opcode in OPS:
        op, type = OPS[opcode], str(result)
        is_one_op = op.accepts(types, type) and not steps_of(opcode, types, type)
        return is_one_op and (op.divides or not guarded)
    if opcode.startswith(FUSED):
        if (fused := fused_opcodes(arch).get(opcode)) is None:
            raise ValueError(f"the array has no op {opcode.upper()}")
        return accepts(fused, types, str(result)) and not guarded
    if opcode == "exit":
        return (instruction.types, result) == (("i1",), None)
    if opcode == "counter":
        is_in_chain = instruction.level < len(kernel.counters)
        return (instruction.types, result) == ((), index) and is_in_chain
    address = types[1:] if instruction.stores else types
    if address[:1] != ("buffer",):
        return False
    buffer, indices = kernel.parameters[instruction.buffer], len(address) - 1
    assert isinstance(buffer, BufferType)
    if ENTRIES[opcode].indexed:
        rank = 1 if instruction.flat else buffer.rank
        if [len(row) for row in instruction.subscripts] != [indices + 1] * rank:
            return False
    elif indices != 1:
        return False
    if any(type != index for type in address[1:]):
        return False
    if instruction.stores:
        return types[0] == buffer.element and result is None
    if opcode == "load_indexed" and not instruction.flat:
        return result is not None and kernel.lanes(instruction) > 0
    return result == (index if opcode == "gep" else buffer.element)


def _check_places(instruction: Instruction, kernel: Kernel, arch: Architecture) -> None:
    tile = arch.tile_at[instruction.tile]
    unit = None if instruction.opcode == MOVE else unit_of(instruction.opcode)
    if unit is not None and unit not in tile.units:
        raise ValueError(f"tile {instruction.tile} has no '{unit}' unit")
    if instruction.destinations and instruction.type is None and instruction.opcode != MOVE:
        raise ValueError(f"{instruction.opcode.upper()} has no result")
    places = [source.place for source in instruction.sources]
    if sum(isinstance(place, Port | Register) for place in places) > MAX_OPERANDS:
        raise ValueError(f"an op has at most {MAX_OPERANDS} operands that are not immediates")
    links = [(place.other, instruction.tile) for place in places if isinstance(place, Port)]
    links += [
        (instruction.tile, place.other)
        for place in instruction.destinations
        if isinstance(place, Port)
    ]
    for link in links:
        if link not in arch.link_between:
            raise ValueError("the array has no link from {} to {}".format(*link))
    if instruction.passes:
        quick = sum(arch.link_between[link].latency == 1 for link in links)
        if instruction.opcode != MOVE or quick <= len(instruction.destinations):
            raise ValueError("only a move between links of latency 1 passes a value on")
    for place in (*places, *instruction.destinations):
        if isinstance(place, Register) and place.number >= arch.registers_at(tile.at):
            raise ValueError(f"tile {instruction.tile} has no register {spell(place)}")
        if isinstance(place, Result) and place.number >= len(kernel.results):
            raise ValueError(f"the kernel has no {spell(place)}")


def _check_resources(found: list[tuple[Instruction, Record]], ii: int, arch: Architecture) -> None:
    """One user for each slot, link and register port in each cycle; a driver for each link read."""
    users: dict[tuple[str, int], set[object]] = defaultdict(set)

    def claim(resource: str, time: int, user: object, record: Record) -> None:
        users[resource, time % ii].add(user)
        if len(users[resource, time % ii]) > 1:
            raise NeuraError(f"{resource} is used twice in slot {time % ii}", record.where, REPAIR)

    def port(kind: str, instruction: Instruction, register: Register) -> tuple[str, int]:
        """Its name, and the register's number on its tile or in its row."""
        owner, number = arch.register(instruction.tile, register.number)
        name = f"row {owner}" if isinstance(owner, int) else owner
        return f"the {kind} port of file {number // REGISTERS_PER_FILE} of {name}", number

    for position, (instruction, record) in enumerate(found):
        if instruction.opcode != MOVE:
            claim(f"tile {instruction.tile}", instruction.time, position, record)
        for source in instruction.sources:
            if isinstance(source.place, Register):
                name, register = port("read", instruction, source.place)
                claim(name, instruction.time, register, record)
        done = instruction.time + instruction.latency(arch) - 1
        for place in instruction.destinations:
            if isinstance(place, Register):
                claim(port("write", instruction, place)[0], done, (position, place), record)
            elif isinstance(place, Port):
                claim(f"the link from {instruction.tile} to {place.other}", done, position, record)
    for instruction, record in found:
        for source in instruction.sources:
            if isinstance(source.place, Port):
                link = arch.link_between[source.place.other, instruction.tile]
                resource = f"the link from {link.source} to {link.target}"
                driven = instruction.time - (0 if instruction.passes else link.latency)
                if (resource, driven % ii) not in users:
                    raise NeuraError(f"nothing drives {resource} in time", record.where, REPAIR)
