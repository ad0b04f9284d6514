"""Seeded C functions over every arithmetic type, with no undefined behaviour under -fwrapv."""

import random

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
ROWS, COLUMNS = 12, 64

# gcc folds a cast back to an integer differently from how it runs it when the value is too large.
PRELUDE = """
#include <math.h>
static double small(double x) { return fabs(x) < 100 ? fabs(x) : 1; }
"""


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.integers = [f"v{n}" for n in range(len(INTEGERS))]
        self.reals = [f"r{n}" for n in range(len(REALS))]
        self.counters = []

    def integer(self, depth):
        if depth == 0:
            return self.pick(self.pick([self.integers, self.counters or self.integers, CONSTANTS]))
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
            return self.pick(self.pick([self.reals, REAL_CONSTANTS]))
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

    def heading(self, i):
        type = self.pick(["int", "int", "long", "unsigned", "unsigned long", "short", "char"])
        few = [f"({self.integer(1)} & 3)", *self.counters]
        low, high, step = self.pick(["0", "1", *few]), self.pick(["5", *few]), self.pick("123")
        return self.pick(
            [
                f"for ({type} {i} = {low}; {i} {self.pick(['<', '<='])} {high}; {i}++)",
                f"for ({type} {i} = {low}; {high} > {i}; {i} += {step})",
                f"for ({type} {i} = {high}; {i} > {low}; --{i})",
                f"for (int {i} = {high}; {i} >= (int){low}; {i} -= {step})",
                f"for (int {i} = 0; {i} != 3; {i} = {i} + 1, v6 += {step})",
            ]
        )

    def block(self, depth, jumps):
        count = self.random.randint(1, 3)
        return "{\n" + "\n".join(self.statement(depth, jumps) for _ in range(count)) + "\n}"

    def statement(self, depth, jumps=()):
        kind = self.random.randrange(12 if depth else 6)
        target, test = self.pick(self.integers), self.integer(2)
        if kind < 2:
            return f"{target} {self.pick(['', *'+-*&|^'])}= {test};"
        if kind == 2:
            return f"{self.pick(self.reals)} {self.pick(['', *'+-*'])}= {self.real(2)};"
        if kind == 3:
            change = self.pick([f"{target}++", f"--{target}", f"({target} >>= 1)"])
            return f"out[row][{self.random.randrange(8)}] += {change};"
        if kind == 4:
            return f"out[row][{self.pick(self.counters or ['0'])} + 1] ^= {test};"
        if kind == 5:
            return f"if ({test} & 1) {self.pick([*jumps, *jumps, 'return'])};" if jumps else ";"
        if kind < 8:
            return f"if ({test}) {self.block(depth - 1, jumps)} else {self.block(depth - 1, jumps)}"
        if kind == 8:
            labels = self.random.sample(["case 0", "case 1", "case 2", "default"], 3)
            arms = (
                f"{label}: {self.block(depth - 1, (*jumps, 'break'))} {self.pick(['break;', ''])}"
                for label in labels
            )
            return f"switch ({test} & 3) {{ {' '.join(arms)} }}"
        i = f"i{depth}"
        heading = self.heading(i)
        self.counters.append(i)
        body = self.block(depth - 1, self.pick([(), ("continue",), ("break", "continue")]))
        self.counters.pop()
        if kind < 11:
            return f"{heading} {body}"
        loop = self.pick([f"while ({i}++ < 3) {body}", f"do {body} while (++{i} < 3);"])
        return f"{{ int {i} = 0; {loop} }}"

    def function(self, name, statements):
        """It takes long in[ROWS][16], long out[ROWS][COLUMNS] and double real[ROWS][COLUMNS]."""
        lines = [f"{type} v{n} = in[row][{n}];" for n, type in enumerate(INTEGERS)]
        lines += [f"{type} r{n} = in[row][{12 + n}] / 8.0;" for n, type in enumerate(REALS)]
        if statements:
            lines += [self.statement(3) for _ in range(statements)]
            wholes, reals = self.integers, self.reals
        else:
            wholes, reals = [self.integer(3) for _ in range(48)], [self.real(3) for _ in range(12)]
        lines += [f"out[row][{16 + n}] = {each};" for n, each in enumerate(wholes)]
        # Adding zero hides its sign, which gcc does not keep when it folds 0 - (float)n.
        lines += [f"real[row][{n}] = {each} + zero;" for n, each in enumerate(reals)]
        arrays = f"long in[][16], long out[][{COLUMNS}], double real[][{COLUMNS}]"
        body = "\n".join(lines)
        return (
            f"static void {name}_row({arrays}, int row, double zero) {{\n{body}\n}}\n"
            f"void {name}({arrays}) {{\n"
            f"for (int row = 0; row < {ROWS}; row++) {name}_row(in, out, real, row, 0);\n}}\n"
        )
