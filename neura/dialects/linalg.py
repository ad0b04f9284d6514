"""The structured operations of linalg, on memrefs. They are read, and never kept or printed."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    i64,
)
from xdsl.ir import Dialect, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from neura.dialects import linalg_syntax as syntax
from neura.dialects.elements import dense_bytes
from neura.dialects.linalg_bodies import Body, apply, first_input, multiply_add
from neura.dialects.linalg_named import ELEMENTWISE, NAMED, Named
from neura.dialects.linalg_shapes import rank
from neura.dialects.linalg_structured import SEGMENTS, IndexOp, StructuredOp, YieldOp

GROUPED_CONVOLUTION = "linalg.conv_2d_ngchw_fgchw"
_WITH_MAPS = ("linalg.matmul", "linalg.batch_matmul", "linalg.batch_reduce_matmul")


class GenericOp(StructuredOp):
    """A structured op that states its own maps and body."""

    name = "linalg.generic"

    @property
    def outputs(self) -> Sequence[SSAValue]:
        counts = self._integers(SEGMENTS)
        if len(counts) != 2 or min(counts) < 0 or sum(counts) != len(self.operands):
            raise VerifyException(f"'{SEGMENTS}' must count the inputs and the outputs")
        return self.operands[counts[0] :]

    def maps(self) -> list[AffineMap]:
        maps, kinds = self._stated_maps(), self.setting("iterator_types")
        if not isinstance(kinds, ArrayAttr) or len(kinds) != maps[0].num_dims:
            raise VerifyException("'iterator_types' must have an entry for each loop")
        for kind in kinds:
            syntax.choice(kind, "parallel", "reduction")
        return maps

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls._parse_operands(parser, {})
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            parser.parse_optional_attr_dict()
        op.add_region(parser.parse_region())
        return op


class MapOp(StructuredOp):
    """Applies its body to the inputs' elements at each position."""

    name = "linalg.map"

    @property
    def loaded(self) -> Sequence[SSAValue]:
        # After MLIR 20, the body has an argument for the output too.
        arguments = len(self.regions[0].block.args) if self.regions else 0
        return self.operands if arguments == len(self.operands) else self.operands[:-1]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = syntax.parse_payload(parser)
        op = cls._parse_operands(parser, {})
        if op._integers(SEGMENTS)[1] != 1:
            raise VerifyException("it takes one output")
        return op._parse_body(parser, payload, turn=False)


class ReduceOp(StructuredOp):
    """Combines the inputs' elements along `dimensions`, with its body."""

    name = "linalg.reduce"

    @property
    def outputs(self) -> Sequence[SSAValue]:
        half, odd = divmod(len(self.operands), 2)
        if odd or (self.setting(SEGMENTS) is not None and self._integers(SEGMENTS) != [half] * 2):
            raise VerifyException("it takes an output for each input")
        return self.operands[half:]

    def maps(self) -> list[AffineMap]:
        loops, half = rank(self.operands[0]), len(self.outputs)
        return [AffineMap.identity(loops)] * half + [self._other_dimensions(loops)] * half

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = syntax.parse_payload(parser)
        op = cls._parse_operands(parser, {})
        op.properties["dimensions"] = syntax.parse_integers(parser, "dimensions")
        return op._parse_body(parser, payload, turn=True)


class _Rearrangement(StructuredOp):
    """An op that only copies elements, to the places that the list after `keyword` gives."""

    input_count = 1
    keyword: ClassVar[str]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls._parse_operands(parser, {})
        op.properties[cls.keyword] = syntax.parse_integers(parser, cls.keyword)
        op.attributes |= parser.parse_optional_attr_dict()
        op._imply_body(first_input)
        return op


class BroadcastOp(_Rearrangement):
    """Repeats its input along `dimensions` of the output."""

    name = "linalg.broadcast"
    keyword = "dimensions"

    def maps(self) -> list[AffineMap]:
        loops = rank(self.outputs[0])
        return [self._other_dimensions(loops), AffineMap.identity(loops)]


class TransposeOp(_Rearrangement):
    """Permutes the dimensions of its input.

    Dimension n of the output is dimension `permutation[n]` of the input.
    """

    name = "linalg.transpose"
    keyword = "permutation"

    def maps(self) -> list[AffineMap]:
        order, loops = self._integers("permutation"), rank(self.outputs[0])
        if sorted(order) != list(range(loops)):
            raise VerifyException(f"{order} is not a permutation of {loops} dimensions")
        subscripts = tuple(AffineExpr.dimension(order.index(n)) for n in range(loops))
        return [AffineMap(loops, 0, subscripts), AffineMap.identity(loops)]


class _NamedOp(StructuredOp):
    """A structured op whose name implies its body."""

    body: ClassVar[Body]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        # MLIR 20 reads a matmul's maps before its operands, and prints them after.
        op = cls._parse_operands(parser, syntax.parse_indexing_maps(parser))
        op.attributes |= syntax.parse_indexing_maps(parser)
        op.attributes |= parser.parse_optional_attr_dict()
        op._imply_body(cls.body)
        return op


class _ElementwiseOp(_NamedOp):
    """A named op that reads each operand at the output's position, or else as a scalar."""

    def maps(self) -> list[AffineMap]:
        whole = AffineMap.identity(rank(self.outputs[0]))
        scalar = AffineMap(whole.num_dims, 0, ())
        if self.name == "linalg.fill":
            return [scalar, whole]
        return [whole if rank(operand) else scalar for operand in self.operands]


class _ContractOp(_NamedOp):
    """A named op whose loops and subscripts are those of the maps that it states."""

    def maps(self) -> list[AffineMap]:
        return self._stated_maps()


class ElementwiseOp(StructuredOp):
    """Applies the function that `kind` names. Maps may transpose and broadcast the operands."""

    name = "linalg.elementwise"

    def maps(self) -> list[AffineMap]:
        return super().maps() if self.setting("indexing_maps") is None else self._stated_maps()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_keyword("kind")
        parser.parse_punctuation("=")
        function = syntax.choice(parser.parse_attribute())
        op = cls._parse_operands(parser, syntax.parse_indexing_maps(parser))
        op._imply_body(partial(apply, function))
        return op


class TabledOp(_NamedOp):
    """A named op whose loops and subscripts come from its `entry` in the table of such ops."""

    entry: Named

    def maps(self) -> list[AffineMap]:
        if self.setting("indexing_maps") is None:
            return self.entry.maps(self._steps("strides"), self._steps("dilations"))
        maps = self._stated_maps()
        if self.name not in _WITH_MAPS:
            raise VerifyException(f"only {', '.join(_WITH_MAPS)} take 'indexing_maps'")
        if maps[0].num_dims != len(self.entry.loops):
            raise VerifyException(f"its 'indexing_maps' must have {len(self.entry.loops)} loops")
        return maps

    def loop_names(self) -> Sequence[str]:
        return self.entry.loops

    def _steps(self, name: str) -> list[int]:
        count, dense = len(self.entry.windows), self.setting(name)
        # The convolutions without channels have no such attribute, so MLIR ignores it.
        if dense is None or "n" not in self.entry.loops:
            return [1] * count
        if isinstance(dense, DenseIntOrFPElementsAttr) and dense.get_element_type() == i64:
            steps = list(memoryview(dense_bytes(dense)).cast("q")) if len(dense) == count else []
            if steps and min(steps) > 0:
                return steps
        raise VerifyException(f"'{name}' must be {count} positive i64 values")


def _named(name: str, base: type[_NamedOp], inputs: int, body: Body, **more: Named) -> type:
    members = {"name": f"linalg.{name}", "input_count": inputs, "body": staticmethod(body)}
    return type(f"{name.title().replace('_', '')}Op", (base,), members | more)


Linalg = Dialect(
    "linalg",
    [
        *(BroadcastOp, ElementwiseOp, GenericOp, IndexOp, MapOp, ReduceOp, TransposeOp, YieldOp),
        _named("contract", _ContractOp, 2, multiply_add),
        *(_named(name, _ElementwiseOp, *entry) for name, entry in ELEMENTWISE.items()),
        *(
            _named(name, TabledOp, entry.subscripts.count(","), entry.body, entry=entry)
            for name, entry in NAMED.items()
        ),
    ],
)
