"""The texts that two versions of MLIR both take, with different meanings.

Each is settled by the version that the user states, or by the types if they allow only one
meaning. Otherwise the user is asked. This runs before the verifier, so it may assume little.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from neura.dialects.linalg import GROUPED_CONVOLUTION, TabledOp
from neura.dialects.linalg_named import NAMED
from neura.dialects.linalg_shapes import check_shapes
from neura.dialects.location import error_at
from neura.dialects.reductions import KINDS, KINDS_OF_MLIR_22, NUMBERED_BY, can_reduce
from neura.dialects.writer import clone
from neura.errors import NeuraError
from neura.frontend.origins import is_printed

_NUMBERING = "// Reductions are numbered as in MLIR "


def settle_meanings(
    module: ModuleOp, generic: Sequence[Operation], text: str, version: int | None
) -> None:
    """`generic` are the operations that `text` has in generic form."""
    numbered = [op for op in generic if op.name in NUMBERED_BY]
    if numbered:
        _settle_reductions(numbered, _printed_numbering(text) or version)
    for op in module.walk():
        if isinstance(op, TabledOp) and op.name == GROUPED_CONVOLUTION:
            _settle_filter_order(op, version)


def numbered_for(version: int | None, module: ModuleOp) -> tuple[ModuleOp, str]:
    """The module to print in generic form for that version, and the comment that says which."""
    if not any(op.name in NUMBERED_BY and op.results for op in module.walk()):
        return module, ""
    if is_new := version is not None and version >= 22:
        module = clone(module, {})
        for op in (op for op in module.walk() if op.name in NUMBERED_BY):
            _renumber(op, KINDS, KINDS_OF_MLIR_22)
    return module, f"{_NUMBERING}{22 if is_new else 21}.\n"


def _printed_numbering(text: str) -> int | None:
    """Without that comment, text that Neura printed has the older numbers."""
    stated = (version for version in (21, 22) if f"\n{_NUMBERING}{version}." in text)
    return next(stated, 21 if is_printed(text) else None)


def _ask(op: Operation, cause: str) -> NeuraError:
    fix = "say which version of MLIR wrote the file, with --mlir-version N (mlir_version in Python)"
    return error_at(op, cause, fix)


def _numbers(op: Operation) -> list[int]:
    """None at all if they are malformed, which is for the verifier to report."""
    stated = op.properties.get(NUMBERED_BY[op.name])
    items = list(stated) if isinstance(stated, ArrayAttr) else [stated]
    numbers = [item.value.data for item in items if isinstance(item, IntegerAttr)]
    is_sound = len(numbers) == len(items) and all(0 <= number < len(KINDS) for number in numbers)
    return numbers if is_sound else []


def _suits(kinds: Sequence[str], op: Operation) -> bool:
    return all(
        number < len(kinds) and can_reduce(kinds[number], type)
        for number, type in zip(_numbers(op), op.result_types)
    )


def _settle_reductions(ops: Sequence[Operation], version: int | None) -> None:
    """MLIR 22 renumbered the kinds of reduction. One file has one numbering."""
    is_new = _needs_new_numbers(ops) if version is None else version >= 22
    for op in ops if is_new else ():
        _renumber(op, KINDS_OF_MLIR_22, KINDS)


def _needs_new_numbers(ops: Sequence[Operation]) -> bool:
    """Decides by the types. If they allow both numberings, the meanings must agree."""
    if not all(_suits(KINDS_OF_MLIR_22, op) for op in ops):
        return False
    if not all(_suits(KINDS[: KINDS.index("xori")], op) for op in ops):
        return True
    for op in ops:
        for number in _numbers(op):
            old, new = KINDS[number], KINDS_OF_MLIR_22[number]
            # In a loop, 'assign' may give any iteration's value, and so the greatest.
            if old != new and (op.name, old, new) != ("affine.parallel", "maximumf", "assign"):
                raise _ask(op, f"reduction {number} is '{old}' up to MLIR 21, and '{new}' in 22")
    return False


def _renumber(op: Operation, before: Sequence[str], after: Sequence[str]) -> None:
    if numbers := [IntegerAttr(after.index(before[number]), i64) for number in _numbers(op)]:
        key = NUMBERED_BY[op.name]
        is_list = isinstance(op.properties[key], ArrayAttr)
        op.properties[key] = ArrayAttr(numbers) if is_list else numbers[0]


def _settle_filter_order(op: TabledOp, version: int | None) -> None:
    """Despite the op's name, MLIR 17 has the filter's groups first."""
    new, old = op.entry, NAMED["conv_2d_ngchw_gfchw"]
    fitting = []
    for entry in (new, old):
        op.entry = entry
        try:
            check_shapes(op, op.maps())
            fitting.append(entry)
        except (NeuraError, VerifyException, ValueError):
            continue
    if version is not None:
        op.entry = old if version == 17 else new
    elif len(fitting) == 2:
        raise _ask(op, f"the filter of '{op.name}' is gfchw in MLIR 17, and fgchw since")
    else:
        op.entry = fitting[0] if fitting else new
