"""The attributes by which the ops inside a task keep a schedule's decisions for later passes."""

from xdsl.ir import Operation

from neura.dialects.tiling import TILING

LOOP_NAME = "loop_name"
"""On a loop: its name in a schedule, such as `C.i_outer`. Empty if no schedule can name it."""

FLATTEN = "flatten"
"""On a loop: it and the loops inside are to become one loop."""

IDLES = "idles"
"""On a while loop: if it ran on after its condition failed, it would change nothing."""

LOOP_BOUND = "loop_bound"
"""On a minimum or a maximum: each of its operands is a bound of a loop."""

NO_WRAP = "no_wrap"
"""On index arithmetic: it stands for an affine expression, so it does not wrap round."""

PRIVATE_TO = "private_to"
"""On an allocation: the loop of which no iteration reads what another wrote there, if any."""

STAGE_NAME = "stage_name"
"""On a nest: what its stage is called after, now that the stores to that buffer are gone."""

RESIDENT = "resident"
"""On an allocation inside a task, as on the task for its operands: it stays with the arrays."""

FOR_SCHEDULING = (RESIDENT, STAGE_NAME, LOOP_NAME, FLATTEN, LOOP_BOUND, PRIVATE_TO, TILING)
ALL = (*FOR_SCHEDULING, IDLES, NO_WRAP)
"""The marks of a schedule. Those below are the program's own, and outlast it."""

INDEPENDENT = "independent"
"""On a loop of the input: no iteration touches an element that another writes.

It may be a dictionary. With `lockstep`, an access may still depend on one that stands before it in
the body. With `safe_length`, it may depend on one that is at least so many iterations back.
"""

ORDERED = "ordered"
"""On an access of the input: `independent` on a loop around it says nothing about it."""

ITERATIONS = "iterations"
"""On an access: where it runs in each independent loop. See `analysis.independence`."""

AXIS = "axis"
"""On a loop, a counter or an index value: the dimension by which `iterations` refers to it."""

WEIGHTS = "weights"
"""On a global: its contents are a network's weights, which stay out of printed IR."""


def forget(parent: Operation, *marks: str) -> None:
    """Removes these marks inside `parent`, or else all of a schedule's."""
    for op in parent.walk():
        for mark in marks or ALL:
            op.attributes.pop(mark, None)
