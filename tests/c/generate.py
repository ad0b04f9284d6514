"""Seeded C functions with no undefined behaviour under -fwrapv -fno-strict-aliasing.

Without statements, a function is expressions over every arithmetic type. With them, it mixes a
random few of the features of structs, storage and pointers under loops and jumps.
"""

import random

from tests.c.generate_expressions import REAL_VARIABLES, VARIABLES
from tests.c.generate_pointers import POINTERS
from tests.c.generate_program import COLUMNS, FIRST_VARIABLE, ROWS, Program
from tests.c.generate_statements import Statements
from tests.c.generate_storage import STORAGE
from tests.c.generate_structs import STRUCTS, union

# gcc folds a cast back to an integer differently from how it runs it when the value is too large.
PRELUDE = """
#include <math.h>
#include <stdlib.h>
#include <string.h>
static double small(double x) { return fabs(x) < 100 ? fabs(x) : 1; }
"""


class Generator:
    """Functions that depend on the seed alone. Any number may follow one PRELUDE."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def features(self):
        """Pointers come last, so that they can point into what the others declare."""
        sample, pick = self.random.sample, self.random.choice
        others = sample([*STORAGE, union], pick([1, 1, 2]))
        return [*sample(STRUCTS, pick([1, 1, 1, 2])), *others, *sample(POINTERS, pick([1, 2]))]

    def function(self, name, statements):
        """It takes long in[ROWS][16], long out[ROWS][COLUMNS] and double real[ROWS][COLUMNS]."""
        p = Program(self.random, name)
        lines = [
            " ".join(
                f"{type} {v} = in[row][{n}];" for n, (type, v) in enumerate(VARIABLES.items())
            ),
            " ".join(
                f"{type} {r} = in[row][{12 + n}] / 8.0;"
                for n, (type, r) in enumerate(REAL_VARIABLES.items())
            ),
        ]
        if statements:
            actions = [action for feature in self.features() for action in feature(p)]
            body = Statements(p, actions).body(statements)
            lines += [*p.declarations, "int fuel = 6;", *body, "done:;", *p.results]
            wholes, reals, between = VARIABLES.values(), REAL_VARIABLES.values(), " "
        else:
            wholes, reals = [p.integer(3) for _ in range(48)], [p.real(3) for _ in range(12)]
            between = "\n"
        results = [f"out[row][{FIRST_VARIABLE + n}] = {each};" for n, each in enumerate(wholes)]
        # Adding zero hides its sign, which gcc does not keep when it folds 0 - (float)n.
        results += [f"real[row][{n}] = {each} + zero;" for n, each in enumerate(reals)]
        lines += [between.join(results), *p.cleanup]
        arrays = f"long in[][16], long out[][{COLUMNS}], double real[][{COLUMNS}]"
        return "\n".join(
            [
                *p.definitions,
                f"static void {name}_row({arrays}, int row, double zero) {{",
                *lines,
                "}",
                f"void {name}({arrays}) {{",
                f"for (int row = 0; row < {ROWS}; row++) {name}_row(in, out, real, row, 0);",
                "}\n",
            ]
        )
