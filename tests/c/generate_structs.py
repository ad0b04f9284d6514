"""Features of generated C: structs, unions and bit-fields."""

from typing import NamedTuple

from tests.c.generate_expressions import REALS
from tests.c.generate_program import ELEMENTS

# Members of structs that calling conventions pass in registers, each in its own way.
COERCED = [
    *(["float", "float"], ["char", "short", "int"], ["float", "float", "float"], ["int", "float"]),
    *(["double", "int"], ["char", "char", "char"], ["long", "double"], ["short"], ["long", "char"]),
    *(["double", "double"], ["int", "int", "int"], ["short", "short", "short"]),
]
BIT_FIELDS = {"signed int": 31, "unsigned": 32, "signed char": 7, "long": 50, "unsigned long": 50}


class Leaf(NamedTuple):
    """A scalar within a struct, and the path to it, such as `.m1[0].m2`."""

    path: str
    type: str
    addressable: bool = True
    bit_field: bool = False


class Struct(NamedTuple):
    """A struct type. Its initialiser has a `$` for each leaf."""

    type: str
    leaves: list[Leaf]
    initialiser: str


def define(p, members, packed=False):
    """A struct of (type, suffix) members; the suffix is empty, `[2]` or a width such as `: 3`."""
    name, fields, leaves, values = f"struct {p.external('s')}", [], [], []
    for n, (type, suffix) in enumerate(members):
        inner = type if isinstance(type, Struct) else Struct(type, [Leaf("", type)], "$")
        fields.append(f"{inner.type} m{n}{suffix};")
        array, bits = suffix == "[2]", suffix.startswith(":")
        leaves += [
            Leaf(f".m{n}{subscript}{leaf.path}", leaf.type, not (packed or bits), bits)
            for subscript in (["[0]", "[1]"] if array else [""])
            for leaf in inner.leaves
        ]
        value = inner.initialiser
        values.append(f"{{{value}, {value}}}" if array else value)
    attribute = " __attribute__((packed))" if packed else ""
    p.definitions.append(f"{name} {{ {' '.join(fields)} }}{attribute};")
    return Struct(name, leaves, "{" + ", ".join(values) + "}")


def value_of(p, struct):
    return struct.initialiser.replace("$", "%s") % tuple(p.initial(x.type) for x in struct.leaves)


def offer(p, struct, owner, addressable=True):
    for leaf in struct.leaves:
        if leaf.bit_field:
            p.bit_fields[owner + leaf.path] = leaf.type
    groups = {False: [], True: []}
    for leaf in struct.leaves:
        place = owner + leaf.path.replace("[1]", "[@ & 1]")
        groups[leaf.type in REALS].append(place)
        if addressable and leaf.addressable:
            p.cells[leaf.type].append(place)
    p.integers += filter(None, [groups[False]])
    p.reals += filter(None, [groups[True]])


def show(p, struct, owner, count=None):
    integers = [owner + leaf.path for leaf in struct.leaves if leaf.type not in REALS]
    p.show(integers, [owner + leaf.path for leaf in struct.leaves if leaf.type in REALS], count)


def change(p, struct, owner):
    """A statement that writes one leaf."""
    leaf = p.pick(struct.leaves)
    value = p.real(1) if leaf.type in REALS else p.integer(1)
    return f"{owner}{leaf.path} {p.pick(['', '+', '-'])}= {value};"


def by_value(p, struct):
    """The name of a new helper, which takes two structs and returns one."""
    name, (first, second, third) = p.external("blend"), p.random.choices(struct.leaves, k=3)
    p.definitions.append(
        f"static {struct.type} {name}({struct.type} x, int n, {struct.type} y) {{ "
        f"x{first.path} += y{first.path}; y{second.path} -= n; "
        f"if (n & 1) return y; x{third.path} *= 3; return x; }}"
    )
    return name


def objects(p, struct):
    """Declares an array of the struct, and gives the actions that treat its elements as wholes."""
    s, type, count = p.local("s"), struct.type, p.pick([2, 2, 3, 4])
    values = ", ".join(value_of(p, struct) for _ in range(2))
    p.declarations.append(f"{type} {s}[{count}] = {{{values}}};")
    offer(p, struct, p.pick([f"{s}[(unsigned)@ % {count}]", f"{s}[1]"]))
    show(p, struct, f"{s}[k]", count)

    def one():
        return f"{s}[{p.below(count)}]"

    def copy():
        return f"{{ {type} t = {one()}; {change(p, struct, 't')} {s}[0] = {s}[1]; {s}[1] = t; }}"

    def assign():
        literal = f"({type}){value_of(p, struct)}"
        return f"{one()} = {p.pick([one(), literal, f'{p.condition()} ? {one()} : {literal}'])};"

    actions = [copy, assign]
    if p.random.random() < 0.7:
        blend = by_value(p, struct)
        actions[0] = p.pick(actions)
        actions[1] = lambda: f"{one()} = {blend}({one()}, {p.below(8)}, {one()});"
    if p.random.random() < 0.4:
        q = p.local("q")
        p.declarations[-1] += f" {type} *{q} = {s};"
        offer(p, struct, f"(*{q})", addressable=False)
        actions.append(lambda: f"{q} = &{one()}; {change(p, struct, f'(*{q})')}")
    return actions


def scalar(p):
    return p.pick([p.element, p.element, p.pick(ELEMENTS), p.pick(REALS)])


def small_struct(p):
    return objects(p, define(p, [(type, "") for type in p.pick(COERCED)]))


def nested_struct(p):
    inner = define(p, [(scalar(p), ""), (scalar(p), p.pick(["", "", "[2]"]))])
    members = [(inner, p.pick(["", "[2]"])), (scalar(p), ""), (p.element, "[2]")]
    return objects(p, define(p, p.random.sample(members, 3)))


def packed_struct(p):
    members = [("char", ""), (p.pick(["int", "long", "double"]), ""), (scalar(p), "")]
    return objects(p, define(p, members, packed=True))


def bit_fields(p):
    types = ["signed int", "unsigned", *p.random.sample(list(BIT_FIELDS), 2)]
    members = [(type, f": {p.random.randint(1, p.pick([7, BIT_FIELDS[type]]))}") for type in types]
    members = p.random.sample([*members, (p.pick(ELEMENTS), "")], p.random.randint(3, 5))
    return objects(p, define(p, members, packed=p.random.random() < 0.25))


def lone_struct(p):
    """A struct outside any array, which a compiler may split into its members."""
    struct = define(p, [(scalar(p), p.pick(["", "", "[2]"])) for _ in range(3)])
    s, blend = p.local("s"), by_value(p, struct)
    p.declarations.append(f"{struct.type} {s} = {value_of(p, struct)};")
    offer(p, struct, s)
    show(p, struct, s)
    return [lambda: f"{s} = {blend}({s}, {p.below(8)}, ({struct.type}){value_of(p, struct)});"]


def union(p):
    """Its members have one size, so no byte is unspecified, and its real is never a NaN."""
    real, whole, size, keep, exponent = p.pick(
        [
            ("float", "unsigned", 4, "0x807fffff", "0x40000000"),
            ("double", "unsigned long", 8, "0x800fffffffffffff", "0x4000000000000000"),
        ]
    )
    type, u, half = f"union {p.external('u')}", p.local("u"), "short" if size == 4 else "int"
    p.definitions.append(
        f"{type} {{ {whole} w; {real} f; unsigned char b[{size}]; "
        f"struct {{ {half} lo, hi; }} h; }};"
    )
    p.declarations.append(f"{type} {u} = {{{p.initial(whole)}}};")
    p.integers.append([f"{u}.w", f"{u}.b[@ & {size - 1}]", f"{u}.h.lo", f"{u}.h.hi"])
    p.cells[half].append(f"{u}.h.hi")
    p.show([f"{u}.w"])
    return [
        lambda: f"{u}.f = small({p.real(1)}); {p.emit(f'{u}.h.hi')}",
        lambda: f"{u}.w = ({u}.w & {keep}) | {exponent}; {p.place(p.reals)} += {u}.f;",
    ]


STRUCTS = [small_struct, nested_struct, packed_struct, bit_fields, lone_struct]
