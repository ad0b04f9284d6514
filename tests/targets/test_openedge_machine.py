"""OpenEdgeCGRA's rules. The values and cycles here are those of its RTL at commit 4a179fc."""

import numpy as np
import pytest

from neura.errors import NeuraError
from neura.targets.openedge.encoding import (
    FlagSource,
    Opcode,
    Operation,
    Source,
    fits,
    from_context,
    instruction,
    memory_csv,
    to_context,
    to_csv,
)
from neura.targets.openedge.interpreter import Cycles, Machine

MIN, MAX = -(2**31), 2**31 - 1
OUTPUT = 16
"""The word at which column 0 writes. Each further column starts four words later."""


def op(text, immediate=0, to=None, flags="SELF"):
    opcode, *sources = text.split()
    a, b = (Source[name] for name in [*sources, "ZERO", "ZERO"][:2])
    return Operation(Opcode[opcode], a, b, to, FlagSource[flags], immediate)


def constant(value, to=None):
    return op("SADD IMM", value, to)


def kernel(*instructions):
    """These instructions, NOPs to make up the shortest kernel, and EXIT."""
    padding = [{}] * (2 - len(instructions))
    return [instruction(cells) for cells in (*instructions, *padding, {(0, 0): op("EXIT")})]


def run(*instructions, inputs=(), ports=4):
    """The memory and the execution cycles. Every column reads from word 0."""
    memory = np.zeros(32, np.int32)
    memory[: len(inputs)] = inputs
    machine = Machine(to_context([kernel(*instructions)]), memory, ports)
    write_pointers = [4 * (OUTPUT + 4 * column) for column in range(4)]
    cycles = machine.launch(1, write_pointers=write_pointers, cycle_limit=1000)
    return memory.tolist(), cycles.execution


def test_word():
    operation = op("BZFA RCT IMM", -2, to=3, flags="RCR")
    assert operation.to_word() == 0x4A7F5FFE
    assert Operation.from_word(0x4A7F5FFE) == operation


@pytest.mark.parametrize(
    "fields", [("SADD", 4096), ("SADD", -4097), ("SADD", 0, 4), ("SWD", 4, 0), ("NOP", 0, 0)]
)
def test_impossible_operations(fields):
    with pytest.raises(ValueError):
        op(*fields)


def test_kernels_take_lines_only_for_their_columns():
    narrow, wide = kernel({(2, 1): constant(5)}), kernel({}, {(1, 3): constant(6)}, {})
    words = to_context([narrow, wide])
    assert words[512:516] == [0, 0x3002, 0xF0C3, 0]
    assert words[2 * 128 + 3] == constant(5).to_word()
    assert words[128 + 6 + 3 * 4 + 1] == constant(6).to_word()
    assert [from_context(words, 1), from_context(words, 2)] == [narrow, wide]
    assert fits([wide] * 8) and not fits([wide] * 9)
    assert fits([narrow] * 15) and not fits([narrow] * 16)


@pytest.mark.parametrize("length", [2, 33])
def test_impossible_lengths(length):
    with pytest.raises(ValueError, match=f"{length} instructions"):
        to_context([[instruction({})] * length])


@pytest.mark.parametrize(
    ("index", "word", "message"),
    [(513, 0, "no kernel 1"), (513, 0x5002, "impossible word"), (0, 31 << 19, "in word 0")],
)
def test_damaged_context(index, word, message):
    words = to_context([kernel()])
    words[index] = word
    with pytest.raises(NeuraError, match=message):
        from_context(words, 1)


@pytest.mark.parametrize(
    ("opcode", "a", "b", "expected"),
    [
        ("SADD", MAX, 1, MIN),
        ("SSUB", MIN, 1, MAX),
        ("SMUL", 0x10001, -0x10001, -0x20001),
        ("FXPMUL", -(2**30), 3, -3 << 15),
        ("SLT", 3, 63, MIN),
        ("SRT", -8, 33, MAX - 3),
        ("SRA", -8, 33, -4),
        ("LAND", 12, 10, 8),
        ("LOR", 12, 10, 14),
        ("LXOR", 12, 10, 6),
        ("LNAND", 12, 10, ~8),
        ("LNOR", 12, 10, ~14),
        ("LXNOR", 12, 10, ~6),
        ("BLT", MIN, 1, 1),
        ("BGE", MIN, 1, 0),
        ("BEQ", 7, 7, 1),
        ("BNE", 7, 7, 0),
    ],
)
def test_results(opcode, a, b, expected):
    memory, _ = run(
        {(0, 0): op("LWD", 4), (1, 0): op("LWD", 4)},
        {(0, 0): op(f"{opcode} SELF RCB", 2, to=1)},
        {(0, 0): op("SWD R1")},
        inputs=[a, b],
    )
    assert memory[OUTPUT] == expected


def test_neighbours_wrap_around_and_nop_keeps_the_output():
    memory, _ = run(
        {(0, 3): constant(1), (0, 1): constant(2), (3, 0): constant(3), (1, 0): constant(4)},
        *({(0, 0): op(f"SWD {side}", 4)} for side in ("RCL", "RCR", "RCT", "RCB")),
    )
    assert memory[OUTPUT : OUTPUT + 4] == [1, 2, 3, 4]


def test_cells_read_before_any_writes():
    memory, _ = run(
        {(0, 0): constant(1), (0, 1): constant(2)},
        {(0, 0): op("SADD RCR"), (0, 1): op("SADD RCL")},
        {(0, 0): op("SWD SELF"), (0, 1): op("SWD SELF")},
    )
    assert (memory[OUTPUT], memory[OUTPUT + 4]) == (2, 1)


@pytest.mark.parametrize(
    ("setter", "word", "negative", "zero"),
    [
        (op("LWD"), -1, True, False),
        (op("LWD"), 0, False, True),
        (op("BSFA ZERO IMM", -5), 0, True, False),
        (constant(0), 0, False, True),
        (op("NOP"), 0, False, False),  # At launch the output is zero, but its flag is not set.
    ],
)
def test_flags(setter, word, negative, zero):
    memory, _ = run(
        {(1, 0): setter},
        {},
        {(0, 0): op("BSFA IMM", 1, flags="RCB"), (2, 0): op("BZFA IMM", 1, flags="RCT")},
        {(0, 0): op("SWD SELF", 4), (2, 0): op("SWD SELF", 4)},
        inputs=[word],
    )
    assert memory[OUTPUT : OUTPUT + 2] == [negative, zero]


@pytest.mark.parametrize(
    ("cells", "four_ports", "one_port"),
    [
        ({(0, 0): "SADD"}, 1, 1),
        ({(0, 0): "SMUL", (1, 1): "FXPMUL"}, 3, 3),
        ({(0, 0): "SWD"}, 2, 2),
        ({(0, 0): "LWD", (0, 1): "LWI", (0, 2): "SWD", (0, 3): "LWD"}, 2, 5),
        ({(0, 0): "LWD", (1, 0): "SWD", (0, 1): "LWD", (3, 3): "SMUL"}, 3, 4),
        ({(0, 0): "SWD", (1, 0): "LWD", (2, 0): "LWD", (3, 3): "SMUL"}, 4, 4),
    ],
)
def test_stalls(cells, four_ports, one_port):
    cells = {cell: op(text) for cell, text in cells.items()}
    others = 3  # The first fetch, the NOP and the EXIT.
    assert run(cells, ports=4)[1] == others + four_ports
    assert run(cells, ports=1)[1] == others + one_port


def test_a_column_accesses_memory_in_row_order():
    memory, _ = run(
        {(1, 0): constant(9)},
        {(0, 0): op("LWI"), (1, 0): op("SWI SELF"), (2, 0): op("LWI")},
        {(0, 0): op("SWD SELF", -4), (2, 0): op("SWD SELF")},
        inputs=[5],
    )
    assert (memory[OUTPUT], memory[OUTPUT - 1]) == (5, 9)


def test_a_taken_branch_overrules_exit_and_stores_happen_beside_both():
    memory, cycles = run(
        {(0, 0): constant(3, to=0)},
        {(0, 0): op("SSUB R0 IMM", 1, to=0)},
        {(0, 0): op("BNE R0", 1), (1, 0): op("SWD RCT", 4), (2, 2): op("EXIT")},
        inputs=[0] * OUTPUT + [7] * 4,
    )
    assert (memory[OUTPUT : OUTPUT + 4], cycles) == ([2, 1, 0, 7], 11)


def test_jump_goes_to_the_sum():
    memory, cycles = run(
        {(0, 0): constant(1)}, {(0, 0): op("JUMP SELF IMM", 2)}, {(1, 0): op("SWD IMM", 4)}
    )
    assert (memory[OUTPUT], cycles) == (0, 4)


def test_only_a_columns_last_kernel_is_resident():
    wide, narrow = kernel({(0, 3): constant(1)}), kernel()
    machine = Machine(to_context([wide, narrow]), bytearray(4))
    launches = [machine.launch(kernel_id) for kernel_id in (1, 1, 2, 2, 1)]
    assert launches == [Cycles(4, overhead) for overhead in (29, 13, 11, 7, 17)]


def test_each_launch_starts_from_zero_and_the_given_pointers():
    count = kernel({(0, 0): op("SADD R0 SELF", to=0)}, {(0, 0): op("SADD R0 IMM", 5, to=0)})
    count[-1] = instruction({(1, 0): op("SWD RCT", 4), (2, 0): op("EXIT")})
    memory = np.zeros(2, np.int32)
    machine = Machine(to_context([count]), memory, base=0x1000)
    for _ in range(2):
        machine.launch(1, write_pointers=[0x1000] * 4)
    assert memory.tolist() == [5, 0]


@pytest.mark.parametrize(
    ("instructions", "message"),
    [
        ([{(0, 0): op("SWD")}, {(0, 1): op("SWD RCL")}], "instruction 1: SWD .* spoilt"),
        ([{(0, 0): op("BNE")}, {(0, 0): op("BZFA")}, {(0, 0): op("BNE SELF")}], "spoilt"),
        ([{(0, 0): op("LWI"), (0, 1): op("SWI")}, {(0, 0): op("SWD SELF")}], "spoilt"),
        ([{(0, 0): op("LWI ZERO IMM", 2)}], "not a multiple of 4"),
        ([{(0, 0): op("SWI ZERO IMM", -4)}], "0xfffffffc, which is outside"),
        ([{(0, 0): op("LWI ZERO IMM", 128)}], "outside the memory"),
        ([{(0, 0): op("BEQ", 3)}], "reaches instruction 3"),
        ([{(0, 0): op("BEQ", 1), (1, 1): op("BGE", 1)}], "second branch"),
        ([{(0, 0): op("SWI"), (0, 1): op("SWI")}], "races with column 0"),
        ([{(0, 0): op("BEQ", 0)}], "after 1,000 cycles"),
    ],
)
def test_faults(instructions, message):
    with pytest.raises(NeuraError, match=message):
        run(*instructions)


def test_text_avoids_a_branch_to_zero_and_long_shifts():
    row = {
        (0, 0): op("BNE R1 RCL", 0),
        (0, 1): op("SLT SELF IMM", 33, to=2),
        (0, 2): op("BZFA RCT IMM", -1),
        (0, 3): op("SWI R0 RCB"),
    }
    lines = to_csv(kernel(row)).splitlines()
    assert lines[:6] == ["0,,,", *["NOP,NOP,NOP,NOP"] * 4, "1,,,"]
    assert lines[6] == '"BNE R1, RCL, 1","SLT R2, SELF, 1","BZFA ROUT, RCT, -1, SELF","SWI R0, RCB"'
    assert memory_csv({4: 2**32 - 1, 0: 7}) == "Address,Data\n0,7\n4,-1\n"


@pytest.mark.parametrize(
    "operation", [op("LWD", 8), op("SWD", 0), op("FXPMUL"), op("JUMP R0"), op("BEQ", 1, to=0)]
)
def test_operations_without_text(operation):
    with pytest.raises(ValueError, match="no form"):
        to_csv(kernel({(0, 0): operation}))
