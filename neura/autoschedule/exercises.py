"""Generated programs and arrays to train the cost model on."""

from random import Random

from neura.arch.units import BASIC_UNITS


def exercise(seed: int) -> tuple[str, str]:
    """A program and an architecture file."""
    random = Random(seed)
    return _program(random), _array(random)


def _array(random: Random) -> str:
    rows, columns = random.choice(
        [(4, 4), (4, 4), (4, 4), (3, 3), (2, 4), (4, 6), (5, 5), (6, 6), (8, 8)]
    )
    topology = random.choice(["mesh"] * 4 + ["king_mesh", "torus"])
    compute = [
        unit
        for unit in BASIC_UNITS
        if not unit.startswith("mem") and (not unit.endswith("_fadd") or random.random() < 0.7)
    ]
    units, every = ", ".join(compute), ", ".join([*compute, "mem", "mem_indexed"])
    edges = random.random() < 0.35
    lines = [
        f"support_counter: {str(random.random() < 0.7).lower()}",
        f"per_cgra_defaults: {{rows: {rows}, columns: {columns}, base_topology: {topology},",
        f"  ctrl_mem_items: {random.choice([8, 12, 20, 20, 24])}}}",
        f"tile_defaults: {{num_registers: {random.choice([8, 16, 32, 32, 64])},",
        f"  fu_types: [{units if edges else every}]}}",
    ]
    if random.random() < 0.25:
        lines.append(
            f"fu_latencies: {{{random.choice(['mul', 'fmul', 'fadd', 'mem_indexed'])}: 2}}"
        )
    if edges:
        border = [(x, y) for x in range(columns) for y in range(rows) if 0 in (x, y)]
        lines.append("tile_overrides:")
        lines += [f"  - {{tile_x: {x}, tile_y: {y}, fu_types: [{every}]}}" for x, y in border]
    return "\n".join(lines) + "\n"


def _program(random: Random) -> str:
    """A nest that combines shifted and transposed reads, and stores or sums what it gets."""
    type = random.choice(["i32", "f32"])
    ops = (
        ["addi", "muli", "subi", "addi", "maxsi", "xori"]
        if type == "i32"
        else ["addf", "mulf", "subf", "addf"]
    )
    depth = random.choice([1, 2, 2, 2, 3, 3])
    sizes = [[500, 1000, 1536], [12, 18, 20, 24, 30, 36, 40], [6, 8, 10, 12, 14, 15, 20]][depth - 1]
    trips = {f"%i{n}": random.choice(sizes) for n in range(depth)}
    arguments: list[str] = []

    def buffer(indices: list[str]) -> tuple[str, str]:
        shape = "x".join([*(str(trips[index] + 2) for index in indices), type])
        name = f"%m{len(arguments)}"
        arguments.append(f"{name}: memref<{shape}>")
        return name, f"memref<{shape}>"

    body, values = list[str](), list[str]()
    for _ in range(random.randint(1, 3)):
        indices = random.sample(
            list(trips), random.randint(max(depth - 1, 1), min(depth, 2)) if depth > 1 else 1
        )
        name, memref = buffer(indices)
        for _ in range(random.choice([1, 1, 1, 2, 3, 4])):
            values.append(f"%v{len(body)}")
            subscripts = ", ".join(f"{index} + {random.randint(0, 2)}" for index in indices)
            body.append(f"{values[-1]} = affine.load {name}[{subscripts}] : {memref}")
    values += ["%k"] * random.randint(0, 2)
    while len(values) > 1:
        a, b = values.pop(0), values.pop(random.randrange(len(values)))
        values.append(f"%v{len(body)}")
        body.append(f"{values[-1]} = arith.{random.choice(ops)} {a}, {b} : {type}")
    kept = list(trips)[: depth - (depth > 1 and random.random() < 0.6)]
    name, memref = buffer(kept)
    place = f"{name}[{', '.join(kept)}] : {memref}"
    if len(kept) < depth:
        body += [f"%old = affine.load {place}", f"%new = arith.{ops[0]} %old, {values[0]} : {type}"]
        values = ["%new"]
    loops = [f"affine.for {index} = 0 to {count} {{" for index, count in trips.items()]
    head = f"func.func @exercise({', '.join(arguments)}, %k: {type}) {{"
    return "\n".join(
        [head, *loops, *body, f"affine.store {values[0]}, {place}", "}" * depth, "return }"]
    )
