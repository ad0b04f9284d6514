"""Random loop programs, each with inputs and with the outputs that it must give."""

import itertools
import math
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from random import Random

import numpy as np
from hypothesis import strategies as st

from tests.generator.emit import STEPS, Buffer, Value, names, types
from tests.generator.expressions import Affine, Expressions, as_map, over_dimensions
from tests.generator.scalars import DIVISIONS, DTYPES, FLOATS, INTEGERS, wrap

FEATURES = (
    *("reductions", "conditionals", "imperfect", "triangular", "dynamic", "indirect", "while"),
    *("views", "allocations", "parallel", "calls", "division", "functions", "types", "long"),
)


@dataclass(frozen=True)
class Program:
    """`steps` is how many ops it runs."""

    text: str
    steps: int = field(repr=False)
    inputs: dict = field(repr=False)
    outputs: dict = field(repr=False)


@st.composite
def programs(draw, salt=None):
    """A failure shrinks to fewer features and nests. Another `salt` gives other programs."""
    features = frozenset(name for name in FEATURES if draw(st.booleans()))
    return generate((salt, draw(st.integers(0, 1 << 48))), features, draw(st.integers(1, 3)))


def generate(seed, features=frozenset(FEATURES), nests=2):
    random = Random(f"{seed} {sorted(features)} {nests}")
    kinds = ["i32"]
    if "types" in features:
        kinds = [random.choice(INTEGERS), *random.sample([*INTEGERS, *FLOATS, *FLOATS, "i1"], 2)]
    return Generator(random, features, kinds).program(nests)


def random_array(random, type, shape):
    if type in FLOATS:
        odd = [0.0, -0.0, math.nan, math.inf, 0.5, 1e30]
        values = [
            random.choice(odd) if random.random() < 0.04 else random.uniform(-4, 4)
            for _ in range(math.prod(shape))
        ]
    else:
        values = [
            wrap(type, random.getrandbits(64) if random.random() < 0.1 else random.randint(-9, 9))
            for _ in range(math.prod(shape))
        ]
    return np.array(values, DTYPES[type]).reshape(shape)


class Generator(Expressions):
    def program(self, nests):
        random, self.functions, self.trips = self.random, [], 1
        for _ in range(random.randint(1, 3)):
            shape = self.shape()
            dynamic = tuple(n for n in range(len(shape)) if self.chance(0.4, "dynamic"))
            self.buffers.append(Buffer(self.name(), random.choice(self.types), shape, dynamic))
        self.values = [self.fresh(random.choice(self.types)), self.fresh("index", (0, 5))]
        self.size, self.staged = self.values[1], []
        arguments = [*self.buffers, *self.values]
        arrays = [random_array(random, x.element, x.shape) for x in self.buffers]
        arrays += [
            random_array(random, self.values[0].type, ()),
            np.array(random.randint(0, 5), np.int64),
        ]
        for _ in range(nests):
            if self.chance(0.5, "allocations"):
                self.stage()
            self.statements(random.randint(0, 1))
            self.loop(random.choice([0, 0, 1, 1, 1, 2, 2, 3]))
        results = [x for x in self.values[2:] if not x.span][-random.randint(1, 3) :]
        return self.finished(arguments, arrays, results)

    def finished(self, arguments, arrays, results):
        """Ends the function, and runs it on `arrays`."""
        self.finish("return", results)
        signature = ", ".join(f"{x}: {x.type}" for x in arguments)
        text = (
            "".join(self.functions)
            + f"func.func @main({signature}) -> ({types(results)}) {{\n{self.block.text()}}}\n"
        )
        env = {
            x.name: a.copy() if isinstance(x, Buffer) else wrap(x.type, a)
            for x, a in zip(arguments, arrays)
        }
        env[STEPS] = 0
        with np.errstate(all="ignore"):
            self.block.run(env)
        outputs = {f"arg{n}": env[x.name] for n, x in enumerate(arguments) if isinstance(x, Buffer)}
        outputs |= {
            f"result{n}": np.array(env[x.name], DTYPES[x.type]) for n, x in enumerate(results)
        }
        inputs = {f"arg{n}": array for n, array in enumerate(arrays)}
        return Program(text, env[STEPS], inputs, outputs)

    def shape(self):
        rank = self.random.choice([1, 1, 1, 1, 2, 2, 2, 2, 3, 0, 4])
        return tuple(
            self.random.randint(*((8, 20) if rank == 1 else (3, 9 - rank))) for _ in range(rank)
        )

    def statements(self, count):
        kinds = [
            self.read,
            self.read,
            self.write,
            self.write,
            self.update,
            self.update,
            self.exchange,
            self.arithmetic,
        ]
        optional = {
            "conditionals": self.conditional,
            "views": self.view,
            "calls": self.call,
            "indirect": self.guarded,
        }
        kinds += [kind for name, kind in optional.items() if name in self.features]
        for _ in range(count):
            self.random.choice(kinds)()

    def target(self):
        """A buffer to write. What a stage has filled is mostly just read."""
        open_to_writes = [x for x in self.buffers if x not in self.staged or self.chance(0.1)]
        return self.recent(open_to_writes or self.buffers)

    def read(self):
        buffer = self.recent(self.buffers)
        self.load(buffer, self.place(buffer))

    def write(self):
        buffer = self.target()
        self.store(self.compute(buffer.element), buffer, self.place(buffer))

    def update(self):
        """Reads an element, and writes that one or another of the same buffer."""
        buffer = self.target()
        place = self.place(buffer)
        value = self.compute(buffer.element, self.load(buffer, place))
        self.store(value, buffer, place if self.chance(0.5) else self.place(buffer))

    def exchange(self):
        """Overwrites what it has just read, with a value that does not wait for the read."""
        buffer = self.target()
        place, value = self.place(buffer), self.pick(buffer.element)
        old = self.load(buffer, place)
        self.store(value, buffer, place if self.chance(0.3) else self.place(buffer))
        if others := [x for x in self.buffers if x.element == old.type and x != buffer]:
            self.store(old, others[0], self.place(others[0]))

    def arithmetic(self):
        for _ in range(self.random.randint(1, 12 if self.chance(0.3, "long") else 2)):
            self.compute(self.random.choice(self.types))

    def branch(self, head, holds, dialect, arms, kinds):
        blocks = []
        for arm in arms:
            with self.nested() as block:
                given = arm() or [self.pick(type) for type in kinds]
                self.finish(f"{dialect}.yield", given)
            blocks.append((block, given))
        results = [self.fresh(type) for type in kinds]

        def run(env):
            for block, given in blocks[:1] if holds(env) else blocks[1:]:
                block.run(env)
                return [env[x.name] for x in given]
            return []

        text = " else ".join(f"{{\n{block.text()}}}" for block, _ in blocks)
        self.compound(
            results, f"{dialect}.if {head}{f' -> ({types(results)})' * bool(kinds)} {text}", run
        )
        return results

    def when(self, condition, arms, kinds=()):
        return self.branch(condition, lambda env: env[condition.name], "scf", arms, kinds)

    def conditional(self, body=None):
        kinds = self.random.choices(self.types, k=self.random.randint(0, 2))
        arms = [lambda: self.statements(self.random.randint(0, 2))] * (
            1 + bool(kinds or self.chance(0.4))
        )
        arms[0] = body or arms[0]
        if self.chance(0.6):
            return self.when(self.pick("i1"), arms, kinds)
        tests = [(self.affine(1), self.chance(0.25)) for _ in range(self.random.randint(1, 2))]
        dimensions, texts, operands = over_dimensions([each for each, _ in tests])
        constraints = ", ".join(
            f"{text} {'==' if equal else '>='} 0" for text, (_, equal) in zip(texts, tests)
        )

        def holds(env):
            return all(x.meaning(env) == 0 if equal else x.meaning(env) >= 0 for x, equal in tests)

        return self.branch(
            f"affine_set<{dimensions} : ({constraints})>{operands}", holds, "affine", arms, kinds
        )

    def guarded(self):
        """A division or an access that would fault but for its guard."""
        type, buffer = self.types[0], self.target()
        value = self.pick(type)
        if len(buffer.shape) == 1 and self.chance(0.6):
            safe, kind = (
                self.compare("ult", value, self.constant(type, buffer.shape[0])),
                buffer.element,
            )

            def then():
                index = self.cast("index_cast", value, "index")
                place = self.place(
                    buffer, [Affine("{0}", (index,), None, lambda env: env[index.name])]
                )
                loaded = self.load(buffer, place)
                self.store(self.compute(kind, loaded), buffer, place)
                return [loaded]
        else:
            safe, kind = self.compare("sgt", value, self.constant(type, 0)), type

            def then():
                return [self.binary(self.random.choice(list(DIVISIONS)), self.pick(type), value)]

        self.when(safe, [then, lambda: None], [kind])

    def view(self):
        source = self.random.choice(self.buffers)
        if source.dynamic or not source.shape or source.layout:
            return
        steps = [self.random.choice([1, 1, 2]) for _ in source.shape]
        starts = [self.random.randint(0, 1) for _ in source.shape]
        sizes = [
            (size - start - 1) // step for size, start, step in zip(source.shape, starts, steps)
        ]
        if 0 in sizes:
            return
        strides = [math.prod(source.shape[n + 1 :]) for n in range(len(sizes))]
        offset, shown = sum(a * b for a, b in zip(starts, strides)), list(map(str, starts))
        moved = self.apply(self.subscript(2)) if self.chance(0.4) else None
        if moved:
            offset, shown[0] = "?", moved.name
        layout = (tuple(a * b for a, b in zip(steps, strides)), offset)
        view = Buffer(self.name(), source.element, tuple(sizes), (), layout)

        def step(env):
            firsts = [env[moved.name] if moved else starts[0], *starts[1:]]
            env[view.name] = env[source.name][
                tuple(slice(a, a + n * s, s) for a, n, s in zip(firsts, sizes, steps))
            ]

        figures = f"[{', '.join(shown)}] {sizes} {steps}"
        self.add(f"{view} = memref.subview {source}{figures} : {source.type} to {view.type}", step)
        self.buffers.append(view)

    def allocate(self):
        source = self.random.choice(self.buffers)
        copy = Buffer(self.name(), source.element, source.shape)
        self.add(
            f"{copy} = memref.{self.random.choice(['alloc', 'alloca'])}() : {copy.type}\n"
            f"memref.copy {source}, {copy} : {source.type} to {copy.type}",
            lambda env: env.update({copy.name: env[source.name].copy()}),
        )
        self.buffers.append(copy)

    def stage(self):
        """A local buffer that one nest fills, element by element, for later nests to read."""
        buffer = Buffer(self.name(), self.random.choice(self.types), self.shape()[:2] or (9,))
        self.add(
            f"{buffer} = memref.alloc() : {buffer.type}",
            lambda env: env.update({buffer.name: np.zeros(buffer.shape, DTYPES[buffer.element])}),
        )
        indices = [self.fresh("index", (0, size - 1)) for size in buffer.shape]
        with self.looping(indices, []) as block:
            self.read()
            at = [Affine("{0}", (x,), x.span, lambda env, x=x: env[x.name]) for x in indices]
            self.store(self.compute(buffer.element), buffer, self.place(buffer, at))

        def run(env):
            for point in np.ndindex(buffer.shape):
                env.update(zip([x.name for x in indices], point))
                block.run(env)

        head = f"affine.parallel ({names(indices)}) = ({names([0] * len(indices))})"
        self.add(f"{head} to ({names(buffer.shape)}) {{\n{block.text()}}}", run)
        self.staged.append(buffer)
        self.buffers.append(buffer)

    def call(self):
        buffer, value = self.target(), self.pick(self.types[0])
        with self.nested() as block:
            indices, self.indices = self.indices, []
            self.values, self.buffers = [value], [buffer]
            self.update()
            result = self.compute(value.type)
            self.finish("return", [result])
            self.indices = indices
        name, kinds = f"@f{len(self.functions)}", f"({buffer.type}, {value.type}) -> {value.type}"
        signature = f"({buffer}: {buffer.type}, {value}: {value.type}) -> {value.type}"
        self.functions.append(f"func.func private {name}{signature} {{\n{block.text()}}}\n")
        self.compound(
            [self.fresh(value.type)],
            f"func.call {name}({buffer}, {value}) : {kinds}",
            lambda env: block.run(env) or [env[result.name]],
        )

    @contextmanager
    def looping(self, indices, carried):
        outer = self.indices, self.trips
        self.indices = [*self.indices, *indices]
        self.trips *= math.prod(x.span[1] - x.span[0] + 1 for x in indices)
        with self.nested([*indices, *carried]) as block:
            yield block
        self.indices, self.trips = outer

    def body(self, depth, carried):
        """Returns what the loop carries on."""
        if depth and self.trips < 150:
            around = "imperfect" in self.features
            self.statements(self.random.randint(0, 2) * around)
            if self.chance(0.2, "allocations"):
                self.allocate()
            if self.chance(0.1, "conditionals"):
                self.conditional(lambda: self.loop(depth - 1) and None)
            else:
                straight = carried if self.chance(0.5) else None
                results = self.loop(depth - 1, straight)
                if straight and results and self.chance(0.8):
                    return results
            if self.chance(0.15, "imperfect"):
                self.loop(0)
            self.statements(self.random.randint(0, 2) * around)
        else:
            if staged := [x for x in self.staged[-1:] if x in self.buffers]:
                self.load(staged[0], self.place(staged[0]))
            self.statements(self.random.randint(1, 8 if self.chance(0.3, "long") else 3))
        return [
            self.compute(x.type, x) if self.chance(0.75) else self.pick(x.type) for x in carried
        ]

    def loop(self, depth, inits=None):
        if inits is None and self.chance(0.15, "parallel"):
            return self.parallel(depth)
        if inits is None:
            count = self.random.randint(0, 3) * ("reductions" in self.features)
            inits = [self.pick(type) for type in self.random.choices(self.types, k=count)]
        if self.chance(0.25, "while"):
            return self.while_loop(depth, inits)
        return self.for_loop(depth, inits)

    def bounds(self):
        def fixed(n):
            return Affine(str(n), (), (n, n), lambda env: n)

        start = self.random.choice([0, 0, 0, 0, 1, 2, -2])
        lower, upper = (
            [fixed(start)],
            [fixed(start + self.random.choice([0, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7]))],
        )
        if self.chance(0.25, "dynamic"):
            upper = [Affine("{0}", (self.size,), self.size.span, lambda env: env[self.size.name])]
        if self.indices and self.chance(0.5, "triangular"):
            self.random.choice([lower, upper]).append(self.affine(1))
        elif self.indices and self.chance(0.2, "triangular"):
            lower, n = [self.affine(1)], self.random.randint(1, 3)
            upper = [lower[0].then(f" + {n}", lambda x: x + n, tuple(x + n for x in lower[0].span))]
        return lower, upper

    def for_loop(self, depth, inits):
        step, (lower, upper) = self.random.choice([1, 1, 1, 1, 2, 3]), self.bounds()
        dialect, head = "affine", f"max {as_map(lower)} to min {as_map(upper)} step {step}"
        if self.chance(0.25):
            lower = lower[:1]
            end = self.data_index(6) if self.chance(0.4, "indirect") else self.apply(upper[0])
            upper = [Affine("", (), end.span, lambda env: env[end.name])]
            dialect, head = (
                "scf",
                f"{self.apply(lower[0])} to {end} step {self.constant('index', step)}",
            )
        low = max(x.span[0] for x in lower)
        index = self.fresh("index", (low, max(min(x.span[1] for x in upper) - 1, low)))
        return self.write_for(
            dialect, head, index, (lower, upper, step), inits, partial(self.body, depth)
        )

    def write_for(self, dialect, head, index, bounds, inits, body):
        """`head` spells the `bounds`. `body` takes what is carried, and gives the next."""
        lower, upper, step = bounds
        carried, results = ([self.fresh(x.type) for x in inits] for _ in range(2))
        with self.looping([index], carried) as block:
            following = body(carried)
            self.finish(f"{dialect}.yield", following)

        def run(env):
            values = [env[x.name] for x in inits]
            for n in range(
                max(x.meaning(env) for x in lower), min(x.meaning(env) for x in upper), step
            ):
                env.update(zip([x.name for x in (index, *carried)], [n, *values]))
                block.run(env)
                values = [env[x.name] for x in following]
            return values

        pairs = ", ".join(f"{x} = {init}" for x, init in zip(carried, inits))
        tail = f" iter_args({pairs}) -> ({types(inits)})" * bool(inits)
        self.compound(results, f"{dialect}.for {index} = {head}{tail} {{\n{block.text()}}}", run)
        return results

    def while_loop(self, depth, inits):
        def test(count, *carried):
            self.statements(self.random.randint(0, 2))
            go_on = self.compare("slt", count, self.constant("index", 5))
            go_on = self.binary("andi", go_on, self.binary("ori", self.test(), self.test()))
            return go_on, [count, *(self.pick(x.type) if self.chance(0.3) else x for x in carried)]

        def body(count, *passed):
            following = self.body(depth, list(passed))
            return [self.binary("addi", count, self.constant("index", 1)), *following]

        return self.write_while((0, 5), [self.constant("index", 0), *inits], test, body)[1:]

    def write_while(self, span, inits, test, body):
        """The first of `inits` is an index, which stays in `span`.

        `test` gives the condition and what it passes to `body`, and `body` what is carried on.
        """
        carried, passed, results = (
            [self.fresh("index", span), *(self.fresh(x.type) for x in inits[1:])] for _ in range(3)
        )
        with self.looping(carried[:1], carried[1:]) as before:
            go_on, given = test(*carried)
            self.finish(f"scf.condition({go_on})", given)
        with self.looping(passed[:1], passed[1:]) as after:
            following = body(*passed)
            self.finish("scf.yield", following)

        def run(env):
            values = [env[x.name] for x in inits]
            while True:
                env.update(zip([x.name for x in carried], values))
                before.run(env)
                values = [env[x.name] for x in given]
                if not env[go_on.name]:
                    return values
                env.update(zip([x.name for x in passed], values))
                after.run(env)
                values = [env[x.name] for x in following]

        pairs = ", ".join(f"{x} = {init}" for x, init in zip(carried, inits))
        arguments = ", ".join(f"{x}: {x.type}" for x in passed)
        head = f"scf.while ({pairs}) : ({types(inits)}) -> ({types(inits)})"
        self.compound(
            results,
            f"{head} {{\n{before.text()}}} do {{\n^bb0({arguments}):\n{after.text()}}}",
            run,
        )
        return results

    def parallel(self, depth):
        """Neura runs these in row-major order, so their bodies may be of any kind."""
        sizes, type = [self.random.randint(1, 3) for _ in range(2)], self.types[0]
        indices = [self.fresh("index", (0, size - 1)) for size in sizes]
        with self.looping(indices, []) as block:
            self.body(max(depth - 1, 0), [])
            term = self.pick(type)
            self.finish("affine.yield", [term])
        kind, combine = self.random.choice([("addi", sum), ("maxs", max), ("mins", min)])

        def run(env):
            terms = []
            for point in itertools.product(*map(range, sizes)):
                env.update(zip([x.name for x in indices], point))
                block.run(env)
                terms.append(env[term.name])
            return [wrap(type, combine(terms))]

        head = f'affine.parallel ({names(indices)}) = (0, 0) to ({names(sizes)}) reduce ("{kind}")'
        self.compound([Value(self.name(), type)], f"{head} -> ({type}) {{\n{block.text()}}}", run)
