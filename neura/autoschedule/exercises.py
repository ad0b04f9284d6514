"""Generated programs and arrays to train the cost model on."""

from random import Random

from neura.arch.units import BASIC_UNITS

_FLAWS = ("no_registers", "slow_links", "short_control", "one_memory_column", "few_multipliers")
"""What makes an array poor, so that mappings miss their bound or fail."""
_SHAPES = (*["rectangle"] * 6, "triangle", "triangle", "ragged", "ragged", "while", "sweep")


def exercise(seed: int) -> tuple[str, str]:
    """A program and an architecture file."""
    random = Random(seed)
    return _Nest(random, random.choice(_SHAPES)).text(), _array(random)


def _array(random: Random) -> str:
    """Two in five are poor, and as many have a scratchpad."""
    flaws = random.sample(_FLAWS, random.choice([0, 0, 0, 1, 2]))
    sizes = [(4, 4), (4, 4), (4, 4), (3, 3), (2, 4), (4, 6), (5, 5), (6, 6), (8, 8)]
    # A mapping that fails is slow, and the more so on a large array.
    rows, columns = random.choice(sizes[:5] if flaws else sizes)
    topology = random.choice(["mesh"] * 4 + ["king_mesh", "torus"])
    control = random.choice([4, 6] if "short_control" in flaws else [8, 12, 20, 20, 24])
    registers = 0 if "no_registers" in flaws else random.choice([8, 8, 16, 32, 32, 64])
    lines = [
        f"support_counter: {str(random.random() < 0.7).lower()}",
        f"per_cgra_defaults: {{rows: {rows}, columns: {columns}, base_topology: {topology},",
        f"  ctrl_mem_items: {control}}}",
        f"tile_defaults: {{num_registers: {registers}}}",
        f"link_defaults: {{latency: {2 if 'slow_links' in flaws else 1}}}",
        "tile_overrides:",
        *_tiles(random, rows, columns, flaws),
    ]
    if random.random() < 0.25:
        slow = random.choice(["mul", "fmul", "fadd", "mem_indexed"])
        lines.append(f"fu_latencies: {{{slow}: 2}}")
    if random.random() < 0.4:
        size, banks = random.choice([4096, 16384]), random.choice([2, 4, 8, 8, 16, 16, 32])
        speed = random.choice([8, 16, 16, 32])
        lines.append(
            f"scratchpad: {{bytes: {size}, banks: {banks}, transfer_bytes_per_cycle: {speed}}}"
        )
    return "\n".join(lines) + "\n"


def _tiles(random: Random, rows: int, columns: int, flaws: list[str]) -> list[str]:
    """Each tile's units, as the entries of `tile_overrides`."""
    units = [unit for unit in BASIC_UNITS if not unit.endswith("_fadd") or random.random() < 0.7]
    has_memory_at_edges = random.random() < 0.35

    def has(unit: str, x: int, y: int) -> bool:
        if unit.startswith("mem") and "one_memory_column" in flaws:
            return x == 0
        if unit.startswith("mem") and has_memory_at_edges:
            return 0 in (x, y)
        return "mul" not in unit or "few_multipliers" not in flaws or (x + 2 * y) % 4 == 1

    return [
        f"  - {{tile_x: {x}, tile_y: {y}, "
        f"fu_types: [{', '.join(unit for unit in units if has(unit, x, y))}]}}"
        for x in range(columns)
        for y in range(rows)
    ]


class _Nest:
    """A nest that combines shifted and transposed reads, and stores or sums what it gets.

    Its `shape` is one of these:

    rectangle  Constant bounds.
    triangle   The innermost loop ends at the index of the loop around it.
    ragged     The innermost loop's length comes from the data.
    while      The innermost loop is a while loop, which halves a number from the data.
    sweep      It also reads the elements that it has just written, above and to the left.
    """

    def __init__(self, random: Random, shape: str) -> None:
        self.random, self.shape = random, shape
        self.type = random.choice(["i32", "f32"])
        self.ops = (
            ["addi", "muli", "subi", "addi", "maxsi", "xori"]
            if self.type == "i32"
            else ["addf", "mulf", "subf", "addf"]
        )
        self.trips = {f"%i{n}": count for n, count in enumerate(self._trip_counts())}
        self.arguments: list[str] = []
        self.lines: list[str] = []

    def _trip_counts(self) -> list[int]:
        """For a loop that the data ends, one more than its index can reach."""
        random = self.random
        if self.shape in ("ragged", "while"):
            return [random.choice([40, 60, 96]), random.choice([8, 16, 32])]
        depths = {"rectangle": [1, 2, 2, 2, 3, 3], "triangle": [2, 2, 3], "sweep": [2]}
        depth = random.choice(depths[self.shape])
        sizes = [[500, 1000, 1536], [12, 18, 20, 24, 30, 36, 40], [6, 8, 10, 12, 14, 15, 20]]
        counts = [random.choice(sizes[depth - 1]) for _ in range(depth)]
        return [*counts[:-1], counts[-2]] if self.shape == "triangle" else counts

    def _value(self, op: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {op}")
        return f"%v{len(self.lines) - 1}"

    def _buffer(self, indices: list[str], type: str) -> tuple[str, str]:
        shape = "x".join([*(str(self.trips[index] + 2) for index in indices), type])
        name = f"%m{len(self.arguments)}"
        self.arguments.append(f"{name}: memref<{shape}>")
        return name, f"memref<{shape}>"

    def _element(self, buffer: tuple[str, str], indices: list[str], shifts: list[int]) -> str:
        subscripts = [
            self._value(f"arith.addi {index}, %c{shift} : index") if shift else index
            for index, shift in zip(indices, shifts)
        ]
        return f"{buffer[0]}[{', '.join(subscripts)}] : {buffer[1]}"

    def _load(self, buffer: tuple[str, str], indices: list[str], shifts: list[int]) -> str:
        return self._value(f"memref.load {self._element(buffer, indices, shifts)}")

    def _open_innermost(self) -> list[str]:
        """Writes the loop's head, and returns the lines that end it."""
        *around, index = self.trips
        if self.shape not in ("ragged", "while"):
            end = f"affine_map<(d) -> (d + 1)>({around[-1]})" if self.shape == "triangle" else ""
            self.lines.append(f"affine.for {index} = 0 to {end or self.trips[index]} {{")
            return ["}"]
        word = self._load(self._buffer(around, "i32"), around, [0])
        mask = self._value(f"arith.constant {self.trips[index] - 1} : i32")
        bits = self._value(f"arith.andi {word}, {mask} : i32")
        count = self._value(f"arith.index_cast {bits} : i32 to index")
        if self.shape == "ragged":
            self.lines.append(f"scf.for {index} = %c0 to {count} step %c1 {{")
            return ["}"]
        self.lines += [
            f"%last = scf.while (%left = {count}) : (index) -> index {{",
            "%more = arith.cmpi ne, %left, %c0 : index",
            "scf.condition(%more) %left : index",
            f"}} do {{ ^body({index}: index):",
        ]
        return [f"%half = arith.shrui {index}, %c1 : index", "scf.yield %half : index", "}"]

    def _reads(self) -> list[str]:
        random, depth, values = self.random, len(self.trips), []
        for _ in range(random.randint(1, 3)):
            indices = random.sample(
                list(self.trips), random.randint(max(depth - 1, 1), min(depth, 2))
            )
            buffer = self._buffer(indices, self.type)
            for _ in range(random.choice([1, 1, 1, 2, 3, 4])):
                values.append(self._load(buffer, indices, [random.randint(0, 2) for _ in indices]))
        return values + ["%k"] * random.randint(0, 2)

    def _body(self) -> None:
        random, values, kept = self.random, self._reads(), list(self.trips)
        sums = self.shape == "while" or (
            self.shape != "sweep" and len(kept) > 1 and random.random() < 0.6
        )
        kept = kept[:-1] if sums else kept
        output = self._buffer(kept, self.type)
        if self.shape == "sweep":
            values += [self._load(output, kept, shifts) for shifts in ([0, 1], [1, 0])]
        while len(values) > 1:
            a, b = values.pop(0), values.pop(random.randrange(len(values)))
            values.append(self._value(f"arith.{random.choice(self.ops)} {a}, {b} : {self.type}"))
        place, result = self._element(output, kept, [1] * len(kept)), values[0]
        if sums:
            old = self._value(f"memref.load {place}")
            result = self._value(f"arith.{self.ops[0]} {old}, {result} : {self.type}")
        self.lines.append(f"memref.store {result}, {place}")

    def text(self) -> str:
        *around, _ = self.trips
        self.lines += [f"%c{n} = arith.constant {n} : index" for n in range(3)]
        self.lines += [f"affine.for {index} = 0 to {self.trips[index]} {{" for index in around]
        end = self._open_innermost()
        self._body()
        head = f"func.func @exercise({', '.join(self.arguments)}, %k: {self.type}) {{"
        return "\n".join([head, *self.lines, *end, "}" * len(around), "return }"])
