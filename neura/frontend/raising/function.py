"""One function of LLVM IR, raised to a `func.func`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, StringAttr

from neura.dialects.names import SourceNames
from neura.errors import Diagnostic, Location, NeuraError
from neura.frontend.llvm.ir import bare
from neura.frontend.llvm.module import Module
from neura.frontend.raising.arguments import Arguments
from neura.frontend.raising.calls import Calls, Program, prints
from neura.frontend.raising.drafter import Budget, Drafter
from neura.frontend.raising.emit import emit_function
from neura.frontend.raising.entry import Declarator, Entry
from neura.frontend.raising.graph import DraftFunction, live_parts
from neura.frontend.raising.memory import Memory, Restart
from neura.frontend.raising.objects import Objects
from neura.frontend.raising.statics import Statics
from neura.isa.signature import SIGNATURE_ATTRIBUTE, Signature
from neura.witness.program import NativeProgram, Passed


@dataclass
class Raised:
    """A finished draft."""

    module: Module
    symbol: str
    function: DraftFunction
    signature: Signature
    passed: list[Passed]
    statics: Statics
    diagnostics: list[Diagnostic]

    def emit(self, module: ModuleOp, symbols: set[str], names: SourceNames) -> NativeProgram:
        """Adds the function to `module`, and gives the means to check it."""
        op = emit_function(module, self.function, symbols, names)
        if not self.signature.is_plain:
            op.attributes[SIGNATURE_ATTRIBUTE] = StringAttr(self.signature.text())
        source, constructors = self.module, _constructors(self.module, self.symbol)
        reached = (x for root in (self.symbol, *constructors) for x in source.reached(root))
        return NativeProgram(
            source.text,
            self.symbol,
            self.signature,
            tuple(self.passed),
            tuple(constructors),
            frozenset(symbol for symbol in reached if prints(source, symbol)),
            tuple(self.statics.watched(self.function.live)),
        )


def raise_function(
    program: Program, symbol: str, name: str, where: Location, declarators: dict[int, Declarator]
) -> Raised:
    """Drafts the function until a draft learns nothing new about its objects."""
    objects, budget = Objects(), Budget()
    while True:
        objects.begin_draft()
        memory = Memory(Drafter(where, budget), objects)
        try:
            raised = _draft(program, memory, symbol, name, declarators)
        except Restart:
            continue
        except RecursionError:
            fix = "split it into smaller statements, or make fewer calls within calls"
            raise memory.d.error("the code nests too deeply", fix) from None
        except NeuraError:
            if not objects.is_stale or budget.left < 0:
                raise
        else:
            if not objects.is_stale:
                return raised


def _draft(
    program: Program, memory: Memory, symbol: str, name: str, declarators: dict[int, Declarator]
) -> Raised:
    d, module, where = memory.d, program.module, memory.d.where
    statics, arguments = Statics(memory), Arguments(memory, module.debug)
    calls = Calls(program, memory, statics)
    calls.check_size(module, symbol)
    for constructor in _constructors(module, symbol):
        calls.inline(module, constructor, [])
    entry = Entry(calls, arguments, symbol, declarators)
    entry.call()
    d.where = where
    statics.write_back()
    warnings = arguments.write_back()
    live = live_parts(d.body)
    for node in d.body.walk():
        if node.kind == "unknown" and node in live:
            cause = "this reaches memory that has not been allocated"
            raise node.refusal or NeuraError(cause, node.where, "allocate it first")
    function = DraftFunction(name, where, d.body, list(statics.globals.values()), live)
    diagnostics = [*calls.remarks.values(), *memory.heap.remarks.values(), *warnings]
    return Raised(
        module, symbol, function, arguments.finish(live), entry.passed, statics, diagnostics
    )


def _constructors(module: Module, symbol: str) -> list[str]:
    """The functions that run before `main` and may set a global that the function uses."""
    listed = []
    for constructor in module.mentions("@llvm.global_ctors"):
        is_list = bare(constructor).startswith("_GLOBAL__")
        listed += module.mentions(constructor) if is_list else [constructor]
    variables = {x: _variables(module, x) for x in listed if x in module.definitions}
    wanted, needed = _variables(module, symbol) if variables else set(), list[str]()
    for constructor in reversed(variables):
        if wanted & variables[constructor]:
            wanted |= variables[constructor]
            needed.insert(0, constructor)
    return needed


def _variables(module: Module, symbol: str) -> set[str]:
    found = ((x, module.variable(x)) for x in module.reached(symbol))
    return {x for x, variable in found if variable and variable.initial and not variable.constant}
