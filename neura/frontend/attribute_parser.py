"""Reads attributes, types and locations: xDSL's parser, with limits and exact numbers."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FileLineColLoc,
    FloatAttr,
    FusedLoc,
    IndexType,
    IntAttr,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    MemRefType,
    NameLoc,
    NoneAttr,
    StringAttr,
    TensorType,
    UnrankedMemRefType,
    VectorType,
    f64,
    i64,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind, StringLiteral

from neura.dialects.affine_syntax import parse_map, parse_set
from neura.dialects.dense import dense_from_literal, literal_bits
from neura.dialects.elements import float_attribute, is_scalar
from neura.frontend.layouts import strided_layout
from neura.frontend.limits import MAX_ALIAS_GROWTH, MAX_BRACKET_DEPTH
from neura.frontend.refusals import type_refusal

_DENSE_BODY = re.compile(r'(?:[^>"/]++|"[^"\n]*+"|//[^\n]*+)*+')
_PLAIN_MEMREF = re.compile(r"memref<[0-9?x]{0,200}(?:[if][0-9]{1,2}|index)>")


class AttributeParser(Parser):
    """A parser of attributes, types and locations, with limits and exact numbers.

    An error's text after a line feed is the way out.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.resources: dict[str, str] = {}
        self.weights_file: str | None = None
        self.location_aliases: dict[str, FusedLoc] = {}
        self._depth = 0
        self._deepest = 0
        self._growth = 0
        self._alias_costs: dict[str, tuple[int, int]] = {}
        self._memrefs: dict[str, TypeAttribute] = {}

    @contextmanager
    def _nested(self, levels: int = 1) -> Iterator[None]:
        self._depth += levels
        self._deepest = max(self._deepest, self._depth)
        if self._depth > MAX_BRACKET_DEPTH:
            self.raise_error(
                f"attributes or types nest deeper than the limit of {MAX_BRACKET_DEPTH}\n"
                "flatten them, or leave them out"
            )
        yield
        self._depth -= levels

    def parse_optional_attribute(self) -> Attribute | None:
        with self._nested():
            if self.parse_optional_keyword("distinct"):
                with self.in_square_brackets():
                    self.parse_integer()
                with self.in_angle_brackets():
                    inner = self.parse_optional_attribute()
                return NoneAttr() if inner is None else inner
            return super().parse_optional_attribute()

    def parse_optional_type(self) -> TypeAttribute | None:
        # Most of a program's tokens spell the same few memref types.
        match = _PLAIN_MEMREF.match(self.lexer.input.content, self.pos)
        if match and (known := self._memrefs.get(match[0])) is not None:
            self._resume_from(match.end())
            return known
        with self._nested():
            type = super().parse_optional_type()
        if match and type is not None:
            self._memrefs[match[0]] = type
        return type

    def parse_ranked_shape(self) -> tuple[list[int], Attribute]:
        # xDSL's loses the last `x` if a space follows it.
        sizes = []
        while self._current_token.kind in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION):
            sizes.append(self.parse_shape_dimension())
            self.parse_shape_delimiter()
        return sizes, self.expect(self.parse_optional_type, "expected the type of the elements")

    # Aliases. Each records its depth and length in full, so that none can grow without bound.

    def _parse_alias_def(self) -> None:
        token = self._consume_token()
        name = token.text
        if name in self.attribute_aliases:
            self.raise_error(f"the alias '{name}' is defined twice\nrename one", token.span)
        self.parse_punctuation("=", " after the name of an alias")
        self._deepest = self._growth = 0
        value = self.attribute_aliases[name] = self.parse_attribute()
        if self._growth > MAX_ALIAS_GROWTH:
            self.raise_error(
                f"other aliases add more than {MAX_ALIAS_GROWTH:,} characters to '{name}'\n"
                "leave it out",
                token.span,
            )
        self._alias_costs[name] = self._deepest - 1, self._growth + self.pos - token.span.start
        if isinstance(value, FusedLoc):
            self.location_aliases[name] = value

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: Any) -> Any:
        if cost := self._alias_costs.get(("!" if is_type else "#") + attr_or_dialect_name):
            with self._nested(cost[0]):
                self._growth += cost[1]
        return super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)

    # Locations.

    def parse_optional_location(self) -> LocationAttr | None:
        """A location, flattened to its places and the names of its aliases, in order."""
        if self.parse_optional_keyword("loc") is None:
            return None
        parts: list[LocationAttr] = []
        with self.in_parens():
            self._parse_location_parts(parts)
        return FusedLoc(ArrayAttr(parts), NoneAttr())

    def _parse_location_parts(self, parts: list[LocationAttr]) -> None:
        with self._nested():
            if alias := self._parse_optional_token(MLIRTokenKind.HASH_IDENT):
                parts.append(NameLoc(StringAttr(alias.text), NoneAttr()))
            elif (name := self.parse_optional_str_literal()) is not None:
                if self.parse_optional_punctuation(":"):
                    parts.append(self._parse_place(name))
                elif self.parse_optional_punctuation("("):
                    self._parse_location_parts(parts)
                    self.parse_punctuation(")")
            elif self.parse_optional_keyword("callsite"):
                with self.in_parens():
                    self._parse_location_parts(parts)
                    self.parse_keyword("at")
                    self._parse_location_parts(parts)
            elif self.parse_optional_keyword("fused"):
                if self._current_token.kind is MLIRTokenKind.LESS:
                    self._parse_dialect_symbol_body()
                self.parse_comma_separated_list(
                    self.Delimiter.SQUARE, lambda: self._parse_location_parts(parts)
                )
            else:
                self.parse_keyword("unknown", " or another location")

    def _parse_place(self, file: str) -> FileLineColLoc:
        """`line`, `line:column` or a range, which stands for its start."""
        line, column = self.parse_integer(False, False), 0
        if self.parse_optional_punctuation(":"):
            column = self.parse_integer(False, False)
        if self.parse_optional_keyword("to"):
            self.parse_optional_integer(False, False)
            self.parse_punctuation(":")
            self.parse_integer(False, False)
        return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))

    # Affine maps and layouts.

    def parse_affine_map(self) -> AffineMap:
        return parse_map(self)

    def parse_affine_set(self) -> AffineSet:
        return parse_set(self)

    def _parse_memref_attrs(self) -> MemRefType | UnrankedMemRefType:
        """A memref type without its memory space, and with strides for a linear layout map."""
        type = super()._parse_memref_attrs()
        if not isinstance(type, MemRefType):
            return type
        layout = type.layout
        if isinstance(layout, AffineMapAttr) and layout.data.num_dims == type.get_num_dims():
            layout = strided_layout(layout.data) or layout
        return MemRefType(type.element_type, type.shape, layout)

    # Numbers.

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        if (boolean := self.try_parse_builtin_boolean_attr()) is not None:
            return boolean
        start = self.pos
        sign = self.parse_optional_punctuation("-") or ""
        token = self._parse_optional_token_in((MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.FLOAT_LIT))
        if token is None:
            return self.raise_error("expected a number after '-'") if sign else None
        type: Attribute = f64 if token.kind is MLIRTokenKind.FLOAT_LIT else i64
        if self.parse_optional_punctuation(":"):
            type = self.parse_type()
        if not is_scalar(type):
            # Fine in another dialect's attribute; the verifier refuses it as a value's type.
            self._resume_from(start)
            return super().parse_optional_builtin_int_or_float_attr()
        try:
            bits = literal_bits(sign + token.text, type)
        except ValueError as error:
            self.raise_error(f"{error}\ncorrect the value, or give it another type", start)
        if isinstance(type, AnyFloat):
            return float_attribute(bits, type)
        if isinstance(type, IndexType):
            return IntegerAttr(bits - (bits >> 63 << 64), type)
        assert isinstance(type, IntegerType)
        return IntegerAttr(bits, type)

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        start = self.pos
        if self._current_token.kind is not MLIRTokenKind.LESS:
            self.raise_error("expected '<' after 'dense'")
        body = _DENSE_BODY.match(self.lexer.input.content, start + 1)
        assert body is not None
        self._resume_from(body.end())
        self.parse_punctuation(">", " after the data")
        if type is None:
            self.parse_punctuation(":", " and the type of the data")
            type = self.parse_type()
        if not isinstance(type, TensorType | VectorType) or DYNAMIC_INDEX in type.get_shape():
            self.raise_error("dense data needs a type whose sizes are all constant", start)
        if refusal := type_refusal(type.element_type):
            self.raise_error("\n".join(refusal), start)
        try:
            return dense_from_literal(body[0], type, type.element_type)
        except ValueError as error:
            self.raise_error(f"{error}\nmake the data and its type agree", start)

    # Resources. They stay with the parser, where xDSL's would go to a table for the process.

    def _parse_builtin_dense_resource_attr(self) -> DenseResourceAttr:
        with self.in_angle_brackets():
            handle = self.parse_identifier_or_str_literal()
        self.parse_punctuation(":", " and the type of the resource")
        start = self.pos
        if not isinstance(type := self.parse_type(), TensorType | VectorType):
            self.raise_error("a resource needs a tensor type", start)
        return DenseResourceAttr.from_params(handle, type)

    def _parse_metadata_element(self) -> None:
        def entry(owner: str) -> None:
            key = self.parse_identifier_or_str_literal()
            self.parse_punctuation(":")
            if self.parse_optional_boolean() is None:
                token = self._parse_token(MLIRTokenKind.STRING_LIT, "expected a string")
                if owner == "builtin":
                    self.resources[key] = token.text[1:-1]
                elif (owner, key) == ("neura", "weights"):
                    self.weights_file = os.fsdecode(
                        StringLiteral.from_span(token.span).bytes_contents
                    )

        def group() -> None:
            owner = self.parse_identifier_or_str_literal()
            self.parse_punctuation(":")
            self.parse_comma_separated_list(self.Delimiter.BRACES, lambda: entry(owner))

        self.parse_keyword_in(("dialect_resources", "external_resources"))
        self.parse_punctuation(":")
        self.parse_comma_separated_list(self.Delimiter.BRACES, group)
