"""Seeded C expressions over every arithmetic type, without side effects."""

INTEGERS = [
    *("_Bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int"),
    *("unsigned", "long", "unsigned long", "long long", "unsigned long long"),
]
REALS = ["float", "double"]
CONSTANTS = [
    *("0", "1", "2", "3", "7", "-1", "255", "'a'", "'\\377'", "017", "40000", "2147483647", "5u"),
    *("2147483648", "0x80000000", "4294967295u", "3L", "0xffffffffffffffff", "1ULL", "-9LL"),
]
REAL_CONSTANTS = ["0.1", "0.1f", "2.5", "3.f", "1e3", ".75F", "0x1.8p1", "16777217.0f"]
RELATIONS = ["<", "<=", ">", ">=", "==", "!="]
VARIABLES = {type: f"v{n}" for n, type in enumerate(INTEGERS)}
REAL_VARIABLES = {type: f"r{n}" for n, type in enumerate(REALS)}


class Expressions:
    """Expressions over places: lvalues that are valid throughout the function.

    Places come in groups, one for each object, so that a large object is not picked more often
    than a small one. An `@` in a place stands for any variable or loop counter.
    """

    def __init__(self, random):
        self.random = random
        self.pick = random.choice
        self.integers = [list(VARIABLES.values())] * 2
        self.reals = [list(REAL_VARIABLES.values())]
        self.bit_fields = {}  # The type to read each as: compilers promote the wide ones unalike.
        self.counters = []  # Of the loops around the statement in hand; each is within 0..8.

    def index(self):
        return self.pick(self.counters or list(VARIABLES.values()))

    def fill(self, place):
        first, *rest = place.split("@")
        return first + "".join(self.index() + part for part in rest)

    def place(self, groups):
        return self.fill(self.pick(self.pick(groups)))

    def integer_value(self):
        place = self.pick(self.pick(self.integers))
        cast = f"({self.bit_fields[place]})" if place in self.bit_fields else ""
        return f"({cast}{self.fill(place)})" if cast else self.fill(place)

    def condition(self):
        """A test that goes either way often."""
        a, b = self.integer_value(), self.integer(1)
        return self.pick([f"({a} ^ {b}) & 1", f"{a} & 2", f"{a} {self.pick('<>')} {b}"])

    def below(self, bound):
        """A value from 0 to bound - 1."""
        if bound & (bound - 1):
            return f"(int)((unsigned){self.integer_value()} % {bound})"
        return f"(int)({self.integer_value()} & {bound - 1})"

    def integer(self, depth):
        if depth == 0:
            return self.pick([self.integer_value(), self.index(), self.pick(CONSTANTS)])
        a, b, c = (self.integer(self.random.randrange(depth)) for _ in range(3))
        real = self.real(depth - 1)
        return self.pick(
            [
                *(f"({a} {op} {b})" for op in "+-*&|^"),
                f"({a} {self.pick('/%')} (({b} & 15) + 2))",
                f"({a} {self.pick('/%')} {self.pick(['-3', '4', '7u', '2L'])})",
                f"({a} {self.pick(['<<', '>>'])} ({b} & 31))",
                f"({a} {self.pick(RELATIONS)} {b})",
                f"({real} {self.pick(RELATIONS)} {b})",
                f"({a} {self.pick(['&&', '||'])} {self.pick([b, real])})",
                f"({self.pick('-~!+')} {a})",
                f"({a} ? {b} : {c})",
                f"(({self.pick(INTEGERS)}){a})",
                f"(({self.pick(INTEGERS)})small({real}))",
                f"(sizeof({self.pick([a, real])}))",
                f"(({self.pick(INTEGERS)})in[row][{a} & 15])",
            ]
        )

    def real(self, depth):
        if depth == 0:
            return self.pick([self.place(self.reals), self.pick(REAL_CONSTANTS)])
        a, b = (self.real(self.random.randrange(depth)) for _ in range(2))
        whole = self.integer(depth - 1)
        return self.pick(
            [
                *(f"({a} {op} {self.pick([b, whole])})" for op in "+-*"),
                f"({whole} / (fabsf({a}) + 1))",
                f"(-{a})",
                f"(({self.pick(REALS)}){self.pick([a, whole])})",
                f"({whole} ? {a} : {self.pick([b, whole])})",
                f"{self.pick(['sqrt', 'sqrtf', 'floor', 'ceilf', 'round', 'truncf'])}(fabs({a}))",
            ]
        )
