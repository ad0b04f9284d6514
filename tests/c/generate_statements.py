"""Statements of generated C: assignments, branches, loops and jumps, all of which end."""

import itertools

from tests.c.generate_program import LENGTH

COUNTERS = ["int", "int", "long", "unsigned", "unsigned long", "short", "char", "unsigned char"]


def gotos(exits):
    """The exits that keep their meaning inside a further loop."""
    return tuple(each for each in exits if "goto" in each)


class Statements:
    """The body of a program. `exits` are the jumps that may be taken from the place in hand.

    Every jump backwards spends one of the function's `fuel`, and none passes an initialiser.
    """

    def __init__(self, program, actions):
        self.p, self.pick = program, program.pick
        self.actions = itertools.cycle(program.random.sample(actions, len(actions)))

    def body(self, count):
        kinds = [self.jump, self.loop, *self.p.random.choices([self.jump, self.any], k=count // 3)]
        kinds = (kinds + [self.simple] * count)[:count]
        self.p.random.shuffle(kinds)
        return [kind(self.pick([1, 2, 2]), self.pick([(), (), ("goto done",)])) for kind in kinds]

    def any(self, depth, exits):
        compound = [self.branch, self.switch, self.loop, self.loop, self.jump]
        return self.pick(compound + [self.simple] * 5 if depth else [self.simple])(depth, exits)

    def block(self, depth, exits, counter=None):
        """Statements inside one of this depth. They may read the counter."""
        outer = self.p.counters
        self.p.counters = [*outer, counter] if counter else outer
        parts = [self.any(depth - 1, exits) for _ in range(self.pick([1, 1, 2]))]
        if exits and self.p.random.random() < 0.4:
            parts.append(f"if ({self.p.condition()}) {{ {self.pick(exits)}; }}")
        if self.p.random.random() < 0.5:
            parts.append(self.p.trace())
        self.p.counters = outer
        self.p.random.shuffle(parts)
        return "{\n" + "\n".join(parts) + "\n}" if depth > 1 else f"{{ {' '.join(parts)} }}"

    def simple(self, depth, exits):
        p = self.p
        if p.random.random() < 0.6:
            return next(self.actions)()
        target = p.place(p.integers)
        return self.pick(
            [
                f"{target} = {p.integer(2)};",
                f"{target} {self.pick('+-*&|^')}= {p.integer(2)};",
                f"{p.place(p.reals)} {self.pick(['', *'+-*'])}= {p.real(2)};",
                p.emit(self.pick([f"{target}++", f"--{target}", f"({target} >>= 1)"])),
                f"out[row][{self.pick(p.counters or ['0'])} + 1] ^= {p.integer(2)};",
            ]
        )

    def branch(self, depth, exits):
        test = self.pick([self.p.condition(), self.p.integer(2)])
        return f"if ({test}) {self.block(depth, exits)} else {self.block(1, exits)}"

    def switch(self, depth, exits):
        labels = self.p.random.sample(["case 0", "case 1", "case 2", "default"], 3)
        arms = (
            f"{label}: {self.block(inner, (*exits, 'break'))} {self.pick(['break;', ''])}"
            for label, inner in zip(labels, self.p.random.sample([depth, 1, 1], 3))
        )
        return f"switch ({self.p.integer(1)} & 3) {{ {' '.join(arms)} }}"

    def loop(self, depth, exits):
        p, i, type = self.p, self.p.local("i"), self.pick(COUNTERS)
        few = [f"({p.integer(1)} & 3)", *p.counters]
        low, high, step = self.pick(["0", "1", *few]), self.pick(["5", *few]), self.pick("123")
        counted = [
            f"for ({type} {i} = {low}; {i} {self.pick(['<', '<='])} {high}; {i}++) $",
            f"for ({type} {i} = {low}; {high} > {i}; {i} += {step}) $",
            f"for ({type} {i} = {high}; {i} > {low}; --{i}) $",
            f"for (int {i} = {high}; {i} >= (int){low}; {i} -= {step}) $",
            f"for (int {i} = 0; {i} != 3; {i} = {i} + 1, v6 += {step}) $",
            f"for (unsigned {i} = {high}; {i} < 9; {i}--) $",
            f"{{ {type} {i} = 0; while ({i}++ < 3) $ }}",
            f"{{ {type} {i} = {high}; while ({i}--) $ }}",
            f"{{ {type} {i} = {low}; do $ while (++{i} < {high} && {i} < 8); }}",
            f"{{ {type} {i} = {p.below(4)} + 1; do $ while (--{i}); }}",
            f"for ({type} {i} = 0;; {i}++) {{ if ({i} >= {high}) break; $ }}",
        ]
        # The counter must move even when the body says `continue`, so none moves in the body.
        spellings = [(text, i) for text in counted]
        spellings.append((f"for (unsigned char {i} = 254; {i} != {step}; {i}++) $", f"({i} & 7)"))
        for a in p.arrays[:1]:
            start, end = f"{p.element} *{i} = {a}", f"{a} + {self.pick([LENGTH, 3])}"
            walks = [
                f"for ({start}; {i} {self.pick(['<', '!='])} {end}; {i}++) {{ *{i} += 3; $ }}",
                f"for ({start} + {low}; {i} < {a} + 6; {i} += 2) {{ {i}[1] ^= *{i}; $ }}",
                f"{{ {start} + {high}; while ({i} > {a}) {{ {p.emit(f'*--{i}')} $ }} }}",
            ]
            spellings += [(text, f"({i} - {a})") for text in walks]
        text, counter = self.pick(spellings)
        own = self.pick([(), ("continue",), ("break", "continue")])
        return text.replace("$", self.block(depth, gotos(exits) + own, counter))

    def jump(self, depth, exits):
        kinds = [self.forward, self.backward, self.out_of_nest, self.into_loop, self.tangle]
        return self.pick([*kinds, self.duff])(depth, exits)

    def forward(self, depth, exits):
        label = self.p.local("skip")
        skipped = self.block(depth, (*exits, f"goto {label}"))
        return f"if ({self.p.condition()}) goto {label}; {skipped} {label}:;"

    def backward(self, depth, exits):
        label = self.p.local("again")
        repeated = self.block(depth, (*exits, f"if (fuel-- > 0) goto {label}"))
        return f"{label}: {repeated} if (({self.p.condition()}) && fuel-- > 0) goto {label};"

    def out_of_nest(self, depth, exits):
        p = self.p
        label, i, j = p.local("leave"), p.local("i"), p.local("j")
        inner = self.block(depth, (*gotos(exits), f"goto {label}", "break", "continue"), j)
        return (
            f"for (int {i} = 0; {i} < 3; {i}++) for (int {j} = {i}; {j} < 3; {j}++) {{ {inner} "
            f"if ({i} + {j} == {p.below(6)}) goto {label}; }} {p.trace()} {label}:;"
        )

    def into_loop(self, depth, exits):
        """A loop with a second entry, which makes the flow irreducible."""
        p, exits = self.p, (*gotos(exits), "break", "continue")
        label, i = p.local("inside"), p.local("i")
        return (
            f"{{ int {i} = {p.below(2)}; if ({p.condition()}) goto {label}; "
            f"for ({i} = 0; {i} < 3; {i}++) {{ {self.block(1, exits, i)}\n"
            f"{label}: {self.block(depth, exits, i)} }} }}"
        )

    def tangle(self, depth, exits):
        """Three labelled blocks, any of which may be entered first or jump to any other."""
        p = self.p
        labels = [p.local("state") for _ in range(3)]
        lines = [f"if ({p.condition()}) goto {self.pick(labels[1:])};"]
        lines += [
            f"{label}: {self.block(1, exits)} "
            f"if (({p.condition()}) && fuel-- > 0) goto {self.pick(labels)};"
            for label in labels
        ]
        return "\n".join(lines)

    def duff(self, depth, exits):
        p, n, ways = self.p, self.p.local("n"), self.pick([2, 3, 4])
        first, *rest = (self.block(1, gotos(exits), n) for _ in range(ways))
        arms = " ".join(f"case {ways - 1 - k}: {arm}" for k, arm in enumerate(rest))
        return (
            f"{{ int count = {p.below(8)} + 1, {n} = (count + {ways - 1}) / {ways};\n"
            f"switch (count % {ways}) {{ case 0: do {{ {first} {arms} }} while (--{n} > 0); }} }}"
        )
