"""A module to text that reads back as the same module."""

import os
from collections import ChainMap
from collections.abc import Mapping
from io import StringIO
from typing import cast

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    AnyFloat,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    ModuleOp,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.printer import Printer

from neura.dialects.affine_syntax import print_map, print_set
from neura.dialects.dense import float_text, print_dense
from neura.dialects.elements import float_bits, is_scalar
from neura.frontend.meanings import numbered_for
from neura.frontend.origins import format_locations
from neura.frontend.syntax import SYNTAX
from neura.frontend.weights import without_weights


class _Printer(Printer):
    """xDSL's printer, with our syntax for stock ops and with exact numbers."""

    with_locations = False

    def print_op(self, op: Operation) -> None:
        syntax = SYNTAX.get(op.name)
        if self.print_generic_format:
            super().print_op(op)
        elif isinstance(op, ModuleOp) or _has_short_name(op):
            self._print_results(op)
            self.print_string(op.name.partition(".")[2])
            op.print(self)
        elif syntax is not None and syntax.print is not None:
            self._print_results(op)
            self.print_string(op.name)
            syntax.print(self, op)
        elif isinstance(op, arith.CmpiOp | arith.CmpfOp) and op.attributes:
            # xDSL's custom form would lose the attributes.
            self._print_results(op)
            self.print_string(f'"{op.name}"')
            self.print_op_with_default_format(op)
        else:
            super().print_op(op)
        if self.with_locations:
            self.print_string(" ")
            self.print_attribute(op.location)

    def print_ssa_value(self, value: SSAValue) -> str:
        # Setting a hint drops one numeric suffix. Any that stayed could clash with one added here.
        while (hint := value.name_hint) and hint[-1].isdigit():
            value.name_hint = hint
            if value.name_hint == hint:
                break
        return super().print_ssa_value(value)

    def enter_scope(self) -> None:
        # xDSL would copy every name in the function for each task in it.
        outer = self._ssa_names.pop()
        self._ssa_names.append({})
        super().enter_scope()
        self._ssa_names[-2:] = outer, cast("dict[str, int]", ChainMap({}, outer))

    def print_attr_dict(self, attr_dict: Mapping[str, Attribute]) -> None:
        super().print_attr_dict(dict(sorted(attr_dict.items())))

    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, AffineMapAttr):
            print_map(self, attribute.data)
        elif isinstance(attribute, AffineSetAttr):
            print_set(self, attribute.data)
        elif isinstance(attribute, ArrayAttr):
            with self.in_square_brackets():
                self.print_list(attribute, self._print_item)
        elif isinstance(attribute, DenseIntOrFPElementsAttr):
            print_dense(self, attribute)
            self.print_string(" : ")
            self.print_attribute(attribute.type)
        else:
            super().print_attribute(attribute)

    def _print_item(self, item: Attribute) -> None:
        if isinstance(item, IntegerAttr) and item.type == i64:
            self.print_int(item.value.data)
        else:
            self.print_attribute(item)

    def print_float(self, value: float, type: AnyFloat) -> None:
        if is_scalar(type):
            self.print_string(float_text(float_bits(value, type), type))
        else:
            super().print_float(value, type)


def _has_short_name(op: Operation) -> bool:
    return isinstance(op, func.ReturnOp | func.CallOp) and isinstance(op.parent_op(), func.FuncOp)


def print_module(
    module: ModuleOp,
    generic: bool = False,
    debuginfo: bool = False,
    version: int | None = None,
    weights_file: str | None = None,
) -> str:
    """The module's text. Locations are in a closing comment, or with `debuginfo` in `loc(...)`.

    `version` is the MLIR whose numbers generic reductions take. A network's weights are left out;
    `weights_file` is where the caller writes them, from the folder of the text.
    """
    module, numbering = numbered_for(version, module) if generic else (module, "")
    module = without_weights(module)
    stream = StringIO()
    printer = _Printer(stream, print_generic_format=generic)
    printer.with_locations = debuginfo
    printer.print_op(module)
    if weights_file is not None:
        with printer.delimited("\n{-# external_resources: { neura: { weights: ", " } } #-}"):
            printer.print_bytes_literal(os.fsencode(weights_file))
    stream.write(f"\n{numbering}")
    if not debuginfo:
        stream.write(f"{format_locations(list(module.walk()))}\n")
    return stream.getvalue()
