"""A function that is being inlined, and the values of its registers."""

from dataclasses import dataclass, field

from neura.frontend.llvm.control_flow import ControlFlow
from neura.frontend.llvm.declarations import LoopsByLine, independent_loops
from neura.frontend.llvm.ir import Instruction, bare
from neura.frontend.llvm.module import Module
from neura.frontend.llvm.registers import live_registers, promote_variables
from neura.frontend.raising.values import Object, Value


class Routine:
    """A function, with all that is worked out about it once however often it is called."""

    def __init__(self, module: Module, symbol: str, declared: LoopsByLine) -> None:
        self.module, self.function = module, module.function(symbol)
        self.name = module.name_of(symbol)
        self.is_optimised = not promote_variables(self.function)
        """An optimiser may have made a subscript leave its row."""
        self.flow, self.live = ControlFlow(self.function), live_registers(self.function)
        self.independent = independent_loops(self.flow, module.debug, declared)
        self.definitions: dict[str | None, Instruction] = {
            instruction.result: instruction
            for block in self.function.blocks.values()
            for instruction in block.instructions
        }

    def variable_in(self, register: str) -> str | None:
        """The name of the source's variable that the register is, if it is one."""
        return self.module.debug.variable(self.function.variables.get(register)).name or None

    def name_of(self, register: str) -> str | None:
        """Its variable's, or else what LLVM calls it."""
        if declared := self.variable_in(register):
            return declared
        name = bare(register).split(".")[0]
        return None if name.isdigit() else name or None

    def receiver_of(self, call: Instruction) -> str | None:
        """The name of the variable to which the call's result is assigned."""
        if self.module.place_of(self.function.symbol) is None:
            return None
        for block in self.function.blocks.values():
            for later in block.instructions if call in block.instructions else ():
                if later.opcode == "copy" and call.result in later.uses():
                    return self.name_of(str(later.result))
        return None


@dataclass(eq=False)
class Frame:
    """One inlined call. `path` numbers the chain of calls that leads to it."""

    routine: Routine
    path: int
    registers: dict[str, Value]
    constants: tuple[object, ...]
    """What was known of its arguments, to tell whether a recursion makes progress."""
    locals: list[Object] = field(default_factory=list)
