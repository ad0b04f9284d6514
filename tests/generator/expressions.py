"""Random scalar code, subscripts and accesses. Nothing generated has undefined behaviour."""

from dataclasses import dataclass

import numpy as np

from tests.generator import scalars
from tests.generator.emit import Emitter, Value, names
from tests.generator.scalars import DTYPES, FLOATS, INTEGERS, bits, unsigned


@dataclass(frozen=True)
class Affine:
    """An affine expression: `text` has `{0}`, `{1}`... for its `operands`."""

    text: str
    operands: tuple[Value, ...]
    span: tuple[int, int]
    meaning: object

    def then(self, suffix, function, span):
        return Affine(
            f"({self.text}){suffix}", self.operands, span, lambda env: function(self.meaning(env))
        )


def over_dimensions(expressions):
    """`(d0, ...)`, each expression in those terms, and the operands."""
    operands = list(dict.fromkeys(x for each in expressions for x in each.operands))
    texts = [
        each.text.format(*(f"d{operands.index(x)}" for x in each.operands)) for each in expressions
    ]
    return f"({', '.join(f'd{n}' for n in range(len(operands)))})", texts, f"({names(operands)})"


def as_map(expressions):
    dimensions, texts, operands = over_dimensions(expressions)
    return f"affine_map<{dimensions} -> ({', '.join(texts)})>{operands}"


class Expressions(Emitter):
    def __init__(self, random, features, types):
        super().__init__()
        self.random, self.features, self.types = random, features, types
        self.indices = []
        """The indices of the loops that are open."""

    def chance(self, probability, feature=None):
        return (feature is None or feature in self.features) and self.random.random() < probability

    def recent(self, items):
        return items[-1 - min(int(self.random.expovariate(0.5)), len(items) - 1)]

    def pick(self, type):
        known = [value for value in self.values if value.type == type]
        if known and self.chance(0.9):
            return self.recent(known)
        if type == "i1":
            return self.test()
        return self.constant(type, self.random.randint(-9, 9) / (4 if type in FLOATS else 1))

    def test(self):
        if self.indices and self.chance(0.3):
            a = self.random.choice(self.indices)
            b = (
                self.random.choice(self.indices)
                if self.chance(0.3)
                else self.constant("index", self.random.randint(*a.span))
            )
        else:
            type = self.random.choice([type for type in self.types if type != "i1"])
            a, b = self.pick(type), self.pick(type)
        tests = scalars.FLOAT_TESTS if a.type in FLOATS else scalars.INTEGER_TESTS
        return self.compare(self.random.choice(list(tests)), a, b)

    def compute(self, type, first=None):
        choice, a = self.random.choice, first or self.pick(type)
        if self.chance(0.1):
            return self.select(self.pick("i1"), a, self.pick(type))
        if type == "i1":
            return self.binary(choice(list(scalars.LOGIC)), a, self.test())
        if not first and self.chance(0.2):
            return self.convert(type)
        if type in FLOATS:
            if self.chance(0.25, "functions"):
                name = choice(list(scalars.UNARY_FLOAT))
                return self.define(type, f"{name} {a} : {type}", scalars.UNARY_FLOAT[name], [a])
            name = choice(["addf", "mulf"] * 4 + list(scalars.FLOAT_OPS))
        elif self.chance(0.1, "functions"):
            name, meaning = choice(
                [("absi", abs), ("ctpop", lambda x: unsigned(type, x).bit_count())]
            )
            return self.define(type, f"math.{name} {a} : {type}", meaning, [a])
        elif self.chance(0.12):
            return self.binary(choice(list(scalars.SHIFTS)), a, self.masked(type, bits(type) - 1))
        elif self.chance(0.2, "division"):
            divisor = self.masked(type, 15)
            return self.binary(
                choice(list(scalars.DIVISIONS)),
                a,
                self.binary("addi", divisor, self.constant(type, 1)),
            )
        else:
            name = choice(["addi", "subi", "muli"] * 3 + list(scalars.INTEGER_OPS))
        return self.binary(name, *self.random.sample([a, self.pick(type)], 2))

    def masked(self, type, mask):
        if self.chance(0.5):
            return self.constant(type, self.random.randint(0, mask))
        return self.binary("andi", self.pick(type), self.constant(type, mask))

    def convert(self, type):
        if self.indices and type in INTEGERS and self.chance(0.5):
            return self.cast("index_cast", self.random.choice(self.indices), type)
        value = self.pick(self.random.choice(self.types))
        if value.type == type:
            return value
        if value.type in FLOATS:
            if type in FLOATS:
                return self.cast("extf" if type == "f64" else "truncf", value, type, DTYPES[type])
            value = self.binary("minnumf", value, self.constant(value.type, 100))
            return self.cast(
                "fptosi", self.binary("maxnumf", value, self.constant(value.type, -100)), type
            )
        if value.type == "i1" or self.chance(0.3):
            name, meaning = "ui", lambda x: np.uint64(unsigned(value.type, x))
        else:
            name, meaning = "si", np.int64
        if type in FLOATS:
            return self.cast(f"{name}tofp", value, type, lambda x: meaning(x).astype(DTYPES[type]))
        return self.cast(
            "trunci" if bits(type) < bits(value.type) else f"ext{name}", value, type, meaning
        )

    def data_index(self, size):
        """An index below `size` that only the data knows."""
        type = next(type for type in self.types if type in INTEGERS)
        small = self.binary("remui", self.pick(type), self.constant(type, size))
        return self.cast("index_cast", small, "index", span=(0, size - 1))

    def affine(self, least=0):
        known = [value for value in self.values if value.span and value.span[0] != value.span[1]]
        pool = self.indices if self.indices and self.chance(0.85) else known
        count = min(len(pool), max(self.random.choice([0, 1, 1, 1, 1, 1, 2, 2, 3]), least))
        operands = tuple(dict.fromkeys(self.recent(pool) for _ in range(count)))
        factors = [self.random.choice([1, 1, 1, 1, 1, -1, 2, 3]) for _ in operands]
        shift = self.random.randint(-2, 2)
        ends = [sorted(factor * end for end in x.span) for factor, x in zip(factors, operands)]
        found = Affine(
            " + ".join([*(f"{{{n}}} * {factor}" for n, factor in enumerate(factors)), str(shift)]),
            operands,
            (shift + sum(low for low, _ in ends), shift + sum(high for _, high in ends)),
            lambda env: shift + sum(f * env[x.name] for f, x in zip(factors, operands)),
        )
        if self.chance(0.2, "division"):
            n = self.random.randint(2, 4)
            word, function = self.random.choice(
                [("floordiv", lambda x: x // n), ("ceildiv", lambda x: -(-x // n))]
            )
            found = found.then(f" {word} {n}", function, tuple(map(function, found.span)))
        return found

    def subscript(self, size):
        if self.chance(0.15, "indirect"):
            index = self.data_index(size)
            return Affine("{0}", (index,), index.span, lambda env: env[index.name])
        for _ in range(4):
            found = self.affine()
            low, high = found.span
            if high - low < size:
                shift = self.random.randint(0, min(size - 1 - high + low, 2)) - low
                return found.then(
                    f" + {shift}", lambda x, by=shift: x + by, (low + shift, high + shift)
                )
        return found.then(f" mod {size}", lambda x: x % size, (0, size - 1))

    def apply(self, expression):
        result = self.fresh("index", expression.span)
        self.compound(
            [result], f"affine.apply {as_map([expression])}", lambda env: [expression.meaning(env)]
        )
        return result

    def place(self, buffer, subscripts=None):
        """The dialect, the text and the meaning of an element of `buffer`."""
        subscripts = subscripts or [self.subscript(size) for size in buffer.shape]
        if self.chance(0.25):
            dialect, texts = "memref", [self.apply(each).name for each in subscripts]
        else:
            dialect, texts = "affine", [each.text.format(*each.operands) for each in subscripts]
        text = f"{buffer}[{', '.join(texts)}] : {buffer.type}"
        return dialect, text, lambda env: tuple(each.meaning(env) for each in subscripts)

    def load(self, buffer, place):
        dialect, text, at = place
        result = self.fresh(buffer.element)
        self.compound(
            [result],
            f"{dialect}.load {text}",
            lambda env: [scalars.wrap(buffer.element, env[buffer.name][at(env)])],
        )
        return result

    def store(self, value, buffer, place):
        dialect, text, at = place
        self.add(
            f"{dialect}.store {value}, {text}",
            lambda env: env[buffer.name].__setitem__(at(env), env[value.name]),
        )
