"""Features of generated C: pointers to data and to functions."""

from tests.c.generate_expressions import REALS
from tests.c.generate_program import LENGTH


def chosen(p):
    """Two pointers to any objects of one type, which conditions choose and loops swap."""
    p.array()
    x, y, type = p.local("p"), p.local("p"), p.pick([p.element] * 4 + [p.pick(REALS)])
    p.declarations.append(f"{type} *{x} = {p.address(type)}, *{y} = {p.address(type)};")
    p.offer(type, f"(*{x})", f"{y}[0]", addressable=False)
    p.show([f"({x} == {y})"])
    return [
        lambda: f"{p.pick([x, y])} = {p.condition()} ? {p.address(type)} : {p.address(type)};",
        lambda: (
            f"for (int k = {p.below(4)}; k > 0; k--) "
            f"{{ {type} *t = {x}; *t += *{y} + k; {x} = {y}; {y} = t; }}"
        ),
    ]


def table(p):
    """An array of pointers, and a pointer to one of them."""
    p.array()
    t, at, type = p.local("t"), p.local("pp"), p.element
    values = ", ".join(p.address(type) for _ in range(4))
    p.declarations.append(f"{type} *{t}[4] = {{{values}}}, **{at} = {t};")
    p.offer(type, f"(*{t}[@ & 3])", f"(**{at})", addressable=False)
    p.show([f"*{t}[k]"], count=4)
    return [
        lambda: f"{t}[{p.below(4)}] = {p.pick([p.address(type), f'*{at}'])};",
        lambda: f"{at} = &{t}[{p.below(4)}]; **{at} += 1; *{at} = {p.address(type)};",
    ]


def handle(p):
    """A struct that holds pointers, passed by value or by address."""
    a, h, type = p.array(), p.local("view"), p.element
    struct, name = f"struct {p.external('view')}", p.external("gather")
    parameter, member, argument = p.pick([("v", "v.", h), ("*v", "v->", f"&{h}")])
    p.definitions += [
        f"{struct} {{ {type} *data; int n; {type} *sum; }};",
        f"static void {name}({struct} {parameter}) {{ "
        f"while ({member}n > 0) *{member}sum += {member}data[--{member}n]; }}",
    ]
    p.declarations.append(f"{struct} {h} = {{{a}, 3, {p.address(type)}}};")
    p.offer(type, f"{h}.data[@ & 3]", f"(*{h}.sum)", addressable=False)
    p.show([f"{h}.n", f"({h}.data - {a})"])
    return [
        lambda: f"{h} = ({struct}){{{a} + {p.below(4)}, {p.below(5)}, {p.address(type)}}};",
        lambda: f"{name}({argument});",
    ]


def nullable(p):
    """A pointer that may be null, and a search that returns early."""
    a, q, type, name = p.array(), p.local("maybe"), p.element, p.external("find")
    p.definitions.append(
        f"static {type} *{name}({type} *from, {type} *to, int key) {{ "
        "for (; from < to; from++) if ((*from & 3) == key) return from; return NULL; }"
    )
    p.declarations.append(f"{type} *{q} = NULL;")
    p.show([f"({q} ? *{q} : -1)"])
    return [
        lambda: f"{q} = {name}({a}, {a} + {p.below(LENGTH + 1)}, {p.below(4)});",
        lambda: (
            f"if ({p.pick([q, f'{q} != NULL', f'{q} && *{q} & 1'])}) "
            f"{{ *{q} ^= {p.integer(1)}; {q} = 0; }} else {{ {q} = {p.address(type)}; }}"
        ),
    ]


def cursor(p):
    """A pointer that walks within one array."""
    a, c, type = p.array(), p.local("c"), p.element
    p.declarations.append(f"{type} *{c} = {a} + {p.random.randrange(LENGTH)};")
    p.offer(type, f"(*{c})", addressable=False)
    p.show([f"({c} - {a})"])
    actions = [
        lambda: f"if ({c} < {a} + {LENGTH - 1}) *{c}++ += {p.initial(type)};",
        lambda: f"if ({c} != {a}) {p.emit(f'*--{c}')}",
        lambda: f"while ({c} > {a} && {c}[-1] & 1) {c}--;",
        lambda: f"if ({c} - {a} >= 2) {c} -= 2; else {c} += {p.below(4)};",
        lambda: (
            f"for ({type} *lo = {a}, *hi = {c}; lo < hi; lo++, hi--) "
            f"{{ {type} t = *lo; *lo = *hi; *hi = t; }}"
        ),
    ]
    return p.random.sample(actions, 3)


def linked_list(p):
    """A list through a pool of nodes. It never has a cycle, and may become empty."""
    node, pool, head = f"struct {p.external('node')}", p.local("pool"), p.local("head")
    members = p.random.sample([f"{p.element} key;", f"{node} *next;"], 2)
    p.definitions.append(f"{node} {{ {' '.join(members)} }};")
    p.declarations.append(
        f"{node} {pool}[4], *{head} = NULL; for (int k = 0; k < 4; k++) {{ "
        f"{node} *t = &{pool}[(k * 3 + row) & 3]; "
        f"t->key = in[row][k]; t->next = {head}; {head} = t; }}"
    )
    p.offer(p.element, f"{pool}[@ & 3].key")
    following = f"({pool}[k].next ? {pool}[k].next - {pool} : -1)"
    p.show([f"{pool}[k].key", following, f"({head} == {pool} + k)"], count=4)
    relinks = [
        lambda: (
            f"{{ {node} *back = 0; while ({head}) {{ {node} *t = {head}->next; "
            f"{head}->next = back; back = {head}; {head} = t; }} {head} = back; }}"
        ),
        lambda: (
            f"for ({node} **t = &{head}; *t; t = &(*t)->next) "
            f"if (((*t)->key & 3) == {p.below(4)}) {{ *t = (*t)->next; break; }}"
        ),
    ]
    return [
        p.pick(relinks),
        lambda: (
            f"for ({node} *t = {head}; t; t = t->next) "
            f"t->key += t->next ? t->next->key : {p.integer(1)};"
        ),
    ]


def bytes_(p):
    """A character pointer over an array of another type."""
    a, b, type = p.array(), p.local("bytes"), p.pick(["char", "unsigned char"])
    p.declarations.append(f"{type} *{b} = ({type} *){a};")
    p.offer(type, f"{b}[(unsigned)@ % sizeof {a}]", addressable=False)
    return [
        lambda: f"for (unsigned k = 1; k < sizeof {a}; k += 3) {b}[k] ^= {b}[k - 1];",
        lambda: f"(({type} *){p.address('long')})[{p.below(8)}] = {p.integer(1)};",
    ]


def function_pointers(p):
    type, first, second, fold, many = map(p.external, ("op", "one", "two", "fold", "ops"))
    a, f = p.array(), p.local("call")
    p.definitions += [
        f"typedef long (*{type})(long, int); "
        f"static long {first}(long x, int y) {{ return x {p.pick('+-*^')} y; }}",
        f"static long {second}(long x, int y) {{ if (x < y) return y; return x * 3 - y; }}",
        f"static long {fold}({type} f, const {p.element} *x, int n) {{ "
        "long s = 1; while (n--) s = f(s, *x++); return s; }",
    ]
    entries = f"{type} {many}[] = {{{first}, {second}, &{p.pick([first, second])}}};"
    p.pick([p.definitions, p.declarations]).append(p.pick(["", "static const "]) + entries)
    p.declarations.append(f"{type} {f} = {first};")
    p.show([f"({f} == {first})", f"{f}(5, 3)"])

    def callee():
        return p.pick([f, f"(*{f})", f"{many}[{p.below(3)}]"])

    return [
        lambda: f"{f} = {p.condition()} ? {second} : {many}[{p.below(3)}];",
        lambda: f"{p.place(p.integers)} = {callee()}({p.integer(1)}, {p.integer(1)});",
        lambda: p.emit(f"{fold}({p.pick([callee(), second])}, {a}, {p.below(LENGTH)})"),
    ]


POINTERS = [chosen, table, handle, nullable, cursor, linked_list, bytes_, function_pointers]
