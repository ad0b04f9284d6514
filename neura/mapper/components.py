"""Strongly connected components."""

from collections.abc import Sequence


def components(successors: Sequence[Sequence[int]]) -> list[list[int]]:
    """The components of a directed graph, in topological order (Kosaraju's algorithm)."""
    predecessors: list[list[int]] = [[] for _ in successors]
    for node, targets in enumerate(successors):
        for target in targets:
            predecessors[target].append(node)

    finished, seen = [], [False] * len(successors)
    for root in range(len(successors)):
        stack = [] if seen[root] else [(root, iter(predecessors[root]))]
        seen[root] = True
        while stack:
            following = next((node for node in stack[-1][1] if not seen[node]), None)
            if following is None:
                finished.append(stack.pop()[0])
            else:
                seen[following] = True
                stack.append((following, iter(predecessors[following])))

    found = []
    for root in reversed(finished):
        if not seen[root]:
            continue
        part, seen[root] = [root], False
        for node in part:
            for target in successors[node]:
                if seen[target]:
                    seen[target] = False
                    part.append(target)
        found.append(part)
    return found[::-1]
