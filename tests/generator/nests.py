"""The irregular nests of real programs, each with random changes to its dependences."""

from functools import partial
from random import Random

import numpy as np
from hypothesis import strategies as st

from tests.generator.emit import Buffer
from tests.generator.grids import HALO, shifted
from tests.generator.reductions import Reductions
from tests.generator.scalars import DTYPES

_TRIPS = {
    1: (3, 17, 32, 48, 61, 96, 140),
    2: (3, 6, 9, 12, 16, 19, 24),
    3: (3, 5, 7, 8, 10, 12, 16),
}
"""By the depth of the nest, so that no program runs long."""

SHAPES = {
    "reduction": 1, "nested_reduction": 2, "lu": 3, "elimination": 3, "cholesky": 3,
    "substitution": 2, "triangular_product": 3, "recursion": 2, "intervals": 3, "sweep": 2,
    "rows": 2, "insertion": 2, "fall_back": 1, "sequence": 2, "local_array": 1,
}  # fmt: skip
"""The depth of each."""
_OFTEN = ("reduction", "reduction", "nested_reduction", "rows", "rows", "sweep", "sequence")


def nest_programs(salt=None):
    return st.integers(0, 1 << 48).map(lambda seed: generate_nest((salt, seed)))


def generate_nest(seed, shape=None):
    random = Random(f"{seed} {shape}")
    shape = shape or random.choice([*SHAPES, *_OFTEN])
    element = random.choice(["f32"] * 5 + ["i32"] * 4 + ["f64"])
    nests = _Nests(random, element, random.choice(_TRIPS[SHAPES[shape]]))
    getattr(nests, shape)()
    return nests.program()


class _Nests(Reductions):
    def reduction(self):
        self.reductions(1)

    def nested_reduction(self):
        self.reductions(2)

    def product(self, a, row, b, column):
        """The function from k to a[row, k] × b[k, column]."""
        return lambda k: self.op("mul", self.get(a, row, k), self.get(b, k, column))

    def lu(self):
        a = self.grid(2)

        def row(i):
            def left(j):
                def finish(total):
                    return self.divided(total, self.get(a, j, j))

                self.accumulate(a, (i, j), partial(self.below, j), self.product(a, i, a, j), finish)

            def right(j):
                self.accumulate(a, (i, j), partial(self.below, i), self.product(a, i, a, j))

            self.below(i, left)
            self.counted(i, self.end, right)

        self.whole(row)

    def elimination(self):
        """The factorisation that updates the trailing matrix at each step."""
        a, apart = self.grid(2), self.chance(0.5)

        def step(k):
            def scale(i):
                self.put(self.divided(self.get(a, i, k), self.get(a, k, k)), a, i, k)

            def row(i):
                def update(j):
                    self.put(
                        self.op("sub", self.get(a, i, j), self.product(a, i, a, j)(k)), a, i, j
                    )

                if not apart:
                    scale(i)
                self.maybe(lambda: self.above(k, update))

            if apart:
                self.above(k, scale)
            self.noise()
            self.above(k, row)

        self.whole(step)

    def cholesky(self):
        a = self.grid(2)
        out = a if self.chance(0.7) else self.grid(2)

        def entry(i, j, finish):
            def term(k):
                return self.op("mul", self.get(out, i, k), self.get(out, j, k))

            self.accumulate(out, (i, j), partial(self.below, j), term, finish)

        def row(i):
            self.below(i, lambda j: entry(i, j, lambda x: self.divided(x, self.get(a, j, j))))
            entry(i, i, self.root)

        self.whole(row)

    def substitution(self):
        """A triangular system, solved forwards or backwards."""
        a, x, backwards = self.grid(2), self.grid(1), self.chance(0.4)
        b = self.alike(x)

        def row(i):
            if self.chance(0.6):
                self.put(self.get(b, i), x, i)
            self.accumulate(
                x,
                (i,),
                partial(self.above if backwards else self.below, i),
                lambda j: self.op("mul", self.get(a, i, j), self.get(x, j)),
                lambda total: self.divided(total, self.get(a, i, i)),
            )

        self.whole(row, reverse=backwards)

    def triangular_product(self):
        c = self.grid(2)
        a, b = self.alike(c), self.alike(c)

        def some(*indices):
            sides = [partial(side, i) for i in indices for side in (self.below, self.above)]
            return self.random.choice([self.whole, *sides])

        def row(i):
            def entry(j):
                self.accumulate(c, (i, j), some(i, j), self.product(a, i, b, j))

            if self.chance(0.4):
                some(i)(lambda j: self.put(self.mix(self.get(c, i, j), self.number()), c, i, j))
            some(i)(entry)

        self.whole(row)

    def recursion(self):
        """Each step has a sum, a scalar that comes of it, and loops that update a vector."""
        r, y, z = self.grid(1), self.grid(1), self.grid(1)

        def step(k, alpha):
            def mirrored(i):
                last = self.apply(shifted(k, self.low))
                return self.binary("subi", last, i, (0, self.high + HALO - 1))

            def dot(i, total):
                term = self.op("mul", self.get(r, mirrored(i)), self.get(y, i))
                return [self.op("add", total, term)]

            def spread(i):
                term = self.op("mul", alpha, self.get(y, mirrored(i)))
                self.put(self.mix(term, self.get(y, i)), z, i)

            [total] = self.below(k, dot, [self.number()])
            alpha = self.divided(self.mix(alpha, self.get(r, k)), self.mix(total, self.get(z, k)))
            self.below(k, spread)
            self.noise()
            self.below(k, lambda i: self.put(self.get(z, i), y, i))
            self.put(alpha, y, k)
            return [alpha]

        self.results += self.whole(step, [self.number()])

    def intervals(self):
        """Dynamic programming over intervals, from the short ones to the long."""
        table = self.grid(2)

        def row(i):
            def entry(j):
                def improve(value):
                    old = self.get(table, i, j)
                    best = self.select(self.less(old, value), value, old)
                    self.put(best if self.chance(0.4) else self.mix(old, value), table, i, j)

                def split(k):
                    improve(self.mix(self.get(table, i, k), self.get(table, shifted(k, 1), j)))

                self.maybe(lambda: improve(self.get(table, i, shifted(j, -1))))
                self.maybe(lambda: improve(self.get(table, shifted(i, 1), j)))
                self.counted(shifted(i, 1), j, split)

            self.above(i, entry)

        self.whole(row, reverse=True)

    def sweep(self):
        """A Gauss-Seidel sweep, over any few neighbours."""
        a = self.grid(2)
        source = self.grid(2) if self.chance(0.15) else a
        reach = [-1, -1, 0, 0, 1, 1, *[-2, 2] * self.chance(0.3)]
        offsets = [self.random.choices(reach, k=2) for _ in range(self.random.randint(2, 5))]
        first = max(self.low, -min(map(min, offsets)))

        def point(i, j, *sums):
            total, *others = (self.get(source, shifted(i, y), shifted(j, x)) for y, x in offsets)
            for value in others:
                total = self.op("add", total, value)
            total = self.op("mul", total, self.number())
            self.maybe(lambda: self.put(total, a, i, j))
            self.noise()
            return [self.op("add", each, total) for each in sums]

        def row(i, *sums):
            self.noise()
            end = i if self.chance(0.1) else self.end
            return self.counted(first, end, partial(point, i), sums, reverse=self.chance(0.1))

        def once(*sums):
            return self.counted(first, self.end, row, sums)

        inits = [self.number() for _ in range(self.chance(0.2))]
        if self.chance(0.6):
            self.results += self.counted(
                0, self.random.randint(2, 3), lambda _, *s: once(*s), inits
            )
        else:
            self.results += once(*inits)

    def rows(self):
        """Compressed sparse rows. Some are empty, and some end before they start."""
        size, starts = self.high + HALO, [self.random.randint(0, 2)]
        lengths = self.random.choice([(0, 1, 2), (0, 0, 1, 3, 4, 9), (-2, 0, 2, 5, 7), (4, 6, 13)])
        for _ in range(size):
            starts.append(max(starts[-1] + self.random.choice(lengths), 0))
        count = max(starts) + 1
        pointers = self.argument("i32", np.array(starts))
        columns = self.argument("i32", np.array(self.random.choices(range(size), k=count)))
        values = self.argument(self.element, np.array(self.random.choices([-0.5, 1, 3], k=count)))
        y, style = self.grid(1), self.random.choice(["gather", "gather", "scatter", "carried"])
        x = self.alike(y)

        def column(k):
            return self.index_in(columns, k, (0, size - 1))

        def term(k):
            return self.op("mul", self.get(values, k), self.get(x, column(k)))

        def row(i, *held):
            start, end = (self.index_in(pointers, shifted(i, n), (0, count - 1)) for n in (0, 1))
            loop = partial(self.ranged, start, end)

            def scatter(k):
                at = column(k)
                self.put(self.mix(self.get(y, at), self.get(x, i)), y, at)

            if style == "gather":
                self.accumulate(y, (i,), loop, term, self.random.choice([None, self.root]))
            elif style == "scatter":
                self.maybe(lambda: loop(scatter))
            else:
                held = loop(lambda k, total: [self.mix(total, term(k))], held)
                self.put(held[0], y, i)
            if self.chance(0.2):
                loop(lambda k: self.put(self.mix(self.get(values, k), self.get(y, i)), values, k))
            if self.chance(self.wobble):  # A later row's bounds change under way.
                moved = self.converted(start, "i32")
                self.store(moved, pointers, self.place(pointers, [shifted(i, HALO)]))
            return held

        self.results += self.whole(row, [self.number()] * (style == "carried"))

    def insertion(self):
        """A while loop in a for loop, which moves elements until it meets a lesser one."""
        a = self.grid(1)
        out = self.alike(a) if self.chance(0.3) else a

        def insert(i, moves):
            key, span = self.get(a, i), (0, self.high)

            def test(j, count):
                inside = self.compare("sgt", j, self.constant("index", 0))
                [greater] = self.when(
                    inside,
                    [lambda: [self.less(key, before(j))], lambda: [self.constant("i1", 0)]],
                    ["i1"],
                )
                return greater, [j, count]

            def earlier(j):
                return self.binary("subi", j, self.constant("index", 1), span)

            def before(j):
                return self.get(a, earlier(j))

            def move(j, count):
                self.put(before(j), out, j)
                self.noise()
                return [earlier(j), self.op("add", count, self.number("i32"))]

            place, moves = self.write_while(span, [i, moves], test, move)
            self.put(key, out, place)
            self.noise()
            return [moves]

        self.results += self.whole(insert, [self.constant("i32", 0)])

    def fall_back(self):
        """String matching: the state falls back through a table until the next symbol fits."""
        states = self.random.randint(2, 6)
        span, draw = (0, states - 1), self.random.choices
        text = self.argument("i32", np.array(draw(range(2), k=self.high + HALO)))
        pattern = self.argument("i32", np.array(draw(range(2), k=states)))
        links = [self.random.randrange(max(n, 1)) for n in range(states)]
        table, out = self.argument("i32", np.array(links)), self.grid(1)

        def symbol(i, carried, total):
            def matches(state, test):
                return self.compare(test, self.get(pattern, state), self.get(text, i))

            def test(state, held):
                inside = self.compare("sgt", state, self.constant("index", 0))
                self.noise()
                return self.binary("andi", inside, matches(state, "ne")), [state, held]

            def back(state, held):
                if self.chance(0.3):
                    self.put(held, out, state)
                return [self.index_in(table, state, span), self.mix(held, self.get(out, i))]

            state, total = self.write_while(span, [carried, total], test, back)
            onward = self.select(matches(state, "eq"), self.plus(state, 1), state)
            done = self.compare("eq", onward, self.constant("index", states))
            self.when(done, [lambda: self.put(total, out, i)])
            return [self.select(done, self.constant("index", 0), onward), total]

        self.results += self.whole(symbol, [self.constant("index", 0), self.number()])

    def sequence(self):
        """Short loops in turn, with scalars and stores between them."""
        a, x = self.grid(2), self.grid(1)
        y = self.alike(x)

        def step(i, *held):
            scalar = held[0] if held else self.get(x, i)
            for _ in range(self.random.randint(2, 4)):
                short = min(self.low + self.random.randint(0, 6), self.high)
                loops = [partial(self.below, i), partial(self.above, i), self.whole]
                loop = self.random.choice([*loops, *[partial(self.counted, self.low, short)] * 3])
                scalar = self.short_loop(loop, i, scalar, a, *self.random.sample([x, y], 2))
                if self.chance(0.5):
                    scalar = self.mix(scalar, self.get(self.random.choice([x, y]), i))
                if self.chance(0.5):
                    self.maybe(partial(self.put, scalar, self.random.choice([x, y]), i))
                self.noise()
            self.put(scalar, a, i, i)
            return [scalar] * len(held)

        self.results += self.whole(step, [self.number()] * self.chance(0.4))

    def short_loop(self, loop, i, scalar, a, x, y):
        def term(j):
            return self.op("mul", self.get(a, i, j), self.get(x, j))

        def update(j):
            target = self.random.choice([(y, j), (a, i, j), (a, j, i)])
            self.put(self.mix(self.mix(scalar, self.get(x, j)), self.get(*target)), *target)

        if self.chance(0.5):
            first = scalar if self.chance(0.5) else self.number()
            return loop(lambda j, total: [self.op("add", total, term(j))], [first])[0]
        self.maybe(lambda: loop(update))
        return scalar

    def local(self, size):
        buffer = Buffer(self.name(), self.element, (size,))
        self.add(
            f"{buffer} = memref.{self.random.choice(['alloc', 'alloca'])}() : {buffer.type}",
            lambda env: env.update({buffer.name: np.zeros(size, DTYPES[buffer.element])}),
        )
        return buffer

    def fill(self, buffer, value, count=None):
        """Writes the first `count` elements, or all, by a loop or one by one."""
        count = buffer.shape[0] if count is None else count

        def write(j):
            self.store(value(j), buffer, self.place(buffer, [shifted(j)]))

        if self.chance(0.5):
            self.ranged(self.constant("index", 0), self.constant("index", count), write)
        else:
            for j in self.random.sample(range(count), count):
                write(j)

    def local_array(self):
        """A small array that is declared in a loop, or outside and shared by two."""
        a, size = self.grid(1), self.random.randint(1, 4)
        out = self.alike(a)
        outside = self.local(size) if self.chance(0.5) else None
        if outside:
            self.fill(outside, lambda _: self.number())

        def order(window, j):
            pair = [self.get(window, shifted(j, n)) for n in (0, 1)]

            def swap():
                for n, value in enumerate(reversed(pair)):
                    self.put(value, window, shifted(j, n))

            self.when(self.less(*pair), [swap])

        def anywhere(buffer):
            return self.get(buffer, self.data_index(size) if self.chance(0.3) else size // 2)

        def element(i):
            window = outside or self.local(size)
            if outside and self.chance(0.15):
                self.put(anywhere(window), a, i)
            count = size - (bool(outside) and self.chance(0.3))
            self.fill(window, lambda j: self.mix(self.get(a, i), self.get(a, j)), count)
            if size > 1 and self.chance(0.5):
                self.counted(0, size - 1, partial(order, window))
            value = anywhere(window)
            if self.chance(0.4):
                table = self.local(size)
                self.fill(table, lambda _: self.number())
                value = self.mix(value, anywhere(table))
            [value] = self.counted(
                0, size, lambda j, s: [self.mix(s, self.get(window, j))], [value]
            )
            self.put(value, out, i)

        for _ in range(self.random.randint(1, 2)):
            self.whole(element)
        if outside and self.chance(0.3):
            self.results.append(self.get(outside, size - 1))
