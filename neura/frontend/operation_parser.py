"""Reads operations and regions, noting where each operation stands in the text."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    ModuleOp,
    StringAttr,
    UnknownLoc,
    UnregisteredOp,
)
from xdsl.ir import AttributeInvT, Block, Operation, Region, SSAValue
from xdsl.parser import Parser, ParserState, UnresolvedOperand
from xdsl.traits import IsolatedFromAbove
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from neura.dialects.arith import RENAMED
from neura.errors import Location, NeuraError
from neura.frontend.attribute_parser import AttributeParser
from neura.frontend.lexer import LinearTimeLexer
from neura.frontend.limits import MAX_REGION_DEPTH
from neura.frontend.predicated import parse_predicated_body
from neura.frontend.refusals import BRANCHES, op_refusal
from neura.frontend.syntax import SYNTAX

_PREDICATED = re.compile(r"\bdataflow_mode\s*=")
_CARRIED = re.compile(r"\biter_args_init\s*\(([^:)]*)")
_JUMP = re.compile(
    r"""cf\.br \s*+ (\^[\w$.-]++)
    | "cf\.br" \(\) \s*+ \[ (\^[\w$.-]++) \] \s*+ : \s*+ \(\) \s*+ -> \s*+ \(\)""",
    re.VERBOSE,
)


@dataclass
class _Scope:
    """The names that a region defines, each with the outer definition that it hides."""

    isolated: bool
    hidden: dict[str, tuple[SSAValue, ...] | None] = field(default_factory=dict)


class OperationParser(AttributeParser):
    """A parser of operations and regions, which gives each op its location.

    Every region has at most one block, so a value is defined before it is used.
    """

    def __init__(self, ctx: Context, text: str, name: str, first_line: int) -> None:
        super().__init__(ctx, "", name)
        self.stated: dict[int, tuple[FileLineColLoc, FusedLoc]] = {}
        """Each `loc(...)` in the text, by the id of the place that its operation has for now."""
        self.generic: list[Operation] = []
        """The operations that the text has in generic form."""
        self.names: dict[SSAValue, str] = {}
        """What the text calls each value."""
        self._input = Input(text, name)
        self._file = StringAttr(name)
        self._first_line = first_line
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._scopes = [_Scope(True)]
        self._open: list[tuple[type[Operation], int]] = []

    def read(self) -> ModuleOp:
        try:
            self._parser_state = ParserState(LinearTimeLexer(self._input))
            return self._parse_file()
        except ParseError as error:
            cause, _, fix = error.msg.partition("\n")
            raise self._error(cause, error.span.start, fix) from None
        except (NeuraError, MemoryError):
            raise
        except Exception as error:
            # xDSL's constructors reject bad arguments with any kind of exception.
            detail = str(error).strip().partition("\n")[0][:200]
            what = f"'{self._open[-1][0].name}'" if self._open else "attribute"
            position = self._open[-1][1] if self._open else self.pos
            raise self._error(f"malformed {what}: {detail}".rstrip(": "), position) from None

    @property
    def next_kind(self) -> MLIRTokenKind:
        return self._current_token.kind

    def place(self, position: int) -> FileLineColLoc:
        where = self._location(position)
        return FileLineColLoc(self._file, IntAttr(where.line), IntAttr(where.column))

    def _location(self, position: int) -> Location:
        line = bisect_right(self._line_starts, position) - 1
        column = position - self._line_starts[line] + 1
        return Location(self._file.data, line + self._first_line, column)

    def _error(self, cause: str, position: int, fix: str = "") -> NeuraError:
        if position >= len(self._input.content.rstrip()) and self._open:
            fix = fix or f"the text ends inside '{self._open[-1][0].name}': is a '}}' missing?"
        elif self._open:
            fix = fix or f"check the syntax of '{self._open[-1][0].name}'"
        return NeuraError(
            cause[:1].lower() + cause[1:].rstrip(".!"),
            self._location(position),
            fix or "check that this is MLIR text, as mlir-opt prints it",
        )

    def _parse_file(self) -> ModuleOp:
        ops: list[Operation] = []
        while (kind := self._current_token.kind) is not MLIRTokenKind.EOF:
            if kind in (MLIRTokenKind.HASH_IDENT, MLIRTokenKind.EXCLAMATION_IDENT):
                self._parse_alias_def()
            elif kind is MLIRTokenKind.FILE_METADATA_BEGIN:
                self._parse_file_metadata_dictionary()
            else:
                ops.append(self.expect(self.parse_optional_operation, "expected an operation"))
        if not ops:
            self.raise_error("the input has no operations\ngive a file with a 'func.func'", 0)
        if len(ops) == 1 and isinstance(ops[0], ModuleOp):
            return ops[0]
        module = ModuleOp(ops)
        module.location = self.place(0)
        return module

    def parse_operation(self) -> Operation:
        start = self.pos
        names = self._parse_op_result_list()
        name_start = self.pos
        custom = self.parse_optional_identifier()
        name = custom or self.expect(self.parse_optional_str_literal, "expected an operation")
        kind = self._operation_named(name, name_start)
        self._open.append((kind, start))
        if custom:
            op = SYNTAX[kind.name].parse(self) if kind.name in SYNTAX else kind.parse(self)
            stated = self.parse_optional_location()
        else:
            op = self._parse_generic_operation(kind)
            stated = op.location
            self.generic.append(op)
        self._open.pop()
        place = op.location = self.place(start)
        if isinstance(stated, FusedLoc):
            self.stated[id(place)] = place, stated
        for region in op.regions:
            end = region.block.last_op if region.blocks else None
            if end is not None and isinstance(end.location, UnknownLoc):
                end.location = implied = self.place(start)
                if isinstance(stated, FusedLoc):
                    self.stated[id(implied)] = implied, stated
        self.bind(names, op.results, start)
        return op

    def bind(
        self, names: Sequence[tuple[Span, int]], values: Sequence[SSAValue], start: int
    ) -> None:
        """Give an operation's results the names before its `=`."""
        if names and (count := sum(size for _, size in names)) != len(values):
            self.raise_error(
                f"the operation has {len(values)} results, but {count} are named\n"
                "name every result, or none",
                start,
            )
        first = 0
        for span, size in names:
            self._register_ssa_definition(span.text[1:], values[first : first + size], span)
            first += size

    def _operation_named(self, name: str, position: int) -> type[Operation]:
        full = name if "." in name else "builtin.module" if name == "module" else f"func.{name}"
        kind = self.ctx.get_optional_op(RENAMED.get(full, full))
        if kind is not None and _is_supported(kind):
            return kind
        dialects = map(self.ctx.get_dialect, list(self.ctx.registered_dialect_names))
        known = (op.name for d in dialects for op in d.operations if _is_supported(op))
        self.raise_error("\n".join(op_refusal(name, known)), position)

    def parse_optional_successors(self) -> None:
        if self._current_token.kind is MLIRTokenKind.L_SQUARE:
            self.raise_error(f"branches are not supported\n{BRANCHES}")

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        start = self.pos
        if self.parse_optional_punctuation("{") is None:
            return None
        # The scopes of the file and of its module do not count.
        uncounted = 1 if self._open[0][0] is ModuleOp else 0
        if len(self._scopes) - uncounted > MAX_REGION_DEPTH:
            self.raise_error(
                f"regions nest deeper than the limit of {MAX_REGION_DEPTH}\n"
                "merge loops or conditions to flatten the nest",
                start,
            )
        owner, owner_start = self._open[-1]
        self._scopes.append(_Scope(owner.has_trait(IsolatedFromAbove)))
        block = Block(arg_types=[argument.type for argument in arguments or ()])
        for value, argument in zip(block.args, arguments or ()):
            self._register_ssa_definition(argument.name.text[1:], (value,), argument.name)
        labelled = not arguments and self._parse_optional_token(MLIRTokenKind.CARET_IDENT)
        if labelled:
            self._parse_optional_block_arg_list(block)
            self.parse_punctuation(":")
        text = self._input.content
        if owner.name == "neura.kernel" and _PREDICATED.search(text, owner_start, start):
            carried = _CARRIED.search(text, owner_start, start)
            parse_predicated_body(self, block, carried[1].count("%") if carried else 0)
        else:
            self._parse_straight_line(block)
        if self._current_token.kind is MLIRTokenKind.CARET_IDENT:
            self.raise_error(f"a region may have only one block\n{BRANCHES}")
        self.parse_punctuation("}", " or an operation")
        for name, outer in self._scopes.pop().hidden.items():
            if outer is None:
                del self.ssa_values[name]
            else:
                self.ssa_values[name] = outer
        return Region(block) if labelled or arguments is not None or block.ops else Region()

    def _parse_straight_line(self, block: Block) -> None:
        """Reads into one block all those that only jump to the next."""
        labels: set[str] = set()
        while True:
            if self._parse_jump_to_next(labels):
                continue
            if (op := self.parse_optional_operation()) is None:
                return
            block.add_op(op)

    def _parse_jump_to_next(self, labels: set[str]) -> bool:
        """A `cf.br` without operands, and the label that it names, if that is new and follows."""
        start = self.pos
        if (jump := _JUMP.match(self._input.content, start)) is None:
            return False
        label = jump[1] or jump[2]
        self._resume_from(jump.end())
        self.parse_optional_location()
        follows = label not in labels and self._consume_token().text == label
        if follows and self.parse_optional_punctuation(":"):
            labels.add(label)
            return True
        self._resume_from(start)
        return False

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        if (outer := self.ssa_values.get(name)) is not None:
            for scope in reversed(self._scopes):
                if name in scope.hidden:
                    self.raise_error(f"%{name} is already defined\nrename one of them", span)
                if scope.isolated:
                    break
        self._scopes[-1].hidden[name] = outer
        self.ssa_values[name] = tuple(values)
        self.names.update(dict.fromkeys(values, name))
        if SSAValue.is_valid_name(name):
            for value in values:
                value.name_hint = name

    def lookup(self, operand: UnresolvedOperand) -> SSAValue:
        name = operand.span.text
        if (values := self.ssa_values.get(name[1:])) is None:
            self.raise_error(
                f"{name} is not defined here\n"
                "define it before this use, in this region or one around it",
                operand.span,
            )
        if operand.index >= len(values):
            self.raise_error(
                f"{name} has {len(values)} results, so there is no {name}#{operand.index}\n"
                "results count from 0",
                operand.span,
            )
        return values[operand.index]

    def resolve_operand(
        self, operand: UnresolvedOperand, type: AttributeInvT
    ) -> SSAValue[AttributeInvT]:
        value = self.lookup(operand)
        if (found := value.type) is not type and found != type:
            self.raise_error(
                f"{operand.span.text} has type {found}, but is used as {type}\n"
                "correct the type, or convert the value first",
                operand.span,
            )
        return cast("SSAValue[AttributeInvT]", value)


def _is_supported(kind: type[Operation]) -> bool:
    builtin = kind.name.startswith("builtin.")
    return kind is ModuleOp or not (builtin or issubclass(kind, UnregisteredOp))
