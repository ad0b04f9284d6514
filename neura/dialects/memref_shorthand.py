"""Operations of memref that are read but not kept: the front end expands or drops them."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, IndexType, IntegerAttr, MemRefType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    lazy_traits_def,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.traits import HasParent, IsTerminator
from xdsl.utils.exceptions import VerifyException

from neura.dialects.checks import expect_terminator, expect_types, memref_type
from neura.dialects.reductions import KINDS, can_reduce, parse_kind
from neura.dialects.syntax import (
    parse_body,
    parse_cache_hints,
    parse_result_types,
    parse_values,
)


def _parse_element(parser: Parser) -> tuple[UnresolvedOperand, list[SSAValue]]:
    """`%memref[%i, %j]`."""
    buffer = parser.parse_unresolved_operand()
    return buffer, parse_values(parser, IndexType(), Parser.Delimiter.SQUARE)


def _parse_type_of(parser: Parser, operand: UnresolvedOperand) -> SSAValue:
    """`{attributes} : type`."""
    parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    return parser.resolve_operand(operand, parser.parse_type())


def _element_type(buffer: SSAValue, indices: Sequence[SSAValue]) -> Attribute:
    type = memref_type(buffer)
    if (rank := type.get_num_dims()) != len(indices):
        raise VerifyException(f"{type} takes {rank} subscripts, not {len(indices)}")
    return type.element_type


@irdl_op_definition
class AssumeAlignmentOp(IRDLOperation):
    """A promise about an address. Since MLIR 21, it gives its operand as a result."""

    name = "memref.assume_alignment"
    memref = operand_def(MemRefType)
    alignment = prop_def(IntegerAttr)
    result = opt_result_def(MemRefType)

    def verify_(self) -> None:
        expect_types("the result", self.result_types, self.operand_types[: len(self.results)])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operand = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        properties = {"alignment": IntegerAttr(parser.parse_integer(), IndexType())}
        value = _parse_type_of(parser, operand)
        return cls(operands=[value], result_types=[value.type], properties=properties)


@irdl_op_definition
class DistinctObjectsOp(IRDLOperation):
    """A promise that memrefs do not overlap. Its results are its operands."""

    name = "memref.distinct_objects"
    memrefs = var_operand_def(MemRefType)
    outputs = var_result_def(MemRefType)

    def verify_(self) -> None:
        expect_types("the results", self.result_types, self.operand_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        listed = parser.parse_comma_separated_list
        names = listed(Parser.Delimiter.NONE, parser.parse_unresolved_operand)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = listed(Parser.Delimiter.NONE, parser.parse_type)
        operands = parser.resolve_operands(names, types, parser.pos)
        return cls(operands=[operands], result_types=[types])


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    """A hint for a cache. It changes no value."""

    name = "memref.prefetch"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    is_write = opt_prop_def(Attribute, prop_name="isWrite")
    locality = opt_prop_def(Attribute, prop_name="localityHint")
    is_data = opt_prop_def(Attribute, prop_name="isDataCache")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffer, indices = _parse_element(parser)
        parse_cache_hints(parser)
        return cls(operands=[_parse_type_of(parser, buffer), indices])


@irdl_op_definition
class AllocaScopeReturnOp(IRDLOperation):
    """Ends a `memref.alloca_scope` with its results."""

    name = "memref.alloca_scope.return"
    values = var_operand_def()
    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(AllocaScopeOp)))
    assembly_format = "attr-dict ($values^ `:` type($values))?"


@irdl_op_definition
class AllocaScopeOp(IRDLOperation):
    """Runs its body once. What the body takes from the stack ends with it."""

    name = "memref.alloca_scope"
    outputs = var_result_def()
    region = region_def("single_block")

    def verify_(self) -> None:
        end = expect_terminator(self.region, AllocaScopeReturnOp)
        expect_types("the returned values", end.operand_types, self.result_types)
        expect_types("the body's arguments", self.region.block.arg_types, ())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        types = parse_result_types(parser)
        body = parse_body(parser, AllocaScopeReturnOp.create)
        parser.parse_optional_attr_dict()
        return cls(result_types=[types], regions=[body])


@irdl_op_definition
class AtomicRMWOp(IRDLOperation):
    """Combines an element with `value` by a kind of reduction, and gives what it was before."""

    name = "memref.atomic_rmw"
    value = operand_def()
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    kind = prop_def(IntegerAttr)
    result = result_def()

    def verify_(self) -> None:
        type = _element_type(self.memref, self.indices)
        expect_types("the value and the result", [self.value.type, self.result.type], [type] * 2)
        if self.kind.value.data not in range(len(KINDS)):
            raise VerifyException(f"the kinds are numbered from 0 to {len(KINDS) - 1}")
        if not can_reduce(kind := KINDS[self.kind.value.data], type):
            raise VerifyException(f"'{kind}' does not take {type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kind, value = parse_kind(parser), parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        buffer, indices = _parse_element(parser)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        operands = parser.resolve_operands([value, buffer], type.inputs.data, parser.pos)
        return cls.create(
            operands=[*operands, *indices],
            result_types=type.outputs.data,
            properties={"kind": kind},
        )


@irdl_op_definition
class AtomicYieldOp(IRDLOperation):
    """Ends a `memref.generic_atomic_rmw` with the new element."""

    name = "memref.atomic_yield"
    value = operand_def()
    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(GenericAtomicRMWOp)))
    assembly_format = "$value attr-dict `:` type($value)"


@irdl_op_definition
class GenericAtomicRMWOp(IRDLOperation):
    """Replaces an element by what the body makes of it, and gives what it was before."""

    name = "memref.generic_atomic_rmw"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    result = result_def()
    body = region_def("single_block")

    def verify_(self) -> None:
        wanted = [_element_type(self.memref, self.indices)]
        expect_types("the result", self.result_types, wanted)
        expect_types("the body's argument", self.body.block.arg_types, wanted)
        end = expect_terminator(self.body, AtomicYieldOp)
        expect_types("the yielded value", end.operand_types, wanted)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, indices = _parse_element(parser)
        buffer, body = _parse_type_of(parser, name), parser.parse_region()
        parser.parse_optional_attr_dict()
        type = memref_type(buffer).element_type
        return cls(operands=[buffer, indices], result_types=[type], regions=[body])


@irdl_op_definition
class ReallocOp(IRDLOperation):
    """A buffer of another length with the first elements of `source`, which it frees."""

    name = "memref.realloc"
    source = operand_def(MemRefType)
    size = opt_operand_def(IndexType)
    alignment = opt_prop_def(IntegerAttr)
    result = result_def(MemRefType)

    def verify_(self) -> None:
        source, result = memref_type(self.source), memref_type(self.result)
        if any(
            type != MemRefType(source.element_type, type.get_shape()[:1]) or not type.shape
            for type in (source, result)
        ):
            raise VerifyException("both types must have rank 1, one element type and no layout")
        if (self.size is None) == (DYNAMIC_INDEX in result.get_shape()):
            raise VerifyException("it takes a size exactly when the result's is dynamic")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        sizes = parser.parse_optional_comma_separated_list(
            Parser.Delimiter.PAREN, lambda: parser.parse_operand(IndexType())
        )
        operands = [_parse_type_of(parser, name), *(sizes or ())]
        parser.parse_keyword("to")
        return cls.create(operands=operands, result_types=[parser.parse_type()])


@irdl_op_definition
class TransposeOp(IRDLOperation):
    """A view whose dimension n is the source's dimension that result n of the map names."""

    name = "memref.transpose"
    source = operand_def(MemRefType)
    permutation = prop_def(AffineMapAttr)
    result = result_def(MemRefType)

    @property
    def order(self) -> list[int]:
        return [getattr(expr, "position", -1) for expr in self.permutation.data.results]

    def verify_(self) -> None:
        rank, map = memref_type(self.source).get_num_dims(), self.permutation.data
        if (map.num_dims, map.num_symbols, sorted(self.order)) != (rank, 0, list(range(rank))):
            raise VerifyException(f"the map must be a permutation of {rank} dimensions")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, map = parser.parse_unresolved_operand(), AffineMapAttr(parser.parse_affine_map())
        source = _parse_type_of(parser, name)
        parser.parse_keyword("to")
        types = [parser.parse_type()]
        return cls(operands=[source], result_types=types, properties={"permutation": map})


SHORTHANDS = (
    *(AllocaScopeOp, AllocaScopeReturnOp, AssumeAlignmentOp, AtomicRMWOp, AtomicYieldOp),
    *(DistinctObjectsOp, GenericAtomicRMWOp, PrefetchOp, ReallocOp, TransposeOp),
)
