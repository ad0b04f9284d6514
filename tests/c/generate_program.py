"""The parts of one generated C program, which each feature adds to."""

import itertools
from collections import defaultdict

from tests.c.generate_expressions import REAL_VARIABLES, REALS, VARIABLES, Expressions

ROWS, COLUMNS = 12, 64
# Columns of `out`: statements use 0 to 9, the trace 15, the variables 16 to 27, objects the rest.
TRACE, FIRST_VARIABLE, FIRST_OBJECT = 15, 16, 28
ELEMENTS = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long"]
LENGTH = 8


class Program(Expressions):
    """Declarations, the actions on what they declare, and the lines that show the results.

    A feature is a function of a program. It declares objects, offers their places to expressions,
    has them shown, and returns its actions: functions that each give one statement, which is
    valid anywhere in the body, any number of times.
    """

    def __init__(self, random, name):
        super().__init__(random)
        self.name = name
        self.definitions, self.declarations, self.results, self.cleanup = [], [], [], []
        # Most objects have this type, so that a pointer has several to point at.
        self.element = self.pick(ELEMENTS)
        self.cells = defaultdict(list)
        for type, variable in (VARIABLES | REAL_VARIABLES).items():
            self.cells[type].append(variable)
        self.arrays = []
        self.numbers = itertools.count()
        self.integer_columns = itertools.cycle(range(FIRST_OBJECT, COLUMNS))
        self.real_columns = itertools.cycle(range(len(REALS), COLUMNS - 4, 4))

    def local(self, stem):
        return f"{stem}_{next(self.numbers)}"

    def external(self, stem):
        """A name for file scope, which other programs in the same file do not have."""
        return f"{self.name}_{self.local(stem)}"

    def initial(self, type):
        if type in REALS:
            return self.pick([*REAL_VARIABLES.values(), "1.5", "-0.25f"])
        return self.pick([*VARIABLES.values(), str(self.random.randint(-9, 99))])

    def initials(self, type, count):
        return "{" + ", ".join(self.initial(type) for _ in range(count)) + "}"

    def offer(self, type, *places, addressable=True):
        """Lets expressions read and write the places, and pointers point at them."""
        (self.reals if type in REALS else self.integers).append(places)
        if addressable:
            self.cells[type] += places

    def address(self, type):
        return "&" + self.fill(self.pick(self.cells[type]))

    def array(self):
        """The name of a local array of LENGTH elements, a new one or an earlier one."""
        if not self.arrays or self.random.random() < 0.25:
            self.arrays.append(a := self.local("a"))
            values = self.initials(self.element, self.pick([3, LENGTH, LENGTH]))
            self.declarations.append(f"{self.element} {a}[{LENGTH}] = {values};")
            self.offer(self.element, f"{a}[@ & 7]", f"{a}[{self.random.randrange(LENGTH)}]")
            self.show([f"{a}[k]"], count=LENGTH)
        return self.pick(self.arrays)

    def emit(self, value):
        """A statement that adds an integer to the output. The value may have side effects."""
        return f"out[row][{self.random.randrange(8)}] += {value};"

    def trace(self):
        """A statement that records when and how often it ran."""
        step = self.pick([*self.counters, str(self.random.randint(1, 99))])
        return f"out[row][{TRACE}] = out[row][{TRACE}] * 31 + 1 + {step};"

    def show(self, integers, reals=(), count=None):
        """Outputs the final values, for each `k` below the count (at most 4 with reals)."""
        lines = []
        if integers:
            cell = f"out[row][{next(self.integer_columns)}]"
            terms = " + ".join(f"{2 * n + 1}L * (long){each}" for n, each in enumerate(integers))
            lines.append(f"{cell} = {cell} * 131 + {terms};")
        offset = " + k" if count else ""
        lines += [f"real[row][{next(self.real_columns)}{offset}] += {each};" for each in reals]
        text = " ".join(lines)
        self.results.append(f"for (int k = 0; k < {count}; k++) {{ {text} }}" if count else text)

    def after_last_row(self, statement):
        """For putting static storage back, so that every call of the entry gives one result."""
        self.cleanup.append(f"if (row == {ROWS - 1}) {{ {statement} }}")
