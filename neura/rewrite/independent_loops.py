"""Moves the mark `independent` from a loop to its accesses, where transforms keep it true."""

from collections import defaultdict

from xdsl.dialects import memref
from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Operation, SSAValue

from neura.analysis.independence import Iteration, mark_iterations, number_in, point_in
from neura.analysis.linear import Linearizer
from neura.analysis.loops import is_loop, level_of
from neura.analysis.memory import root_of, touched, written_roots
from neura.analysis.values import is_inside
from neura.dialects import affine
from neura.dialects.marks import AXIS, INDEPENDENT, ITERATIONS, ORDERED, forget

_ACCESSES = (memref.LoadOp, memref.StoreOp, affine.LoadOp, affine.StoreOp)


def move_independence_to_accesses(function: Operation) -> None:
    """Marks each access that an independent loop speaks for with its iteration of that loop.

    Before:  for i { a[p[i]] = x } {independent}
    After:   for i { a[p[i]] = x {iterations = [{loop = 0, point = (d0)}]} } {axis = 0}
    """
    marked = [op for op in function.walk() if op.attributes.keys() & {INDEPENDENT, ORDERED}]
    if not marked:
        return
    found: dict[Operation, list[Iteration]] = defaultdict(list)
    for number, loop in enumerate(filter(is_loop, marked)):
        for access, iteration in _iterations_in(loop, number).items():
            found[access].append(iteration)
    forget(function, INDEPENDENT, ORDERED, ITERATIONS, AXIS)
    for access, iterations in found.items():
        mark_iterations(access, iterations)


def _iterations_in(loop: Operation, number: int) -> dict[Operation, Iteration]:
    if (mark := loop.attributes.get(INDEPENDENT)) is None:
        return {}
    options = mark if isinstance(mark, DictionaryAttr) else DictionaryAttr({})
    if (length := number_in(options, "safe_length")) is not None:
        length = max(length, 1) * max(level_of(loop, Linearizer()).step.value or 1, 1)
    point, written = point_in(loop), written_roots([loop])
    found: dict[Operation, Iteration] = {}
    stores = 0
    for op in loop.walk():
        for buffer, writes in touched(op):
            # Loads with no store between them share a position, so that equal ones still merge.
            position = 2 * stores + writes if "lockstep" in options.data else None
            stores += writes
            # Memory that the loop allocates may later be shared by its iterations.
            root = root_of(buffer)
            is_shared = not (root is None or (isinstance(root, SSAValue) and is_inside(root, loop)))
            is_free = isinstance(op, _ACCESSES) and ORDERED not in op.attributes
            if is_free and is_shared and root in written:
                found[op] = Iteration(number, buffer, point, position, length)
    return found
