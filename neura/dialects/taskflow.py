"""The taskflow dialect: tasks, and the counters and hyperblocks inside them.

Tasks, hyperblocks and counters declare no effects, so `cse` and `dce` leave them alone.
"""

from collections.abc import Mapping, Sequence
from typing import Self

from xdsl.dialects.builtin import (
    I64,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, BlockArgument, Dialect, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    AttrSizedResultSegments,
    IRDLOperation,
    irdl_op_definition,
    opt_attr_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsolatedFromAbove, IsTerminator
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from neura.dialects.checks import expect_terminator, expect_types
from neura.dialects.counted import CountedYield, Counter
from neura.dialects.syntax import (
    parse_body,
    parse_clause,
    print_attributes,
    print_clause,
    print_types,
)
from neura.dialects.tiling import TilingAttr

_EDITABLE: dict[str, tuple[type[Attribute], str]] = {
    "after": (ArrayAttr[SymbolRefAttr], "a list of task names, such as [@Task_0]"),
    "arrays": (DenseArrayBase[I64], "the arrays' numbers, such as array<i64: 0, 1>"),
    "transfer_at": (ArrayAttr[StringAttr], 'a list of loop names, such as ["C.i"]'),
    "resident": (DenseArrayBase[I64], "the operands' numbers, such as array<i64: 0, 2>"),
    "overlap": (IntegerAttr[I64], "a number of tiles, such as 8 : i64"),
}


@irdl_op_definition
class TaskOp(IRDLOperation):
    """Runs its body once. The body sees only its arguments: the reads, writes and values.

    Each write output is the same buffer as its operand, after the task; a later task that uses it
    runs later. `original_*` name the buffers behind the operands. The optional attribute
    `after = [@Task_0]` lists tasks that must end first though no result says so.

    Its other attributes are decisions, which a later pass carries out and a user may edit:

    - `stage` is its name in a schedule.
    - `arrays` are those that run it, unless it is `on_host`.
    - `transfer_at` names loops at whose iterations its data moves.
    - `overlap` is the number of tiles in which it runs beside the next task, on another array.
    - `resident` counts out the operands that stay in the arrays' memories.
    - `as_written` keeps the order of its loops, and offloads all that can be.
    - `directed_at` has the place of each directive behind these, for messages.
    """

    name = "taskflow.task"
    read_memrefs = var_operand_def(MemRefType)
    write_memrefs = var_operand_def(MemRefType)
    value_inputs = var_operand_def()
    original_read_memrefs = var_operand_def(MemRefType)
    original_write_memrefs = var_operand_def(MemRefType)
    read_outputs = var_result_def(MemRefType)
    write_outputs = var_result_def(MemRefType)
    value_outputs = var_result_def()
    task_name = prop_def(StringAttr)
    after = opt_attr_def(ArrayAttr[SymbolRefAttr])
    stage = opt_attr_def(StringAttr)
    arrays = opt_attr_def(DenseArrayBase[I64])
    on_host = opt_attr_def(UnitAttr)
    transfer_at = opt_attr_def(ArrayAttr[StringAttr])
    overlap = opt_attr_def(IntegerAttr[I64])
    resident = opt_attr_def(DenseArrayBase[I64])
    as_written = opt_attr_def(UnitAttr)
    directed_at = opt_attr_def(DictionaryAttr)
    body = region_def("single_block")
    irdl_options = (
        AttrSizedOperandSegments(as_property=True),
        AttrSizedResultSegments(as_property=True),
    )
    traits = traits_def(IsolatedFromAbove())

    def __init__(
        self,
        name: str | StringAttr,
        reads: Sequence[SSAValue],
        writes: Sequence[SSAValue],
        values: Sequence[SSAValue],
        original_reads: Sequence[SSAValue],
        original_writes: Sequence[SSAValue],
        value_types: Sequence[Attribute],
        body: Region,
    ) -> None:
        super().__init__(
            operands=[reads, writes, values, original_reads, original_writes],
            result_types=[[], [write.type for write in writes], value_types],
            properties={"task_name": StringAttr(name) if isinstance(name, str) else name},
            regions=[body],
        )

    @property
    def inputs(self) -> tuple[SSAValue, ...]:
        """The operands that the body's arguments stand for."""
        return *self.read_memrefs, *self.write_memrefs, *self.value_inputs

    def verify_decisions(self) -> None:
        """Users edit the attributes, so a wrong one is answered with a right one."""
        for name, (kind, wanted) in _EDITABLE.items():
            if name in self.attributes and not isa(self.attributes[name], kind):
                raise VerifyException(f"'{name}' must be {wanted}")

    def verify_(self) -> None:
        inputs = self.inputs
        expect_types("the body's arguments", self.body.block.arg_types, (v.type for v in inputs))
        end = expect_terminator(self.body, YieldOp)
        expect_types("the yielded reads", end.reads.types, self.read_outputs.types)
        expect_types("the yielded writes", end.writes.types, self.write_memrefs.types)
        expect_types("the write outputs", self.write_outputs.types, self.write_memrefs.types)
        expect_types("the yielded values", end.values.types, self.value_outputs.types)
        for value in (*end.reads, *end.writes):
            if not isinstance(value, BlockArgument):
                raise VerifyException("the yielded reads and writes must be the body's arguments")
        for value, operand in zip(end.writes, self.write_memrefs):
            if isinstance(value, BlockArgument) and inputs[value.index] is not operand:
                raise VerifyException("it must yield the memrefs it writes, in their order")
        self._verify_placement()

    def _verify_placement(self) -> None:
        if self.arrays is not None:
            arrays = self.arrays.get_values()
            if self.on_host is not None:
                raise VerifyException("it has both 'arrays' and 'on_host'")
            if not arrays or min(arrays) < 0 or len(set(arrays)) < len(arrays):
                raise VerifyException("'arrays' must be different numbers from 0, and at least one")
        if self.overlap is not None and self.overlap.value.data < 1:
            raise VerifyException("'overlap' must be at least 1")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name()
        reads = parse_clause(parser, "read_memrefs", "dependency_read_in", "will_reads")
        writes = parse_clause(parser, "write_memrefs", "dependency_write_in", "will_writes")
        values = parse_clause(parser, "value_inputs")
        originals: list[Sequence[SSAValue]] = [(), ()]
        if parser.parse_optional_punctuation("["):
            originals[0] = parse_clause(parser, "original_read_memrefs")
            parser.parse_optional_punctuation(",")
            originals[1] = parse_clause(parser, "original_write_memrefs")
            parser.parse_punctuation("]")
        parser.parse_optional_keyword("attributes")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        start = parser.pos
        type = parser.parse_function_type()
        if type.inputs.data != tuple(value.type for value in (*reads, *writes, *values)):
            parser.raise_error("the task's type must list its reads, writes and values", start)
        body = parse_body(parser, lambda: YieldOp((), ()))
        # Only the yield tells how many results are reads.
        end = body.block.last_op
        first_write = len(end.reads) if isinstance(end, YieldOp) else 0
        first_value = first_write + len(writes)
        outputs = type.outputs.data
        op = cls.__new__(cls)
        IRDLOperation.__init__(
            op,
            operands=[reads, writes, values, *originals],
            result_types=[
                outputs[:first_write],
                outputs[first_write:first_value],
                outputs[first_value:],
            ],
            properties={"task_name": name},
            attributes=attributes,
            regions=[body],
        )
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.task_name.data)
        print_clause(printer, "read_memrefs", self.read_memrefs)
        print_clause(printer, "write_memrefs", self.write_memrefs)
        print_clause(printer, "value_inputs", self.value_inputs)
        reads, writes = self.original_read_memrefs, self.original_write_memrefs
        if reads or writes:
            with printer.delimited(" [", "]"):
                print_clause(printer, "original_read_memrefs", reads, "")
                print_clause(printer, "original_write_memrefs", writes, ", " if reads else "")
        print_attributes(printer, self.attributes)
        with printer.delimited(" : ", " -> "):
            print_types(printer, (value.type for value in self.inputs))
        print_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body)


@irdl_op_definition
class YieldOp(IRDLOperation):
    """Ends a task, giving back the memrefs it wrote and the values it computed."""

    name = "taskflow.yield"
    reads = var_operand_def(MemRefType)
    writes = var_operand_def(MemRefType)
    values = var_operand_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(IsTerminator(), HasParent(TaskOp))

    def __init__(
        self,
        writes: Sequence[SSAValue],
        values: Sequence[SSAValue],
        *,
        reads: Sequence[SSAValue] = (),
    ) -> None:
        super().__init__(operands=[reads, writes, values])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        reads = parse_clause(parser, "reads", "done_reads")
        writes = parse_clause(parser, "writes", "done_writes")
        op = cls(writes, parse_clause(parser, "values"), reads=reads)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        print_clause(printer, "reads", self.reads)
        print_clause(printer, "writes", self.writes)
        print_clause(printer, "values", self.values)
        print_attributes(printer, self.attributes)


@irdl_op_definition
class CounterOp(Counter):
    """One level of a chain of counters. It runs in full for each value of its parent."""

    name = "taskflow.counter"

    def __init__(
        self,
        bounds: Sequence[int | SSAValue],
        parent: SSAValue | None = None,
        attributes: Mapping[str, Attribute] | None = None,
    ) -> None:
        super().__init__(bounds, () if parent is None else (parent,), attributes)

    @property
    def parent_index(self) -> SSAValue | None:
        """The enclosing counter's index. (`parent` is the block, as for every operation.)"""
        return self.operands[0] if len(self.operands) in (1, 4) else None

    def verify_(self) -> None:
        if len(self.operands) not in (0, 1, 3, 4):
            raise VerifyException("its operands are an optional parent, and three bounds or none")
        self._check_bounds()
        if self.parent_index is not None and not isinstance(self.parent_index.owner, CounterOp):
            raise VerifyException("its parent must be a 'taskflow.counter'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        if len(parents := parse_clause(parser, "parent")) > 1:
            parser.raise_error("a counter has at most one parent", start)
        return cls._parse_rest(parser, parents, typed=False)

    def print(self, printer: Printer) -> None:
        print_clause(printer, "parent", () if self.parent_index is None else (self.parent_index,))
        self._print_bounds(printer, "")
        print_attributes(printer, self.attributes, keyword=True)
        printer.print_string(" : index")


@irdl_op_definition
class HyperblockOp(IRDLOperation):
    """The part of a nest that pipelines as one loop.

    The body runs once for each point of the counter chain behind `indices`, in program order, or
    just once without counters. Its arguments are the indices and the carried values.
    """

    name = "taskflow.hyperblock"
    indices = var_operand_def(IndexType)
    iter_args = var_operand_def()
    outputs = var_result_def()
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        indices: Sequence[SSAValue],
        iter_args: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        body: Region,
    ) -> None:
        super().__init__(operands=[indices, iter_args], result_types=[result_types], regions=[body])

    def verify_(self) -> None:
        if not all(isinstance(index.owner, CounterOp) for index in self.indices):
            raise VerifyException("each index must come from a 'taskflow.counter'")
        expect_types("the body's arguments", self.body.block.arg_types, self.operand_types)
        end = expect_terminator(self.body, HyperblockYieldOp)
        expect_types("'iter_args_next'", end.iter_args_next.types, self.iter_args.types)
        expect_types("the yielded results", end.values.types, self.result_types)


@irdl_op_definition
class HyperblockYieldOp(CountedYield):
    """Ends one run of a hyperblock's body."""

    name = "taskflow.hyperblock.yield"
    traits = traits_def(IsTerminator(), HasParent(HyperblockOp))


def task_name_of(op: Operation | None) -> str:
    """That of the task which the op is in; empty if there is none."""
    while op is not None and not isinstance(op, TaskOp):
        op = op.parent_op()
    return "" if op is None else op.task_name.data


Taskflow = Dialect(
    "taskflow", [TaskOp, YieldOp, CounterOp, HyperblockOp, HyperblockYieldOp], [TilingAttr]
)
