"""Writes a mapping as JSON."""

import json

from neura.mapper.bounds import Bounds
from neura.mapper.exact import ExactResult
from neura.mapper.explain import Explanation
from neura.mapper.formats.draft import NodeId

FORMAT_VERSION = 1


def mapping_json(
    ids: tuple[NodeId, ...], result: ExactResult, bounds: Bounds, explanation: Explanation
) -> bytes:
    """Each node and each route is on a line of its own."""
    mapping = result.mapping
    head = {
        "format_version": FORMAT_VERSION,
        "ii": mapping.ii,
        "mii": bounds.mii,
        "rec_mii": bounds.rec_mii,
        "res_mii": bounds.res_mii,
        "optimal": result.optimal,
        "note": result.note,
        "explanation": {
            "kind": explanation.kind,
            "cause": explanation.cause,
            "fix": explanation.fix,
            "nodes": [ids[node] for node in explanation.nodes],
        },
    }
    nodes = [
        {"id": name, "tile": p.tile, "time": p.time} for name, p in zip(ids, mapping.placements)
    ]
    routes = [
        {"from": ids[r.source], "to": ids[r.target], "distance": r.distance, "path": r.path}
        for r in mapping.routes
    ]
    entries = [f'  "{key}": {json.dumps(value)}' for key, value in head.items()]
    for key, items in (("nodes", nodes), ("routes", routes)):
        rows = ",".join(f"\n    {json.dumps(item)}" for item in items)
        entries.append(f'  "{key}": [{rows}\n  ]')
    return ("{\n" + ",\n".join(entries) + "\n}\n").encode()
