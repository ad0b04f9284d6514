"""The few edges that order a long body imply every dependence between two of its accesses."""

import math
import random

import numpy as np
import pytest

from neura.analysis.dependence import Dependences
from neura.analysis.linear import Linearizer
from neura.analysis.loops import innermost_loops, level_of
from neura.analysis.memory import accesses_in
from neura.analysis.ordering import ordering_edges, precedences
from neura.frontend.context import make_context
from neura.frontend.parser import parse_program
from tests.support import compile_text

TYPE = "memref<4x200xindex>"
SUBSCRIPTS = {
    "one stride": lambda r: f"{r.randrange(2)}, %i * 2 + {r.randrange(30)}",
    "backwards": lambda r: f"0, 40 - %i + {r.randrange(30)}",
    "two strides": lambda r: f"0, %i * {r.choice((1, 3))} + {r.randrange(90)}",
    "fixed": lambda r: f"0, {r.randrange(2)}",
}


def loop_of(statements):
    body = "\n".join(statements)
    return f"func.func @f(%a: {TYPE}) {{ affine.for %i = 0 to 16 step 2 {{ {body} }}\nreturn }}"


def least_distances(accesses, edges):
    """Along paths that only stores continue, since an edge from a load need take no time."""
    number = {access: n for n, access in enumerate(accesses)}
    least = np.full((len(accesses),) * 2, math.inf)
    for a, b, distance in edges:
        least[number[a], number[b]] = distance
    for n in (number[access] for access in accesses if access.writes):
        least = np.minimum(least, least[:, [n]] + least[[n], :])
    return least


def reaches(accesses, edges):
    number = {access: n for n, access in enumerate(accesses)}
    found = np.eye(len(accesses), dtype=bool)
    for a, b, *_ in edges:
        found[number[a], number[b]] = True
    for n in range(len(accesses)):
        found |= found[:, [n]] & found[[n], :]
    return found


@pytest.mark.parametrize("kind", SUBSCRIPTS)
def test_the_edges_imply_all_pairs(kind):
    draw = random.Random(kind)
    starts = (draw.choice((f"%x{n} = affine.load", "affine.store %i,")) for n in range(110))
    text = loop_of(f"{start} %a[{SUBSCRIPTS[kind](draw)}] : {TYPE}" for start in starts)
    [loop], sums = innermost_loops(parse_program(make_context(), text, "k.mlir")), Linearizer()
    dependences, accesses = Dependences([level_of(loop, sums)], sums), accesses_in([loop], sums)
    pairs = [
        (a, b, distance)
        for m, a in enumerate(accesses)
        for n, b in enumerate(accesses)
        if m != n and (a.writes or b.writes)
        if (distance := dependences.distance(a, b, m < n)) is not None
    ]
    edges = ordering_edges(dependences, accesses)
    assert (least_distances(accesses, edges) == least_distances(accesses, pairs)).all()
    assert (reaches(accesses, precedences(dependences, accesses)) == reaches(accesses, pairs)).all()
    assert kind != "fixed" or len(edges) < 2 * len(accesses)


def test_a_body_far_past_the_control_memory_is_left_to_the_host():
    lines = (
        f"%x{n} = affine.load %a[0, 0] : {TYPE}\n affine.store %x{n}, %a[0, %i] : {TYPE}"
        for n in range(250)
    )
    [remark] = compile_text(loop_of(lines)).diagnostics
    assert "needs II 32, past the control memory: 501 ops share 16 tiles" in remark.cause
