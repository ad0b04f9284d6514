"""Zeonica's rules. The values and cycles here are those of its commit 955fcde."""

import pytest

from neura.errors import NeuraError
from neura.targets.zeonica.encoding import (
    Direction,
    Group,
    Immediate,
    LocalMemory,
    Opcode,
    Operation,
    Program,
    Register,
    SharedMemory,
    Tile,
    from_yaml,
    memory_from_json,
    memory_to_json,
    to_yaml,
)
from neura.targets.zeonica.interpreter import Settings, run

MINUS_ONE = 2**32 - 1
FALSE = "$63"
"""A register that nothing writes."""


def operand(text):
    if text in Direction.__members__:
        return Direction[text]
    return Register(int(text[1:])) if text[0] == "$" else Immediate(int(text, 0))


def operation(text):
    """`OPCODE sources > destinations @ invalid_iterations`."""
    text, _, skipped = text.partition("@")
    text, _, destinations = text.partition(">")
    opcode, *sources = text.split()
    operands = (tuple(map(operand, each)) for each in (sources, destinations.split()))
    return Operation(Opcode[opcode], *operands, int(skipped or 0))


def program(*tiles):
    """A row of tiles. `;` ends a group, and `,` an operation."""

    def group(text):
        return Group(tuple(operation(each) for each in text.split(",") if each.strip()))

    row = (Tile(x, 0, tuple(map(group, text.split(";")))) for x, text in enumerate(tiles))
    return Program(4, 4, 1, tuple(row))


def outcome(*tiles, memory=LocalMemory({}), **settings):
    result = run(program(*tiles), memory, Settings(**settings), cycle_limit=1000)
    return result.value, result.cycles


COUNT = "CONSTANT 0 > $0, ADD $0 1 > $0 @1"
"""Counts firings in $0: of two results for one register, the later counts."""


def return_when(source, value):
    """Returns `value` two firings after `source` has it."""
    return (
        f"ICMP_EQ {source} {value} > $10, MOV {source} > $11, "
        "GRANT_PREDICATE $11 $10 > $12, RETURN_VALUE $12"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ADD -1 0xFFFFFFFF", MINUS_ONE - 1),
        ("SUB 0 1", MINUS_ONE),
        ("MUL 0x10001 0x10001", 0x20001),
        ("MUL_ADD 3 4 5", 17),
        ("DIV -7 2", 2**32 - 3),
        ("DIV 0x80000000 -1", 2**31),
        ("GEP 8 3", 11),
        ("SHL 3 31", 2**31),
        ("SHL 1 32", 0),
        ("LRS -1 31", 1),
        ("LRS -1 -1", 0),
        ("AND 12 10", 8),
        ("OR 12 10", 14),
        ("XOR 12 10", 6),
        ("NOT 2", 0),
        ("NOT 0", 1),
        ("SEXT 255", 255),
        ("ICMP_EQ -1 0xFFFFFFFF", 1),
        ("ICMP_ULT 1 -1", 1),
        ("ICMP_SLT -1 1", 0),
        ("ICMP_SGT -1 1", 1),
        ("ICMP_SGE -1 1", 0),
        ("SEL 0 4 5", 5),
        ("SEL 1 4 5", 4),
        ("FADD 0x3FC00000 0x3FC00000", 0x40400000),
        ("FSUB 2 1", 1),
        ("FMUL 0x7F000000 0x7F000000", 0x7F800000),
        ("GRANT_PREDICATE 9 2", 9),
        (f"PHI {FALSE} 6", 6),
        (f"ICMP_EQ 0 {FALSE}", 0),
        (f"MUL_ADD 3 4 {FALSE}", 12),
    ],
)
def test_true_results(text, expected):
    assert outcome(f"{text} > $1; RETURN_VALUE $1") == (expected, 2)


@pytest.mark.parametrize(
    "text", [f"ADD 1 {FALSE}", f"SEL 1 4 {FALSE}", "GRANT_PREDICATE 9 0", f"LOAD {FALSE}"]
)
def test_false_results(text):
    assert outcome(f"{text} > $1; RETURN_VALUE $1; RETURN_VALUE 77") == (77, 3)


def test_a_group_reads_before_it_writes():
    assert outcome("MOV 1 > $0; MOV 2 > $0, ADD $0 10 > $1; ; RETURN_VALUE $1") == (11, 4)


def test_a_phi_starts_without_its_second_operand():
    counter = "GRANT_ONCE 5 > $0; PHI_START $0 EAST > EAST"
    assert outcome(counter, f"ADD WEST 1 > WEST, {return_when('WEST', 9)}") == (9, 15)
    assert outcome(f"PHI_CONST 5 $1 > $0; ADD $0 1 > $1, {return_when('$1', 9)}") == (9, 14)


def test_a_link_carries_a_token_every_cycle_to_all_readers():
    assert outcome(f"{COUNT}, MOV $0 > EAST @1", return_when("WEST", 50)) == (50, 55)


def test_a_skipped_operation_leaves_its_link_alone():
    assert outcome(f"{COUNT}, MOV $0 > EAST @1", "RETURN_VALUE WEST @5") == (0, 6)


@pytest.mark.parametrize(("depth", "sent"), [(1, 4), (8, 18)])
def test_a_full_link_stops_its_writer(depth, sent):
    writer = f"{COUNT}, MOV 1 > EAST, STORE $0 0"
    result = run(
        program(writer, "RETURN_VALUE WEST @50"), LocalMemory({}), Settings(queue_depth=depth)
    )
    assert result.memory.tiles[0, 0][0] == sent - 2  # The last firing stores the count before it.


def test_local_memory_is_private_and_accessed_in_the_groups_order():
    memory = LocalMemory({(0, 0): [5], (1, 0): [6]})
    first = f"LOAD 0 > $0, STORE 9 0, LOAD 0 > $1; STORE $0 1, STORE $1 2, STORE {FALSE} 0"
    result = run(program(first, "LOAD 0 > $0; RETURN_VALUE $0"), memory)
    assert (result.memory.tiles[0, 0][:4], result.value) == ([9, 5, 9, 0], 6)
    assert memory.tiles[0, 0] == [5]


def test_the_array_runs_on_after_a_void_return():
    tiles = program(f"{COUNT}, STORE $0 0", "GRANT_ONCE 1 > $0, RETURN_VOID $0")
    result = run(tiles, LocalMemory({}))
    assert (result.value, result.cycles, result.memory.tiles[0, 0][0]) == (None, 2, 100)


@pytest.mark.parametrize(
    ("tile", "latency", "cycles"),
    [
        ("LOAD 1 > $0; RETURN_VALUE $0", 1, 2),
        ("LOAD 1 > $0; RETURN_VALUE $0", 5, 6),
        ("RETURN_VALUE $0; LOAD 1 > $0", 1, 4),  # The last group's access costs a cycle more.
        ("STORE 8 0; LOAD 0 > $0; RETURN_VALUE $0", 2, 5),
        (f"LOAD {FALSE} > $0; RETURN_VALUE 8", 5, 2),
    ],
)
def test_shared_memory_blocks_its_tile(tile, latency, cycles):
    assert outcome(tile, memory=SharedMemory([7, 8]), bank_latency=latency) == (8, cycles)


@pytest.mark.parametrize(("banks", "cycles", "ties"), [(2, 8, 0), (1, 13, 1)])
def test_a_bank_serves_one_access_at_a_time(banks, cycles, ties):
    tiles = program(
        "LOAD 0 > EAST; MOV EAST > $0",
        "ADD WEST EAST > $0; RETURN_VALUE $0",
        "LOAD 1 > WEST; MOV WEST > $0",
    )
    result = run(tiles, SharedMemory([7, 8]), Settings(banks=banks))
    assert (result.value, result.cycles, result.ties) == (15, cycles, ties)


@pytest.mark.parametrize(
    ("tiles", "message"),
    [
        ([f"DIV 1 {FALSE} > $0"], r"cycle 0, tile \(0, 0\), group 0: DIV divides by zero"),
        (["SEL 2 0 0 > $0"], "condition 2"),
        (["PHI 1 2 > $0"], "both operands"),
        (["PHI_START 1 $0 > $0"], "cycle 1.*both operands"),
        (["LOAD 1024 > $0"], "address 1024"),
        (["MOV 1 > $64"], r"no register \$64"),
        (["MOV 1 > WEST"], "off the array"),
        (["MOV EAST > EAST", "MOV WEST > WEST"], r"deadlock.*tile \(1, 0\) in group 0"),
        (["RETURN_VOID 1"], "after 1,000 cycles"),
        (["RETURN_VALUE 1", "RETURN_VALUE 2"], "two different returns"),
    ],
)
def test_faults(tiles, message):
    with pytest.raises(NeuraError, match=message):
        outcome(*tiles)


@pytest.mark.parametrize(
    ("tiles", "message"),
    [
        (["LOAD 0 > $0, STORE 1 1"], "one would be lost"),
        (["LOAD 0"], "needs a destination"),
        (["LOAD 0 > $0", "STORE 1 0"], "races"),
    ],
)
def test_shared_memory_faults(tiles, message):
    with pytest.raises(NeuraError, match=message):
        outcome(*tiles, memory=SharedMemory([0, 0]))


SAMPLE = program("GRANT_ONCE -5 > $0 EAST @2, GRANT_ONCE 1 > $1; ; NOP", "STORE WEST 3")


def test_files_read_back():
    assert from_yaml(to_yaml(SAMPLE), "p.yaml") == SAMPLE
    for memory in (SharedMemory([1, MINUS_ONE]), LocalMemory({(2, 1): [3], (0, 0): []})):
        assert memory_from_json(memory_to_json(memory), "m.json") == memory


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"NOP"', '"REM"', "p.yaml:30:19: .*REM"),
        ('"NOP"', '"ADD"', "ADD cannot have 0 sources"),
        ("#-5", "arg0", "p.yaml:18:34: .*'arg0' is not"),
        ("$0", "#0", "cannot be a destination"),
        ("RED", "BLUE", "must be RED"),
        (" id: 1", " id: 0", "another GRANT_ONCE"),
        ("columns: 4", "columns: 1", "outside the array"),
        ("rows: 4", "rows: [", "not YAML"),
        ("array_config", "other", "expected a mapping"),
    ],
)
def test_damaged_program(old, new, message):
    with pytest.raises(NeuraError, match=message):
        from_yaml(to_yaml(SAMPLE).replace(old, new), "p.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (": 1,", ": 2,", "format version 2"),
        ("[7]", "[-7]", "unsigned"),
        ("words", "data", "no 'words'"),
        ("}", "", "not JSON"),
    ],
)
def test_damaged_memory(old, new, message):
    with pytest.raises(NeuraError, match=message):
        memory_from_json(memory_to_json(SharedMemory([7])).replace(old, new), "m.json")
