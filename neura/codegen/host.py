"""A function as a host program, op for op. Calls, copies and parallel loops must be gone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import (
    AffineExpr,
    AffineMap,
)

from neura.analysis.loops import body_of, inits_of
from neura.analysis.memory import VIEWS
from neura.codegen.frees import sink_frees
from neura.codegen.layouts import describe_allocation, describe_view
from neura.codegen.locals import Places
from neura.codegen.statements import Statements
from neura.codegen.waits import ByteRange, place_waits
from neura.dialects import affine, neura, taskflow
from neura.dialects.cf import AssertOp
from neura.dialects.dataflow import DataflowOp
from neura.dialects.expressions import AFFINE_RELATIONS, evaluate
from neura.dialects.location import error_at
from neura.dialects.memref import global_bytes
from neura.dialects.names import SourceNames
from neura.dialects.scalars import buffer_type, constant_made_by, opcodes_of, type_of
from neura.dialects.system import LocalOp, OnOp, Transfer, TransferOutOp
from neura.dialects.writer import body_ops, yielded
from neura.errors import Location
from neura.isa import host
from neura.isa.host import HostProgram, Operand
from neura.isa.kernel import Kernel
from neura.isa.signature import SIGNATURE_ATTRIBUTE, Signature
from neura.isa.signature_check import read_signature
from neura.isa.types import TRUE, index


def generate_host(
    function: func.FuncOp,
    kernel_names: dict[Operation, str],
    locate: Callable[[Operation], Location | None],
    source_names: SourceNames,
    places: Places | None = None,
    overlapped: Mapping[str, Kernel] | None = None,
) -> HostProgram:
    """Given the `overlapped` kernels, the host waits only when it must."""
    translation = _Translation(function, kernel_names, locate, places or {})
    block, s = function.body.block, translation.s
    arguments = [s.variable(type_of(argument)) for argument in block.args]
    returned = translation.block(block, arguments)
    results = [s.variable(type_of(value)) for value in yielded(block)]
    s.assign(results, returned)
    body = translation.settle_allocations(tuple(s.current))
    name, data = function.sym_name.data, dict(translation.data.values())
    symbols = {file: symbol for symbol, (file, _) in translation.data.items()}
    variables, signature = tuple(s.variables), signature_of(function)
    named = dict(zip(arguments, block.args)) | translation.buffers
    names = {variable: source_names.of(value) for variable, value in named.items()}
    program = HostProgram(
        name, variables, len(arguments), tuple(results), body, data, signature, symbols, names
    )
    if overlapped is None:
        return program
    program = place_waits(program, overlapped, translation.spans, translation.disjoint)
    return sink_frees(program, overlapped)


def signature_of(function: func.FuncOp) -> Signature | None:
    if (text := function.attributes.get(SIGNATURE_ATTRIBUTE)) is None:
        return None
    fix = f"make the IR from its source again, or remove the attribute {SIGNATURE_ATTRIBUTE}"
    if not isinstance(text, StringAttr):
        raise error_at(function, "the signature is not a string", fix)
    try:
        return read_signature(text.data, [type_of(x) for x in function.body.block.args])
    except ValueError as error:
        raise error_at(function, str(error), fix) from None


class _Translation:
    """The translation of one function's ops to host statements."""

    def __init__(
        self,
        function: func.FuncOp,
        kernel_names: dict[Operation, str],
        locate: Callable[[Operation], Location | None],
        places: Places,
    ) -> None:
        module = function.parent_op()
        assert isinstance(module, ModuleOp)
        self.globals = {
            op.sym_name.data: op for op in module.ops if isinstance(op, memref.GlobalOp)
        }
        self.kernel_names, self.locate, self.places = kernel_names, locate, places
        self.spans: dict[Operand, ByteRange] = {}
        self.disjoint: set[int] = set()
        self.s = Statements()
        self.values: dict[SSAValue, Operand] = {}
        self.data: dict[str, tuple[str, bytes]] = {}
        self.buffers: dict[int, SSAValue] = {}
        """What each allocation, global and local stands for."""
        self.depth = 0
        self.scratch: set[Operand] = set()
        """Allocations in loops that no later iteration can see, so each can reuse its last."""

    def get(self, values: Sequence[SSAValue]) -> list[Operand]:
        return [self.values[value] for value in values]

    def block(self, block: Block, arguments: Sequence[Operand] = ()) -> list[Operand]:
        self.values.update(zip(block.args, arguments))
        for op in body_ops(block):
            self.s.location = self.locate(op)
            self.values.update(zip(op.results, self._op(op)))
        return self.get(yielded(block))

    def _op(self, op: Operation) -> Sequence[Operand]:
        s, operands = self.s, self.get(op.operands)
        if constant := constant_made_by(op):
            return [constant]
        if op.name in ("neura.fmul_fadd", "neura.fadd_fadd"):  # The host has no fused unit.
            type = type_of(op.results[0])
            first = s.value("fmul" if op.name == "neura.fmul_fadd" else "fadd", type, operands[:2])
            return [s.value("fadd", type, [first, operands[2]])]
        if opcodes := opcodes_of(op):
            return [
                s.copy(operands[0], type_of(result))
                if opcode == "mov"
                else s.value(opcode, type_of(result), operands)
                for opcode, result in zip(opcodes, op.results)
            ]
        if op.name in VIEWS:
            return [describe_view(s, op, operands)]
        match op:
            case memref.LoadOp():
                return [s.value("load", type_of(op.res), operands)]
            case memref.StoreOp():
                s.add("store", (), operands)
            case affine.LoadOp():
                indices = self._apply(op.map.data, op.indices)
                return [s.value("load", type_of(op.result), [operands[0], *indices])]
            case affine.StoreOp():
                s.add("store", (), [*operands[:2], *self._apply(op.map.data, op.indices)])
            case affine.ApplyOp() | affine.MinOp() | affine.MaxOp():
                return [s.reduce(op.REDUCTION, self._apply(op.map.data, op.inputs))]
            case affine.ForOp():
                start = s.reduce("max", self._apply(op.lower_map.data, op.lower_operands))
                end = s.reduce("min", self._apply(op.upper_map.data, op.upper_operands))
                return self._for(op, [start, end, index(op.step.value.data)])
            case scf.ForOp():
                return self._for(op, operands[:3])
            case scf.WhileOp():
                return self._while(op)
            case scf.IfOp():
                return self._if(op, operands[0], lambda arm: self._arm(op, arm))
            case affine.IfOp():
                return self._if(op, self._holds(op), lambda arm: self._arm(op, arm))
            case _ if op.name == "arith.select":
                return self._if(op, operands[0], lambda arm: [operands[1 + arm]])
            case memref.DimOp():
                return [s.value("size", "index", operands)]
            case memref.ExtractAlignedPointerAsIndexOp():
                return [s.value("base", "index", operands)]
            case memref.RankOp():
                return [index(buffer_type(op.source.type).rank)]
            case DataflowOp() if op.opcode in ("offset", "gep") and operands[0] in self.spans:
                return operands[1:] or [index(0)]
            case DataflowOp() if op.opcode in ("stride", "offset"):
                return [s.value(op.opcode, "index", operands)]
            case DataflowOp() if op.opcode == "step":
                with s.layout():
                    positive = s.value("icmp_sgt", "i1", [operands[0], index(0)])
                    s.add("check", (), [positive], name="the loop's step is not positive")
                return operands
            case DataflowOp() if op.opcode == "gep":
                with s.layout():
                    offset = s.value("offset", "index", operands[:1])
                return [s.value("add", "index", [offset, operands[1]])]
            case memref.AllocOp() | memref.AllocaOp() | memref.GetGlobalOp():
                return [self._allocate(op, operands)]
            case memref.DeallocOp():
                if operands[0] not in self.spans:  # That of a local only ends its lifetime.
                    s.add("free", (), operands)
            case AssertOp():
                s.add("check", (), operands, name=f"assertion failed: {op.msg.data}")
            case taskflow.TaskOp():
                return self._task(op, operands)
            case OnOp():
                return self.block(op.body.block)
            case LocalOp():
                span, layout = self.places[op]
                local = s.value("local", layout, [index(span.array), index(span.start)])
                self.spans[local], self.buffers[local] = span, op.result
                return [local]
            case Transfer():
                opcode = "transfer_out" if isinstance(op, TransferOutOp) else "transfer_in"
                done = s.value(opcode, "index", operands)
                if op.disjoint:
                    self.disjoint.add(done)
            case neura.KernelOp():
                results = [s.variable(type_of(result)) for result in op.results]
                token, name = s.variable("index"), self.kernel_names[op]
                s.add("launch", [token], operands, name=name)
                s.add("wait", results, [token], name=name)
                return results
            case _:
                raise error_at(op, f"'{op.name}' cannot run on the host", "lower it to loops first")
        return []

    def _task(self, op: taskflow.TaskOp, operands: Sequence[Operand]) -> list[Operand]:
        outer, self.s.task = self.s.task, op.task_name.data
        results = self.block(op.body.block, operands[: len(op.body.block.args)])
        self.s.task = outer
        return results

    def _apply(self, map_: AffineMap, operands: Sequence[SSAValue]) -> list[Operand]:
        return [self._expression(x, self.get(operands), map_.num_dims) for x in map_.results]

    def _expression(self, expr: AffineExpr, operands: list[Operand], dims: int) -> Operand:
        return evaluate(
            expr, operands, dims, index, lambda x, a, b: self.s.value(x, "index", [a, b])
        )

    def _holds(self, op: affine.IfOp) -> Operand:
        condition, operands = op.condition.data, self.get(op.inputs)
        tests: list[Operand] = []
        for constraint in condition.constraints:
            sides = [
                self._expression(x, operands, condition.num_dims)
                for x in (constraint.lhs, constraint.rhs)
            ]
            tests.append(self.s.value(AFFINE_RELATIONS[constraint.kind], "i1", sides))
        return self.s.reduce("and", tests or [TRUE])

    def _arm(self, op: Operation, arm: int) -> list[Operand]:
        return self.block(op.regions[arm].block) if op.regions[arm].blocks else []

    def _if(
        self, op: Operation, condition: Operand, arm: Callable[[int], list[Operand]]
    ) -> list[int]:
        s = self.s
        results = [s.variable(type_of(result)) for result in op.results]
        then = s.block(lambda: s.assign(results, arm(0)))
        otherwise = s.block(lambda: s.assign(results, arm(1)))
        s.add("if", (), [condition], [then, otherwise])
        return results

    def _carried(self, block: Block, inits: Sequence[SSAValue]) -> list[int]:
        carried = [
            self.s.variable(type_of(arg)) for arg in block.args[len(block.args) - len(inits) :]
        ]
        self.s.assign(carried, self.get(inits))
        return carried

    def _hand_on(self, carried: list[int], values: Sequence[Operand]) -> None:
        for value in values:
            self.scratch -= self.s.origins[value]
        self.s.assign(carried, values)

    def _loop_block(self, make: Callable[[], None]) -> host.StatementList:
        self.depth += 1
        block = self.s.block(make)
        self.depth -= 1
        return block

    def _for(self, op: Operation, bounds: list[Operand]) -> list[int]:
        s, block = self.s, body_of(op)
        carried, count = self._carried(block, inits_of(op)), s.variable("index")
        type = str(type_of(block.args[0]))
        with s.layout():
            bounds = [s.resize(bound, "index") for bound in bounds]

        def body() -> None:
            with s.layout():
                narrow = s.resize(count, type)
            self._hand_on(carried, self.block(block, [narrow, *carried]))

        s.add("for", [count], bounds, [self._loop_block(body)])
        return carried

    def _while(self, op: scf.WhileOp) -> list[int]:
        s, before, after = self.s, op.before_region.block, op.after_region.block
        carried = self._carried(before, op.arguments)
        condition, *passed = tested = [s.variable(type_of(x)) for x in yielded(before)]
        blocks = [
            self._loop_block(lambda: s.assign(tested, self.block(before, carried))),
            self._loop_block(lambda: self._hand_on(carried, self.block(after, passed))),
        ]
        s.add("while", (), [condition], blocks)
        return passed

    def _allocate(self, op: Operation, operands: list[Operand]) -> int:
        layout = describe_allocation(self.s, buffer_type(op.results[0].type), operands)
        buffer = self.s.variable(type_of(op.results[0]))
        self.s.origins[buffer], self.buffers[buffer] = {buffer}, op.results[0]
        if isinstance(op, memref.GetGlobalOp):
            symbol = op.name_.string_value()
            if symbol not in self.data:
                self.data[symbol] = (
                    f"data_{list(self.globals).index(symbol)}",
                    global_bytes(self.globals[symbol]) or b"",
                )
            self.s.add("global", [buffer], layout, name=self.data[symbol][0])
        else:
            self.s.add("alloc", [buffer], layout)
            if self.depth:
                self.scratch.add(buffer)
        return buffer

    def settle_allocations(self, block: host.StatementList) -> host.StatementList:
        settled = []
        for statement in block:
            if statement.op == "alloc" and statement.results[0] in self.scratch:
                statement = replace(statement, op="scratch")
            elif statement.blocks:
                statement = replace(
                    statement, blocks=tuple(map(self.settle_allocations, statement.blocks))
                )
            if statement.op != "free" or statement.operands[0] not in self.scratch:
                settled.append(statement)
        return tuple(settled)
