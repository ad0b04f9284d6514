"""Calls. Each to a defined function is inlined."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from neura.errors import Diagnostic, Location
from neura.frontend.llvm.declarations import LoopsByLine
from neura.frontend.llvm.ir import Instruction, bare
from neura.frontend.llvm.module import Module
from neura.frontend.raising import runtime
from neura.frontend.raising.allocation import allocate, release
from neura.frontend.raising.bulk import copy
from neura.frontend.raising.flow import Flow
from neura.frontend.raising.frames import Frame, Routine
from neura.frontend.raising.graph import DraftValue, Form
from neura.frontend.raising.instructions import Evaluator, unusable
from neura.frontend.raising.integers import resized
from neura.frontend.raising.intrinsics import computed, operation_of
from neura.frontend.raising.loops import LoopNotes
from neura.frontend.raising.memory import Memory
from neura.frontend.raising.pointers import follow, possible
from neura.frontend.raising.statics import Statics
from neura.frontend.raising.values import Pointer, Target, Value, pointer
from neura.isa.layout import POINTER, VOID, Layout, Number
from neura.isa.types import FALSE, WIDTH, Constant, is_float

MAX_RECURSION = 32
MAX_STEPS = 100_000
"""Statements and operations, with calls inlined."""
_WORK_PER_STEP = 60
"""What a larger function adds to its budget. Each draft and each loop executes code again."""
_MOST_REPEATS = 3
"""Of a recursive call whose constant arguments are those of an outer one."""


@dataclass
class Program:
    """The code that calls can reach, and what every draft shares of it.

    `library` gives the module that defines a function of the C library, if one does.
    """

    module: Module
    library: Callable[[str], Module | None]
    declared: LoopsByLine = field(default_factory=dict)
    paths: dict[Hashable, int] = field(default_factory=dict)
    """A number for each chain of calls."""

    def __post_init__(self) -> None:
        self.routine = cache(partial(Routine, declared=self.declared))


class Calls:
    """The calls of one draft."""

    def __init__(self, program: Program, memory: Memory, statics: Statics) -> None:
        self.d, self.program, self.memory, self.statics = memory.d, program, memory, statics
        self.remarks: dict[tuple[str, int], Diagnostic] = {}
        self._runtime, self._notes = runtime.Runtime(memory), LoopNotes()
        self._stack: list[Frame] = []
        self._inlined: set[int] = set()
        self._steps = 0

    def inline(
        self, module: Module, symbol: str, arguments: Sequence[Value], site: Hashable = None
    ) -> Value:
        """Gives what the function returns."""
        d, paths, where = self.d, self.program.paths, self.d.where
        key = self._stack[-1].path if self._stack else None, site, module, symbol
        path = paths.setdefault(key, len(paths))
        self._check_recursion(module, symbol, arguments)
        if path not in self._inlined:
            self._admit(module, symbol)
            self._inlined.add(path)
        frame = Frame(self.program.routine(module, symbol), path, {}, _constants(arguments))
        parameters = frame.routine.function.parameters
        if len(arguments) < len(parameters):
            cause = f"'{frame.routine.name}' is called with too few arguments"
            raise d.error(cause, "correct the call")
        for parameter, value in zip(parameters, arguments):
            value = self.converted(value, parameter.type)
            if parameter.byval:
                value = self._copied(frame, parameter.name, pointer(value), parameter.byval)
            frame.registers[parameter.name] = value
        evaluator = Evaluator(self.memory, self.statics, frame)
        self._stack.append(frame)
        try:
            result = Flow(evaluator, lambda call: self._call(evaluator, call), self._notes).run()
        finally:
            self._stack.pop()
        for object in frame.locals:
            release(d, object)
        d.where = where
        return result

    def _check_recursion(self, module: Module, symbol: str, arguments: Sequence[Value]) -> None:
        outer = [x.constants for x in self._stack if x.routine.function.symbol == symbol]
        if len(outer) >= MAX_RECURSION or outer.count(_constants(arguments)) >= _MOST_REPEATS:
            cause = (
                f"recursion is not supported unless constants end it within {MAX_RECURSION} calls"
            )
            raise self.d.error(f"{cause}: '{module.name_of(symbol)}' calls itself", "use a loop")

    def check_size(self, module: Module, symbol: str) -> None:
        if self._steps + module.definitions[symbol].size > MAX_STEPS:
            cause = f"with its calls inlined, the function has over {MAX_STEPS:,} statements"
            raise self.d.error(
                f"{cause} and operations", "use loops, or compile a smaller function"
            )

    def _admit(self, module: Module, symbol: str) -> None:
        """Checks the limits before a function is parsed, and remarks on what it would print."""
        self.check_size(module, symbol)
        self._steps += module.definitions[symbol].size
        self.d.budget.left += _WORK_PER_STEP * max(self._steps - self.d.budget.steps, 0)
        self.d.budget.steps = max(self.d.budget.steps, self._steps)
        if any(runtime.OUTPUT.fullmatch(bare(callee)) for callee in module.mentions(symbol)):
            for block in module.function(symbol).blocks.values():
                for call in block.instructions:
                    if call.callee and prints(module, call.callee):
                        self._remark(bare(call.callee), call.where or self.d.where)

    def _remark(self, name: str, where: Location) -> None:
        what = "the output to a stream" if name.startswith("_Z") else f"'{name}'"
        remark = Diagnostic("remark", f"{what} is dropped, since a kernel cannot print", where)
        self.remarks.setdefault((where.file, where.line), remark)

    def _copied(self, frame: Frame, register: str, source: Pointer, type: Layout) -> Pointer:
        name = frame.routine.name_of(register) or "argument"
        frame.locals.append(object := self.memory.objects.get((frame.path, register), name))
        made = allocate(self.d, object, type)
        copy(self.memory, made, source, Form(type.size))
        return made

    def converted(self, value: Value, type: Layout, is_signed: bool = True) -> Value:
        """A scalar as another type, as where old-style C calls a function without a prototype."""
        if not isinstance(type, Number) or not type.usable or isinstance(value, tuple | None):
            return value
        if isinstance(value, Pointer):
            return (
                value if type == POINTER else self.converted(self.memory.bits(value, POINTER), type)
            )
        assert isinstance(value, DraftValue | Constant)
        if value.type == type.type:
            return value
        if is_float(value.type) != is_float(type.type):
            cause = "a float is passed or returned where an integer is declared, or the reverse"
            raise self.d.error(cause, "declare the function before it is called")
        if type == POINTER:
            return self.memory.from_bits(value, POINTER)
        if is_float(value.type):
            double = value if value.type == "f64" else self.d.op("fpext", "f64", value)
            return double if type.type == "f64" else self.d.op("fptrunc", type.type, double)
        return resized(self.d, value, type.type, is_signed and value.type != "i1")

    def _call(self, evaluator: Evaluator, call: Instruction) -> Value:
        callee, *values = map(evaluator.operand, call.operands)

        is_certain = len(possible(self.d, pointer(callee))) == 1

        def call_target(target: Target) -> Value:
            object = target.object
            if object.function is not None and (is_certain or self._fits(object.function, call)):
                return self._direct(evaluator.frame, object.function, call, values)
            if object.is_argument and object.refusal:
                raise object.refusal
            self.d.check(FALSE, "the pointer that is called is not to a function of that type")
            return None

        return follow(self.d, pointer(callee), call_target)

    def _fits(self, symbol: str, call: Instruction) -> bool:
        """Whether the function takes the call's arguments. A table may hold several kinds."""
        if symbol not in self.program.module.definitions:
            return True
        function = self.program.module.function(symbol)
        wanted = [function.result, *(parameter.type for parameter in function.parameters)]
        return wanted == [call.type, *(operand.type for operand in call.operands[1:])]

    def _direct(self, frame: Frame, symbol: str, call: Instruction, values: list[Value]) -> Value:
        d, module, name = self.d, frame.routine.module, bare(symbol)
        if prints(module, symbol):
            return runtime.dropped(d, name, call, values)
        if symbol not in module.definitions:
            if operation := operation_of(name):
                if refusal := unusable(call.type, *(x.type for x in call.operands)):
                    type = call.type.type if isinstance(call.type, Number) else ""
                    return d.unknown(type if type in WIDTH else "i64", d.error(*refusal))
                return computed(d, operation, call, values)
            if runtime.is_known(name):
                return self._runtime.call(frame, name, call, values)
            if (library := self.program.library(symbol)) is None:
                raise d.error(*runtime.refusal(module.name_of(symbol)))
            module = library
        result = self.inline(module, symbol, values, call)
        return None if call.type == VOID else self.converted(result, call.type)


def _constants(arguments: Sequence[Value]) -> tuple[object, ...]:
    """What is known of each argument without running the program. Of a pointer, its offsets."""
    known: list[object] = []
    for value in arguments:
        if isinstance(value, Pointer):
            known.append([target.offset.value for target in value.targets])
        else:
            known.append(value if isinstance(value, Constant) else None)
    return tuple(known)


def prints(module: Module, symbol: str) -> bool:
    """Whether the function only prints. A program's own function of such a name is run."""
    name = bare(symbol)
    is_own = symbol in module.definitions and not name.startswith("_Z")
    return bool(runtime.OUTPUT.fullmatch(name)) and not is_own
