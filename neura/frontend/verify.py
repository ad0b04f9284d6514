"""Checks a module, in time linear in its size, and reports the first fault at its location."""

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator
from xdsl.utils.exceptions import VerifyException

from neura.dialects.checks import expect_types
from neura.dialects.location import error_at
from neura.dialects.scf_forall import InParallelOp
from neura.dialects.taskflow import TaskOp
from neura.errors import NeuraError
from neura.frontend.refusals import BRANCHES, type_refusal
from neura.frontend.stock_checks import check_stock_op
from neura.frontend.task_order import check_task_order


def verify_module(module: ModuleOp) -> None:
    """Raise a NeuraError unless every later pass can rely on the module."""
    structure = _Structure()
    structure.visit(module, None)
    symbols = _symbols(module)
    for op in structure.ops:
        try:
            _check(op, symbols)
        except (NeuraError, MemoryError):
            raise
        except Exception as error:
            # xDSL's verifiers also report faults as ValueError, IndexError and plain Exception.
            lines = [line.strip() for line in str(error).splitlines() if line.strip()]
            cause = " ".join(lines)[:400].rstrip(".") or "it is malformed"
            raise error_at(
                op,
                f"invalid '{op.name}': {cause[:1].lower()}{cause[1:]}",
                "correct the operation's operands, types or attributes",
            ) from None
    check_task_order(structure.ops)


class _Structure:
    """Checks what holds for every operation: nesting, terminators, types and visible operands."""

    def __init__(self) -> None:
        self.ops: list[Operation] = []
        self._visible: dict[SSAValue, Operation | None] = {}
        """Each value in scope, with the isolated operation that it is in."""
        self._good_types: set[int] = set()

    def visit(self, op: Operation, isolated: Operation | None) -> None:
        self.ops.append(op)
        self._check_place(op)
        for position, operand in enumerate(op.operands):
            if self._visible.get(operand, op) is not isolated:
                raise self._unseen(op, position, isolated)
        for type in op.result_types:
            self._check_type(op, type)
        if isinstance(type_ := op.properties.get("function_type"), FunctionType):
            for type in (*type_.inputs, *type_.outputs):
                self._check_type(op, type)
        elif isinstance(op, memref.GlobalOp) and "type" in op.properties:
            self._check_type(op, op.properties["type"])
        inner = op if op.regions and op.has_trait(IsolatedFromAbove) else isolated
        for region in op.regions:
            if len(region.blocks) > 1:
                raise error_at(op, "a region may have only one block", BRANCHES)
            for block in region.blocks:
                self._visit_block(op, block, inner)

    def _visit_block(self, owner: Operation, block: Block, isolated: Operation | None) -> None:
        defined: list[SSAValue] = list(block.args)
        for argument in block.args:
            self._check_type(owner, argument.type)
            self._visible[argument] = isolated
        for op in block.ops:
            self.visit(op, isolated)
            for result in op.results:
                self._visible[result] = isolated
                defined.append(result)
        for value in defined:
            del self._visible[value]
        last = block.last_op
        needs_end = not isinstance(owner, ModuleOp | InParallelOp)
        if needs_end and (last is None or not last.has_trait(IsTerminator)):
            end = "'return'" if isinstance(owner, func.FuncOp) else "its yield"
            raise error_at(
                owner, f"the body of '{owner.name}' has no terminator", f"end it with {end}"
            )

    @staticmethod
    def _check_place(op: Operation) -> None:
        if (parent := op.parent_op()) is None:
            return
        if isinstance(op, ModuleOp):
            raise error_at(op, "a file may hold only one module", "merge the modules, or split it")
        if isinstance(op, func.FuncOp | memref.GlobalOp):
            if not isinstance(parent, ModuleOp):
                raise error_at(op, f"'{op.name}' is inside '{parent.name}'", "move it to the top")
        elif isinstance(parent, ModuleOp):
            raise error_at(op, f"'{op.name}' is outside any function", "put it in a 'func.func'")
        if op.next_op is not None and op.has_trait(IsTerminator):
            raise error_at(op, f"'{op.name}' must end its block", "remove what follows it")

    def _check_type(self, op: Operation, type: Attribute) -> None:
        if id(type) not in self._good_types:
            if refusal := type_refusal(type):
                raise error_at(op, *refusal)
            self._good_types.add(id(type))

    def _unseen(self, op: Operation, position: int, isolated: Operation | None) -> NeuraError:
        value = op.operands[position]
        name = f"%{value.name_hint}" if value.name_hint else f"operand {position}"
        if value in self._visible and isolated is not None:
            return error_at(
                op,
                f"'{op.name}' uses {name} from outside the '{isolated.name}' that holds it",
                "pass the value in as an argument",
            )
        return error_at(
            op,
            f"'{op.name}' uses {name} where it is not defined",
            "define it before this use, in this region or one around it",
        )


def _symbols(module: ModuleOp) -> dict[Attribute, Operation]:
    symbols: dict[Attribute, Operation] = {}
    for op in module.body.block.ops if len(module.regions) == 1 and module.body.blocks else ():
        name = op.properties.get("sym_name")
        if isinstance(name, StringAttr) and symbols.setdefault(SymbolRefAttr(name), op) is not op:
            raise error_at(op, f"@{name.data} is defined twice", "rename one of them")
    return symbols


def _check(op: Operation, symbols: dict[Attribute, Operation]) -> None:
    if isinstance(op, func.CallOp):
        # Not `verify_`, which searches the module for the callee at each call.
        callee = _target(op, "callee", symbols, "function")
        if not isinstance(callee, func.FuncOp) or op.regions or len(op.properties) != 1:
            raise VerifyException("it must name a function, and have only operands")
        expect_types("the arguments", op.operand_types, callee.function_type.inputs)
        expect_types("the results", op.result_types, callee.function_type.outputs)
        return
    if isinstance(op, TaskOp):
        op.verify_decisions()
    check_stock_op(op)
    if isinstance(op, memref.GetGlobalOp):
        if not isinstance(target := _target(op, "name", symbols, "global"), memref.GlobalOp):
            raise VerifyException(f"{op.name_} is not a global")
        expect_types("the result", op.result_types, [target.type])


def _target(op: Operation, key: str, symbols: dict[Attribute, Operation], kind: str) -> Operation:
    if (name := op.properties.get(key)) is None:
        raise VerifyException(f"it needs a '{key}'")
    if name not in symbols:
        raise error_at(op, f"there is no {kind} {name}", "define it in this file")
    return symbols[name]
