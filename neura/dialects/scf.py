"""The scf dialect, with MLIR's syntax where xDSL reads less of it."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import DenseArrayBase, IndexType, UnitAttr, i1, i64
from xdsl.ir import Dialect, Operation, Region
from xdsl.parser import Parser
from xdsl.printer import Printer

from neura.dialects.scf_forall import ForallOp, InParallelOp
from neura.dialects.syntax import (
    Syntax,
    parse_assignment,
    parse_body,
    parse_iter_args,
    parse_keyword_attributes,
    parse_result_types,
    parse_values,
    print_attributes,
    print_typed_values,
    print_types,
    print_values,
    resolve_assignments,
    with_attributes,
)

_PAREN = Parser.Delimiter.PAREN

UNSIGNED = "unsignedCmp"
"""The mark of an `scf.for` whose bounds are unsigned. The front end leaves no such loop."""


def _parse_for(parser: Parser) -> Operation:
    is_unsigned = parser.parse_optional_keyword("unsigned")
    index = parser.parse_argument(expect_type=False)
    parser.parse_punctuation("=")
    bounds = [parser.parse_unresolved_operand()]
    for keyword in ("to", "step"):
        parser.parse_keyword(keyword)
        bounds.append(parser.parse_unresolved_operand())
    carried, inits = parse_iter_args(parser)
    type = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
    lower, upper, step = (parser.resolve_operand(bound, type) for bound in bounds)
    body = parse_body(parser, scf.YieldOp, [index.resolve(type), *carried])
    op = scf.ForOp(lower, upper, step, inits, body)
    if is_unsigned:
        op.attributes[UNSIGNED] = UnitAttr()
    return with_attributes(parser, op)


def _parse_if(parser: Parser) -> Operation:
    condition = parser.parse_operand(i1)
    types = parse_result_types(parser)
    then = parse_body(parser, scf.YieldOp)
    otherwise = parse_body(parser, scf.YieldOp) if parser.parse_optional_keyword("else") else None
    return with_attributes(parser, scf.IfOp(condition, types, then, otherwise))


def _parse_while(parser: Parser) -> Operation:
    pairs = parser.parse_optional_comma_separated_list(_PAREN, lambda: parse_assignment(parser))
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    arguments, inits = resolve_assignments(parser, pairs or (), type.inputs.data)
    before = parser.parse_region(arguments)
    parser.parse_keyword("do")
    op = scf.WhileOp(inits, type.outputs.data, before, parser.parse_region())
    op.attributes |= parse_keyword_attributes(parser)
    return op


def _parse_parallel(parser: Parser) -> Operation:
    indices = parser.parse_comma_separated_list(
        _PAREN, lambda: parser.parse_argument(expect_type=False).resolve(IndexType())
    )
    parser.parse_punctuation("=")
    lower = parse_values(parser, IndexType())
    parser.parse_keyword("to")
    upper = parse_values(parser, IndexType())
    parser.parse_keyword("step")
    steps = parse_values(parser, IndexType())
    names = []
    if parser.parse_optional_keyword("init"):
        names = parser.parse_comma_separated_list(_PAREN, parser.parse_unresolved_operand)
    inits = parser.resolve_operands(names, parse_result_types(parser), parser.pos)
    body = parse_body(parser, scf.ReduceOp, indices)
    return with_attributes(parser, scf.ParallelOp(lower, upper, steps, body, inits))


def _print_parallel(printer: Printer, op: scf.ParallelOp) -> None:
    for words, values in (
        (" ", op.body.block.args),
        (" = ", op.lowerBound),
        (" to ", op.upperBound),
        (" step ", op.step),
    ):
        printer.print_string(words)
        print_values(printer, values)
    if op.initVals:
        with printer.delimited(" init ", " -> "):
            print_values(printer, op.initVals)
        print_types(printer, op.result_types)
    printer.print_string(" ")
    printer.print_region(op.body, print_entry_block_args=False)
    print_attributes(printer, op.attributes)


def _parse_reduce(parser: Parser) -> Operation:
    if parser.parse_optional_punctuation("(") is None:
        return with_attributes(parser, scf.ReduceOp())
    names = parser.parse_comma_separated_list(
        Parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    is_closed = parser.parse_optional_punctuation(")")  # MLIR 17 has the type outside.
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
    values = parser.resolve_operands(names, types, parser.pos)
    if not is_closed:
        parser.parse_punctuation(")")
    regions = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_region)
    return with_attributes(parser, scf.ReduceOp(values, regions))


def _print_reduce(printer: Printer, op: scf.ReduceOp) -> None:
    if op.args:
        with printer.delimited("(", ") "):
            print_typed_values(printer, op.args)
        printer.print_list(op.reductions, printer.print_region)
    print_attributes(printer, op.attributes)


def _parse_execute_region(parser: Parser) -> Operation:
    types = parse_result_types(parser)
    parser.parse_optional_keyword("no_inline")
    return with_attributes(parser, scf.ExecuteRegionOp(types, parser.parse_region()))


def _parse_index_switch(parser: Parser) -> Operation:
    value = parser.parse_operand(IndexType())
    attributes = parser.parse_optional_attr_dict()
    types = []
    if parser.parse_optional_punctuation("->"):
        types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
    cases: list[int] = []
    regions: list[Region] = []
    while parser.parse_optional_keyword("case"):
        cases.append(parser.parse_integer())
        regions.append(parse_body(parser, scf.YieldOp))
    parser.parse_keyword("default")
    default = parse_body(parser, scf.YieldOp)
    return scf.IndexSwitchOp(
        value, DenseArrayBase.from_list(i64, cases), default, regions, types, attributes
    )


SYNTAX = {
    "scf.for": Syntax(_parse_for),
    "scf.if": Syntax(_parse_if),
    "scf.while": Syntax(_parse_while),
    "scf.parallel": Syntax(_parse_parallel, _print_parallel),
    "scf.reduce": Syntax(_parse_reduce, _print_reduce),
    "scf.execute_region": Syntax(_parse_execute_region),
    "scf.index_switch": Syntax(_parse_index_switch),
}

Scf = Dialect("scf", [*scf.Scf.operations, ForallOp, InParallelOp])
