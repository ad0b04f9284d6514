"""Measures the mapper: python -m benchmarks.mapper [PEER] [--only SET] [--seed N]

PEER is a folder of the C++ Neura's results, with graphs/*.json and the arch/*.yaml that they name.
Times are CPU seconds. Every mapping goes through the checker.
"""

import argparse
import json
import resource
import statistics
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.mapper_bodies import bodies, gemm
from neura.arch.model import Architecture
from neura.arch.reader import load_architecture
from neura.mapper import native
from neura.mapper.bounds import earliest_times, edge_delay, lower_bounds
from neura.mapper.check import check_mapping
from neura.mapper.graph import Edge, Graph, Node
from neura.mapper.search import map_graph


@dataclass(frozen=True)
class Case:
    name: str
    graph: Graph
    arch: Architecture
    peer: tuple[int, float] | None = None  # its II and CPU seconds


def peer_cases(folder: Path) -> Iterator[Case]:
    for path in sorted((folder / "graphs").glob("*.json")):
        data = json.loads(path.read_text())
        place = {node["id"]: k for k, node in enumerate(data["nodes"])}
        graph = Graph(
            tuple(Node(node["op"], node["fu"]) for node in data["nodes"]),
            tuple(Edge(place[e["from"]], place[e["to"]], e["distance"]) for e in data["edges"]),
        )
        arch, result = load_architecture(folder / "arch" / data["arch"]), data["upstream"]
        yield Case(data["name"], graph, arch, (result["ii"], result["cpu_seconds"]))


def generated_cases(size: str) -> Iterator[Case]:
    arch = load_architecture(None if size == "default" else f"counter_{size}")
    for name, graph in [("gemm 11x11", gemm(11, 11))] if size == "16x16" else bodies():
        if lower_bounds(graph, arch).mii <= arch.ctrl_mem_items:
            yield Case(name, graph, arch)


def critical_path(case: Case, ii: int) -> int:
    gaps = [
        (e.source, e.target, edge_delay(case.graph, case.arch, e) - e.distance * ii)
        for e in case.graph.edges
    ]
    return max(earliest_times(len(case.graph.nodes), gaps) or [0]) + 1


def measure(title: str, cases: Iterable[Case], seed: int) -> None:
    print(f"\n{title:20} ops  slots  bound   II  length  path  seconds  peer II  peer seconds")
    excess, seconds, stretch, peer_seconds = [], [], [], 0.0
    for case in cases:
        start = time.process_time()
        mapping = map_graph(case.graph, case.arch, seed=seed)
        seconds.append(time.process_time() - start)
        check_mapping(case.graph, case.arch, mapping)
        ops, bound = len(case.graph.nodes), lower_bounds(case.graph, case.arch).mii
        length, path = max(p.time for p in mapping.placements) + 1, critical_path(case, mapping.ii)
        excess.append(mapping.ii - bound)
        stretch.append(length / path)
        row = f"{case.name:20}{ops:4}{ops / mapping.ii / len(case.arch.tiles):7.0%}{bound:7}"
        row += f"{mapping.ii:5}{length:8}{path:6}{seconds[-1]:9.2f}"
        if case.peer:
            row += f"{case.peer[0]:9}{case.peer[1]:14.2f}"
            peer_seconds += case.peer[1]
        print(row, flush=True)
    print(
        f"{title}: {excess.count(0)} of {len(excess)} at the bound, at most {max(excess)} above; "
        f"length {statistics.geometric_mean(stretch):.2f} times the critical path; "
        f"{sum(seconds):.2f} s in all, median {statistics.median(seconds):.2f} s, "
        f"worst {max(seconds):.2f} s" + (f"; the peer {peer_seconds:.0f} s" if peer_seconds else "")
    )


def main() -> None:
    sets = ["peer", "4x4", "default", "8x8", "16x16"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", nargs="?", type=Path, help="the folder of the peer's results")
    parser.add_argument("--only", choices=sets, action="append", help="run only this set")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.peer and not any(options.peer.glob("graphs/*.json")):
        parser.error(f"{options.peer} has no graphs/*.json")

    start = time.process_time()
    native.library()
    print(f"start-up (loading or compiling the engine): {time.process_time() - start:.2f} s")
    for name in options.only or sets:
        if name != "peer":
            measure(name, generated_cases(name), options.seed)
        elif options.peer:
            measure(name, peer_cases(options.peer), options.seed)
    print(f"\npeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main()
