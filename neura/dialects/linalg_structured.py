"""What the structured operations of linalg share, and the two operations of their bodies."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, OpTraits, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    lazy_traits_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.traits import HasParent, IsTerminator
from xdsl.utils.exceptions import VerifyException

from neura.dialects import linalg_syntax as syntax
from neura.dialects.checks import expect_terminator, expect_types
from neura.dialects.linalg_bodies import Body, BodyBuilder
from neura.dialects.linalg_named import CASTING
from neura.dialects.linalg_shapes import check_shapes, element_type, rank
from neura.dialects.syntax import parse_clause

_CASTING_OPS = {f"linalg.{name}" for name in CASTING}

BUFFERIZE = (
    "turn tensors into memrefs with mlir-opt --one-shot-bufferize=bufferize-function-boundaries"
)
SEGMENTS = "operandSegmentSizes"
_LETTERS = "ijklmnpqrstuvw"


class StructuredOp(Operation):
    """A nest of loops. At each point it loads an element of each operand, at the subscripts that
    the operand's map gives, runs its body on them, and stores what that yields to the outputs.
    """

    traits: ClassVar[OpTraits] = OpTraits(tuple)
    input_count: ClassVar[int | None] = None
    """How many inputs come before the one output, if that is fixed."""

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return self.operands[-1:]

    @property
    def loaded(self) -> Sequence[SSAValue]:
        """The operands that the body has arguments for."""
        return self.operands

    def maps(self) -> list[AffineMap]:
        """From the loops' indices to the subscripts of each operand."""
        return [AffineMap.identity(rank(self.outputs[0]))] * len(self.operands)

    def loop_names(self) -> Sequence[str]:
        return [_LETTERS[n : n + 1] or f"i{n}" for n in range(self.maps()[0].num_dims)]

    def setting(self, name: str) -> Attribute | None:
        return self.properties.get(name, self.attributes.get(name))

    def verify_(self) -> None:
        self._check_counts()
        if self.results or not all(isinstance(output.type, MemRefType) for output in self.outputs):
            raise VerifyException("its outputs must be memrefs, and it has no results")
        if len(self.regions) != 1:
            raise VerifyException("it must have one region")
        end = expect_terminator(self.regions[0], YieldOp)
        check_shapes(self, self.maps())
        arguments = self.regions[0].block.arg_types
        expect_types("the body's arguments", arguments, map(element_type, self.loaded))
        expect_types("the yielded values", end.operand_types, map(element_type, self.outputs))

    def _check_counts(self) -> None:
        count = self.input_count
        if count is not None and (
            len(self.operands) != count + 1
            or (self.setting(SEGMENTS) is not None and self._integers(SEGMENTS) != [count, 1])
        ):
            inputs = "inputs" if count > 1 else "input"
            raise VerifyException(f"it takes {count} {inputs} and one output")
        if not self.outputs:
            raise VerifyException("it needs an output")

    def _integers(self, name: str) -> list[int]:
        array = self.setting(name)
        if not isinstance(array, DenseArrayBase) or array.elt_type not in (i32, i64):
            raise VerifyException(f"it needs '{name}', an array of integers")
        return [int(value) for value in array.get_values()]

    def _stated_maps(self) -> list[AffineMap]:
        array = self.setting("indexing_maps")
        items = array.data if isinstance(array, ArrayAttr) else ()
        maps = [item.data for item in items if isinstance(item, AffineMapAttr)]
        if not len(maps) == len(items) == len(self.operands):
            raise VerifyException("'indexing_maps' must have an affine map for each operand")
        return maps

    def _other_dimensions(self, count: int) -> AffineMap:
        """The identity on `count` loops, without those that `dimensions` lists."""
        listed = self._integers("dimensions")
        if len(set(listed)) != len(listed) or not set(listed) <= set(range(count)):
            raise VerifyException(f"the dimensions must differ, and be from 0 to {count - 1}")
        kept = (AffineExpr.dimension(n) for n in range(count) if n not in listed)
        return AffineMap(count, 0, tuple(kept))

    @classmethod
    def _parse_operands(cls, parser: Parser, attributes: dict[str, Attribute]) -> Self:
        """`{attributes} ins(...) outs(...)`."""
        start = parser.pos
        attributes |= syntax.parse_settings(parser)
        inputs, outputs = parse_clause(parser, "ins"), parse_clause(parser, "outs")
        op = cls.create(operands=[*inputs, *outputs], attributes=attributes)
        op.properties[SEGMENTS] = DenseArrayBase.from_list(i32, [len(inputs), len(outputs)])
        for type in op.operand_types:
            if isinstance(type, TensorType):
                parser.raise_error(f"'{cls.name}' on tensors is not supported\n{BUFFERIZE}", start)
        op._check_counts()
        return op

    def _imply_body(self, body: Body) -> None:
        builder = BodyBuilder(Block(arg_types=map(element_type, self.operands)))
        if (cast := self.setting("cast")) is not None and self.name in _CASTING_OPS:
            builder.unsigned = syntax.choice(cast, "cast_signed", "cast_unsigned") != "cast_signed"
        if (function := self.setting("fun")) is not None:
            builder.function = syntax.choice(function)
        builder.block.add_op(YieldOp.create(operands=[body(builder)]))
        self.add_region(Region(builder.block))

    def _parse_body(self, parser: Parser, payload: syntax.Payload | None, turn: bool) -> Self:
        """`(%a: type) {...}`, unless the short form named one operation. With `turn`, that takes
        the last argument first.
        """
        self.attributes |= parser.parse_optional_attr_dict()
        if payload is None:
            self.add_region(syntax.parse_region_with_arguments(parser))
            return self
        block = Block(arg_types=map(element_type, self.loaded))
        operands = [*block.args[-1:], *block.args[:-1]] if turn else block.args
        op = payload(operands, element_type(self.operands[-1]))
        block.add_ops([op, YieldOp.create(operands=op.results)])
        self.add_region(Region(block))
        return self


@irdl_op_definition
class YieldOp(IRDLOperation):
    """Ends a body with the new element of each output."""

    name = "linalg.yield"
    values = var_operand_def()
    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(StructuredOp)))
    assembly_format = "attr-dict ($values^ `:` type($values))?"


@irdl_op_definition
class IndexOp(IRDLOperation):
    """The index of loop `dim` of the structured operation around it."""

    name = "linalg.index"
    dim = prop_def(IntegerAttr)
    result = result_def(IndexType)

    @property
    def nest(self) -> StructuredOp:
        op = self.parent_op()
        while not isinstance(op, StructuredOp):
            if op is None:
                raise VerifyException("it must be inside a linalg operation")
            op = op.parent_op()
        return op

    def verify_(self) -> None:
        if not 0 <= self.dim.value.data < (loops := len(self.nest.loop_names())):
            raise VerifyException(f"there is no loop {self.dim.value.data} among {loops}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dim = IntegerAttr(parser.parse_integer(allow_boolean=False), i64)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(properties={"dim": dim}, result_types=[parser.parse_type()])
