"""Subscripts that never repeat: what is proved of them, and that no run contradicts it."""

import operator
import os
from random import Random

import pytest

from neura.analysis.dependence import LATER, Dependences
from neura.analysis.linear import Linearizer
from neura.analysis.loops import body_of, innermost_loops, level_of
from neura.analysis.memory import accesses_in
from neura.api import prepared
from neura.arch.reader import load_architecture
from neura.dialects.writer import yielded
from neura.frontend.context import make_context
from neura.frontend.parser import parse_module
from neura.schedule.from_ir import read_task
from neura.schedule.legality import BodyDependences
from neura.schedule.tree import loops_in
from tests.c.running import read

PROGRAMS = int(os.environ.get("NEURA_FUZZ_EXAMPLES", 60))
FAR = 1000
BUTTERFLY = "for (int x = m; x < 64; x++) { x |= m; int t = a[x]; a[x] = a[x ^ m]; a[x ^ m] = t; }"
EACH = "for (int i = 0; i < n; i++)"


def distances(loop):
    """Between each two accesses to the array that is written, by their numbers."""
    sums = Linearizer()
    analysis, accesses = Dependences([level_of(loop, sums)], sums), accesses_in([loop], sums)
    if loop.name == "scf.while":
        before, after = (region.block for region in loop.regions)
        carried, goes_on = zip(before.args, yielded(after)), yielded(before)[0]
    else:
        carried, goes_on = zip(body_of(loop).args[1:], yielded(body_of(loop))), None
    analysis.follow({x: analysis.term(following) for x, following in carried}, goes_on, accesses)
    return {
        (m, n): analysis.distance(a, b, m < n)
        for m, a in enumerate(accesses)
        for n, b in enumerate(accesses)
        if a.root is b.root and (a.writes or b.writes)
    }


INDEPENDENT = {
    f"{EACH} if (b[i] > 0) a[m++] += 1;": True,
    f"{EACH} if (b[i] > 0) a[--m] += 1;": True,
    f"{EACH} if (b[i] > 0) {{ *a++ += 1; *a++ += 2; }}": True,
    f"{EACH} {{ a[2 * m + n] += 1; m += 1 + (b[i] & 3); }}": True,
    f"{EACH} a[i ^ m] += 1;": True,
    "while (b[n]) { n = b[n]; a[m++] += 1; }": True,
    BUTTERFLY: True,
    f"{EACH} {{ a[m] += 1; m += b[i] > 0; }}": False,
    f"{EACH} {{ a[m] += 1; m += b[i]; }}": False,
    f"{EACH} if (b[i] > 0) a[m++] += 1; else m--;": False,
    f"{EACH} if (b[i] > 0) {{ a[m] += a[m + 1]; m++; }}": False,
    f"{EACH} a[i ^ b[i]] += 1;": False,
    f"{EACH} a[i | m] += 1;": False,
    f"{EACH} {{ a[n & 7] += 1; a[m] += 1; m = (m | n) + 1; }}": False,
}


def test_which_loops_are_independent():
    functions = (
        f"void f{n}(int *a, int *b, int n, int m) {{ {x} }}" for n, x in enumerate(INDEPENDENT)
    )
    found = [distances(*innermost_loops(op)).values() for op in read("\n".join(functions)).ops]
    is_free = (not any(0 < (distance or 0) < FAR for distance in each) for each in found)
    assert dict(zip(INDEPENDENT, is_free)) == INDEPENDENT


@pytest.mark.parametrize(("test", "expected"), [("m", None), ("m >= 0", 0)])
def test_a_bit_that_is_set_tells_two_subscripts_apart(test, expected):
    module = read(f"void f(int *a, int m) {{ if ({test}) {BUTTERFLY} }}")
    assert distances(*innermost_loops(module))[2, 3] == expected


OPS = {
    "addi": operator.add,
    "subi": operator.sub,
    "ori": operator.or_,
    "xori": operator.xor,
    "muli": operator.mul,
}
TRIPS = 300


class Drawn:
    """A loop that carries a byte, so that it does wrap round within a run."""

    def __init__(self, random):
        self.lines, self.steps, self.random = [], [], random
        self.accesses = 0
        x, shape = "%x", random.choices(list(OPS), k=random.choice((0, 0, 1, 1, 2, 3)))
        for _ in range(random.randint(1, 3)):
            guard = random.choice((None, None, "%c"))
            moved = self.op(random.choice(("addi", "addi", "addi", "subi", "ori")), x)
            for _ in range(random.randint(0, 2)):
                at = random.choice((x, moved))
                for kind in (kind for kind in shape if random.random() < 0.9):
                    at = self.op(kind, at)
                self.store(at, random.choice((guard, guard, None)))
            x = self.select(moved, x) if guard else moved
        self.following = x

    def define(self, text, compute):
        self.lines.append(f"{(name := f'%v{len(self.lines)}')} = {text}")
        self.steps.append(lambda env, log: env.update({name: (compute(env) + 128) % 256 - 128}))
        return name

    def op(self, kind, left):
        right = "%m"
        if self.random.random() < (0.3 if kind in ("ori", "xori") else 0.9):
            number = self.random.choice((1, 1, 1, 1, 2, 3, 4, -1, 64, -128))
            right = self.define(f"arith.constant {number} : i8", lambda env: number)
        text = f"arith.{kind} {left}, {right} : i8"
        return self.define(text, lambda env: OPS[kind](env[left], env[right]))

    def select(self, yes, no):
        text = f"arith.select %c, {yes}, {no} : i8"
        return self.define(text, lambda env: env[yes if env["%c"] else no])

    def store(self, at, guard):
        n, is_signed = self.accesses, self.random.random() < 0.3
        cast = f"%at{n} = arith.index_cast{'' if is_signed else 'ui'} {at} : i8 to index"
        store = f"memref.store %m, %a[%at{n}] : memref<256xi8>"
        self.lines += [cast, f"scf.if {guard} {{ {store} }}" if guard else store]
        self.accesses += 1

        def run(env, log):
            if not guard or env[guard]:
                log.append((n, env[at] if is_signed else env[at] % 256))

        self.steps.append(run)

    def text(self):
        body = "\n".join(self.lines)
        return f"""func.func @f(%a: memref<256xi8>, %b: memref<?xi1>, %m: i8, %first: i8,
            %n: index) {{
          affine.for %i = 0 to %n iter_args(%x = %first) -> i8 {{
            %c = affine.load %b[%i] : memref<?xi1>
            {body}
            affine.yield {self.following} : i8 }}
          return }}"""

    def meetings(self):
        """Two stores to one element and the iterations between them, in a run up to any fault."""
        x, m = self.random.randint(-8, 16), self.random.choice((0, 1, 4, 6, 127, -1, -128, -64))
        last, chance = {}, self.random.choice((0.5, 0.9, 1))
        for trip in range(TRIPS):
            env, log = {"%x": x, "%m": m, "%c": self.random.random() < chance}, []
            for step in self.steps:
                step(env, log)
            if any(at < 0 for _, at in log):
                return
            for n, at in log:
                yield from ((k, n, trip - then) for k, then in last.setdefault(at, {}).items())
                last[at][n] = trip
            x = env[self.following]


def test_fuzz_no_run_comes_back_sooner_than_is_proved():
    ctx, proved = make_context(), 0
    for seed in range(PROGRAMS):
        drawn = Drawn(Random(seed))
        claimed = distances(*innermost_loops(parse_module(ctx, drawn.text(), "k.mlir")))
        proved += any((distance or 0) > 1 for distance in claimed.values())
        for _ in range(3):
            for first, second, apart in drawn.meetings():
                least = claimed[first + 1, second + 1]
                assert least is not None and least <= apart, drawn.text()
    assert proved > PROGRAMS // 5


MERGE = """
static void merge(int *a, int *t, int from, int to) {
  for (int k = from; k <= to; k++) t[k] = a[k];
  for (int k = from, i = from, j = to; k <= to; k++) a[k] = t[j] < t[i] ? t[j--] : t[i++ + %d];
}
void f(int a[2049], int t[2049], int m) {
  for (int i = 0; i < 2048; i += m + m) {
    int to = i + m + m - %d;
    if (to < 2048) merge(a, t, i, to); else merge(a, t, i, 2048);
  }
}"""


@pytest.mark.parametrize(("ahead", "gap", "is_free"), [(0, 1, True), (1, 1, False), (0, 0, False)])
def test_runs_of_a_length_that_is_not_constant_do_not_overlap(ahead, gap, is_free):
    text, arch = MERGE % (ahead, gap), load_architecture(None)
    module = prepared("k.c", arch, "f", text)[1]
    [task] = (op for op in module.walk() if op.name == "taskflow.task")
    loop = loops_in(read_task(task, "a"))[0]
    on_tree, sums = BodyDependences([loop], loop.body), Linearizer()
    assert is_free != any(on_tree.distances(a, b, [LATER]) for a, b, _ in on_tree.pairs())
    on_ir, accesses = Dependences([level_of(loop.origin, sums)], sums), accesses_in([task], sums)
    pairs = ((a, b) for a in accesses for b in accesses if a.writes or b.writes)
    assert is_free != any(on_ir.distances(a, b, [LATER]) for a, b in pairs)


def test_a_narrow_subscript_that_may_wrap_round_is_dependent():
    loop = "for (int i = 0; i < %d; i++) a[(signed char)(i + 1) + 128] += 1;"
    text = "\n".join(f"void f{n}(int a[256]) {{ {loop % n} }}" for n in (100, 300))
    short, long = (distances(*innermost_loops(op))[1, 0] for op in read(text).ops)
    assert short is None and 1 < long <= 256
