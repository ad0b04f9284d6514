"""A second core changes no result."""

from neura.arch.reader import load_architecture
from neura.mapper import search
from neura.mapper.graph import Edge, Graph, Node


def test_attempts_side_by_side_give_the_same_mapping(monkeypatch):
    edges = [Edge(n // 3, n) for n in range(1, 160)] + [Edge(n - 1, n) for n in range(5, 160, 5)]
    graph, arch = Graph((Node("add", "add"),) * 160, tuple(edges)), load_architecture("counter_4x4")
    together = search.map_graph(graph, arch)
    monkeypatch.setattr(search, "_WORTH_A_THREAD", 1000)
    assert search.map_graph(graph, arch) == together
