"""Reductions in every spelling, and loops that only look like one."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from tests.generator.grids import HALO, Grids
from tests.generator.scalars import DTYPES, FLOATS, bits, unsigned

_INTEGER_UPDATES = ("addi", "addi", "subi", "subi", "muli", "xori", "andi", "ori")
_INTEGER_UPDATES += ("minsi", "maxsi", "minui", "maxui")
_FLOAT_UPDATES = ("addf", "addf", "subf", "subf", "mulf", "maximumf", "minnumf")
_INTEGER_ORDERS = ("slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_FLOAT_ORDERS = ("olt", "ole", "ogt", "oge", "olt", "ogt", "ugt", "ult")
_BINS = 5


class Reductions(Grids):
    """A reduction is the types of its state, and a step from an element and a state to the next.

    An element is a tuple of indices.
    """

    def reductions(self, rank):
        """One to three in a loop, or in a nest of two."""
        self.data = {}
        self.rank = rank
        kinds = [self.combining] * 3 + [self.searching] * 2 + [self.last_value, self.flag]
        kinds += [self.searching_by_place] * (rank == 1)
        steps, inits = [], []
        for _ in range(self.random.choice([1, 1, 2, 3])):
            types, step = self.random.choice(kinds)()
            is_place = step.__name__ == "look_up"
            if self.chance(0.3) and not is_place:
                types, step = [], self.kept_in_memory(types, step)
            elif self.chance(0.4):
                step = partial(self.under_a_guard, step)
            steps.append((slice(len(inits), len(inits) + len(types)), step))
            inits += [self.constant(x, 1) if is_place else self.first_value(x) for x in types]
        twice, out = self.chance(0.15), self.grid(1, "i32")

        def body(at, *state):
            state = list(state)
            for part, step in steps * (1 + twice):
                state[part] = step(at, *state[part])
            if state and self.chance(0.08):  # The state leaks, so this is a scan.
                self.put(self.converted(self.random.choice(state), "i32"), out, at[-1])
            return state

        def row(i, *state):
            inner = self.random.choice([self.whole, self.whole, partial(self.below, i)])
            return inner(lambda j, *held: body((i, j), *held), state)

        def row_by_row(i):
            for value in row(i, *inits):
                self.put(self.mix(self.get(out, i), self.converted(value, "i32")), out, i)

        if rank == 1:
            self.results += self.whole(lambda i, *state: body((i,), *state), inits)
        elif self.chance(0.4):
            self.whole(row_by_row)
        else:
            self.results += self.whole(row, inits)

    def special(self, type):
        """A value at which an identity element or a tie could go wrong."""
        if type in FLOATS:
            return self.random.choice([0.0, -0.0, -0.0, math.nan, math.inf, -math.inf])
        limits = np.iinfo(DTYPES[type])
        return self.random.choice([limits.min, limits.max, -1, 0])

    def first_value(self, type):
        if type == "i1":
            return self.constant(type, self.chance(0.5))
        value = self.special(type) if self.chance(0.4) else self.random.randint(-3, 3)
        return self.argument(type, np.array(value))

    def source(self, type):
        """A function that loads an element. The data have many ties, or are all of a few values."""
        if type not in self.data or self.chance(0.3):
            shape = (self.high + HALO,) * self.rank
            pool = [self.special(type) for _ in range(self.random.randint(1, 2))]
            rare, widest = self.random.choice([0, 0, 0.03, 1]), self.random.choice([2, 9, 120])
            unit = 0.3 if type in FLOATS else 1
            values = [
                self.random.choice(pool)
                if self.chance(rare)
                else unit * self.random.randint(-widest, widest)
                for _ in range(math.prod(shape))
            ]
            self.data[type] = self.argument(type, np.array(values, DTYPES[type]).reshape(shape))
        buffer = self.data[type]
        return lambda at: self.get(buffer, *at)

    def converted(self, value, type, signed=True):
        if value.type in FLOATS:
            value, signed = self.less(value, self.constant(value.type, 0.5)), False
        if value.type == type:
            return value
        if "index" in (value.type, type):
            return self.cast("index_cast", value, type)
        if bits(type) < bits(value.type):
            return self.cast("trunci", value, type)
        if signed and value.type != "i1":
            return self.cast("extsi", value, type)
        return self.cast("extui", value, type, partial(unsigned, value.type))

    def condition(self, at):
        """On the data. It may hold always, seldom or never."""
        limit = self.constant("i32", self.random.choice([-200, -1, 0, 1, 7, 200]))
        return self.compare(self.random.choice(["slt", "sgt"]), self.source("i32")(at), limit)

    def choose(self, condition, then, otherwise):
        """By selects or by an scf.if. Each arm is a function that gives the values."""
        with self.nested():
            types = [value.type for value in otherwise()]
        if not types or self.chance(0.5):
            return self.when(condition, [then, otherwise], types)
        return [self.select(condition, *pair) for pair in zip(then(), otherwise())]

    def under_a_guard(self, step, at, *state):
        arms = [lambda: step(at, *state), lambda: list(state)]
        if self.chance(0.15):
            arms[0] = lambda: self.under_a_guard(step, at, *state)
        if self.chance(0.2):
            arms[1] = lambda: step(at, *state)
        return self.choose(self.condition(at), *self.random.sample(arms, 2))

    def any_type(self):
        return self.random.choice(["i32", "i32", "i32", "i16", "i8", "i64", "f32", "f32", "f64"])

    def combining(self):
        """A sum, a count, a product and the like, which a narrow type may do in a wide one."""
        type = self.any_type()
        wide = "i32" if type in ("i8", "i16") and self.chance(0.8) else type
        updates = _FLOAT_UPDATES if type in FLOATS else _INTEGER_UPDATES
        usual, load = self.random.choice(updates), self.source(self.random.choice([type, wide]))
        counts, signed = self.chance(0.15), self.chance(0.6)

        def step(at, old):
            name = self.random.choice(updates) if self.chance(0.1) else usual
            term = self.constant(wide, 1) if counts else load(at)
            if wide != type:
                term = self.converted(term, wide, signed != self.chance(0.1))
                old = self.converted(old, wide, signed)
            if name == "muli":
                term = self.binary("ori", term, self.constant(wide, 1))
            swapped = self.chance(0.1 if name.startswith("sub") else 0.5)
            new = self.binary(name, *((term, old) if swapped else (old, term)))
            return [self.converted(new, type) if wide != type else new]

        return [type], step

    def searching(self):
        """A minimum or a maximum, with its place and what else was there."""
        type, signed = self.any_type(), self.chance(0.6)
        orders = _FLOAT_ORDERS if type in FLOATS else _INTEGER_ORDERS
        usual, load = self.random.choice(orders), self.source(type)
        others = self.random.choices(["i32", "i32", "index", "i16"], k=self.random.randint(0, 2))
        widens, swapped = type in ("i8", "i16") and self.chance(0.7), self.chance(0.5)

        def step(at, best, *places):
            def found():
                key = load(at) if self.chance(0.3) else value
                return [key, *(self.companion(at, place.type) for place in places)]

            value = load(at)
            sides = [self.converted(x, "i32", signed) if widens else x for x in (value, best)]
            order = self.random.choice(orders) if self.chance(0.1) else usual
            better = self.compare(order, *(reversed(sides) if swapped else sides))
            if self.chance(0.1):
                return self.choose(better, lambda: [best, *places], found)
            if self.chance(0.2):
                joint = "ori" if self.chance(0.2) else "andi"
                better = self.binary(joint, self.condition(at), better)
            return self.choose(better, found, lambda: [best, *places])

        return [type, *others], step

    def searching_by_place(self):
        """A search that keeps only the place, and loads the best value from there."""
        type, place = self.any_type(), self.random.choice(["i32", "i32", "i64", "index"])
        order = self.random.choice(_FLOAT_ORDERS if type in FLOATS else _INTEGER_ORDERS)
        load = self.source(type)

        def look_up(at, old):
            index = replace(self.converted(old, "index"), span=(0, self.high))
            better = self.compare(order, load(at), load((index,)))
            return [self.select(better, self.converted(at[0], place), old)]

        return [place], look_up

    def companion(self, at, type):
        if type in FLOATS or (type != "index" and self.chance(0.3)):
            return self.source(type)(at)
        return self.converted(self.random.choice(at), type)

    def last_value(self):
        types = [self.any_type() for _ in range(self.random.randint(1, 2))]

        def step(at, *state):
            return self.choose(
                self.condition(at),
                lambda: [self.companion(at, type) for type in types],
                lambda: list(state),
            )

        return types, step

    def flag(self):
        """Whether a condition holds for any element, or for all."""
        type, wanted = self.random.choice(["i1", "i8", "i32"]), self.chance(0.5)
        style = self.random.choice(["set", "logic", "short circuit"])

        def step(at, old):
            if style == "set":
                fixed = self.constant(type, wanted)
                return self.choose(self.condition(at), lambda: [fixed], lambda: [old])
            held = old if type == "i1" else self.compare("ne", old, self.constant(type, 0))
            if style == "logic":
                new = self.binary("ori" if wanted else "andi", held, self.condition(at))
            else:
                arms = [lambda: [self.condition(at)], lambda: [self.constant("i1", wanted)]]
                [new] = self.choose(held, *(arms[::-1] if wanted else arms))
            return [self.converted(new, type)]

        return [type], step

    def kept_in_memory(self, types, step):
        """The state is in one element of each buffer, or in one that the data choose."""
        buffers = [
            self.argument(type, np.array([self.random.randint(-3, 3) for _ in range(_BINS)]))
            for type in types
        ]
        scatters, guarded = self.chance(0.4), self.chance(0.5)

        def update(at):
            where = 1
            if scatters:
                key = self.binary("remui", self.source("i32")(at), self.constant("i32", _BINS))
                where = self.cast("index_cast", key, "index", span=(0, _BINS - 1))
            state = step(at, *(self.get(buffer, where) for buffer in buffers))
            for value, buffer in zip(state, buffers):
                self.put(value, buffer, where)

        def in_memory(at):
            if guarded:
                self.when(self.condition(at), [lambda: update(at)])
            else:
                update(at)
            return []

        return in_memory
