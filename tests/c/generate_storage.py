"""Features of generated C: arrays, static storage, the heap and the functions of string.h."""

from tests.c.generate_program import LENGTH


def matrix(p):
    """A 2-d array and a pointer to one of its rows."""
    m, line, type, rows = p.local("m"), p.local("line"), p.element, p.pick([2, 3])
    values = ", ".join(p.initials(type, p.pick([2, 4])) for _ in range(rows))
    p.declarations.append(f"{type} {m}[{rows}][4] = {{{values}}}, (*{line})[4] = {m};")
    p.offer(type, f"{m}[(unsigned)@ % {rows}][@ & 3]", f"{m}[1][@ & 3]")
    p.offer(type, f"(*{line})[@ & 3]", addressable=False)
    p.show([f"{m}[k / 4][k % 4]", f"({line} - {m})"], count=rows * 4)
    return [
        lambda: f"{line} = {m} + {p.below(rows)};",
        lambda: f"if (++{line} == {m} + {rows}) {line} = &{m}[0];",
        lambda: (
            f"for (int y = 1; y < {rows}; y++) for (int x = 0; x < 4; x++) "
            f"{m}[y][x] += {m}[y - 1][3 - x] ^ (*{line})[x];"
        ),
    ]


def variable_array(p):
    """An array of variable length that lasts for the function, and a 2-d one for a block."""
    w, n, type = p.local("w"), p.local("n"), p.element
    p.declarations.append(
        f"int {n} = ({p.initial(type)} & 3) + 2; {type} {w}[{n}]; "
        f"for (int k = 0; k < {n}; k++) {w}[k] = in[row][k + 3];"
    )
    p.offer(type, f"{w}[(unsigned)@ % {n}]", f"{w}[{n} - 1]")
    p.show([f"{w}[k]", f"sizeof {w}"], count=n)
    return [
        lambda: (
            f"{{ int h = {p.below(2)} + 1; long t[h][{n}]; "
            f"for (int y = 0; y < h; y++) for (int x = 0; x < {n}; x++) t[y][x] = {w}[x] + y; "
            f"{p.emit(f't[h - 1][{p.below(2)}] + sizeof t')} }}"
        )
    ]


def globals_(p):
    """A scalar, an array, a pointer into it and a constant table, all at file scope."""
    g, array, at, table = (p.external(stem) for stem in ("g", "array", "at", "table"))
    type, first = p.element, p.random.randint(1, 99)
    entries = ", ".join(str(p.random.randint(-99, 99)) for _ in range(4))
    p.definitions.append(
        f"{p.pick(['static ', ''])}{type} {g} = {first}, {array}[4], *{at} = &{array}[2]; "
        f"static const short {table}[] = {{{entries}}};"
    )
    p.offer(type, g, f"{array}[@ & 3]", f"(*{at})")
    p.show([g, f"{array}[k]"], count=4)
    p.after_last_row(f"{g} = {first}; memset({array}, 0, sizeof {array}); {at} = {array} + 2;")
    return [
        lambda: f"*{at} += {table}[{p.below(4)}];",
        lambda: f"{at} = {p.condition()} ? &{g} : {array} + {p.below(4)};",
    ]


def static_local(p):
    name, first = p.external("tally"), p.random.randint(1, 99)
    p.definitions.append(
        f"static long {name}(long x, int reset) {{ static {p.element} kept = {first}; "
        f"if (reset) return kept = {first}; return kept = kept * 3 + x; }}"
    )
    p.after_last_row(f"{name}(0, 1);")
    return [lambda: p.emit(f"{name}({p.integer(1)}, 0)")]


def heap(p):
    """A block that lasts for the function, and short-lived ones of bounded size."""
    h, type = p.local("h"), p.element
    zeroed = f"calloc({LENGTH}, sizeof *{h});"
    copied = f"malloc({LENGTH} * sizeof *{h}); memcpy({h}, in[row], {LENGTH} * sizeof *{h});"
    p.declarations.append(f"{type} *{h} = {p.pick([zeroed, copied])}")
    p.offer(type, f"{h}[@ & 7]")
    p.show([f"{h}[k]"], count=LENGTH)
    p.cleanup.append(f"free({h});")

    def scratch():
        call = p.pick(["malloc(n * sizeof *t)", "calloc(n, sizeof *t)", "malloc(4 * sizeof *t)"])
        start = 1 if "calloc" in call else 0
        return (
            f"{{ int n = {p.below(4)} + 1; long *t = {call}; if (t) {{ "
            f"for (int k = {start}; k < n; k++) t[k] = {h}[k] + k; "
            f"{p.emit('t[0] - 3 * t[n - 1]')} }} free(t); }}"
        )

    return [scratch]


def memory_functions(p):
    a, b = p.array(), p.array()

    def size():
        return p.pick([f"{p.below(4)} * sizeof *{a}", f"3 * sizeof *{a}", p.below(4)])

    def compare():
        return f"memcmp({a} + {p.below(2)}, {b}, {size()}) {p.pick(['<', '>', '=='])} 0"

    actions = [
        lambda: f"memcpy({a} + {p.below(2)}, {b} + 4, {size()});",
        lambda: f"memmove({a} + {p.below(4)}, {a} + {p.below(4)}, {size()});",
        lambda: f"memset({a} + {p.below(4)}, {p.pick(['0', p.below(256)])}, {size()});",
        lambda: p.emit(compare()),
    ]
    return p.random.sample(actions, 3)


def strings(p):
    """A buffer whose last byte stays zero."""
    s = p.local("text")

    def word():
        return '"' + "".join(p.random.choices("abc", k=p.random.randint(1, 5))) + '"'

    def either():
        return f"{p.condition()} ? {word()} : {word()}"

    def letter():
        return f"'a' + {p.below(4)}"

    def find():
        call = f"{p.pick(['strchr', 'strrchr'])}({s}, {letter()})"
        return f"{{ char *t = {call}; {p.emit(f't ? t - {s} : -1')} }}"

    p.declarations.append(f"char {s}[16] = {word()};")
    p.show([f"{s}[k]", f"strlen({s})"], count=16)
    writes = [
        lambda: f"strcpy({s}, {either()});",
        lambda: f"strncpy({s} + {p.below(2)}, {word()}, {p.below(8)});",
        lambda: f"if (strlen({s}) < 10) strcat({s}, {either()});",
        lambda: f"{s}[{p.below(4)}] = {letter()};",
    ]
    reads = [
        lambda: p.emit(f"strcmp({s}, {either()}) {p.pick('<>')} 0"),
        lambda: p.emit(f"!strncmp({s}, {word()}, {p.below(4)})"),
        lambda: f"for (const char *t = {s}; *t; t++) {p.emit('*t')}",
        find,
    ]
    return p.random.sample(writes, 2) + p.random.sample(reads, 2)


STORAGE = [matrix, variable_array, globals_, static_local, heap, memory_functions, strings]
