"""Random loops on bytes and halves, whose values and indices often pass a short word."""

import numpy as np

BITS = {"i8": 8, "i16": 16, "i32": 32, "index": 64}
SIZES = (5, 60, 127, 128, 131, 200, 256, 300, 1000)
BINARY = (*("addi", "subi", "muli", "andi", "xori") * 2, "minsi", "maxui")
BY_CONSTANT = ("shli", "shrsi", "shrui", "divsi", "remui")


class _Body:
    def __init__(self, random, values):
        self.random, self.values, self.lines = random, values, []

    def add(self, text, type):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        self.values.append((f"%v{len(self.lines) - 1}", type))
        return self.values[-1][0]

    def value(self, type):
        name, given = self.random.choice(self.values[-3:] * 3 + self.values)
        if given == type:
            return name
        cast = "trunci" if BITS[given] > BITS[type] else self.random.choice(["extsi", "extui"])
        cast = "index_cast" if "index" in (given, type) else cast
        return self.add(f"arith.{cast} {name} : {given} to {type}", type)

    def constant(self, number, type):
        name = self.add(f"arith.constant {number} : {type}", type)
        return self.values.pop() and name

    def step(self, type):
        random, left = self.random, self.value(type)
        if random.random() < 0.2:
            test = f"arith.cmpi {random.choice(['slt', 'ult', 'eq'])}, {left}, {self.value(type)}"
            holds = self.add(f"{test} : {type}", "i1") and self.values.pop()[0]
            self.add(f"arith.select {holds}, {left}, {self.value(type)} : {type}", type)
        elif random.random() < 0.3:
            right = self.constant(random.randint(1, 7), type)
            self.add(f"arith.{random.choice(BY_CONSTANT)} {left}, {right} : {type}", type)
        else:
            self.add(f"arith.{random.choice(BINARY)} {left}, {self.value(type)} : {type}", type)


def short_program(random, width):
    """Its text and its arguments. The inner loop's end is a constant or an argument."""
    element = random.choice(["i8", f"i{width}"])
    rows, size, step = random.choice([1, 3]), random.choice(SIZES), random.choice([1, 1, 1, 3])
    start, total = (
        random.choice([0, 0, -3, size // 2]),
        random.choice([element, f"i{2 * width}", "i32"]),
    )
    columns, end = size + 6, random.choice([size, size, "%n"])
    data, table = f"memref<{rows}x{columns}x{element}>", f"memref<256x{element}>"
    body = _Body(random, [("%j", "index"), ("%i", "index")])
    for _ in range(2):
        at = random.choice(["%j + 3", "%j + %i + 3", f"{size + 1} - %j"])
        body.add(f"affine.load %x[%i, {at}] : {data}", element)
    if random.random() < 0.3:
        at = body.add(f"arith.index_castui {body.value('i8')} : i8 to index", "index")
        body.add(f"memref.load %t[{at}] : {table}", element)
    for _ in range(random.randint(1, 4)):
        body.step(random.choice([element, element, f"i{width}", f"i{2 * width}", "i32", "index"]))
    stored, added = body.value(element), body.value(total)
    text = f"""func.func @f(%x: {data}, %y: {data}, %t: {table}, %n: index) -> {total} {{
  %zero = arith.constant 0 : {total}
  %all = affine.for %i = 0 to {rows} iter_args(%r = %zero) -> {total} {{
    %row = affine.for %j = {start} to {end} step {step} iter_args(%s = %r) -> {total} {{
      {f"{chr(10)}      ".join(body.lines)}
      affine.store {stored}, %y[%i, %j + 3] : {data}
      %next = arith.addi %s, {added} : {total}
      affine.yield %next : {total}
    }}
    affine.yield %row : {total}
  }}
  return %all : {total}
}}"""
    rng, dtype = np.random.default_rng(random.getrandbits(32)), np.dtype(f"int{BITS[element]}")
    shapes = (rows, columns), (rows, columns), 256
    limits = np.iinfo(dtype)
    arrays = [rng.integers(limits.min, limits.max, shape, dtype) for shape in shapes]
    return text, [*arrays, np.array(random.choice([size, size - size // 3]))]
