"""Registers: the locals of a function, which unlike SSA values may be assigned more than once."""

from neura.frontend.llvm.ir import Function, Instruction, Operand
from neura.isa.layout import POINTER, Number


def promote_variables(function: Function) -> bool:
    """Makes a register of each scalar on the stack whose address is never taken.

    It starts as 0, and its loads and stores become `copy`. Returns whether there was any.
    """
    entry = next(iter(function.blocks.values()))
    types = {
        made.result: made.type
        for made in entry.instructions
        if made.opcode == "alloca" and not made.operands and isinstance(made.type, Number)
    }
    for block in function.blocks.values():
        for instruction in (*block.phis, *block.instructions, block.terminator):
            uses, variable = instruction.uses(), _accessed(instruction)
            if variable and types.get(variable) == instruction.type:
                uses.remove(variable)
            for escaping in uses:
                types.pop(escaping, None)
    for made in entry.instructions:
        if made.result in types:
            made.opcode = "copy"
            made.operands = [Operand(made.type, None if made.type == POINTER else 0)]
    for block in function.blocks.values():
        for instruction in block.instructions:
            if (variable := _accessed(instruction)) and variable in types:
                _make_copy(instruction, variable)
    return bool(types)


def _accessed(instruction: Instruction) -> str | None:
    if instruction.opcode not in ("load", "store"):
        return None
    address = instruction.operands[-1].value
    return address if isinstance(address, str) and address.startswith("%") else None


def _make_copy(access: Instruction, variable: str) -> None:
    if access.opcode == "load":
        access.operands = [Operand(access.type, variable)]
    elif access.type == POINTER and "auto-init" in access.flags:
        # A pointer that the program has not set need not be told from the one that it will be.
        access.result, access.operands = variable, [Operand(POINTER, None)]
    else:
        access.result, access.operands = variable, access.operands[:1]
    access.opcode = "copy"


def live_registers(function: Function) -> dict[str, list[str]]:
    """For each block, the registers whose values are needed once its phis have been assigned."""
    live: dict[str, dict[str, None]] = {label: {} for label in function.blocks}
    assigned = {
        label: {instruction.result for instruction in block.instructions}
        for label, block in function.blocks.items()
    }
    sources: dict[str, list[str]] = {label: [] for label in function.blocks}
    pending: list[tuple[str, str]] = []
    for label, block in function.blocks.items():
        known: set[str | None] = set()
        for instruction in (*block.instructions, block.terminator):
            pending += [(label, use) for use in instruction.uses() if use not in known]
            known.add(instruction.result)
        for target in block.terminator.labels:
            sources[target].append(label)
    phis = {
        (label, phi.result): dict(zip(phi.labels, phi.operands))
        for label, block in function.blocks.items()
        for phi in block.phis
    }
    while pending:
        label, register = pending.pop()
        if register in live[label]:
            continue
        live[label][register] = None
        incoming = phis.get((label, register))
        for source in sources[label]:
            needed = incoming[source].value if incoming else register
            if isinstance(needed, str) and needed[0] == "%" and needed not in assigned[source]:
                pending.append((source, needed))
    # As they are declared. A stage takes its name from the first that its loop carries.
    results = (x.result for y in function.blocks.values() for x in (*y.phis, *y.instructions))
    names = [*(parameter.name for parameter in function.parameters), *results]
    order = {name: n for n, name in enumerate(dict.fromkeys(x for x in names if x != "%retval"))}
    return {
        label: sorted(registers, key=lambda register: order.get(register, len(order)))
        for label, registers in live.items()
    }
