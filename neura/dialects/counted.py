"""What the taskflow and neura dialects share: counters, and the yield of a counted body."""

from collections.abc import Mapping, Sequence
from typing import Self

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation, result_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from neura.dialects.syntax import parse_clause, print_attributes, print_clause

Bounds = tuple[int | SSAValue, int | SSAValue, int | SSAValue]
"""The lower bound, the upper bound and the step: three integers or three values."""

NARROW_INDICES = (IntegerType(8), IntegerType(16), IntegerType(32))
"""The types of the counters and indices of narrow arrays."""

BOUND_NAMES = ("lower_bound", "upper_bound", "step")
BOUND_KEYWORDS = ("from", "to", "step")


class Counter(IRDLOperation):
    """Counts from a lower bound to below an upper bound, by a positive step.

    Constant bounds are attributes; otherwise they are the last three operands. A counter declares
    no effects, so nothing removes or merges it: even an unused one sets a trip count.
    """

    inputs = var_operand_def(IndexType)
    index = result_def()

    def __init__(
        self,
        bounds: Sequence[int | SSAValue],
        leading: Sequence[SSAValue],
        attributes: Mapping[str, Attribute] | None,
        type: Attribute = IndexType(),
    ) -> None:
        all_attributes = {k: v for k, v in (attributes or {}).items() if k not in BOUND_NAMES}
        for name, bound in zip(BOUND_NAMES, bounds, strict=True):
            if isinstance(bound, int):
                all_attributes[name] = IntegerAttr(bound, IndexType())
        super().__init__(
            operands=[[*leading, *(bound for bound in bounds if not isinstance(bound, int))]],
            result_types=[type],
            attributes=all_attributes,
        )

    @property
    def is_dynamic(self) -> bool:
        return len(self.operands) >= 3

    @property
    def bounds(self) -> Bounds:
        if self.is_dynamic:
            return self.operands[-3], self.operands[-2], self.operands[-1]
        lower, upper, step = map(self._constant, BOUND_NAMES)
        return lower, upper, step

    def _constant(self, name: str) -> int:
        if not isinstance(bound := self.attributes.get(name), IntegerAttr):
            raise VerifyException(f"it needs an integer '{name}', or all three bounds as operands")
        return bound.value.data

    def _check_bounds(self, may_narrow: bool = False) -> None:
        if self.index.type != IndexType() and not (
            may_narrow and self.index.type in NARROW_INDICES
        ):
            raise VerifyException(f"its result must be an index, not {self.index.type}")
        if self.is_dynamic and any(name in self.attributes for name in BOUND_NAMES):
            raise VerifyException("it has bounds both as operands and as attributes")
        if isinstance(step := self.bounds[2], int) and step <= 0:
            raise VerifyException(f"the step must be positive, not {step}")
        kinds = [StringAttr(kind) for kind in ("root", "relay", "leaf")]
        if self.attributes.get("counter_type", kinds[0]) not in kinds:
            raise VerifyException('\'counter_type\' must be "root", "relay" or "leaf"')
        if not isinstance(self.attributes.get("counter_id"), IntegerAttr | None):
            raise VerifyException("'counter_id' must be an integer")

    @classmethod
    def _parse_rest(cls, parser: Parser, leading: Sequence[SSAValue], typed: bool) -> Self:
        """The bounds, attributes and type, in any of their spellings."""
        operands = list(leading)
        for keyword in BOUND_KEYWORDS:
            if parser.parse_optional_keyword(keyword):
                operands.append(parser.parse_operand(IndexType()))
                if typed and parser.parse_optional_punctuation(":"):
                    parser.parse_keyword("index")
        parser.parse_optional_keyword("attributes")
        attributes = parser.parse_optional_attr_dict()
        type: Attribute = IndexType()
        if parser.parse_optional_punctuation("->") or parser.parse_optional_punctuation(":"):
            type = parser.parse_type()
        return cls.create(operands=operands, attributes=attributes, result_types=[type])

    def _print_bounds(self, printer: Printer, suffix: str) -> None:
        if self.is_dynamic:
            for keyword, value in zip(BOUND_KEYWORDS, self.operands[-3:]):
                with printer.delimited(f" {keyword} ", suffix):
                    printer.print_ssa_value(value)


class CountedYield(IRDLOperation):
    """Ends a body: the carried values for the next run, and the results if this run is the last."""

    iter_args_next = var_operand_def()
    values = var_operand_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self, iter_args_next: Sequence[SSAValue] = (), values: Sequence[SSAValue] = ()
    ) -> None:
        super().__init__(operands=[iter_args_next, values])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(parse_clause(parser, "iter_args_next"), parse_clause(parser, "results"))
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        print_clause(printer, "iter_args_next", self.iter_args_next)
        print_clause(printer, "results", self.values)
        print_attributes(printer, self.attributes)
