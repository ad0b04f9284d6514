"""Unrolled loop bodies, as a compiler emits them for an array with counters.

Constant offsets fold into indexed accesses, equal loads are shared, and sums keep their order.
"""

from collections.abc import Iterator

from neura.mapper.graph import Edge, Graph, Node

Value = tuple[int, int]
"""A node, and how many iterations ago it ran."""


class _Body:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []

    def op(self, unit: str, *operands: Value) -> Value:
        self.nodes.append(Node(unit, unit))
        node = len(self.nodes) - 1
        self.edges += [Edge(source, node, distance) for source, distance in operands]
        return node, 0

    def sum(self, terms: list[Value]) -> Value:
        total = terms[0]
        for term in terms[1:]:
            total = self.op("fadd", total, term)
        return total

    def accumulate(self, first: Value, terms: list[Value]) -> Value:
        """Adds to a carried sum that restarts where `first` holds."""
        restart = self.op("sel", first)
        total = self.sum([restart, *terms])
        self.edges.append(Edge(total[0], restart[0], 1))
        return total

    def graph(self) -> Graph:
        return Graph(tuple(self.nodes), tuple(self.edges))


def fir_taps(taps: int) -> Graph:
    """y[i] = Σ h[k] x[i + k], with the loop over k unrolled whole."""
    b = _Body()
    i = b.op("counter")
    products = [b.op("fmul", b.op("mem_indexed", i), b.op("mem_indexed")) for _ in range(taps)]
    b.op("mem_indexed", b.sum(products), i)
    return b.graph()


def fir_window(taps: int) -> Graph:
    """The same with the taps as immediates, and each load reused for up to 8 more iterations."""
    b = _Body()
    i = b.op("counter")
    loads = [b.op("mem_indexed", i)[0] for _ in range(0, taps, 9)]
    products = [b.op("fmul", (loads[k // 9], min(8, taps - 1) - k % 9)) for k in range(taps)]
    b.op("mem_indexed", b.sum(products), i)
    return b.graph()


def fir_jam(outputs: int) -> Graph:
    """The same with the loop over i unrolled and jammed into the loop over k."""
    b = _Body()
    i, k = b.op("counter"), b.op("counter")
    first, last, tap = b.op("cmp", k), b.op("cmp", k), b.op("mem_indexed", k)
    for _ in range(outputs):
        total = b.accumulate(first, [b.op("fmul", b.op("mem_indexed", i, k), tap)])
        b.op("mem_indexed", total, i, last)
    return b.graph()


def gemm(rows: int, columns: int, depth: int = 1) -> Graph:
    """A block of C = A B, with `depth` steps of the sum in each iteration."""
    b = _Body()
    i, j, k = b.op("counter"), b.op("counter"), b.op("counter")
    first, last = b.op("cmp", k), b.op("cmp", k)
    left = [[b.op("mem_indexed", i, k) for _ in range(depth)] for _ in range(rows)]
    right = [[b.op("mem_indexed", k, j) for _ in range(depth)] for _ in range(columns)]
    for row in left:
        for column in right:
            total = b.accumulate(first, [b.op("fmul", x, y) for x, y in zip(row, column)])
            b.op("mem_indexed", total, i, j, last)
    return b.graph()


def stencil(points: int, rows: int, columns: int, window: bool = False) -> Graph:
    """A block of a 5-point average or a 3×3 convolution. A `window` reuses earlier loads."""
    b = _Body()
    i, j = b.op("counter"), b.op("counter")
    loads: dict[tuple[int, int], int] = {}

    def read(y: int, x: int) -> Value:
        ago = (columns - x) // columns if window else 0
        place = (y, x + ago * columns)
        if place not in loads:
            loads[place] = b.op("mem_indexed", i, j)[0]
        return loads[place], ago

    shape = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if points == 9 or not (x and y)]
    for row in range(rows):
        for column in range(columns):
            cells = [read(row + y, column + x) for y, x in shape]
            if points == 9:
                result = b.sum([b.op("fmul", cell) for cell in cells])
            else:
                result = b.op("fmul", b.sum(cells))
            b.op("mem_indexed", result, i, j)
    return b.graph()


def bodies() -> Iterator[tuple[str, Graph]]:
    """Forty bodies of 20 to 300 ops."""
    for taps in (5, 8, 15, 31, 47, 74):
        yield f"fir taps {taps}", fir_taps(taps)
    for taps in (9, 16, 27, 56, 120):
        yield f"fir window {taps}", fir_window(taps)
    for outputs in (4, 8, 16, 24, 36, 59):
        yield f"fir jam {outputs}", fir_jam(outputs)
    for m, n in ((2, 2), (2, 4), (4, 4), (4, 6), (6, 6), (6, 8), (8, 8)):
        yield f"gemm {m}x{n}", gemm(m, n)
    for m, n, depth in ((2, 2, 2), (4, 4, 2), (4, 4, 4)):
        yield f"gemm {m}x{n}x{depth}", gemm(m, n, depth)
    for m, n in ((1, 2), (2, 2), (2, 4), (4, 4), (4, 8)):
        yield f"jacobi {m}x{n}", stencil(5, m, n)
    for m, n in ((1, 1), (2, 2), (2, 4), (3, 4)):
        yield f"conv {m}x{n}", stencil(9, m, n)
    for m in (2, 3, 6, 12):
        yield f"conv window {m}", stencil(9, m, 1, window=True)
