"""What nests over arrays are written with: arguments, counted loops, and accesses near an index."""

import math

import numpy as np

from tests.generator.emit import Buffer, Value
from tests.generator.expressions import Affine, as_map
from tests.generator.programs import FEATURES, Generator
from tests.generator.scalars import DTYPES, FLOATS, UNARY_FLOAT

HALO = 2
"""How far past its last index an access may reach."""


def shifted(value, shift=0, factor=1):
    """`factor` × `value` + `shift`, of a number, an index or an expression."""
    if isinstance(value, int):
        n = factor * value + shift
        return Affine(str(n), (), (n, n), lambda env: n)
    if isinstance(value, Value):
        value = Affine("{0}", (value,), value.span, lambda env, name=value.name: env[name])
    if (shift, factor) == (0, 1):
        return value
    span = tuple(sorted(factor * end + shift for end in value.span))
    return value.then(f" * {factor} + {shift:d}", lambda x: factor * x + shift, span)


class Grids(Generator):
    """Indices run from `low` to below `high`, and every array of `grid` has room around that.

    `wobble` is how often a subscript, a bound or a buffer is not the one that a textbook has. So a
    transform that is legal for the textbook's nest meets many for which it is just not legal.
    """

    def __init__(self, random, element, trips):
        features = frozenset(FEATURES) - {"views", "calls", "functions", "long"}
        super().__init__(random, features, list(dict.fromkeys(["i32", element])))
        self.functions, self.trips, self.staged = [], 1, []
        self.arguments, self.arrays, self.results = [], [], []
        self.element, self.wobble = element, random.choice([0, 0.05, 0.1, 0.3])
        self.low = random.choice([0, 0, 1, 2])
        self.high = self.low + trips
        self.end = shifted(self.high)
        if self.chance(0.15):
            given = max(self.high - random.choice([0, 0, 1, trips]), 0)
            self.end = shifted(self.argument("index", np.array(given), (0, self.high)))

    def program(self):
        return self.finished(self.arguments, self.arrays, self.results)

    def argument(self, type, array, span=None):
        made = Buffer(self.name(), type, array.shape) if array.shape else self.fresh(type, span)
        self.arguments.append(made)
        self.arrays.append(array.astype(DTYPES[type]))
        return made

    def grid(self, rank, type=None):
        """An argument to read and write. Floats are tame, since a NaN would hide every fault."""
        type, shape = type or self.element, (self.high + HALO,) * rank
        draw = self.random.uniform if type in FLOATS else self.random.randint
        ends = (-1, 1) if type in FLOATS else (-99, 99)
        array = np.array([draw(*ends) for _ in range(math.prod(shape))]).reshape(shape)
        if rank == 2 and type in FLOATS:
            array += 3 * np.eye(shape[0])
        self.buffers.append(self.argument(type, array))
        return self.buffers[-1]

    def alike(self, buffer):
        """Another argument of that rank, or at times the same one."""
        return buffer if self.chance(0.1 + self.wobble) else self.grid(len(buffer.shape))

    def counted(self, start, end, body, inits=(), reverse=False):
        """An affine.for. `body` takes the index and what is carried, and gives the next."""
        lower, upper = [shifted(start)], [shifted(end)]
        step = 2 if self.chance(self.wobble / 4) else 1
        if lower[0].operands and self.chance(self.wobble):
            lower[0] = shifted(lower[0], 1)
        if upper[0].operands and self.chance(self.wobble):
            upper[0] = shifted(upper[0], -1)
        first = lower[0].span[0]
        index = self.fresh("index", (first, max(upper[0].span[1] - 1, first)))

        def run(carried):
            at = self.apply(shifted(index, sum(index.span), -1)) if reverse else index
            return list(body(at, *carried) or ())

        head = f"max {as_map(lower)} to min {as_map(upper)} step {step}"
        return self.write_for("affine", head, index, (lower, upper, step), list(inits), run)

    def ranged(self, start, end, body, inits=()):
        """An scf.for between two values."""
        index = self.fresh("index", (start.span[0], max(end.span[1] - 1, start.span[0])))
        head = f"{start} to {end} step {self.constant('index', 1)}"
        bounds = ([shifted(start)], [shifted(end)], 1)
        return self.write_for(
            "scf", head, index, bounds, list(inits), lambda held: list(body(index, *held) or ())
        )

    def whole(self, body, inits=(), reverse=False):
        return self.counted(self.low, self.end, body, inits, reverse)

    def below(self, i, body, inits=()):
        return self.counted(self.low, shifted(i, self.chance(self.wobble)), body, inits)

    def above(self, i, body, inits=()):
        return self.counted(shifted(i, not self.chance(self.wobble)), self.end, body, inits)

    def near(self, buffer, *indices):
        """The place of an element, or at times of one near it."""
        subscripts = [shifted(index) for index in indices]
        if self.chance(self.wobble / 3):
            subscripts.reverse()
        for n, size in enumerate(buffer.shape):
            if self.chance(self.wobble):
                subscripts[n] = shifted(subscripts[n], self.random.choice([-2, -1, -1, 1, 1, 2]))
            low, high = subscripts[n].span
            if high - low >= size:
                subscripts[n] = subscripts[n].then(
                    f" mod {size}", lambda x, size=size: x % size, (0, size - 1)
                )
            else:
                subscripts[n] = shifted(subscripts[n], max(-low, min(size - 1 - high, 0)))
        return self.place(buffer, subscripts)

    def get(self, buffer, *indices):
        return self.load(buffer, self.near(buffer, *indices))

    def put(self, value, buffer, *indices):
        self.store(value, buffer, self.near(buffer, *indices))

    def index_in(self, table, at, span):
        """An index from `table`, all of whose elements are in `span`."""
        value = self.load(table, self.place(table, [shifted(at)]))
        return self.cast("index_cast", value, "index", span=span)

    def op(self, name, a, b):
        """`add`, `sub` or `mul`, for the operands' type."""
        return self.binary(name + ("f" if a.type in FLOATS else "i"), a, b)

    def number(self, type=None):
        type = type or self.element
        choices = [0.25, -0.5, 0.375] if type in FLOATS else [3, -5, 7]
        return self.constant(type, self.random.choice(choices))

    def mix(self, old, new):
        """A step of a recurrence that neither commutes with the next nor forgets the last."""
        return self.op("add", self.op("mul", old, self.number(old.type)), new)

    def divided(self, a, b):
        return self.binary("divf" if a.type in FLOATS else "xori", a, b)

    def root(self, value):
        for name in ("math.absf", "math.sqrt") if value.type in FLOATS else ():
            text = f"{name} {value} : {value.type}"
            value = self.define(value.type, text, UNARY_FLOAT[name], [value])
        return value

    def less(self, a, b):
        return self.compare("olt" if a.type in FLOATS else "slt", a, b)

    def plus(self, index, shift):
        span = (index.span[0] + shift, index.span[1] + shift)
        return self.binary("addi", index, self.constant("index", shift), span)

    def noise(self):
        """At times, a statement of any kind."""
        self.statements(int(self.chance(self.wobble / 2)))

    def maybe(self, body):
        """Runs `body`, at times under a condition."""
        if self.chance(0.08):
            self.when(self.test(), [lambda: body() and None])
        else:
            body()

    def accumulate(self, buffer, indices, loop, term, finish=None):
        """Adds or subtracts `term(k)` in an element, for each k of `loop`.

        The sum is kept in memory, or carried from the element's value or from zero. `finish` makes
        of it what is stored in the end.
        """
        place, name = self.near(buffer, *indices), self.random.choice(["sub", "sub", "add"])
        style = self.random.choice(["memory", "memory", "carried", "from zero"])

        def in_memory(k):
            self.store(self.op(name, self.load(buffer, place), term(k)), buffer, place)

        if style == "memory":
            self.maybe(lambda: loop(in_memory))
            total = self.load(buffer, place) if finish else None
        elif style == "carried":
            [total] = loop(lambda k, s: [self.op(name, s, term(k))], [self.load(buffer, place)])
        else:
            zero = self.constant(buffer.element, 0)
            [total] = loop(lambda k, s: [self.op("add", s, term(k))], [zero])
            total = self.op(name, self.load(buffer, place), total)
        if total:
            self.store(finish(total) if finish else total, buffer, place)
        self.noise()
